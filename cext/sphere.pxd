# Points of the unit sphere that lie beyond a margin, on one side of a target halfspace.
# `kernels._python.sampling` is the Python reference.

cimport numpy as cnp
from libc.math cimport copysign, fabs, pow, sqrt

from arrays cimport readable
from dot cimport dot_in_cache
from streams cimport Stream, lend_gaussians, uniform


cdef struct Sphere:
    const double* target
    Py_ssize_t dim
    double margin


cdef inline Sphere unpack_sphere(target, double margin) except *:
    cdef Py_ssize_t dim = len(target)
    cdef const double* unit = <const double*>readable(target, cnp.NPY_FLOAT64, dim)
    if not (dim >= 2 and 0 <= margin < 1 and fabs(dot_in_cache(unit, unit, dim) - 1) < 1e-9):
        raise ValueError("a sampler needs a unit target and a margin below 1, or it never ends")
    return Sphere(unit, dim, margin)


cdef inline double draw_height(Stream* stream, Sphere sphere) noexcept nogil:
    cdef double height, spread = 1.0 - sphere.margin * sphere.margin
    while True:
        height = sqrt(1.0 - spread * pow(uniform(stream), 2.0 / (sphere.dim - 1)))
        if uniform(stream) * height < sphere.margin:
            return height


cdef inline void draw_point(Stream* stream, Sphere sphere, double label, double* x) noexcept nogil:
    cdef double along, squared, across, height, scale, shift
    cdef const double* g
    cdef Py_ssize_t j
    while True:
        g = lend_gaussians(stream, x, sphere.dim)
        along = dot_in_cache(g, sphere.target, sphere.dim)
        squared = dot_in_cache(g, g, sphere.dim)
        if sphere.margin * sphere.margin * sphere.dim < 1.0:
            if along * along > (sphere.margin * sphere.margin + 1e-28) * squared:
                scale = copysign(1.0, along) * label / sqrt(squared)
                for j in range(sphere.dim):
                    x[j] = scale * g[j]
                return
        else:
            across = squared - along * along
            if across > 1e-4 * squared:
                height = draw_height(stream, sphere)
                scale = sqrt((1.0 - height * height) / across)
                shift = label * height - scale * along
                for j in range(sphere.dim):
                    x[j] = scale * g[j] + shift * sphere.target[j]
                return
