"""Halfspaces with no margin: decision lists of confident regions, and data that needs them.

The contract of each function is in its twin, `cotrain.kernels._python.forster`.

A rule costs a matrix product for each row, and rows are short. So rows are turned into the columns
of a tile, and each loop runs across the tile: it vectorises at any width, and adds in plain order.
"""

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from arrays cimport DENSE_DOUBLE, DENSE_FLOAT, Rows, new_vector, readable, unpack_rows, writable
from dot cimport real
from streams cimport Stream, gaussians, open_stream, uniform

cnp.import_array()


cdef extern from "tile.h" nogil:
    enum: TILE      # rows side by side
    void multiply(const double* weights, const double* tile, Py_ssize_t n_features, double* out)


cdef enum:
    BATCH = 256     # rows that go down a list together, so that its later rules get full tiles
    SURE = 2        # a vote is a sign, times this if the rule is confident, or 0 for a bad row


cdef struct Rules:
    const double* matrices
    const int64_t* ranks
    Py_ssize_t n_rules


cdef struct View:
    Rows rows
    double* tile


cdef struct Batch:
    # Row numbers in rising order, and the last rule's vote on each.
    Py_ssize_t size
    Py_ssize_t members[BATCH]
    int votes[BATCH]


cdef cnp.ndarray new_tile(Py_ssize_t n_features, double** tile):
    # The caller keeps the array alive. The tile starts at a cache line within it.
    cdef cnp.ndarray owner = new_vector(n_features * TILE + 8, cnp.NPY_FLOAT64)
    tile[0] = <double*>((<size_t>cnp.PyArray_DATA(owner) + 63) // 64 * 64)
    return owner


cdef cnp.ndarray unpack_view(object rows, View* view):
    unpack_rows(rows, &view.rows)
    if view.rows.layout != DENSE_DOUBLE and view.rows.layout != DENSE_FLOAT:
        raise TypeError("this kernel takes dense rows")
    return new_tile(view.rows.n_features, &view.tile)


cdef int unpack_rules(tuple packed, const View* view, Rules* rules) except -1:
    cdef Py_ssize_t n_features = view.rows.n_features
    matrices, ranks = packed
    rules.n_rules = len(ranks)
    rules.ranks = <const int64_t*>readable(ranks, cnp.NPY_INT64, rules.n_rules)
    rules.matrices = <const double*>readable(
        matrices, cnp.NPY_FLOAT64, rules.n_rules * (n_features + 1) * n_features
    )
    return 0


cdef double rescale(double* column, Py_ssize_t n_features) noexcept nogil:
    # Brings a row whose squares overflow or vanish into range, and returns its squared length.
    cdef double largest = 0, squared = 0
    cdef Py_ssize_t j
    for j in range(n_features):
        largest = max(largest, fabs(column[j * TILE]))
    for j in range(n_features):
        if largest > 0:
            column[j * TILE] /= largest
        squared += column[j * TILE] * column[j * TILE]
    return squared


cdef inline void transpose(const real** rows, Py_ssize_t n_features, double* tile) noexcept nogil:
    # Four rows at a time, since their values then go to the tile in one store.
    cdef double a, b, c, d
    cdef Py_ssize_t j
    for j in range(n_features):
        a, b, c, d = rows[0][j], rows[1][j], rows[2][j], rows[3][j]
        tile[0], tile[1], tile[2], tile[3] = a, b, c, d
        tile += TILE


cdef inline void load_tile(
    const View* view, const Py_ssize_t* members, Py_ssize_t n_members, double* lengths
) noexcept nogil:
    # Lanes to spare repeat the last row. `lengths` are squared.
    cdef Py_ssize_t j, lane, n_features = view.rows.n_features, n_extreme = 0
    cdef double* tile = view.tile
    cdef const char* rows[TILE]
    for lane in range(<Py_ssize_t>TILE):
        rows[lane] = view.rows.data + members[min(lane, n_members - 1)] * view.rows.stride
        lengths[lane] = 0
    for lane in range(0, <Py_ssize_t>TILE, 4):
        if view.rows.layout == DENSE_DOUBLE:
            transpose(<const double**>&rows[lane], n_features, tile + lane)
        else:
            transpose(<const float**>&rows[lane], n_features, tile + lane)
    for j in range(n_features):
        for lane in range(<Py_ssize_t>TILE):
            lengths[lane] += tile[j * TILE + lane] * tile[j * TILE + lane]
    for lane in range(<Py_ssize_t>TILE):
        n_extreme += (lengths[lane] < 1e-100) | (lengths[lane] > 1e100)
    if n_extreme:
        for lane in range(<Py_ssize_t>TILE):
            if lengths[lane] < 1e-100 or lengths[lane] > 1e100:
                lengths[lane] = rescale(tile + lane, n_features)


cdef void vote(const View* view, const Rules* rules, Py_ssize_t r, Batch* batch) noexcept nogil:
    cdef Py_ssize_t i, lane, start = 0, n_features = view.rows.n_features
    cdef const double* matrix = rules.matrices + r * (n_features + 1) * n_features
    cdef double lengths[TILE]
    cdef double scores[TILE]
    cdef double products[TILE]
    cdef double squares[2][TILE]    # of the image, and of the part outside the subspace
    cdef int outside, sure
    while start < batch.size:
        load_tile(view, batch.members + start, batch.size - start, lengths)
        multiply(matrix, view.tile, n_features, scores)
        for lane in range(<Py_ssize_t>TILE):
            squares[0][lane] = squares[1][lane] = 0
        for i in range(n_features):
            multiply(matrix + (i + 1) * n_features, view.tile, n_features, products)
            outside = i >= rules.ranks[r]
            for lane in range(<Py_ssize_t>TILE):
                squares[outside][lane] += products[lane] * products[lane]
        for lane in range(<Py_ssize_t>TILE):
            sure = scores[lane] * scores[lane] > squares[0][lane]
            sure &= squares[1][lane] <= lengths[lane]
            batch.votes[start + lane] = (
                (2 * (scores[lane] > 0) - 1) * (1 + sure) * (lengths[lane] <= DBL_MAX)
            )
        start += TILE


cdef inline void fill(Batch* batch, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t k
    batch.size = min(stop - start, <Py_ssize_t>BATCH)
    for k in range(batch.size):
        batch.members[k] = start + k


cdef inline bint is_sure(int vote) noexcept nogil:
    return (vote == SURE) | (vote == -SURE)


cdef inline void keep_unsure(Batch* batch) noexcept nogil:
    # No branch depends on a vote, which is a coin toss.
    cdef Py_ssize_t k, n_kept = 0
    for k in range(batch.size):
        batch.members[n_kept] = batch.members[k]
        n_kept += not is_sure(batch.votes[k])
    batch.size = n_kept


cdef void walk(
    const View* view, const Rules* rules, Py_ssize_t start, int* votes, int64_t* depths
) noexcept nogil:
    # Takes the batch from `start` down the list. The results are in the order of its rows.
    cdef Batch batch
    cdef Py_ssize_t k, r
    fill(&batch, start, view.rows.n_rows)
    for k in range(batch.size):
        votes[k], depths[k] = -1, 0
    for r in range(rules.n_rules):
        vote(view, rules, r, &batch)
        for k in range(batch.size):
            votes[batch.members[k] - start] = batch.votes[k]
            depths[batch.members[k] - start] = r + (not is_sure(batch.votes[k]))
        keep_unsure(&batch)


def decide(rows, tuple rules not None):
    cdef View view
    cdef Rules listed
    cdef int votes[BATCH]
    cdef Py_ssize_t k, start = 0
    _owner = unpack_view(rows, &view)
    unpack_rules(rules, &view, &listed)
    cdef cnp.ndarray signs = new_vector(view.rows.n_rows, cnp.NPY_INT8)
    cdef cnp.ndarray depths = new_vector(view.rows.n_rows, cnp.NPY_INT64)
    cdef signed char* sign = <signed char*>cnp.PyArray_DATA(signs)
    cdef int64_t* depth = <int64_t*>cnp.PyArray_DATA(depths)
    with nogil:
        while start < view.rows.n_rows:
            walk(&view, &listed, start, votes, depth + start)
            for k in range(min(view.rows.n_rows - start, <Py_ssize_t>BATCH)):
                sign[start + k] = 2 * (votes[k] > 0) - 1
            start += BATCH
    return signs, depths


cdef struct Streak:
    Py_ssize_t n_rows
    Py_ssize_t n_judged


cdef inline Py_ssize_t count_clean(
    const View* view, const Rules* rules, const Batch* first, const int* second
) noexcept nogil:
    # The rows of a batch before a violation or a bad row. Clashes of two sure votes are rare, so
    # only they go down the earlier rules.
    cdef Batch clashes
    cdef Py_ssize_t k, r, n_clean = first.size
    cdef int product, n_suspect = 0
    for k in range(first.size):
        product = first.votes[k] * second[k]
        n_suspect += (product == 0) | (product == -SURE * SURE)
    if not n_suspect:
        return n_clean
    clashes.size = 0
    for k in range(first.size):
        product = first.votes[k] * second[k]
        if product == 0:
            n_clean = k
            break
        if product == -SURE * SURE:
            clashes.members[clashes.size] = first.members[k]
            clashes.size += 1
    for r in range(rules.n_rules - 1):
        vote(view, rules, r, &clashes)
        keep_unsure(&clashes)
    return clashes.members[0] - first.members[0] if clashes.size else n_clean


cdef Streak scan_rows(
    const View* view1, const Rules* rules, const View* view2, const Rules* referee
) noexcept nogil:
    cdef Batch first
    cdef int second[BATCH]
    cdef int64_t depths[BATCH]
    cdef Py_ssize_t k, n_clean = BATCH, n_rows = 0, n_judged = 0
    while n_rows < view1.rows.n_rows and n_clean == BATCH:
        fill(&first, n_rows, view1.rows.n_rows)
        vote(view1, rules, rules.n_rules - 1, &first)
        walk(view2, referee, n_rows, second, depths)
        n_clean = count_clean(view1, rules, &first, second)
        for k in range(n_clean):
            n_judged += is_sure(second[k])
        n_rows += n_clean
    return Streak(n_rows, n_judged)


def scan(rows1, tuple rules not None, rows2, tuple referee not None):
    cdef View view1, view2
    cdef Rules listed, judges
    cdef Streak streak
    _owners = unpack_view(rows1, &view1), unpack_view(rows2, &view2)
    unpack_rules(rules, &view1, &listed)
    unpack_rules(referee, &view2, &judges)
    if view1.rows.n_rows != view2.rows.n_rows or listed.n_rules < 1 or judges.n_rules < 1:
        raise ValueError("a scan takes views of one length, and a rule or more for each")
    with nogil:
        streak = scan_rows(&view1, &listed, &view2, &judges)
    return streak.n_rows, streak.n_judged


cdef struct Shape:
    const double* mixing
    const double* line
    Py_ssize_t dim
    double log_least_height
    double line_share
    double subspace_share
    Py_ssize_t subspace_dim


cdef inline double exponential(double t) noexcept nogil:
    # exp(t) to nine digits for t from -14 to 0, with the same bits on every build.
    cdef double x = t * (1.0 / 64)
    cdef double value = 1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040 + x / 40320)))
    value = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * value)))
    for _ in range(6):
        value *= value
    return value


cdef void draw_tile(
    Stream* stream, const Shape* shape, const double* labels, double* tile
) noexcept nogil:
    cdef double lengths[TILE]
    cdef double picks[TILE]
    cdef double off_line[TILE]      # 1 or 0: a branch on a coin toss would cost more
    cdef double off_both[TILE]
    cdef const double* kept
    cdef double pick, weight
    cdef Py_ssize_t j, lane
    gaussians(stream, tile, shape.dim * TILE)
    for lane in range(<Py_ssize_t>TILE):
        tile[lane] = lengths[lane] = labels[lane] * (fabs(tile[lane]) + 1e-8)
    if shape.log_least_height:
        for lane in range(<Py_ssize_t>TILE):
            picks[lane] = uniform(stream)
        for lane in range(<Py_ssize_t>TILE):
            tile[lane] = labels[lane] * exponential(shape.log_least_height * picks[lane])
    if shape.line_share or shape.subspace_share:
        for lane in range(<Py_ssize_t>TILE):
            pick = uniform(stream)
            off_line[lane] = pick >= shape.line_share
            off_both[lane] = pick >= shape.line_share + shape.subspace_share
        for lane in range(<Py_ssize_t>TILE):
            lengths[lane] *= 1 - off_line[lane]
        for j in range(shape.dim):
            kept = &off_line[0] if j < shape.subspace_dim else &off_both[0]
            weight = shape.line[j]
            for lane in range(<Py_ssize_t>TILE):
                tile[j * TILE + lane] = tile[j * TILE + lane] * kept[lane] + lengths[lane] * weight


cdef void mix(
    const Shape* shape, const double* tile, double* products, Py_ssize_t n_rows, double* x
) noexcept nogil:
    cdef Py_ssize_t i, lane, dim = shape.dim
    for i in range(dim):
        multiply(shape.mixing + i * dim, tile, dim, products + i * TILE)
    for lane in range(n_rows):
        for i in range(dim):
            x[lane * dim + i] = products[i * TILE + lane]


def fill_halfspaces(
    key, uint64_t block, mixing, line, tuple terms not None, double positive_rate,
    double independence, rows1, rows2, labels,
):
    cdef Stream stream
    cdef Shape shape
    cdef double signs[TILE]
    cdef double* first
    cdef double* second
    cdef double* products
    cdef Py_ssize_t j, lane, size, start = 0, n_rows = len(labels), dim = len(line)
    cdef double* x1 = <double*>writable(rows1, cnp.NPY_FLOAT64, n_rows * dim)
    cdef double* x2 = <double*>writable(rows2, cnp.NPY_FLOAT64, n_rows * dim)
    cdef signed char* y = <signed char*>writable(labels, cnp.NPY_INT8, n_rows)
    if dim < 1:
        raise ValueError("a sampler needs at least one feature")
    shape.mixing = <const double*>readable(mixing, cnp.NPY_FLOAT64, dim * dim)
    shape.line, shape.dim = <const double*>readable(line, cnp.NPY_FLOAT64, dim), dim
    shape.log_least_height, shape.line_share, shape.subspace_share, shape.subspace_dim = terms
    _owners = new_tile(dim, &first), new_tile(dim, &second), new_tile(dim, &products)
    open_stream(&stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), block)
    with nogil:
        while start < n_rows:
            size = min(n_rows - start, <Py_ssize_t>TILE)
            for lane in range(<Py_ssize_t>TILE):
                signs[lane] = 2 * (uniform(&stream) < positive_rate) - 1
            draw_tile(&stream, &shape, signs, first)
            draw_tile(&stream, &shape, signs, second)
            if independence < 1:
                for lane in range(<Py_ssize_t>TILE):
                    if uniform(&stream) >= independence:
                        for j in range(dim):
                            second[j * TILE + lane] = first[j * TILE + lane]
            mix(&shape, first, products, size, x1 + start * dim)
            mix(&shape, second, products, size, x2 + start * dim)
            for lane in range(size):
                y[start + lane] = <signed char>signs[lane]
            start += TILE
