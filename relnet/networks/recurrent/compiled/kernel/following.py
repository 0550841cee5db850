"""Emitting a given answer, and the gradient of its log-probability or of its log-odds.

Shapes: L story tokens, A classes, C candidates, Y symbols of an answer, H width.
"""

import math
from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.decoder import (
    END,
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
from relnet.networks.recurrent.compiled.kernel.layers import (
    add,
    add_linear_gradient,
    add_row,
    add_row_gradient,
    gru_cell_gradient,
    linear,
    linear_gradient,
    rectify_gradient,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    copy_row,
    gradient,
    integers,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.layout import WIDTH
from relnet.networks.recurrent.constants import BIAS_SCALE, KEY_SCALE, MASKED
from relnet.text.vocabulary import PADDING


class Followed(NamedTuple):
    answer_Y: Array  # As far as it could be emitted.
    log_prob: float  # Of that much.
    log_odds: float  # Minus infinity, unless that is all of it.
    steps: Progress
    log_probs_YC: Array


@kernel
def follow(arena: Arena, w: Weights, choices: Choices, padded_Y: Array) -> Followed:
    size = 0
    while size < len(padded_Y) and padded_Y[size] != PADDING:
        size += 1
    steps, first_1 = start(arena, choices, size + 1), integers(arena, 1, 0)
    log_probs_YC, log_prob, log_odds = zeros(arena, size, len(choices.symbols_C)), 0.0, 0.0
    for at in range(size):
        before, after = rows_of(steps, at, at + 1), rows_of(steps, at + 1, at + 2)
        log_probs_1C = next_log_probs(arena, w, choices, before)
        copy_row(log_probs_YC, at, log_probs_1C, 0)
        wanted = log_sum(choices, log_probs_1C[0], padded_Y[at], True)
        if wanted == -math.inf:
            return Followed(padded_Y[:at], log_prob, wanted, steps, log_probs_YC)
        log_prob += wanted
        if _has_odds(choices, padded_Y, at):
            log_odds += wanted - _rivals(choices, log_probs_1C[0], padded_Y[at])
        if at + 1 < size:
            advance(arena, w, choices, after, before, log_probs_1C, first_1, padded_Y[at:])
    return Followed(padded_Y[:size], log_prob, log_odds, steps, log_probs_YC)


@kernel
def _has_odds(choices: Choices, answer_Y: Array, at: int) -> bool:
    """That an answer has ended says little about the story, unless it is empty."""
    return at == 0 or answer_Y[at] != choices.symbols_C[END]


@kernel
def _rivals(choices: Choices, log_probs_C: Array, symbol: int) -> float:
    return max(log_sum(choices, log_probs_C, symbol, False), MASKED)


@kernel
def follow_gradient(
    arena: Arena, w: Weights, choices: Choices, done: Followed, of_odds: bool
) -> tuple[Array, Array]:
    """Return the gradients of the question's node and of the keys."""
    d_state_1H, d_keys_LH = zeros(arena, 1, WIDTH), zeros(arena, len(choices.keys_LH), WIDTH)
    d_logits_C = zeros(arena, 1, len(choices.symbols_C))[0]
    for at in range(len(done.answer_Y) - 1, -1, -1):
        step, log_probs_C = rows_of(done.steps, at, at + 1), done.log_probs_YC[at]
        symbol = done.answer_Y[at]
        if at + 1 < len(done.answer_Y):
            _advance_gradient(arena, w, choices, step, log_probs_C, symbol, d_state_1H, d_keys_LH)
        if of_odds and not _has_odds(choices, done.answer_Y, at):
            continue
        wanted = log_sum(choices, log_probs_C, symbol, True)
        rivals = _rivals(choices, log_probs_C, symbol)
        # The log-probability's gradient is that of the log-odds, times the rivals' probability.
        log_scale = 0.0 if of_odds else rivals
        for candidate, log_prob in enumerate(log_probs_C):
            if choices.symbols_C[candidate] == symbol:
                d_logits_C[candidate] = math.exp(log_prob - wanted + log_scale)
            else:
                d_logits_C[candidate] = -math.exp(log_prob - rivals + log_scale)
        _logits_gradient(arena, w, choices, step, d_logits_C, d_state_1H, d_keys_LH)
    return d_state_1H, d_keys_LH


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
    inputs_1G = linear(arena, w.cell_input, input_1H)
    states_1G = linear(arena, w.cell_state, step.state_KH)
    gru_cell_gradient(d_state_1H, step.state_KH, inputs_1G, states_1G)
    add_linear_gradient(d_state_1H, w.cell_state, step.state_KH, states_1G)
    d_input_1H = linear_gradient(arena, w.cell_input, input_1H, inputs_1G)
    whole = log_sum(choices, log_probs_C, symbol, True)
    for at, log_prob in enumerate(log_probs_C):
        if choices.symbols_C[at] == symbol and at < classes:
            add_row_gradient(w.class_vectors, at, d_input_1H, 0, math.exp(log_prob - whole))
        elif choices.symbols_C[at] == symbol:
            add_row(d_keys_LH, at - classes, d_input_1H, 0, math.exp(log_prob - whole))


@kernel
def _logits_gradient(
    arena: Arena,
    w: Weights,
    choices: Choices,
    step: Progress,
    d_logits_C: Array,
    d_state_1H: Array,
    d_keys_LH: Array,
) -> None:
    change_1H, read_1H = read_out(arena, w, step.state_KH), zeros(arena, 1, WIDTH)
    add(read_1H, change_1H)
    add(read_1H, step.state_KH)
    query_1H, d_query_1H = linear(arena, w.query, read_1H), zeros(arena, 1, WIDTH)
    d_classes, d_biases = zeros(arena, 1, w.classes.outputs), zeros(arena, 1, w.biases.outputs)
    d_slope = 0.0
    for at, d_logit in enumerate(d_logits_C):
        token = at - w.class_ids.rows
        if token < 0:
            d_classes[0, at] = d_logit
        elif d_logit:
            add_row(d_query_1H, 0, choices.keys_LH, token, d_logit * KEY_SCALE)
            add_row(d_keys_LH, token, query_1H, 0, d_logit * KEY_SCALE)
            d_biases[0, 0] += d_logit * BIAS_SCALE * step.emitted_KC[0, at]
            d_biases[0, 1] += d_logit * BIAS_SCALE * (choices.before_L[token] == step.last_K[0])
            d_slope -= d_logit * choices.ages_L[token]
    if w.age_slope.gradient:
        gradient(w.age_slope)[0, 0] += d_slope
    d_read_1H = linear_gradient(arena, w.query, read_1H, d_query_1H)
    add_linear_gradient(d_read_1H, w.classes, read_1H, d_classes)
    add_linear_gradient(d_read_1H, w.biases, read_1H, d_biases)
    add(d_state_1H, d_read_1H)
    rectify_gradient(d_read_1H, change_1H)
    add_linear_gradient(d_state_1H, w.read_out, step.state_KH, d_read_1H)
