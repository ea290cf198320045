"""The loop of rounds gives the run that Python's own steps give, bit for bit."""

import _thread
import threading
import time
from collections import UserList
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cotrain
from cotrain import Reduction, covers, kernels, learners, problems, simulate
from cotrain._evaluation.runs import StreamRun
from cotrain.algorithms._certify.rounds import play
from cotrain.protocol import Model
from cotrain.storage._record import Record
from cotrain.storage._schema import to_records

TABLE = np.random.default_rng(0).random((3000, 300)) < 0.5
SPHERE, LINE = problems.Halfspaces(9, 0.05, 0.5, positive_rate=0.4), problems.Intervals(5, 0.5)
TERMS = {"epsilon": 0.01, "independence": 0.5}
NOISY = {"noise": 0.1, "max_labels": 150}


def reduction(*pair, **options):
    return partial(Reduction, *pair, **TERMS | options)


#: A model, a problem, and the options of its simulation.
JOBS = {
    "perceptron": (reduction(learners.Perceptron()), SPHERE, {}),
    "margin perceptron": (reduction(learners.MarginPerceptron(reflect=True)), SPHERE, {}),
    "centre": (reduction(learners.AnalyticCenter()), SPHERE, {}),
    "implied labels": (reduction(learners.AnalyticCenter(True)), SPHERE, {}),
    "two learners": (reduction(learners.Perceptron(), learners.AnalyticCenter(True)), SPHERE, {}),
    "an intercept": (reduction(learners.AnalyticCenter(fit_intercept=True)), SPHERE, {}),
    "bayesian": (reduction(learners.BayesianHalfspace(0.1), **NOISY), SPHERE, {"label_noise": 0.1}),
    "self-taught": (partial(cotrain.SelfTaughtCoTraining, n_checks=40, **TERMS), SPHERE, {}),
    "intervals": (reduction(learners.Intervals(), learners.Intervals("hull")), LINE, {}),
    "windows": (partial(cotrain.IntervalCoTraining, 5, 0.5, **TERMS | {"epsilon": 0.1}), LINE, {}),
    "halving": (
        partial(cotrain.CoHalving, covers.Finite(TABLE), **TERMS),
        problems.Finite(TABLE[9], 0.5),
        {},
    ),
    "a rare class": (reduction(learners.Intervals()), problems.Intervals(positive_rate=0.02), {}),
    "a rare class, by mistakes": (
        reduction(learners.Perceptron()),
        problems.Halfspaces(5, 0.2, positive_rate=0.01),
        {},
    ),
    "one class": (
        reduction(learners.Perceptron()),
        problems.Halfspaces(5, 0.2, positive_rate=1),
        {},
    ),
    "a label budget": (reduction(learners.Perceptron(), max_labels=37), SPHERE, {}),
    "a draw budget": (reduction(learners.Intervals(), max_draws=333), LINE, {}),
    "too many intervals": (reduction(learners.Intervals(max_intervals=4)), LINE, {}),
    "flipped labels": (reduction(learners.AnalyticCenter()), SPHERE, {"label_noise": 0.03}),
}


def state_of(value):
    """All that a model's file would hold, but the row of its last question in Python."""
    value = to_records(value)
    if isinstance(value, Record):
        value = {name: field for name, field in value.fields.items() if name != "asked"}
        if "sketches" in value:  # of rows, in a piece for each step
            pieces = zip(*value["sketches"], strict=True)
            value["sketches"] = [np.vstack(list(map(np.asarray, view))) for view in pieces]
    if isinstance(value, dict):
        return {name: state_of(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return list(map(state_of, value))
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


@contextmanager
def counting_steps():
    """Count the times that Python hands a model a window of rows."""
    consume = Model._consume_window
    with patch.object(Model, "_consume_window", autospec=True, side_effect=consume) as spy:
        yield spy


@contextmanager
def step_by_step():
    def one_free_step(pair, source, plan):
        return play(pair, source, plan._replace(max_rounds=1))

    with (
        patch.object(Model, "has_use_for_rounds", lambda _: False),
        patch("cotrain.algorithms._certify.self_taught.play", one_free_step),
    ):
        yield


def assert_same_run_in_fewer_steps(make, run):
    model, stepped = make(), make()
    with counting_steps() as few:
        result = run(model)
    with step_by_step(), counting_steps() as many:
        assert run(stepped) == result
    assert state_of(model) == state_of(stepped)
    assert few.call_count < many.call_count


@pytest.mark.parametrize("skip_ahead", [None, False])
@pytest.mark.parametrize("name", JOBS)
def test_a_simulation(name, skip_ahead):
    make, problem, options = JOBS[name]
    run = partial(simulate, problem=problem, seed=1, skip_ahead=skip_ahead, **options)
    assert_same_run_in_fewer_steps(make, run)


@pytest.mark.parametrize("name", JOBS)
def test_learning_from_an_array(name):
    make, problem, _ = JOBS[name]
    rows = problem.sample(12_000, seed=2)
    assert_same_run_in_fewer_steps(make, lambda model: model.learn(*rows))


@pytest.mark.parametrize("name", JOBS)
def test_every_build_skips_to_the_same_bits(name, monkeypatch):
    make, problem, options = JOBS[name]
    monkeypatch.setattr(StreamRun, "true_error", lambda _: (0.0, 0.0))  # which is slow in Python
    states = []
    for build in kernels.available():
        with kernels.use(build):
            simulate(model := make(max_labels=25), problem, **options)
        states.append(state_of(model))
    assert all(state == states[0] for state in states)


@pytest.mark.parametrize("name", ["self-taught", "intervals", "windows"])
def test_a_skipping_run_is_the_same_when_tracked_or_stopped_and_loaded(name, tmp_path):
    make, problem, _ = JOBS[name]
    whole, tracked = simulate(make(), problem), simulate(make(), problem, track_error=True)
    assert (tracked.n_labels, tracked.n_draws, tracked.error) == (
        whole.n_labels,
        whole.n_draws,
        whole.error,
    )
    simulate(model := make(max_labels=whole.n_labels // 2), problem)
    model.save(tmp_path / "model")
    loaded = cotrain.load(tmp_path / "model")
    loaded.max_labels = None
    assert simulate(loaded, problem) == whole


def shuffled_columns(X):
    matrix = sparse.csr_array(X[:, ::-1])
    matrix.indices[matrix.indptr[0] : matrix.indptr[500]] *= -1
    matrix.indices[matrix.indptr[0] : matrix.indptr[500]] += X.shape[1] - 1
    return matrix


FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "columns first": np.asfortranarray,
    "integers": lambda X: (100 * X).astype(int),
    "sparse": lambda X: sparse.csr_array(X * (abs(X) > 0.1)),
    "sparse, some out of order": shuffled_columns,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["margin perceptron", "centre"])
def test_rows_in_any_form(name, form):
    X1, X2, y = SPHERE.sample(3000)
    X1, X2 = map(FORMS[form], (X1, X2))
    make = partial(JOBS[name][0], max_labels=250, epsilon=1e-4)
    assert_same_run_in_fewer_steps(make, lambda model: model.learn(X1, X2, y))


def with_gaps(labels, gap):
    return [gap if index % 11 == 5 else label for index, label in enumerate(labels)]


LABELS = {
    "booleans": ((False, True), lambda y: y > 0),
    "floats with gaps": ((0, 1), lambda y: np.array(with_gaps(y > 0, np.nan), float)),
    "a column": ((-1, 1), lambda y: np.repeat(y[:, None], 3, axis=1)[:, 1:2]),
    "words": (("ham", "spams"), lambda y: np.where(y > 0, "spams", "ham")),
    "a list with gaps": (("a", 2), lambda y: with_gaps([2 if s > 0 else "a" for s in y], None)),
    "a series": (
        ("a", "b"),
        lambda y: pd.Series(np.where(y > 0, "b", "a"), np.arange(len(y))[::-1]),
    ),
    "masked": ((-1, 1), lambda y: np.ma.array(y, mask=np.arange(len(y)) % 11 == 5)),
}


@pytest.mark.parametrize("form", LABELS)
def test_labels_in_any_form(form):
    (X1, X2, y), (classes, convert) = SPHERE.sample(2000), LABELS[form]
    make = reduction(learners.Perceptron(), classes=classes)
    assert_same_run_in_fewer_steps(make, lambda model: model.learn(X1, X2, convert(y)))


def test_only_the_labels_asked_for_matter_and_a_wrong_one_is_named():
    X1, X2, y = SPHERE.sample(2000)
    make = reduction(learners.Perceptron())
    result = make().learn(X1, X2, y)
    asked, hidden = [record.id for record in result.history], np.full(len(y), 7)
    hidden[asked] = y[asked]
    assert make().learn(X1, X2, hidden) == result
    hidden[asked[40]] = 7
    with pytest.raises(ValueError, match="unknown label 7"):
        (model := make()).learn(X1, X2, hidden)
    assert model.result.history == result.history[:40]
    assert model.pending[0].id == asked[40]


def test_a_users_container_is_read_once_for_each_question():
    X1, X2, y = SPHERE.sample(2000)
    read = []

    class Costly(UserList):
        def __getitem__(self, index):
            read.append(index)
            return self.data[index]

    result = reduction(learners.Perceptron())().learn(X1, X2, Costly(y))
    assert read == [record.id for record in result.history]


@pytest.mark.parametrize("hook", ["_partial_fit", "update", "tell", "_on_answer"])
def test_a_subclass_sees_every_step(hook):
    calls, is_learner = [], hook in ("_partial_fit", "update")
    base = learners.Intervals if is_learner else Reduction

    def override(self, first, second):
        calls.append(np.size(second))
        return getattr(base, hook)(self, first, second)

    mine = type("Mine", (base,), {hook: override, "__module__": __name__})
    make = reduction(mine()) if is_learner else partial(mine, learners.Intervals(), **TERMS)
    for run in partial(simulate, problem=LINE), lambda model: model.learn(*LINE.sample(3000)):
        calls.clear()
        taught = [record for record in run(make()).history if record.reason == "disagreement"]
        assert sum(calls) >= 2 * len(taught) if is_learner else sum(calls) > len(taught)
        assert len(taught) > 20


def test_ctrl_c_stops_a_long_run_within_a_second_and_the_run_goes_on():
    make, problem = reduction(learners.Perceptron(), epsilon=1e-9), problems.Halfspaces(4096)
    model, timer = make(max_labels=10**9), threading.Timer(0.1, _thread.interrupt_main)
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        timer.start()
        simulate(model, problem)
    assert time.process_time() - start < 1
    model.max_labels = n_labels = model.result.n_labels + 10
    result = simulate(model, problem)
    assert [record.n_labels for record in result.history] == list(range(1, n_labels + 1))
    assert result.progress.test > n_labels - 20
