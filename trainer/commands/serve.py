"""`relnet serve`."""

import contextlib
import dataclasses

from relnet.errors import RelnetError
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_list, task_name
from serving.config import ServeConfig
from serving.supervisor.network import PREDICTION_PATH
from serving.supervisor.signals import Terminated, ctrl_c_allowed, interrupt_once
from trainer.commands.options import StoreOption, TasksOption, with_config_flags
from trainer.output import log


@with_config_flags
def serve(
    store: StoreOption = DEFAULT_STORE, task: TasksOption = "all", *, config: ServeConfig
) -> None:
    """Answer over HTTP with each task's current model, following the store, until stopped."""
    # Imported here, so that the other commands run without TorchServe.
    from serving.supervisor.server import running_server

    default = None if config.default_task is None else task_name(config.default_task)
    config = dataclasses.replace(config, tasks=task_list(task), default_task=default)
    interrupt_once()
    try:
        _log("starting TorchServe")
        with running_server(open_store(store), config, _log) as supervisor:
            try:
                _log(f"metrics: http://{config.host}:{config.ops_port}/metrics")
                supervisor.wait_until_ready()
                _log(f"ready: POST http://{config.host}:{config.port}{PREDICTION_PATH}")
                supervisor.watch()
            except Terminated:
                with ctrl_c_allowed():
                    supervisor.drain()
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt.__context__, RelnetError):  # It came while clearing up a failure.
            raise interrupt.__context__ from None
    _log("stopped")


def _log(message: str) -> None:
    # A closed terminal or log pipe is no reason to stop serving.
    with contextlib.suppress(OSError):
        log(message)
