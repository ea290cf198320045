"""Fitted exponents and their intervals."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from cotrain.experiments import plot_labels, summarize
from cotrain.experiments._exponents import fit_exponent

DIMS = np.array([2, 4, 16, 32])


def noisy(generator, power, n_seeds):
    """Return costs by seed and dimension. Each seed has its own level and its own slope."""
    level, tilt = generator.normal(size=(2, n_seeds, 1)) * [[[0.5]], [[0.1]]]
    return 100 * DIMS ** (power + tilt) * np.exp(level + generator.normal(0, 0.2, (n_seeds, 4)))


def records(costs, learner="a", axis="dim", values=DIMS):
    shared = {"learner": learner, "epsilon": 0.1, "stop_reason": "certified", "error": 0.0}
    return [
        shared | {axis: value.item(), "seed": seed, "n_labels": cost, "n_draws": cost**2}
        for seed, row in enumerate(costs)
        for value, cost in zip(values, row, strict=True)
    ]


def test_the_interval_is_students_for_the_slopes_of_the_seeds():
    costs = noisy(np.random.default_rng(0), 1.5, 6)
    slopes = np.polyfit(np.log(DIMS), np.log(costs).T, 1)[0]
    for row in summarize(pd.DataFrame(records(costs))):
        assert (row["exponent_of"], row["labels_exponent"]) == ("dim", pytest.approx(slopes.mean()))
        expected = stats.ttest_1samp(slopes, 0).confidence_interval()
        assert (row["labels_exponent_low"], row["labels_exponent_high"]) == pytest.approx(expected)
        assert row["draws_exponent"] == pytest.approx(2 * slopes.mean())


@pytest.mark.parametrize(("n_seeds", "n_lost"), [(3, 0), (10, 0), (10, 5)])
def test_the_interval_holds_the_truth_in_95_of_100_sweeps(n_seeds, n_lost):
    generator, n_held = np.random.default_rng(1), 0
    x, seeds = np.tile(DIMS, n_seeds), np.arange(n_seeds).repeat(4)
    kept = (x < 32) | (seeds >= n_lost)
    for _ in range(600):
        _, low, high = fit_exponent(
            x[kept], noisy(generator, 1, n_seeds).ravel()[kept], seeds[kept]
        )
        n_held += low <= 1 <= high
    assert 0.925 < n_held / 600 < 0.995


def test_each_learner_has_its_own_exponent_of_one_over_epsilon():
    epsilons = 0.1 / DIMS
    runs = [r for p in (0, 1) for r in records([7 * DIMS**p], f"power {p}", "epsilon", epsilons)]
    rows = summarize(runs)
    assert [round(row["labels_exponent"], 9) for row in rows] == [0] * 4 + [1] * 4
    assert {(row["exponent_of"], row["labels_exponent_low"]) for row in rows} == {
        ("1/epsilon", None)
    }


def test_a_setting_that_was_cut_short_is_left_out_of_the_fit():
    runs = records([DIMS] * 3)
    runs[-1] |= {"stop_reason": "label_budget", "n_labels": 1}
    assert [row["labels_exponent"] for row in summarize(runs)] == [pytest.approx(1)] * 3 + [None]
    with pytest.raises(ValueError, match="numeric parameter"):
        summarize(runs, against="learner")


def test_a_plot_draws_the_fit_and_names_it():
    ax = plot_labels(records([3 * DIMS**2] * 2), Figure().subplots(), against="dim", fit=True)
    assert ax.get_legend_handles_labels()[1] == ["a: dim^2.00 (2.00 to 2.00)"]
    assert ax.lines[0].get_ydata() == pytest.approx(3 * DIMS**2)
