"""The values that fill a pattern's masks in some of its entries, and those beside its message."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from relnet.logs.fields import flattened
from relnet.logs.headers import COLUMN
from relnet.logs.templates import SHOWN_MASK

_COMMONEST = 5
_LONGEST = 2_000  # Characters of an entry that are looked at.
_LABEL = re.compile(r"([^\W\d][\w.-]*)\W{0,3}$")
_LAST_WORD = re.compile(r"[^\s|]*$")


@dataclass(frozen=True, kw_only=True)
class Values:
    """What one place of a pattern holds, in a sample of its entries."""

    name: str  # A field's path, the word before a mask, or else the place.
    commonest: list[tuple[str, int]]  # Each with its count.
    distinct: int
    entries: int  # Of the sample, that have a value here.


class Entry(NamedTuple):
    text: str
    stamp: str | None
    message: str | None  # If it is a field.
    fields: str | None  # JSON.


def find_values(pattern: str, entries: Iterable[Entry]) -> list[Values]:
    """Return the masks from left to right, and then the header's columns or the other fields."""
    pieces = pattern.split(SHOWN_MASK)
    labels = [found[1] if (found := _LABEL.search(one[-60:])) else "" for one in pieces[:-1]]
    numbered = enumerate(labels, start=1)
    names = [x if x and labels.count(x) == 1 else f"{x or SHOWN_MASK} {at}" for at, x in numbered]
    masks, others = [Counter[str]() for _ in names], defaultdict[str, Counter[str]](Counter)
    for entry in entries:
        line = (entry.message or entry.text)[:_LONGEST].partition("\n")[0]
        head, values = _aligned(pieces, " ".join(line.split()))
        for counts, value in zip(masks, values, strict=False):
            counts[value] += 1
        for name, value in _beside(entry, head):
            others[name][value] += 1
    return [
        Values(
            name=name, commonest=own.most_common(_COMMONEST), distinct=len(own), entries=own.total()
        )
        for name, own in (*zip(names, masks, strict=True), *others.items())
        if own
    ]


def _aligned(pieces: Sequence[str], line: str) -> tuple[str, list[str]]:
    """Return the header and each mask's value, or nothing if the line is a variant of the pattern.

    It works from the end, since the header's length is unknown.
    """
    if not line.endswith(pieces[-1]):
        return "", []
    values, end = [], len(line) - len(pieces[-1])
    for at, piece in reversed(list(enumerate(pieces[:-1]))):
        if piece or at:
            start = line.rfind(piece, 0, max(end - 1, 0))
            if start < 0:
                return "", []
        else:
            start = max(line.rfind(" ", 0, end), line.rfind("|", 0, end)) + 1
        values.append(line[start + len(piece) : end])
        end = start
    return line[:end], values[::-1]


def _beside(entry: Entry, head: str) -> Iterator[tuple[str, str]]:
    if entry.fields and entry.message:
        try:
            found = list(flattened(msgspec.json.decode(entry.fields)))
        except (msgspec.DecodeError, RecursionError):
            return
        said = entry.message, entry.stamp
        yield from (
            (".".join(path), one[:_LONGEST])
            for path, one in found
            if not one.startswith(said[0]) and one != said[1]
        )
    elif head:
        columns = COLUMN.findall(head.replace(entry.stamp or "", "", 1))
        named = (one.rstrip(":") for one in columns if any(map(str.isalnum, one)))
        yield from ((f"header {at}", one) for at, one in enumerate(named, start=1))
