"""What earlier releases pickled that no model file can hold."""

import pickle
from pathlib import Path

import pytest

OWN = sorted(Path(__file__).parent.glob("golden/version2/own/*.pickle"))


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
