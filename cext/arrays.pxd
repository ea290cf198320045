# How a kernel gets from Python objects to pointers.
#
# A kernel is a `def` wrapper round a pointer-only loop that runs without the GIL. The loop trusts
# its arguments; the wrapper earns that trust by unpacking each array through this file, which
# costs a few nanoseconds where a typed memoryview costs a hundred. Users' mistakes are explained
# in Python, so an error from here means a bug or a forged model file.

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy


cdef enum Layout:
    DENSE_DOUBLE
    DENSE_FLOAT
    CSR_DOUBLE
    CSR_FLOAT


cdef struct Rows:
    # One view of consecutive examples. The pointers are borrowed from the caller's arrays.
    Layout layout
    Py_ssize_t n_rows
    Py_ssize_t n_features
    const char* data
    Py_ssize_t stride       # dense: bytes from one row to the next
    const void* indices     # CSR: not yet known to be in range; a loop checks each one it uses
    const void* indptr      # CSR: read it through `csr_span`
    bint wide_indices       # CSR: indices and indptr are int64, not int32
    Py_ssize_t n_stored     # CSR: length of data and indices


cdef inline bint holds(cnp.ndarray array, int type_number) noexcept:
    # True for aligned elements of this type in the machine's byte order.
    return (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), type_number)
        and cnp.PyArray_ISBEHAVED_RO(array)
    )


cdef inline const void* readable(object array, int type_number, Py_ssize_t size) except? NULL:
    # The elements of a C-contiguous array of exactly this type and size.
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    if not (holds(checked, type_number) and cnp.PyArray_IS_C_CONTIGUOUS(checked)):
        raise TypeError("a kernel was given an array of the wrong type or layout")
    if cnp.PyArray_SIZE(checked) != size:
        raise ValueError("a kernel was given an array of the wrong size")
    return cnp.PyArray_DATA(checked)


cdef inline void* writable(object array, int type_number, Py_ssize_t size) except? NULL:
    cdef const void* data = readable(array, type_number, size)
    if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>array):
        raise ValueError("a kernel was asked to write to a read-only array")
    return <void*>data


cdef inline cnp.ndarray new_vector(cnp.npy_intp size, int type_number):
    return cnp.PyArray_EMPTY(1, &size, type_number, 0)


cdef inline double* numbers(cnp.ndarray array) noexcept:
    # The elements of a float64 array that the kernel has made itself.
    return <double*>cnp.PyArray_DATA(array)


cdef inline cnp.ndarray new_aligned(cnp.npy_intp size):
    # A float64 vector that starts on a cache line, so that no vector load straddles two.
    cdef cnp.ndarray whole = new_vector(size + 7, cnp.NPY_FLOAT64)
    cdef double* start = numbers(whole) + (-<size_t>numbers(whole) & 63) // sizeof(double)
    cdef cnp.ndarray aligned = cnp.PyArray_SimpleNewFromData(1, &size, cnp.NPY_FLOAT64, start)
    cnp.set_array_base(aligned, whole)
    return aligned


cdef inline cnp.ndarray copy_vector(const void* values, Py_ssize_t size):
    copy = new_aligned(size)
    memcpy(numbers(copy), values, size * sizeof(double))
    return copy


cdef inline int unpack_rows(object source, Rows* rows) except -1:
    # `source` is what `cotrain._data.rows.as_floats` returns: a 2-D array or a `Csr`.
    cdef cnp.ndarray dense
    cdef int value_type, index_type
    if cnp.PyArray_Check(source):
        dense = <cnp.ndarray>source
        if cnp.PyArray_NDIM(dense) != 2:
            raise TypeError("a kernel was given rows that are not two-dimensional")
        rows.n_rows, rows.n_features = cnp.PyArray_DIM(dense, 0), cnp.PyArray_DIM(dense, 1)
        rows.layout = DENSE_DOUBLE if holds(dense, cnp.NPY_FLOAT64) else DENSE_FLOAT
        if (rows.layout == DENSE_FLOAT and not holds(dense, cnp.NPY_FLOAT32)) or (
            rows.n_rows > 0
            and rows.n_features > 1
            and cnp.PyArray_STRIDE(dense, 1) != cnp.PyArray_ITEMSIZE(dense)
        ):
            raise TypeError("a kernel was given rows of the wrong type or layout")
        rows.data, rows.stride = cnp.PyArray_BYTES(dense), cnp.PyArray_STRIDE(dense, 0)
        return 0

    data, indices, indptr = source.data, source.indices, source.indptr
    rows.n_rows, rows.n_features, rows.n_stored = len(indptr) - 1, source.n_features, len(data)
    if rows.n_rows < 0 or rows.n_features < 0:
        raise ValueError("a kernel was given a CSR matrix of negative size")
    rows.layout = CSR_DOUBLE if holds(<cnp.ndarray?>data, cnp.NPY_FLOAT64) else CSR_FLOAT
    rows.wide_indices = holds(<cnp.ndarray?>indices, cnp.NPY_INT64)
    value_type = cnp.NPY_FLOAT64 if rows.layout == CSR_DOUBLE else cnp.NPY_FLOAT32
    index_type = cnp.NPY_INT64 if rows.wide_indices else cnp.NPY_INT32
    rows.data = <const char*>readable(data, value_type, rows.n_stored)
    rows.indices = readable(indices, index_type, rows.n_stored)
    rows.indptr = readable(indptr, index_type, rows.n_rows + 1)
    return 0


cdef inline Py_ssize_t csr_entry(const Rows* rows, const void* array, Py_ssize_t k) noexcept nogil:
    # Entry k of `rows.indices` or `rows.indptr`.
    return (<const int64_t*>array)[k] if rows.wide_indices else (<const int32_t*>array)[k]


cdef inline bint csr_span(
    const Rows* rows, Py_ssize_t i, Py_ssize_t* first, Py_ssize_t* stop
) noexcept nogil:
    # Where row i is stored. False if indptr points outside the arrays.
    first[0], stop[0] = csr_entry(rows, rows.indptr, i), csr_entry(rows, rows.indptr, i + 1)
    return 0 <= first[0] <= stop[0] <= rows.n_stored
