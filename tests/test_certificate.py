"""The certificate against the true error, over many seeds, on cases built to fool it."""

import math
from functools import partial

import numpy as np
import pytest

from cotrain import Reduction, learners, problems, simulate
from cotrain.certificate._streak import Certificate

SEEDS = range(60)
EPSILON, DELTA = 0.02, 0.05


def test_the_lengths_of_the_third_test_are_those_of_the_formulas():
    certificate = Certificate(epsilon=0.001, delta=0.05, independence=0.3)
    certificate.restart()
    certificate.restart()
    level = math.log(2 * 3 * 4 / 0.05)
    assert certificate.streak_length() == math.ceil(1.15 * level / 0.0003) == 23667
    assert certificate.balance_count() == math.ceil(level / math.log(2.3 / 1.7)) == 21
    assert certificate.sign_length() == math.ceil(level / math.log(1000)) == 1
    assert certificate.probe_length() == math.ceil(level / 0.001) == 6174


@pytest.mark.parametrize("positive_rate", [0.5, 0.03])
@pytest.mark.parametrize("independence", [1, 0.1])
def test_false_certificates_of_a_perceptron_stay_within_delta(independence, positive_rate):
    problem = problems.Halfspaces(4, 0.15, independence, positive_rate=positive_rate)
    make = partial(Reduction, learners.Perceptron(), epsilon=EPSILON, independence=independence)
    results = [simulate(make(), problem, seed) for seed in SEEDS]
    assert {result.stop_reason for result in results} == {"certified"}
    assert sum(result.error > EPSILON for result in results) <= DELTA * len(SEEDS)


#: The rule must hold by itself, without the check of the promise to catch what it lets through.
trusting = partial(Reduction, check_promise=False)


class Line:
    """Each view is uniform on [0, 1], and positive above one half. Copies hide shared errors."""

    def __init__(self, independence):
        self.independence = independence

    def sample(self, n, seed):
        positive, x1, x2, coin = np.random.default_rng(seed).random((4, n))
        x2 = np.where(coin < self.independence, x2, x1)
        return (x1 + (positive < 0.5)) / 2, (x2 + (positive < 0.5)) / 2, positive < 0.5


class Stubborn:
    """Holds a bad hypothesis through a dozen mistakes, and then takes the target."""

    patience = 12

    def __init__(self, hypothesis):
        self.hypothesis, self.n_mistakes = hypothesis, 0

    def predict(self, X):
        positive = self.hypothesis(X[:, 0]) if self.n_mistakes < self.patience else X[:, 0] >= 0.5
        return np.where(positive, 1, -1)

    def update(self, x, y):
        self.n_mistakes += 1


# Each is wrong on about half of the rows, or more.
BAD_HYPOTHESES = {
    "negated": lambda x: x < 0.5,
    "always negative": lambda x: x > 2,
    "always positive": lambda x: x > -1,
    "almost constant": lambda x: x > 1 - EPSILON / 20,
}


def count_false_certificates(hypothesis, independence, seeds):
    n_false = 0
    for seed in seeds:
        model = trusting(
            Stubborn(hypothesis), epsilon=EPSILON, independence=independence, classes=(False, True)
        )
        for block in range(1000):
            if model.learn(*Line(independence).sample(4000, [seed, block])).done:
                break
        assert model.result.stop_reason == "certified"
        n_false += min(learner.n_mistakes for learner in model.learners) < 12
    return n_false


@pytest.mark.parametrize("independence", [1, 0.1])
@pytest.mark.parametrize("name", BAD_HYPOTHESES)
def test_a_stubborn_learner_is_not_certified(name, independence):
    n_false = count_false_certificates(BAD_HYPOTHESES[name], independence, SEEDS)
    assert n_false <= DELTA * len(SEEDS)


def test_without_the_sign_check_the_negated_target_would_be_certified(monkeypatch):
    survives = Certificate.survives
    monkeypatch.setattr(Certificate, "sign_length", lambda self: 1)
    monkeypatch.setattr(
        Certificate, "survives", lambda self, *a: self.phase == "sign" or survives(self, *a)
    )
    assert count_false_certificates(BAD_HYPOTHESES["negated"], 1, range(20)) > 15


@pytest.mark.parametrize(("name", "count"), [("always negative", 0), ("almost constant", 1)])
def test_with_too_low_a_balance_count_a_constant_would_be_certified(monkeypatch, name, count):
    monkeypatch.setattr(Certificate, "balance_count", lambda self: count)
    assert count_false_certificates(BAD_HYPOTHESES[name], 0.1, range(20)) > 10


def test_a_pair_just_past_epsilon_is_rarely_certified():
    """The hardest case for the streak: both views share one error, barely too large."""
    independence, n_false = 0.1, 0
    for seed in SEEDS:
        learner = Stubborn(lambda x: x > 0.5 + 1.01 * EPSILON)
        model = trusting(learner, epsilon=EPSILON, independence=0.1, classes=(False, True))
        result = model.learn(*Line(independence).sample(30_000, seed))
        n_false += result.done and min(each.n_mistakes for each in model.learners) < 12
    assert n_false <= DELTA * len(SEEDS)


def test_an_absent_class_is_certified_by_the_probe_at_the_passive_price():
    model = trusting(Stubborn(lambda x: x > 2), epsilon=0.01, independence=1)
    result = simulate(model, problems.Halfspaces(2, positive_rate=0))
    assert (result.stop_reason, result.route, result.error) == ("certified", "probe", 0)
    assert result.n_labels == math.ceil(math.log(2 * 2 / 0.05) / 0.01)


def test_a_false_promise_does_give_false_certificates():
    problem = problems.Halfspaces(10, 0.05, independence=0)
    model = trusting(learners.Perceptron(), epsilon=0.01, independence=1)
    assert simulate(model, problem).error > 0.01
