/* A slice holds one bit for each of 512 rows. This is C because compilers keep eight words in
 * memory unless they are written as vectors.
 */
#ifndef COTRAIN_SLICES_H
#define COTRAIN_SLICES_H

#include "lanes.h"
#include "vectors.h"

#if defined(__GNUC__)
typedef uint64_t Words __attribute__((vector_size(sizeof(Vector)), aligned(8), may_alias));
#else
typedef uint64_t Words;
#endif

typedef struct {
    Words parts[PARTS];
} Slice;

#define SLICE_OF(expression)                     \
    Slice result;                                \
    EACH(p, PARTS) result.parts[p] = expression; \
    return result

/* No row for 0, and every row for 1. */
static inline Slice all_if(uint64_t bit) { SLICE_OF((Words){0} - bit); }
static inline Slice both(Slice a, Slice b) { SLICE_OF(a.parts[p] & b.parts[p]); }
static inline Slice either(Slice a, Slice b) { SLICE_OF(a.parts[p] | b.parts[p]); }
static inline Slice differ(Slice a, Slice b) { SLICE_OF(a.parts[p] ^ b.parts[p]); }

static inline uint64_t word_of(Slice a, int k) {
    uint64_t words[8];
    memcpy(words, &a, sizeof a);
    return words[k];
}

static inline int any_row(Slice a) {
#if defined(__GNUC__) && defined(__AVX512F__)
    return _mm512_test_epi64_mask((__m512i)a.parts[0], (__m512i)a.parts[0]) != 0;
#else
    uint64_t seen = 0;
    EACH(k, 8) seen |= word_of(a, k);
    return seen != 0;
#endif
}

/* Keeps each of the rows with this chance: see `toss` in `kernels._python.slices`. */
static inline Slice toss(Lanes *lanes, double chance, Slice rows) {
    if (chance >= 1) return rows;
    Slice kept = all_if(0);
    uint64_t digits = chance > 0 ? (uint64_t)(chance * 18446744073709551616.0) : 0;
    while (digits && any_row(rows)) {
        uint64_t counter = lanes->counter;
        EACH(p, PARTS) {
            /* Four steps of `fill_words`, whose words stay in registers. */
            Words *state[3] = {(Words *)lanes->a + p, (Words *)lanes->b + p, (Words *)lanes->c + p};
            Words a = *state[0], b = *state[1], c = *state[2];
            EACH(k, 4) {
                Words coins = a + b + (counter + k), heads = rows.parts[p] & coins;
                a = b ^ (b >> 11), b = c + (c << 3), c = ((c << 24) | (c >> 40)) + coins;
                kept.parts[p] |= heads & (0 - (digits << k >> 63));
                rows.parts[p] ^= heads;
            }
            *state[0] = a, *state[1] = b, *state[2] = c;
        }
        lanes->counter = counter + 4, digits <<= 4;
    }
    return kept;
}

#endif
