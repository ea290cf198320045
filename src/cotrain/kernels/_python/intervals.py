"""Unions of intervals: the scan, the learner, and a sampler.

Rows are one dense column of floats, or TypeError is raised. Edges are sorted, and a value is
positive if an odd number of them are at or below it. A value that is not finite cannot be used.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from cotrain.kernels._python.learner import Learner, Row
from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Array, Floats, Integers, Signs, SparseRows, Words


def scan(
    rows1: Array | SparseRows,
    edges1: Floats,
    rows2: Array | SparseRows,
    edges2: Floats,
    tolerance: int,
) -> tuple[int, int, int]:
    """Walk up to an unusable row, or to the disagreement that would exceed ``tolerance``.

    Returns the counts of the rows before it: all, those positive in both views, and disagreements.
    """
    first, second = edges1.tolist(), edges2.tolist()
    n_rows = n_positive = n_disagreed = 0
    for x1, x2 in zip(_values(rows1), _values(rows2), strict=True):
        if not (math.isfinite(x1) and math.isfinite(x2)):
            break
        positive = bisect_right(first, x1) & 1
        if positive == bisect_right(second, x2) & 1:
            n_positive += positive
        elif n_disagreed == tolerance:
            break
        else:
            n_disagreed += 1
        n_rows += 1
    return n_rows, n_positive, n_disagreed


def predict(rows: Array | SparseRows, edges: Floats) -> Signs:
    """Return -1 or +1 for each row, or 0 for one that cannot be used."""
    bounds, values = edges.tolist(), _values(rows)
    signs = [2 * (bisect_right(bounds, x) & 1) - 1 if math.isfinite(x) else 0 for x in values]
    return np.array(signs, np.int8)


class Intervals(Learner):
    """A copy of some sorted, labelled points, with room for ``n_more``, and their runs' edges.

    An interval is the closed hull of a run of positives, or with ``midpoint`` reaches halfway to
    the next point. It declines a value's second class, and a run beyond ``max_intervals``.
    """

    shape = "edges"

    def __init__(
        self, points: Floats, labels: Signs, midpoint: bool, max_intervals: int, n_more: int
    ) -> None:
        # Beyond both ends the class is negative.
        self._points = [-math.inf, *points.tolist(), math.inf]
        self._labels = [-1, *labels.tolist(), -1]
        if not all(below < above for below, above in pairwise(self._points)):
            raise ValueError("a kernel was given points that are out of order")
        self._midpoint, self._max_edges, self._n_more = midpoint, 2 * max_intervals, n_more
        self.values = np.array(self._edges_before(range(1, len(self._points))), np.float64)

    @property
    def points(self) -> Floats:
        return np.array(self._points[1:-1], np.float64)

    @property
    def labels(self) -> Signs:
        return np.array(self._labels[1:-1], np.int8)

    def learn(self, row: Row, label: int) -> bool:
        x = float(np.asarray(row)[0, 0])
        i = bisect_right(self._points, x)
        if self._points[i - 1] == x:
            return bool(self._labels[i - 1] == label)
        if self._n_more <= 0:
            return False
        # Only the edge between the new point's neighbours goes, and one may come on each side.
        edges = self.values.tolist()
        j = bisect_right(edges, self._points[i - 1]) if i > 1 else 0
        gone = self._labels[i - 1] != self._labels[i]
        self._points.insert(i, x)
        self._labels.insert(i, label)
        edges[j : j + gone] = self._edges_before([i, i + 1])
        self.values, self._n_more = np.array(edges, np.float64), self._n_more - 1
        return len(edges) <= self._max_edges

    def _edges_before(self, places: Iterable[int]) -> list[float]:
        edges = []
        for i in places:
            below, above = self._points[i - 1 : i + 1]
            if self._labels[i - 1] == self._labels[i]:
                continue
            if self._midpoint:
                # Between neighbouring floats, the middle may round down onto the lower one.
                middle = below / 2 + above / 2
                edges.append(middle if i == 1 or middle > below else above)
            else:
                edges.append(above if self._labels[i] > 0 else math.nextafter(below, math.inf))
        return edges


def fill(
    key: Words,
    block: int,
    ends: Integers,
    shifts: Integers,
    n_positive: int,
    independence: float,
    rows1: Floats,
    rows2: Floats,
    labels: Signs,
) -> None:
    """Draw two views of one class, each uniform on the values 0, 1 / n, 2 / n, ... below 1.

    The n values are ranked with the ``n_positive`` positive ones first. Piece j holds the ranks up
    to ``ends[j]``, and adding ``shifts[j]`` to one gives its place on the line. View 2 is
    independent of view 1 with probability ``independence``, and otherwise a copy of it.
    """
    stream, bounds, moves = Stream(key, block), ends.tolist(), shifts.tolist()
    n_values = bounds[-1]
    for i in range(len(labels)):
        rank = int(stream.uniform() * n_values)
        if rank < n_positive:
            labels[i], other = 1, int(stream.uniform() * n_positive)
        else:
            labels[i], other = -1, n_positive + int(stream.uniform() * (n_values - n_positive))
        if stream.uniform() >= independence:
            other = rank
        rows1[i] = (rank + moves[bisect_right(bounds, rank)]) / n_values
        rows2[i] = (other + moves[bisect_right(bounds, other)]) / n_values


def _values(rows: Array | SparseRows) -> list[float]:
    if not isinstance(rows, np.ndarray) or rows.dtype not in (np.float32, np.float64):
        raise TypeError("a kernel was given rows that are not one dense column")
    values: list[float] = rows[:, 0].tolist()
    return values
