"""Trees, calibration, the estimate of accuracy, finding, and many classes."""

import copy
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from scipy import optimize, sparse, special

import cotrain
from cotrain import PoolCoTraining
from cotrain.algorithms._budget.pool import finder, linear, trees
from cotrain.algorithms._budget.pool.calibration import Prior, weigh
from cotrain.tables import TableViews
from tests.algorithms.pool.data import documents, ids, trained


def parity(n_rows, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 3))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


def vague_documents(n_rows):
    """Texts with many rare words, of which few tell the class."""
    rng = np.random.default_rng(0)
    y, words = rng.integers(3, size=n_rows), rng.integers(900, size=(n_rows, 12))
    words = np.where(rng.random(words.shape) < 0.3, words - words % 3 + y[:, np.newaxis], words)
    parts = np.ones(words.size), words.ravel(), np.arange(0, words.size + 1, 12)
    return sparse.csr_matrix(parts), y


@pytest.mark.parametrize("beside_words", [False, True])
def test_trees_learn_what_no_line_can(beside_words):
    X, y = parity(700)
    views = [X, documents(700)[0][0]][: 1 + beside_words]
    labels = np.where(np.arange(700) < 200, y, np.nan)
    blended, alone = (PoolCoTraining(views, [0, 1], labels=labels, blend=b) for b in (True, False))
    assert np.mean(blended.predict() == y) > 0.9 > 0.7 > np.mean(alone.predict() == y)
    assert (blended.predict_proba().argmax(axis=1) == blended.predict()).all()


def test_trees_do_not_spoil_what_a_line_learns():
    X = np.random.default_rng(0).normal(size=(1000, 12))
    y = (X.sum(axis=1) > 0).astype(int)
    blended, alone = (
        np.mean(trained(([X], y), 100, blend=b).predict() == y) for b in (True, False)
    )
    assert blended > alone - 0.015


def test_texts_of_few_words_need_no_trees():
    views = TableViews(kinds={"text": "text"}).fit_transform(
        {
            "text": [
                "a pump is working well after repairs",
                "fans hum, yet motors rattle, belts slip, gears grind, valves leak",
            ]
            * 20
        }
    )
    labels = [0, 1] * 20
    with mock.patch.object(trees, "grow", side_effect=AssertionError):
        assert PoolCoTraining(views, [0, 1], labels=labels).predict().tolist() == labels


def test_saved_trees_predict_without_scikit_learn(tmp_path):
    X, y = parity(200)
    PoolCoTraining([X], [0, 1], labels=y).predictor().save(tmp_path / "model")
    program = (
        "import sys, cotrain, numpy\n"
        "corners = numpy.array([[.5, .5, 0], [.5, -.5, 0], [-.5, .5, 0], [-.5, -.5, 0]])\n"
        "print(cotrain.load(sys.argv[1]).predict(corners), 'sklearn' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"])
    assert printed.strip() == b"[1 0 0 1] False"


def test_the_weights_are_the_likeliest_ones_within_their_bounds():
    rng = np.random.default_rng(0)
    scores = 3 * rng.normal(size=(3, 200, 4))
    labels = (0.4 * scores[0] + 2 * scores[1] - scores[2] + rng.gumbel(size=(200, 4))).argmax(1)

    def loss(weights):
        chances = special.log_softmax(np.tensordot(weights, scores, 1), axis=1)
        return np.square((weights - 1) / 2).sum() / 2 - chances[np.arange(200), labels].sum()

    best = optimize.minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    np.testing.assert_allclose(weigh(scores, labels, [Prior(1, 2, 0)] * 3), best, atol=2e-3)


@pytest.mark.parametrize("n_answers", [100, 450])
def test_confidence_and_the_estimate_describe_new_rows(n_answers):
    """With 450 answers, the open rows are the easiest quarter of the pool.

    The tolerance is two standard errors of an accuracy that is measured on so many rows.
    """
    X, y = vague_documents(3000)
    model = trained(([X[:600]], y[:600]), 0)
    while model.result.n_labels < n_answers:
        for row in ids(model.ask(25)):
            model.tell(row, y[row])
    chances = model.predict_proba([X[600:]])
    accuracy = np.mean(chances.argmax(axis=1) == y[600:])
    assert 0.4 < accuracy < 0.9
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=1 / np.sqrt(n_answers))
    assert model.estimate_accuracy() == pytest.approx(accuracy, abs=1 / np.sqrt(n_answers))


@pytest.mark.parametrize("values_a_part", [2**22, 2**12])
def test_find_soon_has_most_of_a_rare_class_and_resumes(values_a_part, monkeypatch):
    monkeypatch.setattr(finder, "_VALUES_A_PART", values_a_part)
    monkeypatch.setattr(finder, "_BEST_A_PART", 30)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 10)), np.arange(1500) < 30
    X[y, :3] += 2.2
    model = PoolCoTraining([X], [False, True], labels=[True, *[None] * 1499])
    for _ in range(12):
        for row in ids(model.ask(5, find=True)):
            model.tell(row, y[row])
    assert sum(model.answers.values()) >= 24
    assert copy.deepcopy(model).ask(5, find=True) == model.ask(5, find=True)


def test_find_looks_in_a_cluster_of_its_own_for_a_first_member():
    X, y = np.random.default_rng(0).normal(size=(1000, 10)), np.arange(1000) >= 970
    X[y, 0] += 9
    model = PoolCoTraining([X], [False, True], labels=[False] * 3 + [None] * 997)
    assert y[ids(model.ask(8, find=True))].any()


def test_many_classes_of_many_words_fit_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(linear, "_MOST_WEIGHTS", 2**16)
    (words, _), y = documents(300)
    wide = sparse.hstack([words, sparse.eye(300, 2**17) / 10], "csr")
    model = PoolCoTraining([wide], range(100), labels=np.where(np.arange(300) < 40, y, np.nan))
    tracemalloc.start()
    predicted, peak = model.predict(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(predicted == y) > 0.8
    assert peak < 2**17 * 100 * 8 / 5  # a fifth of one matrix of all weights


def test_too_many_weights_are_refused_before_the_first_question():
    with pytest.raises(ValueError, match="features times classes"):
        PoolCoTraining([sparse.eye(3, 2**18).tocsr()], range(1000))


@pytest.mark.parametrize("batch", [1, 10])
def test_trees_ask_about_a_boundary_far_from_the_line(batch):
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    y, counts = ((X[:, 0] > 0) & (X.sum(axis=1) < 1.4)).astype(int), []
    for blend in True, False:
        labels = np.where(np.arange(2000) < 300, y, np.nan)
        model = PoolCoTraining([X], [0, 1], labels=labels, blend=blend)
        for _ in range(60 // batch):
            for row in ids(model.ask(batch)):
                model.tell(row, y[row])
        assert len(model.answers) == 360
        counts.append(np.count_nonzero(X[list(model.answers)[300:], 0] > 0.5))
    assert counts[0] >= 3 + counts[1]


def test_the_questions_of_trees_follow_corrections_and_resume():
    X, y = parity(400)
    model = trained(([X], y), 104)
    for row in list(model.answers)[:30]:
        model.tell(row, 1 - y[row])
    assert copy.deepcopy(model).ask(6) == model.ask(6)
    model.add_class(2)
    assert copy.deepcopy(model).ask(6) == model.ask(6)
    assert len(set(ids(model.ask(400)))) == 400 - 104 - 12


@pytest.mark.parametrize("part", ["roots", "nodes", "thresholds", "starts", "labels", "shares"])
def test_trees_survive_saving_and_edited_ones_predict_or_raise(part, tmp_path):
    X, y = parity(60)
    model = PoolCoTraining([X], [0, 1], labels=y)
    for saved in model, model.predictor():
        saved.save(tmp_path / "model")
        loaded = cotrain.load(tmp_path / "model")
        assert (loaded.predict_proba([X]) == model.predict_proba([X])).all()
    forest, n_refused = loaded._fit.trees.forest, 0
    array = getattr(forest, part)
    filled = (np.full_like(array, value) for value in (-1, 0, 1, 2**31 - 1))
    for edited in *filled, array[::-1].copy(), array[:-1], array.astype(np.int8), array[None]:
        try:
            votes = replace(forest, **{part: edited}).votes(X.astype(np.float32), 2)
        except (TypeError, ValueError):
            n_refused += 1
        else:
            assert votes.shape == (60, 2)
    assert n_refused >= 2
