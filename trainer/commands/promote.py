"""`relnet promote`."""

from typing import Annotated

import typer

from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_name
from trainer.commands.options import JsonOption, StoreOption, TaskOption
from trainer.output import print_row


def promote(
    task: TaskOption,
    version: Annotated[str, typer.Option(help="As `relnet list` shows it.")],
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Make a version current, whatever its accuracy, and end a rollback's hold."""
    target, name = open_store(store), task_name(task)
    target.load(name, version)  # What servers would refuse must not become current.
    target.promote(target.record(name, version))
    print_row({"task": name, "version": version, "held": False}, as_json)
