"""A halfspace: a vector of weights, and the kernels that apply it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from cotrain._data.checks import as_flag, is_built_in
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, as_floats
from cotrain._data.types import Array, Floats, Matrix, Signs
from cotrain._data.undo import Undo
from cotrain._data.views import map_windows
from cotrain.kernels import _dispatch
from cotrain.learners._base import Learner, NotRealizableError
from cotrain.learners._forms import Form, LinearForm
from cotrain.storage import stored

MAX_FEATURES = 2**28

_NO_WEIGHTS = np.zeros(1)


@stored("Halfspace", base=True, annotated=True)
class Halfspace(Learner):
    """The base of the learners of halfspaces. Subclass it, and write only the update.

    A row is positive where ``row @ weights + intercept`` is above 0. The weights start at zero, and
    your ``_partial_fit(X, y)`` changes them: see `Learner`. Kernels do all the predicting, so the
    learner scans as fast as the library's own, and a simulation skips ahead and knows its exact
    error. Overriding ``_decision_function`` gives that up.

    Parameters
    ----------
    fit_intercept : bool
        Let the update set `intercept` too. Without it the boundary passes through the origin, which
        skipping ahead and the exact error need.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems, simulate
    >>> class Mine(learners.Halfspace):
    ...     def _partial_fit(self, X, y):
    ...         self.weights = self.weights + y @ X
    >>> model = Reduction(Mine(), epsilon=1e-8, independence=1)
    >>> result = simulate(model, problems.Halfspaces(dim=8, margin=0.1), skip_ahead=True)
    >>> result.stop_reason, result.n_draws > 10**8, result.error_stderr
    ('certified', True, 0.0)
    """

    __module__ = "cotrain.learners"

    # These have defaults, so that a subclass's constructor need not call this one.
    _fit_intercept: bool = False
    _weights: Floats = _NO_WEIGHTS  # one per feature, then the intercept

    def __init__(self, *, fit_intercept: bool = False) -> None:
        self._fit_intercept = as_flag("fit_intercept", fit_intercept)

    @property
    def weights(self) -> Floats:
        """The weights, one per feature. Empty until the first row, unless you have set them.

        The library's learners give a copy. A subclass of yours gets the array itself.
        """
        weights = self._weights[:-1]
        return weights.copy() if is_built_in(type(self)) and not self.has_own_update else weights

    @weights.setter
    def weights(self, values: Array) -> None:
        values = np.asarray(values)
        n_features = self._n_features or len(self._weights) - 1 or values.size
        if values.shape != (n_features,):
            raise ValueError(
                f"the weights of {type(self).__name__} must have the shape ({n_features},), a "
                f"number for each feature, got {values.shape}"
            )
        weights = np.empty(n_features + 1)
        weights[:-1], weights[-1] = values, self._weights[-1]
        self._weights = weights

    @property
    def intercept(self) -> float:
        """The constant term, which stays 0 without ``fit_intercept``."""
        return float(self._weights[-1])

    @intercept.setter
    def intercept(self, value: float) -> None:
        if value and not self._fit_intercept:
            raise ValueError(f"{type(self).__name__} needs fit_intercept=True to have an intercept")
        self._weights = np.append(self._weights[:-1], np.asarray(value).item())

    def decision_function(self, X: Matrix) -> Floats:
        """Return ``X @ weights + intercept``, which is above 0 for the positive class."""

        def scores(rows: Any, _: object) -> Array:
            learner = self.with_width(rows.shape[1])
            learner.predict_checked(rows, view=1)
            return learner.score_rows(rows)

        return np.concatenate([np.empty(0), *map_windows(scores, X, None, None)])

    def __repr__(self) -> str:
        options = "implied_labels", "reflect", "fit_intercept"
        chosen = (f"{name}=True" for name in options if getattr(self, f"_{name}", False))
        return f"{type(self).__name__}({', '.join(chosen)})"

    def with_labels(self, rows: Rows, labels: Sequence[int], undo: Undo | None = None) -> Self:
        learner = super().with_labels(rows, labels, undo)
        # Otherwise the next row would get the blame for its score.
        if self.has_own_update and not np.isfinite(learner._weights).all():
            raise ValueError(f"{type(self).__name__}._partial_fit made a weight NaN or infinite")
        return learner

    def signed_distances(self, rows: Rows) -> Floats:
        with np.errstate(over="ignore"):
            return self.score_rows(rows) / (float(np.linalg.norm(self._weights)) or 1.0)

    def refuse_positive_origin(self, points: Floats, labels: Sequence[int]) -> None:
        """Raise `NotRealizableError` for a label that no weights can fit."""
        if not (self._fit_intercept or points[np.array(labels) > 0].any(axis=1).all()):
            raise NotRealizableError("no halfspace through the origin calls the origin positive")

    def _allocate(self, n_features: int) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"a view may have at most {MAX_FEATURES:,} features, got {n_features:,}"
            )
        if not (n_given := len(self._weights) - 1):
            intercept, self._weights = self.intercept, np.zeros(n_features + 1)
            self._weights[-1] = intercept
        elif n_given != n_features:
            raise ValueError(
                f"this {type(self).__name__} has weights for a width of {n_given} features, "
                f"got {n_features}"
            )
        else:
            self._weights = self._weights.copy()  # those that the user gave

    def _predict(self, rows: Rows) -> Signs:
        return _dispatch.build.linear.predict(as_floats(rows), self._weights)

    def _scores(self, rows: Rows) -> Floats:
        return _dispatch.build.linear.scores(as_floats(rows), self._weights)

    def _form(self, rows: Rows) -> Form | None:
        return LinearForm(self._weights)

    def _hypothesis(self) -> Hypothesis:
        if self._fit_intercept:
            return super()._hypothesis()
        return Hypothesis(self._predict, normal=self._weights[:-1])
