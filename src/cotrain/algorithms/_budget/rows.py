"""Rows as the budgeted learners see them: scaled, and with a constant feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from cotrain._data.rows import (
    Csr,
    Rows,
    as_floats,
)
from cotrain._data.types import Integers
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


def commonest_columns(pieces: Sequence[Rows], n: int) -> Integers:
    """List in order the n columns that are filled in the largest shares of the pieces' rows."""
    shares = np.zeros(pieces[0].shape[1])
    for rows in filter(len, pieces):
        filled = rows.compact().indices if isinstance(rows, Csr) else rows.nonzero()[1]
        shares += np.bincount(filled, minlength=len(shares)) / len(rows)
    used = np.flatnonzero(shares) if shares.any() else np.zeros(1, np.int64)
    return np.sort(used[np.argsort(-shares[used], kind="stable")[:n]]).astype(np.int64)
