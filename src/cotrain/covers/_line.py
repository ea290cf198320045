"""Covers on the line, whose members have their edges at sampled values.

The labels confine each edge of the target to a gap, open below and closed above. The members that
fit are all choices of one sampled value from each gap, so their vote has its edges at the medians,
and the members need never be listed. Gaps only shrink: values outside them are dropped for good.
"""

import math
from collections.abc import Sequence

import numpy as np

from cotrain._data.rows import Rows, as_dense
from cotrain._data.types import Floats
from cotrain.learners import _intervals
from cotrain.learners._base import NotRealizableError
from cotrain.learners._halving import Cover, VersionSpace
from cotrain.storage import stored


class Thresholds(Cover):
    """Rules on one number that are positive from a threshold upwards: m + 1 from m rows.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> model = CoHalving(covers.Thresholds(), epsilon=0.01, independence=1)
    >>> simulate(model, problems.Thresholds(positive_rate=0.5)).stop_reason
    'certified'
    >>> model.predict([0.4, 0.6]).tolist()
    [-1, 1]
    """

    __module__ = "cotrain.covers"

    alternative = "Reduction(learners.Intervals()), which needs no cover"

    def blank_space(self) -> VersionSpace:
        return LineSpace(bounded=False)


class Intervals(Cover):
    """Rules on one number that are positive on one interval: about m**2 / 2 from m rows.

    It predicts the negative class until it has a positive label. For several intervals, use
    `learners.Intervals`.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> model = CoHalving(covers.Intervals(), epsilon=0.01, independence=1)
    >>> simulate(model, problems.Intervals(k=1)).stop_reason
    'certified'
    """

    __module__ = "cotrain.covers"

    alternative = Thresholds.alternative

    def blank_space(self) -> VersionSpace:
        return LineSpace(bounded=True)


def within(values: Floats, low: float, high: float) -> Floats:
    """Return the values that lie in a gap."""
    return values[(low < values) & (values <= high)]


@stored("LineSpace", annotated=True)
class LineSpace(_intervals.Intervals, VersionSpace):
    """The thresholds, or if ``bounded`` the intervals, that fit the labels."""

    _bounded: bool
    _cuts: Floats  # the sampled values in the gaps, sorted and distinct, then infinity

    def __init__(self, bounded: bool) -> None:
        super().__init__("hull", max_intervals=1)
        self._bounded, self._cuts = bounded, np.array([math.inf])

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        super()._learn(rows, labels)
        if not self._bounded and len(self._edges) and self._labels[-1] < 0:
            raise NotRealizableError("a negative value lies above a positive one")
        self._hold_vote(self._cuts)

    def _take_unlabeled(self, rows: Rows) -> None:
        values = as_dense(rows).ravel().astype(np.float64)
        self._hold_vote(np.concatenate([self._cuts, values]))

    def is_empty(self) -> bool:
        return any(not len(within(self._cuts, *gap)) for gap in self._gaps())

    def _gaps(self) -> list[tuple[float, float]]:
        positives = np.flatnonzero(self._labels > 0)
        if not len(positives):
            return []
        points = np.concatenate([[-math.inf], self._points, [math.inf]])
        starts = (positives[0], positives[-1] + 1)[: 1 + self._bounded]
        return [(points.item(start), points.item(start + 1)) for start in starts]

    def _hold_vote(self, values: Floats) -> None:
        edges: list[float] = []
        kept = [np.array([math.inf])]
        for low, high in self._gaps():
            cuts = np.unique(within(values, low, high))
            kept.append(cuts)
            if len(cuts):  # a tie is negative, so it moves each edge inwards
                edges.append(cuts[(len(cuts) - len(edges)) // 2])
            else:
                edges.append(low / 2 + high / 2 if low / 2 + high / 2 > low else high)
        self._edges = np.array(edges + [math.inf] * (len(edges) % 2))
        self._cuts = np.unique(np.concatenate(kept))
