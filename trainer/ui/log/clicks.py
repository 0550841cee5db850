"""What a user has chosen on the page, and the `where` and the `select` that it stands for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Annotated, Literal

import msgspec

from relnet.logs.sql import literal
from relnet.rules.rule import COUNT

_EPOCH = datetime(1970, 1, 1)
_TERM = re.compile(r'(-?)"([^"]+)"?|(-(?=[^\W\d]))?([^\s"]+)')

# Since 1970, by the log's own clock. The bounds are the years 1 and 9999.
Milliseconds = Annotated[int, msgspec.Meta(ge=-62_135_596_800_000, le=253_402_300_799_999)]


class Column(msgspec.Struct, frozen=True):
    """A value that entries have in the same place, such as a field or the word after "port"."""

    name: str
    sql: str  # It gives text, which is empty or null in an entry without the value.
    numeric: Literal["", "number", "quantity"] = ""  # The function that gives its numeric value.

    @property
    def number(self) -> str:
        return f"{self.numeric or 'number'}({self.sql})"


class ValueFilter(msgspec.Struct):
    column: Column
    test: Literal["is", "is not", "is at least"]
    value: str


class PatternFilter(msgspec.Struct):
    pattern: str
    keep: bool


class Clicks(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    # These choose the entries.
    where: str = ""  # SQL that was edited, or that a language model wrote.
    find: str = ""
    whole_words: bool = True
    since: Milliseconds | None = None
    until: Milliseconds | None = None
    patterns: list[PatternFilter] = []
    values: list[ValueFilter] = []
    # These say what to work out from them.
    measure: Literal["count", "total", "mean", "greatest", "different"] = "count"
    of: Column | None = None
    by: Column | Literal["minute", "hour", "day", "month"] | None = None
    top: Annotated[int, msgspec.Meta(ge=0, le=1_000)] = 0  # With 0, every group is given.
    select: str = ""  # As `where`. It replaces the four above.


def find_terms(clicks: Clicks) -> list[tuple[str, bool]]:
    """Return each word or quoted phrase of the find box, and whether entries must have it."""
    terms = _TERM.findall(clicks.find)
    return [(phrase or word, not (minus or dash)) for minus, phrase, dash, word in terms]


def entry_conditions(clicks: Clicks, clock: str) -> Iterator[str]:
    """Yield all but those on patterns. Quick ones come first. `clock` is an entry's time."""
    for comparison, bound in ((">=", clicks.since), ("<", clicks.until)):
        if bound is not None:
            yield f"{clock} {comparison} {literal(_EPOCH + timedelta(milliseconds=bound))}"
    for term, is_wanted in find_terms(clicks):
        anywhere = f"contains(lower(text), {literal(term.lower())})"
        found = f"has(text, {literal(term)})" if clicks.whole_words else anywhere
        yield found if is_wanted else f"NOT {found}"
    kept = defaultdict[Column, list[str]](list)
    for one in clicks.values:
        if one.test == "is":
            kept[one.column].append(literal(one.value))
        elif one.test == "is not":
            yield f"{one.column.sql} IS DISTINCT FROM {literal(one.value)}"
        else:
            yield f"{one.column.number} >= {one.column.numeric or 'number'}({literal(one.value)})"
    for column, values in kept.items():
        listed = ", ".join(values)
        yield f"{column.sql} IN ({listed})" if len(values) > 1 else f"{column.sql} = {listed}"
    if clicks.where.strip():
        yield clicks.where.strip().removesuffix(";")
    if not clicks.select:
        columns = (x for x in (clicks.by, clicks.of) if isinstance(x, Column) and x not in kept)
        needed = dict.fromkeys(f"{one.sql} <> ''" for one in columns)
        yield from (one for one in needed if one not in clicks.where)


def pattern_conditions(clicks: Clicks, condition_for: Callable[[str], str]) -> Iterator[str]:
    """An entry may have any of the patterns that are kept, and none of those left out."""
    if kept := [condition_for(one.pattern) for one in clicks.patterns if one.keep]:
        yield "\n  OR ".join(kept)
    yield from (f"NOT ({condition_for(one.pattern)})" for one in clicks.patterns if not one.keep)


def all_of(conditions: Iterable[str]) -> str:
    """One gets brackets if it may have an OR, and a line end if it may end in a comment."""
    if len(own := list(conditions)) < 2:
        return "".join(own) or "true"
    closed = (one + "\n" * ("--" in one) for one in own)
    return "\nAND ".join(f"({one})" if re.search(r"(?i)\bOR\b", one) else one for one in closed)


def select_of(clicks: Clicks, clock: str) -> str:
    if clicks.select.strip():
        return clicks.select
    measure, by = _measure(clicks), clicks.by
    if by is None:
        return f"SELECT {measure} FROM taken" if clicks.of else COUNT
    if isinstance(by, Column):
        name = re.sub(r"\W+", "_", by.name).strip("_").lower() or "value"
        key = f'{by.sql} AS "{name}"'
        order = "2 DESC, 1" + f" LIMIT {clicks.top}" * (clicks.top > 0)
    else:
        start = f"date_trunc('{by}', {clock}){'::DATE' * (by in ('day', 'month'))}"
        key, order = f"{start} AS {by}", "1"
    return f"SELECT {key}, {measure} AS {clicks.measure}\nFROM taken GROUP BY 1 ORDER BY {order}"


def _measure(clicks: Clicks) -> str:
    """A line that syslog folded counts for each of its events."""
    if not (column := clicks.of):
        return "sum(repeats)"
    return {
        "count": "sum(repeats)",
        "total": f"sum({column.number} * repeats)",
        "mean": f"weighted_avg({column.number}, repeats)",
        "greatest": f"max({column.number})",
        "different": f"count(DISTINCT {column.sql})",
    }[clicks.measure]
