"""The cone of halfspaces that fit some labels. `kernels._python.cones` finds its centre."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cotrain._data.types import Floats
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.storage import stored

if TYPE_CHECKING:
    from cotrain.kernels._python.center import Center

INSEPARABLE = "no halfspace through the origin separates the labelled rows"
LOST_IN_ROUNDING = (
    "the halfspaces that fit the labelled rows, if there are any, differ only by rounding; use a "
    "larger epsilon, or features of more similar scales"
)

#: With more features than this, the work is done in the span of the constraints.
_MAX_NARROW = 256


@stored("Cone", annotated=True)
@dataclass(frozen=True, eq=False)
class Cone:
    """The weights that score each of some unit rows above 0."""

    constraints: Floats  # in the coordinates of the basis, if there is one
    basis: Floats | None  # orthonormal rows
    factor: Floats  # of the Hessian near a recent centre
    n_factored: int  # the constraints that it covers

    @classmethod
    def whole(cls, n_features: int) -> "Cone":
        """Make the cone that has no constraint yet."""
        if n_features <= _MAX_NARROW:
            return cls(np.empty((0, n_features)), None, np.eye(n_features), 0)
        return cls(np.empty((0, 0)), np.empty((0, n_features)), np.empty((0, 0)), 0)

    @classmethod
    def of(cls, constraints: Floats) -> "Cone":
        """Make the cone of these rows."""
        n_rows, n_features = constraints.shape
        center = cls.whole(n_features).around(np.zeros(n_features + 1))
        center.cut(np.ascontiguousarray(constraints, np.float64), [1] * n_rows)
        return cls(*center.state()[2])

    @property
    def walls(self) -> Floats:
        """The inward normals of its walls, a row each."""
        return self.constraints if self.basis is None else self.constraints @ self.basis

    def around(
        self, weights: Floats, origin: Floats | None = None, implies_labels: bool = False
    ) -> "Center":
        """Return the kernel's learner that starts from this cone and these weights."""
        arrays = self.constraints, self.basis, self.factor, self.n_factored
        return _dispatch.build.center.Center(weights, origin, arrays, implies_labels)


def move_to_center(center: "Center", if_empty: str = INSEPARABLE) -> None:
    """Move the kernel's learner to the centre of its cone, or raise `NotRealizableError`."""
    if outcome := center.move():
        raise NotRealizableError((if_empty, LOST_IN_ROUNDING)[outcome - 1])


def analytic_center(constraints: Floats, start: Floats) -> Floats:
    """Minimise ``|w|^2 / 2 - sum(log(constraints @ w))`` from any start."""
    center = Cone.of(constraints).around(np.append(start, 0.0))
    move_to_center(center)
    return center.state()[0][:-1]
