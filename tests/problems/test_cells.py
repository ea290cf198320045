"""Intervals, thresholds, finite domains and boxes: their rows, true errors and skip-ahead."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from cotrain import CoHalving, IntervalCoTraining, Reduction, covers, learners, problems, simulate
from cotrain._data.hypothesis import Hypothesis
from tests.problems.skips import assert_skips_match, draw_skips


def union(*edges):
    edges = np.array(edges, float)
    return Hypothesis(lambda X: 2 * (edges.searchsorted(X[:, 0], "right") % 2) - 1, edges=edges)


def assert_frequency(events, chance):
    assert stats.binomtest(int(events.sum()), len(events), chance).pvalue > 1e-4


@pytest.mark.parametrize("options", [{}, {"skew": 1e6}, {"n_values": 50, "skew": 3}], ids=str)
def test_the_intervals_label_both_views_and_have_the_stated_mass(options):
    problem = problems.Intervals(4, seed=2, **options)
    X1, X2, y = problem.sample(40_000)
    target = union(*problem.target.flat)
    assert (target.predict(X1) == y).all()
    assert (target.predict(X2) == y).all()
    assert_frequency(y > 0, 0.3)
    assert_frequency(1 / (1 + options.get("skew", 1)) > X2, 0.5)


def test_the_box_labels_both_views():
    problem = problems.Rectangles(3, seed=1)
    (X1, X2, y), (low, high) = problem.sample(20_000), problem.target
    for X in (X1, X2):
        assert ((X.clip(low, high) == X).all(axis=1) == (y > 0)).all()
    assert_frequency(y > 0, 0.3)


@pytest.mark.parametrize("kind", [problems.Intervals, problems.Thresholds, problems.Rectangles])
def test_each_view_is_uniform_and_view_2_is_a_copy_or_independent_given_the_class(kind):
    problem = kind(independence=0.3, seed=4)
    X1, X2, y = problem.sample(40_000)
    copied = (X1 == X2).all(axis=1)
    assert_frequency(copied, 0.7)
    assert all(stats.kstest(column, "uniform").pvalue > 1e-3 for column in np.hstack([X1, X2]).T)
    for rows in (~copied & (y > 0), ~copied & (y < 0)):
        assert stats.spearmanr(X1[rows, 0], X2[rows, 0]).pvalue > 1e-3
    np.testing.assert_equal(problem.sample(7), (X1[:7], X2[:7], y[:7]))


LAWS = [
    (problems.Intervals(3, 0.4), union(0.1, 0.3, 0.5, np.inf), union(-np.inf, 0.2, 0.4, 0.8)),
    (problems.Intervals(2, 0, skew=5), union(0.02, 0.3), union()),
    (problems.Thresholds(0.5, n_values=10), union(0.3, np.nextafter(0.7, 1)), union(0.1, 0.6)),
    (problems.Finite([1, 0, 1, 0, 0], 0.6, weights=[1, 2, 3, 0, 4]), union(0, 2), union(1, 3)),
]


@pytest.mark.parametrize(("problem", "first", "second"), LAWS, ids=lambda x: type(x).__name__)
def test_the_exact_law_is_that_of_the_rows(problem, first, second):
    X1, X2, y = problem.sample(60_000)
    signs1, signs2 = first.predict(X1), second.predict(X2)
    split = signs1 != signs2
    assert_frequency((signs1 != y) | (signs2 != y), problem._error(first, second)[0])

    skips = draw_skips(problem, first, second, 3, 4000)
    D1, D2, labels = assert_skips_match(skips, signs1 > 0, signs2 > 0)
    assert (first.predict(D1) != second.predict(D2)).all()
    for drawn, seen in [(D1, X1), (D2, X2), (D1 - D2, X1 - X2), (labels, y)]:
        assert stats.ks_2samp(drawn.ravel(), seen[split].ravel(), method="asymp").pvalue > 1e-3


def test_a_tiny_error_keeps_its_digits():
    problem, gap = problems.Thresholds(positive_rate=0.5), 2.0**-45
    pair = union(0.5 + gap, 1), union(0.5 - 2 * gap, 1)
    assert problem._error(*pair) == (pytest.approx(3 * gap, rel=1e-12, abs=0), 0)
    waits = [3 * gap * skip[0] for skip in draw_skips(problem, *pair, 2**62, 2000)]
    assert stats.kstest(waits, "expon").pvalue > 1e-3


TABLE = np.random.default_rng(0).random((500, 40)) < 0.5
COARSE = {"epsilon": 0.02, "independence": 0.5, "delta": 0.5}
LEAPS = {
    "intervals": (partial(Reduction, learners.Intervals()), problems.Intervals(1, 0.5)),
    "thresholds": (partial(CoHalving, covers.Thresholds()), problems.Thresholds(0.5)),
    "halfplanes": (partial(CoHalving, covers.Halfspaces2D()), problems.Halfspaces(2, 0, 0.5)),
    "finite": (
        partial(CoHalving, covers.Finite(TABLE)),
        problems.Finite(TABLE[0], 0.5, weights=0.4 ** np.arange(40)),
    ),
    "window": (
        lambda **terms: IntervalCoTraining(1, 0.5, **terms | {"epsilon": 0.1}),
        problems.Intervals(1, 0.5, positive_rate=0.5),
    ),
}


@pytest.mark.parametrize("name", LEAPS)
def test_skipping_ahead_leaves_the_law_of_labels_draws_and_error_alone(name):
    make, problem = LEAPS[name]
    problem._block_length = 1024  # such short runs would use little of each block that they draw
    drawn, leapt = (
        [simulate(make(**COARSE), problem, seed, skip_ahead=leaps) for seed in seeds]
        for leaps, seeds in ((False, range(400)), (True, range(400, 800)))
    )
    assert simulate(make(**COARSE), problem, 400, skip_ahead=False) != leapt[0], "it never leapt"
    for field in ("n_labels", "n_draws", "error"):
        samples = ([getattr(result, field) for result in results] for results in (drawn, leapt))
        assert stats.ks_2samp(*samples, method="asymp").pvalue > 0.01, field


def test_skipping_ahead_needs_intervals():
    model = Reduction(learners.Perceptron(fit_intercept=True), epsilon=0.01, independence=1)
    with pytest.raises(ValueError, match="needs a union of intervals"):
        simulate(model, problems.Thresholds(), skip_ahead=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(problems.Intervals, 0), "k must be"),
        (partial(problems.Intervals, 4, n_values=10), "at least 4 positive"),
        (partial(problems.Thresholds, positive_rate=1), "positive_rate"),
        (partial(problems.Thresholds, skew=0.5), "skew"),
        (partial(problems.Finite, np.eye(2)), "one list"),
        (partial(problems.Finite, [0, 1], weights=[1]), "labels' shape"),
        (partial(problems.Finite, [0, 1], weights=[0, 0]), "not all 0"),
        (partial(problems.Rectangles, 101), "dim"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
