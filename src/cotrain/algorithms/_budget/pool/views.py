"""The caller's views: checked once, and then read in place on a common scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias, cast

import numpy as np

from cotrain._data.rows import BadRowError, Csr, Rows, as_dense, as_floats, as_rows, flaw, take
from cotrain._data.types import Array, Floats, Integers, Matrix
from cotrain._data.views import Columns, window_length
from cotrain.algorithms._budget.columns import (
    ColumnScaling,
    evenly_spaced,
    is_mostly_empty,
    sample_size,
)
from cotrain.kernels import _dispatch
from cotrain.storage import stored

#: A list with a matrix for each view, or one matrix.
Views: TypeAlias = Any

MAX_VIEWS = 32

_LARGEST = 1e30  # no square of a standardised value overflows below this
_NARROW = 8  # a sparse view of so few columns is made dense, or unit length would cost it too much
_WIDEST_TABLE_OF_NUMBERS = 32  # more continuous columns of one unit are taken for an embedding


@stored("PoolViewScale", annotated=True)
@dataclass(frozen=True)
class ViewScale:
    """How a row of one view is brought to a length of about 1.

    A dense row's columns are scaled to give x, which is divided by sqrt(|x|^2 + slack). A sparse
    row gets unit length.
    """

    columns: Columns
    scaling: ColumnScaling | None  # a dense view always has one
    is_sparse: bool
    slack: float
    is_tabular: bool  # whether it looks like categories and numbers, not like text or embeddings
    suits_trees: bool

    @classmethod
    def measure(
        cls, columns: Columns, rows: Rows, is_alone: bool, rng: np.random.Generator
    ) -> Self:
        """Scale the columns, and give a dense view's rows a root-mean-square length of 1."""
        some = take(rows, sample(np.arange(len(rows)), sample_size(rows), rng))
        if isinstance(some, Csr):
            # Most words of a text are rare ones, and most entries of a table are in common columns.
            counts = np.unique(some.indices, return_counts=True)[1]
            is_tabular = 2 * counts[counts > len(some) / 10].sum() > counts.sum()
            # A text of few words may pass for a table, but not once its rows have unit length.
            suits_trees = is_tabular and not _has_unit_rows(some)
            shrinking = ColumnScaling.shrinking(some)
            return cls(columns, shrinking, True, 0.0, bool(is_tabular), bool(suits_trees))
        scaling = ColumnScaling.standardising(some)
        is_wide = rows.shape[1] > _WIDEST_TABLE_OF_NUMBERS
        has_one_unit = is_wide and scaling.has_one_unit
        if has_one_unit:  # the larger columns of an embedding say more
            scaling = scaling.with_one_unit()
        values = np.asarray(scaling.apply(some))
        ranked = np.sort(values, axis=0)
        is_repeat = np.any([values == ranked[place] for place in (0, len(values) // 2, -1)], axis=0)
        is_tabular = not has_one_unit or is_repeat.mean() > 0.5
        length = np.sqrt(np.square(values, out=values).sum(dtype=np.float64) / len(values))
        scaling = replace(scaling, scale=scaling.scale / (length or 1))
        # A table's row says something by its length, which some slack leaves it.
        slack = float(rows.shape[1] <= _NARROW or (is_alone and is_tabular))
        return cls(columns, scaling, False, slack, bool(is_tabular), bool(is_tabular))

    @property
    def width(self) -> int:
        return self.columns.width

    def standardise(self, rows: Rows) -> Rows:
        """Scale the columns. The kernels that take the result see to the rows' lengths."""
        return rows if self.scaling is None else self.scaling.apply(rows, np.float64)

    def add_products(
        self,
        rows: Rows,
        picks: Integers,
        weights: Floats,
        totals: Floats,
        slots: Array | None = None,
    ) -> None:
        """Add the scaled rows times the weights to the totals. Dense rows are not copied."""
        kernels, by = _dispatch.build.pool, self.scaling
        turned = weights if self.is_sparse else np.ascontiguousarray(weights.T)
        length = 1 + 16 * window_length(rows) // max(1, weights.shape[1])
        for start in range(0, len(picks), length):
            some, sums = picks[start : start + length], totals[start : start + length]
            if by is None:
                kernels.add_sparse(cast(Csr, rows), some, slots, weights, sums)
            elif isinstance(rows, Csr):
                shrunk = cast(Csr, by.apply(take(rows, some)))
                kernels.add_sparse(shrunk, np.arange(len(some)), slots, weights, sums)
            else:
                steps = by.low, by.high, by.centre, by.scale
                kernels.add_dense(rows, some, *steps, self.slack, turned, sums)


def read_pool(views: Views) -> tuple[list[Rows], list[Columns]]:
    """Check the views of a pool. Arrays of floats are not copied."""
    pool, columns = [], []
    for number, X in enumerate(_as_list(views), 1):
        rows = _as_rows(X, number)
        columns.append(Columns(number, X, rows))
        rows = _checked(rows, number, isinstance(rows, Csr) and rows.shape[1] > _NARROW)
        if isinstance(rows, Csr) and _is_full_table(evenly_spaced(rows, sample_size(rows))):
            rows = _checked(rows, number, sparse=False)  # its columns need centring
        pool.append(rows)
    if _count_rows(pool) == 0:
        raise ValueError("the pool has no rows")
    return pool, columns


def read_like(views: Views, scales: Sequence[ViewScale]) -> list[Rows | None]:
    """Check more rows of a pool's views, and give them its layout. A view may be None."""
    matrices, found = _as_list(views), list[Rows | None]()
    if len(matrices) != len(scales):
        raise ValueError(f"expected {len(scales)} views, as the pool has, got {len(matrices)}")
    for number, (X, scale) in enumerate(zip(matrices, scales, strict=True), 1):
        if X is None:
            found.append(None)
        else:
            scale.columns.check(X, rows := _as_rows(X, number))
            found.append(_checked(rows, number, scale.is_sparse))
    _count_rows([rows for rows in found if rows is not None])
    return found


def fill_gaps(views: Sequence[Rows | None], scales: Sequence[ViewScale]) -> list[Rows]:
    """Put rows that say nothing in place of each view that is None."""
    n_rows = next(len(rows) for rows in views if rows is not None)
    return [
        _blank(scale, n_rows) if rows is None else rows
        for rows, scale in zip(views, scales, strict=True)
    ]


def is_zero(rows: Rows) -> Array:
    """Mark the rows that hold only zeros."""
    return np.asarray(
        abs(rows.to_scipy() if isinstance(rows, Csr) else rows).sum(axis=1) == 0
    ).ravel()


def sample(rows: Integers, size: int, rng: np.random.Generator) -> Integers:
    """Return all the rows, or so many of them at random, in their order."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(rng.choice(len(rows), size, replace=False, shuffle=False))]


def smallest(values: Floats, n: int) -> Integers:
    """Give the places of the n smallest values, in order. Ties go by place, on any processor."""
    limit = np.partition(values, n - 1)[n - 1] if n < len(values) else np.inf
    (places,) = np.nonzero(values <= limit)
    return places[values[places].argsort(kind="stable")[:n]].astype(np.int64)


def windows(views: Sequence[Rows]) -> Iterator[slice]:
    """Cut the rows into spans that are small enough to copy."""
    length = window_length(*views)
    return (slice(start, start + length) for start in range(0, len(views[0]), length))


def _is_full_table(rows: Rows) -> bool:
    return not (is_mostly_empty(rows) or _has_unit_rows(cast(Csr, rows)))


def _has_unit_rows(rows: Csr) -> bool:
    squares = rows.to_scipy().astype(np.float64).power(2).sum(axis=1)
    return bool(np.allclose(squares[squares > 0], 1, atol=1e-3))


def _as_list(views: Views) -> list[Matrix]:
    matrices = list(views) if isinstance(views, list | tuple) else [views]
    if all(X is None for X in matrices):
        raise ValueError("views must hold at least one matrix")
    if any(
        np.isscalar(X) or (isinstance(X, list | tuple) and X and np.isscalar(X[0]))
        for X in matrices
    ):
        raise TypeError("views must be a list of matrices, one for each view; write [X] for one")
    if len(matrices) > MAX_VIEWS:
        raise ValueError(f"there may be at most {MAX_VIEWS} views, got {len(matrices):,}")
    return matrices


def _as_rows(X: Matrix, number: int) -> Rows:
    rows = as_rows(X, f"view {number}")
    if isinstance(rows, Csr):
        rows.check(f"view {number}")
    return rows


def _count_rows(views: Sequence[Rows]) -> int:
    lengths = list(map(len, views))
    if len(set(lengths)) > 1:
        raise ValueError(f"the views must have the same number of rows, got {lengths}")
    return lengths[0]


def _checked(rows: Rows, number: int, sparse: bool) -> Rows:
    if sparse:
        from scipy.sparse import csr_matrix

        rows = as_floats(rows)
        matrix = rows.to_scipy() if isinstance(rows, Csr) else csr_matrix(rows)
        if not matrix.has_canonical_format:
            (matrix := matrix.copy()).sum_duplicates()
        rows = as_rows(matrix, "a view")
    elif (rows := as_dense(rows)).itemsize < 4:
        rows = rows.astype(np.float32)
    rows = as_floats(rows)
    if (index := _first_bad_row(rows)) is not None:
        too_large = f"holds a value beyond {_LARGEST:g}; rescale its column"
        raise BadRowError(index, number, flaw(rows[index : index + 1], too_large))
    return rows


def _first_bad_row(rows: Rows) -> int | None:
    for span in windows([rows]):
        part = rows[span].compact() if isinstance(rows, Csr) else rows[span]
        values = part.data if isinstance(part, Csr) else part
        if not -_LARGEST < values.min(initial=0) <= values.max(initial=0) < _LARGEST:
            place = int((np.abs(values) < _LARGEST).argmin())
            if isinstance(part, Csr):
                return int(span.start + part.indptr.searchsorted(place, "right") - 1)
            return int(span.start + place // part.shape[1])
    return None


def _blank(scale: ViewScale, n_rows: int) -> Rows:
    if scale.is_sparse or scale.scaling is None:
        return Csr(np.empty(0), np.empty(0, np.int64), np.zeros(n_rows + 1, np.int64), scale.width)
    return np.broadcast_to(scale.scaling.centre, (n_rows, scale.width))
