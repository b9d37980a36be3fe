"""Sixteen numbers in vector registers, for numba kernels.

An active set has a few dozen members. On rows that short, the loops that LLVM vectorises by itself
spend most of their time on overlap checks and remainders. These operations have neither, and
compile to whatever vector width the processor has. Offsets count items of a C-contiguous array,
and are not checked.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_LANE = ir.IntType(32)
_LANE_NUMBERS = ir.VectorType(_LANE, LANES)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        item = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, LANES))  # type: ignore[no-untyped-call]


register_model(_Vector)(_VectorModel)


def _operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(_Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    empty = cgutils.get_null_value(ir.VectorType(value.type, LANES))
    first = builder.insert_element(empty, value, _LANE(0))
    return builder.shuffle_vector(first, first, _LANE_NUMBERS([0] * LANES))


@_operation
def load(_: Any, array: Any, offset: Any) -> Any:
    """numba has no float16, so an array of uint16 stands for one, and loads as float32."""
    halves = array.dtype == types.uint16

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(_address(context, builder, signature.args[0], *values), align=2)
        if not halves:
            return items
        items = builder.bitcast(items, ir.VectorType(ir.HalfType(), LANES))
        return builder.fpext(items, context.get_value_type(signature.return_type))

    return _Vector(types.float32 if halves else array.dtype)(array, types.intp), emit


@_operation
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args[0], *values[:2])
        builder.store(values[2], address, align=4)

    return types.void(array, types.intp, _Vector(array.dtype)), emit


@_operation
def zeros(_: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.get_null_value(context.get_value_type(signature.return_type))

    return _Vector(like.dtype)(like), emit


@_operation
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """``total + factor * vector``, where ``factor`` is a scalar or a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, factor, vector = values
        if not isinstance(signature.args[1], _Vector):
            factor = _spread(builder, factor)
        product = builder.fmul(factor, vector, flags=["contract"])
        return builder.fadd(total, product, flags=["contract"])

    return total(total, factor if isinstance(factor, _Vector) else total.dtype, total), emit


@_operation
def filled(_: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[1])

    return _Vector(like.dtype)(like, like.dtype), emit


@_operation
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return then(left, right, then, otherwise), emit


@_operation
def first_greater(_: Any, left: Any, right: Any) -> Any:
    """The first lane in which ``left > right``, or ``LANES`` if there is none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(LANES))
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(left, right), emit


@_operation
def without(_: Any, vector: Any, lane: Any) -> Any:
    """``vector`` with a zero in one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = _LANE_NUMBERS(list(range(LANES)))
        chosen = builder.icmp_signed("==", numbers, _spread(builder, values[1]))
        return builder.select(chosen, cgutils.get_null_value(values[0].type), values[0])

    return vector(vector, types.int32), emit


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    distance = LANES
    while distance := distance // 2:
        partners = _LANE_NUMBERS([lane ^ distance for lane in range(LANES)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _LANE(0))


@_operation
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _folded(builder, values[0], builder.fadd)

    return vector.dtype(vector), emit


@_operation
def lane_max(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _folded(
            builder, values[0], lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
        )

    return vector.dtype(vector), emit
