"""The budgeted learner's side of the conversation: budget, pace, open questions, saving."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import cotrain
from cotrain import BadRowError, BudgetedCoTraining, kernels
from cotrain.algorithms._budget.stream.memory import RowSample
from tests.algorithms.budgeted_data import accuracy, ask_all, asked_ids, clusters, topics

STREAM = X1, X2, Y = clusters(1000)
TEST = clusters(300, seed=1)


def new(budget=30, **options):
    options = options if "rate" in options else {"stream_length": 1000} | options
    return BudgetedCoTraining(budget, range(3), **options)


def trained(budget=30, **options):
    model = new(budget, **options)
    model.learn(*STREAM)
    return model


def beliefs(model):
    pairs = TEST[:2], (TEST[0], None), (None, TEST[1])
    return [model.predict_proba(*pair).tolist() for pair in pairs]


@pytest.mark.parametrize("budget", [0, 1, 2, 9, 200, 1000])
def test_the_budget_is_spent_exactly(budget):
    result = trained(budget).result
    assert (result.n_labels, result.stop_reason) == (budget, "label_budget")


def test_a_stream_shorter_than_the_budget_is_labelled_whole_and_no_further():
    result = trained(500, stream_length=40).result
    assert (result.n_labels, result.n_draws, result.stop_reason) == (40, 40, "draw_budget")


def test_a_refused_row_counts_towards_the_streams_length():
    model, spoilt = new(500, stream_length=40), X1.copy()
    spoilt[7] = np.nan
    with pytest.raises(BadRowError, match="row 7"):
        model.learn(spoilt, X2, Y)
    result = model.learn(spoilt, X2, Y, start=8)
    assert (result.n_draws, result.stop_reason) == (39, "draw_budget")


@pytest.mark.parametrize("order", [slice(None), np.argsort(Y)], ids=["shuffled", "sorted"])
def test_the_budget_is_spread_over_the_stream(order):
    model = new(100)
    model.learn(X1[order], X2[order], Y[order])
    per_quarter = np.bincount(np.array(asked_ids(model)) // 250)
    assert np.abs(per_quarter - 25).max() <= 8
    assert accuracy(model, *TEST) > 0.98


@pytest.mark.parametrize(("rate", "expected"), [(0.02, 20), (None, 100), (0.5, 500), (1, 1000)])
def test_an_endless_stream_is_asked_about_at_the_rate(rate, expected):
    result = trained(10**9, rate=rate).result
    assert not result.done
    assert abs(result.n_labels - expected) <= 6


def test_the_budget_is_spent_though_most_questions_go_unanswered():
    model = new(40)
    answers = np.where(np.random.default_rng(0).random(1000) < 0.2, Y, np.nan)
    assert model.learn(X1, X2, answers).n_labels >= 38
    assert np.median(asked_ids(model)) < 650


def test_open_questions_hold_the_budget_and_a_skip_returns_it():
    model = new(5, rate=1)
    assert [question.id for question in ask_all(model, X1[:50], X2[:50])] == [0, 1, 2, 3, 4]
    model.skip(2)
    assert [question.id for question in ask_all(model, X1[50:], X2[50:])] == [50]


def test_answers_may_all_come_after_the_stream_in_any_order(tmp_path):
    model = new()
    questions = ask_all(model, X1, X2)
    assert (model.result.stop_reason, len(model.pending)) == ("draw_budget", 30)
    model.save(tmp_path / "model")
    model = cotrain.load(tmp_path / "model")
    for question in reversed(questions):
        model.tell(question.id, Y[question.index])
    assert model.result.stop_reason == "label_budget"
    assert accuracy(model, *TEST) > 0.98
    before = beliefs(model)
    model.refresh()
    assert beliefs(model) == before


def test_a_question_that_is_never_answered_does_not_hold_back_the_final_refresh():
    model = new()
    first = model.scan(X1, X2)
    assert model.learn(*STREAM, start=first.index + 1).done
    before = beliefs(model)
    model.refresh()
    assert (beliefs(model), model.pending) == (before, (first,))


def test_a_correction_costs_no_label_and_leaves_no_trace():
    right, mended = new(20, stream_length=20), new(20, stream_length=20)
    right.learn(X1[:20], X2[:20], Y[:20])
    mended.learn(X1[:20], X2[:20], np.r_[(Y[0] + 1) % 3, Y[1:20]])
    assert beliefs(mended) != beliefs(right)
    mended.tell(0, Y[0])
    assert [record.label for record in mended.result.history] == Y[:20].tolist()
    assert beliefs(mended) == beliefs(right)


def test_a_misspelt_correction_changes_nothing():
    model = trained()
    before = model.result, beliefs(model)
    with pytest.raises(ValueError, match="the classes are 0, 1, 2"):
        model.tell(0, "1")
    assert (model.result, beliefs(model)) == before


def test_labels_given_up_front_are_outside_the_budget_and_the_stream():
    model = new(10)
    model.teach(*clusters(40, seed=2))
    assert (model.result.n_labels, model.result.n_draws) == (0, 0)
    assert accuracy(model, *TEST) > 0.98
    result = model.learn(*STREAM)
    assert result.n_labels == 10
    assert "cold_start" not in {record.reason for record in result.history}


def test_teaching_in_pieces_leads_to_the_same_questions():
    whole, pieces = new(), new()
    whole.teach(X1[:200], X2[:200], Y[:200])
    for rows in np.split(np.arange(200), [1, 1, 150]):
        pieces.teach(X1[rows], X2[rows], pd.Series(Y[rows], index=rows))
    for model in whole, pieces:
        model.learn(*STREAM)
    assert (asked_ids(whole), beliefs(whole)) == (asked_ids(pieces), beliefs(pieces))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.teach(X1[:3], X2[:3], [0, 1, 7]), ValueError, "unknown label 7"),
        (lambda m: m.teach(X1[:3], X2[:3], [0, 1]), ValueError, "each of 3 rows"),
        (lambda m: m.teach(X1[:3], X2[:3], None), TypeError, "y must be"),
        (
            lambda m: m.teach(X1[:2], X2[:2] * [[1], [np.nan]], [0, 1]),
            BadRowError,
            "row 1 of view 2",
        ),
        (lambda m: m.observe(X1[:2] * [[1], [np.inf]], X2[:2]), BadRowError, "row 1 of view 1"),
        (lambda m: m.observe(X1[:, :5], X2), ValueError, "width of 12"),
        (lambda m: m.predict_proba(None, X2[:1] * np.nan), BadRowError, "view 2 .* NaN"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(call, error, message):
    model = trained()
    before = pickle.dumps(model)
    with pytest.raises(error, match=message):
        call(model)
    assert pickle.dumps(model) == before


def test_refreshing_and_observing_change_no_question():
    model = new()
    for rows in np.split(np.arange(1000), 4):
        model.learn(X1[rows], X2[rows], Y[rows])
        model.observe(*TEST[:2])
        model.refresh()
    assert model.result.n_draws == trained().result.n_draws
    assert asked_ids(model) == asked_ids(trained())


def test_next_refresh_follows_the_doubling_of_all_labels_up_to_the_budget():
    model, due = new(40), set()
    model.teach(X1[:3], X2[:3], Y[:3])
    model.learn(X1, X2, lambda question: due.add(model.next_refresh) or Y[question.index])
    assert sorted(due) == [5, 13, 29, 40]


def test_finish_ends_the_stream_and_can_drop_the_unlabeled_rows(tmp_path):
    sizes, outcomes = [], []
    for keep in True, False:
        model = trained(500, rate=0.02)
        assert model.finish(keep_unlabeled=keep).stop_reason == "draw_budget"
        assert model.scan(X1, X2) is None
        model.save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
        outcomes.append(beliefs(cotrain.load(tmp_path / "model")))
    assert outcomes[0] == outcomes[1]
    assert sizes[1] < sizes[0] / 5


def test_what_dropped_rows_taught_is_kept_until_a_label_comes():
    model = trained()
    model.finish(keep_unlabeled=False)
    before = beliefs(model)
    model.finish()
    model.refresh()
    model.teach(X1[:2], X2[:2], [None, None])
    assert beliefs(model) == before
    model.teach(X1[:2], X2[:2], Y[:2])
    assert beliefs(model) != before


def test_probabilities_are_even_before_any_label_and_then_agree_with_predict():
    np.testing.assert_allclose(new().predict_proba(X1[:2], X2[:2, :5]), np.full((2, 3), 1 / 3))
    model = BudgetedCoTraining(30, ["c", "a", "b"], 1000)
    model.learn(X1, X2, np.array(["a", "b", "c"])[Y])
    assert model.predict_proba(X1[:0], X2[:0]).shape == (0, 3)
    for views in (X1, X2), (X1, None), (None, X2):
        probabilities = model.predict_proba(*views)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert (np.take(model.classes, probabilities.argmax(axis=1)) == model.predict(*views)).all()


def test_the_bits_depend_on_neither_layout_nor_chunks_nor_build_nor_saving(tmp_path):
    A, B, y = topics(150, n_words=24, length=5)

    def run(A, B, size):
        model = BudgetedCoTraining(12, range(4), 150, max_unlabeled=40)
        for start in range(0, 150, size):
            model.learn(A[start : start + size], B[start : start + size], y[start : start + size])
            model.save(tmp_path / "model")
            model = cotrain.load(tmp_path / "model")
        return model.result, model.predict_proba(A, B).tolist()

    expected = run(A.toarray(), B.toarray(), 150)
    assert run(A, B.toarray().astype(np.float32), 11) == expected
    for build in kernels.available():
        with kernels.use(build):
            assert run(A, B, 64) == expected


def test_another_seed_asks_other_questions():
    assert asked_ids(trained(seed=1)) != asked_ids(trained(seed=2))


def test_the_sample_is_uniform_over_the_stream_and_of_the_size_asked_for():
    sample, ids = RowSample(500, key=3), np.arange(20_000.0)[:, np.newaxis]
    for start in range(0, 20_000, 100):
        sample.offer([ids[start : start + 100]], 100)
    kept = sample.views()[0].ravel()
    assert len(set(kept)) == 500
    assert stats.kstest(kept / 20_000, "uniform").pvalue > 0.01


def test_memory_does_not_grow_with_the_stream():
    chunk, peaks = topics(2000), []
    for n_chunks in 5, 50:
        model = BudgetedCoTraining(20, range(4), 2000 * n_chunks, max_unlabeled=1000)
        tracemalloc.start()
        for _ in range(n_chunks):
            model.learn(*chunk)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": -1}, "budget must be"),
        ({"budget": 0.5}, "budget must be"),
        ({"rate": 0}, "rate must lie"),
        ({"stream_length": -3}, "stream_length must be"),
        ({"rate": 0.1, "stream_length": 10}, "not both"),
        ({"max_unlabeled": -1}, "max_unlabeled must be"),
        ({"classes": range(1001)}, "number of classes must be from 2 to 1,000"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        BudgetedCoTraining(**{"budget": 5, "classes": ["a", "b"]} | options)


def test_views_too_wide_for_memory_are_refused_at_once():
    wide = sparse.csr_array((1, 2**30))
    with pytest.raises(ValueError, match="features times classes must be at most"):
        new().scan(wide, wide)
