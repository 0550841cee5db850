"""The route between the two names of a question: the fewest sentences that link them.

Trained on plain chains, a network follows a name to "its other sentence", and gets lost once a name
has a third, or the chain is longer than it has steps. A breadth-first search has neither limit. It
only marks the sentences and their direction: what each says, and how they add up, is learnt.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import msgspec

from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import NAMING_KINDS, Kind, kind_of

_NAMING = (Kind.WORD, *NAMING_KINDS)

Name = tuple[str, ...]  # Its stems.


class Mark(IntEnum):
    """A token's category. 0 is kept for one that is not known."""

    OFF = 1
    ON = 2  # In a sentence of the route, but neither of its two names.
    FROM = 3  # The name by which the route enters its sentence.
    TO = 4


@dataclass(frozen=True, slots=True)
class RouteSentence(Sentence):
    marks: tuple[int, ...]


class Hop(NamedTuple):
    sentence: int
    start: Name
    end: Name


class Routes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    wording: frozenset[str]  # Stems that are not names. Any other word, id or address is one.

    def names(self, text: Sentence, stemmer: Stemmer) -> list[Name | None]:
        """Return the name that each token is part of, if any. Adjacent words make one name."""
        stems = map(stemmer.stem, text.words)
        names: list[Name | None] = []
        for is_name, group in groupby(stems, self._is_name):
            run = tuple(group)
            names += [run if is_name else None] * len(run)
        return names

    def _is_name(self, stem: str) -> bool:
        return stem not in self.wording and kind_of(stem) in _NAMING

    def find(self, texts: Sequence[Sentence], stemmer: Stemmer) -> list[Hop]:
        """`texts` holds the sentences, and then the question. Of equal routes, take the newest."""
        asked = [name for name in dict.fromkeys(self.names(texts[-1], stemmer)) if name]
        if len(asked) < 2:
            return []
        story = [[n for n in dict.fromkeys(self.names(one, stemmer)) if n] for one in texts[:-1]]
        holders: dict[Name, list[int]] = defaultdict(list)
        for at in reversed(range(len(story))):
            for name in story[at]:
                holders[name].append(at)
        start, end = asked[0], asked[-1]
        reached: dict[Name, Hop | None] = {start: None}
        waiting, crossed = deque([start]), set[int]()
        while waiting and end not in reached:
            name = waiting.popleft()
            for at in (at for at in holders[name] if at not in crossed):
                crossed.add(at)
                for other in (other for other in story[at] if other not in reached):
                    reached[other] = Hop(at, name, other)
                    waiting.append(other)
        route: list[Hop] = []
        while hop := reached.get(route[-1].start if route else end):
            route.append(hop)
        return route[::-1]

    def mark(self, texts: Sequence[Sentence], stemmer: Stemmer) -> list[Sentence]:
        marked = list(texts)
        for at, start, end in self.find(texts, stemmer):
            one, ends = texts[at], {start: Mark.FROM, end: Mark.TO}
            marks = tuple(ends.get(name or (), Mark.ON) for name in self.names(one, stemmer))
            marked[at] = RouteSentence(
                one.text,
                one.words,
                one.starts,
                one.ends,
                marks,
                role=one.role,
                mentions=one.mentions,
            )
        return marked
