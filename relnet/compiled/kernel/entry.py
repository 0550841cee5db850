"""The one function that Python calls. `machine_code.Kernel` is its other side.

Shapes: N nodes, T tokens, C columns of a token, E an encoder's width.
"""

import numpy as np
from numba import carray

from relnet.compiled.kernel.attribution import weigh_sentences
from relnet.compiled.kernel.memory import doubles, integers, pointer
from relnet.compiled.kernel.net import reason
from relnet.compiled.kernel.reader import read
from relnet.compiled.kernel.search import search
from relnet.compiled.kernel.simd import kernel
from relnet.compiled.kernel.tokens import tokens_of
from relnet.compiled.layout import ARENA, WEIGHTS

_ARENA_SIZE = ARENA.itemsize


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
    w, arena = carray(pointer(weights), 1, WEIGHTS)[0], carray(pointer(memory), 1, ARENA)[0]
    arena.next, arena.end = memory + _ARENA_SIZE, memory + memory_size
    size = w.beam * w.max_symbols
    result = doubles(arena, w.beam + nodes + size)
    symbols = carray(pointer(np.int64(result[w.beam + nodes :].ctypes.data)), 2 * size, np.int32)

    lengths_N, slot_N = carray(pointer(lengths), nodes, np.int32), integers(arena, nodes, 0)
    for node in range(nodes):
        slot_N[node] = node
    columns_TC = carray(pointer(columns), (lengths_N.sum(), column_count), np.int32)
    encoded_TE = carray(pointer(encoded), (len(columns_TC), w.encoded.inputs), np.float32)
    tokens = tokens_of(arena, columns_TC, lengths_N, slot_N)
    states_TH = read(arena, w, tokens, encoded_TE)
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
