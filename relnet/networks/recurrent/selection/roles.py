"""A sentence's role in an excerpt: its place in its entry, and how that entry fits the question.

Without it, the network would have to learn from their order which trailer goes with which header.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby

from relnet.text.index import Keys
from relnet.text.relevance import is_id
from relnet.text.tokeniser import Sentence


class Place(IntEnum):
    ALONE = 0
    HEADER = 1
    BODY = 2
    TRAILER = 3
    REFERRING = 4  # By a pronoun, to the sentence before, whose fit it takes.


class Fit(IntEnum):
    """The best sentences are those that share as much with the question as any does."""

    NONE = 0
    MENTION = 1  # The entry has the question's id, but none of the best sentences.
    BEST_LATER = 2
    BEST_FIRST = 3  # Its first sentence is one of the best.


ROLES = 1 + len(Place) * len(Fit)  # Counting 0, which stands for none.


def with_roles(
    sentences: Sequence[Sentence],
    entries: Sequence[range],
    asked: Keys,
    keys: Sequence[Keys],
    refer_back: Sequence[bool],
) -> list[Sentence]:
    """Of an entry, only the sentences that are read count."""
    shared, has_id = _shared(asked, keys), any(map(is_id, asked))
    most, marked, fit = max(shared), list[Sentence](), Fit.NONE
    for _, group in groupby(range(len(sentences)), entries.__getitem__):
        own, before = list(group), fit
        scores = [shared[at] for at in own]
        if most and most in scores:
            fit = Fit.BEST_FIRST if scores[0] == most else Fit.BEST_LATER
        else:
            fit = Fit.MENTION if has_id and any(scores) else Fit.NONE
        if len(own) > 1:
            places = [Place.HEADER, *[Place.BODY] * (len(own) - 2), Place.TRAILER]
        elif refer_back[own[0]]:
            places, fit = [Place.REFERRING], max(fit, before)
        else:
            places = [Place.ALONE]
        for at, place in zip(own, places, strict=True):
            marked.append(sentences[at].with_role(1 + len(Fit) * place + fit))
    return marked


def _shared(asked: Keys, keys: Sequence[Keys]) -> list[float]:
    """Weigh the question's words in each sentence. If it has an id, only those with that count."""
    ids = set(filter(is_id, asked))
    return [
        0 if ids and ids.isdisjoint(own) else sum(w for key, w in asked.items() if key in own)
        for own in keys
    ]
