# The dot product of one row with double weights, with the same bits on every build.
#
# A NaN or infinity in the row always makes the result non-finite, even under a zero weight, and so
# does a CSR index that is out of range. Testing the result therefore checks the row for free.

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t

from arrays cimport CSR_DOUBLE, DENSE_DOUBLE, DENSE_FLOAT, Rows, csr_span


cdef extern from "dot.h" nogil:
    double dot_double(const double* x, const double* w, Py_ssize_t n)
    double dot_float(const float* x, const double* w, Py_ssize_t n)
    double dot_in_cache(const double* x, const double* w, Py_ssize_t n)
    void prefetch(const void* array, size_t offset)
    void prefetch_far(const void* array, size_t offset)


cdef enum:
    ENTRIES_AHEAD = 384         # how far ahead a sparse row's entries are fetched
    WEIGHTS_AHEAD = 160         # and the weights that they will need,
    MANY_FEATURES = 1 << 18     # if there are too many weights for the second-level cache


ctypedef fused real:
    float
    double

ctypedef fused index:
    int32_t
    int64_t


cdef inline double sparse_dot(
    const Rows* rows, Py_ssize_t i, const real* data, const index* indices, const double* w
) noexcept nogil:
    # Alternate entries go to two sums, which halves the wait for each addition.
    cdef Py_ssize_t k, stop
    cdef size_t j0, j1, n_features = rows.n_features
    cdef double even = 0, odd = 0
    cdef bint fetch_weights
    if not csr_span(rows, i, &k, &stop):
        return NAN
    fetch_weights = n_features >= MANY_FEATURES and stop + WEIGHTS_AHEAD <= rows.n_stored
    while k + 1 < stop:
        if fetch_weights:
            prefetch_far(w, <size_t>indices[k + WEIGHTS_AHEAD] * sizeof(double))
            prefetch_far(w, <size_t>indices[k + WEIGHTS_AHEAD + 1] * sizeof(double))
        prefetch(data + k, ENTRIES_AHEAD * sizeof(real))
        prefetch(indices + k, 2 * ENTRIES_AHEAD * sizeof(index))
        j0, j1 = indices[k], indices[k + 1]
        if j0 >= n_features or j1 >= n_features:
            return NAN
        even += data[k] * w[j0]
        odd += data[k + 1] * w[j1]
        k += 2
    if k < stop:
        j0 = indices[k]
        if j0 >= n_features:
            return NAN
        even += data[k] * w[j0]
    return even + odd


cdef inline double row_dot(const Rows* rows, Py_ssize_t i, const double* w) noexcept nogil:
    cdef const double* doubles = <const double*>rows.data
    cdef const float* floats = <const float*>rows.data
    if rows.layout == DENSE_DOUBLE:
        return dot_double(<const double*>(rows.data + i * rows.stride), w, rows.n_features)
    if rows.layout == DENSE_FLOAT:
        return dot_float(<const float*>(rows.data + i * rows.stride), w, rows.n_features)
    if rows.layout == CSR_DOUBLE:
        if rows.wide_indices:
            return sparse_dot(rows, i, doubles, <const int64_t*>rows.indices, w)
        return sparse_dot(rows, i, doubles, <const int32_t*>rows.indices, w)
    if rows.wide_indices:
        return sparse_dot(rows, i, floats, <const int64_t*>rows.indices, w)
    return sparse_dot(rows, i, floats, <const int32_t*>rows.indices, w)
