"""The baselines are the real thing, and are charged no more than they use."""

import math
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from cotrain import learners, problems
from cotrain.experiments import summarize, sweep
from cotrain.experiments._baselines import max_margin, version_spaces
from cotrain.experiments._baselines.max_margin import MaxMargin
from cotrain.experiments._baselines.one_view import passive
from cotrain.experiments._baselines.run import Run, until_stopped
from cotrain.experiments._scenario import Trial
from cotrain.experiments._scenarios import halfspaces


def fit_by_slsqp(X, y):
    points = X * y[:, np.newaxis]
    margins = {"type": "ineq", "fun": lambda w: points @ w - 1, "jac": lambda w: points}
    options = {"ftol": 1e-9, "maxiter": 1000}
    half_norm = lambda w: (w @ w / 2, w)  # noqa: E731
    return minimize(half_norm, points.mean(0), jac=True, constraints=margins, options=options).x


def test_max_margin_finds_the_widest_margin_though_it_forgets_far_rows():
    X, _, y = problems.Halfspaces(dim=3, margin=0.01).sample(3000, seed=1)
    learner = MaxMargin().with_width(X.shape[1])
    for start in range(0, 3000, 100):
        learner = learner.with_labels(X[start : start + 100], y[start : start + 100].tolist())
    assert len(learner._points) <= 2 * 3 * max_margin._N_KEPT < 3000
    assert learner.weights == pytest.approx(fit_by_slsqp(X, y), rel=1e-4)


def test_max_margin_refuses_labels_that_no_halfspace_fits():
    learner = MaxMargin()
    learner.update([1.0, 2.0], 1)
    with pytest.raises(learners.NotRealizableError):
        learner.update([2.0, 4.0], -1)


def test_passive_learning_stops_at_the_first_label_that_reaches_epsilon():
    (record,) = sweep("halfspaces", "passive", dim=4, margin=0, epsilon=0.05, seeds=[3])
    problem = problems.Halfspaces(dim=4, seed=3)
    X, _, y = problem.sample(record["n_labels"], seed=3)

    def error(n):
        weights = fit_by_slsqp(X[:n], y[:n])
        return math.acos(weights @ problem.target / np.linalg.norm(weights)) / math.pi

    assert (record["stop_reason"], record["n_draws"]) == ("oracle", record["n_labels"])
    assert error(len(y)) == pytest.approx(record["error"], rel=1e-3)
    assert min(map(error, range(1, len(y)))) > 0.05 >= record["error"]


def test_passive_labels_grow_as_one_over_epsilon_and_uncertain_ones_do_not():
    grid = {"dim": 8, "margin": 0, "epsilon": [1e-2, 1e-3], "seeds": 5}
    rows = summarize(sweep("halfspaces", ["passive", "uncertainty"], **grid))
    every, every_finer, uncertain, uncertain_finer = (row["labels_median"] for row in rows)
    assert 5 < every_finer / every < 20
    assert uncertain < uncertain_finer < 2 * uncertain < every
    assert {row["miss_rate"] for row in rows} == {0}


@pytest.mark.parametrize("learner", ["passive", "uncertainty", "margin-based", "cal"])
@pytest.mark.parametrize("budget", ["labels", "draws"])
def test_a_baseline_keeps_to_a_budget(learner, budget):
    grid = {"margin": 0, "epsilon": 0.01, f"max_{budget}": 103, "seeds": 1}
    (record,) = sweep("halfspaces", learner, **grid)
    assert (record["stop_reason"], record[f"n_{budget}"]) == (f"{budget[:-1]}_budget", 103)


def test_the_time_allowed_also_bounds_the_sampling_of_an_error():
    parameters = {"epsilon": 1e-12, "seed": 0, "max_labels": None, "max_draws": None}
    trial = Trial(
        SimpleNamespace(sample=problems.Halfspaces(2, 0.9).sample), parameters | {"true_noise": 0}
    )
    result = until_stopped(passive, halfspaces.HALFSPACES, trial, max_seconds=0.05)
    assert (result.stop_reason, result.error) == ("label_budget", 0)


def test_a_sampled_error_stops_a_baseline_about_where_the_exact_one_does():
    def same(seed):
        return SimpleNamespace(sample=problems.Halfspaces(dim=8, seed=seed).sample)

    (sampled,) = summarize(sweep(same, "passive", epsilon=0.02, independence=1, seeds=5))
    (exact,) = summarize(sweep("halfspaces", "passive", dim=8, margin=0, epsilon=0.02, seeds=5))
    assert sampled["labels_median"] == pytest.approx(exact["labels_median"], rel=0.2)


@pytest.mark.parametrize("independence", [1, 0.1])
def test_unlabeled_rows_leave_a_label_or_two_to_buy(independence):
    grid = {"dim": 8, "margin": 0, "epsilon": 3e-3, "independence": independence, "seeds": 3}
    for row in summarize(sweep("halfspaces", ["spectral", "blum-mitchell"], **grid)):
        assert row["stop_reasons"] == {"oracle": 3}
        assert row["labels_q90"] <= 3


def test_with_identical_views_they_fail_and_end_on_a_budget():
    grid = {"dim": 8, "margin": 0, "epsilon": 0.01, "true_independence": 0, "seeds": 1}
    (record,) = sweep("halfspaces", "spectral", **grid, max_draws=50_000)
    assert (record["stop_reason"], record["n_draws"]) == ("draw_budget", 50_000)
    assert record["error"] > 0.1


@pytest.mark.parametrize(
    "learner", ["uncertainty", "margin-based", "spectral", "blum-mitchell", "cal"]
)
def test_a_baseline_reads_no_label_that_it_has_not_bought(learner, monkeypatch):
    buy = Run.buy
    monkeypatch.setattr(Run, "buy", lambda run, batch: -buy(run, batch))
    grid = {"dim": 4, "margin": 0, "epsilon": 0.05, "max_labels": 20, "max_draws": 3000}
    (record,) = sweep("halfspaces", learner, **grid, seeds=1)
    assert record["error"] > 0.8


def test_the_baselines_of_a_halfspace_survive_flipped_labels():
    baselines = ["passive", "margin-based", "spectral"]
    grid = {"dim": 4, "margin": 0, "epsilon": 0.02, "noise": [0, 0.3], "seeds": 5}
    rows = summarize(sweep("halfspaces", baselines, **grid))
    assert {row["success_rate"] for row in rows} == {1}
    assert all(
        a["labels_q90"] < b["labels_q90"] for a, b in zip(rows[::2], rows[1::2], strict=True)
    )


def test_the_active_baselines_need_a_fraction_of_the_passive_labels():
    baselines = ["passive", "uncertainty", "margin-based", "cal"]
    rows = summarize(sweep("halfspaces", baselines, dim=4, margin=0, epsilon=2e-3, seeds=3))
    every, uncertain, banded, cal = rows
    assert all(8 * row["labels_to_succeed"] < every["labels_to_succeed"] for row in rows[1:])
    assert max(banded["draws_median"], cal["draws_median"]) < uncertain["draws_median"]


@pytest.mark.parametrize("problem", ["thresholds", "intervals", "rectangles", "finite"])
def test_cal_reaches_epsilon_on_each_class_that_allows_it(problem):
    (row,) = summarize(sweep(problem, "cal", epsilon=0.03, seeds=3))
    assert row["stop_reasons"] == {"oracle": 3}
    assert row["labels_median"] < 30


def test_on_a_users_problem_the_baselines_fit_the_student_that_they_are_given():
    student, grid = learners.Intervals(max_intervals=1), {"epsilon": 0.01, "seeds": 1}
    with pytest.warns(UserWarning, match="1 of 3 runs failed"):
        own = sweep(
            problems.Intervals(), ["passive", "cal", "uncertainty"], student=student, **grid
        )
    (known,) = sweep("intervals", "cal", **grid)
    assert [record["stop_reason"] for record in own] == ["oracle", "oracle", "failed"]
    assert own[1]["n_labels"] == known["n_labels"] < own[0]["n_labels"]
    assert "needs a learners.Halfspace" in own[2]["exception"]


GRID = np.arange(6.0)
SPANS = [(low <= GRID) & (high > GRID) for low, high in combinations(range(7), 2)]
CLASSES = {
    "thresholds": (lambda: version_spaces.Runs(1, True), [cut <= GRID for cut in range(7)]),
    "boxes": (lambda: version_spaces.Boxes(2), [np.outer(a, b) for a, b in product(SPANS, SPANS)]),
    "table": (lambda: version_spaces.ConsistentRows(np.array(SPANS)), SPANS),
    "two intervals": (lambda: version_spaces.Runs(2), [a | b for a, b in product(SPANS, SPANS)]),
}


@pytest.mark.parametrize("name", CLASSES)
def test_a_label_is_forced_just_where_all_the_members_that_fit_agree(name):
    make, members = CLASSES[name]
    points = np.array(list(product(GRID, repeat=members[0].ndim)))
    members = np.reshape(members, (len(members), -1))
    if name != "table":
        members = np.vstack([members, np.zeros(len(points), bool)])
    generator = np.random.default_rng(0)
    for target in generator.choice(members, 20):
        space, known = make(), generator.permutation(len(points))[: 2 * len(points) // 3]
        space.add(points[known], np.where(target[known], 1, -1))
        fitting = members[(members[:, known] == target[known]).all(axis=1)]
        expected = 1 * fitting.all(axis=0) - 1 * ~fitting.any(axis=0)
        assert space.screen(points).tolist() == expected.tolist()


def test_a_halfspaces_label_is_forced_just_where_no_halfspace_fits_the_other():
    X, _, y = problems.Halfspaces(dim=4).sample(100, seed=1)
    cone, walls = version_spaces.ConsistentHalfspaces(4), X[:40] * y[:40, np.newaxis]
    cone.add(X[:40], y[:40])
    screened, n_open = cone.screen(X[40:]), 0
    for row, label, quick in zip(X[40:], y[40:], screened, strict=True):
        other = linprog(
            np.zeros(4), -np.vstack([walls, -label * row]), -np.ones(41), bounds=(None, None)
        )
        assert cone.forced(row) == (0 if other.success else label)
        assert quick in (0, cone.forced(row))
        n_open += other.success
    assert n_open > 0 < np.count_nonzero(screened)


class Reflection(learners.Halfspace):
    def _partial_fit(self, X, y):
        (x,) = X
        step = 2 * (x @ self.weights) / (x @ x) if self.weights.any() else -y[0]
        self.weights = self.weights - step * x


class Stubborn(learners.Halfspace):
    def _partial_fit(self, X, y):
        pass


@pytest.mark.parametrize("problem", ["halfspaces", problems.UnequalViews(3, 5)])
def test_every_baseline_teaches_a_users_halfspace(problem):
    names = ["passive", "uncertainty", "margin-based", "cal", "spectral", "blum-mitchell"]
    grid = {"epsilon": 0.02, "seeds": 1, "max_labels": 2000} | (
        {"dim": 3} if problem == "halfspaces" else {}
    )
    records = sweep(problem, names, student=Reflection(), **grid)
    assert [(r["stop_reason"], r["error_stderr"]) for r in records] == [("oracle", 0)] * 6
    grid |= {"max_labels": 5, "max_draws": 1500}
    assert min(r["error"] for r in sweep(problem, names, student=Stubborn(), **grid)) > 0.4


def test_the_baselines_of_paired_rows_fit_an_intercept():
    records = sweep("paired", ["passive", "margin-based", "cal"], epsilon=0.01, seeds=1)
    assert [(r["stop_reason"], r["error_stderr"]) for r in records] == [("oracle", 0)] * 3
