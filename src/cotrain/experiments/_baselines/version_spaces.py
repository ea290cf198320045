"""Which labels the earlier ones force, for the classes in which that can be worked out."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from cotrain._data.types import Booleans, Floats, Signs
from cotrain.learners._analytic_center import AnalyticCenter
from cotrain.learners._base import Learner, NotRealizableError

#: A cone keeps this many walls for each feature, as those farther off no longer bound it, and
#: screens rows with a few of the nearest.
_N_WALLS_KEPT, _N_WALLS_NEAR = 32, 4


class ConsistentSet(ABC):
    """The hypotheses of one view that fit its labels."""

    @abstractmethod
    def screen(self, rows: Floats) -> Signs:
        """Return each row's forced label, or 0 where there is none or it is not quickly found."""

    @abstractmethod
    def add(self, rows: Floats, labels: Signs) -> None:
        """Drop the hypotheses that give any of these rows the other label."""

    def forced(self, row: Floats) -> int:
        """Return the label on which all the hypotheses agree, or 0 if they do not."""
        return int(self.screen(row[np.newaxis])[0])


class ConsistentRows(ConsistentSet):
    """A listed class: a row for each member, a column for each point."""

    def __init__(self, members: Booleans) -> None:
        self._members = members

    def screen(self, rows: Floats) -> Signs:
        votes = self._members[:, rows[:, 0].astype(np.intp)]
        return _signs(votes.all(axis=0), ~votes.any(axis=0))

    def add(self, rows: Floats, labels: Signs) -> None:
        votes = self._members[:, rows[:, 0].astype(np.intp)]
        self._members = self._members[(votes == (labels > 0)).all(axis=1)]


class Runs(ConsistentSet):
    """Unions of at most k intervals. A threshold is one interval that reaches infinity."""

    def __init__(self, k: int, unbounded: bool = False) -> None:
        self._k = k
        self._points = np.array([-np.inf, np.inf])
        self._labels = np.array([-1, 1 if unbounded else -1], np.int8)

    def screen(self, rows: Floats) -> Signs:
        above = self._points.searchsorted(rows[:, 0])
        labels = self._labels[above]
        # While an interval is to spare, it could lie anywhere, or cut another in two.
        all_found = np.count_nonzero(np.diff(self._labels) > 0) >= self._k
        enclosed = all_found & (self._labels[above - 1] == labels)
        return np.where(enclosed | (self._points[above] == rows[:, 0]), labels, np.int8(0))

    def add(self, rows: Floats, labels: Signs) -> None:
        self._points, firsts = np.unique(np.append(self._points, rows), return_index=True)
        self._labels = np.append(self._labels, labels)[firsts]


class Boxes(ConsistentSet):
    """Boxes along the axes. With z = (x, -x), a box is an upper bound on each part of z."""

    def __init__(self, n_features: int) -> None:
        self._tightest = np.full(2 * n_features, -np.inf)
        self._negatives = np.empty((0, 2 * n_features))

    def screen(self, rows: Floats) -> Signs:
        z = np.hstack([rows, -rows])
        stretched = np.maximum(z, self._tightest)[:, np.newaxis]
        blocked = (self._negatives <= stretched).all(axis=2).any(axis=1)
        return _signs((z <= self._tightest).all(axis=1), blocked)

    def add(self, rows: Floats, labels: Signs) -> None:
        z = np.hstack([rows, -rows])
        self._tightest = np.vstack([self._tightest, z[labels > 0]]).max(axis=0)
        self._negatives = np.vstack([self._negatives, z[labels < 0]])


class Refusals(ConsistentSet):
    """The class of any learner that keeps its labels. One is forced if it refuses the other."""

    def __init__(self, learner: Learner) -> None:
        if not learner.learns_from_every_label:
            raise ValueError("cal needs a student that keeps its labels, and refuses wrong ones")
        self._learner = learner

    def screen(self, rows: Floats) -> Signs:
        return np.zeros(len(rows), np.int8)

    def forced(self, row: Floats) -> int:
        label = self._learner.predict_rows(row[np.newaxis]).item()
        try:
            self._learner.with_labels(row[np.newaxis], [-label])
        except NotRealizableError:
            return label
        return 0

    def add(self, rows: Floats, labels: Signs) -> None:
        self._learner = self._learner.with_labels(rows, labels.tolist())


class ConsistentHalfspaces(ConsistentSet):
    """Halfspaces. A label is forced if its row is a sum of the known ones.

    With each row multiplied by its label, that is: a sum with no negative coefficient. Non-negative
    least squares decides it. Most rows are settled sooner by the coefficients of least weighted
    norm, which are positive for any row that is far from the boundary.
    """

    def __init__(self, n_features: int, intercept: bool = False) -> None:
        self._intercept, n_features = intercept, n_features + intercept
        self._walls = np.empty((0, n_features))
        self._center = np.zeros(n_features)
        #: Maps a row to coefficients of some of the walls that sum to it; to 0 if they do not span.
        self._coefficients: Floats | None = None
        self._n_added, self._recenter_at = 0, 2 * n_features

    def screen(self, rows: Floats) -> Signs:
        if self._n_added > self._recenter_at:
            self._recenter()
        if self._coefficients is None:
            return np.zeros(len(rows), np.int8)
        coefficients = self._lifted(rows) @ self._coefficients
        return _signs(coefficients.min(axis=1) > 0, coefficients.max(axis=1) < 0)

    def forced(self, row: Floats) -> int:
        from scipy.optimize import nnls

        row = self._lifted(row[np.newaxis])[0]
        if self._coefficients is None or not row.any():
            return 0 if row.any() else -1
        label = 1 if row @ self._center > 0 else -1
        goal, walls = label * row / np.linalg.norm(row), self._walls
        # Try a few walls. What is left over is a hypothesis that fits those and not this label, so
        # add the walls that rule it out, until there are none.
        chosen = (goal @ self._coefficients).argsort()[-2 * len(row) :]
        for _ in range(len(walls)):
            try:
                shares, residual = nnls(walls[chosen].T, goal)
            except RuntimeError:  # no answer, so the label is bought
                break
            if residual < 1e-10:
                return label
            scores = walls @ (shares @ walls[chosen] - goal)
            scores[chosen] = 0
            if not len(against := np.flatnonzero(scores < -1e-9 * residual)):
                break
            worst = against[scores[against].argsort()[: len(row)]]
            chosen = np.concatenate([chosen[shares > 0], worst])
        return 0

    def add(self, rows: Floats, labels: Signs) -> None:
        rows = self._lifted(rows)
        points = (rows * labels[:, np.newaxis])[rows.any(axis=1)]
        self._n_added += len(points)
        self._walls = np.vstack([self._walls, points / np.linalg.norm(points, axis=1)[:, None]])

    def _lifted(self, rows: Floats) -> Floats:
        """With an intercept, a halfspace passes through the origin of a space with a 1 added."""
        return np.column_stack([rows, np.ones(len(rows))]) if self._intercept else rows

    def _recenter(self) -> None:
        n_features = len(self._center)
        self._center = _center(self._walls)
        self._recenter_at = self._n_added + len(self._walls) // 4
        nearest = (self._walls @ self._center).argsort()
        self._walls = self._walls[nearest[: _N_WALLS_KEPT * n_features]]
        near = self._walls[: _N_WALLS_NEAR * n_features]
        scaled = near / (near @ _center(near))[:, np.newaxis]
        spans = np.linalg.matrix_rank(scaled) == n_features
        self._coefficients = spans * np.linalg.pinv(scaled).astype(np.float64)


def _center(walls: Floats) -> Floats:
    return AnalyticCenter().with_width(walls.shape[1]).with_labels(walls, [1] * len(walls)).weights


def _signs(positive: ArrayLike, negative: ArrayLike) -> Signs:
    return np.asarray(positive, np.int8) - np.asarray(negative, np.int8)
