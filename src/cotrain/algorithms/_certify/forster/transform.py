"""Forster's transform (Fact C.1): a linear map after which every halfspace has rows far from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.rows import Csr, as_dense, as_rows, count_finite, flaw, map_blocks
from cotrain._data.types import Array, Booleans, Floats, Matrix
from cotrain.storage import stored

MAX_FEATURES = 512
MAX_VALUES = 2**26
#: A unit row this near a subspace lies in it.
THICKNESS = 1e-9

_ITERATIONS_PER_SEARCH = 5
_VALUES_PER_STEP = 2**20


@stored(
    "ForsterTransform",
    basis="basis",
    matrix="matrix",
    n_iterations="n_iterations",
    converged="converged",
)
@dataclass(frozen=True, eq=False)
class ForsterTransform:
    """A subspace, and a map that spreads the rows in it evenly over a sphere.

    `forster_transform` makes one.

    Attributes
    ----------
    basis : ndarray of shape (rank, n_features)
        Orthonormal rows that span the subspace, the paper's V.
    matrix : ndarray of shape (rank, n_features)
        The paper's A: a row ``x`` of the subspace goes to the direction of ``matrix @ x``.
    n_iterations : int
    converged : bool
        Whether the rows were spread to within the tolerance.

    Examples
    --------
    >>> from cotrain import forster_transform
    >>> transform = forster_transform([[1, 0], [2, 0], [-3, 0], [1, 1]])  # most are on one line
    >>> len(transform.basis), transform.contains([[5, 0], [5, 1]]).tolist()
    (1, [True, False])
    """

    __module__ = "cotrain"

    basis: Floats
    matrix: Floats
    n_iterations: int
    converged: bool

    def contains(self, X: Matrix) -> Booleans:
        """Say which rows lie in the subspace, to within 1e-9 of their length. No empty row does."""
        return _lie_in(_directions(X, self.basis.shape[1]), self.basis)

    def apply(self, X: Matrix) -> Floats:
        """Return each row's image: a unit vector, or zeros for a row outside the subspace."""
        points = _directions(X, self.basis.shape[1])
        return _unit_rows(_mapped(points, self.matrix) * _lie_in(points, self.basis)[:, np.newaxis])

    def _restore(self) -> None:
        # A rule makes a square matrix of this width.
        as_count("the width of its Forster transform", self.basis.shape[-1], 1, MAX_FEATURES)


def forster_transform(
    X: Matrix, *, tolerance: float = 0.25, max_iterations: int = 300
) -> ForsterTransform:
    """Find a linear map that puts the directions of the rows in isotropic position.

    No such map exists if a subspace of r dimensions holds more than ``r / n_features`` of the rows.
    The transform is then that of such a heavy subspace, and leaves the other rows out. Either way,
    rows that a halfspace through the origin labels have images that one does.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Up to 512 features and 2**26 values. Empty rows are ignored.
    tolerance : float in (0, 1)
        Stop when each eigenvalue of the images' second moment, times the rank, is this near 1.
    max_iterations : int
        Stop after this many in any case, with ``converged`` false.

    Returns
    -------
    ForsterTransform

    Examples
    --------
    >>> import numpy as np
    >>> from cotrain import forster_transform
    >>> X = np.random.default_rng(0).normal(size=(500, 3)) * [1, 1e-3, 1e-6]
    >>> Z = forster_transform(X, tolerance=1e-3).apply(X)
    >>> np.linalg.eigvalsh(3 * Z.T @ Z / len(Z)).round(2).tolist()
    [1.0, 1.0, 1.0]
    """
    tolerance = as_real("tolerance", tolerance, "(0, 1)")
    max_iterations = as_count("max_iterations", max_iterations)
    points = _directions(X)
    points = points[points.any(axis=1)]
    if not len(points):
        raise ValueError("X has no row that is not empty, so it has no directions to spread")

    basis, n_iterations = np.eye(points.shape[1]), 0
    subspace: Floats | None = _span(points)
    while subspace is not None:
        # Keep the rows of the subspace, in its coordinates, and start afresh.
        points = _unit_rows(_mapped(points[_lie_in(points, subspace)], subspace))
        basis, matrix, subspace = subspace @ basis, np.eye(len(subspace)), None
        while subspace is None:
            images = _mapped(points, matrix)
            spreads, axes = _principal_axes(_unit_rows(images))
            converged = bool(np.abs(len(matrix) * spreads**2 - 1).max() <= tolerance)
            if converged or n_iterations == max_iterations:
                break
            n_iterations += 1
            if n_iterations % _ITERATIONS_PER_SEARCH == 0:
                # A heavy subspace cannot be spread, so the map keeps shrinking it.
                subspace = _heavy_subspace(points[_lengths(images).argsort()])
            matrix = axes.T / np.maximum(spreads, 1e-16) @ axes @ matrix
            matrix /= np.linalg.norm(matrix)
    return ForsterTransform(basis, matrix @ basis, n_iterations, converged)


def _in_steps(function: Callable[[Floats], Array], points: Floats) -> Array:
    return map_blocks(function, points, _VALUES_PER_STEP // points.shape[1])


def _mapped(points: Floats, matrix: Floats) -> Floats:
    return _in_steps(lambda rows: rows @ matrix.T, points)


def _lengths(points: Floats) -> Floats:
    return _in_steps(lambda rows: np.linalg.norm(rows, axis=1), points)


def _unit_rows(points: Floats) -> Floats:
    """Scale finite rows of any size to length 1. An empty row stays empty."""

    def scaled(rows: Floats) -> Floats:
        largest = np.abs(rows).max(axis=1, keepdims=True)
        rows = rows / np.where(largest > 0, largest, 1)
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
        return rows

    return _in_steps(scaled, points)


def _heavy_subspace(points: Floats) -> Floats | None:
    """Return a subspace of r dimensions that holds over r / n_features of the rows, the first."""
    (n_rows, n_features), rank = points.shape, 1
    while rank < n_features:
        span = _span(points[: n_rows * rank // n_features + 1])
        if len(span) <= rank and _lie_in(points, span).sum() * n_features > n_rows * len(span):
            return span
        rank = max(rank + 1, len(span))  # more rows span no less
    return None


def _span(points: Floats) -> Floats:
    spreads, axes = _principal_axes(points)
    return axes[spreads > THICKNESS / 10]


def _principal_axes(points: Floats) -> tuple[Floats, Floats]:
    """Return the root mean square of the rows along each principal axis, and the axes."""
    # The second moment would lose the small ones to rounding. Short steps let Ctrl-C through.
    triangle, step = points[:0], _VALUES_PER_STEP // points.shape[1]
    for start in range(0, len(points), step):
        stacked = np.vstack([triangle, points[start : start + step]])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    _, singular_values, axes = np.linalg.svd(triangle, full_matrices=False)
    return singular_values / len(points) ** 0.5, axes


def _lie_in(points: Floats, basis: Floats) -> Booleans:
    distances = _in_steps(lambda X: np.linalg.norm(X - X @ basis.T @ basis, axis=1), points)
    inside: Booleans = (distances <= THICKNESS) & points.any(axis=1)
    return inside


def _directions(X: Matrix, n_features: int | None = None) -> Floats:
    """Check a user's rows, and return them at length 1."""
    rows = as_rows(X, "X")
    n_rows, width = rows.shape
    if n_features is not None and width != n_features:
        raise ValueError(f"X must have the transform's width of {n_features} features, got {width}")
    if not 1 <= width <= MAX_FEATURES or n_rows * width > MAX_VALUES:
        raise ValueError(
            f"X must have from 1 to {MAX_FEATURES} features and at most {MAX_VALUES:,} values, got "
            f"shape {rows.shape}; reduce the dimension, or pass fewer rows"
        )
    if isinstance(rows, Csr):
        rows.check("X")
    points = np.ascontiguousarray(as_dense(rows), np.float64)
    if (index := count_finite(points)) < n_rows:
        raise ValueError(f"row {index} of X {flaw(points[index : index + 1])}")
    return _unit_rows(points)
