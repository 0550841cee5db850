"""The two functions that Python calls. `machine_code.Kernel` is their other side.

Shapes: B batch, N nodes, T tokens, C columns of a token, E an encoder's width.
"""

import numpy as np
from numba import carray

from relnet.networks.recurrent.compiled.kernel.attribution import weigh_sentences
from relnet.networks.recurrent.compiled.kernel.following import follow, follow_gradient
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    doubles,
    gradient,
    integer_matrix,
    matrix,
    pointer,
)
from relnet.networks.recurrent.compiled.kernel.net import reason, reason_gradient
from relnet.networks.recurrent.compiled.kernel.reader import read, read_gradient
from relnet.networks.recurrent.compiled.kernel.search import search
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.kernel.tokens import Noise, no_noise, tokens_of
from relnet.networks.recurrent.compiled.layout import ARENA, BATCH, WEIGHTS

_ARENA_SIZE = ARENA.itemsize


@kernel
def _arena(memory: int, memory_size: int) -> Arena:
    arena = carray(pointer(memory), 1, ARENA)[0]
    arena.next, arena.end = memory + _ARENA_SIZE, memory + memory_size
    return arena


@kernel
def answer(
    weights: int,
    memory: int,
    memory_size: int,
    lengths: int,
    nodes: int,
    columns: int,
    column_count: int,
    encoded: int,
    explain: int,
) -> int:
    """Search for one example's answers. All but the sizes and `explain` are addresses.

    Return the address of the result, within `memory`: the beam's log-probabilities and each node's
    weight as float64, and then the beam's answers and sources as int32.
    """
    w, arena = carray(pointer(weights), 1, WEIGHTS)[0], _arena(memory, memory_size)
    size = w.beam * w.max_symbols
    result = doubles(arena, w.beam + nodes + size)
    symbols = carray(pointer(np.int64(result[w.beam + nodes :].ctypes.data)), 2 * size, np.int32)

    lengths_N = carray(pointer(lengths), nodes, np.int32)
    columns_TC = carray(pointer(columns), (lengths_N.sum(), column_count), np.int32)
    encoded_TE = carray(pointer(encoded), (len(columns_TC), w.encoded.inputs), np.float32)
    tokens = tokens_of(arena, columns_TC, lengths_N, no_noise(arena))
    states_TH = read(arena, w, tokens, encoded_TE).states_TH
    choices = reason(arena, w, tokens, states_TH).choices
    beams = search(arena, w, choices)

    for k in range(w.beam):
        result[k] = beams.log_probs_K[k]
        for at in range(w.max_symbols):
            symbols[k * w.max_symbols + at] = beams.answers_KY[k, at]
            symbols[size + k * w.max_symbols + at] = beams.sources_KY[k, at]
    if explain:
        weights_N = weigh_sentences(arena, w, tokens, states_TH, choices, beams.answers_KY[0])
        for node in range(nodes):
            result[w.beam + node] = weights_N[node]
    return int(np.int64(result.ctypes.data))


@kernel
def learn(weights: int, memory: int, memory_size: int, batch: int) -> int:
    """Fill in each answer's log-probability, and the weights' gradient for the sum of them."""
    w, b = carray(pointer(weights), 1, WEIGHTS)[0], carray(pointer(batch), 1, BATCH)[0]
    for at in range(w.numbers.columns):
        gradient(w.numbers)[0, at] = 0
    lengths_BN, first = integer_matrix(b.lengths), 0
    most = lengths_BN.shape[1]
    for example in range(len(lengths_BN)):
        arena, nodes = _arena(memory, memory_size), 0
        while nodes < most and lengths_BN[example, nodes]:
            nodes += 1
        lengths_N = lengths_BN[example][:nodes]
        end = first + lengths_N.sum()
        noise = Noise(
            integer_matrix(b.is_dropped)[0][first:end],
            integer_matrix(b.moves)[0][first:end],
            matrix(b.logit_noise)[example * most : (example + 1) * most],
            matrix(b.gate_noise)[example * w.steps : (example + 1) * w.steps],
        )
        tokens = tokens_of(arena, integer_matrix(b.columns)[first:end], lengths_N, noise)
        encoded_TE, first = matrix(b.encoded)[first:end], end

        reading = read(arena, w, tokens, encoded_TE)
        done = reason(arena, w, tokens, reading.states_TH)
        followed = follow(arena, w, done.choices, integer_matrix(b.answers)[example])
        matrix(b.log_probs)[0, example] = followed.log_prob
        d_question_1H, d_keys = follow_gradient(arena, w, done.choices, followed, False)
        d_states_TH = reason_gradient(arena, w, tokens, done, d_question_1H, d_keys)
        read_gradient(arena, w, tokens, encoded_TE, reading, d_states_TH)
    return 0
