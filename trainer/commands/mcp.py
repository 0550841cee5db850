"""`relnet mcp`."""

import os
import signal
from typing import Annotated

import typer

from relnet.errors import InputError
from relnet.llm.config import LlmConfig
from relnet.logs.config import LogConfig
from relnet.registry.store import DEFAULT_STORE
from trainer.commands.options import StoreOption, with_config_flags


@with_config_flags
def mcp(
    logs: Annotated[
        str,
        typer.Option(envvar="RELNET_LOGS", help="The folder or s3:// prefix that agents may read."),
    ],
    store: StoreOption = DEFAULT_STORE,
    *,
    llm: LlmConfig,
    config: LogConfig,
) -> None:
    """Give agents patterns, query and ask as MCP tools, over standard input and output."""
    try:
        from trainer.agents.server import make_server
    except ImportError:
        raise InputError("mcp needs its package; run: pip install 'relnet[mcp]'") from None
    from trainer.agents.open_logs import OpenLogs

    server = make_server(OpenLogs(logs, store, config, llm))
    # Unwinding would wait for the thread that reads standard input, and nothing is being written.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda own, _: os._exit(128 + own))
    server.run("stdio")
