"""What both estimators do alike: find the classes, score, save, and survive a failed fit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length

from cotrain._data.labels import as_classes, class_array
from cotrain._data.types import Array, Floats, Label, Matrix
from cotrain.sklearn import _targets
from cotrain.storage._archive import write
from cotrain.storage._files import FilePath


class BudgetedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that reads only some of the labels in ``y``, of which any may be missing."""

    classes: Any
    missing_label: Label
    classes_: Array

    def predict(self, X: Matrix) -> Array:
        """Return the most probable class of each row."""
        probabilities: Floats = self.predict_proba(X)
        labels: Array = self.classes_[probabilities.argmax(axis=1)]
        return labels

    def score(self, X: Matrix, y: Matrix, sample_weight: Matrix = None) -> float:
        """Return the accuracy on the rows that have a label."""
        predicted, y = self.predict(X), _targets.as_column(y)
        check_consistent_length(predicted, y, sample_weight)
        known, labels = _targets.known_labels(y, self.missing_label)
        if not known.any():
            raise ValueError("every label in y is missing; a score needs at least one")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(labels, predicted[known], sample_weight=weights))

    def save(self, path: FilePath) -> None:
        """Write the estimator to one file, for `cotrain.load`. Unlike a pickle, it is safe to open.

        A function, a ColumnTransformer or a RandomState among the arguments raises TypeError.
        """
        plain = copy(self)
        for name, argument in self.get_params(deep=False).items():
            setattr(plain, name, _as_storable(argument))
        write(plain, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _classes_of(self, y: Array) -> Array:
        if self.classes is None:
            return _targets.find_classes(y, self.missing_label)
        return np.sort(class_array(as_classes(self.classes)))

    @contextmanager
    def _restoring_on_error(self) -> Iterator[None]:
        """scikit-learn's validation sets attributes early, which would not go with the old fit."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


def _as_storable(argument: Any) -> Any:
    """Turn a path into text, and a range, or an index or column of a frame, into a list."""
    if type(argument) in (tuple, list):
        return type(argument)(map(_as_storable, argument))
    if isinstance(argument, os.PathLike):
        return os.fspath(argument)
    is_foreign = hasattr(argument, "__array__") and not isinstance(argument, np.ndarray)
    return np.asarray(argument).tolist() if is_foreign or type(argument) is range else argument
