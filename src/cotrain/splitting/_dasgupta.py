"""Dasgupta's learner: halve the diameter again and again, by splitting the long edges.

    V = the rows of the table
    until the diameter of V is at most epsilon:
        1. Q = the pairs in V that are farther apart than the first of 1/2, 1/4, ... that any are
        while Q has an edge:
            2. draw some points
            3. ask about the one whose worse answer removes most of Q
            4. keep the rows of V, and so the edges of Q, that give the answer

The caller runs the loop: `_step` takes steps 1 to 3 until there is a question, and `_on_answer`
takes step 4. V is ``self._rows``, and `_keep` stops the run once its diameter is small enough.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self, Unpack

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.types import Booleans, Integers, Words
from cotrain.protocol import AnswerReport
from cotrain.protocol._results import Question
from cotrain.splitting._bitsets import Bitsets, count_inner_pairs, pack
from cotrain.splitting._drawing import MAX_CANDIDATES
from cotrain.splitting._exact import Number
from cotrain.splitting._table import HypothesisTable
from cotrain.splitting._version_space import TableLearner, TableOptions
from cotrain.storage import Unsaved, stored


@dataclass(frozen=True, eq=False)
class LongEdges:
    """Q: a graph on rows of the table. Each edge is counted both ways round."""

    vertices: Integers  # the rows, in order
    adjacency: Words

    @classmethod
    def among(cls, rows: Integers, contenders: Bitsets, epsilon: Fraction) -> Self:
        """Join the rows that are farther apart than the first of 1/2, 1/4, ... that any are."""
        # The diameter is within twice the radius around any row, so only two lengths can be that
        # first one, and a single pass over the pairs serves for both.
        length, radius = Fraction(1, 2), max(1, contenders.radius())
        while contenders.floor(length / 2) >= radius:
            length /= 2
        cutoffs = [contenders.floor(max(each, epsilon)) for each in (length, length / 2)]
        blocks = []
        for part, block in contenders.distance_blocks(contenders):
            np.fill_diagonal(block[:, part], 0)
            blocks.append([pack(block > cutoff) for cutoff in cutoffs])
        longer, shorter = map(np.concatenate, zip(*blocks, strict=True))
        return cls(rows, longer if longer.any() else shorter)

    def count(self, rows: Integers) -> int:
        """Count the edges that have both ends among these rows."""
        return int(self.count_within(rows, np.ones((1, len(rows)), dtype=bool))[0])

    def count_within(self, rows: Integers, subsets: Booleans) -> Integers:
        """Count the edges inside each of some subsets of these rows."""
        members = np.zeros((len(subsets), len(self.vertices)), dtype=bool)
        members[:, self.vertices.searchsorted(rows)] = subsets
        return count_inner_pairs(self.adjacency, pack(members))


@stored("SplittingLearner", annotated=True)
class SplittingLearner(TableLearner):
    """Ask about the point that best splits the long edges of the version space.

    Edges count as long above 1/2, and once those are gone above 1/4, and so on down to `epsilon`.
    The stop ``"certified"`` is a guarantee with no chance of failure: if the labels are those of
    a row of the table, every row that is left is within `epsilon` of it.

    Parameters
    ----------
    table : HypothesisTable
        The class and the distribution, whose columns are the pool. At most 16,384 rows may be
        left after `n_unlabeled` draws.
    epsilon : fraction in [0, 1)
        The error to certify.
    n_candidates : int, default 32
        How many points to draw for each question, up to 16,384. More take fewer labels.
    n_unlabeled : int, default 0
        Points to draw before the first question. The rows that are incompatible with any of them
        are dropped, which costs no label.
    filter_draws : bool, default True
        Whether every later draw drops rows in the same way.
    classes : pair, default (0, 1)
        The oracle's names for the outputs 0 and 1.
    max_labels : int, optional
    max_draws : int or None, default 1,000,000
        Stop without a certificate after this many answers, or draws.
    seed : int, default 0
        Seeds the draws.

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> table = thresholds(512)
    >>> learner = SplittingLearner(table, epsilon="1/256")
    >>> result = learner.learn(table.outputs[200])
    >>> result.stop_reason, result.n_labels < 15, abs(learner.hypothesis - 200) <= 2
    ('certified', True, True)
    """

    __module__ = "cotrain.splitting"

    _n_candidates: int
    _edges: Unsaved[LongEdges | None] = None  # Q, which step 1 finds again after a load

    def __init__(
        self,
        table: HypothesisTable,
        *,
        epsilon: Number,
        n_candidates: int = 32,
        **options: Unpack[TableOptions],
    ) -> None:
        self._n_candidates = as_count("n_candidates", n_candidates, 1, MAX_CANDIDATES)
        super().__init__(table, epsilon=epsilon, **options)

    def _step(self) -> Question | None:
        # Step 2 comes before step 1, since a drawn point can rule out rows at no cost in labels.
        points = self._draw(self._bitsets, self._n_candidates)
        self._count_draws(points)
        if self._verdict:
            return None

        # Step 1: when the long edges are gone, halve the length that counts as long.
        if self._edges is None or not (n_edges := self._edges.count(self._rows)):
            self._edges = LongEdges.among(self._rows, self._contenders(), self._epsilon)
            n_edges = self._edges.count(self._rows)

        # Step 3: an edge survives an answer if both of its ends give it.
        distinct, places = np.unique(points, return_inverse=True)
        outputs = self._outputs(distinct).T
        survivors = [self._edges.count_within(self._rows, outputs == label) for label in (0, 1)]
        return self._question(points, gains=n_edges - np.maximum(*survivors)[places])

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        # Step 4.
        self._keep_rows_that_say(answer, self._pending[id].index)
        return AnswerReport("split")

    def _restore(self) -> None:
        super()._restore()
        as_count("n_candidates", self._n_candidates, 1, MAX_CANDIDATES)  # it sizes an array
