"""What the experiments of a reproduction share: a folder, a size, and ways to judge a claim."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cotrain._evaluation.intervals import binomial_interval
from cotrain.experiments._figures import figure_file
from cotrain.experiments._plots import finished, line_style, plot_labels
from cotrain.experiments._records import Record
from cotrain.experiments._summary import describe_exponent, hardness, plain, summarize
from cotrain.experiments._sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RECORDS = "records.csv"
#: How a figure draws what a paper claims.
CLAIMED: dict[str, Any] = {"color": "black", "linestyle": "-."}

#: No interval can show that an exponent is exactly that of a flat or a tight bound.
_SLACK = 0.05
#: Over a shorter range, a logarithm can grow as fast as a square root.
_LEAST_RANGE = 16
RULE = (
    "The papers hide their constants, so every claim of growth is judged by one rule. An exponent "
    "is fitted to the measured costs, with a 95% confidence interval, and another to the claimed "
    f"bound over the same range. The limit is the second, eased by {_SLACK:g}. The claim *holds* "
    "if the whole interval is within the limit, and *does not hold* if the whole interval is "
    "beyond it. It is *undecided* if the interval spans the limit, if a run was cut short, or if "
    f"the parameter varies by less than a factor of {_LEAST_RANGE}. A rate of failure is judged by "
    "its interval in the same way. A verdict is evidence over the range measured, and no proof."
)


@dataclass(frozen=True)
class Finding:
    """A claim, what was measured, the test that the measurement was put to, and the outcome."""

    claim: str
    measured: str
    test: str
    #: None if the measurement cannot tell.
    holds: bool | None

    @property
    def verdict(self) -> str:
        return "undecided" if self.holds is None else "holds" if self.holds else "does not hold"


class Bound(NamedTuple):
    """How a cost is said to grow, up to a constant. Its x is the one that exponents are of."""

    formula: str
    at: Callable[[float], float]


FLAT = Bound("a constant", lambda x: 1.0)
LOGARITHMIC = Bound("log(1/epsilon)", math.log)


def power(formula: str, exponent: float) -> Bound:
    """Return a power, with a logarithm for what the tilde in the paper's bounds hides."""
    return Bound(f"{formula} times a logarithm", lambda x: x**exponent * math.log(math.e + x))


@dataclass
class Section:
    title: str
    setup: str
    findings: list[Finding]
    figures: list[str] = field(default_factory=list)


@dataclass
class Lab:
    folder: Path
    quick: bool
    jobs: int
    progress: Callable[[int, int], object]
    notify: Callable[[str], object]
    #: Every run so far, by its name.
    records: dict[str, Record] = field(default_factory=dict)
    #: The figures of the current section.
    figures: list[str] = field(default_factory=list)

    @property
    def n_seeds(self) -> int:
        return 4 if self.quick else 10

    def sweep(self, problem: Any, learner: Any, **axes: Any) -> list[Record]:
        seeds, out = axes.pop("seeds", self.n_seeds), self.folder / RECORDS
        planned = Sweep(problem, learner, axes, seeds, out, self.notify, keeps_old_defaults=False)
        records = planned.run(self.jobs, retry=True, progress=self.progress)
        if failed := [record for record in records if record["exception"]]:
            raise RuntimeError(f"run {failed[0]['run']} of {out} raised {failed[0]['exception']}")
        self.records.update((record["run"], record) for record in records)
        return records

    def figure(
        self, name: str, n_panels: int = 1, n_rows: int = 1
    ) -> AbstractContextManager[list["Axes"]]:
        self.figures.append(f"{name}.png")
        return figure_file(self.folder / self.figures[-1], n_panels, n_rows)


def plot_bound(records: Sequence[Record], ax: "Axes", against: str, bound: Bound) -> None:
    """Plot the labels beside a bound, which is scaled to meet them where it is least."""
    rows = sorted(summarize(records), key=lambda row: hardness(against, row[against]))
    heights = np.array([bound.at(hardness(against, row[against])) for row in rows])
    heights = heights * rows[0]["labels_median"] / heights[0]
    ax.plot([row[against] for row in rows], heights, label=bound.formula, **CLAIMED)
    plot_labels(records, ax, against=against, fit=True)


def where(records: Sequence[Record], **values: Any) -> list[Record]:
    return [r for r in records if all(r[name] == value for name, value in values.items())]


def is_at_most(low: float, high: float, limit: float) -> bool | None:
    """Judge a claim by a confidence interval. It is undecided, None, if that spans the limit."""
    return True if high <= limit else False if low > limit else None


def growth(
    claim: str,
    records: Sequence[Record],
    against: str,
    bound: Bound,
    cost: str = "labels",
    at_least: bool = False,
) -> Finding:
    """Judge the exponent of a cost by that of a bound over the same range. `RULE` says how."""
    rows = sorted(summarize(records, against=against), key=lambda r: hardness(against, r[against]))
    x = [hardness(against, row[against]) for row in rows]
    exponent = float(np.polyfit(np.log(x), np.log([bound.at(value) for value in x]), 1)[0])
    limit = exponent - _SLACK if at_least else exponent + _SLACK
    test = f"{bound.formula}: an exponent of at {'least' if at_least else 'most'} {limit:z.2f}"

    first, last = rows[0], rows[-1]
    measured = (
        f"{first[f'{cost}_median']:,.0f} {cost} at {against.replace('_', ' ')} "
        f"{plain(first[against])} and {last[f'{cost}_median']:,.0f} at {plain(last[against])}"
    )
    if any(row["exponent_of"] is None for row in rows):
        return Finding(claim, f"{measured}; some runs were cut short", test, None)
    measured += f": as {describe_exponent(first, cost)}"
    if x[-1] < _LEAST_RANGE * x[0] * (1 - 1e-9):
        return Finding(claim, f"{measured}; the range is too short", test, None)
    low, high = first[f"{cost}_exponent_low"], first[f"{cost}_exponent_high"]
    holds = is_at_most(-high, -low, -limit) if at_least else is_at_most(low, high, limit)
    return Finding(claim, measured, test, holds)


def by_check(records: Sequence[Record]) -> list[Record]:
    """Name each run's learner for whether it checked its promise."""
    endings = {True: "checked", False: "unchecked"}
    return [r | {"learner": f"{r['learner']}, {endings[r['check_promise']]}"} for r in records]


def n_missed(records: Sequence[Record], certified: bool) -> int:
    """Count the runs that ended with an error above epsilon, or those that certified one."""
    counted = where(records, stop_reason="certified") if certified else records
    return sum(record["error"] > record["epsilon"] for record in counted)


def median(records: Sequence[Record], column: str) -> float:
    return float(np.median([record[column] for record in records]))


def fails(claim: str, runs: Sequence[Record], expected: bool, certified: bool = False) -> Finding:
    """Judge whether the runs end, or certify, above epsilon more often than delta allows."""
    count, delta = n_missed(runs, certified), runs[0]["delta"]
    ending = "certify an error" if certified else "end"
    measured = f"{count:,} of {len(runs):,} runs {ending} above epsilon"
    low, high = binomial_interval(count, len(runs))
    measured += f" ({low:.2g} to {high:.2g})"
    is_rare = is_at_most(low, high, delta)
    test = f"a rate {'above' if expected else 'of at most'} {delta:g}"
    return Finding(claim, measured, test, None if is_rare is None else is_rare != expected)


def plot_misses(
    records: Sequence[Record], ax: "Axes", against: str, certified: bool = False
) -> None:
    x = sorted({record[against] for record in records})
    for position, learner in enumerate(dict.fromkeys(record["learner"] for record in records)):
        groups = [where(records, learner=learner, **{against: value}) for value in x]
        style = line_style(position, learner)
        ax.plot(x, [n_missed(runs, certified) / len(runs) for runs in groups], **style)
        low, high = zip(
            *(binomial_interval(n_missed(g, certified), len(g)) for g in groups), strict=True
        )
        ax.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
    ax.set_xscale("log" if x[-1] > 10 * x[0] > 0 else "linear")
    ax.axhline(records[0]["delta"], color="black", linestyle=":", label="delta")
    finished(
        ax,
        against.replace("_", " "),
        "Share of false certificates" if certified else "Share of runs above epsilon",
    )
