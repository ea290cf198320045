"""Paired rows, blocks and unequal views: their formulas describe the rows that they draw."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import ks_2samp

from cotrain import BadRowError, Reduction, learners, problems, simulate
from tests.problems.skips import draw_skips

X1, X2, Y = problems.Halfspaces(3, 0.02, 0.5, positive_rate=0.3).sample(200)


def halfspace(normal):
    return problems.Hypothesis(lambda X: np.where(np.asarray(X) @ normal > 0, 1, -1), normal=normal)


def intervals(*edges):
    def predict(X):
        return np.searchsorted(edges, X[:, 0], "right") % 2 * 2 - 1

    return problems.Hypothesis(predict, edges=np.array(edges, float))


def near(targets):
    return [halfspace(target + 0.1 * np.cos(np.arange(len(target)))) for target in targets]


UNEQUAL = problems.UnequalViews(2, 6, 0, 0.3), problems.UnequalViews(5, 3, 0.05, 0.3)
CASES = [
    (problems.Paired(X1, X2, Y, 0.3), near([problems.Halfspaces(3).target * s for s in (1, 0.3)])),
    (problems.Blocks(0.2), [intervals(0.27, 0.72), intervals(0.275, 0.7)]),
    (problems.Blocks(0.05), [intervals(0.2, 0.4, 0.6, 0.9), intervals(0.22, 0.41)]),
    (problems.Blocks(0.05), [intervals(), intervals(0.3, 0.31)]),
    *((problem, near(problem.targets)) for problem in UNEQUAL),
]


@pytest.mark.parametrize(("problem", "pair"), CASES)
def test_the_exact_error_is_that_of_the_rows(problem, pair):
    A, B, y = problem.sample(200_000)
    wrong = (pair[0].predict(A) != y) | (pair[1].predict(B) != y)
    assert problem._error(*pair)[0] == pytest.approx(wrong.mean(), rel=0.04)


@pytest.mark.parametrize(("problem", "pair"), CASES[:4])
def test_a_skip_ends_at_a_disagreement_as_the_rows_would(problem, pair):
    A, B, _ = problem.sample(100_000)
    calls = pair[0].predict(A)
    differ = calls != pair[1].predict(B)
    n_agreed, n_positive, rows = zip(*draw_skips(problem, *pair, 10**9, 1000), strict=True)
    assert 1 / (1 + np.mean(n_agreed)) == pytest.approx(differ.mean(), rel=0.12)
    assert sum(n_positive) / sum(n_agreed) == pytest.approx((calls[~differ] > 0).mean(), abs=0.03)
    drawn = np.vstack([np.hstack(row[:2]) for row in rows])
    assert ks_2samp(drawn, np.hstack([A, B])[differ]).pvalue.min() > 0.001


def test_unequal_views_cost_as_much_with_and_without_skipping():
    def costs(skip_ahead):
        models = (
            Reduction(learners.AnalyticCenter(), epsilon=0.03, independence=0.3) for _ in range(40)
        )
        runs = [
            simulate(m, UNEQUAL[1], seed, skip_ahead=skip_ahead) for seed, m in enumerate(models)
        ]
        return [(run.n_labels, run.n_draws) for run in runs]

    assert ks_2samp(costs(True), costs(False)).pvalue.min() > 0.001


def test_blocks_have_one_marginal_in_both_views_and_no_positive_copies():
    A, B, y = problems.Blocks(0.01).sample(200_000)
    assert np.histogram(B, 20, (0, 1))[0] == pytest.approx([10_000] * 20, rel=0.04)
    assert (intervals(0.25, 0.75).predict(B) == y).all()
    assert (A == B)[y < 0].mean() == pytest.approx(0.99, abs=0.002)
    assert not (A == B)[y > 0].any()


def test_paired_rows_keep_their_partner_unless_they_are_drawn_afresh():
    rows = np.arange(10)
    A, B, y = problems.Paired(rows, rows, rows < 4, independence=0.3).sample(100_000)
    same_class = np.equal.outer(rows < 4, rows < 4)
    expected = 0.07 * np.eye(10) + 0.03 * same_class / same_class.sum(axis=0)
    assert np.histogram2d(A[:, 0], B[:, 0], 10)[0] / len(y) == pytest.approx(expected, abs=0.003)
    assert ((y > 0) == (A[:, 0] < 4)).all()


@pytest.mark.parametrize("skip_ahead", [False, True])
def test_paired_rows_may_be_sparse_or_a_frame_and_have_any_two_labels(skip_ahead):
    names = np.where(Y > 0, "spam", "ham")
    problem = problems.Paired(sparse.coo_array(X1), pd.DataFrame(X2), pd.Series(names))
    assert np.array_equal(problem.sample(9)[0].toarray(), problems.Paired(X1, X2, Y).sample(9)[0])
    model = Reduction(
        learners.AnalyticCenter(), epsilon=0.004, independence=1, classes=("ham", "spam")
    )
    assert simulate(model, problem, skip_ahead=skip_ahead).error == 0
    assert (model.predict(X1, X2) == names).all()
    swapped = Reduction(learners.Perceptron(), epsilon=0.1, independence=1, classes=("spam", "ham"))
    with pytest.raises(ValueError, match="in that order"):
        simulate(swapped, problem)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X1, X2[1:], Y), ValueError, "same number of rows"),
        ((X1, X2, Y[1:]), ValueError, "a label for each of 200 rows"),
        ((X1, X2, np.ones(200)), ValueError, "two classes"),
        (([1, 2], [1, 2], [1, np.nan]), ValueError, "no label missing"),
        (([1, 2], [1, 2], ["a", None]), ValueError, "none missing"),
        (([1, 2], [1, np.nan], [0, 1]), BadRowError, "row 1 of view 2"),
        ((X1[:, :0], X2, Y), ValueError, "no columns"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        problems.Paired(*arguments)
