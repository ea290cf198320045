"""Halfspaces: scores, the scan to the next disagreement, and the perceptron updates.

The contract of each function is in its Python reference, `cotrain.kernels._python.linear`.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport fabs, sqrt

from arrays cimport (
    CSR_DOUBLE, DENSE_DOUBLE, DENSE_FLOAT, Rows,
    csr_entry, csr_span, new_vector, readable, unpack_rows, writable,
)
from dot cimport dot_double, dot_float, dot_in_cache, real, row_dot
from learner cimport HALFSPACE, Hypothesis, Learner, Row, offer

cnp.import_array()


cdef extern from "fours.h" nogil:
    int agree_on_four_double(
        const char* row1, Py_ssize_t stride1, const double* w1, Py_ssize_t n1,
        const char* row2, Py_ssize_t stride2, const double* w2, Py_ssize_t n2,
    )
    int agree_on_four_float(
        const char* row1, Py_ssize_t stride1, const double* w1, Py_ssize_t n1,
        const char* row2, Py_ssize_t stride2, const double* w2, Py_ssize_t n2,
    )


cdef extern from "eights.h" nogil:
    ctypedef struct Rounded:
        pass

    bint round_weights(Rounded* rounded, const double* w, Py_ssize_t n)
    int signs_of_eight(const char* row, Py_ssize_t stride, const Rounded* rounded)
    int count_signs(int signs)


cdef enum:
    ROWS_TO_ROUND = 48  # fewer do not repay the rounding of the weights
    LONGEST_BLOCK = 4096


cdef struct View:
    Rows rows
    const double* weights
    double intercept


cdef struct Streak:
    Py_ssize_t n_agreed
    Py_ssize_t n_positive


cdef int unpack_view(object rows, object weights, View* view) except -1:
    unpack_rows(rows, &view.rows)
    view.weights = <const double*>readable(weights, cnp.NPY_FLOAT64, view.rows.n_features + 1)
    view.intercept = view.weights[view.rows.n_features]
    return 0


cdef int unpack_pair(rows1, weights1, rows2, weights2, View* first, View* second) except -1:
    unpack_view(rows1, weights1, first)
    unpack_view(rows2, weights2, second)
    if first.rows.n_rows != second.rows.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    return 0


cdef inline double score(const View* view, Py_ssize_t i) noexcept nogil:
    return row_dot(&view.rows, i, view.weights) + view.intercept


cdef inline bint is_finite(double value) noexcept nogil:
    return fabs(value) <= DBL_MAX


cdef inline bint extend(Streak* streak, double score1, double score2) noexcept nogil:
    # Counts the row if the views agree. No branch depends on the class, which is a coin toss.
    cdef bint positive = score1 > 0
    if (positive != (score2 > 0)) | (not is_finite(score1)) | (not is_finite(score2)):
        return False
    streak.n_agreed += 1
    streak.n_positive += positive
    return True


cdef inline Streak scan_by_fours(
    View first, View second, const real* x1, const real* x2
) noexcept nogil:
    cdef Streak streak = Streak(0, 0)
    cdef const char* row1
    cdef const char* row2
    cdef int n_positive
    while streak.n_agreed + 4 <= first.rows.n_rows:
        row1 = <const char*>x1 + streak.n_agreed * first.rows.stride
        row2 = <const char*>x2 + streak.n_agreed * second.rows.stride
        if real is double:
            n_positive = agree_on_four_double(
                row1, first.rows.stride, first.weights, first.rows.n_features,
                row2, second.rows.stride, second.weights, second.rows.n_features,
            )
        else:
            n_positive = agree_on_four_float(
                row1, first.rows.stride, first.weights, first.rows.n_features,
                row2, second.rows.stride, second.weights, second.rows.n_features,
            )
        if n_positive < 0:
            break
        streak.n_agreed += 4
        streak.n_positive += n_positive
    return streak


cdef Streak scan_by_eights(View first, View second) noexcept nogil:
    cdef Streak streak = Streak(0, 0)
    cdef Rounded rounded1, rounded2
    cdef const char* row1 = first.rows.data
    cdef const char* row2 = second.rows.data
    cdef Py_ssize_t _row
    cdef int signs
    if not (
        round_weights(&rounded1, first.weights, first.rows.n_features)
        and round_weights(&rounded2, second.weights, second.rows.n_features)
    ):
        return scan_by_fours(first, second, <const float*>row1, <const float*>row2)
    while streak.n_agreed + 8 <= first.rows.n_rows:
        signs = signs_of_eight(row1, first.rows.stride, &rounded1)
        if signs >= 0 and signs == signs_of_eight(row2, second.rows.stride, &rounded2):
            streak.n_agreed += 8
            streak.n_positive += count_signs(signs)
        else:
            for _row in range(8):
                if not extend(
                    &streak, score(&first, streak.n_agreed), score(&second, streak.n_agreed)
                ):
                    return streak
        row1 += 8 * first.rows.stride
        row2 += 8 * second.rows.stride
    return streak


cdef Streak scan_dense(View first, View second, const real* x1, const real* x2) noexcept nogil:
    # Several rows at once save arithmetic. The last few, and a build with no vectors, go singly.
    cdef Streak streak
    cdef double score1, score2
    if sizeof(real) == sizeof(float) and first.rows.n_rows >= ROWS_TO_ROUND:
        streak = scan_by_eights(first, second)
    else:
        streak = scan_by_fours(first, second, x1, x2)
    x1 = <const real*>(<const char*>x1 + streak.n_agreed * first.rows.stride)
    x2 = <const real*>(<const char*>x2 + streak.n_agreed * second.rows.stride)
    while streak.n_agreed < first.rows.n_rows:
        if real is double:
            score1 = dot_double(x1, first.weights, first.rows.n_features)
            score2 = dot_double(x2, second.weights, second.rows.n_features)
        else:
            score1 = dot_float(x1, first.weights, first.rows.n_features)
            score2 = dot_float(x2, second.weights, second.rows.n_features)
        if not extend(&streak, score1 + first.intercept, score2 + second.intercept):
            break
        x1 = <const real*>(<const char*>x1 + first.rows.stride)
        x2 = <const real*>(<const char*>x2 + second.rows.stride)
    return streak


cdef Streak scan_by_blocks(View first, View second) noexcept nogil:
    # Wide weights fill the cache, so the views take turns at a block of rows. A block is about as
    # long as the streak, which bounds the work that is wasted past a disagreement.
    cdef Streak streak = Streak(0, 0)
    cdef double scores1[LONGEST_BLOCK]
    cdef Py_ssize_t i, start, length
    while streak.n_agreed < first.rows.n_rows:
        start = streak.n_agreed
        length = min(start + 8, <Py_ssize_t>LONGEST_BLOCK, first.rows.n_rows - start)
        for i in range(length):
            scores1[i] = score(&first, start + i)
        for i in range(length):
            if not extend(&streak, scores1[i], score(&second, start + i)):
                return streak
    return streak


cdef Streak scan_any(View first, View second) noexcept nogil:
    cdef const char* data1 = first.rows.data
    cdef const char* data2 = second.rows.data
    if first.rows.layout == second.rows.layout == DENSE_DOUBLE:
        return scan_dense(first, second, <const double*>data1, <const double*>data2)
    if first.rows.layout == second.rows.layout == DENSE_FLOAT:
        return scan_dense(first, second, <const float*>data1, <const float*>data2)
    return scan_by_blocks(first, second)


def scan(rows1, weights1, rows2, weights2):
    cdef View first, second
    cdef Streak streak
    unpack_pair(rows1, weights1, rows2, weights2, &first, &second)
    with nogil:
        streak = scan_any(first, second)
    return streak.n_agreed, streak.n_positive


def count_disagreements(rows1, weights1, rows2, weights2):
    cdef View first, second
    cdef Py_ssize_t n_rows = 0, n_disagreed = 0
    cdef double score1, score2
    unpack_pair(rows1, weights1, rows2, weights2, &first, &second)
    with nogil:
        while n_rows < first.rows.n_rows:
            score1, score2 = score(&first, n_rows), score(&second, n_rows)
            if not (is_finite(score1) and is_finite(score2)):
                break
            n_disagreed += (score1 > 0) != (score2 > 0)
            n_rows += 1
    return n_rows, n_disagreed


cdef inline double norm(const View* view) noexcept nogil:
    cdef double length = sqrt(dot_in_cache(view.weights, view.weights, view.rows.n_features + 1))
    return length if length else 1.0


def classify(rows1, weights1, rows2, weights2):
    cdef View first, second
    cdef Py_ssize_t i = 0
    cdef double score1, score2, norm1 = 0, norm2 = 0
    unpack_pair(rows1, weights1, rows2, weights2, &first, &second)
    cdef cnp.ndarray result = new_vector(first.rows.n_rows, cnp.NPY_INTP)
    cdef cnp.npy_intp* out = <cnp.npy_intp*>cnp.PyArray_DATA(result)
    with nogil:
        while i < first.rows.n_rows:
            score1, score2 = score(&first, i), score(&second, i)
            if not (is_finite(score1) and is_finite(score2)):
                break
            if (score1 > 0) != (score2 > 0):
                if not norm1:
                    norm1, norm2 = norm(&first), norm(&second)
                score1 = score1 / norm1 + score2 / norm2
            out[i] = score1 > 0
            i += 1
    return result if i == first.rows.n_rows else None


def scores(rows, weights):
    cdef View view
    cdef Py_ssize_t i
    unpack_view(rows, weights, &view)
    cdef cnp.ndarray result = new_vector(view.rows.n_rows, cnp.NPY_FLOAT64)
    cdef double* out = <double*>cnp.PyArray_DATA(result)
    with nogil:
        for i in range(view.rows.n_rows):
            out[i] = score(&view, i)
    return result


def predict(rows, weights):
    cdef View view
    cdef Py_ssize_t i
    cdef double value
    unpack_view(rows, weights, &view)
    cdef cnp.ndarray result = new_vector(view.rows.n_rows, cnp.NPY_INT8)
    cdef signed char* out = <signed char*>cnp.PyArray_DATA(result)
    with nogil:
        for i in range(view.rows.n_rows):
            value = score(&view, i)
            out[i] = (2 * (value > 0) - 1) * is_finite(value)
    return result


# The perceptrons.

cdef struct Entries:
    # The numbers that one row stores.
    const Rows* rows
    const char* data
    Py_ssize_t first
    Py_ssize_t stop


cdef inline Entries entries_of(Row row) noexcept nogil:
    cdef Entries x = Entries(row.rows, row.rows.data, 0, row.rows.n_features)
    if is_dense(&x):
        x.data += row.index * row.rows.stride
    else:
        csr_span(row.rows, row.index, &x.first, &x.stop)
    return x


cdef inline bint is_dense(const Entries* x) noexcept nogil:
    return x.rows.layout == DENSE_DOUBLE or x.rows.layout == DENSE_FLOAT


cdef inline double entry(const Entries* x, Py_ssize_t k) noexcept nogil:
    if x.rows.layout == DENSE_DOUBLE or x.rows.layout == CSR_DOUBLE:
        return (<const double*>x.data)[k]
    return (<const float*>x.data)[k]


cdef struct Steps:
    Learner learner
    double* weights
    double bias
    bint has_margin
    double rebound
    Py_ssize_t n_updates


cdef void add_row(Steps* steps, Entries x, double step) noexcept nogil:
    cdef double* weights = steps.weights
    cdef Py_ssize_t k
    if x.rows.layout == DENSE_DOUBLE:
        for k in range(x.stop):
            weights[k] += step * (<const double*>x.data)[k]
    else:
        for k in range(x.first, x.stop):
            weights[k if is_dense(&x) else csr_entry(x.rows, x.rows.indices, k)] += (
                step * entry(&x, k)
            )
    weights[x.rows.n_features] += step * steps.bias
    steps.n_updates += 1


cdef int take_step(Learner* learner, Row row, int label) except -1 nogil:
    cdef Steps* steps = <Steps*>learner
    cdef double old = row_dot(row.rows, row.index, steps.weights)
    old += steps.weights[row.rows.n_features]
    if (old > 0) == (label > 0):
        return True
    cdef Entries x = entries_of(row)
    if not steps.has_margin:
        add_row(steps, x, label)
        return True
    cdef double goal, squared_length = steps.bias * steps.bias
    cdef double floor = 2.0 ** -40 if steps.n_updates else 1.0
    cdef Py_ssize_t k
    for k in range(x.first, x.stop):
        squared_length += entry(&x, k) * entry(&x, k)
    if 1e-300 < squared_length < 1e300:
        goal = label * max(steps.rebound * fabs(old), floor * sqrt(squared_length))
        add_row(steps, x, (goal - old) / squared_length)
    return True


cdef class Perceptron:
    cdef Steps steps
    cdef readonly object capsule, values

    def __cinit__(self, weights, double bias, rebound=None, Py_ssize_t n_updates=0):
        cdef Py_ssize_t n = len(weights)
        cdef double* w = <double*>writable(weights, cnp.NPY_FLOAT64, n)
        cdef Learner learner = Learner(Hypothesis(HALFSPACE, w, n), take_step, NULL, NULL)
        self.steps = Steps(learner, w, bias, rebound is not None, rebound or 0.0, n_updates)
        self.capsule, self.values = offer(&self.steps.learner), weights

    @property
    def n_updates(self):
        return self.steps.n_updates
