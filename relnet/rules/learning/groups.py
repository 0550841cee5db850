"""Labels that may share a rule, with the programs that fit them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from msgspec.structs import replace

from relnet.data.examples import ExactMatch
from relnet.rules.learning import writing
from relnet.rules.learning.costs import Costs
from relnet.rules.learning.labels import Label, surprisals
from relnet.rules.learning.program import SLOT_NAMES, Order, Program
from relnet.rules.learning.search import RIVAL_BITS, Fit, Search
from relnet.rules.learning.testing import Tested, tested, with_record
from relnet.rules.learning.wordings import slots_of, wording_of
from relnet.rules.rule import Rule, Wording
from relnet.rules.running import has_form
from relnet.rules.wordings import Key

RULE_BITS = 6.0  # What having a rule at all costs, on top of its length.
PRIOR_BITS = 6.0  # How much of that is waived where all the other questions have rules.
MAX_LABELS = 16  # That one search looks at. Any others test what it found.

_SURE_BITS, _LITTLE_EVIDENCE = 8.0, 2
_MAX_RIVALS, _MAX_REFINED = 3, 20


@dataclass(frozen=True, eq=False)
class Group:
    by_wording: Mapping[Key, Sequence[Label]]
    fits: Sequence[Fit] = ()  # Best first.

    @cached_property
    def labels(self) -> list[Label]:
        return [label for own in self.by_wording.values() for label in own]

    @cached_property
    def sample(self) -> list[Label]:
        """It takes from each wording in turn, and a new answer before one that has been seen."""
        ranked = []
        for own in self.by_wording.values():
            seen: dict[object, int] = {}
            for at, label in enumerate(own):
                seen[label.items] = seen.get(label.items, 0) + 1
                ranked.append((seen[label.items], at, label))
        return [label for *_, label in sorted(ranked, key=lambda one: one[:2])[:MAX_LABELS]]

    @cached_property
    def costs(self) -> Costs:
        return Costs(word for key in self.by_wording for word in key)

    @cached_property
    def saving(self) -> float:
        """How many bits shorter the labels are with the best rule than with none."""
        if not self.fits:
            return -RULE_BITS - PRIOR_BITS
        return float(surprisals(self.sample).sum() - self.fits[0].loss - RULE_BITS)

    @cached_property
    def evidence(self) -> int:
        """Count the labels. If the commonest answer is the only one, or could be given without
        reading a value, it counts no more often than the others together."""
        ((items, same),) = Counter(label.items for label in self.labels).most_common(1)
        others = len(self.labels) - same
        is_read = self.fits and self.fits[0].program.field is not None
        is_read = is_read and not any(
            x.may_mean_none(True) for x in self.labels if x.items == items
        )
        return others + (same if others and is_read else min(same, max(1, others)))

    @property
    def is_one_sided(self) -> bool:
        """Nearly all of its labels say that there is none, as a great many rules would."""
        is_few = len(self.labels) > 2 * self.evidence and self.evidence <= _LITTLE_EVIDENCE
        return is_few and 2 * sum(x.may_mean_none(True) for x in self.labels) > len(self.labels)

    @property
    def is_sure(self) -> bool:
        return self.saving > _SURE_BITS and not self.is_one_sided

    @cached_property
    def wordings(self) -> tuple[Wording, ...]:
        slots = slots_of([label.values for label in self.labels])
        firsts = (own[0] for own in self.by_wording.values())
        return tuple(wording_of(x.example.query.question.text, x.values, slots) for x in firsts)

    def refined(self, search: Search) -> "Group":
        """Search again with labels that the best gets wrong, if the sample lacked them."""
        wrong = [x for x in self.finalists(search)[0].wrong if x not in self.sample][
            : MAX_LABELS // 2
        ]
        if not wrong:
            return self
        found = search.find([*wrong, *self.sample][:MAX_LABELS], self.costs)
        programs = dict.fromkeys(fit.program for fit in [*found[:_MAX_REFINED], *self.fits])
        fits = (
            search.fit(one, self.labels, self.costs) for one in list(programs)[: 2 * _MAX_REFINED]
        )
        best = sorted(fits, key=lambda fit: fit.loss)
        near = [fit.program for fit in best if fit.loss <= best[0].loss + RIVAL_BITS]
        return Group(self.by_wording, search.rank(near, self.sample, self.costs) or self.fits)

    def searched(self, search: Search) -> "Group":
        found = search.find(self.sample, self.costs)
        fits = {fit.program: fit for fit in [*found, *self.fits]}.values()
        return Group(self.by_wording, sorted(fits, key=lambda fit: fit.loss))

    def finalists(self, search: Search) -> list[Fit]:
        """Return the best on all of its labels, and then its rivals."""
        fits = [fit for fit in self.fits if fit.loss <= self.fits[0].loss + RIVAL_BITS]
        if len(self.labels) > MAX_LABELS:
            fits = [search.fit(fit.program, self.labels, self.costs) for fit in fits]
        best, *rest = sorted(fits, key=lambda fit: fit.loss)
        return [best, *_varied([fit for fit in rest if fit.loss <= best.loss + RIVAL_BITS], best)]

    def rule(self, fits: Sequence[Fit], search: Search, metric: ExactMatch, saving: float) -> Rule:
        """Write the best as SQL, and test that. A list takes the order that its labels have."""
        programs = [self._settled(fit.program, search) for fit in fits]
        weights = [float(2 ** (fits[0].loss - fit.loss)) for fit in fits[1:]]
        operator, best = programs[0].operator, None
        orders = get_args(Order) if operator == "list" else ("time",)
        labels = self.labels
        for order in orders:
            own = [replace(x, order=order) if x.operator == operator else x for x in programs]
            rule = writing.rule(own[0], list(zip(own[1:], weights, strict=True)), self.wordings)
            alone = replace(rule, rivals=())
            tests = [self._tested(alone, label, metric) for label in labels]
            in_order = sum(
                ExactMatch(metric.tokeniser, False).is_correct(x.result.answer, x.example)
                for x in tests
            )
            best = max(best or (-1, rule, tests), (in_order, rule, tests), key=lambda one: one[0])
            if in_order >= sum(label not in fits[0].wrong for label in labels):
                break
        assert best
        _, rule, tests = best
        unmatched = [x.example.query.story for x in tests if x.result.matches == x.result.unread]
        is_single = operator == "list" and all(len(label.items) <= 1 for label in labels)
        return replace(
            with_record(rule, tests),
            looks_up=is_single or operator in ("first", "last", "any"),
            # So many rules are tried that one or two labels, however telling, prove little.
            trust=min(1 / (1 + 2**-saving), 1 - 0.5**self.evidence),
            is_sometimes_absent=not all(
                has_form(rule, x, metric.tokeniser.entry_start) for x in unmatched
            ),
        )

    def _tested(self, rule: Rule, label: Label, metric: ExactMatch) -> Tested:
        values = dict(zip(SLOT_NAMES, label.values, strict=False))
        return tested(rule, label.example, values, ExactMatch(metric.tokeniser, unordered=True))

    def _settled(self, program: Program, search: Search) -> Program:
        """Say whether it rounds, and whether entries that lack its fields are usual."""
        skips = False
        for label in self.labels if program.field else ():
            taken = search.taken(program.form, program.conditions, label)
            for field, needs_size in ((program.field, program.needs_size), (program.by, True)):
                if field:
                    column = search.corpus.column(
                        replace(field, end=None, is_open=False), label.passage
                    )
                    is_read = ~np.isnan(column.sizes) | (not needs_size or bool(field.end))
                    skips |= not np.isin(taken, column.entries[is_read]).all()
        places = program.style.places if search.is_rounded(program, self.labels) else None
        form = program.form
        if not form.is_either:
            form = replace(form, has=tuple(one for one in form.has if one != program.base))
        return replace(program, form=form, style=replace(program.style, places=places), skips=skips)


def _varied(rivals: Sequence[Fit], best: Fit) -> list[Fit]:
    """Keep one of each operator and form before a second of any, since those seldom disagree."""
    seen, turns = Counter([(best.program.operator, best.program.form)]), []
    for fit in rivals:
        seen[key := (fit.program.operator, fit.program.form)] += 1
        turns.append(seen[key])
    kept = sorted(range(len(rivals)), key=turns.__getitem__)[:_MAX_RIVALS]
    return [rivals[at] for at in sorted(kept)]
