from collections import Counter
from functools import partial
from itertools import groupby

import numpy as np
import pytest
from scipy import sparse, stats

from cotrain import SelfTaughtCoTraining, problems, simulate
from cotrain.certificate._noisy import NoisyCertificate
from cotrain.certificate._streak import Certificate
from tests.algorithms.self_taught_data import (
    Gaussian,
    Nuisance,
    is_false,
    run_with_one_class_flipped,
)

DELTA = 0.05
SPHERE = partial(problems.Halfspaces, 3, 0)


def self_taught(**options):
    """The check of the promise has tests of its own, and must not cover for the rule here."""
    terms = {"epsilon": 0.05, "independence": 1, "max_labels": 3000, "check_promise": False}
    return SelfTaughtCoTraining(**terms | options)


def runs(problem, n_seeds, **options):
    noise = options.get("noise", 0)
    return [
        simulate(self_taught(**options), problem(seed=seed), seed, label_noise=noise)
        for seed in range(n_seeds)
    ]


def count_false(problem, n_seeds, **options):
    return sum(map(is_false, runs(problem, n_seeds, **options)))


def stretches(result):
    """The reasons for the labels, and how many in a row had each."""
    reasons = (record.reason for record in result.history)
    return [(reason, len(list(group))) for reason, group in groupby(reasons)]


@pytest.mark.parametrize(("noise", "most"), [(0, 15), (0.1, 35)])
def test_a_few_labels_certify_a_halfspace_with_no_margin(noise, most):
    results = runs(partial(problems.Halfspaces, 16, 0, 1), 7, epsilon=0.01, noise=noise)
    assert all(r.stop_reason == "certified" and r.error < 0.01 for r in results)
    assert np.median([result.n_labels for result in results]) <= most
    assert all(r.n_free_steps > 200 and r.noise == noise for r in results)
    assert all(len(r.history) == r.n_labels and r.history[0].id == 4096 for r in results)


# The certificate, against the true error.

RARE = partial(Gaussian, 2, threshold=2)
HARD_CASES = {
    "a third of the labels flipped": (partial(SPHERE, 1), {"noise": 0.3}, 200),
    "views that are mostly copies": (partial(SPHERE, 0.3), {"independence": 0.3}, 60),
    "a rare class": (RARE, {"fit_intercept": True, "epsilon": 0.02}, 40),
}


@pytest.mark.parametrize("name", HARD_CASES)
def test_false_certificates_stay_within_delta(name):
    problem, options, n_seeds = HARD_CASES[name]
    results = runs(problem, n_seeds, **options)
    assert {result.stop_reason for result in results} == {"certified"}
    assert sum(map(is_false, results)) <= DELTA * n_seeds


def test_noise_that_flips_one_class_only_is_survived():
    results = [
        run_with_one_class_flipped(self_taught(noise=0.3), SPHERE(1, seed), seed, 0.3)
        for seed in range(20)
    ]
    assert all(r.stop_reason == "certified" and r.error < 0.05 for r in results)


def test_without_the_sign_test_the_negated_target_would_be_certified(monkeypatch):
    survives = NoisyCertificate.survives
    monkeypatch.setattr(NoisyCertificate, "sign_length", lambda self, n_wrong=0: 1)
    monkeypatch.setattr(
        NoisyCertificate, "survives", lambda self, *a: self.phase == "sign" or survives(self, *a)
    )
    problem, options, n_seeds = HARD_CASES["a third of the labels flipped"]
    results = runs(problem, n_seeds, **options)
    assert sum(result.error > 0.9 for result in results) > DELTA * n_seeds


def test_without_the_balance_rule_a_constant_would_be_certified(monkeypatch):
    monkeypatch.setattr(Certificate, "balance_count", lambda self: 0)
    problem, options, n_seeds = HARD_CASES["a rare class"]
    assert count_false(problem, n_seeds, **options) > DELTA * n_seeds


def test_checks_catch_a_shared_feature_that_nearly_gives_the_label():
    problem = partial(Nuisance, 4, match=0.93)
    assert count_false(problem, 20, epsilon=0.03) >= 5
    assert count_false(problem, 20, epsilon=0.03, n_checks=100) <= 1


class Decoy(Nuisance):
    """The views hold the nuisance feature and nothing else, so they agree, and are useless."""

    def sample(self, n, seed):
        X1, X2, y = super().sample(n, seed)
        return X1[:, -1:], X2[:, -1:], y


def test_the_held_labels_expose_a_shared_feature_that_is_unrelated_to_the_label():
    (result,) = runs(partial(Decoy, 2), 1, max_labels=8 + 8 + 16 + 32)
    assert result.stop_reason == "label_budget"
    assert stretches(result)[-1][0] == "sample"
    assert "sign" not in dict(stretches(result))


# The policy.


def test_checks_are_bought_last_and_on_top_of_the_rest():
    (plain,), (checked,) = (runs(partial(SPHERE, 1), 1, epsilon=1e-3, n_checks=n) for n in (0, 25))
    assert stretches(checked) == [*stretches(plain), ("check", 25)]
    assert checked.route == "streak"


def test_a_start_that_misleads_is_mended_by_negating_the_pair():
    X1, X2, y = SPHERE(1).sample(30_000)
    misleading = np.where(np.arange(len(y)) < 4096 + 8, -y, y)
    model = self_taught()
    result = model.learn(X1, X2, misleading)
    assert result.stop_reason == "certified"
    assert np.mean(model.predict(X1, X2) != y) < 0.05
    # Its held labels are now mostly wrong, which only a collapse would mend.
    assert next(r for r in result.history if r.reason == "sign").view1_wrong


def test_a_stall_buys_as_many_disagreements_as_labels_are_held():
    X1, X2 = np.random.default_rng(0).normal(size=(2, 20_000, 2))
    result = self_taught(max_labels=70).learn(X1, X2, np.where(X1[:, 0] > 0, 1, -1))
    bought = [record.n_draws for record in result.history if record.reason == "disagreement"]
    pauses = np.flatnonzero(np.diff(bought) > 100) + 1  # two epochs of 64 free steps, or more
    assert pauses.tolist() == [8, 8 + 16, 8 + 16 + 32]


def test_after_three_collapses_every_disagreement_is_bought():
    model = self_taught(epsilon=0.001)
    X1, X2, y = Decoy(2, 0).sample(60_000, 0)
    start = 0
    while model.result.n_labels < 8 + 8 + 16 + 32:
        question = model.scan(X1, X2, start)
        model.tell(question.id, y[question.index])
        start = question.index + 1
    X1, X2 = np.random.default_rng(0).normal(size=(2, 400))  # they disagree on half of these
    result = model.learn(X1, X2, np.sign(X1))
    assert (result.n_free_steps, stretches(result)[-1][0]) == (0, "disagreement")
    assert stretches(result)[-1][1] > 8 + 8 + 16 + 32


def test_an_absent_class_is_certified_by_the_probe_but_not_under_noise():
    problem = partial(SPHERE, 1, positive_rate=0)
    (clean,), (noisy,) = runs(problem, 1), runs(problem, 1, noise=1e-9, max_labels=200)
    assert (clean.route, clean.error, clean.n_free_steps) == ("probe", 0, 0)
    assert noisy.stop_reason == "label_budget"


def test_the_features_scales_and_a_redundant_or_empty_column_do_not_matter():
    X1, X2, y = SPHERE(1).sample(30_000)
    plain = self_taught(epsilon=0.01).learn(X1, X2, y)
    assert self_taught(epsilon=0.01).learn(X1 * [2.0**-60, 1, 2.0**60], X2, y) == plain
    padded = np.column_stack([X1, X1.sum(axis=1), np.zeros(len(y))])
    assert self_taught(epsilon=0.01).learn(padded, X2, y).stop_reason == "certified"


def test_skipping_ahead_leaves_the_distribution_of_runs_alone():
    drawn, skipped = (
        [simulate(self_taught(epsilon=2e-3), SPHERE(1), s, skip_ahead=flag) for s in range(40)]
        for flag in (False, True)
    )
    for field in "n_draws", "n_free_steps", "error":
        samples = ([getattr(result, field) for result in each] for each in (drawn, skipped))
        assert stats.ks_2samp(*samples).pvalue > 0.001, field


def test_the_smallest_epsilon_is_within_reach():
    result = simulate(self_taught(epsilon=1e-7), SPHERE(1), skip_ahead=True)
    assert (result.stop_reason, result.error < 1e-7) == ("certified", True)
    assert Counter(record.reason for record in result.history)["sign"] <= 3


# Refusals.


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 1e-8}, "at least 1e-07.*rounding.*raise epsilon"),
        ({"noise": 0.5}, "noise must lie in"),
        ({"noise": 0.1, "max_labels": None}, "set max_labels or max_draws"),
        ({"noise": 0.45, "epsilon": 0.2}, "below 0.182"),
        ({"n_checks": -1}, "n_checks must be from 0"),
        ({"fit_intercept": 1}, "fit_intercept must be True or False"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        self_taught(**options)


@pytest.mark.parametrize(
    ("view", "message"),
    [(np.ones((5, 1025)), "1,024 features.*reduce"), (sparse.eye(5), "sparse.*toarray")],
)
def test_a_view_that_has_no_covariance_is_refused_and_changes_nothing(view, message):
    model, data = self_taught(), SPHERE(1).sample(9000)
    with pytest.raises(ValueError, match=message):
        model.learn(np.ones((5, 2)), view, np.ones(5))
    assert model.learn(*data) == self_taught().learn(*data)
