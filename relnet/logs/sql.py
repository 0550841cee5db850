"""Values as DuckDB's SQL spells them, for the statements that cannot take parameters."""

from collections.abc import Iterable
from datetime import datetime, timedelta


def literal(value: str | int | datetime | timedelta) -> str:
    match value:
        case datetime():
            return f"TIMESTAMP '{value.isoformat(' ')}'"
        case timedelta():
            return f"INTERVAL '{round(value.total_seconds())} seconds'"
        case str():  # A NUL would end the statement.
            return "'" + value.replace("'", "''").replace("\0", "\ufffd") + "'"
    return str(value)


def look_up(values: Iterable[str | int], index: str) -> str:
    """Return the value at `index`, which counts from 0."""
    spelt = list(map(literal, values))
    return spelt[0] if len(set(spelt)) == 1 else f"[{', '.join(spelt)}][{index} + 1]"


def first_of(expressions: Iterable[str]) -> str:
    """Return the first that is not null. The later ones are worked out only where needed."""
    return f"coalesce({', '.join(expressions) or 'NULL'})"


def extract(text: str, pattern: str) -> str:
    """Return the first match, or ''. Asking for a group instead would be several times slower."""
    return f"regexp_extract({text}, {literal(pattern)})"


def filled(rows: str, column: str, expressions: Iterable[str]) -> str:
    """Return the subquery `rows`, with an empty `column` set to the first of these that is not.

    Each has a subquery of its own, since nullif and CASE would work a value out twice.
    """
    for one in expressions:
        value = f"CASE WHEN {column} <> '' THEN {column} ELSE {one} END"
        rows = f"(SELECT * REPLACE ({value} AS {column}) FROM {rows})"
    return rows
