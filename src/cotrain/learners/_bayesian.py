"""A Gaussian belief over a halfspace's weights. `kernels._python.belief` has the formulas."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cotrain._data.checks import as_real
from cotrain._data.rows import Csr, Rows, as_floats
from cotrain._data.types import Array, Floats, Signs
from cotrain.kernels import _dispatch
from cotrain.kernels._python.symmetric import count_entries, diagonal_places, padded
from cotrain.learners._forms import Form
from cotrain.learners._halfspace import Halfspace
from cotrain.storage import stored

if TYPE_CHECKING:
    from cotrain.kernels._python.belief import Belief

MAX_FEATURES = 1024
N_PRIOR_ROWS = 4096

_RIDGE = 1e-3


class _Unpickled(Halfspace):
    """Opens the pickle of a subclass that is not marked `stored`, which holds bare attributes."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_pending" not in state:
            from cotrain._old_formats.subclass_pickles import upgraded_attributes

            vars(self).update(upgraded_attributes(type(self), state))


@stored("BayesianHalfspace", annotated=True)
class BayesianHalfspace(_Unpickled):
    """Keep a Gaussian belief over the weights, and predict with its mean.

    It is the learner of halfspaces that survives wrong labels, and it needs no margin. In a model
    it first takes 4,096 unlabeled rows for its prior, so the features' scales do not matter. It has
    no proven mistake bound, and on clean labels `AnalyticCenter` buys fewer.

    The belief holds a covariance, so a view must be dense, with at most 1,024 features, and
    rounding keeps it from an ``epsilon`` below 1e-7.

    Parameters
    ----------
    noise : float in [0, 0.5)
        A bound on the chance that a label is flipped. `Reduction` takes it as its own.
    fit_intercept : bool
        Learn a constant term too, as the weight of a feature that is always 1.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.BayesianHalfspace(noise=0.2)
    >>> for label in [1, 1, -1, 1]:
    ...     learner.update([1.0, 2.0], label)
    >>> learner.predict([[1.0, 2.0], [-2.0, -3.0]]).tolist()
    [1, -1]
    """

    __module__ = "cotrain.learners"

    learns_from_every_label = True
    #: The covariance's condition number grows as 1 / epsilon^2, and float64 has 16 digits.
    min_epsilon: ClassVar[float] = 1e-7

    _noise: float
    _n_rows_seen: int
    # Matrices are half-stored, in tiles. Until the prior is made it holds the sums of the rows'
    # outer products, and the other arrays are empty.
    _prior: Floats
    _covariance: Floats
    _pending: Floats  # the last step's change to the covariance, which the next step makes
    _scales: Floats

    def __init__(self, noise: float = 0.0, *, fit_intercept: bool = False) -> None:
        super().__init__(fit_intercept=fit_intercept)
        self._noise, self._n_rows_seen = as_real("noise", noise, "[0, 0.5)"), 0
        self._prior = self._covariance = self._pending = self._scales = np.empty(0)

    @property
    def noise(self) -> float:
        """The bound on the chance that a label is flipped."""
        return self._noise

    @property
    def fit_intercept(self) -> bool:
        """Whether it learns a constant term."""
        return self._fit_intercept

    def __repr__(self) -> str:
        intercept = ", fit_intercept=True" * self._fit_intercept
        return f"{type(self).__name__}(noise={self._noise}{intercept})"

    def _allocate(self, n_features: int) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"a view is too wide for a covariance: it may have {MAX_FEATURES:,} features, got "
                f"{n_features:,}; reduce the dimension, or use Reduction with a perceptron"
            )
        super()._allocate(n_features)
        self._prior = np.zeros(count_entries(n_features + self._fit_intercept))

    def _predict(self, rows: Rows) -> Signs:
        return super()._predict(_dense(rows))

    def _form(self, rows: Rows) -> Form | None:
        return None if isinstance(rows, Csr) else super()._form(rows)

    # The prior: a mean of 0, and a covariance that whitens the rows.

    def n_unlabeled_wanted(self) -> int:
        return 0 if len(self._scales) else N_PRIOR_ROWS - self._n_rows_seen

    def _take_unlabeled(self, rows: Rows) -> None:
        kernel = _dispatch.build.belief
        self._prior = kernel.add_moments(_dense(rows), self._prior, self._fit_intercept)
        self._n_rows_seen += len(rows)
        squares = self._prior[diagonal_places(len(self._weights) - 1 + self._fit_intercept)]
        largest, is_last = squares[: rows.shape[1]].max(), self._n_rows_seen >= N_PRIOR_ROWS
        is_tiny = is_last and largest <= 1e-200 * N_PRIOR_ROWS and _dense(rows).any()
        if is_tiny or not largest < 1e200 * N_PRIOR_ROWS:
            raise ValueError(
                "a covariance needs values of a size from 1e-100 to 1e100, and these rows reach "
                f"{np.abs(_dense(rows)).max():.0e}; rescale them"
            )
        if is_last:
            self._make_prior()

    def _make_prior(self) -> None:
        size = len(self._weights) - 1 + self._fit_intercept
        moments, diagonal = self._prior / max(self._n_rows_seen, 1), diagonal_places(size)
        self._scales = np.where(moments[diagonal] > 1e-200, moments[diagonal], 1.0)
        moments[diagonal] += _RIDGE * self._scales
        self._prior = self._covariance = _dispatch.build.belief.invert(moments, size)
        self._pending = np.zeros(padded(size) + 1)

    # Steps.

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        if not len(self._scales):  # taught by hand, or from a small pool
            self._make_prior()
        belief = self._belief()
        belief.step_on(_dense(rows), labels)
        self._weights, self._covariance, self._pending = belief.state()

    def taught_with(
        self, rows: Rows, other: Self, other_rows: Rows, labels: Sequence[int]
    ) -> tuple[Self, Self]:
        """Return both learners after a step together on each labelled row."""
        first, second = self._belief(), other._belief()
        first.step_with(_dense(rows), second, _dense(other_rows), labels)
        return self.resumed(first), other.resumed(second)

    def at_prior(self) -> Self:
        """Return the learner as it was before its first step."""
        learner = self._clone()
        learner._weights, learner._covariance = np.zeros_like(self._weights), self._prior
        learner._pending = np.zeros_like(self._pending)
        return learner

    def negated(self) -> Self:
        learner = self._clone()
        learner._weights = 0.0 - self._weights
        return learner

    def _compiled(self) -> "Belief | None":
        return self._belief() if len(self._scales) else None

    def _keep(self, compiled: "Belief") -> None:
        self._weights, self._covariance, self._pending = compiled.state()

    def _belief(self) -> "Belief":
        return _dispatch.build.belief.Belief(
            self._weights, self._covariance, self._pending, self._prior, self._scales, self._noise
        )


def _dense(rows: Rows) -> Array:
    if isinstance(rows, Csr):
        raise ValueError(
            "a belief over halfspaces takes dense views, got a sparse one; pass X.toarray() if it "
            f"has at most {MAX_FEATURES:,} columns, or use Reduction with a perceptron"
        )
    return as_floats(rows)  # type: ignore[return-value]
