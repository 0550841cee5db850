"""Writing an answer symbol by symbol, each either a class or a word of the story.

Shapes: N nodes, T tokens, L story tokens, A classes, C = A + L candidates, K answers side by side,
H width.
"""

import math
from typing import NamedTuple

import numpy as np

from relnet.networks.recurrent.compiled.kernel.layers import (
    add,
    add_linear_gradient,
    add_row,
    dot,
    gru_cell,
    linear,
    linear_gradient,
    rectify,
    rectify_gradient,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    copy_row,
    empty,
    integer_matrix,
    integer_rows,
    integers,
    matrix,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.kernel.tokens import WORD, Tokens, first_of_each
from relnet.networks.recurrent.compiled.layout import WIDTH
from relnet.networks.recurrent.constants import BIAS_SCALE, KEY_SCALE
from relnet.text.vocabulary import PADDING

END, _SEPARATOR = 0, 1  # Their places among the candidates.
_IMPOSSIBLE = -math.inf


class Choices(NamedTuple):
    question_1H: Array
    keys_LH: Array
    symbols_C: Array
    leader_C: Array  # The first candidate of the same symbol.
    ages_L: Array
    before_L: Array  # The word before each token in its sentence, or -1.


class Progress(NamedTuple):
    """How far each of K answers has got."""

    state_KH: Array
    emitted_KC: Array
    last_K: Array
    # The log-probability that the item so far was copied from the words that end at a candidate.
    path_KC: Array


@kernel
def choices_of(
    arena: Arena, w: Weights, tokens: Tokens, states_TH: Array, nodes_NH: Array
) -> Choices:
    first, classes = tokens.starts_N[1], w.class_ids.rows
    keys_LH = linear(arena, w.key_word, states_TH[first:])
    of_node_NH, size = linear(arena, w.key_node, nodes_NH), len(keys_LH)
    symbols_C = integers(arena, classes + size, 0)
    ages_L, before_L = integers(arena, size, 0), integers(arena, size, -1)
    for at, symbol in enumerate(integer_matrix(w.class_ids)[:, 0]):
        symbols_C[at] = symbol
    for at in range(size):
        token = first + at
        node = tokens.node_T[token]
        add_row(keys_LH, at, of_node_NH, node, 1.0)
        symbols_C[classes + at], ages_L[at] = (
            tokens.columns_TC[token, WORD],
            tokens.slot_N[node] - 1,
        )
        if token > tokens.starts_N[node]:
            before_L[at] = tokens.columns_TC[token - 1, WORD]
    rectify(keys_LH)
    leader_C = first_of_each(arena, symbols_C)
    return Choices(nodes_NH[:1], keys_LH, symbols_C, leader_C, ages_L, before_L)


@kernel
def choices_gradient(
    arena: Arena,
    w: Weights,
    tokens: Tokens,
    choices: Choices,
    states_TH: Array,
    nodes_NH: Array,
    d_question_1H: Array,
    d_keys: Array,
) -> tuple[Array, Array]:
    """Return the gradients of the word states and of the nodes."""
    first = tokens.starts_N[1]
    rectify_gradient(d_keys, choices.keys_LH)
    d_states_TH = zeros(arena, len(tokens.node_T), WIDTH)
    add_linear_gradient(d_states_TH[first:], w.key_word, states_TH[first:], d_keys)
    d_of_node_NH = zeros(arena, len(tokens.slot_N), WIDTH)
    for at in range(len(d_keys)):
        add_row(d_of_node_NH, tokens.node_T[first + at], d_keys, at, 1.0)
    d_nodes_NH = linear_gradient(arena, w.key_node, nodes_NH, d_of_node_NH)
    add(d_nodes_NH, d_question_1H)
    return d_states_TH, d_nodes_NH


@kernel
def start(arena: Arena, choices: Choices, rows: int) -> Progress:
    """Return room for several answers, with the first at its start."""
    size, state_KH = len(choices.symbols_C), zeros(arena, rows, WIDTH)
    add(state_KH, choices.question_1H)
    emitted_KC, path_KC = integer_rows(arena, rows, size), zeros(arena, rows, size)
    return Progress(state_KH, emitted_KC, integers(arena, rows, PADDING), path_KC)


@kernel
def rows_of(progress: Progress, first: int, end: int) -> Progress:
    state, emitted, last, path = progress
    return Progress(state[first:end], emitted[first:end], last[first:end], path[first:end])


@kernel
def read_out(arena: Arena, w: Weights, state_KH: Array) -> Array:
    """What is added to the state before it is read."""
    change_KH = linear(arena, w.read_out, state_KH)
    rectify(change_KH)
    return change_KH


@kernel
def next_log_probs(arena: Arena, w: Weights, choices: Choices, progress: Progress) -> Array:
    """Return each candidate's log-probability of coming next, as (K, C)."""
    read_KH = read_out(arena, w, progress.state_KH)
    add(read_KH, progress.state_KH)
    queries_KH, classes_KA = linear(arena, w.query, read_KH), linear(arena, w.classes, read_KH)
    biases_K2, classes = linear(arena, w.biases, read_KH), w.class_ids.rows
    logits_KC = empty(arena, len(read_KH), len(choices.symbols_C))
    age_slope = matrix(w.age_slope)[0, 0]
    for k, last in enumerate(progress.last_K):
        at_start = _at_start(choices, last)
        may_start = at_start or not w.copy_spans
        for at in range(classes):
            logits_KC[k, at] = classes_KA[k, at] if may_start or at <= _SEPARATOR else _IMPOSSIBLE
        if at_start:  # No item is empty.
            logits_KC[k, _SEPARATOR] = _IMPOSSIBLE
            if not (last == PADDING and w.allow_empty):
                logits_KC[k, END] = _IMPOSSIBLE
        for token in range(len(choices.keys_LH)):
            at, follows, logit = classes + token, choices.before_L[token] == last, _IMPOSSIBLE
            if may_start or (follows and progress.path_KC[k, at - 1] > _IMPOSSIBLE):
                logit = dot(queries_KH, k, choices.keys_LH, token) * KEY_SCALE
                logit -= age_slope * choices.ages_L[token]
                repeats = progress.emitted_KC[k, at]
                logit += (biases_K2[k, 0] * repeats + biases_K2[k, 1] * follows) * BIAS_SCALE
            logits_KC[k, at] = logit
        normaliser = log_sum(choices, logits_KC[k], -1, False)
        for at in range(len(choices.symbols_C)):
            logits_KC[k, at] -= normaliser
    return logits_KC


@kernel
def _at_start(choices: Choices, last: int) -> bool:
    """Say whether the next symbol starts an item."""
    return (last == PADDING) | (last == choices.symbols_C[_SEPARATOR])


@kernel
def log_sum(choices: Choices, logits_C: Array, symbol: int, is_wanted: bool) -> float:
    """Return the log-sum-exp over the candidates of a symbol, or over all the others."""
    top, odds = _IMPOSSIBLE, 0.0
    for at, logit in enumerate(logits_C):
        if (choices.symbols_C[at] == symbol) == is_wanted:
            top = max(top, logit)
    for at, logit in enumerate(logits_C):
        if (choices.symbols_C[at] == symbol) == is_wanted and logit > _IMPOSSIBLE:
            odds += math.exp(np.float32(logit - top))
    return top + math.log(odds)


@kernel
def extend_path(
    path_C: Array, choices: Choices, progress: Progress, k: int, log_probs_C: Array, symbol: int
) -> int:
    """Fill in answer k's path as it is after this symbol, and return its likeliest candidate."""
    at_start, best = _at_start(choices, progress.last_K[k]), 0
    for at in range(len(path_C)):
        path_C[at] = _IMPOSSIBLE
        if choices.symbols_C[at] == symbol:
            path_C[at] = log_probs_C[at] + (0 if at_start else progress.path_KC[k, at - 1])
            best = at if path_C[at] > path_C[best] else best
    return best


@kernel
def add_cell_input(
    inputs_KH: Array, k: int, w: Weights, choices: Choices, log_probs_C: Array, symbol: int
) -> None:
    """The cell takes a symbol's candidates' vectors, weighted by their likelihood."""
    classes, whole = w.class_ids.rows, log_sum(choices, log_probs_C, symbol, True)
    for at, log_prob in enumerate(log_probs_C):
        if choices.symbols_C[at] == symbol:
            vectors = matrix(w.class_vectors) if at < classes else choices.keys_LH
            row = at if at < classes else at - classes
            add_row(inputs_KH, k, vectors, row, math.exp(log_prob - whole))


@kernel
def advance(
    arena: Arena,
    w: Weights,
    choices: Choices,
    after: Progress,
    before: Progress,
    log_probs_KC: Array,
    parent_K: Array,
    symbol_K: Array,
) -> None:
    """Fill in each row of `after`, as its parent in `before` is once it has emitted a symbol."""
    inputs_KH = zeros(arena, len(after.last_K), WIDTH)
    for k in range(len(after.last_K)):
        parent, symbol = parent_K[k], symbol_K[k]
        add_cell_input(inputs_KH, k, w, choices, log_probs_KC[parent], symbol)
        extend_path(after.path_KC[k], choices, before, parent, log_probs_KC[parent], symbol)
        copy_row(after.state_KH, k, before.state_KH, parent)
        after.last_K[k] = symbol
        for at, candidate in enumerate(choices.symbols_C):
            after.emitted_KC[k, at] = before.emitted_KC[parent, at] | (candidate == symbol)
    states_KG = linear(arena, w.cell_state, after.state_KH)
    gru_cell(after.state_KH, linear(arena, w.cell_input, inputs_KH), states_KG)
