/* A symmetric matrix of which only the lower half is stored, in tiles of 8 by 8.
 *
 * The tiles follow each other along each band of eight rows, up to the one on the diagonal, which
 * is stored whole. Vectors are padded with zeros to whole bands. The Python reference is
 * `kernels._python.symmetric`.
 */
#ifndef COTRAIN_SYMMETRIC_H
#define COTRAIN_SYMMETRIC_H

#include "vectors.h"

/* So many rows enter `add_squares` together. */
enum { PANEL_ROWS = 32 };

/* Adds sign v v' to the matrix `source`, writes the result S to `target`, which may be the same,
 * and sets out = S x. Each entry is read once, and serves both its row and its column.
 */
static inline void update_and_multiply(
    const double *source, double *target, ptrdiff_t n_bands, const double *__restrict v,
    double sign, const double *__restrict x, double *__restrict out
) {
    for (ptrdiff_t band = 0; band < n_bands; band++) {
        double signed_v[8];
        Vector own[PARTS];
        EACH(i, 8) signed_v[i] = sign * v[8 * band + i];
        /* WIDTH rows at a time keep eight vectors of sums in registers on any build. */
        EACH(part, PARTS) {
            Vector sums[WIDTH][PARTS] = {0};
            for (ptrdiff_t tile = 0; tile < band; tile++)
                EACH(p, PARTS) {
                    ptrdiff_t j = 8 * tile + WIDTH * p;
                    Vector column = AT(out + j), v_j = AT(v + j), x_j = AT(x + j);
                    EACH(r, WIDTH) {
                        ptrdiff_t i = WIDTH * part + r, at = 64 * tile + 8 * i + WIDTH * p;
                        Vector entries = AT(source + at) + signed_v[i] * v_j;
                        AT(target + at) = entries;
                        sums[r][p] += entries * x_j;
                        column += entries * x[8 * band + i];
                    }
                    AT(out + j) = column;
                }
            own[part] = fold_rows(sums);
        }
        source += 64 * band, target += 64 * band;
        EACH(p, PARTS) {
            EACH(i, 8) {
                ptrdiff_t at = 8 * i + WIDTH * p;
                Vector entries = AT(source + at) + signed_v[i] * AT(v + 8 * band + WIDTH * p);
                AT(target + at) = entries;
                own[p] += entries * x[8 * band + i];
            }
            AT(out + 8 * band + WIDTH * p) = own[p];
        }
        source += 64, target += 64;
    }
}

/* Makes `scale` times x, of n numbers, row k of a panel. A panel holds PANEL_ROWS rows, band by
 * band, so that a tile's two factors are each read in order.
 */
static inline void put_in_panel(
    double *__restrict panel, ptrdiff_t k, const double *__restrict x, ptrdiff_t n, double scale
) {
    for (panel += 8 * k; n >= 8; n -= 8, x += 8, panel += 8 * PANEL_ROWS)
        EACH(p, PARTS) AT(panel + WIDTH * p) = scale * AT(x + WIDTH * p);
    if (n) EACH(j, 8) panel[j] = j < n ? scale * x[j] : 0;
}

/* Adds sign x x' for each of the panel's first rows x, in order. The sign is 1 or -1. */
static inline void add_squares(
    double *matrix, ptrdiff_t n_bands, const double *panel, ptrdiff_t n_rows, double sign
) {
    for (ptrdiff_t band = 0; band < n_bands; band++)
        for (ptrdiff_t tile = 0; tile <= band; tile++, matrix += 64)
            EACH(p, PARTS) {
                const double *left = panel + 8 * PANEL_ROWS * band;
                const double *right = panel + 8 * PANEL_ROWS * tile + WIDTH * p;
                Vector sums[8];
                EACH(i, 8) sums[i] = AT(matrix + 8 * i + WIDTH * p);
                for (ptrdiff_t k = 0; k < n_rows; k++) {
                    Vector x_j = sign * AT(right + 8 * k);
                    EACH(i, 8) sums[i] += left[8 * k + i] * x_j;
                }
                EACH(i, 8) AT(matrix + 8 * i + WIDTH * p) = sums[i];
            }
}

#endif
