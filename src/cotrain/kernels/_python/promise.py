"""The pass over every value that the check of a promise makes before its products."""

import numpy as np

from cotrain.kernels._types import Array, Floats


def standardise(rows: Floats, centre: Floats, factor: Floats, limit: float) -> Array:
    """Return ``(rows - centre) * factor`` as float32, clipped to the limit. NaN becomes the limit.

    The rows are C-contiguous.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = ((rows - centre) * factor).astype(np.float32)
    return np.fmax(np.fmin(scaled, np.float32(limit)), np.float32(-limit))
