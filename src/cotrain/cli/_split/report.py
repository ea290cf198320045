"""What ``cotrain split`` found, for a terminal, as JSON or as a plot."""

from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from cotrain.cli._output import print_facts, print_table, printable
from cotrain.splitting import HypothesisTable, IndexBounds, LabelBound, SplitCurve, label_bound
from cotrain.splitting._measurements import LEARNERS, Cost, table_cost

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_EDGES = 8
_MOST_STEPS = 12
_METHODS = {
    "enumeration": "enumeration of every edge set",
    "milp": "MILP for the lower bound, in floating point",
    "chain": "search, with the lower bound of 1/2 for rows that line up as thresholds do",
    "theorem2": "search, with Theorem 2's lower bound for two-sided disjunctions",
    "search": "search, with a lower bound from the shortest edge",
    "shortest_edge": "one edge is shorter than tau",
    "vacuous": "no edge is longer than epsilon, so every rho holds",
}


@dataclass
class SplitReport:
    """The parts of a run. Those that were not asked for stay empty."""

    name: str
    table: HypothesisTable
    epsilon: Fraction
    tau: Fraction
    bounds: IndexBounds | None = None
    curve: SplitCurve | None = None
    costs: dict[str, Cost] = field(default_factory=dict)

    @property
    def label_bound(self) -> LabelBound | None:
        """What the index implies. One edge set is no index, and a vacuous case needs no label."""
        if not (self.bounds and self.bounds.witness):
            return None
        return label_bound(self.table, self.epsilon, self.tau, rho=self.bounds.lower)

    def run_learners(self, targets: list[int], n_runs: int, seed: int) -> None:
        """Run each learner to a diameter of epsilon, on the same targets."""
        for learner in LEARNERS:
            self.costs[learner] = table_cost(
                learner, self.table, targets, self.epsilon, n_runs, seed
            )

    def figures(self) -> dict[str, Any]:
        """Return it all as JSON values. A fraction is a string, so that it stays exact."""
        learners = {
            learner: {
                "n_labels": cost.labels.mean,
                "n_labels_stderr": cost.labels.stderr,
                "n_draws": cost.draws.mean,
                "n_accurate": cost.n_accurate,
                "n_runs": cost.n_runs,
            }
            for learner, cost in self.costs.items()
        }
        bound = self.label_bound
        return {
            "class": self.name,
            "n_hypotheses": self.table.n_hypotheses,
            "n_points": self.table.n_points,
            "epsilon": str(self.epsilon),
            "tau": str(self.tau),
            "index": self.bounds and self._index_figures(self.bounds),
            "curve": self.curve and self._curve_figures(self.curve),
            "label_bound": bound and asdict(bound) | {"rho": str(bound.rho)},
            "learners": learners or None,
        }

    def show(self) -> None:
        """Print it, with the long lists cut short."""
        size = f"{self.table.n_hypotheses:,} hypotheses by {self.table.n_points:,} points"
        facts = [("Class", f"{self.name}: {size}")]
        facts += [("Epsilon", _number(self.epsilon)), ("Tau", _number(self.tau))]
        if self.bounds:
            facts += self._index_facts(self.bounds)
        if bound := self.label_bound:
            facts.append(("Label bound", _describe(bound)))
        if self.curve and (self.curve.margin or not self.bounds):
            facts += self._curve_facts(self.curve)
        print_facts(facts)
        if self.curve:
            _show_steps(self.curve)
        if self.costs:
            _show_costs(self.costs, bound.n_labels if bound else None)

    def draw(self, curve: SplitCurve, axes: "Axes") -> None:
        """Draw the curve, its confidence band, and the bounds at tau."""
        rho, tau = np.array(curve.rho, dtype=float), np.array([0, *curve.tau], dtype=float)
        edges = f"{'the witness' if self.bounds else 'the given set'}, of size {curve.n_edges:,}"
        axes.stairs(rho, tau, baseline=None, linewidth=2, label=edges, zorder=3)
        if curve.margin:
            heights, masses = [1, *rho.repeat(2), 0], tau.repeat(2)
            left, right = masses - curve.margin, masses + curve.margin
            axes.fill_betweenx(heights, left, right, alpha=0.2, label="95% confidence band")
        axes.axvline(float(self.tau), color="grey", linestyle=":", label=f"tau = {self.tau}")
        if bounds := self.bounds:
            label = "the index" if bounds.exact else "bounds on the index"
            ends = [float(bounds.lower), float(bounds.upper)]
            axes.plot([float(self.tau)] * 2, ends, "ko-", label=label, clip_on=False, zorder=4)
        # In a large class few points split anything, and the rest of the axis would be empty.
        width = min(1, 1.5 * max(tau[-2 if rho[-1] == 0 else -1] + curve.margin, float(self.tau)))
        axes.set(xlim=(0, width), ylim=(-0.01, 1.01))
        axes.set_xlabel("tau: mass of points that split as well")
        axes.set_ylabel("rho: share of the edges removed")
        axes.set_title(f"{printable(self.name)}, epsilon = {self.epsilon}", parse_math=False)
        axes.legend(loc="best")

    def _index_figures(self, bounds: IndexBounds) -> dict[str, Any]:
        return {
            "lower": str(bounds.lower),
            "upper": str(bounds.upper),
            "exact": bounds.exact,
            "method": bounds.method,
            "n_edges": bounds.n_edges,
            "witness": bounds.witness,
            "witness_names": [[self.table.names[row] for row in edge] for edge in bounds.witness],
        }

    def _curve_figures(self, curve: SplitCurve) -> dict[str, Any]:
        return {
            "n_edges": curve.n_edges,
            "rho": list(map(str, curve.rho)),
            "tau": list(map(str, curve.tau)),
            "margin": curve.margin,
            "rho_at_tau": str(curve.rho_at(self.tau)),
            "rho_interval": list(map(str, curve.rho_interval(self.tau))),
        }

    def _index_facts(self, bounds: IndexBounds) -> list[tuple[str, str]]:
        index = f"{_number(bounds.upper)}, exact"
        if not bounds.exact:
            index = f"from {_number(bounds.lower)} to {_number(bounds.upper)}"
        names = self.table.names
        edges = [f"{names[g]} -- {names[h]}" for g, h in bounds.witness[:_MOST_EDGES]]
        if (n_more := len(bounds.witness) - _MOST_EDGES) > 0:
            edges.append(f"and {n_more:,} more, which --json lists")
        return [
            ("Long edges", f"{bounds.n_edges:,}"),
            ("Index", index if bounds.witness else "vacuous"),
            ("Method", _METHODS[bounds.method]),
            *(("" if position else "Witness", edge) for position, edge in enumerate(edges)),
        ]

    def _curve_facts(self, curve: SplitCurve) -> list[tuple[str, str]]:
        rho = _number(curve.rho_at(self.tau))
        if curve.margin:
            lower, upper = map(_number, curve.rho_interval(self.tau))
            rho += f", sampled; from {lower} to {upper} with 95% confidence"
        return [("Edges measured", f"{curve.n_edges:,} longer than epsilon"), ("Rho at tau", rho)]


def _show_steps(curve: SplitCurve) -> None:
    steps = list(zip(curve.rho, curve.tau, strict=True))
    print()
    print_table(
        ("Rho", "Mass of points that split as well"),
        ((_number(rho), _number(tau)) for rho, tau in steps[:_MOST_STEPS]),
    )
    if len(steps) > _MOST_STEPS:
        print(f"and {len(steps) - _MOST_STEPS:,} more, which --json lists")


def _describe(bound: LabelBound) -> str:
    if bound.n_labels is None:
        return "none, since the index may be 0; a smaller --tau may give one"
    return (
        f"{bound.n_labels:,} labels with probability {1 - bound.delta:g}, "
        f"if each question is the best split of {bound.n_candidates:,} draws"
    )


def _show_costs(costs: dict[str, Cost], bound: int | None) -> None:
    rows = [
        (
            learner,
            f"{cost.labels.mean:,.1f}",
            f"{cost.labels.stderr:.1f}",
            f"{cost.draws.mean:,.0f}",
            f"{cost.n_accurate} of {cost.n_runs}",
            f"{bound:,}" if bound and learner == "splitting" else "",
        )
        for learner, cost in costs.items()
    ]
    print()
    print_table(("Learner", "Labels", "Standard error", "Draws", "Within epsilon", "Bound"), rows)


def _number(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value)
    return f"{value} ({float(value):.3g})" if value.denominator < 10**6 else f"{float(value):.6g}"
