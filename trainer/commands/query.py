"""`relnet query`."""

import json
from contextlib import ExitStack
from typing import Annotated

import typer

import relnet
from relnet.logs.config import LogConfig
from relnet.runtime.process import keep_freed_memory
from trainer.commands.options import JsonOption, LogArgument, with_config_flags
from trainer.output import warnings_afterwards
from trainer.rows import print_rows

_SQL_HELP = (
    "One DuckDB SELECT over entries(position, part, line, time, stamp, text, fields, pattern, "
    'repeats), such as "SELECT hour(time), count(*) FROM entries GROUP BY 1".'
)


@with_config_flags
def query(
    log: LogArgument,
    sql: Annotated[str, typer.Argument(help=_SQL_HELP)],
    config: LogConfig,
    out: Annotated[
        str | None, typer.Option(help="A new .csv, .tsv, .xlsx, .parquet or .jsonl file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run SQL over any log, as the table entries. It needs no model."""
    from relnet.logs.progress import Progress
    from relnet.logs.querying import streamed
    from relnet.logs.values import table_value

    keep_freed_memory()
    if out is not None:
        with warnings_afterwards():
            relnet.query(log, sql, out=out, progress=True, **vars(config))
        return
    progress = Progress(True)
    with ExitStack() as stack:
        with warnings_afterwards():
            names, _, rows = stack.enter_context(streamed(log, sql, config, progress))
            progress.close()
        if as_json:
            for row in rows:
                print(json.dumps(dict(zip(names, map(table_value, row), strict=True)), default=str))
        else:
            print_rows(names, rows)
