"""A Gaussian belief over a halfspace's weights. The twin of its kernel has the formulas."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from cotrain._data.checks import as_real
from cotrain._data.rows import Csr, Rows, as_floats
from cotrain._data.types import Array, Floats, Signs
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.learners._forms import Form
from cotrain.learners._halfspace import Halfspace
from cotrain.storage import stored

MAX_FEATURES = 1024
N_PRIOR_ROWS = 4096

_RIDGE = 1e-3
#: A call of a kernel updates about this many entries of a matrix, so that Ctrl-C is heard.
_ENTRIES_PER_CALL = 2**27


@stored(
    "BayesianHalfspace",
    noise="_noise",
    n_rows_seen="_n_rows_seen",
    prior="_prior",
    covariance="_covariance",
    scales="_scales",
)
class BayesianHalfspace(Halfspace):
    """Keep a Gaussian belief over the weights, and predict with its mean.

    It is the learner of halfspaces that survives wrong labels, and it needs no margin. In a model
    it first takes 4,096 unlabeled rows for its prior, so the features' scales do not matter. It has
    no proven mistake bound, and on clean labels `AnalyticCenter` buys fewer.

    The belief holds a covariance, so a view must be dense, with at most 1,024 features, and
    rounding keeps it from an ``epsilon`` below 1e-7.

    Parameters
    ----------
    noise : float in [0, 0.5)
        A bound on the chance that a label is flipped. Give `Reduction` the same one.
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

    learns_from_every_label = True
    #: The covariance's condition number grows as 1 / epsilon^2, and float64 has 16 digits.
    min_epsilon: ClassVar[float] = 1e-7

    _noise: float
    _n_rows_seen: int
    # Until the prior is made it holds the sums of the rows' outer products, and the rest are empty.
    _prior: Floats
    _covariance: Floats
    _scales: Floats

    def __init__(self, noise: float = 0.0, *, fit_intercept: bool = False) -> None:
        super().__init__(fit_intercept=fit_intercept)
        self._noise, self._n_rows_seen = as_real("noise", noise, "[0, 0.5)"), 0
        self._prior, self._covariance, self._scales = (
            np.empty((0, 0)),
            np.empty((0, 0)),
            np.empty(0),
        )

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

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"a view is too wide for a covariance: it may have {MAX_FEATURES:,} features, got "
                f"{n_features:,}; reduce the dimension, or use Reduction with a perceptron"
            )
        super()._start(n_features, seed)
        self._prior = np.zeros((n_features + self._fit_intercept,) * 2)

    def _predict(self, rows: Rows) -> Signs:
        return super()._predict(_dense(rows))

    def _form(self, rows: Rows) -> Form | None:
        return None if isinstance(rows, Csr) else super()._form(rows)

    # The prior: a mean of 0, and a covariance that whitens the rows.

    def n_unlabeled_wanted(self) -> int:
        return 0 if len(self._scales) else N_PRIOR_ROWS - self._n_rows_seen

    def _take_unlabeled(self, rows: Rows) -> None:
        self._prior = self._prior.copy()
        for block in self._blocks(len(rows)):
            _dispatch.build.belief.add_moments(_dense(rows[block]), self._prior)
        self._n_rows_seen += len(rows)
        if self._n_rows_seen >= N_PRIOR_ROWS:
            self._make_prior()

    def _make_prior(self) -> None:
        prior = self._prior / max(self._n_rows_seen, 1)
        if not (prior.diagonal() < 1e200).all():
            raise NotRealizableError("values above 1e100 overflow a covariance; rescale them")
        scales = np.where(prior.diagonal() > 1e-200, prior.diagonal(), 1.0)
        prior[np.diag_indices_from(prior)] += _RIDGE * scales
        _dispatch.build.belief.invert(prior)
        self._prior, self._covariance, self._scales = prior, prior, scales

    # Steps.

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        if not len(self._scales):  # taught by hand, or from a small pool
            self._make_prior()
        belief, chances = self._own_belief(), self._chances(labels)
        for block in self._blocks(len(rows)):
            _dispatch.build.belief.learn(_dense(rows[block]), belief, chances[block])

    def taught_with(
        self, rows: Rows, other: Self, other_rows: Rows, labels: Sequence[int]
    ) -> tuple[Self, Self]:
        """Return both learners after a step together on each labelled row."""
        first, second, chances = self._clone(), other._clone(), self._chances(labels)
        belief1, belief2 = first._own_belief(), second._own_belief()
        for block in max(self, other, key=_size)._blocks(len(rows)):
            _dispatch.build.belief.learn_together(
                _dense(rows[block]), belief1, _dense(other_rows[block]), belief2, chances[block]
            )
        return first, second

    def self_taught_with(
        self, rows: Rows, other: Self, other_rows: Rows, max_steps: int, max_streak: int
    ) -> tuple[Self, Self, tuple[int, int, int, int]]:
        """Return both learners after free steps, and the counts of the kernel's ``self_teach``."""
        first, second = self._clone(), other._clone()
        counts = _dispatch.build.belief.self_teach(
            _dense(rows),
            first._own_belief(),
            _dense(other_rows),
            second._own_belief(),
            min(max_steps, _ENTRIES_PER_CALL // (self._prior.size + other._prior.size)),
            max_streak,
        )
        return first, second, counts

    def at_prior(self) -> Self:
        """Return the learner as it was before its first step."""
        learner = self._clone()
        learner._weights, learner._covariance = np.zeros_like(self._weights), self._prior
        return learner

    def negated(self) -> Self:
        learner = self._clone()
        learner._weights = 0.0 - self._weights
        return learner

    def _own_belief(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Stop sharing the arrays that a step changes, and return what a kernel takes."""
        self._weights, self._covariance = self._weights.copy(), self._covariance.copy()
        return self._weights, self._covariance, self._prior, self._scales

    def _chances(self, labels: Sequence[int]) -> Floats:
        return np.array([1 - self._noise if label > 0 else self._noise for label in labels])

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        length = _ENTRIES_PER_CALL // self._prior.size
        return (slice(start, start + length) for start in range(0, n_rows, length))

    def _restore(self) -> None:
        self._noise = as_real("noise", self._noise, "[0, 0.5)")
        size = 0 if self._n_features is None else self._n_features + self._fit_intercept
        made = size if len(self._scales) else 0
        shapes = self._prior.shape, self._covariance.shape, self._scales.shape
        if (
            shapes != ((size, size), (made, made), (made,))
            or not (self._scales > 0).all()
            or not 0 <= self._n_rows_seen < N_PRIOR_ROWS + bool(made)
        ):
            raise ValueError("its covariance does not fit its width")


def _size(learner: BayesianHalfspace) -> int:
    return learner._prior.size


def _dense(rows: Rows) -> Array:
    if isinstance(rows, Csr):
        raise ValueError(
            "a belief over halfspaces takes dense views, got a sparse one; pass X.toarray() if it "
            f"has at most {MAX_FEATURES:,} columns, or use Reduction with a perceptron"
        )
    return as_floats(rows)  # type: ignore[return-value]
