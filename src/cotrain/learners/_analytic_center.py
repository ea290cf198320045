"""The analytic centre of the halfspaces that fit the labels so far."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cotrain._data.checks import as_flag
from cotrain._data.rows import Rows, as_floats
from cotrain._data.types import Floats
from cotrain.learners._base import Learner
from cotrain.learners._cone import INSEPARABLE, Cone, move_to_center
from cotrain.learners._halfspace import Halfspace
from cotrain.storage import stored

if TYPE_CHECKING:
    from cotrain.kernels._python.center import Center

MAX_FEATURES = 10_000

_NONE_AT_ALL = "no halfspace separates the labelled rows"
_NONE_THROUGH_ORIGIN = f"{INSEPARABLE}; try fit_intercept=True"


@stored("AnalyticCenter", annotated=True)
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

    __module__ = "cotrain.learners"

    learns_from_every_label = True

    _implied_labels: bool
    _cone: Cone  # its constraints are the unit rows times their labels
    # With an intercept, rows are measured from the first one. Far from 0, as timestamps are, they
    # would otherwise all point the same way to within rounding.
    _origin: Floats

    def __init__(self, implied_labels: bool = False, *, fit_intercept: bool = False) -> None:
        super().__init__(fit_intercept=fit_intercept)
        self._implied_labels = as_flag("implied_labels", implied_labels)
        self._cone, self._origin = Cone.whole(0), np.empty(0)

    def _allocate(self, n_features: int) -> None:
        if n_features > MAX_FEATURES:
            raise ValueError(
                f"AnalyticCenter takes at most {MAX_FEATURES:,} features, got {n_features:,}; "
                "use Perceptron, or reduce the dimension"
            )
        super()._allocate(n_features)
        self._cone = Cone.whole(n_features + self._fit_intercept)
        self._origin = np.zeros(n_features)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        center = self._compiled()
        if center.cut(as_floats(rows), labels):
            move_to_center(center, _NONE_AT_ALL if self._fit_intercept else _NONE_THROUGH_ORIGIN)
        self._keep(center)

    def implies_label(self, row: Rows, label: int, other: Learner, other_row: Rows) -> bool:
        if not (self._implied_labels and isinstance(other, AnalyticCenter)):
            return False
        return self._compiled().forces(
            as_floats(row), label, other._compiled(), as_floats(other_row)
        )

    def _compiled(self) -> "Center":
        origin = self._origin if self._fit_intercept else None
        return self._cone.around(self._weights, origin, self._implied_labels)

    def _keep(self, compiled: "Center") -> None:
        self._weights, origin, cone = compiled.state()
        self._cone, self._origin = Cone(*cone), self._origin if origin is None else origin

    def walls_and_center(self) -> tuple[Floats, Floats]:
        """Return the inward normals of the cone of halfspaces that fit, and find its centre."""
        point = self._weights[: len(self._origin) + self._fit_intercept].copy()
        if self._fit_intercept:
            point[-1] += point[:-1] @ self._origin
        center = self._cone.around(np.append(point, 0.0))
        move_to_center(center)
        return self._cone.walls, center.state()[0][:-1]

    def as_weights(self, points: Floats) -> Floats:
        """Turn a point of the cone, or each of several, into weights and then an intercept."""
        weights = np.zeros(points.shape[:-1] + self._weights.shape)
        weights[..., : points.shape[-1]] = points
        if self._fit_intercept:
            weights[..., -1] -= weights[..., :-1] @ self._origin
        return weights
