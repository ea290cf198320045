"""The hard-margin support vector machine: the halfspace learner that the baselines use."""

from collections.abc import Sequence

import numpy as np

from cotrain._data.rows import Rows, as_dense
from cotrain._data.types import Floats
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.learners._halfspace import Halfspace

#: It keeps this many rows per feature, those nearest to the boundary. Others never come to matter.
_N_KEPT = 128
_TOLERANCE = 1e-6


class MaxMargin(Halfspace):
    """The halfspace that is farthest from every labelled row. An intercept is one more weight."""

    learns_from_every_label = True

    _points: Floats  # rows times their labels

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        super()._start(n_features, seed)
        self._points = np.empty((0, n_features + self._fit_intercept))

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        ones = np.ones((len(rows), int(self._fit_intercept)))
        fresh = np.hstack([as_dense(rows), ones]) * np.asarray(labels)[:, np.newaxis]
        points = np.vstack([self._points, fresh[fresh.any(axis=1)]])
        weights, chosen = self._weights[: points.shape[1]], np.zeros(len(points), bool)
        # Solve for the rows nearest to the boundary, and add more while any other is too near.
        while ((scores := points @ weights)[~chosen] < 1 - _TOLERANCE).any():
            waiting = np.flatnonzero(~chosen)
            chosen[waiting[scores[waiting].argsort()[: 2 * len(weights)]]] = True
            weights = _widest(points[chosen])
        if len(points) > 2 * (n_kept := _N_KEPT * len(weights)):
            points = points[scores.argpartition(n_kept)[:n_kept]]
        self._points, self._weights = points, np.append(weights, 0.0)[: len(self._weights)]


def _widest(points: Floats) -> Floats:
    """Return the shortest weights that score each point at least 1."""
    # They point at the nearest point of the convex hull (least distance programming).
    system = np.hstack([points / np.abs(points).max(), np.ones((len(points), 1))])
    goal = np.append(np.zeros(points.shape[1]), 1.0)
    shares = _dispatch.build.center.fit_shares(system, goal)
    # That sum cancels to almost nothing when the margin is thin, so only its support is trusted.
    support = points[shares > 0]
    weights = np.linalg.lstsq(support, np.ones(len(support)), rcond=None)[0].astype(np.float64)
    if (points @ weights).min() <= 0:
        raise NotRealizableError("no halfspace separates the labelled rows")
    return weights
