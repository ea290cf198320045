import pickle

import pytest

from cotrain import ContentionSampling, Reduction
from tests.conformance.case import all_cases

CASES = [case for case in all_cases() if isinstance(case.new(), Reduction)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("algorithm", ["stream", "pool"])
def test_trained_learners_are_a_warm_start_and_are_not_changed(case, algorithm):
    (X1, X2, y), first = case.data, case.new()
    first.learn(X1, X2, y)
    trained = first.learners
    before = pickle.dumps(trained)
    if algorithm == "stream":
        model = Reduction(*trained, epsilon=0.05, independence=1, noise=0, check_promise=False)
    else:
        model = ContentionSampling(*trained)
    for views in (X1, None), (None, X2):
        assert (model.predict(*views) == first.predict(*views)).all()
    assert model.learn(X1[::-1], X2[::-1], y[::-1]).stop_reason in ("certified", "pool_exhausted")
    assert (model.predict(X1, X2) != y).mean() <= 0.05
    assert pickle.dumps(trained) == before
