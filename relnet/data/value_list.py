"""One question's choices, as they are offered to whoever labels: a person or a language model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nsmallest

from relnet.data.examples import Answer
from relnet.text.likeness import WordIndex, plain
from relnet.text.tokeniser import Sentence, Tokeniser

_MAX_SHARING = 50  # A word that more values have does not lead to them all.
_MIN_SHARE = 0.3  # Of a value's words, weighted by IDF, that a text must have to mention it.


class ValueList:
    def __init__(self, values: Sequence[str], tokeniser: Tokeniser) -> None:
        self.values, self._tokeniser = values, tokeniser
        self._keys = {value: tokeniser.key(value) for value in values}
        self._by_key = {key: value for value, key in reversed(self._keys.items())}
        sharing = Counter(word for key in self._keys.values() for word in set(key.split(" ")))
        self._idf = {word: math.log(1 + len(values) / count) for word, count in sharing.items()}
        self._near = WordIndex(sharing).near
        self._by_word = defaultdict[str, list[str]](list)
        for value, key in self._keys.items():
            words = list(dict.fromkeys(key.split(" ")))
            rare = [word for word in words if sharing[word] <= _MAX_SHARING]
            for word in rare or [min(words, key=sharing.__getitem__)]:
                self._by_word[word].append(value)

    def outside(self, answer: Answer) -> list[str]:
        """Return the items that are not in the list."""
        return [item for item in answer if self._tokeniser.key(item) not in self._by_key]

    def spell(self, answer: Answer) -> Answer:
        """Spell each item as the list does. One that is outside it stays as it is."""
        return tuple(dict.fromkeys(map(self._spell, answer)))

    def mentioned(self, sentences: Iterable[Sentence], count: int) -> list[str]:
        """Return the values that these may mention, in any form or in part, the likeliest first."""
        likeness = defaultdict[str, float](float)
        for word in {word for sentence in sentences for word in sentence.words}:
            for score, listed in self._near(word):
                likeness[listed] = max(likeness[listed], score)
        ranked = []
        for value in {value for word in likeness for value in self._by_word.get(word, ())}:
            words = self._keys[value].split(" ")
            found = sum(likeness.get(word, 0) * self._idf[word] for word in words)
            if (share := found / sum(map(self._idf.__getitem__, words))) >= _MIN_SHARE:
                ranked.append((-share, -found, value))
        return [value for *_, value in nsmallest(count, ranked)]

    def search(self, typed: str, count: int) -> list[str]:
        """Return the values that hold what was typed, nearest their start. Then those like it."""
        wanted = plain(self._tokeniser.key(typed))
        places = ((plain(key).find(wanted), len(key), value) for value, key in self._keys.items())
        holding = [value for *_, value in nsmallest(count, (one for one in places if one[0] >= 0))]
        alike = self.mentioned([self._tokeniser.tokenise(typed)], count)
        return list(dict.fromkeys([*holding, *alike]))[:count]

    def _spell(self, item: str) -> str:
        """Two values may have one key, if they differ only in case or punctuation."""
        return item if item in self._keys else self._by_key.get(self._tokeniser.key(item), item)
