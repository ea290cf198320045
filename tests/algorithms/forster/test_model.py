from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytest

from cotrain import ForsterCoTraining, Reduction, learners, problems, simulate
from cotrain.algorithms._certify.forster import rules
from cotrain.algorithms._certify.forster.ledger import Ledger
from cotrain.problems import HardHalfspaces

KINDS = ["gaussian", "ill-conditioned", "tiny-margins", "subspaces"]


def normal(generator, n, dim=3):
    return generator.normal(size=(n, dim))


def some_rows_times(factor, share):
    def draw(generator, n):
        return normal(generator, n) * np.where(generator.random((n, 1)) < share, factor, 1)

    return draw


def halfspace(X):
    return X @ np.sin(np.arange(1, X.shape[1] + 1)) > 0


def faithful(generator, y):
    X = generator.normal(size=(len(y), 2))
    X[:, 0] = y * np.abs(X[:, 0])
    return X


def positive_ray(generator, y):
    X = faithful(generator, y)
    X[y > 0] = 1, 2
    return np.column_stack([X, X[:, 0] * X[:, 1]])


@dataclass
class Views:
    """View 1 and its labels, and a view 2 that is independent of it given the label."""

    first: Callable = normal
    label: Callable = halfspace
    second: Callable = faithful

    def sample(self, n, seed):
        generator = np.random.default_rng(seed)
        X1 = self.first(generator, n)
        y = np.where(self.label(X1), 1, -1)
        return X1, self.second(generator, y), y


def run(problem, seed=0, epsilon=0.1, independence=1, **options):
    options.setdefault("max_draws", 10**7)  # so that a hang fails a test, and does not stall it
    model = ForsterCoTraining(epsilon=epsilon, independence=independence, **options)
    return simulate(model, problem, seed)


def assert_certified(results):
    assert {result.stop_reason for result in results} == {"certified"}
    assert max(result.error / result.epsilon for result in results) <= 1


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_certificates_are_true_where_views_share_their_errors(kind, dim):
    targets = [HardHalfspaces(kind, dim, independence=0.3, seed=seed) for seed in range(10)]
    assert_certified([run(p, seed, 0.2, independence=0.3) for seed, p in enumerate(targets)])


@pytest.mark.parametrize("kind", KINDS)
def test_ten_dimensions_take_under_a_hundred_labels(kind):
    results = [run(HardHalfspaces(kind, 10, seed=seed), seed, 0.03) for seed in range(3)]
    assert_certified(results)
    assert max(result.n_labels for result in results) < 100


def test_the_perceptron_stalls_on_the_same_data():
    model = Reduction(learners.Perceptron(), epsilon=0.03, independence=1, max_labels=1000)
    result = simulate(model, HardHalfspaces("ill-conditioned", 10))
    assert (result.stop_reason, result.error > 0.1) == ("label_budget", True)


@pytest.mark.parametrize("sign2", [-1, 1])
@pytest.mark.parametrize("sign1", [-1, 1])
def test_views_that_agree_on_the_negated_target_are_put_right(sign1, sign2):
    y = np.random.default_rng(0).choice([-1, 1], 20_000)
    model = ForsterCoTraining(epsilon=0.1, independence=1)
    result = model.learn(sign1 * y, sign2 * y, y)
    assert (result.stop_reason, result.route, model.n_rules) == ("certified", "coverage", 1)
    assert model.predict([sign1, -sign1], None).tolist() == [1, -1]
    # Whichever way the blank rules point, they never disagree when the signs are the same.
    assert (result.history[0].reason == "sign") == (sign1 == sign2)


@pytest.mark.parametrize(
    "problem",
    [
        Views(second=positive_ray),
        Views(second=lambda g, y: faithful(g, y) * (g.random((len(y), 1)) < 0.95)),
        Views(lambda g, n: np.eye(12)[g.integers(12, size=n)] * g.normal(size=(n, 1))),
        Views(lambda g, n: g.choice([-1, 1], (n, 6))),
        Views(lambda g, n: normal(g, n) * 10.0 ** g.integers(-300, 300, (n, 1))),
        Views(lambda g, n: normal(g, n, 2) @ np.arange(10).reshape(2, 5)),
        Views(some_rows_times(0, share=0.005)),
    ],
    ids=["one-class referee", "empty referee", "axes", "cube", "scales", "low rank", "few empty"],
)
def test_awkward_data_is_certified_truly(problem):
    assert_certified([run(problem, seed) for seed in range(4)])


def test_a_rare_class_is_certified_truly_under_its_symmetry():
    problem = HardHalfspaces("subspaces", 3, independence=0.5, positive_rate=0.1)
    options = {"epsilon": 0.2, "independence": 0.5, "symmetry": problem.symmetry}
    assert_certified([run(problem, seed, **options) for seed in range(5)])


def test_weaker_promises_lengthen_the_streak_in_proportion():
    X1, X2, _ = Views().sample(400, seed=0)
    lengths = []
    for symmetry, independence in (1, 1), (1 / 9, 1), (1, 1 / 4):
        model = ForsterCoTraining(symmetry, epsilon=0.01, independence=independence)
        model.scan(X1, X2)
        lengths.append(model.result.progress.n_needed)
    assert np.divide(lengths, lengths[0]) == pytest.approx([1, 5, 4], rel=1e-3)


@pytest.mark.parametrize(
    "problem",
    [
        Views(label=lambda X: X[:, 0] > 0.3),
        Views(label=lambda X: X[:, 0] > 0.3, second=positive_ray),
        Views(label=lambda X: X[:, 0] * X[:, 1] > 0),
        Views(label=lambda X: X.prod(axis=1) > 0),
        Views(label=lambda X: X[:, 0] < np.inf),
        Views(lambda g, n: normal(g, n, 1), lambda X: np.abs(X[:, 0]) > 1),
        Views(some_rows_times([0, 1, 0], share=0.3), lambda X: X[:, 0] > 0),
        Views(some_rows_times(0, share=0.2)),
        Views(some_rows_times(0, share=1)),
        Views(second=lambda g, y: np.zeros((len(y), 2))),
        Views(second=lambda g, y: faithful(g, y) * (y[:, None] > 0)),
        Views(second=lambda g, y: g.normal(size=(len(y), 2))),
    ],
    ids=[
        "intercept",
        "intercept, one-class referee",
        "even",
        "odd",
        "constant",
        "one dimension",
        "line on the boundary",
        "many empty",
        "all empty",
        "referee all empty",
        "referee empty in one class",
        "referee is noise",
    ],
)
def test_data_that_no_halfspace_labels_is_found_out(problem):
    for seed in range(5):
        result = run(problem, seed, epsilon=0.05)
        assert (result.stop_reason, result.route) == ("not_realizable", None)
        assert result.n_labels < 60


@pytest.mark.parametrize(
    "problem",
    [problems.Thresholds(), problems.Boolean(), problems.Rectangles()],
    ids=["line", "bits", "square"],
)
def test_features_that_are_never_negative_refute_the_default_symmetry(problem):
    # Both views can then call every row alike, and a few lucky labels would certify that.
    results = [run(problem, seed, 0.02) for seed in range(6)]
    assert {(r.stop_reason, r.symmetry, bool(r.cause)) for r in results} == {
        ("not_realizable", 1, True)
    }


def test_errors_cannot_hide_in_a_class_that_the_first_referee_never_judges():
    # The halfspace of the first axis is wrong on 3% of the rows, and all of those are negative.
    problem = Views(label=lambda X: (X[:, 0] > 0) & (X[:, 1] < 1.5), second=positive_ray)
    reasons = {run(problem, seed, epsilon=0.02).stop_reason for seed in range(20)}
    assert reasons == {"not_realizable"}


def test_rules_that_cover_nothing_are_dropped_and_in_the_end_stop_the_run():
    model = ForsterCoTraining(epsilon=0.4, independence=1)
    while not (result := model.result).done:
        assert result.n_draws < 10**5
        # The samples lie on one axis, and all other rows on the other.
        progress = result.progress
        axis, n = ([1, 0], 200) if progress.phase == "sample" else ([0, 1], progress.n_needed)
        y = np.resize([1, -1], n)
        model.learn(np.outer(y, axis), y, y)
    assert (result.stop_reason, result.n_labels, model.n_rules) == ("not_realizable", 0, 0)
    assert "drifts" in result.cause


def test_the_list_reads_view_1_and_the_error_is_its_own():
    problem, model = HardHalfspaces("subspaces", 4), ForsterCoTraining(epsilon=0.1, independence=1)
    result = simulate(model, problem)
    X1, X2, y = problem.sample(20_000, seed=5)
    assert np.array_equal(model.predict(X1, -X2), model.predict(X1, None))
    assert (model.predict(X1, None) != y).mean() == pytest.approx(result.error, abs=0.01)
    assert (model.predict(None, X2) != y).mean() < 0.2
    assert model.predict(np.zeros((1, 4)), None).tolist() == [-1]


def test_ctrl_c_in_any_training_step_changes_nothing(monkeypatch):
    X1, X2, y = HardHalfspaces("gaussian", 3).sample(20_000)
    expected = ForsterCoTraining(epsilon=0.3, independence=1).learn(X1, X2, y)
    taught, calls = rules.Rule.taught, []

    def interrupted(rule, examples):
        calls.append(None)
        if len(calls) % 7 == 2:  # rarely enough that a second try gets through
            raise KeyboardInterrupt
        return taught(rule, examples)

    monkeypatch.setattr(rules.Rule, "taught", interrupted)
    model = ForsterCoTraining(epsilon=0.3, independence=1)
    while not model.result.done:
        try:
            if question := (*model.pending, None)[0] or model.scan(X1, X2, model.result.n_draws):
                model.tell(question.id, y[question.index])
        except KeyboardInterrupt:
            continue
    assert model.result == expected


@pytest.mark.parametrize(
    "method", ["begin_round", "begin_recruit", "begin_test", "begin_measure", "begin_sign", "spend"]
)
def test_ctrl_c_between_the_rules_and_their_ledger_changes_nothing(monkeypatch, method):
    X1, X2, y = HardHalfspaces("gaussian", 3).sample(20_000)
    expected = ForsterCoTraining(epsilon=0.3, independence=1).learn(X1, X2, y)
    original, calls = getattr(Ledger, method), []

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) % 2:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(Ledger, method, interrupted)
    model = ForsterCoTraining(epsilon=0.3, independence=1)
    for _ in range(1000):
        with suppress(KeyboardInterrupt):
            if question := (*model.pending, None)[0] or model.scan(X1, X2, model.result.n_draws):
                model.tell(question.id, y[question.index])
    assert calls
    assert model.result == expected


@pytest.mark.parametrize("symmetry", [0, 1.5, np.nan, 1e-15])
def test_a_symmetry_out_of_range_is_refused(symmetry):
    with pytest.raises(ValueError, match="symmetry must"):
        ForsterCoTraining(symmetry, epsilon=0.1, independence=1)


def test_a_view_that_is_too_wide_is_refused_with_the_alternative():
    model = ForsterCoTraining(epsilon=0.1, independence=1)
    with pytest.raises(ValueError, match=r"at most 512 features.*AnalyticCenter"):
        model.scan(np.ones((1, 2)), np.ones((1, 513)))
    assert model.scan(np.ones((1, 2)), np.ones((1, 512))) is None
