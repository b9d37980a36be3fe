"""Matrix products that BLAS does slowly: of a few rows, and of sparse ones."""

from functools import cached_property
from typing import Any

import numpy as np
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numpy.typing import NDArray

from asrdenoise.arrays import Bools, Floats, Ints, aligned
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.lanes import LANES, add_scaled, load, store, zeros

PANEL = 4 * LANES
# numba can be told to compile for another processor than this one.
_CHOSEN_FEATURES = getattr(config, "CPU_FEATURES", None)
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
# Four rows by one panel stay in the registers only with AVX-512.
_TILES_FIT = "+avx512f" in _FEATURES
_WIDENS_HALVES = "+avx2" in _FEATURES and "+f16c" in _FEATURES
_FEW_ROWS = 6
_MOST_ROWS = 400 if _TILES_FIT else _FEW_ROWS


class FixedMatrix:
    """A matrix that many small batches multiply. BLAS would repack it for each of them."""

    def __init__(self, matrix: Floats, bias: Floats | None = None) -> None:
        self._matrix = matrix
        self._bias = np.zeros(matrix.shape[1], matrix.dtype) if bias is None else bias

    def panels_for(self, rows: int) -> NDArray[Any]:
        """The columns in contiguous groups, (panels, rows + 1, PANEL). The last row is the bias."""
        return self._light_panels if rows <= _FEW_ROWS else self._panels

    @cached_property
    def _panels(self) -> Floats:
        rows, columns = self._matrix.shape
        padded = np.zeros((rows + 1, columns + -columns % PANEL), self._matrix.dtype)
        padded[:-1, :columns], padded[-1, :columns] = self._matrix, self._bias
        return aligned(padded.reshape(rows + 1, -1, PANEL).transpose(1, 0, 2))

    @cached_property
    def _light_panels(self) -> NDArray[Any]:
        """In float16 if that loses nothing, since a few rows mostly wait for memory."""
        with np.errstate(over="ignore"):
            halves = self._panels.astype(np.float16)
        exact = _WIDENS_HALVES and np.array_equal(halves, self._panels)
        return aligned(halves).view(np.uint16) if exact else self._panels

    def applied_to(self, rows: Floats) -> Floats:
        """``rows @ matrix + bias``."""
        fits = rows.shape[1:] == self._matrix.shape[:1]
        if fits and len(rows) <= _MOST_ROWS and rows.dtype == self._matrix.dtype == np.float32:
            panels = self.panels_for(len(rows))
            return _by_panel(np.ascontiguousarray(rows), panels, len(self._bias), _TILES_FIT)
        product = rows @ self._matrix
        product += self._bias
        return product


@inner_kernel
def _load_panel_row(panels: Floats, start: int) -> Any:
    return (
        load(panels, start),
        load(panels, start + LANES),
        load(panels, start + 2 * LANES),
        load(panels, start + 3 * LANES),
    )


@inner_kernel
def _add_panel_row(total: Any, factor: Any, row: Any) -> Any:
    return (
        add_scaled(total[0], factor, row[0]),
        add_scaled(total[1], factor, row[1]),
        add_scaled(total[2], factor, row[2]),
        add_scaled(total[3], factor, row[3]),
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
    total = _load_panel_row(panels, first + len(row) * PANEL)
    for inner in range(len(row)):
        total = _add_panel_row(total, row[inner], _load_panel_row(panels, first + inner * PANEL))
    _store_panel_row(sums, start, total)


@kernel
def _by_panel(rows: Floats, panels: Floats, columns: int, tiles: bool) -> Floats:
    count, depth = rows.shape
    # Three rows that are left over are still faster as a tile, with the last one twice.
    width, tiled = len(panels) * PANEL, (count + 1) // 4 * 4 if tiles else 0
    sums = np.empty((count, width), np.float32)
    for panel in range(len(panels)):
        first = panel * (depth + 1) * PANEL
        for row in range(0, tiled, 4):
            a = b = c = d = _load_panel_row(panels, first + depth * PANEL)
            last = min(row + 3, count - 1)
            row_a, row_b, row_c, row_d = rows[row], rows[row + 1], rows[row + 2], rows[last]
            for inner in range(depth):
                weights = _load_panel_row(panels, first + inner * PANEL)
                a = _add_panel_row(a, row_a[inner], weights)
                b = _add_panel_row(b, row_b[inner], weights)
                c = _add_panel_row(c, row_c[inner], weights)
                d = _add_panel_row(d, row_d[inner], weights)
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
def add_rows(
    total: Floats, rows: Floats, chosen: Ints, factors: Floats, count: int, sign: Any
) -> None:
    """``total[:width] += sign * factors[:count] @ rows[chosen[:count]]``."""
    width = rows.shape[1]
    column = 0
    while column + PANEL <= width:
        sums = (zeros(rows), zeros(rows), zeros(rows), zeros(rows))
        for slot in range(count):
            row = _load_panel_row(rows, chosen[slot] * width + column)
            sums = _add_panel_row(sums, factors[slot], row)
        _store_panel_row(total, column, _add_panel_row(_load_panel_row(total, column), sign, sums))
        column += PANEL
    while column + LANES <= width:
        a = zeros(rows)
        for slot in range(count):
            a = add_scaled(a, factors[slot], load(rows, chosen[slot] * width + column))
        store(total, column, add_scaled(load(total, column), sign, a))
        column += LANES
    for rest in range(column, width):
        value = total[rest]
        for slot in range(count):
            value += sign * factors[slot] * rows[chosen[slot], rest]
        total[rest] = value


@kernel
def sparse_product(coefficients: Floats, atoms: Floats, wanted: Bools) -> Floats:
    """``coefficients[:, wanted] @ atoms[wanted]``, at the cost of the non-zero ones only."""
    sums = np.zeros((len(coefficients), atoms.shape[1]), atoms.dtype)
    chosen, factors = np.empty(len(atoms) + 1, np.int32), np.empty(len(atoms) + 1, atoms.dtype)
    for signal in range(len(coefficients)):
        count = 0
        for atom in range(len(atoms)):
            chosen[count], factors[count] = atom, coefficients[signal, atom]
            count += (coefficients[signal, atom] != 0) & wanted[atom]
        add_rows(sums[signal], atoms, chosen, factors, count, atoms.dtype.type(1))
    return sums
