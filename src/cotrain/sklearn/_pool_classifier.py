"""The pool learner as an estimator: a raw table in, and the model that `cotrain label` makes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cotrain._data.checks import as_count, require
from cotrain._data.types import Floats, Label, Matrix
from cotrain._data.views import column_names
from cotrain.algorithms._budget.pool import PoolCoTraining
from cotrain.sklearn import _targets
from cotrain.sklearn._base import BudgetedClassifier
from cotrain.storage import Field, stored
from cotrain.tables import TableViews

#: A wider array of numbers is taken for features that are ready, such as embeddings.
_WIDEST_TABLE = 100


@stored(
    "PoolCoTrainingClassifier",
    budget="budget",
    encoder="encoder",
    random_state="random_state",
    kinds="kinds",
    classes="classes",
    missing_label="missing_label",
    fitted_classes=Field("classes_", optional=True),
    queried_indices=Field("queried_indices_", optional=True),
    features=Field("features_", optional=True),
    model=Field("model_", optional=True),
    estimated_accuracy=Field("estimated_accuracy_", optional=True),
    n_features=Field("n_features_in_", optional=True),
    feature_names=Field("feature_names_in_", optional=True),
)
class PoolCoTrainingClassifier(BudgetedClassifier):
    """A classifier for raw tables and texts that picks which labels to read.

    ``X`` is a frame of pandas, Polars or Arrow, a dict of columns, an array, or a list of texts.
    Its columns may hold text, categories, numbers, dates and vectors, with gaps, and reading them
    needs the ``tables`` extra. A sparse matrix, or an array of more than 100 columns of numbers, is
    taken for features that are ready, and may have no gaps.

    Parameters
    ----------
    budget : int
        The most labels to read.
    encoder : str, path-like or callable, optional
        A sentence model for the columns of text, as in `cotrain.tables.TableViews`.
    random_state : int, RandomState or None
        Fixes the questions and the fit.
    kinds : mapping, optional
        The kinds of some columns, as in `cotrain.tables.TableViews`.
    classes : array-like, optional
        By default the distinct values of ``y``. That, and which rows have a label, is all that is
        taken from the labels that are not asked for.
    missing_label : object, optional
        A value of ``y``, such as -1, that means no label. None and NaN always do.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    queried_indices_ : ndarray of shape (n_labels,)
        The rows whose labels were used, in the order of asking.
    features_ : TableViews or None
        What makes the views of a table. It is None if ``X`` held ready features.
    model_ : PoolPredictor
        It takes those views, and holds none of the rows.
    estimated_accuracy_ : float or None
        See `cotrain.PoolCoTraining.estimate_accuracy`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if ``X`` had names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from cotrain.sklearn import PoolCoTrainingClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> classifier = PoolCoTrainingClassifier(budget=30).fit(X, y)
    >>> len(classifier.queried_indices_), classifier.score(X, y) > 0.95
    (30, True)
    """

    __module__ = "cotrain.sklearn"

    features_: TableViews | None

    def __init__(
        self,
        budget: int = 100,
        encoder: Any = None,
        random_state: Any = 0,
        *,
        kinds: Any = None,
        classes: Any = None,
        missing_label: Label = None,
    ) -> None:
        self.budget = budget
        self.encoder = encoder
        self.random_state = random_state
        self.kinds = kinds
        self.classes = classes
        self.missing_label = missing_label

    def fit(self, X: Matrix, y: Matrix) -> Self:
        """Choose the rows that are worth the budget, one at a time, and learn from all rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            A row without a label is never asked about, and costs nothing.

        Notes
        -----
        If it raises, the estimator stays as it was.
        """
        budget, y = as_count("budget", self.budget, 1), _targets.as_column(y)
        seed = self.random_state
        if not isinstance(seed, int):
            seed = check_random_state(seed).randint(2**31 - 1)
        with self._restoring_on_error():
            X, classes = self._validate(X, reset=True), self._classes_of(y)
            views, hints = self._fit_features(X, classes.tolist(), seed)
            if views[0].shape[0] != len(y):
                raise ValueError(f"X has {views[0].shape[0]:,} rows, but y has {len(y):,} labels")
            learner = PoolCoTraining(views, classes, hints=hints, seed=seed)
            has_label = _targets.has_label(y, self.missing_label)
            if not has_label.any():
                raise ValueError("every label in y is missing; fitting needs at least one")
            for row in np.flatnonzero(~has_label).tolist():
                learner.skip(row)
            if budget >= np.count_nonzero(has_label):  # there is nothing to choose
                learner.hold(np.flatnonzero(has_label).tolist())
            learner.learn(lambda question: _targets.read(y[question.id], None), budget)
            self.classes_, self.queried_indices_ = classes, np.array(list(learner.answers))
            self.model_, self.estimated_accuracy_ = learner.predictor(), learner.estimate_accuracy()
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        """Return each row's calibrated probabilities, in the order of ``classes_``."""
        check_is_fitted(self, "model_")
        X = self._validate(X, reset=False)
        if self.features_ is None:
            return self.model_.predict_proba([check_array(X, accept_sparse="csr", input_name="X")])
        return self.model_.predict_proba(self.features_.transform(self._as_table(X)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if callable(self.encoder) and getattr(self, "features_", None) is not None:
            state["features_"].use_encoder(self.encoder)  # which its own pickle leaves out

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _validate(self, X: Matrix, *, reset: bool) -> Matrix:
        """Return a frame or a matrix, with the columns that `fit` had."""
        if isinstance(X, Mapping) and _is_frame(X):
            # Arrow refuses a column of mixed types, so only the names are checked as a table.
            names = require("pyarrow", "tables").table({str(name): [None] for name in X})
            validate_data(self, names, reset=reset, skip_check_array=True)
            return X
        if hasattr(X, "num_columns"):  # scikit-learn sees the names of a table, not of a batch
            X = require("pyarrow", "tables").table(X)
        elif not (hasattr(X, "columns") or hasattr(X, "tocsr")):
            X = _as_array(X)
        options = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
        return validate_data(self, X, reset=reset, skip_check_array=_is_frame(X), **options)

    def _fit_features(
        self, X: Matrix, classes: list[Label], seed: int
    ) -> tuple[list[Matrix], list[Matrix] | None]:
        """Return the views of the rows, and those of the classes' names."""
        kinds, holds_numbers = self.kinds, not _is_frame(X) and X.dtype.kind in "fiub"
        if holds_numbers and (hasattr(X, "tocsr") or X.shape[1] > _WIDEST_TABLE):
            self.features_ = None
            return [check_array(X, accept_sparse="csr", input_name="X")], None
        table = self._as_table(X)
        if holds_numbers:  # or a column of distinct integers would be left out as an id
            kinds = dict.fromkeys(table, "number") | {str(k): v for k, v in (kinds or {}).items()}
        self.features_ = TableViews(self.encoder, kinds=kinds, seed=seed)
        views = self.features_.fit_transform(table)
        has_names = all(isinstance(name, str) for name in classes)
        return views, self.features_.hints(classes) if has_names else None

    def _as_table(self, X: Matrix) -> Any:
        """Give the columns the names that they had in `fit`, or else their positions."""
        names = getattr(self, "feature_names_in_", None)
        if isinstance(X, Mapping) and _is_frame(X):
            return X if names is not None else {str(n): X[name] for n, name in enumerate(X)}
        if names is not None and column_names(X):
            return X
        names = map(str, range(X.shape[1])) if names is None else names
        if hasattr(X, "iloc"):
            return X.set_axis(list(names), axis="columns")
        columns = X.columns if hasattr(X, "num_columns") else None
        if columns is None:
            columns = (X.toarray() if hasattr(X, "tocsr") else np.asarray(X)).T
        return dict(zip(names, columns, strict=True))


def _is_frame(X: Matrix) -> bool:
    return hasattr(X, "columns") or (isinstance(X, Mapping) and not hasattr(X, "tocsr"))


def _as_array(X: Matrix) -> Matrix:
    """Keep numbers beside text as numbers, and make a list of texts one column."""
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if array.dtype.kind in "OU" and any(isinstance(cell, str) for cell in array.flat):
        return array[:, np.newaxis] if array.ndim == 1 else array
    return np.asarray(X) if isinstance(X, list | tuple) else array
