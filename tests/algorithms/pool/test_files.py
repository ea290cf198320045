"""Files of earlier releases."""

import json
from pathlib import Path

import numpy as np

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
