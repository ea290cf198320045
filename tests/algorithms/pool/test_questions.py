"""Asking, answering and mending."""

import copy
import pickle
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cotrain
from cotrain import BadRowError, PoolCoTraining, kernels
from tests.algorithms.pool.data import blobs, documents, ids, mixed, trained


def test_the_budget_counts_all_answers_and_can_grow():
    views, y = blobs()
    model = PoolCoTraining(views, range(3), labels=[*y[:5], *[None] * 295])
    result = model.learn(y, budget=12)
    assert (result.n_labels, result.stop_reason) == (12, "label_budget")
    assert [record.reason for record in result.history] == ["given"] * 5 + ["asked"] * 7
    assert model.learn(y, budget=3).n_labels == 12
    assert model.learn(y, budget=20).history[:12] == result.history
    assert model.answers == {row: y[row] for row in model.answers}


def test_a_run_in_parts_is_the_same_run():
    data = mixed()
    model = trained(data, 7)
    model.predict(), model.likely_classes(3), model.suspects(2)
    model.learn(data[1], 25)
    assert model.result == trained(data, 25).result


def test_it_reads_only_the_labels_that_it_asks_for():
    views, y = blobs()
    model = trained((views, y))
    spoilt = np.where(np.isin(np.arange(300), list(model.answers)), y, 2)
    assert (trained((views, spoilt)).predict_proba() == model.predict_proba()).all()


def test_skips_cost_nothing_and_the_pool_can_run_out():
    views, y = blobs(30)
    result = PoolCoTraining(views, range(3)).learn(np.where(np.arange(30) < 12, y, np.nan), 20)
    assert (result.n_labels, result.stop_reason) == (12, "pool_exhausted")


@pytest.mark.parametrize("n_answers", [0, 15])
@pytest.mark.parametrize("strategy", ["varied", "gap", "disagreement", "random"])
def test_batches_that_are_out_never_overlap(strategy, n_answers):
    model = trained(mixed(150), n_answers, strategy=strategy)
    rows = ids([*model.ask(70), model.scan(), *model.ask(5, find=1), *model.ask(1000)])
    assert sorted([*rows, *model.answers]) == list(range(150))
    assert ids(model.pending) == rows
    assert model.scan() is None


def test_a_batch_is_spread_over_the_unsure_places():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(40, 12)), 10, axis=0)
    n_distinct = {}
    for strategy in "varied", "gap":
        model = trained(([X], (X[:, 0] > 0).astype(int)), 12, strategy=strategy)
        n_distinct[strategy] = len({row // 10 for row in ids(model.ask(10))})
    assert n_distinct["varied"] >= 8 > 2 >= n_distinct["gap"]


def test_the_first_questions_visit_every_cluster():
    views, y = blobs(400, 8, distance=8)
    assert set(y[ids(PoolCoTraining(views, range(8)).ask(8))]) == set(range(8))


def test_a_replay_of_the_answers_gives_the_question_that_was_open():
    views, y = mixed()
    model, replay = trained((views, y), 25), PoolCoTraining(views, range(3))
    for row, label in model.answers.items():
        replay.tell(row, label)
    replay.hold([*ids(model.ask(4)), *model.answers])
    assert replay.pending == model.pending
    assert replay.ask(3) == model.ask(3)


def test_a_correction_leaves_no_trace_in_the_predictions():
    views, y = blobs()
    right, mended = (PoolCoTraining(views, range(3)) for _ in range(2))
    for row in range(30):
        right.tell(row, y[row])
        mended.tell(row, (y[row] + 1) % 3)
    mended.tell(99, 0)
    before, wrong_first = mended.result, [mended.likely_classes(row)[0] for row in range(300)]
    mended.predict()
    mended.withdraw(99)
    for row in range(30):
        mended.tell(row, y[row])
    assert mended.result == right.result
    assert (mended.predict_proba() == right.predict_proba()).all()
    assert np.mean([mended.likely_classes(row)[0] for row in range(300)] == y) > 0.9
    assert np.mean(wrong_first == y) < 0.1
    assert before.history[0].label != y[0]


STEPS = st.tuples(
    st.sampled_from(["tell", "skip", "withdraw", "ask"]), st.integers(0, 11), st.integers(0, 2)
)


@given(st.lists(STEPS, max_size=25))
def test_every_row_is_in_one_state_whatever_the_calls(steps):
    views, _ = blobs(12)
    model = PoolCoTraining(views, range(3), hints=[np.eye(3, 20), np.eye(3, 12)])
    states = {}
    for verb, row, label in steps:
        if verb == "ask":
            rows = ids(model.ask(label))
            assert not states.keys() & rows
            states |= dict.fromkeys(rows, "pending")
        else:
            getattr(model, verb)(*(row, label)[: 2 if verb == "tell" else 1])
            states[row] = label if verb == "tell" else verb
            states = {row: state for row, state in states.items() if state != "withdraw"}
    assert model.answers == {row: state for row, state in states.items() if type(state) is int}
    assert set(ids(model.pending)) == {row for row in states if states[row] == "pending"}
    clone = copy.deepcopy(model)
    assert clone.ask(12) == (rest := model.ask(12))
    assert set(ids(rest)) == set(range(12)) - states.keys()


def test_a_class_can_be_added_late():
    views, y = blobs()
    model = PoolCoTraining(views, [0, 1])
    model.learn(np.where(y == 2, np.nan, y), 15)
    with pytest.raises(ValueError, match="unknown label"):
        model.tell(0, 2)
    with pytest.raises(ValueError, match="already"):
        model.add_class(1)
    model.add_class(2, [3 * np.eye(3, 20)[2:], 3 * np.eye(3, 12)[2:]])
    assert set(y[ids(model.ask(5, find=2))]) == {2}
    model.learn(y, 30)
    assert np.mean(model.predict() == y) > 0.95


@pytest.mark.parametrize("data", [mixed(), documents(), blobs(widths=[5])])
def test_a_saved_model_goes_on_as_the_same_run(data, tmp_path):
    model = trained(data, 14, hints=[X[:3] for X in data[0]])
    model.skip(model.scan().id), model.withdraw(next(iter(model.answers))), model.ask(2)
    model.save(tmp_path / "model")
    clones = cotrain.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    result = model.learn(data[1], 25)
    for clone in clones:
        assert clone.learn(data[1], 25) == result
        assert (clone.predict_proba() == model.predict_proba()).all()


def test_every_build_makes_the_same_run():
    runs = []
    for build in kernels.available():
        with kernels.use(build):
            runs.append(trained(mixed(30), 14).result)
    assert all(run == runs[0] for run in runs)


def test_wherever_ctrl_c_lands_the_run_goes_on_as_the_same_run():
    views, y = blobs(16, widths=[3, 3])

    def run(on_call):
        model = PoolCoTraining(views, range(3), labels=[*y[:9], *[None] * 7])

        def trace(frame, *_):
            if frame.f_globals.get("__name__", "").startswith("cotrain"):
                on_call((frame.f_code, frame.f_back.f_lineno))

        before = sys.gettrace()
        sys.settrace(trace)
        with suppress(KeyboardInterrupt):
            model.learn(y, 12)
        sys.settrace(before)
        return model.learn(y, 12), copy.deepcopy(model).result

    places = []
    expected = run(places.append)
    for place in dict.fromkeys(places):

        def interrupt(here, place=place):
            if here == place:
                raise KeyboardInterrupt

        assert run(interrupt) == expected, place


X = np.ones((4, 10))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"views": []}, ValueError, "at least one"),
        ({"views": [[1, 2], [3, 4]]}, TypeError, "list of matrices"),
        ({"views": [X, X[:3]]}, ValueError, "same number of rows"),
        ({"views": [X[:0]]}, ValueError, "no rows"),
        ({"views": [X[:, :0]]}, ValueError, "no columns"),
        ({"views": [X] * 33}, ValueError, "at most 32"),
        ({"views": [X, X * [[1], [1], [np.nan], [1]]]}, BadRowError, "row 2 of view 2.*NaN"),
        ({"views": [sparse.csr_matrix(X * [[0], [np.inf], [1], [1]])]}, BadRowError, "row 1 "),
        ({"views": [X * 1e200]}, BadRowError, "rescale"),
        ({"classes": range(1001)}, ValueError, "at most 1,000"),
        ({"labels": [0, 1]}, ValueError, "each of 4 rows"),
        ({"labels": [0, 1, 2, 0]}, ValueError, "unknown label"),
        ({"hints": [X]}, ValueError, "one row for each class"),
        ({"hints": [X[:2, :3]]}, ValueError, "width"),
        ({"strategy": "best"}, ValueError, "'varied'"),
        ({"strategy": "disagreement"}, ValueError, "two views"),
        ({"estimator": "forest"}, TypeError, "predict_proba"),
        ({"seed": -1}, ValueError, "seed"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        PoolCoTraining(**{"views": [X], "classes": [0, 1]} | arguments)


def test_a_call_that_raises_changes_nothing():
    views, y = blobs()
    model, untouched = trained((views, y)), trained((views, y))
    for call in (
        lambda: model.tell(300, 0),
        lambda: model.tell(-1, 0),
        lambda: model.tell(0, None),
        lambda: model.hold([1, 2, 300]),
        lambda: model.ask(1, find="other"),
        lambda: model.add_class("new", [views[0][:1]]),
        lambda: model.add_examples([X[:2] for X in views], [0, "other"]),
    ):
        with pytest.raises(ValueError, match=r"row|label|views"):
            call()
    assert model.classes == (0, 1, 2)
    assert model.learn(y, 25) == untouched.learn(y, 25)


@pytest.mark.parametrize(
    "view", [X, X[:1], X.astype(bool), np.arange(4), sparse.csr_matrix((4, 50)), 1e-200 * np.eye(4)]
)
@pytest.mark.parametrize("n_views", [1, 2])
def test_a_pool_that_says_nothing_still_runs(view, n_views):
    model = PoolCoTraining([view] * n_views, [0, 1])
    assert model.learn(lambda question: question.id % 2, 3).n_labels == min(3, view.shape[0])
    np.testing.assert_allclose(model.predict_proba().sum(axis=1), 1)


def test_a_sparse_row_too_short_to_square_counts_as_empty():
    views, y = documents()
    views[0].data[: views[0].indptr[1]] = 1e-200
    assert np.mean(trained((views, y)).predict() == y) > 0.8
