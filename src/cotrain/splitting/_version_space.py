"""The version space of a table: the rows that fit every answer. Two baselines learn with it alone.

V = the rows of the table that are compatible with the unlabeled draws
until the diameter of V is at most epsilon:
    draw a point, and drop from V the rows that are incompatible with it
    ask about it: always (passive), or if two rows of V disagree on it (CAL)
    keep the rows of V that give the answer
"""

from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np

from cotrain._data.checks import as_count, as_flag
from cotrain._data.types import Array, Integers, Label
from cotrain.protocol._active_learner import AnswerReport
from cotrain.protocol._results import Question, StopReason
from cotrain.splitting._bitsets import Bitsets, check_comparable
from cotrain.splitting._drawing import DEFAULT_MAX_DRAWS, DrawingLearner
from cotrain.splitting._exact import Number
from cotrain.splitting._table import MAX_ENTRIES, HypothesisTable, bitsets_of, check_table
from cotrain.storage import stored


class TableOptions(TypedDict, total=False):
    """The optional arguments of `TableLearner`."""

    n_unlabeled: int
    filter_draws: bool
    classes: Iterable[Label]
    max_labels: int | None
    max_draws: int | None
    seed: int


@stored("TableLearner", base=True, annotated=True)
class TableLearner(DrawingLearner):
    """Keeps a version space, and stops when its diameter is at most epsilon.

    A subclass writes `_step`, which draws points and picks a question, and `_on_answer`.
    """

    _table: HypothesisTable
    _rows: Integers
    _filter_draws: bool

    def __init__(
        self,
        table: HypothesisTable,
        *,
        epsilon: Number,
        n_unlabeled: int = 0,
        filter_draws: bool = True,
        classes: Iterable[Label] = (0, 1),
        max_labels: int | None = None,
        max_draws: int | None = DEFAULT_MAX_DRAWS,
        seed: int = 0,
    ) -> None:
        check_table(table)
        super().__init__(epsilon, classes, max_labels, max_draws, seed)
        self._table, self._filter_draws = table, as_flag("filter_draws", filter_draws)
        most = MAX_ENTRIES if self._max_draws is None else min(self._max_draws, MAX_ENTRIES)
        sample = self._draw(self._bitsets, as_count("n_unlabeled", n_unlabeled, 0, most))
        self._n_draws = len(sample)
        self._keep(table.compatible(sample))

    @property
    def version_space(self) -> Integers:
        """The rows that fit every answer, and are compatible with the points filtered by."""
        return self._rows.copy()

    @property
    def hypothesis(self) -> int | None:
        """The learner's row of the table now, or None if no row is left."""
        with self._lock:
            return self._pick() if self._rows.size else None

    def _count_draws(self, points: Integers) -> None:
        """Count drawn points, and drop the rows that are incompatible with any. It may stop."""
        self._n_draws += len(points)
        if self._filter_draws and not (fits := (self._outputs(points) >= 0).all(axis=1)).all():
            self._keep(self._rows[fits])

    def _keep_rows_that_say(self, answer: int, point: int) -> None:
        self._keep(self._rows[self._table.outputs[self._rows, point] == answer])

    def _keep(self, rows: Integers) -> None:
        """Narrow the version space to these rows, and stop if they are close enough together."""
        self._rows = rows
        self._verdict = self._judge(rows) if rows.size else "not_realizable"

    def _judge(self, rows: Integers) -> StopReason | None:
        """Say whether these rows are close enough together to stop."""
        check_comparable(len(rows))
        contenders = self._bitsets.take(rows)
        if contenders.is_within(contenders.floor(self._epsilon)):
            return "certified"
        # A last row that is far from itself is incompatible with points, as no target is.
        return "not_realizable" if len(rows) == 1 else None

    def _pick(self) -> int:
        return int(self._rows[self._contenders().unlabeled_errors().argmin()])

    def _outputs(self, points: Integers) -> Array:
        """Return what each remaining row says of each point."""
        return self._table.outputs[self._rows[:, None], points]

    def _contenders(self) -> Bitsets:
        return self._bitsets.take(self._rows)

    @property
    def _bitsets(self) -> Bitsets:
        return bitsets_of(self._table)

    def _settings(self) -> dict[str, Any]:
        return {"table": self._table} | super()._settings()

    @property
    def _n_rows(self) -> int:
        return self._table.n_points

    def _report(self) -> dict[str, Any]:
        route = "diameter" if self._verdict == "certified" else None
        return {"epsilon": float(self._epsilon), "delta": 0.0, "route": route}


@stored("PassiveLearner")
class PassiveLearner(TableLearner):
    """Buy the label of every point drawn, even one drawn before: the passive baseline.

    It has the arguments of `SplittingLearner` but `n_candidates`, and the same certificate.

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> table = thresholds(512)
    >>> result = PassiveLearner(table, epsilon="1/256").learn(table.outputs[200])
    >>> result.stop_reason, result.n_labels == result.n_draws
    ('certified', True)
    """

    __module__ = "cotrain.splitting"

    def _step(self) -> Question | None:
        self._count_draws(point := self._draw(self._bitsets, 1))
        return None if self._verdict else self._question(point, gains=np.ones_like(point))

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        self._keep_rows_that_say(answer, self._pending[id].index)
        return AnswerReport("random")


@stored("CALLearner")
class CALLearner(TableLearner):
    """Buy the label of each point on which two remaining rows disagree (Cohn, Atlas and Ladner).

    It has the arguments of `SplittingLearner` but `n_candidates`, and the same certificate.

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> table = thresholds(512)
    >>> result = CALLearner(table, epsilon="1/256").learn(table.outputs[200])
    >>> result.stop_reason, result.n_labels < 20
    ('certified', True)
    """

    __module__ = "cotrain.splitting"

    def _step(self) -> Question | None:
        points = self._draw(self._bitsets, 256)
        if (contested := self._contenders().contested()[points]).any():
            points = points[: contested.argmax() + 1]
        self._count_draws(points)
        if self._verdict:
            return None
        return self._question(points, self._contenders().contested()[points].astype(np.int64))

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        self._keep_rows_that_say(answer, self._pending[id].index)
        return AnswerReport("disagreement")
