"""Files that a release wrote keep opening."""

import json
from pathlib import Path

import pytest

import cotrain
import tests.storage.own_classes  # noqa: F401  (some samples hold these classes)

TESTS = Path(__file__).parent.parent
SAMPLES = sorted(TESTS.glob("storage/version*/*.cotrain"))


def observed(model, rows):
    """What a caller sees of a model, as JSON."""
    result = model.result
    seen = {
        "kind": type(model).__name__,
        "n_draws": result.n_draws,
        "history": [[record.id, record.label, record.reason] for record in result.history],
        "pending": [[question.id, question.index] for question in model.pending],
    }
    if rows:
        X1, X2 = rows
        seen["predictions"] = [model.predict(*pair).tolist() for pair in [(X1, X2), (None, X2)]]
    return seen


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_sample_opens_whole_and_goes_on(path):
    facts, model = json.loads(path.with_suffix(".json").read_text()), cotrain.load(path)
    assert observed(model, facts["rows"]) == facts["seen"]
    model.tell(model.pending[0].id, facts["label"])
    assert model.result.n_labels == len(facts["seen"]["history"]) + 1
    assert model.result.stop_reason != "not_realizable"


def test_every_sample_opens():
    for path in TESTS.glob("**/*.cotrain"):
        assert cotrain.load(path).save
