"""Samplers: uniform and normal numbers, and two views of points on a sphere.

The contract of each function is in its Python reference, `cotrain.kernels._python.sampling`.
"""

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from arrays cimport readable, writable
from sphere cimport Sphere, draw_point, unpack_sphere
from streams cimport Stream, gaussians, open_stream, uniform

cnp.import_array()


def fill_uniform(key, uint64_t block, cnp.ndarray out not None):
    cdef Stream stream
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(out)
    cdef double* values = <double*>writable(out, cnp.NPY_FLOAT64, size)
    open_stream(&stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), block)
    with nogil:
        for i in range(size):
            values[i] = uniform(&stream)


def fill_gaussian(key, uint64_t block, cnp.ndarray out not None):
    cdef Stream stream
    cdef Py_ssize_t size = cnp.PyArray_SIZE(out)
    cdef double* values = <double*>writable(out, cnp.NPY_FLOAT64, size)
    open_stream(&stream, <const uint64_t*>readable(key, cnp.NPY_UINT64, 3), block)
    with nogil:
        gaussians(&stream, values, size)


def fill_halfspaces(
    key, uint64_t block, target, double margin, double positive_rate, double independence,
    rows1, rows2, labels, Py_ssize_t block_length=0,
):
    cdef Stream stream
    cdef Py_ssize_t i, n_rows = len(labels), dim = len(target)
    cdef Sphere sphere = unpack_sphere(target, margin)
    cdef double* x1 = <double*>writable(rows1, cnp.NPY_FLOAT64, n_rows * dim)
    cdef double* x2 = <double*>writable(rows2, cnp.NPY_FLOAT64, n_rows * dim)
    cdef signed char* y = <signed char*>writable(labels, cnp.NPY_INT8, n_rows)
    cdef const uint64_t* words = <const uint64_t*>readable(key, cnp.NPY_UINT64, 3)
    cdef Py_ssize_t block_end = 0
    with nogil:
        for i in range(n_rows):
            if i == block_end:
                open_stream(&stream, words, block)
                block, block_end = block + 1, i + block_length
            y[i] = 2 * (uniform(&stream) < positive_rate) - 1
            draw_point(&stream, sphere, y[i], x1 + i * dim)
            if uniform(&stream) < independence:
                draw_point(&stream, sphere, y[i], x2 + i * dim)
            else:
                memcpy(x2 + i * dim, x1 + i * dim, dim * sizeof(double))
