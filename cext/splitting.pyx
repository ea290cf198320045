"""Distances and survivor counts of the splitting index, on bitsets, and the Gibbs sampler.

The contract of each function is in its twin, `cotrain.kernels._python.splitting`.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from arrays cimport readable
from bits cimport popcount

import numpy as np

cnp.import_array()


cdef struct Hypotheses:
    # Each row is n_words words of the points that it labels 0, then n_words of those it labels 1.
    const uint64_t* bits
    Py_ssize_t n_rows
    Py_ssize_t n_words


cdef struct Planes:
    # Plane b holds the points whose weight has binary digit b set.
    const uint64_t* bits
    Py_ssize_t n_digits


cdef struct Covers:
    # Which positive examples each variable occurs in.
    const uint8_t* flags
    Py_ssize_t n_variables
    Py_ssize_t n_positives


cdef inline void* contents(cnp.ndarray array) noexcept:
    return cnp.PyArray_DATA(array)


cdef int unpack_hypotheses(object bits, Hypotheses* table) except -1:
    table.n_rows, _, table.n_words = bits.shape
    table.bits = <const uint64_t*>readable(bits, cnp.NPY_UINT64, table.n_rows * 2 * table.n_words)
    return 0


cdef int unpack_planes(object planes, Py_ssize_t n_words, Planes* weights) except -1:
    weights.n_digits = len(planes)
    if weights.n_digits > 63:
        raise ValueError("a kernel was given weights of more than 63 bits")
    weights.bits = <const uint64_t*>readable(planes, cnp.NPY_UINT64, weights.n_digits * n_words)
    return 0


cdef const int64_t* indices(object array, Py_ssize_t size, Py_ssize_t limit) except? NULL:
    cdef const int64_t* values = <const int64_t*>readable(array, cnp.NPY_INT64, size)
    cdef Py_ssize_t k
    for k in range(size):
        if not 0 <= values[k] < limit:
            raise ValueError("a kernel was given an index out of range")
    return values


cdef inline const uint64_t* row(const Hypotheses* table, Py_ssize_t h) noexcept nogil:
    return table.bits + 2 * table.n_words * h


cdef enum:
    ROWS_PER_TILE = 128


cdef inline int64_t agreement(
    const uint64_t* g, const uint64_t* h, Py_ssize_t n_words, const Planes* weights
) noexcept nogil:
    cdef uint64_t mass = 0, count
    cdef const uint64_t* plane
    cdef Py_ssize_t digit, w
    for digit in range(weights.n_digits):
        plane, count = weights.bits + digit * n_words, 0
        for w in range(n_words):
            count += popcount(((g[w] & h[w]) | (g[n_words + w] & h[n_words + w])) & plane[w])
        mass += count << digit
    return <int64_t>mass


def agreement_matrix(first, second, planes):
    cdef Hypotheses left, right
    cdef Planes weights
    cdef Py_ssize_t g, h, start = 0
    unpack_hypotheses(first, &left)
    unpack_hypotheses(second, &right)
    if left.n_words != right.n_words:
        raise ValueError("a kernel was given hypotheses of different widths")
    unpack_planes(planes, left.n_words, &weights)
    result = np.empty((left.n_rows, right.n_rows), np.int64)
    cdef int64_t* masses = <int64_t*>contents(result)
    with nogil:
        # A tile of right rows stays in the cache while the left ones go past.
        while start < right.n_rows:
            for g in range(left.n_rows):
                for h in range(start, min(start + ROWS_PER_TILE, right.n_rows)):
                    masses[g * right.n_rows + h] = agreement(
                        row(&left, g), row(&right, h), left.n_words, &weights
                    )
            start += ROWS_PER_TILE
    return result


def edge_agreements(bits, edges, planes):
    cdef Hypotheses table
    cdef Planes weights
    cdef Py_ssize_t e, n_edges = len(edges)
    unpack_hypotheses(bits, &table)
    unpack_planes(planes, table.n_words, &weights)
    cdef const int64_t* ends = indices(edges, 2 * n_edges, table.n_rows)
    result = np.empty(n_edges, np.int64)
    cdef int64_t* masses = <int64_t*>contents(result)
    with nogil:
        for e in range(n_edges):
            masses[e] = agreement(
                row(&table, ends[2 * e]), row(&table, ends[2 * e + 1]), table.n_words, &weights
            )
    return result


cdef void tally_survivors(
    const Hypotheses* table,
    const int64_t* ends,
    Py_ssize_t n_edges,
    uint64_t* lanes,
    int64_t* counts,
) noexcept nogil:
    # Byte b of lanes[shift, w] counts bit 8 b + shift of word w, so one addition serves eight
    # points. A byte holds 255, which is the most edges that one call may take.
    cdef Py_ssize_t width = 2 * table.n_words, e, shift, w, byte
    cdef const uint64_t* g
    cdef const uint64_t* h
    cdef uint64_t* lane
    memset(lanes, 0, 8 * width * sizeof(uint64_t))
    for e in range(n_edges):
        g, h = row(table, ends[2 * e]), row(table, ends[2 * e + 1])
        for shift in range(8):
            lane = lanes + shift * width
            for w in range(width):
                lane[w] += ((g[w] & h[w]) >> shift) & 0x0101010101010101ULL
    for w in range(width):
        for byte in range(8):
            for shift in range(8):
                counts[64 * w + 8 * byte + shift] += (lanes[shift * width + w] >> 8 * byte) & 255


def count_survivors(bits, edges):
    cdef Hypotheses table
    cdef Py_ssize_t start = 0, n_edges = len(edges)
    unpack_hypotheses(bits, &table)
    cdef const int64_t* ends = indices(edges, 2 * n_edges, table.n_rows)
    result = np.zeros((2, 64 * table.n_words), np.int64)
    scratch = np.empty((8, 2 * table.n_words), np.uint64)
    cdef int64_t* counts = <int64_t*>contents(result)
    cdef uint64_t* lanes = <uint64_t*>contents(scratch)
    with nogil:
        while start < n_edges:
            tally_survivors(&table, ends + 2 * start, min(255, n_edges - start), lanes, counts)
            start += 255
    return result


cdef int64_t inner_pairs(
    const uint64_t* adjacency, const uint64_t* subset, Py_ssize_t n_vertices, Py_ssize_t n_words
) noexcept nogil:
    cdef uint64_t count = 0
    cdef Py_ssize_t vertex, w
    for vertex in range(n_vertices):
        if (subset[vertex >> 6] >> (vertex & 63)) & 1:
            for w in range(n_words):
                count += popcount(adjacency[vertex * n_words + w] & subset[w])
    return <int64_t>count


def count_inner_pairs(adjacency, subsets):
    cdef Py_ssize_t s, n_vertices = len(adjacency), n_subsets = len(subsets)
    cdef Py_ssize_t n_words = (n_vertices + 63) // 64
    cdef const uint64_t* graph = <const uint64_t*>readable(
        adjacency, cnp.NPY_UINT64, n_vertices * n_words
    )
    cdef const uint64_t* sets = <const uint64_t*>readable(
        subsets, cnp.NPY_UINT64, n_subsets * n_words
    )
    result = np.empty(n_subsets, np.int64)
    cdef int64_t* counts = <int64_t*>contents(result)
    with nogil:
        for s in range(n_subsets):
            counts[s] = inner_pairs(graph, sets + s * n_words, n_vertices, n_words)
    return result


cdef struct EdgeSet:
    # A set of edges, known by how many survive label 0 at each point, and then label 1.
    const int64_t* survivors
    const int64_t* weights
    Py_ssize_t n_points
    Py_ssize_t n_edges


cdef void weigh_removals(
    const EdgeSet* present,
    const Hypotheses* table,
    const int64_t* ends,
    int64_t step,
    uint64_t* masses,
) noexcept nogil:
    # masses[k] becomes the weight of the points that remove k edges once this edge is toggled.
    cdef const uint64_t* g = row(table, ends[0])
    cdef const uint64_t* h = row(table, ends[1])
    cdef int64_t size = present.n_edges + step, zeros, ones
    cdef Py_ssize_t x, w, n_words = table.n_words
    memset(masses, 0, (size + 1) * sizeof(uint64_t))
    for x in range(present.n_points):
        w = x >> 6
        zeros = <int64_t>((g[w] & h[w]) >> (x & 63) & 1)
        ones = <int64_t>((g[n_words + w] & h[n_words + w]) >> (x & 63) & 1)
        zeros = present.survivors[x] + step * zeros
        ones = present.survivors[present.n_points + x] + step * ones
        masses[size - min(max(zeros, ones, 0), size)] += <uint64_t>present.weights[x]


def score_toggles(bits, edges, steps, survivors, weights, Py_ssize_t n_edges, uint64_t needed):
    cdef Hypotheses table
    cdef EdgeSet present
    cdef Py_ssize_t move, removed, n_moves = len(edges)
    cdef uint64_t mass
    unpack_hypotheses(bits, &table)
    present.n_points, present.n_edges = len(weights), n_edges
    if present.n_points > 64 * table.n_words or n_edges < 1:
        raise ValueError("a kernel was given too many weights or too few edges")
    scratch = np.empty(<object>n_edges + 2, np.uint64)
    present.survivors = indices(survivors, 2 * present.n_points, n_edges + 1)
    present.weights = <const int64_t*>readable(weights, cnp.NPY_INT64, present.n_points)
    cdef const int64_t* ends = indices(edges, 2 * n_moves, table.n_rows)
    cdef const int64_t* step = <const int64_t*>readable(steps, cnp.NPY_INT64, n_moves)
    for move in range(n_moves):
        if step[move] != 1 and step[move] != -1:
            raise ValueError("a kernel was given a step other than 1 or -1")
    result = np.zeros(n_moves, np.int64), np.zeros(n_moves, np.float64)
    cdef int64_t* quantiles = <int64_t*>contents(result[0])
    cdef double* squares = <double*>contents(result[1])
    cdef uint64_t* masses = <uint64_t*>contents(scratch)
    with nogil:
        for move in range(n_moves):
            weigh_removals(&present, &table, ends + 2 * move, step[move], masses)
            mass = 0
            for removed in range(n_edges + step[move], 0, -1):
                mass += masses[removed]
                if quantiles[move] == 0 and mass >= needed:
                    quantiles[move] = removed
                squares[move] += <double>masses[removed] * removed * removed
    return result


cdef void gibbs_sweep(
    const Covers* covers,
    const int64_t* order,
    const uint8_t* coins,
    uint8_t* chosen,
    int32_t* counts,
) noexcept nogil:
    # counts[p] is the number of chosen variables in positive example p.
    cdef Py_ssize_t k, p, variable, n_positives = covers.n_positives
    cdef const uint8_t* flags
    cdef int wanted, change
    for k in range(covers.n_variables):
        variable = order[k]
        flags, wanted = covers.flags + variable * n_positives, coins[variable] != 0
        if chosen[variable] and not wanted:
            for p in range(n_positives):
                wanted |= (flags[p] != 0) & (counts[p] == 1)
        change = wanted - chosen[variable]
        if change:
            chosen[variable] = wanted
            for p in range(n_positives):
                counts[p] += change * (flags[p] != 0)


def sample_disjunctions(covers, orders, coins):
    cdef Covers table
    cdef Py_ssize_t n_chains, n_sweeps, _chain, sweep
    table.n_variables, table.n_positives = covers.shape
    n_chains, n_sweeps, _ = coins.shape
    cdef Py_ssize_t n = table.n_variables
    table.flags = <const uint8_t*>readable(covers, cnp.NPY_UINT8, n * table.n_positives)
    cdef const int64_t* order = indices(orders, <object>n_chains * n, n)
    cdef const uint8_t* coin = <const uint8_t*>readable(
        coins, cnp.NPY_UINT8, <object>n_chains * n_sweeps * n
    )
    result = np.ones((n_chains, n), np.uint8)
    scratch = np.tile((covers != 0).sum(axis=0, dtype=np.int32), 2)
    cdef uint8_t* chosen = <uint8_t*>contents(result)
    cdef const int32_t* everything = <int32_t*>contents(scratch)
    cdef int32_t* counts = <int32_t*>contents(scratch) + table.n_positives
    with nogil:
        for _chain in range(n_chains):
            memcpy(counts, everything, table.n_positives * sizeof(int32_t))
            for sweep in range(n_sweeps):
                gibbs_sweep(&table, order, coin + sweep * n, chosen, counts)
            order, coin, chosen = order + n, coin + n_sweeps * n, chosen + n
    return result
