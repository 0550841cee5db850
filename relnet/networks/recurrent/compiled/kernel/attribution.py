"""How much each sentence bears on an answer: a gradient and ablations, added.

Shapes: N nodes, T tokens, L story tokens, C columns of a token, Y symbols of an answer, H width.
"""

import math

from relnet.networks.recurrent.compiled.kernel.decoder import Choices
from relnet.networks.recurrent.compiled.kernel.following import follow, follow_gradient
from relnet.networks.recurrent.compiled.kernel.layers import add_row, dot
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    copy_row,
    doubles,
    empty,
    integer_rows,
    integers,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.net import reason, reason_gradient
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.kernel.tokens import Tokens, node_length, tokens_of
from relnet.networks.recurrent.compiled.layout import WIDTH
from relnet.networks.recurrent.constants import (
    MAX_ABLATIONS,
    MIN_LOG_ODDS,
    NOISE_FLOOR,
    STATE_SCALE,
    TINY,
)


@kernel
def weigh_sentences(
    arena: Arena, w: Weights, tokens: Tokens, states_TH: Array, choices: Choices, answer_Y: Array
) -> Array:
    """Return each node's share of the gradient, plus its share of the falls in log-odds."""
    nodes = len(tokens.slot_N)
    weights_N, falls_N = doubles(arena, nodes), doubles(arena, nodes)
    used = arena.next
    _gradients(weights_N, arena, w, tokens, states_TH, answer_Y)
    arena.next = used
    whole = follow(arena, w, choices, answer_Y).log_odds
    for node in range(1, nodes if nodes > 2 else 0):
        larger = 0
        for other in range(1, nodes):
            is_earlier_tie = other < node and weights_N[other] == weights_N[node]
            larger += weights_N[other] > weights_N[node] or is_earlier_tie
        if larger < MAX_ABLATIONS:
            arena.next = used
            rest, rest_TH = _without(arena, tokens, states_TH, node)
            without = follow(arena, w, reason(arena, w, rest, rest_TH).choices, answer_Y).log_odds
            falls_N[node] = max(whole - max(without, MIN_LOG_ODDS), 0.0)
    gradients, falls = max(weights_N.sum(), TINY), falls_N.sum() + NOISE_FLOOR
    for node in range(nodes):
        weights_N[node] = weights_N[node] / gradients + falls_N[node] / falls
    return weights_N


@kernel
def _without(arena: Arena, tokens: Tokens, states_TH: Array, node: int) -> tuple[Tokens, Array]:
    """A word's state depends only on its own sentence and the question, so none is read again."""
    nodes, gap = len(tokens.slot_N) - 1, node_length(tokens, node)
    lengths_N = integers(arena, nodes, 0)
    for at in range(nodes):
        lengths_N[at] = node_length(tokens, at + (at >= node))
    columns_TC = integer_rows(arena, len(states_TH) - gap, tokens.columns_TC.shape[1])
    rest_TH = empty(arena, len(columns_TC), WIDTH)
    for at in range(len(columns_TC)):
        token = at + gap * (at >= tokens.starts_N[node])
        copy_row(columns_TC, at, tokens.columns_TC, token)
        copy_row(rest_TH, at, states_TH, token)
    rest = tokens_of(arena, columns_TC, lengths_N, tokens.noise)
    for at in range(node, nodes):
        rest.slot_N[at] += 1
    return rest, rest_TH


@kernel
def _gradients(
    sizes_N: Array, arena: Arena, w: Weights, tokens: Tokens, states_TH: Array, answer_Y: Array
) -> None:
    """Fill in the size of the answer's gradient with respect to each sentence's word states."""
    scaled_TH = zeros(arena, len(states_TH), WIDTH)
    for token, node in enumerate(tokens.node_T):
        add_row(scaled_TH, token, states_TH, token, STATE_SCALE if node else 1.0)
    done = reason(arena, w, tokens, scaled_TH)
    followed = follow(arena, w, done.choices, answer_Y)
    d_state_1H, d_keys_LH = follow_gradient(arena, w, done.choices, followed, True)
    d_states_TH = reason_gradient(arena, w, tokens, done, d_state_1H, d_keys_LH)
    for token in range(tokens.starts_N[1], len(states_TH)):
        sizes_N[tokens.node_T[token]] += dot(d_states_TH, token, d_states_TH, token)
    for node in range(len(sizes_N)):
        sizes_N[node] = math.sqrt(sizes_N[node])
