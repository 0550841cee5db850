"""What a token's form says: whether it is an id or an amount, and how large it is."""

import functools
from collections.abc import Iterable
from decimal import Decimal
from enum import StrEnum

import regex

from relnet.text.tokeniser import Sentence


class Kind(StrEnum):
    WORD = "word"
    SYMBOL = "symbol"
    ID = "id"  # Letters with digits.
    ADDRESS = "address"  # Of mail, a page or a file.
    NUMBER = "number"
    AMOUNT = "amount"  # A number with a currency or a percent sign.
    DATE = "date"
    TIME = "time"
    VERSION = "version"


NAMING_KINDS = (Kind.ID, Kind.ADDRESS)  # These stand for one thing each, as a name does.

_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?"
_NUMBER = r"\.?\d{1,24}(?:[.,'\s\u066b\u066c]\d{1,24}){0,8}"
_PATTERNS = {
    Kind.DATE: rf"\d{{4}}(?:[\-/.]\d\d?){{2}}(?:[tT]{_TIME}\S{{0,6}})?|(?:\d\d?[\-/.]){{2}}\d{{4}}",
    Kind.TIME: _TIME,
    Kind.VERSION: r"[vV]\d{1,9}(?:\.\d{1,9}){1,3}|(?!\d+(?:\.\d{3})+$)\d{1,9}(?:\.\d{1,9}){2,3}",
    Kind.NUMBER: rf"[+\-]?{_NUMBER}",
    Kind.AMOUNT: rf"[+\-]?(?:\p{{Sc}}-?{_NUMBER}|{_NUMBER}[\p{{Sc}}%\u2030])",
    Kind.ADDRESS: r"[^@/]+@.+|~?/.+|\w+://.+",
    Kind.ID: r"\D*+\d.*",
    Kind.WORD: r"\p{L}.*",
}
_KIND = regex.compile("|".join(f"(?P<{kind}>{rule})" for kind, rule in _PATTERNS.items()))
_DIGITS = regex.compile(r"\d+")
_DECIMALS = regex.compile(r"[.,\u066b](\d+)\D*$")

Magnitude = tuple[Decimal | int, ...]


def kind_of(word: str) -> Kind:
    if word.isalpha():
        return Kind.WORD
    found = _KIND.fullmatch(word)
    return Kind(found.lastgroup or "") if found else Kind.SYMBOL


def is_value(word: str) -> bool:
    """New ids, amounts and addresses are normal input, and no sign that wording has changed."""
    return kind_of(word) not in (Kind.WORD, Kind.SYMBOL)


def magnitude(word: str, *, day_first: bool) -> Magnitude | None:
    """Return a key that orders values of one kind, or None for a kind that has no order."""
    kind = kind_of(word)
    if kind in (Kind.NUMBER, Kind.AMOUNT):
        return (_number(word),)
    if kind not in (Kind.DATE, Kind.TIME, Kind.VERSION):
        return None
    fields = _DIGITS.findall(word)
    if kind == Kind.DATE and len(fields[0]) < 4:
        first, second, year = fields
        fields = [year, second, first] if day_first else [year, first, second]
    return tuple(map(int, fields))


def dates_are_day_first(words: Iterable[str]) -> bool:
    """Say how to read 03/04/2024, from the dates in which only one field can be the month."""
    dates = (_DIGITS.findall(word) for word in words if kind_of(word) == Kind.DATE)
    return sum((int(a) > 12) - (int(b) > 12) for a, b, *_ in dates if len(a) < 4) >= 0


def _number(word: str) -> Decimal:
    """The last mark is a decimal one, unless it looks like the only kind of thousands mark."""
    groups, decimals = _DIGITS.findall(word), _DECIMALS.search(word)
    places = len(decimals[1]) if decimals else 0
    has_other_mark = len(set(regex.findall(r"(?<=\d)\D(?=\d)", word))) > 1
    can_be_thousands = len(groups) > 1 and len(groups[0]) < 4 and int(groups[0]) > 0
    if places == 3 and can_be_thousands and not has_other_mark:
        places = 0
    return Decimal(int("".join(groups))).scaleb(-places) * (-1 if "-" in word else 1)


@functools.lru_cache(maxsize=2**14)
def _value_shape(word: str) -> str:
    return f"<{kind_of(word)}>" if is_value(word) else word


def shapes(sentence: Sentence) -> list[str]:
    """Return the words, with each value's kind in its place."""
    return [word if word.isalpha() else _value_shape(word) for word in sentence.words]
