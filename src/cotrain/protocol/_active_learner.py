"""The books that every algorithm keeps, on a stream or a pool: questions, answers and budgets."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, MutableSequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar
from weakref import WeakSet

from cotrain._data.checks import as_count
from cotrain._data.labels import as_classes, as_scalar, class_index, is_missing
from cotrain._data.types import Label
from cotrain._data.undo import Undo
from cotrain.protocol._results import LabelRecord, Question, Result, StopReason, assemble
from cotrain.storage import stored
from cotrain.storage._files import FilePath
from cotrain.storage._schema import FORMAT_VERSION

_T = TypeVar("_T")


class AnswerReport(NamedTuple):
    """What an algorithm says of an answer, for the history.

    Attributes
    ----------
    reason : str
        Why the row was asked about.
    view1_wrong, view2_wrong : bool or None
        Whether each view had predicted another class.

    Examples
    --------
    >>> from cotrain.protocol import AnswerReport
    >>> AnswerReport("disagreement", view1_wrong=True, view2_wrong=False).reason
    'disagreement'
    """

    reason: str
    view1_wrong: bool | None = None
    view2_wrong: bool | None = None


AnswerReport.__module__ = "cotrain.protocol"  # in the body, mypy takes it for a field


@stored("ActiveLearner", base=True, annotated=True)
class ActiveLearner(ABC):
    """Something that buys labels. Each public call holds a lock, so threads may share it."""

    _ONE_QUESTION_AT_A_TIME: ClassVar[bool] = True

    _classes: tuple[Label, ...]
    _max_labels: int | None
    _max_draws: int | None
    _n_draws: int
    _pending: dict[int, Question]
    _history: MutableSequence[LabelRecord]
    _verdict: StopReason | None  # set by an algorithm that stops for a reason of its own

    def __init__(
        self, classes: Iterable[Label], max_labels: int | None = None, max_draws: int | None = None
    ) -> None:
        self._classes = as_classes(classes)
        self._max_labels = None if max_labels is None else as_count("max_labels", max_labels)
        self._max_draws = None if max_draws is None else as_count("max_draws", max_draws)
        self._n_draws, self._pending, self._history, self._verdict = 0, {}, [], None
        self._make_lock()

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings().items())
        return f"{type(self).__name__}({settings})"

    @property
    def classes(self) -> tuple[Label, ...]:
        """The names of the classes."""
        return self._classes

    @property
    def max_labels(self) -> int | None:
        """The budget of answers, from the start of the run. A certified model's can be assigned."""
        return self._max_labels

    @max_labels.setter
    def max_labels(self, value: int | None) -> None:
        with self._lock:
            self._set_budgets(value, self._max_draws)

    @property
    def max_draws(self) -> int | None:
        """The budget of rows, from the start of the run. A certified model's can be assigned."""
        return self._max_draws

    @max_draws.setter
    def max_draws(self, value: int | None) -> None:
        with self._lock:
            self._set_budgets(self._max_labels, value)

    @property
    def pending(self) -> tuple[Question, ...]:
        """The open questions, oldest first."""
        with self._lock:
            return tuple(self._pending.values())

    @property
    def result(self) -> Result:
        """The state of the run now."""
        with self._lock:
            fields = self._report()
            fields["stop_reason"] = reason = self._stop_reason()
            fields["done"], fields["_records"] = reason is not None, self._history
            fields["n_labels"], fields["n_draws"] = len(self._history), self._n_draws
            return assemble(Result, fields)

    def tell(self, id: int, label: Label) -> None:
        """Answer the open question with this id. After an error it stays open."""
        with self._lock:
            id = self._open_question(id)
            self._all_or_nothing(self._take_answer, id, class_index(self._classes, label))

    def skip(self, id: int) -> None:
        """Close a question without an answer. In a certified algorithm this voids the test."""
        with self._lock:
            self._all_or_nothing(self._take_skip, self._open_question(id))

    def save(self, path: FilePath) -> None:
        """Write the whole state to one file, atomically, for `cotrain.load`."""
        from cotrain.storage._archive import write

        with self._lock:
            write(self, path)

    # For the library's own simulations.

    @contextmanager
    def simulating(self, max_labels: int) -> Iterator[None]:
        """Keep other threads out, and lend a budget of labels to a model that has none at all.

        The model keeps that budget only if it uses it up.

        :meta private:
        """
        with self._lock:
            if is_lent := self._max_labels is None and self._max_draws is None:
                self._max_labels = len(self._history) + max_labels
            try:
                yield
            finally:
                if is_lent and self._stop_reason() != "label_budget":
                    self._max_labels = None

    def why_stopped(self) -> StopReason | None:
        """Return ``result.stop_reason`` without making a result.

        :meta private:
        """
        return self._stop_reason()

    def note_error(self, error: float) -> None:
        """Add the true error to the record of the answer just given, before any result has it.

        :meta private:
        """
        self._history[-1] = replace(self._history[-1], error=error)

    # What an algorithm supplies. Each runs under the lock; one that learns, in `_all_or_nothing`.

    @abstractmethod
    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        """Learn that the row of this open question is of class number ``answer``."""

    def _on_skip(self, id: int) -> None:  # noqa: B027
        """Drop this open question."""

    def _settings(self) -> dict[str, Any]:
        """Return what its ``repr`` shows: the arguments that tell it from others of its class."""
        budgets = {"max_labels": self._max_labels, "max_draws": self._max_draws}
        return {"classes": self._classes} | {k: v for k, v in budgets.items() if v is not None}

    def _report(self) -> dict[str, Any]:
        """Return, in a new dictionary, the fields of `Result` that are this algorithm's own."""
        return {}

    def _set_budgets(self, max_labels: int | None, max_draws: int | None) -> None:
        if (max_labels, max_draws) != (self._max_labels, self._max_draws):
            raise AttributeError(
                f"the budgets of a {type(self).__name__} cannot be assigned; give them to its "
                "constructor, or to its method extend or learn if that takes one"
            )

    def _stop_reason(self) -> StopReason | None:
        if self._verdict is not None:
            return self._verdict
        if self._max_labels is not None and len(self._history) >= self._max_labels:
            return "label_budget"
        if self._max_draws is not None and self._n_draws >= self._max_draws and not self._pending:
            return "draw_budget"
        return None

    def _restore(self) -> None:
        self._make_lock()

    # A call that raises changes nothing, wherever Ctrl-C lands in it.

    def _all_or_nothing(self, step: Callable[..., _T], *arguments: Any) -> _T:
        """Take a step, and put everything back if it raises.

        The step may rebind any attribute of the `_changing_parts`, in any order. Before it changes
        an object in place, it notes in ``self._undo_log`` how to take that back.
        """
        undo = self._undo_log = Undo()
        for part in self._changing_parts():
            undo.append((setattr, part, "__dict__", part.__dict__.copy()))
        try:
            outcome = step(*arguments)
            undo.clear()
        except BaseException:
            undo.roll_back()
            raise
        return outcome

    def _changing_parts(self) -> tuple[object, ...]:
        """Return the objects whose attributes a step rebinds."""
        return (self,)

    def _append_undoably(self, items: MutableSequence[_T], *added: _T) -> None:
        """Within a step, add to a list that is too long to copy each time."""
        self._undo_log.append((items.__delitem__, slice(len(items), None)))
        items.extend(added)

    # The bookkeeping.

    def _take_answer(self, id: int, answer: int) -> None:
        reason, view1_wrong, view2_wrong = self._on_answer(id, answer)
        self._close_question(id)
        fields = {
            "id": id,
            "label": self._classes[answer],
            "n_labels": len(self._history) + 1,
            "n_draws": self._n_draws,
            "reason": reason,
            "view1_wrong": view1_wrong,
            "view2_wrong": view2_wrong,
            "error": None,
        }
        self._append_undoably(self._history, assemble(LabelRecord, fields))

    def _take_skip(self, id: int) -> None:
        self._on_skip(id)
        self._close_question(id)

    def _add_question(self, question: Question) -> None:
        self._undo_log.append((self._pending.pop, question.id, None))
        self._pending[question.id] = question

    def _close_question(self, id: int) -> None:
        self._undo_log.append((self._pending.setdefault, id, self._pending[id]))
        del self._pending[id]

    def _open_next(self, query: Callable[[], Question | None]) -> Question | None:
        """Open the question about a pool that ``query`` chooses."""
        if self._pending and self._ONE_QUESTION_AT_A_TIME:
            raise self._still_open()

        def step() -> Question | None:
            if question := query():
                self._add_question(question)
            return question

        return self._all_or_nothing(step) if self._stop_reason() is None else None

    def _answer_all(
        self, oracle: Callable[[Question], Label], scan: Callable[[], Question | None]
    ) -> Result:
        """Put to an oracle the open questions about a pool, and then each that ``scan`` gives."""
        while question := next(iter(self.pending), None) or scan():
            self._tell_or_skip(question.id, oracle(question))
        return self.result

    def _still_open(self) -> RuntimeError:
        id = next(iter(self._pending))
        return RuntimeError(
            f"question {id} is still open, and {type(self).__name__} asks one at a time: "
            f"call tell({id}, label) or skip({id}) first"
        )

    def _tell_or_skip(self, id: int, label: Label) -> None:
        """Take an oracle's answer. A missing one skips the question."""
        if hasattr(label, "__await__"):
            getattr(label, "close", bool)()  # or Python would warn that it was never awaited
            raise TypeError(
                "an async oracle cannot be awaited here. Write the loop yourself: call scan for a "
                "question, await its label, and pass that to tell"
            )
        label = as_scalar(label)
        if is_missing(label):
            self.skip(id)
        else:
            self.tell(id, label)

    def _amend(self, position: int, **changes: Any) -> None:
        """Change fields of a record in the history.

        Earlier results share the list, so it may only grow: any other change makes a new one.
        """
        history = list(self._history)
        history[position] = replace(history[position], **changes)
        self._history = history

    def _open_question(self, id: int) -> int:
        if type(id) is not int:
            id = as_count("a question's id", id)
        if id not in self._pending:
            ids = ", ".join(map(str, list(self._pending)[:10])) or "none"
            raise ValueError(f"no open question has the id {id}; open: {ids}")
        return id

    def _make_lock(self) -> None:
        self._lock, self._undo_log = threading.RLock(), Undo()
        _ALIVE.add(self)

    @staticmethod
    def _unlock_all() -> None:
        """After a fork, do as if Ctrl-C had stopped the threads that it left behind."""
        for learner in list(_ALIVE):
            learner._undo_log.roll_back()
            learner._make_lock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = {k: v for k, v in vars(self).items() if k not in ("_lock", "_undo_log")}
            return state | {"_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_format_version" in state:
            vars(self).update(state)
            self._make_lock()
        else:
            from cotrain._old_formats.subclass_pickles import upgraded_attributes

            vars(self).update(upgraded_attributes(type(self), state))
            self._restore()

    def __copy__(self) -> Self:
        # Two models that shared a learner would each void the other's certificate.
        return deepcopy(self)


_ALIVE: WeakSet[ActiveLearner] = WeakSet()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=ActiveLearner._unlock_all)
