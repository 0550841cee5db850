"""`relnet list`."""

import contextlib
from typing import Annotated

import typer

from relnet.errors import RelnetError
from relnet.registry.fingerprint import validation_fingerprint
from relnet.registry.store import DEFAULT_STORE, Store, UnreadableRecord, VersionRecord, open_store
from relnet.tasks import task_list
from trainer.commands.options import JsonOption, StoreOption, TasksOption
from trainer.output import Results, log


def list_versions(
    task: TasksOption = "all",
    store: StoreOption = DEFAULT_STORE,
    history: Annotated[
        bool, typer.Option("--history", help="Show promotions and rollbacks instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the versions in the store, or how the current ones came to be."""
    source, results = open_store(store), Results(as_json=as_json)
    notes = []
    for name in task_list(task) or source.names():
        try:
            if history:
                _add_history(source, name, results)
            else:
                notes += _add_versions(source, name, results, as_json)
        except UnreadableRecord as error:
            results.fail(name, error)
    if results.is_empty:
        kind = "history" if history else "models"
        log(f"{source.location} has no {kind} for --task {task}; run `relnet train`")
    status = results.finish()
    for note in notes:
        log(note)
    raise typer.Exit(status)


def _add_versions(store: Store, task: str, results: Results, as_json: bool) -> list[str]:
    """Add a row for each version, and return a note if their scores cannot be compared."""
    try:
        pointer = store.pointer(task)
    except UnreadableRecord as error:  # Its versions are what a repair needs to see.
        results.fail(task, error)
        pointer = None
    records = store.records([task], lambda error: log(f"warning: {error}"))
    sets = {record.version: _valid_data(store, record) for record in records}
    # Scores are set against the current version's, or with none against the newest's.
    anchor = pointer.version if pointer and pointer.version in sets else max(sets, default="")
    apart = {one for one in sets if one != anchor and (not sets[one] or sets[one] != sets[anchor])}
    for record in records:
        is_current = pointer is not None and pointer.version == record.version
        accuracy = record.metrics.get("valid_accuracy")
        if record.version in apart and accuracy is not None and not as_json:
            accuracy = f"({accuracy:.1%})"
        results.add(
            {
                "task": task,
                "version": record.version,
                "current": is_current,
                "held": pointer is not None and is_current and pointer.held,
                "model": record.model,
                "valid_data": sets[record.version],
                "valid_accuracy": accuracy,
                "test_accuracy": record.metrics.get("test_accuracy"),
            }
        )
    note = (
        f"{task}: a score in brackets is from other validation data, and test data may differ too; "
        f"`relnet compare --task {task} --data PATH` scores two versions on the same questions"
    )
    return [note] if apart and not as_json else []


def _valid_data(store: Store, record: VersionRecord) -> str | None:
    """For a version that an earlier release stored, only the archive says."""
    with contextlib.suppress(RelnetError):
        return record.valid_data or validation_fingerprint(
            store.load(record.task, record.version).description
        )
    return None


def _add_history(store: Store, task: str, results: Results) -> None:
    pointer = store.pointer(task)
    for event in reversed(pointer.history if pointer else []):
        fields = ("time", "action", "version", "replaced")
        results.add({"task": task, **{name: event.get(name) for name in fields}})
