"""Figures of records and of single runs."""

import math
from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from cotrain._data.checks import require
from cotrain._data.text import printable
from cotrain.experiments._figures import fit_legends
from cotrain.experiments._records import Record
from cotrain.experiments._setting import COMMON
from cotrain.experiments._summary import (
    add_exponents,
    cost_of_success,
    describe_exponent,
    grouped,
    hardness,
    lines,
    parameters,
    plain,
    succeeded,
)
from cotrain.protocol._results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours and two more, which colour blindness keeps apart. So do the markers.
_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#000000",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#777777",
    "#882255",
)
_MARKERS = "os^Dv*P<>h"
# A legend may reach under the ticks at the side of its axes, but not under the next axes.
_WIDEST_LEGEND = 1.25
_FAILED = "runs that failed or were cut short"
_AXIS_NAMES = {"epsilon": "1 / epsilon", "labels": "Labels bought", "draws": "Rows drawn"}


def plot_labels(
    records: Any, ax: "Axes | None" = None, *, against: str = "epsilon", fit: bool = False
) -> "Axes":
    """Plot the median labels against 1 / epsilon, with bars from the 10% to the 90% quantile.

    Each combination of the other parameters gets a line. A baseline that an oracle stops is dashed.
    A run that ended on a budget, as not realizable or above epsilon counts as endless, so a line
    has a point only where most runs succeeded. A cross shows how many failed, at what they spent.

    Parameters
    ----------
    records : list of dict, or pandas.DataFrame
        From `sweep`, or read from its file.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    against : str
        Another parameter for the horizontal axis.
    fit : bool
        Draw the power that `summarize` fits to each line, and give its exponent and 95% interval.

    Examples
    --------
    >>> from cotrain.experiments import plot_labels, sweep
    >>> records = sweep("halfspaces", "reflection", dim=8, epsilon=[0.1, 0.01], seeds=3)
    >>> plot_labels(records).get_xlabel()
    '1 / epsilon'
    """
    return _plot(records, ax, "labels", against, fit)


def plot_draws(
    records: Any, ax: "Axes | None" = None, *, against: str = "independence", fit: bool = False
) -> "Axes":
    """Plot the median rows drawn against the independence, in the manner of `plot_labels`.

    Examples
    --------
    >>> from cotrain.experiments import plot_draws, sweep
    >>> records = sweep("halfspaces", "reflection", dim=8, independence=[1, 0.5], seeds=3)
    >>> plot_draws(records).get_ylabel()
    'Rows drawn'
    """
    return _plot(records, ax, "draws", against, fit)


def plot_learning_curve(
    result: Result, ax: "Axes | None" = None, *, label: str | None = None
) -> "Axes":
    """Plot a run's true error after each update, or without that, the rows drawn at each label.

    An update is a label that was bought, or a free step of `SelfTaughtCoTraining`. If there are
    free steps, a dot marks each label.

    Parameters
    ----------
    result : Result
        From ``simulate(..., track_error=True)``, or from any model.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure. Pass the same ones again to compare runs.
    label : str, optional
        The curve's name in the legend.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems, simulate
    >>> from cotrain.experiments import plot_learning_curve
    >>> model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1)
    >>> result = simulate(model, problems.Halfspaces(dim=8, margin=0.1), track_error=True)
    >>> plot_learning_curve(result).get_ylabel()
    'True error'
    """
    if not isinstance(result, Result):
        raise TypeError(f"result must be a cotrain.Result, got {type(result).__name__}")
    if not result.history:
        raise ValueError("the run has no history of labels, so there is no curve to plot")
    ax = _axes(ax)
    position = sum(line.get_gid() == "curve" for line in ax.get_lines())
    colour, name = _COLOURS[position % len(_COLOURS)], _as_text(label or "this run")
    style: dict[str, Any] = {
        "color": colour,
        "linestyle": ("-", "--", "-.")[position % 3],
        "gid": "curve",
    }
    if not result.curve:
        counts = np.array([(record.n_labels, record.n_draws) for record in result.history])
        ax.step(*counts.T, where="post", label=name, **style)
        ax.set_yscale("log")
        return finished(ax, _AXIS_NAMES["labels"], _AXIS_NAMES["draws"])

    n_labels, n_free_steps, _, errors = np.array(result.curve, float).T
    n_updates = n_labels + n_free_steps
    if n_free_steps.any():
        name += f": {result.n_labels:,} labels (dots) and {result.n_free_steps:,} free steps"
        bought = np.diff(n_labels, prepend=0) > 0
        ax.plot(n_updates[bought], errors[bought], "o", color=colour, markersize=4, gid="bought")
    ax.step(n_updates, errors, where="post", label=name, **style)
    if result.epsilon is not None:
        name = f"epsilon = {result.epsilon:g}"
        if name not in ax.get_legend_handles_labels()[1]:
            ax.axhline(result.epsilon, color="black", linestyle=":", label=name)
    if errors.any():
        ax.set_yscale("log")  # an error of 0 leaves by the bottom
    if not any(line.get_gid() == "bought" for line in ax.get_lines()):
        return finished(ax, _AXIS_NAMES["labels"], "True error")
    ax.set_xscale("log")  # or thousands of free steps would hide the first labels
    return finished(ax, "Updates: labels bought and free steps", "True error")


def _plot(records: Any, ax: "Axes | None", measure: str, against: str, fit: bool) -> "Axes":
    groups = grouped(records)
    if all(row["labels_median"] is None for row, _ in groups):
        raise ValueError("no run ended without an exception, so there is nothing to plot")
    groups = [group for group in groups if isinstance(group[0].get(against), int | float)]
    if not (rows := [row for row, _ in groups]):
        raise ValueError(f"against must name a numeric parameter of the records, got {against!r}")

    def place(row: Record) -> float:
        return float(1 / row[against] if against == "epsilon" else row[against])

    is_own, ax = ax is None, _axes(ax)
    for position, (name, line) in enumerate(lines(groups, against).items()):
        if fit:
            add_exponents(line, against)
        points: list[Record] = [row | {"runs": runs, "x": place(row)} for row, runs in line]
        style = line_style(position, name)
        if "oracle" in _reasons(points):
            style.update(linestyle="--", label=f"{style['label']} (stopped by an oracle)")
        elif "oracle" in _reasons(rows) and "certified" in _reasons(points):
            style.update(label=f"{style['label']} (certified)")
        elif _reasons(points) & {"converged", "pool_exhausted"}:
            style.update(label=f"{style['label']} (no certificate)")
        if fitted := [point for point in points if point["exponent_of"]]:
            style.update(
                label=f"{style['label']}: {_as_text(describe_exponent(fitted[0], measure))}"
            )
            _draw_fit(ax, fitted, measure, against, style["color"])
        style.update(label=fill(style["label"], 68, break_on_hyphens=False))
        _draw_line(ax, sorted(points, key=lambda point: point["x"]), measure, style, position)
    if any(row["success_rate"] < 1 for row in rows):
        ax.plot([], [], "x", color="black", label=_FAILED)

    ax.set_title(_title(rows), fontsize="medium")
    _scale(ax, sorted(set(map(place, rows))), against, fit)
    finished(ax, _AXIS_NAMES.get(against, _as_text(against)), _AXIS_NAMES[measure])
    if is_own:
        fit_legends(ax.figure)
    return ax


def line_style(position: int, name: str) -> dict[str, Any]:
    """Return the keywords that set a line apart from the others on its axes."""
    colour, marker = _COLOURS[position % len(_COLOURS)], _MARKERS[position % len(_MARKERS)]
    return {"color": colour, "marker": marker, "label": _as_text(name)}


def _draw_line(
    ax: "Axes", points: Sequence[Record], measure: str, style: dict[str, Any], position: int
) -> None:
    x = [point["x"] for point in points]
    column, colour = f"n_{measure}", style["color"]
    costs = np.array(
        [[cost_of_success(p["runs"], column, level) for p in points] for level in (0.1, 0.5, 0.9)]
    )
    # The band ends at the dearest success, and is left out with the median.
    dearest = [max((r[column] for r in p["runs"] if succeeded(r)), default=0) for p in points]
    low, middle, high = np.where(costs[1] < math.inf, np.minimum(costs, dearest), math.nan)
    ax.plot(x, middle, **style)
    if np.isfinite(middle).sum() > 1:
        ax.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)
    ax.vlines(x, low, high, color=colour, linewidth=1)
    for point in points:
        if failed := [run for run in point["runs"] if not succeeded(run)]:
            spent = [run[column] for run in failed if run[column] is not None]
            # A run that raised has no counts, so its cross goes to the foot of the axes.
            at = point["x"], float(np.median(spent)) if spent else 0.03
            frame = ax.transData if spent else ax.get_xaxis_transform()
            # Lines that ran out of one budget fail at one spot, so their marks differ a little.
            size = 13 - 3 * (position % 3)
            ax.plot(*at, "x", color=colour, markersize=size, markeredgewidth=2, transform=frame)
            share = f"{len(failed)}/{point['n_runs']}"
            offset = {"xytext": (7, 4 - 8 * (position % 3)), "textcoords": "offset points"}
            ax.annotate(share, at, xycoords=frame, color=colour, fontsize="x-small", **offset)  # type: ignore[arg-type]


def _draw_fit(
    ax: "Axes", points: Sequence[Record], measure: str, against: str, colour: str
) -> None:
    """Draw the fitted power, which passes through the centre of the logarithms."""
    across = np.log([hardness(against, point[against]) for point in points])
    up = [np.log([max(run[f"n_{measure}"], 1) for run in p["runs"]]).mean() for p in points]
    heights = np.exp(np.mean(up) + points[0][f"{measure}_exponent"] * (across - across.mean()))
    ax.plot([point["x"] for point in points], heights, color=colour, linestyle=":", linewidth=1)


def _scale(ax: "Axes", x: Sequence[float], against: str, fit: bool) -> None:
    """Use logarithmic axes where the values call for them, and label them with plain numbers."""
    ticker = require("matplotlib.ticker", "plot")
    if x[0] > 0:
        ax.set_xscale("log")
        if against != "epsilon" and len(x) <= 8:
            ax.set_xticks(x, [plain(value) for value in x])
            ax.xaxis.set_minor_locator(ticker.NullLocator())
    low, high = ax.dataLim.intervaly
    if low <= 0 or high < (2 if fit else 8) * low:
        ax.set_ylim(0, 1.1 * high or 1)  # from 0, so that what is flat looks flat
        return
    ax.set_yscale("log")
    ax.autoscale(axis="y")
    if high < 5e5:
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.yaxis.set_minor_formatter(ticker.NullFormatter())


def _title(rows: Sequence[Record]) -> str:
    """Name the problem, and the options that all its runs share."""
    shared = {
        name: value
        for name, value in parameters(rows[0]).items()
        if value is not None and all(row[name] == value for row in rows)
    }
    usual = {"independence": None, "noise": 0}
    terms = [
        _as_text(plain(value))
        if name == "problem"
        else _as_text(f"{name} {plain(value)}").replace(" ", "\N{NO-BREAK SPACE}")
        for name, value in shared.items()
        if name not in ("learner", "code_digest", *COMMON)
        or name == "epsilon"
        or usual.get(name, value) != value
    ]
    return fill(", ".join(terms), 68, break_on_hyphens=False)


def _reasons(rows: Sequence[Record]) -> set[str]:
    return {reason for row in rows for reason in row["stop_reasons"]}


def _as_text(name: str) -> str:
    """Keep a name from being read as mathematics, left out of a legend, or breaking an SVG file."""
    return printable(name).replace("$", r"\$").replace("_", " ").strip()


def _axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        _, ax = require("matplotlib.pyplot", "plot").subplots(layout="constrained")
    assert ax is not None
    return ax


def finished(ax: "Axes", across: str, up: str) -> "Axes":
    ax.set(xlabel=across, ylabel=up)
    ax.grid(alpha=0.25)
    # Beneath the axes it hides nothing, but only a layout engine leaves room for it there.
    if ax.get_figure().get_layout_engine() is None:  # type: ignore[union-attr]
        ax.legend(fontsize="small")
        return ax
    for n_columns in (2, 1):
        legend = ax.legend(
            fontsize="small",
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.5,  # in letters, which the ticks and the axis's name take
            ncols=n_columns,
            frameon=False,
        )
        if legend.get_window_extent().width <= _WIDEST_LEGEND * ax.get_window_extent().width:
            break
    return ax
