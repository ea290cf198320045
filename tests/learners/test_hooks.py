"""A subclass's override of a documented hook always runs, whichever learner it extends."""

from collections import Counter
from copy import copy

import numpy as np
import pytest
from scipy import sparse

from cotrain import Reduction, learners, problems, simulate
from tests.conformance.case import all_cases

CASES = [case for case in all_cases() if isinstance(case.new(), Reduction)]
HOOKS = ["_start", "_decision_function", "_partial_fit"]


def watched(learner, hook, calls):
    """Turn a learner into one of a subclass whose hook counts its calls and passes them on."""

    def override(self, *arguments):
        calls[hook] += 1
        return getattr(super(subclass, self), hook)(*arguments)

    subclass = type("Watched", (type(learner),), {hook: override, "__module__": __name__})
    learner = copy(learner)
    learner.__class__ = subclass
    return learner


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_an_override_that_calls_super_runs_and_leaves_the_run_as_it_was(case, hook):
    calls, model = Counter(), case.new()
    terms = {"epsilon": model.epsilon, "independence": 1, "noise": model.noise, "max_labels": 30}
    stock = Reduction(*model.learners, **terms)
    mine = Reduction(*(watched(each, hook, calls) for each in model.learners), **terms)
    assert mine.learn(*case.data) == stock.learn(*case.data)
    assert calls[hook] >= 2


class Contrary(learners.Perceptron):
    def _decision_function(self, X):
        return -super()._decision_function(X)


def test_no_kernel_predicts_in_place_of_an_override():
    problem, learner = problems.Halfspaces(dim=4, margin=0.2), Contrary()
    learner.weights = problem.target
    X1, X2, y = problem.sample(50)
    model = Reduction(learner, epsilon=0.1, independence=1, max_draws=0)
    assert model.predict(X1, X2).tolist() == learner.predict(X1).tolist() == (-y).tolist()
    assert np.sign(learner.decision_function(X1)).tolist() == (-y).tolist()
    assert simulate(model, problem).error == 1


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_no_kernel_learns_in_place_of_an_override(convert):
    class Doubling(learners.Perceptron):
        def _partial_fit(self, X, y):
            super()._partial_fit(2 * X, y)

    learner = Doubling()
    learner.update(convert([[1.0, 3.0]]), 1)
    assert learner.weights.tolist() == [2, 6]


def test_by_default_no_row_is_skipped_past_an_override_of_advance():
    class Counting(Reduction):
        n_seen = 0

        def _advance(self, rows1, rows2):
            n_rows, asks = super()._advance(rows1, rows2)
            self.n_seen += n_rows
            return n_rows, asks

    model = Counting(learners.Perceptron(), epsilon=0.01, independence=1)
    result = simulate(model, problems.Halfspaces(dim=4, margin=0.2))
    assert (result.stop_reason, result.n_draws) == ("certified", model.n_seen)


def test_a_problems_own_sample_is_drawn_from_and_its_inherited_promise_is_checked():
    class Copied(problems.Halfspaces):
        def sample(self, n, seed=0):
            X1, _, y = super().sample(n, seed)
            return X1, X1, y

    model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1)
    assert simulate(model, Copied(dim=4)).stop_reason == "promise_broken"
