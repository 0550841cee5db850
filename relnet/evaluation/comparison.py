"""What one model fixed and broke against another, and whether that is more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from relnet.data.examples import Example
from relnet.evaluation.scorecard import Outcome, Scorecard, places_by_name, score

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

SIGNIFICANCE_LEVEL = 0.05

Pair = tuple[Outcome, Outcome]  # Of one record: before, and after.


@dataclass(frozen=True, kw_only=True)
class Change:
    """Of one group of questions, or of them all."""

    name: str
    questions: int
    before_accuracy: float
    after_accuracy: float
    fixed: int
    broken: int
    p_value: float
    significant: bool

    @classmethod
    def of(cls, name: str, pairs: Sequence[Pair]) -> Self:
        fixed = sum(after.is_right > before.is_right for before, after in pairs)
        broken = sum(after.is_right < before.is_right for before, after in pairs)
        p_value = mcnemar(fixed, broken)
        return cls(
            name=name,
            questions=len(pairs),
            before_accuracy=sum(before.is_right for before, _ in pairs) / len(pairs),
            after_accuracy=sum(after.is_right for _, after in pairs) / len(pairs),
            fixed=fixed,
            broken=broken,
            p_value=p_value,
            significant=p_value < SIGNIFICANCE_LEVEL,
        )


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two scorecards of the same records, in the same order."""

    before: Scorecard
    after: Scorecard

    @property
    def pairs(self) -> list[Pair]:
        return list(zip(self.before.outcomes, self.after.outcomes, strict=True))

    @property
    def overall(self) -> Change:
        return Change.of("all", self.pairs)

    @property
    def fixed(self) -> list[Pair]:
        return [(old, new) for old, new in self.pairs if new.is_right and not old.is_right]

    @property
    def broken(self) -> list[Pair]:
        return [(old, new) for old, new in self.pairs if old.is_right and not new.is_right]

    def groups(self, *by: str) -> list[Change]:
        """By these fields or else by wording: those that fell first, then those that rose most."""
        pairs = self.pairs
        changes = [
            Change.of(name, [pairs[at] for at in places])
            for name, places in places_by_name(self.after.group_names(*by)).items()
        ]
        return sorted(changes, key=_order)

    def __repr__(self) -> str:
        one = self.overall
        return (
            f"<Comparison: {one.before_accuracy:.1%} to {one.after_accuracy:.1%}, "
            f"{one.fixed:,} fixed, {one.broken:,} broken, p = {one.p_value:.2g}>"
        )


def compare_models(
    before: "Predictor", after: "Predictor", examples: Sequence[Example]
) -> Comparison:
    """Both are marked by the second's rules of case and order, so equal answers count equally."""
    return Comparison(score(before, examples, after.metric), score(after, examples))


def mcnemar(fixed: int, broken: int) -> float:
    """McNemar's exact test: the chance that a fair coin would split the changes this unevenly."""
    changed = fixed + broken
    log_share = math.lgamma(changed + 1) - changed * math.log(2)
    tail = (
        math.exp(log_share - math.lgamma(heads + 1) - math.lgamma(changed - heads + 1))
        for heads in range(min(fixed, broken) + 1)
    )
    return min(1.0, 2 * math.fsum(tail))


def _order(change: Change) -> tuple[bool, int, int, str]:
    gain = change.fixed - change.broken
    return gain >= 0, -abs(gain), -change.broken, change.name
