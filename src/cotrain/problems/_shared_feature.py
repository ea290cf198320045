"""Views that share a feature which nearly gives the label, and so break the promise."""

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.types import Words
from cotrain.problems._base import Problem, Sample
from cotrain.problems._halfspaces import MAX_DIM, Halfspaces


class SharedFeature(Problem):
    """A halfspace labels each view, but both also hold a shortcut: a feature that nearly does.

    The shortcut is the last feature. It is large, and its sign is the label in a share ``match`` of
    the rows. Two views that rely on it agree on every row, right or wrong, so this stream fools a
    certificate that does not check its promise. The other features are independent given the class.

    Parameters
    ----------
    dim : int
        Features in each view, at least 3.
    match : float in [0, 1]
        How often the shortcut's sign is the label. At 0.5 it says nothing of the label.
    independence : float in [0, 1]
        The chance that view 2 draws the sign afresh instead of copying it: the paper's lambda.
    seed : int
        Fixes the target.

    Examples
    --------
    >>> from cotrain import problems
    >>> X1, X2, y = problems.SharedFeature(match=0.9).sample(10_000, seed=0)
    >>> signs1, signs2 = X1[:, -1] > 0, X2[:, -1] > 0
    >>> bool((signs1 == signs2).all()), round(float((signs1 == (y > 0)).mean()), 1)
    (True, 0.9)
    """

    __module__ = "cotrain.problems"

    def __init__(
        self, dim: int = 16, match: float = 0.95, independence: float = 0.0, seed: int = 0
    ) -> None:
        super().__init__(independence, as_count("dim", dim, 3, MAX_DIM))
        self._match, self._seed = as_real("match", match, "[0, 1]"), seed
        self._rest = Halfspaces(self._n_features - 1, seed=seed)

    def __repr__(self) -> str:
        return (
            f"SharedFeature(dim={self._n_features}, match={self._match}, "
            f"independence={self._independence}, seed={self._seed})"
        )

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        rest1, rest2, y = self._rest._draw(key, block, n_rows)
        chances = np.random.default_rng([*key.tolist(), block]).random((n_rows, 5))
        signs = np.where(chances[:, :2] < self._match, 1, -1) * y[:, np.newaxis]
        signs[:, 1] = np.where(chances[:, 2] < self._independence, signs[:, 1], signs[:, 0])
        # Two to four times the standard deviation of the other features.
        shortcuts = signs * (2 + 2 * chances[:, 3:]) / np.sqrt(self._n_features - 1)
        return np.hstack([rest1, shortcuts[:, :1]]), np.hstack([rest2, shortcuts[:, 1:]]), y
