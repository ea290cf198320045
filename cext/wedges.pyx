"""Where a halfspace is wrong on the sphere: draws from that wedge, and the wait for the next one.

The contract of each function is in its Python reference, `cotrain.kernels._python.wedges`.
"""

cimport numpy as cnp
from libc.math cimport M_PI, asin, atan2, cos, sin, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from arrays cimport new_vector, readable, writable
from dot cimport dot_in_cache
from law cimport Law, Wait, count_failures, decay_of, offer
from learner cimport HALFSPACE, Hypothesis
from sphere cimport Sphere, draw_point, unpack_sphere
from streams cimport Stream, gaussians, lend_gaussians, open_stream, uniform

cnp.import_array()


cdef enum:
    VALUES_PER_WAIT = 1 << 22


cdef struct Wedge:
    const Sphere* sphere
    double edge         # phi lies between this
    double stop         # and this
    double peak         # the most room that it leaves
    double theta
    double along        # the normal's part along the target
    double squared      # and the squared length of the rest
    const double* normal
    double* away        # across the target, towards the wedge; of length 1 after `turn`
    bint is_turned


cdef inline Wedge blank_wedge(const Sphere* sphere, double* scratch) noexcept:
    return Wedge(sphere, asin(sphere.margin), -1, 0, -1, 0, 0, NULL, scratch, False)


cdef inline double room_at(double margin, double sine) noexcept nogil:
    return max(1.0 - (margin / sine) * (margin / sine), 0.0) if margin else 1.0


cdef inline double density(double room, Py_ssize_t dim) noexcept nogil:
    # Its power (dim - 2) / 2, by squaring.
    cdef double product = sqrt(room) if dim & 1 else 1.0
    cdef Py_ssize_t exponent = dim // 2 - 1
    while exponent:
        if exponent & 1:
            product *= room
        room, exponent = room * room, exponent >> 1
    return product


cdef inline void normalize(double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    cdef double scale = 1.0 / sqrt(dot_in_cache(x, x, n))
    for j in range(n):
        x[j] *= scale


cdef inline void remove(double* x, const double* unit, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    cdef double along = dot_in_cache(x, unit, n)
    for j in range(n):
        x[j] -= along * unit[j]


cdef inline double measure(Wedge* wedge, const double* normal) noexcept nogil:
    # Returns theta, or -1 if the normal has no direction that can be trusted.
    cdef Py_ssize_t j, n = wedge.sphere.dim
    cdef const double* target = wedge.sphere.target
    cdef double* away = wedge.away
    cdef double squared, along = dot_in_cache(normal, target, n)
    for j in range(n):
        away[j] = along * target[j] - normal[j]
    wedge.normal, wedge.is_turned, squared = normal, False, dot_in_cache(away, away, n)
    if along != wedge.along or squared != wedge.squared:  # a round often moves only one view
        wedge.along, wedge.squared, wedge.theta = along, squared, -1.0
        if 1e-200 < squared + along * along < 1e200:
            wedge.theta = atan2(sqrt(squared), along)
    return wedge.theta


cdef inline void open_to(Wedge* wedge, double theta) noexcept nogil:
    cdef double margin = wedge.sphere.margin, stop = max(min(theta, M_PI - wedge.edge), wedge.edge)
    if stop != wedge.stop:
        wedge.stop, wedge.peak = stop, room_at(margin, sin(min(stop, M_PI / 2))) if margin else 1.0


cdef inline void turn(Stream* stream, Wedge* wedge) noexcept nogil:
    cdef Py_ssize_t n = wedge.sphere.dim
    remove(wedge.away, wedge.sphere.target, n)
    while not dot_in_cache(wedge.away, wedge.away, n) > 1e-300:
        gaussians(stream, wedge.away, n)
        remove(wedge.away, wedge.sphere.target, n)
    normalize(wedge.away, n)
    remove(wedge.away, wedge.sphere.target, n)
    wedge.is_turned = True


cdef inline bint try_point(Stream* stream, Wedge* wedge, double side, double* x) noexcept nogil:
    cdef Py_ssize_t j, n = wedge.sphere.dim
    cdef const double* target = wedge.sphere.target
    cdef const double* away = wedge.away
    cdef double phi = wedge.stop - (wedge.stop - wedge.edge) * uniform(stream)
    cdef double sine = sin(phi), room = room_at(wedge.sphere.margin, sine)
    if room < wedge.peak and not uniform(stream) < density(room / wedge.peak, n):
        return False
    if not wedge.is_turned:
        turn(stream, wedge)
    cdef const double* g = lend_gaussians(stream, x, n)
    cdef double up = dot_in_cache(g, target, n), out = dot_in_cache(g, away, n)
    cdef double share = room / dot_in_cache(g, g, n) if n > 2 else 0.0
    cdef double radius = sqrt(1.0 - room + share * (up * up + out * out)) if n > 2 else 1.0
    cdef double scale = sqrt(share)
    cdef double along = radius * sine - scale * up, aside = side * radius * cos(phi) - scale * out
    for j in range(n):
        x[j] = along * target[j] + aside * away[j] + scale * g[j]
    return True


def angle(target, normal):
    cdef Sphere sphere = unpack_sphere(target, 0.0)
    cdef cnp.ndarray scratch = new_vector(sphere.dim, cnp.NPY_FLOAT64)
    cdef Wedge wedge = blank_wedge(&sphere, <double*>cnp.PyArray_DATA(scratch))
    return measure(&wedge, <const double*>readable(normal, cnp.NPY_FLOAT64, sphere.dim))


def integrate(Py_ssize_t dim, double margin, double theta, nodes, weights):
    cdef Py_ssize_t i, n = len(nodes)
    cdef const double* x = <const double*>readable(nodes, cnp.NPY_FLOAT64, n)
    cdef const double* w = <const double*>readable(weights, cnp.NPY_FLOAT64, n)
    cdef double edge = asin(margin), most = 1.0 - margin * margin, total = 0.0
    if dim < 2:
        raise ValueError("a sphere needs two dimensions")
    for i in range(n):
        total += w[i] * density(room_at(margin, sin(edge + (theta - edge) * x[i])) / most, dim)
    return (theta - edge) * total


def fill(key, target, double margin, normal, out):
    cdef Sphere sphere = unpack_sphere(target, margin)
    cdef Stream stream
    cdef Py_ssize_t i, n_rows = len(out)
    cdef double* points = <double*>writable(out, cnp.NPY_FLOAT64, n_rows * sphere.dim)
    cdef cnp.ndarray scratch = new_vector(sphere.dim, cnp.NPY_FLOAT64)
    cdef Wedge wedge = blank_wedge(&sphere, <double*>cnp.PyArray_DATA(scratch))
    cdef const double* weights = <const double*>readable(normal, cnp.NPY_FLOAT64, sphere.dim)
    cdef double theta = measure(&wedge, weights)
    if theta < 0:
        raise ValueError("a wedge needs a finite normal that is not 0")
    open_to(&wedge, theta)
    open_stream(&stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), 0)
    with nogil:
        for i in range(n_rows):
            while not try_point(&stream, &wedge, 1.0, points + i * sphere.dim):
                pass


cdef struct Pair:
    Law law
    Sphere sphere
    double area
    double positive_rate
    double independence
    Wedge wedges[2]
    bint is_mirrored
    double first_rate
    double rate


cdef inline double bound(const Wedge* wedge, double area) noexcept nogil:
    cdef double margin = wedge.sphere.margin
    cdef double most = density(wedge.peak / (1.0 - margin * margin), wedge.sphere.dim)
    return (wedge.stop - wedge.edge) * most / area


cdef int aim(Law* law, const Hypothesis* first, const Hypothesis* second) except -1 nogil:
    cdef Pair* pair = <Pair*>law
    cdef double theta1 = measure(&pair.wedges[0], <const double*>first.values)
    cdef double theta2 = measure(&pair.wedges[1], <const double*>second.values)
    pair.is_mirrored, pair.rate = theta1 + theta2 > M_PI, 1.0
    if theta1 >= 0 and theta2 >= 0:
        open_to(&pair.wedges[0], M_PI - theta1 if pair.is_mirrored else theta1)
        open_to(&pair.wedges[1], M_PI - theta2 if pair.is_mirrored else theta2)
        pair.first_rate = bound(&pair.wedges[0], pair.area)
        pair.rate = pair.first_rate + bound(&pair.wedges[1], pair.area)
    return 0


cdef Wait wait(Law* law, Stream* stream, int64_t n_rows) noexcept nogil:
    cdef Pair* pair = <Pair*>law
    cdef Py_ssize_t j, _try, n = law.n_features
    cdef double share = 1.0 - pair.positive_rate if pair.is_mirrored else pair.positive_rate
    cdef Wait out = Wait(0, 0, 0, share, 0)
    cdef int64_t n_seen = 0
    cdef double decay = decay_of(pair.rate)
    cdef int view, label
    cdef bint right1, right2
    for _try in range(VALUES_PER_WAIT // n + 1):
        out.n_agreed += count_failures(decay, uniform(stream), n_rows - out.n_agreed)
        if out.n_agreed == n_rows:
            break
        view = pair.rate < 1 and uniform(stream) * pair.rate >= pair.first_rate
        if not pair.rate < 1:
            draw_point(stream, pair.sphere, 1.0, law.rows[0])
        elif not try_point(stream, &pair.wedges[view], 1 - 2 * pair.is_mirrored, law.rows[view]):
            out.n_agreed += 1
            continue
        if uniform(stream) < pair.independence:
            draw_point(stream, pair.sphere, 1.0, law.rows[1 - view])
        else:
            memcpy(law.rows[1 - view], law.rows[view], n * sizeof(double))
        label = 2 * (uniform(stream) < pair.positive_rate) - 1
        for j in range(2 * n):  # the second view follows the first
            law.rows[0][j] *= label
        right1 = (dot_in_cache(law.rows[0], pair.wedges[0].normal, n) > 0) == (label > 0)
        right2 = (dot_in_cache(law.rows[1], pair.wedges[1].normal, n) > 0) == (label > 0)
        if not (view and right1 == pair.is_mirrored):
            if right1 != right2:
                out.label = label
                break
            n_seen += 1
            out.n_positive += right1 == (label > 0)
        out.n_agreed += 1
    out.n_unseen = out.n_agreed - n_seen
    return out


cdef class Halfspaces:
    cdef Pair pair
    cdef object target, scratch
    cdef readonly object capsule

    def __cinit__(
        self, target, double margin, double area, double positive_rate, double independence
    ):
        cdef Pair* pair = &self.pair
        pair.sphere, self.target = unpack_sphere(target, margin), target
        pair.area, pair.positive_rate, pair.independence = area, positive_rate, independence
        cdef Py_ssize_t v, n = pair.sphere.dim
        self.scratch = new_vector(4 * n, cnp.NPY_FLOAT64)
        cdef double* scratch = <double*>cnp.PyArray_DATA(self.scratch)
        for v in range(2):
            pair.law.rows[v] = scratch + v * n
            pair.wedges[v] = blank_wedge(&pair.sphere, scratch + (2 + v) * n)
        pair.law.shape, pair.law.n_values, pair.law.n_features = HALFSPACE, n, n
        pair.law.aim, pair.law.wait = aim, wait
        self.capsule = offer(&pair.law)
