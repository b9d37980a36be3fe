"""What every solver takes and returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import kernel
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.products import FixedMatrix, add_rows
from asrdenoise.rounded import IS_FASTER, RoundedMatrix
from asrdenoise.solvers.gram import padded_zeros


@dataclass(frozen=True, eq=False)
class Basis:
    """The atoms that all signals share, with what is worth computing once for them."""

    atoms: Floats  # (n, dimension), one atom a row, C-contiguous
    groups: Ints  # (n,), labels from 0
    # (n,) atoms that explain interference. They do not compete as groups do.
    background: Bools
    weights: Floats  # (n,) factors on each atom's penalty
    # Arrays that were trained for these atoms, by name.
    models: Mapping[str, Mapping[str, NDArray[Any]]] = field(default_factory=dict)
    # A solver may keep its own precomputed tables here.
    cache: dict[Any, Any] = field(default_factory=dict, repr=False)
    # Whether correlations with float32 atoms may be off by 1e-5 of the two norms, for speed.
    rounded: bool = False

    @classmethod
    def from_matrix(
        cls, matrix: ArrayLike, groups: ArrayLike | None = None, weights: ArrayLike | None = None
    ) -> Basis:
        """From A of (dimension, n). float32 stays so; by default each atom is its own group."""
        atoms = np.ascontiguousarray(_finite_matrix(matrix, "the dictionary").T)
        n = len(atoms)
        labels = np.arange(n) if groups is None else np.asarray(groups)
        factors = np.ones(n, atoms.dtype) if weights is None else np.asarray(weights, atoms.dtype)
        if labels.shape != (n,) or factors.shape != (n,) or not (factors >= 0).all():
            raise AsrDenoiseError(f"give one group and one weight >= 0 for each of the {n} atoms")
        return cls(atoms, np.unique(labels, return_inverse=True)[1], np.zeros(n, bool), factors)

    @cached_property
    def gram(self) -> Floats:
        """(n, n) inner products of the atoms."""
        return self.padded_gram[:, : len(self.atoms)].copy()

    @cached_property
    def padded_gram(self) -> Floats:
        """The same with longer rows, as the kernels read it."""
        gram = padded_zeros(len(self.atoms), self.atoms)
        np.matmul(self.atoms, self.atoms.T, out=gram[:, : len(gram)])
        return gram

    @cached_property
    def columns(self) -> FixedMatrix | RoundedMatrix:
        rounded = self.rounded and IS_FASTER and self.atoms.dtype == np.float32
        return (RoundedMatrix if rounded else FixedMatrix)(self.atoms.T)


@dataclass(frozen=True)
class OwnAtoms:
    """k further background atoms for each signal, which follow the basis in the coefficients.

    Their norms are at most 1, and some may be zero.
    """

    periods: Floats  # (batch, k, dimension / repeats): an atom is its period again and again
    gram: Floats  # (batch, k, n + k): their inner products with the basis and with each other
    weight: float  # the factor on their penalty
    repeats: int = 1

    @cached_property
    def atoms(self) -> Floats:
        """(batch, k, dimension)."""
        return np.tile(self.periods, self.repeats)


@dataclass(frozen=True)
class Problem:
    """A batch of signals, each to be written as a sparse sum of atoms."""

    basis: Basis
    signals: Floats  # (batch, dimension), of the basis's dtype
    nonnegative: bool = True
    own: OwnAtoms | None = None
    # (batch, channels, dimension): other views of each signal, for a ``multichannel`` solver.
    channels: Floats | None = None
    # Whether the signals are successive, overlapping windows of one recording.
    sequential: bool = False
    # ``Solution.state`` of that recording's previous batch. Results must not depend on where
    # batches are cut.
    state: Any = None

    @classmethod
    def from_arrays(cls, basis: Basis, signals: ArrayLike, *, nonnegative: bool = True) -> Problem:
        """From one signal, (dimension,), or a batch, (batch, dimension), which is checked."""
        batch = _finite_matrix(np.atleast_2d(signals), "the signals")
        if batch.shape[1] != basis.atoms.shape[1]:
            raise AsrDenoiseError(
                f"the signals have {batch.shape[1]} values and the atoms {basis.atoms.shape[1]}; "
                "give the dictionary as (dimension, atoms) and the signals as (batch, dimension)"
            )
        return cls(basis, np.ascontiguousarray(batch, basis.atoms.dtype), nonnegative)

    @property
    def own_gram(self) -> Floats:
        """``own.gram``, with k = 0 where there are no own atoms."""
        if self.own is None:
            return np.empty((len(self.signals), 0, len(self.basis.atoms)), self.signals.dtype)
        return self.own.gram

    def weights(self) -> Floats:
        """(n + k,) factors on the penalty."""
        if self.own is None:
            return self.basis.weights
        shared = self.basis.weights
        weights = np.empty(self.own.gram.shape[2], shared.dtype)
        weights[: len(shared)], weights[len(shared) :] = shared, self.own.weight
        return weights

    def correlations(self) -> Floats:
        """(batch, n + k) inner products of each signal with its atoms."""
        correlations = self.basis.columns.applied_to(self.signals, self.own_gram.shape[1])
        if self.own is not None:
            _correlate_own(correlations, np.ascontiguousarray(self.signals), self.own.periods)
        return correlations

    def matrix(self, index: int) -> Floats:
        """A, (dimension, n + k), for one signal: all that a simple solver needs."""
        if self.own is None:
            return self.basis.atoms.T
        return np.concatenate([self.basis.atoms, self.own.atoms[index]]).T


@dataclass(frozen=True)
class Solution:
    """The fit of a batch."""

    coefficients: Floats  # (batch, n + k)
    iterations: Ints  # (batch,)
    converged: Bools  # (batch,)
    state: Any = None


@runtime_checkable
class Solver(Protocol):
    """Anything with this method can be a ``Denoiser``'s solver.

    One with a true ``multichannel`` attribute also gets the channels of a multi-microphone file.
    """

    def solve(self, problem: Problem) -> Solution: ...


@kernel
def _correlate_own(correlations: Floats, signals: Floats, periods: Floats) -> None:
    """Fill the last columns. A signal is summed over its periods first."""
    batch, count, period = periods.shape
    folded = np.empty(period, signals.dtype)
    starts = np.arange(signals.shape[1] // period)
    ones = np.ones(len(starts), signals.dtype)
    by_period = signals.reshape(batch, len(starts), period)
    for signal in range(batch):
        folded.fill(0)
        add_rows(folded, by_period[signal], starts, ones, len(starts), ones[0])
        for atom in range(count):
            total = signals.dtype.type(0)
            for cell in range(period):
                total += folded[cell] * periods[signal, atom, cell]
            correlations[signal, atom - count] = total


def _finite_matrix(values: ArrayLike, name: str) -> Floats:
    array = np.asarray(values)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "fiub":
        raise AsrDenoiseError(f"{name} must be a 2-D real array, not {array.dtype} {array.shape}")
    if not np.isfinite(array).all():
        raise AsrDenoiseError(f"NaN or infinity in {name}; remove those values")
    return array if array.dtype == np.float32 else array.astype(np.float64)
