"""The forms that a search tries, and which entries have each."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from relnet.rules.pricing import LACKS_BITS, SECOND_PATTERN_BITS, Pricing
from relnet.rules.rule import Aspect, Form, Pattern, Test
from relnet.rules.table import Table
from relnet.text.values import Kind

_VOCABULARY = 20_000  # The commonest words, among which those of the question are looked for.
_COMMON, _WITH_NEIGHBOURS = 300, 80  # Of those, how many are tried for any question.
_NEIGHBOURS = 3
_MAX_PATTERNS, _MAX_FIRST_PATTERNS = 500, 5
_MAX_CELLS = 20_000_000  # Forms times entries. Past it, the costlier forms are left out.
_SIDES: tuple[tuple[int, Aspect], ...] = (
    (1, "word"),
    (-1, "word"),
    (1, "kind"),
    (-1, "kind"),
    (0, "before"),
    (0, "after"),
)


class Screen(NamedTuple):
    """F forms, in C classes that each take the same ones of E entries."""

    takes_CE: np.ndarray
    classes_F: np.ndarray
    bits_F: np.ndarray
    patterns_F2: np.ndarray  # Each form's two patterns. A negative one must be lacking.


class Patterns:
    """Those of a table: a word, alone or with something beside it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        _, firsts, counts = np.unique(table.words, return_index=True, return_counts=True)
        commonest = firsts[np.lexsort((firsts, -counts))[:_VOCABULARY]]
        self.vocabulary = [test for at in commonest if (test := table.test(at, 0, "word"))]
        self.entries = functools.cache(self._entries)
        self._beside = functools.cache(lambda word: list(self._neighbours(word)))

    def for_question(self, pricing: Pricing) -> Iterator[Pattern]:
        for rank, word in enumerate(self.vocabulary):
            is_relevant = pricing.relevance(word.value) > 0
            if is_relevant or rank < _COMMON:
                yield (word,)
            if is_relevant or rank < _WITH_NEIGHBOURS:
                yield from self._beside(word)

    def _entries(self, pattern: Pattern) -> bytes:
        """Return a bit for each entry."""
        return np.packbits(self._table.passing(Form((pattern,))), bitorder="little").tobytes()

    def _neighbours(self, word: Test) -> Iterator[Pattern]:
        table, at = self._table, self._table.find((word,))
        for offset, aspect in _SIDES:
            values = table.beside(aspect, at, offset)
            _, firsts, counts = np.unique(values, return_index=True, return_counts=True)
            for which in np.lexsort((firsts, -counts))[:_NEIGHBOURS]:
                test = table.test(at[firsts[which]], offset, aspect)
                if test and counts[which] > 1 and (aspect, test.value) != ("kind", Kind.WORD):
                    if aspect == "word" and offset < 0:  # One spelling for each pair of words.
                        yield Test(0, "word", test.value), Test(1, "word", word.value)
                    else:
                        yield word, test


class Forms:
    """Those for one question. Of patterns that are in the same entries, the cheapest stands."""

    def __init__(self, patterns: Patterns, pricing: Pricing) -> None:
        cheapest = {patterns.entries(()): Pattern()}
        for pattern in sorted(dict.fromkeys(patterns.for_question(pricing)), key=pricing.pattern):
            if len(cheapest) < _MAX_PATTERNS:
                cheapest.setdefault(patterns.entries(pattern), pattern)
        self._patterns = list(cheapest.values())
        self._packed = np.array([np.frombuffer(entries, np.uint8) for entries in cheapest])
        self._packed[0] = 255
        self._bits = np.array([0, *map(pricing.pattern, self._patterns[1:])])
        self._words = [{t.value for t in own if t.aspect == "word"} for own in self._patterns]
        self.least_bits = float(self._bits.min())

    def form(self, numbers: np.ndarray) -> Form:
        return Form(
            tuple(self._patterns[number] for number in numbers if number > 0),
            tuple(self._patterns[-number] for number in numbers if number < 0),
        )

    def screen(self, entries_E: np.ndarray) -> Screen:
        """Return each pattern alone, and each of the cheapest together with any other."""
        room = max(8, _MAX_CELLS // max(1, len(entries_E)))
        has_PE = self._packed[:room, entries_E >> 3] >> (entries_E & 7).astype(np.uint8) & 1 > 0
        singles = np.flatnonzero(has_PE.any(1))
        distinct = singles[np.sort(_classes(has_PE[singles])[0])][1:].tolist()
        pairs = [
            (first, sign * second)
            for rank, first in enumerate(distinct[:_MAX_FIRST_PATTERNS])
            for other, second in enumerate(distinct)
            for sign in ((1, -1) if other > rank else (-1,))
            if not self._words[first] & self._words[second]
        ]
        numbers = [(n, 0) for n in singles.tolist()] + [(0, -n) for n in distinct] + pairs
        numbers_F2 = np.array(numbers[:room], np.intp).reshape(-1, 2)
        first, second, lacks = numbers_F2[:, 0], np.abs(numbers_F2[:, 1]), numbers_F2[:, 1] < 0
        takes_FE = has_PE[first] & (has_PE[second] != lacks[:, None])
        bits = self._bits[first] + SECOND_PATTERN_BITS * ((first > 0) & (second > 0))
        bits += np.where(lacks, np.maximum(self._bits[second], 1) + LACKS_BITS, self._bits[second])
        examples, classes = _classes(takes_FE)
        return Screen(takes_FE[examples], classes, bits, numbers_F2)


def _classes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of each set of equal rows, and the set that each row is in."""
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(row.tobytes(), at) for at, row in enumerate(np.packbits(rows, 1))]
    return np.unique(np.array(firsts, np.intp), return_inverse=True)
