"""The conditions, and the things to do with entries, that might explain some labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from msgspec.structs import replace

from relnet.rules import numbers
from relnet.rules.learning.fields import Fields
from relnet.rules.learning.forms import Patterns
from relnet.rules.learning.labels import Label
from relnet.rules.pricing import Pricing
from relnet.rules.rule import Comparison, Condition, Field, Form, Operator, Rule, Style, Test
from relnet.rules.table import Table
from relnet.text.values import TIME_KINDS

Conditions = tuple[Condition, ...]

_MAX_CONDITIONS, _MAX_FIELDS, _MAX_QUOTED, _MAX_BY = 300, 150, 40, 30
_MAX_PER_BLANK = 20  # Where there are several blanks.
_ORDERINGS: tuple[Comparison, ...] = (">", "<", ">=", "<=")
_RANGES: tuple[tuple[Comparison, Comparison], ...] = ((">=", "<="), (">=", "<"), (">", "<"))
_ON_SIZES: tuple[Operator, ...] = ("sum", "greatest", "least", "mean", "duration")
_QUOTING: tuple[Operator, ...] = ("list", "last", "first", "commonest")
_EXTREMES: tuple[Operator, ...] = ("greatest", "least")


class Proposals:
    """`misses` is how many of the labels may be wrong."""

    def __init__(
        self,
        table: Table,
        patterns: Patterns,
        fields: Fields,
        labels: Sequence[Label],
        pricing: Pricing,
        misses: int,
    ) -> None:
        self._table, self._patterns, self._fields = table, patterns, fields
        self._labels, self._pricing, self._misses = labels, pricing, misses
        self._blanks = range(len(labels[0].blanks))

    def conditions(self) -> list[Conditions]:
        """Return ways to use every blank, cheapest first."""
        price = self._pricing.conditions
        each = [sorted(self._on(blank), key=lambda one: price([one])) for blank in self._blanks]
        if len(each) > 1:
            each = [own[:_MAX_PER_BLANK] for own in each]
        found: list[Conditions] = list(product(*each))
        for low in self._blanks[:-1]:
            for ends in self._ranges(low):
                found += [(*rest, *ends) for rest in product(*each[:low], *each[low + 2 :])]
        return sorted(dict.fromkeys(found), key=price)[:_MAX_CONDITIONS]

    def outcomes(self) -> Iterator[Rule]:
        """Yield rules that lack only their form and their conditions."""
        labels, mark = self._labels, self._table.lexer.mark
        written = [label.number for label in labels if label.number]
        if self._are_most(sum(bool(x.number) or x.may_mean_none(False) for x in labels), written):
            style = numbers.common_style(written, mark)
            if not style.places and not style.clock:
                counted = replace(style, unit="")
                yield Rule("count", style=counted)
                for field in self._varying:
                    yield Rule("distinct", field=field, style=counted)
                    if field.rank is None:
                        yield Rule("count", field=field, style=counted)
            for field, own in (one for f in self._sized for one in self._measures(f, style)):
                for operator in ("duration",) if self._is_time(field) else _ON_SIZES:
                    yield Rule(operator, field=field, style=own)
        quoted = [label for label in labels if label.places]
        if self._are_most(sum(bool(x.places) or x.may_mean_none(True) for x in labels), quoted):
            yield from self._quoting(quoted)
        answers = Counter(x.example.answer for x in labels if not x.number).most_common(2)
        if len(answers) == 2 and self._are_most(sum(count for _, count in answers), answers):
            for (yes, _), (no, _) in (answers, answers[::-1]):
                if len(yes) == 1:
                    yield Rule("any", yes=yes, empty=no)

    def _are_most(self, count: int, shown: Sequence[object]) -> bool:
        return bool(shown) and count >= len(self._labels) - self._misses

    def _quoting(self, quoted: Sequence[Label]) -> Iterator[Rule]:
        places = [
            [
                (self._near_blanks(x, at), len(item))
                for at, item in zip(x.places, x.items, strict=True)
            ]
            for x in quoted
        ]
        fields = self._fields.distinct(self._fields.holding(places), self._pricing)
        needed = max(1, sum(not x.may_mean_none(True) for x in quoted) - self._misses)
        fields = [f for f in fields if sum(self._holds(f, x) for x in quoted) >= needed]
        are_lists = sum(len(label.keys) > 1 for label in quoted) > self._misses
        for field in fields[:_MAX_QUOTED]:
            for operator in _QUOTING[: 1 if are_lists else None]:
                yield Rule(operator, field=field)
            sizes = [] if are_lists else [field, *self._sized[:_MAX_BY]]
            for by, operator in product(dict.fromkeys(sizes), _EXTREMES):
                if self._has_sizes(by) and not self._is_time(by):
                    yield Rule(operator, field=field, by=by)

    def _holds(self, field: Field, label: Label) -> bool:
        keys = self._table.column(Form(), field).within(label.entries).keys
        return all(key in keys for key in label.keys)

    def _near_blanks(self, label: Label, at: np.ndarray) -> np.ndarray:
        """Prefer the tokens that share an entry with what the question names."""
        for blank in label.blanks:
            entries = self._table.having(blank.words, label.entries)
            if len(near := at[np.isin(self._table.entry[at], entries)]):
                at = near
        return at

    def _on(self, blank: int) -> Iterator[Condition]:
        parts = [label.blanks[blank] for label in self._labels]
        if parts[0].kind in TIME_KINDS:
            yield from (Condition(blank, "=", field) for field in self._compared(blank))
        found = [
            [(self._table.places(part.words, label.entries), len(part.words))]
            for part, label in zip(parts, self._labels, strict=True)
        ]
        if any(len(at) for ((at, _),) in found):
            yield Condition(blank)
            fields = self._fields.distinct(self._fields.holding(found), self._pricing)
            yield from (Condition(blank, "=", field) for field in fields)
        for field, comparison in product(self._compared(blank), _ORDERINGS):
            yield Condition(blank, comparison, field)

    def _ranges(self, low: int) -> Iterator[Conditions]:
        for field in self._compared(low) if self._compared(low + 1) else ():
            for above, below in _RANGES:
                yield Condition(low, above, field), Condition(low + 1, below, field)

    def _compared(self, blank: int) -> list[Field]:
        """Return the fields whose sizes the blank's could be compared with."""
        parts = [label.blanks[blank] for label in self._labels]
        if any(part.size is None for part in parts):
            return []
        if parts[0].kind in TIME_KINDS:
            starts = ((Test(0, "kind", str(kind)),) for kind in TIME_KINDS)
            times = [Field(start, rank=rank) for start in starts for rank in (None, 0, -1)]
            times += filter(self._is_time, self._sized)
            return list(filter(self._has_sizes, self._fields.distinct(times, self._pricing)))
        unit = next((part.unit for part in parts if part.unit), "")
        fields = (field for field in self._sized if not self._is_time(field))
        variants = (own for field in fields for own in self._measures(field, Style(unit)))
        return list(dict.fromkeys(f if unit else replace(f, unit=s.unit) for f, s in variants))

    def _measures(self, field: Field, style: Style) -> Iterator[tuple[Field, Style]]:
        """Yield the units that the field might be in, each with one that the labels might be in."""
        units = self._units(field)
        if self._is_time(field):
            asked = [style.unit] if style.unit or style.clock else ["", "min", "ms", "h"]
            pairs = [("", unit) for unit in asked]
        elif units:
            pairs = [("", unit) for unit in ([style.unit] if style.unit else [*units, ""])]
        else:
            pairs = [(own, style.unit) for own in (style.unit, "", "ms") if style.unit or not own]
        seen = set()
        for own, unit in pairs:
            worths = {numbers.worth(name) for name in (unit, *(units or [own]))}
            has_kilo = any(numbers.worth(u) != numbers.worth(u, True) for u in (unit, *units))
            for is_binary in (False, True) if has_kilo and len(worths) > 1 else (False,):
                if (key := (numbers.worth(own), numbers.worth(unit), is_binary)) not in seen:
                    seen.add(key)
                    yield replace(field, unit=own, is_binary=is_binary), replace(style, unit=unit)

    def _units(self, field: Field) -> list[str]:
        """Return the units that follow the field, if most of its occurrences have one."""
        at = self._table.locate(field)[0]
        worths = self._table.units(at)
        at, worths, total = at[worths > 0], worths[worths > 0], len(at)
        _, firsts, counts = np.unique(worths, return_index=True, return_counts=True)
        commonest = at[firsts[np.argsort(-counts, kind="stable")]]
        return [self._table.text(token + 1) for token in commonest] if 2 * len(at) > total else []

    @cached_property
    def _varying(self) -> list[Field]:
        """Look at entries with the blanks, at those with the question's words, and then at all."""
        table, everything = self._table, np.arange(len(self._table))
        named = [table.having(b.words, x.entries) for x in self._labels for b in x.blanks]
        related = [
            table.entry[table.find((word,))]
            for word in self._patterns.vocabulary
            if self._pricing.relevance(word.value) > 0.5
        ]
        focuses = [np.concatenate([everything[:0], *named]), *related, everything]
        fields = (
            field for entries in focuses if len(entries) for field in self._fields.varying(entries)
        )
        return self._fields.distinct(fields, self._pricing)[: 2 * _MAX_FIELDS]

    @cached_property
    def _sized(self) -> list[Field]:
        return [f for f in self._varying if not f.until and self._has_sizes(f)][:_MAX_FIELDS]

    def _has_sizes(self, field: Field) -> bool:
        sizes = self._table.column(Form(), field).sizes
        return bool(len(sizes) and np.isnan(sizes).mean() < 0.5)

    def _is_time(self, field: Field) -> bool:
        at = self._table.locate(field)[0][:1]
        return bool(len(at)) and self._table.lexer.kinds[self._table.kinds[at[0]]] in TIME_KINDS
