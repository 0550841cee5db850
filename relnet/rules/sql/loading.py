"""Loading a story's text as `relnet query` loads a log."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from relnet.errors import quiet_logs
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.progress import Progress
from relnet.logs.table import Table, Text
from relnet.rules.sql.database import Database

ALWAYS = frozenset({"position", "line", "text"})  # Evidence and spans need these.
_VIEWS = ("entries", "whole", "in_order", "placed")


class Located(NamedTuple):
    line: int
    text: str


def load(
    database: Database,
    text: Text,
    entry_start: str | None,
    columns: Collection[str],
    order: DateOrder | None = None,
) -> Table:
    """The entries are then in the view `whole`, until `unload`."""
    config = LogConfig(entry_start=entry_start, date_order=order)
    with quiet_logs():
        return Table(database.connection, text, config, columns, Progress(False))


def unload(database: Database) -> None:
    views = "".join(f"DROP VIEW IF EXISTS {name}; " for name in _VIEWS)
    database.execute(f"{views}DROP TABLE IF EXISTS raw")


@contextmanager
def loaded(
    database: Database,
    text: str,
    entry_start: str | None,
    columns: Collection[str],
    order: DateOrder | None = None,
) -> Iterator[Table]:
    try:
        yield load(database, Text(text), entry_start, columns, order)
    finally:
        unload(database)
