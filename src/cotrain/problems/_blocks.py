"""One interval, with views that depend on each other in a way built to slow a learner down."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cotrain._data.checks import as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.types import Booleans, Floats, Words
from cotrain.problems._base import Problem, Sample
from cotrain.problems._cells import uniforms
from cotrain.problems._skips import CannotSkipError, Place, Skip

_START, _MIDDLE, _END = 0.25, 0.5, 0.75
_GRIDS = np.array([[0], [1]])


class Blocks(Problem):
    """Each view is a number in [0, 1), positive from 1/4 to 3/4. The views lie near each other.

    View 2 is an independent draw from view 1's class with probability ``independence``. Otherwise
    a negative row is copied, and a positive one is drawn again within a narrow *block* round view
    1. The blocks shrink towards the ends of the interval, each by a factor of
    ``exp(sqrt(independence))``, and a coin picks one of two such grids, half a block apart.

    The promise holds, as it does with copies. But the views disagree mostly just beyond the last
    labelled positive, so that a label moves the hull of the positives by a sliver. The true error
    and skip-ahead are exact for unions of intervals.

    Parameters
    ----------
    independence : float in [1e-12, 1]
        A lower bound on the paper's lambda.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems, simulate
    >>> def labels(problem):
    ...     model = Reduction(learners.Intervals("hull"), epsilon=1e-3, independence=1e-3)
    ...     return simulate(model, problem, skip_ahead=True).n_labels
    >>> labels(problems.Blocks(1e-3)) > labels(problems.Intervals(independence=1e-3))
    True
    """

    __module__ = "cotrain.problems"

    def __init__(self, independence: float = 1.0) -> None:
        super().__init__(as_real("independence", independence, "[1e-12, 1]"), 1)

    @property
    def target(self) -> Floats:
        """The interval, in a row. It holds its start but not its end."""
        return np.array([[_START, _END]])

    def __repr__(self) -> str:
        return f"Blocks(independence={self._independence})"

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        x1, fresh, grid, place = uniforms(key, block, n_rows, 4).T
        positive = _is_positive(x1)
        low, high = _block(x1, grid < 0.5, self._independence)
        near = np.where(positive, low + place * (high - low), x1)
        apart = np.where(positive, _START + place / 2, (_END + place / 2) % 1)
        x2 = np.where(fresh < self._independence, apart, near)
        x2 = np.where(_is_positive(x2) == positive, x2, x1)  # or rounding could change its class
        return x1[:, None].copy(), x2[:, None], np.where(positive, np.int8(1), np.int8(-1))

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        if first.edges is None or second.edges is None:
            return None
        return _law(self._independence, tuple(first.edges), tuple(second.edges)).error, 0.0

    def _skip(self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place) -> Skip:
        if first.edges is None or second.edges is None:
            raise CannotSkipError("Blocks needs a union of intervals in both views")
        law = _law(self._independence, tuple(first.edges.tolist()), tuple(second.edges.tolist()))
        n_agreed, n_positive = place.wait(law.rate, law.positive_share, n_rows)
        row = law.draw(*place.generator.random(3).tolist()) if n_agreed < n_rows else None
        return n_agreed, n_positive, row


class _Law:
    """How the rows fall under a pair of unions of intervals, each given by its edges.

    The line is cut into cells at the edges, and at the ends of the blocks that hold an edge. Any
    other block has one prediction in each view, so a row in it might as well be a copy.
    """

    def __init__(
        self, independence: float, edges1: tuple[float, ...], edges2: tuple[float, ...]
    ) -> None:
        edges = np.clip([*edges1, *edges2], 0, 1)
        ends = np.ravel(_block(edges, _GRIDS, independence))
        cuts = np.unique([0, _START, _MIDDLE, _END, 1, *edges, *ends])
        self._starts, self._lengths = starts, lengths = cuts[:-1], np.diff(cuts)
        self._positive = positive = _is_positive(starts)

        # The chance that view 1 is in the cell of a row, and view 2 in that of a column.
        apart = 2 * np.outer(lengths, lengths) * np.equal.outer(positive, positive)
        low, high = np.expand_dims(_block(starts + lengths / 2, _GRIDS, independence), -1)
        overlaps = (np.minimum(high, cuts[1:]) - np.maximum(low, starts)).clip(0)
        shares = np.mean(overlaps / (high - low), axis=0)
        near = lengths[:, None] * np.where(positive[:, None], shares, np.eye(len(starts)))
        joint = independence * apart + (1 - independence) * near

        calls1, calls2 = (np.searchsorted(e, starts, "right") % 2 == 1 for e in (edges1, edges2))
        differ = np.not_equal.outer(calls1, calls2)
        self.error = float(joint[np.logical_or.outer(calls1 != positive, calls2 != positive)].sum())
        self.rate = min(float(joint[differ].sum()), 1.0)
        agreed = (joint * ~differ).sum(axis=1)
        self.positive_share = float(agreed[calls1].sum() / (agreed.sum() or 1))
        copies = (1 - independence) * near * ~positive[:, None]
        self._ends = np.cumsum([(joint - copies).clip(0) * differ, copies * differ])

    def draw(self, choice: float, place1: float, place2: float) -> tuple[Floats, Floats, int]:
        """Turn three uniform numbers into a row on which the views disagree."""
        n_cells = len(self._starts)
        is_copy, pair = divmod(self._ends.searchsorted((1 - choice) * self._ends[-1]), n_cells**2)
        cell1, cell2 = divmod(pair, n_cells)
        x1 = self._starts[cell1] + place1 * self._lengths[cell1]
        x2 = x1 if is_copy else self._starts[cell2] + place2 * self._lengths[cell2]
        return np.array([[x1]]), np.array([[x2]]), 1 if self._positive[cell1] else -1


# Algorithm 2 draws about a hundred disagreements for each pair.
_law = lru_cache(maxsize=1)(_Law)


def _is_positive(x: Floats) -> Booleans:
    return (x >= _START) & (x < _END)


def _block(x: Floats, grid: ArrayLike, independence: float) -> tuple[Floats, Floats]:
    """Return where the block of each positive point begins and ends."""
    step, offset = math.sqrt(independence), np.divide(grid, 2)
    depth = np.minimum(x - _START, _END - x).clip(1e-300)
    number = np.floor(np.log(depth) / step - offset) + offset
    shallow, deep = np.exp(number * step), np.minimum(np.exp((number + 1) * step), _MIDDLE - _START)
    low = np.where(x < _MIDDLE, _START + shallow, _END - deep)
    high = np.where(x < _MIDDLE, _START + deep, _END - shallow)
    return low, np.maximum(high, np.nextafter(low, 1))
