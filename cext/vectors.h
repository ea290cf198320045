/* The widest vector of doubles that a build has, for loops that compilers vectorise badly.
 *
 * Lanes never meet but in `fold_rows`, which adds in the order of dot.h. So the width of a vector
 * changes no bit of a result.
 */
#ifndef COTRAIN_VECTORS_H
#define COTRAIN_VECTORS_H

#include <stddef.h>
#include <string.h>

#include "dot.h"

#if !defined(__GNUC__)
typedef double Vector;
#elif defined(__AVX512F__)
typedef double Vector __attribute__((vector_size(64), aligned(8), may_alias));
#elif defined(__AVX2__)
typedef double Vector __attribute__((vector_size(32), aligned(8), may_alias));
#else
typedef double Vector __attribute__((vector_size(16), aligned(8), may_alias));
#endif

/* Eight doubles are PARTS vectors of WIDTH. */
enum { WIDTH = sizeof(Vector) / sizeof(double), PARTS = 8 / WIDTH };

#define AT(pointer) (*(Vector *)(pointer))
#define EACH(i, n) for (int i = 0; i < (n); i++)

/* Lane r of the result is the total of the eight sums of row r. */
static inline Vector fold_rows(Vector sums[WIDTH][PARTS]) {
#if defined(__GNUC__) && defined(__AVX512F__)
#define ADD_PICKS(a, b, left, right) \
    _mm512_add_pd(_mm512_shuffle_f64x2(a, b, left), _mm512_shuffle_f64x2(a, b, right))
    __m512d twos[2];
    EACH(r, 2) {
        __m512d early = ADD_PICKS(sums[r][0], sums[r + 2][0], 0x44, 0xEE);
        __m512d late = ADD_PICKS(sums[r + 4][0], sums[r + 6][0], 0x44, 0xEE);
        twos[r] = ADD_PICKS(early, late, 0x88, 0xDD);
    }
    return _mm512_unpacklo_pd(twos[0], twos[1]) + _mm512_unpackhi_pd(twos[0], twos[1]);
#elif defined(__GNUC__) && defined(__AVX2__)
    __m256d twos[2];
    EACH(r, 2) {
        __m256d a = sums[r][0] + sums[r][1], b = sums[r + 2][0] + sums[r + 2][1];
        twos[r] = _mm256_permute2f128_pd(a, b, 0x20) + _mm256_permute2f128_pd(a, b, 0x31);
    }
    return _mm256_hadd_pd(twos[0], twos[1]);
#else
    double totals[WIDTH], s[8];
    EACH(r, WIDTH) {
        memcpy(s, sums[r], sizeof s);
        totals[r] = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    }
    return AT(totals);
#endif
}

#endif
