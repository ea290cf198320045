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

/* For rows that come from memory, later ones are asked for: the processor's own prefetcher stops
 * at the end of each page. For rows in the cache that is wasted work. A scan cannot tell, since a
 * small chunk may be a slice of a large array, and one hint a page ahead serves both cases.
 * AMD's processors keep up by themselves, and that hint costs them a third of their speed, so
 * there it names the line that is being read.
 */
#if defined(__GNUC__) && defined(__AVX2__)
#define PAGE_AHEAD (__builtin_cpu_is("amd") ? 0 : 4096)
#else
#define PAGE_AHEAD 4096
#endif
#define FROM_ANYWHERE for (; j + 8 <= n; prefetch(x + j, PAGE_AHEAD), j += 8)
#define FROM_MEMORY for (; j + 8 <= n; prefetch(x + j, 1024), prefetch_far(x + j, 8192), j += 8)
#define FROM_CACHE for (; j + 8 <= n; j += 8)

/* SUM_BY_EIGHTS leaves the eight sums, folded once, in `four`. */
#if defined(__AVX2__)
#include <immintrin.h>

static inline double fold4(__m256d sums) {
    __m128d half = _mm_add_pd(_mm256_castpd256_pd128(sums), _mm256_extractf128_pd(sums, 1));
    return _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)));
}
#elif defined(__aarch64__) && defined(__GNUC__)
#define COTRAIN_NEON
#include <arm_neon.h>

#define fold4(sums) vaddvq_f64(vaddq_f64(sums.val[0], sums.val[1]))
#else
#define fold4(sums) ((sums[0] + sums[2]) + (sums[1] + sums[3]))
#endif

#if defined(__AVX512F__)
#define LOAD_double(x) _mm512_loadu_pd(x)
#define LOAD_float(x) _mm512_cvtps_pd(_mm256_loadu_ps(x))
#define SUM_BY_EIGHTS(real, EACH_EIGHT)                                                          \
    __m512d sums = _mm512_setzero_pd();                                                          \
    EACH_EIGHT                                                                                   \
        sums = _mm512_add_pd(sums, _mm512_mul_pd(LOAD_##real(x + j), LOAD_double(w + j)));       \
    __m256d four = _mm256_add_pd(_mm512_castpd512_pd256(sums), _mm512_extractf64x4_pd(sums, 1));

#elif defined(__AVX2__)
#define LOAD_double(x) _mm256_loadu_pd(x)
#define LOAD_float(x) _mm256_cvtps_pd(_mm_loadu_ps(x))
#define SUM_BY_EIGHTS(real, EACH_EIGHT)                                                          \
    __m256d low = _mm256_setzero_pd(), high = low;                                               \
    EACH_EIGHT {                                                                                 \
        low = _mm256_add_pd(low, _mm256_mul_pd(LOAD_##real(x + j), LOAD_double(w + j)));         \
        high = _mm256_add_pd(high, _mm256_mul_pd(LOAD_##real(x + j + 4), LOAD_double(w + j + 4))); \
    }                                                                                            \
    __m256d four = _mm256_add_pd(low, high);

#elif defined(COTRAIN_NEON)
#define LOAD_double(x) vld1q_f64(x)
#define LOAD_float(x) vcvt_f64_f32(vld1_f32(x))
#define SUM_BY_EIGHTS(real, EACH_EIGHT)                                                          \
    float64x2_t s[4] = {0};                                                                      \
    EACH_EIGHT                                                                                   \
        for (int k = 0; k < 4; k++)                                                              \
            s[k] += vmulq_f64(LOAD_##real(x + j + 2 * k), LOAD_double(w + j + 2 * k));           \
    float64x2x2_t four = {{vaddq_f64(s[0], s[2]), vaddq_f64(s[1], s[3])}};

#else
#define SUM_BY_EIGHTS(real, EACH_EIGHT)                                                          \
    double s[8] = {0};                                                                           \
    EACH_EIGHT                                                                                   \
        for (int lane = 0; lane < 8; lane++) s[lane] += x[j + lane] * w[j + lane];               \
    double four[4] = {s[0] + s[4], s[1] + s[5], s[2] + s[6], s[3] + s[7]};
#endif

#define DEFINE_DOT(name, real, EACH_EIGHT)                                                       \
    static inline double name(const real *x, const double *w, ptrdiff_t n) {                     \
        ptrdiff_t j = 0;                                                                         \
        SUM_BY_EIGHTS(real, EACH_EIGHT)                                                          \
        double total = fold4(four);                                                              \
        for (; j < n; j++) total += x[j] * w[j];                                                 \
        return total;                                                                            \
    }

DEFINE_DOT(dot_double, double, FROM_MEMORY)
DEFINE_DOT(dot_float, float, FROM_MEMORY)
DEFINE_DOT(dot_in_cache, double, FROM_CACHE)

#endif
