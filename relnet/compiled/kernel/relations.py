"""The pair step, repeated with shared weights, and its gradient.

Shapes: N nodes, P = N N pairs, J senders padded to whole vectors, H width, F f's width,
G pair width, K pools.
"""

import math
from typing import NamedTuple

from relnet.compiled.kernel.layers import (
    add,
    add_linear,
    add_linear_gradient,
    add_row,
    dot,
    layer_norm,
    layer_norm_gradient,
    linear,
    linear_gradient,
    rectify,
    rectify_gradient,
)
from relnet.compiled.kernel.memory import Arena, Array, Weights, filled, matrix, padded, zeros
from relnet.compiled.kernel.pooling import POOLS, Links, pool_pairs, pool_pairs_gradient
from relnet.compiled.kernel.simd import kernel
from relnet.compiled.layout import PAIR_WIDTH, WIDTH

_REACH = 2
_TO_FACT, _TO_QUESTION = 2 * _REACH + 1, 2 * _REACH + 2
_MASKED = -1e4
_UNLINKED = 0.003


class Relations(NamedTuple):
    links: Links
    given_NF: Array
    history: Array  # The nodes (N, H) before each step, and then those after the last.


class Step(NamedTuple):
    receivers_NG: Array
    senders_NG: Array
    hidden_NF: Array
    sums_NH: Array  # The new nodes, before their norm.


@kernel
def relate(arena: Arena, w: Weights, inputs_NH: Array, pairs_PG: Array, slot_N: Array) -> Relations:
    nodes = len(inputs_NH)
    links, given_NF = _links(arena, w, pairs_PG, slot_N), linear(arena, w.f_input, inputs_NH)
    history = zeros(arena, (w.steps + 1) * nodes, WIDTH)
    add(history, inputs_NH)
    start = arena.next
    for first in range(0, w.steps * nodes, nodes):
        step = _step(arena, w, links, given_NF, history[first : first + nodes])
        layer_norm(history[first + nodes :], w.relations_norm, step.sums_NH)
        arena.next = start
    return Relations(links, given_NF, history)


@kernel
def _links(arena: Arena, w: Weights, pairs_PG: Array, slot_N: Array) -> Links:
    nodes, order, biases_K2 = len(slot_N), matrix(w.order), matrix(w.pool_biases)
    links_PG = linear(arena, w.match, pairs_PG)
    bias = filled(arena, nodes * POOLS, padded(nodes), _MASKED)
    for i in range(nodes):
        for j in range(nodes):
            pair, offset = i * nodes + j, slot_N[j] - slot_N[i]
            bucket = min(max(offset, -_REACH), _REACH) + _REACH
            if (i == 0) != (j == 0):
                bucket = _TO_FACT if i == 0 else _TO_QUESTION
            add_row(links_PG, pair, order, bucket, 1.0)
            distance = abs(offset) if j else 0
            linked = math.log(_strength(pairs_PG, pair)) if w.follow_matches else 0.0
            for k in range(POOLS):
                bias[i * POOLS + k, j] = biases_K2[k, 0] - biases_K2[k, 1] * distance + linked
    return Links(links_PG, linear(arena, w.gain, pairs_PG), bias, matrix(w.attend))


@kernel
def _strength(pairs_PG: Array, pair: int) -> float:
    return dot(pairs_PG, pair, pairs_PG, pair) / PAIR_WIDTH + _UNLINKED


@kernel
def _step(arena: Arena, w: Weights, links: Links, given_NF: Array, nodes_NH: Array) -> Step:
    receivers, senders = linear(arena, w.receiver, nodes_NH), linear(arena, w.sender, nodes_NH)
    messages_NH = linear(arena, w.message, pool_pairs(arena, links, receivers, senders))
    hidden_NF = linear(arena, w.f_message, messages_NH)
    add_linear(hidden_NF, w.f_node, nodes_NH)
    add(hidden_NF, given_NF)
    rectify(hidden_NF)
    sums_NH = linear(arena, w.f_out, hidden_NF)
    add(sums_NH, nodes_NH)
    return Step(receivers, senders, hidden_NF, sums_NH)


@kernel
def relate_gradient(
    arena: Arena, w: Weights, done: Relations, pairs_PG: Array, d_NH: Array
) -> Array:
    """Turn the last nodes' gradient into the inputs', and return that of the pairs' features."""
    nodes, pairs = len(d_NH), len(pairs_PG)
    d_links_PG, d_gains_PG = zeros(arena, pairs, PAIR_WIDTH), zeros(arena, pairs, PAIR_WIDTH)
    d_links = Links(d_links_PG, d_gains_PG, zeros(arena, pairs, 1), done.links.attend_KG)
    d_given_NF = zeros(arena, nodes, 2 * WIDTH)
    start = arena.next
    for first in range((w.steps - 1) * nodes, -1, -nodes):
        step = _step(arena, w, done.links, done.given_NF, done.history[first : first + nodes])
        layer_norm_gradient(d_NH, w.relations_norm, step.sums_NH)
        d_hidden_NF = linear_gradient(arena, w.f_out, d_NH)
        rectify_gradient(d_hidden_NF, step.hidden_NF)
        add(d_given_NF, d_hidden_NF)
        add_linear_gradient(d_NH, w.f_node, d_hidden_NF)
        d_messages_NH = linear_gradient(arena, w.f_message, d_hidden_NF)
        d_pooled = linear_gradient(arena, w.message, d_messages_NH)
        d_receivers, d_senders = pool_pairs_gradient(
            arena, done.links, step.receivers_NG, step.senders_NG, d_pooled, d_links
        )
        add_linear_gradient(d_NH, w.receiver, d_receivers)
        add_linear_gradient(d_NH, w.sender, d_senders)
        arena.next = start
    add_linear_gradient(d_NH, w.f_input, d_given_NF)

    d_pairs_PG = linear_gradient(arena, w.match, d_links_PG)
    if w.follow_matches:
        add_linear_gradient(d_pairs_PG, w.gain, d_gains_PG)
        for pair in range(pairs):
            d_strength = d_links.bias[pair, 0] / _strength(pairs_PG, pair)
            add_row(d_pairs_PG, pair, pairs_PG, pair, d_strength * 2 / PAIR_WIDTH)
    return d_pairs_PG
