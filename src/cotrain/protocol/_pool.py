"""Asking about a pool: all the rows are at hand, and a learner may pick any of them at any time."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from cotrain._data.checks import as_count
from cotrain._data.labels import class_index
from cotrain._data.types import Label
from cotrain.protocol._active_learner import ActiveLearner, AnswerReport
from cotrain.protocol._oracle import Oracle, as_oracle
from cotrain.protocol._results import LabelRecord, Question, Result

#: The class number of a row that was skipped.
SKIPPED = -2


class PoolLearner(ActiveLearner):
    """A learner that holds its rows. `Question.index` is a position among them."""

    def scan(self) -> Question | None:
        """Return the next row whose label is wanted, or None if there is none to ask about now."""
        with self._lock:
            return self._open_next(self._query)

    def learn(self, oracle: Oracle) -> Result:
        """Put each question to an oracle until the learner is done, open ones first.

        Parameters
        ----------
        oracle : array-like of shape (n_rows,), or callable
            The pool's labels, of which only those asked for are read, or a function from a
            `Question` to its label. None or NaN skips the question.
        """
        return self._answer_all(as_oracle(oracle, self._n_rows), self.scan)

    @property
    @abstractmethod
    def _n_rows(self) -> int:
        """The size of the pool."""

    @abstractmethod
    def _query(self) -> Question | None:
        """Choose the next question, which must not be open already.

        Return None once the learner has stopped, or while it waits for an open question.
        """


class BatchLearner(PoolLearner):
    """A pool learner that asks in batches, takes an answer to any row, and lets it be changed.

    A question's id is its row. The history holds each answered row once, with its present answer.
    """

    _ONE_QUESTION_AT_A_TIME = False

    def ask(self, n: int = 1) -> list[Question]:
        """Open up to n new questions, to be answered in any order."""
        with self._lock:
            return self._open(self._next_rows(as_count("n", n)))

    def scan(self) -> Question | None:
        """Open one new question, or return None if there is none to ask now."""
        return next(iter(self.ask()), None)

    def tell(self, id: int, label: Label) -> None:
        """Give the label of any row, asked about or not. Telling it again corrects it."""
        with self._lock:
            self._settle(self._as_row(id), class_index(self._classes, label))

    def skip(self, id: int) -> None:
        """Leave a row without a label, and never ask about it. Any answer to it is dropped."""
        with self._lock:
            self._settle(self._as_row(id), SKIPPED)

    @abstractmethod
    def _next_rows(self, n_rows: int) -> list[int]:
        """Choose up to so many rows that are neither answered, skipped nor pending."""

    @abstractmethod
    def _on_change(self, row: int, answer: int) -> None:
        """Note that a row now has this class number, or is `SKIPPED`, or is open: `MISSING`.

        This runs in `_all_or_nothing`.
        """

    def _reason(self, row: int) -> str:
        """Say, for the history, why a row is getting its first answer."""
        return "asked" if row in self._pending else "given"

    def _open(self, rows: Iterable[int]) -> list[Question]:
        questions = {row: Question(row, row) for row in rows}
        self._pending.update(questions)
        return list(questions.values())

    def _settle(self, row: int, answer: int) -> None:
        """Close a row's question, if it has one, and give it what `_on_change` takes."""
        self._all_or_nothing(self._enter, row, answer)

    def _enter(self, row: int, answer: int) -> None:
        history, places = self._history, self._places
        place = places.get(row)
        if place is None and answer >= 0:
            label, reason = self._classes[answer], self._reason(row)
            self._undo_log.append((places.pop, row, None))
            places[row] = len(history)
            record = LabelRecord(row, label, len(history) + 1, self._n_draws, reason)
            self._append_undoably(history, record)
        elif place is not None and answer < 0:
            later = [replace(each, n_labels=each.n_labels - 1) for each in history[place + 1 :]]
            self._history = [*history[:place], *later]
            del self._places
        elif place is not None and history[place].label != self._classes[answer]:
            self._amend(place, label=self._classes[answer])
        self._on_change(row, answer)
        if row in self._pending:
            self._close_question(row)

    @cached_property
    def _places(self) -> dict[int, int]:
        """Where each answered row is in the history."""
        return {record.id: place for place, record in enumerate(self._history)}

    def _as_row(self, id: int) -> int:
        return as_count("a question's id, which is its row,", id, most=self._n_rows - 1)

    def _query(self) -> Question | None:
        return next((Question(row, row) for row in self._next_rows(1)), None)

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        self._on_change(id, answer)
        return AnswerReport(self._reason(id))
