"""Finding the rules that explain some labels in the fewest bits.

A rule's loss is its own length, and that of each label that it gets wrong: the principle of minimum
description length. Rules are tried cheapest first, until none that is left could near the best.
"""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from relnet.data.examples import Answer
from relnet.rules import numbers
from relnet.rules.columns import key_of
from relnet.rules.learning.fields import Fields
from relnet.rules.learning.forms import Forms, Patterns
from relnet.rules.learning.labels import Label, items_of, surprisals
from relnet.rules.learning.proposals import Conditions, Proposals
from relnet.rules.learning.screening import Selection
from relnet.rules.lexer import hashes
from relnet.rules.pricing import Pricing
from relnet.rules.rule import Field, Form, Order, Rule
from relnet.rules.running import Result, run, select
from relnet.rules.table import Table

RIVAL_BITS = 3.5  # A rule whose loss is this much above the best is not worth keeping.
FEW_LABELS = 3  # With fewer, a search is slow to rule anything out, and proves little.
WRONG_LABEL_BITS = 3.3  # One label in ten is expected to be wrong.

_MAX_FITS, _MAX_FORMS = 200, 3
# Effort is counted, not timed, so that every machine learns the same rules.
_MAX_TRIES, _TRIES_A_LABEL = 12_000, 2_500  # In one search.
_MAX_TRIES_IN_ALL, _MAX_TRIES_FOR_FEW = 150_000, 60_000
_CELLS_A_TRY, _TRIES_A_SELECTION = 100_000, 20
_ROUNDING_BITS, _BREADTH_BITS, _LACKING_BITS, _REPEATING_BITS = 2.0, 2.0, 1.0, 5.0


class Fit(NamedTuple):
    rule: Rule
    price: float
    loss: float  # The price, with the bits of the labels that it gets wrong.
    wrong: tuple[Label, ...]
    shown: int  # Labels that it gives from some entries, and not for want of any.


def allowed_misses(labels: int) -> int:
    """One label in ten may be wrong on the whole, and so by chance several of one kind's."""
    return 0 if labels < FEW_LABELS else max(1, (labels + 2) // 4)


class Search:
    def __init__(self, table: Table) -> None:
        self.table, self._patterns, self._fields = table, Patterns(table), Fields(table)
        self.tries = 0.0
        self.run = functools.lru_cache(2**14)(self._run)
        self._choices = functools.cache(self._choices_of)
        self._irregularity = functools.cache(self._irregularity_of)

    def can_afford(self, labels: int) -> bool:
        """Say whether to search for a rule for this many."""
        return self.tries <= (_MAX_TRIES_IN_ALL if labels >= FEW_LABELS else _MAX_TRIES_FOR_FEW)

    def find(self, labels: Sequence[Label], pricing: Pricing) -> list[Fit]:
        """Return the best rules, best first."""
        screened = heapq.nsmallest(_MAX_FITS, self._screened(labels, pricing), lambda one: one[0])
        fits, limit = list[Fit](), math.inf
        for least_loss, rule in screened:
            if least_loss > limit:
                break
            fits += self.rank([rule], labels, pricing)
            limit = min(limit, fits[-1].loss + RIVAL_BITS) if fits else limit
        return sorted(fits, key=lambda fit: fit.loss)

    def rank(self, rules: Sequence[Rule], labels: Sequence[Label], pricing: Pricing) -> list[Fit]:
        """Run these rules, and return those that get few enough labels wrong."""
        fits = (self.fit(rule, labels, pricing) for rule in dict.fromkeys(rules))
        kept = (fit for fit in fits if fit.shown and len(fit.wrong) <= allowed_misses(len(labels)))
        return sorted({fit.rule: fit for fit in kept}.values(), key=lambda fit: fit.loss)

    def fit(self, rule: Rule, labels: Sequence[Label], pricing: Pricing) -> Fit:
        """Settle how the rule rounds, what it says of no match, and the order of its lists."""
        costs = surprisals(labels) + WRONG_LABEL_BITS
        price = pricing.rule(rule) + self._breadth(rule.conditions, labels)
        price += sum(self._irregularity(rule.form, f) for f in {rule.field, rule.by} if f)
        if rule.operator == "any":  # Its answers are a part of it, and may be long to spell.
            price += sum({label.items: label.bits - 1 for label in labels}.values())
        fits = []
        for variant, bits in _variants(rule):
            results = [self.run(variant, label) for label in labels]
            empty = _empty(variant, labels, results)
            answers = [result.answer if len(result.entries) else empty for result in results]
            lexer, pairs = self.table.lexer, list(zip(labels, answers, strict=True))
            right = np.array([label.is_given_by(answer, lexer) for label, answer in pairs])
            shown = sum(bool(len(r.entries)) for r, ok in zip(results, right, strict=True) if ok)
            loss = price + bits + costs[~right].sum()
            in_order = sum(items_of(answer, lexer) == x.items for x, answer in pairs)
            wrong = tuple(label for label, ok in zip(labels, right, strict=True) if not ok)
            fits.append((-in_order, Fit(replace(variant, empty=empty), price, loss, wrong, shown)))
            if in_order == len(labels):
                break
        return min(fits, key=lambda one: (one[1].loss, one[0]))[1]

    def _run(self, rule: Rule, label: Label) -> Result:
        """Keep only what learning reads, since thousands of results are cached."""
        result = run(rule, self.table, label.entries, label.blanks)
        return Result(result.answer, result.entries[:1].copy(), skipped=result.skipped)

    def _breadth(self, conditions: Conditions, labels: Sequence[Label]) -> float:
        """A question's value is likelier to come from a field that has few values than many."""
        fields = [(c.field, c.blank) for c in conditions if c.comparison == "="]
        choices = [np.mean([self._choices(f, x, blank) for x in labels]) for f, blank in fields]
        return _BREADTH_BITS * float(sum(choices))

    def _choices_of(self, field: Field | None, label: Label, blank: int) -> float:
        """Return the bits that it takes to pick the blank's value, as a share of the most."""
        table, part = self.table, label.blanks[blank]
        words = table.words[table.firsts[label.entries.start] : table.firsts[label.entries.stop]]
        if field is None or part.precision:
            return 1
        keys = table.column(Form(), field).within(label.entries).keys
        if key_of(hashes(part.words)) not in keys:
            return 1
        return math.log(len(np.unique(keys))) / math.log(len(words) + 1)

    def _irregularity_of(self, form: Form, field: Field) -> float:
        """A field should occur in each entry of the form, and once."""
        entries = self.table.column(form, field).entries
        holders = 1 + np.count_nonzero(np.diff(entries))
        lacking = 1 - holders / max(1, self.table.passing(form).sum())
        repeating = min(1, math.log2(max(1, len(entries)) / holders))
        return float(_LACKING_BITS * lacking + _REPEATING_BITS * repeating)

    def _screened(self, labels: Sequence[Label], pricing: Pricing) -> Iterator[tuple[float, Rule]]:
        labels = sorted(labels, key=lambda label: -label.bits)  # So that most rules fail at once.
        allowed, bits = allowed_misses(len(labels)), surprisals(labels)
        proposals = Proposals(self.table, self._patterns, self._fields, labels, pricing, allowed)
        if not (outcomes := list(proposals.outcomes())):
            return
        if not (groups := self._grouped(proposals.conditions(), labels)):
            return
        forms, selections = Forms(self._patterns, pricing), dict[int, Selection]()
        prices = [pricing.outcome(outcome) for outcome in outcomes]
        price = {
            c: pricing.conditions(c) + self._breadth(c, labels) for _, own in groups for c in own
        }
        bounds = np.add.outer([min(map(price.__getitem__, own)) for _, own in groups], prices)
        limit, budget = (
            bits.sum() + RIVAL_BITS,
            self.tries + min(_MAX_TRIES, _TRIES_A_LABEL * len(labels)),
        )
        for flat in bounds.argsort(None, kind="stable").tolist():
            group, outcome = divmod(flat, len(outcomes))
            if bounds[group, outcome] + forms.least_bits > limit or self.tries > budget:
                return
            entries, conditions = groups[group]
            if group not in selections:
                selections[group] = Selection(self.table, forms, labels, entries)
                self.tries += _TRIES_A_SELECTION
            selection = selections[group]
            wrong_LC = selection.misses(outcomes[outcome], allowed)
            self.tries, selection.cells = self.tries + 1 + selection.cells / _CELLS_A_TRY, 0
            if wrong_LC is None:
                continue
            screen = selection.screen
            missed = np.where(
                wrong_LC.sum(0) > allowed, np.inf, (bits + WRONG_LABEL_BITS) @ wrong_LC
            )
            losses = screen.bits_F + missed[screen.classes_F] + prices[outcome]
            for at in losses.argsort(kind="stable")[:_MAX_FORMS]:
                for own in conditions:
                    if (loss := losses[at] + price[own]) <= limit:
                        form = forms.form(screen.patterns_F2[at])
                        rule = replace(outcomes[outcome], form=form, conditions=own)
                        yield loss, rule
                        if loss + RIVAL_BITS < limit:
                            fit = self.fit(rule, labels, pricing)
                            limit = min(limit, fit.loss + RIVAL_BITS) if fit.shown else limit

    def _grouped(
        self, conditions: Sequence[Conditions], labels: Sequence[Label]
    ) -> list[tuple[list[np.ndarray], list[Conditions]]]:
        """Conditions that keep the same entries are tried once. The two cheapest stand for all."""
        groups: dict[int, tuple[list[np.ndarray], list[Conditions]]] = {}
        needed = max(1, sum(x.may_mean_none(False) is False for x in labels) - len(labels) // 4 - 1)
        for own in conditions:
            kept = (select(Form(), own, self.table, x.entries, x.blanks) for x in labels)
            entries = [
                (label.entries.start + np.flatnonzero(mask)).astype(np.int32)
                for label, mask in zip(labels, kept, strict=True)
            ]
            if sum(len(some) > 0 for some in entries) >= needed:
                key = hash(tuple(some.tobytes() for some in entries))
                alike = groups.setdefault(key, (entries, []))[1]
                alike += [own] * (len(alike) < 2)
        return list(groups.values())


def _variants(rule: Rule) -> Iterator[tuple[Rule, float]]:
    """A number is exact unless the labels show that it is rounded."""
    if rule.operator == "list":
        yield from ((replace(rule, order=order), 0) for order in get_args(Order))
    elif (
        rule.style.places is None
        or rule.style.pads
        or rule.operator in ("mean", "count", "distinct")
    ):
        yield rule, 0
    else:
        yield replace(rule, style=replace(rule.style, places=None)), 0
        yield rule, _ROUNDING_BITS


def _empty(rule: Rule, labels: Sequence[Label], results: Sequence[Result]) -> Answer:
    if rule.operator == "any":
        return rule.empty
    shown = Counter(
        label.example.answer
        for label, result in zip(labels, results, strict=True)
        if not len(result.entries) and label.may_mean_none(rule.quotes)
    )
    if shown:
        return shown.most_common(1)[0][0]
    if rule.empty or rule.operator not in ("count", "distinct", "sum"):
        return rule.empty
    return (numbers.write(numbers.exact(0), rule.style),)
