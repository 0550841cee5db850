"""What a threshold on the score buys: how many questions are answered, and how many rightly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from relnet.answering.scores.drift import LOW_SCORE
from relnet.errors import InputError, quote
from relnet.intervals import ONE_SIDED, interval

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
    """Return the least score from which new answers too should be right that often, if any."""
    kept = _kept(scores, correct).items()
    least = min((score for score, one in kept if _bound(*one) >= precision), default=None)
    # Rounded down, since a score's last digits depend on the other questions in its batch.
    return None if least is None else math.floor(least * 1e5) / 1e5


def times_too_few(
    scores: Sequence[float], correct: Sequence[bool], precision: float
) -> float | None:
    """Return how many times as many answers would show that precision, if they were like these."""
    kept = [(share, count) for share, count in _kept(scores, correct).values() if share > precision]
    # Wilson's lower bound, solved for the count.
    spread = ONE_SIDED**2 * precision * (1 - precision)
    return min((spread / (share - precision) ** 2 / count for share, count in kept), default=None)


def _bound(share: float, count: int) -> float:
    return interval(share, count, ONE_SIDED)[0]


def _kept(scores: Sequence[float], correct: Sequence[bool]) -> dict[float, tuple[float, int]]:
    """Return, for each score that may be a threshold, the share right from there and the count.

    None is so low that it lets through an answer which is more likely wrong than right.
    """
    ranked = sorted(zip(scores, correct, strict=True), reverse=True)
    rights = accumulate(right for _, right in ranked)
    # By score, so that of equal scores only the last, which counts them all, is kept.
    return {
        score: (right / count, count)
        for count, ((score, _), right) in enumerate(zip(ranked, rights, strict=True), start=1)
        if score >= LOW_SCORE
    }
