"""Classes as users name them, and the two kinds of oracle."""

from collections.abc import Callable, Iterable, Set
from typing import Any, TypeAlias

import numpy as np

from cotrain._results import Question
from cotrain._types import Array, Label

#: A chunk's labels, or a function from a question to its label. None, NaN or NA skips it.
Oracle: TypeAlias = Callable[[Question], Label] | Any


def as_classes(classes: Iterable[Label]) -> tuple[Label, ...]:
    """Return two or more distinct names, as plain Python values."""
    if isinstance(classes, str | bytes | Set) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list of the classes' names, in order, got {classes!r}")
    names = tuple(map(plain, classes))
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
    label = plain(label)
    if is_missing(label):
        raise ValueError(f"the label is missing ({label!r}); call skip for a row that has none")
    try:
        return classes.index(label)
    except ValueError:
        raise ValueError(
            f"unknown label {label!r}: the classes are {', '.join(map(repr, classes))}. "
            "The argument `classes` names them"
        ) from None


def class_array(classes: tuple[Label, ...]) -> Array:
    """Return the classes as an array that changes none of them, as NumPy would ``(0, "spam")``."""
    kinds = set(map(type, classes))
    if len(kinds) == 1 and kinds <= {bool, int, float, str}:
        array = np.array(classes)
        if tuple(array.tolist()) == classes:
            return array
    return np.fromiter(classes, dtype=object, count=len(classes))


def plain(label: Label) -> Label:
    """Unwrap a NumPy scalar, or the one cell in a row of a column of labels."""
    if label is np.ma.masked:
        return None
    return label.item() if getattr(label, "size", None) == 1 else label


def is_missing(label: Label) -> bool:
    """Recognise None, and the values that differ from themselves: NaN, NaT and pandas' NA."""
    return label is None or (not hasattr(label, "__len__") and plain(label == label) is not True)


def as_function(oracle: Oracle, n_rows: int) -> Callable[[Question], Label]:
    """Return an oracle as a function. Of a chunk's labels it reads only the one asked for."""
    if callable(oracle):
        return oracle
    if isinstance(oracle, (str, dict)) or not hasattr(oracle, "__getitem__"):
        raise TypeError(
            f"oracle must be this chunk's labels or a function, got {type(oracle).__name__}"
        )
    if len(oracle) != n_rows:
        raise ValueError(f"oracle must have a label for each of {n_rows} rows, got {len(oracle)}")
    by_position: Any = getattr(oracle, "iloc", oracle)
    return lambda question: by_position[question.index]
