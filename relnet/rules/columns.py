"""A field's occurrences in a story, and what a rule needs of a story to run on it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from relnet.rules.lexer import Lexer
from relnet.rules.rule import Field, Form

_MIXER = np.int64(0x2545F4914F6CDD1D)  # Any large odd number.
_SLOTS = 2**17
_TYPES = (np.int32, np.int32, np.uint8, np.int64, np.float64)  # Of a column's arrays.


class Column(NamedTuple):
    """One row for each occurrence, oldest first."""

    entries: np.ndarray
    tokens: np.ndarray  # Where it starts, counting from its entry's first token.
    widths: np.ndarray
    keys: np.ndarray  # Equal values have equal keys.
    sizes: np.ndarray  # In seconds or bytes where there is a unit, and NaN for what has no size.

    def take(self, rows: np.ndarray | slice) -> "Column":
        return Column(*(values[rows] for values in self))

    def within(self, entries: range) -> "Column":
        bounds = np.array([entries.start, entries.stop], self.entries.dtype)
        return self.take(slice(*self.entries.searchsorted(bounds)))

    def where(self, mask: np.ndarray) -> "Column":
        return self if mask.all() else self.take(np.flatnonzero(mask))


class GrowingColumn:
    """It grows in place, where joining its parts at the end would take twice the memory."""

    def __init__(self) -> None:
        self._buffers = [bytearray() for _ in _TYPES]

    def extend(self, part: Column) -> None:
        for buffer, values, dtype in zip(self._buffers, part, _TYPES, strict=True):
            buffer += values.astype(dtype, copy=False).tobytes()

    def finished(self) -> Column:
        return Column(*map(np.frombuffer, self._buffers, _TYPES))


class Quote(NamedTuple):
    text: str
    sentence: int
    start: int
    end: int
    place: int  # The sentence's number in the text as it was given.


class Reading(Protocol):
    """Entries that are ready for rules."""

    lexer: Lexer

    def passing(self, form: Form) -> np.ndarray:
        """Say of each entry whether it has this form."""

    def column(self, form: Form, field: Field) -> Column:
        """Return the field's occurrences in the entries of this form."""

    def having(self, words: Sequence[str], entries: range) -> np.ndarray:
        """Return those of the entries that have this run of words, once for each time."""

    def quote(self, entry: int, token: int, width: int) -> Quote: ...


def keys_at(words: np.ndarray, starts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Hash runs of words, given the hash of each word."""
    keys = words[starts]
    for offset in range(1, widths.max(initial=1)):
        longer = widths > offset
        keys[longer] = keys[longer] * _MIXER + words[starts[longer] + offset]
    return np.asarray(keys)


def key_of(words: np.ndarray) -> int:
    return int(keys_at(words, np.array([0]), np.array([len(words)]))[0]) if len(words) else 0


def tally(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row at which each different key first occurs, in order, and how often it does.

    Sorting a long column is slow, so only keys that lose their place in a hash table are sorted.
    """
    rows, firsts, counts = np.arange(len(keys)), np.zeros(0, np.intp), np.zeros(0, np.intp)
    if len(keys) > _SLOTS:
        slots, owners = keys & (_SLOTS - 1), np.full(_SLOTS, len(keys) - 1)
        np.minimum.at(owners, slots, rows)
        rows = np.flatnonzero(keys[owners].take(slots) != keys)
        counts = np.bincount(slots, minlength=_SLOTS) - np.bincount(slots[rows], minlength=_SLOTS)
        firsts, counts = owners[counts > 0], counts[counts > 0]
    _, places, times = np.unique(keys[rows], return_index=True, return_counts=True)
    order = (firsts := np.append(firsts, rows[places])).argsort()
    return firsts[order], np.append(counts, times)[order]


def runs(words: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Return where a run of words starts among others."""
    starts = np.flatnonzero(words[: max(0, len(words) - len(run) + 1)] == run[0])
    for offset in range(1, len(run)):
        starts = starts[words[starts + offset] == run[offset]]
    return starts
