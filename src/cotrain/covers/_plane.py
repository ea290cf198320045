"""The cover of halfspaces through the origin of the plane.

A halfspace is positive on the half turn that follows its boundary, anticlockwise. So the labels
confine the boundary to one gap of angles, as for a threshold, and the vote is the median.

An angle here is the distance round the diamond |x| + |y| = 1 in units of its side, so a full turn
is 4. It has the order of the true angle, and the same bits on every machine.
"""

from collections.abc import Sequence

import numpy as np

from cotrain._data.rows import Rows, as_dense
from cotrain._data.types import Floats
from cotrain.covers._line import within
from cotrain.learners._base import NotRealizableError
from cotrain.learners._cone import INSEPARABLE, LOST_IN_ROUNDING
from cotrain.learners._halfspace import Halfspace
from cotrain.learners._halving import Cover, VersionSpace
from cotrain.storage import stored

#: Angles are multiples of this, which makes adding a half turn exact.
_GRAIN = 2.0**-48


class Halfspaces2D(Cover):
    """Halfspaces through the origin, on two features: 2 m from m rows.

    No row but the origin may lie exactly on the target's boundary. For more features or an
    intercept, use `Halfspaces`.

    Examples
    --------
    >>> from cotrain import CoHalving, covers, problems, simulate
    >>> model = CoHalving(covers.Halfspaces2D(), epsilon=0.01, independence=1)
    >>> simulate(model, problems.Halfspaces(dim=2)).stop_reason
    'certified'
    """

    __module__ = "cotrain.covers"

    alternative = "covers.Halfspaces(), which samples a committee instead"

    def blank_space(self) -> VersionSpace:
        return PlaneSpace()


@stored("PlaneSpace", annotated=True)
class PlaneSpace(Halfspace, VersionSpace):
    """The halfspaces that fit the labels. Each has its boundary just before a sampled line."""

    _gap: tuple[float, float] | None
    _cuts: Floats  # the angles of the sampled lines in the gap, sorted and distinct

    def __init__(self) -> None:
        super().__init__()
        self._gap, self._cuts = None, np.empty(0)

    def _start(self, n_features: int, seed: Sequence[int]) -> None:
        if n_features != 2:
            raise ValueError(
                f"Halfspaces2D takes a width of 2 features, got {n_features}; a cover of more "
                "would be too large, so use covers.Halfspaces(), which samples a committee"
            )
        super()._start(n_features, seed)

    def _learn(self, rows: Rows, labels: Sequence[int]) -> None:
        points, signs = as_dense(rows), np.array(labels)
        self.refuse_positive_origin(points, labels)
        for angle in _angles(points * signs[:, np.newaxis]).tolist():
            low, high = self._gap or (angle - 2, angle)
            angle = low + (angle - low) % 4
            self._gap = max(low, angle - 2), min(high, angle)
            if self._gap[0] >= self._gap[1]:
                raise NotRealizableError(
                    LOST_IN_ROUNDING if high - low < 100 * _GRAIN else INSEPARABLE
                )
        self._hold_vote(np.empty(0))

    def _take_unlabeled(self, rows: Rows) -> None:
        self._hold_vote(_angles(as_dense(rows).astype(np.float64)))

    def is_empty(self) -> bool:
        return self._gap is not None and not len(self._cuts)

    def _hold_vote(self, new_angles: Floats) -> None:
        if self._gap is None:
            return
        low, high = self._gap
        # A line has two directions, of which at most one is in the gap.
        angles = np.concatenate([self._cuts, high - (high - new_angles) % 2])
        self._cuts = np.unique(within(angles, low, high))
        fences = np.concatenate([[low], self._cuts if len(self._cuts) else [high]])
        median = len(self._cuts) // 2
        n_half_turns, boundary = divmod((fences.item(median) + fences.item(median + 1)) / 2, 2)
        x = 1 - boundary
        self._weights = np.array([abs(x) - 1, x, 0]) * (-1 if n_half_turns % 2 else 1)


def _angles(points: Floats) -> Floats:
    """Return the angle of each point but the origin, from 0 to 4."""
    x, y = points[(points[:, 0] != 0) | (points[:, 1] != 0)].T
    lower = (y < 0) | ((y == 0) & (x < 0))
    size = np.maximum(np.abs(x), np.abs(y))
    x, y = x / size, y / size
    upper_angles = 1 - np.where(lower, -x, x) / (np.abs(x) + np.abs(y))
    angles: Floats = np.rint(upper_angles / _GRAIN) * _GRAIN + 2 * lower
    return angles
