"""The two kinds of oracle."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cotrain._data.labels import as_scalar, by_position, class_index
from cotrain._data.types import Array, Label
from cotrain.kernels._plans import Labels
from cotrain.protocol._results import Question

#: A chunk's labels, or a function from a question to its label. None, NaN or NA skips it.
Oracle: TypeAlias = Callable[[Question], Label] | Any

_PLAIN_CONTAINERS = "builtins", "numpy", "pandas", "polars", "pyarrow"
#: The kinds of array in which a class of each type is recognised by its bytes.
_KINDS = {bool: "biuf", int: "biuf", float: "biuf", str: "U"}


def as_oracle(oracle: Oracle, n_rows: int) -> Callable[[Question], Label]:
    """Return an oracle as a function. Of a chunk's labels it reads only the one asked for."""
    if callable(oracle):
        return oracle
    if isinstance(oracle, (str, dict)) or not hasattr(oracle, "__getitem__"):
        raise TypeError(
            f"oracle must be this chunk's labels or a function, got {type(oracle).__name__}"
        )
    if len(oracle) != n_rows:
        raise ValueError(f"oracle must have a label for each of {n_rows} rows, got {len(oracle)}")
    labels = oracle if type(oracle) is np.ndarray else by_position(oracle)
    return lambda question: labels[question.index]


def labels_at_hand(oracle: Oracle, classes: tuple[Label, ...]) -> Labels | None:
    """Return a chunk's labels as the loop of rounds reads them, or None to leave them to Python."""
    labels = by_position(oracle)
    if type(labels) is np.ndarray and labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if type(labels) is np.ndarray and labels.ndim == 1:
        if (codes := _codes(classes, labels.dtype)) is not None:
            return labels, codes
    # The loop may read a label that Python then reads again, and a user's container may do work.
    elif type(oracle).__module__.partition(".")[0] not in _PLAIN_CONTAINERS:
        return None

    def sign_at(index: int) -> int:
        try:
            return 2 * class_index(classes, as_scalar(labels[index])) - 1
        except (TypeError, ValueError):  # which the model's own step then explains
            return 0

    return sign_at


def _codes(classes: tuple[Label, ...], dtype: np.dtype[Any]) -> Array | None:
    """Return the classes in an array of this type, if it holds them exactly."""
    if not all(dtype.kind in _KINDS.get(type(name), "") for name in classes):
        return None
    try:
        with np.errstate(all="ignore"):
            codes = np.array(classes, dtype)
    except (OverflowError, ValueError):
        return None
    return codes if tuple(codes.tolist()) == classes else None
