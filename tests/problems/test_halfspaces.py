import numpy as np
import pytest
from scipy import stats

from cotrain import problems
from cotrain._data.hypothesis import Hypothesis
from cotrain.problems._base import stream_key
from cotrain.problems._wedges import Sphere, Wedge
from tests.problems.skips import assert_skips_match, draw_skips


def tilted(problem, size, seed, side=1):
    noise = np.random.default_rng(seed).normal(size=len(problem.target))
    normal = side * (problem.target + size * noise / np.linalg.norm(noise))
    return Hypothesis(lambda X: np.where(X @ normal > 0, 1, -1), normal=normal)


@pytest.mark.parametrize(("dim", "margin"), [(2, 0.3), (3, 0), (3, 0.9), (32, 0.05), (32, 0.5)])
def test_rows_are_uniform_on_the_sphere_beyond_the_margin(dim, margin):
    problem = problems.Halfspaces(dim, margin)
    X1, X2, y = problem.sample(5000, seed=1)
    heights = y * (X2 @ problem.target)
    law = stats.beta(0.5, (dim - 1) / 2)
    assert heights.min() >= margin
    np.testing.assert_allclose(np.linalg.norm(X1, axis=1), 1)
    assert stats.kstest(law.sf(heights**2) / law.sf(margin**2), "uniform").pvalue > 0.001
    across = X1 - np.outer(X1 @ problem.target, problem.target)
    assert np.abs(across.mean(axis=0)).max() < 0.04


def test_balance_and_independence_are_as_asked():
    X1, X2, y = problems.Halfspaces(4, independence=0.3, positive_rate=0.1).sample(20_000)
    assert stats.binomtest(np.count_nonzero(y > 0), len(y), 0.1).pvalue > 0.001
    assert stats.binomtest(np.count_nonzero((X1 != X2).any(axis=1)), len(y), 0.3).pvalue > 0.001


def test_a_shorter_sample_is_a_prefix_and_seeds_differ():
    problem = problems.Halfspaces(8)
    long, short = problem.sample(5000, seed=3), problem.sample(2500, seed=3)
    np.testing.assert_equal([part[:2500] for part in long], list(short))
    assert len(np.unique(np.append(long[0][:, 0], problem.sample(5000, seed=4)[0][:, 0]))) == 10_000
    assert problem.sample(0)[0].shape == (0, 8)
    assert not np.allclose(problem.target, problems.Halfspaces(8, seed=1).target)


@pytest.mark.parametrize("size", [0.5, 5])
@pytest.mark.parametrize("independence", [1, 0.3])
@pytest.mark.parametrize(("dim", "margin"), [(2, 0.1), (3, 0), (3, 0.1), (20, 0.05)])
def test_the_exact_error_is_what_fresh_rows_show(dim, margin, independence, size):
    problem = problems.Halfspaces(dim, margin, independence, positive_rate=0.3)
    first, second = tilted(problem, size, 1), tilted(problem, size, 2)
    X1, X2, y = problem.sample(100_000)
    n_wrong = np.count_nonzero((first.predict(X1) != y) | (second.predict(X2) != y))
    error, stderr = problem._error(first, second)
    assert abs(n_wrong / len(y) - error) <= 4 * (np.sqrt(error * (1 - error) / len(y)) + stderr)
    assert stderr == 0 or (margin > 0 and independence < 1)


@pytest.mark.parametrize(("dim", "margin"), [(2, 0.1), (3, 0), (5, 0.1), (20, 0.05)])
def test_draws_from_a_wedge_look_like_the_mistakes_among_fresh_rows(dim, margin):
    problem = problems.Halfspaces(dim, margin, positive_rate=1)
    normal = tilted(problem, 0.8, 3).normal
    X = problem.sample(60_000)[0]
    mistakes = X[X @ normal <= 0]
    drawn = Wedge(Sphere(problem.target, margin), normal).draw(stream_key(0), 3000)
    for direction in (normal, problem.target, np.eye(dim)[0]):
        assert stats.ks_2samp(mistakes @ direction, drawn @ direction).pvalue > 0.001


@pytest.mark.parametrize(
    ("dim", "margin", "independence", "tilts", "side"),
    [
        (2, 0.1, 1, (0.6, 0.9), 1),
        (3, 0, 0.3, (0.6, 0.9), 1),
        (5, 0.1, 0, (0.6, 0.9), 1),
        (20, 0.05, 0.5, (0.6, 0.9), 1),
        (20, 0.05, 0.5, (0.6, 0.9), -1),  # near the negated target
        (9, 0.4, 0.5, (9, 5), 1),  # where the bound on the rate is above 1
    ],
)
def test_skips_give_the_disagreements_that_fresh_rows_do(dim, margin, independence, tilts, side):
    problem = problems.Halfspaces(dim, margin, independence, positive_rate=0.3)
    first, second = tilted(problem, tilts[0], 1, side), tilted(problem, tilts[1], 2, side)
    X1, X2, _ = problem.sample(40_000)
    positive1, positive2 = first.predict(X1) > 0, second.predict(X2) > 0
    split = positive1 != positive2

    skips = draw_skips(problem, first, second, 7, 4000)
    D1, D2, labels = assert_skips_match(skips, positive1, positive2)
    for drawn, seen in [(D1, X1), (D2, X2), (D1 * D2, X1 * X2)]:
        for direction in (first.normal, second.normal, problem.target):
            assert stats.ks_2samp(drawn @ direction, seen[split] @ direction).pvalue > 2e-4
    assert stats.binomtest(int((labels > 0).sum()), len(labels), 0.3).pvalue > 1e-3


def test_a_tiny_angle_keeps_its_precision():
    wedge = Wedge(Sphere(np.array([1.0, 0, 0]), 0), np.array([1, 1e-13, 0]))
    assert wedge.mass == pytest.approx(1e-13 / np.pi, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "options",
    [{"dim": 1}, {"margin": 1}, {"independence": 1.5}, {"positive_rate": -1}, {"seed": -1}],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        problems.Halfspaces(**options)


def test_a_sample_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="n must be from 0 to"):
        problems.Halfspaces().sample(10**12)
