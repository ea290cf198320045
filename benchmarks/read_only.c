/* The physical limit of a scan: read every byte of both views, and do nothing with it. */
#include <stddef.h>
#include <stdint.h>

uint64_t read_only(const uint64_t *first, const uint64_t *second, size_t n_words) {
    uint64_t seen = 0;
    for (size_t i = 0; i < n_words; i++) seen |= first[i] | second[i];
    return seen;
}
