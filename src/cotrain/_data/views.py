"""The checks that hold a model's two views together, from chunk to chunk."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from cotrain._data.rows import BadRowError, Csr, Rows, as_rows, copy_row
from cotrain._data.types import Matrix
from cotrain.kernels import _threads

#: A kernel gets about this many values at a time, so that Ctrl-C is noticed between calls.
WINDOW_VALUES = 2**22

_T = TypeVar("_T")


def as_pair(X1: Matrix, X2: Matrix) -> tuple[Rows, Rows]:
    """Return both views of one chunk."""
    rows1, rows2 = as_rows(X1, "X1"), as_rows(X2, "X2")
    if len(rows1) != len(rows2):
        raise ValueError(
            f"X1 and X2 must have the same number of rows, got {len(rows1)} and {len(rows2)}"
        )
    return rows1, rows2


def check_indices(rows1: Rows | None, rows2: Rows | None) -> None:
    """Refuse a sparse view with an index out of range before any of its rows is consumed."""
    if isinstance(rows1, Csr):
        rows1.check("X1")
    if isinstance(rows2, Csr):
        rows2.check("X2")


def fingerprint(rows1: Rows, rows2: Rows, index: int) -> bytes:
    """Return bytes by which a chunk is known again: its length, and one of its rows."""
    parts = [np.array(len(rows1))]
    for row in copy_row(rows1, index), copy_row(rows2, index):
        parts += [row.indices, row.data] if isinstance(row, Csr) else [row]
    return b"".join(part.tobytes() for part in parts)


def window_length(*views: Rows) -> int:
    """Return how many rows hold about `WINDOW_VALUES` values."""
    width = 1
    for rows in views:
        width += len(rows.data) // max(1, len(rows)) if isinstance(rows, Csr) else rows.shape[1]
    return max(1, WINDOW_VALUES // width)


class Columns:
    """The columns that a view had when it was first seen."""

    view: int
    width: int
    names: list[str] | None

    def __init__(self, view: int, X: Matrix, rows: Rows) -> None:
        if rows.shape[1] == 0:
            raise ValueError(f"X{view} has no columns; a view needs at least one feature")
        self.view, self.width, self.names = view, rows.shape[1], column_names(X)

    def check(self, X: Matrix, rows: Rows) -> None:
        """Raise ValueError if a later chunk has other columns."""
        if rows.shape[1] != self.width:
            raise ValueError(
                f"X{self.view} must have a width of {self.width} features, as view {self.view} "
                f"had before, got {rows.shape[1]}. One row alone has shape (1, {self.width})"
            )
        if self.names and (names := column_names(X)) and names != self.names:
            old, new = next((a, b) for a, b in zip(self.names, names, strict=True) if a != b)
            raise ValueError(
                f"X{self.view} must have the columns that it had before, in the same order: "
                f"expected {old!r}, got {new!r}"
            )


def map_windows(
    function: Callable[[Rows | None, Rows | None], _T],
    X1: Matrix | None,
    X2: Matrix | None,
    columns: tuple[Columns, Columns] | None,
) -> list[_T]:
    """Check a chunk that may lack a view, and apply a function to each window of it."""
    views: tuple[Rows | None, Rows | None]
    if X1 is None and X2 is None:
        raise ValueError("X1 and X2 are both None; give at least one view")
    if X1 is None:
        views = None, as_rows(X2, "X2")
    else:
        views = (as_rows(X1, "X1"), None) if X2 is None else as_pair(X1, X2)
    check_indices(*views)
    for view, X, rows in zip((1, 2), (X1, X2), views, strict=True):
        if rows is not None and len(rows):
            (columns[view - 1] if columns else Columns(view, X, rows)).check(X, rows)

    given = [rows for rows in views if rows is not None]
    length, results = window_length(*given) * _threads.count, []
    for start in range(0, len(given[0]), length):
        rows1, rows2 = (None if rows is None else rows[start : start + length] for rows in views)
        try:
            results.append(function(rows1, rows2))
        except BadRowError as error:
            raise error.shifted(start) from None
    return results


def column_names(X: Matrix) -> list[str] | None:
    """Return the names of a frame of pandas, Polars or Arrow, if they are all strings."""
    names = list(getattr(X, "column_names" if hasattr(X, "num_columns") else "columns", ()))
    return list(map(str, names)) if names and all(isinstance(n, str) for n in names) else None
