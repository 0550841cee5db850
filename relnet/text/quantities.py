"""How large the values of a sentence are, by their meaning: 900 ms is less than 2 s."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from relnet.text.times import moments
from relnet.text.tokeniser import Sentence
from relnet.text.units import worth_of
from relnet.text.values import Kind, kind_of

DecimalMark = Literal["", ".", ","]  # Empty where the data does not show it.
Magnitude = tuple[Decimal | int, ...]

_MEASURED = {Kind.VERSION, Kind.TIME, Kind.NUMBER, Kind.AMOUNT}
_DIGITS = re.compile(r"\d+")
_MARK = re.compile(r"(?<=\d)\D(?=\d)|\.(?=\d)")
_AMBIGUOUS = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")


class Quantity(NamedTuple):
    kind: Kind  # Those of one kind can be compared. Amounts count as numbers.
    size: Magnitude
    has_unit: bool = False  # Or a currency. A question is more often about such a number.


def quantities(
    text: Sentence, *, day_first: bool, mark: DecimalMark, times: bool = True
) -> dict[int, Quantity]:
    """Return them by token. One that takes several, as "1:30 pm" and "1h 30m" do, has its first.

    Without `times`, dates and times are not parsed, which takes most of the time.
    """
    words, found = text.words, dict[int, Quantity]()
    if all(map(str.isalpha, words)):
        return found
    taken = set[int]()
    for when, date, time in moments(text.text, day_first=day_first) if times else ():
        dates, clocks = _tokens(text, date), _tokens(text, time)
        is_one_token = bool(dates and clocks) and dates[-1] == clocks[0]
        if clocks and not is_one_token:
            found[clocks[0]] = Quantity(Kind.TIME, _fields(when)[3:])
        if dates:
            found[dates[0]] = Quantity(Kind.DATE, _fields(when)[: None if is_one_token else 3])
        taken.update(dates, clocks)
    for at, word in enumerate(words):
        if at in taken or (kind := kind_of(word)) not in _MEASURED:
            continue
        if kind in (Kind.VERSION, Kind.TIME):  # A time that no clock shows is a duration.
            found[at] = Quantity(kind, tuple(map(int, _DIGITS.findall(word))))
        else:
            unit = _unit_at(text, at + 1)
            size, first = number(word, mark) * (unit or 1), at
            while first >= 2 and _continues(text, first):
                first -= 2
            if first < at and first in found:
                size += found[first].size[0]
            found[first] = Quantity(Kind.NUMBER, (size,), bool(unit) or kind == Kind.AMOUNT)
    return found


def _unit_at(text: Sentence, at: int) -> Decimal | None:
    if at >= len(text.words):
        return None
    return worth_of(text.text[text.starts[at] : text.ends[at]].removesuffix("."))


def _continues(text: Sentence, at: int) -> bool:
    """Say whether a number with a unit follows a larger one with only a space between, if any."""
    before, own = _unit_at(text, at - 1), _unit_at(text, at + 1)
    is_next = not text.text[text.ends[at - 1] : text.starts[at]].strip()
    is_size = text.words[at - 1].endswith("b")
    return (
        bool(before and own and before > own and is_next and not is_size)
        and text.words[at - 2].isdigit()
    )


def _tokens(text: Sentence, span: tuple[int, int] | None) -> list[int]:
    places = enumerate(zip(text.starts, text.ends, strict=True))
    return [at for at, (start, end) in places if start < span[1] and end > span[0]] if span else []


def _fields(when: datetime) -> Magnitude:
    return *when.timetuple()[:6], when.microsecond


@functools.lru_cache(2**12)
def number(word: str, mark: DecimalMark) -> Decimal:
    """Where the data does not show what 1.250 means, it is over a thousand."""
    own = mark if is_ambiguous(word) else _decimal_mark(word)
    whole, _, decimals = word.rpartition(own) if own and own in word else (word, "", "")
    places = "".join(_DIGITS.findall(decimals))
    size = Decimal(int("".join(_DIGITS.findall(whole)) + places)).scaleb(-len(places))
    return -size if "-" in word else size


def is_ambiguous(word: str) -> bool:
    return _AMBIGUOUS.fullmatch(word) is not None


def learn_decimal_mark(words: Iterable[str]) -> DecimalMark:
    """Go by the numbers that can be read in only one way, if nine in ten of those agree."""
    votes: Counter[str] = Counter()
    for word in words:
        if kind_of(word) in (Kind.NUMBER, Kind.AMOUNT) and not is_ambiguous(word):
            thousands = {".": ",", ",": "."}.get("".join(_MARK.findall(word)[:1]), "")
            votes[_decimal_mark(word) or thousands] += 1
    points, commas = votes["."], votes[","]
    return "." if points > 9 * commas else "," if commas > 9 * points else ""


def _decimal_mark(word: str) -> str:
    """It is a number's last mark, unless that occurs twice or can only separate thousands."""
    marks = _MARK.findall(word)
    return marks[-1] if marks and marks[-1] in ".,\u066b" and marks.count(marks[-1]) == 1 else ""
