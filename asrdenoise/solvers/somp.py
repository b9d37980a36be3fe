"""Simultaneous orthogonal matching pursuit, over several views of each signal.

The views are the signal, its channels, and the windows just before it. Together they choose a
support, one atom at a time; the signal is then fitted exactly on that support. Both steps lower

    1/2 |y - A x|^2 + l1 sum_j w_j |x_j| + 1/2 l2 |x|^2.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import kernel
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.mmv.matrix import blocks
from asrdenoise.mmv.pursuit import DEPENDENT, Pursuit
from asrdenoise.mmv.scores import row_energies
from asrdenoise.solvers.active_set import solve_batch
from asrdenoise.solvers.gram import add_row
from asrdenoise.solvers.protocol import Problem, Solution
from asrdenoise.solvers.ranges import require_counts, require_nonnegative

# A block of pursuits should stay in the processor's cache.
_BLOCK_NUMBERS = 2**19
_FORBIDDEN = 1e30
_TOLERANCE = 1e-5
_MAX_ROUNDS = 500


@dataclass(frozen=True)
class Quadratic:
    """The cost  1/2 x' gram x - (A'y + bonus)' x + penalties' |x|,  before l2."""

    gram: Floats  # (n, n); the own atoms' rows are the problem's
    bonus: Floats  # (batch, n + k)
    penalties: Floats  # (n + k,)


@dataclass(frozen=True)
class Somp:
    """Picks the atom that most lowers the cost, summed over the views.

    In a non-negative problem, a view votes only for atoms that it would give a positive weight.

    Attributes:
        atoms: the largest support.
        neighbours: how many earlier windows of a recording share the support.
        decay: the weight of a window, relative to the next.
    """

    multichannel: ClassVar[bool] = True

    atoms: int = 20
    neighbours: int = 1
    decay: float = 0.5
    l1: float = 0.07
    l2: float = 0.01

    def __post_init__(self) -> None:
        require_counts(self, "atoms")
        require_nonnegative(self, "l1", "l2")
        require_nonnegative(self, "decay", below=1)
        if not isinstance(self.neighbours, int | np.integer) or self.neighbours < 0:
            raise AsrDenoiseError(f"neighbours is {self.neighbours!r}; use a whole number, or 0")

    def solve(self, problem: Problem) -> Solution:
        cost, own_gram = self._cost(problem), problem.own_gram
        views, weights, state = self._views(problem)
        correlations = _correlations(problem, views)
        # A view takes its share of the bonus and the penalty, so that a silent one has no vote.
        shift = cost.bonus - cost.penalties if problem.nonnegative else cost.bonus
        probed = correlations + weights[:, :, None] * shift[:, None]
        chosen = np.empty(cost.bonus.shape, dtype=bool)
        size = own_gram.shape[2]
        numbers = size * min(self.atoms, size)
        for block in blocks(len(chosen), _BLOCK_NUMBERS // numbers):
            chosen[block] = self._support(
                probed[block], cost.gram, own_gram[block], problem.nonnegative
            )
        linear = correlations[:, 0] + cost.bonus
        penalties = np.where(chosen, cost.penalties, _FORBIDDEN).astype(linear.dtype)
        settings = self.l2, problem.nonnegative, _TOLERANCE, _MAX_ROUNDS
        found = solve_batch(cost.gram, own_gram, linear, penalties, 1, *settings)
        return Solution(found.coefficients, chosen.sum(axis=1), found.converged, state)

    def _cost(self, problem: Problem) -> Quadratic:
        weights = problem.weights()
        bonus = np.zeros((len(problem.signals), len(weights)), problem.signals.dtype)
        return Quadratic(problem.basis.padded_gram, bonus, self.l1 * weights)

    def _views(self, problem: Problem) -> tuple[Floats, Floats, Floats | None]:
        """Return the weighted views, the signal first; their weights; and the next state."""
        signals, state = problem.signals, None
        parts, shares = [signals[:, None]], [1.0]
        if problem.channels is not None:
            count = problem.channels.shape[1]
            parts.append(problem.channels)
            shares += [count**-0.5] * count
        if problem.sequential and self.neighbours:
            silence = np.zeros((self.neighbours, signals.shape[1]), signals.dtype)
            history = np.concatenate([silence if problem.state is None else problem.state, signals])
            for lag in range(1, self.neighbours + 1):
                parts.append(history[self.neighbours - lag : -lag, None])
                shares.append(self.decay**lag)
            state = history[-self.neighbours :].copy()
        views = np.concatenate(parts, axis=1)
        norms = np.sqrt(np.vecdot(views, views))
        # A channel that is louder than the signal may be the noisiest, so it gets no more say.
        levels = norms / np.maximum(norms[:, :1], np.finfo(signals.dtype).eps ** 2)
        factors = np.array(shares, signals.dtype) / np.maximum(levels, 1)
        views *= factors[:, :, None]
        return views, factors * levels, state

    def _support(self, probed: Floats, gram: Floats, own_gram: Floats, nonnegative: bool) -> Bools:
        batch, _, size = probed.shape
        lengths = np.empty((batch, size))
        lengths[:, : len(gram)] = gram.diagonal()
        lengths[:, len(gram) :] = own_gram.diagonal(len(gram), axis1=1, axis2=2)
        # An atom's length beyond the chosen ones' span is noise once it is under the Gram matrix's
        # own rounding error; this much ridge keeps clear of that.
        ridge = max(self.l2, 100 * float(np.finfo(gram.dtype).eps * gram.diagonal().max()))

        def products(picks: Ints) -> Floats:
            return _gram_rows(gram, own_gram, pursuit.live, picks, ridge)

        def score(state: Pursuit) -> Floats:
            gains = row_energies(state.probed, state.live, size, 0.0 if nonnegative else -np.inf)
            return _divided(gains, state.outside, state.live)

        pursuit = Pursuit(probed, lengths + ridge, products, min(self.atoms, size))
        pursuit.run(score)
        chosen = np.zeros((batch, size + 1), dtype=bool)
        # Unused places in the order hold -1, which lands in the spare column.
        np.put_along_axis(chosen, pursuit.order, True, axis=1)
        return chosen[:, :size]


def _correlations(problem: Problem, views: Floats) -> Floats:
    """(batch, views, n + k): earlier windows, too, meet the own atoms of the present one."""
    atoms = problem.basis.atoms
    shared = (views.reshape(-1, views.shape[2]) @ atoms.T).reshape(*views.shape[:2], len(atoms))
    if problem.own is None:
        return shared
    return np.concatenate([shared, views @ problem.own.atoms.mT], axis=2)


@kernel
def _gram_rows(gram: Floats, own_gram: Floats, live: Ints, picks: Ints, ridge: float) -> Floats:
    rows = np.zeros((len(live), own_gram.shape[2]))
    for row, signal in enumerate(live):
        add_row(rows[row], gram, own_gram[signal], picks[row], 1.0)
        rows[row, picks[row]] += ridge
    return rows


@kernel
def _divided(gains: Floats, outside: Floats, live: Ints) -> Floats:
    for row, signal in enumerate(live):
        for atom in range(gains.shape[1]):
            gains[row, atom] /= abs(outside[signal, atom]) + DEPENDENT
    return gains
