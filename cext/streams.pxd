# Random numbers for the samplers, with the same bits on every build.
#
# Eight SFC64 generators run side by side, so that a compiler turns each step into a few vector
# instructions. A stream is a function of a key and a block number alone: it has no state to save,
# and any block can be made without those before it. `kernels._python.streams` is the
# Python reference.

from libc.math cimport sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef extern from "lanes.h" nogil:
    enum:
        N_LANES

    ctypedef struct Lanes:
        uint64_t a[N_LANES]
        uint64_t b[N_LANES]
        uint64_t c[N_LANES]
        uint64_t counter

    void fill_words(Lanes* source, uint64_t* words, Py_ssize_t n_steps)


cdef enum:
    POOL_SIZE = 256     # numbers made at a time
    FEW_UNIFORMS = 16   # and by a short stream
    FEW_GAUSSIANS = 64


cdef struct Stream:
    Lanes lanes
    double uniforms[POOL_SIZE]
    double gaussians[POOL_SIZE]
    Py_ssize_t next_uniform
    Py_ssize_t next_gaussian
    bint is_short


cdef inline double as_double(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t as_bits(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    # The finaliser of SplitMix64.
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline void open_stream(Stream* stream, const uint64_t* key, uint64_t block) noexcept nogil:
    # `key` is three words from a SeedSequence.
    cdef uint64_t discarded[12 * N_LANES]
    cdef uint64_t salt
    cdef Py_ssize_t lane
    for lane in range(<Py_ssize_t>N_LANES):
        salt = scramble(block * N_LANES + lane)
        stream.lanes.a[lane] = scramble(key[0] ^ salt)
        stream.lanes.b[lane] = scramble(key[1] ^ salt)
        stream.lanes.c[lane] = scramble(key[2] ^ salt)
    stream.lanes.counter = 1
    fill_words(&stream.lanes, discarded, 12)
    stream.next_uniform = stream.next_gaussian = POOL_SIZE
    stream.is_short = False


cdef inline void open_short_stream(
    Stream* stream, const uint64_t* key, uint64_t block
) noexcept nogil:
    # For a block of which a row or two is wanted. It fills only the ends of the pools.
    open_stream(stream, key, block)
    stream.is_short = True


cdef inline double unit(uint64_t word) noexcept nogil:
    # Uniform on [0, 1), from the top 52 bits.
    return as_double((word >> 12) | 0x3FF0000000000000ULL) - 1.0


cdef inline double log_unit(double u) noexcept nogil:
    # ln u for u in (0, 1], as e ln 2 + 2 atanh((m - 1) / (m + 1)) with m within sqrt(2) of 1.
    cdef uint64_t shifted = as_bits(u) + 0x00095F619980C433ULL
    cdef double e = as_double((shifted >> 52) | 0x4330000000000000ULL) - 4503599627371519.0
    cdef double m = as_double((shifted & 0x000FFFFFFFFFFFFFULL) + 0x3FE6A09E667F3BCDULL)
    cdef double s = (m - 1.0) / (m + 1.0)
    cdef double z = s * s
    cdef double series = 2.0 / 11 + z * (2.0 / 13 + z * (2.0 / 15 + z * (2.0 / 17)))
    series = 2.0 + z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9 + z * series))))
    return e * 0.6931471805599453 + s * series


cdef inline void make_gaussians(Stream* stream, Py_ssize_t n) noexcept nogil:
    # Box-Muller. The angle is drawn within 45 degrees of an axis, where short Taylor series are
    # exact to 1e-13, and two spare bits pick the axis.
    cdef uint64_t words[POOL_SIZE]
    cdef uint64_t word, x, y, swap
    cdef double radius, angle, z, sine, cosine
    cdef Py_ssize_t i, half = n // 2
    cdef double* out = &stream.gaussians[POOL_SIZE - n]
    fill_words(&stream.lanes, words, n // N_LANES)
    # Two short loops, since a processor overlaps more of their turns than of one long loop's.
    for i in range(half):
        out[i] = -2.0 * log_unit(1.0 - unit(words[i]))
    for i in range(half):
        radius, word = sqrt(out[i]), words[half + i]
        angle = (unit(word) - 0.5) * 1.5707963267948966
        z = angle * angle
        sine = 1.0 / 362880 + z * (-1.0 / 39916800 + z * (1.0 / 6227020800.0))
        sine = angle * (1.0 + z * (-1.0 / 6 + z * (1.0 / 120 + z * (-1.0 / 5040 + z * sine))))
        cosine = 1.0 / 40320 + z * (-1.0 / 3628800 + z * (1.0 / 479001600 - z * 1.147e-11))
        cosine = 1.0 + z * (-0.5 + z * (1.0 / 24 + z * (-1.0 / 720 + z * cosine)))
        x, y = as_bits(radius * cosine) ^ (word << 63), as_bits(radius * sine)
        swap = (x ^ y) & (0 - ((word >> 1) & 1))
        out[i], out[half + i] = as_double(x ^ swap), as_double(y ^ swap)
    stream.next_gaussian = POOL_SIZE - n


cdef inline void refill_gaussians(Stream* stream) noexcept nogil:
    if stream.is_short:
        make_gaussians(stream, FEW_GAUSSIANS)
    else:
        make_gaussians(stream, POOL_SIZE)


cdef inline void refill_uniforms(Stream* stream) noexcept nogil:
    cdef uint64_t words[POOL_SIZE]
    cdef Py_ssize_t i, n = FEW_UNIFORMS if stream.is_short else POOL_SIZE
    fill_words(&stream.lanes, words, n // N_LANES)
    stream.next_uniform = POOL_SIZE - n
    for i in range(n):
        stream.uniforms[POOL_SIZE - n + i] = unit(words[i])


cdef inline double uniform(Stream* stream) noexcept nogil:
    # The next number on [0, 1).
    if stream.next_uniform == POOL_SIZE:
        refill_uniforms(stream)
    stream.next_uniform += 1
    return stream.uniforms[stream.next_uniform - 1]


cdef inline void gaussians(Stream* stream, double* out, Py_ssize_t n) noexcept nogil:
    # The next n standard normal numbers. Their tails end at 8.5 deviations.
    cdef Py_ssize_t n_taken
    while n > 0:
        if stream.next_gaussian == POOL_SIZE:
            refill_gaussians(stream)
        n_taken = min(n, POOL_SIZE - stream.next_gaussian)
        memcpy(out, &stream.gaussians[stream.next_gaussian], n_taken * sizeof(double))
        stream.next_gaussian += n_taken
        out += n_taken
        n -= n_taken


cdef inline const double* lend_gaussians(
    Stream* stream, double* spare, Py_ssize_t n
) noexcept nogil:
    # As `gaussians`, valid until the next call. Only a run that straddles two pools is copied.
    if stream.next_gaussian == POOL_SIZE:
        refill_gaussians(stream)
    if n > POOL_SIZE - stream.next_gaussian:
        gaussians(stream, spare, n)
        return spare
    stream.next_gaussian += n
    return &stream.gaussians[stream.next_gaussian - n]
