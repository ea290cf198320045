# Small dense algebra round a triangular factor, with the same bits on every build.
#
# The factor of a matrix H is the upper triangle R, stored by rows, with R^T R = H. Sums over rows
# run in order and the vector lanes lie along a row, so their width changes nothing. Loops along a
# row of R start at a multiple of 8, among its zeros, so that the vectors line up from row to row.
# The Python reference is `kernels._python.factor`.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.string cimport memset

from symmetric cimport place


cdef extern from "factor.h" nogil:
    void dot_rows(
        const double* rows, Py_ssize_t n_rows, Py_ssize_t stride, const double* x, Py_ssize_t n,
        double* out,
    )
    void add_rows(
        double* y, const double* a, const double* rows, Py_ssize_t n_rows, Py_ssize_t stride,
        Py_ssize_t n,
    )
    void solve_transposed(const double* factor, double* x, Py_ssize_t n)
    void solve(const double* factor, double* x, Py_ssize_t n)


cdef enum:
    WORK_PER_CHECK = 1 << 26    # products between two looks for Ctrl-C


cdef inline int check_signals(Py_ssize_t* work, Py_ssize_t n_products) except -1 nogil:
    work[0] += n_products
    if work[0] >= WORK_PER_CHECK:
        work[0] = 0
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline void add_multiple(double* y, double a, const double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        y[j] += a * x[j]


cdef inline void absorb(
    double* factor, const double* whitened, double scale, Py_ssize_t n, double* scratch
) noexcept nogil:
    # H += x x^T, where R^-T x is `scale` times `whitened`. Scratch has room for 2 n + 1 numbers.
    cdef double* sums = scratch
    cdef double* roots = scratch + n
    cdef double* row
    cdef double old, own, later, share
    cdef Py_ssize_t j, k
    roots[0] = 1.0
    for j in range(n):
        roots[j + 1] = roots[j] + (scale * whitened[j]) * (scale * whitened[j])
    for j in range(n):
        sums[j], roots[j + 1] = 0.0, sqrt(roots[j + 1])
    for j in range(n - 1, -1, -1):
        row, share = factor + j * n, scale * whitened[j]
        own, later = roots[j + 1] / roots[j], share / (roots[j + 1] * roots[j])
        for k in range(j & ~7, n):
            old = row[k]
            row[k] = own * old + later * sums[k]
            sums[k] += share * old


cdef inline int cholesky(
    double* factor, const double* gram, Py_ssize_t n, double* shares, Py_ssize_t* work
) except -1 nogil:
    # The factor of I + gram, which is in tiles. `shares` has room for n numbers.
    cdef double* row
    cdef double pivot
    cdef Py_ssize_t j, k, start
    for j in range(n):
        check_signals(work, j * (n - j))
        row, start = factor + j * n, j & ~7
        for k in range(start, n):
            row[k] = gram[place(k, j)]
        row[j] += 1.0
        for k in range(j):
            shares[k] = -factor[k * n + j]
        add_rows(row + start, shares, factor + start, j, n, n - start)
        pivot = sqrt(row[j]) if row[j] > 1 else 1.0
        for k in range(start, n):
            row[k] *= 1.0 / pivot
        memset(row, 0, j * sizeof(double))
        row[j] = pivot
    return 0
