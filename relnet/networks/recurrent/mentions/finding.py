"""Where a sentence mentions a choice.

All lists are searched together, so that "north American" is a cuisine, and not a part of town too.
Shapes: W tokens, C choices.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum

import msgspec
import numpy as np

from relnet.text.likeness import CLOSE, LOOSE, WordIndex
from relnet.text.memo import Memo
from relnet.text.tokeniser import Mention, Sentence

MARKS = 32
_MAX_JOINED = 4  # Tokens that may be one word of the list, as "steak house" is.
_MIN_TELLING = 4  # In characters: a word that stands for the only choice that has it.
_PART = 0.7  # The likeness of such a word, and of a guess.
_NEAR, _NEARER = 0.35, 0.45  # Cosines, of whitened vectors.


class Match(IntEnum):
    """A token's category. 0 is kept for one that is not known."""

    NONE = 1
    EXACT = 2
    CLOSE = 3
    LOOSE = 4
    NEARER = 5  # This and the next are by meaning, and those above by spelling.
    NEAR = 6
    FURTHER = 7  # A mention's other tokens, after the first.
    INFLECTED = 8  # This and the higher categories are the endings of labels.


class Usage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the labels showed of how stories speak of the choices."""

    aliases: dict[str, str] = {}  # The choice that each of these words, or starts of words, means.
    guesses: dict[str, str] = {}  # The same, where only one label showed it.


class Finder:
    def __init__(self, keys: Sequence[str], usage: Usage) -> None:
        self._phrases = phrases = {tuple(key.split(" ")): key for key in keys if " " in key}
        self._openings = {words[:length] for words in phrases for length in range(1, len(words))}
        holding = Counter(word for key in keys for word in set(key.split(" ")))
        # For each single word: how much it says, and of which choice. A later one takes precedence.
        singles: dict[str, tuple[float, str]] = {
            word: (_PART, key)
            for words, key in phrases.items()
            for word in words
            if holding[word] == 1 and len(word) >= _MIN_TELLING and word.isalpha()
        }
        singles |= {word: (_PART, key) for word, key in usage.guesses.items()}
        singles |= {"".join(words): (1, key) for words, key in phrases.items() if _joins(words)}
        singles |= {key: (1, key) for key in keys if " " not in key}
        singles |= {word: (1, key) for word, key in usage.aliases.items()}
        self._singles, self._near = singles, WordIndex([*singles, *holding]).near
        self._recent = Memo[list[Mention]]()

    def spelt(self, sentence: Sentence) -> list[Mention]:
        if (found := self._recent.get(key := " ".join(sentence.words))) is None:
            found = self._recent.put(key, self._spelt(sentence.words))
        return found

    def with_meant(
        self, sentence: Sentence, cosines_WC: np.ndarray, keys: Sequence[str]
    ) -> list[Mention]:
        """As `spelt`, with the token that is nearest to each choice that is not spelt."""
        spelt, meant = self.spelt(sentence), list[Mention]()
        taken = {one.key for one in spelt}
        for at in np.argsort(-(best_W := cosines_WC.max(1)), kind="stable").tolist():
            key = keys[cosines_WC[at].argmax()]
            if best_W[at] >= _NEAR and key not in taken:
                taken.add(key)
                mark = Match.NEARER if best_W[at] >= _NEARER else Match.NEAR
                meant.append(Mention(at, at + 1, key, mark))
        return _apart([*spelt, *meant])

    def _spelt(self, words: Sequence[str]) -> list[Mention]:
        """Of mentions that overlap, the one that accounts for most of the text is kept."""
        scored = [
            (
                score * sum(map(len, words[first:stop])),
                score,
                Mention(first, stop, key, _mark(score)),
            )
            for first in range(len(words))
            for score, stop, key in (*self._words_at(words, first), *self._phrases_at(words, first))
            if score >= LOOSE
        ]
        return _apart([one for *_, one in sorted(scored, key=lambda x: (-x[0], -x[1]))])

    def _words_at(self, words: Sequence[str], first: int) -> Iterator[tuple[float, int, str]]:
        for score, word in self._near(words[first]):
            if word in self._singles:
                worth, key = self._singles[word]
                yield score * worth, first + 1, key
        for stop in range(first + 2, min(first + _MAX_JOINED, len(words)) + 1):
            worth, key = self._singles.get("".join(words[first:stop]), (0, ""))
            if worth == 1 and _joins(words[first:stop]):
                yield worth, stop, key

    def _phrases_at(self, words: Sequence[str], first: int) -> Iterator[tuple[float, int, str]]:
        """A phrase is as like as its least like word."""
        begun: list[tuple[float, tuple[str, ...]]] = [(1, ())]
        for at in range(first, len(words) if self._phrases else 0):
            longer = [
                (min(score, own), (*opening, word))
                for score, opening in begun
                for own, word in self._near(words[at])
            ]
            yield from (
                (n, at + 1, self._phrases[one]) for n, one in longer if one in self._phrases
            )
            if not (begun := [one for one in longer if one[1] in self._openings]):
                break


def _joins(words: Sequence[str]) -> bool:
    """Two numbers side by side are not the one that their digits would spell."""
    return sum(any(map(str.isdigit, word)) for word in words) < 2


def _mark(score: float) -> Match:
    return Match.EXACT if score == 1 else Match.CLOSE if score >= CLOSE else Match.LOOSE


def _apart(ranked: Sequence[Mention]) -> list[Mention]:
    """Keep each mention that overlaps none before it, and return them in the order of the text."""
    kept, taken = [], set[int]()
    for one in ranked:
        if taken.isdisjoint(own := range(one.first, one.stop)):
            taken.update(own)
            kept.append(one)
    return sorted(kept)
