"""Finding the words of a long list that are spelt like a given one, in any language.

A word may be inflected, misspelt or part of a compound. In each case it keeps the start or the end
of the listed word, or holds all of it, so only those few are compared with it.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import OSA, Prefix

from relnet.text.memo import WordMemo

LOOSE, CLOSE = 0.55, 0.79  # Degrees of likeness. 1 is the same word.

_ACCENTS = re.compile("[\u0300-\u036f]")
_NEIGHBOURS = 8  # On either side of a word's place in a sorted list.
_MIN_START, _MIN_PART, _MAX_WORD = 3, 4, 40  # In characters.
_TYPO = 0.8  # The least share of a word that its edits must leave.
_OTHER_FORM = 0.9  # The most that any other word is worth.
_KEPT = 3
_REMEMBERED = 2**14


def plain(word: str) -> str:
    """Leave out letter case, and accents, which inflection adds and typing drops."""
    word = word.casefold()
    return word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))


def likeness(word: str, listed: str) -> float:
    """Both are `plain`. It is the share of the listed word that the other accounts for."""
    if word != listed and (
        word.startswith(listed) or (len(listed) >= _MIN_PART and listed in word)
    ):
        # Too little is left to be a word of its own, as in "feast", or to go by, as in "team".
        is_chance = 0 < word.find(listed) < _MIN_START or len(listed) < _MIN_PART
        return LOOSE if is_chance else _OTHER_FORM
    if len(word) >= _MIN_PART and 2 * len(word) >= len(listed) and listed.endswith(word):
        return LOOSE  # The head of a compound.
    start, edited = Prefix.similarity(word, listed), OSA.normalized_similarity(word, listed)
    is_begun = start >= (_MIN_START if len(word) > len(listed) else _MIN_PART)
    by_start = start / len(listed) if is_begun else 0
    is_typo = edited >= _TYPO or (start >= _MIN_START and len(word) == len(listed) == start + 1)
    return _OTHER_FORM * max(by_start, edited * is_typo) + 0.1 * edited


class WordIndex:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        self._by_plain = defaultdict[str, list[str]](list)
        for word in sorted(filter(_may_vary, self._words)):
            self._by_plain[plain(word)].append(word)
        self._onwards = sorted(self._by_plain)
        self._backwards = sorted(word[::-1] for word in self._by_plain)
        self.near = WordMemo(self._near, _REMEMBERED).__getitem__

    def _near(self, word: str) -> list[tuple[float, str]]:
        """Return the few likest words, each after its likeness."""
        found = {word: 1.0} if word in self._words else {}
        for other in set(self._candidates(own := plain(word))) if _may_vary(word) else ():
            if (score := min(likeness(own, other), _OTHER_FORM)) >= LOOSE:
                found = dict.fromkeys(self._by_plain[other], score) | found
        ranked = sorted(found, key=lambda one: (-found[one], -len(one), one))
        return [(found[one], one) for one in ranked[:_KEPT]]

    def _candidates(self, word: str) -> Iterator[str]:
        yield from _around(self._onwards, word)
        yield from (other[::-1] for other in _around(self._backwards, word[::-1]))
        ends = range(_MIN_PART, len(word) + 1)
        parts = (word[start:end] for end in ends for start in range(end - _MIN_PART + 1))
        yield from filter(self._by_plain.__contains__, parts)


def _may_vary(word: str) -> bool:
    """A word with a digit is a code or an amount, and a small change makes it another."""
    return _MIN_START <= len(word) <= _MAX_WORD and not any(map(str.isdigit, word))


def _around(ordered: Sequence[str], word: str) -> Sequence[str]:
    at = bisect_left(ordered, word)
    return ordered[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
