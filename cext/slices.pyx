"""The wait for two formulas to disagree, on rows of the cube that are never written out.

The contract is in the Python reference, `cotrain.kernels._python.slices`.
"""

cimport numpy as cnp
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from arrays cimport new_aligned, numbers, readable
from bits cimport popcount
from factor cimport check_signals
from streams cimport Lanes, Stream, open_stream, uniform

cnp.import_array()


cdef extern from "slices.h" nogil:
    ctypedef struct Slice:
        pass

    Slice all_if(uint64_t bit)
    Slice both(Slice a, Slice b)
    Slice either(Slice a, Slice b)
    Slice differ(Slice a, Slice b)
    uint64_t word_of(Slice a, int k)
    bint any_row(Slice a)
    Slice toss(Lanes* lanes, double chance, Slice rows)


cdef enum:
    BLOCK = 512         # rows in a slice
    N_DIGITS = 32       # of a weighted sum
    TERMS_PER_LOOK = 8  # tested between two looks at whether any row is left


cdef struct Formula:
    const int32_t* terms
    const int8_t* values
    Py_ssize_t n_terms
    Py_ssize_t term_length
    int64_t threshold   # negative for a decision list


cdef struct Block:
    Stream stream
    const double* chances
    const int64_t* relevant
    Py_ssize_t dim
    Py_ssize_t n_relevant
    int64_t number      # from 1
    Slice copied
    Slice* columns[2]   # of each view: one for each feature, then one that is always true
    Slice* known[2]     # the rows for which each is drawn,
    int64_t* drawn[2]   # and the number of the block in which that was


cdef Formula unpack_formula(formula, Py_ssize_t dim) except *:
    terms, values, threshold = formula
    cdef Formula found
    cdef Py_ssize_t k
    cdef uint32_t largest = 0
    found.n_terms, found.term_length = terms.shape
    found.terms = <const int32_t*>readable(terms, cnp.NPY_INT32, found.n_terms * found.term_length)
    found.values = <const int8_t*>readable(values, cnp.NPY_INT8, found.n_terms)
    found.threshold = -1 if threshold is None else <uint32_t>threshold
    for k in range(found.n_terms * found.term_length):
        largest = max(largest, <uint32_t>found.terms[k])
    if largest > 2 * dim:
        raise ValueError("a kernel was given a literal that is out of range")
    return found


# Drawing.

cdef void draw_cells(
    Block* block, int view, const double* below, double above, Py_ssize_t level, Slice rows
) noexcept nogil:
    # Shares the rows among the 2^level cells from `below` on, where the totals end at `above`.
    if level == 0 or not any_row(rows):
        return
    cdef const double* middle = below + (1 << (level - 1))
    cdef Slice upper = toss(&block.stream.lanes, (above - middle[0]) / (above - below[0]), rows)
    cdef Slice* column = block.columns[view] + block.relevant[level - 1]
    column[0] = either(column[0], upper)
    draw_cells(block, view, below, middle[0], level - 1, differ(rows, upper))
    draw_cells(block, view, middle, above, level - 1, upper)


cdef void draw_relevant(Block* block, const double* below, Slice positive) noexcept nogil:
    cdef Py_ssize_t view, i, j, n = block.n_relevant
    cdef Slice fresh = all_if(1)
    for view in range(2):
        for i in range(n):
            j = block.relevant[i]
            block.columns[view][j] = both(block.columns[0][j], block.copied) if view else all_if(0)
            block.known[view][j], block.drawn[view][j] = all_if(1), block.number
        block.columns[view][block.dim], block.drawn[view][block.dim] = all_if(1), block.number
        draw_cells(block, view, below, 1.0, n, both(fresh, differ(positive, all_if(1))))
        draw_cells(block, view, below + (1 << n), 1.0, n, both(fresh, positive))
        fresh = differ(fresh, block.copied)


cdef void draw_column(Block* block, int view, Py_ssize_t j, const Slice* rows) noexcept nogil:
    cdef Slice fresh = either(rows[0], block.copied), column = all_if(0)
    block.known[view][j] = fresh
    if view and any_row(block.copied):
        fresh = differ(fresh, block.copied)
        column = both(block.copied, literal_rows(block, 0, 2 * j, &block.copied))
    block.columns[view][j] = either(column, toss(&block.stream.lanes, block.chances[j], fresh))
    block.drawn[view][j] = block.number


cdef inline Slice literal_rows(
    Block* block, int view, Py_ssize_t literal, const Slice* rows
) noexcept nogil:
    # It is right on these rows, which must not grow from one call to the next.
    if block.drawn[view][literal >> 1] != block.number:
        draw_column(block, view, literal >> 1, rows)
    return differ(block.columns[view][literal >> 1], all_if(literal & 1))


# Predicting, as in `boolean.pyx`.

cdef inline Slice term_rows(
    Block* block, int view, const Formula* formula, Py_ssize_t t, Slice rows
) noexcept nogil:
    cdef Py_ssize_t k
    cdef Slice fired = rows
    for k in range(t * formula.term_length, (t + 1) * formula.term_length):
        fired = both(fired, literal_rows(block, view, formula.terms[k], &rows))
    return fired


cdef Slice decide(Block* block, int view, Formula formula) noexcept nogil:
    cdef Slice fired, positive = all_if(0), undecided = all_if(1)
    cdef Py_ssize_t t
    for t in range(formula.n_terms):
        if t % TERMS_PER_LOOK == 0 and not any_row(undecided):
            break
        fired = term_rows(block, view, &formula, t, undecided)
        undecided = differ(undecided, fired)
        if formula.values[t] > 0:
            positive = either(positive, fired)
    return positive


cdef Slice weigh(Block* block, int view, Formula formula) noexcept nogil:
    cdef Slice digits[N_DIGITS]
    cdef Slice carry, positive = all_if(0)
    cdef Py_ssize_t t, place, n_digits = 0
    while formula.threshold >> n_digits:
        digits[n_digits] = all_if(~formula.threshold >> n_digits & 1)
        n_digits += 1
    for t in range(formula.n_terms):
        carry = term_rows(block, view, &formula, t, all_if(1))
        for place in range(<uint8_t>formula.values[t], n_digits):
            digits[place], carry = differ(digits[place], carry), both(digits[place], carry)
        positive = either(positive, carry)
    return positive


cdef inline Slice classify(Block* block, int view, Formula formula) noexcept nogil:
    return decide(block, view, formula) if formula.threshold < 0 else weigh(block, view, formula)


# Counting.

cdef inline bint has_row(Slice rows, int r) noexcept nogil:
    return word_of(rows, r >> 6) >> (r & 63) & 1


cdef inline int first_row(Slice rows) noexcept nogil:
    cdef int k
    for k in range(8):
        if word_of(rows, k):
            return 64 * k + popcount(~word_of(rows, k) & (word_of(rows, k) - 1))
    return BLOCK


cdef inline int count_before(Slice rows, int stop) noexcept nogil:
    cdef int k, count = 0
    for k in range(stop >> 6):
        count += popcount(word_of(rows, k))
    return count + popcount(word_of(rows, stop >> 6 & 7) & ((1ULL << (stop & 63)) - 1))


cdef tuple write_out(Block* block, int r, int label):
    cdef cnp.ndarray points = cnp.PyArray_EMPTY(3, [2, 1, block.dim], cnp.NPY_UINT8, 0)
    cdef uint8_t* x = <uint8_t*>cnp.PyArray_DATA(points)
    cdef Py_ssize_t view, j
    for view in range(2):
        for j in range(block.dim):
            if view and has_row(block.copied, r):
                x[block.dim + j] = x[j]
            elif block.drawn[view][j] == block.number and has_row(block.known[view][j], r):
                x[view * block.dim + j] = has_row(block.columns[view][j], r)
            else:
                x[view * block.dim + j] = uniform(&block.stream) < block.chances[j]
    return points[0], points[1], label


def skip(
    key, uint64_t position, chances, relevant, below, double positive_rate, double independence,
    formula1, formula2, int64_t n_rows,
):
    cdef Block block
    cdef Py_ssize_t i, work = 0, dim = len(chances)
    block.dim, block.n_relevant, block.number = dim, len(relevant), 0
    block.chances = <const double*>readable(chances, cnp.NPY_FLOAT64, dim)
    block.relevant = <const int64_t*>readable(relevant, cnp.NPY_INT64, block.n_relevant)
    for i in range(block.n_relevant):
        if not (i < 29 and 0 <= block.relevant[i] < dim):
            raise ValueError("a sampler was given too many relevant features, or one out of range")
    cdef const double* cells = <double*>readable(below, cnp.NPY_FLOAT64, 2 << block.n_relevant)
    cdef Formula first = unpack_formula(formula1, dim), second = unpack_formula(formula2, dim)
    cdef cnp.ndarray columns = new_aligned(4 * 8 * (dim + 1))
    cdef cnp.ndarray drawn = cnp.PyArray_ZEROS(1, [2 * (dim + 1)], cnp.NPY_INT64, 0)
    for i in range(2):
        block.columns[i] = <Slice*>numbers(columns) + i * (dim + 1)
        block.known[i] = block.columns[i] + 2 * (dim + 1)
        block.drawn[i] = <int64_t*>cnp.PyArray_DATA(drawn) + i * (dim + 1)
    open_stream(&block.stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), position)

    cdef Slice positive, says1, says2
    cdef int64_t n_agreed = 0, n_positive = 0
    cdef int length = BLOCK
    with nogil:
        while length == BLOCK and n_agreed < n_rows:
            check_signals(&work, 16 * (first.n_terms + second.n_terms) + 1024)
            block.number += 1
            positive = toss(&block.stream.lanes, positive_rate, all_if(1))
            block.copied = toss(&block.stream.lanes, 1 - independence, all_if(1))
            draw_relevant(&block, cells, positive)
            says1 = classify(&block, 0, first)
            says2 = classify(&block, 1, second)
            length = min(<int64_t>first_row(differ(says1, says2)), n_rows - n_agreed)
            n_agreed, n_positive = n_agreed + length, n_positive + count_before(says1, length)
    if n_agreed >= n_rows:
        return n_agreed, n_positive, None
    return n_agreed, n_positive, write_out(&block, length, 2 * has_row(positive, length) - 1)
