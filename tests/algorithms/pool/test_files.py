"""Files of earlier releases."""

import json
from pathlib import Path

import numpy as np
import pytest

import cotrain
from tests.algorithms.pool.data import ids, mixed

SAMPLES = Path(__file__).parent / "samples"


def test_the_sample_files_go_on():
    model, predictor = (
        cotrain.load(SAMPLES / f"{name}.cotrain") for name in ("model", "predictor")
    )
    record = json.loads((SAMPLES / "run.json").read_text())
    views, y = mixed(40)
    assert [list(pair) for pair in model.answers.items()] == record["answers"]
    assert ids(model.pending) == record["pending"]
    np.testing.assert_allclose(predictor.predict_proba(views)[:3], record["probabilities"])
    assert model.learn(y, 20).n_labels == 20
    assert np.mean(model.predict() == y) > 0.9


@pytest.mark.parametrize("name", ["table-0.2", "trees"])
def test_a_saved_model_of_a_table_predicts_as_it_did(name):
    X = np.random.default_rng(1).uniform(-1, 1, (60, 3))
    expected = json.loads((SAMPLES / "tables.json").read_text())[name]
    assert "".join(map(str, cotrain.load(SAMPLES / f"{name}.cotrain").predict(X))) == expected
