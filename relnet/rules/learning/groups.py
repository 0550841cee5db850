"""Labels that may share a rule, with the rules that fit them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from relnet.rules.blanks import Part
from relnet.rules.book import Asked, Lesson, Reason, Rival
from relnet.rules.learning.labels import Label, surprisals
from relnet.rules.learning.search import RIVAL_BITS, Fit, Search
from relnet.rules.pricing import Pricing
from relnet.rules.running import is_absent
from relnet.rules.wordings import Wording

RULE_BITS = 6.0  # What having a rule at all costs, on top of its price.
PRIOR_BITS = 6.0  # How much of that is waived where all the other questions have rules.

_SURE_BITS = 8.0
MAX_LABELS = 16  # That one search looks at. Any others test what it found.
_MAX_RIVALS, _MAX_REASONS = 5, 10


@dataclass(frozen=True, eq=False)
class Group:
    by_wording: Mapping[Wording, Sequence[Label]]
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
    def pricing(self) -> Pricing:
        return Pricing(word for wording in self.by_wording for word in wording)

    @cached_property
    def saving(self) -> float:
        """How many bits shorter the labels are with the best rule than with none."""
        if not self.fits:
            return -RULE_BITS - PRIOR_BITS
        return float(surprisals(self.sample).sum() - self.fits[0].loss - RULE_BITS)

    @property
    def is_sure(self) -> bool:
        return self.saving > _SURE_BITS

    def searched(self, search: Search) -> "Group":
        found = search.find(self.sample, self.pricing)
        fits = {fit.rule: fit for fit in [*found, *self.fits]}.values()
        return Group(self.by_wording, sorted(fits, key=lambda fit: fit.loss))

    def asked(self) -> Iterator[Asked]:
        for wording, labels in self.by_wording.items():
            yield Asked(wording, labels[0].example.query.question.text, _blanks(labels))

    def lesson(self, search: Search, saving: float) -> Lesson:
        labels = self.labels
        fits = [fit for fit in self.fits if fit.loss <= self.fits[0].loss + RIVAL_BITS]
        if len(labels) > MAX_LABELS:
            fits = [search.fit(fit.rule, labels, self.pricing) for fit in fits]
        best, *rest = sorted(fits, key=lambda fit: fit.loss)
        reasons = [
            Reason(
                label.example.where,
                label.example.query.question.text,
                label.example.answer,
                search.run(best.rule, label).answer if is_wrong else None,
            )
            for is_wrong in (True, False)
            for label in [x for x in labels if (x in best.wrong) == is_wrong][:_MAX_REASONS]
        ]
        near = _varied([fit for fit in rest if fit.loss <= best.loss + RIVAL_BITS], best)
        results, blanks = [search.run(best.rule, label) for label in labels], _blanks(labels)
        return Lesson(
            tuple(replace(asked, blanks=blanks) for asked in self.asked()),
            best.rule,
            len(labels),
            len(labels) - len(best.wrong),
            # So many rules are tried that one or two labels, however telling, prove little.
            trust=min(1 / (1 + 2**-saving), 1 - 0.5 ** len(labels)),
            rivals=tuple(Rival(fit.rule, float(2 ** (best.loss - fit.loss))) for fit in near),
            reasons=tuple(reasons),
            is_sometimes_absent=any(is_absent(best.rule, search.table, x.entries) for x in labels),
            is_sometimes_empty=any(not len(result.entries) for result in results),
            sometimes_skips=any(result.skipped for result in results),
        )


def _varied(rivals: Sequence[Fit], best: Fit) -> list[Fit]:
    """Keep one of each operator and form before a second of any, since those seldom disagree."""
    seen, turns = Counter([(best.rule.operator, best.rule.form)]), []
    for fit in rivals:
        seen[key := (fit.rule.operator, fit.rule.form)] += 1
        turns.append(seen[key])
    kept = sorted(range(len(rivals)), key=turns.__getitem__)[:_MAX_RIVALS]
    return [rivals[at] for at in sorted(kept)]


def _blanks(labels: Sequence[Label]) -> tuple[tuple[tuple[str, int], ...], ...]:
    return tuple(map(_kinds, zip(*(label.blanks for label in labels), strict=True)))


def _kinds(parts: Sequence[Part]) -> tuple[tuple[str, int], ...]:
    by_length = sorted(parts, key=lambda part: len(part.words))
    return tuple({part.sort: len(part.words) for part in by_length}.items())
