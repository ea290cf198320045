"""Boolean formulas on packed bits, and a sampler of points of the cube.

Rows are packed 64 at a time, into one word per feature. One AND then tests a literal on all 64,
and no branch depends on a single row. The contract of each function is in its twin,
`cotrain.kernels._python.boolean`.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from arrays cimport (
    CSR_DOUBLE, Rows, csr_entry, csr_span, new_vector, readable, unpack_rows, writable,
)
from streams cimport Stream, open_stream, uniform

cnp.import_array()


cdef enum:
    BLOCK = 64                      # rows in a word
    TILE = 8                        # features packed at a time
    N_DIGITS = 32                   # of a weighted sum
    LITERALS_PER_PAUSE = 1 << 25    # tested between two looks at Ctrl-C


cdef enum Cell:
    SPARSE
    BYTE
    SHORT
    INT
    LONG
    FLOAT
    DOUBLE


ctypedef fused number:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double


cdef struct View:
    Rows rows
    Cell cell
    uint64_t* columns       # the current block: a word per feature, then one of all ones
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


cdef Cell cell_of(cnp.ndarray dense) except SPARSE:
    cdef int size = cnp.PyArray_ITEMSIZE(dense)
    if cnp.PyArray_NDIM(dense) == 2 and cnp.PyArray_ISBEHAVED_RO(dense) and (
        cnp.PyArray_SIZE(dense) == 0
        or cnp.PyArray_DIM(dense, 1) == 1
        or cnp.PyArray_STRIDE(dense, 1) == size
    ):
        # 0 and 1 have the same bits in signed and unsigned integers.
        if cnp.PyArray_ISINTEGER(dense) or cnp.PyArray_TYPE(dense) == cnp.NPY_BOOL:
            return BYTE if size == 1 else SHORT if size == 2 else INT if size == 4 else LONG
        if cnp.PyArray_TYPE(dense) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64):
            return FLOAT if size == 4 else DOUBLE
    raise TypeError("a kernel was given rows of the wrong type or layout")


cdef object unpack_terms(object rows, object terms, View* view):
    # Returns the owner of `view.columns`, which the caller must hold.
    cdef cnp.ndarray dense, scratch
    if cnp.PyArray_Check(rows):
        dense = <cnp.ndarray>rows
        view.cell = cell_of(dense)
        view.rows.data, view.rows.stride = cnp.PyArray_BYTES(dense), cnp.PyArray_STRIDE(dense, 0)
        view.rows.n_rows = cnp.PyArray_DIM(dense, 0)
        view.rows.n_features = cnp.PyArray_DIM(dense, 1)
    else:
        view.cell = SPARSE
        unpack_rows(rows, &view.rows)
    view.n_terms, view.term_length = terms.shape
    view.terms = <const int32_t*>readable(terms, cnp.NPY_INT32, view.n_terms * view.term_length)
    cdef cnp.npy_intp n_words = view.rows.n_features + 1
    scratch = cnp.PyArray_ZEROS(1, &n_words, cnp.NPY_UINT64, 0)
    view.columns, view.n_tested = <uint64_t*>cnp.PyArray_DATA(scratch), 0
    view.columns[view.rows.n_features] = ~0ULL
    return scratch


cdef object unpack_view(object rows, object formula, View* view):
    terms, values, threshold = formula
    scratch = unpack_terms(rows, terms, view)
    view.values = <const int8_t*>readable(values, cnp.NPY_INT8, view.n_terms)
    view.threshold = -1 if threshold is None else <uint32_t>threshold
    return scratch


# Packing. Each function fills `view.columns` and returns the rows that hold neither 0 nor 1.

cdef inline uint64_t pack_tile(
    const number* x, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t width, uint64_t* columns
) noexcept nogil:
    cdef uint64_t ones[TILE]
    cdef uint64_t zeros[TILE]
    cdef uint64_t bit = 1, usable = ~0ULL
    cdef Py_ssize_t j
    for j in range(width):
        ones[j] = zeros[j] = 0
    for _ in range(n_rows):
        for j in range(width):
            ones[j] |= bit & -<uint64_t>(x[j] == 1)
            zeros[j] |= bit & -<uint64_t>(x[j] == 0)
        x = <const number*>(<const char*>x + stride)
        bit <<= 1
    for j in range(width):
        columns[j] = ones[j]
        usable &= ones[j] | zeros[j]
    return ~usable


cdef inline bint pack_byte_tile(
    const uint8_t* x, Py_ssize_t stride, uint64_t* columns
) noexcept nogil:
    # Eight bytes that are 0 or 1 shift as one word. Needs a whole block; false if a byte is larger.
    cdef uint8_t flags[8][TILE]
    cdef uint64_t word, merged, seen = 0
    cdef Py_ssize_t group, r, j
    for group in range(8):
        merged = 0
        for r in range(8):
            memcpy(&word, x + (8 * group + r) * stride, 8)
            seen |= word
            merged |= word << r
        memcpy(flags[group], &merged, 8)
    for j in range(<Py_ssize_t>TILE):
        word = 0
        for group in range(8):
            word |= <uint64_t>flags[group][j] << (8 * group)
        columns[j] = word
    return not seen & 0xFEFEFEFEFEFEFEFEULL


cdef uint64_t pack_dense(const View* view, const number* x, Py_ssize_t n_rows) noexcept nogil:
    cdef Py_ssize_t tile, j, stride = view.rows.stride, width = view.rows.n_features
    cdef uint64_t bad = 0
    if width < TILE:
        return pack_tile(x, stride, n_rows, width, view.columns)
    for tile in range((width + TILE - 1) // TILE):
        j = min(tile * TILE, width - TILE)  # the last tile overlaps, so that all are whole
        if number is uint8_t:
            if n_rows == BLOCK and pack_byte_tile(x + j, stride, view.columns + j):
                continue
        bad |= pack_tile(x + j, stride, n_rows, TILE, view.columns + j)
    return bad


cdef uint64_t toggle_sparse(
    const View* view, Py_ssize_t start, Py_ssize_t n_rows, bint on
) noexcept nogil:
    # Sets the block's bits, or clears them: cheaper than wiping every word of a wide view.
    cdef const Rows* rows = &view.rows
    cdef Py_ssize_t r, k, j, first, stop
    cdef uint64_t bit, bad = 0
    cdef double value
    for r in range(n_rows):
        bit = 1ULL << r
        if not csr_span(rows, start + r, &first, &stop):
            bad |= bit
            continue
        for k in range(first, stop):
            j = csr_entry(rows, rows.indices, k)
            if <size_t>j >= <size_t>rows.n_features:
                bad |= bit
            elif not on:
                view.columns[j] = 0
            else:
                if rows.layout == CSR_DOUBLE:
                    value = (<const double*>rows.data)[k]
                else:
                    value = (<const float*>rows.data)[k]
                if value == 1:
                    bad |= view.columns[j] & bit    # a repeated entry adds up to 2
                    view.columns[j] |= bit
                elif value != 0:
                    bad |= bit
    return bad


cdef uint64_t pack(const View* view, Py_ssize_t start, Py_ssize_t n_rows) noexcept nogil:
    # Blocks must come in order, from the first.
    if view.cell == SPARSE:
        if start:
            toggle_sparse(view, start - BLOCK, BLOCK, False)
        return toggle_sparse(view, start, n_rows, True)
    cdef const char* x = view.rows.data + start * view.rows.stride
    if view.cell == BYTE:
        return pack_dense(view, <const uint8_t*>x, n_rows)
    if view.cell == SHORT:
        return pack_dense(view, <const uint16_t*>x, n_rows)
    if view.cell == INT:
        return pack_dense(view, <const uint32_t*>x, n_rows)
    if view.cell == LONG:
        return pack_dense(view, <const uint64_t*>x, n_rows)
    if view.cell == FLOAT:
        return pack_dense(view, <const float*>x, n_rows)
    return pack_dense(view, <const double*>x, n_rows)


# Formulas, on the packed block.

cdef inline uint64_t literal_rows(const View* view, uint32_t literal) noexcept nogil:
    if literal >> 1 > <size_t>view.rows.n_features:
        return 0
    return view.columns[literal >> 1] ^ -<uint64_t>(literal & 1)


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
        for place in range(<uint8_t>view.values[t], n_digits):
            digits[place], carry = digits[place] ^ carry, digits[place] & carry
        positive |= carry
    return positive


cdef inline int classify(View* view, Py_ssize_t start, Signs* signs) except -1 nogil:
    cdef Py_ssize_t n_rows = min(<Py_ssize_t>BLOCK, view.rows.n_rows - start)
    signs.usable = ~pack(view, start, n_rows) & (~0ULL >> (BLOCK - n_rows))
    signs.positive = decide(view[0], signs.usable) if view.threshold < 0 else weigh(view[0])
    # The caller bounds the rows of a call, but a formula may have millions of terms.
    view.n_tested += view.n_terms * view.term_length
    if view.n_tested > LITERALS_PER_PAUSE:
        view.n_tested = 0
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline Py_ssize_t count_bits(uint64_t word) noexcept nogil:
    # Adds neighbouring fields, of 1, 2 and 4 bits, and then all the bytes.
    word -= (word >> 1) & (~0ULL // 3)
    word = (word & (~0ULL // 5)) + ((word >> 2) & (~0ULL // 5))
    return (((word + (word >> 4)) & (~0ULL // 17)) * (~0ULL // 255)) >> 56


def scan(rows1, formula1, rows2, formula2):
    cdef View first, second
    cdef Signs signs1, signs2
    cdef Py_ssize_t n_agreed = 0, n_positive = 0
    cdef uint64_t agreed = ~0ULL
    _scratch = unpack_view(rows1, formula1, &first), unpack_view(rows2, formula2, &second)
    if first.rows.n_rows != second.rows.n_rows:
        raise ValueError("a kernel was given views with different numbers of rows")
    with nogil:
        while agreed == ~0ULL and n_agreed < first.rows.n_rows:
            classify(&first, n_agreed, &signs1)
            classify(&second, n_agreed, &signs2)
            agreed = signs1.usable & signs2.usable & ~(signs1.positive ^ signs2.positive)
            agreed &= ~(agreed + 1)     # only the rows before the first that is missing
            n_agreed += count_bits(agreed)
            n_positive += count_bits(agreed & signs1.positive)
    return n_agreed, n_positive


def predict(rows, formula):
    cdef View view
    cdef Signs signs
    cdef Py_ssize_t block, start, r
    _scratch = unpack_view(rows, formula, &view)
    cdef cnp.ndarray result = new_vector(view.rows.n_rows, cnp.NPY_INT8)
    cdef int8_t* out = <int8_t*>cnp.PyArray_DATA(result)
    with nogil:
        for block in range((view.rows.n_rows + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            classify(&view, start, &signs)
            for r in range(min(<Py_ssize_t>BLOCK, view.rows.n_rows - start)):
                out[start + r] = (2 * (signs.positive >> r & 1) - 1) & -(signs.usable >> r & 1)
    return result


def fire(row, terms):
    cdef View view
    cdef Py_ssize_t t
    _scratch = unpack_terms(row, terms, &view)
    if view.rows.n_rows != 1 or pack(&view, 0, 1) & 1:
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
    cdef Py_ssize_t j, cell = 0
    cdef bint upper
    for j in range(cube.dim):
        x[j] = uniform(stream) < cube.chances[j]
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
