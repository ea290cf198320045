"""Halfspaces: scores, the scan to the next disagreement, and the perceptron updates.

`weights` holds one number per feature and then the intercept. A positive score is the positive
class; zero is the negative one.
"""

import math
from collections.abc import Iterator

import numpy as np

from cotrain.kernels._python.dot import dot, row_dots
from cotrain.kernels._python.learner import Learner, Row
from cotrain.kernels._types import Array, Floats, Signs, SparseRows


def scan(
    rows1: Array | SparseRows, weights1: Floats, rows2: Array | SparseRows, weights2: Floats
) -> tuple[int, int]:
    """Count the rows before the first disagreement or non-finite score, and the positive ones."""
    n_agreed = n_positive = 0
    for score1, score2 in zip(_scores(rows1, weights1), _scores(rows2, weights2), strict=True):
        if (score1 > 0) != (score2 > 0) or not (math.isfinite(score1) and math.isfinite(score2)):
            break
        n_agreed += 1
        n_positive += score1 > 0
    return n_agreed, n_positive


def count_disagreements(
    rows1: Array | SparseRows, weights1: Floats, rows2: Array | SparseRows, weights2: Floats
) -> tuple[int, int]:
    """Count the rows before the first non-finite score, and the disagreements among them."""
    n_rows = n_disagreed = 0
    for score1, score2 in zip(_scores(rows1, weights1), _scores(rows2, weights2), strict=True):
        if not (math.isfinite(score1) and math.isfinite(score2)):
            break
        n_rows += 1
        n_disagreed += (score1 > 0) != (score2 > 0)
    return n_rows, n_disagreed


def classify(
    rows1: Array | SparseRows, weights1: Floats, rows2: Array | SparseRows, weights2: Floats
) -> Array | None:
    """Give 1 for each positive row and 0 for the others, or None if a score is not finite.

    Where the views disagree, the one whose boundary is further from the row decides.
    """
    norm1, norm2 = (math.sqrt(dot(w, w)) or 1.0 for w in (weights1.tolist(), weights2.tolist()))
    classes = []
    for score1, score2 in zip(_scores(rows1, weights1), _scores(rows2, weights2), strict=True):
        if not (math.isfinite(score1) and math.isfinite(score2)):
            return None
        agreed = (score1 > 0) == (score2 > 0)
        classes.append((score1 if agreed else score1 / norm1 + score2 / norm2) > 0)
    return np.array(classes, dtype=np.intp)


def scores(rows: Array | SparseRows, weights: Floats) -> Floats:
    """Score every row."""
    return np.array(list(_scores(rows, weights)), dtype=np.float64)


def predict(rows: Array | SparseRows, weights: Floats) -> Signs:
    """Give -1 or +1 for each row, or 0 where its score is not finite."""
    signs = [(1 if s > 0 else -1) if math.isfinite(s) else 0 for s in _scores(rows, weights)]
    return np.array(signs, dtype=np.int8)


class Perceptron(Learner):
    """Steps on ``weights``, in place. Each row is extended by the constant feature ``bias``.

    On a mistake it adds the label times the row. With a ``rebound`` it moves along the row until
    the score is on the right side, and ``rebound`` times as large as it was. The score is then at
    least 2^-40 times the row's length, and after the first of all steps at least that length.
    """

    shape = "halfspace"

    def __init__(
        self, weights: Floats, bias: float, rebound: float | None = None, n_updates: int = 0
    ) -> None:
        self.values, self.n_updates = weights, n_updates
        self._bias, self._rebound = bias, rebound

    def learn(self, row: Row, label: int) -> bool:
        (old,) = _scores(row, self.values)
        if (old > 0) == (label > 0):
            return True
        if self._rebound is None:
            self._add(row, label)
            return True
        squared_length = self._bias * self._bias
        for _, value in _entries(row):
            squared_length += value * value
        if 1e-300 < squared_length < 1e300:
            floor = 2.0**-40 if self.n_updates else 1.0
            goal = label * max(self._rebound * abs(old), floor * math.sqrt(squared_length))
            self._add(row, (goal - old) / squared_length)
        return True

    def _add(self, row: Row, step: float) -> None:
        for j, value in _entries(row):
            self.values[j] += step * value
        self.values[-1] += step * self._bias
        self.n_updates += 1


def _scores(rows: Array | SparseRows, weights: Floats) -> Iterator[float]:
    intercept = weights.item(-1)
    return (product + intercept for product in row_dots(rows, weights))


def _entries(row: Array | SparseRows) -> Iterator[tuple[int, float]]:
    if isinstance(row, np.ndarray):
        return enumerate(row[0].tolist())
    stored = slice(*row.indptr)
    return zip(row.indices[stored].tolist(), row.data[stored].tolist(), strict=True)
