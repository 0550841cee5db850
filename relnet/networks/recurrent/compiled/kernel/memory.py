"""Arrays, cut one after another from the working memory that the caller gives.

Nothing is freed singly. To reuse memory, note `arena.next` and set it back later.
"""

from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic

from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.layout import LANES

Array = Any
# Records of `layout`.
Arena = Any
Weights = Any
Layer = Any

_CACHE_LINE = 64


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), emit


@kernel
def _take(arena: Arena, size: int) -> Any:
    start = (arena.next + _CACHE_LINE - 1) & -_CACHE_LINE
    if start + size > arena.end:
        raise MemoryError  # The caller tries again with more.
    arena.next = start + size
    return pointer(start)


@kernel
def empty(arena: Arena, rows: int, columns: int) -> Array:
    return carray(_take(arena, 4 * rows * columns), (rows, columns), np.float32)


@kernel
def filled(arena: Arena, rows: int, columns: int, value: float) -> Array:
    start = _take(arena, 4 * rows * columns)
    numbers = carray(start, rows * columns, np.float32)
    for at in range(len(numbers)):
        numbers[at] = value
    return carray(start, (rows, columns), np.float32)


@kernel
def zeros(arena: Arena, rows: int, columns: int) -> Array:
    return filled(arena, rows, columns, 0.0)


@kernel
def integers(arena: Arena, size: int, value: int) -> Array:
    numbers = carray(_take(arena, 4 * size), size, np.int32)
    for at in range(size):
        numbers[at] = value
    return numbers


@kernel
def integer_rows(arena: Arena, rows: int, columns: int) -> Array:
    address = integers(arena, rows * columns, 0).ctypes.data
    return carray(pointer(np.int64(address)), (rows, columns), np.int32)


@kernel
def doubles(arena: Arena, size: int) -> Array:
    numbers = carray(_take(arena, 8 * size), size, np.float64)
    for at in range(size):
        numbers[at] = 0
    return numbers


@kernel
def matrix(record: Any) -> Array:
    return carray(pointer(record.address), (record.rows, record.columns), np.float32)


@kernel
def integer_matrix(record: Any) -> Array:
    return carray(pointer(record.address), (record.rows, record.columns), np.int32)


@kernel
def gradient(record: Any) -> Array:
    """Only for a matrix whose `gradient` is not 0."""
    return carray(pointer(record.gradient), (record.rows, record.columns), np.float32)


@kernel
def padded(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@kernel
def copy_row(target: Array, to: int, source: Array, row: int) -> None:
    for column in range(source.shape[1]):
        target[to, column] = source[row, column]
