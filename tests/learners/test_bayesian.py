import numpy as np
import pytest
from scipy import sparse

from cotrain import ContentionSampling, Reduction, learners, problems

X1, X2, Y = problems.Halfspaces(dim=4).sample(12_000)


def taught(learner, labels):
    for x, label in zip(X1, labels.tolist(), strict=False):
        learner.update(x, label)
    return learner


def test_the_first_step_gives_the_mean_of_half_a_gaussian():
    learner = learners.BayesianHalfspace()
    learner.update([3.0, 4.0], -1)
    # With no unlabeled rows the prior's variance is 1 / 0.001 in each direction.
    expected = -np.sqrt(1000 * 2 / np.pi) * np.array([0.6, 0.8])
    np.testing.assert_allclose(learner.weights, expected, rtol=1e-8)


def test_it_survives_wrong_labels_only_if_it_expects_them():
    labels = np.where(np.random.default_rng(0).random(1500) < 0.2, -Y[:1500], Y[:1500])
    wary, trusting = (taught(learners.BayesianHalfspace(noise), labels) for noise in (0.2, 0))
    assert np.mean(wary.predict(X1) != Y) < 0.02 < np.mean(trusting.predict(X1) != Y)


def test_a_trained_learner_is_a_warm_start_and_takes_no_rows_for_a_prior():
    trained = taught(learners.BayesianHalfspace(), Y[:500])
    result = Reduction(trained, epsilon=0.05, independence=1, check_promise=False).learn(X1, X2, Y)
    assert (result.stop_reason, result.n_draws < 4096) == ("certified", True)


def test_a_pool_smaller_than_the_prior_wants_is_enough():
    model = ContentionSampling(learners.BayesianHalfspace(), batch_size=16)
    model.learn(X1[:1000], X2[:1000], Y[:1000])
    assert np.mean(model.predict(X1, X2) != Y) < 0.02


def test_what_a_covariance_cannot_do_is_refused_in_either_view():
    with pytest.raises(ValueError, match="at least 1e-07 for BayesianHalfspace"):
        Reduction(learners.Perceptron(), learners.BayesianHalfspace(), epsilon=1e-8, independence=1)
    with pytest.raises(ValueError, match="dense views"):
        learners.BayesianHalfspace().update(sparse.csr_array(X1[:1]), 1)
