"""`PoolCoTrainingClassifier`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import cotrain
from cotrain.sklearn import PoolCoTrainingClassifier as Classifier
from cotrain.tables import TableViews

RNG = np.random.default_rng(0)
WORDS = {"bug": ["crash", "error", "the", "app"], "billing": ["refund", "charge", "the", "app"]}
Y = RNG.choice(list(WORDS), 120)
COLUMNS = {
    "text": [" ".join(RNG.choice(WORDS[name], 8)) for name in Y],
    "city": RNG.choice(["Oslo", "Rome"], 120).tolist(),
    "hours": [None, *RNG.random(119).tolist()],
}
FRAME = pd.DataFrame(COLUMNS)


def letters(texts):
    return [[text.count(letter) for letter in "aefr"] for text in texts]


@parametrize_with_checks([Classifier(budget=19)])
def test_it_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("table", [FRAME, pl.DataFrame(COLUMNS), pa.table(COLUMNS), COLUMNS])
def test_it_is_the_pool_learner_on_the_views_of_any_kind_of_frame(table):
    features, classes = TableViews(), sorted(WORDS)
    views = features.fit_transform(FRAME)
    learner = cotrain.PoolCoTraining(views, classes, hints=features.hints(classes))
    learner.learn(Y, 12)
    classifier = Classifier(12).fit(table, Y)
    assert classifier.queried_indices_.tolist() == list(learner.answers)
    np.testing.assert_allclose(classifier.predict_proba(table), learner.predict_proba())
    with pytest.raises(ValueError, match="hours"):
        classifier.predict(FRAME.drop(columns="hours"))


@pytest.mark.parametrize("table", [COLUMNS["text"], FRAME["text"], FRAME.to_numpy()])
def test_it_takes_texts_and_arrays_in_a_pipeline(table):
    assert cross_val_score(make_pipeline(Classifier(12)), table, Y, cv=2).min() > 0.85


def test_it_reads_only_the_labels_that_it_asks_for_and_none_that_is_missing():
    y = np.where(np.arange(120) % 3, Y, "?")
    classifier = Classifier(12, missing_label="?").fit(FRAME, y)
    asked = np.isin(np.arange(120), classifier.queried_indices_)
    assert np.count_nonzero(y[asked] != "?") == 12
    other = Classifier(12, missing_label="?").fit(FRAME, np.where(asked | (y == "?"), y, "bug"))
    assert (other.predict_proba(FRAME) == classifier.predict_proba(FRAME)).all()


def test_it_saves_and_pickles(tmp_path):
    classifier = Classifier(60).fit(FRAME, Y)
    classifier.save(tmp_path / "model")
    loaded = cotrain.load(tmp_path / "model")
    assert (loaded.predict_proba(FRAME) == classifier.predict_proba(FRAME)).all()
    assert loaded.estimated_accuracy_ > 0.9
    classifier = Classifier(12, letters).fit(FRAME, Y)
    loaded = pickle.loads(pickle.dumps(classifier))
    assert (loaded.predict_proba(FRAME) == classifier.predict_proba(FRAME)).all()


def test_a_wide_array_is_taken_for_ready_features():
    X = RNG.normal(size=(120, 101)) + (Y == "bug")[:, np.newaxis]
    classifier = Classifier(12).fit(X, Y)
    assert (classifier.features_, classifier.score(X, Y)) == (None, 1)
