"""Boolean formulas on packed bits, and a sampler of points of the cube.

Rows are packed 64 at a time, into one word per feature. One AND then tests a literal on all 64,
and no branch depends on a single row. The contract of each function is in its Python reference,
`cotrain.kernels._python.boolean`.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from arrays cimport new_vector, readable, writable
from bits cimport popcount
from packing cimport BLOCK, Packer, open_packer, pack
from streams cimport POOL_SIZE, Stream, open_stream, refill_uniforms, uniform

cnp.import_array()


cdef enum:
    N_DIGITS = 32                   # of a weighted sum
    LITERALS_PER_PAUSE = 1 << 25    # tested between two looks at Ctrl-C


cdef struct View:
    Packer packer
    const int32_t* terms    # not yet known to be in range; `literal_rows` checks each one
    const int8_t* values
    Py_ssize_t n_terms
    Py_ssize_t term_length
    int64_t threshold       # negative for a decision list
    Py_ssize_t n_tested


cdef struct Signs:
    # Bit r of each word stands for row r of a block.
    uint64_t positive
    uint64_t usable


cdef object unpack_terms(object rows, object terms, View* view):
    view.n_terms, view.term_length = terms.shape
    view.terms = <const int32_t*>readable(terms, cnp.NPY_INT32, view.n_terms * view.term_length)
    view.n_tested = 0
    return open_packer(rows, &view.packer)


cdef object unpack_view(object rows, object formula, View* view):
    terms, values, threshold = formula
    scratch = unpack_terms(rows, terms, view)
    view.values = <const int8_t*>readable(values, cnp.NPY_INT8, view.n_terms)
    view.threshold = -1 if threshold is None else <uint32_t>threshold
    return scratch


cdef inline uint64_t literal_rows(const View* view, uint32_t literal) noexcept nogil:
    if literal >> 1 > <size_t>view.packer.rows.n_features:
        return 0
    return view.packer.columns[literal >> 1] ^ -<uint64_t>(literal & 1)


cdef inline uint64_t term_rows(const View* view, Py_ssize_t t) noexcept nogil:
    cdef uint64_t rows = ~0ULL
    cdef Py_ssize_t k
    for k in range(t * view.term_length, (t + 1) * view.term_length):
        rows &= literal_rows(view, view.terms[k])
    return rows


cdef inline uint64_t decide(View view, uint64_t undecided) noexcept nogil:
    cdef uint64_t fired, positive = 0
    cdef Py_ssize_t t
    for t in range(view.n_terms):
        fired = undecided & term_rows(&view, t)
        positive |= fired & -<uint64_t>(view.values[t] > 0)
        undecided ^= fired
        if not undecided:
            break
    return positive


cdef inline uint64_t weigh(View view) noexcept nogil:
    # 64 binary counters side by side, preset so that passing the threshold overflows them.
    cdef uint64_t digits[N_DIGITS]
    cdef uint64_t carry, positive = 0
    cdef Py_ssize_t t, place, n_digits = 0
    while view.threshold >> n_digits:
        digits[n_digits] = <uint64_t>(view.threshold >> n_digits & 1) - 1
        n_digits += 1
    for t in range(view.n_terms):
        carry = term_rows(&view, t)
        if not carry:   # the usual case on wide, sparse rows
            continue
        for place in range(<uint8_t>view.values[t], n_digits):
            digits[place], carry = digits[place] ^ carry, digits[place] & carry
        positive |= carry
    return positive


cdef inline int classify(View* view, Py_ssize_t start, Signs* signs) except -1 nogil:
    cdef Py_ssize_t n_rows = min(<Py_ssize_t>BLOCK, view.packer.rows.n_rows - start)
    signs.usable = ~pack(&view.packer, start, n_rows) & (~0ULL >> (BLOCK - n_rows))
    signs.positive = decide(view[0], signs.usable) if view.threshold < 0 else weigh(view[0])
    # The caller bounds the rows of a call, but a formula may have millions of terms.
    view.n_tested += view.n_terms * view.term_length
    if view.n_tested > LITERALS_PER_PAUSE:
        view.n_tested = 0
        with gil:
            PyErr_CheckSignals()
    return 0


def scan(rows1, formula1, rows2, formula2):
    cdef View first, second
    cdef Signs signs1, signs2
    cdef Py_ssize_t n_agreed = 0, n_positive = 0
    cdef uint64_t agreed = ~0ULL
    _scratch = unpack_view(rows1, formula1, &first), unpack_view(rows2, formula2, &second)
    if first.packer.rows.n_rows != second.packer.rows.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    with nogil:
        while agreed == ~0ULL and n_agreed < first.packer.rows.n_rows:
            classify(&first, n_agreed, &signs1)
            classify(&second, n_agreed, &signs2)
            agreed = signs1.usable & signs2.usable & ~(signs1.positive ^ signs2.positive)
            agreed &= ~(agreed + 1)     # only the rows before the first that is missing
            n_agreed += popcount(agreed)
            n_positive += popcount(agreed & signs1.positive)
    return n_agreed, n_positive


def predict(rows, formula):
    cdef View view
    cdef Signs signs
    _scratch = unpack_view(rows, formula, &view)
    cdef Py_ssize_t block, start, r, n_rows = view.packer.rows.n_rows
    cdef cnp.ndarray result = new_vector(n_rows, cnp.NPY_INT8)
    cdef int8_t* out = <int8_t*>cnp.PyArray_DATA(result)
    with nogil:
        for block in range((n_rows + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            classify(&view, start, &signs)
            for r in range(min(<Py_ssize_t>BLOCK, n_rows - start)):
                out[start + r] = (2 * (signs.positive >> r & 1) - 1) & -(signs.usable >> r & 1)
    return result


def fire(row, terms):
    cdef View view
    cdef Py_ssize_t t
    _scratch = unpack_terms(row, terms, &view)
    if view.packer.rows.n_rows != 1 or pack(&view.packer, 0, 1) & 1:
        raise ValueError("an update takes exactly one row of 0s and 1s")
    cdef cnp.ndarray result = new_vector(view.n_terms, cnp.NPY_BOOL)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(result)
    with nogil:
        for t in range(view.n_terms):
            out[t] = term_rows(&view, t) & 1
    return result


cdef struct Cube:
    const double* chances
    const int64_t* relevant
    Py_ssize_t dim
    Py_ssize_t n_relevant


cdef inline void draw_point(
    Stream* stream, Cube cube, const double* below, uint8_t* x
) noexcept nogil:
    cdef Py_ssize_t j, n_taken, done = 0, cell = 0
    cdef const double* draws
    cdef bint upper
    while done < cube.dim:  # the numbers that `uniform` would give, a run at a time
        if stream.next_uniform == POOL_SIZE:
            refill_uniforms(stream)
        draws = stream.uniforms + stream.next_uniform
        n_taken = min(cube.dim - done, POOL_SIZE - stream.next_uniform)
        for j in range(n_taken):
            x[done + j] = draws[j] < cube.chances[done + j]
        stream.next_uniform += n_taken
        done += n_taken
    cdef double u = uniform(stream)
    for j in range(cube.n_relevant - 1, -1, -1):
        upper = below[cell + (1 << j)] <= u
        x[cube.relevant[j]] = upper
        cell += upper << j


def fill_cube(
    key, uint64_t block, chances, relevant, below, double positive_rate, double independence,
    rows1, rows2, labels,
):
    cdef Stream stream
    cdef Cube cube = Cube(NULL, NULL, len(chances), len(relevant))
    cdef Py_ssize_t i, n_rows = len(labels)
    cube.chances = <const double*>readable(chances, cnp.NPY_FLOAT64, cube.dim)
    cube.relevant = <const int64_t*>readable(relevant, cnp.NPY_INT64, cube.n_relevant)
    for i in range(cube.n_relevant):
        if not (i < 29 and 0 <= cube.relevant[i] < cube.dim):
            raise ValueError("a sampler was given too many relevant features, or one out of range")
    cdef const double* table = <const double*>readable(below, cnp.NPY_FLOAT64, 2 << cube.n_relevant)
    cdef uint8_t* x1 = <uint8_t*>writable(rows1, cnp.NPY_UINT8, n_rows * cube.dim)
    cdef uint8_t* x2 = <uint8_t*>writable(rows2, cnp.NPY_UINT8, n_rows * cube.dim)
    cdef int8_t* y = <int8_t*>writable(labels, cnp.NPY_INT8, n_rows)
    cdef bint positive
    open_stream(&stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), block)
    with nogil:
        for i in range(n_rows):
            positive = uniform(&stream) < positive_rate
            y[i] = 2 * positive - 1
            draw_point(&stream, cube, table + (positive << cube.n_relevant), x1 + i * cube.dim)
            if uniform(&stream) < independence:
                draw_point(&stream, cube, table + (positive << cube.n_relevant), x2 + i * cube.dim)
            else:
                memcpy(x2 + i * cube.dim, x1 + i * cube.dim, cube.dim)
