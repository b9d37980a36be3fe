"""Sixteen numbers in vector registers, for numba kernels.

An active set has a few dozen members. On rows that short, the loops that LLVM vectorises by itself
spend most of their time on overlap checks and remainders. These operations have neither, and
compile to whatever vector width the processor has. Offsets count items of a C-contiguous array,
and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
# Narrow vectors waste less on very short rows. They load, store and do arithmetic.
NARROW_LANES = 8
_LANE = ir.IntType(32)
_LANE_NUMBERS = ir.VectorType(_LANE, LANES)


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        item = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, vector.lanes))  # type: ignore[no-untyped-call]


register_model(_Vector)(_VectorModel)


def operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


def item_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _address(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any, lanes: int = LANES
) -> Any:
    vector = context.get_value_type(_Vector(array_type.dtype, lanes))
    item = item_address(context, builder, array_type, array, offset)
    return builder.bitcast(item, vector.as_pointer())


def spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    empty = cgutils.get_null_value(ir.VectorType(value.type, lanes))
    first = builder.insert_element(empty, value, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, lanes)(None))


@operation
def load(_: Any, array: Any, offset: Any) -> Any:
    """numba has no float16, so an array of uint16 stands for one, and loads as float32."""
    halves = array.dtype == types.uint16

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(_address(context, builder, signature.args[0], *values), align=1)
        if not halves:
            return items
        items = builder.bitcast(items, ir.VectorType(ir.HalfType(), LANES))
        return builder.fpext(items, context.get_value_type(signature.return_type))

    return _Vector(types.float32 if halves else array.dtype)(array, types.intp), emit


@operation
def lanes_in(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_constant(types.intp, vector.lanes)

    return types.intp(vector), emit


@operation
def load_like(_: Any, vector: Any, array: Any, offset: Any) -> Any:
    """As many items as ``vector`` has."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, values[1], values[2], vector.lanes), align=1
        )

    return _Vector(array.dtype, vector.lanes)(vector, array, types.intp), emit


@operation
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args[0], values[0], values[1], vector.lanes)
        builder.store(values[2], address, align=1)

    return types.void(array, types.intp, _Vector(array.dtype, vector.lanes)), emit


@operation
def gather(_: Any, array: Any, offsets: Any) -> Any:
    """The items at a vector of ``offsets``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = cgutils.get_null_value(context.get_value_type(signature.return_type))
        for lane in map(_LANE, range(offsets.lanes)):
            offset = builder.extract_element(values[1], lane)
            item = builder.load(item_address(context, builder, array, values[0], offset))
            vector = builder.insert_element(vector, item, lane)
        return vector

    return _Vector(array.dtype, offsets.lanes)(array, offsets), emit


def _zeros_in(lanes: int) -> Callable[..., Any]:
    @operation
    def make(_: Any, like: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return cgutils.get_null_value(context.get_value_type(signature.return_type))

        return _Vector(like.dtype, lanes)(like), emit

    return make


zeros, narrow_zeros = _zeros_in(LANES), _zeros_in(NARROW_LANES)


def _define_arithmetic(symbol: Any, instruction: str) -> None:
    """The left operand may be a scalar. A product and the sum that takes it fuse."""

    @operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            scalar = not isinstance(left, _Vector)
            first = spread(builder, values[0], right.lanes) if scalar else values[0]
            return getattr(builder, instruction)(first, values[1], flags=["contract"])

        return right(right if isinstance(left, _Vector) else right.dtype, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        return (lambda left, right: apply(left, right)) if isinstance(right, _Vector) else None

    overload(symbol, jit_options={"forceinline": True})(choose)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


def _by_lane(function: str) -> Callable[..., Any]:
    @operation
    def apply(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = ir.FunctionType(values[0].type, [values[0].type])
            name = f"llvm.{function}.v{LANES}f{vector.dtype.bitwidth}"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

        return vector(vector), emit

    return apply


square_roots, magnitudes = _by_lane("sqrt"), _by_lane("fabs")


@operation
def load_columns(_: Any, array: Any, offset: Any, stride: Any) -> Any:
    """Four neighbouring columns, from ``offset`` on, of sixteen rows that are ``stride`` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        four = ir.VectorType(context.get_value_type(array.dtype), 4)

        def rows(numbers: range) -> Any:
            if len(numbers) == 1:
                start = builder.add(values[1], builder.mul(values[2], values[2].type(numbers[0])))
                first = item_address(context, builder, array, values[0], start)
                return builder.load(builder.bitcast(first, four.as_pointer()), align=4)
            both = ir.VectorType(_LANE, 4 * len(numbers))(list(range(4 * len(numbers))))
            half = len(numbers) // 2
            return builder.shuffle_vector(rows(numbers[:half]), rows(numbers[half:]), both)

        # Loading puts each row in its quarter of a vector, since shuffles across those are slow.
        vectors = [rows(range(first, LANES, 4)) for first in range(4)]
        zipped = [lane // 4 * 4 + lane % 4 // 2 + lane % 2 * LANES for lane in range(LANES)]
        halves = _LANE_NUMBERS(zipped), _LANE_NUMBERS([lane + 2 for lane in zipped])
        for _ in range(2):
            pairs = zip(vectors[:2], vectors[2:], strict=True)
            vectors = [builder.shuffle_vector(*pair, half) for pair in pairs for half in halves]
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(_Vector(array.dtype), 4)(array, types.intp, types.intp), emit


@operation
def filled(_: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return spread(builder, values[1])

    return _Vector(like.dtype)(like, like.dtype), emit


@operation
def lane_numbers(_: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_value_type(signature.return_type)(list(map(float, range(LANES))))

    return _Vector(like.dtype)(like), emit


@operation
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return then(left, right, then, otherwise), emit


@operation
def first_greater(_: Any, left: Any, right: Any) -> Any:
    """The first lane in which ``left > right``, or ``LANES`` if there is none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(LANES))
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(left, right), emit


@operation
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Any:
    """``vector`` with ``value`` in one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = _LANE_NUMBERS(list(range(LANES)))
        chosen = builder.icmp_signed("==", numbers, spread(builder, values[1]))
        return builder.select(chosen, spread(builder, values[2]), values[0])

    return vector(vector, types.int32, vector.dtype), emit


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    distance = LANES
    while distance := distance // 2:
        partners = _LANE_NUMBERS([lane ^ distance for lane in range(LANES)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _LANE(0))


@operation
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _folded(builder, values[0], builder.fadd)

    return vector.dtype(vector), emit


@operation
def lane_max(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _folded(
            builder, values[0], lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
        )

    return vector.dtype(vector), emit


@operation
def decaying_sums(_: Any, vector: Any, decay: Any) -> Any:
    """Each lane plus ``decay`` times the result in the lane before it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, factor, lag = values[0], spread(builder, values[1]), 1
        while lag < LANES:
            moved = _LANE_NUMBERS([LANES - lag + lane for lane in range(LANES)])
            earlier = builder.shuffle_vector(sums.type(None), sums, moved)
            sums = builder.fadd(sums, builder.fmul(factor, earlier))
            factor, lag = builder.fmul(factor, factor), 2 * lag
        return sums

    return vector(vector, vector.dtype), emit


@operation
def store_whole(_: Any, array: Any, vector: Any) -> Any:
    """Write whole numbers to the start of an array of integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], _LANE(0))
        whole = builder.fptosi(values[1], context.get_value_type(_Vector(array.dtype)))
        builder.store(whole, address, align=1)

    return types.void(array, vector), emit
