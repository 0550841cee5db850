"""Telling the sentences of a task from the other text around them, such as prose.

A task's sentences recur in form from story to story. So the forms are learnt as pairs of adjacent
words, and a sentence is background if too many of its words fit none of them.
"""

import functools
import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Self

import msgspec

from relnet.text.cases import frequent
from relnet.text.names import always_capitalised, may_be_one_name
from relnet.text.query import Query
from relnet.text.tokeniser import Sentence
from relnet.text.values import Kind, shapes, shapes_with_names

_EDGE, SLOT = "<edge>", "<slot>"  # A sentence's start or end, and a run of rare words.
# Forms count as recurring if a pair of words in a question's own sentence is, on average, in this
# share of the stories. Free text is far below it, and then nothing is background.
_MIN_PAIR_SHARE = 0.1
# A sentence of a long training story is the task's own up to this surprise, in nats, or up to this
# many times that of a question's own sentence. Letting some prose in costs less than losing a form.
_MIN_SURPRISE, _SURPRISE_MARGIN = 8.0, 2.0
_MAX_QUESTION_SHARE = 0.9  # A word in more of the questions is not what one asks about.
_MAX_PAIRS = 50_000

Pair = tuple[str, str]


class Fit(IntEnum):
    FAMILIAR = 0
    DOUBTFUL = 1
    FOREIGN = 2


class Background(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # For each frequent word: those that follow it at once, and those that follow a word or name.
    next: dict[str, frozenset[str]]
    next_but_one: dict[str, frozenset[str]]
    limit: int = 0  # The most misfits in a familiar sentence.
    # Misfits past that in a doubtful one. A known event in new words seldom has more.
    margin: int = 3
    longest_name: int = 5  # In words.
    numbered_names: bool = False  # Ruth83 may stand where training had a name.

    @classmethod
    def learn(cls, queries: Sequence[Query], window: int) -> Self | None:
        """Return None if the task's sentences have no recurring forms."""
        if (stories := _foreground(queries, window)) is None:
            return None
        shaped = functools.cache(shapes)
        known = frequent([[word for one in story for word in shaped(one)] for story in stories])
        known |= {_EDGE, *(f"<{kind}>" for kind in Kind)}

        @functools.cache
        def form(sentence: Sentence) -> list[str]:
            words = [word if word in known else SLOT for word in (_EDGE, *shaped(sentence), _EDGE)]
            return [_EDGE, *(b for a, b in pairwise(words) if not a == b == SLOT)]

        def pairs(gaps: Iterable[int]) -> dict[str, frozenset[str]]:
            of = functools.cache(
                lambda one: {p for n in gaps for p in zip(form(one), form(one)[n:], strict=False)}
            )
            following: dict[str, set[str]] = {}
            for (first, second), count in _story_counts(stories, of).most_common(_MAX_PAIRS):
                if count > 1:
                    following.setdefault(first, set()).add(second)
            return {word: frozenset(following[word]) for word in sorted(following)}

        forms = cls(next=pairs([1]), next_but_one=pairs([2, 3]), numbered_names=True)
        misfits = functools.cache(forms.misfits)
        counts = sorted(misfits(sentence) for story in stories for sentence in story)
        return msgspec.structs.replace(forms, limit=counts[int(0.995 * (len(counts) - 1))])

    def fit(self, sentence: Sentence) -> Fit:
        excess = self.misfits(sentence, self.limit + self.margin + 1) - self.limit
        return Fit((excess > 0) + (excess > self.margin))

    def misfits(self, sentence: Sentence, enough: float = math.inf) -> int:
        """Count the words that no form explains. Any word or name may be swapped for a new one."""
        count = self._misfits(sentence, own := shapes(sentence), enough)
        if count and self.numbered_names and (named := shapes_with_names(sentence)) != own:
            return min(count, self._misfits(sentence, named, enough))
        return count

    def _misfits(self, sentence: Sentence, words: Sequence[str], enough: float) -> int:
        count, last, last_at, names = 0, _EDGE, -1, []
        for at, word in enumerate([*words, _EDGE]):
            if word not in self.next and word != _EDGE:
                continue
            if (unknown := at - last_at - 1) == 0:
                count += word not in self.next.get(last, ())
            elif word not in self.next_but_one.get(last, ()):
                count += unknown
            elif unknown > self.longest_name:
                count += unknown - 1
            elif unknown > 1:
                names.append((last_at + 1, at - 1))
            if count >= enough:
                return count
            last, last_at = word, at
        # Last, since it needs the tokens' offsets, which most prose is spared.
        return count + sum(b - a for a, b in names if not may_be_one_name(sentence, a, b))


def _story_counts(
    stories: Iterable[Iterable[Sentence]], pairs: Callable[[Sentence], Iterable[Pair]]
) -> Counter[Pair]:
    # Sorted, so that ties fall the same way in every process.
    counts = Counter(pair for story in stories for pair in set().union(*map(pairs, story)))
    return Counter(dict(sorted(counts.items())))


def _foreground(queries: Sequence[Query], window: int) -> list[list[Sentence]] | None:
    """Return the task's own sentences of each story.

    A short story is read whole, so all of it counts. In a long one, a sentence counts if it is not
    much more surprising than the plainest that shares a word with the question usually is.
    """
    names = always_capitalised({sentence for query in queries for sentence in query.story})

    @functools.cache
    def pairs(sentence: Sentence) -> list[Pair]:
        words = [SLOT if word in names else word for word in (_EDGE, *shapes(sentence), _EDGE)]
        return [pair for pair in pairwise(words) if pair != (SLOT, SLOT)]

    counts = _story_counts((query.story for query in queries), pairs)

    @functools.cache
    def surprise(sentence: Sentence) -> float:
        return sum(math.log(len(queries) / counts[pair]) for pair in pairs(sentence))

    asked = Counter(word for query in queries for word in set(query.question.words))
    anchors = []
    for query in queries:
        words = {w for w in query.question.words if asked[w] <= _MAX_QUESTION_SHARE * len(queries)}
        sharing = [one for one in query.story if not words.isdisjoint(one.words)]
        anchors.append(min(sharing or query.story, key=surprise))
    per_pair = statistics.median(surprise(one) / len(pairs(one)) for one in anchors)
    if per_pair > -math.log(_MIN_PAIR_SHARE):
        return None
    usual = sorted(map(surprise, anchors))[int(0.95 * (len(anchors) - 1))]
    limit = max(_MIN_SURPRISE, _SURPRISE_MARGIN * usual)
    return [
        [one for one in query.story if len(query.story) <= window or surprise(one) <= limit]
        for query in queries
    ]
