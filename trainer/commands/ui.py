"""`relnet ui`."""

import contextlib
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from relnet.data.columns import Columns
from relnet.errors import InputError
from relnet.files.paths import data_path
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_name
from trainer.commands.options import ColumnsOption, StoreOption
from trainer.output import log


def ui(
    store: StoreOption = DEFAULT_STORE,
    # Not RELNET_DATA, which names training data.
    data: Annotated[
        list[str] | None, typer.Option(help="Labelled records, read as by evaluate, to review.")
    ] = None,
    to_label: Annotated[
        list[str] | None, typer.Option(help="Records or a table to label, such as pick writes.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The task to open with.")] = None,
    columns: ColumnsOption = None,
    labels: Annotated[Path, typer.Option(help="The folder for labels.")] = Path("relnet-labels"),
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free one.")] = 7860,
) -> None:
    """Ask questions, review mistakes and label records, on a page for this machine alone."""
    from trainer.ui import server
    from trainer.ui.workbench import Sources, Workbench

    Columns(columns)
    sources = Sources(
        store=open_store(store),
        data=list(map(data_path, data or ())),
        to_label=list(map(data_path, to_label or ())),
        columns=columns,
        labels=labels,
    )
    for path in (*sources.data, *sources.to_label):
        if isinstance(path, Path) and not path.exists():
            raise InputError(f"{path} does not exist")
    if task and task_name(task) not in (known := sources.store.names()):
        has = ", ".join(known) or "no models"
        raise InputError(f"the store {store} has no task {task_name(task)} (it has {has})")
    view = f"#{urlencode({'task': task_name(task)})}" if task else ""
    with server.listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        print(f"http://{server.LOOPBACK}:{listener.getsockname()[1]}/{view}", flush=True)
        log(f"open that address in a browser; labels go to {labels}; Ctrl-C stops it")
        server.run(server.make_app(Workbench(sources)), listener)
