import numpy as np
import pytest
from scipy import stats

from cotrain import Reduction, learners, simulate
from cotrain.problems import HardHalfspaces

KINDS = ["gaussian", "ill-conditioned", "tiny-margins", "subspaces"]


@pytest.mark.parametrize("dim", [1, 2, 10])
@pytest.mark.parametrize("kind", KINDS)
def test_the_target_labels_both_views(kind, dim):
    problem = HardHalfspaces(kind, dim, independence=0.5, seed=dim)
    X1, X2, y = problem.sample(5000)
    assert np.linalg.norm(problem.target) == pytest.approx(1)
    assert (y * (X1 @ problem.target) > 0).all()
    assert (y * (X2 @ problem.target) > 0).all()


def test_gaussian_rows_are_standard_normal():
    for column in HardHalfspaces("gaussian", 4).sample(20_000)[1].T:
        assert stats.kstest(column, "norm").pvalue > 1e-3


def test_ill_conditioned_rows_have_the_stated_singular_values():
    X = HardHalfspaces("ill-conditioned", 4).sample(10_000)[0]
    assert np.linalg.svd(X / 100, compute_uv=False) == pytest.approx([1, 1e-2, 1e-4, 1e-6], 0.03)


def test_tiny_margins_are_log_uniform():
    problem = HardHalfspaces("tiny-margins")
    exponents = np.log10(np.abs(problem.sample(20_000)[0] @ problem.target))
    assert stats.kstest(exponents, "uniform", (-6, 6)).pvalue > 1e-3


def test_the_line_and_the_subspace_hold_their_shares():
    X = HardHalfspaces("subspaces", 10).sample(2000)[1]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    on_line = (np.abs(X @ X.T) > 1 - 1e-12).sum(axis=1) > 100
    assert on_line.mean() == pytest.approx(0.5, abs=0.04)
    # The rows of the subspace are those that five others span.
    rest, generator = X[~on_line], np.random.default_rng(0)
    bases = (np.linalg.qr(generator.choice(rest, 5, replace=False).T)[0] for _ in range(60))
    most = max((np.abs(rest - rest @ Q @ Q.T).max(axis=1) < 1e-7).sum() for Q in bases)
    assert most / len(X) == pytest.approx(0.35, abs=0.04)


@pytest.mark.parametrize("kind", KINDS)
def test_the_classes_mirror_each_other_and_the_views_are_coupled_as_stated(kind):
    problem = HardHalfspaces(kind, 5, independence=0.3, positive_rate=0.2)
    X1, X2, y = problem.sample(20_000)
    assert (y > 0).mean() == pytest.approx(0.2, abs=0.01)
    assert problem.symmetry == pytest.approx(0.25)
    assert (X1 != X2).any(axis=1).mean() == pytest.approx(0.3, abs=0.015)
    assert stats.ks_2samp(X1[y > 0, 0], -X2[y < 0, 0]).pvalue > 1e-3


def test_a_short_sample_begins_a_long_one():
    problem = HardHalfspaces("subspaces", independence=0.5)
    for short, long in zip(problem.sample(1700, 3), problem.sample(4000, 3), strict=True):
        np.testing.assert_array_equal(short, long[:1700])


@pytest.mark.parametrize("kind", KINDS)
def test_the_reduction_runs_on_it_too(kind):
    model = Reduction(learners.AnalyticCenter(), epsilon=0.05, independence=1)
    result = simulate(model, HardHalfspaces(kind, 4))
    assert (result.stop_reason, result.error < 0.05) == ("certified", True)


@pytest.mark.parametrize(
    "options", [{"kind": "tiny"}, {"dim": 0}, {"dim": 513}, {"positive_rate": 2}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
        HardHalfspaces(**options)
