"""An inverted index of a story, and a best-first search of it from a question's words."""

import heapq
import itertools
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

Keys = Mapping[str, float]  # Words or names, each with its weight as a link.

_DECAY = 0.9  # Each further mention of a word is worth this much of the one before.
_HOP = 0.6  # And a sentence that is reached through another, this much of that one.
_MIN_WORTH = 0.12  # Four hops. Filling the window with less than this only distracts the model.
_COMMONER = 4  # A word with over this many times the mentions of its rarest neighbour counts less.
# But a sentence's other name counts for this much, so that a busy person is found from an asset.
_MIN_RARITY = 0.3
_MAX_CHAIN = 3  # Of sentences that each need the one before.
_MIN_USUAL = 6  # Fewer sentences leave no room for a hop that leads nowhere.
_SCANNED = 500  # Mentions of a question's subject in which to look for its other words.


class Found(NamedTuple):
    indices: list[int]  # Into the story, in its order.
    is_complete: bool  # It has every mention of the question's subject.


class StoryIndex:
    """Sentences are added in order, and counted here by row. Background has no row."""

    def __init__(self) -> None:
        self.indices = array("q")  # Each row's sentence.
        self.keys: list[Keys] = []
        self.needs_previous = bytearray()
        self.rows: dict[str, array[int]] = {}

    def add(self, index: int, keys: Keys, needs_previous: bool) -> None:
        row = len(self.indices)
        self.indices.append(index)
        self.keys.append(keys)
        self.needs_previous.append(needs_previous and row > 0)
        for key in keys:
            if key not in self.rows:
                self.rows[key] = array("I")
            self.rows[key].append(row)

    def search(self, question: Keys, length: int, window: int, usual: int) -> Found:
        """Choose among the first `length` sentences.

        A model does worse on more sentences than it was trained on. So past the `usual` number
        only mentions of the question's subject are added, up to twice that number.
        """
        rows, usual = bisect_left(self.indices, length), max(usual, _MIN_USUAL)
        if rows <= min(usual, window):
            return Found(self.indices[:rows].tolist(), is_complete=True)
        return _Search(self, rows).run(question, min(window, 2 * usual), usual)


class _Search:
    def __init__(self, index: StoryIndex, rows: int) -> None:
        self._index, self._rows = index, rows
        # Each lead is the next row of a run of mentions, by minus its worth, and the run's rest.
        self._leads: list[tuple[float, int, int, Iterator[int]]] = []
        self._order = itertools.count()
        self._followed: set[str] = set()

    def run(self, question: Keys, window: int, usual: int) -> Found:
        weights = self._weights(question, least=1, min_rarity=0)
        if not weights:
            self._lead(1, reversed(range(self._rows)))
        subject = max(weights, key=lambda key: (weights[key], -self._count(key)), default=None)
        direct = self._mentions(subject, _SCANNED) if subject else []
        for key, weight in weights.items():
            self._follow_latest(key, weight if key == subject else weight * _HOP)
            if key != subject:  # "Insured" finds one old sentence among an asset's many.
                self._lead(1, (row for row in direct if key in self._index.keys[row]))
        chosen: set[int] = set()
        while self._leads and len(chosen) < min(usual, window):
            minus_worth, _, row, rest = heapq.heappop(self._leads)
            self._lead(-minus_worth * _DECAY, rest)
            for added in self._add(row, chosen, window):
                self._follow(added, -minus_worth * _HOP)
        for row in direct[:window]:
            self._add(row, chosen, window)
        is_complete = bool(weights) and len(direct) < _SCANNED and chosen.issuperset(direct)
        return Found([self._index.indices[row] for row in sorted(chosen)], is_complete)

    def _add(self, row: int, chosen: set[int], window: int) -> list[int]:
        """Choose a row together with what its pronoun needs, and the pronouns that need it."""
        if row in chosen:
            return []
        needs, first, last = self._index.needs_previous, row, row
        while needs[first] and row - first < _MAX_CHAIN:
            first -= 1
        while last + 1 < self._rows and needs[last + 1] and last - row < _MAX_CHAIN:
            last += 1
        added = [one for one in range(first, last + 1) if one not in chosen]
        if len(chosen) + len(added) > window:
            added = [] if chosen else [row]
        chosen.update(added)
        return added

    def _follow(self, row: int, worth: float) -> None:
        """Lead on to each word's mentions before and after this row, and to its latest."""
        for key, weight in self._weights(
            self._index.keys[row], least=2, min_rarity=_MIN_RARITY
        ).items():
            rows = self._index.rows[key]
            at, share = bisect_left(rows, row), worth * weight
            self._lead(share, map(rows.__getitem__, reversed(range(at))))
            self._lead(share * _DECAY, map(rows.__getitem__, range(at + 1, self._count(key))))
            self._follow_latest(key, share)

    def _follow_latest(self, key: str, worth: float) -> None:
        if key not in self._followed:
            self._followed.add(key)
            rows = self._index.rows[key]
            self._lead(worth, map(rows.__getitem__, reversed(range(self._count(key)))))

    def _lead(self, worth: float, rows: Iterator[int]) -> None:
        if worth >= _MIN_WORTH and (row := next(rows, None)) is not None:
            heapq.heappush(self._leads, (-worth, next(self._order), row, rows))

    def _weights(self, keys: Keys, least: int, min_rarity: float) -> dict[str, float]:
        """Weigh the keys that have `least` mentions, by how rare each is in this story."""
        mentioned = {key: count for key in keys if (count := self._count(key))}
        counts = {key: count for key, count in mentioned.items() if count >= least}
        top = max((keys[key] for key in mentioned), default=0)
        rarest = min((count for key, count in counts.items() if keys[key] == top), default=1)
        rarities = {key: min(1, _COMMONER * rarest / n) ** 0.5 for key, n in counts.items()}
        return {key: keys[key] / top * max(min_rarity, rarity) for key, rarity in rarities.items()}

    def _count(self, key: str) -> int:
        return bisect_left(self._index.rows.get(key, ()), self._rows)

    def _mentions(self, key: str, most: int) -> Sequence[int]:
        """Return the latest, newest first."""
        count = self._count(key)
        return self._index.rows[key][max(0, count - most) : count][::-1]
