"""What the network is told about each token, besides which word it is.

Texts are encoded as rows of a table, one row for each distinct token: a word with its features.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import msgspec

from relnet.models.recurrent.constants import VALUES_PER_KIND
from relnet.models.recurrent.routes import Mark, Routes, RouteSentence
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import Kind, Magnitude, kind_of, magnitude

_KINDS = {kind: number for number, kind in enumerate(Kind, start=1)}
_GAPS = {"": 2, "'": 2, "\u2019": 2, ",": 3, ":": 4}
MAX_SUFFIXES = 63

# A type, so that an archive with a later release's feature is refused as newer and not as damaged.
FeatureName = Literal["case", "kind", "gap", "suffix", "route"]


class FeatureSpec(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    names: list[FeatureName]
    stemmer: Stemmer
    compared: list[Kind]  # The kinds of value that are compared. Amounts count as numbers.
    day_first: bool
    unmatched: list[Kind]  # Kinds of value that nearly every sentence of a story shares.
    routes: Routes | None = None  # With the feature "route".

    def marked(self, texts: Sequence[Sentence]) -> Sequence[Sentence]:
        """Return an excerpt's texts as the features take them."""
        return self.routes.mark(texts, self.stemmer) if self.routes else texts


class TokenFeature(NamedTuple):
    """A category, from 1, for each token of a sentence. 0 means that it is not known."""

    size: int
    compute: Callable[[Sentence, FeatureSpec], Sequence[int]]


def _case(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    if not sentence.has_case:
        return [0] * len(sentence.words)
    return [1 + sentence.text[start].isupper() for start in sentence.starts]


def _kind(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    return [_KINDS[kind_of(word)] for word in sentence.words]


def _gap(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    """What stands between a token and the next: a space, nothing, or punctuation."""
    gaps = (sentence.text[a:b] for a, b in zip(sentence.ends, sentence.starts[1:], strict=False))
    return [*(1 if gap.isspace() else _GAPS.get(gap.strip(), 5) for gap in gaps), 1]


def _suffix(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    """An ending shows the role of a name that training never saw."""
    numbers = {one: n for n, one in enumerate(spec.stemmer.suffixes[-MAX_SUFFIXES:], start=1)}
    return [numbers.get(spec.stemmer.suffix(word), 0) for word in sentence.words]


def _route(sentence: Sentence, spec: FeatureSpec) -> Sequence[int]:
    if isinstance(sentence, RouteSentence):
        return sentence.marks
    return [Mark.OFF] * len(sentence.words)


# An archive names those that its data had a use for, so a feature must never change its meaning.
TOKEN_FEATURES: dict[FeatureName, TokenFeature] = {
    "case": TokenFeature(3, _case),
    "kind": TokenFeature(len(_KINDS) + 1, _kind),
    "gap": TokenFeature(6, _gap),
    "suffix": TokenFeature(MAX_SUFFIXES + 1, _suffix),
    "route": TokenFeature(len(Mark) + 1, _route),
}


def compared_as(word: str) -> Kind:
    kind = kind_of(word)
    return Kind.NUMBER if kind == Kind.AMOUNT else kind


class TokenTable:
    """The distinct tokens of one set of texts. Its columns are those of `Column`."""

    def __init__(self, spec: FeatureSpec, word_id: Callable[[str], int]) -> None:
        self._spec, self._word_id = spec, word_id
        self._rows: dict[tuple[str, int, tuple[int, ...]], int] = {}
        self._value_slot = functools.cache(functools.partial(first_value_slot, spec.compared))

    def rows(self, sentence: Sentence) -> list[int]:
        computed = [TOKEN_FEATURES[name].compute(sentence, self._spec) for name in self._spec.names]
        slots = value_slots(sentence, self._value_slot)
        tokens = zip(sentence.words, slots, zip(*computed, strict=True), strict=True)
        return [self._rows.setdefault(token, len(self._rows) + 1) for token in tokens]

    def columns(self) -> list[tuple[int, ...]]:
        """Return the rows so far, after one of zeros for padding."""
        spec, stems = self._spec, {"": 0}
        sizes: dict[str, Magnitude] = {
            word: magnitude(word, day_first=spec.day_first) or ()
            for word, slot, _ in self._rows
            if slot
        }
        ranks = {size: rank for rank, size in enumerate(sorted({(), *sizes.values()}))}
        rows = [
            (
                self._word_id(word),
                stems.setdefault(spec.stemmer.stem(word), len(stems)),
                kind_of(word) not in spec.unmatched,
                slot,
                ranks[sizes.get(word, ())],
                *features,
            )
            for word, slot, features in self._rows
        ]
        return [(0,) * len(rows[0]), *rows]


def value_slots(sentence: Sentence, first_slot: Callable[[str], int]) -> list[int]:
    """Give a sentence's last two values of each kind a slot each, with amounts preferred."""
    words, slots = sentence.words, [0] * len(sentence.words)
    values = [at for at, word in enumerate(words) if first_slot(word)]
    for at in sorted(values, key=lambda at: (kind_of(words[at]) != Kind.AMOUNT, -at)):
        first = first_slot(words[at])
        slots[at] = next((s for s in range(first, first + VALUES_PER_KIND) if s not in slots), 0)
    return slots


def first_value_slot(kinds: Sequence[Kind], word: str) -> int:
    kind = compared_as(word)
    return 1 + VALUES_PER_KIND * kinds.index(kind) if kind in kinds else 0
