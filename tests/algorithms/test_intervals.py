import math

import numpy as np
import pytest
from scipy import stats

from cotrain import IntervalCoTraining, Reduction, learners, problems, simulate
from cotrain.certificate._window import Window


def sampled_model():
    """A model just after its initial sample, with the hull [1, 2] in both views."""
    model = IntervalCoTraining(1, 0.5, epsilon=0.1, independence=1, check_promise=False)
    x = np.tile([0, 1, 2, 3], 4)
    result = model.learn(x, x, np.tile([-1, 1, 1, -1], 4))
    assert [record.reason for record in result.history] == ["sample"] * 16
    return model, result.progress.n_needed


def stream(n_rows, n_disagreed):
    X1 = np.resize([0, 1.5], n_rows)
    X2 = X1.copy()
    X2[1 : 2 * n_disagreed : 2] = 2.5
    return X1, X2


def test_the_first_window_has_the_stated_length():
    assert sampled_model()[1] == math.ceil(32 * math.log(2 * 1 * 2 / 0.05) / 0.1) == 1403


def test_a_window_passes_with_fewer_disagreements_than_an_eighth_of_epsilon():
    model, length = sampled_model()
    assert model.scan(*stream(length, 17)) is None
    assert model.result.progress.phase == "sign"
    result = model.learn(np.zeros(9), np.zeros(9), [-1] * 9)
    assert (result.stop_reason, result.route) == ("certified", "window")


def test_a_failed_window_runs_to_its_end_and_then_asks_about_the_next_disagreement():
    model, length = sampled_model()
    assert model.scan(*stream(length, 18)) is None
    assert model.result.progress.phase == "wait"
    assert model.scan(*stream(9, 1)).index == 1


def test_a_wait_that_sees_no_disagreement_ends_in_a_new_window():
    model, length = sampled_model()
    model.scan(*stream(2 * length, 18))
    assert (model.result.progress.test, model.result.progress.phase) == (2, "window")


@pytest.mark.parametrize("independence", [1, 0.3, 0.02])
def test_a_bad_pair_passes_the_window_within_its_share_of_delta(independence):
    window, share = Window(0.01, 0.05, independence), 0.05 / 4
    rate, length = independence * 0.01 / (1 + independence / 2), window.streak_length()
    n_tolerated = math.ceil(length * independence * 0.01 / 8) - 1
    assert stats.binom.cdf(n_tolerated, length, rate) < share

    # Follow the chance of each count of disagreements, event by event, for a near-constant pair.
    agrees, needed = (2 - independence) / (2 + independence), []
    for window.n_disagreed in range(n_tolerated + 1):
        needed.append(window.balance_count())
    chances, passed = np.eye(len(needed))[0], 0.0
    for n_events in range(1, needed[-1] + len(needed)):
        chances = agrees * chances + (1 - agrees) * np.append(0, chances[:-1])
        balanced = n_events - np.arange(len(needed)) >= needed
        passed, chances = passed + chances[balanced].sum(), np.where(balanced, 0, chances)
    assert 0 < passed < share


@pytest.mark.parametrize("positive_rate", [0.03, 0.1, 0.97])
def test_a_false_minority_rate_does_not_weaken_the_certificate(positive_rate):
    """The initial sample often shows one class or one point, and then the views always agree."""
    n_failures = 0
    for seed in range(20):
        model = IntervalCoTraining(1, 0.5, epsilon=0.02, independence=0.1)
        problem = problems.Intervals(1, 0.1, seed, positive_rate=positive_rate)
        result = simulate(model, problem, seed, skip_ahead=True)
        assert result.stop_reason == "certified"
        n_failures += result.error > 0.02
    assert n_failures <= 0.05 * 20


def test_it_pays_for_the_papers_structure_in_rows():
    terms, problem = {"epsilon": 1e-5, "independence": 1}, problems.Intervals()
    paper, hull = (
        [simulate(make(), problem, seed, skip_ahead=True) for seed in range(7)]
        for make in (
            lambda: IntervalCoTraining(1, 0.3, **terms),
            lambda: Reduction(learners.Intervals("hull"), **terms),
        )
    )
    assert all(result.route == "window" and result.error <= 1e-5 for result in paper)
    assert 55 < np.median([result.n_labels for result in paper]) < 90
    assert min(run.n_draws for run in paper) > 50 * np.median([run.n_draws for run in hull])


def test_more_intervals_than_k_are_not_realizable():
    model = IntervalCoTraining(2, 0.3, epsilon=1e-3, independence=1)
    assert simulate(model, problems.Intervals(5), skip_ahead=True).stop_reason == "not_realizable"


def test_a_leap_over_a_failed_window_keeps_to_the_draw_budget():
    model = IntervalCoTraining(1, 0.3, epsilon=1e-9, independence=1, max_draws=10**9)
    result = simulate(model, problems.Intervals(), skip_ahead=True)
    assert (result.stop_reason, result.n_draws) == ("draw_budget", 10**9)


@pytest.mark.parametrize(
    ("k", "rate", "message"),
    [(0, 0.3, "k must"), (1, 0.7, "minority_rate"), (9, 5e-324, "needs none")],
)
def test_bad_arguments_are_named(k, rate, message):
    with pytest.raises(ValueError, match=message):
        IntervalCoTraining(k, rate, epsilon=0.01, independence=1)
