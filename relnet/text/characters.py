"""Differences between characters that should not make two texts differ."""

import functools
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable

import regex

Spans = list[tuple[int, int]]

# Soft hyphens, zero-width spaces and joiners, direction marks and variation selectors.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# Emoji, Persian and Indic scripts are drawn differently without these, so an answer keeps them.
_NOT_SPELLING = regex.compile(r"(?![\u200c\u200d\p{Variation_Selector}])" + _INVISIBLE.pattern)
_LINE_WRAP = regex.compile(r"(?<!\s)\s*[\r\n]\s*")
_OTHER_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_THIRTY_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{30}")
_LOOKALIKES = str.maketrans("\u2018\u2019\u02bc\u2010\u2011\u2212", "'''---")


def fold(text: str, keep_case: bool = False) -> str:
    """Return the form in which words are compared: visible characters, in NFKC, without case."""
    if not text.isascii():
        # Normalising is quadratic in a run of combining marks. Unicode's stream-safe form breaks
        # such runs up with a joiner, and no real word has one that long.
        safe = _THIRTY_MARKS.sub("\\g<0>\u034f", _INVISIBLE.sub("", text))
        text = unicodedata.normalize("NFKC", safe).translate(_LOOKALIKES)
    # Turkish writes the capital of i with a dot, which case folding keeps as a mark.
    return text if keep_case else text.casefold().replace("i\u0307", "i")


def plain_spaces(text: str) -> str:
    """Return it with a plain space for each of another kind, so that offsets still hold."""
    return text if text.isascii() else _OTHER_SPACE.sub(" ", text)


def as_seen(text: str) -> str:
    """Return copied text as a reader sees it: unwrapped, and without stray invisible characters."""
    if text.isascii() and text.isprintable():
        return text
    return _LINE_WRAP.sub(" ", _NOT_SPELLING.sub("", text))


def visible(text: str) -> tuple[str, Callable[[int, int], tuple[int, int]] | None]:
    """Return its visible characters, and if it has others, what finds a span of those in it."""
    if text.isascii() or not (hidden := [one.start() for one in _INVISIBLE.finditer(text)]):
        return text, None
    before = [at - number for number, at in enumerate(hidden)]  # Visible ones before each.

    def original(start: int, end: int) -> tuple[int, int]:
        return start + bisect_right(before, start), end + bisect_right(before, end - 1)

    return _INVISIBLE.sub("", text), original


def ignoring_invisible(split: Callable[[str], Spans]) -> Callable[[str], Spans]:
    """Have `split` work on the visible characters, and give offsets into the whole text."""

    @functools.wraps(split)
    def split_visible(text: str) -> Spans:
        seen, original = visible(text)
        return [original(*span) for span in split(seen)] if original else split(seen)

    return split_visible
