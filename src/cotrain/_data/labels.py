"""Classes as users name them, and columns of labels."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from cotrain._data.types import Array, Booleans, Integers, Label, Matrix

#: The class number of a row that has no label.
MISSING = -1

_PLAIN_TYPES = frozenset([str, int, float, bool, type(None)])


def as_classes(classes: Iterable[Label]) -> tuple[Label, ...]:
    """Return two or more distinct names, as plain Python values."""
    if isinstance(classes, str | bytes | Set) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list of the classes' names, in order, got {classes!r}")
    names = tuple(map(as_scalar, classes))
    if any(map(is_missing, names)):
        raise ValueError(f"None and NaN mean a missing label, so they cannot be classes: {names}")
    try:
        n_distinct = len(set(names))
    except TypeError:
        raise TypeError(f"classes must be hashable, as strings and numbers are: {names}") from None
    if not 2 <= n_distinct == len(names):
        raise ValueError(f"classes must be two or more distinct values, got {names}")
    return names


def class_index(classes: tuple[Label, ...], label: Label) -> int:
    """Return the position of ``label`` among the classes."""
    if type(label) not in (int, str) and is_missing(label := as_scalar(label)):
        raise ValueError(f"the label is missing ({label!r}); call skip for a row that has none")
    try:
        return classes.index(label)
    except ValueError:
        raise ValueError(
            f"unknown label {label!r}: the classes are {', '.join(map(repr, classes))}. "
            "The argument `classes` names them, and None or NaN marks a row that has no label"
        ) from None


def class_array(classes: tuple[Label, ...]) -> Array:
    """Return the classes as an array that changes none of them, as NumPy would ``(0, "spam")``."""
    kinds = set(map(type, classes))
    if len(kinds) == 1 and kinds <= {bool, int, float, str}:
        array = np.array(classes)
        if tuple(array.tolist()) == classes:
            return array
    return np.fromiter(classes, dtype=object, count=len(classes))


def as_scalar(label: Label) -> Label:
    """Unwrap a scalar of NumPy or Arrow, or the one cell in a row of a column of labels."""
    if type(label) in (int, str, bool):
        return label
    if isinstance(label, np.generic):
        return label.item()
    if isinstance(label, np.ndarray) and label is np.ma.masked:  # np.ma is slow to import
        return None
    if hasattr(label, "as_py"):
        return label.as_py()
    if getattr(label, "size", None) == 1:
        return label.item() if np.ndim(label) == 0 else as_scalar(np.asanyarray(label).flat[0])
    return label


def by_position(y: Matrix) -> Matrix:
    """Return a column of labels in a form that gives a row's label for its position."""
    if getattr(y, "num_columns", None) == 1:
        return y.column(0)  # as an array, Arrow's categories would show a value for each null
    if hasattr(y, "columns"):  # a frame's index is a name or a column, not a row
        return np.asarray(y, object)
    return getattr(y, "iloc", y)


def is_missing(label: Label) -> bool:
    """Recognise None, and the values that differ from themselves: NaN, NaT and pandas' NA."""
    return label is None or (
        not hasattr(label, "__len__") and as_scalar(label == label) is not True
    )


def class_indices(classes: tuple[Label, ...], y: Matrix, n_rows: int) -> Integers:
    """Return each label's position among the classes, or `MISSING`."""
    if isinstance(y, str | dict | set) or not hasattr(y, "__len__"):
        raise TypeError(f"y must be an array or a list of labels, got {type(y).__name__}")
    if len(y) != n_rows:
        raise ValueError(f"y must have a label for each of {n_rows} rows, got {len(y)}")
    cells = by_position(y) if hasattr(y, "columns") else y
    dtype = getattr(cells, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufUO" and cells.size == n_rows:
        column = cells.ravel() if np.ma.isMaskedArray(cells) else np.asarray(cells).ravel()
        if type(column) is np.ndarray and dtype.kind in "biuf":
            distinct, places = np.unique(column, return_inverse=True)
            return _looked_up(classes, distinct.tolist())[places]
        cells = column.tolist()  # in which a masked cell is None
    return _looked_up(classes, cells)


def _looked_up(classes: tuple[Label, ...], labels: Iterable[Label]) -> Integers:
    usual: dict[Label, int] = {name: index for index, name in enumerate(classes)} | {None: MISSING}

    def index_of(label: Label) -> int:
        if type(label) in _PLAIN_TYPES and (label in usual or label != label):
            return usual.get(label, MISSING)
        return MISSING if is_missing(label := as_scalar(label)) else class_index(classes, label)

    return np.fromiter(map(index_of, labels), np.int64)


def as_positives(name: str, values: Any) -> Booleans:
    """Return where the values are 1. The others must be all 0 or all -1."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold -1 and 1, or 0 and 1, got values of type {array.dtype}")
    positive: Booleans = array == 1
    if array.dtype.kind != "b":
        zero, minus = array == 0, array == -1
        if not (known := positive | zero | minus).all():
            raise ValueError(f"{name} must hold -1 and 1, or 0 and 1, got {array[~known].item(0)}")
        if zero.any() and minus.any():
            raise ValueError(f"{name} must hold -1 and 1, or 0 and 1, got both 0 and -1")
    return positive
