/* The products of one vector of weights with the 32 columns of a tile, each added in plain order.
 *
 * This is C because compilers keep the 32 sums in memory unless they are written as vectors.
 */
#ifndef COTRAIN_TILE_H
#define COTRAIN_TILE_H

#include "vectors.h"

#define TILE 32

static inline void multiply(const double *weights, const double *tile, ptrdiff_t n, double *out) {
    enum { N_SUMS = TILE * sizeof(double) / sizeof(Vector) };
    Vector sums[N_SUMS] = {0};
    for (ptrdiff_t j = 0; j < n; j++)
        for (int k = 0; k < N_SUMS; k++)
            sums[k] += weights[j] * ((const Vector *)(tile + j * TILE))[k];
    for (int k = 0; k < N_SUMS; k++) ((Vector *)out)[k] = sums[k];
}

#endif
