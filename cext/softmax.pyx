"""Multinomial logistic regression on scaled rows: scores, the query rule and the dual steps.

The contract of each function is in its twin, `cotrain.kernels._python.softmax`.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, exp, fabs, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport qsort

from arrays cimport (
    CSR_DOUBLE, DENSE_DOUBLE, DENSE_FLOAT, Rows,
    csr_entry, csr_span, new_vector, readable, unpack_rows, writable,
)
from streams cimport scramble, unit

cnp.import_array()

cdef double AGREEMENT = 1e6
cdef double SMALLEST_SQUARE = 1e-280


cdef struct Entry:
    Py_ssize_t column
    double value


cdef struct View:
    Rows rows
    double slack
    double bias
    Entry* entries      # the row that was loaded last
    Py_ssize_t n_entries


cdef inline double* doubles(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef inline bint is_dense(const Rows* rows) noexcept nogil:
    return rows.layout == DENSE_DOUBLE or rows.layout == DENSE_FLOAT


cdef inline Py_ssize_t stored_length(const Rows* rows, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t first, stop
    if is_dense(rows):
        return rows.n_features
    return stop - first if csr_span(rows, i, &first, &stop) else 0


cdef object unpack_view(object source, View* view):
    # Returns the owner of `view.entries`, which the caller holds for as long as it uses the view.
    cdef Py_ssize_t i, longest = 0
    rows, view.slack, view.bias = source
    unpack_rows(rows, &view.rows)
    for i in range(view.rows.n_rows):
        longest = max(longest, stored_length(&view.rows, i))
    cdef cnp.ndarray owner = new_vector(2 * (longest + 1), cnp.NPY_FLOAT64)
    view.entries = <Entry*>cnp.PyArray_DATA(owner)
    return owner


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


# Loading a row.

cdef int by_column(const void* left, const void* right) noexcept nogil:
    cdef const Entry* a = <const Entry*>left
    cdef const Entry* b = <const Entry*>right
    if a.column != b.column:
        return 1 if a.column > b.column else -1
    return (a.value > b.value) - (a.value < b.value)


cdef Py_ssize_t sort_and_merge(Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, last = 0
    qsort(entries, n, sizeof(Entry), by_column)
    for k in range(1, n):
        if entries[k].column == entries[last].column:
            entries[last].value += entries[k].value
        else:
            last += 1
            entries[last] = entries[k]
    return last + 1


cdef inline Py_ssize_t read_dense(const Rows* rows, Py_ssize_t i, Entry* entries) noexcept nogil:
    cdef const char* row = rows.data + i * rows.stride
    cdef bint wide = rows.layout == DENSE_DOUBLE
    cdef Py_ssize_t j, n = 0
    cdef double value
    for j in range(rows.n_features):
        value = (<const double*>row)[j] if wide else (<const float*>row)[j]
        entries[n] = Entry(j, value)
        n += value != 0
    return n


cdef inline Py_ssize_t read_sparse(const Rows* rows, Py_ssize_t i, Entry* entries) noexcept nogil:
    # -1 for a row that is out of range.
    cdef bint wide = rows.layout == CSR_DOUBLE, in_order = True
    cdef Py_ssize_t k, first, stop, column, previous = -1, n = 0
    cdef double value
    if not csr_span(rows, i, &first, &stop):
        return -1
    for k in range(first, stop):
        column = csr_entry(rows, rows.indices, k)
        value = (<const double*>rows.data)[k] if wide else (<const float*>rows.data)[k]
        if <size_t>column >= <size_t>rows.n_features or value != value:
            return -1
        in_order &= column > previous
        previous = column
        entries[n] = Entry(column, value)
        n += value != 0
    return n if in_order or n == 0 else sort_and_merge(entries, n)


cdef inline double sum_squares(const Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(n):
        total += entries[k].value * entries[k].value
    return total


cdef double rescale(Entry* entries, Py_ssize_t n) noexcept nogil:
    # The squared length, after the largest value is brought to 1.
    cdef double largest = 0
    cdef Py_ssize_t k
    for k in range(n):
        largest = max(largest, fabs(entries[k].value))
    if largest == 0:
        return 1
    for k in range(n):
        entries[k].value /= largest
    return sum_squares(entries, n)


cdef bint load(View* view, Py_ssize_t i) noexcept nogil:
    # False for a row that cannot be used.
    cdef Entry* entries = view.entries
    cdef Py_ssize_t k, n
    if is_dense(&view.rows):
        n = read_dense(&view.rows, i, entries)
    else:
        n = read_sparse(&view.rows, i, entries)
    cdef double square = sum_squares(entries, n) + view.slack
    if square < SMALLEST_SQUARE or square > DBL_MAX:
        square = rescale(entries, n)
    if n < 0 or square != square:
        return False
    cdef double scale = 1 / sqrt(square)
    for k in range(n):
        entries[k].value *= scale
    entries[n] = Entry(view.rows.n_features, view.bias)
    view.n_entries = n + 1
    return True


# Scores.

cdef inline void score_block(
    const Entry* entries, Py_ssize_t n, const double* weights, Py_ssize_t n_classes,
    double* z, int width,
) noexcept nogil:
    # `width` is a constant at each call, so the sums stay in registers.
    cdef double sums[8]
    cdef const double* row
    cdef Py_ssize_t k
    cdef int c
    for c in range(width):
        sums[c] = 0
    for k in range(n):
        row = weights + entries[k].column * n_classes
        for c in range(width):
            sums[c] += entries[k].value * row[c]
    for c in range(width):
        z[c] = sums[c]


cdef void score(
    const Entry* entries, Py_ssize_t n, const double* weights, Py_ssize_t n_classes, double* z
) noexcept nogil:
    cdef Py_ssize_t c = 0
    while c + 8 <= n_classes:
        score_block(entries, n, weights + c, n_classes, z + c, 8)
        c += 8
    if n_classes & 4:
        score_block(entries, n, weights + c, n_classes, z + c, 4)
        c += 4
    if n_classes & 2:
        score_block(entries, n, weights + c, n_classes, z + c, 2)
        c += 2
    if n_classes & 1:
        score_block(entries, n, weights + c, n_classes, z + c, 1)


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
    cdef const double* w = <const double*>readable(
        weights, cnp.NPY_FLOAT64, (view.rows.n_features + 1) * n_classes
    )
    result = new_vector(view.rows.n_rows * n_classes, cnp.NPY_FLOAT64)
    cdef double* out = doubles(result)
    with nogil:
        for i in range(view.rows.n_rows):
            if load(&view, i):
                score(view.entries, view.n_entries, w, n_classes, out + i * n_classes)
            else:
                for c in range(n_classes):
                    out[i * n_classes + c] = NAN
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
    cdef Py_ssize_t k
    for k in range(view.n_entries):
        data[k], indices[k] = view.entries[k].value, offset + view.entries[k].column
    return view.n_entries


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
    cdef const double* w1 = <const double*>readable(
        weights, cnp.NPY_FLOAT64, (first.rows.n_features + second.rows.n_features + 2) * n_classes
    )
    cdef const double* w2 = w1 + (first.rows.n_features + 1) * n_classes
    room = new_vector(2 * n_classes, cnp.NPY_FLOAT64)
    cdef double* z1 = doubles(room)
    cdef double* z2 = z1 + n_classes
    with nogil:
        while n_rows < first.rows.n_rows and not asked:
            if not (load(&first, n_rows) and load(&second, n_rows)):
                break
            score(first.entries, first.n_entries, w1, n_classes, z1)
            score(second.entries, second.n_entries, w2, n_classes, z2)
            agreed = argmax(z1, n_classes) == argmax(z2, n_classes)
            certainty = margin(z1, z2, n_classes) + AGREEMENT * agreed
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
    Py_ssize_t n_classes
    double cost
    double* z           # each of these three has room for a number per class
    double* p
    double* change


cdef void step(Head* head, const Entry* x, Py_ssize_t n, int64_t y, double* dual) noexcept nogil:
    cdef Py_ssize_t k, c, _, n_classes = head.n_classes
    cdef double square = sum_squares(x, n), damping = 1 + head.cost * square / 2
    cdef double* change = head.change
    cdef double* row
    score(x, n, head.weights, n_classes, head.z)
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
        row = head.weights + x[k].column * n_classes
        for c in range(n_classes):
            row[c] += x[k].value * change[c]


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
    head.n_classes, head.cost, head.z = n_classes, cost, doubles(room)
    head.p, head.change = head.z + n_classes, head.z + 2 * n_classes
    cdef Entry* x = <Entry*>(head.z + 3 * n_classes)
    with nogil:
        for t in range(n_steps):
            i, n = visits[t], 0
            csr_span(&rows, i, &first, &stop)
            for k in range(first, stop):
                column = <size_t>csr_entry(&rows, rows.indices, k) - <size_t>first_column
                x[n] = Entry(column, (<const double*>rows.data)[k])
                n += column < width
            step(&head, x, n, y[i], a + i * n_classes)
