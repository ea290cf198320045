"""Inputs for holding each build of a kernel to Python."""

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from cotrain import kernels
from cotrain._data.rows import as_rows
from cotrain.kernels import _dispatch

generators = st.integers(0, 2**32).map(np.random.default_rng)
widths = st.sampled_from([1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 130])
lengths = st.sampled_from([0, 1, 2, 3, 7, 8, 9, 33, 70])


def off_alignment(array, n_elements=1):
    """Copy an array to an address that is so many elements past a multiple of 64 bytes."""
    buffer = np.empty(array.nbytes + 64 + n_elements * array.itemsize, np.uint8)
    start = -buffer.ctypes.data % 64 + n_elements * array.itemsize
    shifted = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


@st.composite
def layouts(draw, X):
    """The rows of X in one of the forms that a kernel takes."""
    X = X.astype(draw(st.sampled_from([np.float64, np.float32])))
    form = draw(st.sampled_from(["dense", "padded", "int32", "int64"]))
    if form == "dense":
        return off_alignment(X, draw(st.integers(0, 3)))
    if form == "padded":
        return np.hstack([X, np.full((len(X), 3), np.nan, X.dtype)])[:, :-3]
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(form), matrix.indptr.astype(form)
    return as_rows(matrix, "X")


def assert_builds_agree(job, call):
    """Check that `call(module)` gives the same bits on every build, and return what it gives."""
    results = []
    for name in kernels.available():
        with kernels.use(name):
            results.append(call(getattr(_dispatch.build, job)))
        np.testing.assert_equal(results[-1], results[0], err_msg=f"{name} differs from Python")
    return results[0]
