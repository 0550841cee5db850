"""Finding the stem that the inflected forms of a word share, with rules learnt from the data.

Two forms of a word tend to occur in one example, as "kitchen" and "kitchenissa" would. An affix is
learnt if it tells such forms apart on several stems. Names that merely look alike seldom meet.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations, groupby
from typing import Self

import msgspec

from relnet.text.memo import WordMemo
from relnet.text.values import Kind, kind_of

_MIN_STEM, _MAX_AFFIX, _MAX_WORD = 3, 5, 40  # In characters.
_MIN_STEMS = 3  # On which two affixes must alternate.
_MIN_SHARE = 0.02  # Of the examples, in which they must.
_MIN_IRREGULAR_STEM = 4  # Shorter ones would join "the", "then" and "they".
_MAX_FORMS = 12  # Of one stem in one example. It bounds the pairs to look at.


class Stemmer(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    suffixes: tuple[str, ...] = ()  # Longest first, as are the prefixes.
    prefixes: tuple[str, ...] = ()
    irregular: dict[str, str] = {}  # Stems of frequent words, whatever their endings.

    @classmethod
    def learn(cls, examples: Sequence[Collection[str]]) -> Self:
        """Each example is given as the set of its words."""
        least = max(2, _MIN_SHARE * len(examples))
        plain = [list(filter(_is_plain, words)) for words in examples]
        pairs = Counter(pair for words in plain for pair in _similar(words))
        backwards = Counter(p for words in plain for p in _similar([w[::-1] for w in words]))
        irregular: dict[str, str] = {}
        for (stem, *endings), times in sorted(pairs.items()):
            if times >= least and len(stem) >= _MIN_IRREGULAR_STEM:
                for ending in endings:
                    irregular.setdefault(stem + ending, stem)
        prefixes = tuple(affix[::-1] for affix in _affixes(backwards, least))
        return cls(_affixes(pairs, least), prefixes, irregular)

    def __bool__(self) -> bool:
        return bool(self.suffixes or self.prefixes or self.irregular)

    @cached_property
    def stem(self) -> Callable[[str], str]:
        return WordMemo(self._stem).__getitem__

    def _stem(self, word: str) -> str:
        """Strip again and again, so that a stem that ends like an affix loses it in every form."""
        if not _is_plain(word):
            return word  # INC-2041 and INC-2042 stay apart.
        word = self.irregular.get(word, word)
        while suffix := self.suffix(word):
            word = word.removesuffix(suffix)
        while prefix := _longest(self._prefixes, word[::-1])[::-1]:
            word = word.removeprefix(prefix)
        return word

    def stems(self, words: Sequence[str]) -> Sequence[str]:
        return list(map(self.stem, words)) if self else words

    @cached_property
    def suffix(self) -> Callable[[str], str]:
        return WordMemo(partial(_longest, frozenset(self.suffixes))).__getitem__

    @cached_property
    def _prefixes(self) -> frozenset[str]:
        """Backwards, so that they are found as suffixes are."""
        return frozenset(prefix[::-1] for prefix in self.prefixes)


def _longest(endings: Collection[str], word: str) -> str:
    starts = range(max(_MIN_STEM, len(word) - _MAX_AFFIX), len(word)) if endings else ()
    return next((word[start:] for start in starts if word[start:] in endings), "")


def _is_plain(word: str) -> bool:
    return len(word) <= _MAX_WORD and kind_of(word) == Kind.WORD


def _similar(words: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the common start and the two endings of each pair that differs only near its end."""
    for start, group in groupby(sorted(words), lambda word: word[:_MIN_STEM]):
        for one, other in combinations(list(group)[:_MAX_FORMS], 2):
            stem = os.path.commonprefix([one, other])  # noqa: RUF071 (these are words)
            endings = one[len(stem) :], other[len(stem) :]
            if len(start) == _MIN_STEM and max(map(len, endings)) <= _MAX_AFFIX:
                yield stem, *endings


def _affixes(pairs: Counter[tuple[str, str, str]], least: float) -> tuple[str, ...]:
    stems: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for (_, *endings), times in pairs.items():
        stems[tuple(endings)].append(times)
    regular = (e for e, times in stems.items() if len(times) >= _MIN_STEMS and sum(times) >= least)
    found = {ending for endings in regular for ending in endings if ending}
    return tuple(sorted(found, key=lambda affix: (-len(affix), affix)))
