"""The conversation that every algorithm has with its caller: scan, then tell or skip.

`Model` walks the stream and checks the input, so that an algorithm holds only its own steps.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from cotrain._data.checks import as_count, is_built_in
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.labels import class_array
from cotrain._data.rows import BadRowError, Rows
from cotrain._data.types import Array, Integers, Label, Matrix, Signs, Words
from cotrain._data.views import (
    Columns,
    as_pair,
    check_indices,
    fingerprint,
    map_windows,
    window_length,
)
from cotrain.kernels import _threads
from cotrain.kernels._plans import UNLIMITED, Labels, Noise, Source
from cotrain.protocol._active_learner import ActiveLearner
from cotrain.protocol._history import Batch, History
from cotrain.protocol._oracle import Oracle, as_oracle, labels_at_hand
from cotrain.protocol._results import Question, Result, assemble
from cotrain.storage import Unsaved, stored

_SHORTEST_WINDOW = 256
_FEW_ROWS = 64  # are taken as one window, however wide they are
#: The loop of rounds copies the learners, and so many weights cost as much as a round in Python.
_WEIGHTS_PER_ROUND = 2**14
_ndarray = np.ndarray  # NumPy's module has a __getattr__, which slows each lookup in it
_T = TypeVar("_T")


@stored("Model", base=True, annotated=True)
class Model(ActiveLearner):
    """The methods of every algorithm on a stream. Subclass it to add one.

    A call that raises changes nothing, except that the rows before a `BadRowError` stay consumed,
    and `learn` keeps the answers that it had already taken.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems
    >>> X1, X2, y = problems.Halfspaces(dim=4, margin=0.2).sample(10_000, seed=0)
    >>> model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1)
    >>> start = 0
    >>> while question := model.scan(X1, X2, start):
    ...     model.tell(question.id, y[question.index])
    ...     start = question.index + 1
    >>> model.result.stop_reason
    'certified'
    """

    __module__ = "cotrain"

    _columns: tuple[Columns, Columns] | None
    _n_bad_rows: int
    _last_bad_row: tuple[int, int] | None  # its index, and the length of its chunk
    _class_array: Unsaved[tuple[tuple[Label, ...], Array] | None] = None  # and its classes
    # The steps to take singly before rounds in bulk are tried again, and the next such pause.
    _pause: Unsaved[tuple[int, int]] = (0, 0)

    def __init__(
        self, classes: Iterable[Label], max_labels: int | None = None, max_draws: int | None = None
    ) -> None:
        super().__init__(classes, max_labels, max_draws)
        self._columns = self._last_bad_row = None
        self._n_bad_rows = self._last_question_at = 0
        self._interrupted_at: int | None = None
        self._unanswered: tuple[Question, bytes] | None = None  # with its chunk's fingerprint

    def scan(self, X1: Matrix, X2: Matrix, start: int = 0) -> Question | None:
        """Consume rows up to the next one whose label is wanted.

        Parameters
        ----------
        X1, X2 : array-like or sparse matrix of shape (n_rows, n_features)
            The two views of a chunk. They are only read, and may be reused after the call.
        start : int
            The first row to look at. After a question, pass ``question.index + 1``.

        Returns
        -------
        Question or None
            None if the chunk is used up or the model is done.
        """
        if self._is_plain(X1, X2):
            return self._scan(X1, X2, _as_start(start, len(X1)))
        rows1, rows2 = as_pair(X1, X2)
        start = _as_start(start, len(rows1))
        if start == 0:  # once a chunk; kernels still test each index that they use
            check_indices(rows1, rows2)
        self._accept(X1, X2, rows1, rows2)
        return self._scan(rows1, rows2, start)

    def learn(self, X1: Matrix, X2: Matrix, oracle: Oracle, *, start: int = 0) -> Result:
        """Consume a chunk, and put each question to an oracle.

        If the oracle fails or names an unknown class, its question stays open. The same call
        again takes up the chunk at that question.

        Parameters
        ----------
        X1, X2 : array-like or sparse matrix of shape (n_rows, n_features)
        oracle : array-like of shape (n_rows,), or callable
            The chunk's labels, of which only those asked for are read, or a function from a
            `Question` to its label. None or NaN skips the question.
        start : int
            The first row to look at.
        """
        is_plain = self._is_plain(X1, X2)
        rows1, rows2 = (X1, X2) if is_plain else as_pair(X1, X2)
        start, ask = _as_start(start, len(rows1)), as_oracle(oracle, len(rows1))
        if not is_plain:
            check_indices(rows1, rows2)
            self._accept(X1, X2, rows1, rows2)
        question = self._unanswered and self._asked_before(rows1, rows2, start)
        try:
            while question := question or self._scan(rows1, rows2, start):
                self._tell_or_skip(question.id, ask(question))
                start, question = question.index + 1, None
                if not callable(oracle) and self.has_use_for_rounds():
                    labels = labels_at_hand(oracle, self._classes)
                    start = self.play_chunk(rows1, rows2, start, labels)
        except BaseException as error:
            if question:
                self._unanswered = question, fingerprint(rows1, rows2, question.index)
            if isinstance(error, KeyboardInterrupt):
                self._interrupted_at = self._position - 1
            raise
        return self.result

    def predict(self, X1: Matrix | None, X2: Matrix | None = None) -> Array:
        """Return the class of each row. Pass None for a view that is missing. Changes nothing."""
        with self._lock:
            if X1 is not None and self._is_plain(X1, X2) and 0 < len(X1) <= _FEW_ROWS:
                indices = self._classify(X1, X2)
            else:
                windows = self._map_windows(self._classify, X1, X2)
                indices = np.concatenate(windows or [np.empty(0, np.intp)])
            if self._class_array is None or self._class_array[0] is not self._classes:
                self._class_array = self._classes, class_array(self._classes)
            return self._class_array[1].take(indices)

    # For the library's own evaluations. They skip the checks of input, which cost more than a
    # skipped run of rows does.

    def begin_stream(self, rows1: Rows, rows2: Rows, check: Callable[[], object] = bool) -> None:
        """Check the widths of the views, and skip the open questions, whose rows are gone.

        ``check`` sees the model once it knows its widths. If that raises, nothing has changed.

        :meta private:
        """

        def begin() -> None:
            if self._columns is None:
                self._fix_columns(None, None, rows1, rows2)
            else:
                self._accept(None, None, rows1, rows2)
            check()

        self._all_or_nothing(begin)
        for question in self.pending:
            self.skip(question.id)

    def scan_unchecked(self, rows1: Rows, rows2: Rows, start: int) -> Question | None:
        """Do as `scan`, on rows like those that `begin_stream` was given.

        :meta private:
        """
        return self._scan(rows1, rows2, start)

    def has_use_for_rounds(self) -> bool:
        """Say, after a step, whether to let a kernel take the next. The run is the same either way.

        A call that plays too few rounds to repay itself is followed by a growing pause.

        :meta private:
        """
        if not self._may_have_rounds():
            return False
        if n_left := self._pause[0]:
            self._pause = n_left - 1, self._pause[1]
        # A user's subclass may override any step, so it takes them all itself.
        return not n_left and is_built_in(type(self))

    def play_chunk(
        self, rows1: Rows, rows2: Rows, start: int, labels: Labels | None, noise: Noise = None
    ) -> int:
        """Take the steps that a kernel can, from a row of a chunk on. Return the row to go on from.

        :meta private:
        """

        def step() -> int:
            before, views = self._n_draws, {"rows1": rows1[start:], "rows2": rows2[start:]}
            self._play(len(rows1) - start, **views, labels=labels, first_label=start, noise=noise)
            stop = start + self._n_draws - before
            self._on_rows(rows1, rows2, start, stop)
            return stop

        with self._lock:
            return self._all_or_nothing(step)

    def play_law(self, law: Any, key: Words, noise: Noise) -> None:
        """Take the steps that a kernel can, on rows that it draws from a problem's law.

        :meta private:
        """
        self._all_or_nothing(partial(self._play, UNLIMITED, law=law, key=key, noise=noise))

    def next_row_id(self) -> int:
        """Return the model's place in its stream.

        :meta private:
        """
        return self._position

    def view_hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        """Describe the two views of a binary model, as they are until it is next fed a row.

        :meta private:
        """
        return Hypothesis(partial(self._signs, 1)), Hypothesis(partial(self._signs, 2))

    def count_disagreements(self, X1: Matrix, X2: Matrix) -> int:
        """Check a user's chunk, and count the rows that the two views classify differently.

        :meta private:
        """
        return sum(self._map_windows(self._count_disagreements, X1, X2))

    # What an algorithm supplies. Each runs under the lock; one that learns, in `_all_or_nothing`.

    def _start(self, width1: int, width2: int) -> None:
        """Prepare for views of these widths, or raise ValueError."""

    @abstractmethod
    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        """Consume one row or more, up to a question. Return how many, and whether the last is one.

        The first row's id is `_position`. Stop before a row that cannot be used; if that is the
        first, raise `BadRowError`.
        """

    @abstractmethod
    def _classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        """Return each row's class number, or raise `BadRowError`. `_start` may not have run."""

    def _on_chunk(self, rows1: Rows, rows2: Rows, start: int) -> None:
        """Look at a whole chunk, before a scan of it from ``start``. This is outside any step."""

    def _on_rows(self, rows1: Rows, rows2: Rows, start: int, stop: int) -> None:
        """Look at a whole chunk, in the step that consumed its rows from ``start`` to ``stop``."""

    def _may_have_rounds(self) -> bool:
        """Say, quickly, whether many steps of one kind may lie ahead."""
        return False

    def _play_rounds(self, source: Source) -> int | None:
        """Take the steps of `_advance` and `_on_answer` in bulk, and count them by `_count_rounds`.

        Return the number of rounds, or None in a phase that has none.
        """
        return 0

    def _count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        return int(np.count_nonzero(self._classify(rows1, None) != self._classify(None, rows2)))

    def _restore(self) -> None:
        super()._restore()
        self._last_question_at, self._interrupted_at, self._unanswered = self._n_draws, None, None

    # The bookkeeping.

    @property
    def _position(self) -> int:
        """The id of the next row. A refused row is no draw, but keeps its place in the stream."""
        return self._n_draws + self._n_bad_rows

    def _is_plain(self, X1: Matrix, X2: Matrix) -> bool:
        """Say whether a chunk is NumPy arrays of the known widths, which need no further check."""
        columns = self._columns
        return (
            type(X1) is type(X2) is _ndarray
            and columns is not None
            and X1.ndim == 2
            and X2.shape == (len(X1), columns[1].width)
            and X1.shape[1] == columns[0].width
            and X1.dtype.kind in "fiub"
            and X2.dtype.kind in "fiub"
        )

    def _accept(self, X1: Matrix, X2: Matrix, rows1: Rows, rows2: Rows) -> None:
        """Check a chunk's columns. The first chunk with rows in it fixes them."""
        if len(rows1):
            with self._lock:
                if self._columns is None:
                    self._all_or_nothing(self._fix_columns, X1, X2, rows1, rows2)
                assert self._columns is not None
                self._columns[0].check(X1, rows1)
                self._columns[1].check(X2, rows2)

    def _fix_columns(self, X1: Matrix, X2: Matrix, rows1: Rows, rows2: Rows) -> None:
        columns = Columns(1, X1, rows1), Columns(2, X2, rows2)
        self._start(rows1.shape[1], rows2.shape[1])
        # A user's learner shows only by failing that a width is wrong for it.
        with suppress(BadRowError):
            self._classify(rows1[:1], rows2[:1])
        self._columns = columns

    def _scan(self, rows1: Rows, rows2: Rows, start: int) -> Question | None:
        n_rows, longest = len(rows1), 0
        with self._lock:
            if self._pending and self._ONE_QUESTION_AT_A_TIME:
                self._clear_the_way()
            if self._last_bad_row and start < n_rows:
                # The same row of the same chunk again is a second try, not a new row.
                self._n_bad_rows -= self._last_bad_row == (start, n_rows) and n_rows > 1
                self._last_bad_row = None
            self._on_chunk(rows1, rows2, start)
            while start < n_rows and self._stop_reason() is None:
                # Whatever is converted or predicted past a question is wasted, so a window is
                # no longer than the wait since the last one.
                length = self._n_draws - self._last_question_at
                length = _SHORTEST_WINDOW if length < _SHORTEST_WINDOW else length
                if n_rows > _FEW_ROWS:
                    longest = longest or window_length(rows1, rows2) * _threads.count
                    length = longest if length > longest else length
                if self._max_draws is not None:
                    length = min(length, self._max_draws - self._n_draws)
                try:
                    start, question = self._all_or_nothing(
                        self._consume_window, rows1, rows2, start, length
                    )
                except BadRowError as error:
                    self._n_bad_rows += 1
                    self._last_bad_row = start, n_rows
                    raise error.shifted(start) from None
                if question:
                    return question
        return None

    def _consume_window(
        self, rows1: Rows, rows2: Rows, start: int, length: int
    ) -> tuple[int, Question | None]:
        """Advance in a window of a chunk. Return the next start, and any question."""
        window = slice(start, start + length)
        views = (rows1[window], rows2[window]) if start or length < len(rows1) else (rows1, rows2)
        n_rows, asked = self._advance(*views)
        if type(n_rows) is not int or not 0 < n_rows <= len(views[0]):  # 0 would never end
            name = f"the count from {type(self).__name__}._advance"
            n_rows = as_count(name, n_rows, 1, len(views[0]))
        self._n_draws += n_rows
        self._on_rows(rows1, rows2, start, start + n_rows)
        if not asked:
            return start + n_rows, None
        question = assemble(Question, {"id": self._position - 1, "index": start + n_rows - 1})
        self._add_question(question)
        self._last_question_at = self._n_draws
        return start + n_rows, question

    def _play(self, n_rows: int, **where: Any) -> None:
        if self._pending or self._columns is None or self._stop_reason() is not None:
            return
        n_labels = UNLIMITED
        if self._max_labels is not None:
            n_labels = min(n_labels, self._max_labels - len(self._history))
        if self._max_draws is not None:
            n_rows = min(n_rows, self._max_draws - self._n_draws)
        n_rounds = self._play_rounds(Source(self._position, n_rows, n_labels, **where))
        if n_rounds is not None:
            enough = 2 + sum(view.width for view in self._columns) // _WEIGHTS_PER_ROUND
            pause = self._pause[1]
            self._pause = (
                (0, 0) if n_rounds >= enough else (pause, min(2 * pause + enough, 32 * enough))
            )

    def _count_rounds(self, n_rows: int, answers: Integers, reason: str) -> None:
        """Enter the rows that a kernel consumed, and the labels that it read among them."""
        if len(answers):
            counts = self._position, len(self._history), self._n_draws
            self._history = History(self._history, Batch(answers, reason, self._classes, *counts))
        if n_rows:
            self._last_question_at = self._n_draws = self._n_draws + n_rows

    def _asked_before(self, rows1: Rows, rows2: Rows, start: int) -> Question | None:
        """Return the question at which an oracle failed, if this is its chunk again."""
        with self._lock:
            if self._unanswered is not None:
                question, mark = self._unanswered
                is_due = question.id in self._pending and start <= question.index < len(rows1)
                if is_due and fingerprint(rows1, rows2, question.index) == mark:
                    self._unanswered = None
                    return question
        return None

    def _clear_the_way(self) -> None:
        """Refuse to scan past an open question, unless Ctrl-C is what left it open."""
        (id,) = self._pending
        if id != self._interrupted_at:
            raise self._still_open()
        self.skip(id)

    def _map_windows(
        self, function: Callable[[Any, Any], _T], X1: Matrix | None, X2: Matrix | None
    ) -> list[_T]:
        with self._lock:
            return map_windows(function, X1, X2, self._columns)

    def _signs(self, view: int, rows: Rows) -> Signs:
        indices = self._classify(rows, None) if view == 1 else self._classify(None, rows)
        return np.where(indices == 1, np.int8(1), np.int8(-1))


def _as_start(start: int, n_rows: int) -> int:
    if type(start) is int and 0 <= start <= n_rows:
        return start
    return as_count("start", start, 0, n_rows)
