# Half-stored symmetric matrices. `symmetric.h` describes their tiles, and has the loops.

cdef extern from "symmetric.h" nogil:
    enum:
        PANEL_ROWS

    void update_and_multiply(
        const double* source, double* target, Py_ssize_t n_bands, const double* v, double sign,
        const double* x, double* out,
    )
    void put_in_panel(double* panel, Py_ssize_t k, const double* x, Py_ssize_t n, double scale)
    void add_squares(
        double* matrix, Py_ssize_t n_bands, const double* panel, Py_ssize_t n_rows, double sign
    )


cdef inline Py_ssize_t count_bands(Py_ssize_t size) noexcept nogil:
    return (size + 7) >> 3


cdef inline Py_ssize_t count_entries(Py_ssize_t size) noexcept nogil:
    return 32 * count_bands(size) * (count_bands(size) + 1)


cdef inline Py_ssize_t place(Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    # Where the entry in row i and column j is stored, or else its mirror image.
    if j >> 3 > i >> 3:
        i, j = j, i
    return count_entries(i & ~7) + 64 * (j >> 3) + 8 * (i & 7) + (j & 7)
