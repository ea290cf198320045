"""The check of a certificate's promise, end to end. benchmarks/promise.py runs many more seeds."""

import pickle
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import cotrain
from cotrain import Reduction, SelfTaughtCoTraining, covers, learners, problems, simulate
from tests.promise_streams import Stream, Words, is_false, run

TERMS = {"epsilon": 0.02, "independence": 1}
perceptron = partial(Reduction, learners.Perceptron(fit_intercept=True), **TERMS)
centre = partial(Reduction, learners.AnalyticCenter(), **TERMS)
self_taught = partial(SelfTaughtCoTraining, **TERMS)
noisy = partial(self_taught, noise=0.1, max_labels=2000)

ALGORITHMS = {
    "centre": (centre, partial(problems.Halfspaces, 4)),
    "self-taught": (self_taught, partial(problems.Halfspaces, 4)),
    "noisy": (noisy, partial(problems.Halfspaces, 4)),
    "intervals": (partial(Reduction, learners.Intervals(), **TERMS), problems.Intervals),
    "paper-intervals": (
        partial(cotrain.IntervalCoTraining, 1, 0.3, epsilon=0.1, independence=1),
        problems.Intervals,
    ),
    "boolean": (partial(Reduction, learners.Conjunction(), **TERMS), problems.Boolean),
    "halving": (partial(cotrain.CoHalving, covers.Rectangles(3), **TERMS), problems.Rectangles),
    "forster": (
        partial(cotrain.ForsterCoTraining, epsilon=0.15, independence=1),
        partial(problems.HardHalfspaces, dim=3),
    ),
}
every_algorithm = pytest.mark.parametrize(("make", "problem"), ALGORITHMS.values(), ids=ALGORITHMS)


def reasons(result):
    return [record.reason for record in result.history]


@every_algorithm
def test_a_kept_promise_is_certified_for_a_few_more_labels(make, problem):
    trusted, checked = run(make(check_promise=False), problem(), 0), run(make(), problem(), 0)
    assert (trusted.promise, trusted.independence_at_most) == ("trusted", None)
    assert (checked.stop_reason, checked.promise) == ("certified", "checked")
    assert (checked.independence_at_most, checked.route) == (1, trusted.route)
    n_more = checked.n_labels - trusted.n_labels
    assert reasons(checked) == reasons(trusted) + ["promise"] * n_more
    assert 5 <= n_more <= (30 if checked.noise else 11)


@every_algorithm
def test_copied_views_are_refused_and_the_model_still_predicts(make, problem):
    model, copies = make(), problem(independence=0)
    result = run(model, copies, 0)
    assert (result.stop_reason, result.promise, result.route) == ("promise_broken", "broken", None)
    assert result.independence_at_most < 0.1
    assert f"at most {result.independence_at_most:.2g}, and 1 was promised" in result.cause
    assert set(model.predict(*copies.sample(200)[:2])) == {-1, 1}
    with pytest.raises(ValueError, match="no budget stopped this run"):
        model.extend(max_labels=10**6)


@every_algorithm
def test_chunks_and_saving_do_not_change_a_checked_run(make, problem, tmp_path):
    X1, X2, y = problem().sample(120_000, seed=1)
    expected = make().learn(X1, X2, y)
    assert expected.promise == "checked"
    model, edges = make(), [0, *range(max(expected.n_draws - 6000, 1), len(y), 777)]
    for start, stop in pairwise(edges):
        at = 0
        while question := model.scan(X1[start:stop], X2[start:stop], at):
            if model.result.progress.phase == "promise":
                model = pickle.loads(pickle.dumps(model))
            model.tell(question.id, y[start + question.index])
            at = question.index + 1
        if model.result.done:
            break
        if start % 3 == 0:
            model.save(tmp_path / "model")
            model = cotrain.load(tmp_path / "model")
    assert model.result == expected


@pytest.mark.parametrize("make", [self_taught, noisy, centre, perceptron])
def test_a_shared_shortcut_fools_only_a_model_that_does_not_check(make):
    n_false = {}
    for check in False, True:
        streams = [Stream(seed, 8, shortcut=0.95, margin=0.3) for seed in range(6)]
        models = [make(check_promise=check) for _ in streams]
        for seed, (model, stream) in enumerate(zip(models, streams, strict=True)):
            run(model, stream, seed)
        n_false[check] = sum(map(is_false, models, streams))
    assert n_false[True] == 0 < n_false[False]


class Shortcut(learners.Learner):
    """A learner that trusts the last feature, whatever it is taught."""

    def _decision_function(self, X):
        return X[:, -1]

    def _partial_fit(self, X, y):
        pass


@pytest.mark.parametrize(
    "shape",
    [{"dim": 64}, {"dim": 140}, {"n_harmless": 5}, {"heavy_tails": True}],
    ids=str,
)
def test_a_pair_that_keeps_to_a_shortcut_is_refused_at_its_third_failure(shape):
    result = run(
        Reduction(Shortcut(), epsilon=0.01, independence=1), Stream(0, shortcut=0.98, **shape), 0
    )
    assert result.stop_reason == "promise_broken"
    assert "in one view only" in result.cause
    assert sum(each.reason == "promise" and each.view1_wrong for each in result.history) == 3


def test_a_shared_word_is_found_in_sparse_views_and_their_absence_is_certified():
    terms = {"learner": learners.Perceptron(fit_intercept=True), **TERMS}
    model, shared = Reduction(**terms), Words(0, match=0.95)
    run(model, shared, 0)
    assert any(each.reason == "promise" and each.view1_wrong for each in model.result.history)
    assert not is_false(model, shared)
    assert run(Reduction(**terms), Words(0), 0).promise == "checked"


@pytest.mark.parametrize("skips", [False, True])
def test_forster_drops_its_rules_at_a_mistake_in_the_check_and_keeps_them_at_a_skip(skips):
    make, problem = ALGORITHMS["forster"]
    (X1, X2, y), model, start = problem().sample(120_000, seed=0), make(), 0
    while (question := model.scan(X1, X2, start)) and model.result.progress.phase != "promise":
        model.tell(question.id, y[question.index])
        start = question.index + 1
    n_rules = model.n_rules
    model.skip(question.id) if skips else model.tell(question.id, -y[question.index])
    assert (model.n_rules, model.result.progress.phase) == (n_rules * skips, "sample")
    if skips:
        assert model.learn(X1, X2, y, start=question.index + 1).promise == "checked"


def test_a_shortcut_that_no_other_feature_contradicts_needs_plain_checks():
    """The manual shows this stream as one that fools the check."""
    stream = Stream(0, shortcut=0.95, blind=True)
    fooled = Reduction(Shortcut(), **TERMS, max_labels=400)
    careful = Reduction(Shortcut(), **TERMS, max_labels=400, n_checks=150)
    assert run(fooled, stream, 0).promise == "checked"
    assert is_false(fooled, stream)
    assert run(careful, stream, 0).stop_reason == "label_budget"


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_a_run_that_an_earlier_release_saved_is_checked_when_it_goes_on(version):
    model = cotrain.load(Path(__file__).parent / "storage/golden" / version / "perceptron.cotrain")
    for question in model.pending:
        model.skip(question.id)
    assert (model.result.done, model.check_promise) == (False, None)
    assert run(model, problems.Halfspaces(dim=9, margin=0.2), 0).promise == "checked"


# What a simulation knows.


@pytest.mark.parametrize(
    ("check", "true", "expected"),
    [(None, 1, "known"), (True, 1, "checked"), (False, 0, "trusted"), (None, 0, "broken")],
)
@pytest.mark.parametrize("skip_ahead", [False, True])
def test_a_simulation_checks_unless_it_knows(check, true, expected, skip_ahead):
    problem = problems.Halfspaces(4, independence=true)
    result = simulate(centre(check_promise=check), problem, skip_ahead=skip_ahead)
    assert result.promise == expected
    assert ("promise" in reasons(result)) == (expected == "checked")


def test_a_simulation_checks_a_problem_that_states_nothing_and_keeps_what_it_knows_to_itself():
    assert simulate(centre(), Stream(0, 4)).promise == "checked"
    model, problem = centre(max_labels=5), problems.Halfspaces(4)
    assert simulate(model, problem).promise is None
    model.max_labels = None
    assert run(model, problem, 1).promise == "checked"


# Rows that are not independent draws.

X1, X2, Y = problems.Halfspaces(8, 0.1).sample(20_000, seed=0)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("positive_rate", [0.5, 0.04])
def test_rows_sorted_by_class_are_refused(positive_rate, wrap):
    X1, X2, y = problems.Halfspaces(16, 0.1, positive_rate=positive_rate).sample(20_000, seed=0)
    order = np.argsort(y, kind="stable")
    result = perceptron().learn(wrap(X1[order]), wrap(X2[order]), y[order])
    assert (result.stop_reason, result.promise) == ("promise_broken", "broken")
    assert "Shuffle" in result.cause


def test_intervals_sorted_by_class_are_refused_though_both_classes_have_one_mean():
    generator = np.random.default_rng(0)
    y = np.repeat([-1, 1], 5000)
    X1, X2 = generator.choice([-1, 1], (2, 10_000)) * (generator.random((2, 10_000)) + (y < 0))
    assert Reduction(learners.Intervals(), **TERMS).learn(X1, X2, y).promise == "broken"


def test_a_later_change_of_the_target_in_the_chunk_in_hand_is_refused():
    later = problems.Halfspaces(8, 0.1, seed=1).sample(20_000, seed=1)
    stream = (np.concatenate(parts) for parts in zip((X1, X2, Y), later, strict=True))
    assert perceptron().learn(*stream).promise == "broken"


def test_drift_is_seen_across_small_chunks():
    model, shift = centre(), np.linspace(0, 3, len(Y))[:, None]
    for start in range(0, len(Y), 50):
        rows = slice(start, start + 50)
        noise = np.random.default_rng(start).normal(size=(50, 1)) / 4 + shift[rows]
        model.learn(np.c_[X1[rows], noise], X2[rows], Y[rows])
    assert "drifting" in model.result.cause


def test_a_chunk_that_was_consumed_before_is_refused_at_once():
    model = centre()
    first = model.learn(X1[:200], X2[:200], Y[:200])
    second = model.learn(X1[:200].copy(), X2[:200].copy(), Y[:200])
    assert (first.done, second.stop_reason, second.n_draws) == (False, "promise_broken", 200)
    assert "each row once" in second.cause


@pytest.mark.parametrize("n_rows", [200, 6000])
@pytest.mark.parametrize("how", ["tiled", "shuffled", "resampled"])
def test_rows_that_come_again_in_other_ways_are_refused(how, n_rows):
    generator = np.random.default_rng(0)
    epochs = {
        "tiled": np.arange(60_000) % n_rows,
        "shuffled": np.concatenate(
            [generator.permutation(n_rows) for _ in range(60_000 // n_rows)]
        ),
        "resampled": generator.integers(n_rows, size=60_000),
    }[how]
    result = centre(epsilon=0.005).learn(X1[epochs], X2[epochs], Y[epochs])
    assert result.stop_reason == "promise_broken"
    assert "each row once" in result.cause


def test_discrete_rows_may_recur_and_classes_may_alternate():
    y = np.resize([-1, 1], 16)
    model = Reduction(learners.Perceptron(), **TERMS)
    while not model.learn(y, y, y).done:  # each class is one point, so its views are independent
        pass
    assert model.result.promise == "checked"
    order = np.c_[np.flatnonzero(Y < 0)[:9000], np.flatnonzero(Y > 0)[:9000]].ravel()
    assert centre().learn(X1[order], X2[order], Y[order]).promise == "checked"


@pytest.mark.parametrize("make", [perceptron, centre, self_taught])
def test_a_probe_needs_no_independence_and_says_that_it_saw_one_class(make):
    X, y = X1[Y < 0], Y[Y < 0]
    trusted, checked = (make(check_promise=check).learn(X, X, y) for check in (False, None))
    assert (checked.route, checked.promise) == ("probe", "checked")
    assert (checked.n_draws, checked.n_labels) == (trusted.n_draws + 4096, trusted.n_labels + 8)
    assert checked.cause.startswith("the test saw only one class, -1.")
    assert make().learn(X, X, lambda question: -1) == checked
    assert make().learn(X1, X2, Y).cause is None


def test_a_rare_class_is_mentioned_unless_the_rows_are_known_to_be_draws():
    order = np.r_[np.argmax(Y > 0), np.flatnonzero(Y < 0)]
    result = centre().learn(X1[order], X2[order], Y[order])
    assert (result.route, result.promise) == ("probe", "checked")
    assert "hardly any rows of one class" in result.cause
    result = simulate(centre(check_promise=True), problems.Halfspaces(4, positive_rate=1e-4))
    assert (result.route, result.cause) == ("probe", None)


@pytest.mark.parametrize("make", [perceptron, centre, self_taught])
@pytest.mark.parametrize("n_late", [1, 3500])
def test_a_sorted_file_in_small_chunks_is_refused_if_its_next_class_begins_in_the_check(
    make, n_late
):
    negative, positive = np.flatnonzero(Y < 0), np.flatnonzero(Y > 0)
    n_rows = make().learn(X1[negative], X2[negative], Y[negative]).n_draws
    order, model = np.r_[negative[: n_rows - n_late], positive], make()
    for chunk in np.array_split(order, 60):
        model.learn(X1[chunk], X2[chunk], Y[chunk])
    assert model.result.stop_reason == "promise_broken"
    assert "Shuffle" in model.result.cause


@pytest.mark.parametrize("skips", [False, True])
def test_a_label_in_the_check_of_a_probe_may_wait_for_a_save(skips, tmp_path):
    model, start = perceptron(), 0
    while (question := model.scan(X1, X2, start)) and model.result.progress.phase != "promise":
        model.tell(question.id, -1)
        start = question.index + 1
    model.save(tmp_path / "model")
    model = cotrain.load(tmp_path / "model")
    model.skip(question.id) if skips else model.tell(question.id, -1)
    assert model.result.progress.phase == ("probe" if skips else "promise")
    assert model.learn(X1, X2, -np.ones(len(Y)), start=question.index + 1).promise == "checked"


@pytest.mark.parametrize("make", [perceptron, centre])
def test_batches_that_are_each_sorted_by_class_get_no_false_certificate(make):
    order, model = np.lexsort((Y, np.arange(len(Y)) // 2000)), make()
    for chunk in np.array_split(order, 200):
        model.learn(X1[chunk], X2[chunk], Y[chunk])
    assert model.result.n_labels > 200  # the probe had passed
    assert not is_false(model, problems.Halfspaces(8, 0.1))


# Awkward rows.


def test_wide_views_may_change_between_dense_and_sparse_during_the_check():
    model = centre()
    for start in range(0, len(Y), 1500):
        rows = slice(start, start + 1500)
        wide = sparse.hstack([X1[rows], sparse.csr_array((len(Y[rows]), 1100))], format="csr")
        if model.learn(wide if start % 3000 else wide.toarray(), X2[rows], Y[rows]).done:
            break
    assert model.result.promise == "checked"


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_units_and_empty_columns_do_not_matter(scale):
    model = Reduction(learners.Perceptron(), **TERMS)
    assert model.learn(np.c_[X1 * scale, 0 * Y], X2 * scale, Y).promise == "checked"


def test_a_bad_row_in_the_check_is_named_and_one_that_is_never_read_is_harmless():
    expected, damaged = centre().learn(X1, X2, Y), X2.copy()
    damaged[expected.n_draws + 1 :: 2] = np.nan
    assert centre().learn(X1, damaged, Y) == expected
    damaged, index, model = X2.copy(), expected.n_draws - 2000, centre()
    damaged[index] = np.nan
    with pytest.raises(cotrain.BadRowError, match=f"row {index} of view 2"):
        model.learn(X1, damaged, Y)
    assert (model.result.progress.phase, model.result.n_draws) == ("promise", index)
    assert model.learn(X1, damaged, Y, start=index + 1).promise == "checked"


# Budgets, and the terms that a model takes from its learner.


@pytest.mark.parametrize("name", ["max_labels", "max_draws"])
@pytest.mark.parametrize("way", ["extend", "assign"])
def test_a_run_that_a_budget_stopped_in_the_check_goes_on_as_if_it_had_not(name, way):
    expected = centre().learn(X1, X2, Y)
    budget = {"max_labels": expected.n_labels - 2, "max_draws": expected.n_draws - 2000}[name]
    model = centre(**{name: budget})
    stopped = model.learn(X1, X2, Y)
    assert (stopped.done, stopped.promise, stopped.route) == (True, None, None)
    assert getattr(model, name) == budget
    model.extend(**{name: 10**6}) if way == "extend" else setattr(model, name, None)
    assert model.learn(X1, X2, Y, start=stopped.n_draws) == expected


def test_a_budget_that_cannot_hold_is_refused_and_nothing_changes():
    model = noisy(max_labels=5)
    before = model.learn(X1, X2, Y)
    for change, message in [
        (partial(model.extend, max_labels=4), "at least 5"),
        (partial(model.extend, max_draws=10**6), "max_labels is used up"),
        (partial(setattr, model, "max_labels", 4), "at least 5"),
        (partial(setattr, model, "max_labels", None), "needs a budget"),
    ]:
        with pytest.raises(ValueError, match=message):
            change()
        assert (model.result, model.max_labels, model.max_draws) == (before, 5, None)
    with pytest.raises(AttributeError, match="cannot be assigned"):
        cotrain.BudgetedCoTraining(budget=5, classes=(-1, 1), stream_length=100).max_labels = 9


def test_the_reduction_takes_its_noise_from_its_learner():
    make = partial(Reduction, learners.BayesianHalfspace(0.3), **TERMS, max_labels=100)
    assert (make().noise, make(noise=0.1).noise, make(noise=0).noise) == (0.3, 0.1, 0)
    with pytest.raises(ValueError, match=r"noise=0\.3 a run needs a budget"):
        make(max_labels=None)


def test_labels_flipped_as_the_learner_expects_do_not_certify_the_negated_target():
    n_false, make = 0, partial(Reduction, epsilon=0.1, independence=1, check_promise=False)
    for seed in range(25):  # the rule for clean labels gives a false certificate in a fifth
        generator = np.random.default_rng(seed)
        y = generator.choice([-1, 1], 8000)
        X1, X2 = y * generator.uniform(0.5, 1.5, (2, len(y)))
        model = make(learners.BayesianHalfspace(0.45), max_labels=60)
        result = model.learn(X1, X2, np.where(generator.random(len(y)) < 0.45, -y, y))
        n_false += result.stop_reason == "certified" and model.predict([1.0], None) == -1
    assert n_false <= 1


@pytest.mark.parametrize(
    "learner", [learners.AnalyticCenter(), learners.Halving(covers.Halfspaces())]
)
def test_a_missing_intercept_is_named_as_the_cause(learner):
    X1, X2 = 5 + Y * np.random.default_rng(0).uniform(0.2, 1, (2, len(Y)))
    result = Reduction(learner, **TERMS).learn(X1, X2, Y)
    assert result.stop_reason == "not_realizable"
    assert result.cause.endswith("the origin separates the labelled rows; try fit_intercept=True")


def test_self_teaching_takes_values_from_1e_minus_100_to_1e100_and_names_others():
    for scale in 1e-90, 1e90:
        assert self_taught().learn(X1 * scale, X2 * scale, Y).stop_reason == "certified"
    for scale in 1e-120, 1e101:
        with pytest.raises(ValueError, match="from 1e-100 to 1e100"):
            self_taught().learn(X1 * scale, X2 * scale, Y)
