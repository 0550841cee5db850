"""What the network is told about each token, besides which word it is.

Texts are encoded as rows of a table, one row for each distinct token: a word with its features.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from relnet.legacy.quantities import as_written
from relnet.networks.recurrent.constants import VALUES_PER_KIND
from relnet.networks.recurrent.mentions import finding
from relnet.networks.recurrent.routes import Mark, Routes, RouteSentence
from relnet.networks.recurrent.selection.roles import ROLES
from relnet.text.memo import WordMemo
from relnet.text.parts import shape_of
from relnet.text.quantities import DecimalMark, Magnitude, Quantity, quantities
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Sentence
from relnet.text.values import TIME_KINDS, Kind, kind_of

_KINDS = {kind: number for number, kind in enumerate(Kind, start=1)}
_GAPS = {"": 2, "'": 2, "\u2019": 2, ",": 3, ":": 4}
_GAP_NUMBERS = WordMemo(lambda gap: 1 if gap.isspace() else _GAPS.get(gap.strip(), 5))
MAX_SUFFIXES, MAX_SHAPES = 63, 15

# A type, so that an archive with a later release's feature is refused as newer and not as damaged.
FeatureName = Literal["case", "kind", "gap", "suffix", "route", "role", "shape", "mention"]


class FeatureSpec(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, dict=True):
    names: list[FeatureName]
    stemmer: Stemmer
    compared: list[Kind]  # The kinds of value that are compared. Amounts count as numbers.
    day_first: bool
    unmatched: list[Kind]  # Kinds of value that nearly every sentence of a story shares.
    routes: Routes | None = None  # With the feature "route".
    shapes: list[str] = []  # With the feature "shape".
    # With a mark, even an empty one, values are compared by their meaning.
    decimal_mark: DecimalMark | None = None

    def quantities(self, text: Sentence) -> dict[int, Quantity]:
        if self.decimal_mark is not None:
            times = Kind.DATE in self.compared or Kind.TIME in self.compared
            return quantities(text, day_first=self.day_first, mark=self.decimal_mark, times=times)
        return as_written(text, day_first=self.day_first)

    def slots(self, text: Sentence) -> dict[int, tuple[int, Magnitude]]:
        """Give a sentence's last two values of each kind a slot each, preferring those with a unit.

        Return the slot and the size of each of those tokens.
        """
        if not self._may_have_values(text):
            return {}
        values = self.quantities(text)
        slots, taken = {}, dict.fromkeys(self.compared, 0)
        for at in sorted(values, key=lambda at: (not values[at].has_unit, -at)):
            kind, size, _ = values[at]
            if kind in taken and taken[kind] < VALUES_PER_KIND:
                slots[at] = 1 + VALUES_PER_KIND * self.compared.index(kind) + taken[kind], size
                taken[kind] += 1
        return slots

    def marked(self, texts: Sequence[Sentence]) -> Sequence[Sentence]:
        """Return an excerpt's texts as the features take them."""
        return self.routes.mark(texts, self.stemmer) if self.routes else texts

    def _may_have_values(self, text: Sentence) -> bool:
        """A date or a time may be written in words, but no other value is."""
        kinds = self._kinds
        return not (kinds.isdisjoint(TIME_KINDS) and kinds.isdisjoint(map(kind_of, text.words)))

    @cached_property
    def _kinds(self) -> set[Kind]:
        return {*self.compared, *[Kind.AMOUNT] * (Kind.NUMBER in self.compared)}

    @cached_property
    def suffix_numbers(self) -> dict[str, int]:
        return {one: n for n, one in enumerate(self.stemmer.suffixes[-MAX_SUFFIXES:], start=1)}


class TokenFeature(NamedTuple):
    """A category, from 1, for each token of a sentence. 0 means that it is not known."""

    size: int
    compute: Callable[[Sentence, FeatureSpec], Sequence[int]]


def _case(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    if not sentence.has_case:
        return [0] * len(sentence.words)
    text = sentence.text
    return [1 + text[start].isupper() for start in sentence.starts]


def _kind(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    return [_KINDS[kind] for kind in map(kind_of, sentence.words)]


def _gap(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    """What stands between a token and the next: a space, nothing, or punctuation."""
    text, edges = sentence.text, zip(sentence.ends, sentence.starts[1:], strict=False)
    return [*[_GAP_NUMBERS[text[end:start]] for end, start in edges], 1]


def _suffix(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    """An ending shows the role of a name that training never saw."""
    numbers = spec.suffix_numbers
    return [numbers.get(suffix, 0) for suffix in map(spec.stemmer.suffix, sentence.words)]


def _route(sentence: Sentence, spec: FeatureSpec) -> Sequence[int]:
    if isinstance(sentence, RouteSentence):
        return sentence.marks
    return [Mark.OFF] * len(sentence.words)


def _role(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    return [sentence.role] * len(sentence.words)


def _shape(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    """It tells an id of the sort that answers are from the others around it."""
    numbers = {one: n for n, one in enumerate(spec.shapes[:MAX_SHAPES], start=2)}
    return [numbers.get(shape_of(word) or "", 1) for word in sentence.words]


def _mention(sentence: Sentence, spec: FeatureSpec) -> list[int]:
    marks: list[int] = [finding.Match.NONE] * len(sentence.words)
    for first, stop, _, mark, _ in sentence.mentions:
        marks[first:stop] = [mark, *[finding.Match.FURTHER] * (stop - first - 1)]
    return marks


# An archive names those that its data had a use for, so a feature must never change its meaning.
TOKEN_FEATURES: dict[FeatureName, TokenFeature] = {
    "case": TokenFeature(3, _case),
    "kind": TokenFeature(len(_KINDS) + 1, _kind),
    "gap": TokenFeature(6, _gap),
    "suffix": TokenFeature(MAX_SUFFIXES + 1, _suffix),
    "route": TokenFeature(len(Mark) + 1, _route),
    "role": TokenFeature(ROLES, _role),
    "shape": TokenFeature(MAX_SHAPES + 2, _shape),
    "mention": TokenFeature(finding.MARKS, _mention),
}


class TokenTable:
    """The distinct tokens of one set of texts. Its columns are those of `Column`."""

    def __init__(self, spec: FeatureSpec, word_id: Callable[[str], int]) -> None:
        self._spec, self._word_id = spec, word_id
        self._rows: dict[tuple[str, tuple[int, Magnitude], tuple[int, ...]], int] = {}

    def rows(self, sentence: Sentence) -> list[int]:
        computed = [TOKEN_FEATURES[name].compute(sentence, self._spec) for name in self._spec.names]
        given = self._spec.slots(sentence)
        slots = [given.get(at, (0, ())) for at in range(len(sentence.words))]
        tokens = zip(sentence.words, slots, zip(*computed, strict=True), strict=True)
        return [self._rows.setdefault(token, len(self._rows) + 1) for token in tokens]

    def columns(self) -> list[tuple[int, ...]]:
        """Return the rows so far, after one of zeros for padding."""
        spec, stems = self._spec, {"": 0}
        sizes = sorted({(), *(size for _, (_, size), _ in self._rows)})
        ranks = {size: rank for rank, size in enumerate(sizes)}
        rows = [
            (
                self._word_id(word),
                stems.setdefault(spec.stemmer.stem(word), len(stems)),
                kind_of(word) not in spec.unmatched,
                slot,
                ranks[size],
                *features,
            )
            for word, (slot, size), features in self._rows
        ]
        return [(0,) * len(rows[0]), *rows]
