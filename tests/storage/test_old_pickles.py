"""What earlier releases pickled that no model file can hold."""

import pickle
from pathlib import Path

import pytest

import cotrain

FOLDER = Path(__file__).parent / "golden/version2/own"
OWN = sorted(FOLDER.glob("*.pickle"))


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_its_model_opens_outside_it_too():
    path = Path(__file__).parent / "golden/version1/estimator/with-its-model.pickle"
    estimator, model, X, predictions = pickle.loads(path.read_bytes())
    assert model is estimator.model_
    assert model.predict(*estimator.split_views(X)).tolist() == predictions


@pytest.mark.parametrize("path", OWN, ids=lambda path: path.stem)
def test_a_model_with_a_users_own_classes_or_functions_opens_and_goes_on(path):
    old, result, X, y, predictions = pickle.loads(path.read_bytes())
    if type(old).__module__ != "cotrain":  # a subclass keeps every attribute
        assert old.note == "mine"
    for model in pickle.loads(pickle.dumps(old)), old:
        now = model.result
        assert (now.history, now.progress) == (result.history, result.progress)
        assert model.predict(X, X).tolist() == predictions
        assert model.learn(2 * X, 2 * X, y).n_draws == 2 * len(y)


@pytest.mark.parametrize("name", ["own-belief", "own-centre", "stored-belief", "stored-centre"])
def test_a_subclass_of_a_learner_with_a_matrix_learns_on(name):
    model, _, X, _, _ = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    learners = [model.learners[0]]
    if name.startswith("stored"):
        learners.append(cotrain.load(FOLDER / f"{name}.cotrain").learners[0])
    for learner in learners:
        before = learner.weights.copy()
        row = X[0] - before * (X[0] @ before) / (before @ before) + 1e-3 * before
        learner.update(row, -1)
        assert learner.predict([row]).tolist() == [-1]


def test_a_subclass_of_review_opens_and_finishes():
    review, history, max_wrong, labels, truth = pickle.loads((FOLDER / "review.pkl").read_bytes())
    assert (review.note, review.labels.tolist()) == ("mine", labels)
    assert (review.result.history, review.result.max_wrong) == (history, max_wrong)
    assert review.run(truth).done
