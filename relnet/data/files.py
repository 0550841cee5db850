"""Finding the tasks under a `--data` path, and loading their splits."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from relnet.config import DataConfig
from relnet.data.formats import SUFFIXES, read_stories
from relnet.data.holdout import hold_out
from relnet.data.paths import DataPath
from relnet.errors import InputError
from relnet.examples import Dataset, Example
from relnet.records import RecordParser
from relnet.tasks import task_name, task_order

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")

# Both published layouts: qa1_train.txt and qa1_single-supporting-fact_train.txt.
BABI_FILE = re.compile(r"(qa[0-9]{1,2})_(?:.+_)?(train|valid|test)\.txt", re.IGNORECASE)
_SET_TASK = "qa8"  # bAbI defines its answers as sets. Task 19's lists are paths, in order.
_SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    "test": "test",
}
_STEM = re.compile(rf"(?:(.+)[_.-])?({'|'.join(_SPLIT_NAMES)})")  # train, or parcels_train.


@dataclass(frozen=True)
class TaskFiles:
    task: str
    paths: dict[str, DataPath] = field(default_factory=dict)  # By split.
    faults: list[str] = field(default_factory=list)  # Raised on reading, to spare the other tasks.

    @property
    def has_set_answers(self) -> bool:
        """Only bAbI's own files have: as they are published, or as `data push` names them."""
        return any(map(_is_set_task, self.paths.values()))

    def stories(self, split: Split, parser: RecordParser | None = None) -> list[list[Example]]:
        if self.faults:
            raise InputError(self.faults[0])
        return read_stories(self.paths[split], parser or RecordParser())

    def read(self, split: Split, parser: RecordParser | None = None) -> list[Example]:
        return [example for story in self.stories(split, parser) for example in story]

    def splits(self, parser: RecordParser) -> dict[str, list[Example]]:
        """Read every split. Without a validation file, a tenth of the stories are set aside."""
        found: dict[str, list[Example]] = {}
        if "train" in self.paths and "valid" not in self.paths:
            stories, name = self.stories("train", parser), str(self.paths["train"])
            found["train"], found["valid"] = hold_out(stories, name)
        unread = (split for split in SPLITS if split in self.paths and split not in found)
        return found | {split: self.read(split, parser) for split in unread}

    def load(self, config: DataConfig | None = None) -> Dataset:
        config, path = config or DataConfig(), self.paths["train"]
        return Dataset(
            source=f"{path.absolute().parent.name}/{path.name}",
            **self.splits(RecordParser(config.tokeniser)),
            unordered_answers=config.unordered_answers or self.has_set_answers,
        )


def find_tasks(data: DataPath, tasks: list[str] | None, split: Split | None) -> list[TaskFiles]:
    """Return the named tasks, or all that have `split`. A single file is taken as that split.

    With no `split`, any will do, and a single file is the split that its name says, or `train`.
    """
    if not data.exists():
        raise InputError(f"{data} does not exist; check the path. `relnet data fetch` gets bAbI")
    if not data.is_dir():
        return [_single_file(data, tasks, split)]
    found = {files.task: files for files in _scan(data, tasks) if split in (None, *files.paths)}
    kind = split or "train"
    if not found:
        nested = babi_subfolders(data)
        raise InputError(
            f"{data} has no {kind}.jsonl, {kind}.csv or {kind}.txt, no folder with one, and no "
            f"file named like qa1_{kind}.txt; "
            + (f"try {' or '.join(nested)}" if nested else "rename a file, or give its own path")
        )
    if missing := [task for task in tasks or () if task not in found]:
        raise InputError(
            f"{data} has no {kind} file for {', '.join(missing)}; it has {', '.join(found)}"
        )
    return [found[task] for task in tasks or sorted(found, key=task_order)]


def babi_subfolders(folder: DataPath) -> list[str]:
    """Return the paths of the folders directly inside `folder` that hold bAbI files."""
    inside = (path for child in _listing(folder, "*") for path in _listing(child, "*"))
    return sorted({str(path.parent) for path in inside if BABI_FILE.fullmatch(path.name)})


def unread_files(found: Iterable[TaskFiles]) -> list[DataPath]:
    """Return the files that lie beside these tasks' splits and look like splits, but are not."""
    read = {path for files in found for path in files.paths.values()}
    folders = {path.parent for path in read}
    named = re.compile(rf"(?<![a-z])(?:{'|'.join(_SPLIT_NAMES)})", re.IGNORECASE)
    beside = (path for folder in sorted(folders, key=str) for path in _listing(folder, "[!.]*"))
    return [path for path in beside if path not in read and named.search(path.name)]


def file_that_hides_folders(folder: DataPath) -> DataPath | None:
    """Return a file that makes `folder` a data set itself, so that its subfolders are not read."""
    babi = (path for path in _listing(folder, "*") if BABI_FILE.fullmatch(path.name))
    own = (path for _, split, path in splits_in(folder) if split == "train")
    return next(babi, None) or next(own, None)


def _listing(folder: DataPath, pattern: str) -> list[DataPath]:
    paths: list[DataPath] = [*folder.iterdir()] if folder.is_dir() else []
    return sorted((path for path in paths if fnmatchcase(path.name, pattern)), key=str)


def _is_set_task(path: DataPath) -> bool:
    if named := BABI_FILE.fullmatch(path.name):
        return task_name(named[1]) == _SET_TASK
    return (path.absolute().parent.name, path.suffix) == (_SET_TASK, ".txt")


def _scan(folder: DataPath, tasks: list[str] | None) -> list[TaskFiles]:
    """Take bAbI's files, or else the folder's own splits, or else each subfolder's."""
    matches = ((BABI_FILE.fullmatch(path.name), path) for path in _listing(folder, "*"))
    if babi := [(task_name(match[1]), match[2].lower(), path) for match, path in matches if match]:
        return _group(babi)
    own = splits_in(folder)
    inside = [one for path in _listing(folder, "[!.]*") for one in splits_in(path)]
    if inside and not any(split == "train" for _, split, _ in own):
        return _group((_task(path.parent.name, path), split, path) for _, split, path in inside)
    if len({prefix for prefix, _, _ in own}) == 1:
        task = _only_task(folder, tasks, own[0][0] or folder.resolve().name)
        return _group((task, split, path) for _, split, path in own)
    return _group((_task(prefix, path), split, path) for prefix, split, path in own)


def splits_in(folder: DataPath) -> list[tuple[str, Split, DataPath]]:
    """Return each file's prefix and split. Beside a plain train.csv, old_train.csv is none."""
    found = [
        (match[1] or "", _SPLIT_NAMES[match[2]], path)
        for path in _listing(folder, "[!.~]*")
        if path.suffix.lower() in SUFFIXES and not BABI_FILE.fullmatch(path.name)
        if (match := _STEM.fullmatch(path.stem.lower()))
    ]
    return [one for one in found if not one[0]] or found


def _group(found: Iterable[tuple[str, str, DataPath]]) -> list[TaskFiles]:
    tasks: dict[str, TaskFiles] = {}
    for task, split, path in found:
        files = tasks.setdefault(task, TaskFiles(task))
        if (first := files.paths.setdefault(split, path)) != path:
            files.faults.append(f"{first} and {path} are both {task}'s {split} file")
    return list(tasks.values())


def _single_file(path: DataPath, tasks: list[str] | None, split: Split | None) -> TaskFiles:
    name, named_split = path.stem, None
    if parts := BABI_FILE.fullmatch(path.name) or _STEM.fullmatch(path.stem.lower()):
        name, named_split = parts[1] or path.absolute().parent.name, _SPLIT_NAMES[parts[2].lower()]
    if split == "train" and named_split == "test":
        raise InputError(f"{path} is a test split, which is never trained on; name its folder")
    return TaskFiles(_only_task(path, tasks, name), {split or named_split or "train": path})


def _only_task(path: DataPath, tasks: list[str] | None, own_name: str) -> str:
    if tasks and len(tasks) > 1:
        raise InputError(f"{path} holds one task, but --task names {len(tasks)}")
    return tasks[0] if tasks else _task(own_name, path)


def _task(name: str, path: DataPath) -> str:
    """Make a task's name of a file's or a folder's: "My Data" gives my-data."""
    try:
        return task_name(re.sub(r"[^\w-]+", "-", name).strip("-"))
    except InputError as error:
        raise InputError(f"{path}: {error}. Rename it, or give it alone with --task") from None
