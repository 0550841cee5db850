"""`relnet list`."""

from typing import Annotated

import typer

from relnet.store import DEFAULT_STORE, Store, open_store
from relnet.store.store import UnreadableRecord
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
    for name in task_list(task) or source.names():
        try:
            (_add_history if history else _add_versions)(source, name, results)
        except UnreadableRecord as error:
            results.fail(name, error)
    if results.is_empty:
        kind = "history" if history else "models"
        log(f"{source.location} has no {kind} for --task {task}; run `relnet train`")
    raise typer.Exit(results.finish())


def _add_versions(store: Store, task: str, results: Results) -> None:
    try:
        pointer = store.pointer(task)
    except UnreadableRecord as error:  # Its versions are what a repair needs to see.
        results.fail(task, error)
        pointer = None
    for record in store.records([task], lambda error: log(f"warning: {error}")):
        is_current = pointer is not None and pointer.version == record.version
        results.add(
            {
                "task": task,
                "version": record.version,
                "current": is_current,
                "held": pointer is not None and is_current and pointer.held,
                "model": record.model,
                "valid_accuracy": record.metrics.get("valid_accuracy"),
                "test_accuracy": record.metrics.get("test_accuracy"),
            }
        )


def _add_history(store: Store, task: str, results: Results) -> None:
    pointer = store.pointer(task)
    for event in reversed(pointer.history if pointer else []):
        fields = ("time", "action", "version", "replaced")
        results.add({"task": task, **{name: event.get(name) for name in fields}})
