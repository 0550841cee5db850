"""Splitting the queries to be answered, so that a long one does not make the others be padded."""

import math
from collections.abc import Sequence

# A unit of cost is the time that the recurrent model takes over one pair. This is the fixed
# cost of a pass.
_OVERHEAD = 6_000


def split_into_passes(costs: Sequence[int], budget: float = math.inf) -> list[list[int]]:
    """Return the rows of each pass, costliest first. Each row of a pass costs what its first does.

    A pass ends where the rest would save more in padding than another pass costs, or at the budget.
    """
    passes: list[list[int]] = []
    padded = 0
    for done, row in enumerate(sorted(range(len(costs)), key=costs.__getitem__, reverse=True)):
        saving = (padded - costs[row]) * (len(costs) - done)
        if not passes or saving > _OVERHEAD or padded * (len(passes[-1]) + 1) > budget:
            passes.append([])
            padded = costs[row]
        passes[-1].append(row)
    return passes
