/* Eight SFC64 generators in step. This is C for the sake of one pragma: left alone, GCC unrolls the
 * loop over the lanes before it looks for vectors, and then finds none.
 */
#ifndef COTRAIN_LANES_H
#define COTRAIN_LANES_H

#include <stddef.h>
#include <stdint.h>

enum { N_LANES = 8 };

typedef struct {
    uint64_t a[N_LANES], b[N_LANES], c[N_LANES], counter;
} Lanes;

static inline void fill_words(Lanes *source, uint64_t *words, ptrdiff_t n_steps) {
    Lanes lanes = *source; /* a local copy cannot alias `words`, so it stays in registers */
    for (ptrdiff_t step = 0; step < n_steps; step++, lanes.counter++) {
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX2__)
#pragma GCC unroll 1
#endif
        for (int lane = 0; lane < N_LANES; lane++) {
            uint64_t b = lanes.b[lane], c = lanes.c[lane];
            uint64_t word = lanes.a[lane] + b + lanes.counter;
            lanes.a[lane] = b ^ (b >> 11);
            lanes.b[lane] = c + (c << 3);
            lanes.c[lane] = ((c << 24) | (c >> 40)) + word;
            words[step * N_LANES + lane] = word;
        }
    }
    *source = lanes;
}

#endif
