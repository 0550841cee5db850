"""The pair step, repeated with shared weights, and its gradient.

Shapes: N nodes, P = N N pairs, J senders padded to whole vectors, R = steps times N rows, H width,
F f's width, G pair width, K pools.
"""

import math
from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.layers import (
    add,
    add_linear,
    add_linear_gradient,
    add_row,
    add_row_gradient,
    dot,
    layer_norm,
    layer_norm_gradient,
    linear,
    linear_gradient,
    rectify,
    rectify_gradient,
    set_linear,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    empty,
    filled,
    gradient,
    matrix,
    padded,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.pooling import (
    Links,
    Pooling,
    pool_pairs,
    pool_pairs_gradient,
)
from relnet.networks.recurrent.compiled.kernel.simd import kernel, load, store
from relnet.networks.recurrent.compiled.kernel.tokens import Tokens
from relnet.networks.recurrent.compiled.layout import PAIR_WIDTH, WIDTH
from relnet.networks.recurrent.constants import MASKED, POOLS, REACH, TO_FACT, TO_QUESTION, UNLINKED


class Steps(NamedTuple):
    """A row for each node in each step, kept for the gradient."""

    nodes_RH: Array  # Before each step, and in N more rows, after the last.
    pooling: Pooling
    messages_RH: Array
    hidden_RF: Array
    sums_RH: Array  # The new nodes, before their norm.


class Relations(NamedTuple):
    links: Links
    steps: Steps
    nodes_NH: Array  # After the last step.


@kernel
def relate(
    arena: Arena, w: Weights, tokens: Tokens, inputs_NH: Array, pairs_PG: Array
) -> Relations:
    nodes = len(inputs_NH)
    links, given_NF = _links(arena, w, tokens, pairs_PG), linear(arena, w.f_input, inputs_NH)
    steps = _room(arena, w.steps * nodes, nodes)
    add(steps.nodes_RH, inputs_NH)
    start = arena.next
    for number in range(w.steps):
        nodes_NH, pooling, messages_NH, hidden_NF, sums_NH = _step(steps, number, nodes)
        set_linear(pooling.receivers_NG, w.receiver, nodes_NH)
        set_linear(pooling.senders_NG, w.sender, nodes_NH)
        pool_pairs(arena, links, pooling)
        _scale_gated_sums(pooling.pooled, tokens, number)
        set_linear(messages_NH, w.message, pooling.pooled)
        set_linear(hidden_NF, w.f_message, messages_NH)
        add_linear(hidden_NF, w.f_node, nodes_NH)
        add(hidden_NF, given_NF)
        rectify(hidden_NF)
        set_linear(sums_NH, w.f_out, hidden_NF)
        add(sums_NH, nodes_NH)
        layer_norm(steps.nodes_RH[(number + 1) * nodes :], w.relations_norm, sums_NH)
        arena.next = start
    return Relations(links, steps, steps.nodes_RH[w.steps * nodes :])


@kernel
def _room(arena: Arena, rows: int, nodes: int) -> Steps:
    pooling = Pooling(
        empty(arena, rows, PAIR_WIDTH),
        empty(arena, rows, PAIR_WIDTH),
        empty(arena, rows * POOLS, padded(nodes)),
        empty(arena, rows, POOLS * PAIR_WIDTH),
    )
    messages_RH, sums_RH = empty(arena, rows, WIDTH), empty(arena, rows, WIDTH)
    hidden_RF = empty(arena, rows, 2 * WIDTH)
    return Steps(zeros(arena, rows + nodes, WIDTH), pooling, messages_RH, hidden_RF, sums_RH)


@kernel
def _step(steps: Steps, number: int, nodes: int) -> Steps:
    """Return the rows of one step."""
    a, b = number * nodes, (number + 1) * nodes
    before, (receivers, senders, weights, pooled), messages, hidden, sums = steps
    pooling = Pooling(receivers[a:b], senders[a:b], weights[a * POOLS : b * POOLS], pooled[a:b])
    return Steps(before[a:b], pooling, messages[a:b], hidden[a:b], sums[a:b])


@kernel
def _scale_gated_sums(pooled: Array, tokens: Tokens, number: int) -> None:
    gates_SN, at = tokens.noise.gates_SN, (POOLS - 1) * PAIR_WIDTH
    for node in range(len(pooled) if len(gates_SN) else 0):
        store(pooled, node, at, load(pooled, node, at) * gates_SN[number, node])


@kernel
def _order_and_distance(slot_N: Array, i: int, j: int) -> tuple[int, int]:
    offset = slot_N[j] - slot_N[i]
    bucket = min(max(offset, -REACH), REACH) + REACH
    if (i == 0) != (j == 0):
        bucket = TO_FACT if i == 0 else TO_QUESTION
    return bucket, abs(offset) if j else 0


@kernel
def _links(arena: Arena, w: Weights, tokens: Tokens, pairs_PG: Array) -> Links:
    nodes, order, biases_K2 = len(tokens.slot_N), matrix(w.order), matrix(w.pool_biases)
    links_PG, noise_NN = linear(arena, w.match, pairs_PG), tokens.noise.logits_NN
    bias = filled(arena, nodes * POOLS, padded(nodes), MASKED)
    for i in range(nodes):
        for j in range(nodes):
            pair, (bucket, distance) = i * nodes + j, _order_and_distance(tokens.slot_N, i, j)
            add_row(links_PG, pair, order, bucket, 1.0)
            linked = math.log(_strength(pairs_PG, pair)) if w.follow_matches else 0.0
            linked += noise_NN[i, j] if len(noise_NN) else 0.0
            for k in range(POOLS):
                bias[i * POOLS + k, j] = biases_K2[k, 0] - biases_K2[k, 1] * distance + linked
    return Links(links_PG, linear(arena, w.gain, pairs_PG), bias, matrix(w.attend))


@kernel
def _strength(pairs_PG: Array, pair: int) -> float:
    return dot(pairs_PG, pair, pairs_PG, pair) / PAIR_WIDTH + UNLINKED


@kernel
def relate_gradient(
    arena: Arena, w: Weights, tokens: Tokens, done: Relations, pairs_PG: Array, d_NH: Array
) -> Array:
    """Turn the last nodes' gradient into the inputs', and return that of the pairs' features."""
    nodes, d_given_NF = len(d_NH), zeros(arena, len(d_NH), 2 * WIDTH)
    d_links = Links(
        zeros(arena, len(pairs_PG), PAIR_WIDTH),
        zeros(arena, len(pairs_PG), PAIR_WIDTH),
        zeros(arena, nodes * POOLS, padded(nodes)),
        zeros(arena, POOLS, PAIR_WIDTH),
    )
    start = arena.next
    for number in range(w.steps - 1, -1, -1):
        nodes_NH, pooling, messages_NH, hidden_NF, sums_NH = _step(done.steps, number, nodes)
        layer_norm_gradient(d_NH, w.relations_norm, sums_NH)
        d_hidden_NF = linear_gradient(arena, w.f_out, hidden_NF, d_NH)
        rectify_gradient(d_hidden_NF, hidden_NF)
        add(d_given_NF, d_hidden_NF)
        add_linear_gradient(d_NH, w.f_node, nodes_NH, d_hidden_NF)
        d_messages_NH = linear_gradient(arena, w.f_message, messages_NH, d_hidden_NF)
        d_pooled = linear_gradient(arena, w.message, pooling.pooled, d_messages_NH)
        _scale_gated_sums(d_pooled, tokens, number)
        d_receivers, d_senders = pool_pairs_gradient(arena, done.links, pooling, d_pooled, d_links)
        add_linear_gradient(d_NH, w.receiver, nodes_NH, d_receivers)
        add_linear_gradient(d_NH, w.sender, nodes_NH, d_senders)
        arena.next = start
    add_linear_gradient(d_NH, w.f_input, done.steps.nodes_RH[:nodes], d_given_NF)
    return _links_gradient(arena, w, tokens, pairs_PG, d_links)


@kernel
def _links_gradient(arena: Arena, w: Weights, tokens: Tokens, pairs_PG: Array, d: Links) -> Array:
    nodes, d_pairs_PG = len(tokens.slot_N), linear_gradient(arena, w.match, pairs_PG, d.links_PG)
    if w.follow_matches:
        add_linear_gradient(d_pairs_PG, w.gain, pairs_PG, d.gains_PG)
    for k in range(POOLS):
        add_row_gradient(w.attend, k, d.attend_KG, k, 1.0)
    d_biases_K2 = gradient(w.pool_biases) if w.pool_biases.gradient else zeros(arena, POOLS, 2)
    for i in range(nodes):
        for j in range(nodes):
            pair, (bucket, distance) = i * nodes + j, _order_and_distance(tokens.slot_N, i, j)
            add_row_gradient(w.order, bucket, d.links_PG, pair, 1.0)
            d_linked = 0.0
            for k in range(POOLS):
                d_logit = d.bias[i * POOLS + k, j]
                d_linked += d_logit
                d_biases_K2[k, 0] += d_logit
                d_biases_K2[k, 1] -= d_logit * distance
            if w.follow_matches:
                d_strength = d_linked / _strength(pairs_PG, pair)
                add_row(d_pairs_PG, pair, pairs_PG, pair, d_strength * 2 / PAIR_WIDTH)
    return d_pairs_PG
