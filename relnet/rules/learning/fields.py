"""The fields that a search tries. Of those that find the same values, the shortest stands."""

import functools
import random
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate

import msgspec
import numpy as np

from relnet.logs.fields import flattened
from relnet.logs.sql import literal
from relnet.rules.learning import expressions as regexes
from relnet.rules.learning.corpus import Corpus, Occurrence
from relnet.rules.learning.costs import Costs
from relnet.rules.learning.describing import quoted
from relnet.rules.learning.expressions import Expression, expressions, in_python
from relnet.rules.learning.measures import sized
from relnet.rules.learning.program import Field
from relnet.rules.questions import words_of

Found = tuple[tuple[int, str], ...]  # A field's values in some entries, each with its entry.

_MAX_SPOTS = 8  # Surroundings in which a known value is looked at.
_MAX_VALUE_SPOTS, _MAX_WORD_SPOTS, _MAX_LOOKED_AT = 20, 10, 150
_MAX_RANK, _MAX_PATHS = 12, 60
_SAMPLE_CHARACTERS, _ENTRY_CHARACTERS, _OF_A_SHAPE = 40_000, 4_000, 3
_FIRST_BITS, _LATER_BITS = 1.5, 2.0  # For choosing one of several occurrences.
# Where entries have named fields, reading their text instead is the less plain way.
_PATH_BITS, BY_TEXT_BITS = 1.0, 1.5
_BETWEEN = "\n\0\n"  # Entries.
_DIGITS = re.compile(r"\d+")
_SPACED = r"[^\W\u0e00-\u1dff\u2e80-\uffff]"  # In a word of a script that has spaces.
_VALUE = in_python(
    rf"{regexes.ADDRESS}|(?<!{_SPACED})(?<!\.)(?:{regexes.SIZE}|{regexes.DURATION}"
    rf"|{regexes.AMOUNT}(?!{_SPACED}|:|-\d))"
    rf"|{_SPACED}+(?:(?:[-.@+]{{1,2}}|(?<=\d)[:/](?=\d)){_SPACED}+)*|[^\W\x00-\u0dff]+"
)
_AROUND = re.compile(r"[\W_]{0,4}(?:[^\W\d_]{1,20}|\d|)")


class _Texts:
    """Some entries, joined so that an expression searches them in one call."""

    def __init__(self, corpus: Corpus, entries: Sequence[int]) -> None:
        self.entries = list(entries)
        texts = [corpus.texts[at][:_ENTRY_CHARACTERS] for at in entries]
        self._text = _BETWEEN.join(texts)
        self._starts = list(accumulate(len(text) + len(_BETWEEN) for text in texts))
        self.find = functools.cache(self._find)
        self.paths = defaultdict[tuple[str, ...], list[tuple[int, str]]](list)
        for at, fields in enumerate(corpus.fields_of(entries) if corpus.has_fields else ()):
            for path, value in flattened(_decoded(fields)):
                self.paths[path] += [(at, value)] * bool(value)

    def _find(self, regex: str) -> dict[int, list[str]]:
        found = defaultdict[int, list[str]](list)
        for one in _compiled(regex).finditer(self._text):
            if "\0" not in one[0]:
                found[bisect_right(self._starts, one.start(1))].append(one[1])
        return found


class Fields:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, alike = corpus, defaultdict[str, list[int]](list)
        for at, text in enumerate(corpus.texts):
            alike[_DIGITS.sub("0", text[:_ENTRY_CHARACTERS])].append(at)
        self.shapes = list(alike.values())  # The entries that differ only in their digits.
        self._shape_of = np.zeros(len(corpus.texts), np.intp)
        for number, own in enumerate(self.shapes):
            self._shape_of[own] = number
        self._sample = _Texts(corpus, self._sampled())
        self.values: dict[str, list[str]] = {}  # Some of each field's, by its SQL.
        self.sized = functools.cache(lambda field: list(sized(field, self.values[field.value])))
        self._at = functools.cache(self._fields_at)
        self._spots = functools.cache(self._spots_in)

    def holding(self, places: Sequence[Sequence[Occurrence]], costs: Costs) -> list[Field]:
        """Describe known values. Each label gives some places where its own stands."""
        spots, labels = defaultdict[Hashable, dict[Hashable, Occurrence]](dict), Counter[Hashable]()
        for own in places:
            keys = {self._surroundings(one): one for one in reversed(own[:_MAX_LOOKED_AT])}
            labels.update(reversed(keys))
            for key, one in keys.items():
                value = self._corpus.texts[one.entry][one.start : one.end]
                spots[key].setdefault((len(value.split()), re.sub(r"\w", "", value)), one)
        chosen = [
            x for key, _ in labels.most_common(_MAX_SPOTS) for x in [*spots[key].values()][:3]
        ]
        return self._distinct(chosen, costs, is_thorough=True)

    def varying(self, focuses: Iterable[np.ndarray], costs: Costs) -> list[Field]:
        """Describe the commonest places of values, and of words that differ, in each focus."""
        chosen = list[Occurrence]()
        for entries in focuses:
            counts = Counter(self._shape_of[entries].tolist()).most_common(_MAX_LOOKED_AT)
            uses, words = Counter[Hashable](), defaultdict[Hashable, dict[str, Occurrence]](dict)
            for shape, count in counts:
                for key, text, one in self._spots(self.shapes[shape][0]):
                    uses[key] += count
                    words[key].setdefault(text, one)
            ranked = [words[key] for key, _ in uses.most_common()]
            values = [own for own in ranked if not next(iter(own)).isalpha()][:_MAX_VALUE_SPOTS]
            names = [own for own in ranked if len(own) > 1 and next(iter(own)).isalpha()]
            chosen += [next(iter(own.values())) for own in [*values, *names[:_MAX_WORD_SPOTS]]]
        return self._distinct(list(dict.fromkeys(chosen)), costs, is_thorough=False)

    def _distinct(
        self, spots: Sequence[Occurrence], costs: Costs, *, is_thorough: bool
    ) -> list[Field]:
        """A field of JSON, logfmt or a header stands for any expression that finds the same."""
        unseen = {one.entry for one in spots}.difference(self._sample.entries)
        samples = [self._sample, *([_Texts(self._corpus, sorted(unseen))] if is_thorough else [])]
        shortest = dict[Hashable, Field]()
        commonest = Counter(
            {path: len(own) for one in samples[::-1] for path, own in one.paths.items()}
        )
        for path, _ in commonest.most_common(_MAX_PATHS):
            field = _by_path(path)
            self._note(shortest, field, [tuple(one.paths.get(path, ())) for one in samples], costs)
        candidates = {one: None for spot in spots for one in self._at(spot, is_thorough)}
        for field, found in sorted(
            (one for expression, rank in candidates for one in _ranked(expression, rank, samples)),
            key=lambda one: costs.field(one[0]),
        ):
            self._note(shortest, field, found, None)
        return sorted(dict.fromkeys(shortest.values()), key=costs.field)

    def _note(
        self, known: dict[Hashable, Field], field: Field, found: list[Found], costs: Costs | None
    ) -> None:
        key = tuple(found) if any(found) and not costs else (tuple(found), field)
        if costs:  # Two paths may agree by chance, so both stay.
            known.setdefault(tuple(found), field)
        if known.setdefault(key, field) is field:
            self.values.setdefault(field.value, [value for own in found for _, value in own])

    def _fields_at(
        self, spot: Occurrence, is_thorough: bool
    ) -> list[tuple[Expression, tuple[int, int]]]:
        """Return each expression that finds this value, as which of how many in its entry."""
        text, found = self._corpus.texts[spot.entry], []
        text = text[: max(_ENTRY_CHARACTERS, spot.end + _ENTRY_CHARACTERS)]
        for one in expressions(text, spot.start, spot.end, is_thorough=is_thorough):
            one = one._replace(bits=one.bits + BY_TEXT_BITS * self._corpus.has_fields)
            spans = [
                (x.start(1), x.start(1) + len(x[1].rstrip()))
                for x in _compiled(one.regex).finditer(text)
            ]
            if spot[1:] in spans:
                found.append((one, (spans.index(spot[1:]), len(spans))))
        return found

    def _spots_in(self, entry: int) -> list[tuple[Hashable, str, Occurrence]]:
        text, spots = (
            self._corpus.texts[entry][:_ENTRY_CHARACTERS],
            list[tuple[Hashable, str, Occurrence]](),
        )
        for one in _VALUE.finditer(text):
            spot = Occurrence(entry, one.start(), one.start() + len(value := one[0].rstrip()))
            shape = (
                "" if value.isalpha() else re.sub(r"[\d.,]+", "0", re.sub(r"[^\W\d]+", "a", value))
            )
            spots.append(((self._surroundings(spot), shape[:8]), value, spot))
        return spots

    def _surroundings(self, spot: Occurrence) -> Hashable:
        """The marks and the word on either side. All numbers are alike."""
        text = self._corpus.texts[spot.entry]
        sides = text[max(0, spot.start - 30) : spot.start][::-1], text[spot.end : spot.end + 30]
        return tuple(_DIGITS.sub("0", found[0]) for side in sides if (found := _AROUND.match(side)))

    def _sampled(self) -> list[int]:
        """Take one entry of each shape, the commonest of them first, and then more of each."""
        order = random.Random(0).sample(self.shapes, len(self.shapes))
        order.sort(key=lambda own: -len(own))
        ranked = [own[n * len(own) // _OF_A_SHAPE] for n in range(_OF_A_SHAPE) for own in order]
        ranked = list(dict.fromkeys(ranked))
        sizes = accumulate(min(len(self._corpus.texts[at]), _ENTRY_CHARACTERS) for at in ranked)
        return [at for at, size in zip(ranked, sizes, strict=True) if size <= _SAMPLE_CHARACTERS]


_compiled = functools.lru_cache(2**13)(in_python)


def _ranked(
    expression: Expression, seen: tuple[int, int], samples: Sequence[_Texts]
) -> Iterator[tuple[Field, list[Found]]]:
    """Yield the field for an entry's only occurrence, or else for one and for all of several."""
    (rank, count), regex = seen, literal(expression.regex)
    found = [one.find(expression.regex) for one in samples]
    recurs = count > 1 or any(len(own) > 1 for one in found for own in one.values())

    def variant(value: str, which: str, bits: float, own: slice) -> tuple[Field, list[Found]]:
        words = f"{which}{expression.noun} {expression.place}".strip()
        field = Field(value, words, expression.bits + bits, expression.anchors, own == slice(None))
        return field, [tuple((at, x) for at, xs in one.items() for x in xs[own]) for one in found]

    every = f"regexp_extract_all(text, {regex}, 1)"
    if recurs:
        yield variant(every, "", 0, slice(None))
    if rank == 0:
        first = f"regexp_extract(text, {regex}, 1)"
        yield variant(first, "first " * recurs, _FIRST_BITS * recurs, slice(1))
    elif rank <= _MAX_RANK:
        nth = {1: "2nd", 2: "3rd"}.get(rank, f"{rank + 1}th")
        yield variant(
            f"{every}[{rank + 1}]", f"{nth} ", _LATER_BITS + rank**0.5, slice(rank, rank + 1)
        )
    if recurs and rank == count - 1:
        yield variant(f"{every}[-1]", "last ", _LATER_BITS + 0.5, slice(-1, None))


def _by_path(path: tuple[str, ...]) -> Field:
    is_plain = all(re.fullmatch(r"\w+", key) for key in path)
    pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
    spelt = pointer if not is_plain else path[0] if len(path) == 1 else f"$.{'.'.join(path)}"
    anchors = tuple(word for word in words_of(re.sub(r"[\W_]+", " ", " ".join(path)))[-2:])
    return Field(
        f"(fields->>{literal(spelt)})", f"field {quoted('.'.join(path))}", _PATH_BITS, anchors
    )


def _decoded(fields: str | None) -> object:
    try:
        return msgspec.json.decode(fields or "{}")
    except (msgspec.DecodeError, RecursionError):
        return {}
