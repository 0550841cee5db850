"""Dates and times as text writes them, and the moments that they stand for."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from dateutil import parser

from relnet.text.characters import plain_spaces

_MONTH = "|".join(name for names in parser.parserinfo.MONTHS for name in names)
_DIGITS_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d(?=,? \d\d?:))"
_NAMED_DATE = (
    rf"\d\d?[ /-](?:{_MONTH})\b(?:[ /-]\d{{4}})?|(?:{_MONTH}) {{1,2}}\d\d?\b(?!:)(?:,? \d{{4}})?"
)
_HALF_DAY = r" ?[ap]\.?m\b"
_CLOCK = rf"\d\d?(?::\d\d){{1,2}}(?:[.,]\d{{1,9}})?(?:{_HALF_DAY})?|\d\d?{_HALF_DAY}"
# Names such as CST stand for several zones, so only offsets are applied. "10:00-11:00" has none.
_OFFSET = r"(?:(?<=:\d\d:\d\d)|(?<=T\d\d:\d\d)|(?<=\d{3})| |(?=\+))[+-]\d\d:?\d\d\b"
_ZONE = rf"(?: (?:UTC|GMT)(?P<hours>[+-]\d\d?(?::?\d\d)?)\b|(?P<offset>{_OFFSET}))"
_MOMENT = re.compile(
    rf"(?<![\w:.])(?=[\dA-Z])(?P<date>{_DIGITS_DATE}|{_NAMED_DATE})?"
    rf"(?:(?(date)(?:T|:|,? {{1,2}}))(?P<time>{_CLOCK})(?P<year> \d{{4}}(?= [+-]))?{_ZONE}?)?"
    r"(?(date)|(?(time)|(?!)))(?![\d:]\d)",
    re.IGNORECASE,
)
# A level, a weekday, a month or a number may come first: "INFO 10:25", "Tue Dec 31 23:50".
_LEADING = re.compile(
    r"\W{0,3}(?:(?:[A-Z]\w{0,9}|\d{1,4})[^\w:.]{1,3}){0,4}?"
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?![\d.])|\d\d?:\d\d|\d{6} \d{6}|\d{10}(?:\d{3})?\b"
    r"|\d{4}[\u5e74\ub144] ?\d\d?[\u6708\uc6d4])"  # The year and month signs of East Asian dates.
)
_ISO = re.compile(r"(?a)[12]\d{3}-(?:0\d|1[0-2])-\d\d (?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)? ")
_NO_YEAR = datetime(4, 1, 2)  # For what a text leaves out. It is a leap year.


class Moment(NamedTuple):
    when: datetime  # In UTC, if the text gives an offset.
    date: tuple[int, int] | None  # Where each of the two stands in the text.
    time: tuple[int, int] | None

    @property
    def has_year(self) -> bool:
        return self.when.year > _NO_YEAR.year + 1


def starts_with_time(line: str, *, alone: bool = False) -> bool:
    """With `alone`, no words may follow."""
    found = _LEADING.match(plain_spaces(line))
    return bool(found and not (alone and sum(map(str.isalpha, line[found.end() :])) > len("T UTC")))


def leading_time(line: str) -> str:
    """Return as much of a line as shows that it starts with a time, or nothing."""
    found = _LEADING.match(line)
    return line[: found.end() + 1] if found else ""


def end_of_time(line: str) -> int:
    """Return where a line's first date or time ends, or 0 if it has none."""
    found = _MOMENT.search(plain_spaces(line))
    return found.end() if found else 0


def moments(text: str, *, day_first: bool, year_first: bool = False) -> Iterator[Moment]:
    for found in _MOMENT.finditer(plain_spaces(text)):
        date, time = found["date"] or "", found["time"] or ""
        zone = (found["hours"] or found["offset"] or "").strip()
        order = (False, True) if year_first or date[:4].isdigit() else (day_first, False)
        if when := _parse(f"{date}{found['year'] or ''} {time} {zone}", *order):
            yield Moment(
                when, found.span("date") if date else None, found.span("time") if time else None
            )


@functools.lru_cache(2**12)
def _parse(text: str, day_first: bool, year_first: bool) -> datetime | None:
    try:
        if _ISO.fullmatch(text):  # As most logs write it. This is a hundred times as fast.
            return datetime.fromisoformat(text.rstrip())
        when = parser.parse(text, default=_NO_YEAR, dayfirst=day_first, yearfirst=year_first)
        return when.astimezone(UTC).replace(tzinfo=None) if when.tzinfo else when
    except (ValueError, OverflowError):
        return None
