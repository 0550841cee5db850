"""Finding the programs that explain some labels in the fewest bits.

A program's loss is its own length, and that of each label that it gets wrong: the principle of
minimum description length. They are tried shortest first, until none left could near the best.
"""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from relnet.data.examples import Answer
from relnet.rules.learning.corpus import Corpus, key_of
from relnet.rules.learning.costs import Costs
from relnet.rules.learning.fields import Fields
from relnet.rules.learning.forms import Forms, Phrases, Screen
from relnet.rules.learning.labels import Label, surprisals
from relnet.rules.learning.program import ENTRY_TIME, Field, Form, Program
from relnet.rules.learning.proposals import Conditions, Proposals
from relnet.rules.learning.screening import Selection, Tried, meeting, missed

RIVAL_BITS = 3.5  # A program whose loss is this much above the best is not worth keeping.
FEW_LABELS = 3  # With fewer, a search is slow to rule anything out, and proves little.
WRONG_LABEL_BITS = 3.3  # One label in ten is expected to be wrong.

_MAX_FITS, _MAX_FORMS = 200, 3
# Effort is counted, not timed, so that every machine learns the same rules.
_MAX_TRIES, _TRIES_A_LABEL = 12_000, 2_500  # In one search.
_MAX_TRIES_IN_ALL, _MAX_TRIES_FOR_FEW = 150_000, 60_000
_CELLS_A_TRY, _TRIES_A_SELECTION, _TRIES_A_SEARCH = 100_000, 20, 1_000
_TRIES_A_GLANCE = 0.15  # At a program that no form could make right.
_ROUNDING_BITS, _BREADTH_BITS, _LACKING_BITS, _REPEATING_BITS = 2.0, 2.0, 1.0, 5.0


class Fit(NamedTuple):
    program: Program
    bits: float  # Its description length.
    loss: float  # That, with the bits of the labels that it gets wrong.
    wrong: tuple[Label, ...]
    shown: int  # Right answers with at least one matching row.


class _Alike(NamedTuple):
    """Conditions that keep the same entries of each label's story."""

    entries: list[np.ndarray]
    conditions: list[Conditions]
    slot: int | None  # That they leave to the outcome.


def allowed_misses(labels: int) -> int:
    """One label in ten may be wrong on the whole, and so by chance several of one kind's."""
    return 0 if labels < FEW_LABELS else max(1, (labels + 2) // 4)


class Search:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.tries = corpus, 0.0
        self.tried = functools.lru_cache(2**14)(self._tried)
        self._meeting = functools.lru_cache(2**14)(functools.partial(meeting, corpus))
        self._passing = functools.lru_cache(2**8)(corpus.passing)
        self._choices = functools.cache(self._choices_of)
        self._irregularity = functools.cache(self._irregularity_of)

    @functools.cached_property
    def _candidates(self) -> tuple[Phrases, Fields]:
        fields = Fields(self.corpus)
        return Phrases(self.corpus, fields.shapes), fields

    def can_afford(self, labels: int) -> bool:
        """Say whether to search for a rule for this many."""
        return self.tries <= (_MAX_TRIES_IN_ALL if labels >= FEW_LABELS else _MAX_TRIES_FOR_FEW)

    def find(self, labels: Sequence[Label], costs: Costs) -> list[Fit]:
        """Return the best programs, best first."""
        screened = heapq.nsmallest(_MAX_FITS, self._screened(labels, costs), lambda one: one[0])
        fits, limit = list[Fit](), math.inf
        for least_loss, program in screened:
            if least_loss > limit:
                break
            fits += self.rank([program], labels, costs)
            limit = min(limit, fits[-1].loss + RIVAL_BITS) if fits else limit
        return sorted(fits, key=lambda fit: fit.loss)

    def rank(self, programs: Sequence[Program], labels: Sequence[Label], costs: Costs) -> list[Fit]:
        """Try these programs, and return those that get few enough labels wrong."""
        fits = (self.fit(one, labels, costs) for one in dict.fromkeys(programs))
        kept = (fit for fit in fits if fit.shown and len(fit.wrong) <= allowed_misses(len(labels)))
        return sorted({fit.program: fit for fit in kept}.values(), key=lambda fit: fit.loss)

    def fit(self, program: Program, labels: Sequence[Label], costs: Costs) -> Fit:
        """It also settles what the program answers where nothing matches."""
        bits = costs.program(program) + self._breadth(program.conditions, labels)
        bits += sum(self._irregularity(program.form, f) for f in {program.field, program.by} if f)
        if program.operator == "any":  # Its answers are a part of it, and may be long to spell.
            bits += sum({label.items: label.bits - 1 for label in labels}.values())
        else:
            program = replace(program, empty=None)
        tried = [(label, self.tried(program, label)) for label in labels]
        empty = _empty(program, [label for label, one in tried if not one.has_rows[0]])
        shown = [label for label, one in tried if one.has_rows[0] and one.agrees[0]]
        wrong = tuple(
            label
            for label, one in tried
            if not (one.agrees[0] if one.has_rows[0] else empty in label.example.answers)
        )
        rounding = _ROUNDING_BITS * (_may_be_exact(program) and self.is_rounded(program, shown))
        each = zip(surprisals(labels), labels, strict=True)
        loss = bits + rounding + sum(own + WRONG_LABEL_BITS for own, x in each if x in wrong)
        if program.operator != "any" and empty != program.zero:
            program = replace(program, empty=empty)
        return Fit(program, bits, loss, wrong, len(shown))

    def is_rounded(self, program: Program, labels: Sequence[Label]) -> bool:
        """Say whether the labels show that a number is rounded."""
        tried = (self.tried(replace(program, empty=None), label) for label in labels)
        return not _may_be_exact(program) or any(
            one.error is not None and one.agrees[0] and one.error[0] > 1e-7 for one in tried
        )

    def taken(self, form: Form, conditions: Conditions, label: Label) -> np.ndarray:
        own = label.passage.entries
        mask = self._passing(form)[own.start : own.stop]
        for condition in conditions:
            mask = mask & self._meeting(condition, label)
        return np.asarray(own.start + np.flatnonzero(mask))

    def _tried(self, program: Program, label: Label) -> Tried:
        entries = self.taken(Form(), program.conditions, label)
        takes = self._passing(program.form)[entries][None]
        return Selection(self.corpus, label, entries, takes).tried(program)

    def _breadth(self, conditions: Conditions, labels: Sequence[Label]) -> float:
        """A question's value is likelier to come from a field that has few values than many."""
        equal = [(one.field, one.slots[0]) for one in conditions if one.comparisons == ("=",)]
        choices = (self._choices(field, x, slot) for field, slot in equal for x in labels)
        return _BREADTH_BITS * sum(choices) / len(labels)

    def _choices_of(self, field: Field | None, label: Label, slot: int) -> float:
        """Return the bits that it takes to pick the slot's value, as a share of the most."""
        if field is None or field.time:
            return 1
        keys = self.corpus.column(field, label.passage).keys
        if key_of(label.values[slot].text) not in keys:
            return 1
        return min(1, math.log(len(np.unique(keys))) / math.log(label.passage.kinds[""] + 2))

    def _irregularity_of(self, form: Form, field: Field) -> float:
        """A field should occur in each entry of the form, and once."""
        if field == ENTRY_TIME:
            return 0
        passing, entries = self._passing(form), self.corpus.whole(_unpaired(field)).entries
        holders = 1 + np.count_nonzero(np.diff(entries := entries[passing[entries]]))
        lacking = 1 - holders / max(1, passing.sum())
        repeating = min(1, math.log2(max(1, len(entries)) / holders))
        return float(_LACKING_BITS * lacking + _REPEATING_BITS * repeating)

    def _screened(self, labels: Sequence[Label], costs: Costs) -> Iterator[tuple[float, Program]]:
        labels = sorted(
            labels, key=lambda label: -label.bits
        )  # So that most programs fail at once.
        allowed, bits = allowed_misses(len(labels)), surprisals(labels)
        proposals = Proposals(self.corpus, *self._candidates, labels, costs, allowed)
        if not (outcomes := list(proposals.outcomes())):
            return
        self.tries += _TRIES_A_SEARCH
        slots = dict.fromkeys(one.slot for one in outcomes)
        groups = [x for at in slots for x in self._grouped(proposals.conditions(at), labels, at)]
        if not groups:
            return
        forms, screens = proposals.forms, dict[int, tuple[Screen, list[Selection]]]()
        lengths = [costs.outcome(outcome) for outcome in outcomes]
        length = {
            c: costs.conditions(c) + self._breadth(c, labels) for x in groups for c in x.conditions
        }
        bounds = np.add.outer([min(map(length.__getitem__, x.conditions)) for x in groups], lengths)
        bounds[np.array([[one.slot != own.slot for one in outcomes] for own in groups])] = np.inf
        limit = bits.sum() + RIVAL_BITS
        budget = self.tries + min(_MAX_TRIES, _TRIES_A_LABEL * len(labels))
        for flat in bounds.argsort(None, kind="stable").tolist():
            group, outcome = divmod(flat, len(outcomes))
            if bounds[group, outcome] + forms.least_bits > limit or self.tries > budget:
                return
            if group not in screens:
                screens[group] = self._screen(forms, groups[group].entries, labels)
            screen, selections = screens[group]
            wrong_LC = missed(outcomes[outcome], selections, labels, allowed)
            self.tries += 1 if any(one.cells for one in selections) else _TRIES_A_GLANCE
            for one in selections:
                self.tries, one.cells = self.tries + one.cells / _CELLS_A_TRY, 0
            if wrong_LC is None:
                continue
            lost = np.where(wrong_LC.sum(0) > allowed, np.inf, (bits + WRONG_LABEL_BITS) @ wrong_LC)
            losses = screen.bits_F + lost[screen.classes_F] + lengths[outcome]
            for at in losses.argsort(kind="stable")[:_MAX_FORMS]:
                for own in groups[group].conditions:
                    if (loss := losses[at] + length[own]) <= limit:
                        form = forms.form(screen.parts_F3[at])
                        yield (
                            loss,
                            (program := replace(outcomes[outcome], form=form, conditions=own)),
                        )
                        if (
                            loss + RIVAL_BITS < limit
                            and (fit := self.fit(program, labels, costs)).shown
                        ):
                            limit = min(limit, fit.loss + RIVAL_BITS)

    def _screen(
        self, forms: Forms, entries: Sequence[np.ndarray], labels: Sequence[Label]
    ) -> tuple[Screen, list[Selection]]:
        screen = forms.screen(np.concatenate(entries))
        self.tries += _TRIES_A_SELECTION + screen.takes_CE.size / _CELLS_A_TRY
        takes = np.split(screen.takes_CE, np.cumsum([len(own) for own in entries])[:-1], axis=1)
        return screen, list(map(functools.partial(Selection, self.corpus), labels, entries, takes))

    def _grouped(
        self, conditions: Sequence[Conditions], labels: Sequence[Label], slot: int | None
    ) -> list[_Alike]:
        """Conditions that keep the same entries are tried once. The two shortest stand for all."""
        groups: dict[int, _Alike] = {}
        needed = max(1, sum(not x.may_mean_none(False) for x in labels) - len(labels) // 4 - 1)
        for own in conditions:
            entries = [self.taken(Form(), own, label) for label in labels]
            if sum(len(some) > 0 for some in entries) >= needed:
                key = hash(tuple(some.tobytes() for some in entries))
                alike = groups.setdefault(key, _Alike(entries, [], slot)).conditions
                alike += [own] * (len(alike) < 2)
        return list(groups.values())


def _unpaired(field: Field) -> Field:
    return replace(field, end=None, is_open=False)


def _may_be_exact(program: Program) -> bool:
    """A number is exact unless the labels show that it is rounded. A ratio seldom can be."""
    is_ratio = program.operator in ("mean", "share")
    return program.needs_size and program.operator != "any" and not (is_ratio or program.style.pads)


def _empty(program: Program, unmatched: Sequence[Label]) -> Answer:
    if program.operator == "any":
        return program.empty or ()
    shown = Counter(x.example.answer for x in unmatched if x.may_mean_none(program.quotes))
    for answer, count in shown.most_common(1):
        # One label alone is no default, unless it is nothing or a zero: it may just be wrong.
        if count > 1 or not answer or not program.quotes:
            return answer
    return program.zero
