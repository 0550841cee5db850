"""How much an accuracy from a few questions says."""

import math

FEW_QUESTIONS = 30  # With fewer, even a flawless model may be wrong one time in eight.
_TWO_SIDED, ONE_SIDED = 1.96, 1.645  # Standard deviations, for 95% confidence.


def interval(share: float, count: float, z: float = _TWO_SIDED) -> tuple[float, float]:
    """Return Wilson's interval for a share of that many."""
    spread = z * z / count
    half = math.sqrt(share * (1 - share) * spread + spread**2 / 4)
    middle = share + spread / 2
    return max(0, (middle - half) / (1 + spread)), min(1, (middle + half) / (1 + spread))


def describe_accuracy(share: float, count: int) -> str:
    low, high = interval(share, count)
    return f"{share:.1%} of {count:,} ({low:.1%} to {high:.1%})"
