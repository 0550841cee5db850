"""Finding one value within another, as `CVE-2023-1234` is within `CVE-2023-1234.patch`."""

import re
from collections.abc import Iterator

from relnet.text.values import Kind, kind_of

_DIGITS, _EXTENSION = re.compile(r"\d+"), re.compile(r"(?:\.[a-z][a-z0-9]{0,5}){1,2}$")
_FIRM, _LOOSE = "/@=?&#:", "-_.+~,"  # The first always part two things; the others may join them.
_MIN_PART = 4  # In characters.


def shape_of(word: str) -> str | None:
    """Return an id with 0 for each number, as `cve-0-0`, or None for a word that is no id."""
    return _DIGITS.sub("0", word) if kind_of(word) in (Kind.ID, Kind.ADDRESS) else None


def bare(word: str) -> str:
    """Return a word as it would stand within another."""
    return word.removeprefix("//")


def may_be_part(word: str) -> bool:
    return len(word) >= _MIN_PART and not word.isalpha()


def places_of(part: str, whole: str, *, loosely: bool) -> Iterator[tuple[int, int]]:
    """Yield where a value stands within a longer word, between two separators."""
    for found in re.finditer(re.escape(part), whole) if part in whole else ():
        if is_part(whole, *found.span(), loosely=loosely):
            yield found.span()


def is_part(whole: str, start: int, end: int, *, loosely: bool) -> bool:
    """Even `loosely`, 1.2 is no part of 1.2.3, nor is 10:25 of 10:25:30."""

    def is_edge(at: int) -> bool:
        if not 0 <= at < len(whole):
            return True
        is_within_number = at > 0 and whole[at - 1].isdigit() and whole[at + 1 : at + 2].isdigit()
        if is_within_number and whole[at] in ".,:" and whole[start].isdigit():
            return False
        return whole[at] in _FIRM + _LOOSE * loosely or _EXTENSION.match(whole, at) is not None

    return end - start < len(bare(whole)) and is_edge(start - 1) and is_edge(end)
