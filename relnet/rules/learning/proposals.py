"""The conditions, and the things to do with entries, that might explain some labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise, product
from typing import get_args

import numpy as np
from msgspec.structs import replace

from relnet.rules.learning import measures
from relnet.rules.learning.corpus import Corpus, Occurrence
from relnet.rules.learning.costs import Costs
from relnet.rules.learning.fields import Fields
from relnet.rules.learning.forms import Forms, Phrases, constants
from relnet.rules.learning.labels import Label, common_style
from relnet.rules.learning.program import (
    ENTRY_TIME,
    Condition,
    Field,
    Folds,
    Operator,
    Program,
    Style,
)

Conditions = tuple[Condition, ...]

_MAX_CONDITIONS, _MAX_FIELDS, _MAX_QUOTED, _MAX_BY = 300, 100, 30, 20
_MAX_PER_SLOT = 20  # Where there are several slots.
_MAX_BASES, _MAX_IDS, _MAX_ENDS = 8, 6, 8
_ORDERINGS = ((">",), ("<",), (">=",), ("<=",))
_RANGES = ((">=", "<="), (">=", "<"), (">", "<"))
_ON_SIZES: tuple[Operator, ...] = ("sum", "greatest", "least", "mean", "duration")
_QUOTING: tuple[Operator, ...] = ("list", "last", "first", "commonest")
_EXTREMES: tuple[Operator, ...] = ("greatest", "least")
_WEIGHED = ("count", "share", "sum", "mean", "commonest")
_RANK = re.compile(r"[^\W\d]{0,3}(\d{1,2}(?:\.\d+)?)[^\W\d]{0,4}%?")  # Such as p95, 95th or 5.


class Proposals:
    """`misses` is how many of the labels may be wrong."""

    def __init__(
        self,
        corpus: Corpus,
        phrases: Phrases,
        fields: Fields,
        labels: Sequence[Label],
        costs: Costs,
        misses: int,
    ) -> None:
        self._corpus, self._phrases, self._fields = corpus, phrases, fields
        self._labels, self._costs, self._misses = labels, costs, misses
        self._slots = range(len(labels[0].values))

    @cached_property
    def forms(self) -> Forms:
        own = constants(self._corpus, self._fields, self._varying, self._costs)
        found = chain(self._phrases.for_question(self._costs), own)
        return Forms(found, self._costs, len(self._corpus.texts))

    def conditions(self, without: int | None) -> list[Conditions]:
        """Return ways to use every slot but one that the outcome takes, shortest first."""
        slots, cost = [one for one in self._slots if one != without], self._costs.conditions
        each = [self._on_each[slot][: _MAX_PER_SLOT if len(slots) > 1 else None] for slot in slots]
        found: list[Conditions] = list(product(*each))
        for at, (low, high) in enumerate(pairwise(slots)):
            for ends in self._compared((low, high), _RANGES):
                found += [(*rest, ends) for rest in product(*each[:at], *each[at + 2 :])]
        return sorted(found, key=cost)[:_MAX_CONDITIONS]

    def outcomes(self) -> Iterator[Program]:
        """Yield programs that lack only their form and their conditions."""
        folds = get_args(Folds) if self._corpus.repeats.max(initial=1) > 1 else ("each",)
        for one in self._outcomes():
            yield from (
                replace(one, folds=own) for own in folds[: None if one.operator in _WEIGHED else 1]
            )

    def _outcomes(self) -> Iterator[Program]:
        labels = self._labels
        numbers = [label.number for label in labels if label.number]
        if self._are_most(sum(bool(x.number) or x.may_mean_none(False) for x in labels), numbers):
            yield from self._numeric(common_style(numbers), max(one.size for one in numbers))
        quoted = [label for label in labels if label.places]
        if self._are_most(sum(bool(x.places) or x.may_mean_none(True) for x in labels), quoted):
            yield from self._quoting(quoted)
        answers = Counter(x.example.answer for x in labels if not x.number).most_common(2)
        if len(answers) == 2 and self._are_most(sum(count for _, count in answers), answers):
            for (yes, _), (no, _) in (answers, answers[::-1]):
                if len(yes) == 1:
                    yield Program("any", yes=yes, empty=no)

    def _are_most(self, count: int, shown: Sequence[object]) -> bool:
        return bool(shown) and count >= len(self._labels) - self._misses

    def _numeric(self, style: Style, largest: float) -> Iterator[Program]:
        if not style.places and not style.clock:
            yield Program("count", style=style)
            for field in self._varying:
                yield Program("distinct", field=field, style=style)
                yield from [Program("count", field=field, style=style)] * field.is_many
            yield from (
                Program("count", field=x, style=style) for x in self._paired(self._varying, True)
            )
        if largest <= 100 and (style.places or "%" in style.suffix or not self._slots[1:]):
            yield from self._shares(style, largest)
        timed = [ENTRY_TIME, *self._paired(self._varying, False)] if self._has_times else []
        for field in [*timed, *self._sized]:
            for divisor in (
                [1.0]
                if style.clock
                else measures.divisors(field, self._values(field), style.suffix.strip())
            ):
                own = replace(style, divisor=divisor)
                operators = ("duration",) if field.time else _ON_SIZES[: 4 if field.end else None]
                yield from (Program(operator, field=field, style=own) for operator in operators)
                for (rank, slot), interpolates in (
                    product(self._percentiles, (False, True)) if not field.time else ()
                ):
                    yield Program(
                        "percentile",
                        field=field,
                        style=own,
                        rank=rank,
                        slot=slot,
                        interpolates=interpolates,
                    )

    def _shares(self, style: Style, largest: float) -> Iterator[Program]:
        related = [one for one in self.forms.predicates[1:] if self._costs.predicate(one) < 1]
        divisors = [0.01] + [1] * (largest <= 1 and "%" not in style.suffix)
        for base, divisor, is_of_asked in product(
            [None, *related[:_MAX_BASES]], divisors, (True, False)[: 1 + bool(self._slots)]
        ):
            own = replace(style, divisor=divisor)
            yield Program("share", style=own, base=base, is_share_of_asked=is_of_asked)

    @cached_property
    def _percentiles(self) -> list[tuple[float, int | None]]:
        """The median, any that the wording names, and any that a slot gives."""
        named = [
            float(one[1]) / 100
            for word in sorted(self._costs.words)
            if (one := _RANK.fullmatch(word))
        ]
        return [
            *((rank, None) for rank in dict.fromkeys([0.5, *named])),
            *((1, at) for at in self._rank_slots),
        ]

    @cached_property
    def _rank_slots(self) -> list[int]:
        return [
            at
            for at in self._slots
            if all(_RANK.fullmatch(x.values[at].text) for x in self._labels)
        ]

    def _quoting(self, quoted: Sequence[Label]) -> Iterator[Program]:
        places = [
            [x for own in label.places[:5] for x in self._near_values(label, own)]
            for label in quoted
        ]
        needed = max(1, sum(not x.may_mean_none(True) for x in quoted) - self._misses)
        held = self._fields.holding(places, self._costs)[:_MAX_FIELDS]
        fields = [f for f in held if sum(self._holds(f, x) for x in quoted) >= needed][:_MAX_QUOTED]
        are_lists = sum(len(label.keys) > 1 for label in quoted) > self._misses
        longest = Counter(len(label.keys) for label in quoted).most_common(1)[0][0]
        counts = [(n, None) for n in {longest, max(len(label.keys) for label in quoted)}]
        sizes = [one for one in self._sized if not (one.time or one.is_many)][:_MAX_BY]
        for field in fields:
            yield from (Program(one, field=field) for one in _QUOTING[: 1 if are_lists else 3])
            for (rank, slot), by in product(
                [*counts, *((1, at) for at in self._rank_slots)], [None, *sizes[: _MAX_BY // 2]]
            ):
                yield Program("commonest", field=field, by=by, rank=rank, slot=slot)
            own = [one for one in self._fields.sized(field) if not one.time]
            for by, operator in product([] if are_lists else [*own, *sizes], _EXTREMES):
                yield Program(operator, field=by if by.value == field.value else field, by=by)
        for field in self._paired(fields, True):
            yield from (Program(one, field=field) for one in _QUOTING[: 1 if are_lists else 3])
        for field in self._paired(fields, False) if self._has_times and not are_lists else ():
            yield from (Program(operator, field=field, by=field) for operator in _EXTREMES)

    def _paired(self, fields: Sequence[Field], is_open: bool) -> Iterator[Field]:
        """Yield ids that recur, each with the predicates that often mark an id's last entry."""
        passages, found = list(dict.fromkeys(x.passage for x in self._labels))[:4], 0
        for field in fields[:_MAX_FIELDS]:
            if field.is_many or len(set(self._values(field))) < 4 or found >= _MAX_IDS:
                continue
            lasts, firsts = [], []
            for column in (self._corpus.column(field, one) for one in passages):
                _, first, counts = np.unique(column.keys, return_index=True, return_counts=True)
                last = len(column.keys) - 1 - np.unique(column.keys[::-1], return_index=True)[1]
                firsts += column.entries[first[counts > 1]].tolist()
                lasts += column.entries[last[counts > 1]].tolist()
            if len(lasts) < 3 * len(passages):
                continue
            ending, starting = (self.forms.having(np.array(own)).mean(1) for own in (lasts, firsts))
            likely = np.flatnonzero((ending >= 0.15) & (ending > 3 * starting)).tolist()
            found += bool(likely)
            for at in likely[:_MAX_ENDS]:
                yield replace(field, end=self.forms.predicates[at], is_open=is_open)

    def _holds(self, field: Field, label: Label) -> bool:
        keys = self._corpus.column(field, label.passage).keys
        return all(key in keys for key in label.keys)

    def _near_values(self, label: Label, places: Sequence[Occurrence]) -> Sequence[Occurrence]:
        """Prefer the places that share an entry with what the question names."""
        for value in label.values:
            entries = {one.entry for one in label.passage.find(value.text)}
            places = [one for one in places if one.entry in entries] or places
        return places

    @cached_property
    def _on_each(self) -> list[list[Condition]]:
        return [
            sorted(self._on(at), key=lambda x: self._costs.conditions([x])) for at in self._slots
        ]

    def _on(self, slot: int) -> Iterator[Condition]:
        values = [label.values[slot] for label in self._labels]
        found = [label.passage.find(label.values[slot].text) for label in self._labels]
        if any(found):
            yield Condition((slot,))
            held = self._fields.holding(found, self._costs)[:_MAX_FIELDS]
            yield from (Condition((slot,), field=field) for field in held)
        if all(re.fullmatch(r"(?i)\d+x{1,3}", one.text) for one in values):
            codes = (one for one in self._varying if all(map(str.isdigit, self._values(one))))
            yield from (Condition((slot,), ("LIKE",), field) for field in codes)
        yield from self._compared((slot,), [*_ORDERINGS, *[("=",)] * bool(values[0].time)])

    def _compared(
        self, slots: tuple[int, ...], ways: Sequence[tuple[str, ...]]
    ) -> Iterator[Condition]:
        """Yield the comparisons of these slots with each field that has a size or a time."""
        values = [label.values[slot] for label in self._labels for slot in slots]
        if all(one.time for one in values):
            others = [one for one in self._sized if one.time][:2]
            fields = [ENTRY_TIME] * self._has_times + others
            yield from (Condition(slots, way, field) for field, way in product(fields, ways))
        elif all(one.kind in ("number", "amount", "size", "duration") for one in values):
            texts = [one.text for one in values]
            for field in (one for one in self._sized if not one.time):
                sizes = measures.asked_sizes(field, self._values(field), texts)
                yield from (Condition(slots, way, field, x) for x, way in product(sizes, ways))

    def _values(self, field: Field) -> list[str]:
        return self._fields.values.get(field.value, [])

    @cached_property
    def _has_times(self) -> bool:
        return all(label.passage.table.has_stamps for label in self._labels[:3])

    @cached_property
    def _varying(self) -> list[Field]:
        """Look at entries with the question's values, at those with its words, and then at all."""
        count, labels = len(self._corpus.texts), self._labels
        named = [
            one.entry for x in labels for value in x.values for one in x.passage.find(value.text)
        ]
        words = [one for one in self._phrases.vocabulary if self._costs.relevance(one) > 0.5][:6]
        masks = (
            np.unpackbits(self._phrases.alone(x)[1], count=count, bitorder="little") for x in words
        )
        focuses = [np.array(named, np.intp), *map(np.flatnonzero, masks), np.arange(count)]
        return self._fields.varying(focuses, self._costs)[: 2 * _MAX_FIELDS]

    @cached_property
    def _sized(self) -> list[Field]:
        found = (one for field in self._varying for one in self._fields.sized(field))
        return list(found)[:_MAX_FIELDS]
