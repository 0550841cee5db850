"""Several tasks as the data of one model. Each example keeps its task, but only for scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from relnet.data.config import DataConfig
from relnet.data.examples import Dataset, Example
from relnet.data.files import TaskFiles, find_tasks
from relnet.data.holdout import make_dataset
from relnet.data.splits import SPLITS, Split
from relnet.errors import InputError
from relnet.files.paths import DataPath
from relnet.tasks import task_order


@dataclass(frozen=True)
class JointFiles:
    task: str  # The name of the model.
    parts: list[TaskFiles]

    def load(self, config: DataConfig | None = None) -> Dataset:
        return join({files.task: files.load(config) for files in self.parts})


def find_parts(paths: Sequence[DataPath], tasks: list[str] | None, split: Split) -> list[TaskFiles]:
    """As `find_tasks`, but each path keeps its own task's name, and does not join the first's."""
    if len(paths) == 1:
        return find_tasks(paths, tasks, split)
    found: dict[str, TaskFiles] = {}
    for path in {str(path.resolve()): path for path in paths}.values():
        for files in find_tasks(path, None, "test" if split == "test" else None):
            whole = found.setdefault(files.task, TaskFiles(files.task))
            whole.faults.extend(files.faults)
            for kind, some in files.paths.items():
                known = whole.paths.setdefault(kind, [])
                known += [file for file in some if file not in known]
    wanted = tasks or sorted(found, key=task_order)
    if missing := [task for task in wanted if task not in found or split not in found[task].paths]:
        place = " with ".join(map(str, paths))
        raise InputError(f"{place} has no {split} file for {', '.join(missing)}")
    return [found[task] for task in wanted]


def join(datasets: Mapping[str, Dataset]) -> Dataset:
    """The order in which tasks are named does not change the data, nor so the model."""
    parts = {task: datasets[task] for task in sorted(datasets, key=task_order)}
    splits = {
        split: [
            example
            for task, part in parts.items()
            for example in of_task(getattr(part, split), task, part.unordered_answers)
        ]
        for split in SPLITS
    }
    first, *others = (part.source for part in parts.values())
    return Dataset(
        source=f"{first} and {len(others)} more" if set(others) - {first} else first,
        train=splits["train"],
        valid=splits["valid"],
        test=splits["test"],
        unordered_answers=all(part.unordered_answers for part in parts.values()),
        fields=next(iter(parts.values())).fields,
        files=[file for part in parts.values() for file in part.files],
        columns=next(iter(parts.values())).columns,
        holdouts={task: part.holdouts[""] for task, part in parts.items() if part.holdouts},
        unsplit=[
            example
            for task, part in parts.items()
            for example in of_task(part.unsplit, task, part.unordered_answers)
        ],
    )


def of_task(examples: Sequence[Example], task: str, unordered: bool) -> list[Example]:
    return [replace(example, task=task, unordered=unordered) for example in examples]


def parts_of(dataset: Dataset) -> dict[str, Dataset]:
    """Undo `join`. The data of a single task has no parts."""
    splits: dict[str, dict[str, list[Example]]] = {}
    for split in SPLITS:
        for example in getattr(dataset, split):
            if example.task:
                splits.setdefault(example.task, {name: [] for name in SPLITS})[split].append(
                    example
                )
    return {
        task: make_dataset(own, dataset.source, own["valid"][0].unordered)
        for task, own in splits.items()
    }


def accuracy_by_task(examples: Sequence[Example], correct: Sequence[bool]) -> dict[str, float]:
    """Empty, unless the examples are those of a joint model."""
    marks: dict[str, list[bool]] = {}
    for example, is_correct in zip(examples, correct, strict=True):
        if example.task:
            marks.setdefault(example.task, []).append(is_correct)
    return {task: sum(own) / len(own) for task, own in marks.items()}
