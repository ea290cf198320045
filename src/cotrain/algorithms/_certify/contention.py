"""Algorithm 7: the pool-based algorithm of Wang and Zhou, which the paper refutes.

label a random batch of the pool
for each round:
    1. make both learners consistent with the labels
    2. find the contention points: the rows on which they disagree
    3. label a random batch of those
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any, Self

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.labels import class_array
from cotrain._data.rows import BadRowError, Rows, as_dense, copy_row
from cotrain._data.types import Array, Booleans, Integers, Label, Matrix
from cotrain._data.views import Columns, as_pair, check_indices, map_windows
from cotrain.algorithms._certify.pair import Example, LearnerPair
from cotrain.learners._base import NotRealizableError, OnlineLearner
from cotrain.protocol import Model
from cotrain.protocol._active_learner import ActiveLearner, AnswerReport
from cotrain.protocol._oracle import Oracle, as_oracle
from cotrain.protocol._results import Question, Result, StopReason
from cotrain.storage import stored

#: The most updates of a learner in a round. A perceptron cannot tell that no halfspace fits.
MAX_UPDATES = 10_000


@Model.register  # it has the verbs of a model, though it does not walk a stream
@stored("ContentionSampling", annotated=True)
class ContentionSampling(ActiveLearner):
    """Label batches of the rows of a pool on which the views disagree (Algorithm 7).

    A baseline with **no guarantee**. If its first, random batch misses a rare class, both views
    predict the other class everywhere, and it stops. `Reduction` does not.

    ``X1`` and ``X2`` are the whole pool, the same at every call of `scan` and `learn`, and
    ``start`` has no effect. A question's id and index are both its row. A whole batch may be open
    at once, and `scan` then returns None until it is answered. The run ends with
    ``"pool_exhausted"`` when the views agree on every row that it has not asked about, with
    ``"label_budget"`` after the last round, or with ``"not_realizable"``.

    Parameters
    ----------
    learner, learner2 : learner
        As for `Reduction`. After each batch, each is fitted to all the labels so far.
    batch_size : int
        The paper's m: labels in the first batch, and at most in each later one.
    n_rounds : int
        The paper's s: batches after the first.
    classes : pair
        The names of the negative and the positive class.
    max_labels : int, optional
        Stop after this many answers.
    max_draws : int, optional
        The pool is only so many rows, from the first. `simulate` draws this many, or 100,000.
    seed : int
        Fixes which rows are picked.

    Examples
    --------
    >>> from cotrain import ContentionSampling, learners, problems
    >>> X1, X2, y = problems.Boolean("conjunction").sample(10_000, seed=0)
    >>> model = ContentionSampling(learners.Conjunction(), batch_size=8)
    >>> result = model.learn(X1, X2, y)
    >>> result.stop_reason, result.n_labels < 100, bool((model.predict(X1, X2) == y).all())
    ('pool_exhausted', True, True)
    """

    __module__ = "cotrain"

    _ONE_QUESTION_AT_A_TIME = False

    _pair: LearnerPair
    _columns: tuple[Columns, Columns] | None
    _seed: int
    _cause: str | None
    _batch_size: int
    _n_rounds: int
    _n_batches: int  # that the learners have been fitted to
    _n_fitted: int  # answers in those batches
    _n_shown: int  # rows given to learners that want unlabeled ones
    _queue: Integers  # the batch's candidates that are yet to be asked, in random order
    _asked: dict[int, tuple[Rows, Rows]]  # a copy of each row that is open or answered
    _skipped: list[int]

    def __init__(
        self,
        learner: OnlineLearner,
        learner2: OnlineLearner | None = None,
        *,
        batch_size: int = 32,
        n_rounds: int = 16,
        classes: Iterable[Label] = (-1, 1),
        max_labels: int | None = None,
        max_draws: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(classes, max_labels, max_draws)
        self._pair = LearnerPair.adopt(learner, learner2)
        self._batch_size = as_count("batch_size", batch_size, 1)
        self._n_rounds, self._seed = as_count("n_rounds", n_rounds), as_count("seed", seed)
        self._columns = self._cause = None
        self._n_batches = self._n_fitted = self._n_shown = 0
        self._queue, self._asked, self._skipped = np.empty(0, np.int64), {}, []
        if len(self._classes) != 2:
            raise ValueError(f"classes must be two values, negative first, got {self._classes}")

    @classmethod
    def from_theorem(
        cls,
        learner: OnlineLearner,
        learner2: OnlineLearner | None = None,
        *,
        epsilon: float,
        vc_dimension: int,
        expansion: float = 1.0,
        delta: float = 0.05,
        **options: Any,
    ) -> Self:
        """Take ``batch_size`` and ``n_rounds`` from Theorem D.2, whose promise does not hold.

        Parameters
        ----------
        learner, learner2 : learner
        epsilon, delta : float in (0, 1)
            The error that the theorem claims, and its chance of failure.
        vc_dimension : int
            That of the learners' class.
        expansion : float in [1e-6, 1]
            The theorem's lambda.
        **options
            The constructor's other keywords.
        """
        epsilon, delta = as_real("epsilon", epsilon, "(0, 1)"), as_real("delta", delta, "(0, 1)")
        expansion = as_real("expansion", expansion, "[1e-6, 1]")
        shrinkage = (expansion / 4 + 1 / expansion) / (1 + 1 / expansion)
        n_rounds = max(0, math.ceil(math.log(8 * epsilon / expansion) / math.log(shrinkage)))
        capacity = 4 * as_count("vc_dimension", vc_dimension, 1) * math.log(16 / expansion)
        confidence = 2 * (math.log(8 * (n_rounds + 1)) - math.log(delta))
        batch_size = math.ceil(16 / expansion * (capacity + confidence))
        return cls(learner, learner2, batch_size=batch_size, n_rounds=n_rounds, **options)

    @property
    def learners(self) -> tuple[Any, Any]:
        """Copies of the two learners as they are now."""
        with self._lock:
            return deepcopy(self._pair.as_given())

    def scan(self, X1: Matrix, X2: Matrix, start: int = 0) -> Question | None:
        """Return the next row of the pool whose label is wanted, or None if there is none now."""
        rows1, rows2 = as_pair(X1, X2)
        as_count("start", start, 0, len(rows1))
        if not (start and self._columns):
            check_indices(rows1, rows2)
        self._accept(X1, X2, rows1, rows2)
        return self.scan_unchecked(rows1, rows2, start)

    def learn(self, X1: Matrix, X2: Matrix, oracle: Oracle, *, start: int = 0) -> Result:
        """Run to the end on a pool. Questions that are open already go to the oracle first."""
        rows1, rows2 = as_pair(X1, X2)
        check_indices(rows1, rows2)
        ask = as_oracle(oracle, len(rows1))
        if not len(rows1):
            return self.result
        self._accept(X1, X2, rows1, rows2)
        self._check_pool(rows1, rows2)
        return self._answer_all(ask, lambda: self.scan_unchecked(rows1, rows2, start))

    def predict(self, X1: Matrix | None, X2: Matrix | None = None) -> Array:
        """Return the class of each row. Pass None for a view that is missing. Changes nothing."""
        with self._lock:
            windows = map_windows(self._pair.classify, X1, X2, self._columns)
        return class_array(self._classes).take(np.concatenate([np.empty(0, np.intp), *windows]))

    # The algorithm.

    def _query(self, rows1: Rows, rows2: Rows) -> Question | None:
        self._check_pool(rows1, rows2)
        if not (len(self._queue) or self._pending):
            self._open_batch(rows1[: self._max_draws], rows2[: self._max_draws])
        if not len(self._queue) or len(self._asked) >= self._batch_end():
            return None
        index = int(self._queue[0])
        try:
            example = self._pair.examine(rows1[index:], rows2[index:])
        except BadRowError as error:
            raise ValueError(
                f"row {index} of X{error.view} has changed since the first call"
            ) from None
        question = Question(index, index)
        self._undo_log.append((self._asked.pop, index, None))
        self._asked[index] = example.rows
        self._queue = self._queue[1:]
        return question

    def _open_batch(self, rows1: Rows, rows2: Rows) -> None:
        """Step 2: find the contention points. For the first batch, any row will do."""
        try:
            candidates = self._contention(rows1, rows2)
        except BadRowError as error:  # which would invite the caller to go on past the row
            raise ValueError(f"{error}; mend it, or drop it from the pool") from None
        self._n_draws = len(rows1)
        if self._show_pool(rows1, rows2):
            candidates = self._contention(rows1, rows2)
        if not self._n_batches:
            candidates[:] = True
        candidates[[*self._asked, *self._skipped]] = False
        if self._verdict is None and not candidates.any():
            self._verdict = "pool_exhausted"
        if self._verdict is None:
            generator = np.random.default_rng([self._seed, self._n_batches])
            self._queue = generator.permutation(np.flatnonzero(candidates).astype(np.int64))

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        """Step 3: add a label."""
        label, (sign1, sign2) = 2 * answer - 1, self._pair.examine(*self._asked[id]).signs
        reason = "disagreement" if self._n_batches else "initial"
        if len(self._history) + 1 >= self._batch_end() or self._is_last_candidate():
            self._close_batch(self._answers() | {id: label})
        return AnswerReport(reason, sign1 != label, sign2 != label)

    def _on_skip(self, id: int) -> None:
        # The next candidate takes its place in the batch, if there is one.
        if self._is_last_candidate() and len(self._history) > self._n_fitted:
            self._close_batch(self._answers())
        self._undo_log.append((self._asked.setdefault, id, self._asked[id]))
        del self._asked[id]
        self._append_undoably(self._skipped, id)

    def _close_batch(self, answers: dict[int, int]) -> None:
        """Step 1: make both learners consistent with the labels, or change neither."""
        # In the order of asking, so that the order of the answers does not matter.
        ids = [id for id in self._asked if id in answers]
        examples = [Example(self._asked[id], (0, 0), answers[id]) for id in ids]
        try:
            self._pair = self._pair.fitted(examples, self._n_fitted, MAX_UPDATES)
        except NotRealizableError as error:
            self._give_up(error)
        self._n_batches, self._n_fitted = self._n_batches + 1, len(ids)
        self._queue = np.empty(0, np.int64)

    def _stop_reason(self) -> StopReason | None:
        if self._verdict is None and self._n_batches > self._n_rounds:
            return "label_budget"
        reason = super()._stop_reason()
        # A pool is drawn all at once, so reaching max_draws ends nothing.
        return None if reason == "draw_budget" and self._max_draws else reason

    def _contention(self, rows1: Rows, rows2: Rows) -> Booleans:
        def disagree(window1: Any, window2: Any) -> Any:
            return self._pair.classify(window1, None) != self._pair.classify(None, window2)

        return np.concatenate(map_windows(disagree, rows1, rows2, None))

    def _show_pool(self, rows1: Rows, rows2: Rows) -> bool:
        """Give the learners the unlabeled rows that they want, while the pool lasts."""
        before = self._n_shown
        while self._n_shown < len(rows1) and self._verdict is None:
            if not self._pair.wants_unlabeled():
                break
            rest = slice(self._n_shown, None)
            self._pair, n_rows, refusal = self._pair.with_unlabeled(rows1[rest], rows2[rest])
            self._n_shown += n_rows
            if refusal:
                self._give_up(refusal)
        return self._n_shown > before

    def _answers(self) -> dict[int, int]:
        return {record.id: 2 * self._classes.index(record.label) - 1 for record in self._history}

    def _batch_end(self) -> int:
        """Return the number of answers that completes this batch."""
        end = self._n_fitted + self._batch_size
        return end if self._max_labels is None else min(end, self._max_labels)

    def _is_last_candidate(self) -> bool:
        return len(self._pending) == 1 and not len(self._queue)

    def _check_pool(self, rows1: Rows, rows2: Rows) -> None:
        """Catch a caller who passes a stream's chunks, by the size and by one known row."""
        if self._n_draws and len(rows1[: self._max_draws]) != self._n_draws:
            fault = f"it had {self._n_draws:,} rows, got {len(rows1):,}"
        elif (id := next(iter(self._asked), None)) is not None and not all(
            np.array_equal(as_dense(copy_row(rows, id)), as_dense(known))
            for rows, known in zip((rows1, rows2), self._asked[id], strict=True)
        ):
            fault = f"row {id} has changed"
        else:
            return
        raise ValueError(f"ContentionSampling needs the same whole pool at every call: {fault}")

    # The rest of the protocol. Evaluations call the first six, as they do those of `Model`.

    def pool_size(self) -> int | None:
        """Return how many rows the pool has, or may have, if that is known.

        :meta private:
        """
        return self._n_draws or self._max_draws

    def begin_stream(self, rows1: Rows, rows2: Rows) -> None:
        """Check the widths, and skip the open questions.

        :meta private:
        """
        self._accept(None, None, rows1, rows2)
        for id in list(self._pending):
            self.skip(id)

    def scan_unchecked(self, rows1: Rows, rows2: Rows, start: int) -> Question | None:
        """Do as `scan`, on rows that were checked.

        :meta private:
        """
        with self._lock:
            return self._open_next(lambda: self._query(rows1, rows2)) if len(rows1) else None

    def next_row_id(self) -> int:
        """Return the size of the pool so far.

        :meta private:
        """
        return self._n_draws

    def view_hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        """Describe the two views.

        :meta private:
        """
        return self._pair.hypotheses()

    def count_disagreements(self, X1: Matrix, X2: Matrix) -> int:
        """Count the rows that the views classify differently.

        :meta private:
        """
        count: Any = self._pair.count_disagreements
        with self._lock:
            return sum(map_windows(count, X1, X2, self._columns))

    def _accept(self, X1: Matrix, X2: Matrix, rows1: Rows, rows2: Rows) -> None:
        """Check the pool's columns. The first call with rows fixes them."""
        if len(rows1):
            with self._lock:
                columns = self._columns or (Columns(1, X1, rows1), Columns(2, X2, rows2))
                columns[0].check(X1, rows1)
                columns[1].check(X2, rows2)
                if self._columns is None:
                    with suppress(BadRowError):  # a user's learner may refuse this width
                        self._pair.classify(rows1[:1], rows2[:1])
                    pair = self._pair.started(rows1.shape[1], rows2.shape[1], self._seed)
                    self._pair, self._columns = pair, columns

    def _give_up(self, error: Exception) -> None:
        self._verdict, self._cause = "not_realizable", str(error) or "a learner fits no labels"

    def _report(self) -> dict[str, Any]:
        return {"cause": self._cause}

    def _settings(self) -> dict[str, Any]:
        sizes = {"batch_size": self._batch_size, "n_rounds": self._n_rounds}
        return self._pair.settings() | super()._settings() | sizes
