"""Linear layers, LayerNorm and the GRU's cell, each with the gradient of its input.

Shapes: R rows, I inputs, O outputs, H width, G gates (3 H).
"""

import math

import numpy as np
from numba import carray

from relnet.compiled.kernel.memory import Arena, Array, Layer, empty, matrix, pointer, zeros
from relnet.compiled.kernel.simd import (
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
from relnet.compiled.layout import LANES, WIDTH

_EPSILON = 1e-5


@kernel
def panel(layer: Layer, output: int) -> Array:
    """Return the biases, and then each input's weights, of `LANES` outputs from this one."""
    rows = layer.inputs + 1
    return carray(pointer(layer.address + 4 * rows * output), (rows, LANES), np.float32)


@kernel
def _apply(out_RO: Array, layer: Layer, x_RI: Array, adds: bool) -> None:
    """Three rows at a time, whose sums fill twelve of AVX2's sixteen registers."""
    rows = len(x_RI)
    for output in range(0, layer.outputs, LANES):
        weights = panel(layer, output)
        for first in range(0, rows, 3):
            second, third = min(first + 1, rows - 1), min(first + 2, rows - 1)
            a = b = c = load(weights, 0, 0)
            if adds:
                a += load(out_RO, first, output)
                b += load(out_RO, second, output)
                c += load(out_RO, third, output)
            for at in range(layer.inputs):
                weight = load(weights, at + 1, 0)
                a += weight * x_RI[first, at]
                b += weight * x_RI[second, at]
                c += weight * x_RI[third, at]
            store(out_RO, first, output, a)
            store(out_RO, second, output, b)
            store(out_RO, third, output, c)


@kernel
def linear(arena: Arena, layer: Layer, x_RI: Array) -> Array:
    out_RO = empty(arena, len(x_RI), layer.outputs)
    _apply(out_RO, layer, x_RI, False)
    return out_RO


@kernel
def add_linear(out_RO: Array, layer: Layer, x_RI: Array) -> None:
    _apply(out_RO, layer, x_RI, True)


@kernel
def add_linear_gradient(d_x_RI: Array, layer: Layer, d_out_RO: Array) -> None:
    for output in range(0, layer.outputs, LANES):
        weights = panel(layer, output)
        for row in range(len(d_out_RO)):
            d_out = load(d_out_RO, row, output)
            for at in range(layer.inputs):
                d_x_RI[row, at] += total(d_out * load(weights, at + 1, 0))


@kernel
def linear_gradient(arena: Arena, layer: Layer, d_out_RO: Array) -> Array:
    d_x_RI = zeros(arena, len(d_out_RO), layer.inputs)
    add_linear_gradient(d_x_RI, layer, d_out_RO)
    return d_x_RI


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
    scale = 1 / math.sqrt(total(low * low + high * high) / WIDTH + _EPSILON)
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
        d_low = load(d_RH, row, 0) * load(weights, 0, 0)
        d_high = load(d_RH, row, LANES) * load(weights, 0, LANES)
        mean, along = total(d_low + d_high) / WIDTH, total(d_low * low + d_high * high) / WIDTH
        store(d_RH, row, 0, (d_low - mean - low * along) * scale)
        store(d_RH, row, LANES, (d_high - mean - high * along) * scale)


@kernel
def _gates(inputs_RG: Array, states_RG: Array, row: int, at: int) -> tuple[Vector, Vector, Vector]:
    reset = sigmoid(load(inputs_RG, row, at) + load(states_RG, row, at))
    keep = sigmoid(load(inputs_RG, row, WIDTH + at) + load(states_RG, row, WIDTH + at))
    at += 2 * WIDTH
    return reset, keep, tanh(load(inputs_RG, row, at) + reset * load(states_RG, row, at))


@kernel
def gru_cell(state_RH: Array, inputs_RG: Array, states_RG: Array) -> None:
    """Move the state on, given the projections of the input and of the state."""
    for row in range(len(state_RH)):
        for at in range(0, WIDTH, LANES):
            _, keep, new = _gates(inputs_RG, states_RG, row, at)
            store(state_RH, row, at, new + keep * (load(state_RH, row, at) - new))


@kernel
def gru_cell_gradient(d_RH: Array, state_RH: Array, inputs_RG: Array, states_RG: Array) -> None:
    """Turn the new state's gradient into the old one's, and each projection into its gradient."""
    for row in range(len(state_RH)):
        for at in range(0, WIDTH, LANES):
            reset, keep, new = _gates(inputs_RG, states_RG, row, at)
            d_out = load(d_RH, row, at)
            d_new = d_out * (1 - keep) * (1 - new * new)
            d_keep = d_out * (load(state_RH, row, at) - new) * keep * (1 - keep)
            d_reset = d_new * load(states_RG, row, 2 * WIDTH + at) * reset * (1 - reset)
            store(d_RH, row, at, d_out * keep)
            store(inputs_RG, row, at, d_reset)
            store(states_RG, row, at, d_reset)
            store(inputs_RG, row, WIDTH + at, d_keep)
            store(states_RG, row, WIDTH + at, d_keep)
            store(inputs_RG, row, 2 * WIDTH + at, d_new)
            store(states_RG, row, 2 * WIDTH + at, d_new * reset)
