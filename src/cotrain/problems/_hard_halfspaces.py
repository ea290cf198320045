"""Halfspaces through the origin on data with no margin, some of it built to stall a perceptron."""

import math
from typing import NamedTuple

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.types import Floats, Words
from cotrain.kernels import _dispatch
from cotrain.problems._base import TARGET, Problem, Sample, seeds

MAX_DIM = 512


class _Kind(NamedTuple):
    condition: float = 1.0
    least_height: float = 1.0
    line_share: float = 0.0
    subspace_share: float = 0.0


_KINDS = {
    "gaussian": _Kind(),
    "ill-conditioned": _Kind(condition=1e6),
    "tiny-margins": _Kind(least_height=1e-6),
    "subspaces": _Kind(least_height=1e-6, line_share=0.5, subspace_share=0.35),
}


class HardHalfspaces(Problem):
    """One halfspace labels both views, and the rows come as close to it as they like.

    A row's class is drawn first, and each class is the mirror image of the other. View 2 is a
    second draw from the class with probability ``independence``, and otherwise a copy of view 1.

    Parameters
    ----------
    kind : {"gaussian", "ill-conditioned", "tiny-margins", "subspaces"}
        The first is standard normal. The second is that times a matrix with singular values from 1
        to 1e-6. In the third, the distance from the boundary is log-uniform from 1e-6 to 1. The
        fourth is the third, with 50% of the rows on one line and 35% in a subspace of
        ``max(2, dim // 2)`` dimensions.
    dim : int
        Features in each view, from 1 to 512.
    independence : float in [0, 1]
        The paper's lambda.
    seed : int
        Fixes the target, the matrix and the subspaces.
    positive_rate : float in [0, 1]
        The share of the positive class.

    Examples
    --------
    >>> from cotrain import problems
    >>> problem = problems.HardHalfspaces("tiny-margins", dim=5)
    >>> X1, X2, y = problem.sample(1000, seed=2)
    >>> margins = y * (X1 @ problem.target)
    >>> bool(0 < margins.min() < 1e-5)
    True
    """

    __module__ = "cotrain.problems"

    def __init__(
        self,
        kind: str = "gaussian",
        dim: int = 10,
        independence: float = 1.0,
        seed: int = 0,
        *,
        positive_rate: float = 0.5,
    ) -> None:
        if not isinstance(kind, str) or kind not in _KINDS:
            raise ValueError(f"kind must be one of {', '.join(_KINDS)}, got {kind!r}")
        dim = as_count("dim", dim, 1, MAX_DIM)
        super().__init__(independence, dim)
        self._kind, self._seed = kind, seed
        self._positive_rate = as_real("positive_rate", positive_rate, "[0, 1]")
        condition, least_height, *shares = _KINDS[kind]
        self._terms = math.log(least_height), shares[0], shares[1], max(2, dim // 2)

        # Points are drawn with the target as their first axis, then turned, squeezed and turned.
        generator = np.random.default_rng(seeds(seed, TARGET))
        before, after = np.linalg.qr(generator.normal(size=(2, dim, dim)))[0]
        scales = np.geomspace(1, 1 / condition, dim)
        self._mixing = np.ascontiguousarray(after * scales @ before)
        self._normal: Floats = after / scales @ before[:, 0]
        self._line = np.append(1e-3, generator.normal(size=dim - 1))

    @property
    def target(self) -> Floats:
        """The unit normal of the halfspace that labels both views."""
        return self._normal / math.hypot(*self._normal)

    @property
    def symmetry(self) -> float:
        """The least ratio of the density at a row to that at its negation."""
        rare, common = sorted((self._positive_rate, 1 - self._positive_rate))
        return rare / common

    def __repr__(self) -> str:
        return (
            f"HardHalfspaces({self._kind!r}, dim={self._n_features}, independence="
            f"{self._independence}, seed={self._seed}, positive_rate={self._positive_rate})"
        )

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        shape = n_rows, self._n_features
        sample = np.empty(shape), np.empty(shape), np.empty(n_rows, np.int8)
        self._fill(key, block, sample)
        return sample

    def _fill(self, key: Words, block: int, out: Sample) -> None:
        law = self._mixing, self._line, self._terms, self._positive_rate, self._independence
        for number, start in enumerate(range(0, len(out[2]), self._block_length), block):
            rows = slice(start, start + self._block_length)
            parts = out[0][rows], out[1][rows], out[2][rows]
            _dispatch.build.forster.fill_halfspaces(key, number, *law, *parts)
