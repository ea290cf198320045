# Rows of 0s and 1s, packed 64 at a time into one word per feature: bit r stands for row r.
#
# Dense rows first become bytes, if they are not, and the bytes become bits.

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from arrays cimport CSR_DOUBLE, Rows, csr_entry, csr_span, unpack_rows


cdef enum:
    BLOCK = 64  # rows in a word
    TILE = 8    # features packed at a time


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


cdef struct Packer:
    Rows rows
    Cell cell
    uint64_t* columns       # the current block: a word per feature, then one of all ones
    uint8_t* bytes          # the current block as bytes; NULL if it needs no copy


cdef inline Cell cell_of(cnp.ndarray dense) except SPARSE:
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


cdef inline object open_packer(object rows, Packer* packer):
    # Returns the owner of `packer.columns` and `packer.bytes`, which the caller must hold.
    cdef cnp.ndarray dense, scratch
    if cnp.PyArray_Check(rows):
        dense = <cnp.ndarray>rows
        packer.cell = cell_of(dense)
        packer.rows.data = cnp.PyArray_BYTES(dense)
        packer.rows.stride = cnp.PyArray_STRIDE(dense, 0)
        packer.rows.n_rows = cnp.PyArray_DIM(dense, 0)
        packer.rows.n_features = cnp.PyArray_DIM(dense, 1)
    else:
        packer.cell = SPARSE
        unpack_rows(rows, &packer.rows)
    # A tile would read past the end of a narrower row, so such bytes are copied too.
    cdef Py_ssize_t width = packer.rows.n_features
    cdef bint copies = packer.cell != SPARSE and (packer.cell != BYTE or width < TILE)
    cdef Py_ssize_t n_bytes = copies * min(<Py_ssize_t>BLOCK, packer.rows.n_rows) * width + TILE
    cdef cnp.npy_intp n_words = width + 1 + (n_bytes + 7) // 8
    scratch = cnp.PyArray_ZEROS(1, &n_words, cnp.NPY_UINT64, 0)
    packer.columns = <uint64_t*>cnp.PyArray_DATA(scratch)
    packer.bytes = <uint8_t*>(packer.columns + width + 1) if copies else NULL
    packer.columns[width] = ~0ULL
    return scratch


cdef inline void narrow(
    const Packer* packer, const number* x, Py_ssize_t n_rows
) noexcept nogil:
    # Copies a block to `packer.bytes`, with 2 for a value that is neither 0 nor 1.
    cdef Py_ssize_t j, length = packer.rows.n_features, stride = packer.rows.stride
    cdef uint8_t* out = packer.bytes
    if stride == length * <Py_ssize_t>sizeof(number):   # one long run suits the vectors better
        length, n_rows = length * n_rows, 1
    for _ in range(n_rows):
        for j in range(length):
            out[j] = 2 * <uint8_t>(x[j] != 0) - <uint8_t>(x[j] == 1)
        x = <const number*>(<const char*>x + stride)
        out += length


cdef inline bint pack_tile(
    const uint8_t* x, Py_ssize_t stride, Py_ssize_t width, uint64_t* columns
) noexcept nogil:
    # Eight bytes that are 0 or 1 shift as one word. Reads that many from each row of a whole
    # block, and keeps `width` of them. False if a byte is larger.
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
    for j in range(width):
        word = 0
        for group in range(8):
            word |= <uint64_t>flags[group][j] << (8 * group)
        columns[j] = word
    return not seen & 0xFEFEFEFEFEFEFEFEULL


cdef inline uint64_t pack_bytes(
    const uint8_t* x, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t width, uint64_t* columns
) noexcept nogil:
    cdef Py_ssize_t tile, r, j
    cdef uint64_t bad = 0
    cdef uint8_t seen
    if n_rows == BLOCK:
        if width < TILE and pack_tile(x, stride, width, columns):
            return 0
        if width >= TILE:
            for tile in range((width + TILE - 1) // TILE):
                j = min(tile * TILE, width - TILE)  # the last one overlaps, so that all are whole
                if not pack_tile(x + j, stride, TILE, columns + j):
                    break
            else:
                return 0
    # A short block, or one with a bad row.
    memset(columns, 0, width * sizeof(uint64_t))
    for r in range(n_rows):
        seen = 0
        for j in range(width):
            seen |= x[r * stride + j]
            columns[j] |= <uint64_t>(x[r * stride + j] & 1) << r
        bad |= <uint64_t>(seen > 1) << r
    return bad


cdef inline uint64_t toggle_sparse(
    const Packer* packer, Py_ssize_t start, Py_ssize_t n_rows, bint on
) noexcept nogil:
    # Sets the block's bits, or clears them: cheaper than wiping every word of a wide packer.
    cdef const Rows* rows = &packer.rows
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
                packer.columns[j] = 0
            else:
                if rows.layout == CSR_DOUBLE:
                    value = (<const double*>rows.data)[k]
                else:
                    value = (<const float*>rows.data)[k]
                if value == 1:
                    bad |= packer.columns[j] & bit    # a repeated entry adds up to 2
                    packer.columns[j] |= bit
                elif value != 0:
                    bad |= bit
    return bad


cdef inline uint64_t pack(const Packer* packer, Py_ssize_t start, Py_ssize_t n_rows) noexcept nogil:
    # Fills `packer.columns`, and returns the rows that hold anything but 0 and 1. Blocks must come
    # in order, from the first.
    if packer.cell == SPARSE:
        if start:
            toggle_sparse(packer, start - BLOCK, BLOCK, False)
        return toggle_sparse(packer, start, n_rows, True)
    cdef const char* x = packer.rows.data + start * packer.rows.stride
    cdef Py_ssize_t width = packer.rows.n_features
    if packer.bytes == NULL:
        return pack_bytes(<const uint8_t*>x, packer.rows.stride, n_rows, width, packer.columns)
    if packer.cell == BYTE:
        narrow(packer, <const uint8_t*>x, n_rows)
    elif packer.cell == SHORT:
        narrow(packer, <const uint16_t*>x, n_rows)
    elif packer.cell == INT:
        narrow(packer, <const uint32_t*>x, n_rows)
    elif packer.cell == LONG:
        narrow(packer, <const uint64_t*>x, n_rows)
    elif packer.cell == FLOAT:
        narrow(packer, <const float*>x, n_rows)
    else:
        narrow(packer, <const double*>x, n_rows)
    return pack_bytes(packer.bytes, width, n_rows, width, packer.columns)
