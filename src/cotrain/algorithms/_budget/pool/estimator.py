"""The caller's own scikit-learn classifier as the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cotrain._data.rows import Rows, side_by_side
from cotrain._data.types import Floats, Integers

_FLOOR = 1e-300  # a probability of 0 still needs a logarithm
#: scikit-learn's default numbers of folds and of neighbours need so many rows of a class.
_ENOUGH_ROWS = 5


class TooFewAnswersError(ValueError):
    """An estimator refused its data while a class had very few rows."""


def checked_copy(estimator: Any) -> Any:
    """Return an unfitted copy, so that what cannot be copied fails before any label is bought."""
    methods = "fit", "predict_proba", "get_params"
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in methods):
        raise TypeError(
            "estimator must be an instance of a scikit-learn classifier, with fit, predict_proba "
            f"and get_params, got {estimator!r}"
        )
    from sklearn.base import clone

    return clone(estimator)


class FittedEstimator:
    """A copy of a classifier, fitted to class numbers and to the raw views side by side."""

    def __init__(
        self, estimator: Any, views: Sequence[Rows], labels: Integers, n_classes: int, seed: int
    ) -> None:
        self._seen, counts = np.unique(labels, return_counts=True)
        self.n_classes, self._has_enough = n_classes, counts.min() >= _ENOUGH_ROWS
        self._estimator = copy = checked_copy(estimator)
        unseeded = [
            name
            for name, value in copy.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        copy.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        with self._explained():
            copy.fit(side_by_side(views), self._seen.searchsorted(labels))

    @property
    def _description(self) -> str:
        return type(self._estimator).__name__

    def scores(self, views: Sequence[Rows]) -> Floats:
        """Give the logarithm of each class's probability."""
        with self._explained():
            given = self._estimator.predict_proba(side_by_side(views))
        if np.shape(given) != (shape := (len(views[0]), len(self._seen))):
            raise ValueError(
                f"the predict_proba of {self._description} must give a column for each class that "
                f"it was fitted to, shape {shape}, got {np.shape(given)}"
            )
        probabilities = np.zeros((len(views[0]), self.n_classes))
        probabilities[:, self._seen] = given
        if not np.isfinite(probabilities).all():
            raise ValueError(f"the predict_proba of {self._description} gave NaN or infinity")
        return np.log(np.maximum(probabilities, _FLOOR))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if self._has_enough or isinstance(error, TypeError):  # a bad parameter is both
                raise
            raise TooFewAnswersError(
                f"{self._description} failed, perhaps because a class has fewer than "
                f"{_ENOUGH_ROWS} answers: {error}"
            ) from error
