"""The Elastic Net."""

from dataclasses import dataclass

import numpy as np

from asrdenoise.solvers.active_set import solve_batch
from asrdenoise.solvers.protocol import Problem, Solution
from asrdenoise.solvers.ranges import require_nonnegative


@dataclass(frozen=True)
class ElasticNet:
    """Solves  min 1/2 |y - A x|^2 + l1 sum_j w_j |x_j| + 1/2 l2 |x|^2  exactly.

    It stops when no optimality condition is off by more than ``tolerance`` times the largest
    |A'y|. The default is 1e-5 for float32 problems and 1e-10 for float64 ones.
    """

    l1: float = 0.04
    l2: float = 0.01
    tolerance: float | None = None
    max_iterations: int = 500

    def __post_init__(self) -> None:
        require_nonnegative(self, "l1", "l2")
        if self.tolerance is not None:
            require_nonnegative(self, "tolerance")

    def solve(self, problem: Problem) -> Solution:
        gram, own_gram = problem.basis.padded_gram, problem.own_gram
        correlations, weights = problem.correlations(), problem.weights()[None]
        single = gram.itemsize == 4
        tolerance = self.tolerance or (1e-5 if single else 1e-10)
        settings = self.l1, self.l2, problem.nonnegative, tolerance, self.max_iterations
        found = solve_batch(gram, own_gram, correlations, weights, *settings)
        if single and not all(found.converged.tolist()):
            # Nearly dependent atoms with little l2 can need more digits than float32 has.
            hard = ~found.converged
            gram, own_gram, correlations = (
                array.astype(np.float64) for array in (gram, own_gram[hard], correlations[hard])
            )
            again = solve_batch(gram, own_gram, correlations, weights.astype(np.float64), *settings)
            found.coefficients[hard] = again.coefficients
            found.iterations[hard], found.converged[hard] = again.iterations, again.converged
        return found
