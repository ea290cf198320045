"""The Forster kernels against their Python references and NumPy, at 10 features a view."""

import numpy as np
import pytest

from cotrain import ForsterCoTraining, forster_transform, kernels, problems, simulate
from cotrain.kernels import _dispatch

N_ROWS, N_SLOW_ROWS = 4096, 256
PROBLEM = problems.HardHalfspaces("ill-conditioned", dim=10)


@pytest.fixture(scope="module")
def model():
    model = ForsterCoTraining(epsilon=0.01, independence=1)
    simulate(model, PROBLEM)
    return model


def in_python(function):
    def run():
        with kernels.use("python"):
            function(N_SLOW_ROWS)

    return run, N_SLOW_ROWS


def numpy_votes(X, rule):
    """A sign, or 0, for each row. The rule has full rank, so there is no residual to test."""
    products = rule.matrix @ X.T
    scores, images = products[0], products[1:]
    return np.sign(scores) * (scores * scores > np.einsum("ij,ij->j", images, images))


def numpy_walk(X, rules):
    """Each row's sign by the first confident rule, or 0."""
    signs, left = np.zeros(len(X)), np.arange(len(X))
    for rule in rules:
        signs[left] = votes = numpy_votes(X[left], rule)
        left = left[votes == 0]
    return signs


def test_scan(race, model):
    X1, X2, _ = PROBLEM.sample(N_ROWS, seed=1)
    rules, referee = model._rules, model._referee

    def scan(n_rows=N_ROWS):
        return rules.scan(X1[:n_rows], referee, X2[:n_rows])

    def numpy_scan():
        judged = numpy_walk(X2, referee.rules)
        clashes = np.flatnonzero(numpy_votes(X1, rules.last) * judged < 0)
        violations = clashes[numpy_walk(X1[clashes], rules.rules[:-1]) == 0]
        n_rows = violations[0] if len(violations) else N_ROWS
        return n_rows, np.count_nonzero(judged[:n_rows])

    assert scan() == numpy_scan()
    assert scan()[0] == N_ROWS
    baselines = {"pure Python": in_python(scan), "NumPy, no check for NaN": numpy_scan}
    race("Forster scan, a row", scan, baselines, N_ROWS, {"pure Python": 100})


def test_decision_list(race, model):
    X, rules = PROBLEM.sample(N_ROWS, seed=1)[0], model._rules

    def decide(n_rows=N_ROWS):
        return _dispatch.build.forster.decide(X[:n_rows], rules._packed)

    signs, depths = decide()
    assert np.array_equal(signs * (depths < len(rules)), numpy_walk(X, rules.rules))
    baselines = {"pure Python": in_python(decide), "NumPy": lambda: numpy_walk(X, rules.rules)}
    race("Forster decision list, a row", decide, baselines, N_ROWS, {"pure Python": 100})


def test_sampler(race):
    generator = np.random.Generator(np.random.SFC64(0))

    def numpy_sample():
        y = np.where(generator.random(N_ROWS) < 0.5, 1, -1)
        points = generator.standard_normal((2, N_ROWS, 10))
        points[..., 0] = y * np.abs(points[..., 0])
        return points @ PROBLEM._mixing.T, y

    baselines = {"pure Python": in_python(PROBLEM.sample), "NumPy": numpy_sample}
    work, targets = "ill-conditioned sampler, a row", {"pure Python": 100}
    race(work, lambda: PROBLEM.sample(N_ROWS), baselines, N_ROWS, targets)


@pytest.mark.parametrize("kind", ["ill-conditioned", "subspaces"])
def test_transform(race, kind):
    X = problems.HardHalfspaces(kind, dim=10).sample(500)[0]
    baselines = {"one SVD, which only whitens": lambda: np.linalg.svd(X, full_matrices=False)}
    race(f"Forster transform of 500 rows, {kind}", lambda: forster_transform(X), baselines)
