import numpy as np
import pytest
from scipy import stats

from cotrain import Reduction, learners, problems, simulate
from tests.formulas import cube, evaluate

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


@pytest.mark.parametrize("dim", [12, 21])
def test_the_error_is_exact_where_the_cube_is_listed_and_matches_fresh_rows(dim):
    problem = problems.Boolean("cnf", dim, independence=0.4, positive_rate=0.3)
    model = Reduction(learners.KCNF(2), epsilon=1e-3, independence=0.4, max_labels=25)
    result = simulate(model, problem)
    X1, X2, y = problem.sample(200_000, seed=9)
    wrong = (model.predict(X1, None) != y) | (model.predict(None, X2) != y)
    assert (result.error_stderr == 0) == (dim == 12)
    assert wrong.mean() > 0.01
    assert abs(result.error - wrong.mean()) < 4 * np.hypot(result.error_stderr, stats.sem(wrong))


def test_skipping_ahead_changes_no_distribution():
    problem = problems.Boolean("cnf", 8, 1, independence=0.5, skew=0.99, positive_rate=0.4)

    def run(seed, skip_ahead):
        model = Reduction(learners.KCNF(2), epsilon=0.02, independence=0.5)
        result = simulate(model, problem, seed, skip_ahead=skip_ahead)
        return result.n_labels, result.n_draws, result.error

    drawn = np.array([run(seed, False) for seed in range(400)])
    leapt = np.array([run(seed, True) for seed in range(400, 800)])
    assert 0.2 < np.mean(drawn[:, 2] > 0) < 0.8  # or the errors would have nothing to compare
    for ours, theirs in zip(drawn.T, leapt.T, strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.01


def test_skipping_ahead_reaches_draws_that_could_never_be_made():
    model = Reduction(learners.DecisionList(), epsilon=1e-12, independence=1)
    result = simulate(model, problems.Boolean("decision-list", size=6), skip_ahead=True)
    assert (result.stop_reason, result.error) == ("certified", 0)
    assert result.n_draws > 1e13


def test_skipping_ahead_is_refused_where_the_cube_is_too_large():
    model = Reduction(learners.Conjunction(), epsilon=0.01, independence=1)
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
