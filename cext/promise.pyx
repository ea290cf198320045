"""The pass over every value that the check of a promise makes before its products.

The contract is in the Python reference, `cotrain.kernels._python.promise`.
"""

cimport numpy as cnp

from arrays cimport new_vector, readable

cnp.import_array()


def standardise(rows, centre, factor, float limit):
    cdef Py_ssize_t i, j, n_rows = len(rows), width = len(centre)
    cdef const double* x = <const double*>readable(rows, cnp.NPY_FLOAT64, n_rows * width)
    cdef const double* shift = <const double*>readable(centre, cnp.NPY_FLOAT64, width)
    cdef const double* stretch = <const double*>readable(factor, cnp.NPY_FLOAT64, width)
    cdef cnp.ndarray scaled = new_vector(n_rows * width, cnp.NPY_FLOAT32)
    cdef float* out = <float*>cnp.PyArray_DATA(scaled)
    cdef float z
    with nogil:
        for i in range(n_rows):
            for j in range(width):
                z = <float>((x[i * width + j] - shift[j]) * stretch[j])
                z = z if z < limit else limit
                out[i * width + j] = z if z > -limit else -limit
    return scaled.reshape(n_rows, width)
