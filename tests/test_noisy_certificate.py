"""The stopping rule for flipped labels: its own arithmetic, and pairs built to fool it."""

import math

import numpy as np
import pytest
from scipy import stats

from cotrain import Reduction, learners, problems, simulate
from cotrain.certificate._noisy import NoisyCertificate
from cotrain.certificate._streak import Certificate
from tests.test_certificate import BAD_HYPOTHESES, DELTA, EPSILON, Line, Stubborn


def after_a_balanced_streak(certificate):
    certificate.classes_seen, certificate.test = [True, True], 0
    certificate.restart()
    certificate.count_agreements(certificate.n_needed, certificate.n_needed // 2)
    assert certificate.phase == "sign"
    return certificate


def passes(certificate, matches):
    for match in matches:
        if not certificate.survives(1, match):
            return False
        if certificate.count_label(1, match):
            return True
    raise AssertionError("the labels ran out")


def test_the_sign_test_stops_where_the_evidence_crosses_its_bounds():
    lucky, level = 0.2 + 0.01 * 0.8, math.log(4 / 0.05)
    for matches in np.random.default_rng(0).random((200, 300)) < 0.55:
        evidence = np.cumsum(np.where(matches, math.log(0.8 / lucky), math.log(0.2 / (1 - lucky))))
        end = np.flatnonzero((evidence >= level) | (evidence <= -3))[0]
        certificate = after_a_balanced_streak(NoisyCertificate(0.01, 0.05, 1, 0, noise=0.2))
        assert passes(certificate, matches[: end + 1].tolist()) == (evidence[end] > 0)
        assert certificate.n_done == end + (evidence[end] > 0)


def test_the_worst_negated_pair_passes_the_clean_sign_test_and_not_the_noisy_one():
    labels = (np.random.default_rng(1).random((2000, 200)) < 0.2 + 0.01 * 0.8).tolist()
    clean, noisy = (
        np.mean([passes(after_a_balanced_streak(make()), matches) for matches in labels])
        for make in (
            lambda: Certificate(0.01, 0.05, 1),
            lambda: NoisyCertificate(0.01, 0.05, 1, 0, 0.2),
        )
    )
    assert clean == pytest.approx(0.208, abs=0.03)
    assert noisy <= 0.05 / 4


def test_checks_tolerate_the_flips_that_the_noise_explains_and_no_more():
    most = next(n for n in range(100) if stats.binom.sf(n, 100, 0.1) <= 0.05)
    for n_flips in most, most + 1:
        certificate = after_a_balanced_streak(NoisyCertificate(0.01, 0.05, 1, 100, noise=0.1))
        matches = [True] * certificate.n_needed + [False] * n_flips + [True] * (100 - n_flips)
        assert passes(certificate, matches) == (n_flips == most)


def test_an_unbalanced_streak_gets_twice_the_rows_and_labels_each_time():
    certificate = NoisyCertificate(0.01, 0.05, 1, 0, noise=0.1)
    certificate.classes_seen = [True, True]
    for factor in 2, 4, 8:
        certificate.restart()
        n_rows = 0
        while certificate.phase == "streak":
            n_rows += (n_lacking := certificate.n_needed - certificate.n_done)
            certificate.count_agreements(n_lacking, 0)
        assert n_rows == factor * certificate.streak_length()
        assert (certificate.phase, certificate.n_needed) == ("sample", 4 * factor)


def count_false_certificates(name, seeds, noise=0.3):
    n_false = 0
    for seed in seeds:
        learner = Stubborn(BAD_HYPOTHESES[name])
        learner.noise, learner.patience = noise, 30
        model = Reduction(
            learner,
            epsilon=EPSILON,
            independence=1,
            noise=noise,
            classes=(False, True),
            max_labels=400,
            check_promise=False,
        )
        for block in range(100):
            X1, X2, y = Line(1).sample(4000, [seed, block])
            flips = np.random.default_rng([seed, block, 1]).random(len(y)) < noise
            if model.learn(X1, X2, y ^ flips).done:
                break
        assert model.result.stop_reason == "certified"
        n_false += min(each.n_mistakes for each in model.learners) < 30
    return n_false


@pytest.mark.parametrize("name", ["negated", "always positive"])
def test_a_stubborn_learner_is_not_certified_under_noise(name):
    assert count_false_certificates(name, range(40)) <= DELTA * 40


@pytest.mark.parametrize(
    ("name", "method", "broken"),
    [
        ("negated", "sign_length", lambda self, n_wrong=0: Certificate.sign_length(self) + n_wrong),
        ("always positive", "balance_count", lambda self: 0),
    ],
)
def test_with_a_broken_rule_it_would_be(monkeypatch, name, method, broken):
    monkeypatch.setattr(NoisyCertificate, method, broken)
    assert count_false_certificates(name, range(20)) > 4


def test_the_bayesian_learner_is_certified_through_flipped_labels():
    for seed in range(5):
        learner = learners.BayesianHalfspace(noise=0.2)
        model = Reduction(learner, epsilon=0.01, independence=1, noise=0.2, max_labels=5000)
        result = simulate(model, problems.Halfspaces(5, seed=seed), seed, label_noise=0.2)
        assert (result.stop_reason, result.noise, result.error < 0.01) == ("certified", 0.2, True)


@pytest.mark.parametrize(
    "learner", [learners.Perceptron(), learners.BayesianHalfspace(), Stubborn(None)]
)
def test_a_learner_that_expects_clean_labels_is_refused(learner):
    tolerant = learners.BayesianHalfspace(noise=0.1)
    with pytest.raises(ValueError, match=r"use learners.BayesianHalfspace\(noise=0.1\)"):
        Reduction(tolerant, learner, epsilon=0.01, independence=1, noise=0.1, max_labels=9)
