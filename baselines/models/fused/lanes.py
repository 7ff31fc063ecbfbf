"""Arithmetic on 16 floats at once, for numba, which by itself would not keep them in registers.

LLVM turns it into whatever vector instructions the processor has. An index is never checked, and the
last axis of an array must be contiguous.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from baselines.models.polynomials import EXP2, LOG1P

WIDTH = 16
FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
MAY_FUSE = ("contract",)
"""A product and a sum may become one instruction. Other fast-math flags could hide a NaN."""
_LOG2_E = math.log2(math.e)

intrinsic: Callable[..., Any] = extending.intrinsic
"""Without numba's annotation, which counts the typing context among a call's arguments."""


class _Lanes(types.Type):
    """numba's name for `FLOATS`."""


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


LANES = _Lanes("Lanes")


def constant(value: float) -> Any:
    """`value` in every lane."""
    return ir.Constant(FLOATS, [float(value)] * WIDTH)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: list[Any]) -> Any:
    """Of the lanes that start at `array[index]`."""
    array = context.make_array(array_type)(context, builder, array)
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, array_type, array, index), FLOATS.as_pointer()
    )


def _as_lanes(context: Any, builder: Any, value_type: Any, value: Any) -> Any:
    if value_type == LANES:
        return value
    number = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(constant(0), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` and the 15 values after it. `index` is a tuple."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address(context, builder, array, values[0], cgutils.unpack_tuple(builder, values[1]))
        return builder.load(place, align=4)

    return LANES(array, types.UniTuple(types.intp, array.ndim)), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = address(context, builder, array, values[0], cgutils.unpack_tuple(builder, values[1]))
        builder.store(_as_lanes(context, builder, lanes, values[2]), place, align=4)

    return types.void(array, types.UniTuple(types.intp, array.ndim), lanes), emit


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Let a function of two numbers take lanes for either."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: LANES if LANES in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder,
            *(_as_lanes(context, builder, *each) for each in zip(signature.args, values, strict=True)),
        )

    for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *pair)(lower)


def at_least(x: Any, limit: Any) -> Any:
    """A NaN in `x` stays."""
    return limit if x < limit else x


def at_most(x: Any, limit: Any) -> Any:
    """A NaN in `x` stays."""
    return limit if x > limit else x


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=MAY_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=MAY_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=MAY_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(at_least, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_define(at_most, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))


@intrinsic
def _exp2(typing: Any, power: Any) -> Any:
    """2 to a power between -126 and 126: its whole part is written straight into a float's exponent."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rounder = constant(1.5 * 2**23 + 127)  # A sum this large has no bits left for a fraction.
        rounded = builder.fadd(values[0], rounder)
        fraction = builder.fsub(values[0], builder.fsub(rounded, rounder))
        whole = builder.shl(builder.bitcast(rounded, _INTEGERS), ir.Constant(_INTEGERS, [23] * WIDTH))
        result = constant(EXP2[0])
        for coefficient in EXP2[1:]:
            product = builder.fmul(result, fraction, flags=MAY_FUSE)
            result = builder.fadd(product, constant(coefficient), flags=MAY_FUSE)
        return builder.fmul(result, builder.bitcast(whole, FLOATS), flags=MAY_FUSE)

    return LANES(LANES), emit


@register_jitable(forceinline=True)
def add_to(array: Any, index: Any, lanes: Any) -> None:
    store(array, index, load(array, index) + lanes)


@register_jitable(forceinline=True)
def sigmoid(x: Any) -> Any:
    return 1 / (1 + _exp2(at_most(at_least(x * -_LOG2_E, -40), 40)))


@register_jitable(forceinline=True)
def tanh(x: Any) -> Any:
    return 2 * sigmoid(2 * x) - 1


@register_jitable(forceinline=True)
def softplus(x: Any) -> Any:
    u = _exp2(at_least(at_most(x, 0 - x) * _LOG2_E, -40))
    log1p = u * LOG1P[0]
    for coefficient in LOG1P[1:]:
        log1p = (log1p + coefficient) * u
    return at_least(x, 0) + log1p


@register_jitable(forceinline=True)
def flushed(x: Any) -> Any:
    """Zero in place of a value under 1e-23. Some processors take a hundred times as long over denormals."""
    return (x + 1e-16) - 1e-16
