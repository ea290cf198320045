"""One view's hypothesis: what a user writes, and what the rest of the library may ask of it.

`Learner` has three layers.

- The *hooks* are `_start`, `_decision_function` and `_partial_fit`. A user writes them, on any
  subclass, and an override always runs.
- The library's learners write `_predict`, `_learn` and their like instead, which hand rows to a
  kernel as they come. They override no hook but `_start`, and the default hooks lead to these
  methods, so that ``super()`` works in a user's override.
- The *interface* is all that other objects call. It chooses between those two layers. Its methods
  trust their rows, and return a new learner where they learn. They are left out of the manual.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from cotrain._data.checks import is_built_in
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import (
    BadRowError,
    Rows,
    as_dense,
    as_rows,
    copy_row,
    count_finite,
    flaw,
    map_blocks,
)
from cotrain._data.types import Array, Floats, Integers, Matrix, Signs
from cotrain._data.undo import Undo
from cotrain._data.views import WINDOW_VALUES, check_indices, map_windows
from cotrain.learners._forms import Form
from cotrain.storage import stored

_IMMUTABLE = frozenset({type(None), bool, int, float, str})


class NotRealizableError(ValueError):
    """No hypothesis of the learner's class fits the labels.

    A learner's ``update`` raises it, and an algorithm then stops with ``"not_realizable"``.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.AnalyticCenter()
    >>> learner.update([1.0, 0.0], 1)
    >>> try:
    ...     learner.update([2.0, 0.0], -1)
    ... except learners.NotRealizableError as error:
    ...     print(error)
    no halfspace through the origin separates the labelled rows; try fit_intercept=True
    """

    __module__ = "cotrain.learners"


class OnlineLearner(Protocol):
    """All that the reduction needs of a learner, for type hints.

    ``update`` is called on the learner's own mistakes. One with a true attribute
    ``learns_from_every_label`` gets every label that is bought.
    """

    def predict(self, X: Any, /) -> Any:
        """Return -1 or +1 for each row of a 2-D array or a CSR matrix. 0 counts as -1."""

    def update(self, x: Any, y: Any, /) -> Any:
        """Learn that the row ``x``, a 1-D array, has the label ``y``, -1 or +1."""


OnlineLearner.__module__ = "cotrain.learners"  # in the body, mypy takes it for a member


@stored("Learner", base=True, n_features="_n_features")
class Learner:
    """The base of every learner. Subclass it for one that checks its input and can be saved.

    Write two methods, and a third if the learner needs to know the width of its view. ``X`` is a
    dense 2-D array of finite float64 numbers, and is the method's own to keep or change.

    ``_decision_function(X)``
        Return a number for each row, above 0 (or True) for the positive class. Change nothing.
    ``_partial_fit(X, y)``
        Learn from rows with the labels ``y``, an array of -1 and +1, or raise `NotRealizableError`
        with the cause. If it raises, the learner is put back as it was.
    ``_start(n_features, seed)``
        Make the blank hypothesis, or raise ValueError for a width that it cannot take. It runs
        before the other two. ``seed`` is for `numpy.random.default_rng`.

    For a halfspace, `Halfspace` needs only ``_partial_fit``, and runs at the library's own speed.
    A subclass of any of the library's learners may override these methods too, and call ``super``.

    To save it, name its attributes with `cotrain.storage.stored`.

    Attributes
    ----------
    learns_from_every_label : bool
        Set it on the class to get every label that is bought, perhaps several at once. By default
        a learner gets only its own mistakes, one at a time.

    Examples
    --------
    >>> import numpy as np
    >>> from cotrain import learners
    >>> class Centroid(learners.Learner):
    ...     def _start(self, n_features, seed):
    ...         self.total = np.zeros(n_features)
    ...
    ...     def _decision_function(self, X):
    ...         return X @ self.total
    ...
    ...     def _partial_fit(self, X, y):
    ...         self.total += y @ X
    >>> learner = Centroid()
    >>> learner.update([1.0, -2.0], 1)
    >>> learner.predict([[1.0, 0.0], [0.0, 1.0]]).tolist()
    [1, -1]
    """

    __module__ = "cotrain.learners"

    #: Whether it stores constraints, and so gains from the labels that it predicted rightly.
    learns_from_every_label: ClassVar[bool] = False
    #: Whether the class overrides `_decision_function`, and `_partial_fit`. No kernel may then
    #: stand in for that hook.
    has_own_decision: ClassVar[bool] = False
    has_own_update: ClassVar[bool] = False

    _n_features: int | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.has_own_decision = cls._decision_function is not Learner._decision_function
        cls.has_own_update = cls._partial_fit is not Learner._partial_fit

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def predict(self, X: Matrix) -> Signs:
        """Return -1 or +1 for each row."""

        def signs(rows: Any, _: object) -> Signs:
            return self.with_width(rows.shape[1]).predict_checked(rows, view=1)

        return np.concatenate([np.empty(0, np.int8), *map_windows(signs, X, None, None)])

    def update(self, x: Matrix, y: int) -> None:
        """Learn that the row ``x`` has the label ``y``, -1 or +1."""
        if isinstance(y, bool | np.bool_) or y not in (-1, 1):
            raise ValueError(f"a learner's label must be -1 or +1, got {y!r}")
        row = as_rows(x if np.ndim(x) == 2 else np.reshape(x, (1, -1)), "x")
        if len(row) != 1 or row.shape[1] == 0:
            raise ValueError(f"x must be one row, got shape {row.shape}")
        check_indices(row, None)
        learner = self.with_width(row.shape[1])
        if learner.predict_checked(row, view=1)[0] != y or self.learns_from_every_label:
            learner = learner.with_labels(copy_row(row, 0), [int(y)], Undo())
        self.__dict__ = vars(learner).copy()

    # The hooks.

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        """Make the blank hypothesis, or raise ValueError for a width that it cannot take."""

    def _decision_function(self, X: Floats) -> Array:
        return self._scores(np.asarray(X, np.float64))

    def _partial_fit(self, X: Floats, y: Integers) -> None:
        self._learn(np.array(X, np.float64, order="C"), [int(label) for label in y])

    # What the library's learners write. Rows are of any real type, dense or sparse. A method that
    # learns runs on a shallow copy, so it rebinds an attribute, and does not write into its array.

    def _allocate(self, n_features: int) -> None:
        """Make what must exist before `_start` runs, which a user's override need not pass on."""

    def _predict(self, rows: Rows) -> Signs:
        """Return -1 or +1 for each row, or 0 for one that cannot be used."""
        raise NotImplementedError(f"{type(self).__name__} needs a method _decision_function(X)")

    def _scores(self, rows: Rows) -> Array:
        """Return a number for each row, above 0 for the positive class."""
        return self._predict(rows).astype(np.float64)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        """Learn from usable float64 rows, or raise `NotRealizableError`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method _partial_fit(X, y)")

    def _take_unlabeled(self, rows: Rows) -> None:
        """Take usable rows, no more than it wants. They are the caller's: copy what is kept."""

    def _compiled(self) -> Any:
        """Return a copy for the loop of rounds: see `cotrain.kernels._python.learner`."""
        return None

    def _keep(self, compiled: Any) -> None:
        """Take the state of such a copy."""

    def _form(self, rows: Rows) -> Form | None:
        return None

    def _hypothesis(self) -> Hypothesis:
        return Hypothesis(self.predict_rows, learner=self.as_given())

    # The interface: learning.

    def known_width(self) -> int | None:
        """Return the width of its view, or None before `with_width`."""
        return self._n_features

    def with_width(self, n_features: int, seed: Sequence[int] = (0,)) -> Self:
        """Return the learner ready for a view of this width, or raise ValueError."""
        if self._n_features is None:
            learner = self._clone(is_deep=not is_built_in(type(self)))
            learner._allocate(n_features)
            learner._start(n_features, seed)
            learner._n_features = n_features
            return learner
        if n_features != self._n_features:
            raise ValueError(
                f"this {type(self).__name__} was trained on a width of {self._n_features} "
                f"features, got {n_features}"
            )
        return self

    def n_unlabeled_wanted(self) -> int:
        """Return how many unlabeled rows it needs before it can be tested."""
        return 0

    def with_unlabeled(self, rows: Rows) -> Self:
        """Return the learner after usable rows, no more than it wants."""
        learner = self._clone()
        learner._take_unlabeled(rows)
        return learner

    def with_labels(self, rows: Rows, labels: Sequence[int], undo: Undo | None = None) -> Self:
        """Return the learner after usable float64 rows, or raise `NotRealizableError`.

        Unless it `learns_from_every_label`, give it one mistake at a time. With ``undo`` it may
        spare a copy by writing into this learner's arrays, and notes there how to take that back.
        """
        learner = self._clone(is_deep=self.has_own_update)
        if self.has_own_update:
            learner._partial_fit(as_dense(rows).copy(), np.array(labels, np.int64))
        else:
            learner._learn(rows, labels)
        return learner

    def implies_label(self, row: Rows, label: int, other: "Learner", other_row: Rows) -> bool:
        """Say whether the labels so far force this one, so that the other can have it free."""
        return False

    def compiled(self) -> Any:
        """Return a copy that a kernel can teach, or None. A subclass does not inherit its copy."""
        return self._compiled() if "_compiled" in vars(type(self)) else None

    def resumed(self, compiled: Any) -> Self:
        """Return the learner as that copy is now."""
        learner = self._clone()
        learner._keep(compiled)
        return learner

    # The interface: predicting. `with_width` comes first.

    def predict_rows(self, rows: Rows) -> Signs:
        """Return -1 or +1 for each row. The first row that cannot be used has 0."""
        if not self.has_own_decision:
            return self._predict(rows)
        scores = self.score_rows(rows)
        return np.where(np.isnan(scores), np.int8(0), np.where(scores > 0, np.int8(1), np.int8(-1)))

    def predict_checked(self, rows: Rows, view: int) -> Signs:
        """Return -1 or +1 for each row, or raise `BadRowError`."""
        signs = self.predict_rows(rows)
        if np.count_nonzero(signs) < len(signs):
            index = int(np.abs(signs).argmin())
            raise BadRowError(index, view, self.describe_flaw(rows[index : index + 1]))
        return signs

    def describe_flaw(self, row: Rows) -> str:
        """Say why this row cannot be used."""
        return flaw(row)

    def score_rows(self, rows: Rows) -> Array:
        """Return a number for each usable row, above 0 for the positive class. It may be a sign."""
        if not self.has_own_decision:
            return self._scores(rows)
        return map_blocks(self._own_scores, rows, max(1, WINDOW_VALUES // rows.shape[1]))

    def signed_distances(self, rows: Rows) -> Floats | None:
        """Return each row's signed distance from the boundary, if that has a meaning."""
        return None

    def kernel_form(self, rows: Rows) -> Form | None:
        """Return the hypothesis as a kernel takes it, if one can predict such rows in its place."""
        return None if self.has_own_decision else self._form(rows)

    def as_hypothesis(self) -> Hypothesis:
        """Describe the hypothesis to a problem."""
        return Learner._hypothesis(self) if self.has_own_decision else self._hypothesis()

    def as_given(self) -> Any:
        """Return the learner as its user knows it."""
        return self

    def _own_scores(self, X: Array) -> Floats:
        """Call the user's hook. From the first row that is not finite on, the score is NaN."""
        scores = np.full(len(X), np.nan)
        if n_usable := count_finite(X):
            found = np.asarray(self._decision_function(X[:n_usable].astype(np.float64)))
            if found.size != n_usable:
                raise ValueError(
                    f"{type(self).__name__}._decision_function must return one number for "
                    f"each of {n_usable} rows, got shape {found.shape}"
                )
            scores[:n_usable] = np.where(found == found, found, 0).ravel()  # NaN is not above 0
        return scores

    def _clone(self, is_deep: bool = False) -> Self:
        """Copy the learner. A user's hook needs a deep copy, since it may write into anything."""
        learner, state = object.__new__(type(self)), vars(self).copy()
        if is_deep:
            memo: dict[int, Any] = {id(self): learner}
            for name, value in state.items():
                if type(value) not in _IMMUTABLE:
                    state[name] = deepcopy(value, memo)
        learner.__dict__ = state
        return learner
