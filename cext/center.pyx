"""The learner that keeps every label as a wall of a cone, and moves to its centre on a mistake.

The contract of each method is in its Python reference, `cotrain.kernels._python.center`.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport fabs, isfinite, sqrt
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from arrays cimport Rows, copy_vector, new_aligned, numbers, readable, unpack_rows
from cones cimport FOUND, Cone, count_scratch, find_center, fit_goal, is_implied
from dot cimport dot_in_cache, row_dot
from factor cimport add_rows, check_signals, dot_rows
from learner cimport HALFSPACE, Hypothesis, Learner, Row, load_row, offer

cnp.import_array()


cdef double LEAST_LENGTH = 1e-14


def fit_shares(rows, goal):
    cdef Cone cone = Cone(NULL, len(rows), len(goal), NULL, 0, 0)
    cone.walls = <double*>readable(rows, cnp.NPY_FLOAT64, cone.n_walls * cone.n)
    cdef const double* target = <const double*>readable(goal, cnp.NPY_FLOAT64, cone.n)
    shares, scratch = new_aligned(cone.n_walls), new_aligned(count_scratch(&cone))
    cdef double* out = numbers(shares)
    cdef double* room = numbers(scratch)
    with nogil:
        fit_goal(&cone, target, out, room)
    return shares


@cython.final
cdef class Room:
    # Space in which rows grow without being copied. It is the base of each array that shows its
    # first rows, so a learner finds it again, and copies of a learner share it. The first to add a
    # row takes the free space, and any other moves out.
    cdef cnp.ndarray space
    cdef Py_ssize_t capacity
    cdef Py_ssize_t n_used      # -1 while a learner is adding to it


cdef Room take_room(cnp.ndarray rows, Py_ssize_t n_rows, Py_ssize_t width, Py_ssize_t capacity):
    # Space for at least one more row after these, which gain zeros up to the width.
    cdef Py_ssize_t i, old_width = cnp.PyArray_DIM(rows, 1)
    base = cnp.get_array_base(rows)
    cdef Room room = base if isinstance(base, Room) else None
    if room is None or not (room.n_used == n_rows < room.capacity and old_width == width):
        room = Room()
        room.space, room.capacity = new_aligned(capacity * width), capacity
        for i in range(n_rows):
            memcpy(numbers(room.space) + i * width, numbers(rows) + i * old_width, 8 * old_width)
            memset(numbers(room.space) + i * width + old_width, 0, 8 * (width - old_width))
    room.n_used = -1
    return room


cdef cnp.ndarray show(Room room, Py_ssize_t n_rows, Py_ssize_t width):
    rows = cnp.PyArray_SimpleNewFromData(2, [n_rows, width], cnp.NPY_FLOAT64, numbers(room.space))
    cnp.set_array_base(rows, room)
    return rows


cdef struct Handle:
    Learner learner
    PyObject* owner


@cython.final
cdef class Center:
    cdef Handle handle
    cdef readonly object capsule
    cdef Cone cone
    cdef Py_ssize_t n_features
    cdef Py_ssize_t size        # the features, and the constant one if there is an intercept
    cdef Py_ssize_t capacity    # the walls that it has room for; 0 while it shares its arrays
    cdef cnp.ndarray walls, basis, factor, vectors
    cdef Room room
    cdef double* weights
    cdef double* origin         # NULL with no intercept
    cdef const double* span     # the rows of the basis, or NULL
    cdef double* x              # a row, as it becomes a wall
    cdef double* coordinates    # that wall's, in the basis
    cdef double* point          # the weights, in the coordinates of the walls
    cdef void* scratch
    cdef Py_ssize_t n_scratch

    def __cinit__(self, weights, origin, tuple cone, bint implies_labels):
        cdef Py_ssize_t m, n, width = len(weights) - 1, step = (width + 8) & ~7
        self.walls, self.basis, self.factor, self.cone.n_factored = cone
        m, n = cone[0].shape
        self.n_features, self.size = width, width + (origin is not None)
        self.cone.n_walls, self.cone.n = m, n
        if not (
            width > 0 and 0 <= self.cone.n_factored <= m and cone[2].shape == (n, n)
            and (n == self.size if self.basis is None else cone[1].shape == (n, self.size))
            and (m > 0) <= n <= self.size
        ):
            raise ValueError("a kernel was given an array of the wrong size")
        self.cone.walls = <double*>readable(self.walls, cnp.NPY_FLOAT64, m * n)
        self.cone.factor = <double*>readable(self.factor, cnp.NPY_FLOAT64, n * n)
        if self.basis is not None:
            self.span = <const double*>readable(self.basis, cnp.NPY_FLOAT64, n * self.size)
        self.vectors = new_aligned(5 * step)
        self.weights = numbers(self.vectors)
        self.x, self.coordinates = self.weights + step, self.weights + 2 * step
        self.point = self.weights + 3 * step
        memcpy(self.weights, readable(weights, cnp.NPY_FLOAT64, width + 1), 8 * (width + 1))
        if origin is not None:
            self.origin = self.weights + 4 * step
            memcpy(self.origin, readable(origin, cnp.NPY_FLOAT64, width), 8 * width)
        self.handle.owner = <PyObject*>self
        self.handle.learner.hypothesis = Hypothesis(HALFSPACE, self.weights, width + 1)
        self.handle.learner.learn = learn_one
        if implies_labels:
            self.handle.learner.implies = implies_one
        self.capsule = offer(&self.handle.learner)

    def __dealloc__(self):
        free(self.scratch)

    def state(self):
        self.share()
        origin = copy_vector(self.origin, self.n_features) if self.origin else None
        cone = self.walls, self.basis, self.factor, self.cone.n_factored
        return copy_vector(self.weights, self.n_features + 1), origin, cone

    def cut(self, rows, labels):
        cdef Rows view
        cdef Py_ssize_t i, n_walls = self.cone.n_walls
        cdef bint is_wrong = False
        self.unpack(rows, len(labels), &view)
        for i in range(view.n_rows):
            self.add_wall(Row(&view, i), labels[i])
            is_wrong |= self.mistakes(Row(&view, i), labels[i])
        return is_wrong and self.cone.n_walls > n_walls

    def move(self):
        cdef int outcome
        with nogil:
            outcome = self.recenter()
        return outcome

    def forces(self, row, int label, Center other not None, other_row):
        cdef Rows view, other_view
        cdef bint answer
        self.unpack(row, 1, &view)
        other.unpack(other_row, 1, &other_view)
        with nogil:
            answer = self.is_forced(Row(&view, 0), label, other, Row(&other_view, 0))
        return answer

    cdef int unpack(self, source, Py_ssize_t n_rows, Rows* rows) except -1:
        cdef Py_ssize_t i
        unpack_rows(source, rows)
        if rows.n_rows != n_rows or rows.n_features != self.n_features:
            raise ValueError("a kernel was given rows of the wrong size")
        memset(self.x, 0, self.n_features * sizeof(double))
        for i in range(n_rows):
            if not isfinite(row_dot(rows, i, self.x)):
                raise ValueError("a kernel was given a row that cannot be scored")
        return 0

    # Storage.

    cdef int share(self) except -1:
        # Gives up the right to write to its arrays.
        if self.capacity:
            self.walls = show(self.room, self.cone.n_walls, self.cone.n)
            self.room.n_used, self.capacity = self.cone.n_walls, 0
        return 0

    cdef int own(self, Py_ssize_t width) except -1:
        # Takes room for another wall, and a factor of its own, each widened to this many columns.
        cdef Py_ssize_t j, m = self.cone.n_walls, n = self.cone.n
        self.share()
        room = take_room(self.walls, m, width, 2 * m + 64 if width == n else m + 1)
        factor = new_aligned(width * width).reshape(width, width)
        cdef double* entries = numbers(factor)
        if width > n:
            memset(entries, 0, width * width * sizeof(double))
            entries[width * width - 1] = 1.0
        for j in range(n):
            memcpy(entries + j * width, self.cone.factor + j * n, n * sizeof(double))
        self.room, self.capacity, self.factor = room, room.capacity, factor
        self.cone.walls, self.cone.factor, self.cone.n = numbers(room.space), entries, width
        return 0

    cdef int widen(self, double length) except -1:
        # Adds x, of this length, to the basis.
        cdef Py_ssize_t j, n = self.cone.n
        room = take_room(self.basis, n, self.size, min(2 * n + 1, self.size))
        for j in range(self.size):
            numbers(room.space)[n * self.size + j] = self.x[j] * (1.0 / length)
        basis, room.n_used = show(room, n + 1, self.size), n + 1
        self.own(n + 1)
        self.basis, self.span, self.coordinates[n] = basis, numbers(room.space), length
        return 0

    cdef double* aligned_scratch(self) except NULL nogil:
        if self.n_scratch < count_scratch(&self.cone):
            free(self.scratch)
            self.n_scratch = count_scratch(&self.cone) * 5 // 4
            self.scratch = malloc(self.n_scratch * sizeof(double) + 63)
        if self.scratch == NULL:
            self.n_scratch = 0
            with gil:
                raise MemoryError()
        return <double*>((<size_t>self.scratch + 63) & ~<size_t>63)

    # Rows and walls.

    cdef bint mistakes(self, Row row, int label) noexcept nogil:
        cdef double score = row_dot(row.rows, row.index, self.weights)
        score += self.weights[self.n_features]
        return not (isfinite(score) and (score > 0) == (label > 0))

    cdef bint as_wall(self, Row row, int label) noexcept nogil:
        # Leaves it in x, and says whether the row has a direction.
        cdef double* x = self.x
        cdef double scale, largest = 0.0
        cdef Py_ssize_t j
        load_row(row, x)
        if self.origin:
            for j in range(self.n_features):
                x[j] = x[j] / 2 - self.origin[j] / 2
            x[self.n_features] = 0.5
        for j in range(self.size):
            largest = max(largest, fabs(x[j]))
        if not largest > 0:
            return False
        for j in range(self.size):
            x[j] /= largest
        scale = label / sqrt(dot_in_cache(x, x, self.size))
        for j in range(self.size):
            x[j] *= scale
        return True

    cdef double project(self) noexcept nogil:
        # Splits x into its coordinates and the rest, which stays in x. Returns the rest's length.
        cdef Py_ssize_t i, _pass, n = self.cone.n
        cdef double* parts = self.point
        memset(self.coordinates, 0, n * sizeof(double))
        for _pass in range(2):
            dot_rows(self.span, n, self.size, self.x, self.size, parts)
            for i in range(n):
                self.coordinates[i] += parts[i]
                parts[i] = -parts[i]
            add_rows(self.x, parts, self.span, n, self.size, self.size)
        return sqrt(dot_in_cache(self.x, self.x, self.size))

    cdef int add_wall(self, Row row, int label) except -1 nogil:
        cdef double length
        if self.origin and not self.cone.n_walls:
            load_row(row, self.origin)
        if not self.as_wall(row, label):
            return 0
        if self.span:
            check_signals(&self.cone.work, 8 * self.cone.n * self.size)
            length = self.project()
            if length > LEAST_LENGTH and self.cone.n < self.size:
                with gil:
                    self.widen(length)
        if self.cone.n_walls >= self.capacity:
            with gil:
                self.own(self.cone.n)
        memcpy(
            self.cone.walls + self.cone.n_walls * self.cone.n,
            self.coordinates if self.span else self.x, self.cone.n * sizeof(double),
        )
        self.cone.n_walls += 1
        return 0

    # Weights and points of the cone.

    cdef void find_point(self) noexcept nogil:
        # It overwrites x if there is a basis.
        cdef double* whole = self.x if self.span else self.point
        memcpy(whole, self.weights, self.size * sizeof(double))
        if self.origin:
            whole[self.n_features] += dot_in_cache(whole, self.origin, self.n_features)
        if self.span:
            dot_rows(self.span, self.cone.n, self.size, whole, self.size, self.point)

    cdef int recenter(self) except -1 nogil:
        if not self.capacity:
            with gil:
                self.own(self.cone.n)
        self.find_point()
        cdef int outcome = find_center(&self.cone, self.point, self.aligned_scratch())
        if outcome != FOUND:
            return outcome
        if self.span:
            memset(self.weights, 0, self.size * sizeof(double))
            add_rows(self.weights, self.point, self.span, self.cone.n, self.size, self.size)
        else:
            memcpy(self.weights, self.point, self.size * sizeof(double))
        if self.origin:
            self.weights[self.n_features] -= dot_in_cache(
                self.weights, self.origin, self.n_features
            )
        return FOUND

    cdef int is_forced(self, Row row, int label, Center other, Row other_row) except -1 nogil:
        if not (self.cone.n_walls and other.as_wall(other_row, 1) and self.as_wall(row, label)):
            return False
        if self.span and self.project() > LEAST_LENGTH:
            return False
        self.find_point()
        return is_implied(
            &self.cone, self.point, self.coordinates if self.span else self.x,
            self.aligned_scratch(),
        )


# What the loop of rounds calls.

cdef int learn_one(Learner* learner, Row row, int label) except -1 nogil:
    cdef PyObject* owner = (<Handle*>learner).owner
    cdef Py_ssize_t n_walls = (<Center>owner).cone.n_walls
    (<Center>owner).add_wall(row, label)
    if (<Center>owner).cone.n_walls > n_walls and (<Center>owner).mistakes(row, label):
        return (<Center>owner).recenter() == FOUND
    return True


cdef int implies_one(
    Learner* learner, Row row, int label, Learner* other, Row other_row
) except -1 nogil:
    cdef PyObject* owner = (<Handle*>learner).owner
    return (<Center>owner).is_forced(row, label, <Center>(<Handle*>other).owner, other_row)
