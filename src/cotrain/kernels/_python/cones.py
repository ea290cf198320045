"""The cone of halfspaces that fit the labels: the Python reference of ``cext/cones.pxd``.

Its *walls* are unit rows, and weights lie in the cone if they score each above 0. The centre
minimises ``|w|^2 / 2 - sum(log(walls @ w))``:

    start from the last centre, and add the new walls to the last factor
    repeat:
        take Newton's step, with the factor as a preconditioner; make it afresh if it is too far off
        stop once a step is short

Each score has a positive stand-in, its *slack*, and the steps close the gap between the two. With B
the walls over their slacks, the Hessian is ``I + B.T @ B``. The *factor* is its triangular factor
at some earlier slacks. It only shapes the searches, so one that is out of date costs time and no
accuracy.
"""

import math
from dataclasses import dataclass

import numpy as np

from cotrain.kernels._python.dot import dot
from cotrain.kernels._python.factor import (
    Vector,
    absorb,
    add_multiple,
    add_rows,
    cholesky,
    solve,
    solve_transposed,
    times,
)
from cotrain.kernels._python.symmetric import plus_square

#: How a search ends: with a centre, or with no room between the walls, or too little to tell.
FOUND, INSEPARABLE, LOST_IN_ROUNDING = range(3)

_MAX_ITERATIONS = 8
_MAX_STEPS = 500
#: A step whose squared decrement is above this leaves the factor too far behind.
_LONG_STEP = 4
#: A score below this is rounding.
_LEAST_SLACK = 1e-16
#: A Hessian with a smaller trace can be formed, since rounding then leaves its least eigenvalue,
#: which is 1 or more, within a thousandth.
_MOST_TRACE = 1e13


@dataclass
class Cone:
    """Walls, and a factor that covers the first ``n_factored`` of them."""

    walls: list[Vector]
    factor: list[Vector]
    n_factored: int


def find_center(cone: Cone, start: Vector) -> tuple[int, Vector]:
    """Search from any weights, and return the outcome and the centre. It updates the factor."""
    scores = [dot(wall, start) for wall in cone.walls]
    slacks = _warm_start(cone, scores)
    for exact in False, True:
        if (center := _search(cone, start, slacks, exact)) is not None:
            cone.n_factored = len(cone.walls)
            return FOUND, center
    is_thin = any(score < 1000 * _LEAST_SLACK for score in scores[: cone.n_factored])
    return LOST_IN_ROUNDING if is_thin else INSEPARABLE, start


def _warm_start(cone: Cone, scores: Vector) -> Vector:
    """Return slacks to start from, and add the new walls to the factor.

    A new wall's slack is the score that it would get if the old walls' barrier were quadratic. The
    other new walls have no say: each that the start violates would shrink the next one's slack.
    """
    slacks = [max(abs(score), _LEAST_SLACK) for score in scores[: cone.n_factored]]
    for wall, score in zip(cone.walls[len(slacks) :], scores[len(slacks) :], strict=True):
        whitened = solve_transposed(cone.factor, wall)
        squared = dot(whitened, whitened)
        root = (abs(score) + math.sqrt(score * score + 4 * squared)) / 2
        slacks.append(max(root if score >= 0 else squared / root, _LEAST_SLACK))
    for i in reversed(range(cone.n_factored, len(slacks))):
        absorb(cone.factor, times(solve_transposed(cone.factor, cone.walls[i]), 1.0 / slacks[i]))
    return slacks


def _search(cone: Cone, weights: Vector, slacks: Vector, exact: bool) -> Vector | None:
    """Return the centre, by Newton's method. An exact search makes a factor for every step."""
    # A factor that is too stiff does not show in the steps, so it is renewed by age too.
    lifetime = len(weights) // 2 + 1
    renew = exact or cone.n_factored // lifetime != len(cone.walls) // lifetime
    for _ in range(_MAX_STEPS):
        inverses = [1.0 / slack for slack in slacks]
        if renew:
            cone.factor = factorize(cone.walls, inverses, len(weights))
        found = _find_step(cone.walls, inverses, weights, cone.factor)
        if found is None:
            if renew:
                break
            renew = True
            continue
        step, growth = found
        length = 0.9 / max([0.9, *(-rate for rate in growth)])  # so no slack reaches 0
        weights = add_multiple(weights, length, step)
        slacks = [slack * (1.0 + length * rate) for slack, rate in zip(slacks, growth, strict=True)]
        if any(slack < _LEAST_SLACK for slack in slacks):
            break
        squared_decrement = dot(step, step) + dot(growth, growth)
        if squared_decrement < 0.01:  # a full step, so the slacks are now the scores
            return weights
        renew = exact or squared_decrement > _LONG_STEP
    return None


def factorize(walls: list[Vector], inverses: Vector, n_features: int) -> list[Vector]:
    """Return the factor of the Hessian, given one over each slack.

    A thin cone cannot afford to form the Hessian, which squares the condition number. Its walls
    enter the factor one at a time, which is several times slower.
    """
    if dot(inverses, inverses) < _MOST_TRACE:
        gram = [[0.0] * n_features] * n_features
        for wall, inverse in zip(walls, inverses, strict=True):
            gram = plus_square(gram, times(wall, inverse), 1.0)
        return cholesky(gram)
    factor: list[Vector] = np.eye(n_features).tolist()
    for wall, inverse in zip(walls, inverses, strict=True):
        absorb(factor, times(solve_transposed(factor, wall), inverse))
    return factor


def _find_step(
    rows: list[Vector], inverses: Vector, weights: Vector, factor: list[Vector]
) -> tuple[Vector, Vector] | None:
    """Return Newton's step, by conjugate gradients, and each slack's relative growth along it."""

    def sweep(x: Vector, shift: float) -> tuple[Vector, Vector]:
        ratios = [
            dot(row, x) * inverse + shift for row, inverse in zip(rows, inverses, strict=True)
        ]
        shares = (ratio * inverse for ratio, inverse in zip(ratios, inverses, strict=True))
        return ratios, add_rows(x, shares, rows)

    ratios, gradient = sweep(weights, -2.0)
    growth, last_size = [ratio + 1.0 for ratio in ratios], math.inf
    step = direction = [0.0] * len(weights)
    for iteration in range(_MAX_ITERATIONS + 1):
        whitened = solve_transposed(factor, gradient)
        size = dot(whitened, whitened)
        if iteration == 0:
            tolerance = min(max(0.01 * size, 1e-4), 0.05)
        if size <= tolerance or iteration == _MAX_ITERATIONS:
            break
        direction = add_multiple(times(direction, size / last_size), -1.0, solve(factor, whitened))
        ratios, product = sweep(direction, 0.0)
        share, last_size = size / (dot(direction, direction) + dot(ratios, ratios)), size
        step, growth = add_multiple(step, share, direction), add_multiple(growth, share, ratios)
        gradient = add_multiple(gradient, share, product)
    return (step, growth) if size <= tolerance else None


def is_implied(cone: Cone, w: Vector, goal: Vector) -> bool:
    """Say whether the wall ``goal`` is a sum of the others with no negative coefficient.

    This is Lawson and Hanson's non-negative least squares, in the coordinates where the factor
    makes the cone round, so that a thin one keeps its digits. The weights ``w`` only speed it up.
    """
    rows, triangle = cone.walls, cone.factor
    scores = [dot(row, w) for row in rows]
    inverses = [1.0 / max(value, _LEAST_SLACK) for value in scores]
    height = dot(goal, w) if all(value >= _LEAST_SLACK for value in scores) else math.inf
    fit = _Fit(solve_transposed(triangle, goal))
    tolerance = 1e-20 * dot(fit.residual, fit.residual) + 1e-31
    for _ in range(10 * len(w) + 10):
        size = dot(fit.residual, fit.residual)
        if size <= tolerance or len(fit.basis) == len(w):
            return size <= tolerance
        ray = solve(triangle, fit.residual)
        slopes = [dot(row, ray) * inverse for row, inverse in zip(rows, inverses, strict=True)]
        # From the weights, against the ray, the new boundary may come well before the old ones.
        if (steepest := max(slopes, default=0.0)) <= 0 or steepest * height < 0.95 * size:
            break
        best = slopes.index(steepest)
        if not fit.choose(solve_transposed(triangle, rows[best]), best):
            break
        fit.refit()
    return False


def fit_goal(rows: list[Vector], goal: Vector) -> Vector:
    """Return the coefficients, none negative, of the sum of the rows that is nearest the goal."""
    fit = _Fit(goal)
    for _ in range(30 * len(rows)):
        slopes = [dot(row, fit.residual) for row in rows]
        for number in fit.chosen:
            slopes[number] = 0.0
        if not (steepest := max(slopes)) > 0 or len(fit.basis) == len(goal):
            break
        if not fit.choose(rows[best := slopes.index(steepest)], best):
            break
        fit.refit()
    shares = dict(zip(fit.chosen, fit.shares, strict=True))
    return [shares.get(number, 0.0) for number in range(len(rows))]


class _Fit:
    """Least squares on the chosen walls, which are ``columns @ basis``."""

    def __init__(self, goal: Vector) -> None:
        self.chosen: list[int] = []  # the number of each
        self.basis: list[Vector] = []  # orthonormal
        self.columns: list[Vector] = []  # a triangle
        self.shares: Vector = []  # the coefficients, all positive
        self.goal: Vector = []  # the goal's coordinates in the basis
        self.residual = goal  # and the rest of it

    def choose(self, vector: Vector, number: int) -> bool:
        """Take in one more wall, and say whether it can help."""
        squared, column = dot(vector, vector), [0.0] * len(self.basis)
        for _ in range(2):  # where much cancels, once leaves it short of orthogonal
            parts = [-dot(row, vector) for row in self.basis]
            column, vector = add_multiple(column, -1.0, parts), add_rows(vector, parts, self.basis)
            length = math.sqrt(dot(vector, vector))
            if length * length > 0.01 * squared:
                break
        if not length * length > 1e-26 * squared:
            return False
        self.basis.append(times(vector, 1.0 / length))
        self.columns.append([*column, length])
        self.shares.append(0.0)
        self.chosen.append(number)
        self.goal.append(dot(self.basis[-1], self.residual))
        self.residual = add_multiple(self.residual, -self.goal[-1], self.basis[-1])
        return self.goal[-1] > 0

    def refit(self) -> None:
        """Move the coefficients to their best values, dropping each that reaches 0 on the way."""
        while True:
            trial = list(self.goal)
            for i, column in reversed(list(enumerate(self.columns))):
                trial[i] *= 1.0 / column[i]
                trial[:i] = add_multiple(trial[:i], -trial[i], column[:i])
            blocker, length, moves = -1, 1.0, list(zip(self.shares, trial, strict=True))
            for i, (old, new) in enumerate(moves):
                if new < 0 and (reach := old / (old - new)) <= length:
                    blocker, length = i, reach
            self.shares = [max(old + length * (new - old), 0.0) for old, new in moves]
            if blocker < 0:
                return
            self._drop(blocker)

    def _drop(self, place: int) -> None:
        """Remove a column, and turn the basis until the others are a triangle again."""
        del self.chosen[place], self.shares[place], self.columns[place]
        for i in range(place, len(self.columns)):
            x, y = self.columns[i][i : i + 2]
            length = math.sqrt(x * x + y * y)
            cosine, sine = x / length, y / length
            for vector in (*self.columns[i:], self.goal):
                x, y = vector[i : i + 2]
                vector[i : i + 2] = cosine * x + sine * y, cosine * y - sine * x
            upper, lower = self.basis[i : i + 2]
            self.basis[i] = add_multiple(times(upper, cosine), sine, lower)
            self.basis[i + 1] = add_multiple(times(lower, cosine), -sine, upper)
        self.residual = add_multiple(self.residual, self.goal.pop(), self.basis.pop())
