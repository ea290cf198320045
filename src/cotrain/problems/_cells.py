"""A domain cut into finitely many cells: draws from it, and the exact law of a pair's predictions.

Both views have one marginal. View 2 is an independent draw from view 1's class with probability
``independence``, and otherwise a copy.
"""

from typing import Any

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.types import Array, Booleans, Floats, Signs, Words
from cotrain.kernels import _dispatch
from cotrain.problems._skips import Place, Skip

#: So many points are listed at every skip.
FEW_POINTS = 4096


def uniforms(key: Words, block: int, *shape: int) -> Floats:
    """Return one block of a stream of numbers on [0, 1)."""
    numbers = np.empty(shape)
    _dispatch.build.sampling.fill_uniform(key, block, numbers)
    return numbers


class CellSampler:
    """Draws the cells of both views, in proportion to their masses."""

    def __init__(self, masses: Floats, labels: Booleans, independence: float) -> None:
        self._independence = independence
        self._ends = (masses * ~labels).cumsum(), (masses * labels).cumsum()
        self._positive_rate = self._ends[1][-1] / (self._ends[0][-1] + self._ends[1][-1])

    def draw(self, key: Words, block: int, n_rows: int) -> tuple[Array, Array, Booleans, Signs]:
        """Return each view's cells, whether view 2 is a copy, and the labels."""
        numbers = uniforms(key, block, n_rows, 4)
        positive, copied = numbers[:, 0] < self._positive_rate, numbers[:, 1] >= self._independence
        cells = np.empty((n_rows, 2), np.intp)
        for ends, rows in zip(self._ends, (~positive, positive), strict=True):
            cells[rows] = ends.searchsorted((1 - numbers[rows, 2:]) * ends[-1])
        labels = np.where(positive, np.int8(1), np.int8(-1))
        return cells[:, 0], np.where(copied, cells[:, 0], cells[:, 1]), copied, labels


class ListedPoints:
    """Every point of a domain, a row each, with masses that sum to 1 and their classes."""

    def __init__(
        self, points: Array, masses: Floats, positive: Booleans, independence: float
    ) -> None:
        self._points, self._masses, self._independence = points, masses, independence
        self._positive = positive

    def error(self, first: Hypothesis, second: Hypothesis) -> float:
        """Return Pr(either view is wrong)."""
        says1, says2 = first.predict(self._points) > 0, second.predict(self._points) > 0
        kinds = np.uint8(4) * self._positive + np.uint8(2) * says1 + says2
        return _dispatch.build.cells.error(self._masses, kinds, self._independence)

    def law(self) -> Any:
        """Return the kernel's law, whose rows are the numbers of the points."""
        return _dispatch.build.cells.Points(self._masses, self._positive, self._independence)

    def skip(self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place) -> Skip | None:
        """Draw a run of agreements, as `Problem._skip` does."""
        # Predicting every point is worth it once the streak has cost as much.
        if len(self._points) > max(FEW_POINTS, place.n_agreed):
            return None
        signs1, signs2 = (np.asarray(h.predict(self._points), np.int8) for h in (first, second))
        n_agreed, n_positive, row = place.skip(self.law(), signs1, signs2, n_rows)
        if row is not None:
            row = self._points[[int(row[0].item())]], self._points[[int(row[1].item())]], row[2]
        return n_agreed, n_positive, row
