"""A column of labels that is handed over whole, not asked for row by row."""

import numpy as np

from cotrain import _labels
from cotrain._types import Integers, Label, Matrix

MISSING = -1


def class_indices(classes: tuple[Label, ...], y: Matrix, n_rows: int) -> Integers:
    """Return each label's position among the classes, or `MISSING`."""
    if isinstance(y, str | dict | set) or not hasattr(y, "__len__"):
        raise TypeError(f"y must be an array or a list of labels, got {type(y).__name__}")
    if len(y) != n_rows:
        raise ValueError(f"y must have a label for each of {n_rows} rows, got {len(y)}")
    cells = y.to_numpy() if hasattr(y, "columns") else y  # a DataFrame iterates over its names
    indices = (
        MISSING if _labels.is_missing(label) else _labels.class_index(classes, label)
        for label in map(_labels.plain, cells)
    )
    return np.fromiter(indices, np.int64, n_rows)
