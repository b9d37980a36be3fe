"""Group sparse Bayesian learning, after Tan and Narayanan (2012)."""

from dataclasses import dataclass, field, replace

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import kernel
from asrdenoise.solvers.elastic_net import ElasticNet
from asrdenoise.solvers.gram import block, entry
from asrdenoise.solvers.partition import group_labels
from asrdenoise.solvers.protocol import Problem, Solution
from asrdenoise.solvers.ranges import require_counts, require_nonnegative
from asrdenoise.solvers.sparse_group import nonnegative_minimum

# A shrinking group is pruned when the data determine less than this many of its dimensions.
_PRUNED_FREEDOM = 1e-5
# A learned noise variance starts at this share of the signal's power.
_FIRST_NOISE = 0.1
# How far a screened atom's deviation may grow. Without a limit, an atom that barely passes the
# screening could take a large part, and rounding would decide the result.
_GROWTH = 2.0


@dataclass(frozen=True)
class SblSolution(Solution):
    """A solution with the hyperparameters that were learned."""

    variances: Floats = field(kw_only=True)  # (batch, n + k): the prior's; 0 where pruned
    noise_variances: Floats = field(kw_only=True)  # (batch,)


@dataclass(frozen=True)
class GroupSbl:
    """Raises the evidence of  y = A x + N(0, s I),  x_g ~ N(0, v_g B_g)  over each group's v_g.

    B_g gives two atoms of a group ``correlation`` times their cosine. With ``l1`` above 0, an
    Elastic Net on y / |y| first sets each atom's share of its group's variance, and those it leaves
    at zero get none. s is ``noise`` times the mean of y^2, or is learned if that is None. The
    result is the posterior's mode. It stops when an update moves no atom's part of the fit by
    ``tolerance`` times |y|. All background atoms make one group.
    """

    l1: float = 0.04
    l2: float = 0.01
    correlation: float = 0.5
    noise: float | None = 1.0
    tolerance: float = 1e-4
    max_iterations: int = 1000

    def __post_init__(self) -> None:
        require_nonnegative(self, "l1", "l2", "tolerance", *["noise"] * (self.noise is not None))
        require_nonnegative(self, "correlation", below=1)
        require_counts(self, "max_iterations")

    def solve(self, problem: Problem) -> SblSolution:
        gram, own_gram = problem.basis.padded_gram, problem.own_gram
        correlations = problem.correlations()
        norms = np.sqrt(np.square(problem.signals, dtype=np.float64).sum(axis=1))
        scales = np.where(norms > 0, norms, 1)[:, None]
        if self.l1:
            unit = replace(problem, signals=(problem.signals / scales).astype(gram.dtype))
            shares = np.abs(ElasticNet(self.l1, self.l2).solve(unit).coefficients)
        else:
            shares = np.tile(norms[:, None] > 0, correlations.shape[1])
        coefficients, variances, noises, iterations, converged = _learn_batch(
            gram,
            own_gram,
            correlations / scales,
            shares.astype(np.float64),
            group_labels(problem),
            _GROWTH if self.l1 else np.inf,
            float(self.correlation),
            float(_FIRST_NOISE if self.noise is None else self.noise),
            self.noise is None,
            # Below this, the Gram matrix's rounding would pass for signal.
            max(1e-10, 100 * float(np.finfo(gram.dtype).eps)),
            problem.signals.shape[1],
            problem.nonnegative,
            float(self.tolerance),
            self.max_iterations,
        )
        return SblSolution(
            (coefficients * scales).astype(gram.dtype),
            iterations,
            converged,
            variances=variances * scales**2,
            noise_variances=noises * norms**2,
        )


@kernel
def _learn_batch(
    gram: Floats,
    own_gram: Floats,
    correlations: Floats,
    shares: Floats,
    labels: Ints,
    growth: float,
    correlation: float,
    first_noise: float,
    learns_noise: bool,
    least_noise: float,
    dimension: int,
    nonnegative: bool,
    tolerance: float,
    max_iterations: int,
) -> tuple[Floats, Floats, Floats, Ints, Bools]:
    """For signals of norm 1. It works on w = x / spread, whose prior covariance is fixed."""
    batch, size = correlations.shape
    coefficients, variances = np.zeros((batch, size)), np.zeros((batch, size))
    noises = np.full(batch, max(first_noise / dimension, least_noise))
    iterations, converged = np.zeros(batch, np.int64), np.ones(batch, np.bool_)
    energy, freedom = np.empty(labels.max() + 1), np.empty(labels.max() + 1)
    atoms, spread, widest = np.empty(size, np.int64), np.empty(size), np.empty(size)
    for signal in range(batch):
        own, fit = own_gram[signal], coefficients[signal]
        count = _first_spread(atoms, spread, shares[signal], gram, own)
        for row in range(count):
            widest[atoms[row]] = growth * spread[row]
        products: Floats = np.empty((0, 0))
        precision = products
        while count:
            if count != len(products):
                products = block(gram, own, atoms[:count])
                precision = _prior_precision(products, atoms, labels, correlation)
            hessian, targets = np.empty((count, count)), np.empty((1, count))
            for row in range(count):
                gain = spread[row] / noises[signal]
                targets[0, row] = gain * correlations[signal, atoms[row]]
                for column in range(count):
                    data = gain * products[row, column] * spread[column]
                    hessian[row, column] = precision[row, column] + data
            covariance = np.linalg.inv(hessian)
            mean: Floats = np.zeros(count)
            moved = 0.0
            for row in range(count):
                for column in range(count):
                    mean[row] += covariance[row, column] * targets[0, column]
                value = spread[row] * mean[row]
                moved = max(moved, abs(value - fit[atoms[row]]) * np.sqrt(products[row, row]))
                fit[atoms[row]] = value
            converged[signal] = moved <= tolerance and iterations[signal] > 0
            if converged[signal] or iterations[signal] == max_iterations:
                if nonnegative:
                    mean = nonnegative_minimum(hessian, targets, 1e-10)
                for row in range(count):
                    fit[atoms[row]] = spread[row] * mean[row]
                    variances[signal, atoms[row]] = spread[row] ** 2
                break

            # Each variance moves to the maximum of a lower bound that touches the evidence.
            iterations[signal] += 1
            for row in range(count):
                energy[labels[atoms[row]]] = freedom[labels[atoms[row]]] = 0
            residual, unexplained = 1.0, float(dimension)
            for row in range(count):
                pull, determined = 0.0, 1.0
                for column in range(count):
                    pull += precision[row, column] * mean[column]
                    determined -= precision[row, column] * covariance[row, column]
                energy[labels[atoms[row]]] += mean[row] * pull
                freedom[labels[atoms[row]]] += determined
                residual -= noises[signal] * mean[row] * (targets[0, row] + pull)
                unexplained -= determined
            if learns_noise:
                ratio = max(residual, 0.0) / max(unexplained, 1e-12)
                noises[signal] = max(np.sqrt(noises[signal] * ratio), least_noise)
            kept = 0
            for row in range(count):
                atom, group = atoms[row], labels[atoms[row]]
                ratio = max(energy[group], 0.0) / max(freedom[group], 1e-14)
                if freedom[group] > _PRUNED_FREEDOM or ratio > 1:
                    atoms[kept], spread[kept] = atom, min(spread[row] * ratio**0.25, widest[atom])
                    kept += 1
                else:
                    fit[atom] = 0
            count = kept
        converged[signal] |= count == 0
    return coefficients, variances, noises, iterations, converged


@kernel
def _first_spread(
    atoms: Ints,
    spread: Floats,
    shares: Floats,
    gram: Floats,
    own_gram: Floats,
) -> int:
    """List the atoms that have a share, with deviations at which their prior has y's energy."""
    count, energy = 0, 0.0
    for atom in range(len(shares)):
        part = shares[atom] * entry(gram, own_gram, atom, atom) if shares[atom] else 0.0
        if part > 0:
            atoms[count] = atom
            energy += part
            count += 1
    for slot in range(count):
        spread[slot] = np.sqrt(shares[atoms[slot]] / energy)
    return count


@kernel
def _prior_precision(products: Floats, atoms: Ints, labels: Ints, correlation: float) -> Floats:
    prior = np.zeros_like(products)
    for row in range(len(prior)):
        for column in range(len(prior)):
            if labels[atoms[row]] == labels[atoms[column]]:
                lengths = np.sqrt(products[row, row] * products[column, column])
                prior[row, column] = correlation * products[row, column] / lengths
        prior[row, row] = 1
    return np.ascontiguousarray(np.linalg.inv(prior))
