"""An excerpt's tokens, as the rows of `Column`s that the kernel takes.

They are what `TokenTable` gives, except that a sentence's rows can be remembered: only unseen words
and compared values need numbers that depend on the rest of the example.
"""

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from relnet.models.recurrent.constants import Column
from relnet.models.recurrent.features import (
    TOKEN_FEATURES,
    FeatureSpec,
)
from relnet.models.recurrent.routes import RouteSentence
from relnet.models.recurrent.symbols import Symbols
from relnet.text.memo import Memo
from relnet.text.quantities import Magnitude
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import kind_of

_NO_FEATURES = FeatureSpec(names=[], stemmer=Stemmer(), compared=[], day_first=True, unmatched=[])
_WORD, _STEM, _VALUE_RANK = int(Column.WORD), int(Column.STEM), int(Column.VALUE_RANK)


class Inputs(NamedTuple):
    lengths: "array[int]"  # Of each text.
    columns: "array[int]"
    symbols: Symbols


class _Rows(NamedTuple):
    """Of one sentence. The last two fields say which tokens have numbers left to fill in."""

    length: int
    columns: bytes
    unseen: list[tuple[int, str, str]]  # With the word and its stem.
    values: list[tuple[int, Magnitude]]


class InputMaker:
    """Threads may share one."""

    def __init__(self, symbols: Symbols, spec: FeatureSpec | None) -> None:
        self._symbols, self._spec = symbols, spec or _NO_FEATURES
        self._memo: Memo[_Rows] = Memo()
        self._width = Column.FEATURES + len(self._spec.names)
        # Each feature's categories follow the last one's, in one embedding.
        self._features = [TOKEN_FEATURES[name] for name in self._spec.names]
        self._firsts = [0, *accumulate(feature.size for feature in self._features)]
        self._stems: dict[str, int] = {}
        self._known = {
            word: (
                symbols.id(word),
                self._stems.setdefault(self._spec.stemmer.stem(word), len(self._stems)),
                self._is_matched(word),
            )
            for word in symbols.vocabulary.words
        }

    def __call__(self, texts: Sequence[Sentence]) -> Inputs:
        """`texts` holds the question, and then the sentences, the newest first."""
        rows = [
            self._rows(text)  # Marks depend on the question, so a marked text is not remembered.
            if isinstance(text, RouteSentence)
            else self._memo.get(text.key) or self._memo.put(text.key, self._rows(text))
            for text in reversed(self._spec.marked(texts[::-1]))
        ]
        lengths, parts, unseen, values = zip(*rows, strict=True)
        inputs = Inputs(array("i", lengths), array("i", b"".join(parts)), self._symbols)
        return self._filled_in(inputs, rows) if any(unseen) or any(values) else inputs

    def _filled_in(self, inputs: Inputs, rows: Sequence[_Rows]) -> Inputs:
        symbols, columns, width = self._symbols.fork(), inputs.columns, self._width
        sizes = sorted({(), *(size for one in rows for _, size in one.values)})
        ranks = {size: rank for rank, size in enumerate(sizes)}
        known_stems, new_stems, start = self._stems, dict[str, int](), 0
        for length, _, unseen, values in rows:
            for token, word, stem in unseen:
                if (stem_id := known_stems.get(stem)) is None:
                    stem_id = new_stems.setdefault(stem, len(known_stems) + len(new_stems))
                columns[start + token * width + _WORD] = symbols.id(word)
                columns[start + token * width + _STEM] = stem_id
            for token, size in values:
                columns[start + token * width + _VALUE_RANK] = ranks[size]
            start += length * width
        return Inputs(inputs.lengths, columns, symbols)

    def _rows(self, text: Sentence) -> _Rows:
        spec, words = self._spec, self._symbols.vocabulary.words_of(text)
        fixed = [self._known.get(word) or (0, 0, self._is_matched(word)) for word in words]
        unseen = [(at, w, spec.stemmer.stem(w)) for at, w in enumerate(words) if not fixed[at][0]]
        given = spec.slots(text)
        slots = [given[at][0] if at in given else 0 for at in range(len(words))]
        values = [(at, size) for at, (_, size) in given.items()]
        categories = [
            [first + category for category in feature.compute(text, spec)]
            for feature, first in zip(self._features, self._firsts, strict=False)
        ]
        columns: list[int] = []
        for word_columns, slot, *features in zip(fixed, slots, *categories, strict=True):
            columns += *word_columns, slot, 0, *features
        return _Rows(len(words), array("i", columns).tobytes(), unseen, values)

    def _is_matched(self, word: str) -> bool:
        return not self._spec.unmatched or kind_of(word) not in self._spec.unmatched
