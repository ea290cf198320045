"""Unions of intervals and thresholds, on [0, 1).

The line is a grid of equally likely values, by default too fine to notice. All sums are done on
their places, which are whole numbers, so a mass of 1e-12 is as exact as one of a half.
"""

from typing import Any

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.types import Floats, Integers, Words
from cotrain.kernels import _dispatch
from cotrain.problems._base import TARGET, Problem, Sample, stream_key
from cotrain.problems._cells import uniforms
from cotrain.problems._skips import CannotSkipError, Place, Skip

MAX_INTERVALS = 100_000
MAX_VALUES = 2**30
_FINEST = 2**52


class Line(Problem):
    """A marginal on the line. A subclass sets the target."""

    def __init__(self, independence: float, skew: float, n_values: int | None) -> None:
        super().__init__(independence, 1)
        self._skew = as_real("skew", skew, "[1, 1e12]")
        self._n_values = (
            _FINEST if n_values is None else as_count("n_values", n_values, 2, MAX_VALUES)
        )

    def _set_target(self, lengths: Integers) -> None:
        """Lay pieces of these lengths end to end. The first is negative, and they alternate."""
        self._bounds = np.concatenate([[0], lengths.cumsum()])
        order = np.concatenate([np.arange(first, len(lengths), 2) for first in (1, 0)])
        self._ends = lengths[order].cumsum()
        self._shifts = self._bounds[1:][order] - self._ends
        self._n_positive = int(lengths[1::2].sum())

    def _describe(self) -> str:
        n_values = None if self._n_values == _FINEST else self._n_values
        return f"skew={self._skew}, n_values={n_values}"

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        X1, X2, y = np.empty((n_rows, 1)), np.empty((n_rows, 1)), np.empty(n_rows, np.int8)
        _dispatch.build.intervals.fill(
            key, block, self._ends, self._shifts, self._n_positive, self._independence, X1, X2, y
        )
        return self._skewed(X1), self._skewed(X2), y

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        if first.edges is None or second.edges is None:
            return None
        return self._law().error(first.edges, second.edges), 0.0

    def _skip(self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place) -> Skip:
        if first.edges is None or second.edges is None:
            raise CannotSkipError(f"{type(self).__name__} needs a union of intervals in both views")
        return place.skip(self._law(), first.edges, second.edges, n_rows)

    def _law(self) -> Any:
        return _dispatch.build.cells.Line(self._bounds, self._skew, self._independence)

    def _skewed(self, quantiles: Floats) -> Floats:
        if self._skew == 1:
            return quantiles
        return quantiles / (quantiles + self._skew * (1 - quantiles))


class Intervals(Line):
    """Each view is one number in [0, 1), and a union of intervals labels both.

    View 2 is an independent draw from view 1's class with probability ``independence``, and
    otherwise a copy of it. The true error of a pair of unions of intervals is exact.

    Parameters
    ----------
    k : int
        The number of intervals.
    independence : float in [0, 1]
        The paper's lambda. With ``n_values`` it is a lower bound.
    seed : int
        Fixes the lengths of the intervals and of the gaps.
    positive_rate : float in (0, 1)
        The mass of the intervals together.
    skew : float in [1, 1e12]
        At 1 the marginal is uniform. Above it, half of the mass lies below ``1 / (1 + skew)``.
    n_values : int, optional
        Draw from only this many values, so that they repeat and an interval may be one point.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems, simulate
    >>> problem = problems.Intervals(k=4)
    >>> model = Reduction(learners.Intervals(), epsilon=1e-9, independence=1)
    >>> result = simulate(model, problem)
    >>> result.stop_reason, result.n_labels < 400, result.error < 1e-9
    ('certified', True, True)
    """

    __module__ = "cotrain.problems"

    def __init__(
        self,
        k: int = 1,
        independence: float = 1.0,
        seed: int = 0,
        *,
        positive_rate: float = 0.3,
        skew: float = 1.0,
        n_values: int | None = None,
    ) -> None:
        super().__init__(independence, skew, n_values)
        k = as_count("k", k, 1, MAX_INTERVALS)
        self._seed, self._positive_rate = seed, as_real("positive_rate", positive_rate, "(0, 1)")
        n_positive = round(self._positive_rate * self._n_values)
        n_negative = self._n_values - n_positive
        if n_positive < k or n_negative <= k:
            raise ValueError(
                f"k={k} needs at least {k} positive and {k + 1} negative values, but positive_rate "
                f"and n_values give {n_positive:,} and {n_negative:,}"
            )
        lengths = np.empty(2 * k + 1, np.int64)
        lengths[1::2] = _random_parts(n_positive, k, seed, block=0)
        lengths[::2] = _random_parts(n_negative, k + 1, seed, block=1)
        self._set_target(lengths)

    @property
    def target(self) -> Floats:
        """The intervals, one a row. Each holds its start but not its end."""
        return self._skewed(self._bounds[1:-1] / self._n_values).reshape(-1, 2)

    def __repr__(self) -> str:
        return (
            f"Intervals(k={len(self.target)}, independence={self._independence}, "
            f"seed={self._seed}, positive_rate={self._positive_rate}, {self._describe()})"
        )


class Thresholds(Line):
    """Each view is one number in [0, 1), and is positive from a threshold upwards.

    Parameters
    ----------
    independence, skew, n_values
        As for `Intervals`.
    seed : int
        Fixes the threshold.
    positive_rate : float in (0, 1), optional
        The mass above the threshold. By default the seed picks it from 0.25 to 0.75.

    Examples
    --------
    >>> from cotrain import problems
    >>> problem = problems.Thresholds(positive_rate=0.25)
    >>> X1, X2, y = problem.sample(1000)
    >>> problem.target, bool(((X2[:, 0] >= 0.75) == (y == 1)).all())
    (0.75, True)
    """

    __module__ = "cotrain.problems"

    def __init__(
        self,
        independence: float = 1.0,
        seed: int = 0,
        *,
        positive_rate: float | None = None,
        skew: float = 1.0,
        n_values: int | None = None,
    ) -> None:
        super().__init__(independence, skew, n_values)
        self._seed, drawn = seed, 0.25 + uniforms(stream_key(seed, TARGET), 0, 1).item() / 2
        rate = drawn if positive_rate is None else as_real("positive_rate", positive_rate, "(0, 1)")
        n_positive = min(max(round(rate * self._n_values), 1), self._n_values - 1)
        self._set_target(np.array([self._n_values - n_positive, n_positive], np.int64))

    @property
    def target(self) -> float:
        """The least positive value."""
        return float(self._skewed(self._bounds / self._n_values)[1])

    def __repr__(self) -> str:
        return (
            f"Thresholds(independence={self._independence}, seed={self._seed}, "
            f"positive_rate={self._n_positive / self._n_values}, {self._describe()})"
        )


def _random_parts(total: int, n_parts: int, seed: int, block: int) -> Integers:
    """Break a whole number at random places into parts of at least 1."""
    spare = total - n_parts
    places = uniforms(stream_key(seed, TARGET), block, n_parts - 1)
    cuts = np.sort(places * (spare + 1)).astype(np.int64)
    return np.diff(cuts, prepend=0, append=spare) + 1
