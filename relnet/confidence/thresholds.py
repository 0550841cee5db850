"""What a threshold on the score buys: how many questions are answered, and how many rightly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from relnet.errors import InputError, quote

_THRESHOLDS = (0.0, 0.5, 0.7, 0.9, 0.95, 0.99)


@dataclass(frozen=True, kw_only=True)
class Threshold:
    min_score: float
    answered: float  # The share of questions that score at least that.
    precision: float | None  # The share of those that are right, if there are any.


def check_min_score(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"'min_score' must be a number from 0 to 1, got {quote(value)}")
    return float(value)


def by_threshold(
    scores: Sequence[float], correct: Sequence[bool], default: float = 0
) -> list[Threshold]:
    """Return the usual thresholds, and the model's own."""
    rows = []
    for least in sorted({*_THRESHOLDS, default}):
        kept = [right for score, right in zip(scores, correct, strict=True) if score >= least]
        precision = sum(kept) / len(kept) if kept else None
        rows.append(
            Threshold(min_score=least, answered=len(kept) / len(scores), precision=precision)
        )
    return rows


def least_score(scores: Sequence[float], correct: Sequence[bool], precision: float) -> float | None:
    """Return the least score from which answers are right that often, if there is one."""
    ranked = sorted(zip(scores, correct, strict=True), reverse=True)
    rights = accumulate(right for _, right in ranked)
    # By score, so that of equal scores only the last, which counts them all, is kept.
    shares = {
        score: n / seen for seen, ((score, _), n) in enumerate(zip(ranked, rights, strict=True), 1)
    }
    return min((score for score, share in shares.items() if share >= precision), default=None)
