"""Classes too large to list. On each mistake a committee is drawn from those that fit the labels.

That gives up Halving's bound on mistakes. The certificate holds all the same.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from cotrain._data.checks import as_count, as_flag
from cotrain._data.rows import Rows, as_dense, map_blocks
from cotrain._data.types import Array, Floats, Signs
from cotrain.kernels import _dispatch
from cotrain.learners._analytic_center import AnalyticCenter
from cotrain.learners._base import NotRealizableError
from cotrain.learners._halving import Cover, VersionSpace
from cotrain.storage import stored

MAX_SIZE = 255
MAX_FEATURES = 100

_N_SWEEPS = 3
_N_STEPS = 10
_ROWS_AT_A_TIME = 2**14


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

    __module__ = "cotrain.covers"

    def __init__(self, size: int = 15) -> None:
        self._size = as_count("size", size, 1, MAX_SIZE)

    def __repr__(self) -> str:
        return f"Rectangles(size={self._size})"

    def blank_space(self) -> VersionSpace:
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

    __module__ = "cotrain.covers"

    def __init__(self, size: int = 15, *, fit_intercept: bool = False) -> None:
        self._size = as_count("size", size, 1, MAX_SIZE)
        self._fit_intercept = as_flag("fit_intercept", fit_intercept)

    def __repr__(self) -> str:
        return f"Halfspaces(size={self._size}, fit_intercept={self._fit_intercept})"

    def blank_space(self) -> VersionSpace:
        return HalfspaceCommittee(self._size, self._fit_intercept)


@stored("Committee", base=True, annotated=True)
class Committee(VersionSpace, ABC):
    """A sample of the hypotheses that fitted the labels at the last mistake."""

    _size: int
    _seed: list[int]
    _n_mistakes: int
    _members: Floats  # a row each

    def __init__(self, size: int) -> None:
        self._size, self._seed, self._n_mistakes, self._members = size, [], 0, np.empty((0, 0))

    @abstractmethod
    def _blank_member(self, n_features: int) -> Floats:
        """Return a member that calls every row negative."""

    @abstractmethod
    def _poll(self, rows: Array) -> Signs:
        """Return the vote on dense rows."""

    @abstractmethod
    def _remember(self, points: Floats, labels: Sequence[int]) -> None:
        """Keep these labels for the next committee."""

    @abstractmethod
    def _draw_members(self, generator: np.random.Generator) -> Floats:
        """Return a committee that fits the labels, or raise `NotRealizableError`."""

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"a committee takes a width of at most {MAX_FEATURES} features, got "
                f"{n_features:,}; for halfspaces, use Reduction(learners.AnalyticCenter())"
            )
        self._seed, self._members = list(seed), self._blank_member(n_features)[np.newaxis]

    def _predict(self, rows: Rows) -> Signs:
        return map_blocks(self._poll, rows, _ROWS_AT_A_TIME)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        self._remember(as_dense(rows), labels)
        if (self._predict(rows) != labels).any():
            self._n_mistakes += 1
            generator = np.random.default_rng([*self._seed, self._n_mistakes])
            self._members = self._draw_members(generator)

    def _restore(self) -> None:
        as_count("its committee's size", self._size, 1, MAX_SIZE)  # it sets the size of arrays


@stored("BoxCommittee", annotated=True)
class BoxCommittee(Committee):
    """Boxes from Gibbs sampling. With z = (x, -x), a box is an upper bound on each part of z."""

    _tightest: Floats  # the smallest box round the positives
    _negatives: Floats  # z, a column each

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._tightest = self._negatives = np.empty(0)

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        super()._start(n_features, seed)
        self._tightest = self._blank_member(n_features)
        self._negatives = np.empty((2 * n_features, 0))

    def _blank_member(self, n_features: int) -> Floats:
        return np.full(2 * n_features, -np.inf)

    def _poll(self, rows: Array) -> Signs:
        return _dispatch.build.halving.poll_boxes(rows, self._members)

    def _remember(self, points: Floats, labels: Sequence[int]) -> None:
        z, positive = np.hstack([points, -points]), np.array(labels) > 0
        self._tightest = np.vstack([self._tightest, z[positive]]).max(axis=0)
        self._negatives = np.hstack([self._negatives, z[~positive].T])

    def _draw_members(self, generator: np.random.Generator) -> Floats:
        tightest, negatives = self._tightest, self._negatives
        # How many sides of each member keep each negative out. It must stay above 0.
        n_guards = np.tile((negatives > tightest[:, np.newaxis]).sum(axis=0), (self._size, 1))
        if not n_guards.all():
            raise NotRealizableError("every box round the positive rows holds a negative one")
        # A side that no negative blocks may pass the labelled rows by a tenth of their spread.
        farthest = np.column_stack([tightest, negatives]).max(axis=1)
        spread = farthest / 10 + np.roll(farthest, len(farthest) // 2) / 10
        with np.errstate(over="ignore"):
            loosest = np.minimum(farthest + spread, sys.float_info.max)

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


@stored("HalfspaceCommittee", annotated=True)
class HalfspaceCommittee(Committee):
    """Halfspaces from hit-and-run walks that start at the analytic centre."""

    _center: AnalyticCenter  # it keeps the labels

    def __init__(self, size: int, fit_intercept: bool) -> None:
        super().__init__(size)
        self._center = AnalyticCenter(fit_intercept=fit_intercept)

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        super()._start(n_features, seed)
        self._center = self._center.with_width(n_features, seed)

    def _blank_member(self, n_features: int) -> Floats:
        return np.zeros(n_features + 1)

    def _poll(self, rows: Array) -> Signs:
        return _dispatch.build.halving.poll_halfspaces(rows, self._members)

    def _remember(self, points: Floats, labels: Sequence[int]) -> None:
        self._center.refuse_positive_origin(points, labels)
        self._center = self._center.with_labels(points, labels)

    def _draw_members(self, generator: np.random.Generator) -> Floats:
        walls, center = self._center.walls_and_center()
        # The version space is a thin cone. Directions shaped by the barrier's Hessian run along it.
        scaled = walls / (walls @ center)[:, np.newaxis]
        shape = np.linalg.inv(np.linalg.qr(np.vstack([scaled, np.eye(len(center))]), mode="r")).T

        members = np.tile(center, (self._size, 1))
        for _ in range(_N_STEPS):
            directions = generator.normal(size=members.shape) @ shape
            back, forth = _chords(members, directions, walls, 2 * float(center @ center))
            # A member that touched a wall could, by rounding, fall on its wrong side.
            lengths = 0.999 * (back + (forth - back) * generator.random(self._size))
            members += lengths[:, np.newaxis] * directions
        return self._center.as_weights(members)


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
