"""Which shared words lead from one sentence to another, and how strongly."""

import sys
from collections.abc import Callable, Container
from functools import cached_property
from itertools import pairwise
from typing import Self

import msgspec

from relnet.text.memo import WordMemo
from relnet.text.names import NAMING_TERMS, VALUE_TERMS, Names
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import shape

_NAME = 1.0  # The unit of the weights, which stored models rely on.
_WORDING = 0.25
_MAX_SENTENCE_SHARE = 0.5  # A word in more of the sentences leads nowhere, unless it is an id.


class Links(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    stemmer: Stemmer
    # By stem, or by kind of value. Any other word is rare or new, and so taken for a name.
    weights: dict[str, float]
    usual_length: int  # Of training's stories, at most, in sentences.

    @classmethod
    def learn(cls, names: Names) -> Self:
        leads = names.subjects | names.bridges | names.answers | NAMING_TERMS
        leads |= set(filter(names.is_proper, names.frequent))
        common = {term for term, share in names.shares.items() if share > _MAX_SENTENCE_SHARE}
        weights = {term: _NAME if term in leads else _WORDING for term in sorted(names.frequent)}
        weights |= dict.fromkeys(sorted((VALUE_TERMS - leads) | (common - NAMING_TERMS)), 0.0)
        longest = max(map(len, names.stories))
        return cls(stemmer=names.stemmer, weights=weights, usual_length=longest)

    def with_all_of(self, asked: Container[str]) -> Self:
        """Give a weight to the common words and kinds of value that questions have. They lead
        nowhere, but they tell apart the lines of one subject."""
        raised = {
            term: _NAME if term in VALUE_TERMS else _WORDING
            for term, weight in self.weights.items()
            if term in asked and not weight
        }
        return msgspec.structs.replace(self, weights=self.weights | raised)

    def keys(self, sentence: Sentence) -> dict[str, float]:
        """Return the weight of each word that leads somewhere, and of each two-word name."""
        weighed = list(map(self._weighed, sentence.words))
        keys = {stem: weight for stem, weight in weighed if weight}
        for (first, weight), (second, next_weight) in pairwise(weighed):
            if weight == next_weight == _NAME:
                keys[sys.intern(f"{first} {second}")] = _NAME
        return keys

    def is_new(self, word: str) -> bool:
        """Say whether training seldom or never had it. Any value counts as new."""
        return self._weighed(word)[0] not in self.weights

    def is_name(self, key: str) -> bool:
        return self.weight(key) == _NAME

    def weight(self, key: str) -> float:
        """Return what `keys` gave it."""
        return self.weights.get(key if " " in key else shape(key), _NAME)

    @cached_property
    def _weighed(self) -> Callable[[str], tuple[str, float]]:
        return WordMemo(self._weigh).__getitem__

    def _weigh(self, word: str) -> tuple[str, float]:
        stem = self.stemmer.stem(word)
        return stem, self.weights.get(shape(stem), _NAME)
