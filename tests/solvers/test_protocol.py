from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet
from sklearn.utils.estimator_checks import check_estimator

from asrdenoise import AsrDenoiseError
from asrdenoise.solvers import estimators, get_solver, solve

SOLVERS = pytest.mark.parametrize("name", ["en", "group-en", "group-sbl", "lars-en"])
ESTIMATORS = [
    estimators.ElasticNetRegressor,
    estimators.GroupElasticNetRegressor,
    estimators.GroupSblRegressor,
    estimators.LarsElasticNetRegressor,
    estimators.SompRegressor,
]


@SOLVERS
def test_where_a_recording_is_cut_into_batches_does_not_matter(make_problem, name):
    problem, solver = replace(make_problem(batch=9), sequential=True), get_solver(name)
    state, parts = None, []
    for signals in np.split(problem.signals, [1, 5]):
        solution = solver.solve(replace(problem, signals=signals, state=state))
        state = solution.state
        parts.append(solution.coefficients)
    whole = solver.solve(problem).coefficients
    assert whole.any(axis=1).all()
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-8)


@SOLVERS
@pytest.mark.parametrize("nonnegative", [True, False])
def test_zero_signals_and_zero_atoms_get_zero(name, nonnegative):
    found = solve([[1, 0, 0], [0, 0, 1]], [[0, 0], [3, 4]], name, nonnegative=nonnegative)
    assert found.converged.all()
    np.testing.assert_array_equal(found.coefficients != 0, [[0, 0, 0], [1, 0, 1]])


@SOLVERS
def test_running_out_of_iterations_is_reported(make_problem, name):
    problem = make_problem(atoms=200, batch=8)
    hurried = get_solver(name, l1=0.002, max_iterations=1).solve(problem)
    assert not hurried.converged.all()
    assert np.isfinite(hurried.coefficients).all()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("en", {"l1": -1}),
        ("en", {"tolerance": -1}),
        ("group-en", {"group_penalty": np.nan}),
        ("group-en", {"max_iterations": 0}),
        ("group-sbl", {"correlation": 1}),
        ("group-sbl", {"noise": "auto"}),
        ("lars-en", {"max_atoms": 2.5}),
    ],
)
def test_a_bad_setting_is_named(name, settings):
    with pytest.raises(AsrDenoiseError, match=next(iter(settings))):
        get_solver(name, **settings)


@pytest.mark.parametrize(
    ("dictionary", "signals", "groups", "message"),
    [
        (np.ones((3, 2)), np.ones(2), None, r"\(dimension, atoms\)"),
        (np.ones((3, 2)), [1, np.nan, 1], None, "NaN"),
        (np.ones((3, 2)), np.ones(3), [0], "one group"),
        (np.ones(3), np.ones(3), None, "2-D"),
    ],
)
def test_bad_arrays_are_refused(dictionary, signals, groups, message):
    with pytest.raises(AsrDenoiseError, match=message):
        solve(dictionary, signals, groups=groups)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_passes_scikit_learns_checks(estimator):
    check_estimator(estimator())


def test_an_estimator_fits_the_intercept_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X, y = rng.normal(3, 1, (50, 8)), rng.normal(-2, 1, (50, 2))
    ours = estimators.ElasticNetRegressor(l1=50 * 0.1 * 0.7, l2=50 * 0.1 * 0.3).fit(X, y)
    theirs = ElasticNet(0.1, l1_ratio=0.7, tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8)


def test_an_estimator_passes_on_its_groups_and_sign():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6))
    y = X @ [1, 1, -1, 0, 0, 0] + rng.normal(0, 0.3, 40)
    model = estimators.GroupElasticNetRegressor(list("aaabbb"), 0, 0, 15, positive=True)
    np.testing.assert_array_equal(model.fit(X, y).coef_ > 0, [1, 1, 0, 0, 0, 0])
