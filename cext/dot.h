/* The dense dot product of a float or double row with double weights.
 *
 * Every build adds in one order, so all give the same bits: eight partial sums, folded by halves,
 * then the tail in sequence. Floats are widened first, so a row scores the same in either type.
 * This is C because compilers vectorise the eight sums well on some targets and badly on others.
 */
#ifndef COTRAIN_DOT_H
#define COTRAIN_DOT_H

#include <stddef.h>
#include <stdint.h>

/* Hints that never fault, so the offset, in bytes, may lie outside the array. `prefetch_far` stops
 * at the second-level cache, which can have more lines on their way. The non-temporal hint is of
 * no use: on Intel's servers it makes a scan three times as slow.
 */
#if defined(__GNUC__)
#define FETCH(array, offset, locality) \
    __builtin_prefetch((const void *)((uintptr_t)(array) + (offset)), 0, locality)
#else
#define FETCH(array, offset, locality) ((void)0)
#endif
#define prefetch(array, offset) FETCH(array, offset, 3)
#define prefetch_far(array, offset) FETCH(array, offset, 2)

/* The processor's own prefetcher stops at the end of each page, so later rows are asked for. */
#define EACH_EIGHT for (; j + 8 <= n; prefetch(x + j, 1024), prefetch_far(x + j, 8192), j += 8)

#if defined(__AVX2__)
#include <immintrin.h>

static inline double fold4(__m256d sums) {
    __m128d half = _mm_add_pd(_mm256_castpd256_pd128(sums), _mm256_extractf128_pd(sums, 1));
    return _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)));
}
#endif

#if defined(__AVX512F__)
#define LOAD_double(x) _mm512_loadu_pd(x)
#define LOAD_float(x) _mm512_cvtps_pd(_mm256_loadu_ps(x))
#define SUM_BY_EIGHTS(real)                                                                      \
    __m512d sums = _mm512_setzero_pd();                                                          \
    EACH_EIGHT                                                                                   \
        sums = _mm512_add_pd(sums, _mm512_mul_pd(LOAD_##real(x + j), LOAD_double(w + j)));       \
    total = fold4(_mm256_add_pd(_mm512_castpd512_pd256(sums), _mm512_extractf64x4_pd(sums, 1)));

#elif defined(__AVX2__)
#define LOAD_double(x) _mm256_loadu_pd(x)
#define LOAD_float(x) _mm256_cvtps_pd(_mm_loadu_ps(x))
#define SUM_BY_EIGHTS(real)                                                                      \
    __m256d low = _mm256_setzero_pd(), high = low;                                               \
    EACH_EIGHT {                                                                                 \
        low = _mm256_add_pd(low, _mm256_mul_pd(LOAD_##real(x + j), LOAD_double(w + j)));         \
        high = _mm256_add_pd(high, _mm256_mul_pd(LOAD_##real(x + j + 4), LOAD_double(w + j + 4))); \
    }                                                                                            \
    total = fold4(_mm256_add_pd(low, high));

#else
#define SUM_BY_EIGHTS(real)                                                                      \
    double s[8] = {0};                                                                           \
    EACH_EIGHT                                                                                   \
        for (int lane = 0; lane < 8; lane++) s[lane] += x[j + lane] * w[j + lane];               \
    total = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
#endif

#define DEFINE_DOT(real)                                                                         \
    static inline double dot_##real(const real *x, const double *w, ptrdiff_t n) {               \
        ptrdiff_t j = 0;                                                                         \
        double total;                                                                            \
        SUM_BY_EIGHTS(real)                                                                      \
        for (; j < n; j++) total += x[j] * w[j];                                                 \
        return total;                                                                            \
    }

DEFINE_DOT(double)
DEFINE_DOT(float)

#endif
