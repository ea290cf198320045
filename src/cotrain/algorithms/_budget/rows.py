"""Rows as the budgeted learners see them, and copies that keep their layout and type."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self, cast

import numpy as np

from cotrain._data.rows import (
    BadRowError,
    Csr,
    Rows,
    as_dense,
    as_floats,
    as_rows,
    count_finite,
    flaw,
    stack,
)
from cotrain._data.types import Array, Integers
from cotrain.kernels import _dispatch
from cotrain.storage import stored

#: The constant feature. It is small since a few labels say little of how common each class is.
_BIAS = 0.2

# Unit length would cost a narrow view much of what it knows, and leave one column only its sign.
# Its rows are divided by sqrt(|x|^2 + _SLACK), which can be undone.
_NARROW = 8
_SLACK = 4.0


class ScaledRows(NamedTuple):
    """One view of some rows. To a kernel, a row x is x / sqrt(|x|^2 + slack) and then `bias`."""

    rows: Rows
    slack: float
    bias: float

    def part(self, span: slice) -> "ScaledRows":
        return ScaledRows(self.rows[span], self.slack, self.bias)


@stored("RowScaling", annotated=True)
@dataclass(frozen=True)
class RowScaling:
    """How the rows of each view are scaled. Weights mean nothing without it."""

    widths: list[int]
    slacks: list[float]
    bias: float

    @classmethod
    def for_widths(cls, widths: Sequence[int]) -> Self:
        return cls(list(widths), [_SLACK if width <= _NARROW else 0.0 for width in widths], _BIAS)

    def apply(self, views: Sequence[Rows]) -> list[ScaledRows]:
        return [self.apply_to(view, rows) for view, rows in enumerate(views)]

    def apply_to(self, view: int, rows: Rows) -> ScaledRows:
        return ScaledRows(as_floats(rows), self.slacks[view], self.bias)


def spans(widths: Sequence[int]) -> list[slice]:
    """Locate each view among weights for all of them. Its last is for the constant feature."""
    ends = accumulate((width + 1 for width in widths), initial=0)
    return [slice(start, stop) for start, stop in pairwise(ends)]


def drop_empty_columns(pieces: Sequence[ScaledRows]) -> tuple[Sequence[ScaledRows], Integers]:
    """Narrow sparse pieces of one view. Hashed features have millions of columns, and use few.

    Also list the columns that are left, and then that of the constant feature.
    """
    width = pieces[0].rows.shape[1]
    sparse = [piece.rows.compact() for piece in pieces if isinstance(piece.rows, Csr)]
    if len(sparse) < len(pieces):
        return pieces, np.arange(width + 1)
    occupied = np.zeros(width, bool)
    for rows in sparse:
        occupied[rows.indices] = True
    (used,) = occupied.nonzero()
    places = np.empty(width, np.int32)
    places[used] = np.arange(len(used))
    narrow = (
        piece._replace(
            rows=Csr(r.data, places[r.indices].astype(r.indptr.dtype), r.indptr, len(used))
        )
        for piece, r in zip(pieces, sparse, strict=True)
    )
    return list(narrow), np.append(used, width)


def take(rows: Rows, picks: Integers) -> Rows:
    """Copy the picked rows."""
    if not isinstance(rows, Csr):
        return np.ascontiguousarray(rows[picks])
    picks = np.ascontiguousarray(picks, np.int64)
    parts = _dispatch.build.softmax.take_sparse(cast(Csr, as_floats(rows)), picks)
    return Csr(*parts, rows.n_features)


def take_columns(rows: Rows, columns: Integers) -> Rows:
    """Copy the picked columns."""
    if isinstance(rows, Csr):
        return as_rows(rows.to_scipy()[:, columns], "a view")
    return rows.take(columns, axis=1)


def commonest_columns(pieces: Sequence[Rows], n: int) -> Integers:
    """List in order the n columns that are filled in the largest shares of the pieces' rows."""
    shares = np.zeros(pieces[0].shape[1])
    for rows in filter(len, pieces):
        filled = rows.compact().indices if isinstance(rows, Csr) else rows.nonzero()[1]
        shares += np.bincount(filled, minlength=len(shares)) / len(rows)
    used = np.flatnonzero(shares) if shares.any() else np.zeros(1, np.int64)
    return np.sort(used[np.argsort(-shares[used], kind="stable")[:n]]).astype(np.int64)


def compressed(rows: Rows) -> Rows:
    """Return dense rows as sparse ones if nearly all of their values are zeros."""
    if isinstance(rows, Csr) or any(16 * np.count_nonzero(x) >= x.size for x in (rows[0], rows)):
        return rows
    return _as_sparse(rows)


def gather(pieces: Sequence[Rows], picks: Sequence[Integers]) -> Rows:
    """Join the picked rows of each piece, sparse if most are. Dense ones are copied only once."""
    if 2 * sum(len(piece) for piece in pieces if isinstance(piece, Csr)) < sum(map(len, pieces)):
        pieces = list(map(as_dense, pieces))
    pieces = alike(pieces)
    if isinstance(first := pieces[0], Csr):
        return stack(list(map(take, pieces, picks)))
    joined, start = np.empty((sum(map(len, picks)), first.shape[1]), first.dtype), 0
    for piece, own in zip(pieces, picks, strict=True):
        cast(Array, piece).take(own, axis=0, out=joined[start : start + len(own)], mode="clip")
        start += len(own)
    return joined


def alike(pieces: Sequence[Rows]) -> list[Rows]:
    """Give pieces one layout and type: sparse if any is, and float32 only if all are."""
    dtype = np.result_type(*{(p.data if isinstance(p, Csr) else p).dtype for p in pieces})
    if not any(isinstance(piece, Csr) for piece in pieces):
        return [cast(Array, piece).astype(dtype, copy=False) for piece in pieces]
    return [
        Csr(p.data.astype(dtype, copy=False), p.indices, p.indptr, p.n_features)
        for p in map(_as_sparse, pieces)
    ]


def check_finite(views: Sequence[Rows | None]) -> int:
    """Return the number of rows, or raise `BadRowError` for the first with NaN or infinity."""
    given = [rows for rows in views if rows is not None]
    if (n_rows := min(map(count_finite, given))) < len(given[0]):
        raise refusal(views, n_rows)
    return n_rows


def refusal(views: Sequence[Rows | None], index: int) -> BadRowError:
    """Explain why a kernel would not use this row."""
    given = {number: rows for number, rows in enumerate(views, 1) if rows is not None}
    for number, rows in given.items():
        if reason := flaw(rows[index : index + 1], otherwise=""):
            return BadRowError(index, number, reason)
    return BadRowError(index, min(given), "has repeated entries whose sum overflows")


def _as_sparse(rows: Rows) -> Csr:
    if isinstance(rows, Csr):
        return rows
    places, columns = rows.nonzero()
    indptr = places.searchsorted(np.arange(len(rows) + 1)).astype(np.int64)
    return Csr(rows[places, columns], columns.astype(np.int64), indptr, rows.shape[1])
