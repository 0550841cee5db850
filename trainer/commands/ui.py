"""`relnet ui`."""

import contextlib
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from relnet.data.columns import Columns
from relnet.errors import InputError
from relnet.files.paths import data_path
from relnet.llm.config import LlmConfig
from relnet.logs.config import LogConfig
from relnet.registry.store import DEFAULT_STORE, open_store
from relnet.tasks import task_name
from trainer.commands.options import ColumnsOption, StoreOption, with_config_flags
from trainer.output import log as log_line
from trainer.output import warnings_afterwards


@with_config_flags
def ui(
    log: Annotated[
        str | None, typer.Argument(help="A log to explore and to make rules for, read as by query.")
    ] = None,
    save: Annotated[
        Path, typer.Option(metavar="FILE", help="The rules file to add the log's rules to.")
    ] = Path("rules.toml"),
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
    *,
    llm: LlmConfig,
    config: LogConfig,
) -> None:
    """Explore a log, ask questions, review mistakes and label records, on a local page."""
    from relnet.answering.whole_log import WholeLog
    from relnet.files.parts import log_files
    from trainer.ui import server
    from trainer.ui.log.explorer import Explorer
    from trainer.ui.workbench import Sources, Workbench

    Columns(columns)
    sources = Sources(
        store=open_store(store),
        data=list(map(data_path, data or ())),
        to_label=list(map(data_path, to_label or ())),
        columns=columns,
        labels=labels,
        has_log=log is not None,
    )
    for path in (*sources.data, *sources.to_label):
        if isinstance(path, Path) and not path.exists():
            raise InputError(f"{path} does not exist")
    if task and task_name(task) not in (known := sources.store.names()):
        has = ", ".join(known) or "no models"
        raise InputError(f"the store {store} has no task {task_name(task)} (it has {has})")
    view = {"view": "log" if log else None, "task": task and task_name(task)}
    fragment = urlencode({name: one for name, one in view.items() if one})
    token, explorer = server.choose_token(), None
    with server.listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        if log is not None:
            with warnings_afterwards():
                whole = WholeLog(log_files(log), config, progress=None)
            explorer = Explorer(log, whole, save, llm)
        address = f"http://{server.LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
        print(f"{address}#{fragment}" if fragment else address, flush=True)
        kept = f"rules go to {save}" if explorer else f"labels go to {labels}"
        log_line(f"open that address in a browser; {kept}; Ctrl-C stops it")
        server.run(server.make_app(Workbench(sources), explorer, token), listener)
