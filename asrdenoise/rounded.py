"""Inner products from 16-bit integers, which x86 multiplies twice as fast as floats.

Each vector is scaled to a norm just under the root of 2**31, so that no result can overflow.
Rounding then moves a product by about 1e-5 of the two norms.

AVX2 adds in more units than it multiplies in. There, Winograd's inner product trades half of the
multiplications for additions: x0 y0 + x1 y1 = (x0 + y1)(x1 + y0) - x0 x1 - y0 y1, where each of
the last two is one vector's own term. With integers that is exact.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from asrdenoise.arrays import Floats, Ints, aligned, aligned_empty
from asrdenoise.compiled import PROCESSOR_FEATURES, kernel
from asrdenoise.lanes import LANES, item_address, load, operation, spread, store
from asrdenoise.products import largest_magnitude

IS_FASTER = "+avx2" in PROCESSOR_FEATURES
_WINOGRAD = "+avx512bw" not in PROCESSOR_FEATURES
# A tile's sums take the vector registers that its factors leave.
_ROWS, _COLUMNS = 4, 16 if _WINOGRAD else 64
# Two of these can be added.
_LARGEST = 2**14 - 1
_SUMS = ir.VectorType(ir.IntType(32), _COLUMNS)
_FACTORS = ir.VectorType(ir.IntType(16), 2 * _COLUMNS)


class RoundedMatrix:
    """A float32 matrix that many small batches multiply."""

    def __init__(self, matrix: Floats) -> None:
        fours, self._units, self._own_terms = _rounded(np.ascontiguousarray(matrix.T), _COLUMNS)
        by_pair = fours.view(np.int32).reshape(*fours.shape, 2).transpose(0, 1, 3, 2)
        self._panels = aligned(by_pair)
        self._depth, self._columns = matrix.shape

    def applied_to(self, rows: Floats, spare: int = 0) -> Floats:
        """Nearly what a ``FixedMatrix`` gives. A row's result does not depend on the other rows."""
        if rows.shape[1:] != (self._depth,):
            raise ValueError(f"shape mismatch: rows of {rows.shape} by {self._depth}")
        rows, width = np.ascontiguousarray(rows), self._columns + spare
        return _product(rows, self._panels, self._units, self._own_terms, width)


@kernel
def _rounded(vectors: Floats, group: int) -> tuple[Ints, Floats, Ints]:
    """Integers, four in an item, as (groups, steps, group); and each vector's unit and own term."""
    count, depth = vectors.shape
    groups, steps = -(-count // group), -(-depth // 4)
    fours = np.zeros((groups, steps, group), np.int64)
    units, own_terms = np.zeros(groups * group, np.float32), np.zeros(groups * group, np.int32)
    integers, paired = np.zeros(4 * steps + 4, np.int16), np.empty(4 * steps, np.int16)
    # The first two of each four are paired with the other two. A mask keeps that sum vectorised.
    for index in range(len(paired)):
        paired[index] = -1 if _WINOGRAD and index % 4 < 2 else 0
    for row in range(count):
        square = np.float32(0)
        for index in range(depth):
            square += vectors[row, index] ** 2
        # Rounding may lengthen the vector by half the root of its depth.
        unit = np.sqrt(square) / (2**15.5 - np.sqrt(depth) - 1)
        units[row] = max(unit, largest_magnitude(vectors[row]) / _LARGEST) + 1e-30
        scale, total = np.float32(1) / units[row], np.int32(0)
        for index in range(depth):
            integers[index] = np.int32(np.rint(vectors[row, index] * scale))
        for index in range(len(paired)):
            first = np.int16(integers[index] & paired[index])
            total = np.int32(total + first * integers[index + 2])
        own_terms[row] = total
        source, target = integers.view(np.int64), fours[row // group, :, row % group]
        for step in range(steps):
            target[step] = source[step]
    return fours, units, own_terms


@kernel
def _product(
    rows: Floats, panels: Ints, column_units: Floats, column_terms: Ints, width: int
) -> Floats:
    fours, units, terms = _rounded(rows, _ROWS)
    product = np.empty(len(units) * width + _COLUMNS, np.float32)
    sums = aligned_empty(_ROWS * _COLUMNS, units)
    # The last panel runs on into the next row, whose own numbers must then be written later.
    for panel in range(len(panels) - 1, -1, -1):
        left = panel * _COLUMNS
        for top in range(0, len(units), _ROWS):
            _tile(sums, fours, terms, top, panels, column_terms, left, fours.shape[1])
            for row in range(_ROWS):
                for column in range(0, _COLUMNS, LANES):
                    scales = units[np.uint64(top + row)] * load(column_units, left + column)
                    total = load(sums, row * _COLUMNS + column)
                    store(product, (top + row) * width + left + column, total * scales)
    return product[: len(rows) * width].reshape(len(rows), width)


def _pair_sums(builder: Any, one: Any, other: Any) -> Any:
    """The sums of neighbouring products, which LLVM knows as one instruction."""
    wide = ir.VectorType(_SUMS.element, _FACTORS.count)
    products = builder.mul(builder.sext(one, wide), builder.sext(other, wide))
    even, odd = (
        builder.shuffle_vector(products, products, _SUMS(list(range(first, wide.count, 2))))
        for first in (0, 1)
    )
    return builder.add(even, odd)


def _emit_step(builder: Any, totals: list[Any], rows: Any, columns: Any) -> None:
    """Add four products to each sum. The two addresses are those of this step's integers."""

    def nth(address: Any, index: int) -> Any:
        return builder.load(builder.gep(address, [_SUMS.element(index)]), align=4)

    def of_row(row: int, pair: int) -> Any:
        return builder.bitcast(spread(builder, nth(rows, 2 * row + pair), _COLUMNS), _FACTORS)

    for pair in range(1 if _WINOGRAD else 2):
        for row, total in enumerate(totals):
            x, y = of_row(row, pair), nth(columns, pair)
            if _WINOGRAD:
                x, y = builder.add(x, nth(columns, 1)), builder.add(of_row(row, 1), y)
            builder.store(builder.add(builder.load(total), _pair_sums(builder, x, y)), total)


@operation
def _tile(
    _: Any,
    sums: Any,
    rows: Any,
    row_terms: Any,
    top: Any,
    panels: Any,
    column_terms: Any,
    left: Any,
    steps: Any,
) -> Any:
    """``sums``, (_ROWS, _COLUMNS), of the rows from ``top`` on by the columns from ``left`` on."""
    floats = ir.VectorType(ir.FloatType(), _COLUMNS)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, offset: Any, kind: Any) -> Any:
            array = signature.args[argument], values[argument]
            return builder.bitcast(
                item_address(context, builder, *array, offset), kind.as_pointer()
            )

        top, left, steps, number = values[3], values[6], values[7], values[7].type
        fours = address(1, builder.mul(top, steps), _SUMS.element)
        panel = address(4, builder.mul(left, builder.add(steps, steps)), _FACTORS)
        totals = [cgutils.alloca_once_value(builder, _SUMS(None)) for _ in range(_ROWS)]
        with cgutils.for_range(builder, steps) as loop:
            of_rows = builder.gep(fours, [builder.mul(loop.index, number(2 * _ROWS))])
            of_columns = builder.gep(panel, [builder.mul(loop.index, number(2))])
            _emit_step(builder, totals, of_rows, of_columns)
        own_terms = builder.load(address(5, left, _SUMS), align=4)
        for row, total in enumerate(totals):
            own_term = builder.load(address(2, builder.add(top, number(row)), _SUMS.element))
            surplus = builder.add(own_terms, spread(builder, own_term, _COLUMNS))
            exact = builder.sitofp(builder.sub(builder.load(total), surplus), floats)
            builder.store(exact, address(0, number(row * _COLUMNS), floats), align=4)

    index = types.intp
    return types.void(sums, rows, row_terms, index, panels, column_terms, index, index), emit
