"""Finding the tasks under a `--data` path, and loading their splits."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from relnet.data.babi import read_stories
from relnet.errors import InputError
from relnet.examples import Dataset, Example
from relnet.tasks import task_name, task_order
from relnet.text import split_words

Split = Literal["train", "valid", "test"]

# Both published layouts: qa1_train.txt and qa1_single-supporting-fact_train.txt.
BABI_FILE = re.compile(r"(qa[0-9]{1,2})_(?:.+_)?(train|valid|test)\.txt", re.IGNORECASE)
_SET_TASK = "qa8"  # bAbI defines its answers as sets. Task 19's lists are paths, in order.
_HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class TaskFiles:
    task: str
    paths: dict[str, Path] = field(default_factory=dict)  # By split.

    def read(self, split: Split) -> list[Example]:
        return _flatten(read_stories(self.paths[split]))

    def load(self) -> Dataset:
        """Read every split. Without a validation file, a tenth of the stories are set aside."""
        path = self.paths["train"]
        if "valid" in self.paths:
            train, valid = self.read("train"), self.read("valid")
        else:
            train, valid = hold_out(read_stories(path))
        if not train or not valid:
            raise InputError(
                f"{path} has too few different stories to set a tenth aside for validation; "
                "add stories, or a validation file"
            )
        return Dataset(
            source=f"{path.absolute().parent.name}/{path.name}",
            train=train,
            valid=valid,
            test=self.read("test") if "test" in self.paths else (),
            unordered_answers=self.task == _SET_TASK,
        )


def find_tasks(data: Path, tasks: list[str] | None, split: Split) -> list[TaskFiles]:
    """Return the named tasks, or all that have `split`. A single file is taken as that split."""
    if not data.exists():
        raise InputError(f"{data} does not exist; `relnet data fetch` downloads bAbI")
    if not data.is_dir():
        return [_single_file(data, tasks, split)]
    found = {files.task: files for files in _scan(data) if split in files.paths}
    if not found:
        nested = babi_subfolders(data)
        raise InputError(
            f"{data} has no file named like qa1_{split}.txt or qa1_NAME_{split}.txt"
            + (f"; try {' or '.join(nested)}" if nested else "")
        )
    if missing := [task for task in tasks or () if task not in found]:
        raise InputError(
            f"{data} has no {split} file for {', '.join(missing)}; it has {', '.join(found)}"
        )
    return [found[task] for task in tasks or found]


def babi_subfolders(folder: Path) -> list[str]:
    """Return the paths of the folders directly inside `folder` that hold bAbI files."""
    return sorted({str(p.parent) for p in folder.glob("*/*") if BABI_FILE.fullmatch(p.name)})


def hold_out(stories: Iterable[list[Example]]) -> tuple[list[Example], list[Example]]:
    """Split whole stories by a hash of their words, so that none changes side as data grows."""
    train: list[Example] = []
    valid: list[Example] = []
    for story in stories:
        text = "\n".join(" ".join(split_words(sentence)) for sentence in story[-1].query.story)
        digest = int.from_bytes(hashlib.sha256(text.encode()).digest())
        (valid if digest % _HELD_OUT_ONE_IN == 0 else train).extend(story)
    return train, valid


def _flatten(stories: Iterable[list[Example]]) -> list[Example]:
    return [example for story in stories for example in story]


def _scan(folder: Path) -> list[TaskFiles]:
    found: dict[str, TaskFiles] = {}
    for path in sorted(folder.iterdir()):
        if match := BABI_FILE.fullmatch(path.name):
            task, split = task_name(match[1]), match[2].lower()
            paths = found.setdefault(task, TaskFiles(task)).paths
            if split in paths:
                raise InputError(f"{paths[split]} and {path} are both {task}'s {split} file")
            paths[split] = path
    return [found[task] for task in sorted(found, key=task_order)]


def _single_file(path: Path, tasks: list[str] | None, split: Split) -> TaskFiles:
    named = BABI_FILE.fullmatch(path.name)
    if split == "train" and named and named[2].lower() == "test":
        raise InputError(f"{path} is a test split, which is never trained on; name its folder")
    if tasks and len(tasks) == 1:
        return TaskFiles(tasks[0], {split: path})
    if not tasks and named:
        return TaskFiles(task_name(named[1]), {split: path})
    raise InputError(f"{path} is a single file, so name its one task with --task")
