"""The budgeted learner on a stream.

for each row, until the budget is spent or the stream ends:
    offer the row to a bounded uniform sample
    ask for its label if the query model is less certain of it than of all but
        the share of recent rows that the budget can afford
on each answer:
    take dual steps in the query model and in the classifier
    when the labels have doubled, refresh: measure the columns' scale on the sample, and
        fit the classifier by co-EM on it
at the end, refresh in full
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cotrain._data.checks import as_count, as_flag
from cotrain._data.labels import MISSING, as_classes, class_index, class_indices
from cotrain._data.rows import Rows, as_floats, check_finite, refusal, take
from cotrain._data.types import Array, Floats, Label, Matrix
from cotrain._data.views import as_pair
from cotrain.algorithms._budget.co_em import FULL_ROUNDS
from cotrain.algorithms._budget.products import rows_a_call, to_probabilities
from cotrain.algorithms._budget.stream.memory import RowSample
from cotrain.algorithms._budget.stream.online import BudgetedLearner
from cotrain.algorithms._budget.stream.pacing import Pacer
from cotrain.algorithms._budget.stream.schedule import RefreshSchedule
from cotrain.kernels import _dispatch
from cotrain.protocol import Model
from cotrain.protocol._active_learner import AnswerReport
from cotrain.protocol._results import Question, Result, StopReason
from cotrain.storage import stored

MAX_CLASSES = 1_000
MAX_UNLABELED = 10_000

_COLD_START = 3  # asking until a second class turns up would drain the budget on a sorted stream
_RECENT = 64
_SCALED_AT_ONCE = 512
_QUICK_ROUNDS, _QUICK_ROWS = 2, 2_000


@stored("BudgetedCoTraining", annotated=True)
class BudgetedCoTraining(Model):
    """Spend a budget of labels on a stream, and learn from the unlabeled rows too.

    For real data: labels may be wrong, and there may be any number of classes. It gives no
    certificate; measure the result with `cotrain.audit`. Many questions may be open at once, and
    be answered in any order or never.

    Parameters
    ----------
    budget : int
        The most labels to buy. An open question holds one, and a skip gives it back.
    classes : sequence
        The names of the classes, from 2 to 1,000.
    stream_length : int, optional
        The number of rows to spread the budget over. The model stops after so many.
    rate : float, optional
        For a stream of unknown length, the share of rows to ask for. With neither, 0.1.
    seed : int
    max_unlabeled : int
        The size of the uniform sample of rows that is kept to learn from.
    forget_after : int, optional
        Keep only so many of the latest labels, and only unlabeled rows as recent as they are. For
        a stream that drifts.
    standardize : bool
        Whether to scale the columns of a view that has mixed units, wild values or a centre far
        from zero. They are measured on the rows so far, each time that the labels have doubled.

    Examples
    --------
    >>> from cotrain import BudgetedCoTraining, problems
    >>> X1, X2, y = problems.Halfspaces(dim=16, margin=0.1).sample(3000, seed=0)
    >>> model = BudgetedCoTraining(budget=30, classes=(-1, 1), stream_length=2000)
    >>> result = model.learn(X1[:2000], X2[:2000], y[:2000])
    >>> result.stop_reason, result.n_labels
    ('label_budget', 30)
    >>> bool((model.predict(X1[2000:], X2[2000:]) == y[2000:]).mean() > 0.98)
    True
    """

    __module__ = "cotrain"

    _ONE_QUESTION_AT_A_TIME = False

    _budget: int
    _forget_after: int | None
    _standardize: bool
    _seed: int
    _key: int
    _pacer: Pacer
    _recent: Floats  # a ring of how certain the query model was of the latest rows
    _sample: RowSample
    _learner: BudgetedLearner | None
    _asked: dict[int, tuple[list[Rows], str]]  # an open question's row, and why it was asked
    _answered: dict[int, tuple[int, int]]  # an answer's place in the history and among the labels
    _schedule: RefreshSchedule

    def __init__(
        self,
        budget: int,
        classes: Iterable[Label],
        stream_length: int | None = None,
        rate: float | None = None,
        seed: int = 0,
        *,
        max_unlabeled: int = MAX_UNLABELED,
        forget_after: int | None = None,
        standardize: bool = True,
    ) -> None:
        self._budget = as_count("budget", budget, 0, 2**62)
        super().__init__(classes, max_labels=self._budget)
        as_count("the number of classes", len(self._classes), 2, MAX_CLASSES)
        self._pacer = Pacer(stream_length, rate)
        if forget_after is not None:
            forget_after = as_count("forget_after", forget_after, 2, 2**62)
        self._forget_after, self._standardize = forget_after, as_flag("standardize", standardize)
        seeds = np.random.SeedSequence(as_count("seed", seed)).generate_state(3, np.uint64)
        self._seed, self._key, sample_key = seeds.tolist()
        self._sample = RowSample(as_count("max_unlabeled", max_unlabeled, 0, 2**62), sample_key)
        self._recent, self._learner = np.zeros(_RECENT), None
        self._asked, self._answered, self._schedule = {}, {}, RefreshSchedule()

    @property
    def next_refresh(self) -> int:
        """The value of ``result.n_labels`` at which `tell` will next pause to refresh."""
        with self._lock:
            n_taught = self._n_known - len(self._history)
            return min(self._schedule.due_at - n_taught, self._budget)

    def tell(self, id: int, label: Label) -> None:
        """Answer an open question, or correct an earlier answer. A correction costs no label."""
        with self._lock:
            if (id := as_count("a question's id", id)) in self._answered:
                self._correct(id, class_index(self._classes, label))
            else:
                super().tell(id, label)
                self._answered[id] = len(self._history) - 1, self._n_known - 1
                del self._asked[id]
            self._refresh_if_due()

    def skip(self, id: int) -> None:
        """Close a question without an answer, which returns its label to the budget."""
        with self._lock:
            super().skip(id)
            self._refresh_if_due()

    def teach(self, X1: Matrix, X2: Matrix, y: Matrix) -> None:
        """Learn labels that you already have. They are outside the budget and the stream.

        Parameters
        ----------
        X1, X2 : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            None or NaN marks a row without a label, which is treated as `observe` would.
        """
        labels = class_indices(self._classes, y, len(as_pair(X1, X2)[0]))
        with self._lock:
            for views in self._checked_windows(X1, X2):
                here, labels = np.split(labels, [len(views[0])])
                (picks,) = (here != MISSING).nonzero()
                rows, positions = [take(v, picks) for v in views], self._sample.n_offered + picks
                self._started.add(rows, here[picks], positions, self._forget_after)
                self._sample.offer(views, len(here))
                if len(picks):
                    self._schedule.note_label()
            self._refresh_if_due()

    def observe(self, X1: Matrix, X2: Matrix) -> None:
        """Offer rows to the next refresh. They are outside the stream, and are never asked for."""
        with self._lock:
            for views in self._checked_windows(X1, X2):
                self._sample.offer(views, len(views[0]))

    def add_class(self, name: Label) -> None:
        """Add a class that was not known at the start. It comes last in `classes`."""
        with self._lock:
            classes = as_classes((*self._classes, name))
            as_count("the number of classes", len(classes), 2, MAX_CLASSES)
            if self._learner is not None:
                self._learner.add_class()
            self._classes = classes
            self._schedule.note_new_class(self._n_known)

    def extend(self, budget: int | None = None, stream_length: int | None = None) -> None:
        """Raise the budget, the stream's length or both, and go on even if the model was done.

        Both are totals from the start. What is left of the budget is spread over the rows to come.
        """
        with self._lock:
            budget = self._budget if budget is None else budget
            budget = as_count("budget", budget, self._budget, 2**62)
            pacer = self._pacer.restarted(self._n_draws, stream_length)
            if pacer.rows_left(self._position) <= 0:
                raise ValueError(
                    f"the stream ended after {pacer.stream_length:,} rows; raise stream_length too"
                )
            if budget <= len(self._history):
                raise ValueError(f"all {budget:,} labels are spent; raise the budget too")
            self._budget = self._max_labels = budget
            self._pacer, self._verdict, self._schedule.phase = pacer, None, "running"

    def refresh(self) -> None:
        """Learn all that the rows so far can teach. The stream goes on, with the same questions."""
        with self._lock:
            self._refresh(rescale=False)

    def finish(self, *, keep_unlabeled: bool = True) -> Result:
        """End the stream here, and refresh. Open questions can still be answered.

        Parameters
        ----------
        keep_unlabeled : bool
            False then drops the unlabeled rows, which makes a saved file small. A later label
            then refits the model without them.
        """
        keep_unlabeled = as_flag("keep_unlabeled", keep_unlabeled)
        with self._lock:
            self._refresh()
            if not keep_unlabeled:
                self._sample = RowSample(0, 0)
            self._verdict, self._schedule.phase = "draw_budget", "settled"
            return self.result

    def predict_proba(self, X1: Matrix | None, X2: Matrix | None = None) -> Floats:
        """Return each row's probabilities, in the order of `classes`. They are not calibrated.

        Pass None for a view that is missing. Changes nothing.
        """
        parts = self._map_windows(lambda *views: to_probabilities(self._scores(*views)), X1, X2)
        return np.concatenate([np.empty((0, len(self._classes))), *parts])

    def _settings(self) -> dict[str, Any]:
        pace = {"stream_length": self._pacer.stream_length, "rate": self._pacer.rate}
        given = pace | {"forget_after": self._forget_after}
        return {"budget": self._budget, "classes": self._classes} | {
            name: value for name, value in given.items() if value is not None
        }

    def _start(self, width1: int, width2: int) -> None:
        self._learner = BudgetedLearner([width1, width2], len(self._classes), self._seed)

    def _scan(self, rows1: Rows, rows2: Rows, start: int) -> Question | None:
        with self._lock:
            question = super()._scan(rows1, rows2, start)
            self._refresh_if_due()
            return question

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        labels_left = self._budget - len(self._history) - len(self._pending)
        n_questions, n_rows, valid_for = self._pacer.plan(self._budget, self._n_draws)
        # A refused row does not move the pace, but it does use up a place in the stream.
        valid_for = min(valid_for, self._pacer.rows_left(self._position))
        cold = self._started.n_classes_seen < 2 and self._n_known + len(self._pending) < _COLD_START
        pace = (0.0 if labels_left <= 0 else math.inf if cold else n_questions), n_rows
        if any(self._started.scalings):  # the rows after the next question are scaled in vain
            valid_for = min(valid_for, _SCALED_AT_ONCE)
        span = slice(min(valid_for, rows_a_call([rows1, rows2], len(self._classes))))
        views, weights = (
            [as_floats(rows1[span]), as_floats(rows2[span])],
            self._started.query_model.weights,
        )
        first, second = self._started.classifier.scaling.apply(self._started.scaled(views))
        n_consumed, asked, agreed = _dispatch.build.softmax.scan(
            first, second, weights, self._recent, self._key, self._n_draws, pace
        )
        if n_consumed == 0:
            raise refusal(views, 0)
        self._sample.offer(views, n_consumed)
        if asked:
            row = [take(rows, np.array([n_consumed - 1])) for rows in views]
            reason = "cold_start" if cold else "uncertainty" if agreed else "disagreement"
            self._asked[self._position + n_consumed - 1] = row, reason
            self._pacer.n_asked += 1
        return n_consumed, asked

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        (row1, row2), reason = self._asked[id]
        wrong1 = self._classify(row1, None).item() != answer
        wrong2 = self._classify(None, row2).item() != answer
        label, position = np.array([[answer], [self._sample.n_offered]], np.int64)
        self._started.add([row1, row2], label, position, self._forget_after)
        self._schedule.note_label()
        return AnswerReport(reason, wrong1, wrong2)

    def _correct(self, id: int, answer: int) -> None:
        place, number = self._answered[id]
        if class_index(self._classes, self._history[place].label) != answer:
            self._started.correct(number, answer)
            # The record's verdicts on the views were made against the wrong label.
            self._amend(place, label=self._classes[answer], view1_wrong=None, view2_wrong=None)
            self._schedule.note_correction(len(self._started.labelled))

    def _on_skip(self, id: int) -> None:
        del self._asked[id]
        self._pacer.n_skipped += 1

    def _classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        best: Array = self._scores(rows1, rows2).argmax(axis=1)
        return best

    def _scores(self, rows1: Rows | None, rows2: Rows | None) -> Floats:
        if self._learner is not None:
            return self._learner.scores([rows1, rows2])
        return np.zeros((check_finite([rows1, rows2]), len(self._classes)))

    def _stop_reason(self) -> StopReason | None:
        if len(self._history) >= self._budget:
            return "label_budget"
        return "draw_budget" if self._pacer.rows_left(self._position) <= 0 else self._verdict

    def _refresh_if_due(self) -> None:
        done = self._stop_reason() is not None
        if done and self._schedule.is_final_due(questions_open=bool(self._pending)):
            self._refresh()
            self._schedule.phase = "settled"
        elif self._n_known >= self._schedule.due_at:
            self._refresh(quick=not done)

    def _refresh(self, *, quick: bool = False, rescale: bool = True) -> None:
        # With no new label and no sample, it could only forget what dropped rows had taught.
        has_nothing_new = self._schedule.phase == "settled" and not self._sample.capacity
        if self._learner is not None and not has_nothing_new:
            if self._learner.labelled.n_forgotten:
                self._sample.drop_before(self._learner.labelled.oldest_position)
            unlabeled = self._sample.views(_QUICK_ROWS if quick else None)
            n_rounds = _QUICK_ROUNDS if quick else FULL_ROUNDS
            self._learner.refresh(unlabeled, n_rounds, rescale=rescale and self._standardize)
        self._schedule.note_refresh(self._n_known, self._forget_after)

    def _checked_windows(self, X1: Matrix, X2: Matrix) -> Iterable[list[Rows]]:
        """Check all of a chunk, so that an error changes nothing. Then cut it into windows."""

        def check(*views: Rows) -> tuple[Rows, ...]:
            check_finite(views)
            return views

        pair = as_pair(X1, X2)
        windows = self._map_windows(check, X1, X2)
        self._accept(X1, X2, *pair)
        return (list(map(as_floats, views)) for views in windows)

    @property
    def _started(self) -> BudgetedLearner:
        assert self._learner is not None
        return self._learner

    @property
    def _n_known(self) -> int:
        return 0 if self._learner is None else self._learner.n_labels
