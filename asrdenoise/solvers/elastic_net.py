"""The Elastic Net."""

from dataclasses import dataclass

import numpy as np

from asrdenoise.products import largest_magnitudes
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
        gram, own_gram = problem.basis.gram, problem.own_gram
        correlations = problem.correlations()
        single = gram.dtype == np.float32
        l1 = (self.l1 * problem.weights()[None]).astype(gram.dtype)
        tolerances = largest_magnitudes(correlations)
        tolerances *= self.tolerance or (1e-5 if single else 1e-10)
        l2, sign, rounds = float(self.l2), problem.nonnegative, self.max_iterations
        coefficients, iterations, converged = solve_batch(
            gram, own_gram, correlations, l1, l2, sign, tolerances, rounds
        )
        if single and not converged.all():
            # Nearly dependent atoms with little l2 can need more digits than float32 has.
            hard = ~converged
            gram, own_gram, correlations, l1, tolerances = (
                array.astype(np.float64)
                for array in (gram, own_gram[hard], correlations[hard], l1, tolerances[hard])
            )
            coefficients[hard], iterations[hard], converged[hard] = solve_batch(
                gram, own_gram, correlations, l1, l2, sign, tolerances, rounds
            )
        return Solution(coefficients, iterations, converged)
