"""Half-stored symmetric matrices: the Python reference of ``cext/symmetric.h``.

A matrix is padded with zeros to whole *bands* of eight rows, and cut into tiles of 8 by 8. Those on
and below the diagonal are stored, band by band, in one flat array. The loops here work on the whole
matrix as lists, and add in the order of the compiled ones.
"""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from cotrain.kernels._python.dot import dot
from cotrain.kernels._types import Floats, Integers

Matrix: TypeAlias = list[list[float]]


def padded(size: int) -> int:
    """Round a size up to whole bands."""
    return size + -size % 8


def count_entries(size: int) -> int:
    """Count the numbers in the tiles of a matrix."""
    return padded(size) * (padded(size) + 8) // 2


def pack(matrix: Floats | Matrix) -> Floats:
    """Return the tiles of a symmetric matrix."""
    n_bands = padded(len(matrix)) // 8
    whole = np.zeros((8 * n_bands, 8 * n_bands))
    whole[: len(matrix), : len(matrix)] = matrix
    tiles: Floats = whole.reshape(n_bands, 8, n_bands, 8).swapaxes(1, 2)
    return np.ravel(tiles[np.tri(n_bands, dtype=bool)])


def unpack(tiles: Floats) -> Floats:
    """Return the whole matrix, with its padding."""
    n_bands = math.isqrt(len(tiles) // 32)
    whole, is_stored = np.empty((n_bands, 8, n_bands, 8)), np.tri(n_bands, dtype=bool)
    whole.transpose(2, 0, 3, 1)[is_stored] = tiles.reshape(-1, 8, 8)
    whole.transpose(0, 2, 1, 3)[is_stored] = tiles.reshape(-1, 8, 8)
    return whole.reshape(8 * n_bands, 8 * n_bands)


@lru_cache(maxsize=4)
def diagonal_places(size: int) -> Integers:
    """Return where each entry of the diagonal is stored. Do not write to the result."""
    band, row = np.divmod(np.arange(size), 8)
    places: Integers = 32 * band * (band + 3) + 9 * row
    return places


def plus_square(matrix: Matrix, vector: list[float], sign: float) -> Matrix:
    """Add ``sign * outer(vector, vector)``. The sign is -1, 0 or 1, so symmetry stays exact."""
    return [
        [entry + left * right for entry, right in zip(line, vector, strict=True)]
        for line, left in zip(matrix, [sign * value for value in vector], strict=True)
    ]


def multiply(matrix: Matrix, x: list[float]) -> list[float]:
    """Return ``matrix @ x``. A row's sum takes the stored tiles first, and the rest in sequence."""
    product = []
    for i, line in enumerate(matrix):
        n_before = i - i % 8
        total = dot(x[:n_before], line)
        for j in range(n_before, len(x)):
            total += line[j] * x[j]
        product.append(total)
    return product
