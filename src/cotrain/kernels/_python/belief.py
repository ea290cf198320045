"""A Gaussian belief over a halfspace's weights: its prior, its steps, and the scan that takes them.

A belief has a mean m and a covariance S, and predicts +1 where m.x > 0. A step on a row x replaces
them by the mean and covariance that they have after an observation, which gives the two labels the
weights a and b:

    s = sqrt(x S x)        z = m.x / s, clipped to [-8, 8]
    h = (a - b) phi(z) / (a Phi(z) + b Phi(-z))
    m += h Sx / s          S -= h (h + z) (Sx)(Sx)' / s^2

A row's *chance*, p, is that of +1 from its label alone: 1/2 if it has none. A view on its own takes
a = p and b = 1 - p. Together, the views also observe that they share the label, so each takes
a = p Phi(z') and b = (1 - p) Phi(-z'), where z' is the other's z.

The change to S is left *pending*, and is made while the next step finds its Sx. So a step passes
over the matrix once.

Rows are dense. Where a belief is one larger than they are wide, they gain a feature that is 1.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cotrain.kernels._python.dot import dot
from cotrain.kernels._python.learner import Learner, Row
from cotrain.kernels._python.symmetric import multiply, pack, padded, plus_square, unpack
from cotrain.kernels._types import Array, Floats


def add_moments(rows: Array, moments: Floats, has_intercept: bool) -> Floats:
    """Return the tiles ``moments`` plus each row's outer product with itself, added in order."""
    sums = unpack(moments).tolist()
    for row in rows:
        sums = plus_square(sums, _pad(row.tolist() + [1.0] * has_intercept), 1.0)
    return pack(sums)


def invert(matrix: Floats, size: int) -> Floats:
    """Invert a positive definite matrix in tiles, by the sweep operator, which keeps symmetry."""
    entries = unpack(matrix)[:size, :size].tolist()
    for k in range(size):
        column = entries[k]
        pivot = column[k]
        scale = 1 / math.sqrt(pivot)
        entries = plus_square(entries, [scale * value for value in column], -1.0)
        column[k] = -1.0
        for i, value in enumerate(column):
            entries[i][k] = entries[k][i] = value / pivot
    return -pack(entries)


class _Reading(NamedTuple):
    """What one view makes of one row x, before the step."""

    shift: list[float]  # S x
    spread: float  # sqrt(x S x), or 0 if the view is not to move
    z: float
    density: float
    positive: float
    negative: float


class Belief(Learner):
    """One view's belief. It never writes to an array that it was given or has returned.

    Parameters
    ----------
    weights : ndarray
        The mean: a weight for each feature, then the intercept.
    covariance : ndarray
        In tiles.
    pending : ndarray
        The change ``sign * outer(v, v)`` that the covariance lacks: v, padded, and then the sign.
    prior : ndarray
        The covariance before the first step, to which it returns if rounding ruins it.
    scales : ndarray
        Each feature's mean square.
    noise : float
        The chance that a label is flipped.
    """

    shape = "halfspace"

    def __init__(
        self,
        weights: Floats,
        covariance: Floats,
        pending: Floats,
        prior: Floats,
        scales: Floats,
        noise: float,
    ) -> None:
        self.values = weights.copy()
        self._weights: list[float] = weights.tolist()
        self._covariance = unpack(covariance).tolist()
        *self._pending, self._sign = pending.tolist()
        self._prior, self._scales, self._noise = prior, scales, noise

    def state(self) -> tuple[Floats, Floats, Floats]:
        """Return the weights, the covariance and its pending change."""
        return self.values.copy(), pack(self._covariance), np.array([*self._pending, self._sign])

    def step_on(self, rows: Array, labels: Sequence[int]) -> None:
        """Step on each row."""
        for row, label in zip(rows, labels, strict=True):
            chance = self._chance(label)
            self._move(self._read(row.tolist()), chance, 1 - chance)

    def step_with(
        self, rows: Array, other: "Belief", other_rows: Array, labels: Sequence[int]
    ) -> None:
        """Step both views together on each row."""
        for row, other_row, label in zip(rows, other_rows, labels, strict=True):
            self._step_both(row.tolist(), other, other_row.tolist(), self._chance(label))

    def learn(self, row: Row, label: int) -> bool:
        if not isinstance(row, np.ndarray):
            return False
        self.step_on(row, [label])
        return True

    def step_together(self, row: Row, other: Any, other_row: Row) -> bool:
        if not (isinstance(row, np.ndarray) and isinstance(other_row, np.ndarray)):
            return False
        self._step_both(row[0].tolist(), other, other_row[0].tolist(), 0.5)
        return True

    # One step: the reference of ``cext/beliefs.pxd``.

    def _chance(self, label: int) -> float:
        return 1 - self._noise if label > 0 else self._noise

    def _step_both(
        self, row: list[float], other: "Belief", other_row: list[float], chance: float
    ) -> None:
        one, two = self._read(row), other._read(other_row)
        self._move(one, chance * two.positive, (1 - chance) * two.negative)
        other._move(two, chance * one.positive, (1 - chance) * one.negative)

    def _score(self, row: list[float]) -> float:
        """Return the row's score under the mean."""
        return dot(row, self._weights) + self._weights[-1]

    def _read(self, row: list[float]) -> _Reading:
        """Say how sure it is of a row's label."""
        x = [*row, 1.0][: len(self._scales)]
        length = dot(x, [a / b for a, b in zip(x, self._scales.tolist(), strict=True)])
        if not 1e-200 < length < 1e200:  # an empty row, or one whose square is out of range
            return _Reading([], 0.0, 0.0, *normal(0.0))
        shift, variance = self._project(_pad(x))
        if not 1e-15 * length < variance < 1e100 * length:  # rounding has ruined S
            self._weights, self._pending = [0.0] * len(self._weights), [0.0] * len(self._pending)
            self._covariance = unpack(self._prior).tolist()
            shift, variance = self._project(_pad(x))
        if not variance > 0:
            return _Reading([], 0.0, 0.0, *normal(0.0))
        spread = math.sqrt(variance)
        z = self._score(row) / spread
        z = 8.0 if z > 8 else z if z > -8 else -8.0
        return _Reading(shift[: len(x)], spread, z, *normal(z))

    def _move(self, reading: _Reading, a: float, b: float) -> None:
        """Observe the row just read, with these weights for the labels +1 and -1."""
        shift, spread, z, density, positive, negative = reading
        if spread > 0:
            gain = (a - b) * density / (a * positive + b * negative)
            growth = -gain * (gain + z)
            stride, scale = gain / spread, math.sqrt(abs(growth)) / spread
            for k, value in enumerate(shift):
                self._weights[k] += stride * value
                self._pending[k] = scale * value
            self._sign = math.copysign(1.0, growth)
        self.values[:] = self._weights

    def _project(self, x: list[float]) -> tuple[list[float], float]:
        """Bring the covariance up to date, and return S x and x S x."""
        self._covariance, self._sign = plus_square(self._covariance, self._pending, self._sign), 0.0
        shift = multiply(self._covariance, x)
        return shift, dot(x, shift)


def normal(z: float) -> tuple[float, float, float]:
    """Return phi(z), Phi(z) and Phi(-z), to a relative error of 1e-10 for z in [-8, 8].

    Libraries differ in the last bit of these, so they are made from the four operations.
    """
    t = abs(z)
    # exp(-t^2 / 2) is the 64th power of a Taylor series, whose last term stands for all the rest.
    u = t * t / 128
    e = 1 / 40320 - u * (1 / 362880 - u * (1 / 3628800 - u * (1 / 41580000)))
    e = 1 / 24 - u * (1 / 120 - u * (1 / 720 - u * (1 / 5040 - u * e)))
    e = 1.0 - u * (1.0 - u * (0.5 - u * (1 / 6 - u * e)))
    for _ in range(6):
        e *= e
    # The smaller side is found directly, since as 1 minus the larger it would be lost to rounding.
    # Its ratio to the density is a rational function, fitted for the least relative error.
    above = 0.15755764794712748 + t * (0.024510346540940267 + t * 0.0017571297187642721)
    above = 1.2533141373155001 + t * (1.2135846359940983 + t * (0.5771568372794948 + t * above))
    below = 0.15932944002278043 + t * (0.024509713532921192 + t * 0.001757142383311477)
    below = 1.766185004228629 + t * (1.3697162943543835 + t * (0.60145718134933 + t * below))
    density = 0.3989422804014327 * e
    tail = density * (above / (1.0 + t * below))
    return (density, 1 - tail, tail) if z > 0 else (density, tail, 1 - tail)


def _pad(x: list[float]) -> list[float]:
    return x + [0.0] * (padded(len(x)) - len(x))
