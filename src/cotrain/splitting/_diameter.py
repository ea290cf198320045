"""Diameter-based learning (Tosh and Dasgupta): split a sample of the version space.

    repeat:
        sample rows of the version space; stop if their mean distance is at most epsilon / 2
        draw some points, and ask about the one whose worse answer removes most of that distance
        keep the rows that give the answer
    return the sample's medoid

`TableLearner` keeps the version space, and calls `_judge` whenever it has narrowed.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from cotrain._data.checks import as_count, as_flag
from cotrain._data.types import Floats, Integers
from cotrain.protocol import AnswerReport
from cotrain.protocol._results import Question, StopReason
from cotrain.splitting._bitsets import Bitsets
from cotrain.splitting._drawing import MAX_CANDIDATES
from cotrain.splitting._exact import Number
from cotrain.splitting._table import HypothesisTable
from cotrain.splitting._version_space import TableLearner, TableOptions
from cotrain.storage import stored

MAX_SAMPLES = 2**9


@dataclass(frozen=True)
class HypothesisSample:
    """Hypotheses sampled from the version space, with an edge between every two."""

    members: Bitsets

    @cached_property
    def _lengths(self) -> Integers:
        lengths = self.members.distances()
        np.fill_diagonal(lengths, 0)
        return lengths

    @cached_property
    def _coarse_lengths(self) -> Floats:
        """Scale the lengths so that floats sum them exactly, in whatever order BLAS takes them."""
        unit = -(-int(self._lengths.max()) // 2**32) or 1
        return (-(-self._lengths // unit)).astype(np.float64)

    def has_converged(self, epsilon: Fraction) -> bool:
        """Tell whether the mean length of an edge is at most half of `epsilon`."""
        n_edges = len(self.members) * (len(self.members) - 1)
        return bool(self._lengths.sum(dtype=object) <= self.members.floor(n_edges * epsilon / 2))

    def medoid(self) -> int:
        """Return the position of the member that is nearest to the others."""
        return int(self._coarse_lengths.sum(axis=1).argmin())

    def gains(self, points: Integers) -> Integers:
        """Sum the lengths of the edges that the worse answer at each point removes."""
        says = self.members.labels_at(points).astype(np.float64, order="C")
        surviving = (says @ self._coarse_lengths * says).sum(axis=2).max(axis=0)
        gains: Integers = (self._coarse_lengths.sum() - surviving).astype(np.int64)
        return gains


def as_sizes(n_candidates: int, n_samples: int) -> tuple[int, int]:
    """Check the numbers of points and of hypotheses that a round samples."""
    return (
        as_count("n_candidates", n_candidates, 1, MAX_CANDIDATES),
        as_count("n_samples", n_samples, 2, MAX_SAMPLES),
    )


@stored("DiameterLearner", annotated=True)
class DiameterLearner(TableLearner):
    """Ask about the point that most shrinks the mean distance in a sample of the version space.

    It stops as ``"converged"`` when that mean is at most ``epsilon / 2``, and returns the sample's
    medoid. That is an average over the rows of the table, and no guarantee for a given target.

    Parameters
    ----------
    table : HypothesisTable
        Of any number of rows, unless `certify` is set.
    epsilon : fraction in [0, 1)
    n_candidates : int, default 32
        How many points to draw for each question, up to 16,384.
    n_samples : int, default 64
        How many rows to sample for each question, up to 512.
    certify : bool, default False
        Go on until the stop of `SplittingLearner`, which is a guarantee.
    **options
        As for `SplittingLearner`.

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> table = thresholds(512)
    >>> DiameterLearner(table, epsilon="1/256").learn(table.outputs[200]).stop_reason
    'converged'
    """

    __module__ = "cotrain.splitting"

    _n_candidates: int
    _n_samples: int
    _certify: bool

    def __init__(
        self,
        table: HypothesisTable,
        *,
        epsilon: Number,
        n_candidates: int = 32,
        n_samples: int = 64,
        certify: bool = False,
        **options: Unpack[TableOptions],
    ) -> None:
        self._n_candidates, self._n_samples = as_sizes(n_candidates, n_samples)
        self._certify = as_flag("certify", certify)
        super().__init__(table, epsilon=epsilon, **options)

    def _step(self) -> Question | None:
        round_number, points = self._n_draws, self._draw(self._bitsets, self._n_candidates)
        self._count_draws(points)
        if self._verdict:
            return None
        # A fresh sample for each round, since the last may have missed a rare and distant row.
        committee = self._committee(self._sample(self._rows, round_number))
        return self._question(points, committee.gains(points))

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        self._keep_rows_that_say(answer, self._pending[id].index)
        return AnswerReport("split")

    def _judge(self, rows: Integers) -> StopReason | None:
        if self._certify or len(rows) == 1:
            verdict = super()._judge(rows)
            return "converged" if verdict == "certified" and not self._certify else verdict
        converged = self._committee(self._sample(rows)).has_converged(self._epsilon)
        return "converged" if converged else None

    def _pick(self) -> int:
        sample = self._sample(self._rows)
        return int(sample[self._committee(sample).medoid()])

    def _sample(self, rows: Integers, round_number: int = 0) -> Integers:
        return self._generator(len(rows), round_number).choice(rows, self._n_samples)

    def _committee(self, sample: Integers) -> HypothesisSample:
        return HypothesisSample(self._bitsets.take(sample))

    def _report(self) -> dict[str, Any]:
        return super()._report() if self._certify else {}

    def _restore(self) -> None:
        super()._restore()
        as_sizes(self._n_candidates, self._n_samples)  # they set the sizes of arrays
