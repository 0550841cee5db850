"""Forming one receiver's pairs at a time and pooling them, and the gradient of that.

Shapes: N nodes, P = N N pairs, J senders padded to whole vectors, G pair width, K pools.
"""

from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.layers import add_row, dot
from relnet.networks.recurrent.compiled.kernel.memory import Arena, Array, empty, zeros
from relnet.networks.recurrent.compiled.kernel.simd import (
    Vector,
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
from relnet.networks.recurrent.compiled.layout import LANES, PAIR_WIDTH
from relnet.networks.recurrent.constants import GATE, POOLS


class Links(NamedTuple):
    """What is the same in every step."""

    links_PG: Array
    gains_PG: Array
    bias: Array  # (N K, J)
    attend_KG: Array


class Pooling(NamedTuple):
    """Of one step."""

    receivers_NG: Array
    senders_NG: Array
    weights: Array  # (N K, J)
    pooled: Array  # (N, K G)


@kernel
def pool_pairs(arena: Arena, links: Links, step: Pooling) -> None:
    """Fill in the weights and the pooled pairs."""
    nodes = len(step.senders_NG)
    pairs_NG = empty(arena, nodes, PAIR_WIDTH)
    for i in range(nodes):
        weights_KJ = step.weights[i * POOLS : (i + 1) * POOLS]
        for k in range(POOLS):
            for j in range(0, weights_KJ.shape[1], LANES):
                store(weights_KJ, k, j, load(links.bias, i * POOLS + k, j))
        for j in range(nodes):
            pair = _pair(links, step, i, j)
            store(pairs_NG, j, 0, pair)
            for k in range(POOLS):
                weights_KJ[k, j] += total(pair * load(links.attend_KG, k, 0))
        for k in range(POOLS - 1):
            _softmax(weights_KJ, k)
        for j in range(0, weights_KJ.shape[1], LANES):
            store(weights_KJ, POOLS - 1, j, sigmoid(load(weights_KJ, POOLS - 1, j)) * GATE)
        _weighted_sums(step.pooled, i, weights_KJ, pairs_NG)


@kernel
def _pair(links: Links, step: Pooling, i: int, j: int) -> Vector:
    pair = i * len(step.senders_NG) + j
    sent = load(links.gains_PG, pair, 0) * load(step.senders_NG, j, 0)
    return relu(load(links.links_PG, pair, 0) + load(step.receivers_NG, i, 0) + sent)


@kernel
def _weighted_sums(sums: Array, row: int, weights_KJ: Array, pairs_NG: Array) -> None:
    """Fill a row with each pool's sum, three at a time so that none need wait for itself."""
    for k in range(0, POOLS, 3):
        last = min(k + 2, POOLS - 1)
        a = b = c = full(0)
        for j in range(len(pairs_NG)):
            pair = load(pairs_NG, j, 0)
            a += pair * weights_KJ[k, j]
            b += pair * weights_KJ[k + 1, j]
            c += pair * weights_KJ[last, j]
        store(sums, row, k * PAIR_WIDTH, a)
        store(sums, row, (k + 1) * PAIR_WIDTH, b)
        store(sums, row, last * PAIR_WIDTH, c)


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
    arena: Arena, links: Links, step: Pooling, d_pooled: Array, d: Links
) -> tuple[Array, Array]:
    """Add to the links' gradient `d`, and return those of the receivers and the senders."""
    nodes = len(step.senders_NG)
    d_receivers_NG, d_senders_NG = zeros(arena, nodes, PAIR_WIDTH), zeros(arena, nodes, PAIR_WIDTH)
    pairs_NG, d_attend = empty(arena, nodes, PAIR_WIDTH), empty(arena, nodes, POOLS * PAIR_WIDTH)
    d_logits_KJ = zeros(arena, POOLS, links.bias.shape[1])
    for i in range(nodes):
        weights_KJ = step.weights[i * POOLS : (i + 1) * POOLS]
        for j in range(nodes):
            pair = _pair(links, step, i, j)
            store(pairs_NG, j, 0, pair)
            for k in range(POOLS):
                d_logits_KJ[k, j] = total(pair * load(d_pooled, i, k * PAIR_WIDTH))
        _weights_gradient(d_logits_KJ, weights_KJ)
        _weighted_sums(d_attend, i, d_logits_KJ, pairs_NG)
        for k in range(POOLS):
            add_row(d.bias, i * POOLS + k, d_logits_KJ, k, 1.0)
            accumulate(d.attend_KG, k, 0, load(d_attend, i, k * PAIR_WIDTH))
        for j in range(nodes):
            at, by_sums, by_logits = i * nodes + j, full(0), full(0)
            for k in range(POOLS):
                by_sums += load(d_pooled, i, k * PAIR_WIDTH) * weights_KJ[k, j]
                by_logits += load(links.attend_KG, k, 0) * d_logits_KJ[k, j]
            d_pair = if_less(0, load(pairs_NG, j, 0), by_sums + by_logits, 0)
            accumulate(d.links_PG, at, 0, d_pair)
            accumulate(d.gains_PG, at, 0, d_pair * load(step.senders_NG, j, 0))
            accumulate(d_receivers_NG, i, 0, d_pair)
            accumulate(d_senders_NG, j, 0, d_pair * load(links.gains_PG, at, 0))
    return d_receivers_NG, d_senders_NG


@kernel
def _weights_gradient(d_KJ: Array, weights_KJ: Array) -> None:
    """Turn the gradient of the weights into that of their logits."""
    for k in range(POOLS):
        mean = dot(d_KJ, k, weights_KJ, k)
        for j in range(0, d_KJ.shape[1], LANES):
            d, weight = load(d_KJ, k, j), load(weights_KJ, k, j)
            rest = d - mean if k < POOLS - 1 else d * (1 - weight / GATE)
            store(d_KJ, k, j, weight * rest)
