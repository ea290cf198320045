"""The perceptron, and its variant that steps just far enough."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from cotrain._data.checks import as_flag
from cotrain._data.rows import Csr, Rows
from cotrain._data.types import Floats
from cotrain._data.undo import Undo
from cotrain.kernels import _dispatch
from cotrain.learners._halfspace import Halfspace
from cotrain.storage import stored


class RowStepper(Halfspace, ABC):
    """A halfspace that moves along the row of each mistake, and so only where that is not 0."""

    @abstractmethod
    def _stepper(self, weights: Floats) -> Any:
        """Return the kernel's learner, which writes into these weights."""

    def with_labels(self, rows: Rows, labels: Sequence[int], undo: Undo | None = None) -> Self:
        if undo is None or self.has_own_update or not isinstance(rows, Csr):
            return super().with_labels(rows, labels, undo)
        # A copy of all the weights would cost far more than a sparse step.
        touched = np.append(rows.compact().indices, -1)
        undo.append((self._weights.put, touched, self._weights[touched]))
        learner = self._clone()
        learner._step_through(rows, labels, self._weights)
        return learner

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        self._step_through(rows, labels, self._weights.copy())

    def _step_through(self, rows: Rows, labels: Sequence[int], weights: Floats) -> None:
        _dispatch.build.rounds.teach(stepper := self._stepper(weights), rows, labels)
        self._keep(stepper)

    def _keep(self, compiled: Any) -> None:
        self._weights = compiled.values


@stored("Perceptron")
class Perceptron(RowStepper):
    """On a mistake, add the row times its label to the weights.

    On unit rows with a margin it makes at most ``1 / margin**2`` mistakes. With no margin it needs
    more labels than passive learning: use `AnalyticCenter` there.

    Parameters
    ----------
    fit_intercept : bool
        Learn a constant term too, as the weight of a feature that is always 1.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.Perceptron()
    >>> learner.update([1.0, -2.0], 1)
    >>> learner.predict([[1.0, 0.0], [0.0, 1.0]]).tolist()
    [1, -1]
    """

    __module__ = "cotrain.learners"

    def _stepper(self, weights: Floats) -> Any:
        return _dispatch.build.linear.Perceptron(weights, float(self._fit_intercept))

    def _compiled(self) -> Any:
        return self._stepper(self._weights.copy())


@stored("MarginPerceptron", annotated=True)
class MarginPerceptron(RowStepper):
    """On a mistake, remove the part of the weights that lies along the row.

    This is the paper's update ``w -= <w, x> x`` for unit rows. The step shrinks with the error, so
    on well-spread data it needs no margin, and the rows' lengths do not matter. It goes a hair
    further, or the row would lie on the boundary and could stay wrong for ever.

    Parameters
    ----------
    reflect : bool
        Step twice as far, which mirrors the weights and often needs fewer labels.
    fit_intercept : bool
        Learn a constant term too, as the weight of a feature that is always 1.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.MarginPerceptron()
    >>> learner.update([3.0, 4.0], 1)
    >>> learner.update([0.0, 2.0], -1)
    >>> learner.weights.round(3).tolist()
    [0.6, -0.0]
    """

    __module__ = "cotrain.learners"

    _reflect: bool
    _n_updates: int

    def __init__(self, *, reflect: bool = False, fit_intercept: bool = False) -> None:
        super().__init__(fit_intercept=fit_intercept)
        self._reflect, self._n_updates = as_flag("reflect", reflect), 0

    def _stepper(self, weights: Floats) -> Any:
        terms = float(self._fit_intercept), float(self._reflect), self._n_updates
        return _dispatch.build.linear.Perceptron(weights, *terms)

    def _compiled(self) -> Any:
        return self._stepper(self._weights.copy())

    def _keep(self, compiled: Any) -> None:
        self._weights, self._n_updates = compiled.values, compiled.n_updates
