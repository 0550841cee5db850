"""Whether a value is of the sort that a slot was taught with, and how exactly a time is meant."""

import functools
import re
from collections.abc import Collection
from datetime import datetime, timedelta

from relnet.logs.config import DateOrder
from relnet.rules.questions import DAY, IP, SECOND, Part, Question
from relnet.rules.rule import Rule, Slot
from relnet.text.values import TIME_KINDS, Kind

_LOOSE = (Kind.ID, Kind.VERSION, Kind.NUMBER, Kind.AMOUNT)  # One may stand for another, or a word.
_MEASURES = ("size", "duration")
_BARE_CLOCK, _PM = re.compile(r"(?:[1-9]|1[01])(?::\d\d)+"), re.compile(r"(?i)\d ?p\.?m\b")
_HALF_DAY = timedelta(hours=12)
_ORDERS_TIMES = re.compile(r"between_times\(|\$\w+\) [<>]")


def suits(kind: str, kinds: Collection[str]) -> bool:
    if not kinds or kind in kinds:
        return True
    if kind in _MEASURES or kind in TIME_KINDS:
        return any(one in kinds for one in ([Kind.NUMBER] if kind in _MEASURES else TIME_KINDS))
    if kind == IP:  # 1.2.3.4 may be either.
        return Kind.VERSION in kinds
    usual = (*_LOOSE, Kind.WORD) if kind in _LOOSE else [Kind.ID] * (kind == Kind.ADDRESS)
    return any(one in kinds for one in usual)


def is_usual(value: Part, slot: Slot) -> bool:
    """Without quotes, ro* and !root may be meant as patterns."""
    is_pattern = bool(slot.kinds) and not value.is_quoted and not {"*", "!"}.isdisjoint(value.text)
    return suits(value.kind, slot.kinds) and not is_pattern


def is_name(value: Part) -> bool:
    """A rule can only look for one of these, so the entries that it finds vouch for it."""
    return value.kind not in (*_MEASURES, *TIME_KINDS)


def in_taught_grain(rule: Rule, values: dict[str, Part], order: DateOrder) -> dict[str, Part]:
    """Let 10am, 10:00 and 10:00:00 end a range alike: with that minute, if labels had minutes."""
    values = _with_shared_pm(values)
    if not (any(one.time for one in values.values()) and (grain := _grain(rule, order))):
        return values

    def regrained(value: Part) -> Part:
        if not (time := value.time) or not SECOND <= time.length < DAY:
            return value
        since_midnight = time.written - datetime.combine(time.written, datetime.min.time())
        is_aligned = since_midnight.seconds * SECOND % grain == 0
        return value._replace(time=time._replace(length=grain if is_aligned else SECOND))

    return {name: regrained(value) for name, value in values.items()}


def _with_shared_pm(values: dict[str, Part]) -> dict[str, Part]:
    """In "9:10 to 9:40pm", both are in the evening."""
    times = sorted((x.span, name, x.time) for name, x in values.items() if x.time)
    bare = [one for one in times if _BARE_CLOCK.fullmatch(values[one[1]].text)]
    if len(times) != 2 or len(bare) != 1 or not any(_PM.search(x.text) for x in values.values()):
        return values
    ((_, name, time),) = bare
    later = time._replace(written=time.written + _HALF_DAY, in_utc=time.in_utc + _HALF_DAY)
    first, last = (later if own is time else own for *_, own in times)
    is_in_order = first.written <= last.written
    return values | {name: values[name]._replace(time=later)} if is_in_order else values


@functools.lru_cache(2**8)
def _grain(rule: Rule, order: DateOrder) -> int | None:
    """Return None if each time must stand as it is spelt, as in "at 10:25" or in mixed labels."""
    if not _ORDERS_TIMES.search(rule.sql):
        return None
    times = (part.time for one in rule.checks for part in Question(one.question, order).parts)
    lengths = {one.length for one in times if one and one.length < DAY}
    return None if len(lengths) > 1 else max([SECOND, *lengths])
