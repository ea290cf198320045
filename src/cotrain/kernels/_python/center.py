"""The learner that keeps every label as a wall of a cone, and moves to its centre on a mistake.

`cotrain.kernels._python.cones` has the search for the centre. This module turns rows into walls.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from cotrain.kernels._python.cones import FOUND, Cone, find_center, fit_goal, is_implied
from cotrain.kernels._python.dot import dot, row_dots
from cotrain.kernels._python.factor import Vector, add_multiple, add_rows, times
from cotrain.kernels._python.learner import Learner, Row
from cotrain.kernels._types import Array, Floats, SparseRows

#: The walls, a row each. Orthonormal rows that span them, in whose coordinates they then are, or
#: None. The factor, and the number of walls that it covers.
ConeArrays: TypeAlias = tuple[Floats, Floats | None, Floats, int]

#: The part of a unit row that lies outside a span is rounding, if it is no longer than this.
_LEAST_LENGTH = 1e-14


def fit_shares(rows: Floats, goal: Floats) -> Floats:
    """Return the ``shares >= 0`` that bring ``shares @ rows`` nearest to the goal."""
    return np.array(fit_goal(rows.tolist(), goal.tolist()))


class Center(Learner):
    """A cone and its last centre. It never writes to an array that it was given or has returned.

    Parameters
    ----------
    weights : ndarray
        One for each feature, then the intercept.
    origin : ndarray or None
        For a learner with an intercept: rows are measured from here, and gain a feature of 1. The
        first row that it learns becomes the origin.
    cone : tuple
    implies_labels : bool
        Whether the loop of rounds may ask it for implied labels.
    """

    shape = "halfspace"

    def __init__(
        self, weights: Floats, origin: Floats | None, cone: ConeArrays, implies_labels: bool
    ) -> None:
        walls, basis, factor, n_factored = cone
        self.values, self._implies_labels = weights.copy(), implies_labels
        self._origin: Vector | None = None if origin is None else origin.tolist()
        self._basis: list[Vector] | None = None if basis is None else basis.tolist()
        self._cone = Cone(walls.tolist(), factor.tolist(), n_factored)
        self._size = len(weights) - (origin is None)

    def state(self) -> tuple[Floats, Floats | None, ConeArrays]:
        """Return the weights, the origin and the cone."""
        cone, n = self._cone, len(self._cone.factor)
        walls = np.array(cone.walls, np.float64).reshape(len(cone.walls), n)
        basis = None if self._basis is None else np.array(self._basis).reshape(n, self._size)
        arrays = walls, basis, np.array(cone.factor).reshape(n, n), cone.n_factored
        return self.values.copy(), None if self._origin is None else np.array(self._origin), arrays

    def cut(self, rows: Array | SparseRows, labels: Sequence[int]) -> bool:
        """Add a wall for each finite row that is not empty, and say whether it should now move.

        It should if there is a new wall, and the weights get one of the rows wrong.
        """
        n_walls = len(self._cone.walls)
        for x, label in zip(_dense(rows), labels, strict=True):
            if self._origin is not None and not self._cone.walls:
                self._origin = x
            if wall := self._as_wall(x, label):
                self._cone.walls.append(self._widen(wall))
        scores = [score + self.values.item(-1) for score in row_dots(rows, self.values)]
        return len(self._cone.walls) > n_walls and not all(
            math.isfinite(score) and (score > 0) == (label > 0)
            for score, label in zip(scores, labels, strict=True)
        )

    def move(self) -> int:
        """Move the weights to the centre. Return 0, or else why there is none, as in `cones`."""
        outcome, center = find_center(self._cone, self._as_point())
        if outcome == FOUND:
            if self._basis is not None:
                center = add_rows([0.0] * self._size, center, self._basis)
            if self._origin is not None:
                center[-1] -= dot(center[:-1], self._origin)
            self.values[: self._size] = center
        return outcome

    def forces(self, row: Row, label: int, other: Any, other_row: Row) -> bool:
        """Say whether the labels so far force this one, so that the other view can have it free.

        No budget counts a free label, so it goes only where it is sure to mend the mistake: not
        where the other view's row is empty.
        """
        wall = self._as_wall(_dense(row)[0], label)
        if not (wall and self._cone.walls and other._as_wall(_dense(other_row)[0], 1)):
            return False
        if self._basis is not None:
            wall, rest = _project(wall, self._basis)
            if math.sqrt(dot(rest, rest)) > _LEAST_LENGTH:
                return False
        return is_implied(self._cone, self._as_point(), wall)

    def learn(self, row: Row, label: int) -> bool:
        return not self.cut(row, [label]) or self.move() == FOUND

    def implies(self, row: Row, label: int, other: Any, other_row: Row) -> bool:
        is_on = self._implies_labels and isinstance(other, Center)
        return is_on and self.forces(row, label, other, other_row)

    def _as_wall(self, x: Vector, label: int) -> Vector | None:
        """Return the row times its label, at length 1, or None if it is 0."""
        if self._origin is not None:  # halved, or the difference could overflow
            x = [*(a / 2 - b / 2 for a, b in zip(x, self._origin, strict=True)), 0.5]
        if not (largest := max(map(abs, x))) > 0:
            return None
        x = [value / largest for value in x]
        return times(x, label / math.sqrt(dot(x, x)))

    def _as_point(self) -> Vector:
        """Return the weights in the coordinates of the walls."""
        point: Vector = self.values[: self._size].tolist()
        if self._origin is not None:
            point[-1] += dot(point[:-1], self._origin)
        return point if self._basis is None else [dot(row, point) for row in self._basis]

    def _widen(self, wall: Vector) -> Vector:
        """Extend the basis, if there is one, to span a new wall. Return the wall's coordinates."""
        if self._basis is None:
            return wall
        coordinates, rest = _project(wall, self._basis)
        length = math.sqrt(dot(rest, rest))
        if length > _LEAST_LENGTH and len(self._basis) < self._size:
            for row in *self._cone.walls, *self._cone.factor:
                row.append(0.0)
            self._cone.factor.append([0.0] * len(self._basis) + [1.0])
            self._basis.append(times(rest, 1.0 / length))
            coordinates.append(length)
        return coordinates


def _project(row: Vector, basis: list[Vector]) -> tuple[Vector, Vector]:
    """Return a row's coordinates and the rest of it. The second pass removes the first's errors."""
    coordinates = [0.0] * len(basis)
    for _ in range(2):
        parts = [-dot(unit, row) for unit in basis]
        coordinates, row = add_multiple(coordinates, -1.0, parts), add_rows(row, parts, basis)
    return coordinates, row


def _dense(rows: Array | SparseRows) -> list[Vector]:
    if isinstance(rows, np.ndarray):
        return [row.tolist() for row in rows]
    dense = [[0.0] * rows.n_features for _ in rows.indptr[1:]]
    for row, first, stop in zip(dense, rows.indptr, rows.indptr[1:], strict=False):
        for k in range(first, stop):
            row[rows.indices[k]] += rows.data.item(k)
    return dense
