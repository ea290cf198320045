# Rows scaled to unit length, and their scores for several classes.
#
# Entries are added in the order of their columns, so a row gives the same bits dense or sparse,
# sorted or not. A tidy row is scored where it lies; any other is first copied and put in order.

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport NAN, fabs, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport qsort

from arrays cimport (
    CSR_DOUBLE, DENSE_DOUBLE, DENSE_FLOAT, Rows, csr_entry, csr_span, new_vector, unpack_rows,
)
from dot cimport index, prefetch, real


cdef enum:
    SHORT_ROW = 128
    LOOK_AHEAD = 64     # entries of a CSR matrix between a weight's prefetch and its use


cdef struct Entry:
    int64_t column
    double value


cdef struct View:
    Rows rows
    double slack
    double bias
    # The row that was loaded last: its entries in order, and the factor that scales them.
    double* values
    int64_t* columns
    Py_ssize_t n_entries
    double scale
    Entry* unsorted


cdef inline bint is_dense(const Rows* rows) noexcept nogil:
    return rows.layout == DENSE_DOUBLE or rows.layout == DENSE_FLOAT


cdef inline Py_ssize_t stored_length(const Rows* rows, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t first, stop
    if is_dense(rows):
        return rows.n_features
    return stop - first if csr_span(rows, i, &first, &stop) else 0


cdef inline object unpack_view(object source, View* view):
    # Returns the owner of the view's buffers, which the caller holds while it uses the view.
    cdef Py_ssize_t i, room = 1
    rows, view.slack, view.bias = source
    unpack_rows(rows, &view.rows)
    for i in range(view.rows.n_rows):
        room = max(room, stored_length(&view.rows, i))
    cdef cnp.ndarray owner = new_vector(4 * room, cnp.NPY_FLOAT64)
    view.values = <double*>cnp.PyArray_DATA(owner)
    view.columns = <int64_t*>(view.values + room)
    view.unsorted = <Entry*>(view.values + 2 * room)
    return owner


# Loading a row.

cdef inline int by_column(const void* left, const void* right) noexcept nogil:
    cdef const Entry* a = <const Entry*>left
    cdef const Entry* b = <const Entry*>right
    if a.column != b.column:
        return 1 if a.column > b.column else -1
    return (a.value > b.value) - (a.value < b.value)


cdef inline bint sort_by_counting(View* view, Py_ssize_t n) noexcept nogil:
    # Quadratic, but free of branches: on a short row it is several times as fast as qsort.
    # False if a column is repeated.
    cdef int32_t columns[SHORT_ROW]
    cdef int32_t places[SHORT_ROW]
    cdef Py_ssize_t j, k, total = 0, padded = (n + 15) // 16 * 16
    for k in range(padded):
        columns[k], places[k] = <int32_t>view.unsorted[k].column if k < n else 0, 0
    for j in range(n):
        for k in range(padded):
            places[k] += columns[j] < columns[k]
    for k in range(n):
        view.columns[places[k]], view.values[places[k]] = columns[k], view.unsorted[k].value
        total += places[k]
    return 2 * total == n * (n - 1)


cdef inline Py_ssize_t put_in_order(View* view, Py_ssize_t n, bint in_order) noexcept nogil:
    # Returns how many entries are left when those of one column are added up.
    cdef Py_ssize_t k, last = -1
    if not in_order:
        if n <= SHORT_ROW and view.rows.n_features <= INT32_MAX and sort_by_counting(view, n):
            return n
        qsort(view.unsorted, n, sizeof(Entry), by_column)
    for k in range(n):
        if last >= 0 and view.unsorted[k].column == view.columns[last]:
            view.values[last] += view.unsorted[k].value
        else:
            last += 1
            view.columns[last], view.values[last] = view.unsorted[k].column, view.unsorted[k].value
    return last + 1


cdef inline Py_ssize_t read_dense(View* view, Py_ssize_t i) noexcept nogil:
    cdef const char* row = view.rows.data + i * view.rows.stride
    cdef bint wide = view.rows.layout == DENSE_DOUBLE
    cdef Py_ssize_t j, n = 0
    cdef double value
    for j in range(view.rows.n_features):
        value = (<const double*>row)[j] if wide else (<const float*>row)[j]
        view.columns[n], view.values[n] = j, value
        n += value != 0
    return n


cdef inline Py_ssize_t read_sparse(View* view, Py_ssize_t i) noexcept nogil:
    # -1 for a row that is out of range, or holds NaN, which has no place in any order.
    cdef Rows rows = view.rows
    cdef bint wide = rows.layout == CSR_DOUBLE, in_order = True
    cdef Py_ssize_t k, first, stop, column, previous = -1, n = 0
    cdef double value
    if not csr_span(&rows, i, &first, &stop):
        return -1
    for k in range(first, stop):
        column = csr_entry(&rows, rows.indices, k)
        value = (<const double*>rows.data)[k] if wide else (<const float*>rows.data)[k]
        if <size_t>column >= <size_t>rows.n_features or value != value:
            return -1
        in_order &= column > previous
        previous = column
        if value != 0:
            view.unsorted[n].column, view.unsorted[n].value = column, value
            n += 1
    return put_in_order(view, n, in_order)


cdef inline double sum_squares(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(n):
        total += values[k] * values[k]
    return total


cdef inline bint is_precise(double square) noexcept nogil:
    return 1e-280 <= square <= DBL_MAX


cdef inline double rescale(double* values, Py_ssize_t n) noexcept nogil:
    # The squared length, after the largest value is brought to 1.
    cdef double largest = 0
    cdef Py_ssize_t k
    for k in range(n):
        largest = max(largest, fabs(values[k]))
    if largest == 0:
        return 1
    for k in range(n):
        values[k] /= largest
    return sum_squares(values, n)


cdef inline bint load(View* view, Py_ssize_t i) noexcept nogil:
    # False for a row that cannot be used.
    view.n_entries = read_dense(view, i) if is_dense(&view.rows) else read_sparse(view, i)
    cdef double square = sum_squares(view.values, view.n_entries) + view.slack
    if square == square and not is_precise(square):
        square = rescale(view.values, view.n_entries)
    view.scale = 1 / sqrt(square)
    return view.n_entries >= 0 and square == square


# Scores.

cdef struct Weights:
    const double* data      # a row per feature, a column per class
    Py_ssize_t n_features
    Py_ssize_t n_classes


cdef inline double multiply_block(
    const real* values, const index* columns, Py_ssize_t n, Weights weights, double* z, int width
) noexcept nogil:
    # `width` is a constant at each call, so the sums stay in registers.
    cdef double sums[8]
    cdef double value, square = 0
    cdef Py_ssize_t k, column, previous = -1
    cdef int c
    for c in range(width):
        sums[c] = 0
    for k in range(n):
        column, value = k if columns == NULL else columns[k], values[k]
        if column <= previous or column >= weights.n_features:
            return NAN
        previous = column
        square += value * value
        for c in range(width):
            sums[c] += value * weights.data[column * weights.n_classes + c]
    for c in range(width):
        z[c] = sums[c]
    return square


cdef inline double multiply(
    const real* values, const index* columns, Py_ssize_t n, Weights weights, double* z
) noexcept nogil:
    # Fills z with the row times the weights. Returns its squared length, or NaN unless its columns
    # rise and are in range. A dense row has no columns.
    cdef Py_ssize_t width, left = weights.n_classes
    cdef double square = 0
    while left > 0 and square == square:
        if left >= 8:
            width, square = 8, multiply_block(values, columns, n, weights, z, 8)
        elif left >= 4:
            width, square = 4, multiply_block(values, columns, n, weights, z, 4)
        elif left >= 2:
            width, square = 2, multiply_block(values, columns, n, weights, z, 2)
        else:
            width, square = 1, multiply_block(values, columns, n, weights, z, 1)
        weights.data += width
        z += width
        left -= width
    return square


cdef inline double multiply_in_place(
    const Rows* rows, Py_ssize_t i, const real* data, Weights weights, double* z
) noexcept nogil:
    cdef Py_ssize_t k, first, stop
    cdef size_t column, row_size = weights.n_classes * sizeof(double)
    if is_dense(rows):
        data = <const real*>(rows.data + i * rows.stride)
        return multiply(data, <const int32_t*>NULL, rows.n_features, weights, z)
    if not csr_span(rows, i, &first, &stop):
        return NAN
    data += first
    if stop + LOOK_AHEAD <= rows.n_stored:
        for k in range(first + LOOK_AHEAD, stop + LOOK_AHEAD):
            column = csr_entry(rows, rows.indices, k)
            prefetch(weights.data, column * row_size)
            prefetch(rows.data, (k + 2 * LOOK_AHEAD) * sizeof(real))
    if rows.wide_indices:
        return multiply(data, <const int64_t*>rows.indices + first, stop - first, weights, z)
    return multiply(data, <const int32_t*>rows.indices + first, stop - first, weights, z)


cdef inline double multiply_row(
    const Rows* rows, Py_ssize_t i, Weights weights, double* z
) noexcept nogil:
    if rows.layout == DENSE_DOUBLE or rows.layout == CSR_DOUBLE:
        return multiply_in_place(rows, i, <const double*>rows.data, weights, z)
    return multiply_in_place(rows, i, <const float*>rows.data, weights, z)


cdef inline bint score(View* view, Py_ssize_t i, Weights weights, double* z) noexcept nogil:
    # The weights of the constant feature follow the others. False for a row that cannot be used.
    cdef const double* intercepts = weights.data + weights.n_features * weights.n_classes
    cdef double square, scale
    cdef Py_ssize_t c
    square = multiply_row(&view.rows, i, weights, z)
    if is_precise(square + view.slack):
        scale = 1 / sqrt(square + view.slack)
    elif load(view, i):
        multiply[double, int64_t](view.values, view.columns, view.n_entries, weights, z)
        scale = view.scale
    else:
        return False
    for c in range(weights.n_classes):
        z[c] = z[c] * scale + view.bias * intercepts[c]
    return True
