from copy import deepcopy

import numpy as np
import pytest
from scipy import stats

from cotrain import Reduction, learners, problems, simulate
from cotrain.kernels import _dispatch
from cotrain.problems._base import stream_key
from cotrain.problems._skips import Place
from cotrain.problems._stream import ProblemStream
from tests.formulas import cube, evaluate
from tests.kernels.strategies import assert_builds_agree
from tests.problems.skips import assert_skips_match

KINDS = ["conjunction", "disjunction", "decision-list", "cnf", "dnf"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dim", [4, 70])
def test_the_target_labels_both_views(kind, dim):
    problem = problems.Boolean(kind, dim, size=4, independence=0.5)
    X1, X2, y = problem.sample(300)
    assert set(y) == {-1, 1}
    np.testing.assert_array_equal(evaluate(problem.target, X1), y)
    np.testing.assert_array_equal(evaluate(problem.target, X2), y)


@pytest.mark.parametrize("kind", ["cnf", "dnf"])
def test_a_target_of_many_clauses_is_still_no_constant(kind):
    assert set(evaluate(problems.Boolean(kind, 3, size=200).target, cube(3))) == {-1, 1}


def test_pairs_of_rows_follow_the_stated_law():
    problem = problems.Boolean("disjunction", 3, 2, independence=0.3, skew=0.5, positive_rate=0.8)
    points = cube(3)
    labels = evaluate(problem.target, points)
    product = np.where(points, problem._chances, 1 - problem._chances).prod(axis=1)
    law = np.zeros((8, 8))
    for label, rate in (1, 0.8), (-1, 0.2):
        given = product * (labels == label) / product[labels == label].sum()
        law += rate * (0.3 * np.outer(given, given) + 0.7 * np.diag(given))
    X1, X2, _ = problem.sample(100_000)
    counts = np.bincount(X1 @ [32, 16, 8] + X2 @ [4, 2, 1], minlength=64).reshape(8, 8)
    assert stats.chisquare(counts[law > 0], 100_000 * law[law > 0]).pvalue > 0.001


def half_taught(problem, learner, n_rows):
    """Two hypotheses that are often wrong, each in its own way."""
    *views, y = problem.sample(n_rows, seed=5)
    pair = deepcopy(learner), deepcopy(learner)
    for each, X in zip(pair, views, strict=True):
        for x, label in zip(X, y.tolist(), strict=True):
            each.update(x, label)
    return [each.as_hypothesis() for each in pair]


HALF_TAUGHT = [
    ("conjunction", learners.Conjunction(), 16),
    ("disjunction", learners.Winnow(), 12),
    ("decision-list", learners.DecisionList(), 20),
    ("cnf", learners.KCNF(2), 100),
]


@pytest.mark.parametrize(("kind", "learner", "n_rows"), HALF_TAUGHT)
def test_a_diagram_gives_the_error_that_listing_the_cube_does(kind, learner, n_rows):
    problem = problems.Boolean(kind, 11, independence=0.4, positive_rate=0.3)
    pair = half_taught(problem, learner, n_rows)
    masses = problem._by_class(problem._diagram(*pair, budget=10**6))
    error = _dispatch.build.cells.error(masses, np.arange(8, dtype=np.uint8), 0.4)
    assert error > 0.01
    assert error == pytest.approx(problem._cube.error(*pair), rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "learner", "n_labels", "is_exact"),
    [("conjunction", learners.Conjunction(), 25, True), ("cnf", learners.KCNF(2), 100, False)],
)
def test_a_wide_error_matches_fresh_rows_and_says_if_it_is_sampled(
    kind, learner, n_labels, is_exact
):
    problem = problems.Boolean(kind, 128, independence=0.4, positive_rate=0.3)
    model = Reduction(learner, epsilon=1e-2, independence=0.4, max_labels=n_labels)
    result = simulate(model, problem)
    X1, X2, y = problem.sample(50_000, seed=9)
    wrong = (model.predict(X1, None) != y) | (model.predict(None, X2) != y)
    assert (result.error_stderr == 0) == is_exact
    assert wrong.mean() > 0.01
    assert abs(result.error - wrong.mean()) < 4 * np.hypot(result.error_stderr, stats.sem(wrong))


@pytest.mark.parametrize("way", ["slices", "diagram"])
@pytest.mark.parametrize(("kind", "learner", "n_rows"), HALF_TAUGHT)
def test_skips_give_the_disagreements_that_rows_do(kind, learner, n_rows, way):
    problem = problems.Boolean(kind, 9, independence=0.5, positive_rate=0.3, skew=0.7)
    pair, stream = half_taught(problem, learner, n_rows), ProblemStream(problem, (-1, 1), 0, 0)
    if way == "slices":
        skips = [stream.skip(*pair, 40, place, place % 2) for place in range(3000)]
    else:
        diagram, key = problem._diagram(*pair, budget=10**6), stream_key(1)
        skips = [problem._skip_by(diagram, 40, Place(key, place, 0)) for place in range(500)]
    X1, X2, y = problem.sample(100_000)
    says1, says2 = pair[0].predict(X1) > 0, pair[1].predict(X2) > 0
    drawn = tuple(assert_skips_match(skips, says1, says2))
    assert (pair[0].predict(drawn[0]) != pair[1].predict(drawn[1])).all()

    def traits(X1, X2, y):
        return np.column_stack([X1, X2, (X1 == X2).all(axis=1), y.ravel() > 0])

    seen = traits(X1, X2, y)[says1 != says2].mean(axis=0)
    counts = traits(*drawn).sum(axis=0)
    gaps = np.abs(counts / len(drawn[0]) - seen)
    assert (gaps <= 4.5 * np.sqrt(seen * (1 - seen) / len(drawn[0])) + 0.002).all()


@pytest.mark.parametrize("independence", [1, 0.5])
@pytest.mark.parametrize(("kind", "learner", "n_rows"), HALF_TAUGHT)
def test_every_build_draws_the_same_slices(kind, learner, n_rows, independence):
    problem = problems.Boolean(kind, 21, independence=independence)
    pair = half_taught(problem, learner, 15 * n_rows)
    stream = ProblemStream(problem, (-1, 1), 0, 0)
    limits = 0, 1, 70, 512, 1300
    assert_builds_agree("slices", lambda _: [stream.skip(*pair, n, n, 0) for n in limits])


def test_skipping_ahead_changes_no_distribution():
    problem = problems.Boolean("cnf", 8, 1, independence=0.5, skew=0.99, positive_rate=0.4)

    def run(seed, skip_ahead):
        model = Reduction(learners.KCNF(2), epsilon=0.02, independence=0.5, check_promise=False)
        result = simulate(model, problem, seed, skip_ahead=skip_ahead)
        return result.n_labels, result.n_draws, result.error

    drawn = np.array([run(seed, False) for seed in range(250)])
    leapt = np.array([run(seed, True) for seed in range(250, 500)])
    assert 0.2 < np.mean(drawn[:, 2] > 0) < 0.8  # or the errors would have nothing to compare
    for ours, theirs in zip(drawn.T, leapt.T, strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.01


@pytest.mark.parametrize("dim", [12, 40])
@pytest.mark.parametrize(("kind", "learner", "_"), HALF_TAUGHT[:3])
def test_skipping_ahead_reaches_draws_that_could_never_be_made(kind, learner, _, dim):
    model = Reduction(learner, epsilon=1e-12, independence=1)
    result = simulate(model, problems.Boolean(kind, dim, size=6), skip_ahead=True)
    assert (result.stop_reason, result.error_stderr) == ("certified", 0)
    assert (result.n_draws > 1e13, result.error < 1e-12) == (True, True)


def test_skipping_ahead_on_a_wide_cube_needs_formulas():
    model = Reduction(learners.Perceptron(fit_intercept=True), epsilon=0.01, independence=1)
    with pytest.raises(ValueError, match="at most 20 features, got 21"):
        simulate(model, problems.Boolean(dim=21), skip_ahead=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "xor"}, "kind must be one of conjunction"),
        ({"dim": 2}, "size must be from 1 to 2"),
        ({"dim": 99, "size": 21}, "size must be from 1 to 20"),
        ({"kind": "cnf", "k": 13}, "k must be from 1 to 12"),
        ({"skew": 1}, "skew must lie in"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        problems.Boolean(**options)
