"""The inverse of the active atoms' Gram block, changed by rank-one updates as they come and go.

Unlike a triangular solve, a product with it has no chain of dependent steps. It is held as blocks
of columns, (blocks, capacity, NARROW_LANES), and is zero outside its first ``count`` slots.
"""

from typing import Any

import numpy as np

from asrdenoise.arrays import Floats, aligned_zeros
from asrdenoise.compiled import callable_from_kernels, inner_kernel
from asrdenoise.lanes import NARROW_LANES, load_like, narrow_zeros, store
from asrdenoise.products import short_combination
from asrdenoise.unchecked import keep_loops_as_written


@callable_from_kernels
def empty_inverse(capacity: int, like: Floats) -> Floats:
    return aligned_zeros(capacity**2, like).reshape(-1, capacity, NARROW_LANES)


@inner_kernel
def _blocks(count: int) -> int:
    return (count + NARROW_LANES - 1) // NARROW_LANES


@inner_kernel
def multiply(
    product: Floats, inverse: Floats, vector: Floats, first: int, every: int, count: int
) -> None:
    """By ``vector[first::every]``. A block of zeros follows the last one of the product."""
    keep_loops_as_written()
    none = narrow_zeros(inverse)
    for block in range(_blocks(count)):
        sums = short_combination(none, inverse[block], vector, first, every, count)
        store(product, block * NARROW_LANES, sums)
    store(product, _blocks(count) * NARROW_LANES, none)


@inner_kernel
def _add_to_row(block: Floats, slot: int, vector: Floats, scaled: Any) -> None:
    start = slot * NARROW_LANES
    store(block, start, load_like(scaled, block, start) + vector[np.uint64(slot)] * scaled)


@inner_kernel
def add_outer(inverse: Floats, vector: Floats, factor: Any, count: int) -> None:
    """``vector`` must be zero from ``count`` to the end of its last block."""
    keep_loops_as_written()
    for block in range(_blocks(count)):
        scaled = factor * load_like(narrow_zeros(vector), vector, block * NARROW_LANES)
        for slot in range(0, count, 2):
            _add_to_row(inverse[block], slot, vector, scaled)
            _add_to_row(inverse[block], slot + 1, vector, scaled)


@inner_kernel
def remove(inverse: Floats, slot: int, count: int, spare: Floats) -> None:
    """Take ``slot`` out, and move the last one into its place."""
    keep_loops_as_written()
    none, last = narrow_zeros(inverse), count - 1
    for block in range(_blocks(count)):
        store(spare, block * NARROW_LANES, load_like(none, inverse[block], slot * NARROW_LANES))
    add_outer(inverse, spare, spare.dtype.type(-1) / spare[np.uint64(slot)], count)
    for block in range(_blocks(count)):
        rows = inverse[block]
        store(rows, slot * NARROW_LANES, load_like(none, rows, last * NARROW_LANES))
        store(rows, last * NARROW_LANES, none)
    width = np.uint64(NARROW_LANES)
    target, to = inverse[np.uint64(slot) // width], np.uint64(slot) % width
    source, at = inverse[np.uint64(last) // width], np.uint64(last) % width
    for other in range(last):
        target[other, to] = source[other, at]
        source[other, at] = 0


@inner_kernel
def clear(inverse: Floats, count: int) -> None:
    keep_loops_as_written()
    for block in range(_blocks(count)):
        for slot in range(count):
            store(inverse[block], slot * NARROW_LANES, narrow_zeros(inverse))
