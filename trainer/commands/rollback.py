"""`relnet rollback`."""

from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_name
from trainer.commands.options import JsonOption, StoreOption, TaskOption
from trainer.output import log, print_row


def rollback(
    task: TaskOption, store: StoreOption = DEFAULT_STORE, as_json: JsonOption = False
) -> None:
    """Go back to the version before, and promote nothing more until `promote` is run."""
    name = task_name(task)
    pointer = open_store(store).rollback(name)
    log(f"{name} is held: runs will store their models, but only `relnet promote` can promote one")
    print_row({"task": name, "version": pointer.version, "held": True}, as_json)
