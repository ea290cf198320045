"""Classes written as numbers, in either of the two usual ways."""

from typing import Any

import numpy as np

from cotrain._types import Booleans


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
