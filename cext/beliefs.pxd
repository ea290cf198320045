# One step of a Gaussian belief over a halfspace's weights.
#
# The Python reference is `kernels._python.belief`, which has the formulas.

from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memset

from dot cimport dot_in_cache
from learner cimport Learner, Row, load_row
from symmetric cimport count_bands, update_and_multiply


cdef struct Gaussian:
    Learner learner
    Py_ssize_t n_features
    Py_ssize_t size         # the features, and the constant one if there is an intercept
    double* weights         # the mean; the intercept is last, and stays 0 if there is none
    # The first step reads the covariance that it was given as it writes its own, so none is copied.
    const double* source
    double* covariance
    double* pending         # a vector v, padded, and a sign: the covariance still lacks sign v v'
    const double* prior
    const double* scales
    double noise
    double* x               # the row of the current step, padded
    double* shift           # S x


cdef struct Reading:
    # What one view makes of one row x, before the step.
    double spread           # sqrt(x S x), or 0 if the view is not to move
    double z
    double density          # phi(z)
    double positive         # Phi(z)
    double negative         # Phi(-z)


cdef inline double project(Gaussian* belief) noexcept nogil:
    # Brings the covariance up to date, finds S x on the way, and returns x S x.
    cdef Py_ssize_t n_bands = count_bands(belief.size)
    update_and_multiply(
        belief.source, belief.covariance, n_bands, belief.pending, belief.pending[8 * n_bands],
        belief.x, belief.shift,
    )
    belief.source, belief.pending[8 * n_bands] = belief.covariance, 0
    return dot_in_cache(belief.x, belief.shift, 8 * n_bands)


cdef inline void read_row(Gaussian* belief, Row row, Reading* reading) noexcept nogil:
    cdef Py_ssize_t k, n = belief.n_features
    cdef double length, variance, z
    load_row(row, belief.x)
    for k in range(belief.size):
        belief.shift[k] = belief.x[k] / belief.scales[k]
    length = dot_in_cache(belief.x, belief.shift, belief.size)
    reading.z = reading.spread = 0
    if not 1e-200 < length < 1e200:
        return
    variance = project(belief)
    if not 1e-15 * length < variance < 1e100 * length:
        memset(belief.weights, 0, (n + 1) * sizeof(double))
        memset(belief.pending, 0, 8 * count_bands(belief.size) * sizeof(double))
        belief.source = belief.prior
        variance = project(belief)
    if variance > 0:
        reading.spread = sqrt(variance)
        z = (dot_in_cache(belief.x, belief.weights, n) + belief.weights[n]) / reading.spread
        reading.z = 8 if z > 8 else z if z > -8 else -8


cdef inline void fill_normal(Reading* reading) noexcept nogil:
    cdef double t = fabs(reading.z), u = t * t / 128, e, above, below, tail
    cdef int _
    e = 1.0 / 40320 - u * (1.0 / 362880 - u * (1.0 / 3628800 - u * (1.0 / 41580000)))
    e = 1.0 / 24 - u * (1.0 / 120 - u * (1.0 / 720 - u * (1.0 / 5040 - u * e)))
    e = 1.0 - u * (1.0 - u * (0.5 - u * (1.0 / 6 - u * e)))
    for _ in range(6):
        e *= e
    above = 0.15755764794712748 + t * (0.024510346540940267 + t * 0.0017571297187642721)
    above = 1.2533141373155001 + t * (1.2135846359940983 + t * (0.5771568372794948 + t * above))
    below = 0.15932944002278043 + t * (0.024509713532921192 + t * 0.001757142383311477)
    below = 1.766185004228629 + t * (1.3697162943543835 + t * (0.60145718134933 + t * below))
    reading.density = 0.3989422804014327 * e
    tail = reading.density * (above / (1.0 + t * below))
    reading.positive = 1 - tail if reading.z > 0 else tail
    reading.negative = tail if reading.z > 0 else 1 - tail


cdef inline void move(Gaussian* belief, const Reading* reading, double a, double b) noexcept nogil:
    cdef Py_ssize_t k
    cdef double gain, growth, stride, scale
    if not reading.spread > 0:
        return
    gain = (a - b) * reading.density / (a * reading.positive + b * reading.negative)
    growth = -gain * (gain + reading.z)
    stride, scale = gain / reading.spread, sqrt(fabs(growth)) / reading.spread
    for k in range(belief.size):
        belief.weights[k] += stride * belief.shift[k]
        belief.pending[k] = scale * belief.shift[k]
    belief.pending[8 * count_bands(belief.size)] = copysign(1.0, growth)


cdef inline void step(Gaussian* belief, Row row, double chance) noexcept nogil:
    # `chance` is that of +1, given the row's label.
    cdef Reading reading
    read_row(belief, row, &reading)
    fill_normal(&reading)
    move(belief, &reading, chance, 1 - chance)


cdef inline void step_together(
    Gaussian* first, Row row1, Gaussian* second, Row row2, double chance
) noexcept nogil:
    # With a chance of 1/2, this is a free step.
    cdef Reading one, two
    read_row(first, row1, &one)
    read_row(second, row2, &two)
    fill_normal(&one)
    fill_normal(&two)
    move(first, &one, chance * two.positive, (1 - chance) * two.negative)
    move(second, &two, chance * one.positive, (1 - chance) * one.negative)
