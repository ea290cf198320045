"""Multinomial logistic regression on scaled rows: products, the query rule and the dual steps.

The contract of each function is in its Python reference, `cotrain.kernels._python.softmax`.
"""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from arrays cimport (
    CSR_DOUBLE, Rows, csr_entry, csr_span, holds, new_vector, readable, unpack_rows, writable,
)
from probabilities cimport softmax
from scaled_rows cimport (
    TILE, View, add_loaded_rows, add_loaded_scores, add_product_double, add_product_float,
    add_row_product, add_scores_of, is_dense, load, unpack_view,
)
from streams cimport scramble, unit

cnp.import_array()

cdef double AGREEMENT = 0.4
cdef double SURE = 3


cdef inline double* doubles(cnp.ndarray array) noexcept:
    return <double*>cnp.PyArray_DATA(array)


cdef Py_ssize_t count_columns(object matrix, Py_ssize_t least) except -1:
    cdef cnp.ndarray checked = <cnp.ndarray?>matrix
    if cnp.PyArray_NDIM(checked) != 2 or cnp.PyArray_DIM(checked, 1) < least:
        raise ValueError("a kernel was given a matrix with too few columns")
    return cnp.PyArray_DIM(checked, 1)


cdef inline const double* read(object matrix, Py_ssize_t n_rows, Py_ssize_t width) except? NULL:
    return <const double*>readable(matrix, cnp.NPY_FLOAT64, n_rows * width)


cdef inline double* write(object matrix, Py_ssize_t n_rows, Py_ssize_t width) except? NULL:
    return <double*>writable(matrix, cnp.NPY_FLOAT64, n_rows * width)


cdef int check_usable(bint usable) except -1:
    if not usable:
        raise ValueError("a kernel was given a row that cannot be used")
    return 0


def take_sparse(source, picks):
    cdef Rows rows
    cdef Py_ssize_t i, k, first, stop, n_picks = len(picks)
    unpack_rows(source, &rows)
    cdef const int64_t* picked = <const int64_t*>readable(picks, cnp.NPY_INT64, n_picks)
    indptr = new_vector(n_picks + 1, cnp.NPY_INT64)
    cdef int64_t* ends = <int64_t*>cnp.PyArray_DATA(indptr)
    ends[0] = 0
    for i in range(n_picks):
        if is_dense(&rows) or not (
            0 <= picked[i] < rows.n_rows and csr_span(&rows, picked[i], &first, &stop)
        ):
            raise ValueError("a kernel was asked for a sparse row that is not there")
        ends[i + 1] = ends[i] + stop - first
    data = new_vector(
        ends[n_picks], cnp.NPY_FLOAT64 if rows.layout == CSR_DOUBLE else cnp.NPY_FLOAT32
    )
    indices = new_vector(ends[n_picks], cnp.NPY_INT64)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(data)
    cdef char* values = cnp.PyArray_BYTES(data)
    cdef int64_t* columns = <int64_t*>cnp.PyArray_DATA(indices)
    for i in range(n_picks):
        first = csr_entry(&rows, rows.indptr, picked[i])
        memcpy(values + ends[i] * size, rows.data + first * size, (ends[i + 1] - ends[i]) * size)
        for k in range(ends[i + 1] - ends[i]):
            columns[ends[i] + k] = csr_entry(&rows, rows.indices, first + k)
    return data, indices, indptr


# Products.

def add_scores(source, weights, out):
    cdef View view
    cdef Py_ssize_t n_rows, n_classes = count_columns(weights, 1)
    _owner = unpack_view(source, &view)
    cdef const double* w = read(weights, view.rows.n_features + 1, n_classes)
    cdef double* z = write(out, view.rows.n_rows, n_classes)
    room = new_vector(TILE * n_classes, cnp.NPY_FLOAT64)
    cdef double* spare = doubles(room)
    with nogil:
        n_rows = add_scores_of(&view, 0, view.rows.n_rows, w, n_classes, spare, z)
    return n_rows


def add_weighted_rows(source, factors, weights):
    cdef View view
    cdef Py_ssize_t i = 0, n_rows = 1, n_classes = count_columns(weights, 1)
    _owner = unpack_view(source, &view)
    cdef const double* f = read(factors, view.rows.n_rows, n_classes)
    cdef double* w = write(weights, view.rows.n_features + 1, n_classes)
    room = new_vector(TILE * n_classes, cnp.NPY_FLOAT64)
    cdef double* spare = doubles(room)
    with nogil:
        while i < view.rows.n_rows and n_rows:
            n_rows = load(&view, i, view.rows.n_rows)
            if n_rows:
                add_loaded_rows(&view, n_rows, f + i * n_classes, n_classes, spare, w)
            i += n_rows
    check_usable(n_rows > 0)


def add_product(left, right, out):
    cdef Py_ssize_t n = count_columns(left, 0), width = count_columns(right, 0)
    cdef Py_ssize_t i, j, n_rows = len(left)
    cdef bint wide = holds(left, cnp.NPY_FLOAT64)
    cdef int kind = cnp.NPY_FLOAT64 if wide else cnp.NPY_FLOAT32
    if not holds(left, kind):
        raise TypeError("a kernel was given an array of the wrong type or layout")
    cdef Py_ssize_t row_step = cnp.PyArray_STRIDE(left, 0) // cnp.PyArray_ITEMSIZE(left)
    cdef Py_ssize_t step = cnp.PyArray_STRIDE(left, 1) // cnp.PyArray_ITEMSIZE(left)
    cdef const void* a = cnp.PyArray_DATA(left)
    cdef const void* b = readable(right, kind, n * width)
    cdef void* c = writable(out, kind, n_rows * width)
    with nogil:
        # In parts that stay in the cache.
        for i in range(0, n_rows, 64):
            for j in range(0, n, 256):
                if wide:
                    add_product_double(
                        <double*>a + i * row_step + j * step, min(64, n_rows - i), min(256, n - j),
                        row_step, step, <double*>b + j * width, <double*>c + i * width, width,
                    )
                else:
                    add_product_float(
                        <float*>a + i * row_step + j * step, min(64, n_rows - i), min(256, n - j),
                        row_step, step, <float*>b + j * width, <float*>c + i * width, width,
                    )


def add_column_sums(source, sums, squares):
    cdef View view
    _owner = unpack_view(source, &view)
    cdef Py_ssize_t r, k, j, i = 0, n_rows = 1, width = view.rows.n_features
    cdef double* first = write(sums, 1, width)
    cdef double* second = write(squares, 1, width)
    cdef const double* x
    cdef double value, total, square
    with nogil:
        while i < view.rows.n_rows and n_rows:
            n_rows = load(&view, i, view.rows.n_rows)
            for k in range(view.n_entries if n_rows else 0):
                j, x = view.columns[k] if view.columns else k, view.values + k * view.step
                total, square = first[j], second[j]
                for r in range(n_rows):
                    value = x[r] * view.scales[r]
                    total += value
                    square += value * value
                first[j], second[j] = total, square
            i += n_rows
    check_usable(n_rows > 0)


def add_quadratic(source, linear, quadratic, out):
    cdef View view
    _owner = unpack_view(source, &view)
    cdef Py_ssize_t r, k, j, i = 0, n_rows = 1, width = view.rows.n_features
    cdef const double* first = read(linear, 1, width)
    cdef const double* second = read(quadratic, 1, width)
    cdef double* totals = write(out, view.rows.n_rows, 1)
    cdef const double* x
    cdef double value, total
    with nogil:
        while i < view.rows.n_rows and n_rows:
            n_rows = load(&view, i, view.rows.n_rows)
            for r in range(n_rows):
                x, total = view.values + r, 0
                for k in range(view.n_entries):
                    j = view.columns[k] if view.columns else k
                    value = x[k * view.step] * view.scales[r]
                    total += value * (first[j] + value * second[j])
                totals[i + r] += total
            i += n_rows
    check_usable(n_rows > 0)


def to_probabilities(matrix):
    cdef Py_ssize_t i = 0, n_classes = count_columns(matrix, 1), n_rows = len(matrix)
    cdef Py_ssize_t together = 1 + 512 // n_classes
    cdef double* z = write(matrix, n_rows, n_classes)
    with nogil:
        while i < n_rows:
            softmax(z + i * n_classes, min(together, n_rows - i), n_classes)
            i += together


# The query rule.

cdef inline double coin(uint64_t key, uint64_t position) noexcept nogil:
    return unit(scramble(key + position * 0x9E3779B97F4A7C15ULL))


def coins(uint64_t key, uint64_t first, Py_ssize_t n):
    result = new_vector(n, cnp.NPY_FLOAT64)
    cdef double* out = doubles(result)
    cdef Py_ssize_t i
    with nogil:
        for i in range(n):
            out[i] = coin(key, first + i)
    return result


cdef inline Py_ssize_t argmax(const double* z, Py_ssize_t n_classes) noexcept nogil:
    cdef Py_ssize_t c, best = 0
    cdef double largest = z[0]
    for c in range(1, n_classes):
        best = c if z[c] > largest else best
        largest = max(largest, z[c])
    return best


cdef inline double margin(const double* z1, const double* z2, Py_ssize_t n_classes) noexcept nogil:
    cdef double total, best = -INFINITY, second = -INFINITY
    cdef Py_ssize_t c
    for c in range(n_classes):
        total = z1[c] + z2[c]
        second = max(second, min(best, total))
        best = max(best, total)
    return best - second


cdef inline double rank(const double* recent, Py_ssize_t n, double value, double u) noexcept nogil:
    cdef Py_ssize_t k, n_smaller = 0, n_equal = 0
    for k in range(n):
        n_smaller += recent[k] < value
        n_equal += recent[k] == value
    return (n_smaller + u * (n_equal + 1)) / (n + 1)


def scan(source1, source2, weights, recent, uint64_t key, uint64_t n_seen, pace):
    cdef View first, second
    cdef Py_ssize_t c, start, stop, n_classes = count_columns(weights, 2), n_rows = 0
    cdef uint64_t memory = len(recent)
    cdef double labels_left, rows_left, certainty
    cdef bint asked = False, agreed = True
    labels_left, rows_left = pace
    _owners = unpack_view(source1, &first), unpack_view(source2, &second)
    if first.rows.n_rows != second.rows.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    if memory == 0:
        raise ValueError("a kernel was given no room for recent scores")
    cdef double* ring = write(recent, 1, memory)
    cdef const double* w1 = read(
        weights, first.rows.n_features + second.rows.n_features + 2, n_classes
    )
    cdef const double* w2 = w1 + (first.rows.n_features + 1) * n_classes
    room = new_vector(3 * TILE * n_classes, cnp.NPY_FLOAT64)
    cdef double* z1 = doubles(room)
    cdef double* z2 = z1 + TILE * n_classes
    cdef double* spare = z2 + TILE * n_classes
    with nogil:
        while n_rows < first.rows.n_rows and not asked:
            start, stop = n_rows, min(n_rows + TILE, first.rows.n_rows)
            for c in range(2 * TILE * n_classes):
                z1[c] = 0
            stop = add_scores_of(&first, start, stop, w1, n_classes, spare, z1)
            stop = add_scores_of(&second, start, stop, w2, n_classes, spare, z2)
            if stop == start:
                break
            while n_rows < stop and not asked:
                c = (n_rows - start) * n_classes
                agreed = argmax(z1 + c, n_classes) == argmax(z2 + c, n_classes)
                certainty = min(margin(z1 + c, z2 + c, n_classes) + AGREEMENT * agreed, SURE)
                asked = (
                    rank(ring, min(n_seen, memory), certainty, coin(key, n_seen))
                    < labels_left / max(1.0, rows_left - n_rows)
                )
                ring[n_seen % memory] = certainty
                n_seen += 1
                n_rows += 1
    return n_rows, asked, agreed


# Learning.

cdef void find_change(
    const double* z, double square, int64_t label, const double* dual, double cost,
    Py_ssize_t n_classes, double* p, double* change,
) noexcept nogil:
    cdef double step = 1 / (1 + cost * square / 2)
    cdef Py_ssize_t c, _
    for c in range(n_classes):
        change[c] = 0
    for _ in range(3):
        for c in range(n_classes):
            p[c] = z[c] + square * change[c]
        softmax(p, 1, n_classes)
        p[label] -= 1
        for c in range(n_classes):
            change[c] -= (cost * p[c] + dual[c] + change[c]) * step


def ascend(sources, labels, order, weights, duals, double cost, extra=None):
    cdef Py_ssize_t n_views = len(sources), n_steps = len(order), n_rows = len(labels)
    cdef Py_ssize_t t, i, v, c, height = 0, n_classes = count_columns(weights, 2)
    cdef const int64_t* y = <const int64_t*>readable(labels, cnp.NPY_INT64, n_rows)
    cdef const int64_t* visits = <const int64_t*>readable(order, cnp.NPY_INT64, n_steps)
    cdef double* a = write(duals, n_rows, n_classes)
    for t in range(n_steps):
        if not (0 <= visits[t] < n_rows and 0 <= y[visits[t]] < n_classes):
            raise ValueError("a kernel was asked for a row or a class that is not there")
    owners = [new_vector(n_views * sizeof(View) // sizeof(double) + 1, cnp.NPY_FLOAT64)]
    cdef View* views = <View*>doubles(owners[0])
    for v in range(n_views):
        owners.append(unpack_view(sources[v], views + v, visits, n_steps))
        height += views[v].rows.n_features + 1
    cdef double* all_weights = write(weights, height, n_classes)
    cdef double* changes = NULL
    cdef const double* gram = NULL
    if extra is not None:
        changes, gram = write(extra[0], n_steps, n_classes), read(extra[1], n_steps, n_steps)
    room = new_vector(3 * n_classes, cnp.NPY_FLOAT64)
    cdef double* z = doubles(room)
    cdef double* spare = z + n_classes
    cdef double* change = spare + n_classes
    cdef double* w
    cdef double square
    cdef View* view
    cdef bint usable = True
    with nogil:
        for t in range(n_steps):
            i, w, square = visits[t], all_weights, gram[t * n_steps + t] if gram else 0
            for c in range(n_classes):
                z[c] = changes[t * n_classes + c] if gram else 0
            if gram:
                add_row_product(gram + t * n_steps, NULL, t, changes, z, n_classes)
                change = changes + t * n_classes
            for v in range(n_views):
                view = views + v
                usable = load(view, i, i + 1)
                if not usable:
                    break
                add_loaded_scores(view, 1, w, n_classes, spare, z)
                square += view.squares[0] * view.scales[0] * view.scales[0] + view.bias * view.bias
                w += (view.rows.n_features + 1) * n_classes
            if not usable:
                break
            find_change(z, square, y[i], a + i * n_classes, cost, n_classes, spare, change)
            for c in range(n_classes):
                a[i * n_classes + c] += change[c]
            w = all_weights
            for v in range(n_views):
                add_loaded_rows(views + v, 1, change, n_classes, spare, w)
                w += (views[v].rows.n_features + 1) * n_classes
    check_usable(usable)
