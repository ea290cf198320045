# Sets as arrays of 64-bit words.

from libc.stdint cimport uint64_t


cdef inline uint64_t popcount(uint64_t word) noexcept nogil:
    # Compilers know this idiom, and emit one instruction where the build has it.
    word = word - ((word >> 1) & 0x5555555555555555ULL)
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56
