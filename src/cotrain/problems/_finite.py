"""A finite domain, with any labels and any weights."""

from functools import cached_property
from typing import Any

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.labels import as_positives
from cotrain._data.types import Signs, Words
from cotrain.problems._base import Problem, Sample
from cotrain.problems._cells import FEW_POINTS, CellSampler, ListedPoints
from cotrain.problems._skips import Place, Skip

MAX_POINTS = 2**25


class Finite(Problem):
    """Each view is the number of a point, from 0, as `covers.Finite` takes it.

    View 2 is an independent draw from view 1's class with probability ``independence``, and
    otherwise a copy of it. The true error and skip-ahead are exact for every learner.

    Parameters
    ----------
    labels : array-like of shape (n_points,)
        The target: -1 and 1, or 0 and 1. There may be 2**25 points.
    independence : float in [0, 1]
        A lower bound on the paper's lambda.
    weights : array-like of shape (n_points,), optional
        In proportion to the chance of each point. By default they are equal.

    Examples
    --------
    >>> from cotrain import problems
    >>> X1, X2, y = problems.Finite([1, -1, -1], weights=[1, 0, 3]).sample(1000)
    >>> sorted(set(zip(X2[:, 0].tolist(), y.tolist())))
    [(0.0, 1), (2.0, -1)]
    """

    __module__ = "cotrain.problems"

    def __init__(self, labels: Any, independence: float = 1.0, *, weights: Any = None) -> None:
        super().__init__(independence, 1)
        shape = np.shape(labels)
        if len(shape) != 1 or not 1 <= shape[0] <= MAX_POINTS:
            raise ValueError(
                f"labels must be one list of 1 to {MAX_POINTS:,} classes, got shape {shape}"
            )
        self._positive = as_positives("labels", labels)
        masses = np.ones(shape) if weights is None else np.array(weights, np.float64)
        if masses.shape != shape:
            raise ValueError(f"weights must have the labels' shape {shape}, got {masses.shape}")
        if not (np.isfinite(masses).all() and masses.min() >= 0 and masses.any()):
            raise ValueError("weights must be finite, none negative and not all 0")
        masses /= masses.max()
        self._masses = masses / masses.sum()
        self._sampler = CellSampler(self._masses, self._positive, self._independence)

    @property
    def target(self) -> Signs:
        """The class of each point, -1 or +1."""
        return np.where(self._positive, np.int8(1), np.int8(-1))

    def __repr__(self) -> str:
        return f"Finite(<{len(self._masses):,} points>, independence={self._independence})"

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        cells1, cells2, _, y = self._sampler.draw(key, block, n_rows)
        return cells1[:, np.newaxis].astype(float), cells2[:, np.newaxis].astype(float), y

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float]:
        return self._listed.error(first, second), 0.0

    def _skip(
        self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place
    ) -> Skip | None:
        return self._listed.skip(first, second, n_rows, place)

    def _law(self) -> Any:
        return self._listed.law() if len(self._masses) <= FEW_POINTS else None

    @cached_property
    def _listed(self) -> ListedPoints:
        points = np.arange(len(self._masses), dtype=np.float64)[:, np.newaxis]
        return ListedPoints(points, self._masses, self._positive, self._independence)
