"""Forming one receiver's pairs at a time and pooling them, and the gradient of that.

Shapes: N nodes, P = N N pairs, J senders padded to whole vectors, G pair width, K pools.
"""

from typing import NamedTuple

from relnet.compiled.kernel.layers import dot
from relnet.compiled.kernel.memory import Arena, Array, empty, zeros
from relnet.compiled.kernel.simd import (
    accumulate,
    exp,
    full,
    if_less,
    kernel,
    largest,
    load,
    relu,
    sigmoid,
    store,
    total,
)
from relnet.compiled.layout import LANES, PAIR_WIDTH

POOLS = 5  # Four softmax heads, and a gated sum.
_GATE = 0.5


class Links(NamedTuple):
    """What is the same in every step."""

    links_PG: Array
    gains_PG: Array
    bias: Array  # (N K, J). As a gradient, (P, 1): only the sum over the pools is needed.
    attend_KG: Array


@kernel
def pool_pairs(arena: Arena, links: Links, receivers_NG: Array, senders_NG: Array) -> Array:
    """Return (N, K G)."""
    nodes = len(senders_NG)
    pooled = empty(arena, nodes, POOLS * PAIR_WIDTH)
    pairs_NG, weights_KJ = empty(arena, nodes, PAIR_WIDTH), empty(arena, POOLS, links.bias.shape[1])
    for i in range(nodes):
        _pairs_and_weights(pairs_NG, weights_KJ, links, receivers_NG, senders_NG, i)
        for k in range(0, POOLS, 2):  # Two sums at a time, so that one need not wait for itself.
            other = min(k + 1, POOLS - 1)
            first = second = full(0)
            for j in range(nodes):
                first += load(pairs_NG, j, 0) * weights_KJ[k, j]
                second += load(pairs_NG, j, 0) * weights_KJ[other, j]
            store(pooled, i, k * PAIR_WIDTH, first)
            store(pooled, i, other * PAIR_WIDTH, second)
    return pooled


@kernel
def _pairs_and_weights(
    pairs_NG: Array, weights_KJ: Array, links: Links, receivers_NG: Array, senders_NG: Array, i: int
) -> None:
    nodes, receiver = len(senders_NG), load(receivers_NG, i, 0)
    for k in range(POOLS):
        for j in range(0, weights_KJ.shape[1], LANES):
            store(weights_KJ, k, j, load(links.bias, i * POOLS + k, j))
    for j in range(nodes):
        sent = load(links.gains_PG, i * nodes + j, 0) * load(senders_NG, j, 0)
        pair = relu(load(links.links_PG, i * nodes + j, 0) + receiver + sent)
        store(pairs_NG, j, 0, pair)
        for k in range(POOLS):
            weights_KJ[k, j] += total(pair * load(links.attend_KG, k, 0))
    for k in range(POOLS - 1):
        _softmax(weights_KJ, k)
    for j in range(0, weights_KJ.shape[1], LANES):
        store(weights_KJ, POOLS - 1, j, sigmoid(load(weights_KJ, POOLS - 1, j)) * _GATE)


@kernel
def _softmax(logits: Array, row: int) -> None:
    top, sums = logits[row, 0], full(0)
    for at in range(0, logits.shape[1], LANES):
        top = max(top, largest(load(logits, row, at)))
    for at in range(0, logits.shape[1], LANES):
        odds = exp(load(logits, row, at) - top)
        store(logits, row, at, odds)
        sums += odds
    scale = 1 / total(sums)
    for at in range(0, logits.shape[1], LANES):
        store(logits, row, at, load(logits, row, at) * scale)


@kernel
def pool_pairs_gradient(
    arena: Arena, links: Links, receivers_NG: Array, senders_NG: Array, d_pooled: Array, d: Links
) -> tuple[Array, Array]:
    """Add to the links' gradient `d`, and return those of the receivers and the senders."""
    nodes = len(senders_NG)
    d_receivers_NG, d_senders_NG = zeros(arena, nodes, PAIR_WIDTH), zeros(arena, nodes, PAIR_WIDTH)
    pairs_NG, weights_KJ = empty(arena, nodes, PAIR_WIDTH), empty(arena, POOLS, links.bias.shape[1])
    d_pools_KG, d_logits_KN = empty(arena, POOLS, PAIR_WIDTH), empty(arena, POOLS, nodes)
    for i in range(nodes):
        _pairs_and_weights(pairs_NG, weights_KJ, links, receivers_NG, senders_NG, i)
        for k in range(POOLS):
            store(d_pools_KG, k, 0, load(d_pooled, i, k * PAIR_WIDTH))
            mean = 0.0
            for j in range(nodes):
                d_logits_KN[k, j] = weights_KJ[k, j] * dot(pairs_NG, j, d_pools_KG, k)
                mean += d_logits_KN[k, j]
            for j in range(nodes):
                share = mean if k < POOLS - 1 else d_logits_KN[k, j] / _GATE
                d_logits_KN[k, j] -= weights_KJ[k, j] * share
        for j in range(nodes):
            pair, d_pair = i * nodes + j, full(0)
            for k in range(POOLS):
                d_pair += load(d_pools_KG, k, 0) * weights_KJ[k, j]
                d_pair += load(links.attend_KG, k, 0) * d_logits_KN[k, j]
                d.bias[pair, 0] += d_logits_KN[k, j]
            d_pair = if_less(0, load(pairs_NG, j, 0), d_pair, 0)
            accumulate(d.links_PG, pair, 0, d_pair)
            accumulate(d.gains_PG, pair, 0, d_pair * load(senders_NG, j, 0))
            accumulate(d_receivers_NG, i, 0, d_pair)
            accumulate(d_senders_NG, j, 0, d_pair * load(links.gains_PG, pair, 0))
    return d_receivers_NG, d_senders_NG
