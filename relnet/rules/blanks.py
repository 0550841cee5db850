"""A question as words and values, and the parts of it that change from question to question."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from relnet.rules.lexer import DAY, Lexer, clock_seconds
from relnet.text.characters import fold
from relnet.text.quantities import number
from relnet.text.times import Moment, moments
from relnet.text.units import measure_of, worth_of
from relnet.text.values import Kind


class Part(NamedTuple):
    """One word or value, or the several words of a name."""

    text: str
    words: tuple[str, ...]
    kind: str
    size: float | None = None  # A number as it is written, or a clock's seconds.
    unit: str = ""
    date: datetime | None = None
    precision: float = 0  # Of a time, in seconds: "10:25" stands for the whole of that minute.

    @property
    def is_value(self) -> bool:
        return self.kind != Kind.WORD

    @property
    def sort(self) -> str:
        """Its kind, or for a number with a unit, what that measures."""
        return measure_of(self.unit) if self.unit else str(self.kind)


def parts_of(question: str, lexer: Lexer) -> list[Part]:
    """A date with its time is one part, as is a number with its unit, or "libc6:amd64"."""
    order = lexer.date_order
    times = list(moments(question, day_first=order == "dmy", year_first=order == "ymd"))
    parts, done, previous = list[Part](), 0, 0
    for start, end, code, *_ in lexer.tokens(question):
        text, kind = question[start:end], lexer.kinds[code]
        if start < done:
            continue
        if moment := next((m for m in times if _span(m)[0] == start), None):
            end = max(end, _span(moment)[1])
            parts.append(_time(question, start, end, moment, lexer))
        elif parts and _takes_unit(parts[-1], question[done:start]) and worth_of(text):
            parts[-1] = parts[-1]._replace(text=question[previous:end], unit=text)
        elif parts and question[done:start] == ":" and not parts[-1].precision:
            words = (*parts[-1].words, fold(text))
            parts[-1], start = Part(question[previous:end], words, Kind.ID), previous
        else:
            is_number = kind in (Kind.NUMBER, Kind.AMOUNT)
            size = float(number(fold(text), lexer.mark)) if is_number else None
            parts.append(Part(text, (fold(text),), kind, size))
        done, previous = end, start
    return parts


def joined(parts: Sequence[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    words = tuple(word for part in parts for word in part.words)
    return Part(" ".join(part.text for part in parts), words, Kind.WORD)


def _takes_unit(part: Part, gap: str) -> bool:
    return part.kind == Kind.NUMBER and not part.unit and not gap.strip()


def _span(moment: Moment) -> tuple[int, int]:
    ends = [end for span in (moment.date, moment.time) for end in span or ()]
    return min(ends), max(ends)


def _time(question: str, start: int, end: int, moment: Moment, lexer: Lexer) -> Part:
    """Times are compared as they are written, so an offset from UTC is left out."""
    text = question[start:end]
    day = lexer.seconds(question[slice(*moment.date)]) if moment.date else None
    date = datetime.fromordinal(int(day // DAY)) if day else None
    if not moment.time:
        return Part(text, lexer.words(text), Kind.DATE, 0, date=date, precision=DAY)
    clock = fold(question[slice(*moment.time)])
    digits = clock.rstrip("apm. ")
    seconds = clock_seconds(digits if ":" in digits else f"{digits}:00")
    if digits != clock:
        seconds = seconds % (DAY / 2) + ("p" in clock) * DAY / 2
    is_fraction = "." in digits or "," in digits
    precision = 0 if is_fraction else (3600, 60, 1)[digits.count(":")]
    return Part(text, lexer.words(text), Kind.TIME, seconds, date=date, precision=precision)
