"""The inner loops of a pool: scores, the votes of trees, gaps, and a varied batch.

The contract of each function is in its Python reference, `cotrain.kernels._python.pool`.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t

from arrays cimport (
    CSR_DOUBLE, DENSE_DOUBLE, Rows, csr_entry, csr_span, new_vector, readable, unpack_rows,
    writable,
)
from dot cimport dot_in_cache, prefetch

cnp.import_array()


cdef inline double* doubles(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef Py_ssize_t count_columns(object matrix) except -1:
    if cnp.PyArray_NDIM(<cnp.ndarray?>matrix) != 2:
        raise TypeError("a kernel was given a matrix that is not two-dimensional")
    return cnp.PyArray_DIM(<cnp.ndarray>matrix, 1)


cdef inline const double* unpack_matrix(object matrix, Py_ssize_t width) except? NULL:
    return <const double*>readable(matrix, cnp.NPY_FLOAT64, len(matrix) * width)


cdef const int64_t* unpack_picks(object picks, const Rows* rows) except? NULL:
    cdef Py_ssize_t t, n_picks = len(picks)
    cdef const int64_t* chosen = <const int64_t*>readable(picks, cnp.NPY_INT64, n_picks)
    for t in range(n_picks):
        if not 0 <= chosen[t] < rows.n_rows:
            raise ValueError("a kernel was asked for a row that is not there")
    return chosen


cdef inline double unit_factor(double square) noexcept nogil:
    return 1 / sqrt(square) if square > 0 else 0


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


def add_dense(source, picks, low, high, centre, scale, double slack, weights, totals):
    cdef Rows rows
    if not cnp.PyArray_Check(source):
        raise TypeError("a kernel was given rows of the wrong type or layout")
    unpack_rows(source, &rows)
    cdef Py_ssize_t t, c, j, n_picks = len(picks), n_sums = len(weights), width = rows.n_features
    cdef const int64_t* chosen = unpack_picks(picks, &rows)
    cdef const double* floor = <const double*>readable(low, cnp.NPY_FLOAT64, width)
    cdef const double* ceiling = <const double*>readable(high, cnp.NPY_FLOAT64, width)
    cdef const double* shift = <const double*>readable(centre, cnp.NPY_FLOAT64, width)
    cdef const double* by = <const double*>readable(scale, cnp.NPY_FLOAT64, width)
    cdef const double* w = unpack_matrix(weights, width)
    cdef double* out = <double*>writable(totals, cnp.NPY_FLOAT64, n_picks * n_sums)
    room = new_vector(width, cnp.NPY_FLOAT64)
    cdef double* x = doubles(room)
    cdef const char* row
    cdef bint wide = rows.layout == DENSE_DOUBLE
    cdef double factor
    with nogil:
        for t in range(n_picks):
            # The picks may be far apart, and the processor cannot guess the next.
            row = rows.data + chosen[min(t + 2, n_picks - 1)] * rows.stride
            for j in range(0, width * (8 if wide else 4), 64):
                prefetch(row, j)
            row = rows.data + chosen[t] * rows.stride
            if wide:
                for j in range(width):
                    x[j] = (clip((<const double*>row)[j], floor[j], ceiling[j]) - shift[j]) * by[j]
            else:
                for j in range(width):
                    x[j] = (clip((<const float*>row)[j], floor[j], ceiling[j]) - shift[j]) * by[j]
            factor = unit_factor(dot_in_cache(x, x, width) + slack)
            for c in range(n_sums):
                out[t * n_sums + c] += factor * dot_in_cache(x, w + c * width, width)


cdef struct Table:
    # Weights for some of a sparse view's columns.
    const int32_t* slots    # NULL: each column has the row of its own number
    const double* weights
    size_t n_slots
    Py_ssize_t n_sums


cdef inline double stored_value(const Rows* rows, Py_ssize_t k) noexcept nogil:
    if rows.layout == CSR_DOUBLE:
        return (<const double*>rows.data)[k]
    return (<const float*>rows.data)[k]


cdef inline bint add_sparse_row(
    const Rows* rows, Py_ssize_t i, Table table, double* out
) noexcept nogil:
    cdef Py_ssize_t k, c, first, stop
    cdef size_t slot
    cdef double value, factor, square = 0
    if not csr_span(rows, i, &first, &stop):
        return False
    for k in range(first, stop):
        square += stored_value(rows, k) * stored_value(rows, k)
    factor = unit_factor(square)
    for k in range(first, stop):
        slot = csr_entry(rows, rows.indices, k)
        if slot >= <size_t>rows.n_features:
            return False
        if table.slots:
            slot = table.slots[slot]
        if slot < table.n_slots:
            value = factor * stored_value(rows, k)
            for c in range(table.n_sums):
                out[c] += value * table.weights[slot * table.n_sums + c]
    return True


def add_sparse(source, picks, slots, weights, totals):
    cdef Rows rows
    cdef Table table
    if cnp.PyArray_Check(source):
        raise TypeError("a kernel was given rows of the wrong type or layout")
    unpack_rows(source, &rows)
    cdef Py_ssize_t t = 0, n_picks = len(picks)
    cdef const int64_t* chosen = unpack_picks(picks, &rows)
    table.n_slots, table.n_sums = len(weights), count_columns(weights)
    table.slots = NULL
    if slots is not None:
        table.slots = <const int32_t*>readable(slots, cnp.NPY_INT32, rows.n_features)
    table.weights = unpack_matrix(weights, table.n_sums)
    cdef double* out = <double*>writable(totals, cnp.NPY_FLOAT64, n_picks * table.n_sums)
    with nogil:
        while t < n_picks and add_sparse_row(&rows, chosen[t], table, out + t * table.n_sums):
            t += 1
    if t < n_picks:
        raise ValueError("a kernel was given a sparse index that is out of range")


cdef struct Node:
    int32_t feature
    int32_t children[2]


cdef enum:
    ROWS_IN_STEP = 8    # their walks overlap, so none waits for memory or a guessed branch
    ROWS_IN_CACHE = 256


cdef inline void walk(
    const Node* nodes, const float* thresholds, const float** rows, int32_t* places
) noexcept nogil:
    # Move each row from its place down to a leaf.
    cdef int32_t r, at, moved = 1
    while moved:
        moved = 0
        for r in range(ROWS_IN_STEP):
            at = places[r]
            places[r] = nodes[at].children[rows[r][nodes[at].feature] > thresholds[at]]
            moved |= places[r] ^ at


cdef bint leads_down(const Node* nodes, Py_ssize_t n_nodes, Py_ssize_t width) noexcept:
    cdef Py_ssize_t k
    for k in range(n_nodes):
        if not (
            0 <= nodes[k].feature < width
            and k <= nodes[k].children[0] < n_nodes
            and k <= nodes[k].children[1] < n_nodes
        ):
            return False
    return True


cdef bint all_below(const int32_t* indices, Py_ssize_t n, Py_ssize_t limit) noexcept:
    cdef Py_ssize_t k
    for k in range(n):
        if not 0 <= indices[k] < limit:
            return False
    return True


def add_votes(points, roots, nodes, thresholds, starts, labels, shares, votes):
    cdef Py_ssize_t n_rows = len(points), width = count_columns(points), n_trees = len(roots)
    cdef Py_ssize_t n_nodes = len(nodes), n_shares = len(shares), n_classes = count_columns(votes)
    cdef const float* x = <const float*>readable(points, cnp.NPY_FLOAT32, n_rows * width)
    cdef const int32_t* root = <const int32_t*>readable(roots, cnp.NPY_INT32, n_trees)
    cdef const Node* node = <const Node*>readable(nodes, cnp.NPY_INT32, 3 * n_nodes)
    cdef const float* threshold = <const float*>readable(thresholds, cnp.NPY_FLOAT32, n_nodes)
    cdef const int32_t* start = <const int32_t*>readable(starts, cnp.NPY_INT32, n_nodes + 1)
    cdef const int32_t* label = <const int32_t*>readable(labels, cnp.NPY_INT32, n_shares)
    cdef const float* share = <const float*>readable(shares, cnp.NPY_FLOAT32, n_shares)
    cdef double* out = <double*>writable(votes, cnp.NPY_FLOAT64, n_rows * n_classes)
    if not (
        leads_down(node, n_nodes, width)
        and all_below(root, n_trees, n_nodes)
        and all_below(start, n_nodes + 1, n_shares + 1)
        and all_below(label, n_shares, n_classes)
    ):
        raise ValueError("a kernel was given a tree with an index that is out of range")
    cdef const float* rows[ROWS_IN_STEP]
    cdef int32_t places[ROWS_IN_STEP]
    cdef Py_ssize_t block, t, i, r, k, n_blocks = (n_rows + ROWS_IN_CACHE - 1) // ROWS_IN_CACHE
    with nogil:
        for block in range(n_blocks):
            for t in range(n_trees):
                i = block * ROWS_IN_CACHE
                while i < min((block + 1) * ROWS_IN_CACHE, n_rows):
                    for r in range(ROWS_IN_STEP):
                        rows[r], places[r] = x + min(i + r, n_rows - 1) * width, root[t]
                    walk(node, threshold, rows, places)
                    for r in range(min(ROWS_IN_STEP, n_rows - i)):
                        for k in range(start[places[r]], start[places[r] + 1]):
                            out[(i + r) * n_classes + label[k]] += share[k]
                    i += ROWS_IN_STEP


def gaps(scores):
    cdef Py_ssize_t i, c, n_rows = len(scores), n_classes = count_columns(scores)
    cdef const double* z = unpack_matrix(scores, n_classes)
    result = new_vector(n_rows, cnp.NPY_FLOAT64)
    cdef double* out = doubles(result)
    cdef double best, second, score
    with nogil:
        for i in range(n_rows):
            best = second = -INFINITY
            for c in range(n_classes):
                score = z[i * n_classes + c]
                second = max(second, min(best, score))
                best = max(best, score)
            out[i] = best - second
    return result


def cover(similarity, weights, covered, Py_ssize_t n_picks):
    cdef Py_ssize_t t, i, j, best, n_candidates = len(similarity), n_rows = len(weights)
    if not 0 <= n_picks <= n_candidates:
        raise ValueError("a kernel was asked for more rows than there are")
    cdef const double* s = unpack_matrix(similarity, n_rows)
    cdef const double* u = <const double*>readable(weights, cnp.NPY_FLOAT64, n_rows)
    cdef double* m = <double*>writable(covered, cnp.NPY_FLOAT64, n_rows)
    result = new_vector(n_picks, cnp.NPY_INT64)
    cdef int64_t* picks = <int64_t*>cnp.PyArray_DATA(result)
    room = new_vector(n_rows + n_candidates, cnp.NPY_FLOAT64)
    cdef double* rise = doubles(room)
    cdef double* taken = rise + n_rows
    cdef double gain, best_gain
    with nogil:
        for j in range(n_candidates):
            taken[j] = 0
        for t in range(n_picks):
            best, best_gain = -1, 0
            for j in range(n_candidates):
                if not taken[j]:
                    for i in range(n_rows):
                        rise[i] = max(s[j * n_rows + i] - m[i], 0.0)
                    gain = dot_in_cache(rise, u, n_rows)
                    if best < 0 or gain > best_gain:
                        best, best_gain = j, gain
            picks[t], taken[best] = best, 1
            for i in range(n_rows):
                m[i] = max(m[i], s[best * n_rows + i])
    return result
