"""Multinomial logistic regression on scaled rows: scores, the query rule and the dual steps.

The contract of each function is in its twin, `cotrain.kernels._python.softmax`.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, exp
from libc.stdint cimport int64_t, uint64_t

from arrays cimport (
    CSR_DOUBLE, Rows, csr_entry, csr_span, new_vector, readable, unpack_rows, writable,
)
from scaled_rows cimport (
    View, Weights, load, multiply, multiply_row, score, stored_length, unpack_view,
)
from streams cimport scramble, unit

cnp.import_array()

cdef double AGREEMENT = 0.4
cdef double SURE = 3


cdef inline double* doubles(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef object unpack_pair(object source1, object source2, View* first, View* second):
    owners = unpack_view(source1, first), unpack_view(source2, second)
    if first.rows.n_rows != second.rows.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    return owners


cdef Py_ssize_t count_classes(object matrix) except -1:
    cdef cnp.ndarray checked = <cnp.ndarray?>matrix
    if cnp.PyArray_NDIM(checked) != 2 or cnp.PyArray_DIM(checked, 1) < 2:
        raise ValueError("a kernel was given a matrix without a column for each class")
    return cnp.PyArray_DIM(checked, 1)


cdef inline Py_ssize_t argmax(const double* z, Py_ssize_t n_classes) noexcept nogil:
    cdef Py_ssize_t c, best = 0
    for c in range(1, n_classes):
        best = c if z[c] > z[best] else best
    return best


cdef inline void softmax(double* z, Py_ssize_t n_classes) noexcept nogil:
    cdef double largest = z[argmax(z, n_classes)], total = 0
    cdef Py_ssize_t c
    for c in range(n_classes):
        z[c] = exp(z[c] - largest)
        total += z[c]
    for c in range(n_classes):
        z[c] /= total


def scores(source, weights):
    cdef View view
    cdef Py_ssize_t i, c, n_classes = count_classes(weights)
    _owner = unpack_view(source, &view)
    cdef Weights w = Weights(NULL, view.rows.n_features, n_classes)
    w.data = <const double*>readable(weights, cnp.NPY_FLOAT64, (w.n_features + 1) * n_classes)
    result = new_vector(view.rows.n_rows * n_classes, cnp.NPY_FLOAT64)
    cdef double* out = doubles(result)
    with nogil:
        for i in range(view.rows.n_rows):
            if not score(&view, i, w, out + i * n_classes):
                for c in range(n_classes):
                    out[i * n_classes + c] = NAN
    return result.reshape(-1, n_classes)


def products(source, weights):
    cdef Rows rows
    cdef Py_ssize_t i = 0, n_classes = count_classes(weights)
    unpack_rows(source, &rows)
    cdef Weights w = Weights(NULL, rows.n_features, n_classes)
    w.data = <const double*>readable(weights, cnp.NPY_FLOAT64, w.n_features * n_classes)
    result = new_vector(rows.n_rows * n_classes, cnp.NPY_FLOAT64)
    cdef double* out = doubles(result)
    with nogil:
        while i < rows.n_rows and multiply_row(&rows, i, w, out + i * n_classes) >= 0:
            i += 1
    if i < rows.n_rows:
        raise ValueError("a kernel was given a row that holds NaN or is out of order")
    return result.reshape(-1, n_classes)


def to_probabilities(matrix):
    cdef Py_ssize_t i, n_classes = count_classes(matrix), n_rows = len(matrix)
    cdef double* z = <double*>writable(matrix, cnp.NPY_FLOAT64, n_rows * n_classes)
    with nogil:
        for i in range(n_rows):
            softmax(z + i * n_classes, n_classes)


cdef inline Py_ssize_t append(
    const View* view, Py_ssize_t offset, double* data, int64_t* indices
) noexcept nogil:
    cdef Py_ssize_t k, n = view.n_entries
    for k in range(n):
        data[k], indices[k] = view.values[k] * view.scale, offset + view.columns[k]
    data[n], indices[n] = view.bias, offset + view.rows.n_features
    return n + 1


def join(source1, source2, picks):
    cdef View first, second
    cdef Py_ssize_t i, n = 0, n_picks = len(picks)
    _owners = unpack_pair(source1, source2, &first, &second)
    cdef const int64_t* picked = <const int64_t*>readable(picks, cnp.NPY_INT64, n_picks)
    for i in range(n_picks):
        if not 0 <= picked[i] < first.rows.n_rows:
            raise ValueError("a kernel was asked for a row that is not there")
        n += stored_length(&first.rows, picked[i]) + stored_length(&second.rows, picked[i]) + 2
    data, indices = new_vector(n, cnp.NPY_FLOAT64), new_vector(n, cnp.NPY_INT64)
    indptr = new_vector(n_picks + 1, cnp.NPY_INT64)
    cdef double* values = doubles(data)
    cdef int64_t* columns = <int64_t*>cnp.PyArray_DATA(indices)
    cdef int64_t* ends = <int64_t*>cnp.PyArray_DATA(indptr)
    i = n = ends[0] = 0
    with nogil:
        while i < n_picks and load(&first, picked[i]) and load(&second, picked[i]):
            n += append(&first, 0, values + n, columns + n)
            n += append(&second, first.rows.n_features + 1, values + n, columns + n)
            i += 1
            ends[i] = n
    if n < len(data):   # a slice alone would keep the room of the zeros alive
        data, indices = data[:n].copy(), indices[:n].copy()
    return data, indices, indptr[:i + 1]


# The query rule.

cdef inline double coin(uint64_t key, uint64_t position) noexcept nogil:
    return unit(scramble(key + position * 0x9E3779B97F4A7C15ULL))


def coins(uint64_t key, uint64_t first, Py_ssize_t n):
    result = new_vector(n, cnp.NPY_FLOAT64)
    cdef double* out = doubles(result)
    cdef Py_ssize_t i
    with nogil:
        for i in range(n):
            out[i] = coin(key, first + i)
    return result


cdef inline double margin(const double* z1, const double* z2, Py_ssize_t n_classes) noexcept nogil:
    cdef double total, best = -INFINITY, second = -INFINITY
    cdef Py_ssize_t c
    for c in range(n_classes):
        total = z1[c] + z2[c]
        second = max(second, min(best, total))
        best = max(best, total)
    return best - second


cdef inline double rank(const double* recent, Py_ssize_t n, double value, double u) noexcept nogil:
    cdef Py_ssize_t k, n_smaller = 0, n_equal = 0
    for k in range(n):
        n_smaller += recent[k] < value
        n_equal += recent[k] == value
    return (n_smaller + u * (n_equal + 1)) / (n + 1)


def scan(source1, source2, weights, recent, uint64_t key, uint64_t n_seen, pace):
    cdef View first, second
    cdef Py_ssize_t n_classes = count_classes(weights), n_rows = 0
    cdef uint64_t memory = len(recent)
    cdef double labels_left, rows_left, certainty
    cdef bint asked = False, agreed = True
    labels_left, rows_left = pace
    _owners = unpack_pair(source1, source2, &first, &second)
    if memory == 0:
        raise ValueError("a kernel was given no room for recent scores")
    cdef double* ring = <double*>writable(recent, cnp.NPY_FLOAT64, memory)
    cdef Weights w1 = Weights(NULL, first.rows.n_features, n_classes)
    cdef Weights w2 = Weights(NULL, second.rows.n_features, n_classes)
    w1.data = <const double*>readable(
        weights, cnp.NPY_FLOAT64, (w1.n_features + w2.n_features + 2) * n_classes
    )
    w2.data = w1.data + (w1.n_features + 1) * n_classes
    room = new_vector(2 * n_classes, cnp.NPY_FLOAT64)
    cdef double* z1 = doubles(room)
    cdef double* z2 = z1 + n_classes
    with nogil:
        while n_rows < first.rows.n_rows and not asked:
            if not (score(&first, n_rows, w1, z1) and score(&second, n_rows, w2, z2)):
                break
            agreed = argmax(z1, n_classes) == argmax(z2, n_classes)
            certainty = min(margin(z1, z2, n_classes) + AGREEMENT * agreed, SURE)
            asked = (
                rank(ring, min(n_seen, memory), certainty, coin(key, n_seen))
                < labels_left / max(1.0, rows_left - n_rows)
            )
            ring[n_seen % memory] = certainty
            n_seen += 1
            n_rows += 1
    return n_rows, asked, agreed


# Learning.

cdef struct Head:
    double* weights
    Py_ssize_t n_features
    Py_ssize_t n_classes
    double cost
    double* z           # each of these three has room for a number per class
    double* p
    double* change


cdef bint step(
    Head* head, const double* values, const int64_t* columns, Py_ssize_t n, int64_t y, double* dual
) noexcept nogil:
    cdef Py_ssize_t k, c, _, n_classes = head.n_classes
    cdef Weights weights = Weights(head.weights, head.n_features, n_classes)
    cdef double square = multiply(values, columns, n, weights, head.z)
    cdef double damping = 1 + head.cost * square / 2
    cdef double* change = head.change
    cdef double* row
    if square != square:
        return False
    for c in range(n_classes):
        change[c] = 0
    for _ in range(3):
        for c in range(n_classes):
            head.p[c] = head.z[c] + square * change[c]
        softmax(head.p, n_classes)
        for c in range(n_classes):
            change[c] += (head.cost * ((c == y) - head.p[c]) - dual[c] - change[c]) / damping
    for c in range(n_classes):
        dual[c] += change[c]
    for k in range(n):
        row = head.weights + columns[k] * n_classes
        for c in range(n_classes):
            row[c] += values[k] * change[c]
    return True


def ascend(source, labels, order, weights, duals, double cost, Py_ssize_t first_column):
    cdef Rows rows
    cdef Head head
    unpack_rows(source, &rows)
    if rows.layout != CSR_DOUBLE:
        raise TypeError("a kernel was given rows of the wrong type or layout")
    cdef Py_ssize_t t, i, k, n, first, stop, longest = 0
    cdef Py_ssize_t n_steps = len(order), n_classes = count_classes(weights)
    cdef size_t column, width = len(weights)
    cdef const int64_t* y = <const int64_t*>readable(labels, cnp.NPY_INT64, rows.n_rows)
    cdef const int64_t* visits = <const int64_t*>readable(order, cnp.NPY_INT64, n_steps)
    cdef double* a = <double*>writable(duals, cnp.NPY_FLOAT64, rows.n_rows * n_classes)
    head.weights = <double*>writable(weights, cnp.NPY_FLOAT64, width * n_classes)
    for t in range(n_steps):
        if not (0 <= visits[t] < rows.n_rows and csr_span(&rows, visits[t], &first, &stop)):
            raise ValueError("a kernel was asked for a row that is not there")
        longest = max(longest, stop - first)
    room = new_vector(3 * n_classes + 2 * (longest + 1), cnp.NPY_FLOAT64)
    head.n_features, head.n_classes, head.cost, head.z = width, n_classes, cost, doubles(room)
    head.p, head.change = head.z + n_classes, head.z + 2 * n_classes
    cdef double* values = head.z + 3 * n_classes
    cdef int64_t* columns = <int64_t*>(values + longest + 1)
    with nogil:
        for t in range(n_steps):
            i, n = visits[t], 0
            csr_span(&rows, i, &first, &stop)
            for k in range(first, stop):
                column = <size_t>csr_entry(&rows, rows.indices, k) - <size_t>first_column
                columns[n], values[n] = column, (<const double*>rows.data)[k]
                n += column < width
            if not step(&head, values, columns, n, y[i], a + i * n_classes):
                with gil:
                    raise ValueError("a kernel was given a row that holds NaN or is out of order")
