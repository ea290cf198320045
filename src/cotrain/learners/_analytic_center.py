"""The analytic centre of the halfspaces that fit the labels so far."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cotrain._data.checks import as_flag
from cotrain._data.rows import Rows, as_dense
from cotrain._data.types import Floats
from cotrain.kernels import _dispatch
from cotrain.learners._base import Learner
from cotrain.learners._cone import Cone
from cotrain.learners._halfspace import Halfspace
from cotrain.storage import stored

MAX_FEATURES = 10_000


def _keep_constraints_in_a_cone(fields: dict[str, Any]) -> None:
    constraints = fields.pop("constraints", None)
    if not isinstance(constraints, np.ndarray) or constraints.ndim != 2:
        raise ValueError("its constraints are not rows")
    fields["cone"] = Cone.of(constraints.astype(np.float64))


@stored(
    "AnalyticCenter",
    implied_labels="_implied_labels",
    cone="_cone",
    origin="_origin",
    migrations=[_keep_constraints_in_a_cone],
)
class AnalyticCenter(Halfspace):
    """Keep every label, and on a mistake move to the centre of the halfspaces that fit them.

    It buys the fewest labels of the linear learners and needs no margin, but has no proven mistake
    bound. Labels that no halfspace fits end a run with ``"not_realizable"``. A view may have up to
    10,000 features.

    Parameters
    ----------
    implied_labels : bool
        Do not buy a label that the earlier ones force. Sound only if a halfspace labels the data;
        the certificate never rests on such a label. Both views must have this learner.
    fit_intercept : bool
        Learn a constant term too, as the weight of a feature that is always 1.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.AnalyticCenter()
    >>> learner.update([1.0, 0.0], 1)
    >>> learner.update([1.0, 1.0], -1)
    >>> learner.predict([[1.0, 0.1], [1.0, 0.9]]).tolist()
    [1, -1]
    """

    learns_from_every_label = True

    _implied_labels: bool
    _cone: Cone  # its constraints are the unit rows times their labels
    # With an intercept, rows are measured from the first one. Far from 0, as timestamps are, they
    # would otherwise all point the same way to within rounding.
    _origin: Floats

    def __init__(self, implied_labels: bool = False, *, fit_intercept: bool = False) -> None:
        super().__init__(fit_intercept=fit_intercept)
        self._implied_labels = as_flag("implied_labels", implied_labels)
        self._cone, self._origin = Cone.of(np.empty((0, 0))), np.empty(0)

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"AnalyticCenter takes at most {MAX_FEATURES:,} features, got {n_features:,}; "
                "use Perceptron, or reduce the dimension"
            )
        super()._start(n_features, seed)
        self._cone = Cone.of(np.empty((0, n_features + self._fit_intercept)))
        self._origin = np.zeros(n_features)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        if self._fit_intercept and not len(self._cone):
            self._origin = as_dense(rows[:1])[0].astype(np.float64)
        if len(added := self._as_constraints(rows, labels)):
            self._cone = self._cone.cut(added)
            if self._predict(rows).tolist() != list(labels):
                self._cone, center = self._cone.center(self._as_point())
                self._weights = self.as_weights(center)

    def implies_label(self, row: Rows, label: int, other: Learner, other_row: Rows) -> bool:
        # No budget counts a free label, so it goes only where it is sure to mend the mistake.
        if not (self._implied_labels and isinstance(other, AnalyticCenter)):
            return False
        constraint = self._as_constraints(row, [label])
        if not (len(constraint) and len(self._cone) and len(other._as_constraints(other_row, [1]))):
            return False
        return self._cone.implies(constraint[0], self._as_point())

    def walls_and_center(self) -> tuple[Floats, Floats]:
        """Return the inward normals of the cone of halfspaces that fit, and find its centre."""
        return self._cone.constraints, self._cone.center(self._as_point())[1]

    def _as_constraints(self, rows: Rows, labels: Sequence[int]) -> Floats:
        """Return unit rows, less the empty ones, which score 0 under any weights."""
        points = np.array(as_dense(rows), np.float64, order="C")
        origin = self._origin if self._fit_intercept else None
        return _dispatch.build.center.unit_rows(points, labels, origin)

    def _as_point(self) -> Floats:
        """Return the weights as a point of the cone."""
        if not self._fit_intercept:
            return self._weights[:-1]
        point = self._weights.copy()
        point[-1] += point[:-1] @ self._origin
        return point

    def as_weights(self, points: Floats) -> Floats:
        """Turn a point of the cone, or each of several, into weights and then an intercept."""
        weights = np.zeros(points.shape[:-1] + self._weights.shape)
        weights[..., : points.shape[-1]] = points
        if self._fit_intercept:
            weights[..., -1] -= weights[..., :-1] @ self._origin
        return weights

    def _restore(self) -> None:
        width = self._n_features
        if width and (self._cone.n_features, self._origin.shape) != (
            width + self._fit_intercept,
            (width,),
        ):
            raise ValueError("its constraints do not fit its width")
