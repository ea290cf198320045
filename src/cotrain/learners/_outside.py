"""Users' own learners, behind the interface of the library's."""

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np

from cotrain._data.checks import is_built_in
from cotrain._data.rows import Csr, Rows, as_dense, as_floats, count_finite
from cotrain._data.types import Signs
from cotrain.learners._base import Learner, OnlineLearner


def adopt(learner: OnlineLearner) -> Learner:
    """Return a private copy of any learner."""
    if isinstance(learner, type):
        raise TypeError(f"learner must be an instance: write {learner.__name__}(), with brackets")
    if missing := [name for name in ("predict", "update") if not hasattr(learner, name)]:
        raise TypeError(
            "a learner needs the methods predict(X) and update(x, y); "
            f"{type(learner).__name__} has no {' or '.join(missing)}"
        )
    if (
        is_built_in(type(learner))
        and isinstance(learner, Learner)
        and learner.known_width() is None
    ):
        return copy(learner)  # it has no state yet, and a deep copy would slow a tiny run
    try:
        own = deepcopy(learner)
    except TypeError as error:
        raise TypeError(
            f"each view gets a deep copy of the learner, which failed: {error}"
        ) from None
    # A subclass that overrides a public method expects it to be called.
    if isinstance(own, Learner):
        kind = type(own)
        if kind.predict is Learner.predict and kind.update is Learner.update:
            return own
    return UserLearner(own)


class UserLearner(Learner):
    """Any object with ``predict`` and ``update``. It never sees a NaN."""

    def __init__(self, learner: OnlineLearner) -> None:
        self._learner = learner
        self._description = f"the learner {type(learner).__qualname__}"

    @property
    def learns_from_every_label(self) -> bool:  # type: ignore[override]
        return bool(getattr(self._learner, "learns_from_every_label", False))

    def _predict(self, rows: Rows) -> Signs:
        signs = np.zeros(len(rows), np.int8)
        rows = as_floats(rows)
        if n_usable := count_finite(rows):
            usable = rows[:n_usable]
            if isinstance(usable, Csr):
                X = usable.to_scipy().copy()
            else:
                X = usable.view()
                X.flags.writeable = False  # the rows are the caller's
            output = np.asarray(self._learner.predict(X))
            if (
                output.size != n_usable
                or not ((output == 1) | (output == -1) | (output == 0)).all()
            ):
                raise ValueError(
                    f"{type(self._learner).__name__}.predict must return -1 or +1 for each of "
                    f"{n_usable} rows, got {np.array2string(output, threshold=6)} "
                    f"of shape {output.shape}"
                )
            signs[:n_usable] = np.where(output.reshape(-1) > 0, 1, -1)
        return signs

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        self._learner = deepcopy(self._learner)  # its update might fail half way
        for index, label in enumerate(labels):
            self._learner.update(as_dense(rows[index : index + 1])[0].copy(), label)

    def as_given(self) -> Any:
        return self._learner
