"""What a token's form says: whether it is an id or an amount."""

from collections.abc import Iterable
from enum import StrEnum

import regex

from relnet.text.memo import WordMemo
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
TIME_KINDS = (Kind.TIME, Kind.DATE)

_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?"
_NUMBER = r"\.?\d{1,24}(?:[.,'\s\u066b\u066c]\d{1,24}){0,8}"
_PATTERNS = {
    Kind.DATE: rf"\d{{4}}(?:[\-/.]\d\d?){{2}}(?:[tT]{_TIME}\S{{0,6}})?|(?:\d\d?[\-/.]){{2}}\d{{4}}",
    Kind.TIME: _TIME,
    Kind.VERSION: r"[vV]\d{1,9}(?:\.\d{1,9}){1,3}|(?!\d+(?:\.\d{3})+$)\d{1,9}(?:\.\d{1,9}){2,3}",
    Kind.NUMBER: rf"[+\-]?{_NUMBER}",
    Kind.AMOUNT: rf"[+\-]?(?:\p{{Sc}}-?{_NUMBER}|{_NUMBER}[\p{{Sc}}%\u2030])",
    Kind.ADDRESS: r"[^@/]+@.+|(?:~|\.\.?)?/.+|\w+://.+",
    Kind.ID: r"\D*+\d.*",
    Kind.WORD: r"[\-._]{0,2}\p{L}.*",
}
_KIND = regex.compile("|".join(f"(?P<{kind}>{rule})" for kind, rule in _PATTERNS.items()))
_REMEMBERED = 2**14  # Words.
_NUMBERED_NAME = regex.compile(r"\p{Lu}\p{Ll}+\d+\.?")
_DIGITS = regex.compile(r"\d+")


def _kind_of(word: str) -> Kind:
    if word.isalpha():
        return Kind.WORD
    found = _KIND.fullmatch(word)
    return Kind(found.lastgroup or "") if found else Kind.SYMBOL


kind_of = WordMemo(_kind_of, _REMEMBERED).__getitem__


def is_value(word: str) -> bool:
    """New ids, amounts and addresses are normal input, and no sign that wording has changed."""
    return kind_of(word) not in (Kind.WORD, Kind.SYMBOL)


def dates_are_day_first(words: Iterable[str]) -> bool:
    """Say how to read 03/04/2024, from the dates in which only one field can be the month."""
    dates = (_DIGITS.findall(word) for word in words if kind_of(word) == Kind.DATE)
    return sum((int(a) > 12) - (int(b) > 12) for a, b, *_ in dates if len(a) < 4) >= 0


def _shape(word: str) -> str:
    """Return a value's kind, as `<id>`, or else the word."""
    return f"<{kind_of(word)}>" if is_value(word) else word


shape = WordMemo(_shape, _REMEMBERED).__getitem__


def shapes(sentence: Sentence) -> list[str]:
    """Return the words, with each value's kind in its place."""
    return list(map(shape, sentence.words))


def shapes_with_names(sentence: Sentence) -> list[str]:
    """As `shapes`, but a name with a number after it, such as Ruth83, stays a word."""
    own = shapes(sentence)
    for at, word in enumerate(sentence.words if f"<{Kind.ID}>" in own else ()):
        if _NUMBERED_NAME.fullmatch(sentence.text, sentence.starts[at], sentence.ends[at]):
            own[at] = word
    return own
