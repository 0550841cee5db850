"""`relnet publish`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from relnet.files.paths import data_path
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.release.gate import Gate
from relnet.tasks import task_name
from trainer.commands.options import (
    ColumnsOption,
    JsonOption,
    StoreOption,
    one_path_from_variable,
    with_config_flags,
)
from trainer.output import Results


@with_config_flags
def publish(
    file: Annotated[Path, typer.Argument(help="A .mar archive.")],
    store: StoreOption = DEFAULT_STORE,
    task: Annotated[str | None, typer.Option(help="A task other than the archive's own.")] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            envvar="RELNET_DATA",
            callback=one_path_from_variable,
            help="As for train, to compare with the current model.",
        ),
    ] = None,
    columns: ColumnsOption = None,
    *,
    gate: Gate,
    as_json: JsonOption = False,
) -> None:
    """Store an archive, and promote it if it is good enough."""
    from relnet.networks.torch_settings import tune_process
    from relnet.release.pipeline import publish_file

    tune_process()
    started, results = time.monotonic(), Results(as_json=as_json)
    name, paths = None if task is None else task_name(task), list(map(data_path, data or ()))
    outcome = publish_file(file, name, paths, open_store(store), gate, columns)
    results.add_release(*outcome.summary(time.monotonic() - started))
    raise typer.Exit(results.finish())
