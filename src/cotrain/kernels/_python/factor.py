"""Small dense algebra round a triangular factor: the Python reference of ``cext/factor.pxd``.

The factor of a matrix H is the upper triangle R with ``R.T @ R == H``.
"""

import math
from collections.abc import Iterable
from itertools import accumulate
from typing import TypeAlias

from cotrain.kernels._python.dot import dot

Vector: TypeAlias = list[float]


def add_multiple(y: Vector, a: float, x: Vector) -> Vector:
    """Return ``y + a * x``."""
    return [y_j + a * x_j for y_j, x_j in zip(y, x, strict=True)]


def add_rows(y: Vector, shares: Iterable[float], rows: Iterable[Vector]) -> Vector:
    """Return ``y + shares @ rows``."""
    for share, row in zip(shares, rows, strict=True):
        y = add_multiple(y, share, row)
    return y


def times(x: Vector, a: float) -> Vector:
    """Return ``x * a``."""
    return [x_j * a for x_j in x]


def solve_transposed(factor: list[Vector], x: Vector) -> Vector:
    """Return ``inv(R.T) @ x``."""
    x = list(x)
    for j, row in enumerate(factor):
        x[j] *= 1.0 / row[j]
        x[j + 1 :] = add_multiple(x[j + 1 :], -x[j], row[j + 1 :])
    return x


def solve(factor: list[Vector], x: Vector) -> Vector:
    """Return ``inv(R) @ x``, by blocks of eight rows from the last."""
    x = list(x)
    for start in reversed(range(0, len(x), 8)):
        stop = min(start + 8, len(x))
        for j in range(start, stop):
            x[j] -= dot(factor[j][stop:], x[stop:])
        for j in reversed(range(start, stop)):
            x[j] *= 1.0 / factor[j][j]
            for k in range(start, j):
                x[k] -= x[j] * factor[k][j]
    return x


def absorb(factor: list[Vector], whitened: Vector) -> None:
    """Add ``outer(x, x)`` to H, given ``whitened = inv(R.T) @ x``.

    The new factor is that of ``I + outer(whitened, whitened)``, which has a closed form, times R.
    """
    roots = [math.sqrt(total) for total in accumulate((p * p for p in whitened), initial=1.0)]
    sums = [0.0] * len(factor)
    for j, share in reversed(list(enumerate(whitened))):
        own, later = roots[j + 1] / roots[j], share / (roots[j + 1] * roots[j])
        old = factor[j][j:]
        factor[j][j:] = add_multiple(times(old, own), later, sums[j:])
        sums[j:] = add_multiple(sums[j:], share, old)


def cholesky(gram: list[Vector]) -> list[Vector]:
    """Return the factor of ``I + gram``. No pivot of such a matrix is below 1, but by rounding."""
    factor: list[Vector] = []
    for j, line in enumerate(gram):
        row = [line[j] + 1.0, *line[j + 1 :]]
        row = add_rows(row, (-above[j] for above in factor), (above[j:] for above in factor))
        pivot = math.sqrt(row[0]) if row[0] > 1 else 1.0
        factor.append([0.0] * j + [pivot] + times(row[1:], 1.0 / pivot))
    return factor
