# A problem's law: how its rows fall under a pair of hypotheses, as `rounds.pyx` sees it.
#
# It is offered in a capsule, as a learner is. The contract is in `cotrain.kernels._python.law`.

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.math cimport INFINITY, log, log1p
from libc.stdint cimport int64_t

from learner cimport Hypothesis, Shape
from streams cimport Stream


cdef struct Wait:
    int64_t n_agreed
    int64_t n_positive      # among those that were looked at
    int64_t n_unseen        # the others,
    double positive_share   # each of which is positive with this chance
    int label               # of the row that ends the wait, or 0 if there is none


cdef struct Law:
    # Make it the first member of a struct that holds the rest of the state, and cast.
    Shape shape             # of the hypotheses that it takes,
    Py_ssize_t n_values     # and the fewest values that they may have
    Py_ssize_t n_features
    double* rows[2]         # each view of the row that ended the last wait
    int (*aim)(Law* self, const Hypothesis* first, const Hypothesis* second) except -1 nogil
    Wait (*wait)(Law* self, Stream* stream, int64_t n_rows) noexcept nogil


cdef inline object offer(Law* law):
    return PyCapsule_New(law, "cotrain.Law", NULL)


cdef inline Law* law_of(object owner) except NULL:
    return <Law*>PyCapsule_GetPointer(owner.capsule, "cotrain.Law")


cdef inline double decay_of(double rate) noexcept nogil:
    return log1p(-rate) if rate < 1 else -INFINITY


cdef inline int64_t count_failures(double decay, double uniform, int64_t most) noexcept nogil:
    # Geometric, by inversion, and cut off at `most`.
    cdef double wait = log(1.0 - uniform) / decay if decay < 0 else INFINITY
    return <int64_t>wait if 0 <= wait < <double>most else most
