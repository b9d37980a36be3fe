"""Inner products from 16-bit integers, which x86 multiplies twice as fast as floats.

Each vector is scaled to a norm just under the root of 2**31, so that no sum can overflow. Rounding
then moves a product by about 1e-5 of the two norms.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from asrdenoise.arrays import Floats, Ints, aligned, aligned_empty
from asrdenoise.compiled import PROCESSOR_FEATURES, kernel
from asrdenoise.lanes import LANES, item_address, load, operation, store

IS_FASTER = "+avx2" in PROCESSOR_FEATURES
# A tile's sums take three quarters of the vector registers.
_ROWS, _COLUMNS = 6, 64 if "+avx512bw" in PROCESSOR_FEATURES else 16


class RoundedMatrix:
    """A float32 matrix that many small batches multiply."""

    def __init__(self, matrix: Floats) -> None:
        pairs, units = _rounded(np.ascontiguousarray(matrix.T), _COLUMNS)
        self._panels = aligned(pairs.reshape(-1, _COLUMNS, pairs.shape[1]).transpose(0, 2, 1))
        self._units, (self._depth, self._columns) = units, matrix.shape

    def applied_to(self, rows: Floats, spare: int = 0) -> Floats:
        """Nearly what a ``FixedMatrix`` gives. A row's result does not depend on the other rows."""
        if rows.shape[1:] != (self._depth,):
            raise ValueError(f"shape mismatch: rows of {rows.shape} by {self._depth}")
        return _product(
            np.ascontiguousarray(rows), self._panels, self._units, self._columns + spare
        )


@kernel
def _rounded(vectors: Floats, multiple: int) -> tuple[Ints, Floats]:
    """Integers, two in each item and padded to a ``multiple`` of rows; and each row's unit."""
    count, depth = vectors.shape
    integers = np.zeros((count + -count % multiple, depth + depth % 2), np.int16)
    units = np.zeros(len(integers), np.float32)
    for row in range(count):
        square, too_large = np.float32(0), False
        for index in range(depth):
            square += vectors[row, index] ** 2
        # Rounding may lengthen the vector by half the root of its depth.
        unit = np.float32(np.sqrt(square) / (2**15.5 - np.sqrt(depth) - 1) + 1e-30)
        for index in range(depth):
            too_large |= abs(vectors[row, index]) > np.float32(32767) * unit
        units[row] = unit * np.float32(1.5) if too_large else unit
        scale = np.float32(1) / units[row]
        for index in range(depth):
            integers[row, index] = np.int32(np.rint(vectors[row, index] * scale))
    return integers.view(np.int32), units


@kernel
def _product(rows: Floats, panels: Ints, column_units: Floats, width: int) -> Floats:
    pairs, units = _rounded(rows, _ROWS)
    depth = pairs.shape[1]
    product = np.empty(len(pairs) * width + _COLUMNS, np.float32)
    sums = aligned_empty(_ROWS * _COLUMNS, units)
    # The last panel runs on into the next row, whose own numbers must then be written later.
    for panel in range(len(panels) - 1, -1, -1):
        left = panel * _COLUMNS
        for top in range(0, len(pairs), _ROWS):
            _tile(sums, pairs, top * depth, panels, left * depth, depth)
            for row in range(_ROWS):
                for column in range(0, _COLUMNS, LANES):
                    scales = units[top + row] * load(column_units, left + column)
                    total = load(sums, row * _COLUMNS + column)
                    store(product, (top + row) * width + left + column, total * scales)
    return product[: len(rows) * width].reshape(len(rows), width)


@operation
def _tile(_: Any, sums: Any, rows: Any, first_row: Any, panel: Any, first: Any, depth: Any) -> Any:
    """``sums``, (_ROWS, _COLUMNS), of rows of ``depth`` pairs times a panel of such columns."""
    vector = ir.VectorType(ir.IntType(32), _COLUMNS)

    def lanes(numbers: Any) -> Any:
        return vector(list(numbers))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, offset: Any) -> Any:
            return item_address(
                context, builder, signature.args[argument], values[argument], offset
            )

        def widened(pairs: Any) -> Any:
            halves = builder.bitcast(pairs, ir.VectorType(ir.IntType(16), 2 * _COLUMNS))
            return builder.sext(halves, ir.VectorType(ir.IntType(32), 2 * _COLUMNS))

        count = values[5].type
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(_ROWS)]
        with cgutils.for_range(builder, values[5]) as loop:
            columns = builder.bitcast(address(3, values[4]), vector.as_pointer())
            weights = widened(builder.load(builder.gep(columns, [loop.index]), align=4))
            for row, total in enumerate(totals):
                start = builder.add(values[2], builder.mul(values[5], count(row)))
                pair = builder.load(address(1, builder.add(start, loop.index)))
                pairs = builder.insert_element(vector(None), pair, count(0))
                pairs = builder.shuffle_vector(pairs, pairs, lanes([0] * _COLUMNS))
                # LLVM knows the sum of neighbouring products as one instruction.
                products = builder.mul(widened(pairs), weights)
                even, odd = (
                    builder.shuffle_vector(products, products, lanes(range(k, 2 * _COLUMNS, 2)))
                    for k in (0, 1)
                )
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for row, total in enumerate(totals):
            floats = builder.sitofp(builder.load(total), ir.VectorType(ir.FloatType(), _COLUMNS))
            target = builder.bitcast(address(0, count(row * _COLUMNS)), floats.type.as_pointer())
            builder.store(floats, target, align=4)

    return types.void(sums, rows, types.intp, panel, types.intp, types.intp), emit
