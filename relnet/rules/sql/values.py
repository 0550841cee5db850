"""A question's values on their way into SQL, and a result's cells on their way out."""

import json
import math
import re
import unicodedata
from datetime import datetime
from decimal import Decimal
from typing import Any

from relnet.logs.sql import literal
from relnet.logs.values import table_value
from relnet.rules.questions import Part
from relnet.rules.sql.macros import DAY, SPAN, YEAR
from relnet.text.characters import fold
from relnet.text.quantities import number
from relnet.text.values import Kind

# The types of a time that a macro compares: with `time` itself, or with a log's own clock.
SPANS = UTC_SPAN, WRITTEN_SPAN = "UTC_SPAN", "WRITTEN_SPAN"

_NUMERIC = re.compile("U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DOUBLE|FLOAT|DECIMAL")
_DIGITS, _MAX_PLACES = 15, 9  # A double is exact to so many digits.


def argument(value: Part, kind: str) -> str | None:
    """Return the constant for a parameter of this type, or None if the value is no such thing."""
    if _NUMERIC.fullmatch(kind):
        if value.kind not in (Kind.NUMBER, Kind.AMOUNT):  # Not with a unit: the SQL's is unknown.
            return None
        size = number(fold(value.text), "" if "," in value.text else ".")
        return f"{size:f}" if kind != "DOUBLE" else f"{size:f}::DOUBLE"
    if kind in SPANS:
        return _span(value, is_in_utc=kind == UTC_SPAN)
    if kind.startswith(("TIME", "DATE")):
        return _moment(value, kind)
    if kind == "INTERVAL":
        return f"{literal(value.text)}::INTERVAL" if value.kind == "duration" else None
    return literal(unicodedata.normalize("NFC", value.text))


def sample(kind: str) -> str:
    """Return some constant of this type, with which a statement can be bound."""
    if kind in SPANS:
        return f"NULL::{SPAN}"
    if kind == "INTERVAL":
        return "NULL::INTERVAL"
    return "'1'" if kind == "VARCHAR" else "1" if _NUMERIC.fullmatch(kind) else "NULL"


def _moment(value: Part, kind: str) -> str | None:
    """A type that would lose a part of it gives None.

    A date with no year is in the latest that is not in the future, as a log's is.
    """
    if not (time := value.time):
        return None
    when, now = time.in_utc, datetime.now()
    if kind == "TIME":
        return f"TIME '{when.time()}'" if not time.has_date else None
    if not time.has_date or (kind == "DATE" and time.length < DAY):
        return None
    if not time.has_year:
        years = (now.year - n for n in range(9))
        leap = (year for year in years if (when.month, when.day) != (2, 29) or year % 4 == 0)
        when = next(own for year in leap if (own := when.replace(year=year)) <= now)
    return f"{literal(when)}::{'DATE' if kind == 'DATE' else 'TIMESTAMP'}"


def _span(value: Part, *, is_in_utc: bool) -> str | None:
    if not (time := value.time):
        return None
    when = time.in_utc if is_in_utc else time.written
    start = ((when.hour * 60 + when.minute) * 60 + when.second) * 10**6 + when.microsecond
    if time.has_year:
        start, period = start + (when.toordinal() - datetime(1970, 1, 1).toordinal()) * DAY, 0
    elif time.has_date:
        start, period = start + (when.month * 32 + when.day) * DAY, YEAR
    else:
        period = DAY
    return f"({start}, {time.length}, {period})::{SPAN}"


def cell(value: object) -> Any:
    """Return it as JSON can hold it. An interval is its seconds, and a time is in UTC."""
    match own := table_value(value):
        case float():
            return int(own) if own.is_integer() and abs(own) < 1e15 else float(_decimal(own))
        case list():
            return list(map(cell, own))
        case dict():
            return {key: cell(one) for key, one in own.items()}
    return own if isinstance(own, str | int | None) else str(own)


def item(value: object) -> str:
    """Return it as an answer has it. A DECIMAL keeps its places."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    own = cell(value)
    if isinstance(own, float) and math.isfinite(own):
        return f"{_decimal(own):f}"
    return (
        own if isinstance(own, str) else "" if own is None else json.dumps(own, ensure_ascii=False)
    )


def _decimal(value: float) -> Decimal:
    return Decimal(f"{round(value, _MAX_PLACES):.{_DIGITS}g}")
