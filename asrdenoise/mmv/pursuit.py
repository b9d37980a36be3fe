"""The greedy loop that every pursuit shares, run in lock step over a batch of problems.

The loop sees inner products only. A *probe* is a vector whose product with the residual is kept
up to date: the atoms come first, and a caller may append others, such as the coordinate axes to
follow the residual itself. Lock step lets a network score a whole batch with one matrix product.
"""

from collections.abc import Callable

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import kernel

# An atom with less squared length than this outside the chosen ones' span is lost in rounding.
DEPENDENT = 1e-11


class Pursuit:
    """Least-squares fits on growing supports.

    Attributes:
        probed: (problems, channels, probes), each probe's product with the residual.
        outside: (problems, atoms), each atom's squared length outside the span of those chosen.
        order: (problems, capacity), the atoms in the order chosen, then -1.
        live: the problems still running. Each has chosen ``step`` atoms.
    """

    def __init__(
        self, probed: Floats, lengths: Floats, products: Callable[[Ints], Floats], capacity: int
    ) -> None:
        """Start from empty supports.

        Args:
            probed: (problems, channels, probes), each probe's product with the measurements.
            lengths: (atoms,) or (problems, atoms), squared lengths. Zero rules an atom out.
            products: takes an atom for each live problem to its products with the probes.
            capacity: the most atoms that a problem may choose.
        """
        problems, channels, probes = probed.shape
        self.atoms: int = lengths.shape[-1]
        self.capacity = capacity
        self.probed = np.array(probed, dtype=np.float64, order="C")
        self.outside = np.empty((problems, self.atoms))
        self.outside[:] = lengths
        self.order = np.full((problems, capacity), -1)
        self.live: Ints = np.arange(problems)
        self.step = 0
        self._products = products
        # The orthonormal basis of the chosen atoms, as products with probes and measurements.
        self._basis = np.empty((problems, capacity, probes))
        self._loads = np.empty((problems, capacity, channels))

    def run(self, score: Score, finished: Callable[[Pursuit], Bools] | None = None) -> None:
        """Add each problem's best atom until it is finished, full, or no atom scores above 0."""
        while self.step < self.capacity:
            if finished is not None:
                self.live = self.live[~finished(self)]
            if not self.live.size:
                break
            picks = _best_atoms(score(self), self.outside, self.live)
            self.live, picks = self.live[picks >= 0], picks[picks >= 0]
            self.order[self.live, self.step] = picks
            state = self.probed, self.outside, self._basis, self._loads
            _project_out(self._products(picks), picks, self.live, self.step, *state)
            self.step += 1

    def coefficients(self) -> Floats:
        """Return the least-squares fits, (problems, atoms, channels)."""
        return _back_substitute(self.order, self._basis, self._loads, self.atoms)


type Score = Callable[[Pursuit], Floats]
"""Rates every atom for each live problem: (live, atoms)."""


@kernel
def _best_atoms(scores: Floats, outside: Floats, live: Ints) -> Ints:
    picks = np.full(len(live), -1)
    for row, problem in enumerate(live):
        best, pick = 0.0, -1
        for atom in range(scores.shape[1]):
            if scores[row, atom] > best and outside[problem, atom] > DEPENDENT:
                best, pick = scores[row, atom], atom
        picks[row] = pick
    return picks


@kernel
def _project_out(
    products: Floats,
    picks: Ints,
    live: Ints,
    step: int,
    probed: Floats,
    outside: Floats,
    basis: Floats,
    loads: Floats,
) -> None:
    """Take one Gram-Schmidt step, which is also one column of the Gram matrix's Cholesky factor."""
    probes = probed.shape[2]
    for row, problem in enumerate(live):
        pick, new = picks[row], basis[problem, step]
        for probe in range(probes):
            new[probe] = products[row, probe]
        for earlier in range(step):
            old = basis[problem, earlier]
            overlap = old[pick]
            for probe in range(probes):
                new[probe] -= overlap * old[probe]
        scale = 1.0 / np.sqrt(outside[problem, pick])
        for probe in range(probes):
            new[probe] *= scale
        for channel in range(probed.shape[1]):
            residual = probed[problem, channel]
            load = residual[pick] * scale
            loads[problem, step, channel] = load
            for probe in range(probes):
                residual[probe] -= load * new[probe]
        lengths = outside[problem]
        for atom in range(len(lengths)):
            lengths[atom] -= new[atom] * new[atom]
        lengths[pick] = 0.0


@kernel
def _back_substitute(order: Ints, basis: Floats, loads: Floats, atoms: int) -> Floats:
    problems, _, channels = loads.shape
    fits = np.zeros((problems, atoms, channels))
    for problem in range(problems):
        chosen = order[problem]
        size = np.count_nonzero(chosen >= 0)
        for step in range(size - 1, -1, -1):
            row = basis[problem, step]
            for channel in range(channels):
                rest = loads[problem, step, channel]
                for later in range(step + 1, size):
                    rest -= row[chosen[later]] * fits[problem, chosen[later], channel]
                fits[problem, chosen[step], channel] = rest / row[chosen[step]]
    return fits
