"""From word ids to a state for each word in its sentence.

The GRU's input layer is linear, so `weights.py` has already applied it to each embedding.
Shapes: T tokens, H width, G the gates of both directions, E an encoder's width.
"""

from relnet.compiled.kernel.layers import add_linear, add_row, layer_norm, panel
from relnet.compiled.kernel.memory import Arena, Array, Layer, Weights, empty, matrix, zeros
from relnet.compiled.kernel.simd import full, kernel, load, sigmoid, store, tanh
from relnet.compiled.kernel.tokens import FEATURES, WORD, Tokens
from relnet.compiled.layout import LANES, WIDTH


@kernel
def read(arena: Arena, w: Weights, tokens: Tokens, encoded_TE: Array) -> Array:
    """Return word states (T, H)."""
    states_TH, start = empty(arena, len(tokens.term_T), WIDTH), arena.next
    for node in range(len(tokens.slot_N)):
        first, end = tokens.starts_N[node], tokens.starts_N[node + 1]
        inputs_TG = _inputs(arena, w, tokens, first, end)
        if w.encoded.inputs:
            add_linear(inputs_TG, w.encoded, encoded_TE[first:end])
        _run_gru(w.onward, inputs_TG, states_TH[first:end], 0)
        _run_gru(w.back, inputs_TG, states_TH[first:end], 1)
        arena.next = start
    layer_norm(states_TH, w.reader_norm, states_TH)
    return states_TH


@kernel
def _inputs(arena: Arena, w: Weights, tokens: Tokens, first: int, end: int) -> Array:
    words, slots, features = matrix(w.words), matrix(w.slots), matrix(w.features)
    inputs_TG = zeros(arena, end - first, 3 * WIDTH)
    for token in range(first, end):
        word, term = tokens.columns_TC[token, WORD], tokens.term_T[token]
        slot = min(term + 1, len(slots) - 1) if term < tokens.starts_N[1] else 0
        add_row(inputs_TG, token - first, words, word if word < len(words) else 0, 1.0)
        add_row(inputs_TG, token - first, slots, slot, 1.0)
        for column in range(FEATURES, tokens.columns_TC.shape[1]):
            add_row(inputs_TG, token - first, features, tokens.columns_TC[token, column], 1.0)
    return inputs_TG


@kernel
def _run_gru(layer: Layer, inputs_TG: Array, states_TH: Array, direction: int) -> None:
    """Fill one half of a text's states. A direction's state is one vector, and so is each gate."""
    resets, keeps, news = panel(layer, 0), panel(layer, LANES), panel(layer, 2 * LANES)
    half, gates, step = direction * LANES, direction * 3 * LANES, 1 - 2 * direction
    state = full(0)
    for done in range(len(inputs_TG)):
        token = len(inputs_TG) - 1 - done if direction else done
        reset = load(resets, 0, 0) + load(inputs_TG, token, gates)
        keep = load(keeps, 0, 0) + load(inputs_TG, token, gates + LANES)
        new = load(news, 0, 0)
        if done:
            before = states_TH[token - step, half:]
            for at in range(layer.inputs):
                reset += load(resets, at + 1, 0) * before[at]
                keep += load(keeps, at + 1, 0) * before[at]
                new += load(news, at + 1, 0) * before[at]
        new = tanh(load(inputs_TG, token, gates + 2 * LANES) + sigmoid(reset) * new)
        state = new + sigmoid(keep) * (state - new)
        store(states_TH, token, half, state)
