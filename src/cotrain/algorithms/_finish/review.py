"""`Review`: the rule of `rule.py`, behind the library's questions and labels."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.labels import (
    MISSING,
    as_classes,
    as_scalar,
    class_array,
    class_index,
    is_missing,
)
from cotrain._data.types import Array, Booleans, Floats, Integers, Label, Matrix
from cotrain.algorithms._finish.forecast import remaining_answers
from cotrain.algorithms._finish.queue import Drafts, Queue, Refit
from cotrain.algorithms._finish.result import ReviewResult, figures
from cotrain.algorithms._finish.rule import StoppingRule, Terms
from cotrain.protocol._oracle import Oracle
from cotrain.protocol._pool import SKIPPED, BatchLearner
from cotrain.protocol._results import StopReason
from cotrain.storage import stored


@stored("Reviewable", base=True, n_attempts="_n_attempts")
class Reviewable(BatchLearner):
    """A pool learner that can draft the labels of its own rows for a `Review`.

    The two are one mechanism, and use each other's private members.
    """

    _n_attempts: int = 0  # the reviews that took an answer, since the last that finished

    def review(
        self,
        epsilon: float = 0.02,
        delta: float = 0.05,
        seed: int | None = None,
        *,
        find: Label = None,
        recall: float | None = None,
    ) -> "Review":
        """Finish the pool, with a guarantee that at most ``epsilon`` of its rows end up wrong.

        The drafts are the answers so far, which are checked like any other, and the predictions
        for the other rows. This model is told each answer of the `Review`, and refits put the
        likeliest errors first. A review that follows an unfinished one shares ``delta`` with it.

        Parameters
        ----------
        epsilon, delta, find, recall
            As for `Review`.
        seed : int, optional
            Draws the checks. By default it is the model's.
        """
        with self._lock:
            terms = _as_terms(epsilon, delta, self._seed if seed is None else seed, find, recall)
            queue = self._queue(None if find is None else class_index(self._classes, find))
            review = Review.__new__(Review)
            review._start(self._classes, StoppingRule(queue, terms, self._n_attempts + 1), self)
            return review

    @property
    @abstractmethod
    def _seed(self) -> int:
        """The model's seed."""

    @abstractmethod
    def _refit_of(self, extent: tuple[int, int] | None) -> Refit:
        """Return the refit as it is, or as it was when it had this extent."""

    def _queue(self, sought: int | None) -> Queue:
        refit, earlier = self._refit_of(None), np.full(self._n_rows, MISSING)
        numbers = {label: number for number, label in enumerate(self._classes)}
        for record in self._history:
            earlier[record.id] = numbers[record.label]
        return Queue(Drafts.scored(refit.log_probabilities(earlier), earlier, sought), refit=refit)


@stored("Review", annotated=True)
class Review(BatchLearner):
    """Finish a table of draft labels, with a guarantee on how many stay wrong.

    A person answers some rows, and the others keep their drafts. With probability ``1 - delta``, at
    most ``floor(epsilon * n_rows)`` rows end with a label that this person would not have given.
    That holds for any drafts and any data. Good drafts with telling confidences need few answers.

    Parameters
    ----------
    draft : array-like of shape (n_rows,)
        A label for each row, from any model. A row with None, NaN or "" is asked about.
    confidence : array-like of shape (n_rows,), optional
        Higher where a draft is likelier to be right, on any scale. NaN counts as the lowest.
        Without it the guarantee is the same, and costs more answers.
    epsilon : float in [0, 1)
        The share of rows that may stay wrong.
    delta : float in (0, 1)
        The chance that the guarantee fails, over all restarts.
    seed : int
        Seeds the draw of the rows to check. Choose it without looking at the outcome.
    classes : iterable, optional
        The only labels that an answer may have. A draft outside them is asked about. By default an
        answer may also name a class that no draft has.
    known : array-like of shape (n_rows,), or mapping from row to label, optional
        Labels that you vouch for, with None or NaN for the other rows. They are never checked, and
        the guarantee says that it rests on them. If in doubt, pass them as confident drafts.
    find : class, optional
        In place of ``epsilon``, guarantee that a share ``recall`` of this class's rows have been
        found. Every row that is drafted as this class is asked about.
    recall : float in (0, 1], optional

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> truth, confidence = rng.integers(3, size=10_000), rng.beta(5, 0.3, 10_000)
    >>> draft = np.where(rng.random(10_000) < confidence, truth, (truth + 1) % 3)
    >>> review = Review(draft, confidence, epsilon=0.02)
    >>> result = review.run(truth)
    >>> result.n_labels, result.max_wrong, int((review.labels != truth).sum())
    (3829, 200, 55)
    """

    __module__ = "cotrain"

    _rule: StoppingRule
    _takes_new_classes: bool
    _model: Reviewable | None
    _is_spent: bool  # whether this attempt has taken an answer

    def __init__(
        self,
        draft: Matrix,
        confidence: Matrix | None = None,
        epsilon: float = 0.02,
        delta: float = 0.05,
        seed: int = 0,
        *,
        classes: Iterable[Label] | None = None,
        known: Matrix | Mapping[int, Label] | None = None,
        find: Label = None,
        recall: float | None = None,
    ) -> None:
        cells = _column("draft", draft).tolist()
        trusted = _read_known(known, len(cells))
        names = _read_classes(cells, [*trusted.values(), as_scalar(find)], classes)
        labels, earlier = _numbers(cells, names), np.full(len(cells), MISSING)
        earlier[list(trusted)] = [class_index(names, label) for label in trusted.values()]
        terms = _as_terms(epsilon, delta, seed, find, recall)
        sought = None if find is None else class_index(names, find)
        drafts = Drafts.rated(labels, _read_confidence(confidence, len(cells)), earlier, sought)
        queue = Queue(drafts, np.flatnonzero(earlier == MISSING))
        self._start(names, StoppingRule(queue, terms), None)
        self._takes_new_classes = classes is None

    def _start(
        self, classes: tuple[Label, ...], rule: StoppingRule, model: Reviewable | None
    ) -> None:
        super().__init__((0, 1))
        self._classes = classes  # drafts may name fewer than the two that a learner must have
        self._rule, self._model = rule, model
        self._takes_new_classes = self._is_spent = False

    @property
    def labels(self) -> Array:
        """Each row's answer, or else its draft. None where it was skipped or has neither."""
        with self._lock:
            return self._named(self._rule.labels)

    @property
    def draft(self) -> Array:
        """Each row's draft, which only a restart changes. None where it has none."""
        return self._named(self._rule.queue.draft)

    @property
    def answered(self) -> Booleans:
        """Whether each row has been answered or skipped in this review, or is known."""
        with self._lock:
            return np.not_equal(self._rule.answers, MISSING)

    @property
    def model(self) -> Any:
        """The `PoolCoTraining` that is told each answer, or None if the drafts were brought."""
        return self._model

    @property
    def expected_labels(self) -> int:
        """A forecast of the answers that this review will have taken when it is done.

        It starts from the confidences, and improves as the answers show how good the drafts are.
        """
        with self._lock:
            return len(self._history) + remaining_answers(self._rule)

    @property
    def result(self) -> ReviewResult:
        """The state of the review now."""
        with self._lock:
            n_known = int(np.count_nonzero(self._rule.answers >= 0)) - len(self._history)
            result = object.__new__(ReviewResult)  # so that its history is still read lazily
            vars(result).update(vars(super().result), n_known=n_known)
            vars(result).update(figures(self._rule, self._classes))
            return result

    def tell(self, id: int, label: Label) -> None:
        """Answer any row, asked or not. Telling it again corrects it, and may reopen the review."""
        with self._lock:
            row, label = self._as_row(id), as_scalar(label)
            if self._model is not None:
                self._classes = self._model.classes
            elif self._takes_new_classes and _is_new_class(label, self._classes):
                self._classes = (*self._classes, label)
            super().tell(row, label)
            self._follow_rule()  # last, so that the answer is kept even if a refit fails

    def skip(self, id: int) -> None:
        """Leave a row blank. It counts as wrong, until it is told a label."""
        with self._lock:
            super().skip(id)
            self._follow_rule()

    def run(self, oracle: Oracle) -> ReviewResult:
        """Put each question to an oracle until the guarantee holds, open ones first.

        Parameters
        ----------
        oracle : array-like of shape (n_rows,), or callable
            The labels, of which only those asked for are read, or a function from a `Question` to
            its label. None or NaN skips the row.
        """
        self.learn(oracle)
        return self.result

    def restart(self, *, epsilon: float | None = None, seed: int | None = None) -> Self:
        """Draw new checks, with new drafts if there is a model, and return this review.

        Correcting a row needs no restart: `tell` it again. The answers are kept, and skipped rows
        are open again. An attempt that has taken an answer has spent its share of ``delta``, so
        the next needs more checks. After a review that finished, the shares begin anew, and its
        answers become drafts.

        Parameters
        ----------
        epsilon, seed : optional
            In place of the review's own.
        """
        with self._lock:
            old, terms, model = self._rule, self._rule.terms, self._model
            if epsilon is not None:
                terms = replace(terms, epsilon=as_real("epsilon", epsilon, "[0, 1)"))
            terms = terms if seed is None else replace(terms, seed=as_count("seed", seed))
            is_done = old.settle()
            attempt = 1 if is_done else old.attempt + self._is_spent
            if model is None:
                queue = old.queue.resumed(old.answers)
            else:
                queue, attempt = model._queue(old.queue.sought), max(attempt, model._n_attempts + 1)
            rule, history = StoppingRule(queue, terms, attempt), [] if is_done else self._history
            for record in history:
                rule.record(record.id, int(old.answers[record.id]))
            classes = self._classes if model is None else model.classes
            places = {record.id: place for place, record in enumerate(history)}
            self._rule, self._classes, self._pending = rule, classes, {}
            self._history, self._places, self._is_spent = history, places, False
            return self

    def _follow_rule(self) -> None:
        model, rule = self._model, self._rule
        if model is not None:
            model._n_attempts = max(model._n_attempts, rule.attempt)
        if rule.settle() and model is not None:
            model._n_attempts = 0

    def _next_rows(self, n_rows: int) -> list[int]:
        return self._rule.next_rows(n_rows, self._pending)

    def _on_change(self, row: int, answer: int) -> None:
        if self._model is not None:
            # A skip says nothing against the label that the model had before.
            label = int(self._rule.queue.earlier[row]) if answer == SKIPPED else answer
            if label == MISSING:
                self._model.skip(row)
            else:
                self._model.tell(row, self._classes[label])
        self._is_spent = True
        self._undo_log.append(self._rule.undoing(row))
        self._rule.record(row, answer)

    @property
    def _n_rows(self) -> int:
        return len(self._rule.answers)

    def _named(self, numbers: Integers) -> Array:
        if (numbers >= 0).all():
            return class_array(self._classes)[numbers]
        return class_array((*self._classes, None))[np.maximum(numbers, MISSING)]

    def _stop_reason(self) -> StopReason | None:
        return "certified" if self._rule.settle() else None

    def _settings(self) -> dict[str, Any]:
        terms, sought = self._rule.terms, self._rule.queue.sought
        target: dict[str, Any] = {"epsilon": terms.epsilon}
        if sought is not None:
            target = {"find": self._classes[sought], "recall": terms.recall}
        return {"n_rows": self._n_rows, **target, "delta": terms.delta}

    def _restore(self) -> None:
        self._make_lock()
        if self._model is not None:  # so that no file holds the pool twice
            self._rule.queue.refit = self._model._refit_of(self._rule.queue.extent)


def _as_terms(epsilon: float, delta: float, seed: int, find: Label, recall: float | None) -> Terms:
    if (find is None) != (recall is None):
        raise ValueError("find and recall go together: a class, and the share of its rows to find")
    return Terms(
        as_real("epsilon", epsilon, "[0, 1)"),
        as_real("delta", delta, "[1e-12, 1)"),
        as_count("seed", seed),
        None if recall is None else as_real("recall", recall, "(0, 1]"),
    )


def _read_classes(
    drafts: list[Any], others: list[Label], classes: Iterable[Label] | None
) -> tuple[Label, ...]:
    """Return the classes: by default those that the drafts and the `others` name."""
    if not drafts:
        raise ValueError("draft is empty; it needs a label for each row of the table")
    try:
        distinct = [as_scalar(cell) for cell in dict.fromkeys(drafts)]
    except TypeError:
        raise TypeError("draft must hold one label a row, such as a string or a number") from None
    named = tuple(label for label in distinct if not is_missing(label) and label != "")
    if classes is None:
        return named + tuple(dict.fromkeys(y for y in others if _is_new_class(y, named)))
    names = as_classes(classes)
    if named and set(names).isdisjoint(named):
        raise ValueError(f"no draft is one of the classes {names}; the first is {named[0]!r}")
    return names


def _numbers(drafts: list[Any], classes: tuple[Label, ...]) -> Integers:
    numbers = {label: number for number, label in enumerate(classes)}
    return np.fromiter((numbers.get(cell, MISSING) for cell in drafts), np.int64, len(drafts))


def _read_known(known: Matrix | Mapping[int, Label] | None, n_rows: int) -> dict[int, Label]:
    if known is None:
        return {}
    if isinstance(known, Mapping):
        pairs = [(as_count("a known row", row, most=n_rows - 1), y) for row, y in known.items()]
    elif len(pairs := list(enumerate(_column("known", known).tolist()))) != n_rows:
        raise ValueError(f"known must have an entry for each of the {n_rows:,} drafts")
    return {row: as_scalar(label) for row, label in pairs if not is_missing(label) and label != ""}


def _read_confidence(confidence: Matrix | None, n_rows: int) -> Floats | None:
    if confidence is None:
        return None
    cells = _column("confidence", confidence)
    if len(cells) != n_rows:
        raise ValueError(
            f"confidence must have a number for each of the {n_rows:,} drafts, got {len(cells):,}"
        )
    if cells.dtype == object:
        cells = [cell if type(cell) is float or not is_missing(cell) else None for cell in cells]
    try:
        return np.asarray(np.ma.filled(np.asanyarray(cells, np.float64), np.nan))
    except (TypeError, ValueError) as error:
        raise TypeError(f"confidence must hold numbers: {error}") from None


def _column(name: str, values: Any) -> Any:
    if isinstance(values, str | bytes | Mapping | Set) or not hasattr(values, "__len__"):
        raise TypeError(f"{name} must be an array or a list, got {type(values).__name__}")
    if isinstance(values, list | tuple):
        return np.fromiter(values, object, len(values))  # NumPy would turn [1, "a"] into strings
    array = np.asanyarray(values)
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} must have one value a row, got shape {array.shape}. "
            "Of a matrix of probabilities, pass each row's largest as the confidence"
        )
    return array.reshape(-1)


def _is_new_class(label: Label, classes: tuple[Label, ...]) -> bool:
    """The answer "1" to drafts of 1 and 2 is a mistake of type, and no new class."""
    if (
        not isinstance(label, str | int | float | tuple)
        or is_missing(label)
        or label in (*classes, "")
    ):
        return False
    return not classes or any(isinstance(label, str) == isinstance(name, str) for name in classes)
