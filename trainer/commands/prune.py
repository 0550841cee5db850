"""`relnet prune`."""

from typing import Annotated

import typer

from relnet.errors import StoreError, StoreUnavailable
from relnet.registry import pruning
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_list
from trainer.commands.options import JsonOption, StoreOption, TasksOption
from trainer.output import Results, log


def prune(
    task: TasksOption = "all",
    store: StoreOption = DEFAULT_STORE,
    keep: Annotated[
        int, typer.Option(envvar="RELNET_KEEP", min=0, help="How many of the newest to keep.")
    ] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete old versions, but never the current one or the one that a rollback needs."""
    target, results = open_store(store), Results(as_json=as_json)
    for name in task_list(task) or target.names():
        try:
            for version in pruning.prune(target, name, keep, dry_run=dry_run):
                results.add({"task": name, "version": version, "removed": not dry_run})
        except StoreUnavailable:
            raise
        except StoreError as error:
            results.fail(name, error)
    if results.is_empty:
        log(f"{target.location} has nothing to prune")
    raise typer.Exit(results.finish())
