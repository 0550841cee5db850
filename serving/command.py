"""`relnet serve`."""

import contextlib
from typing import Annotated

import typer

from relnet.errors import RelnetError
from relnet.options import StoreOption
from relnet.store import DEFAULT_STORE, open_store
from relnet.tasks import task_list, task_name
from serving.config import ServeConfig
from serving.signals import interrupt_once


def serve(
    store: StoreOption = DEFAULT_STORE,
    task: Annotated[
        str, typer.Option(envvar="RELNET_TASK", help="The tasks to serve: one, a list, or all.")
    ] = "all",
    default_task: Annotated[
        str | None,
        typer.Option(envvar="RELNET_DEFAULT_TASK", help="The task of a request that names none."),
    ] = None,
    host: Annotated[
        str, typer.Option(envvar="RELNET_HOST", help="Use 0.0.0.0 inside a container.")
    ] = ServeConfig.host,
    # Not RELNET_PORT: Kubernetes sets that itself wherever a Service is named relnet.
    port: Annotated[
        int, typer.Option(envvar="RELNET_LISTEN_PORT", help="For predictions.")
    ] = ServeConfig.port,
    ops_port: Annotated[
        int, typer.Option(envvar="RELNET_OPS_LISTEN_PORT", help="For probes and metrics.")
    ] = ServeConfig.ops_port,
) -> None:
    """Answer over HTTP with each task's current model, until stopped."""
    # Imported here, so that the other commands run without TorchServe.
    from serving.network import PREDICTION_PATH
    from serving.supervisor import running_server

    config = ServeConfig(
        tasks=task_list(task),
        default_task=None if default_task is None else task_name(default_task),
        host=host,
        port=port,
        ops_port=ops_port,
    )
    interrupt_once()
    try:
        _log("starting TorchServe")
        with running_server(open_store(store), config) as supervisor:
            for name, version in supervisor.versions().items():
                _log(f"loaded {name} {version}")
            _log(f"ready: POST http://{host}:{port}{PREDICTION_PATH}")
            _log(f"metrics: http://{host}:{ops_port}/metrics")
            supervisor.watch(_log)
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt.__context__, RelnetError):  # It came while clearing up a failure.
            raise interrupt.__context__ from None
    _log("stopped")


def _log(message: str) -> None:
    # A closed terminal or log pipe is no reason to stop serving.
    with contextlib.suppress(OSError):
        typer.echo(message, err=True)
