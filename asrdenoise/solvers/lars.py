"""LARS-EN, after Zou and Hastie (2005): the Elastic Net's path, stopped early."""

from dataclasses import dataclass

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.solvers.gram import add_row, entry
from asrdenoise.solvers.protocol import Problem, Solution
from asrdenoise.solvers.ranges import require_counts, require_nonnegative

# An atom without a penalty would have to be active before the path starts.
_LEAST_WEIGHT = 1e-7


@dataclass(frozen=True)
class LarsElasticNet:
    """Follows  min 1/2 |y - A x|^2 + t sum_j w_j |x_j| + 1/2 l2 |x|^2  as t falls from infinity.

    It stops where an atom beyond ``max_atoms`` would enter, or at t = ``l1``. An iteration is one
    straight piece of the path.
    """

    max_atoms: int = 30
    l1: float = 0.04
    l2: float = 0.01
    max_iterations: int = 5000

    def __post_init__(self) -> None:
        require_nonnegative(self, "l1", "l2")
        require_counts(self, "max_atoms", "max_iterations")

    def solve(self, problem: Problem) -> Solution:
        gram = problem.basis.padded_gram
        weights = np.maximum(problem.weights(), _LEAST_WEIGHT, dtype=np.float64)
        return Solution(
            *_follow_paths(
                gram,
                problem.own_gram,
                problem.correlations(),
                weights,
                float(self.l1),
                float(self.l2),
                problem.nonnegative,
                min(self.max_atoms, len(weights)),
                self.max_iterations,
                100 * float(np.finfo(gram.dtype).eps),
            )
        )


@kernel
def _follow_paths(
    gram: Floats,
    own_gram: Floats,
    correlations: Floats,
    weights: Floats,
    l1: float,
    l2: float,
    nonnegative: bool,
    max_atoms: int,
    max_steps: int,
    precision: float,
) -> tuple[Floats, Ints, Bools]:
    batch, size = correlations.shape
    coefficients = np.zeros((batch, size), gram.dtype)
    steps, converged = np.zeros(batch, np.int64), np.zeros(batch, np.bool_)
    factor = np.empty((max_atoms + 1, max_atoms + 1))
    atoms = np.empty(max_atoms + 1, np.int64)
    values, signs, direction = np.empty(size + 1), np.empty(size + 1), np.empty(size + 1)
    gradient, slopes, distances = np.empty(size), np.empty(size), np.empty(size)
    spanned = np.empty(size, np.bool_)
    for signal in range(batch):
        own, count, penalty = own_gram[signal], 0, 0.0
        for atom in range(size):
            gradient[atom], spanned[atom] = correlations[signal, atom], False
            penalty = max(penalty, abs(gradient[atom]) / weights[atom])
        # Where the signal is fitted exactly, rounding alone decides which atom comes next.
        end = max(l1, precision * np.abs(gradient).max() / weights.max())
        while penalty > end and steps[signal] < max_steps:
            steps[signal] += 1
            for slot in range(count):
                direction[slot] = signs[slot] * weights[atoms[slot]]
            _solve_factored(factor, direction, count)
            slopes[:] = 0
            for slot in range(count):
                add_row(slopes, gram, own, atoms[slot], direction[slot])

            _distances_to_entry(distances, gradient, slopes, weights, penalty, nonnegative, spanned)
            for slot in range(count):
                shrinks = direction[slot] * signs[slot] < 0
                distances[atoms[slot]] = abs(values[slot] / direction[slot]) if shrinks else np.inf
            event, length = -1, penalty - end
            for atom in range(size):
                if distances[atom] < length:
                    event, length = atom, distances[atom]
            for atom in range(size):
                gradient[atom] -= length * slopes[atom]
            leaving = -1
            for slot in range(count):
                values[slot] += length * direction[slot]
                gradient[atoms[slot]] -= length * l2 * direction[slot]
                leaving = slot if atoms[slot] == event else leaving
            penalty -= length

            if leaving >= 0:
                count -= 1
                spanned[:] = False
                for slot in range(leaving, count):
                    atoms[slot], values[slot] = atoms[slot + 1], values[slot + 1]
                    signs[slot] = signs[slot + 1]
                    _extend_factor(factor, gram, own, atoms, slot, l2)
            elif event >= 0:
                atoms[count], values[count] = event, 0
                signs[count] = 1 if gradient[event] > 0 else -1
                if _extend_factor(factor, gram, own, atoms, count, l2) <= precision:
                    spanned[event] = True
                elif count < max_atoms:
                    count += 1
                else:
                    penalty = end
            else:
                penalty = end
        converged[signal] = penalty <= end
        for slot in range(count):
            coefficients[signal, atoms[slot]] = signs[slot] * max(signs[slot] * values[slot], 0)
    return coefficients, steps, converged


@inner_kernel
def _distances_to_entry(
    distances: Floats,
    gradient: Floats,
    slopes: Floats,
    weights: Floats,
    penalty: float,
    nonnegative: bool,
    spanned: Bools,
) -> None:
    """How far the penalty must fall for each atom's correlation with the residual to reach it."""
    for atom in range(len(distances)):
        weight, slope, value = weights[atom], slopes[atom], gradient[atom]
        up = max(penalty * weight - value, 0) / (weight - slope) if weight > slope else np.inf
        down = max(penalty * weight + value, 0) / (weight + slope) if weight > -slope else np.inf
        distances[atom] = np.inf if spanned[atom] else up if nonnegative else min(up, down)


@inner_kernel
def _extend_factor(
    factor: Floats, gram: Floats, own_gram: Floats, atoms: Ints, slot: int, l2: float
) -> float:
    """Write row ``slot`` of the Cholesky factor; return the share of its atom that is new."""
    diagonal = entry(gram, own_gram, atoms[slot], atoms[slot]) + l2
    pivot = diagonal
    for other in range(slot):
        value = entry(gram, own_gram, atoms[slot], atoms[other])
        for inner in range(other):
            value -= factor[slot, inner] * factor[other, inner]
        factor[slot, other] = value / factor[other, other]
        pivot -= factor[slot, other] ** 2
    factor[slot, slot] = np.sqrt(max(pivot, 0))
    return pivot / diagonal if diagonal > 0 else 0.0


@inner_kernel
def _solve_factored(factor: Floats, vector: Floats, count: int) -> None:
    for row in range(count):
        for column in range(row):
            vector[row] -= factor[row, column] * vector[column]
        vector[row] /= factor[row, row]
    for row in range(count - 1, -1, -1):
        vector[row] /= factor[row, row]
        for column in range(row):
            vector[column] -= factor[row, column] * vector[row]
