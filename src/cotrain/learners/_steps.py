"""What the learners on a line share: the edges where the class flips, and their kernels."""

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, dense
from cotrain._data.types import Floats, Signs
from cotrain.kernels import _dispatch
from cotrain.learners._base import Learner
from cotrain.learners._forms import Form, StepsForm
from cotrain.storage import stored


def check_one_feature(name: str, n_features: int) -> None:
    if n_features != 1:
        raise ValueError(
            f"{name} takes one number per row, of shape (n,) or (n, 1), "
            f"got a width of {n_features} features"
        )


@stored("Steps", base=True, annotated=True)
class Steps(Learner):
    """A union of intervals: positive on [edges[0], edges[1]), [edges[2], edges[3]), and so on."""

    _edges: Floats

    def __init__(self) -> None:
        self._edges = np.empty(0)

    def _allocate(self, n_features: int) -> None:
        check_one_feature("a learner of intervals or thresholds", n_features)

    def _predict(self, rows: Rows) -> Signs:
        try:
            return _dispatch.build.intervals.predict(rows, self._edges)
        except TypeError:  # the kernel tests their type and layout much faster than Python
            return _dispatch.build.intervals.predict(dense(rows), self._edges)

    def _form(self, rows: Rows) -> Form:
        return StepsForm(self._edges)

    def _hypothesis(self) -> Hypothesis:
        return Hypothesis(self._predict, None, self._edges)
