"""How the models of format 2 compare values: as they are written, without units or zones."""

from decimal import Decimal

import regex

from relnet.text.quantities import Quantity
from relnet.text.tokeniser import Sentence
from relnet.text.values import Kind, kind_of

_DIGITS = regex.compile(r"\d+")
_DECIMALS = regex.compile(r"[.,\u066b](\d+)\D*$")


def as_written(text: Sentence, *, day_first: bool) -> dict[int, Quantity]:
    """As `text.quantities`, but it takes each token by itself."""
    found = {}
    for at, word in enumerate(text.words):
        if (kind := kind_of(word)) in (Kind.NUMBER, Kind.AMOUNT):
            found[at] = Quantity(Kind.NUMBER, (_number(word),), kind == Kind.AMOUNT)
        elif kind in (Kind.DATE, Kind.TIME, Kind.VERSION):
            size = _fields(word, is_date=kind == Kind.DATE, day_first=day_first)
            found[at] = Quantity(kind, size)
    return found


def _number(word: str) -> Decimal:
    """The last mark is a decimal one, unless it looks like the only kind of thousands mark."""
    groups, decimals = _DIGITS.findall(word), _DECIMALS.search(word)
    places = len(decimals[1]) if decimals else 0
    has_other_mark = len(set(regex.findall(r"(?<=\d)\D(?=\d)", word))) > 1
    can_be_thousands = len(groups) > 1 and len(groups[0]) < 4 and int(groups[0]) > 0
    if places == 3 and can_be_thousands and not has_other_mark:
        places = 0
    return Decimal(int("".join(groups))).scaleb(-places) * (-1 if "-" in word else 1)


def _fields(word: str, *, is_date: bool, day_first: bool) -> tuple[int, ...]:
    """Return the numbers of a date, a time or a version, the largest unit first."""
    found = _DIGITS.findall(word)
    if is_date and len(found[0]) < 4:
        first, second, year = found
        found = [year, second, first] if day_first else [year, first, second]
    return tuple(map(int, found))
