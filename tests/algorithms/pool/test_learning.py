"""What the model learns, and the parts that a caller can replace."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import cotrain
from cotrain import PoolCoTraining
from tests.algorithms.pool.data import blobs, documents, ids, mixed, trained


def test_unlabeled_rows_beat_a_regression_on_the_same_answers():
    views, y = documents(1000)
    model = trained((views, y), 25)
    X, rows = sparse.hstack(views, "csr"), list(model.answers)
    plain = LogisticRegression(C=10).fit(X[rows], y[rows]).score(X, y)
    assert np.mean(model.predict() == y) > max(0.95, plain + 0.05)


@pytest.mark.parametrize("strategy", ["varied", "gap"])
def test_chosen_rows_beat_random_ones(strategy):
    X = np.random.default_rng(0).normal(size=(3000, 10))
    y = (X.sum(axis=1) > 1).astype(int)
    ours, random = (
        np.mean(trained(([X], y), 80, strategy=each).predict() != y)
        for each in (strategy, "random")
    )
    assert ours < 0.7 * random


@pytest.mark.parametrize("widths", [[6], [200], [20, 12, 9, 4]])
def test_it_predicts_new_rows_from_any_number_of_views(widths):
    views, y = blobs(900, widths=widths, distance=5)
    model = trained(([X[:600] for X in views], y[:600]), 40)
    assert np.mean(model.predict([X[600:] for X in views]) == y[600:]) > 0.93
    assert model.predict_proba([X[:0] for X in views]).shape == (0, 3)


def test_the_units_of_a_column_do_not_matter_much():
    (X,), y = blobs(widths=[12], distance=4)
    X[:, 5:8] = X[:, 5:8] * 1e6 + 1e12
    assert np.mean(trained(([X], y), 30).predict() == y) > 0.93


def test_a_view_may_be_missing_or_in_another_layout():
    views, y = blobs(widths=[20, 12, 9])
    model = trained((views, y))
    for given in [views[0], None, None], [views[0], None, views[2]]:
        assert np.mean(model.predict(given) == y) > 0.9
    assert (model.predict_proba(list(map(sparse.coo_matrix, views))) == model.predict_proba()).all()


def test_hints_stand_in_until_their_class_has_three_answers():
    views, y = blobs()
    hints = [3 * np.eye(3, X.shape[1]) for X in views]
    with pytest.raises(RuntimeError, match="nothing to predict from"):
        PoolCoTraining(views, range(3), hints=[0 * X for X in hints]).predict()
    assert np.mean(PoolCoTraining(views, range(3), hints=hints).predict() == y) > 0.95

    labels = [*y[:20], *[None] * 280]
    misled = PoolCoTraining(views, range(3), hints=[X[::-1] for X in hints], labels=labels)
    plain = PoolCoTraining(views, range(3), labels=labels)
    assert (misled.predict_proba() == plain.predict_proba()).all()


def test_one_example_finds_a_rare_class_anywhere_in_a_large_pool():
    rng = np.random.default_rng(0)
    X, rare = rng.normal(size=(40_000, 16)), rng.choice(40_000, 12, replace=False)
    X[rare, :4] += 6
    model = PoolCoTraining([X], ["usual", "rare"])
    model.add_examples([[[6] * 4 + [0] * 12]], ["rare"])
    assert len(set(ids(model.ask(12, find="rare"))) & set(rare)) >= 11
    assert model.result.n_labels == 0


def test_a_thousand_classes():
    centres = np.random.default_rng(0).normal(size=(1000, 12))
    model = PoolCoTraining([centres[:50] + 0.01], range(1000), hints=[centres])
    assert np.mean([row in model.likely_classes(row)[:5] for row in range(50)]) > 0.9
    assert len(model.ask(3)) == 3


def test_flipped_answers_are_the_first_suspects():
    views, y = documents()
    labels = np.where(np.arange(300) < 80, y, np.nan)
    labels[:5] = (y[:5] + 1) % 3
    assert sorted(PoolCoTraining(views, range(3), labels=labels).suspects(5)) == [0, 1, 2, 3, 4]
    assert PoolCoTraining(views, range(3)).suspects(5) == []


def test_a_predictor_is_saved_without_the_pool(tmp_path):
    views, _ = data = mixed(2000)
    model = trained(data)
    model.predictor().save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < views[1].nbytes / 5
    loaded = cotrain.load(tmp_path / "small")
    assert (loaded.predict_proba(views) == model.predict_proba()).all()


def test_a_forest_learns_what_no_line_can(tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.where(X[:, 0] * X[:, 1] > 0, "same", "different")
    forest = RandomForestClassifier(8)
    model = PoolCoTraining([X[:, :1], X[:, 1:]], ["unseen", "same", "different"], estimator=forest)
    for _ in range(8):
        for row in ids(model.ask(15)):
            model.tell(row, y[row])
    assert np.mean(model.predict() == y) > 0.85
    assert not hasattr(forest, "classes_")
    assert pickle.loads(pickle.dumps(model)).ask(3) == model.ask(3)
    with pytest.raises(TypeError, match="pickle"):
        model.save(tmp_path / "model")


def test_a_function_of_the_probabilities_chooses():
    views, y = blobs()
    labels = [*y[:20], *[None] * 280]
    model = PoolCoTraining(views, range(3), labels=labels, strategy=lambda p: p[:, 2])
    assert set(y[ids(model.ask(20))]) == {2}
    for bad in lambda p: p, lambda p: p[:, 0] * np.nan:
        with pytest.raises(ValueError, match="a number for each of the 280 rows"):
            PoolCoTraining(views, range(3), labels=labels, strategy=bad).ask()


def test_disagreement_asks_where_the_views_conflict():
    views, y = blobs(distance=8)
    odd = np.flatnonzero(y == 0)[-6:]
    views[1][odd] = views[1][y == 1][:6]
    model = PoolCoTraining(
        views, range(3), labels=[*y[:30], *[None] * 270], strategy="disagreement"
    )
    assert set(ids(model.ask(6))) == set(odd)


def test_a_rare_class_of_a_table_is_not_neglected():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 8))
    y = (X[:, 0] + rng.normal(size=6000) > 1.8).astype(int)  # a tenth, and hard to tell
    model = trained(([X], y), 200)
    rows = list(model.answers)
    ours, plain = model.predict(), LogisticRegression().fit(X[rows], y[rows]).predict(X)
    assert f1_score(y, ours, average="macro") > f1_score(y, plain, average="macro") + 0.02
    assert np.mean(ours == y) > np.mean(plain == y) - 0.01


@pytest.mark.parametrize(("useful", "least_lead"), [("words", 0.05), ("columns", -0.02)])
def test_words_beside_columns_are_fitted_as_suits_the_useful_view(useful, least_lead):
    (words, _), topics = documents(1000)
    columns = np.random.default_rng(1).normal(size=(1000, 8))
    y = topics if useful == "words" else (columns[:, 0] > 0.5).astype(int)
    model, X = trained(([words, columns], y), 80), sparse.hstack([words, columns], "csr") / 3
    rows = list(model.answers)
    plain = LogisticRegression(C=10).fit(X[rows], y[rows]).score(X, y)
    assert np.mean(model.predict() == y) > plain + least_lead


@pytest.mark.parametrize("distance", [0.7, 1.2, 3])
def test_the_estimate_follows_the_true_accuracy(distance):
    views, y = blobs(1000, widths=[40, 40], distance=distance)
    model = trained((views, y), 49)
    assert model.estimate_accuracy() is None
    model.learn(y, 120)
    assert model.estimate_accuracy() == pytest.approx(np.mean(model.predict() == y), abs=0.1)
