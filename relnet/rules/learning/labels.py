"""Labelled questions as the search sees them, and how much each tells about a rule."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relnet.data.examples import Answer, Example
from relnet.rules import numbers
from relnet.rules.blanks import Part
from relnet.rules.columns import key_of
from relnet.rules.lexer import Lexer, hashes
from relnet.rules.rule import MAX_WIDTH
from relnet.rules.table import Table

Items = tuple[tuple[str, ...], ...]

_MAX_BITS = 20.0  # No one label counts for more.


@dataclass(frozen=True, eq=False)
class Label:
    example: Example
    entries: range  # Its story's, in the table.
    blanks: Sequence[Part]
    items: Items  # The words of each item of the answer.
    keys: np.ndarray  # The same, as a column has them.
    places: Sequence[np.ndarray]  # The tokens of the story at which each item starts.
    number: numbers.Written | None
    bits: float  # How unlikely it is that an arbitrary rule gives this answer.

    @classmethod
    def of(cls, example: Example, table: Table, entries: range, blanks: Sequence[Part]) -> "Label":
        answer = example.answer
        items = items_of(answer, table.lexer)
        keys = np.unique(np.array([key_of(hashes(item)) for item in items], np.int64))
        places = [table.places(item, entries) for item in items if 0 < len(item) <= MAX_WIDTH]
        if len(places) < len(items) or not all(map(len, places)):
            places = []
        number = numbers.read(answer[0], table.lexer.mark) if len(answer) == 1 else None
        bits = min(_bits(table, entries, places, number), _MAX_BITS)
        return cls(example, entries, blanks, items, keys, places, number, bits)

    def may_mean_none(self, quotes: bool) -> bool:
        """Say whether this could be how the labels answer when nothing matches."""
        if self.number:
            return self.number.size == 0
        return len(self.items) <= 1 and not (quotes and self.places)

    def is_given_by(self, answer: Answer, lexer: Lexer) -> bool:
        """The order of a list is settled afterwards."""
        given = sorted(items_of(answer, lexer))
        return any(given == sorted(items_of(own, lexer)) for own in self.example.answers)


@functools.lru_cache(2**12)
def items_of(answer: Answer, lexer: Lexer) -> Items:
    return tuple(map(lexer.words, answer))


def surprisals(labels: Sequence[Label]) -> np.ndarray:
    """Return the bits of each label for one who has no rule, but has seen the other labels.

    An answer that recurs is soon expected, so ten counts of 1 say little.
    """
    seen, bits = Counter[Items](), []
    for at, label in enumerate(labels):
        bits.append(-math.log2((seen[label.items] + 2**-label.bits) / (at + 1)))
        seen[label.items] += 1
    means = {
        items: sum(b for b, label in zip(bits, labels, strict=True) if label.items == items) / count
        for items, count in seen.items()
    }
    return np.array([min(means[label.items], label.bits) for label in labels])


def _bits(
    table: Table, entries: range, places: Sequence[np.ndarray], number: numbers.Written | None
) -> float:
    """A small number is likelier than a large one, and a quote is one of its kind in the story."""
    ways = []
    if number:
        digits = abs(number.size) * 10 ** (number.style.places or 0)
        ways.append(math.log2((digits + 1) * (digits + 2)))
    if places:
        story = slice(table.firsts[entries.start], table.firsts[entries.stop])
        alike = table.words[story][table.kinds[story] == table.kinds[places[0][0]]]
        ways.append(len(places) * math.log2(len(np.unique(alike)) + 1))
    return min(ways, default=1.0)
