"""Choosing sentences for a question of two hops, such as where the holder of a thing lives.

In a long log, a search that follows every name fills the window with other people's dealings. This
reads the subject's sentences, and of each name in those, only sentences that may hold an answer.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from relnet.networks.recurrent.selection.links import Links
from relnet.text.cases import Case
from relnet.text.index import Found, Keys, SearchWeights, StoryIndex
from relnet.text.relevance import subject_of

_MIN_SENTENCES = 20  # With a word, before it can be said to lead to no answer.
_MAX_ANSWERING = 0.1  # Of the usual share of sentences that hold one.
_OF_EACH_NAME = 2  # Its latest sentences, besides the last one before the subject's.


def learn_dead_ends(cases: Sequence[Case], links: Links) -> frozenset[str] | None:
    """Return the words of the wordings that hold no answers a hop away, or None if none are."""
    met, answering, sentences, answers = Counter[str](), Counter[str](), 0, 0
    for case in (one for one in cases if len(one.answer) == 1):
        asked = {key for key in links.keys(case.question) if links.is_name(key)}
        keyed = [(links.keys(one), one.find(case.answer[0].words)) for one in case.story]
        if any(found and not asked.isdisjoint(keys) for keys, found in keyed):
            continue
        for keys, found in (one for one in keyed if asked.isdisjoint(one[0])):
            wording = [key for key in keys if not links.is_name(key)]
            met.update(wording)
            answering.update(wording if found else ())
            sentences, answers = sentences + 1, answers + bool(found)
    if answers < _MIN_SENTENCES:
        return None
    most = _MAX_ANSWERING * answers / sentences
    return frozenset(x for x, n in met.items() if n >= _MIN_SENTENCES and answering[x] <= most * n)


class Hopper:
    def __init__(
        self,
        index: StoryIndex,
        rows: int,
        links: Links,
        dead_ends: frozenset[str],
        rules: SearchWeights,
        entry_of: Callable[[int], range] | None,
    ) -> None:
        """It chooses among the index's first `rows`."""
        self._index, self._rows, self._links, self._dead_ends = index, rows, links, dead_ends
        self._rules, self._entry_of = rules, entry_of

    def choose(self, question: Keys, usual: int, window: int) -> Found:
        """The subject's latest sentence comes first, then what that leads to, and so on back."""
        mentions = {key: own for key in question if (own := self._index.mentions(key, self._rows))}
        if not mentions:
            return Found([], is_complete=False)
        direct = mentions[subject_of(question, mentions)][: -self._rules.scanned - 1 : -1]
        chosen = set[int]()

        def add(row: int, most: int) -> list[int]:
            group = self._index.group(row, self._rows, self._rules, self._entry_of)
            if len(chosen.union(group)) > min(most, window):
                group = [] if chosen else [row]
            chosen.update(group)
            return group

        for row in direct[:window]:
            for added in add(row, 2 * usual):
                for other in self._onwards(added, question) if len(chosen) < usual else ():
                    add(other, usual)
        is_complete = len(direct) < self._rules.scanned and chosen.issuperset(direct)
        return Found([self._index.indices[row] for row in sorted(chosen)], is_complete)

    def _onwards(self, row: int, question: Keys) -> Iterator[int]:
        keys = self._index.keys[row]
        for name in (key for key in keys if self._links.is_name(key) and key not in question):
            pairs = [key for key in keys if " " in key and name in key.split(" ")]
            latest = self._index.mentions(name, self._rows)[: -self._rules.scanned - 1 : -1]
            own = [one for one in latest if self._may_answer(one, name, pairs)]
            yield from islice(own, _OF_EACH_NAME)
            yield from islice((one for one in own if one < row), 1)

    def _may_answer(self, row: int, name: str, pairs: Sequence[str]) -> bool:
        """`pairs` are the two-word names that `name` is part of. Ruth Berg is not Ruth Costa."""
        keys = self._index.keys[row]
        others = [key for key in keys if " " in key and name in key.split(" ")] if pairs else []
        if others and set(others).isdisjoint(pairs):
            return False
        is_followed = row + 1 < self._rows and self._index.needs_previous[row + 1]
        return self._dead_ends.isdisjoint(keys) or bool(
            is_followed and self._dead_ends.isdisjoint(self._index.keys[row + 1])
        )
