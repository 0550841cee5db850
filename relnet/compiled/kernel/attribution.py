"""How much each sentence bears on an answer: a gradient and ablations, added.

Shapes: N nodes, T tokens, L story tokens, A classes, C candidates, Y symbols of an answer, H width.
"""

import math

from relnet.compiled.kernel.decoder import (
    BIAS_SCALE,
    END,
    KEY_SCALE,
    Choices,
    Progress,
    add_cell_input,
    advance,
    log_sum,
    next_log_probs,
    read_out,
    rows_of,
    start,
)
from relnet.compiled.kernel.layers import (
    add,
    add_linear_gradient,
    add_row,
    dot,
    gru_cell_gradient,
    linear,
    linear_gradient,
    rectify_gradient,
)
from relnet.compiled.kernel.memory import (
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
from relnet.compiled.kernel.net import reason, reason_gradient
from relnet.compiled.kernel.simd import kernel
from relnet.compiled.kernel.tokens import Tokens, node_length, tokens_of
from relnet.compiled.layout import PADDING, WIDTH

_STATE_SCALE = 0.5
_MAX_ABLATIONS = 8
_MIN_LOG_ODDS, _NOISE_FLOOR = -10.0, 2.0
_CERTAIN = 1e4  # The log-odds of a symbol that has no rival.


@kernel
def weigh_sentences(
    arena: Arena, w: Weights, tokens: Tokens, states_TH: Array, choices: Choices, padded_Y: Array
) -> Array:
    """Return each node's share of the gradient, plus its share of the falls in log-odds."""
    nodes, length = len(tokens.slot_N), 0
    while length < len(padded_Y) and padded_Y[length] != PADDING:
        length += 1
    answer_Y, weights_N, falls_N = padded_Y[:length], doubles(arena, nodes), doubles(arena, nodes)
    used = arena.next
    _gradients(weights_N, arena, w, tokens, states_TH, answer_Y)
    arena.next = used
    whole, _, _ = _follow(arena, w, choices, answer_Y)
    for node in range(1, nodes if nodes > 2 else 0):
        larger = 0
        for other in range(1, nodes):
            is_earlier_tie = other < node and weights_N[other] == weights_N[node]
            larger += weights_N[other] > weights_N[node] or is_earlier_tie
        if larger < _MAX_ABLATIONS:
            arena.next = used
            rest, rest_TH = _without(arena, tokens, states_TH, node)
            without, _, _ = _follow(arena, w, reason(arena, w, rest, rest_TH).choices, answer_Y)
            falls_N[node] = max(whole - max(without, _MIN_LOG_ODDS), 0.0)
    gradients, falls = max(weights_N.sum(), 1e-30), falls_N.sum() + _NOISE_FLOOR
    for node in range(nodes):
        weights_N[node] = weights_N[node] / gradients + falls_N[node] / falls
    return weights_N


@kernel
def _without(arena: Arena, tokens: Tokens, states_TH: Array, node: int) -> tuple[Tokens, Array]:
    """A word's state depends only on its own sentence and the question, so none is read again."""
    nodes, gap = len(tokens.slot_N) - 1, node_length(tokens, node)
    lengths_N, slot_N = integers(arena, nodes, 0), integers(arena, nodes, 0)
    for at in range(nodes):
        slot_N[at] = at + (at >= node)
        lengths_N[at] = node_length(tokens, slot_N[at])
    columns_TC = integer_rows(arena, len(states_TH) - gap, tokens.columns_TC.shape[1])
    rest_TH = empty(arena, len(columns_TC), WIDTH)
    for at in range(len(columns_TC)):
        token = at + gap * (at >= tokens.starts_N[node])
        copy_row(columns_TC, at, tokens.columns_TC, token)
        copy_row(rest_TH, at, states_TH, token)
    return tokens_of(arena, columns_TC, lengths_N, slot_N), rest_TH


@kernel
def _is_counted(choices: Choices, answer_Y: Array, at: int) -> bool:
    """That an answer has ended says little about the story, unless it is empty."""
    return at == 0 or answer_Y[at] != choices.symbols_C[END]


@kernel
def _follow(
    arena: Arena, w: Weights, choices: Choices, answer_Y: Array
) -> tuple[float, Progress, Array]:
    """Emit an answer. Return its log-odds, and each step's progress and log-probabilities."""
    steps, first_1 = start(arena, choices, len(answer_Y) + 1), integers(arena, 1, 0)
    log_probs_YC, log_odds = zeros(arena, len(answer_Y), len(choices.symbols_C)), 0.0
    for at, symbol in enumerate(answer_Y):
        before, after = rows_of(steps, at, at + 1), rows_of(steps, at + 1, at + 2)
        log_probs_1C = next_log_probs(arena, w, choices, before)
        copy_row(log_probs_YC, at, log_probs_1C, 0)
        wanted = log_sum(choices, log_probs_1C[0], symbol, True)
        if wanted == -math.inf:
            return wanted, steps, log_probs_YC
        if _is_counted(choices, answer_Y, at):
            log_odds += wanted - max(log_sum(choices, log_probs_1C[0], symbol, False), -_CERTAIN)
        advance(arena, w, choices, after, before, log_probs_1C, first_1, answer_Y[at:])
    return log_odds, steps, log_probs_YC


@kernel
def _gradients(
    sizes_N: Array, arena: Arena, w: Weights, tokens: Tokens, states_TH: Array, answer_Y: Array
) -> None:
    """Fill in the size of the answer's gradient with respect to each sentence's word states."""
    scaled_TH = zeros(arena, len(states_TH), WIDTH)
    for token, node in enumerate(tokens.node_T):
        add_row(scaled_TH, token, states_TH, token, _STATE_SCALE if node else 1.0)
    done = reason(arena, w, tokens, scaled_TH)
    choices = done.choices
    _, steps, log_probs_YC = _follow(arena, w, choices, answer_Y)
    d_state_1H, d_keys_LH = zeros(arena, 1, WIDTH), zeros(arena, len(choices.keys_LH), WIDTH)
    for at in range(len(answer_Y) - 1, -1, -1):
        step, log_probs_C, symbol = rows_of(steps, at, at + 1), log_probs_YC[at], answer_Y[at]
        _advance_gradient(arena, w, choices, step, log_probs_C, symbol, d_state_1H, d_keys_LH)
        if _is_counted(choices, answer_Y, at):
            _log_odds_gradient(arena, w, choices, step, log_probs_C, symbol, d_state_1H, d_keys_LH)
    d_states_TH = reason_gradient(arena, w, tokens, done, d_state_1H, d_keys_LH)
    for token in range(tokens.starts_N[1], len(states_TH)):
        sizes_N[tokens.node_T[token]] += dot(d_states_TH, token, d_states_TH, token)
    for node in range(len(sizes_N)):
        sizes_N[node] = math.sqrt(sizes_N[node])


@kernel
def _advance_gradient(
    arena: Arena,
    w: Weights,
    choices: Choices,
    step: Progress,
    log_probs_C: Array,
    symbol: int,
    d_state_1H: Array,
    d_keys_LH: Array,
) -> None:
    """Take the state's gradient back through the cell. The candidates' shares count as fixed."""
    input_1H, classes = zeros(arena, 1, WIDTH), w.class_ids.rows
    add_cell_input(input_1H, 0, w, choices, log_probs_C, symbol)
    inputs, states = (
        linear(arena, w.cell_input, input_1H),
        linear(arena, w.cell_state, step.state_KH),
    )
    gru_cell_gradient(d_state_1H, step.state_KH, inputs, states)
    add_linear_gradient(d_state_1H, w.cell_state, states)
    d_input_1H = linear_gradient(arena, w.cell_input, inputs)
    whole = log_sum(choices, log_probs_C, symbol, True)
    for at in range(classes, len(log_probs_C)):
        if choices.symbols_C[at] == symbol:
            add_row(d_keys_LH, at - classes, d_input_1H, 0, math.exp(log_probs_C[at] - whole))


@kernel
def _log_odds_gradient(
    arena: Arena,
    w: Weights,
    choices: Choices,
    step: Progress,
    log_probs_C: Array,
    symbol: int,
    d_state_1H: Array,
    d_keys_LH: Array,
) -> None:
    """Add the gradient of one symbol's log-odds."""
    wanted = log_sum(choices, log_probs_C, symbol, True)
    others = max(log_sum(choices, log_probs_C, symbol, False), -_CERTAIN)
    change_1H, read_1H = read_out(arena, w, step.state_KH), zeros(arena, 1, WIDTH)
    add(read_1H, change_1H)
    add(read_1H, step.state_KH)
    query_1H, d_query_1H = linear(arena, w.query, read_1H), zeros(arena, 1, WIDTH)
    d_classes, d_biases = zeros(arena, 1, w.classes.outputs), zeros(arena, 1, w.biases.outputs)
    for at, log_prob in enumerate(log_probs_C):
        is_wanted, token = choices.symbols_C[at] == symbol, at - w.class_ids.rows
        d_logit = math.exp(log_prob - wanted) if is_wanted else -math.exp(log_prob - others)
        if token < 0:
            d_classes[0, at] = d_logit
            continue
        add_row(d_query_1H, 0, choices.keys_LH, token, d_logit * KEY_SCALE)
        add_row(d_keys_LH, token, query_1H, 0, d_logit * KEY_SCALE)
        d_biases[0, 0] += d_logit * BIAS_SCALE * step.emitted_KC[0, at]
        d_biases[0, 1] += d_logit * BIAS_SCALE * (choices.before_L[token] == step.last_K[0])
    d_read_1H = linear_gradient(arena, w.query, d_query_1H)
    add_linear_gradient(d_read_1H, w.classes, d_classes)
    add_linear_gradient(d_read_1H, w.biases, d_biases)
    add(d_state_1H, d_read_1H)
    rectify_gradient(d_read_1H, change_1H)
    add_linear_gradient(d_state_1H, w.read_out, d_read_1H)
