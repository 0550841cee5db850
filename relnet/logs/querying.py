"""Running one SELECT over a log."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from os import PathLike
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from relnet.files.parts import log_files
from relnet.logs.config import LogConfig
from relnet.logs.database import columns_read, connect, run_for_user
from relnet.logs.progress import Progress
from relnet.logs.ranges import files_within
from relnet.logs.table import Log, Table
from relnet.logs.values import table_column, table_value

Row = tuple[Any, ...]

_FETCHED = 10_000  # Rows at a time.


@dataclass(frozen=True)
class QueryResult:
    """JSON is decoded, and times are in UTC."""

    columns: list[str]
    rows: list[Row]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Stream(NamedTuple):
    """A result whose rows are still coming."""

    columns: list[str]
    types: list[str]  # DuckDB's names for them.
    rows: Iterator[Row]


def query(
    log: Log,
    sql: str,
    *,
    out: str | PathLike[str] | None = None,
    since: str | datetime | timedelta | None = None,
    until: str | datetime | timedelta | None = None,
    timezone: str = LogConfig.timezone,
    date_order: str | None = None,
    entry_start: str | None = None,
    memory_mib: int = LogConfig.memory_mib,
    progress: bool | None = None,
) -> QueryResult:
    """Run one SELECT over the table `entries` of a log: a file or a folder, on disk or S3.

    The options are those of `relnet query`. With `out`, the rows go to that new file, and none is
    returned. A `progress` bar is shown by default in a terminal.
    """
    config = LogConfig.from_options(locals())
    if out is None:
        with streamed(log, sql, config, Progress(progress)) as found:
            return QueryResult(found.columns, list(found.rows))
    from relnet.data.writers import Column, new_table  # It is slow to import.

    write = new_table(out)
    with streamed(log, sql, config, Progress(progress)) as (names, types, rows):
        columns = list(map(Column, names, map(table_column, types)))
        write(columns, (dict(zip(names, map(table_value, row), strict=True)) for row in rows))
    return QueryResult(names, [])


@contextmanager
def streamed(log: Log, sql: str, config: LogConfig, progress: Progress) -> Iterator[Stream]:
    """The log is read, and the first rows are ready, when the block starts."""
    with connect(config.memory_mib) as db, progress:
        wanted = columns_read(db, sql)
        files, window, *_ = files_within(log_files(log), config)
        Table(db, files, config, wanted, progress, window)
        db.execute("SET lock_configuration = true")
        progress.stage("querying", lambda: db.query_progress() / 100)
        first = run_for_user(db, lambda: db.execute(sql).fetchmany(_FETCHED))
        names, types = [one[0] for one in db.description], [str(one[1]) for one in db.description]
        yield Stream(_distinct(names), types, _rows(db, first, types))


def _rows(db: DuckDBPyConnection, rows: list[Row], types: list[str]) -> Iterator[Row]:
    while rows:
        yield from decoded(rows, types)
        rows = run_for_user(db, lambda: db.fetchmany(_FETCHED))


def decoded(rows: list[Row], types: list[str]) -> list[Row]:
    return [tuple(map(_decoded, row, types)) for row in rows] if "JSON" in types else rows


def _decoded(value: Any, kind: str) -> Any:
    if value is None or kind != "JSON":
        return value
    try:
        return json.loads(value, object_pairs_hook=_first_of_each)
    except (ValueError, RecursionError):  # DuckDB allows a trailing comma, and any depth.
        return value


def _first_of_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two values with one key, keep the one that a look-up in SQL finds."""
    return dict(pairs) | dict(reversed(pairs))


def _distinct(names: list[str]) -> list[str]:
    """Two columns with one name would lose one of them as JSON."""
    taken = list[str]()
    for name in names:
        numbered = (f"{name}_{n}" for n in range(1, 2 * len(names)))
        free = (one for one in numbered if one not in taken and one not in names)
        taken.append(next(free) if name in taken else name)
    return taken
