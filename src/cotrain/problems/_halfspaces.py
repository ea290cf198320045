"""Halfspaces through the origin, on the unit sphere."""

import math
from typing import Any

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.types import Floats, Words
from cotrain.kernels import _dispatch
from cotrain.kernels._python.dot import dot
from cotrain.problems._base import ERROR, TARGET, Problem, Sample, stream_key
from cotrain.problems._skips import CannotSkipError, Place, Skip
from cotrain.problems._wedges import Sphere, Wedge

MAX_DIM = 2**20


class Halfspaces(Problem):
    """Both views are uniform on the unit sphere, and one halfspace labels them.

    A row's class is drawn first. View 1 is uniform on that side of the target, beyond the margin.
    View 2 is a second such draw with probability ``independence``, and otherwise a copy of view 1.
    Copies hide the errors that both views share, which is the worst case for a certificate.

    Parameters
    ----------
    dim : int
        Features in each view, at least 2.
    margin : float in [0, 1)
        The least distance of a row from the target's boundary.
    independence : float in [0, 1]
        The paper's lambda, exactly.
    seed : int
        Fixes the target.
    positive_rate : float in [0, 1]
        The share of the positive class; the paper's alpha if it is the smaller one.

    Examples
    --------
    >>> from cotrain import problems
    >>> problem = problems.Halfspaces(dim=3, margin=0.2)
    >>> X1, X2, y = problem.sample(1000, seed=2)
    >>> X1.shape, bool((y * (X2 @ problem.target)).min() >= 0.2)
    ((1000, 3), True)
    """

    __module__ = "cotrain.problems"

    def __init__(
        self,
        dim: int = 32,
        margin: float = 0.0,
        independence: float = 1.0,
        seed: int = 0,
        *,
        positive_rate: float = 0.5,
    ) -> None:
        super().__init__(independence, as_count("dim", dim, 2, MAX_DIM))
        self._margin = as_real("margin", margin, "[0, 1)")
        self._positive_rate = as_real("positive_rate", positive_rate, "[0, 1]")
        direction = np.empty(self._n_features)
        _dispatch.build.sampling.fill_gaussian(stream_key(seed, TARGET), 0, direction)
        self._seed = seed
        self._target = direction / math.sqrt(dot(direction.tolist(), direction.tolist()))
        self._sphere = Sphere(self._target, self._margin)

    @property
    def target(self) -> Floats:
        """The unit normal of the halfspace that labels both views."""
        return self._target.copy()

    def __repr__(self) -> str:
        return (
            f"Halfspaces(dim={self._n_features}, margin={self._margin}, independence="
            f"{self._independence}, seed={self._seed}, positive_rate={self._positive_rate})"
        )

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        shape = n_rows, self._n_features
        sample = np.empty(shape), np.empty(shape), np.empty(n_rows, np.int8)
        self._fill(key, block, sample)
        return sample

    def _fill(self, key: Words, block: int, out: Sample) -> None:
        law = self._target, self._margin, self._positive_rate, self._independence
        _dispatch.build.sampling.fill_halfspaces(key, block, *law, *out, self._block_length)

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        if first.normal is None or second.normal is None:
            return None
        wedge1, wedge2 = Wedge(self._sphere, first.normal), Wedge(self._sphere, second.normal)
        if not (wedge1.has_direction and wedge2.has_direction):
            return None
        apart = wedge1.mass + wedge2.mass - wedge1.mass * wedge2.mass
        if self._independence == 1:
            return apart, 0.0
        copied, stderr = wedge1.union(wedge2, stream_key(self._seed, ERROR))
        share = 1 - self._independence
        return self._independence * apart + share * copied, share * stderr

    def _skip(self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place) -> Skip:
        if first.normal is None or second.normal is None:
            raise CannotSkipError("Halfspaces needs a halfspace through the origin in both views")
        return place.skip(self._law(), first.normal, second.normal, n_rows)

    def _law(self) -> Any:
        sphere = self._target, self._margin, self._sphere.area
        return _dispatch.build.wedges.Halfspaces(*sphere, self._positive_rate, self._independence)
