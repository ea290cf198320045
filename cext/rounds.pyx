"""The rounds of a phase: find a row, read its label, teach both learners, and again.

The contract of each function is in its Python reference, `cotrain.kernels._python.rounds`. A
learner comes through `learner.pxd`, and a problem's law through `law.pxd`.
"""

cimport numpy as cnp
from cpython.time cimport monotonic
from libc.float cimport DBL_MAX
from libc.math cimport ceil, fabs, log
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from arrays cimport (
    CSR_DOUBLE, CSR_FLOAT, DENSE_DOUBLE, Rows, csr_entry, csr_span, readable, unpack_rows,
)
from column cimport count_up_to
from dot cimport row_dot
from law cimport Law, Wait, law_of
from learner cimport EDGES, HALFSPACE, TABLE, Hypothesis, Learner, Row, learner_of
from streams cimport Stream, open_short_stream, uniform

cnp.import_array()


cdef enum Kind:
    ASK
    WINDOW
    FREE
    SAMPLE
    OPEN
    CONFIRM

cdef dict KINDS = {
    "ask": ASK, "window": WINDOW, "free": FREE, "sample": SAMPLE, "open": OPEN, "confirm": CONFIRM
}

cdef enum:
    MAX_RECORDS = 2048


cdef struct Plan:
    Kind kind
    int64_t max_rounds
    int64_t max_labels
    int64_t test
    int64_t n_lacking
    double log_delta
    double surprise
    int only_label
    double seconds


cdef struct Labels:
    Py_ssize_t first        # the index of the first row's
    const char* data        # of an array, or NULL
    Py_ssize_t stride
    Py_ssize_t size         # of one label, in bytes
    const char* codes       # the negative class, then the positive one
    void* function          # if there is no array
    const uint64_t* noise_key
    double noise


cdef struct Source:
    Rows rows[2]            # with a law, its one row
    Labels labels
    Law* law                # or NULL
    const uint64_t* key
    uint64_t position
    int64_t n_rows
    int64_t patience


cdef struct Found:
    # The row of a round.
    int64_t place           # counted from the source's first
    Row views[2]
    int signs[2]
    int label               # from a law; otherwise it is yet to be read


cdef struct Run:
    Learner* learners[2]
    Source source
    Plan plan
    int64_t n_rows
    int64_t n_rounds
    int64_t n_agreed
    int64_t n_positive
    int64_t n_labels
    int64_t* records
    bint is_declined


# Looking at rows.

cdef inline int sign_of(const Hypothesis* hypothesis, Row row) noexcept nogil:
    # 0 for a row that cannot be used.
    cdef const double* values = <const double*>hypothesis.values
    cdef double x, one = 1.0
    if hypothesis.shape == HALFSPACE:
        x = row_dot(row.rows, row.index, values) + values[row.rows.n_features]
        return (2 * (x > 0) - 1) * (fabs(x) <= DBL_MAX)
    x = row_dot(row.rows, row.index, &one)
    if hypothesis.shape == EDGES:
        return (2 * (count_up_to(values, hypothesis.n_values, x) & 1) - 1) * (fabs(x) <= DBL_MAX)
    if 0 <= x < hypothesis.n_values and <Py_ssize_t>x == x:
        return (<const signed char*>hypothesis.values)[<Py_ssize_t>x]
    return 0


cdef inline int examine(Run* run, int64_t place, Found* found) noexcept nogil:
    # Returns the product of the two signs.
    cdef int v
    found.place = place
    for v in range(2):
        found.views[v] = Row(&run.source.rows[v], 0 if run.source.law else place)
        found.signs[v] = sign_of(&run.learners[v].hypothesis, found.views[v])
    return found.signs[0] * found.signs[1]


cdef inline bint is_in_order(Row row) noexcept nogil:
    cdef const Rows* rows = row.rows
    cdef Py_ssize_t k, first, stop
    if rows.layout == CSR_DOUBLE or rows.layout == CSR_FLOAT:
        csr_span(rows, row.index, &first, &stop)
        for k in range(first + 1, stop):
            if csr_entry(rows, rows.indices, k) <= csr_entry(rows, rows.indices, k - 1):
                return False
    return True


cdef bint scan(Run* run, int64_t n_rows, Found* found) noexcept nogil:
    cdef int64_t n_agreed = 0, n_positive = 0
    cdef int product = 0
    n_rows = min(n_rows, run.source.patience)
    while n_agreed < n_rows:
        product = examine(run, run.n_rows + n_agreed, found)
        if product != 1:
            break
        n_agreed += 1
        n_positive += found.signs[0] > 0
    run.n_agreed, run.n_positive = n_agreed, n_positive
    return product == -1


cdef inline bint describes(const Law* law, const Learner* learner) noexcept nogil:
    return learner.hypothesis.shape == law.shape and learner.hypothesis.n_values >= law.n_values


cdef inline Wait wait_at(
    Law* law, const uint64_t* key, uint64_t position, int64_t n_rows
) noexcept nogil:
    cdef Stream stream
    open_short_stream(&stream, key, position)
    return law.wait(law, &stream, n_rows)


cdef bint skip_from(Run* run, int64_t place, int64_t n_rows, Found* found) noexcept nogil:
    cdef Source* source = &run.source
    cdef Wait wait = wait_at(source.law, source.key, source.position + place, n_rows)
    found.label = wait.label
    return wait.label != 0 and examine(run, place + wait.n_agreed, found) == -1


cdef inline int64_t repeats(const Run* run, double surprise) noexcept nogil:
    cdef double test = run.plan.test + run.n_rounds
    cdef double count = ceil((log(2 * test * (test + 1)) - run.plan.log_delta) / surprise)
    return <int64_t>count if 0 <= count < 2.0 ** 62 else <int64_t>1 << 62


cdef int find_row(Run* run, Found* found) except -1 nogil:
    cdef Source* source = &run.source
    cdef int64_t n_lacking, end, _turn, place = run.n_rows
    if run.plan.kind in (SAMPLE, OPEN, CONFIRM):
        return place < source.n_rows and examine(run, place, found) != 0
    n_lacking = repeats(run, run.plan.surprise) if run.n_rounds else run.plan.n_lacking
    if not source.law:
        return scan(run, min(n_lacking, source.n_rows - place), found)
    if not (describes(source.law, run.learners[0]) and describes(source.law, run.learners[1])):
        return False
    source.law.aim(source.law, &run.learners[0].hypothesis, &run.learners[1].hypothesis)
    if run.plan.kind == WINDOW:
        if n_lacking > source.n_rows - place:
            return False
        end = place + n_lacking
        for _turn in range(repeats(run, 0.25)):
            if not skip_from(run, place, end - place, found):
                return False
            place = found.place + 1
        place = end
    return skip_from(run, place, min(n_lacking, source.n_rows - place), found)


# Labels.

cdef int call_for_label(void* function, int64_t place) except -2 with gil:
    sign = (<object>function)(place)
    return (sign > 0) - (sign < 0)


cdef int read_label(const Source* source, const Found* found) except -2 nogil:
    cdef const Labels* labels = &source.labels
    cdef const char* cell
    cdef Stream stream
    cdef int label = 0
    if source.law:
        label = found.label
    elif labels.data:
        cell = labels.data + (labels.first + found.place) * labels.stride
        label = memcmp(cell, labels.codes + labels.size, labels.size) == 0
        label -= memcmp(cell, labels.codes, labels.size) == 0
    elif labels.function:
        label = call_for_label(labels.function, labels.first + found.place)
    if labels.noise:
        open_short_stream(&stream, labels.noise_key, source.position + found.place)
        if uniform(&stream) < labels.noise:
            return -label
    return label


cdef inline int implied_label(const Run* run, const Found* found) except -2 nogil:
    cdef Learner* learner
    cdef Learner* other
    cdef int v
    for v in range(2):
        learner, other = run.learners[v], run.learners[1 - v]
        if learner.implies == NULL or <void*>learner.implies != <void*>other.implies:
            break
        if learner.implies(learner, found.views[v], found.signs[v], other, found.views[1 - v]):
            return found.signs[v]
    return 0


# The loop.

cdef int play_round(Run* run, const Found* found) except -1 nogil:
    cdef Learner* first = run.learners[0]
    cdef Learner* second = run.learners[1]
    cdef Kind kind = run.plan.kind
    if kind != CONFIRM and not (is_in_order(found.views[0]) and is_in_order(found.views[1])):
        return False
    if kind == FREE:
        run.is_declined = not first.step_together(first, found.views[0], second, found.views[1])
        return not run.is_declined
    cdef int implied = implied_label(run, found) if kind == ASK or kind == WINDOW else 0
    cdef int label = implied or read_label(&run.source, found)
    if not label:
        return False
    if kind == CONFIRM:
        if not found.signs[0] == found.signs[1] == label or label == -run.plan.only_label:
            return False
    elif not (
        first.learn(first, found.views[0], label) and second.learn(second, found.views[1], label)
    ):
        run.is_declined = True
        return False
    cdef int64_t* record = run.records + 4 * run.n_labels
    record[0], record[1], record[2], record[3] = found.place, label, found.signs[0], found.signs[1]
    run.n_labels += not implied
    if kind == OPEN and label == -(run.plan.only_label or run.records[1]):
        run.plan.max_rounds = 0
    return True


cdef int play(Run* run) except -1 nogil:
    cdef Found found
    cdef double deadline = monotonic() + run.plan.seconds
    # With few features, a look at the clock costs a twentieth of a round.
    cdef Py_ssize_t width = run.source.rows[0].n_features + run.source.rows[1].n_features
    cdef int between_looks = 7 if 2 < width <= 128 and run.source.law else 0
    while run.n_rounds < run.plan.max_rounds and run.n_labels < run.plan.max_labels:
        if not (find_row(run, &found) and play_round(run, &found)):
            break
        run.n_rows, run.n_rounds = found.place + 1, run.n_rounds + 1
        run.n_agreed = run.n_positive = 0
        if run.n_rounds & between_looks == 0 and monotonic() > deadline:
            break
    return 0


cdef int check_width(const Hypothesis* hypothesis, Py_ssize_t n_features) except -1:
    if n_features != (hypothesis.n_values - 1 if hypothesis.shape == HALFSPACE else 1):
        raise ValueError("a kernel was given rows of another width than its learner's")
    return 0


cdef int unpack_labels(given, Py_ssize_t n_rows, Labels* labels) except -1:
    cdef cnp.ndarray cells, codes
    if not isinstance(given, tuple):
        labels.function = NULL if given is None else <void*>given
        return 0
    cells, codes = given
    if not (
        cnp.PyArray_NDIM(cells) == 1 and 0 <= labels.first <= len(cells) - n_rows
        and codes.dtype == cells.dtype and len(codes) == 2 and cnp.PyArray_IS_C_CONTIGUOUS(codes)
    ):
        raise ValueError("a kernel was given labels of the wrong size or type")
    labels.data, labels.stride = cnp.PyArray_BYTES(cells), cnp.PyArray_STRIDE(cells, 0)
    labels.size, labels.codes = cnp.PyArray_ITEMSIZE(cells), cnp.PyArray_BYTES(codes)
    return 0


cdef int unpack_source(given, Run* run) except -1:
    cdef Source* source = &run.source
    cdef int v
    source.position, source.n_rows = given.position & 0xFFFFFFFFFFFFFFFF, given.n_rows
    source.labels = Labels(given.first_label, NULL, 0, 0, NULL, NULL, NULL, 0.0)
    if given.noise is not None:
        source.labels.noise_key = <const uint64_t*>readable(given.noise[0], cnp.NPY_UINT64, 3)
        source.labels.noise = given.noise[1]
    if given.law is None:
        source.law, source.patience = NULL, given.patience
        unpack_rows(given.rows1, &source.rows[0])
        unpack_rows(given.rows2, &source.rows[1])
        if source.n_rows > min(source.rows[0].n_rows, source.rows[1].n_rows):
            raise ValueError("a kernel was given too few rows")
        unpack_labels(given.labels, source.n_rows, &source.labels)
    else:
        source.law = law_of(given.law)
        source.key = <const uint64_t*>readable(given.key, cnp.NPY_UINT64, 3)
    for v in range(2):
        if source.law:
            source.rows[v] = Rows(
                DENSE_DOUBLE, 1, source.law.n_features, <const char*>source.law.rows[v], 0,
                NULL, NULL, False, 0,
            )
        check_width(&run.learners[v].hypothesis, source.rows[v].n_features)
    return 0


def run(first, second, source, plan):
    cdef Run state
    cdef Plan* own = &state.plan
    state.learners[0], state.learners[1] = learner_of(first), learner_of(second)
    unpack_source(source, &state)
    own.kind, own.max_rounds = KINDS[plan.kind], plan.max_rounds
    own.max_labels = max(0, min(source.max_labels, MAX_RECORDS))
    own.test, own.n_lacking, own.log_delta, own.surprise = plan.streak
    own.only_label, own.seconds = plan.only_label, plan.seconds
    if own.kind != ASK and own.kind != FREE and (own.kind == WINDOW) != (state.source.law != NULL):
        raise ValueError("a kernel was given the wrong source for its rounds")
    if own.kind == FREE and not (
        NULL != <void*>state.learners[0].step_together == <void*>state.learners[1].step_together
    ):
        raise ValueError("a kernel was given learners that cannot step together")
    cdef cnp.ndarray records = cnp.PyArray_EMPTY(2, [own.max_labels, 4], cnp.NPY_INT64, 0)
    state.records = <int64_t*>cnp.PyArray_DATA(records)
    state.n_rows = state.n_rounds = state.n_agreed = state.n_positive = state.n_labels = 0
    state.is_declined = False
    with nogil:
        play(&state)
    return (
        state.n_rounds, state.n_rows, records[: state.n_labels].copy(),
        state.n_agreed, state.n_positive, state.is_declined,
    )


# The same steps, one at a time.

def teach(learner, rows, labels):
    cdef Learner* own = learner_of(learner)
    cdef Rows view
    cdef Py_ssize_t i
    cdef int label
    cdef bint has_learned
    unpack_rows(rows, &view)
    check_width(&own.hypothesis, view.n_features)
    if len(labels) != view.n_rows:
        raise ValueError("a kernel was given labels of the wrong size")
    for i, label in enumerate(labels):
        if i == view.n_rows or not sign_of(&own.hypothesis, Row(&view, i)):
            raise ValueError("a learner takes only rows that it can score")
        with nogil:
            has_learned = own.learn(own, Row(&view, i), label)
        if not has_learned:
            return False
    return True


cdef Hypothesis unpack_values(const Law* law, values) except *:
    cdef Py_ssize_t n = len(values)
    if n < law.n_values:
        raise ValueError("a kernel was given an array of the wrong size")
    cdef int kind = cnp.NPY_INT8 if law.shape == TABLE else cnp.NPY_FLOAT64
    return Hypothesis(law.shape, readable(values, kind, n), n)


cdef cnp.ndarray copy_view(const Law* law, int view):
    cdef cnp.ndarray row = cnp.PyArray_EMPTY(2, [1, law.n_features], cnp.NPY_FLOAT64, 0)
    memcpy(cnp.PyArray_DATA(row), law.rows[view], law.n_features * sizeof(double))
    return row


def skip(law, values1, values2, key, position, int64_t n_rows):
    cdef Law* own = law_of(law)
    cdef Hypothesis first = unpack_values(own, values1), second = unpack_values(own, values2)
    cdef const uint64_t* words = <const uint64_t*>readable(key, cnp.NPY_UINT64, 3)
    cdef uint64_t block = position & 0xFFFFFFFFFFFFFFFF
    cdef Wait wait
    with nogil:
        own.aim(own, &first, &second)
        wait = wait_at(own, words, block, n_rows)
    row = (copy_view(own, 0), copy_view(own, 1), wait.label) if wait.label else None
    return wait.n_agreed, wait.n_positive, wait.n_unseen, wait.positive_share, row
