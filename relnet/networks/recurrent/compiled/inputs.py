"""An excerpt's tokens, as the rows of `Column`s that the kernel takes.

They are what `TokenTable` gives, except that a sentence's rows can be remembered: only unseen words
and compared values need numbers that depend on the rest of the example.
"""

from array import array
from collections.abc import Sequence
from itertools import accumulate, count
from typing import NamedTuple

from relnet.networks.recurrent.constants import Column
from relnet.networks.recurrent.features import TOKEN_FEATURES, FeatureSpec
from relnet.networks.recurrent.routes import RouteSentence
from relnet.networks.recurrent.symbols import Symbols
from relnet.text.memo import Memo, WordMemo
from relnet.text.quantities import Magnitude
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import kind_of

_NO_FEATURES = FeatureSpec(names=[], stemmer=Stemmer(), compared=[], day_first=True, unmatched=[])
_WORD, _STEM = int(Column.WORD), int(Column.STEM)
_VALUE_SLOT, _VALUE_RANK = int(Column.VALUE_SLOT), int(Column.VALUE_RANK)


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
        features = [TOKEN_FEATURES[name] for name in self._spec.names]
        firsts = accumulate((feature.size for feature in features), initial=0)
        self._features = list(zip(count(Column.FEATURES), features, firsts, strict=False))
        self._stems: dict[str, int] = {}
        self._known, self._unseen = dict[str, bytes](), WordMemo(self._row)
        for word in symbols.vocabulary.words:
            stem = self._stems.setdefault(self._spec.stemmer.stem(word), len(self._stems))
            self._known[word] = self._row(word, symbols.id(word), stem)

    def __call__(self, texts: Sequence[Sentence]) -> Inputs:
        """`texts` holds the question, and then the sentences, the newest first."""
        rows = [
            self._rows(text)  # Marks depend on the question, so a marked text is not remembered.
            if isinstance(text, RouteSentence)
            else self._memo.get(key := text.key) or self._memo.put(key, self._rows(text))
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
        spec, words, width = self._spec, self._symbols.vocabulary.words_of(text), self._width
        known, columns, values = self._known, array("i"), []
        columns.frombytes(b"".join([known.get(word) or self._unseen[word] for word in words]))
        for at, (slot, size) in spec.slots(text).items():
            columns[at * width + _VALUE_SLOT] = slot
            values.append((at, size))
        for column, feature, first in self._features:
            columns[column::width] = array(
                "i", [first + one for one in feature.compute(text, spec)]
            )
        stem = spec.stemmer.stem
        unseen = [(at, word, stem(word)) for at, word in enumerate(words) if word not in known]
        return _Rows(len(words), columns.tobytes(), unseen, values)

    def _row(self, word: str, number: int = 0, stem: int = 0) -> bytes:
        """Return the columns that depend on the word alone, and 0 in the others."""
        is_matched = not self._spec.unmatched or kind_of(word) not in self._spec.unmatched
        return array("i", [number, stem, is_matched, *[0] * (self._width - _VALUE_SLOT)]).tobytes()
