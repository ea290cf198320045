import copy
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cotrain
from cotrain import ContentionSampling, Reduction, kernels, learners, problems, simulate

PROBLEM = problems.Boolean("decision-list", size=4)
X1, X2, y = POOL = PROBLEM.sample(1500, seed=1)


def new(**options):
    return ContentionSampling(learners.DecisionList(), **{"batch_size": 5} | options)


def outcome(model):
    return model.result, model.pending, [str(learner) for learner in model.learners]


def run(*pool, **options):
    model = new(**options)
    model.learn(*(pool or POOL))
    return outcome(model)


def ids(result):
    return [record.id for record in result.history]


def ask_batch(model):
    return list(iter(lambda: model.scan(X1, X2), None))


@pytest.mark.parametrize(
    ("learner", "problem"),
    [
        (learners.DecisionList(), PROBLEM),
        (learners.Perceptron(), problems.Halfspaces(6, margin=0.1)),
        (learners.AnalyticCenter(), problems.Halfspaces(6)),
    ],
    ids=repr,
)
def test_each_batch_is_of_contention_points_of_a_pair_that_fits_the_labels(learner, problem):
    X1, X2, y = problem.sample(1500)
    model, known = ContentionSampling(learner, batch_size=5, n_rounds=99), []
    while batch := list(iter(lambda: model.scan(X1, X2), None)):
        signs1, signs2 = model.predict(X1, None), model.predict(None, X2)
        contested = np.flatnonzero(signs1 != signs2) if known else range(len(y))
        assert signs1[known].tolist() == signs2[known].tolist() == y[known].tolist()
        assert len(batch) == min(5, len(contested))
        for question in batch:
            assert question.id == question.index in contested
            model.tell(question.id, y[question.index])
            known.append(question.id)
    result = model.result
    assert (result.stop_reason, result.n_draws, result.epsilon) == ("pool_exhausted", 1500, None)
    assert cotrain.estimate_disagreement(model, X1, X2).rate == 0
    assert [record.reason for record in result.history[4:6]] == ["initial", "disagreement"]


def test_the_theorem_gives_the_published_sizes():
    model = ContentionSampling.from_theorem(learners.Intervals(), epsilon=1e-4, vc_dimension=2)
    assert (model._n_rounds, model._batch_size) == (16, 608)


def test_a_rare_class_defeats_it_but_not_the_reduction():
    # A first batch of 608 rows misses a class of this mass with probability 0.61.
    failures = np.zeros(2, int)
    for seed in range(12):
        problem, learner = problems.Intervals(seed=seed, positive_rate=8e-4), learners.Intervals()
        baseline = ContentionSampling.from_theorem(learner, epsilon=1e-4, vc_dimension=2, seed=seed)
        certified = Reduction(learner, epsilon=1e-4, independence=1)
        failures += [simulate(model, problem, seed).error > 1e-4 for model in (baseline, certified)]
    assert failures[0] >= 5
    assert failures[1] == 0


def test_the_loop_of_a_stream_works_and_makes_the_same_run():
    model, start = new(), 0
    while question := model.scan(X1, X2, start):
        model.tell(question.id, y[question.index])
        start = question.index + 1
    assert outcome(model) == run()
    assert model.scan(X1, X2) is None


def test_the_order_of_a_batchs_answers_does_not_matter():
    model = new()
    while batch := ask_batch(model):
        for question in reversed(batch):
            model.tell(question.id, y[question.index])
    result, _, formulas = run()
    assert (sorted(ids(model.result)), outcome(model)[2]) == (sorted(ids(result)), formulas)


def test_the_seed_alone_picks_the_rows():
    assert run(seed=1) == run(seed=1) != run(seed=2)


@pytest.mark.parametrize("build", kernels.available())
def test_the_build_does_not_matter(build):
    expected = run(max_draws=300)
    with kernels.use(build):
        assert run(max_draws=300) == expected


@pytest.mark.parametrize(
    "wrap", [np.ndarray.tolist, np.asfortranarray, sparse.coo_array, pd.DataFrame]
)
def test_any_container_gives_the_same_run(wrap):
    assert run(wrap(X1), wrap(X2), pd.Series(y, index=range(len(y), 0, -1))) == run()


def test_any_two_names_give_the_same_run_and_other_labels_are_not_read():
    expected = run()[0]
    names = np.full(len(y), "secret")
    names[ids(expected)] = np.where(y[ids(expected)] > 0, "ham", "spam")
    model = new(classes=("spam", "ham"))
    assert ids(model.learn(X1, X2, names)) == ids(expected)
    assert set(model.predict(X1, X2)) == {"spam", "ham"}


@pytest.mark.parametrize("way", ["save", "pickle", "copy"])
def test_a_copy_made_at_any_point_goes_on_alike(way, tmp_path):
    def clone(model):
        if way != "save":
            return copy.copy(model) if way == "copy" else pickle.loads(pickle.dumps(model))
        model.save(tmp_path / "model")
        return cotrain.load(tmp_path / "model")

    model = clone(new(n_rounds=2))
    while question := model.scan(X1, X2):
        model = clone(model)
        model.tell(question.id, y[question.index])
        model = clone(model)
    assert outcome(clone(model)) == run(n_rounds=2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"n_rounds": 0}, ("label_budget", 5, 1500)),
        ({"n_rounds": 2, "max_draws": 700}, ("label_budget", 15, 700)),
        ({"max_labels": 7}, ("label_budget", 7, 1500)),
        ({"max_labels": 0}, ("label_budget", 0, 0)),
        ({"max_draws": 3}, ("pool_exhausted", 3, 3)),
        ({"max_draws": 0}, ("draw_budget", 0, 0)),
    ],
    ids=str,
)
def test_budgets_stop_it_exactly_and_the_last_labels_are_learnt(options, expected):
    model = new(**options)
    result = model.learn(*POOL)
    assert (result.stop_reason, result.n_labels, result.n_draws) == expected
    np.testing.assert_array_equal(model.predict(X1, X2)[ids(result)], y[ids(result)])


@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_a_skipped_row_is_replaced_and_never_asked_again(share):
    has_label, asked = np.random.default_rng(0).random(len(y)) < share, []

    def oracle(question):
        asked.append(question.id)
        return y[question.index] if has_label[question.index] else None

    model = new()
    result = model.learn(X1, X2, oracle)
    assert (result.done, model.pending, len(set(asked))) == (True, (), len(asked))
    assert sum(record.reason == "initial" for record in result.history) == (5 if share else 0)
    np.testing.assert_array_equal(model.predict(X1, X2)[ids(result)], y[ids(result)])


BAD_CALLS = {
    "it had 1,500 rows, got 1,499": lambda model: model.scan(X1[1:], X2[1:]),
    r"row \d+ has changed": lambda model: model.learn(1 - X1, X2, y),
    "width": lambda model: model.learn(X1[:, 1:], X2, y),
    "a label for each": lambda model: model.learn(X1, X2, y[1:]),
    "classes are -1, 1": lambda model: model.tell(model.pending[0].id, "yes"),
    "99999": lambda model: model.skip(99999),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_a_call_that_raises_names_the_cause_and_changes_nothing(message):
    model = new()
    model.scan(X1, X2)
    with pytest.raises(ValueError, match=message):
        BAD_CALLS[message](model)
    model.learn(*POOL)
    assert outcome(model) == run()


def test_a_bad_row_is_named_before_any_label_is_bought():
    model, broken = new(), X2.astype(float)
    broken[900, 3] = np.nan
    assert model.learn([], [], []).n_draws == 0
    with pytest.raises(ValueError, match=r"row 900 of view 2 \(X2\) holds NaN; mend it"):
        model.learn(X1, broken, y)
    model.learn(*POOL)
    assert outcome(model) == run()


def test_an_empty_chunk_leaves_open_questions_open():
    model = new()
    question = model.scan(X1, X2)
    assert (model.learn(X1[:0], X2[:0], y[:0]).n_labels, model.pending) == (0, (question,))


def test_a_broken_sparse_pool_is_refused_before_open_questions_are_answered():
    model, broken = new(), sparse.csr_array(X1)
    broken.indices[-1] = X1.shape[1]
    question = model.scan(X1, X2)
    with pytest.raises(ValueError, match="broken sparse matrix"):
        model.learn(broken, X2, y)
    assert model.pending == (question,)


def test_a_sparse_view_of_either_index_width_may_go_with_a_dense_one():
    wide = sparse.csr_array(X1)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert run(wide, X2.view(np.matrix), y) == run(sparse.csr_matrix(X1), X2, y) == run()


def test_predicting_in_mid_run_changes_nothing_and_no_global_generator_is_touched():
    model, before = new(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    def oracle(question):
        model.predict(np.zeros_like(X1[:1]), X2[:1])
        return y[question.index]

    model.learn(X1, X2, oracle)
    assert outcome(model) == run()
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_the_question_that_ctrl_c_left_open_is_asked_again():
    def impatient(question):
        raise KeyboardInterrupt

    model = new()
    with pytest.raises(KeyboardInterrupt):
        model.learn(X1, X2, impatient)
    model.learn(*POOL)
    assert outcome(model) == run()


def test_ctrl_c_while_a_question_is_made_leaves_a_model_that_loads(monkeypatch, tmp_path):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    model = new()
    with monkeypatch.context() as patch:
        patch.setattr(cotrain.Question, "__init__", interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.scan(X1, X2)
    model.save(tmp_path / "model")
    assert cotrain.load(tmp_path / "model").learn(*POOL) == run()[0]


def test_threads_may_answer_one_batch():
    model = new(batch_size=40)
    batch = ask_batch(model)
    threads = [threading.Thread(target=model.tell, args=(q.id, y[q.index])) for q in batch]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    model.learn(*POOL)
    assert outcome(model)[2] == run(batch_size=40)[2]


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        (learners.DecisionList(), "not_realizable"),
        (learners.AnalyticCenter(), "not_realizable"),
        (learners.Perceptron(), "label_budget"),
    ],
    ids=repr,
)
def test_random_labels_end_the_run(learner, reason):
    noise = np.random.default_rng(0).choice([-1, 1], len(y))
    model = ContentionSampling(learner, batch_size=60, n_rounds=1)
    assert model.learn(X1, X2, noise).stop_reason == reason


def test_simulate_labels_a_pool_of_the_streams_first_rows():
    model = new(max_draws=1500)
    result = simulate(model, PROBLEM, seed=1, track_error=True)
    assert ids(result) == ids(run()[0])
    assert result.history[0].error > result.history[-1].error == result.error
    with pytest.raises(ValueError, match="skip_ahead cannot be exact"):
        simulate(new(), PROBLEM, skip_ahead=True)


def test_simulate_draws_a_pool_from_a_users_sparse_problem_but_not_an_endless_one():
    class Sparse:
        def sample(self, n, seed):
            X1, X2, y = PROBLEM.sample(n, seed)
            return sparse.csr_array(X1), X2, y

    result = simulate(new(max_draws=5000, batch_size=20), Sparse())
    assert (result.stop_reason, result.n_draws) == ("pool_exhausted", 5000)
    assert result.error < 0.01
    with pytest.raises(ValueError, match="the pool's size, must be from 1 to"):
        simulate(new(max_draws=10**12), PROBLEM)


def test_more_than_two_classes_are_refused():
    with pytest.raises(ValueError, match="two values"):
        new(classes=(0, 1, 2))
