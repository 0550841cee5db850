"""`relnet remove`."""

import sys
from typing import Annotated

import typer

from relnet.registry import pruning
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_name
from trainer.commands.options import JsonOption, StoreOption, TaskOption
from trainer.output import log, print_row


def remove(
    task: TaskOption,
    version: Annotated[str | None, typer.Option(help="Only this version.")] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Stop serving a task and delete all its versions, or delete one that is not in use."""
    target, name = open_store(store), task_name(task)
    if version is not None:
        pruning.remove_version(target, name, version)
    else:
        if sys.stdin.isatty():
            question = f"Delete every version of {name} from {target.location}?"
            typer.confirm(question, abort=True, err=True)
        pruning.remove_task(target, name)
        log(f"a run that still finds the data of {name} will train it and make it live again")
    print_row({"task": name, "version": version, "removed": True}, as_json)
