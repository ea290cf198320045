"""A domain cut into cells: a pair's exact error, and the wait for its next disagreement.

The contract of each function is in its Python reference, `cotrain.kernels._python.cells`.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.math cimport rint
from libc.stdint cimport INT64_MAX, int64_t, uint8_t

from arrays cimport new_vector, readable
from law cimport Law, Wait, count_failures, decay_of, offer
from learner cimport EDGES, TABLE, Hypothesis
from streams cimport Stream, uniform

cnp.import_array()


cdef enum:
    SECOND = 1
    FIRST = 2
    CLASS = 4


cdef struct Cells:
    Law law
    double independence
    const double* masses
    uint8_t* kinds
    Py_ssize_t n_cells
    double totals[8]        # the mass of the cells of each kind
    double firsts[8]        # of those with its class and its prediction in view 1
    double seconds[8]       # and in view 2
    double copied[8]        # the chance of a row of each kind whose second view is a copy
    double fresh[8]         # and is not
    double rate
    double values[2]        # of the last row


cdef void weigh(Cells* cells) noexcept nogil:
    # From the totals.
    cdef const double* totals = cells.totals
    cdef double class_mass
    cdef int kind
    for kind in range(8):
        cells.firsts[kind] = totals[kind & ~SECOND] + totals[kind | SECOND]
        cells.seconds[kind] = totals[kind & ~FIRST] + totals[kind | FIRST]
    cells.rate = 0.0
    for kind in range(8):
        class_mass = cells.firsts[kind & CLASS] + cells.firsts[kind & CLASS | FIRST]
        cells.copied[kind], cells.fresh[kind] = (1.0 - cells.independence) * totals[kind], 0.0
        if class_mass:
            cells.fresh[kind] = (
                cells.independence * cells.firsts[kind] * (cells.seconds[kind] / class_mass)
            )
        if disagrees(kind):
            cells.rate += chance(cells, kind)


cdef inline void add_up(Cells* cells) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(8):
        cells.totals[i] = 0.0
    for i in range(cells.n_cells):
        cells.totals[cells.kinds[i] & 7] += cells.masses[i]
    weigh(cells)


cdef inline bint disagrees(int kind) noexcept nogil:
    return (kind & FIRST != 0) != (kind & SECOND != 0)


cdef inline double chance(const Cells* cells, int kind) noexcept nogil:
    return cells.copied[kind] + cells.fresh[kind]


cdef double error_of(const Cells* cells) noexcept:
    cdef double total = 0.0
    cdef int kind
    for kind in range(1, 7):
        total += chance(cells, kind)
    return total


def error(masses, kinds, double independence):
    cdef Cells cells
    cells.independence, cells.n_cells = independence, len(masses)
    cells.masses = <const double*>readable(masses, cnp.NPY_FLOAT64, cells.n_cells)
    cells.kinds = <uint8_t*>readable(kinds, cnp.NPY_UINT8, cells.n_cells)
    add_up(&cells)
    return error_of(&cells)


cdef inline Py_ssize_t draw_cell(
    const Cells* cells, int kind, int bits, double place
) noexcept nogil:
    # Among the cells that share these bits with the kind, the one at this place in their mass.
    cdef Py_ssize_t i, last = 0
    for i in range(cells.n_cells):
        if (cells.kinds[i] ^ kind) & bits == 0 and cells.masses[i] > 0:
            last, place = i, place - cells.masses[i]
            if place < 0:
                break
    return last


cdef Wait wait_for_cells(
    const Cells* cells, Stream* stream, int64_t n_rows, Py_ssize_t* drawn
) noexcept nogil:
    # A copied view has the cell -1.
    cdef double negative = chance(cells, 0) + chance(cells, CLASS)
    cdef double positive = chance(cells, FIRST | SECOND) + chance(cells, CLASS | FIRST | SECOND)
    cdef int64_t n_agreed = count_failures(decay_of(cells.rate), uniform(stream), n_rows)
    cdef Wait out = Wait(n_agreed, 0, n_agreed, 0.0, 0)
    if positive:
        out.positive_share = positive / (positive + negative)
    if n_agreed == n_rows:
        return out
    cdef double place = uniform(stream) * cells.rate
    cdef int each, kind = 0
    for each in range(8):
        if disagrees(each) and chance(cells, each) > 0 and place >= 0:
            kind, place = each, place - chance(cells, each)
    out.label = 1 if kind & CLASS else -1
    if uniform(stream) * chance(cells, kind) < cells.copied[kind]:
        drawn[0], drawn[1] = draw_cell(cells, kind, 7, uniform(stream) * cells.totals[kind]), -1
    else:
        drawn[0] = draw_cell(cells, kind, CLASS | FIRST, uniform(stream) * cells.firsts[kind])
        drawn[1] = draw_cell(cells, kind, CLASS | SECOND, uniform(stream) * cells.seconds[kind])
    return out


cdef void open_cells(Cells* cells, double independence) noexcept:
    cells.law.rows[0], cells.law.rows[1] = &cells.values[0], &cells.values[1]
    cells.law.n_features, cells.independence = 1, independence


# Listed points.

cdef int aim_points(Law* law, const Hypothesis* first, const Hypothesis* second) except -1 nogil:
    cdef Cells* cells = <Cells*>law
    cdef const signed char* signs1 = <const signed char*>first.values
    cdef const signed char* signs2 = <const signed char*>second.values
    cdef uint8_t* kinds = cells.kinds
    cdef Py_ssize_t i
    for i in range(law.n_values):
        kinds[i] = kinds[i] & CLASS | FIRST * (signs1[i] > 0) | SECOND * (signs2[i] > 0)
    add_up(cells)
    return 0


cdef Wait wait_for_point(Law* law, Stream* stream, int64_t n_rows) noexcept nogil:
    cdef Py_ssize_t[2] drawn
    cdef Wait out = wait_for_cells(<Cells*>law, stream, n_rows, drawn)
    if out.label:
        law.rows[0][0], law.rows[1][0] = drawn[0], drawn[drawn[1] >= 0]
    return out


cdef class Points:
    cdef Cells cells
    cdef object masses, kinds
    cdef readonly object capsule

    def __cinit__(self, masses, positive, double independence):
        cdef Cells* cells = &self.cells
        cdef Py_ssize_t i, n = len(masses)
        cdef const uint8_t* classes = <const uint8_t*>readable(positive, cnp.NPY_BOOL, n)
        self.masses, self.kinds = masses, new_vector(n, cnp.NPY_UINT8)
        cells.masses = <const double*>readable(masses, cnp.NPY_FLOAT64, n)
        cells.kinds, cells.n_cells = <uint8_t*>cnp.PyArray_DATA(self.kinds), n
        for i in range(n):
            cells.kinds[i] = CLASS * (classes[i] != 0)
        open_cells(cells, independence)
        cells.law.shape, cells.law.n_values = TABLE, n
        cells.law.aim, cells.law.wait = aim_points, wait_for_point
        self.capsule = offer(&cells.law)


# A line.

cdef struct Pieces:
    Cells cells
    const int64_t* bounds   # of the target's pieces
    Py_ssize_t n_pieces
    double n_values
    double skew
    int64_t* places         # the cells' bounds, at the start of all the memory that it owns
    Py_ssize_t capacity     # in cells


cdef inline double value_at(const Pieces* line, double place) noexcept nogil:
    cdef double quantile = place / line.n_values
    return quantile if line.skew == 1 else quantile / (quantile + line.skew * (1.0 - quantile))


cdef void find_places(const Pieces* given, const Hypothesis* view, int64_t* out) noexcept nogil:
    # The first place at or above each edge, and then one beyond all.
    cdef const double* edges = <const double*>view.values
    cdef Pieces line
    cdef double edge, nearest
    cdef Py_ssize_t i, n = view.n_values
    line.skew, line.n_values = given.skew, given.n_values  # a local copy cannot alias `out`
    for i in range(n):
        edge = edges[i] if edges[i] > 0 else 0.0
        nearest = edge = edge if edge < 1 else 1.0
        if line.skew != 1:
            nearest = line.skew * edge / (1.0 - edge + line.skew * edge)
        nearest = rint(nearest * line.n_values)
        out[i] = <int64_t>nearest + (value_at(&line, nearest) < edge)
    out[n] = INT64_MAX


cdef int aim_line(Law* law, const Hypothesis* first, const Hypothesis* second) except -1 nogil:
    cdef Pieces* line = <Pieces*>law
    cdef Py_ssize_t cell = 0, most = line.n_pieces + first.n_values + second.n_values + 2
    cdef void* memory
    if most > line.capacity:
        memory = PyMem_RawRealloc(line.places, 2 * most * (3 * 8 + 1))
        if not memory:
            with gil:
                raise MemoryError()
        line.places, line.capacity = <int64_t*>memory, 2 * most
    cdef int64_t* places = line.places
    cdef int64_t* next1 = places + line.capacity
    cdef int64_t* next2 = next1 + first.n_values + 1
    cdef double* masses = <double*>(places + 2 * line.capacity)
    cdef uint8_t* kinds = <uint8_t*>(places + 3 * line.capacity)
    find_places(line, first, next1)
    find_places(line, second, next2)

    cdef const int64_t* bound = line.bounds + 1
    cdef int64_t end, place = 0, last = line.bounds[line.n_pieces]
    cdef double size = 1.0 / line.n_values
    cdef int kind = 0
    places[0] = 0
    # The order of the flips hardly changes from call to call, so these branches are predicted.
    while place < last:
        kinds[cell] = kind
        if next1[0] <= bound[0] and next1[0] <= next2[0]:
            end, next1, kind = next1[0], next1 + 1, kind ^ FIRST
        elif next2[0] <= bound[0]:
            end, next2, kind = next2[0], next2 + 1, kind ^ SECOND
        else:
            end, bound, kind = bound[0], bound + 1, kind ^ CLASS
        end = max(end, place)
        places[cell + 1], masses[cell] = end, (end - place) * size
        place, cell = end, cell + 1
    line.cells.masses, line.cells.kinds, line.cells.n_cells = masses, kinds, cell
    add_up(&line.cells)
    return 0


cdef inline double draw_value(const Pieces* line, Py_ssize_t cell, Stream* stream) noexcept nogil:
    cdef int64_t start = line.places[cell], length = line.places[cell + 1] - start
    return value_at(line, start + <int64_t>(uniform(stream) * length))


cdef Wait wait_for_value(Law* law, Stream* stream, int64_t n_rows) noexcept nogil:
    cdef Py_ssize_t[2] drawn
    cdef Wait out = wait_for_cells(<Cells*>law, stream, n_rows, drawn)
    if out.label:
        law.rows[0][0] = law.rows[1][0] = draw_value(<Pieces*>law, drawn[0], stream)
        if drawn[1] >= 0:
            law.rows[1][0] = draw_value(<Pieces*>law, drawn[1], stream)
    return out


cdef Hypothesis unpack_edges(edges) except *:
    return Hypothesis(EDGES, readable(edges, cnp.NPY_FLOAT64, len(edges)), len(edges))


cdef class Line:
    cdef Pieces line
    cdef object bounds
    cdef readonly object capsule

    def __cinit__(self, bounds, double skew, double independence):
        cdef Pieces* line = &self.line
        cdef Py_ssize_t n = len(bounds) - 1
        line.bounds = <const int64_t*>readable(bounds, cnp.NPY_INT64, n + 1)
        if n < 1 or not 0 < line.bounds[n] <= <int64_t>1 << 52 or not 1 <= skew <= 1e15:
            raise ValueError("a line needs from 1 to 2^52 values, and a skew of at least 1")
        line.n_pieces, line.n_values, line.skew, self.bounds = n, line.bounds[n], skew, bounds
        open_cells(&line.cells, independence)
        line.cells.law.shape, line.cells.law.n_values = EDGES, 0
        line.cells.law.aim, line.cells.law.wait = aim_line, wait_for_value
        self.capsule = offer(&line.cells.law)

    def __dealloc__(self):
        PyMem_RawFree(self.line.places)

    def error(self, edges1, edges2):
        cdef Hypothesis first = unpack_edges(edges1), second = unpack_edges(edges2)
        aim_line(&self.line.cells.law, &first, &second)
        return error_of(&self.line.cells)
