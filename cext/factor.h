/* The loops of `factor.pxd` that take eight rows at a time. */
#ifndef COTRAIN_FACTOR_H
#define COTRAIN_FACTOR_H

#include "vectors.h"

/* out = rows @ x, each row with the bits of `dot_in_cache`. */
static inline void dot_rows(
    const double *rows, ptrdiff_t n_rows, ptrdiff_t stride, const double *x, ptrdiff_t n,
    double *__restrict out
) {
    for (; n_rows >= WIDTH; n_rows -= WIDTH, rows += WIDTH * stride, out += WIDTH) {
        Vector sums[WIDTH][PARTS] = {0};
        ptrdiff_t j = 0;
        for (; j + 8 <= n; j += 8)
            EACH(r, WIDTH) EACH(p, PARTS)
                sums[r][p] += AT(rows + r * stride + j + WIDTH * p) * AT(x + j + WIDTH * p);
        AT(out) = fold_rows(sums);
        for (; j < n; j++) EACH(r, WIDTH) out[r] += rows[r * stride + j] * x[j];
    }
    EACH(r, n_rows) out[r] = dot_in_cache(rows + r * stride, x, n);
}

/* y += a @ rows, for a count of rows that is a constant at each call. */
static inline void add_few_rows(
    double *__restrict y, const double *a, const double *rows, int n_rows, ptrdiff_t stride,
    ptrdiff_t n
) {
    double shares[8];
    ptrdiff_t j = 0;
    EACH(r, n_rows) shares[r] = a[r];
    for (; j + WIDTH <= n; j += WIDTH) {
        Vector sum = AT(y + j);
        EACH(r, n_rows) sum += shares[r] * AT(rows + r * stride + j);
        AT(y + j) = sum;
    }
    for (; j < n; j++) EACH(r, n_rows) y[j] += shares[r] * rows[r * stride + j];
}

/* y += a @ rows, added in order. */
static inline void add_rows(
    double *y, const double *a, const double *rows, ptrdiff_t n_rows, ptrdiff_t stride, ptrdiff_t n
) {
    for (; n_rows >= 8; n_rows -= 8, a += 8, rows += 8 * stride)
        add_few_rows(y, a, rows, 8, stride, n);
    EACH(r, n_rows) add_few_rows(y, a + r, rows + r * stride, 1, stride, n);
}

/* Substitution within one block on the diagonal. At the constant size 8 it stays in registers. */
static inline void substitute_forwards(const double *block, ptrdiff_t n, double *x, int size) {
    double y[8];
    EACH(j, size) y[j] = x[j];
    EACH(j, size) {
        x[j] = y[j] *= 1.0 / block[j * n + j];
        EACH(k, size) if (k > j) y[k] -= y[j] * block[j * n + k];
    }
}

static inline void substitute_backwards(
    const double *block, ptrdiff_t n, double *x, const double *known, int size
) {
    double y[8];
    EACH(j, size) y[j] = x[j] - known[j];
    for (int j = size - 1; j >= 0; j--) {
        x[j] = y[j] *= 1.0 / block[j * n + j];
        EACH(k, size) if (k < j) y[k] -= y[j] * block[k * n + j];
    }
}

/* x = R^-T x. */
static void solve_transposed(const double *factor, double *x, ptrdiff_t n) {
    ptrdiff_t j = 0;
    for (; j + 8 <= n; j += 8) {
        double negated[8];
        substitute_forwards(factor + j * n + j, n, x + j, 8);
        EACH(k, 8) negated[k] = -x[j + k];
        add_few_rows(x + j + 8, negated, factor + j * n + j + 8, 8, n, n - j - 8);
    }
    substitute_forwards(factor + j * n + j, n, x + j, (int)(n & 7));
}

/* x = R^-1 x. */
static void solve(const double *factor, double *x, ptrdiff_t n) {
    double known[8] = {0};
    ptrdiff_t j = n - (n & 7);
    substitute_backwards(factor + j * n + j, n, x + j, known, (int)(n & 7));
    while ((j -= 8) >= 0) {
        dot_rows(factor + j * n + j + 8, 8, n, x + j + 8, n - j - 8, known);
        substitute_backwards(factor + j * n + j, n, x + j, known, 8);
    }
}

#endif
