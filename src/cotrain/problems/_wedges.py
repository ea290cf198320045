"""Where a halfspace is wrong on the sphere: the mass of that wedge, and of two together.

`cotrain.kernels._python.wedges` explains the angles phi and theta, and draws from a wedge.
"""

import math

import numpy as np

from cotrain._data.types import Floats, Words
from cotrain.kernels import _dispatch

# The tanh-sinh rule on [0, 1]. Its nodes crowd at the ends, where the density is steep.
_STEPS = np.arange(-200, 201) / 64
_NODES = 1 / (1 + np.exp(-math.pi * np.sinh(_STEPS)))
_WEIGHTS = math.pi / 64 * np.cosh(_STEPS) * _NODES * _NODES[::-1]

_N_OVERLAP_DRAWS = 20_000


class Sphere:
    """The unit vectors whose product with the target is at least the margin."""

    def __init__(self, target: Floats, margin: float) -> None:
        self.target, self.margin = target, margin
        self.edge = math.asin(margin)
        #: The integral of the density of phi, scaled to a peak of 1.
        self.area = 2 * self._integral(math.pi / 2)

    def mass_below(self, theta: float) -> float:
        """Return Pr(phi < theta)."""
        if theta > math.pi / 2:
            return 1 - self.mass_below(math.pi - theta)
        return self._integral(theta) / self.area if theta > self.edge else 0.0

    def _integral(self, theta: float) -> float:
        if not self.margin:
            return theta
        dim = len(self.target)
        return _dispatch.build.wedges.integrate(dim, self.margin, theta, _NODES, _WEIGHTS)


class Wedge:
    """The positive points that the halfspace with this normal calls negative."""

    def __init__(self, sphere: Sphere, normal: Floats) -> None:
        angle, normal = _dispatch.build.wedges.angle, np.ascontiguousarray(normal, np.float64)
        if (theta := angle(sphere.target, normal)) < 0 < np.abs(normal).max() < math.inf:
            theta = angle(sphere.target, normal := normal / np.abs(normal).max())
        self._sphere, self._normal, self._theta = sphere, normal, theta
        #: Whether the normal has one. If not, there is no wedge.
        self.has_direction = theta >= 0
        self.mass = sphere.mass_below(theta)

    def draw(self, key: Words, n_points: int) -> Floats:
        """Draw uniformly from the wedge, which must have some mass."""
        sphere, points = self._sphere, np.empty((n_points, len(self._normal)))
        _dispatch.build.wedges.fill(key, sphere.target, sphere.margin, self._normal, points)
        return points

    def union(self, other: "Wedge", key: Words) -> tuple[float, float]:
        """Return the mass of the two wedges together, and its standard error."""
        if not self._sphere.margin:
            # The union is where the three halfspaces do not all agree, and there exactly two of
            # their three pairs differ.
            between = _dispatch.build.wedges.angle(_unit(self._normal), other._normal)
            return (self._theta + other._theta + between) / (2 * math.pi), 0.0
        small, large = sorted((self, other), key=lambda wedge: wedge.mass)
        if not small.mass or np.array_equal(_unit(self._normal), _unit(other._normal)):
            return large.mass, 0.0
        # A margin leaves no formula, but draws from the wedge itself are precise at any size.
        n_draws = max(100, min(_N_OVERLAP_DRAWS, 2**21 // len(self._normal)))
        outside = float((small.draw(key, n_draws) @ large._normal > 0).mean())
        spread = math.sqrt((outside * (1 - outside) + 1 / n_draws) / n_draws)
        return large.mass + small.mass * outside, small.mass * spread


def _unit(vector: Floats) -> Floats:
    return vector / math.sqrt(vector @ vector)
