"""Majority votes: over a listed class as bitsets, and over small committees.

The contract of each function is in its Python reference, `cotrain.kernels._python.halving`.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from arrays cimport DENSE_DOUBLE, DENSE_FLOAT, Rows, new_vector, readable, unpack_rows, writable
from bits cimport popcount
from column cimport Column, unpack_column, value_at
from dot cimport row_dot
from learner cimport TABLE, Hypothesis, Learner, Row, load_row, offer

cnp.import_array()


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


cdef struct Table:
    Learner learner
    const uint64_t* bits
    uint64_t* alive
    Py_ssize_t n_words
    signed char* signs
    int64_t* used           # room for the places of the words in which a member lives


cdef void hold_vote(Table* table) noexcept nogil:
    cdef Py_ssize_t i, w, n_used = 0
    cdef uint64_t n_for, n_alive = count_both(table.alive, table.alive, table.n_words)
    cdef const uint64_t* row
    for w in range(table.n_words):
        table.used[n_used] = w
        n_used += table.alive[w] != 0
    for i in range(table.learner.hypothesis.n_values):
        row, n_for = table.bits + i * table.n_words, 0
        if 4 * n_used > table.n_words:
            n_for = count_both(row, table.alive, table.n_words)
        else:   # after a few halvings most words are empty
            for w in range(n_used):
                n_for += popcount(row[table.used[w]] & table.alive[table.used[w]])
        table.signs[i] = 2 * (2 * n_for > n_alive) - 1


cdef int narrow(Learner* learner, Row row, int label) except -1 nogil:
    cdef Table* table = <Table*>learner
    cdef double point
    load_row(row, &point)
    cdef const uint64_t* says = table.bits + <Py_ssize_t>point * table.n_words
    cdef uint64_t flip = <uint64_t>(label > 0) - 1, kept = 0, lost = 0
    cdef Py_ssize_t w
    for w in range(table.n_words):
        lost |= table.alive[w] & ~(says[w] ^ flip)
        table.alive[w] &= says[w] ^ flip
        kept |= table.alive[w]
    if kept and lost:
        hold_vote(table)
    return kept != 0


cdef class Members:
    cdef Table table
    cdef object bits, used
    cdef readonly object capsule, alive, values

    def __cinit__(self, bits, alive, signs=None):
        cdef Table* table = &self.table
        cdef Py_ssize_t n_points = len(bits), n_words = len(alive)
        self.bits, self.alive, self.used = bits, alive.copy(), new_vector(n_words, cnp.NPY_INT64)
        self.values = new_vector(n_points, cnp.NPY_INT8) if signs is None else signs.copy()
        table.bits = <const uint64_t*>readable(bits, cnp.NPY_UINT64, n_points * n_words)
        table.alive = <uint64_t*>writable(self.alive, cnp.NPY_UINT64, n_words)
        table.signs = <signed char*>writable(self.values, cnp.NPY_INT8, n_points)
        table.used, table.n_words = <int64_t*>cnp.PyArray_DATA(self.used), n_words
        table.learner = Learner(Hypothesis(TABLE, table.signs, n_points), narrow, NULL, NULL)
        self.capsule = offer(&table.learner)
        if signs is None:
            with nogil:
                hold_vote(table)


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
