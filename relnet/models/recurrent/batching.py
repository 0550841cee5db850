"""Grouping examples of like size, so that little of a batch is padding.

Shapes: Q examples.
"""

import torch
from torch import Tensor

from relnet.models.encoding import EncodedQueries

# A training batch of long stories has fewer examples: 11 at the full window. They learn in
# about as many updates, at a fraction of the cost.
_TRAINING_PAIRS = 20_000
_PLAIN_WORDS = 20  # Where sentences are longer on average, a pair counts for more than one.
# Nodes times tokens in one pass, which bounds its matches and so its memory.
_PASS_COST = 300_000


def training_batches(queries: EncodedQueries, most: int, shuffler: torch.Generator) -> list[Tensor]:
    nodes_Q, tokens_Q = _sizes(queries)
    cost_Q = nodes_Q * nodes_Q.maximum(tokens_Q // _PLAIN_WORDS)
    order_Q = torch.randperm(len(nodes_Q), generator=shuffler).to(nodes_Q.device)
    batches = _like_sized(cost_Q, order_Q, budget=_TRAINING_PAIRS, most=most)
    return [batches[index] for index in torch.randperm(len(batches), generator=shuffler)]


def answering_passes(queries: EncodedQueries) -> list[Tensor]:
    nodes_Q, tokens_Q = _sizes(queries)
    rows_Q = torch.arange(len(nodes_Q), device=nodes_Q.device)
    return _like_sized(nodes_Q * tokens_Q, rows_Q, budget=_PASS_COST, most=len(rows_Q))


def _sizes(queries: EncodedQueries) -> tuple[Tensor, Tensor]:
    """Return each example's nodes, and the tokens of its story."""
    return queries.stories.lengths_R + 1, queries.stories.sums(queries.texts.lengths_R)


def _like_sized(cost_Q: Tensor, order_Q: Tensor, *, budget: int, most: int) -> list[Tensor]:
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
