"""Which shared words lead from one sentence to another, and how strongly."""

from itertools import pairwise
from typing import Self

import msgspec

from relnet.text.names import NAMING_TERMS, VALUE_TERMS, Names
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import shapes

_NAME = 1.0  # The unit of the weights, which stored models rely on.
_WORDING = 0.25
_MAX_SENTENCE_SHARE = 0.5  # A word in more of the sentences leads nowhere, unless it is an id.


class Links(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    stemmer: Stemmer
    # By stem, or by kind of value. Any other word is rare or new, and so taken for a name.
    weights: dict[str, float]
    usual_length: int  # Of training's stories, at most, in sentences.

    @classmethod
    def learn(cls, names: Names) -> Self:
        leads = names.subjects | names.bridges | names.answers | NAMING_TERMS
        common = {term for term, share in names.shares.items() if share > _MAX_SENTENCE_SHARE}
        weights = {term: _NAME if term in leads else _WORDING for term in sorted(names.frequent)}
        weights |= dict.fromkeys(sorted((VALUE_TERMS - leads) | (common - NAMING_TERMS)), 0.0)
        longest = max(map(len, names.stories))
        return cls(stemmer=names.stemmer, weights=weights, usual_length=longest)

    def keys(self, sentence: Sentence) -> dict[str, float]:
        """Return the weight of each word that leads somewhere, and of each two-word name."""
        stems = self.stemmer.stems(sentence.words)
        pairs = zip(stems, shapes(sentence), strict=True)
        weighed = [(s, self.weights.get(k if k in VALUE_TERMS else s, _NAME)) for s, k in pairs]
        keys = {stem: weight for stem, weight in weighed if weight}
        for (first, weight), (second, next_weight) in pairwise(weighed):
            if weight == next_weight == _NAME:
                keys[f"{first} {second}"] = _NAME
        return keys
