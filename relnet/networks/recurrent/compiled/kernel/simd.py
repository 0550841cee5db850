"""A vector of `LANES` float32 numbers, which LLVM maps to whatever registers the processor has.

numba vectorises only innermost loops, and keeps their sums in memory. With this type, a matrix
product keeps them in registers. Vectors take `+ - * /`, with each other and with numbers.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from relnet.networks.recurrent.compiled.layout import LANES

Vector = Any
Function = TypeVar("Function", bound=Callable[..., Any])

_FLOATS, _INTEGERS = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32)))
_INDEX = ir.IntType(32)


def kernel(function: Function) -> Function:
    """Compile for other kernels to call. Arrays must come from `memory.py`, and not from numpy."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


_VECTOR = type("VectorType", (types.Type,), {})("Vector")
register_model(type(_VECTOR))(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: _VECTOR if _VECTOR in (left, right) else None

    @lower_builtin(operation, type(_VECTOR), type(_VECTOR))
    @lower_builtin(operation, type(_VECTOR), types.Number)
    @lower_builtin(operation, types.Number, type(_VECTOR))
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = (_widen(context, builder, *one) for one in zip(values, signature.args, strict=True))
        return getattr(builder, instruction)(*both, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    assert (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C"), kind
    matrix = context.make_array(kind)(context, builder, values[0])
    place = [context.cast(builder, values[at], signature.args[at], types.intp) for at in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, kind, matrix, place)
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column : column + LANES]`, which must all exist."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4, typ=_FLOATS)

    return _VECTOR(matrix, row, column), emit


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _pointer(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(matrix, row, column, _VECTOR), emit


@intrinsic
def full(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widen(context, builder, values[0], number)

    return _VECTOR(number), emit


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if left < right else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, *both = (
            _widen(context, builder, *one) for one in zip(values, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered("<", a, b), *both)

    return _VECTOR(left, right, then, otherwise), emit


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,), size = values, LANES
        while size := size // 2:
            indices = ir.VectorType(_INDEX, size)
            low, high = (
                builder.shuffle_vector(vector, vector, indices(list(range(at, at + size))))
                for at in (0, size)
            )
            vector = combine(builder, low, high)
        return builder.extract_element(vector, _INDEX(0))

    return intrinsic(lambda typing, vector: (types.float32(_VECTOR), emit))


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


@intrinsic
def _power_of_two(typing: Any, shifted: Any) -> Any:
    """Return 2 ** n, given `_ROUNDER + n`, whose lowest bits hold n."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        exponents = builder.add(builder.bitcast(values[0], _INTEGERS), _INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(exponents, _INTEGERS([23] * LANES)), _FLOATS)

    return _VECTOR(_VECTOR), emit


_ROUNDER = 1.5 * 2**23  # A float32 this large has no bits left for a fraction.
_LOG_2 = 0.6931471805599453
_EXP_LIMIT = 60.0  # Keeps products clear of denormal numbers, which are slow.


@kernel
def exp(x: Vector) -> Vector:
    """2 ** n times a Taylor series of the remainder."""
    x = if_less(x, -_EXP_LIMIT, -_EXP_LIMIT, if_less(_EXP_LIMIT, x, _EXP_LIMIT, x))
    shifted = x * (1 / _LOG_2) + _ROUNDER
    r = x - (shifted - _ROUNDER) * _LOG_2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(shifted)


@kernel
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - x))


@kernel
def tanh(x: Vector) -> Vector:
    return 1 - 2 / (1 + exp(x + x))


@kernel
def relu(x: Vector) -> Vector:
    return if_less(x, 0, 0, x)


@kernel
def accumulate(matrix: Any, row: int, column: int, vector: Vector) -> None:
    store(matrix, row, column, load(matrix, row, column) + vector)
