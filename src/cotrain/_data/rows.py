"""One view of consecutive examples, in the two forms that the library works on.

`as_rows` runs once per call and copies nothing that it can avoid. `as_floats` runs on a window of
rows just before a kernel does, so converting integers or a column-major array takes little memory.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike

from cotrain._data.types import Array, Floats, Integers, Matrix
from cotrain.kernels import _dispatch

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_INDICES = (np.dtype(np.int32), np.dtype(np.int64))


class BadRowError(ValueError):
    """A row that cannot be used, such as one that holds NaN.

    The rows before it stay consumed. Go on with ``start=error.index + 1``.

    Attributes
    ----------
    index : int
        The row's position in its chunk, from 0.
    view : int
        1 or 2.
    reason : str

    Examples
    --------
    >>> from cotrain import BadRowError, Reduction, learners
    >>> model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1)
    >>> try:
    ...     model.learn([1.0, 2.0], [1.0, float("nan")], [1, 1])
    ... except BadRowError as error:
    ...     print(error)
    row 1 of view 2 (X2) holds NaN
    """

    __module__ = "cotrain"

    def __init__(self, index: int, view: int, reason: str) -> None:
        super().__init__(index, view, reason)
        self.index, self.view, self.reason = index, view, reason

    def __str__(self) -> str:
        return f"row {self.index} of view {self.view} (X{self.view}) {self.reason}"

    def shifted(self, offset: int) -> "BadRowError":
        """Return the error for a chunk in which so many rows came first.

        :meta private:
        """
        return BadRowError(self.index + offset, self.view, self.reason)


class Csr:
    """Rows of a CSR matrix. Unlike SciPy's, a slice shares the arrays and takes constant time."""

    __slots__ = ("data", "indices", "indptr", "n_features")
    data: Array
    indices: Array
    indptr: Array
    n_features: int

    def __init__(self, data: Array, indices: Array, indptr: Array, n_features: int) -> None:
        self.data, self.indices, self.indptr, self.n_features = data, indices, indptr, n_features

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def __getitem__(self, rows: slice) -> "Csr":
        start, stop, _ = rows.indices(len(self))
        indptr = self.indptr[start : max(start, stop) + 1]
        return Csr(self.data, self.indices, indptr, self.n_features)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_scipy().toarray(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Csr, (self.data, self.indices, self.indptr, self.n_features)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.n_features

    def compact(self) -> "Csr":
        """Drop the entries of the rows that were sliced away."""
        first, stop = self.indptr[0], self.indptr[-1]
        entries = slice(first, stop)
        return Csr(self.data[entries], self.indices[entries], self.indptr - first, self.n_features)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_matrix

        self.check("a sparse view")
        rows = self.compact()
        return csr_matrix((rows.data, rows.indices, rows.indptr), shape=rows.shape)

    def check(self, name: str) -> None:
        """Raise ValueError unless every index is in range. SciPy trusts them, and would crash."""
        _check_compressed(self.data, self.indices, self.indptr, self.n_features, name)

    def _restore(self) -> None:
        self.check("a sparse row")


Rows: TypeAlias = Array | Csr


# Changing the form of rows.


def as_rows(X: Matrix, name: str) -> Rows:
    """Return a user's view as a 2-D array of real numbers or a `Csr`."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub":
        return X
    if hasattr(X, "tocsr"):
        return _as_csr(X, name)
    if X is None:
        raise TypeError(f"{name} must be an array of rows, got None; only predict takes one view")
    if isinstance(X, Csr):
        return X
    array = _as_numbers(X, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one row per example, got shape {array.shape}")
    return array[:, np.newaxis] if array.ndim == 1 else array


def as_floats(rows: Rows) -> Rows:
    """Return the rows as kernels take them: float32 or float64, each row contiguous."""
    if isinstance(rows, Csr):
        if rows.data.dtype in _FLOATS:
            return rows
        rows = rows.compact()
        return Csr(rows.data.astype(np.float64), rows.indices, rows.indptr, rows.n_features)
    if rows.dtype not in _FLOATS:
        return rows.astype(np.float64, order="C")
    # NumPy gives an empty array strides of zero.
    is_contiguous = rows.strides[1] == rows.itemsize or rows.shape[1] == 1 or not rows.size
    if is_contiguous and rows.flags.aligned:
        return rows
    return rows.copy(order="C")


def as_dense(rows: Rows) -> Array:
    """Return the rows as a 2-D array, of the type that they have."""
    return rows.to_scipy().toarray() if isinstance(rows, Csr) else rows


def _as_sparse(rows: Rows) -> Csr:
    if isinstance(rows, Csr):
        return rows
    places, columns = rows.nonzero()
    indptr = places.searchsorted(np.arange(len(rows) + 1)).astype(np.int64)
    return Csr(rows[places, columns], columns.astype(np.int64), indptr, rows.shape[1])


def compressed(rows: Rows) -> Rows:
    """Return dense rows as sparse ones if nearly all of their values are zeros."""
    if isinstance(rows, Csr) or any(16 * np.count_nonzero(x) >= x.size for x in (rows[0], rows)):
        return rows
    return _as_sparse(rows)


def alike(pieces: Sequence[Rows]) -> list[Rows]:
    """Give pieces one layout and type: sparse if any is, and float32 only if all are."""
    dtype = np.result_type(*{(p.data if isinstance(p, Csr) else p).dtype for p in pieces})
    if not any(isinstance(piece, Csr) for piece in pieces):
        return [cast(Array, piece).astype(dtype, copy=False) for piece in pieces]
    return [
        Csr(p.data.astype(dtype, copy=False), p.indices, p.indptr, p.n_features)
        for p in map(_as_sparse, pieces)
    ]


def dense(rows: Rows) -> Array:
    """Return the rows as the kernels for dense rows take them."""
    return as_dense(as_floats(rows))


def map_blocks(function: Callable[[Array], Array], rows: Rows, length: int) -> Array:
    """Join the function's results on dense blocks of so many rows.

    Memory then stays small, and Ctrl-C is heard.
    """
    if len(rows) <= length:
        return function(dense(rows))
    starts = range(0, len(rows), length)
    return np.concatenate([function(dense(rows[start : start + length])) for start in starts])


# Copying and joining.


def copy_row(rows: Rows, index: int) -> Rows:
    """Copy one row as float64, since the caller may reuse its buffer. Repeated columns add up."""
    if not isinstance(rows, Csr):
        return rows[index : index + 1].astype(np.float64, order="C")
    entries = slice(rows.indptr[index], rows.indptr[index + 1])
    columns, data = rows.indices[entries].astype(np.int64), rows.data[entries].astype(np.float64)
    if (columns[1:] <= columns[:-1]).any():
        columns, places = np.unique(columns, return_inverse=True)
        data = np.bincount(places, data).astype(np.float64)
    return Csr(data, columns, np.array([0, len(columns)], np.int64), rows.n_features)


def take(rows: Rows, picks: Integers, dtype: DTypeLike | None = None) -> Rows:
    """Copy the picked rows. By default they keep their type, but sparse ones become floats."""
    if not isinstance(rows, Csr):
        return np.ascontiguousarray(rows[picks], dtype)
    picks = np.ascontiguousarray(picks, np.int64)
    data, indices, indptr = _dispatch.build.softmax.take_sparse(cast(Csr, as_floats(rows)), picks)
    return Csr(np.asarray(data, dtype), indices, indptr, rows.n_features)


def take_columns(rows: Rows, columns: Integers) -> Rows:
    """Copy the picked columns."""
    if isinstance(rows, Csr):
        return as_rows(rows.to_scipy()[:, columns], "a view")
    return rows.take(columns, axis=1)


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


def stack(pieces: Sequence[Rows]) -> Rows:
    """Join pieces of one width. The result is sparse only if all of them are."""
    if len(pieces) == 1:
        return pieces[0]
    sparse = [piece.compact() for piece in pieces if isinstance(piece, Csr)]
    if len(sparse) < len(pieces):
        return np.concatenate([as_dense(piece) for piece in pieces])
    lengths = np.concatenate([[0], *(np.diff(piece.indptr) for piece in sparse)])
    return Csr(
        np.concatenate([piece.data for piece in sparse]),
        np.concatenate([piece.indices for piece in sparse], dtype=np.int64),
        np.cumsum(lengths, dtype=np.int64),
        sparse[0].n_features,
    )


def side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    """Return the features of `blocks` as one matrix, which is sparse if any of them is."""
    if all(isinstance(block, np.ndarray) for block in blocks):
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    from scipy import sparse

    parts = [b.to_scipy() if isinstance(b, Csr) else sparse.csr_matrix(b) for b in blocks]
    return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")


def count_values(rows: Rows) -> int:
    """Count the numbers that the rows hold."""
    return int(rows.indptr[-1] - rows.indptr[0]) if isinstance(rows, Csr) else rows.size


# Rows that cannot be used.


def count_finite(rows: Rows) -> int:
    """Count the rows before the first that holds NaN or infinity."""
    if isinstance(rows, Csr):
        rows = rows.compact()
        bad = np.flatnonzero(~np.isfinite(rows.data))
        return int(rows.indptr.searchsorted(bad[0], "right")) - 1 if bad.size else len(rows)
    finite = np.isfinite(rows)
    return len(rows) if finite.all() else int(finite.all(axis=1).argmin())


def check_finite(views: Sequence[Rows | None]) -> int:
    """Return the number of rows, or raise `BadRowError` for the first with NaN or infinity."""
    given = [rows for rows in views if rows is not None]
    if (n_rows := min(map(count_finite, given))) < len(given[0]):
        raise refusal(views, n_rows)
    return n_rows


def finite_prefix(rows1: Array, rows2: Array) -> tuple[Array, Array]:
    """Return the rows before the first that is not finite, or raise `BadRowError` if none are."""
    if not (n_rows := min(count_finite(rows1), count_finite(rows2))):
        check_finite([rows1, rows2])
    return rows1[:n_rows], rows2[:n_rows]


def refusal(views: Sequence[Rows | None], index: int) -> BadRowError:
    """Explain why a kernel would not use this row."""
    given = {number: rows for number, rows in enumerate(views, 1) if rows is not None}
    for number, rows in given.items():
        if reason := flaw(rows[index : index + 1], otherwise=""):
            return BadRowError(index, number, reason)
    return BadRowError(index, min(given), "has repeated entries whose sum overflows")


def flaw(row: Rows, otherwise: str = "holds values so large that its score overflows") -> str:
    """Say why a kernel refused this one row."""
    if isinstance(row, Csr):
        try:
            row.check("a row")
        except ValueError:
            return "has a sparse index that is out of range"
    values = row.compact().data if isinstance(row, Csr) else row
    if np.isnan(values).any():
        return "holds NaN"
    return "holds an infinity" if np.isinf(values).any() else otherwise


# Reading a user's view.


def _as_numbers(X: Matrix, name: str) -> Array:
    try:
        # NumPy would box each cell of a frame that mixes booleans or nullable columns with floats.
        array = X.to_numpy(np.float64, na_value=np.nan) if _is_mixed_frame(X) else np.asarray(X)
        if array.dtype.kind == "O" and array.ndim == 1 and array.size and np.ndim(array[0]) == 1:
            array = np.array(array.tolist())  # a column whose cells are vectors
        elif array.dtype.kind == "O":
            if hasattr(X, "iloc"):  # pandas has a missing value that only pandas can convert
                array = X.to_numpy(dtype=object, na_value=np.nan)
            if text := next((cell for cell in array.flat if isinstance(cell, str | bytes)), None):
                raise ValueError(f"found the text {text[:40]!r}")
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be rows of numbers, all of one length: {error}") from None
    _check_real(array, name)
    if np.ma.is_masked(X):
        filled: Floats = np.where(X.mask, np.nan, array)
        return filled
    return array


def _is_mixed_frame(X: Matrix) -> bool:
    dtypes = set(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else set()
    is_plain = len(dtypes) < 2 and all(isinstance(dtype, np.dtype) for dtype in dtypes)
    return not is_plain and all(dtype.kind in "fiub" for dtype in dtypes)


def _checked_for_conversion(X: Any, name: str) -> Any:
    """SciPy's ``tocsr`` trusts the arrays, which users may have edited. Its constructors do not."""
    if X.format in ("csc", "bsr"):
        n_minor = X.shape[0] if X.format == "csc" else X.shape[1] // X.blocksize[1]
        _check_compressed(X.data, X.indices, X.indptr, n_minor, name)
        return type(X)((X.data, X.indices, X.indptr), shape=X.shape)
    if X.format == "coo":
        return type(X)((X.data, getattr(X, "coords", None) or (X.row, X.col)), shape=X.shape)
    if X.format == "dia":
        return type(X)((X.data, X.offsets), shape=X.shape)
    if X.format == "lil":
        lengths = list(map(len, X.rows))
        if len(lengths) != X.shape[0] or lengths != list(map(len, X.data)):
            raise ValueError(
                f"{name} is a broken sparse matrix: its rows and data differ in length"
            )
    return X


def _as_csr(X: Any, name: str) -> Csr:
    X = _checked_for_conversion(X, name)
    if X.ndim == 1:
        X = X.reshape(-1, 1)
    X = X.tocsr()
    _check_real(X.data, name)
    indices, indptr = X.indices, X.indptr
    if indptr.shape != (X.shape[0] + 1,) or indices.shape != X.data.shape:
        raise ValueError(f"{name} is a broken sparse matrix: its arrays do not fit its shape")
    if indices.dtype != indptr.dtype or indices.dtype not in _INDICES:
        indices, indptr = indices.astype(np.int64), indptr.astype(np.int64)
    data, indices, indptr = (
        np.require(part, None, ["C", "A"]) for part in (X.data, indices, indptr)
    )
    return Csr(data, indices, indptr, int(X.shape[1]))


def _check_real(values: Array, name: str) -> None:
    if values.dtype.kind not in "fiub":
        raise TypeError(
            f"{name} must hold real numbers, got {values.dtype}; encode text and categories first"
        )


def _check_compressed(data: Array, indices: Array, indptr: Array, size: int, name: str) -> None:
    if not (
        len(indptr)
        and len(data) == len(indices) >= indptr[-1] >= indptr[0] >= 0
        and (indptr[:-1] <= indptr[1:]).all()
    ):
        raise ValueError(f"{name} is a broken sparse matrix: its indptr is out of order or range")
    used = indices[indptr[0] : indptr[-1]]
    # As unsigned numbers the negative ones are the largest, so one pass finds both kinds.
    if used.size and used.view(f"u{used.itemsize}").max() >= size:
        raise ValueError(
            f"{name} is a broken sparse matrix: its indices must lie in the range 0 to {size - 1}, "
            f"got {used[(used < 0) | (used >= size)][0]}"
        )
