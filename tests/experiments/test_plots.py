"""What the figures show."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from cotrain import Reduction, SelfTaughtCoTraining, learners, problems, simulate
from cotrain.experiments import plot_draws, plot_labels, plot_learning_curve
from cotrain.experiments._figures import figure_file


@pytest.fixture
def ax():
    return Figure().subplots()


def records(learner="a", stop_reason="certified", independence=1.0):
    return [
        {
            "learner": learner,
            "epsilon": epsilon,
            "independence": independence,
            "true_independence": independence,
            "seed": seed,
            "stop_reason": stop_reason,
            "n_labels": size * (seed + 1),
            "n_draws": size * (seed + 1) / independence,
            "error": 0.0,
        }
        for epsilon, size in [(0.01, 20), (0.1, 10)]
        for seed in range(11)
    ]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_labels_are_medians_in_a_band_against_one_over_epsilon(ax):
    assert plot_labels(pd.DataFrame(records()), ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[10, 60], [100, 120]]
    corners = {tuple(point) for point in ax.collections[0].get_paths()[0].vertices}
    assert corners == {(10, 20), (10, 100), (100, 40), (100, 200)}


def test_draws_get_a_line_for_each_other_parameter(ax):
    plot_draws(records() + records(independence=0.5), ax)
    assert legend(ax) == ["a, epsilon 0.01", "a, epsilon 0.1"]
    assert ax.lines[0].get_xydata().tolist() == [[0.5, 240], [1, 120]]


@pytest.mark.parametrize("stop_reason", ["label_budget", "draw_budget", "not_realizable"])
def test_runs_that_failed_are_crosses_and_no_line(ax, stop_reason):
    plot_labels(records("passive", "oracle") + records("slow", stop_reason), ax)
    assert legend(ax)[:2] == ["passive (stopped by an oracle)", "slow"]
    assert legend(ax)[2].startswith("runs that failed")
    _, line, *crosses, _ = ax.lines
    assert np.isnan(line.get_ydata()).all()
    assert [(c.get_marker(), *c.get_xydata()[0]) for c in crosses] == [
        ("x", 10, 60),
        ("x", 100, 120),
    ]
    assert [text.get_text() for text in ax.texts] == ["11/11", "11/11"]


@pytest.mark.parametrize("fault", [{"stop_reason": "not_realizable"}, {"error": 0.5}])
def test_cheap_failures_raise_the_median_and_do_not_lower_it(ax, fault):
    plot_labels([run | fault if run["seed"] < 2 else run for run in records()], ax)
    assert ax.lines[0].get_xydata().tolist() == [[10, 80], [100, 160]]
    assert [text.get_text() for text in ax.texts] == ["2/11", "2/11"]


def test_runs_that_raised_are_marked_too(ax):
    blank = dict.fromkeys(["n_labels", "n_draws", "error"])
    plot_labels(records() + [run | blank for run in records("b", "failed")], ax)
    ax.figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.texts] == ["11/11", "11/11"]


def test_control_characters_in_any_name_leave_an_svg_file_whole(tmp_path):
    named = {"problem": "p\x00", "kind\x01": "k\x1b", "dim\x02": 3}
    model = Reduction(learners.Perceptron(), epsilon=0.1, independence=1)
    with figure_file(tmp_path / "a.svg", 2) as (left, right):
        plot_labels([run | named for run in records("a\x08\ufffe\ud800")], left, against="dim\x02")
        plot_learning_curve(simulate(model, problems.Halfspaces(2, 0.3)), right, label="b\x0b--")
    ElementTree.parse(tmp_path / "a.svg")
    assert legend(left)[0].startswith(r"a\x08")


def test_skip_ahead_is_named_only_where_one_learner_ran_both_ways(ax):
    def runs(learner, skip_ahead):
        return [run | {"skip_ahead": skip_ahead} for run in records(learner)]

    assert legend(plot_labels(runs("a", True) + runs("b", False), ax)) == ["a", "b"]
    ax.clear()
    both = legend(plot_labels(runs("a", True) + runs("a", False), ax))
    assert both == ["a, skip ahead True", "a, skip ahead False"]


def crowded(n_learners):
    runs = [(f"learner number {n}", "certified") for n in range(n_learners)] + [("b", "oracle")]
    return [r for run in runs for promise in (1.0, 0.3) for r in records(*run, promise)]


def assert_legends_are_whole_and_apart(figure):
    figure.draw_without_rendering()
    edges = [0]
    for ax in figure.axes:
        box = ax.get_legend().get_window_extent()
        edges += [box.x0, box.x1]
        assert 0 <= box.y0 < box.y1 <= ax.xaxis.label.get_window_extent().y0
        assert ax.get_window_extent().height > 2.5 * figure.dpi
    assert [*edges, figure.bbox.width] == sorted([*edges, figure.bbox.width])


@pytest.mark.parametrize("n_learners", [1, 12])
def test_long_legends_fit_in_a_file_of_two_panels(tmp_path, n_learners):
    with figure_file(tmp_path / "two.png", 2) as (left, right):
        plot_labels(crowded(n_learners), left)
        plot_draws(crowded(n_learners), right)
    assert_legends_are_whole_and_apart(left.figure)


def test_a_long_legend_fits_in_a_figure_of_the_plots_own():
    pyplot.switch_backend("agg")
    figure = plot_labels(crowded(12)).figure
    pyplot.close(figure)
    assert_legends_are_whole_and_apart(figure)


def test_a_name_is_drawn_as_text(ax):
    plot_labels(records(r"_$\oops$"), ax).figure.savefig(io.BytesIO())
    assert "oops" in legend(ax)[0]


@pytest.mark.parametrize("tracked", [True, False])
def test_a_learning_curve_has_a_point_for_each_label(ax, tracked):
    model = Reduction(learners.Perceptron(), epsilon=0.05, independence=1)
    result = simulate(model, problems.Halfspaces(4, 0.1), track_error=tracked)
    plot_learning_curve(result, ax)
    assert ax.lines[0].get_xydata().tolist() == [
        [step.n_labels, step.error if tracked else step.n_draws] for step in result.history
    ]


def test_a_learning_curve_shows_the_error_falling_over_the_free_steps(ax):
    model = SelfTaughtCoTraining(epsilon=1e-3, independence=1)
    result = simulate(model, problems.Halfspaces(8), track_error=True)
    dots, curve, _ = plot_learning_curve(result, ax).lines
    updates, errors = curve.get_xydata().T
    assert len(dots.get_xdata()) == result.n_labels
    assert (updates[-1], errors[-1]) == (result.n_labels + result.n_free_steps, result.error)
    assert len(set(updates[(errors < 0.05) & (errors > 0.001)])) > 5
    assert "free steps" in ax.get_xlabel()


def test_what_cannot_be_plotted_is_named(ax):
    with pytest.raises(ValueError, match="numeric parameter"):
        plot_labels(records(), ax, against="learner")
    with pytest.raises(ValueError, match="nothing to plot"):
        plot_labels(records(stop_reason="failed"), ax)
    with pytest.raises(TypeError, match="what sweep returns"):
        plot_labels("runs.csv", ax)
    with pytest.raises(ValueError, match="no history"):
        plot_learning_curve(Reduction(learners.Perceptron(), epsilon=0.1, independence=1).result)
