"""The predicates and forms that a search tries, and which entries have each."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from relnet.logs.sql import literal
from relnet.rules.learning.corpus import Corpus, key_of
from relnet.rules.learning.costs import EITHER_BITS, LACKS_BITS, SECOND_PREDICATE_BITS, Costs
from relnet.rules.learning.describing import quoted
from relnet.rules.learning.fields import BY_TEXT_BITS, Fields
from relnet.rules.learning.program import Field, Form, Predicate
from relnet.rules.questions import words_of

_VOCABULARY = 20_000  # The commonest words, among which those of the question are looked for.
_COMMON, _WITH_NEIGHBOURS = 300, 80  # Of those, how many are tried for any question.
_NEIGHBOURS = 3
_MAX_PREDICATES, _MAX_FIRST, _MAX_EITHER = 500, 5, 12
_MAX_CONSTANTS, _MAX_CONSTANT_FIELDS = 12, 40
_MAX_CELLS = 20_000_000  # Forms times entries. Past it, the longer forms are left out.
_PHRASE_BITS, _MARK_BITS = 0.5, 2.5
_WORD = re.compile(
    r"([\u0e00-\u1dff\u2e80-\ud7ff]|(?:[^\W\u0e00-\u1dff\u2e80-\ud7ff]+[-+]?)+(?<![-+]))"
)
_AND, _BUT_NOT, _OR = range(3)


class Screen(NamedTuple):
    """F forms, in C classes that each take the same ones of E entries."""

    takes_CE: np.ndarray
    classes_F: np.ndarray
    bits_F: np.ndarray
    parts_F3: np.ndarray  # Each form's two predicates, and how they are joined.


class Phrases:
    """A corpus's words, alone or with something beside them.

    It only screens, so it finds them in one entry of each shape, and not exactly as SQL does.
    """

    def __init__(self, corpus: Corpus, shapes: Sequence[Sequence[int]]) -> None:
        self._length, self._shapes = len(corpus.texts), shapes
        self._bits = _PHRASE_BITS + BY_TEXT_BITS * corpus.has_fields
        self._split = [_WORD.split(corpus.texts[own[0]].lower()) for own in shapes]
        self._uses, counts = defaultdict[str, list[tuple[int, int]]](list), Counter[str]()
        for shape, pieces in enumerate(self._split):
            for at in range(1, len(pieces), 2):
                self._uses[pieces[at]].append((shape, at))
                counts[pieces[at]] += len(shapes[shape])
        commonest = (word for word, _ in counts.most_common(_VOCABULARY))
        self.vocabulary = [word for word in commonest if not any(map(str.isdigit, word))]
        self._shape_of = np.zeros(self._length, np.intp)
        for number, own in enumerate(shapes):
            self._shape_of[own] = number
        self.alone, self._beside = functools.cache(self._alone), functools.cache(self._neighbours)

    def for_question(self, costs: Costs) -> Iterator[tuple[Predicate, np.ndarray]]:
        for rank, word in enumerate(self.vocabulary):
            is_relevant = any(costs.relevance(one) for one in (word, *word.split("_")))
            if is_relevant or rank < _COMMON:
                yield self.alone(word)
            if is_relevant or rank < _WITH_NEIGHBOURS:
                yield from self._beside(word)

    def _alone(self, word: str) -> tuple[Predicate, np.ndarray]:
        return self._found(word, [shape for shape, _ in self._uses[word]], 0)

    def _neighbours(self, word: str) -> list[tuple[Predicate, np.ndarray]]:
        sides = [defaultdict[str, list[int]](list) for _ in range(4)]
        for shape, at in self._uses[word]:
            pieces = [*self._split[shape][max(at - 2, 0) : at + 3], ""]
            before, left, _, right, after, *_ = [""] * (at < 2) + pieces
            phrases = (
                before and f"{before}{left}{word}",
                after and f"{word}{right}{after}",
                left.strip() and left[len(left.rstrip()) - 1 :] + word,
                right.strip() and word + right[: len(right) - len(right.lstrip()) + 1],
            )
            for side, phrase in zip(sides, phrases, strict=True):
                side[phrase].append(shape)
        found = []
        for number, side in enumerate(sides):
            plain = (x for x in side if x and x.isprintable() and not any(map(str.isdigit, x)))
            sizes = Counter({x: sum(len(self._shapes[n]) for n in side[x]) for x in plain})
            own = (phrase for phrase, size in sizes.most_common(_NEIGHBOURS) if size > 1)
            found += [self._found(x, side[x], _MARK_BITS * (number > 1)) for x in own]
        return found

    def _found(self, phrase: str, shapes: list[int], bits: float) -> tuple[Predicate, np.ndarray]:
        has = np.zeros(len(self._shapes), bool)
        has[shapes] = True
        sql = f"has(text, {literal(phrase)})"
        predicate = Predicate(sql, quoted(phrase), phrase, self._bits + bits)
        return predicate, np.packbits(has[self._shape_of], bitorder="little")


def constants(
    corpus: Corpus, fields: Fields, among: Sequence[Field], costs: Costs
) -> Iterator[tuple[Predicate, np.ndarray]]:
    """Yield a predicate for each value of a field that has few, and for each class such as 5xx."""

    def has_few(field: Field) -> bool:
        values = fields.values[field.value]
        is_code = all(re.fullmatch(r"\d{1,3}", one) or one.isupper() for one in values)
        is_closed = 1 < len(set(values)) <= min(_MAX_CONSTANTS, len(values) / 2)
        return is_closed and not field.is_many and (is_code or field.value.startswith("(fields"))

    for field in list(filter(has_few, among))[:_MAX_CONSTANT_FIELDS]:
        column, values = corpus.whole(field), sorted(set(fields.values[field.value]))
        tests = {value: (f"= {literal(value)}", [value]) for value in values}
        if all(re.fullmatch(r"\d{3}", one) for one in values):
            codes = {
                digit: [f"{digit}{n:02}" for n in range(100)] for digit in (x[0] for x in values)
            }
            tests |= {f"{digit}xx": (f"LIKE '{digit}__'", own) for digit, own in codes.items()}
        for name, (test, own) in tests.items():
            has = np.zeros(len(corpus.texts), bool)
            has[column.entries[np.isin(column.keys, list(map(key_of, own)))]] = True
            bits = _PHRASE_BITS - 0.1  # A field's value is preferred to the same word anywhere.
            if name[0].isdigit():  # A class is a likelier thing to ask for than one of its members.
                bits = costs.field(field) / 2 - 1 - (len(own) > 1)
            sql, words = f"{field.value} {test}", f"{quoted(name)} as the {field.words}"
            yield Predicate(sql, words, name, bits), np.packbits(has, bitorder="little")


class Forms:
    """Those for one question. Of predicates that the same entries have, the shortest stands."""

    def __init__(
        self, found: Iterator[tuple[Predicate, np.ndarray]], costs: Costs, entries: int
    ) -> None:
        every = np.packbits(np.ones(entries, bool), bitorder="little")
        shortest = {every.tobytes(): Predicate("true", "")}
        for predicate, packed in sorted(found, key=lambda one: costs.predicate(one[0])):
            if len(shortest) < _MAX_PREDICATES:
                shortest.setdefault(packed.tobytes(), predicate)
        self.predicates = list(shortest.values())
        self._packed = np.array([np.frombuffer(one, np.uint8) for one in shortest])
        self._bits = np.array([0, *map(costs.predicate, self.predicates[1:])])
        self._words = [set(words_of(one.phrase)) for one in self.predicates]
        self.least_bits = min(0, float(self._bits.min()))

    def form(self, parts_3: np.ndarray) -> Form:
        first, second, joining = parts_3.tolist()
        has, other = ([self.predicates[at]] if at else [] for at in (first, second))
        if joining == _BUT_NOT:
            return Form(tuple(has), tuple(other))
        return Form((*has, *other), is_either=joining == _OR)

    def having(self, entries_E: np.ndarray, most: int | None = None) -> np.ndarray:
        """Say of each predicate and each of the entries whether that has it."""
        return np.asarray(
            self._packed[:most, entries_E >> 3] >> (entries_E & 7).astype(np.uint8) & 1 > 0
        )

    def screen(self, entries_E: np.ndarray) -> Screen:
        """Return each predicate alone, and each of the shortest together with any other."""
        room = max(8, _MAX_CELLS // max(1, len(entries_E)))
        has_PE = self.having(entries_E, room)
        singles = np.flatnonzero(has_PE.any(1))
        distinct = singles[np.sort(_classes(has_PE[singles])[0])][1:].tolist()
        pairs = [
            (first, second, joining)
            for rank, first in enumerate(distinct[:_MAX_EITHER])
            for other, second in enumerate(distinct)
            for joining in (_AND, _BUT_NOT, _OR)
            if (other > rank or joining == _BUT_NOT)
            and (rank < _MAX_FIRST or (joining == _OR and other < 4 * _MAX_EITHER))
            and not self._words[first] & self._words[second]
        ]
        parts = (
            [(n, 0, _AND) for n in singles.tolist()] + [(0, n, _BUT_NOT) for n in distinct] + pairs
        )
        parts_F3 = np.array(parts[:room], np.intp).reshape(-1, 3)
        first, second, joining = parts_F3.T
        lacks, either = joining == _BUT_NOT, joining == _OR
        takes_FE = has_PE[first] & (has_PE[second] != lacks[:, None])
        takes_FE[either] = has_PE[first[either]] | has_PE[second[either]]
        bits = self._bits[first] + SECOND_PREDICATE_BITS * ((first > 0) & (second > 0))
        bits += np.where(lacks, np.maximum(self._bits[second], 1) + LACKS_BITS, self._bits[second])
        bits[either] -= np.minimum(0, np.minimum(self._bits[first], self._bits[second]))[either]
        examples, classes = _classes(takes_FE)
        return Screen(takes_FE[examples], classes, bits + EITHER_BITS * either, parts_F3)


def _classes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first of each set of equal rows, and the set that each row is in."""
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(row.tobytes(), at) for at, row in enumerate(np.packbits(rows, 1))]
    return np.unique(np.array(firsts, np.intp), return_inverse=True)
