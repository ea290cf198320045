import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import cotrain
from cotrain import Reduction, learners, problems, simulate

X1, X2, Y = problems.Halfspaces(dim=5, margin=0.2).sample(5000, seed=0)


def reduction(*pair, **options):
    options = {"epsilon": 0.02, "independence": 1, "check_promise": False} | options
    return Reduction(*pair or [learners.Perceptron()], **options)


class PlainPerceptron:
    """As a user would write it: it moves on every update, and its sign can be 0."""

    def __init__(self):
        self.w = np.zeros(5)

    def predict(self, X):
        return np.sign(X @ self.w)

    def update(self, x, y):
        self.w += y * x


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_an_outside_perceptron_makes_the_run_of_the_native_one(wrap):
    native, outside = reduction(), reduction(PlainPerceptron())
    mixed = reduction(learners.Perceptron(), PlainPerceptron())
    results = [model.learn(wrap(X1), X2, Y) for model in (native, outside, mixed)]
    assert results[0] == results[1] == results[2]
    np.testing.assert_allclose(outside.learners[1].w, native.learners[1].weights)


def test_in_a_streak_it_asks_on_the_disagreements_and_nowhere_else():
    model, start = reduction(), 0
    while True:
        first, second = model.learners
        progress, question = model.result.progress, model.scan(X1, X2, start)
        if question is None:
            break
        split = first.predict(X1[start:]) != second.predict(X2[start:])
        gap = question.index - start
        assert not split[:gap].any()
        assert split[gap] or progress.phase != "streak" or gap == progress.n_needed
        model.tell(question.id, Y[question.index])
        start = question.index + 1
    assert {record.reason for record in model.result.history} == {"probe", "disagreement", "sign"}


@pytest.mark.parametrize(
    ("learner", "margin", "most"),
    [
        (learners.Perceptron(), 0.05, 240),
        (learners.AnalyticCenter(), 0.05, 90),
        (learners.AnalyticCenter(), 0, 480),
        (learners.AnalyticCenter(implied_labels=True), 0, 180),
    ],
)
def test_median_labels_at_32_dimensions(learner, margin, most):
    results = [
        simulate(reduction(learner, epsilon=1e-3), problems.Halfspaces(32, margin, seed=seed), seed)
        for seed in range(3)
    ]
    assert all(result.stop_reason == "certified" and result.error < 1e-3 for result in results)
    assert np.median([result.n_labels for result in results]) <= most


def test_a_trained_learner_is_a_warm_start_and_is_not_changed():
    trained = learners.Perceptron()
    for x, y in zip(X1[:1000], Y[:1000], strict=True):
        trained.update(x, y)
    before = trained.weights
    warm, cold = reduction(trained).learn(X1, X2, Y), reduction().learn(X1, X2, Y)
    assert warm.n_labels < cold.n_labels / 2
    reduction(trained).learn(X1, X2, -Y)
    np.testing.assert_array_equal(trained.weights, before)
    with pytest.raises(ValueError, match="width of 5 features, got 4"):
        reduction(trained).scan(X1, X2[:, :4])


def test_a_learner_may_ask_for_every_label_and_gets_none_during_a_test():
    class Hoarder(PlainPerceptron):
        learns_from_every_label = True
        n_seen = 0

        def update(self, x, y):
            self.n_seen += 1
            self.w += y * x * (y * (x @ self.w) <= 0)

    model = reduction(Hoarder())
    result = model.learn(X1, X2, Y)
    assert model.learners[0].n_seen == result.n_labels - result.progress.n_done < result.n_labels


@pytest.mark.parametrize(
    "first", [learners.Perceptron(), learners.AnalyticCenter(), PlainPerceptron()]
)
def test_a_learner_that_fails_half_way_changes_nothing(first):
    class Brittle(PlainPerceptron):
        def update(self, x, y):
            self.w += y * x
            raise OSError("disk full")

    model = reduction(first, Brittle())
    question = model.scan(X1[Y > 0], X2[Y > 0])
    before = model.result
    with pytest.raises(OSError, match="disk full"):
        model.tell(question.id, 1)
    assert (model.result, model.pending) == (before, (question,))
    assert (model.predict(X1, None) == -1).all()
    assert (model.predict(None, X2) == -1).all()


def test_a_subclass_of_a_learner_has_its_own_methods_called():
    class Frozen(learners.Perceptron):
        def update(self, x, y):
            pass

    model = reduction(Frozen(), max_labels=20)
    model.learn(X1, X2, Y)
    assert (model.predict(X1, X2) == -1).all()


@pytest.mark.parametrize(
    "output", [lambda X: X[:, 0], lambda X: np.ones(len(X) + 1), lambda X: None]
)
def test_a_learner_that_returns_no_signs_is_told_so(output):
    learner = PlainPerceptron()
    learner.predict = output
    with pytest.raises(ValueError, match=r"PlainPerceptron.predict must return -1 or \+1"):
        reduction(learner).scan(X1, X2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0.5}, "epsilon must lie in"),
        ({"epsilon": float("nan")}, "epsilon must lie in"),
        ({"epsilon": "0.1"}, "epsilon must be a number"),
        ({"epsilon": 1e-300}, "epsilon times independence"),
        ({"independence": 0}, "independence must lie in"),
        ({"delta": 1}, "delta must lie in"),
        ({"classes": (1, 1.0)}, "distinct"),
        ({"classes": "ab"}, "list of the classes"),
        ({"classes": (0, 1, 2)}, "BudgetedCoTraining takes more"),
        ({"classes": (None, 1)}, "missing label"),
        ({"max_labels": -1}, "max_labels must be at least 0"),
        ({"max_draws": 1.5}, "max_draws must be a whole number"),
        ({"seed": -1}, "seed must be at least 0"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        reduction(**options)


@pytest.mark.parametrize(
    ("learner", "message"),
    [(learners.Perceptron, "with brackets"), (object(), "predict or update")],
)
def test_what_is_not_a_learner_is_refused(learner, message):
    with pytest.raises(TypeError, match=message):
        reduction(learner)


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(X1, columns=list("abcde"))
    model = reduction()
    model.learn(frame[:9], X2[:9], Y[:9])
    with pytest.raises(ValueError, match="expected 'a', got 'e'"):
        model.predict(frame[list("edcba")], X2)


def test_float32_and_integer_rows_make_the_run_of_their_float64_values():
    for rows in (X1.astype(np.float32), (X1 * 100).astype(np.int8)):
        assert reduction().learn(rows, X2, Y) == reduction().learn(rows.astype(float), X2, Y)


def test_a_column_of_labels_and_masked_labels_work():
    expected = reduction().learn(X1, X2, Y)
    assert reduction().learn(X1, X2, Y[:, None]) == expected
    assert reduction().learn(X1, X2, pd.DataFrame({"y": Y})) == expected
    assert reduction().learn(X1[:9], X2[:9], np.ma.masked_all(9)).n_labels == 0


def test_where_the_views_disagree_the_surer_one_decides():
    learner = learners.Perceptron()
    learner.update([1.0], 1)
    model = reduction(learner, classes=("no", "yes"))
    assert model.predict([3.0, 1.0, 0.0], [-1.0, -3.0, 0.0]).tolist() == ["yes", "no", "no"]


def test_the_interval_of_a_disagreement_rate_is_clopper_and_pearsons():
    model = reduction(max_labels=6)
    model.learn(X1, X2, Y)
    count = np.count_nonzero(model.predict(X1, None) != model.predict(None, X2))
    found = cotrain.estimate_disagreement(model, X1, X2, confidence=0.9)
    assert found.rate == count / len(Y) > 0
    expected = stats.binomtest(count, len(Y)).proportion_ci(0.9)
    assert (found.lower, found.upper) == pytest.approx(expected)
    assert cotrain.estimate_disagreement(reduction(), X1, X2).lower == 0
    with pytest.raises(ValueError, match="no rows"):
        cotrain.estimate_disagreement(model, X1[:0], X2[:0])


def test_a_first_chunk_of_the_wrong_width_does_not_fix_the_width():
    model = reduction(PlainPerceptron())
    with pytest.raises(ValueError, match="matmul"):
        model.learn(X1[:, :4], X2, Y)
    assert model.learn(X1, X2, Y) == reduction().learn(X1, X2, Y)


def test_an_open_question_is_not_put_to_the_oracle_of_another_chunk():
    model = reduction()
    with pytest.raises(ValueError, match="unknown label"):
        model.learn(X1[:99], X2[:99], 7 * Y[:99])
    with pytest.raises(RuntimeError, match="still open"):
        model.learn(X1[99:198], X2[99:198], Y[99:198])


def test_a_learner_cannot_write_to_the_callers_rows():
    learner = PlainPerceptron()
    learner.predict = lambda X: np.sign(np.multiply(X, 2, out=X)[:, 0])
    with pytest.raises(ValueError, match="read-only"):
        reduction(learner).scan(X1, X2)


def test_long_double_labels_are_labels():
    assert reduction().learn(X1, X2, Y.astype(np.longdouble)) == reduction().learn(X1, X2, Y)


def test_a_run_that_is_not_realizable_says_why_even_after_loading(tmp_path):
    model = reduction(learners.AnalyticCenter())
    assert model.result.cause is None
    model.learn(X1, X2, np.sign(X1[:, 0] * X1[:, 1]))
    model.save(tmp_path / "model")
    result = cotrain.load(tmp_path / "model").result
    assert (result.stop_reason, "halfspace" in result.cause) == ("not_realizable", True)


def test_checks_follow_the_sign_test_and_a_mistake_in_them_is_learned_from():
    result = reduction(n_checks=30).learn(X1, X2, Y)
    assert [record.reason for record in result.history[-31:]] == ["sign"] + ["check"] * 30
    spoilt = Y.copy()
    spoilt[result.history[-1].id] *= -1
    assert reduction(n_checks=30).learn(X1, X2, spoilt).n_labels > result.n_labels + 30


def test_the_repr_shows_the_learners_and_what_the_certificate_rests_on():
    model = reduction(learners.BayesianHalfspace(0.1), noise=0.1, max_labels=9)
    assert repr(model).startswith("Reduction(learner=BayesianHalfspace(noise=0.1), epsilon=0.02")
    assert repr(model).count("noise=0.1") == 2
