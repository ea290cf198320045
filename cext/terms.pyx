"""Cutting texts into tokens in one pass, and finding or counting their terms.

The contract of each function is in its reference, `cotrain.kernels._python.terms`.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp

from arrays cimport new_vector, readable
from bits cimport popcount

cnp.import_array()

cdef enum:
    INVISIBLE, SPACE, LETTER, SIGN
    N_CODE_POINTS = 0x110000
    START = 2


cdef struct Slot:
    uint64_t key        # 0 while the slot is free
    int32_t value
    int32_t last_row


cdef class Slots:
    # A hash table with linear probing, at most half full.
    cdef Slot* slots
    cdef uint64_t mask, n_used

    def __dealloc__(self):
        free(self.slots)


cdef Slots new_slots(Py_ssize_t n_expected):
    cdef Slots table = Slots()
    table.mask = (1 << int(2 * n_expected + 1).bit_length()) - 1
    table.slots = <Slot*>calloc(table.mask + 1, sizeof(Slot))
    if table.slots == NULL:
        raise MemoryError
    return table


cdef inline uint64_t home(Slots table, uint64_t key) noexcept nogil:
    return (key * 0x9E3779B97F4A7C15ULL >> 32) & table.mask


cdef inline Slot* find(Slots table, uint64_t key) noexcept nogil:
    # The slot that has this key, or else the free one where it belongs.
    cdef uint64_t i = home(table, key)
    while table.slots[i].key and table.slots[i].key != key:
        i = (i + 1) & table.mask
    return &table.slots[i]


cdef int fill(Slots table, Slot* slot, Slot entry) except -1 nogil:
    # Use a free slot. Pointers to slots do not outlast this.
    cdef Slot* old = table.slots
    cdef Slot* new
    cdef uint64_t i, j, n_old = table.mask + 1
    slot[0] = entry
    table.n_used += 1
    if 2 * table.n_used < n_old:
        return 0
    new = <Slot*>calloc(2 * n_old, sizeof(Slot))
    if new == NULL or table.n_used >= INT32_MAX:
        free(new)
        raise MemoryError
    table.slots, table.mask = new, 2 * n_old - 1
    for i in range(n_old):
        if old[i].key:
            j = home(table, old[i].key)
            while new[j].key:
                j = (j + 1) & table.mask
            new[j] = old[i]
    free(old)
    return 0


cdef const int64_t* unpack_bounds(object bounds, Py_ssize_t size) except NULL:
    cdef Py_ssize_t i, n = len(bounds)
    cdef const int64_t* at = <const int64_t*>readable(bounds, cnp.NPY_INT64, n)
    if not 0 < n <= INT32_MAX:
        raise ValueError("a kernel was given no bounds, or too many")
    for i in range(n):
        if not (at[i - 1] if i else 0) <= at[i] <= size:
            raise ValueError("a kernel was given bounds that do not rise within their array")
    return at


cdef const int32_t* unpack_numbers(object numbers, int64_t low, int64_t stop) except? NULL:
    cdef const int32_t* at = <const int32_t*>readable(numbers, cnp.NPY_INT32, len(numbers))
    if stop > INT32_MAX or (len(numbers) and not low <= numbers.min() <= numbers.max() < stop):
        raise ValueError("a kernel was given the number of a word that is not there")
    return at


cdef inline uint32_t decode(const uint8_t* text, int64_t* i, int64_t stop) noexcept nogil:
    # Bytes that are not UTF-8 give some code point, and are never read past `stop`.
    cdef uint32_t point = text[i[0]]
    cdef int n_more
    i[0] += 1
    if point < 0x80:
        return point
    n_more = 1 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x3F >> n_more
    while n_more and i[0] < stop:
        point = point << 6 | (text[i[0]] & 0x3F)
        i[0] += 1
        n_more -= 1
    return point if point < N_CODE_POINTS else 0


cdef inline int encode(uint32_t point, uint8_t* out) noexcept nogil:
    cdef int k, n_more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    out[0] = point if not n_more else (0xFF80 >> n_more) | point >> 6 * n_more
    for k in range(n_more):
        out[1 + k] = 0x80 | (point >> 6 * (n_more - 1 - k)) & 0x3F
    return 1 + n_more


cdef struct Words:
    uint8_t* letters    # the distinct tokens end to end, and then the one that is being read
    int64_t* bounds
    int32_t n_words


cdef inline int32_t number_of(
    Slots table, Words* words, int64_t length, uint64_t digest
) except -1 nogil:
    # The number of the token that was just read, which is the next one if it is new.
    cdef int64_t start = words.bounds[words.n_words]
    cdef uint64_t key = digest | 1
    cdef uint64_t i = home(table, key)
    cdef int32_t known
    while table.slots[i].key:
        known = table.slots[i].value
        if (
            table.slots[i].key == key
            and words.bounds[known + 1] - words.bounds[known] == length
            and not memcmp(words.letters + words.bounds[known], words.letters + start, length)
        ):
            return known
        i = (i + 1) & table.mask
    fill(table, &table.slots[i], Slot(key, words.n_words, 0))
    words.n_words += 1
    words.bounds[words.n_words] = start + length
    return words.n_words - 1


cdef object shortened(cnp.ndarray array, Py_ssize_t size):
    array.resize(size, refcheck=False)
    return array


def cut(content, bounds, alphabet):
    cdef Py_ssize_t size = len(content)
    cdef const uint8_t* text = <const uint8_t*>readable(content, cnp.NPY_UINT8, size)
    cdef const int64_t* starts = unpack_bounds(bounds, size)
    cdef const uint32_t* meaning = <const uint32_t*>readable(
        alphabet, cnp.NPY_UINT32, N_CODE_POINTS
    )
    cdef Py_ssize_t row, n_rows = len(bounds) - 1, n_bytes = starts[n_rows] - starts[0]
    # Room for the worst case. The pages that stay untouched cost nothing.
    cdef cnp.ndarray numbers = new_vector(n_bytes + n_rows, cnp.NPY_INT32)
    cdef cnp.ndarray ends = new_vector(n_rows + 1, cnp.NPY_INT64)
    cdef cnp.ndarray letters = new_vector(4 * n_bytes + 1, cnp.NPY_UINT8)
    cdef cnp.ndarray word_bounds = new_vector(n_bytes + 2, cnp.NPY_INT64)
    cdef int32_t* found = <int32_t*>cnp.PyArray_DATA(numbers)
    cdef int64_t* row_ends = <int64_t*>cnp.PyArray_DATA(ends)
    cdef Words words = Words(
        <uint8_t*>cnp.PyArray_DATA(letters), <int64_t*>cnp.PyArray_DATA(word_bounds), 1
    )
    cdef Slots table = new_slots(1024)
    cdef int64_t i, stop, length, n_found = 0
    cdef uint32_t entry
    cdef uint64_t digest
    cdef uint8_t* token
    words.letters[0], words.bounds[0], words.bounds[1], row_ends[0] = START, 0, 1, 0
    with nogil:
        for row in range(n_rows):
            found[n_found] = 0
            n_found += 1
            i, stop = starts[row], starts[row + 1]
            while i < stop:
                token = words.letters + words.bounds[words.n_words]
                length, digest, entry = 0, 0, INVISIBLE
                while i < stop:
                    entry = meaning[decode(text, &i, stop)]
                    if entry & 3 == LETTER:
                        length += encode(entry >> 2, token + length)
                        digest = (digest ^ entry) * 0x100000001B3ULL + (digest >> 29)
                    elif entry & 3 != INVISIBLE:
                        break
                if length:
                    found[n_found] = number_of(table, &words, length, digest)
                    n_found += 1
                if entry & 3 == SIGN:
                    length = encode(entry >> 2, words.letters + words.bounds[words.n_words])
                    found[n_found] = number_of(table, &words, length, entry)
                    n_found += 1
            row_ends[row + 1] = n_found
    size = words.bounds[words.n_words]
    return (
        shortened(numbers, n_found),
        ends,
        shortened(letters, size),
        shortened(word_bounds, words.n_words + 1),
    )


cdef inline int tally(Slots table, int64_t code, int32_t row) except -1 nogil:
    cdef Slot* slot = find(table, code + 1)
    if not slot.key:
        return fill(table, slot, Slot(code + 1, 1, row))
    slot.value += slot.last_row != row
    slot.last_row = row
    return 0


def count(numbers, ends, int64_t n_words, int64_t least=1):
    cdef const int32_t* tokens = unpack_numbers(numbers, 0, n_words)
    cdef const int64_t* row_ends = unpack_bounds(ends, len(numbers))
    cdef int32_t row, n_rows = len(ends) - 1
    cdef int64_t i, n_found = 0
    cdef Slots table = new_slots(n_words)
    with nogil:
        for row in range(n_rows):
            for i in range(row_ends[row], row_ends[row + 1]):
                tally(table, tokens[i], row)
                if i > row_ends[row]:
                    tally(table, (tokens[i - 1] + 1) * n_words + tokens[i], row)
    cdef cnp.ndarray codes = new_vector(table.n_used, cnp.NPY_INT64)
    cdef cnp.ndarray counts = new_vector(table.n_used, cnp.NPY_INT64)
    for i in range(<int64_t>table.mask + 1):
        if table.slots[i].key and table.slots[i].value >= least:
            (<int64_t*>cnp.PyArray_DATA(codes))[n_found] = table.slots[i].key - 1
            (<int64_t*>cnp.PyArray_DATA(counts))[n_found] = table.slots[i].value
            n_found += 1
    order = codes[:n_found].argsort()
    return codes[order], counts[order]


cdef inline uint64_t lowest_bit(uint64_t word) noexcept nogil:
    return popcount(~word & (word - 1))


cdef inline void mark(uint64_t* bits, uint64_t* summary, int32_t term) noexcept nogil:
    if term >= 0:
        bits[term >> 6] |= 1ULL << (term & 63)
        summary[term >> 12] |= 1ULL << (term >> 6 & 63)


cdef inline int64_t drain(
    uint64_t* bits, uint64_t* summary, Py_ssize_t n_summaries, int32_t* out
) noexcept nogil:
    # List the marked terms, which come out in order and once each, and clear them.
    cdef Py_ssize_t k, word
    cdef int64_t n_listed = 0
    for k in range(n_summaries):
        while summary[k]:
            word = 64 * k + lowest_bit(summary[k])
            summary[k] &= summary[k] - 1
            while bits[word]:
                out[n_listed] = 64 * word + lowest_bit(bits[word])
                bits[word] &= bits[word] - 1
                n_listed += 1
    return n_listed


def weigh(numbers, ends, known, int64_t n_words, codes, weights):
    cdef const int32_t* words = unpack_numbers(known, -1, n_words)
    cdef const int32_t* tokens = unpack_numbers(numbers, 0, len(known))
    cdef const int64_t* row_ends = unpack_bounds(ends, len(numbers))
    cdef int32_t term, n_terms = len(codes)
    cdef const int64_t* wanted = <const int64_t*>readable(codes, cnp.NPY_INT64, n_terms)
    cdef const float* weight = <const float*>readable(weights, cnp.NPY_FLOAT32, n_terms)
    cdef Py_ssize_t row, n_rows = len(ends) - 1, n_summaries = n_terms // 4096 + 1
    cdef cnp.ndarray data = new_vector(2 * len(numbers), cnp.NPY_FLOAT32)
    cdef cnp.ndarray indices = new_vector(2 * len(numbers), cnp.NPY_INT32)
    cdef cnp.ndarray indptr = np.zeros(n_rows + 1, np.int64)
    cdef cnp.ndarray marks = np.zeros(65 * n_summaries, np.uint64)
    cdef cnp.ndarray singles = np.full(n_words, -1, np.int32)
    cdef float* values = <float*>cnp.PyArray_DATA(data)
    cdef int32_t* columns = <int32_t*>cnp.PyArray_DATA(indices)
    cdef int64_t* stored = <int64_t*>cnp.PyArray_DATA(indptr)
    cdef uint64_t* summary = <uint64_t*>cnp.PyArray_DATA(marks)
    cdef uint64_t* bits = summary + n_summaries
    cdef int32_t* single = <int32_t*>cnp.PyArray_DATA(singles)
    cdef Slots pairs = new_slots(np.count_nonzero(codes >= n_words))
    cdef Slot* slot
    cdef int64_t i, before, word
    cdef double length
    with nogil:
        for term in range(n_terms):
            if 0 <= wanted[term] < n_words:
                single[wanted[term]] = term
            elif wanted[term] > 0:
                fill(pairs, find(pairs, wanted[term]), Slot(wanted[term], term, 0))
        for row in range(n_rows):
            before = -1
            for i in range(row_ends[row], row_ends[row + 1]):
                word = words[tokens[i]]
                if word >= 0:
                    mark(bits, summary, single[word])
                    if before >= 0 and pairs.n_used:
                        slot = find(pairs, (before + 1) * n_words + word)
                        mark(bits, summary, slot.value if slot.key else -1)
                before = word
            stored[row + 1] = stored[row] + drain(bits, summary, n_summaries, columns + stored[row])
            length = 0
            for i in range(stored[row], stored[row + 1]):
                values[i] = weight[columns[i]]
                length += values[i] * values[i]
            length = sqrt(length) if length else 1
            for i in range(stored[row], stored[row + 1]):
                values[i] = values[i] / length
    i = stored[n_rows]
    return shortened(data, i), shortened(indices, i), indptr
