"""Grouping examples of like size, so that little of a batch is padding.

Shapes: Q examples.
"""

import torch
from torch import Tensor

from relnet.networks.passes import split_into_passes
from relnet.networks.training.encoding import EncodedQueries

# A training batch of long stories has fewer examples: 11 at the full window. They learn in
# about as many updates, at a fraction of the cost.
_TRAINING_PAIRS = 20_000
_PLAIN_WORDS = 20  # Where sentences are longer on average, a pair counts for more than one.
_NODE_PAIRS = 10  # Updating a node takes as long as this many pairs.
# Matches can number nodes times tokens, so counting those too bounds the memory of a pass.
_PASS_PAIRS, _MATCHES_PER_PAIR = 60_000, 5


def training_batches(
    queries: EncodedQueries, most: int, shuffler: torch.Generator, rows: Tensor | None = None
) -> list[Tensor]:
    """Return these rows, or all, in batches of at most `most`, in a random order.

    Every row of a batch costs what its first does, and together they keep to the budget, unless
    one alone is past it.
    """
    nodes_Q, tokens_Q = _sizes(queries)
    cost_Q = (nodes_Q * nodes_Q.maximum(tokens_Q // _PLAIN_WORDS)).cpu()
    order_Q = torch.randperm(len(cost_Q if rows is None else rows), generator=shuffler)
    if rows is not None:
        order_Q = rows[order_Q]
    costs_Q, places_Q = cost_Q[order_Q].sort(descending=True, stable=True)
    rows_Q, costs = order_Q[places_Q], costs_Q.tolist()
    batches, start = [], 0
    while start < len(costs):
        size = max(1, min(most, _TRAINING_PAIRS // costs[start]))
        batches.append(rows_Q[start : start + size])
        start += size
    return [batches[index] for index in torch.randperm(len(batches), generator=shuffler)]


def answering_passes(queries: EncodedQueries) -> list[list[int]]:
    sizes = zip(*(size_Q.tolist() for size_Q in _sizes(queries)), strict=True)
    costs = [n * max(n + _NODE_PAIRS, tokens // _MATCHES_PER_PAIR) for n, tokens in sizes]
    return split_into_passes(costs, _PASS_PAIRS)


def _sizes(queries: EncodedQueries) -> tuple[Tensor, Tensor]:
    """Return each example's nodes, and the tokens of its story."""
    return queries.stories.lengths_R + 1, queries.stories.sums(queries.texts.lengths_R)
