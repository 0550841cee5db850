"""Linear layers, LayerNorm and the GRU's cell, with their gradients.

A gradient function gives that of the input. In training, it also adds to that of the weights.
Shapes: R rows, I inputs, O outputs, H width, G gates (3 H).
"""

import math

import numpy as np
from numba import carray

from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Layer,
    empty,
    gradient,
    matrix,
    pointer,
)
from relnet.networks.recurrent.compiled.kernel.simd import (
    Vector,
    accumulate,
    full,
    if_less,
    kernel,
    load,
    relu,
    sigmoid,
    store,
    tanh,
    total,
)
from relnet.networks.recurrent.compiled.layout import LANES, WIDTH
from relnet.networks.recurrent.constants import NORM_EPSILON


@kernel
def panel(address: int, inputs: int, output: int) -> Array:
    """Return the biases, and then each input's weights, of `LANES` outputs from this one."""
    return carray(pointer(address + 4 * (inputs + 1) * output), (inputs + 1, LANES), np.float32)


@kernel
def _apply(out_RO: Array, address: int, x_RI: Array, adds: bool) -> None:
    """Three rows at a time, whose sums fill twelve of AVX2's sixteen registers."""
    rows, inputs = x_RI.shape
    for output in range(0, out_RO.shape[1], LANES):
        weights = panel(address, inputs, output)
        for first in range(0, rows, 3):
            second, third = min(first + 1, rows - 1), min(first + 2, rows - 1)
            a = b = c = load(weights, 0, 0)
            if adds:
                a += load(out_RO, first, output)
                b += load(out_RO, second, output)
                c += load(out_RO, third, output)
            for at in range(inputs):
                weight = load(weights, at + 1, 0)
                a += weight * x_RI[first, at]
                b += weight * x_RI[second, at]
                c += weight * x_RI[third, at]
            store(out_RO, first, output, a)
            store(out_RO, second, output, b)
            store(out_RO, third, output, c)


@kernel
def set_linear(out_RO: Array, layer: Layer, x_RI: Array) -> None:
    _apply(out_RO, layer.address, x_RI, np.bool_(False))


@kernel
def linear(arena: Arena, layer: Layer, x_RI: Array) -> Array:
    out_RO = empty(arena, len(x_RI), layer.outputs)
    set_linear(out_RO, layer, x_RI)
    return out_RO


@kernel
def add_linear(out_RO: Array, layer: Layer, x_RI: Array) -> None:
    _apply(out_RO, layer.address, x_RI, np.bool_(True))


@kernel
def add_weight_gradient(layer: Layer, x_RI: Array, d_out_RO: Array) -> None:
    rows, inputs = x_RI.shape
    for output in range(0, layer.outputs if layer.gradient else 0, LANES):
        d_weights = panel(layer.gradient, inputs, output)
        d_bias = full(0)
        for row in range(rows):
            d_bias += load(d_out_RO, row, output)
        accumulate(d_weights, 0, 0, d_bias)
        for first in range(0, inputs, 3):
            second, third = min(first + 1, inputs - 1), min(first + 2, inputs - 1)
            a = load(d_weights, first + 1, 0)
            b = load(d_weights, second + 1, 0)
            c = load(d_weights, third + 1, 0)
            for row in range(rows):
                d_out = load(d_out_RO, row, output)
                a += d_out * x_RI[row, first]
                b += d_out * x_RI[row, second]
                c += d_out * x_RI[row, third]
            store(d_weights, first + 1, 0, a)
            store(d_weights, second + 1, 0, b)
            store(d_weights, third + 1, 0, c)


@kernel
def add_linear_gradient(d_x_RI: Array, layer: Layer, x_RI: Array, d_out_RO: Array) -> None:
    add_weight_gradient(layer, x_RI, d_out_RO)
    _apply(d_x_RI, layer.transposed, d_out_RO, np.bool_(True))


@kernel
def linear_gradient(arena: Arena, layer: Layer, x_RI: Array, d_out_RO: Array) -> Array:
    add_weight_gradient(layer, x_RI, d_out_RO)
    d_x_RI = empty(arena, len(x_RI), layer.inputs)
    _apply(d_x_RI, layer.transposed, d_out_RO, np.bool_(False))
    return d_x_RI


@kernel
def add_row_gradient(embedding: Layer, to: int, d_RH: Array, row: int, scale: float) -> None:
    if embedding.gradient:
        add_row(gradient(embedding), to, d_RH, row, scale)


@kernel
def add_row(target: Array, to: int, source: Array, row: int, scale: float) -> None:
    for at in range(0, source.shape[1], LANES):
        accumulate(target, to, at, load(source, row, at) * scale)


@kernel
def add(target: Array, source: Array) -> None:
    for row in range(len(source)):
        add_row(target, row, source, row, 1.0)


@kernel
def dot(left: Array, row: int, right: Array, other: int) -> float:
    sums = full(0)
    for at in range(0, left.shape[1], LANES):
        sums += load(left, row, at) * load(right, other, at)
    return total(sums)


@kernel
def rectify(x: Array) -> None:
    for row in range(len(x)):
        for at in range(0, x.shape[1], LANES):
            store(x, row, at, relu(load(x, row, at)))


@kernel
def rectify_gradient(d_out: Array, out: Array) -> None:
    for row in range(len(out)):
        for at in range(0, out.shape[1], LANES):
            store(d_out, row, at, if_less(0, load(out, row, at), load(d_out, row, at), 0))


@kernel
def _standardised(x_RH: Array, row: int) -> tuple[Vector, Vector, float]:
    """Return the row's two halves at mean 0 and variance 1, and what they were multiplied by."""
    low, high = load(x_RH, row, 0), load(x_RH, row, LANES)
    mean = total(low + high) / WIDTH
    low, high = low - mean, high - mean
    scale = 1 / math.sqrt(total(low * low + high * high) / WIDTH + NORM_EPSILON)
    return low * scale, high * scale, scale


@kernel
def layer_norm(out_RH: Array, norm: Layer, x_RH: Array) -> None:
    """`norm` has a row of gains and one of biases."""
    weights = matrix(norm)
    for row in range(len(x_RH)):
        low, high, _ = _standardised(x_RH, row)
        store(out_RH, row, 0, low * load(weights, 0, 0) + load(weights, 1, 0))
        store(out_RH, row, LANES, high * load(weights, 0, LANES) + load(weights, 1, LANES))


@kernel
def layer_norm_gradient(d_RH: Array, norm: Layer, x_RH: Array) -> None:
    """Turn the gradient of the output into that of the input."""
    weights = matrix(norm)
    for row in range(len(x_RH)):
        low, high, scale = _standardised(x_RH, row)
        if norm.gradient:
            accumulate(gradient(norm), 0, 0, load(d_RH, row, 0) * low)
            accumulate(gradient(norm), 0, LANES, load(d_RH, row, LANES) * high)
            add_row(gradient(norm), 1, d_RH, row, 1.0)
        d_low = load(d_RH, row, 0) * load(weights, 0, 0)
        d_high = load(d_RH, row, LANES) * load(weights, 0, LANES)
        mean, along = total(d_low + d_high) / WIDTH, total(d_low * low + d_high * high) / WIDTH
        store(d_RH, row, 0, (d_low - mean - low * along) * scale)
        store(d_RH, row, LANES, (d_high - mean - high * along) * scale)


@kernel
def _gates(inputs_RG: Array, states_RG: Array, row: int, at: int) -> tuple[Vector, Vector, Vector]:
    size = inputs_RG.shape[1] // 3
    reset = sigmoid(load(inputs_RG, row, at) + load(states_RG, row, at))
    keep = sigmoid(load(inputs_RG, row, size + at) + load(states_RG, row, size + at))
    at += 2 * size
    return reset, keep, tanh(load(inputs_RG, row, at) + reset * load(states_RG, row, at))


@kernel
def gru_cell(state_RH: Array, inputs_RG: Array, states_RG: Array) -> None:
    """Move the state on, given the projections of the input and of the state."""
    for row in range(len(state_RH)):
        for at in range(0, WIDTH, LANES):
            _, keep, new = _gates(inputs_RG, states_RG, row, at)
            store(state_RH, row, at, new + keep * (load(state_RH, row, at) - new))


@kernel
def gru_cell_gradient(d_1H: Array, state_1H: Array, inputs_1G: Array, states_1G: Array) -> None:
    """Turn the new state's gradient into the old one's, and each projection into its gradient."""
    size = state_1H.shape[1]
    for at in range(0, size, LANES):
        reset, keep, new = _gates(inputs_1G, states_1G, np.int64(0), at)
        d_out = load(d_1H, 0, at)
        d_new = d_out * (1 - keep) * (1 - new * new)
        d_keep = d_out * (load(state_1H, 0, at) - new) * keep * (1 - keep)
        d_reset = d_new * load(states_1G, 0, 2 * size + at) * reset * (1 - reset)
        store(d_1H, 0, at, d_out * keep)
        store(inputs_1G, 0, at, d_reset)
        store(states_1G, 0, at, d_reset)
        store(inputs_1G, 0, size + at, d_keep)
        store(states_1G, 0, size + at, d_keep)
        store(inputs_1G, 0, 2 * size + at, d_new)
        store(states_1G, 0, 2 * size + at, d_new * reset)
