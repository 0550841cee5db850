"""From word ids to a state for each word in its sentence, and the gradient of that.

The GRU's input layer is linear, so `weights.py` has already applied it to each embedding.
Shapes: T tokens, H width, D one direction's width, G its gates (3 D), E an encoder's width.
"""

from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.layers import (
    add_linear,
    add_row,
    add_row_gradient,
    add_weight_gradient,
    gru_cell_gradient,
    layer_norm,
    layer_norm_gradient,
    linear,
    panel,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Layer,
    Weights,
    empty,
    matrix,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.simd import (
    accumulate,
    full,
    kernel,
    load,
    sigmoid,
    store,
    tanh,
)
from relnet.networks.recurrent.compiled.kernel.tokens import FEATURES, Tokens, known_word
from relnet.networks.recurrent.compiled.layout import LANES, WIDTH

_GATES = 3 * LANES


class Reading(NamedTuple):
    states_TH: Array
    # These two are in the order in which the GRU took the tokens.
    raw_TH: Array  # The states before their norm.
    inputs_T2G: Array  # Projected, for both directions.


@kernel
def read(arena: Arena, w: Weights, tokens: Tokens, encoded_TE: Array) -> Reading:
    size, inputs_T2G = len(tokens.term_T), _inputs(arena, w, tokens)
    if w.encoded.inputs:
        add_linear(inputs_T2G, w.encoded, encoded_TE)
    inputs_T2G = _shuffled(arena, tokens, inputs_T2G, False)
    states_TH, raw_TH = empty(arena, size, WIDTH), empty(arena, size, WIDTH)
    for node in range(len(tokens.slot_N)):
        first, end = tokens.starts_N[node], tokens.starts_N[node + 1]
        for direction in range(2):
            layer = w.back if direction else w.onward
            _run_gru(layer, inputs_T2G[first:end], raw_TH[first:end], direction)
    layer_norm(states_TH, w.reader_norm, raw_TH)
    return Reading(_shuffled(arena, tokens, states_TH, True), raw_TH, inputs_T2G)


@kernel
def _shuffled(arena: Arena, tokens: Tokens, rows_TH: Array, undo: bool) -> Array:
    """Return a row for each token in the order in which the GRU takes them, or back from that."""
    moves_T = tokens.noise.moves_T
    if not len(moves_T):
        return rows_TH
    moved_TH = zeros(arena, len(rows_TH), rows_TH.shape[1])
    for place in range(len(rows_TH)):
        token = place + moves_T[place]
        add_row(moved_TH, token if undo else place, rows_TH, place if undo else token, 1.0)
    return moved_TH


@kernel
def _question_slot(w: Weights, tokens: Tokens, token: int) -> int:
    term = tokens.term_T[token]
    return min(term + 1, w.slots.rows - 1) if term < tokens.starts_N[1] else 0


@kernel
def _inputs(arena: Arena, w: Weights, tokens: Tokens) -> Array:
    words, slots, features = matrix(w.words), matrix(w.slots), matrix(w.features)
    inputs_T2G = empty(arena, len(tokens.term_T), 2 * _GATES)
    for token in range(len(inputs_T2G)):
        word, slot = known_word(tokens, token, len(words)), _question_slot(w, tokens, token)
        for at in range(0, 2 * _GATES, LANES):
            store(inputs_T2G, token, at, load(words, word, at) + load(slots, slot, at))
        for column in range(FEATURES, tokens.columns_TC.shape[1]):
            add_row(inputs_T2G, token, features, tokens.columns_TC[token, column], 1.0)
    return inputs_T2G


@kernel
def _run_gru(layer: Layer, inputs_T2G: Array, states_TH: Array, direction: int) -> None:
    """Fill one half of a text's states. A direction's state is one vector, and so is each gate."""
    resets, keeps = panel(layer.address, LANES, 0), panel(layer.address, LANES, LANES)
    news = panel(layer.address, LANES, 2 * LANES)
    half, gates, step = direction * LANES, direction * _GATES, 1 - 2 * direction
    state = full(0)
    for done in range(len(inputs_T2G)):
        token = len(inputs_T2G) - 1 - done if direction else done
        reset = load(resets, 0, 0) + load(inputs_T2G, token, gates)
        keep = load(keeps, 0, 0) + load(inputs_T2G, token, gates + LANES)
        new = load(news, 0, 0)
        if done:
            before = states_TH[token - step, half:]
            for at in range(layer.inputs):
                reset += load(resets, at + 1, 0) * before[at]
                keep += load(keeps, at + 1, 0) * before[at]
                new += load(news, at + 1, 0) * before[at]
        new = tanh(load(inputs_T2G, token, gates + 2 * LANES) + sigmoid(reset) * new)
        state = new + sigmoid(keep) * (state - new)
        store(states_TH, token, half, state)


@kernel
def read_gradient(
    arena: Arena, w: Weights, tokens: Tokens, encoded_TE: Array, done: Reading, d_TH: Array
) -> None:
    """Add to the reader's gradients, given that of the word states. It uses up `done`."""
    d_TH = _shuffled(arena, tokens, d_TH, False)
    layer_norm_gradient(d_TH, w.reader_norm, done.raw_TH)
    for direction in range(2):
        _gru_gradient(arena, w.back if direction else w.onward, tokens, done, d_TH, direction)
    d_inputs_T2G = _shuffled(arena, tokens, done.inputs_T2G, True)
    if w.encoded.inputs:
        add_weight_gradient(w.encoded, encoded_TE, d_inputs_T2G)
    for token in range(len(d_TH)):
        word = known_word(tokens, token, w.words.rows)
        if word:  # An unseen word's vector stays at zero.
            add_row_gradient(w.words, word, d_inputs_T2G, token, 1.0)
        add_row_gradient(w.slots, _question_slot(w, tokens, token), d_inputs_T2G, token, 1.0)
        for column in range(FEATURES, tokens.columns_TC.shape[1]):
            add_row_gradient(w.features, tokens.columns_TC[token, column], d_inputs_T2G, token, 1.0)


@kernel
def _gru_gradient(
    arena: Arena, layer: Layer, tokens: Tokens, done: Reading, d_TH: Array, direction: int
) -> None:
    """Turn one direction's projected inputs into their gradient."""
    size, node_T = len(d_TH), tokens.node_T
    half, gates, step = direction * LANES, direction * _GATES, 1 - 2 * direction
    before_TD, inputs_1G = zeros(arena, size, LANES), empty(arena, 1, _GATES)
    for token in range(direction, size - 1 + direction):
        if node_T[token + step] == node_T[token]:
            store(before_TD, token + step, 0, load(done.raw_TH, token, half))
    states_TG, d_1D = linear(arena, layer, before_TD), zeros(arena, 1, LANES)
    backwards = panel(layer.transposed, _GATES, 0)
    for left in range(size):
        token = left if direction else size - 1 - left
        accumulate(d_1D, 0, 0, load(d_TH, token, half))
        for at in range(0, _GATES, LANES):
            store(inputs_1G, 0, at, load(done.inputs_T2G, token, gates + at))
        states_1G = states_TG[token : token + 1]
        gru_cell_gradient(d_1D, before_TD[token : token + 1], inputs_1G, states_1G)
        for at in range(0, _GATES, LANES):
            store(done.inputs_T2G, token, gates + at, load(inputs_1G, 0, at))
        a = b = c = full(0)
        if left + 1 < size and node_T[token - step] == node_T[token]:
            a = load(d_1D, 0, 0)
            for at in range(layer.inputs):
                a += load(backwards, 1 + at, 0) * states_1G[0, at]
                b += load(backwards, 1 + LANES + at, 0) * states_1G[0, LANES + at]
                c += load(backwards, 1 + 2 * LANES + at, 0) * states_1G[0, 2 * LANES + at]
        store(d_1D, 0, 0, a + b + c)
    add_weight_gradient(layer, before_TD, states_TG)
