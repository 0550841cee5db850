"""Pairing test data with the stored models that it can score. A joint model has several sets."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relnet.data.examples import Example
from relnet.data.files import TaskFiles, find_tasks
from relnet.data.joint import find_parts, of_task
from relnet.data.records import RecordParser
from relnet.errors import InputError, RelnetError
from relnet.files.paths import DataPath
from relnet.registry.store import Store


@dataclass(frozen=True)
class ScoredSet:
    model: str  # The stored task that answers it.
    files: TaskFiles
    is_joint: bool = False
    unordered: bool = False  # Its lists are sets, though those of the model's other tasks are not.

    @property
    def names(self) -> dict[str, str]:
        """The fields that tell its row of results from others."""
        is_part = self.files.task != self.model
        return {"task": self.files.task} | ({"joint": self.model} if is_part else {})

    @property
    def label(self) -> str:
        """Its name in messages and reports, such as qa1 or babi/qa1."""
        return "/".join(reversed(self.names.values()))

    def read(self, parser: RecordParser) -> list[Example]:
        examples = self.files.read("test", parser)
        if not self.is_joint:
            return examples
        return of_task(examples, self.files.task, self.unordered or self.files.has_set_answers)


def find_scored_sets(
    paths: Sequence[DataPath], tasks: list[str] | None, store: Store, version: str | None = None
) -> list[ScoredSet]:
    """Return a set for each named task, or for each in the data, whether or not it has a model.

    A joint model gets one for each of its tasks that the data has. If it is named and the data has
    none of them, all the data is its one set.
    """
    joint = {name: _tasks_of(store, name, version) for name in tasks or store.names()}
    parts = {name: _parts(paths, name, own) for name, own in joint.items() if own}
    others = tasks and [task for task in tasks if not parts.get(task)]
    found = find_tasks(paths, others, "test") if others != [] else []
    if tasks is None:  # A task that only a joint model answers is not one without a model.
        covered = {part.files.task for sets in parts.values() for part in sets} - set(joint)
        found = [files for files in found if files.task not in covered]
    own = [ScoredSet(files.task, files, bool(joint.get(files.task))) for files in found]
    return own + [part for sets in parts.values() for part in sets]


def _tasks_of(store: Store, name: str, version: str | None) -> Mapping[str, Any]:
    with contextlib.suppress(RelnetError):  # Loading the model will say what is wrong.
        record = store.record(name, version or store.current(name).version)
        return dict(record.metrics.get("tasks", {}))
    return {}


def _parts(paths: Sequence[DataPath], name: str, tasks: Mapping[str, Any]) -> list[ScoredSet]:
    with contextlib.suppress(InputError):  # Such as a file whose name is no task's.
        return [
            ScoredSet(name, files, True, tasks[files.task]["unordered_answers"])
            for files in find_parts(paths, None, "test")
            if files.task in tasks
        ]
    return []
