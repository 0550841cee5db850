"""Grouping examples of like size, so that little of a batch is padding.

Shapes: Q examples.
"""

from torch import Tensor


def like_sized(cost_Q: Tensor, order_Q: Tensor, *, budget: int, most: int) -> list[Tensor]:
    """Split the rows `order_Q` into batches of at most `most`, costliest first.

    Every row of a batch costs what its first does, and together they keep to the budget, unless
    one alone is past it. Rows of one cost stay in the order given.
    """
    costs_Q, places_Q = cost_Q[order_Q].sort(descending=True, stable=True)
    rows_Q, costs = order_Q[places_Q], costs_Q.tolist()
    batches, start = [], 0
    while start < len(costs):
        size = max(1, min(most, budget // costs[start]))
        batches.append(rows_Q[start : start + size])
        start += size
    return batches
