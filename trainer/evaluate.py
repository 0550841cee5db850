"""Scoring stored models on test data."""

from pathlib import Path

from relnet.data.files import TaskFiles, find_tasks
from relnet.errors import InputError, RelnetError
from relnet.predictor import Predictor
from relnet.store import Store
from trainer.output import Results, log


def evaluate_tasks(
    data: Path, tasks: list[str] | None, version: str | None, store: Store, results: Results
) -> None:
    """With no tasks named, score those that have both test data and a model."""
    found = find_tasks(data, tasks, "test")
    if tasks is None:
        found = _with_models(found, store)
    if version is not None and len(found) > 1:
        raise InputError("a version belongs to one task; name that task with --task")
    for files in found:
        try:
            predictor = Predictor(store.load(files.task, version))
            examples = files.read("test")
        except RelnetError as error:
            results.fail(files.task, error)
            continue
        results.add(
            {
                "task": files.task,
                "version": predictor.version,
                "accuracy": predictor.accuracy(examples),
                "questions": len(examples),
            }
        )


def _with_models(found: list[TaskFiles], store: Store) -> list[TaskFiles]:
    stored = store.tasks()
    missing = [files.task for files in found if files.task not in stored]
    if len(missing) == len(found):
        raise InputError(
            f"the store {store.location} has no model for {', '.join(missing)}; "
            "check --store, or run `relnet train`"
        )
    if missing:
        log(f"skipped, with no model in the store: {', '.join(missing)}")
    return [files for files in found if files.task in stored]
