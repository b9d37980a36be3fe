"""The measurement matrix, and the checks on the arrays that go with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError

_BLOCK_NUMBERS = 2**19
# Greedy steps work on squared lengths, so smaller singular values than this are rounding error.
_RANK_TOLERANCE = 1e-7


def real_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Return ``values`` as an array of real numbers, without copying a memory-mapped one."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise AsrDenoiseError(f"{name} is ragged; give a rectangular array") from error
    if array.dtype.kind not in "biuf":
        raise AsrDenoiseError(f"{name} has type {array.dtype}; give a dense array of real numbers")
    return array


def finite(array: NDArray[Any], name: str) -> Floats:
    """Return ``array`` in double precision."""
    if not np.isfinite(array).all():
        raise AsrDenoiseError(f"{name} holds NaN or infinity; remove or replace those values")
    return np.asarray(array, dtype=np.float64)


def unit_scaled(stack: Floats) -> tuple[Floats, Floats]:
    """Return each ``stack[i]`` with unit norm, and the norms. Zeros stay, and nothing overflows."""
    axes = tuple(range(1, stack.ndim))
    peaks = np.abs(stack).max(axis=axes, keepdims=True)
    scaled = stack / np.where(peaks > 0, peaks, 1)
    norms = np.sqrt(np.square(scaled).sum(axis=axes, keepdims=True))
    return scaled / np.maximum(norms, 1), (peaks * norms).ravel()


def blocks(count: int, size: int) -> Iterator[slice]:
    """Cut ``range(count)`` into slices of ``size`` items, and at least one."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


@dataclass(frozen=True)
class Matrix:
    """A, as unit atoms and their original lengths.

    Attributes:
        values: (M, N), as given.
        atoms: (N, M), its columns with unit length; zero columns stay zero.
        lengths: (N,), what each column was divided by.
        probes: (M, N + M), the atoms and then the coordinate axes.
    """

    values: Floats
    atoms: Floats
    lengths: Floats
    probes: Floats
    rank: int

    @classmethod
    def of(cls, A: ArrayLike) -> Matrix:
        values = finite(real_array(A, "A"), "A").copy()
        if values.ndim != 2 or not values.size:
            raise AsrDenoiseError(f"A has shape {values.shape}; give a matrix of shape (M, N)")
        if not values.any():
            raise AsrDenoiseError("A is all zeros, so it measures nothing; check how it was made")
        atoms, lengths = unit_scaled(np.ascontiguousarray(values.T))
        probes = np.hstack([atoms.T, np.eye(len(values))])
        rank = int(np.linalg.matrix_rank(atoms, rtol=_RANK_TOLERANCE))
        return cls(values, atoms, np.where(lengths > 0, lengths, 1), probes, rank)

    def same_as(self, A: ArrayLike, owner: object) -> Matrix:
        """Return ``A``, which may differ from this matrix by single-precision rounding only."""
        other = Matrix.of(A)
        if other.values.shape != self.values.shape or not np.allclose(
            other.values / self.lengths, self.atoms.T, rtol=0, atol=1e-6
        ):
            raise AsrDenoiseError(
                f"{owner} was trained for another A and cannot serve this one; fit a new model"
            )
        return other

    def measurements(self, Y: ArrayLike) -> NDArray[Any]:
        """Return ``Y`` as a batch, (problems, M, channels)."""
        array, rows = real_array(Y, "Y"), len(self.values)
        batch = array[:, None] if array.ndim == 1 else array
        batch = batch[None] if batch.ndim == 2 else batch
        if batch.ndim != 3 or batch.shape[1] != rows or not batch.shape[2]:
            raise AsrDenoiseError(
                f"Y has shape {array.shape} and A has {rows} rows; "
                f"give ({rows}, channels) or (problems, {rows}, channels)"
            )
        return batch

    def examples(self, signals: ArrayLike | None) -> NDArray[Any]:
        """Return training ``signals``, (examples, N, channels)."""
        remedy = f"give fit() signals of shape (examples, {len(self.atoms)}, channels)"
        if signals is None:
            raise AsrDenoiseError(f"this solver learns from examples; {remedy}")
        array = real_array(signals, "signals")
        if array.ndim != 3 or array.shape[1] != len(self.atoms) or not array.size:
            raise AsrDenoiseError(f"signals has shape {array.shape}; {remedy}")
        return array


@dataclass(frozen=True)
class Prior:
    """What training signals say before any measurement.

    Attributes:
        frequencies: (N,), how often each row is non-zero, smoothed so that none is 0.
        sparsity: the mean number of non-zero rows.
        nonnegative: whether no entry was negative.
    """

    frequencies: Floats
    sparsity: float
    nonnegative: bool

    @classmethod
    def of(cls, matrix: Matrix, signals: NDArray[Any]) -> Prior:
        counts, nonnegative = np.zeros(len(matrix.atoms)), True
        for block in blocks(len(signals), _BLOCK_NUMBERS // signals[0].size):
            part = finite(signals[block], "signals")
            supports = part.any(axis=2)
            if (densest := supports.sum(axis=1).max()) > matrix.rank:
                raise AsrDenoiseError(
                    f"a training signal has {densest} non-zero rows and A has rank {matrix.rank}, "
                    "so it cannot be recovered; set its small rows to zero or leave it out"
                )
            counts += supports.sum(axis=0)
            nonnegative &= bool((part >= 0).all())
        if not counts.any():
            raise AsrDenoiseError("signals is all zeros; give examples of the signals to recover")
        return cls((counts + 1) / (len(signals) + 2), counts.sum() / len(signals), nonnegative)
