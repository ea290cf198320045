"""Algorithm 1 in Numba, as an able user would write it for one problem and one learner.

It has the library's stopping rule, for independence 1, delta 0.05 and clean labels. Like any such
script it draws every row, checks no input and keeps no history. Each function returns the labels
and the rows that a certificate took.
"""

import math

import numba
import numpy as np

# Nothing is allocated in the loops, so they are spared the counting of references to arrays.
jit = numba.njit(fastmath=True, error_model="numpy", _nrt=False)
inline = numba.njit(fastmath=True, error_model="numpy", inline="always")

STREAK, SIGN, PROBE = range(3)


@inline
def repeats(test, surprise):
    return math.ceil(math.log(2 * test * (test + 1) / 0.05) / surprise)


def reduction(draw, predict, learn):
    """Compile the loop round a problem's `draw` and a learner's two functions."""

    @jit
    def run(generator, problem, first, second, row, epsilon):
        n_labels = n_draws = n_done = n_positive = 0
        test, phase, needed = 1, PROBE, repeats(1, epsilon)
        seen_negative = seen_positive = False
        while True:
            y = draw(generator, problem, row)
            n_draws += 1
            says1, says2 = predict(first, row[0]), predict(second, row[1])
            if phase == STREAK and says1 == says2:
                n_done, n_positive = n_done + 1, n_positive + says1
                if n_done == needed:
                    if min(n_positive, n_done - n_positive) >= repeats(test, math.log(3)):
                        phase, needed = SIGN, repeats(test, -math.log(epsilon))
                    else:
                        phase, needed = PROBE, repeats(test, epsilon)
                    n_done = 0
                continue
            n_labels += 1
            is_new_class = n_labels > 1 and not (seen_positive if y else seen_negative)
            seen_negative, seen_positive = seen_negative or not y, seen_positive or y
            survives = says1 == y and says2 == y and not is_new_class
            learn(first, row[0], y, says1, not survives)
            learn(second, row[1], y, says2, not survives)
            n_done += 1
            if not survives:
                test, n_done, n_positive = test + 1, 0, 0
                if seen_negative and seen_positive:
                    phase, needed = STREAK, repeats(test, epsilon / 1.5)
                else:
                    phase, needed = PROBE, repeats(test, epsilon)
            elif n_done == needed:
                return n_labels, n_draws

    return run


# The perceptron, on the sphere. By symmetry the target may be the first axis.


@inline
def draw_on_sphere(generator, margin, row):
    y = generator.random() < 0.5
    for view in range(2):
        while True:
            squared = 0.0
            for j in range(row.shape[1]):
                row[view, j] = value = generator.standard_normal()
                squared += value * value
            if row[view, 0] ** 2 > margin * margin * squared:
                break
        scale = (1.0 if (row[view, 0] > 0) == y else -1.0) / math.sqrt(squared)
        for j in range(row.shape[1]):
            row[view, j] *= scale
    return y


@inline
def predict_halfspace(weights, x):
    score = 0.0
    for j in range(len(x)):
        score += weights[j] * x[j]
    return score > 0


@inline
def step(weights, x, y, says, _):
    if says != y:
        for j in range(len(x)):
            weights[j] += x[j] if y else -x[j]


_perceptron = reduction(draw_on_sphere, predict_halfspace, step)


def perceptron(dim, margin, epsilon, seed):
    generator, weights = np.random.Generator(np.random.SFC64(seed)), np.zeros((2, dim))
    return _perceptron(generator, margin, *weights, np.empty((2, dim)), epsilon)


# Intervals with the midpoint rule. A learner is its sorted points, their labels, its edges, and
# the counts of points and edges.


@inline
def rank(values, n, x):
    """Count the first n sorted values that are at most x, with no branch on them."""
    first = 0
    while n > 1:
        half = n >> 1
        first += half * (values[first + half - 1] <= x)
        n -= half
    return first + (n > 0 and values[first] <= x)


@inline
def draw_on_line(generator, line, row):
    masses, ends = line  # by class: the running mass of its pieces, and where each ends
    y = generator.random() < masses[1, -1]
    for view in range(2):
        mass = generator.random() * masses[int(y), -1]
        piece = rank(masses[int(y)], masses.shape[1] - 1, mass)
        row[view, 0] = ends[int(y), piece] - (masses[int(y), piece] - mass)
    return y


@inline
def predict_intervals(learner, x):
    _, _, edges, counts = learner
    return rank(edges, counts[1], x[0]) % 2 == 1


@jit
def insert(learner, x, y, _, may_move):
    points, labels, edges, counts = learner
    place = rank(points, counts[0], x[0])
    for i in range(counts[0], place, -1):
        points[i], labels[i] = points[i - 1], labels[i - 1]
    points[place], labels[place] = x[0], y
    counts[0] += 1
    if may_move:  # a pair must not change during its test
        counts[1] = 0
        for i in range(1, counts[0]):
            if labels[i] != labels[i - 1]:
                edges[counts[1]] = (points[i - 1] + points[i]) / 2
                counts[1] += 1


_intervals = reduction(draw_on_line, predict_intervals, insert)


def intervals(target, epsilon, seed, capacity=2**18):
    bounds = np.concatenate([[0], target.ravel(), [1, 1]])
    masses, ends = np.diff(bounds).reshape(-1, 2).T.cumsum(axis=1), bounds[1:].reshape(-1, 2).T

    def blank():
        points, labels = np.empty(capacity), np.zeros(capacity, np.bool_)
        points[:2] = -1e300, 1e300
        return points, labels, np.empty(4 * len(bounds)), np.array([2, 0])

    generator, line = np.random.Generator(np.random.SFC64(seed)), (masses.copy(), ends.copy())
    return _intervals(generator, line, blank(), blank(), np.empty((2, 1)), epsilon)
