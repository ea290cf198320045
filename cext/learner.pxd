# One view's learner, as the loop in `rounds.pyx` sees it.
#
# A kernel module offers a learner as an extension type with an attribute `capsule`, made by
# `offer`, as NumPy's bit generators do. The object owns the state, and must outlive the call.
# The contract of each function is in `cotrain.kernels._python.learner`.

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.string cimport memcpy, memset

from arrays cimport CSR_DOUBLE, DENSE_DOUBLE, DENSE_FLOAT, Rows, csr_entry, csr_span


cdef enum Shape:
    HALFSPACE   # doubles: a weight for each feature, then the intercept
    EDGES       # doubles: the sorted places on the line where the class flips
    TABLE       # signed chars: -1 or +1 for each point of a listed domain


cdef struct Hypothesis:
    Shape shape
    const void* values
    Py_ssize_t n_values


cdef struct Row:
    # Row `index` of a view. The hypothesis has scored it, so it is as wide as the learner, its
    # values are finite, and its sparse indices are in range.
    const Rows* rows
    Py_ssize_t index


cdef struct Learner:
    # Make it the first member of a struct that holds the rest of the state, and cast.
    Hypothesis hypothesis   # each function keeps it up to date
    # 1 if it has learned the label, which it may have predicted rightly. 0 leaves the step to
    # Python, and the learner is then thrown away, as it is after an exception.
    int (*learn)(Learner* self, Row row, int label) except -1 nogil
    # These two may be NULL. The loop calls them only where `other` has the same function.
    int (*implies)(Learner* self, Row row, int label, Learner* other, Row other_row) except -1 nogil
    int (*step_together)(Learner* self, Row row, Learner* other, Row other_row) except -1 nogil


cdef inline object offer(Learner* learner):
    return PyCapsule_New(learner, "cotrain.Learner", NULL)


cdef inline Learner* learner_of(object owner) except NULL:
    return <Learner*>PyCapsule_GetPointer(owner.capsule, "cotrain.Learner")


cdef inline void load_row(Row row, double* x) noexcept nogil:
    # The row as dense doubles.
    cdef const Rows* rows = row.rows
    cdef Py_ssize_t k, first, stop
    if rows.layout == DENSE_DOUBLE:
        memcpy(x, rows.data + row.index * rows.stride, rows.n_features * sizeof(double))
    elif rows.layout == DENSE_FLOAT:
        for k in range(rows.n_features):
            x[k] = (<const float*>(rows.data + row.index * rows.stride))[k]
    else:
        memset(x, 0, rows.n_features * sizeof(double))
        csr_span(rows, row.index, &first, &stop)
        for k in range(first, stop):
            x[csr_entry(rows, rows.indices, k)] += (
                (<const double*>rows.data)[k] if rows.layout == CSR_DOUBLE
                else (<const float*>rows.data)[k]
            )
