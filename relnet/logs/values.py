"""The values of a query's result, as files and JSON can hold them."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

_KINDS = {
    "U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?": int,
    r"DOUBLE|FLOAT|DECIMAL\(\d+, ?\d+\)|INTERVAL": float,
    "BOOLEAN": bool,
    "TIMESTAMP[A-Z_ ]*": datetime,
    "DATE": date,
}


def table_column(duckdb_type: str) -> type:
    """Return the type of the column's values after `table_value`. Any other is written as text."""
    return next((kind for name, kind in _KINDS.items() if re.fullmatch(name, duckdb_type)), str)


def table_value(value: object) -> object:
    """An interval is its seconds, and a number that is not finite is null."""
    match value:
        case None | str() | int():
            return value
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case datetime():
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        case date():
            return value
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict():
            return {str(key): table_value(one) for key, one in value.items()}
        case list() | tuple():
            return list(map(table_value, value))
    return str(value)
