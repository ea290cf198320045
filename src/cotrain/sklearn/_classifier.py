"""The stream learner as an estimator: one X, cut into two views and streamed in random order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cotrain._data.checks import as_count, as_flag
from cotrain._data.rows import Csr, as_rows
from cotrain._data.types import Floats, Integers, Label, Matrix
from cotrain.algorithms._budget.columns import ColumnScaling, evenly_spaced, sample_size
from cotrain.algorithms._budget.stream.model import MAX_UNLABELED, BudgetedCoTraining
from cotrain.sklearn import _columns, _targets
from cotrain.sklearn._base import BudgetedClassifier
from cotrain.storage import Field, Record, stored
from cotrain.storage._schema import from_records

_CHUNK = 8192


@stored(
    "ActiveCoTrainingClassifier",
    views="views",
    budget="budget",
    random_state="random_state",
    classes="classes",
    missing_label="missing_label",
    standardize="standardize",
    max_unlabeled="max_unlabeled",
    fitted_classes=Field("classes_", optional=True),
    queried_indices=Field("queried_indices_", optional=True),
    view_columns=Field("views_", optional=True),
    transformer=Field("transformer_", optional=True),
    model=Field("model_", optional=True),
    n_features=Field("n_features_in_", optional=True),
    feature_names=Field("feature_names_in_", optional=True),
    scalings=Field("_scalings", optional=True),
)
class ActiveCoTrainingClassifier(BudgetedClassifier):
    """A linear classifier that picks which labels to read, and learns from the other rows too.

    Parameters
    ----------
    views : pair or ColumnTransformer, optional
        Each view's columns: positions, a slice, a mask, a DataFrame's names, or a function from
        ``X`` to one of those. By default the two halves of ``X``. A ColumnTransformer of two parts
        is fitted without labels, and each part's output is a view.
    budget : int
        The most labels to read.
    random_state : int, RandomState or None
        Fixes the order of the rows, and the questions.
    classes : array-like, optional
        By default the distinct values of ``y``, which is all that is taken from the labels that
        are not asked for. With ``classes`` given, those labels are not looked at.
    missing_label : object, optional
        A value of ``y``, such as -1, that means no label. None and NaN always do. Without it,
        -1 beside two other classes is a class, and gets a warning.
    standardize : bool
        Whether to clip wild values and standardise the columns. A view that is three quarters
        zeros stays sparse, and only a column that dwarfs its others is scaled.
    max_unlabeled : int
        The size of the sample of rows that is kept to learn from.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    queried_indices_ : ndarray of shape (n_labels,)
        The rows whose labels were used, in the order of asking.
    views_ : tuple of ndarray
        The positions of each view's columns.
    transformer_ : ColumnTransformer or None
        The fitted copy of ``views``, if that was one.
    model_ : BudgetedCoTraining
        It predicts from one view alone, and can be audited. `split_views` gives it its views.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if ``X`` had names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from cotrain.sklearn import ActiveCoTrainingClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> classifier = ActiveCoTrainingClassifier(budget=20).fit(X, y)
    >>> len(classifier.queried_indices_), classifier.score(X, y) > 0.95
    (20, True)
    """

    __module__ = "cotrain.sklearn"

    def __init__(
        self,
        views: Any = None,
        budget: int = 100,
        random_state: Any = 0,
        *,
        classes: Any = None,
        missing_label: Label = None,
        standardize: bool = True,
        max_unlabeled: int = MAX_UNLABELED,
    ) -> None:
        self.views = views
        self.budget = budget
        self.random_state = random_state
        self.classes = classes
        self.missing_label = missing_label
        self.standardize = standardize
        self.max_unlabeled = max_unlabeled

    def fit(self, X: Matrix, y: Matrix) -> Self:
        """Pass over the rows once, and read the labels that are worth the budget.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            A missing label is skipped, and costs nothing.

        Notes
        -----
        If it raises, the estimator stays as it was.
        """
        budget = as_count("budget", self.budget, 1)
        y = _targets.as_column(y)
        with self._restoring_on_error():
            X1, X2 = self._prepare(X, reset=True)
            check_consistent_length(X1, y)
            classes = self._classes_of(y)
            random = check_random_state(self.random_state)
            seed, order = random.randint(2**31 - 1), random.permutation(len(y))
            model = BudgetedCoTraining(
                budget,
                classes,
                len(y),
                seed=seed,
                max_unlabeled=self.max_unlabeled,
                standardize=False,
            )
            queried = _stream(
                model, X1, X2, order, lambda row: _targets.read(y[row], self.missing_label), budget
            )
            if not len(queried):
                raise ValueError("every label in y is missing; fitting needs at least one")
            self.classes_, self.model_, self.queried_indices_ = classes, model, queried
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        """Return each row's probabilities, in the order of ``classes_``."""
        X1, X2 = self.split_views(X)
        return self.model_.predict_proba(X1, X2)

    def split_views(self, X: Matrix) -> tuple[Matrix, Matrix]:
        """Return the two views of X as ``model_`` takes them."""
        check_is_fitted(self, "model_")
        return self._prepare(X, reset=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if any(isinstance(each, Record) for each in state.get("_scalings", ())):  # of release 0.1
            state = from_records(state, version=1)
        super().__setstate__(state)

    def _prepare(self, X: Matrix, *, reset: bool) -> tuple[Matrix, Matrix]:
        """Check X, and cut out its views. Columns in neither view may hold anything."""
        if hasattr(X, "num_columns"):  # scikit-learn sees the names of an Arrow table, not a batch
            X = import_module("pyarrow").table(X)
        if reset:
            self.transformer_ = None
            if isinstance(self.views, ColumnTransformer):
                self.transformer_ = clone(self.views)
        as_it_is = self.transformer_ is not None or hasattr(X, "columns")
        options = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
        with _explaining_text():
            X = validate_data(
                self, X, reset=reset, skip_check_array=as_it_is, ensure_all_finite=False, **options
            )
        if self.transformer_ is not None:
            X = self.transformer_.fit_transform(X) if reset else self.transformer_.transform(X)
            if reset:
                self.views_ = _columns.of_transformer(self.transformer_)
        elif reset:
            self.views_ = _columns.resolve(self.views, X, getattr(self, "feature_names_in_", None))
        parts = (_columns.select(X, positions) for positions in self.views_)
        with _explaining_text():
            views = [check_array(part, input_name="X", **options) for part in parts]
        if reset:
            standardize = as_flag("standardize", self.standardize)
            self._scalings = [_measure(view) if standardize else None for view in views]
        X1, X2 = (
            _apply(scaling, view) if scaling else view
            for view, scaling in zip(views, self._scalings, strict=True)
        )
        return X1, X2


def _measure(view: Matrix) -> ColumnScaling | None:
    rows = as_rows(view, "X")
    return ColumnScaling.measure(evenly_spaced(rows, sample_size(rows)))


def _apply(scaling: ColumnScaling, view: Matrix) -> Matrix:
    rows = scaling.apply(as_rows(view, "X"))
    return rows.to_scipy() if isinstance(rows, Csr) else rows


def _stream(
    model: BudgetedCoTraining,
    X1: Matrix,
    X2: Matrix,
    order: Integers,
    read: Callable[[int], Label],
    budget: int,
) -> Integers:
    """Feed the rows in this order, and return the ones whose labels were used."""
    asked = np.zeros(len(order), bool)

    def oracle(question: Any) -> Label:
        asked[question.id] = True
        return read(order[question.id])

    for start in range(0, len(order), _CHUNK):
        rows = order[start : start + _CHUNK]
        model.learn(X1[rows], X2[rows], oracle)
    queried = [order[record.id] for record in model.result.history]

    # Where labels are scarce, the pass can end with budget to spare. A table can be read again.
    unasked = (row for row in order[~asked] if read(row) is not None)
    if extra := list(islice(unasked, budget - len(queried))):
        model.teach(X1[extra], X2[extra], [read(row) for row in extra])
    return np.array(queried + extra, np.int64)


@contextmanager
def _explaining_text() -> Iterator[None]:
    """Add the remedy to NumPy's complaint about text among the features."""
    try:
        yield
    except ValueError as error:
        if "could not convert string" not in str(error):
            raise
        raise ValueError(
            f"{error}. The views must be numbers: for text or categories, give as `views` a "
            "ColumnTransformer of two parts, such as a TfidfVectorizer for each column"
        ) from None
