"""The Group Elastic Net, after Tan and Narayanan (2012)."""

from dataclasses import dataclass

import numpy as np

from asrdenoise.solvers.active_set import solve_batch
from asrdenoise.solvers.partition import group_members
from asrdenoise.solvers.protocol import Problem, Solution
from asrdenoise.solvers.ranges import require_counts, require_nonnegative
from asrdenoise.solvers.sparse_group import solve_groups

# The fit starts from a rough Elastic Net, whose atoms pay as if three were active in each group.
_PILOT_SHARE = 0.6
_PILOT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class GroupElasticNet:
    """Solves  min 1/2 |y - A x|^2 + l1 sum_j w_j |x_j| + 1/2 l2 |x|^2 + p sum_g |x_g|_2.

    p is ``group_penalty``, and background atoms do not pay it. It stops when no optimality
    condition is off by more than ``tolerance`` times the largest |A'y|, as ``ElasticNet`` does.
    """

    l1: float = 0.04
    l2: float = 0.01
    group_penalty: float = 0.003
    tolerance: float | None = None
    max_iterations: int = 500

    def __post_init__(self) -> None:
        require_nonnegative(self, "l1", "l2", "group_penalty")
        require_counts(self, "max_iterations")
        if self.tolerance is not None:
            require_nonnegative(self, "tolerance")

    def solve(self, problem: Problem) -> Solution:
        gram, own_gram = problem.basis.padded_gram, problem.own_gram
        correlations = problem.correlations()
        order, bounds = group_members(problem)
        l1, l2 = self.l1 * problem.weights().astype(np.float64), float(self.l2)
        penalties = np.full(len(bounds) - 1, float(self.group_penalty))
        penalties[-1] = 0
        pilot_l1 = l1.astype(gram.dtype)[None]
        pilot_l1[0, order[: bounds[-2]]] += _PILOT_SHARE * self.group_penalty
        largest, sign = np.abs(correlations).max(axis=1), problem.nonnegative
        pilot = solve_batch(
            gram, own_gram, correlations, pilot_l1, 1, l2, sign, _PILOT_TOLERANCE, 50
        ).coefficients
        tolerance = self.tolerance or (1e-5 if gram.dtype == np.float32 else 1e-10)
        return Solution(
            *solve_groups(
                gram,
                own_gram,
                correlations,
                pilot,
                l1,
                l2,
                order,
                bounds,
                penalties,
                sign,
                tolerance * largest.astype(np.float64),
                self.max_iterations,
            )
        )
