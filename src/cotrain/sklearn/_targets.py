"""Reading ``y``: which rows have no label, and what the classes are."""

import warnings

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from cotrain._data.labels import as_scalar, is_missing
from cotrain._data.types import Array, Booleans, Label, Matrix

#: What scikit-learn and pandas put for no label, and the text that NumPy makes of those.
_USUAL_MARKS = -1, "-1", "-1.0", "nan"


def as_column(y: Matrix) -> Array:
    """Return one label a row. Cells that the container marks as missing become None or NaN."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if np.ma.is_masked(y):
        y = y.tolist()
    elif hasattr(y, "null_count") and hasattr(y, "to_pylist"):
        y = y.to_pylist()  # NumPy would fill the gaps of Arrow's chunked categories with labels
    # NumPy would turn a NaN in a list of strings into the class "nan".
    cells = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if hasattr(y, "to_list") and cells.dtype.kind == "f" and np.isnan(cells).any():
        cells = np.asarray(y.to_list(), object)  # integers with gaps stay integers
    column: Array = column_or_1d(cells, warn=True)
    return column


def read(label: Label, missing_label: Label) -> Label:
    """Return None for a label that is missing. Among text, so is the text of ``missing_label``."""
    label, mark = as_scalar(label), as_scalar(missing_label)
    if isinstance(label, str) and mark is not None:
        mark = str(mark)
    return None if is_missing(label) or (label == mark) is True else label


def has_label(y: Array, missing_label: Label) -> Booleans:
    """Mark the rows whose label is not missing."""
    values, places = (y, slice(None)) if y.dtype == object else np.unique(y, return_inverse=True)
    return np.array([read(value, missing_label) is not None for value in values], bool)[places]


def known_labels(y: Array, missing_label: Label) -> tuple[Booleans, Array]:
    """Mark the rows that have a label, and return those labels in a type of their own."""
    known = has_label(y, missing_label)
    labels = y[known]
    if labels.dtype != object:
        return known, labels
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(
            "y mixes strings and numbers. Give labels of one type; if one value means no "
            "label, name it as `missing_label`"
        )
    return known, np.array(labels.tolist())


def find_classes(y: Array, missing_label: Label) -> Array:
    """Return the distinct labels, with a warning if one of them may well mean no label."""
    known, labels = known_labels(y, missing_label)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has {len(classes)} class(es) among the labels that are not missing, and needs "
            "two or more. The argument `classes` can name the ones that it lacks"
        )
    names = classes.tolist()
    if len(names) > 2 and missing_label is None:  # of two classes, -1 is an ordinary name
        if marks := [name for name in names if name in _USUAL_MARKS]:
            _warn(
                f"y holds {marks[0]!r}, which is taken as a class. If it means no label, pass "
                f"missing_label={marks[0]!r}; if it is a class, list them all as `classes`"
            )
    elif names == list(range(max(3, len(names)))) and known.all() and 2 * counts[0] >= len(y):
        _warn(
            f"y does not hold missing_label={missing_label!r}, and most of it is 0. If a "
            "meta-estimator such as VotingClassifier has numbered the labels from 0, it has made "
            "a class of the missing ones: give it only the labelled rows"
        )
    return classes


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=5)  # the line that called fit
