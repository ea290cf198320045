# A dense view of one number per row, float32 or float64, with any stride.

from arrays cimport DENSE_DOUBLE, DENSE_FLOAT, Rows, unpack_rows


cdef struct Column:
    const char* data
    Py_ssize_t stride
    Py_ssize_t n_rows
    bint doubles


cdef inline int unpack_column(object source, Column* column) except -1:
    cdef Rows rows
    unpack_rows(source, &rows)
    if rows.n_features != 1 or rows.layout not in (DENSE_DOUBLE, DENSE_FLOAT):
        raise TypeError("a kernel was given rows that are not one dense column")
    column[0] = Column(rows.data, rows.stride, rows.n_rows, rows.layout == DENSE_DOUBLE)
    return 0


cdef inline double value_at(const Column* column, Py_ssize_t i) noexcept nogil:
    cdef const char* address = column.data + i * column.stride
    return (<const double*>address)[0] if column.doubles else (<const float*>address)[0]


cdef inline Py_ssize_t count_up_to(const double* values, Py_ssize_t n, double x) noexcept nogil:
    # How many of the sorted values are at or below x. No branch depends on them.
    cdef Py_ssize_t half, first = 0
    if n == 0:
        return 0
    while n > 1:
        half = n >> 1
        first += half * (values[first + half - 1] <= x)
        n -= half
    return first + (values[first] <= x)
