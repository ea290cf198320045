"""A Gaussian belief over a halfspace's weights: its prior, and its steps.

The contract of each function is in its Python reference, `cotrain.kernels._python.belief`.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memset

from arrays cimport (
    DENSE_DOUBLE, DENSE_FLOAT, Rows, copy_vector, new_aligned, numbers, readable, unpack_rows,
)
from beliefs cimport Gaussian, step, step_together
from factor cimport check_signals
from learner cimport HALFSPACE, Hypothesis, Learner, Row, load_row, offer
from symmetric cimport PANEL_ROWS, add_squares, count_bands, count_entries, place, put_in_panel

cnp.import_array()


cdef inline bint is_dense(const Rows* rows) noexcept nogil:
    return rows.layout == DENSE_DOUBLE or rows.layout == DENSE_FLOAT


cdef int unpack_dense(object source, Rows* rows) except -1:
    unpack_rows(source, rows)
    if not is_dense(rows):
        raise TypeError("a belief takes dense rows")
    return 0


cdef cnp.ndarray copy_of(array, Py_ssize_t size):
    return copy_vector(readable(array, cnp.NPY_FLOAT64, size), size)


# The prior.

def add_moments(rows, moments, bint has_intercept):
    cdef Rows view
    unpack_dense(rows, &view)
    cdef Py_ssize_t i, work = 0, size = view.n_features + has_intercept
    result = copy_of(moments, count_entries(size))
    scratch = new_aligned(8 * count_bands(size) * (PANEL_ROWS + 1) + 1)
    cdef double* sums = numbers(result)
    cdef double* panel = numbers(scratch)
    cdef double* x = panel + 8 * count_bands(size) * PANEL_ROWS
    x[view.n_features] = 1
    with nogil:
        for i in range(view.n_rows):
            load_row(Row(&view, i), x)
            put_in_panel(panel, i % PANEL_ROWS, x, size, 1)
            if (i + 1) % PANEL_ROWS == 0 or i + 1 == view.n_rows:
                check_signals(&work, PANEL_ROWS * size * size // 2)
                add_squares(sums, count_bands(size), panel, i % PANEL_ROWS + 1, 1)
    return result


def invert(matrix, int size):
    if size < 0:
        raise ValueError("a kernel was given an array of the wrong size")
    result = copy_of(matrix, count_entries(size))
    scratch = new_aligned(8 * count_bands(size) * (PANEL_ROWS + 1))
    cdef double* entries = numbers(result)
    cdef double* panel = numbers(scratch)
    cdef double* column = panel + 8 * count_bands(size) * PANEL_ROWS
    cdef double pivot
    cdef Py_ssize_t i, k
    with nogil:
        for k in range(size):
            for i in range(size):
                column[i] = entries[place(k, i)]
            pivot = column[k]
            put_in_panel(panel, 0, column, size, 1 / sqrt(pivot))
            add_squares(entries, count_bands(size), panel, 1, -1)
            column[k] = -1
            for i in range(size):
                entries[place(i, k)] = entries[place(k, i)] = column[i] / pivot
        for i in range(count_entries(size)):
            entries[i] = -entries[i]
    return result


# Steps.

@cython.final
cdef class Belief:
    cdef Gaussian gaussian
    cdef readonly object capsule
    cdef cnp.ndarray weights, given, covariance, pending, prior, scales, scratch

    def __cinit__(self, weights, covariance, pending, prior, scales, double noise):
        cdef Gaussian* belief = &self.gaussian
        cdef Py_ssize_t size = len(scales), padded = 8 * count_bands(size)
        belief.n_features, belief.size, belief.noise = len(weights) - 1, size, noise
        if not 0 < belief.n_features <= size <= belief.n_features + 1:
            raise ValueError("a kernel was given an array of the wrong size")
        belief.source = <const double*>readable(covariance, cnp.NPY_FLOAT64, count_entries(size))
        belief.prior = <const double*>readable(prior, cnp.NPY_FLOAT64, count_entries(size))
        belief.scales = <const double*>readable(scales, cnp.NPY_FLOAT64, size)
        self.given, self.prior, self.scales = covariance, prior, scales
        self.weights = copy_of(weights, belief.n_features + 1)
        self.pending = copy_of(pending, padded + 1)
        self.covariance, self.scratch = new_aligned(count_entries(size)), new_aligned(2 * padded)
        belief.weights, belief.pending = numbers(self.weights), numbers(self.pending)
        belief.covariance = numbers(self.covariance)
        belief.x, belief.shift = numbers(self.scratch), numbers(self.scratch) + padded
        memset(belief.x, 0, padded * sizeof(double))
        if size > belief.n_features:
            belief.x[belief.n_features] = 1
        belief.learner.hypothesis = Hypothesis(HALFSPACE, belief.weights, belief.n_features + 1)
        belief.learner.learn, belief.learner.step_together = learn_one, step_freely
        self.capsule = offer(&belief.learner)

    def state(self):
        if self.gaussian.source == self.gaussian.covariance:
            self.given, self.covariance = self.covariance, new_aligned(len(self.covariance))
            self.gaussian.covariance = numbers(self.covariance)
        return self.weights.copy(), self.given, self.pending.copy()

    def step_on(self, rows, labels):
        cdef Rows view
        cdef Py_ssize_t i, work = 0
        cdef double chance
        self.unpack(rows, len(labels), &view)
        for i in range(view.n_rows):
            chance = chance_of(&self.gaussian, labels[i])
            with nogil:
                check_signals(&work, 4 * count_entries(self.gaussian.size))
                step(&self.gaussian, Row(&view, i), chance)

    def step_with(self, rows, Belief other not None, other_rows, labels):
        cdef Rows view1, view2
        cdef Py_ssize_t i, work = 0
        cdef double chance
        self.unpack(rows, len(labels), &view1)
        other.unpack(other_rows, len(labels), &view2)
        for i in range(view1.n_rows):
            chance = chance_of(&self.gaussian, labels[i])
            with nogil:
                check_signals(&work, 4 * count_entries(self.gaussian.size + other.gaussian.size))
                step_together(
                    &self.gaussian, Row(&view1, i), &other.gaussian, Row(&view2, i), chance
                )

    cdef int unpack(self, source, Py_ssize_t n_rows, Rows* rows) except -1:
        unpack_dense(source, rows)
        if rows.n_rows != n_rows or rows.n_features != self.gaussian.n_features:
            raise ValueError("a kernel was given rows of the wrong size")
        return 0


cdef inline double chance_of(const Gaussian* belief, int label) noexcept nogil:
    return 1 - belief.noise if label > 0 else belief.noise


# What the loop of rounds calls. Python explains why a sparse row is refused.

cdef int learn_one(Learner* learner, Row row, int label) except -1 nogil:
    if not is_dense(row.rows):
        return False
    step(<Gaussian*>learner, row, chance_of(<Gaussian*>learner, label))
    return True


cdef int step_freely(Learner* learner, Row row, Learner* other, Row other_row) except -1 nogil:
    if not (is_dense(row.rows) and is_dense(other_row.rows)):
        return False
    step_together(<Gaussian*>learner, row, <Gaussian*>other, other_row, 0.5)
    return True
