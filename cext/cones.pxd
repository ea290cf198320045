# The cone of halfspaces that fit the labels: the search for its centre, and implied labels.
#
# A long call listens for Ctrl-C as it goes. The Python reference is `kernels._python.cones`.

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memmove, memset

from dot cimport dot_in_cache
from factor cimport (
    absorb, add_multiple, add_rows, check_signals, cholesky, dot_rows, solve, solve_transposed,
)
from symmetric cimport PANEL_ROWS, add_squares, count_bands, count_entries, put_in_panel


cdef extern from *:
    """
    #define LEAST_SLACK 1e-16
    #define MOST_TRACE 1e13
    """
    const double LEAST_SLACK
    const double MOST_TRACE


cdef enum:
    MAX_ITERATIONS = 8
    MAX_STEPS = 500
    SWEEP_ROWS = 16


cdef enum Outcome:
    FOUND
    INSEPARABLE
    LOST_IN_ROUNDING


cdef struct Cone:
    double* walls           # unit rows
    Py_ssize_t n_walls
    Py_ssize_t n            # their length
    double* factor
    Py_ssize_t n_factored
    Py_ssize_t work         # products since the last look for Ctrl-C


cdef inline Py_ssize_t count_scratch(const Cone* cone) noexcept nogil:
    # The numbers that `find_center` or `is_implied` may need.
    cdef Py_ssize_t m = 8 * count_bands(cone.n_walls), n = 8 * count_bands(cone.n)
    return 5 * m + (PANEL_ROWS + 8) * n + 2 * n * n + 8


cdef inline double* carve(double** scratch, Py_ssize_t size) noexcept nogil:
    # The next numbers of the scratch space, in whole cache lines.
    scratch[0] += 8 * count_bands(size)
    return scratch[0] - 8 * count_bands(size)


cdef inline int whiten(Cone* cone, Py_ssize_t i, double* out) except -1 nogil:
    # Wall i, in the coordinates where the factor makes the cone round.
    check_signals(&cone.work, 2 * cone.n * cone.n)
    memcpy(out, cone.walls + i * cone.n, cone.n * sizeof(double))
    solve_transposed(cone.factor, out, cone.n)
    return 0


# The centre.

cdef inline int warm_start(
    Cone* cone, const double* weights, double* slacks, double* scratch
) except -1 nogil:
    # Returns what it will mean if no centre is found.
    cdef Py_ssize_t i, n = cone.n
    cdef double* whitened = carve(&scratch, n)
    cdef double value, squared, root
    cdef bint is_thin = False
    dot_rows(cone.walls, cone.n_walls, n, weights, n, slacks)
    for i in range(cone.n_factored):
        is_thin |= slacks[i] < 1000 * LEAST_SLACK
        slacks[i] = max(fabs(slacks[i]), LEAST_SLACK)
    for i in range(cone.n_factored, cone.n_walls):
        whiten(cone, i, whitened)
        value, squared = slacks[i], dot_in_cache(whitened, whitened, n)
        root = (fabs(value) + sqrt(value * value + 4 * squared)) / 2
        slacks[i] = max(root if value >= 0 else squared / root, LEAST_SLACK)
    for i in range(cone.n_walls - 1, cone.n_factored - 1, -1):
        if i < cone.n_walls - 1:
            whiten(cone, i, whitened)
        absorb(cone.factor, whitened, 1.0 / slacks[i], n, scratch)
    return LOST_IN_ROUNDING if is_thin else INSEPARABLE


cdef inline int factorize(Cone* cone, const double* inverses, double* scratch) except -1 nogil:
    cdef Py_ssize_t i, n = cone.n, n_bands = count_bands(n)
    cdef double* vector = carve(&scratch, n)
    cdef double* panel = carve(&scratch, 8 * n_bands * PANEL_ROWS)
    cdef double* gram = scratch
    if dot_in_cache(inverses, inverses, cone.n_walls) < MOST_TRACE:
        memset(gram, 0, count_entries(n) * sizeof(double))
        for i in range(cone.n_walls):
            put_in_panel(panel, i % PANEL_ROWS, cone.walls + i * n, n, inverses[i])
            if (i + 1) % PANEL_ROWS == 0 or i + 1 == cone.n_walls:
                check_signals(&cone.work, PANEL_ROWS * n * n // 2)
                add_squares(gram, n_bands, panel, i % PANEL_ROWS + 1, 1)
        return cholesky(cone.factor, gram, n, vector, &cone.work)
    memset(cone.factor, 0, n * n * sizeof(double))
    for i in range(n):
        cone.factor[i * n + i] = 1.0
    for i in range(cone.n_walls):
        whiten(cone, i, vector)
        absorb(cone.factor, vector, inverses[i], n, panel)
    return 0


cdef inline int sweep(
    Cone* cone, const double* inverses, const double* x, double shift, double* ratios, double* out
) except -1 nogil:
    # ratios = B x + shift, and out = x + B^T ratios. A few rows at a time, so each is fetched once.
    cdef double shares[SWEEP_ROWS]
    cdef Py_ssize_t i, length, start = 0, n = cone.n
    check_signals(&cone.work, 2 * (cone.n_walls + n) * n)
    memcpy(out, x, n * sizeof(double))
    while start < cone.n_walls:
        length = min(<Py_ssize_t>SWEEP_ROWS, cone.n_walls - start)
        dot_rows(cone.walls + start * n, length, n, x, n, shares)
        for i in range(length):
            ratios[start + i] = shares[i] * inverses[start + i] + shift
            shares[i] = ratios[start + i] * inverses[start + i]
        add_rows(out, shares, cone.walls + start * n, length, n, n)
        start += length
    return 0


cdef inline int find_step(
    Cone* cone, const double* inverses, const double* weights, double* step, double* growth,
    double* scratch,
) except -1 nogil:
    # Conjugate gradients. Says whether they converged.
    cdef Py_ssize_t j, iteration, m = cone.n_walls, n = cone.n
    cdef double* gradient = carve(&scratch, n)
    cdef double* whitened = carve(&scratch, n)
    cdef double* direction = carve(&scratch, n)
    cdef double* product = carve(&scratch, n)
    cdef double* ratios = carve(&scratch, m)
    cdef double size, share, last_size = INFINITY, tolerance = 0
    memset(step, 0, n * sizeof(double))
    memset(direction, 0, n * sizeof(double))
    sweep(cone, inverses, weights, -2.0, growth, gradient)
    for j in range(m):
        growth[j] += 1.0
    for iteration in range(MAX_ITERATIONS + 1):
        memcpy(whitened, gradient, n * sizeof(double))
        solve_transposed(cone.factor, whitened, n)
        size = dot_in_cache(whitened, whitened, n)
        if iteration == 0:
            tolerance = min(max(0.01 * size, 1e-4), 0.05)
        if size <= tolerance or iteration == MAX_ITERATIONS:
            break
        solve(cone.factor, whitened, n)
        for j in range(n):
            direction[j] = size / last_size * direction[j] - whitened[j]
        sweep(cone, inverses, direction, 0.0, ratios, product)
        share = size / (dot_in_cache(direction, direction, n) + dot_in_cache(ratios, ratios, m))
        add_multiple(step, share, direction, n)
        add_multiple(growth, share, ratios, m)
        add_multiple(gradient, share, product, n)
        last_size = size
    return size <= tolerance


cdef inline int search(
    Cone* cone, double* weights, double* slacks, bint exact, double* scratch
) except -1 nogil:
    # Newton's method, in place. Says whether it found the centre.
    cdef Py_ssize_t i, _turn, m = cone.n_walls, n = cone.n, lifetime = n // 2 + 1
    cdef double* inverses = carve(&scratch, m)
    cdef double* growth = carve(&scratch, m)
    cdef double* step = carve(&scratch, n)
    cdef double shrinkage, decrement
    cdef bint is_lost, renew = exact or cone.n_factored // lifetime != m // lifetime
    for _turn in range(MAX_STEPS):
        for i in range(m):
            inverses[i] = 1.0 / slacks[i]
        if renew:
            factorize(cone, inverses, scratch)
        if not find_step(cone, inverses, weights, step, growth, scratch):
            if renew:
                return False
            renew = True
            continue
        shrinkage, is_lost = 0.9, False
        for i in range(m):
            if -growth[i] > shrinkage:
                shrinkage = -growth[i]
        add_multiple(weights, 0.9 / shrinkage, step, n)
        for i in range(m):
            slacks[i] *= 1.0 + 0.9 / shrinkage * growth[i]
            is_lost |= slacks[i] < LEAST_SLACK
        decrement = dot_in_cache(step, step, n) + dot_in_cache(growth, growth, m)
        if is_lost or decrement < 0.01:
            return not is_lost
        renew = exact or decrement > 4
    return False


cdef inline int find_center(Cone* cone, double* weights, double* scratch) except -1 nogil:
    # Moves the weights to the centre, and returns an Outcome.
    cdef double* start = carve(&scratch, cone.n)
    cdef double* first_slacks = carve(&scratch, cone.n_walls)
    cdef double* slacks = carve(&scratch, cone.n_walls)
    cdef int exact, failure = warm_start(cone, weights, first_slacks, scratch)
    memcpy(start, weights, cone.n * sizeof(double))
    for exact in range(2):
        memcpy(weights, start, cone.n * sizeof(double))
        memcpy(slacks, first_slacks, cone.n_walls * sizeof(double))
        if search(cone, weights, slacks, exact, scratch):
            cone.n_factored = cone.n_walls
            return FOUND
    return failure


# Implied labels.

cdef struct Fit:
    # Least squares on the chosen constraints, which are `columns @ basis`.
    Py_ssize_t n_features
    Py_ssize_t n_chosen
    double* basis           # orthonormal rows
    double* columns         # row i has i + 1 entries, and room for n_features
    double* goal            # the goal's coordinates in the basis
    double* residual        # and the rest of it
    double* shares          # the coefficients, all positive
    double* trial
    Py_ssize_t* chosen      # the number of each


cdef inline Fit new_fit(Py_ssize_t n, double* scratch) noexcept nogil:
    # The caller puts the goal in `residual`.
    cdef Fit fit
    fit.n_features, fit.n_chosen = n, 0
    fit.goal, fit.residual = carve(&scratch, n), carve(&scratch, n)
    fit.shares, fit.trial = carve(&scratch, n), carve(&scratch, n)
    fit.chosen = <Py_ssize_t*>carve(&scratch, n)
    fit.basis, fit.columns = carve(&scratch, n * n), carve(&scratch, n * n)
    return fit


cdef inline bint choose(Fit* fit, Py_ssize_t number) noexcept nogil:
    # Takes in the constraint that waits in the next row of the basis, if it can help.
    cdef Py_ssize_t i, _round, k = fit.n_chosen, n = fit.n_features
    cdef double* vector = fit.basis + k * n
    cdef double* column = fit.columns + k * n
    cdef double squared = dot_in_cache(vector, vector, n)
    memset(column, 0, k * sizeof(double))
    for _round in range(2):
        for i in range(k):
            fit.trial[i] = -dot_in_cache(fit.basis + i * n, vector, n)
            column[i] -= fit.trial[i]
        add_rows(vector, fit.trial, fit.basis, k, n, n)
        column[k] = sqrt(dot_in_cache(vector, vector, n))
        if column[k] * column[k] > 0.01 * squared:
            break
    if not column[k] * column[k] > 1e-26 * squared:
        return False
    for i in range(n):
        vector[i] *= 1.0 / column[k]
    fit.goal[k], fit.shares[k] = dot_in_cache(vector, fit.residual, n), 0.0
    add_multiple(fit.residual, -fit.goal[k], vector, n)
    fit.chosen[k] = number
    fit.n_chosen += 1
    return fit.goal[k] > 0


cdef inline void rotate(double* x, double* y, double cosine, double sine) noexcept nogil:
    # GCC 12 fuses a sum beside a difference whatever its flags say, so both of these are sums.
    x[0], y[0] = cosine * x[0] + sine * y[0], cosine * y[0] + (0.0 - sine) * x[0]


cdef inline void drop(Fit* fit, Py_ssize_t place) noexcept nogil:
    cdef Py_ssize_t i, j, n = fit.n_features, k = fit.n_chosen - 1
    cdef double cosine, sine, length
    memmove(fit.shares + place, fit.shares + place + 1, (k - place) * sizeof(double))
    memmove(fit.chosen + place, fit.chosen + place + 1, (k - place) * sizeof(Py_ssize_t))
    for i in range(place, k):
        memcpy(fit.columns + i * n, fit.columns + (i + 1) * n, (i + 2) * sizeof(double))
    for i in range(place, k):
        cosine, sine = fit.columns[i * n + i], fit.columns[i * n + i + 1]
        length = sqrt(cosine * cosine + sine * sine)
        cosine, sine = cosine / length, sine / length
        for j in range(i, k):
            rotate(fit.columns + j * n + i, fit.columns + j * n + i + 1, cosine, sine)
        for j in range(n):
            rotate(fit.basis + i * n + j, fit.basis + (i + 1) * n + j, cosine, sine)
        rotate(fit.goal + i, fit.goal + i + 1, cosine, sine)
    add_multiple(fit.residual, fit.goal[k], fit.basis + k * n, n)
    fit.n_chosen = k


cdef inline int refit(Fit* fit, Py_ssize_t* work) except -1 nogil:
    cdef Py_ssize_t i, blocker, n = fit.n_features
    cdef double length, reach
    while True:
        check_signals(work, 4 * fit.n_chosen * n)
        memcpy(fit.trial, fit.goal, fit.n_chosen * sizeof(double))
        for i in range(fit.n_chosen - 1, -1, -1):
            fit.trial[i] *= 1.0 / fit.columns[i * n + i]
            add_multiple(fit.trial, -fit.trial[i], fit.columns + i * n, i)
        blocker, length = -1, 1.0
        for i in range(fit.n_chosen):
            if fit.trial[i] < 0:
                reach = fit.shares[i] / (fit.shares[i] - fit.trial[i])
                if reach <= length:
                    blocker, length = i, reach
        for i in range(fit.n_chosen):
            fit.shares[i] = max(fit.shares[i] + length * (fit.trial[i] - fit.shares[i]), 0.0)
        if blocker < 0:
            return 0
        drop(fit, blocker)


cdef inline int is_implied(
    Cone* cone, const double* weights, const double* wall, double* scratch
) except -1 nogil:
    cdef Py_ssize_t i, best, _turn, m = cone.n_walls, n = cone.n
    cdef double* inverses = carve(&scratch, m)
    cdef double* scores = carve(&scratch, m)
    cdef double* ray = carve(&scratch, n)
    cdef double size, steepest, tolerance, height = dot_in_cache(wall, weights, n)
    cdef Fit fit = new_fit(n, scratch)
    dot_rows(cone.walls, m, n, weights, n, scores)
    for i in range(m):
        inverses[i] = 1.0 / max(scores[i], LEAST_SLACK)
        if not scores[i] >= LEAST_SLACK:
            height = INFINITY
    memcpy(fit.residual, wall, n * sizeof(double))
    solve_transposed(cone.factor, fit.residual, n)
    tolerance = 1e-20 * dot_in_cache(fit.residual, fit.residual, n) + 1e-31
    for _turn in range(10 * n + 10):
        size = dot_in_cache(fit.residual, fit.residual, n)
        if size <= tolerance or fit.n_chosen == n:
            return size <= tolerance
        check_signals(&cone.work, (m + n) * n)
        memcpy(ray, fit.residual, n * sizeof(double))
        solve(cone.factor, ray, n)
        dot_rows(cone.walls, m, n, ray, n, scores)
        best, steepest = -1, 0.0
        for i in range(m):
            if scores[i] * inverses[i] > steepest:
                best, steepest = i, scores[i] * inverses[i]
        if best < 0 or steepest * height < 0.95 * size:
            break
        whiten(cone, best, fit.basis + fit.n_chosen * n)
        if not choose(&fit, best):
            break
        refit(&fit, &cone.work)
    return False


cdef inline int fit_goal(
    Cone* cone, const double* goal, double* shares, double* scratch
) except -1 nogil:
    # The walls may have any length, and the factor is not used.
    cdef Py_ssize_t i, best, _turn, m = cone.n_walls, n = cone.n
    cdef double* scores = carve(&scratch, m)
    cdef double steepest
    cdef Fit fit = new_fit(n, scratch)
    memcpy(fit.residual, goal, n * sizeof(double))
    for _turn in range(30 * m):
        check_signals(&cone.work, (m + n) * n)
        dot_rows(cone.walls, m, n, fit.residual, n, scores)
        for i in range(fit.n_chosen):
            scores[fit.chosen[i]] = 0.0
        best, steepest = -1, 0.0
        for i in range(m):
            if scores[i] > steepest:
                best, steepest = i, scores[i]
        if best < 0 or fit.n_chosen == n:
            break
        memcpy(fit.basis + fit.n_chosen * n, cone.walls + best * n, n * sizeof(double))
        if not choose(&fit, best):
            break
        refit(&fit, &cone.work)
    memset(shares, 0, m * sizeof(double))
    for i in range(fit.n_chosen):
        shares[fit.chosen[i]] = fit.shares[i]
    return 0
