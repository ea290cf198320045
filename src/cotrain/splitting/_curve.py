"""How well the points split one given set of edges."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from cotrain._data.types import Integers
from cotrain.splitting._exact import Number, as_indices, as_pairs, as_proportion
from cotrain.splitting._table import HypothesisTable, bitsets_of


@dataclass(frozen=True)
class SplitCurve:
    """The rho-tau curve of an edge set: how many points split it how well.

    A point rho-splits the set if either label removes at least a fraction rho of its edges.

    Attributes
    ----------
    rho : tuple of Fraction
        The values that rho takes, from the greatest down.
    tau : tuple of Fraction
        For each, the probability of a point that splits at least that well. The last is 1.
    n_edges : int
        The number of edges that were longer than epsilon, the only ones that count.
    margin : float
        The half-width of the confidence band around every `tau` at once; 0 if the curve is exact.

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> curve = split_curve(thresholds(4), [(0, 2), (1, 4)], epsilon=0)
    >>> curve.rho_at("1/4"), curve.tau_at("1/2")
    (Fraction(1, 1), Fraction(1, 1))
    """

    __module__ = "cotrain.splitting"

    rho: tuple[Fraction, ...]
    tau: tuple[Fraction, ...]
    n_edges: int
    margin: float = 0.0

    def tau_at(self, rho: Number) -> Fraction:
        """Return the probability of a point that `rho`-splits the edges."""
        least = as_proportion("rho", rho, "[0, 1]")
        return max((tau for rho, tau in self._steps() if rho >= least), default=Fraction(0))

    def rho_at(self, tau: Number) -> Fraction:
        """Return the greatest rho such that a mass `tau` of points rho-splits the edges."""
        return self._rho_reaching(as_proportion("tau", tau, "(0, 1]"))

    def rho_interval(self, tau: Number) -> tuple[Fraction, Fraction]:
        """Return the least and the greatest value of `rho_at` within the confidence band."""
        mass, margin = as_proportion("tau", tau, "(0, 1]"), Fraction(self.margin)
        upper = self._rho_reaching(mass - margin) if mass > margin else Fraction(1)
        return self._rho_reaching(mass + margin), upper

    def _rho_reaching(self, mass: Fraction) -> Fraction:
        return next((rho for rho, tau in self._steps() if tau >= mass), Fraction(0))

    def _steps(self) -> Iterable[tuple[Fraction, Fraction]]:
        return zip(self.rho, self.tau, strict=True)


def split_curve(
    table: HypothesisTable,
    edges: ArrayLike,
    *,
    epsilon: Number,
    sample: ArrayLike | None = None,
    delta: Number = 0.05,
) -> SplitCurve:
    """Compute the whole rho-tau curve of an edge set.

    Parameters
    ----------
    table : HypothesisTable
    edges : array-like of shape (n_edges, 2)
        Unordered pairs of distinct rows. A pair that is listed twice counts once.
    epsilon : fraction in [0, 1)
        Only edges strictly longer than this count.
    sample : array-like of int, optional
        Columns drawn independently, to estimate the curve from. If the table's columns are
        themselves such a sample, pass ``range(table.n_points)``. By default the curve is exact.
    delta : fraction in (0, 1), default 0.05
        The chance that the true curve leaves the Dvoretzky-Kiefer-Wolfowitz band of an estimate.
        The band holds only for edges that were chosen without looking at the sample.

    Raises
    ------
    ValueError
        If no edge is longer than `epsilon`, so that there is nothing to split.

    Examples
    --------
    >>> from cotrain.splitting import monotone_disjunctions
    >>> table, edges = monotone_disjunctions(4), [(0b0101, 15), (0b1010, 15), (0b1100, 15)]
    >>> split_curve(table, edges, epsilon="1/8").rho_at("3/16")
    Fraction(1, 3)
    >>> round(split_curve(table, edges, epsilon="1/8", sample=table.sample(10_000)).margin, 4)
    0.0136
    """
    bitsets = bitsets_of(table)
    shortest = as_proportion("epsilon", epsilon, "[0, 1)")
    failure = as_proportion("delta", delta, "(0, 1)")
    pairs = _as_edges(edges, table.n_hypotheses)
    pairs = pairs[bitsets.lengths(pairs) > bitsets.floor(shortest)]
    if not len(pairs):
        raise ValueError(
            f"the curve is vacuous: no edge is longer than epsilon = {shortest}. "
            "Lower epsilon, or give longer edges"
        )

    weights, margin = bitsets.weights, 0.0
    if sample is not None:
        drawn = as_indices("sample", sample, table.n_points)
        if not drawn.size:
            raise ValueError("sample is empty; give at least one column, or leave it out")
        weights = np.bincount(drawn, minlength=table.n_points).astype(np.int64)
        margin = math.sqrt(log(2 / failure) / (2 * len(drawn)))
    removed = len(pairs) - bitsets.survivors(pairs).max(axis=0)
    return tally_curve(zip(removed.tolist(), weights.tolist(), strict=True), len(pairs), margin)


def log(value: Fraction) -> float:
    """Return the natural logarithm of a fraction, even one beyond the range of floats."""
    return math.log(value.numerator) - math.log(value.denominator)


def tally_curve(points: Iterable[tuple[int, int]], n_edges: int, margin: float = 0.0) -> SplitCurve:
    """Build a curve from the number of edges that each point is sure to remove, and its weight."""
    masses: dict[int, int] = {}
    for removed, weight in points:
        if weight:
            masses[removed] = masses.get(removed, 0) + weight
    rho, tau, reached, total = [], [], 0, sum(masses.values())
    for removed in sorted(masses, reverse=True):
        reached += masses[removed]
        rho.append(Fraction(removed, n_edges))
        tau.append(Fraction(reached, total))
    return SplitCurve(tuple(rho), tuple(tau), n_edges, margin)


def distinct_edges(pairs: Integers, n_hypotheses: int) -> Integers:
    """Sort unordered pairs and drop repeats."""
    codes = np.sort(pairs.min(axis=1) * n_hypotheses + pairs.max(axis=1))
    return np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) != 0], n_hypotheses))


def _as_edges(edges: ArrayLike, n_hypotheses: int) -> Integers:
    pairs = as_pairs("edges", edges, (n_hypotheses, n_hypotheses))
    if (loops := pairs[pairs[:, 0] == pairs[:, 1]]).size:
        raise ValueError(f"edges must join two different rows, got {tuple(loops[0].tolist())}")
    return distinct_edges(pairs, n_hypotheses)
