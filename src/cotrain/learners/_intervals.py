"""Unions of intervals, learned by splitting and merging."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.rows import Rows, as_dense
from cotrain._data.types import Floats, Signs
from cotrain.kernels import _dispatch
from cotrain.kernels._plans import MAX_RECORDS
from cotrain.learners._base import NotRealizableError
from cotrain.learners._steps import Steps
from cotrain.storage import stored


@stored("Intervals", annotated=True)
class Intervals(Steps):
    """Keep every label, and draw an interval round each run of positives on the line.

    That one rule gives all the paper's cases: a positive extends an interval or begins one, and a
    negative splits one. A view is one number per row, on any scale.

    Parameters
    ----------
    boundary : {"midpoint", "hull"}
        Where an interval ends: halfway to the nearest negative, or at its last positive. The hull
        is the paper's rule. The midpoint buys fewer labels, most of all at low independence.
    max_intervals : int
        Labels that need more intervals than this, or give one value both classes, end a run with
        ``"not_realizable"``. It has no other effect.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.Intervals()
    >>> for x, y in [(0, -1), (2, 1), (3, 1), (6, -1)]:
    ...     learner.update(x, y)
    >>> learner.intervals.tolist()
    [[1.0, 4.5]]
    """

    __module__ = "cotrain.learners"

    learns_from_every_label = True

    _boundary: Literal["midpoint", "hull"]
    _max_intervals: int
    _points: Floats  # sorted and distinct
    _labels: Signs

    def __init__(
        self, boundary: Literal["midpoint", "hull"] = "midpoint", *, max_intervals: int = 1000
    ) -> None:
        super().__init__()
        if not isinstance(boundary, str) or boundary not in ("midpoint", "hull"):
            raise ValueError(f"boundary must be 'midpoint' or 'hull', got {boundary!r}")
        self._boundary, self._max_intervals = boundary, as_count("max_intervals", max_intervals, 1)
        self._points, self._labels = np.empty(0), np.empty(0, np.int8)

    @property
    def intervals(self) -> Floats:
        """The positive region, a row per interval. Each holds its start but not its end."""
        return self._edges.reshape(-1, 2).copy()

    def __repr__(self) -> str:
        return f"Intervals({self._boundary!r}, max_intervals={self._max_intervals})"

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        column = as_dense(rows)
        if len(labels) > 1:  # in order, the new points need not move for each other
            order = column[:, 0].argsort().tolist()
            column, labels = column[order], [labels[index] for index in order]
        compiled = self._with_room(len(labels))
        if not _dispatch.build.rounds.teach(compiled, column, labels):
            raise NotRealizableError(
                f"the labels need more intervals than the limit of {self._max_intervals:,}"
                if len(compiled.values) > 2 * self._max_intervals
                else "one value was given both labels"
            )
        self._keep(compiled)

    def _with_room(self, n_more: int) -> Any:
        terms = self._boundary == "midpoint", self._max_intervals, n_more
        return _dispatch.build.intervals.Intervals(self._points, self._labels, *terms)

    def _compiled(self) -> Any:
        return self._with_room(MAX_RECORDS)

    def _keep(self, compiled: Any) -> None:
        self._points, self._labels, self._edges = compiled.points, compiled.labels, compiled.values
