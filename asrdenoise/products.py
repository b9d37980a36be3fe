"""Matrix products that BLAS does slowly: of a few rows, and of sparse ones."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asrdenoise.arrays import Floats, Ints, aligned
from asrdenoise.compiled import PROCESSOR_FEATURES, inner_kernel, kernel
from asrdenoise.lanes import (
    LANES,
    first_greater,
    if_greater,
    lane_max,
    lanes_in,
    load,
    load_like,
    magnitudes,
    store,
    with_lane,
    zeros,
)
from asrdenoise.unchecked import keep_loops_as_written

PANEL = 4 * LANES
# Four rows by one panel stay in the registers only with AVX-512.
_TILES_FIT = "+avx512f" in PROCESSOR_FEATURES
_WIDENS_HALVES = "+avx2" in PROCESSOR_FEATURES and "+f16c" in PROCESSOR_FEATURES
_FEW_ROWS = 6
_MOST_ROWS = 450 if _TILES_FIT else _FEW_ROWS


class FixedMatrix:
    """A matrix that many small batches multiply. BLAS would repack it for each of them."""

    def __init__(self, matrix: Floats, bias: Floats | None = None) -> None:
        self._matrix, self._bias = matrix, bias

    def panels_for(self, rows: int) -> NDArray[Any]:
        """The fastest form of :attr:`panels` for that many rows."""
        return self._light_panels if rows <= _FEW_ROWS else self.panels

    @cached_property
    def panels(self) -> Floats:
        """The columns in contiguous groups, (panels, rows + 1, PANEL). The last row is the bias."""
        rows, columns = self._matrix.shape
        padded = np.zeros((rows + 1, columns + -columns % PANEL), self._matrix.dtype)
        padded[:-1, :columns] = self._matrix
        if self._bias is not None:
            padded[-1, :columns] = self._bias
        return aligned(padded.reshape(rows + 1, -1, PANEL).transpose(1, 0, 2))

    @cached_property
    def _light_panels(self) -> NDArray[Any]:
        """In float16 if that loses nothing, since a few rows mostly wait for memory."""
        with np.errstate(over="ignore"):
            halves = self.panels.astype(np.float16)
        exact = _WIDENS_HALVES and np.array_equal(halves, self.panels)
        return aligned(halves).view(np.uint16) if exact else self.panels

    def applied_to(self, rows: Floats, spare: int = 0) -> Floats:
        """``rows @ matrix + bias``, and ``spare`` more columns for the caller to fill."""
        columns = self._matrix.shape[1]
        fits = rows.shape[1:] == self._matrix.shape[:1]
        if fits and len(rows) <= _MOST_ROWS and rows.dtype == self._matrix.dtype == np.float32:
            panels = self.panels_for(len(rows))
            return _by_panel(np.ascontiguousarray(rows), panels, columns + spare, _TILES_FIT)
        product = np.empty((len(rows), columns + spare), np.result_type(rows, self._matrix))
        np.matmul(rows, self._matrix, out=product[:, :columns])
        if self._bias is not None:
            product[:, :columns] += self._bias
        return product


@inner_kernel
def load_panel_row(panels: Floats, start: int) -> Any:
    return (
        load(panels, start),
        load(panels, start + LANES),
        load(panels, start + 2 * LANES),
        load(panels, start + 3 * LANES),
    )


@inner_kernel
def add_panel_row(total: Any, factor: Any, row: Any) -> Any:
    return (
        total[0] + factor * row[0],
        total[1] + factor * row[1],
        total[2] + factor * row[2],
        total[3] + factor * row[3],
    )


@inner_kernel
def _store_panel_row(target: Floats, start: int, row: Any) -> None:
    store(target, start, row[0])
    store(target, start + LANES, row[1])
    store(target, start + 2 * LANES, row[2])
    store(target, start + 3 * LANES, row[3])


@inner_kernel
def row_times_panel(row: Floats, panels: Floats, panel: int, sums: Floats, start: int) -> None:
    """Write one row's product with one panel to ``sums``, from item ``start`` on."""
    first = panel * panels.shape[1] * PANEL
    total = load_panel_row(panels, first + len(row) * PANEL)
    for inner in range(len(row)):
        total = add_panel_row(total, row[inner], load_panel_row(panels, first + inner * PANEL))
    _store_panel_row(sums, start, total)


@kernel
def _by_panel(rows: Floats, panels: Floats, columns: int, tiles: bool) -> Floats:
    count, depth = rows.shape
    # Three rows that are left over are still faster as a tile, with the last one twice.
    width, tiled = max(columns, len(panels) * PANEL), (count + 1) // 4 * 4 if tiles else 0
    sums = np.empty((count, width), np.float32)
    for panel in range(len(panels)):
        first = panel * (depth + 1) * PANEL
        for row in range(0, tiled, 4):
            a = b = c = d = load_panel_row(panels, first + depth * PANEL)
            last = min(row + 3, count - 1)
            row_a, row_b, row_c, row_d = rows[row], rows[row + 1], rows[row + 2], rows[last]
            for inner in range(depth):
                weights = load_panel_row(panels, first + inner * PANEL)
                a = add_panel_row(a, row_a[inner], weights)
                b = add_panel_row(b, row_b[inner], weights)
                c = add_panel_row(c, row_c[inner], weights)
                d = add_panel_row(d, row_d[inner], weights)
            for offset, total in enumerate((a, b, c, d)):
                _store_panel_row(sums, min(row + offset, last) * width + panel * PANEL, total)
        for row in range(tiled, count):
            row_times_panel(rows[row], panels, panel, sums, row * width + panel * PANEL)
    if columns == width:
        return sums
    trimmed = np.empty((count, columns), np.float32)
    for row in range(count):
        source, target = sums[row], trimmed[row]
        for column in range(columns):
            target[column] = source[column]
    return trimmed


@inner_kernel
def copy_row(target: NDArray[Any], source: NDArray[Any]) -> None:
    """``target[: len(source)] = source``."""
    if len(source) < LANES:
        for index in range(len(source)):
            target[index] = source[index]
        return
    for start in range(0, len(source) - LANES, LANES):
        store(target, start, load(source, start))
    store(target, len(source) - LANES, load(source, len(source) - LANES))


@inner_kernel
def _lanes_of_sum(rows: Floats, chosen: Ints, factors: Floats, count: int, column: int) -> Any:
    total = zeros(rows)
    for slot in range(count):
        total = total + factors[slot] * load(rows, chosen[slot] * rows.shape[1] + column)
    return total


@inner_kernel
def _panel_of_sum(rows: Floats, chosen: Ints, factors: Floats, count: int, column: int) -> Any:
    """Four vectors of ``factors[:count] @ rows[chosen[:count]]``, from ``column`` on."""
    sums = (zeros(rows), zeros(rows), zeros(rows), zeros(rows))
    for slot in range(count):
        row = load_panel_row(rows, chosen[slot] * rows.shape[1] + column)
        sums = add_panel_row(sums, factors[slot], row)
    return sums


@inner_kernel
def add_rows(
    total: Floats, rows: Floats, chosen: Ints, factors: Floats, count: int, sign: Any
) -> None:
    """``total[:width] += sign * factors[:count] @ rows[chosen[:count]]``."""
    width = rows.shape[1]
    if width < LANES:
        for slot in range(count):
            for column in range(width):
                total[column] += sign * factors[slot] * rows[chosen[slot], column]
        return
    # The last sixteen may overlap the others, so they are read before those are written.
    column, end = 0, width - LANES
    last = load(total, end) + sign * _lanes_of_sum(rows, chosen, factors, count, end)
    # A panel of doubles does not fit the registers.
    while rows.itemsize == 4 and column + PANEL <= width:
        sums = _panel_of_sum(rows, chosen, factors, count, column)
        _store_panel_row(total, column, add_panel_row(load_panel_row(total, column), sign, sums))
        column += PANEL
    while column < end:
        part = _lanes_of_sum(rows, chosen, factors, count, column)
        store(total, column, load(total, column) + sign * part)
        column += LANES
    store(total, end, last)


@inner_kernel
def short_combination(
    none: Any, rows: Floats, factors: Floats, first: int, every: int, count: int
) -> Any:
    """``factors[first::every][:count] @ rows[:count]``, for rows of one vector like ``none``.

    It takes four terms at a time, so the next three must be zero.
    """
    keep_loops_as_written()
    # Four sums do not wait for each other.
    a = b = c = d = none
    width = lanes_in(none)
    for row in range(0, count, 4):
        start, at = row * width, first + row * every
        a = a + factors[np.uint64(at)] * load_like(none, rows, start)
        b = b + factors[np.uint64(at + every)] * load_like(none, rows, start + width)
        c = c + factors[np.uint64(at + 2 * every)] * load_like(none, rows, start + 2 * width)
        d = d + factors[np.uint64(at + 3 * every)] * load_like(none, rows, start + 3 * width)
    return (a + b) + (c + d)


@inner_kernel
def list_nonzeros(row: Floats, chosen: Ints, factors: Floats) -> int:
    """Write where ``row`` is not zero, and what it is there, and return how often."""
    count, whole, none = 0, len(row) // LANES * LANES, zeros(row)
    for start in range(0, whole, LANES):
        items = magnitudes(load(row, start))
        while True:
            lane = first_greater(items, none)
            if lane == LANES:
                break
            chosen[count], factors[count] = start + lane, row[np.uint64(start + lane)]
            items, count = with_lane(items, lane, 0), count + 1
    for index in range(whole, len(row)):
        if row[index]:
            chosen[count], factors[count] = index, row[index]
            count += 1
    return count


@inner_kernel
def largest_magnitude(row: Floats) -> Any:
    """``abs(row).max()``, of a finite, contiguous row."""
    so_far, whole = zeros(row), len(row) // LANES * LANES
    for start in range(0, whole, LANES):
        items = magnitudes(load(row, start))
        so_far = if_greater(items, so_far, items, so_far)
    largest = lane_max(so_far)
    for rest in range(whole, len(row)):
        largest = max(largest, abs(row[rest]))
    return largest


@kernel
def peak(values: Floats) -> float:
    """The largest magnitude in a C-contiguous array, or NaN unless all of it is finite."""
    flat, unless_finite = values.reshape(-1), values.dtype.type(0)
    for index in range(len(flat)):
        unless_finite += flat[index] * values.dtype.type(0)
    return float(largest_magnitude(flat) + unless_finite)


@kernel
def sparse_product(sparse: Floats, dense: Floats) -> Floats:
    """``sparse @ dense`` at the cost of the non-zeros. Both are C-contiguous, and of one type."""
    sums = np.zeros((len(sparse), dense.shape[1]), dense.dtype)
    chosen, factors = np.empty(len(dense), np.int32), np.empty(len(dense), dense.dtype)
    for row in range(len(sparse)):
        count = list_nonzeros(sparse[row], chosen, factors)
        add_rows(sums[row], dense, chosen, factors, count, dense.dtype.type(1))
    return sums
