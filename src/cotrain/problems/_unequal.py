"""Halfspaces in views of different widths."""

from dataclasses import replace

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.types import Floats, Words
from cotrain.problems._base import Problem, Sample
from cotrain.problems._halfspaces import MAX_DIM, Halfspaces
from cotrain.problems._skips import Place, Skip


class UnequalViews(Problem):
    """`Halfspaces` in which one view sees only some of the directions of the other.

    Both views are drawn as in `Halfspaces`, at the greater width. The narrower one is then
    projected onto a subspace that holds the target, which keeps its label and its margin. Where the
    views are not independent, the wider one thus has all that the narrower has, and more features
    that say nothing of the class. The true error and skip-ahead are exact, as for `Halfspaces`.

    Parameters
    ----------
    dim, dim2 : int
        Features in view 1 and in view 2. One of them must be at least 2.
    margin, independence, seed, positive_rate
        As for `Halfspaces`.

    Examples
    --------
    >>> from cotrain import problems
    >>> problem = problems.UnequalViews(3, 50, margin=0.1)
    >>> X1, X2, y = problem.sample(1000)
    >>> X1.shape, X2.shape, bool((y * (X1 @ problem.targets[0])).min() > 0.099)
    ((1000, 3), (1000, 50), True)
    """

    __module__ = "cotrain.problems"

    def __init__(
        self,
        dim: int = 8,
        dim2: int = 32,
        margin: float = 0.0,
        independence: float = 1.0,
        seed: int = 0,
        *,
        positive_rate: float = 0.5,
    ) -> None:
        self._widths = as_count("dim", dim, 1, MAX_DIM), as_count("dim2", dim2, 1, MAX_DIM)
        super().__init__(independence, max(self._widths))
        self._wide = Halfspaces(
            self._n_features, margin, independence, seed, positive_rate=positive_rate
        )
        self._terms = f"{margin=}, {independence=}, {seed=}, {positive_rate=}"
        # The narrow view keeps the first features, and as its last the rest of the target.
        rest = self._wide.target[min(self._widths) - 1 :]
        self._rest = rest / np.sqrt(np.square(rest).sum())

    @property
    def targets(self) -> tuple[Floats, Floats]:
        """The unit normal of the halfspace that labels each view."""
        target = self._wide.target[np.newaxis]
        first, second = self._projected(target, target.copy())
        return first[0], second[0]

    def __repr__(self) -> str:
        return f"UnequalViews(dim={self._widths[0]}, dim2={self._widths[1]}, {self._terms})"

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        X1, X2, y = self._wide._draw(key, block, n_rows)
        return *self._projected(X1, X2), y

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        return self._wide._error(self._lifted(first), self._lifted(second))

    def _skip(self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place) -> Skip:
        pair = self._lifted(first), self._lifted(second)
        skip = self._wide._skip(*pair, n_rows, place)
        if (row := skip[2]) is None:
            return skip
        return skip[0], skip[1], (*self._projected(row[0], row[1]), row[2])

    def _projected(self, X1: Floats, X2: Floats) -> tuple[Floats, Floats]:
        def project(X: Floats, width: int) -> Floats:
            if width == self._n_features:
                return X
            # BLAS might round a row differently in a block of another length.
            return np.column_stack(
                [X[:, : width - 1], (X[:, width - 1 :] * self._rest).sum(axis=1)]
            )

        return project(X1, self._widths[0]), project(X2, self._widths[1])

    def _lifted(self, hypothesis: Hypothesis) -> Hypothesis:
        """Give a halfspace of the narrow view the normal that it has before the projection."""
        if (normal := hypothesis.normal) is None or len(normal) == self._n_features:
            return hypothesis
        return replace(hypothesis, normal=np.append(normal[:-1], normal[-1] * self._rest))
