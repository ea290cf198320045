"""The principal components of a view."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from cotrain._data.rows import Csr, Rows, take
from cotrain._data.types import Array, Floats, Integers
from cotrain.algorithms._budget.pool.views import ViewScale

_SPARE_DIRECTIONS = 16
_ITERATIONS = 3


@dataclass(frozen=True)
class Components:
    """The directions along which the scaled rows of a view vary most, strongest first."""

    scale: ViewScale
    used: Integers  # the columns that have a row in `directions`
    directions: Floats
    mean: Floats

    @classmethod
    def find(
        cls, scale: ViewScale, rows: Rows, picks: Integers, n_wanted: int, rng: np.random.Generator
    ) -> Self:
        """Find them from the picked rows, by subspace iteration."""
        from threadpoolctl import threadpool_limits

        matrix, used = _scaled_copy(scale, take(rows, picks))
        mean = np.asarray(matrix.mean(axis=0)).ravel()

        def times(directions: Array) -> Any:
            return matrix @ directions - mean @ directions

        # LAPACK's last bits depend on its threads, and the questions would follow them.
        with threadpool_limits(1):
            size = min(n_wanted + _SPARE_DIRECTIONS, *matrix.shape)
            basis = times(rng.standard_normal((len(used), size), np.float32))
            for _ in range(_ITERATIONS):
                basis = times(matrix.T @ _orthonormal(basis))
            spanned = (matrix.T @ _orthonormal(basis)).astype(np.float64)
            directions = np.ascontiguousarray(_orthonormal(spanned)[:, :n_wanted])
            return cls(scale, used, directions, mean @ directions)

    def project(self, rows: Rows, picks: Integers) -> Floats:
        """Give the picked rows' coordinates."""
        points = np.tile(-self.mean, (len(picks), 1))
        self.scale.add_products(rows, picks, self.directions, points, self._slots)
        return points

    @cached_property
    def _slots(self) -> Array:
        slots = np.full(self.scale.width, -1, np.int32)
        slots[self.used] = np.arange(len(self.used))
        return slots


def _scaled_copy(scale: ViewScale, rows: Rows) -> tuple[Any, Integers]:
    """Return the scaled rows in float32, without a sparse view's empty columns, and the columns."""
    if isinstance(rows := scale.standardise(rows), Csr):
        used, places = np.unique(rows.indices, return_inverse=True)
        owners = np.arange(len(rows)).repeat(np.diff(rows.indptr))
        lengths = np.sqrt(np.bincount(owners, np.square(rows.data, dtype=np.float64)))
        values = (rows.data / np.where(lengths > 0, lengths, 1)[owners]).astype(np.float32)
        return Csr(values, places, rows.indptr, len(used)).to_scipy(), used.astype(np.int64)
    x = rows
    x /= np.sqrt(np.einsum("ij,ij->i", x, x) + scale.slack + 1e-300)[:, np.newaxis]
    return x.astype(np.float32), np.arange(scale.width, dtype=np.int64)


def _orthonormal(matrix: Array) -> Any:
    """Return the left singular vectors, but not those that only rounding gives."""
    squares, turns = np.linalg.eigh((wide := matrix.astype(np.float64)).T @ wide)
    (kept,) = np.nonzero(squares > 1e-10 * squares.max(initial=1e-12))
    return matrix @ (turns[:, kept[::-1]] / np.sqrt(squares[kept[::-1]])).astype(matrix.dtype)
