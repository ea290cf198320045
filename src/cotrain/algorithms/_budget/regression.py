"""Multinomial logistic regression, fitted by dual coordinate steps.

    each labelled row x has a dual vector a, at first 0, and W = W0 + the sum of all x a'
    a step on (x, y):  find g with a + g = C (e_y - softmax(W'x + |x|^2 g));  a += g;  W += x g'

So a fit can go on when a row is added, and a row can be taken out again exactly.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cotrain._data.types import Array, Floats, Integers
from cotrain.algorithms._budget.products import product, rows_a_call
from cotrain.algorithms._budget.rows import ScaledRows, spans
from cotrain.kernels import _dispatch
from cotrain.storage import stored

#: Features times classes: 1 GiB of weights.
MAX_WEIGHTS = 2**27

#: The weight of the log loss against the L2 penalty, as scikit-learn's C.
_COST = 15.0
_BLOCK = 32


class ExtraFeatures(NamedTuple):
    """Dense features beside the views, and their weights.

    Their products take time in the square of the number of classes, so they are in float32.
    """

    values: Array  # a row per labelled row
    weights: Array


def check_size(widths: Sequence[int], n_classes: int) -> None:
    """Refuse views whose weights would not fit in memory."""
    if sum(widths) * n_classes > MAX_WEIGHTS:
        raise ValueError(
            f"features times classes must be at most {MAX_WEIGHTS:,}, got "
            f"{sum(widths):,} times {n_classes:,}. Select features, or hash them to fewer"
        )


@stored("SoftmaxRegression", weights="_used_weights", duals="duals", cost="cost")
class Regression:
    """Weights for views side by side, and the dual variables that let a fit go on later."""

    duals: Floats  # a row per labelled row, and room for more
    cost: float
    shape: tuple[int, int]  # of the weights

    def __init__(self, widths: Sequence[int], n_classes: int) -> None:
        self.shape = sum(widths) + len(widths), n_classes
        self.weights, self.duals, self.cost = np.zeros(self.shape), np.zeros((0, n_classes)), _COST

    def step(
        self,
        views: Sequence[ScaledRows],
        labels: Integers,
        order: Integers,
        extra: ExtraFeatures | None = None,
    ) -> None:
        """Take a step on each row in ``order``. The rows may have grown since the last call."""
        kernels, n_classes = _dispatch.build.softmax, self.shape[1]
        duals = self._duals_of(len(labels))
        length = _BLOCK if extra else rows_a_call([view.rows for view in views], 4 * n_classes)
        for start in range(0, len(order), length):
            visits = order[start : start + length]
            if extra is None:
                kernels.ascend(views, labels, visits, self.weights, duals, self.cost)
                continue
            # There is an extra feature for each class, so their weights can outgrow the cache. A
            # block of steps reads and writes them once, and uses inner products in between.
            block = extra.values[visits]
            scores = product(block, extra.weights).astype(np.float64)
            gram = product(block, block.T.copy()).astype(np.float64)
            kernels.ascend(views, labels, visits, self.weights, duals, self.cost, (scores, gram))
            kernels.add_product(block.T, scores.astype(np.float32), extra.weights)

    def step_on_copies(
        self, copy: Callable[[Integers], Sequence[ScaledRows]], labels: Integers, order: Integers
    ) -> None:
        """Do as `step`, on the copies of the visited rows that a function makes."""
        self._duals_of(len(labels))
        duals, (visited, places) = self.duals, np.unique(order, return_inverse=True)
        self.duals = duals[visited]
        try:
            self.step(copy(visited), labels[visited], places)
        finally:
            duals[visited], self.duals = self.duals, duals

    def unlearn(self, views: Sequence[ScaledRows], row: int) -> None:
        """Take out of the weights all that the steps on a row put in. The views hold it alone."""
        dual = self._duals_of(row + 1)[row : row + 1]
        for view, own in zip(views, spans([view.rows.shape[1] for view in views]), strict=True):
            _dispatch.build.softmax.add_weighted_rows(view, -dual, self.weights[own])
        dual[:] = 0

    def with_another_class(self) -> "Regression":
        """Return a copy with one more class, of which it has learnt nothing."""
        wider = Regression([self.shape[0] - 1], self.shape[1] + 1)
        _, used, weights = self._used_weights
        wider.weights[used, :-1] = weights
        wider.duals, wider.cost = np.pad(self.duals, ((0, 0), (0, 1))), self.cost
        return wider

    def _duals_of(self, n_rows: int) -> Floats:
        if n_rows > (n_held := len(self.duals)):
            self.duals = write_at(self.duals, n_held, np.zeros((n_rows - n_held, self.shape[1])))
        return self.duals[:n_rows]

    # Hashed features have millions of columns, of which a model uses few. A file holds only those.

    @cached_property
    def weights(self) -> Floats:
        """A row per feature, a column per class. After loading, it is spread out on first use."""
        weights, (used, values) = np.zeros(self.shape), self._loaded
        weights[used] = values
        return weights

    @property
    def _used_weights(self) -> tuple[int, Integers, Floats]:
        if "weights" not in vars(self):
            return self.shape[0], *self._loaded
        used = np.flatnonzero(self.weights.any(axis=1)).astype(np.int64)
        return self.shape[0], used, self.weights[used]

    @_used_weights.setter
    def _used_weights(self, content: tuple[int, Integers, Floats]) -> None:
        height, used, values = content
        self.shape, self._loaded = (height, values.shape[-1]), (used, values)

    def _restore(self) -> None:
        if not 0 <= math.prod(self.shape) <= 2 * MAX_WEIGHTS:
            raise ValueError("its weights would not fit in memory")


def write_at(array: Array, start: int, values: Array) -> Array:
    """Write from ``start`` on. Return the array, or a copy with room to grow if it was full."""
    stop = start + len(values)
    if stop > len(array):
        longer = np.zeros((max(stop, start + start // 2), *array.shape[1:]), array.dtype)
        longer[:start] = array[:start]
        array = longer
    array[start:stop] = values
    return array
