"""A halfspace of a user's own gets all that the library's do."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import cotrain
from cotrain import Reduction, learners, problems, simulate
from cotrain.storage import stored

PROBLEM = problems.Halfspaces(dim=8, margin=0.1)


class Mine(learners.Halfspace):
    def _partial_fit(self, X, y):
        self.weights = self.weights + y @ X


class InPlace(learners.Halfspace):
    def __init__(self):  # which does not call the base's
        self.rate = 1.0

    def _partial_fit(self, X, y):
        for column, step in enumerate(y @ X):
            self.weights[column] += self.rate * step


@stored("TestAffine")
class Affine(learners.Halfspace):
    def _partial_fit(self, X, y):
        self.weights += y @ X
        self.intercept += y.sum()


def new(learner, epsilon=1e-3):
    return Reduction(learner, epsilon=epsilon, independence=1)


@pytest.mark.parametrize("learner", [Mine(), InPlace()])
def test_a_perceptron_of_ones_own_skips_ahead_to_an_exact_error(learner):
    result = simulate(new(learner, 1e-8), PROBLEM, skip_ahead=True)
    assert (result.stop_reason, result.error_stderr) == ("certified", 0)
    assert result.n_draws > 1e8
    assert result.error <= 1e-8
    assert not len(learner.weights)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("learner", [Mine(), InPlace(), Affine(fit_intercept=True)])
def test_it_makes_the_run_of_the_built_in_perceptron(learner, convert):
    X1, X2, y = PROBLEM.sample(3000)
    stock = learners.Perceptron(fit_intercept=isinstance(learner, Affine))
    mine, theirs = new(learner), new(stock)
    assert mine.learn(convert(X1), X2, y) == theirs.learn(X1, X2, y)
    first = mine.learners[0]
    np.testing.assert_array_equal(first.weights, theirs.learners[0].weights)
    scores = first.decision_function(convert(X1))
    np.testing.assert_allclose(scores, X1 @ first.weights + first.intercept, atol=1e-12)


def test_it_pickles_and_once_it_has_a_name_saves(tmp_path):
    X1, X2, y = PROBLEM.sample(3000)
    plain, named = new(Mine()), new(Affine(fit_intercept=True))
    for model in plain, named:
        model.learn(X1[:20], X2[:20], y[:20])
    named.save(tmp_path / "model")
    copies = pickle.loads(pickle.dumps(plain)), cotrain.load(tmp_path / "model")
    for model, copy in zip((plain, named), copies, strict=True):
        assert copy.learn(X1, X2, y, start=20) == model.learn(X1, X2, y, start=20)


def test_weights_that_are_set_first_are_where_it_starts_and_stay_the_users():
    learner = learners.Perceptron()
    learner.weights = [1.0, -1.0]
    learner.weights[0] = 9  # a copy
    model = new(learner)
    model.learn(sparse.csr_array([[0.0, 5.0]]), [[2.0, 0.0]], [1])
    assert [each.weights.tolist() for each in (*model.learners, learner)] == [
        [1, 4],
        [1, -1],
        [1, -1],
    ]
    with pytest.raises(ValueError, match="width of 2 features, got 3"):
        learner.predict(np.ones((1, 3)))


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda self, X: setattr(self, "weights", X), r"shape \(2,\).*got \(1, 2\)"),
        (lambda self, X: self.weights.fill(np.nan), "made a weight NaN"),
        (lambda self, X: setattr(self, "intercept", 1), "needs fit_intercept=True"),
    ],
)
def test_a_faulty_update_is_named_and_changes_nothing(update, message):
    class Faulty(learners.Halfspace):
        def _partial_fit(self, X, y):
            update(self, X)

    model = new(Faulty())
    question = model.scan([[1.0, 2.0]], [[1.0, 2.0]])
    with pytest.raises(ValueError, match=message):
        model.tell(question.id, 1)
    assert (model.pending, model.learners[0].weights.tolist()) == ((question,), [0, 0])


def test_a_row_that_is_not_finite_has_no_score():
    with pytest.raises(cotrain.BadRowError, match=r"row 1 .* NaN"):
        Mine().decision_function([[1.0], [np.nan]])
