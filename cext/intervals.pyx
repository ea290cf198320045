"""Unions of intervals: the scan, the learner, and a sampler.

The contract of each function is in its Python reference, `cotrain.kernels._python.intervals`.

A search among the edges costs a chain of dependent loads for each row. So each call first lays a
grid over the edges, and searches only for the rows that fall into a cell with an edge in it.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, copysign, fabs, nextafter
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from arrays cimport new_vector, readable, writable
from column cimport Column, count_up_to, unpack_column, value_at
from learner cimport EDGES, Hypothesis, Learner, Row, load_row, offer
from streams cimport Stream, as_bits, open_stream, uniform

cnp.import_array()


cdef enum:
    MAX_CELLS = 16384
    FEW_ROWS = 16       # below this, searching for each costs less than a grid
    N_GUIDES = 1024

cdef enum:
    # The kind of a row or of a cell.
    NEGATIVE = 0
    POSITIVE = 1
    UNKNOWN = 2


cdef struct View:
    Column column
    const double* edges
    Py_ssize_t n_edges
    const unsigned char* cells
    double origin
    double scale
    double last_cell
    bint logarithmic


cdef inline double warp(const View* view, double x) noexcept nogil:
    # Read as a number, the bits of a float grow like its logarithm.
    if not view.logarithmic:
        return x
    return copysign(<double><int64_t>as_bits(fabs(x)), x)


cdef inline Py_ssize_t cell_of(const View* view, double x) noexcept nogil:
    # Never falls as x grows, whatever the rounding, so a cell without an edge is of one class.
    cdef double place = (warp(view, x) - view.origin) * view.scale
    place = place if place > 0 else 0
    return <Py_ssize_t>(place if place < view.last_cell else view.last_cell)


cdef double fit_grid(View* view, bint logarithmic) noexcept nogil:
    # Returns a figure in proportion to the searches, were all gaps between edges equally likely.
    cdef Py_ssize_t j
    cdef double low = INFINITY, high = -INFINITY, span, cost = 0
    view.logarithmic = logarithmic
    for j in range(view.n_edges):
        if fabs(view.edges[j]) <= DBL_MAX:
            low, high = min(low, warp(view, view.edges[j])), max(high, warp(view, view.edges[j]))
    if low > high:
        low = high = 0
    # The outer edges get a margin, so that the rows beyond them seldom share their cells.
    span = high - low if high > low else max(fabs(low), 1.0)
    view.origin, view.scale = low - span, view.last_cell / (3 * span)
    for j in range(1, view.n_edges):
        cost += 1.0 / (1 + cell_of(view, view.edges[j]) - cell_of(view, view.edges[j - 1]))
    return cost


cdef void lay_grid(View* view, unsigned char* cells) noexcept nogil:
    cdef Py_ssize_t j, cell, done = 0
    cdef Py_ssize_t n_cells = min(MAX_CELLS, 8 * view.column.n_rows + 8)
    if view.column.n_rows < FEW_ROWS:
        view.cells, view.logarithmic, cells[0] = cells, False, UNKNOWN
        view.origin = view.scale = view.last_cell = 0
        return
    view.cells, view.last_cell = cells, n_cells - 1
    # Values of many magnitudes need a logarithmic grid. It is slower, so it must win clearly.
    cdef double cost = fit_grid(view, True) if view.column.n_rows > view.n_edges else INFINITY
    if 2 * cost < fit_grid(view, False):
        fit_grid(view, True)
    for j in range(view.n_edges):
        cell = cell_of(view, view.edges[j])
        if cell >= done:
            memset(cells + done, j & 1, cell - done)
            cells[cell], done = UNKNOWN, cell + 1
    memset(cells + done, view.n_edges & 1, n_cells - done)


cdef int unpack_view(rows, edges, View* view, unsigned char* cells) except -1:
    unpack_column(rows, &view.column)
    view.n_edges = len(edges)
    view.edges = <const double*>readable(edges, cnp.NPY_FLOAT64, view.n_edges)
    lay_grid(view, cells)
    return 0


cdef inline int kind_of(const View* view, Py_ssize_t i) noexcept nogil:
    cdef double x = value_at(&view.column, i)
    if not fabs(x) <= DBL_MAX:
        return UNKNOWN
    cdef int kind = view.cells[cell_of(view, x)]
    return count_up_to(view.edges, view.n_edges, x) & 1 if kind == UNKNOWN else kind


def scan(rows1, edges1, rows2, edges2, Py_ssize_t tolerance):
    cdef View first, second
    cdef unsigned char cells1[MAX_CELLS]
    cdef unsigned char cells2[MAX_CELLS]
    cdef Py_ssize_t n_rows = 0, n_positive = 0, n_disagreed = 0
    cdef int kind1, kind2
    unpack_view(rows1, edges1, &first, cells1)
    unpack_view(rows2, edges2, &second, cells2)
    if first.column.n_rows != second.column.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    with nogil:
        while n_rows < first.column.n_rows:
            kind1, kind2 = kind_of(&first, n_rows), kind_of(&second, n_rows)
            if (kind1 ^ kind2) | (kind1 & UNKNOWN):
                if (kind1 | kind2) & UNKNOWN or n_disagreed == tolerance:
                    break
                n_disagreed += 1
            n_positive += kind1 & kind2
            n_rows += 1
    return n_rows, n_positive, n_disagreed


def predict(rows, edges):
    cdef View view
    cdef unsigned char cells[MAX_CELLS]
    cdef Py_ssize_t i
    cdef int kind
    unpack_view(rows, edges, &view, cells)
    cdef cnp.ndarray result = new_vector(view.column.n_rows, cnp.NPY_INT8)
    cdef signed char* out = <signed char*>cnp.PyArray_DATA(result)
    with nogil:
        for i in range(view.column.n_rows):
            kind = kind_of(&view, i)
            out[i] = 0 if kind == UNKNOWN else 2 * kind - 1
    return result


cdef struct Points:
    Learner learner
    double* values          # sorted and distinct
    signed char* labels
    double* edges
    Py_ssize_t n_points
    Py_ssize_t capacity     # of the values and the labels; there is room for one edge more
    bint midpoint
    Py_ssize_t max_edges


cdef inline double edge_before(const Points* points, Py_ssize_t i) noexcept nogil:
    # The class flips between point i and the one before. Beyond both ends it is negative.
    cdef double below = points.values[i - 1] if i > 0 else -INFINITY
    cdef double above = points.values[i] if i < points.n_points else INFINITY
    cdef double middle = below / 2 + above / 2
    if points.midpoint:
        return middle if i == 0 or middle > below else above
    return above if is_positive(points, i) else nextafter(below, INFINITY)


cdef inline bint is_positive(const Points* points, Py_ssize_t i) noexcept nogil:
    return 0 <= i < points.n_points and points.labels[i] > 0


cdef inline bint flips_before(const Points* points, Py_ssize_t i) noexcept nogil:
    return is_positive(points, i - 1) != is_positive(points, i)


cdef int add_point(Learner* learner, Row row, int label) except -1 nogil:
    cdef Points* points = <Points*>learner
    cdef double x
    load_row(row, &x)
    cdef Py_ssize_t i = count_up_to(points.values, points.n_points, x)
    if i > 0 and points.values[i - 1] == x:
        return points.labels[i - 1] == label
    if points.n_points == points.capacity:
        return False

    # Only the edge between the new point's neighbours goes, and one may come on each side of it.
    cdef Py_ssize_t n_edges = learner.hypothesis.n_values, n_later = points.n_points - i
    cdef Py_ssize_t j = count_up_to(points.edges, n_edges, points.values[i - 1]) if i > 0 else 0
    cdef bint gone = flips_before(points, i)
    memmove(points.values + i + 1, points.values + i, n_later * sizeof(double))
    memmove(points.labels + i + 1, points.labels + i, n_later)
    points.values[i], points.labels[i] = x, label
    points.n_points += 1
    cdef bint left = flips_before(points, i), right = flips_before(points, i + 1)
    if left + right != gone:
        memmove(points.edges + j + 2, points.edges + j, (n_edges - j) * sizeof(double))
        learner.hypothesis.n_values += 2
    if left:
        points.edges[j] = edge_before(points, i)
    if right:
        points.edges[j + left] = edge_before(points, i + 1)
    return learner.hypothesis.n_values <= points.max_edges


cdef class Intervals:
    cdef Points state
    cdef cnp.ndarray all_points, all_labels, all_edges
    cdef readonly object capsule

    def __cinit__(self, points, labels, bint midpoint, max_intervals, Py_ssize_t n_more):
        cdef Points* state = &self.state
        cdef Py_ssize_t i, n_edges = 0, n = len(points)
        cdef const double* x = <const double*>readable(points, cnp.NPY_FLOAT64, n)
        cdef const signed char* y = <const signed char*>readable(labels, cnp.NPY_INT8, n)
        state.n_points, state.capacity = n, n + max(n_more, 0)
        state.midpoint, state.max_edges = midpoint, 2 * min(max_intervals, state.capacity)
        self.all_points = new_vector(state.capacity, cnp.NPY_FLOAT64)
        self.all_labels = new_vector(state.capacity, cnp.NPY_INT8)
        self.all_edges = new_vector(state.capacity + 1, cnp.NPY_FLOAT64)
        state.values = <double*>memcpy(cnp.PyArray_DATA(self.all_points), x, n * sizeof(double))
        state.labels = <signed char*>memcpy(cnp.PyArray_DATA(self.all_labels), y, n)
        state.edges = <double*>cnp.PyArray_DATA(self.all_edges)
        for i in range(n):
            if not (fabs(x[i]) <= DBL_MAX and (i == 0 or x[i - 1] < x[i])):
                raise ValueError("a kernel was given points that are out of order")
        for i in range(n + 1):
            if flips_before(state, i):
                state.edges[n_edges] = edge_before(state, i)
                n_edges += 1
        state.learner = Learner(Hypothesis(EDGES, state.edges, n_edges), add_point, NULL, NULL)
        self.capsule = offer(&state.learner)

    @property
    def points(self):
        return self.all_points[: self.state.n_points].copy()

    @property
    def labels(self):
        return self.all_labels[: self.state.n_points].copy()

    @property
    def values(self):
        return self.all_edges[: self.state.learner.hypothesis.n_values].copy()


cdef struct Line:
    const int64_t* ends
    const int64_t* shifts
    const int* guides       # the piece that holds the first rank of each stretch of 2^bits ranks
    int bits
    double n_values


cdef inline double value_of(const Line* line, int64_t rank) noexcept nogil:
    cdef Py_ssize_t piece = line.guides[rank >> line.bits]
    while rank >= line.ends[piece]:
        piece += 1
    return (rank + line.shifts[piece]) / line.n_values


def fill(
    key, uint64_t block, ends, shifts, int64_t n_positive, double independence,
    rows1, rows2, labels,
):
    cdef Stream stream
    cdef Line line
    cdef int guides[N_GUIDES]
    cdef int piece = 0, n_pieces = len(ends)
    cdef Py_ssize_t i, n_rows = len(labels)
    cdef int64_t n_values, rank, other
    cdef int64_t[2] firsts, sizes
    cdef bint positive
    cdef double* x1 = <double*>writable(rows1, cnp.NPY_FLOAT64, n_rows)
    cdef double* x2 = <double*>writable(rows2, cnp.NPY_FLOAT64, n_rows)
    cdef signed char* y = <signed char*>writable(labels, cnp.NPY_INT8, n_rows)
    line.ends = <const int64_t*>readable(ends, cnp.NPY_INT64, n_pieces)
    line.shifts = <const int64_t*>readable(shifts, cnp.NPY_INT64, n_pieces)
    n_values = line.ends[n_pieces - 1] if n_pieces else 0
    if not 0 < n_positive < n_values <= <int64_t>1 << 52:
        raise ValueError("a sampler needs values of both classes, and at most 2^52")
    line.guides, line.n_values, line.bits = guides, n_values, 0
    while (n_values - 1) >> line.bits >= N_GUIDES:
        line.bits += 1
    firsts[:], sizes[:] = [n_positive, 0], [n_values - n_positive, n_positive]
    open_stream(&stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), block)
    with nogil:
        for i in range(((n_values - 1) >> line.bits) + 1):
            while <int64_t>i << line.bits >= line.ends[piece]:
                piece += 1
            guides[i] = piece
        for i in range(n_rows):
            rank = <int64_t>(uniform(&stream) * n_values)
            positive = rank < n_positive
            other = firsts[positive] + <int64_t>(uniform(&stream) * sizes[positive])
            other = rank + (other - rank) * (uniform(&stream) < independence)
            x1[i], x2[i], y[i] = value_of(&line, rank), value_of(&line, other), 2 * positive - 1
