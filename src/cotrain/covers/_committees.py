"""Classes too large to list. On each mistake a committee is drawn from those that fit the labels.

That gives up Halving's bound on mistakes. The certificate holds all the same.
"""

import sys
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from cotrain._checks import as_count, as_flag
from cotrain._plain import stored
from cotrain._rows import Csr, Rows, as_dense, as_floats
from cotrain._types import Array, Floats, Signs
from cotrain.kernels import _dispatch
from cotrain.learners._analytic_center import AnalyticCenter, analytic_center
from cotrain.learners._base import NotRealizableError
from cotrain.learners._halving import Cover, VersionSpace

MAX_SIZE = 255
MAX_FEATURES = 100

_N_SWEEPS = 3
_N_STEPS = 10
_SPARSE_ROWS_AT_A_TIME = 2**14


class Rectangles(Cover):
    """Closed boxes with sides along the axes, on up to 100 features, as a sampled committee.

    It predicts the negative class until it has a positive label.

    Parameters
    ----------
    size : int
        Members of the committee, at most 255. More than 15 seldom saves a label.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> model = CoHalving(covers.Rectangles(), epsilon=0.01, independence=1)
    >>> simulate(model, problems.Rectangles(dim=2)).stop_reason
    'certified'
    """

    def __init__(self, size: int = 15) -> None:
        self._size = as_count("size", size, 1, MAX_SIZE)

    def __repr__(self) -> str:
        return f"Rectangles(size={self._size})"

    def _open(self) -> VersionSpace:
        return BoxCommittee(self._size)


class Halfspaces(Cover):
    """Halfspaces on up to 100 features, as a sampled committee.

    Parameters
    ----------
    size : int
        Members of the committee, at most 255. More than 15 seldom saves a label.
    fit_intercept : bool
        Include the halfspaces whose boundary misses the origin.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> model = CoHalving(covers.Halfspaces(), epsilon=0.01, independence=1)
    >>> simulate(model, problems.Halfspaces(dim=3)).stop_reason
    'certified'
    """

    def __init__(self, size: int = 15, *, fit_intercept: bool = False) -> None:
        self._size = as_count("size", size, 1, MAX_SIZE)
        self._fit_intercept = as_flag("fit_intercept", fit_intercept)

    def __repr__(self) -> str:
        return f"Halfspaces(size={self._size}, fit_intercept={self._fit_intercept})"

    def _open(self) -> VersionSpace:
        return HalfspaceCommittee(self._size, self._fit_intercept)


class Committee(VersionSpace):
    """Every label so far, and a sample of the hypotheses that fitted them at the last mistake."""

    _size: int
    _seed: list[int]
    _points: Floats
    _labels: Signs
    _members: Floats  # a row each

    def __init__(self, size: int) -> None:
        self._size, self._seed, self._labels = size, [], np.empty(0, np.int8)
        self._points = self._members = np.empty((0, 0))

    @abstractmethod
    def _blank_member(self, n_features: int) -> Floats:
        """Return a member that calls every row negative."""

    @abstractmethod
    def _poll(self, rows: Array) -> Signs:
        """Return the vote on dense rows."""

    @abstractmethod
    def _draw_members(self, generator: np.random.Generator) -> Floats:
        """Return a committee that fits the labels, or raise `NotRealizableError`."""

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"a committee takes a width of at most {MAX_FEATURES} features, got "
                f"{n_features:,}; for halfspaces, use Reduction(learners.AnalyticCenter())"
            )
        self._seed, self._points = list(seed), np.empty((0, n_features))
        self._members = self._blank_member(n_features)[np.newaxis]

    def _predict(self, rows: Rows) -> Signs:
        if isinstance(rows, Csr) and len(rows) > _SPARSE_ROWS_AT_A_TIME:
            half = len(rows) // 2
            return np.concatenate([self._predict(rows[:half]), self._predict(rows[half:])])
        return self._poll(as_dense(as_floats(rows)))

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        self._points = np.concatenate([self._points, as_dense(rows)])
        self._labels = np.concatenate([self._labels, np.array(labels, np.int8)])
        if (self._predict(rows) != labels).any():
            generator = np.random.default_rng([*self._seed, len(self._labels)])
            self._members = self._draw_members(generator)

    def _restore(self) -> None:
        as_count("its committee's size", self._size, 1, MAX_SIZE)
        if self._n_features is not None and (
            self._points.shape != (*self._labels.shape, self._n_features)
            or self._n_features > MAX_FEATURES
            or self._members.shape[1:] != self._blank_member(self._n_features).shape
        ):
            raise ValueError("its committee does not fit its width")


@stored("BoxCommittee")
class BoxCommittee(Committee):
    """Boxes from Gibbs sampling. With z = (x, -x), a box is an upper bound on each part of z."""

    def _blank_member(self, n_features: int) -> Floats:
        return np.full(2 * n_features, -np.inf)

    def _poll(self, rows: Array) -> Signs:
        return _dispatch.build.halving.poll_boxes(rows, self._members)

    def _draw_members(self, generator: np.random.Generator) -> Floats:
        points = np.hstack([self._points, -self._points])
        tightest = points[self._labels > 0].max(axis=0, initial=-np.inf)
        negatives = points[self._labels < 0].T
        # How many sides of each member keep each negative out. It must stay above 0.
        n_guards = np.tile((negatives > tightest[:, np.newaxis]).sum(axis=0), (self._size, 1))
        if not n_guards.all():
            raise NotRealizableError("every box round the positive rows holds a negative one")
        # A side that no negative blocks may pass the labelled rows by a tenth of their spread.
        spread = points.max(axis=0) / 10 - points.min(axis=0) / 10
        with np.errstate(over="ignore"):
            loosest = np.minimum(points.max(axis=0) + spread, sys.float_info.max)

        boxes, members = np.tile(tightest, (self._size, 1)), np.arange(self._size)
        order = np.tile(np.arange(len(tightest)), (self._size, 1))
        for _ in range(_N_SWEEPS):
            for sides in generator.permuted(order, axis=1).T:
                values, low = negatives[sides], tightest[sides]
                n_guards -= values > boxes[members, sides][:, np.newaxis]
                blocker = np.where(n_guards, np.inf, values).min(axis=1, initial=np.inf)
                high = np.minimum(np.nextafter(blocker, -np.inf), loosest[sides])
                share = generator.random(self._size)
                bounds = np.maximum(np.minimum(low * (1 - share) + high * share, high), low)
                n_guards += values > bounds[:, np.newaxis]
                boxes[members, sides] = bounds
        return boxes


@stored("HalfspaceCommittee")
class HalfspaceCommittee(Committee):
    """Halfspaces from hit-and-run walks that start at the analytic centre."""

    _fit_intercept: bool

    def __init__(self, size: int, fit_intercept: bool) -> None:
        super().__init__(size)
        self._fit_intercept = fit_intercept

    def _blank_member(self, n_features: int) -> Floats:
        return np.zeros(n_features + 1)

    def _poll(self, rows: Array) -> Signs:
        return _dispatch.build.halving.poll_halfspaces(rows, self._members)

    def _draw_members(self, generator: np.random.Generator) -> Floats:
        if not self._fit_intercept and (self._labels[~self._points.any(axis=1)] > 0).any():
            raise NotRealizableError("no halfspace through the origin calls the origin positive")
        walls = AnalyticCenter(fit_intercept=self._fit_intercept)._as_constraints(
            self._points, self._labels.tolist()
        )
        n_free = walls.shape[1]
        center = analytic_center(walls, self._members.mean(axis=0)[:n_free])
        # The version space is a thin cone. Directions shaped by the barrier's Hessian run along it.
        scaled = walls / (walls @ center)[:, np.newaxis]
        shape = np.linalg.inv(np.linalg.qr(np.vstack([scaled, np.eye(n_free)]), mode="r")).T

        members = np.tile(center, (self._size, 1))
        for _ in range(_N_STEPS):
            directions = generator.normal(size=members.shape) @ shape
            back, forth = _chords(members, directions, walls, 2 * float(center @ center))
            # A member that touched a wall could, by rounding, fall on its wrong side.
            lengths = 0.999 * (back + (forth - back) * generator.random(self._size))
            members += lengths[:, np.newaxis] * directions
        return np.hstack([members, np.zeros((self._size, 1 - self._fit_intercept))])


def _chords(
    points: Floats, directions: Floats, walls: Floats, squared_radius: float
) -> tuple[Floats, Floats]:
    """Return how far each point may move each way, inside the walls and a ball about the origin."""
    squared = (directions * directions).sum(axis=1)
    middle = -(points * directions).sum(axis=1) / squared
    reach = np.sqrt(middle**2 + (squared_radius - (points * points).sum(axis=1)) / squared)
    rates = (directions @ walls.T) / np.maximum(points @ walls.T, 1e-150)
    back = -1 / np.maximum(rates.max(axis=1), 1 / (reach - middle))
    forth = 1 / np.maximum(-rates.min(axis=1), 1 / (reach + middle))
    return back, forth
