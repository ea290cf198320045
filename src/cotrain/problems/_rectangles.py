"""A box with sides along the axes, in the unit cube."""

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.types import Floats, Words
from cotrain.problems._base import TARGET, Problem, Sample, stream_key
from cotrain.problems._cells import CellSampler, uniforms

MAX_DIM = 100


class Rectangles(Problem):
    """Both views are uniform on the unit cube, and one box labels them.

    View 2 is an independent draw from view 1's class with probability ``independence``, and
    otherwise a copy of it. The true error is estimated on fresh rows.

    Parameters
    ----------
    dim : int
        Features in each view, at most 100.
    independence : float in [0, 1]
        The paper's lambda, exactly.
    seed : int
        Fixes the box's shape and place.
    positive_rate : float in (0, 1)
        The box's volume.

    Examples
    --------
    >>> from cotrain import problems
    >>> low, high = problems.Rectangles(dim=3, positive_rate=0.2).target
    >>> round(float((high - low).prod()), 9)
    0.2
    """

    __module__ = "cotrain.problems"

    def __init__(
        self, dim: int = 2, independence: float = 1.0, seed: int = 0, *, positive_rate: float = 0.3
    ) -> None:
        super().__init__(independence, as_count("dim", dim, 1, MAX_DIM))
        self._seed, self._positive_rate = seed, as_real("positive_rate", positive_rate, "(0, 1)")
        dim = self._n_features
        shares, places = uniforms(stream_key(seed, TARGET), 0, 2, dim)
        sides = self._positive_rate ** ((shares + 0.5) / (shares + 0.5).sum())
        low = places * (1 - sides)

        # Cell 0 is the box. The rest of the cube is a slab on each side of it along each axis.
        self._lows, self._highs = np.zeros((2 * dim + 1, dim)), np.ones((2 * dim + 1, dim))
        for axis in range(dim):
            for inner in (0, slice(2 * axis + 3, None)):
                self._lows[inner, axis], self._highs[inner, axis] = low[axis], (low + sides)[axis]
            self._highs[2 * axis + 1, axis] = self._lows[0, axis]
            self._lows[2 * axis + 2, axis] = self._highs[0, axis]
        volumes = (self._highs - self._lows).prod(axis=1)
        self._sampler = CellSampler(volumes, np.arange(len(volumes)) == 0, self._independence)

    @property
    def target(self) -> Floats:
        """The box's lowest corner and its highest, as two rows."""
        return np.array([self._lows[0], self._highs[0]])

    def __repr__(self) -> str:
        return (
            f"Rectangles(dim={self._n_features}, independence={self._independence}, "
            f"seed={self._seed}, positive_rate={self._positive_rate})"
        )

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        cells1, cells2, copied, y = self._sampler.draw(key, 2 * block, n_rows)
        places = uniforms(key, 2 * block + 1, n_rows, 2, self._n_features)
        sides = self._highs - self._lows
        X1, X2 = (
            self._lows.take(cells, axis=0) + sides.take(cells, axis=0) * places[:, view]
            for view, cells in enumerate((cells1, cells2))
        )
        return X1, np.where(copied[:, np.newaxis], X1, X2), y
