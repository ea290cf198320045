"""Majority votes: over a listed class as bitsets, and over small committees.

The contract of each function is in its twin, `cotrain.kernels._python.halving`.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from arrays cimport DENSE_DOUBLE, DENSE_FLOAT, Rows, new_vector, readable, unpack_rows
from bits cimport popcount
from column cimport Column, unpack_column, value_at
from dot cimport row_dot

cnp.import_array()


cdef struct Table:
    const uint64_t* bits
    const uint64_t* alive
    Py_ssize_t n_points
    Py_ssize_t n_words


cdef int unpack_table(bits, alive, Table* table) except -1:
    table.n_points, table.n_words = len(bits), len(alive)
    table.bits = <const uint64_t*>readable(bits, cnp.NPY_UINT64, table.n_points * table.n_words)
    table.alive = <const uint64_t*>readable(alive, cnp.NPY_UINT64, table.n_words)
    return 0


def narrow(bits, alive, points, labels):
    cdef Table table
    cdef Py_ssize_t i, w, n_labels = len(labels)
    cdef uint64_t flip
    cdef const int64_t* x = <const int64_t*>readable(points, cnp.NPY_INT64, n_labels)
    cdef const signed char* y = <const signed char*>readable(labels, cnp.NPY_INT8, n_labels)
    unpack_table(bits, alive, &table)
    for i in range(n_labels):
        if not 0 <= x[i] < table.n_points:
            raise ValueError("a kernel was given a point that is out of range")
    cdef cnp.ndarray result = cnp.PyArray_Copy(alive)
    cdef uint64_t* kept = <uint64_t*>cnp.PyArray_DATA(result)
    with nogil:
        for i in range(n_labels):
            flip = <uint64_t>(y[i] > 0) - 1
            for w in range(table.n_words):
                kept[w] &= table.bits[x[i] * table.n_words + w] ^ flip
    return result


cdef inline uint64_t count_both(const uint64_t* a, const uint64_t* b, Py_ssize_t n) noexcept nogil:
    # Counts in four fields of 16 bits. Unlike `popcount`, these steps have vector instructions.
    cdef uint64_t word, fields, count = 0
    cdef Py_ssize_t w, n_taken
    while n > 0:
        fields, n_taken = 0, min(n, 512)   # so that the four add up to less than 2^16
        for w in range(n_taken):
            word = a[w] & b[w]
            word = word - ((word >> 1) & 0x5555555555555555ULL)
            word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
            word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL
            fields += (word + (word >> 8)) & 0x00FF00FF00FF00FFULL
        count += (fields * 0x0001000100010001ULL) >> 48
        a, b, n = a + n_taken, b + n_taken, n - n_taken
    return count


def vote(bits, alive):
    cdef Table table
    cdef Py_ssize_t i, w, n_used = 0
    cdef uint64_t n_alive, n_for
    cdef const uint64_t* row
    unpack_table(bits, alive, &table)
    cdef cnp.ndarray result = new_vector(table.n_points, cnp.NPY_INT8)
    cdef cnp.ndarray scratch = new_vector(table.n_words, cnp.NPY_INT64)
    cdef signed char* signs = <signed char*>cnp.PyArray_DATA(result)
    cdef int64_t* used = <int64_t*>cnp.PyArray_DATA(scratch)
    with nogil:
        n_alive = count_both(table.alive, table.alive, table.n_words)
        for w in range(table.n_words):
            used[n_used] = w
            n_used += table.alive[w] != 0
        for i in range(table.n_points):
            row, n_for = table.bits + i * table.n_words, 0
            if 4 * n_used > table.n_words:
                n_for = count_both(row, table.alive, table.n_words)
            else:   # after a few halvings most words are empty
                for w in range(n_used):
                    n_for += popcount(row[used[w]] & table.alive[used[w]])
            signs[i] = 2 * (2 * n_for > n_alive) - 1
    return result


cdef struct Listing:
    Column column
    const signed char* signs
    double n_points


cdef int unpack_listing(rows, signs, Listing* view) except -1:
    unpack_column(rows, &view.column)
    view.signs = <const signed char*>readable(signs, cnp.NPY_INT8, len(signs))
    view.n_points = len(signs)
    return 0


cdef inline int sign_at(const Listing* view, Py_ssize_t i) noexcept nogil:
    cdef double x = value_at(&view.column, i)
    if not (0 <= x < view.n_points and <Py_ssize_t>x == x):
        return 0
    return view.signs[<Py_ssize_t>x]


def look_up(rows, signs):
    cdef Listing view
    cdef Py_ssize_t i
    unpack_listing(rows, signs, &view)
    cdef cnp.ndarray result = new_vector(view.column.n_rows, cnp.NPY_INT8)
    cdef signed char* out = <signed char*>cnp.PyArray_DATA(result)
    with nogil:
        for i in range(view.column.n_rows):
            out[i] = sign_at(&view, i)
    return result


def scan(rows1, signs1, rows2, signs2):
    cdef Listing first, second
    cdef Py_ssize_t n_agreed = 0, n_positive = 0
    cdef int sign
    unpack_listing(rows1, signs1, &first)
    unpack_listing(rows2, signs2, &second)
    if first.column.n_rows != second.column.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    with nogil:
        while n_agreed < first.column.n_rows:
            sign = sign_at(&first, n_agreed)
            if sign * sign_at(&second, n_agreed) != 1:
                break
            n_positive += sign > 0
            n_agreed += 1
    return n_agreed, n_positive


cdef inline double feature(const Rows* rows, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef const char* row = rows.data + i * rows.stride
    return (<const double*>row)[j] if rows.layout == DENSE_DOUBLE else (<const float*>row)[j]


cdef inline int box_says(const Rows* rows, Py_ssize_t i, const double* box) noexcept nogil:
    cdef Py_ssize_t j
    cdef bint inside = True, finite = True
    cdef double x
    for j in range(rows.n_features):
        x = feature(rows, i, j)
        inside &= (x <= box[j]) & (-x <= box[rows.n_features + j])
        finite &= fabs(x) <= DBL_MAX
    return (2 * inside - 1) * finite


cdef inline int halfspace_says(const Rows* rows, Py_ssize_t i, const double* w) noexcept nogil:
    cdef double score = row_dot(rows, i, w) + w[rows.n_features]
    return (2 * (score > 0) - 1) * (fabs(score) <= DBL_MAX)


cdef object poll(source, committee, bint boxes):
    cdef Rows rows
    cdef Py_ssize_t i, m, lead, size = len(committee)
    cdef int sign
    unpack_rows(source, &rows)
    if rows.layout not in (DENSE_DOUBLE, DENSE_FLOAT):
        raise TypeError("a kernel was given rows that are not dense")
    cdef Py_ssize_t width = 2 * rows.n_features if boxes else rows.n_features + 1
    cdef const double* members = <const double*>readable(committee, cnp.NPY_FLOAT64, size * width)
    cdef cnp.ndarray result = new_vector(rows.n_rows, cnp.NPY_INT8)
    cdef signed char* out = <signed char*>cnp.PyArray_DATA(result)
    with nogil:
        for i in range(rows.n_rows):
            lead, sign = 0, 1
            for m in range(size):
                if boxes:
                    sign = box_says(&rows, i, members + m * width)
                else:
                    sign = halfspace_says(&rows, i, members + m * width)
                lead += sign
                if sign == 0 or max(lead, -lead) >= size - m:
                    break
            out[i] = (2 * (lead > 0) - 1) * (sign != 0)
    return result


def poll_boxes(rows, committee):
    return poll(rows, committee, True)


def poll_halfspaces(rows, committee):
    return poll(rows, committee, False)
