"""Whether a question in new words asks what a taught one does. Rules and the network both use it.

A near miss is a taught wording with one change: a condition is added, or a word gives way to its
opposite. No encoder tells an opposite from a synonym, so one change is never trusted. A paraphrase
changes several words, and stays near the wording as a whole.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from relnet.rules.wordings import BLANK, Key
from relnet.text.story import Story
from relnet.text.tokeniser import Sentence, Tokeniser

if TYPE_CHECKING:
    import numpy as np

    from relnet.networks.encoder.pretrained import Encoder

MAX_SUGGESTED = 3

_STEM, _ENDING = 4, 3  # Words that share as many first letters and differ by an ending are alike.
_MAX_SEARCHED = 2**18  # The latest characters of a story.
# Cosines of two words in their contexts: a form of one word, and a word that may stand in for one.
_SAME_WORD, _RELATED_WORD = 0.8, 0.6
_NEAR, _LEAD = 0.52, 0.035  # A paraphrase's cosine, and by how much that beats its rivals'.
_OPENING = 0.25  # The first word's share of a cosine, since it often says what is asked for.
_SHORT_WORD = 3  # Such as "for", which any story may have.


def are_alike(a: str, b: str) -> bool:
    stem = max(_STEM, min(len(a), len(b)) - 2)
    is_inflected = a.isalpha() and b.isalpha() and abs(len(a) - len(b)) <= _ENDING
    return a[:stem] == b[:stem] and (a == b or is_inflected)


def latest_text(story: Story) -> str:
    """Return the end of a story, in lower case, in which to look for a question's words."""
    return "\n".join(one[-_MAX_SEARCHED:] for one in story.parts[-2_000:])[-_MAX_SEARCHED:].lower()


class Paraphrases:
    """Each of `kinds` is the wordings of one kind of question."""

    def __init__(self, kinds: Sequence[Sequence[Key]], encoder: "Encoder | None" = None) -> None:
        self._kinds, self._encoder = kinds, encoder
        self._words = [{word for key in own for word in key} for own in kinds]
        self._uses = Counter(word for words in self._words for word in words)

    def __contains__(self, word: str) -> bool:
        return word in self._uses

    def overlap(self, words: Iterable[str], known: Iterable[str]) -> float:
        """Return the cosine of two bags of words, each weighed by its IDF among the kinds."""
        own, other = (
            {x: math.log(1 + len(self._kinds) / (self._uses[x] or 1)) for x in one if x != BLANK}
            for one in (words, known)
        )
        shared = sum(idf for word, idf in other.items() if _is_among(word, own))
        sizes = sum(own.values()) * sum(other.values())
        return min(1, shared / math.sqrt(sizes)) if sizes else 0

    def likeness(self, key: Key, known: Key, more: Iterable[str] = ()) -> float:
        """By shared words, with `more` among the known ones, and by meaning if it can."""
        overlap = self.overlap(key, [*known, *more])
        return (overlap + 2 * self._cosine(key, known)) / 3 if self._encoder else overlap

    def restates(self, key: Key, kind: int) -> bool:
        """Say whether it has the kind's own words, in any order and form, and lacks none."""
        needed = set(self._kinds[kind][0]).intersection(*self._kinds[kind])
        is_whole = any(len(_lacking(one, key)) <= 1 for one in self._kinds[kind])
        return is_whole and not (_lacking(key, self._words[kind]) or _lacking(needed, key))

    def extends(self, key: Key, kind: int) -> bool:
        """Say whether it is one of the kind's wordings, with words that none of them has."""
        has_one = any(not _lacking(one, key) for one in self._kinds[kind])
        return has_one and bool(_lacking(key, self._words[kind]))

    def rewords(self, key: Key, kind: int, rivals: Collection[int], story: Story) -> bool:
        """Say whether the encoder takes it for that kind in other words.

        It must clearly beat the `rivals`, which could take the same values. It must also beat kinds
        with more or fewer slots, or the question is one of those with a value missing or added.
        """
        if self._encoder is None or self.extends(key, kind):
            return False
        wordings = self._kinds[kind]
        nearest = max(wordings, key=functools.partial(self._cosine, key))
        others = (
            self._cosine(key, one) + _LEAD * (at in rivals)
            for at, own in enumerate(self._kinds)
            for one in own
            if at != kind and (at in rivals or one.count(BLANK) != key.count(BLANK))
        )
        if self._cosine(key, nearest) < max([_NEAR, *others]):
            return False
        new, gone = self._unmatched(key, wordings), self._unmatched(nearest, [key])
        unlike = [word for word, cosine in new.items() if cosine < _SAME_WORD]
        is_replaced = any(cosine < _SAME_WORD for cosine in gone.values())
        if not (unlike and is_replaced):
            return not (unlike or is_replaced)
        is_swap = any(len(_lacking(key, x)) == len(_lacking(x, key)) == 1 for x in wordings)
        if is_swap or len(new) > 2 * len(gone):
            return False
        # A rival's word, or one of the story such as "accepted" or "root", names something else.
        telling = [word for word in unlike if len(word) > _SHORT_WORD + (word in self)]
        if any(word in self._words[at] for word in telling for at in rivals):
            return False
        strangers = [word for word in telling if new[word] < _RELATED_WORD]
        text = latest_text(story) if strangers else ""
        return not any(re.search(rf"\b{re.escape(word)}\b", text) for word in strangers)

    def _unmatched(self, key: Key, others: Sequence[Key]) -> dict[str, float]:
        """Return the words that the others lack, each with its best cosine to one of theirs."""
        lacking = _lacking(key, {word for one in others for word in one})
        own, *theirs = map(self._vectors, [key, *others])
        if len(own) != len(key):  # Its words are split otherwise when they are put together.
            return dict.fromkeys(lacking, 0)
        return {x: max(float((one @ own[key.index(x)]).max()) for one in theirs) for x in lacking}

    def _vectors(self, key: Key) -> "np.ndarray":
        assert self._encoder
        vectors_WE = self._encoder.vectors([_sentence(key)])[0].astype("float32")
        unit_WE: np.ndarray = vectors_WE / (vectors_WE**2).sum(1, keepdims=True) ** 0.5
        return unit_WE

    def _cosine(self, a: Key, b: Key) -> float:
        assert self._encoder
        first, second = self._encoder.meanings([_sentence(a), _sentence(b)])
        opening = self._vectors(a)[0] @ self._vectors(b)[0]
        return float((1 - _OPENING) * (first @ second) + _OPENING * opening)


def _is_among(word: str, others: Iterable[str]) -> bool:
    return any(are_alike(word, other) for other in others)


def _lacking(words: Iterable[str], among: Collection[str]) -> list[str]:
    """This is stricter than `are_alike`, for which a server is a service."""

    def is_form(a: str, b: str) -> bool:
        return are_alike(a, b) and (a.startswith(b[:-1]) or b.startswith(a[:-1]))

    return [a for a in dict.fromkeys(words) if not any(is_form(a, b) for b in among)]


@functools.lru_cache(2**12)
def _sentence(key: Key) -> Sentence:
    return Tokeniser().tokenise(" ".join("x" if word == BLANK else word for word in key) + "?")
