"""An inverted index of a story, and a best-first search of it from a question's words."""

import heapq
import itertools
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from relnet.text.parts import bare, may_be_part, places_of

Keys = Mapping[str, float]  # Words or names, each with its weight as a link.


class SearchWeights(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An archive records these, so a new default changes only the models trained after it.

    A sentence that has the question's subject is worth 1, and the search takes the worthiest first.
    """

    decay: float = 0.9  # Each further mention of a word is worth this share of the one before.
    hop: float = 0.6  # A sentence that is reached through another is worth this share of that one.
    min_worth: float = 0.12  # About four hops. Sentences worth less only distract the model.
    # A word counts for less once it has this many times the mentions of its sentence's rarest.
    commoner: float = 4
    # The least weight of a frequent word, so that a much-mentioned person is still followed.
    min_rarity: float = 0.3
    max_chain: int = 3  # The most sentences that are added on either side for their pronouns.
    min_usual: int = 6  # Read at least this many sentences, since some hops lead nowhere.
    scanned: int = 500  # Mentions of the subject in which to look for the question's other words.


class Found(NamedTuple):
    indices: Sequence[int]  # Into the story, in its order.
    is_complete: bool  # It has every mention of the question's subject.


class StoryIndex:
    """Sentences are added in order, and counted here by row. Background has no row."""

    def __init__(self) -> None:
        self.indices = array("I")  # Each row's sentence.
        self.keys: list[Sequence[str]] = []
        self.needs_previous = bytearray()
        self.rows: dict[str, array[int]] = {}
        self._values, self._joined = "\n", 0  # The first keys that may have parts, one a line.

    def add(self, index: int, keys: Sequence[str], needs_previous: bool) -> None:
        row = len(self.indices)
        self.indices.append(index)
        self.keys.append(keys)
        self.needs_previous.append(needs_previous and row > 0)
        for key in keys:
            if key not in self.rows:
                self.rows[key] = array("I")
            self.rows[key].append(row)

    def has(self, index: int) -> bool:
        row = bisect_left(self.indices, index)
        return row < len(self.indices) and self.indices[row] == index

    def rows_in(self, sentences: range) -> range:
        return range(*(bisect_left(self.indices, at) for at in (sentences.start, sentences.stop)))

    def group(
        self, row: int, rows: int, rules: SearchWeights, entry_of: Callable[[int], range] | None
    ) -> list[int]:
        """Return a row with its entry's first and last, what its pronoun needs, and those that
        need it."""
        needs, first, last = self.needs_previous, row, row
        while needs[first] and row - first < rules.max_chain:
            first -= 1
        while last + 1 < rows and needs[last + 1] and last - row < rules.max_chain:
            last += 1
        entry = self.rows_in(entry_of(self.indices[row])) if entry_of else [row]
        return sorted({entry[0], *range(first, last + 1), entry[-1]})

    def mentions(self, key: str, rows: int) -> Sequence[int]:
        """Return those of the first `rows` that have this key, by itself or within a value."""
        own = self._before(key, rows)
        wholes = self.wholes_of(key, loosely=not own)
        return (
            sorted({*own, *(r for one in wholes for r in self._before(one, rows))})
            if wholes
            else own
        )

    def wholes_of(self, key: str, *, loosely: bool) -> list[str]:
        """Return the keys that have this one as a part."""
        if " " in key or not may_be_part(key):
            return []
        added = itertools.islice(reversed(self.rows), len(self.rows) - self._joined)
        self._values += "".join(f"{one}\n" for one in added if " " not in one and may_be_part(one))
        self._joined, text, part = len(self.rows), self._values, bare(key)
        wholes, end = [], 0
        while (at := text.find(part, end)) >= 0:
            whole = text[text.rindex("\n", 0, at) + 1 : (end := text.index("\n", at))]
            if any(places_of(part, whole, loosely=loosely)):
                wholes.append(whole)
        return sorted(wholes)

    def search(
        self,
        question: Keys,
        rows: int,
        sizes: tuple[int, int],
        rules: SearchWeights,
        weight: Callable[[str], float],
        entry_of: Callable[[int], range] | None,
    ) -> Found:
        """Choose among the first `rows`. `sizes` are the usual number of sentences and the most.

        A model does worse on more sentences than it was trained on. So past the usual number
        only mentions of the question's subject are added, up to twice that number.
        """
        (usual, window), keys = sizes, dict(question)
        for key in question if entry_of else ():
            wholes = self.wholes_of(key, loosely=not self._before(key, rows))
            keys |= dict.fromkeys(wholes[:usual], question[key])
        return _Search(self, rows, rules, weight, entry_of).run(keys, min(window, 2 * usual), usual)

    def _before(self, key: str, rows: int) -> Sequence[int]:
        own = self.rows.get(key, ())
        return own[: bisect_left(own, rows)]


class _Search:
    def __init__(
        self,
        index: StoryIndex,
        rows: int,
        rules: SearchWeights,
        weight: Callable[[str], float],
        entry_of: Callable[[int], range] | None,
    ) -> None:
        self._weight, self._entry_of = weight, entry_of
        self._index, self._rows, self._rules = index, rows, rules
        # A heap of leads, the worthiest first. Each follows one word's mentions, and holds minus
        # its worth, a number that breaks ties, the next row, and the rows after that.
        self._leads: list[tuple[float, int, int, Iterator[int]]] = []
        self._order = itertools.count()
        self._followed: set[str] = set()

    def run(self, question: Keys, window: int, usual: int) -> Found:
        weights = self._weights(question, least=1, min_rarity=0)
        if not weights:
            self._lead(1, reversed(range(self._rows)))
        subject = max(weights, key=lambda key: (weights[key], -self._count(key)), default=None)
        direct = self._mentions(subject, self._rules.scanned) if subject else []
        for key, weight in weights.items():
            self._follow_latest(key, weight if key == subject else weight * self._rules.hop)
            # A sentence with the subject and this word comes first, however old.
            if key != subject:
                self._lead(1, (row for row in direct if key in self._index.keys[row]))
        chosen: set[int] = set()
        while self._leads and len(chosen) < min(usual, window):
            minus_worth, _, row, rest = heapq.heappop(self._leads)
            self._lead(-minus_worth * self._rules.decay, rest)
            for added in self._add(row, chosen, window):
                self._follow(added, -minus_worth * self._rules.hop)
        for row in direct[:window]:
            self._add(row, chosen, window)
        is_complete = (
            bool(weights) and len(direct) < self._rules.scanned and chosen.issuperset(direct)
        )
        return Found([self._index.indices[row] for row in sorted(chosen)], is_complete)

    def _add(self, row: int, chosen: set[int], window: int) -> list[int]:
        if row in chosen:
            return []
        group = self._index.group(row, self._rows, self._rules, self._entry_of)
        added = [one for one in group if one not in chosen]
        if len(chosen) + len(added) > window:
            added = [] if chosen else [row]
        chosen.update(added)
        return added

    def _follow(self, row: int, worth: float) -> None:
        """Lead on to each word's mentions before and after this row, and to its latest."""
        keys = {key: self._weight(key) for key in self._index.keys[row]}
        for key, weight in self._weights(keys, least=2, min_rarity=self._rules.min_rarity).items():
            rows = self._index.rows[key]
            at, share = bisect_left(rows, row), worth * weight
            self._lead(share, map(rows.__getitem__, reversed(range(at))))
            self._lead(
                share * self._rules.decay, map(rows.__getitem__, range(at + 1, self._count(key)))
            )
            self._follow_latest(key, share)

    def _follow_latest(self, key: str, worth: float) -> None:
        if key not in self._followed:
            self._followed.add(key)
            rows = self._index.rows[key]
            self._lead(worth, map(rows.__getitem__, reversed(range(self._count(key)))))

    def _lead(self, worth: float, rows: Iterator[int]) -> None:
        if worth >= self._rules.min_worth and (row := next(rows, None)) is not None:
            heapq.heappush(self._leads, (-worth, next(self._order), row, rows))

    def _weights(self, keys: Keys, least: int, min_rarity: float) -> dict[str, float]:
        """Weigh the keys that have `least` mentions, by how rare each is in this story."""
        mentioned = {key: count for key in keys if (count := self._count(key))}
        counts = {key: count for key, count in mentioned.items() if count >= least}
        top = max((keys[key] for key in mentioned), default=0)
        rarest = min((count for key, count in counts.items() if keys[key] == top), default=1)
        rarities = {
            key: min(1, self._rules.commoner * rarest / n) ** 0.5 for key, n in counts.items()
        }
        return {key: keys[key] / top * max(min_rarity, rarity) for key, rarity in rarities.items()}

    def _count(self, key: str) -> int:
        return bisect_left(self._index.rows.get(key, ()), self._rows)

    def _mentions(self, key: str, most: int) -> Sequence[int]:
        """Return the latest, newest first."""
        count = self._count(key)
        return self._index.rows[key][max(0, count - most) : count][::-1]
