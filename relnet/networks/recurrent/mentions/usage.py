"""Learning, by counting, which other words stand for a choice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from relnet.networks.recurrent.mentions.finding import Finder, Match, Usage
from relnet.networks.recurrent.mentions.tracker import STEM
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Sentence

_MIN_ALIASED, _MIN_IMPLIED = 2, 3  # Labels that give a choice which their stories do not spell.
_MIN_PRECISION = 0.7  # The share of the changes with an alias whose label must be its choice.
_MAX_GUESSES = 2  # For one change. With more words of its own, it does not show which to take.

Text = tuple[Sentence, ...]
# A function that gives the cosine of each token with each choice, and those choices.
Meant = tuple[Callable[[Sentence], np.ndarray], Sequence[str]]


class Labelled(NamedTuple):
    excerpt: Excerpt
    listed: str  # Its question, as the lists have it.
    keys: frozenset[str]  # Its label's items.


class Change(NamedTuple):
    """What a labelled story adds to the longest one that it extends, or else all of it."""

    added: Text
    keys: set[str]  # Of the labels of all its questions.
    new_keys: set[str]  # Those that the shorter story's labels lacked.


def changes_of(labelled: Iterable[Labelled]) -> list[Change]:
    labels = {
        (x.excerpt.query.question.words, tuple(x.excerpt.sentences)): x.keys for x in labelled
    }
    changes: dict[tuple[Text, int], Change] = {}
    for (asked, story), keys in labels.items():
        start = next((n for n in range(len(story))[::-1] if (asked, story[:n]) in labels), 0)
        change = changes.setdefault((story, start), Change(story[start:], set(), set()))
        change.keys.update(keys)
        change.new_keys.update(keys.difference(labels.get((asked, story[:start]), ())))
    return list(changes.values())


def learn_usage(
    changes: Sequence[Change], keys: Sequence[str], meant: Meant | None
) -> tuple[Usage, list[str]]:
    """Also return the choices that labels often give without a mention, the commonest first."""
    finder, starts = Finder(keys, Usage()), [_starts(one.added) for one in changes]
    holding, unspelt = defaultdict[str, list[Change]](list), defaultdict[str, list[int]](list)
    spelt = set[str]()  # Words that are choices themselves.
    for at, change in enumerate(changes):
        for start in starts[at]:
            holding[start].append(change)
        found = ((text, one) for text in change.added for one in finder.spelt(text))
        firm = [(text, x) for text, x in found if x.key in change.keys and x.mark != Match.LOOSE]
        spelt.update(word for text, one in firm for word in text.words[one.first : one.stop])
        for key in change.new_keys - {one.key for _, one in firm}:
            unspelt[key].append(at)

    aliases, guesses, spelt = dict[str, str](), dict[str, str](), _with_starts(spelt)
    for key, places in sorted(unspelt.items()):
        words = set[str]().union(*map(starts.__getitem__, places)) - spelt
        telling = {word for word in words if _precision(key, holding[word]) >= _MIN_PRECISION}
        aliases |= dict.fromkeys(own := list(_cover([starts[x] & telling for x in places])), key)
        for change in (changes[at] for at in places if starts[at].isdisjoint(own)):
            if all(one.key != key for text in change.added for one in finder.spelt(text)):
                guesses |= dict.fromkeys(_guesses(change, key, telling, meant), key)
    ranked = sorted(unspelt, key=lambda key: (-len(unspelt[key]), key))
    return Usage(aliases, guesses), [key for key in ranked if len(unspelt[key]) >= _MIN_IMPLIED]


def _precision(key: str, changes: Sequence[Change]) -> float:
    """A change whose label only carries the choice over says nothing either way."""
    right = sum(key in one.new_keys for one in changes)
    return right / (right + sum(key not in one.keys for one in changes))


def _starts(sentences: Iterable[Sentence]) -> set[str]:
    return _with_starts({word for one in sentences for word in one.words})


def _with_starts(words: set[str]) -> set[str]:
    return words | {w[:end] for w in words if w.isalpha() for end in range(STEM, len(w))}


def _cover(changes: Sequence[Collection[str]]) -> Iterator[str]:
    """Yield the word that most of the changes have, then that of most of the others, and so on."""
    while counts := Counter(word for words in changes for word in words):
        best = max(counts, key=lambda word: (counts[word], len(word), word))
        if counts[best] < _MIN_ALIASED:
            return
        yield best
        changes = [words for words in changes if best not in words]


def _guesses(change: Change, key: str, telling: set[str], meant: Meant | None) -> Sequence[str]:
    """Return the words by which this one change may have named a choice."""
    own = [(one, at) for one in change.added for at, x in enumerate(one.words) if x in telling]
    if own and meant and key in meant[1]:
        cosines, column = meant[0], meant[1].index(key)
        own = [max(own, key=lambda pair: cosines(pair[0])[pair[1], column])]
    return [one.words[at] for one, at in own] if len(own) <= _MAX_GUESSES else ()
