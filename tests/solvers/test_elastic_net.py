import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.linear_model import ElasticNet as SklearnElasticNet

from asrdenoise.solvers import solve
from asrdenoise.solvers.elastic_net import ElasticNet

SIGNS = pytest.mark.parametrize("nonnegative", [True, False])


@SIGNS
@pytest.mark.parametrize(("l1", "l2"), [(0.05, 0.01), (0.02, 0.0), (0.005, 0.5)])
def test_equals_scikit_learn(make_problem, nonnegative, l1, l2):
    problem = make_problem(nonnegative=nonnegative)
    A = problem.matrix(0)
    oracle = SklearnElasticNet(
        (l1 + l2) / len(A),
        l1_ratio=l1 / (l1 + l2),
        fit_intercept=False,
        positive=nonnegative,
        tol=1e-13,
        max_iter=100_000,
    ).fit(A, problem.signals.T)
    solution = ElasticNet(l1, l2).solve(problem)
    assert solution.converged.all()
    np.testing.assert_allclose(solution.coefficients, oracle.coef_, atol=1e-7)


@given(
    seed=st.integers(0, 10**6),
    atoms=st.integers(1, 150),
    own=st.sampled_from([0, 1, 3, 16, 19]),
    nonnegative=st.booleans(),
    single=st.booleans(),
    l1=st.sampled_from([0.003, 0.03, 0.2]),
    l2=st.sampled_from([0.0, 0.01, 1.0]),
)
def test_meets_the_optimality_conditions(
    make_problem, violation, seed, atoms, own, nonnegative, single, l1, l2
):
    dtype = np.float32 if single else np.float64
    problem = make_problem(seed, atoms=atoms, own=own, nonnegative=nonnegative, dtype=dtype)
    solution = ElasticNet(l1, l2).solve(problem)
    assert solution.converged.all()
    assert solution.coefficients.dtype == dtype
    assert violation(problem, solution.coefficients, l1, l2) < (1e-4 if single else 1e-8)


def test_without_penalties_it_is_nonnegative_least_squares(make_problem):
    problem = make_problem(atoms=30)
    expected = [nnls(problem.matrix(0), signal)[0] for signal in problem.signals]
    np.testing.assert_allclose(ElasticNet(0, 0).solve(problem).coefficients, expected, atol=1e-8)


@SIGNS
def test_copies_of_an_atom_share_its_coefficient_evenly(make_problem, nonnegative):
    problem = make_problem(nonnegative=nonnegative)
    tripled = np.tile(problem.matrix(0), 3)
    found = solve(tripled, problem.signals, l1=0.03, l2=0.03, nonnegative=nonnegative)
    single = ElasticNet(0.03, 0.01).solve(problem).coefficients
    np.testing.assert_allclose(found.coefficients, np.tile(single / 3, 3), atol=1e-7)


@SIGNS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_copies_without_a_ridge_add_up_to_the_lasso(make_problem, nonnegative, dtype):
    problem = make_problem(nonnegative=nonnegative, dtype=dtype)
    tripled = np.tile(problem.matrix(0), 3)
    found = solve(tripled, problem.signals, l1=0.03, l2=0, nonnegative=nonnegative)
    assert found.converged.all()
    summed = found.coefficients.reshape(len(problem.signals), 3, -1).sum(axis=1)
    np.testing.assert_allclose(summed, ElasticNet(0.03, 0).solve(problem).coefficients, atol=1e-3)


@SIGNS
def test_own_atoms_act_as_further_columns(make_problem, nonnegative):
    problem = make_problem(own=3, nonnegative=nonnegative)
    found = ElasticNet(0.03, 0).solve(problem).coefficients
    assert found[:, -3:].any(axis=1).all()
    for index, signal in enumerate(problem.signals):
        weights = problem.weights()
        alone = solve(
            problem.matrix(index) / weights, signal, l1=0.03, l2=0, nonnegative=nonnegative
        )
        np.testing.assert_allclose(found[index], alone.coefficients[0] / weights, atol=1e-7)


def test_hundreds_of_atoms_can_be_active(make_problem, violation):
    problem = make_problem(dimension=300, atoms=400, batch=2, nonnegative=False)
    solution = ElasticNet(1e-4, 1e-3).solve(problem)
    assert np.count_nonzero(solution.coefficients, axis=1).min() > 200
    assert violation(problem, solution.coefficients, 1e-4, 1e-3) < 1e-8


def test_the_largest_correlation_is_the_least_penalty_that_gives_zero(make_problem):
    problem = make_problem(batch=1)
    largest = problem.correlations().max()
    assert not ElasticNet(largest * 1.001).solve(problem).coefficients.any()
    assert ElasticNet(largest * 0.999).solve(problem).coefficients.any()


def smooth_problem(seed, dimension, atoms):
    """Atoms that are all but dependent, and signals that they explain only in part."""
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(dimension, atoms)).cumsum(axis=0).cumsum(axis=0)
    signals = rng.normal(size=(4, dimension)) / dimension**0.5
    return A / np.linalg.norm(A, axis=0), signals


@SIGNS
@pytest.mark.parametrize("seed", range(5))
def test_single_precision_solves_nearly_dependent_atoms(nonnegative, seed):
    A, signals = smooth_problem(seed, 40, 200)
    settings = {"l1": 1e-4, "l2": 1e-6, "nonnegative": nonnegative}
    found = solve(np.float32(A), np.float32(signals), **settings)
    assert found.converged.all()
    exact = solve(A, signals, **settings)
    np.testing.assert_allclose(found.coefficients @ A.T, exact.coefficients @ A.T, atol=0.01)


def test_a_signal_beyond_double_precision_is_flagged_and_spoils_no_other():
    rng = np.random.default_rng(0)
    A = np.repeat(rng.random((40, 16)), 4, axis=1) + 1e-7 * rng.random((40, 64))
    signals = rng.normal(size=(8, 40))
    signals[1::2] = A.T[:4]
    found = solve(A, signals, l1=0, l2=0, nonnegative=False)
    assert found.converged.tolist() == [False, True] * 4
    np.testing.assert_allclose(found.coefficients[1::2] @ A.T, signals[1::2], atol=1e-6)
