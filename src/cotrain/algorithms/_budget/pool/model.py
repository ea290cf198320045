"""Choosing the best rows of a pool to label.

    1. bring each view to a common scale                                            (views.py)
    2. until the budget is spent:
         a. score the open rows with a logistic regression on the answers           (scout.py)
            or, on a table, by turns with a few trees                            (recent_trees.py)
         b. ask about an unsure row that resembles many unsure rows and no old one  (choosing.py)
       or, to find one class, about its likeliest member                            (finder.py)
    3. to predict, fit afresh, learning from the unlabeled rows too                 (final_fit.py)

The state is a task and the answers in their order. All models follow from those, and are computed
when they are first needed.
"""

from collections.abc import Callable, Iterable
from typing import Any, cast, get_args

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.labels import MISSING, as_scalar, class_index, class_indices
from cotrain._data.types import Array, Booleans, Floats, Integers, Label, Matrix
from cotrain.algorithms._budget.pool import crosscheck
from cotrain.algorithms._budget.pool.choosing import Choice, Strategy, StrategyName, question_trees
from cotrain.algorithms._budget.pool.final_fit import CheckedFit, Fit, Refit, checked_fit, quick_fit
from cotrain.algorithms._budget.pool.finder import Finder
from cotrain.algorithms._budget.pool.predictor import PoolPredictor
from cotrain.algorithms._budget.pool.recent_trees import RecentTrees
from cotrain.algorithms._budget.pool.scout import Scout
from cotrain.algorithms._budget.pool.similarity import Similarity
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.views import Views
from cotrain.algorithms._finish import Reviewable
from cotrain.protocol._oracle import Oracle, as_oracle
from cotrain.protocol._pool import SKIPPED
from cotrain.protocol._results import Question, Result, StopReason
from cotrain.storage import stored

_FEWEST_FOR_AN_ESTIMATE = 50


@stored(
    "PoolCoTraining",
    task="_task",
    strategy="_strategy",
    lessons="_lessons",
    skipped="_skipped",
)
class PoolCoTraining(Reviewable):
    """Spend a budget of labels on the best rows of a pool, and learn from the other rows too.

    It gives no guarantee of its own: `review` does. A question's id and index are its row.

    Parameters
    ----------
    views : list of array-like or sparse matrices, each of shape (n_rows, n_features)
        One view of the rows or more, such as `tables.TableViews` makes. Arrays of floats are read
        in place, so do not change them afterwards.
    classes : sequence
        The names of 2 to 1,000 classes.
    labels : array-like of shape (n_rows,), optional
        Answers that are known already, with None or NaN for the other rows.
    hints : list of matrices, optional
        The same views of a stand-in row for each class, such as its name. It counts as a labelled
        row until its class has three real ones. A row of zeros is no hint.
    estimator : scikit-learn classifier, optional
        A model with ``predict_proba`` to use in place of the built-in one. A copy of it is fitted
        to the views side by side before each question.
    strategy : {"varied", "gap", "disagreement", "random"} or callable
        How rows are chosen. A function gets the probabilities of some open rows, of shape
        (n, n_classes), and returns n priorities. The highest is asked first.
    blend : bool
        Whether other models may join the linear one: trees on the columns of a table, and a plain
        regression on words. Without trees a fit is quicker and a file smaller.
    seed : int

    Examples
    --------
    >>> import numpy as np
    >>> from cotrain import PoolCoTraining
    >>> rng = np.random.default_rng(0)
    >>> y = rng.integers(3, size=2000)
    >>> views = [np.eye(3, 20)[y] * 3 + rng.normal(size=(2000, 20)) for _ in range(2)]
    >>> model = PoolCoTraining(views, classes=[0, 1, 2])
    >>> model.learn(y, budget=20).n_labels
    20
    >>> bool((model.predict() == y).mean() > 0.98)
    True
    """

    __module__ = "cotrain"

    _task: Task
    _strategy: Any
    _lessons: list[tuple[int, int]]  # each change of a row's answer, to a class or `MISSING`
    _skipped: Booleans
    _scout: Scout | None
    _finder: Finder | None
    _trees: RecentTrees | None
    _similar: Similarity | None
    # Each with the task and the number of lessons that it is of.
    _fit: tuple[Task, int, Fit] | None
    _checked: tuple[Task, int, CheckedFit] | None

    def __init__(
        self,
        views: Views,
        classes: Iterable[Label],
        *,
        labels: Matrix | None = None,
        hints: Views | None = None,
        estimator: Any = None,
        strategy: Strategy = "varied",
        blend: bool = True,
        seed: int = 0,
    ) -> None:
        task = Task.of(views, classes, estimator, blend, seed)
        super().__init__(task.classes)
        self._task = task if hints is None else task.with_hints(hints)
        self._strategy, self._lessons = _as_strategy(strategy, task), []
        self._skipped, self._n_draws = np.zeros(task.n_rows, bool), task.n_rows
        self._derive()
        if labels is not None:
            known = class_indices(task.classes, labels, task.n_rows)
            # In a column that is sorted by class, the last class would leave the deepest mark.
            for row in task.random("known").permutation(np.flatnonzero(known != MISSING)).tolist():
                self._settle(row, known.item(row))

    # Questions.

    def ask(self, n: int = 1, *, find: Label = None) -> list[Question]:
        """Open a batch of questions. They stay out of later batches until they are withdrawn.

        Parameters
        ----------
        n : int
            How many. There are fewer only if the pool has no more open rows.
        find : class, optional
            Ask about the likeliest members of this class, whatever the strategy. Until it has a
            member or a hint, the questions are by turns typical rows and rows unlike the answers.
        """
        with self._lock:
            label = None if find is None else class_index(self._classes, find)
            return self._open(self._next_rows(as_count("n", n), label))

    def hold(self, rows: Iterable[int]) -> None:
        """Open questions about rows of your own choice, unless they are answered or skipped."""
        with self._lock:
            self._open([row for row in map(self._as_row, rows) if not self._is_settled(row)])

    def learn(self, oracle: Oracle, budget: int | None = None) -> Result:
        """Put questions to an oracle one at a time, open ones first.

        Parameters
        ----------
        oracle : array-like of shape (n_rows,), or callable
            The pool's labels, of which only those asked for are read, or a function from a
            `Question` to its label. None or NaN skips the question, which costs nothing.
        budget : int, optional
            Stop once the model holds this many answers in all. Call again with more to go on.
            By default it asks about every row.
        """
        answer = as_oracle(oracle, self._n_rows)
        self._max_labels = limit = None if budget is None else as_count("budget", budget)
        while limit is None or len(self._history) < limit:
            if (question := next(iter(self.pending), None) or self.scan()) is None:
                break
            self._tell_or_skip(question.id, answer(question))
        return self.result

    # Answers.

    @property
    def answers(self) -> dict[int, Label]:
        """The label of each answered row, oldest first."""
        with self._lock:
            return {record.id: record.label for record in self._history}

    def withdraw(self, id: int) -> None:
        """Take back a row's answer, skip or open question, so that it may be asked about again."""
        with self._lock:
            self._settle(self._as_row(id), MISSING)

    def add_class(self, name: Label, hint: Views | None = None) -> None:
        """Append a class to `classes`. ``hint`` holds the views of one stand-in row for it."""
        with self._lock:
            task = self._task.with_class(as_scalar(name))
            task = task if hint is None else task.with_hints(hint, len(self._classes))
            self._task, self._classes = task, task.classes

    def add_examples(self, views: Views, labels: Matrix) -> None:
        """Learn from labelled rows that are not in the pool. They do not count as answers."""
        with self._lock:
            self._task = self._task.with_examples(views, labels)

    # What it has learnt.

    def predict(self, views: Views | None = None) -> Array:
        """Return the likeliest class of each row of these views, or of the pool itself.

        This is the model's opinion, which may differ from a row's answer. A view may be None.
        """
        with self._lock:
            predictor = PoolPredictor(self._classes, self._quick_fit())
        return predictor.predict(self._task.views if views is None else views)

    def predict_proba(self, views: Views | None = None) -> Floats:
        """Return a row of probabilities for each row, in the order of `classes`.

        They are calibrated for new rows, by cross-validation, unless an ``estimator`` gives them.
        """
        return self.predictor().predict_proba(self._task.views if views is None else views)

    def predictor(self) -> PoolPredictor:
        """Return the fitted model alone, which can be saved without the pool's rows."""
        with self._lock:
            is_built_in = self._task.estimator is None
            fit = self._checked_fit().fit if is_built_in else self._quick_fit()
            return PoolPredictor(self._classes, fit)

    def likely_classes(self, id: int) -> list[Label]:
        """List all classes, the likeliest for this row first, by the regression that asks."""
        with self._lock:
            (scores,) = self._scorer()(np.array([self._as_row(id)], np.int64))
            return [self._classes[label] for label in np.argsort(-scores, kind="stable")]

    def suspects(self, n: int) -> list[int]:
        """List the n answered rows that the other answers contradict most, worst first."""
        with self._lock:
            n = as_count("n", n)
            if len(self._history) < 2:
                return list(self.answers)[:n]
            checked = self._checked_fit()
            n_labels = len(self._history) + len(self._task.is_hint)
            if np.count_nonzero(checked.rows < self._n_rows) < len(self._history):
                checked = checked_fit(self._task, self._labels, n_labels)
            return list(map(int, crosscheck.suspects(self._task, checked)[:n]))

    def estimate_accuracy(self) -> float | None:
        """Estimate the share of new rows like the pool's that `predict` would get right.

        It comes from cross-validation and calibrated confidence, and is no guarantee: for one, use
        `cotrain.audit` or `review`. It is None before 50 answers of at least two classes.
        """
        with self._lock:
            answers = self._labels[self._labels != MISSING]
            if len(answers) < _FEWEST_FOR_AN_ESTIMATE or not np.ptp(answers):
                return None
            return crosscheck.estimate_accuracy(self._task, self._labels, self._checked_fit())

    # For a review.

    @property
    def _seed(self) -> int:
        return self._task.seed

    def _refit_of(self, extent: tuple[int, int] | None) -> Refit:
        return Refit(self._task if extent is None else self._task.earlier(extent))

    # Choosing.

    def _next_rows(self, n_rows: int, label: int | None = None) -> list[int]:
        is_asked = (self._labels != MISSING) | self._skipped
        is_asked[list(self._pending)] = True
        asked, open_rows = np.flatnonzero(is_asked), np.flatnonzero(~is_asked)
        if not (n := min(n_rows, len(open_rows))):
            return []
        if self._trees is None or self._trees.task is not self._task:
            self._trees = question_trees(self._task)
        choice = Choice(
            n,
            open_rows,
            asked,
            len(self._history),
            self._current_scout(),
            self._scorer(),
            self._similarity,
            self._trees,
            self._oldest_first,
            self._task.random("question", len(asked)),
        )
        if label is None:
            return list(map(int, choice.by(self._strategy)))
        if self._finder is None or self._finder.task is not self._task:
            self._finder = Finder(self._task)
        return list(map(int, choice.members_of(label, self._finder)))

    def _oldest_first(self) -> tuple[Integers, Integers]:
        """List the hints, the examples and then the answered rows, and the class of each."""
        rows, labels = self._task.labelled(self._labels)
        ages = np.argsort([record.id for record in self._history])  # of the answered rows, by row
        order = np.argsort(np.append(ages, np.full(len(rows) - len(ages), -1)), kind="stable")
        return rows[order], labels[order]

    def _current_scout(self) -> Scout:
        scout, self._scout = self._scout, None  # one that is interrupted must not be used again
        if scout is None or scout.task is not self._task:
            scout = Scout(self._task)
        scout.follow(self._lessons)
        self._scout = scout
        return scout

    def _quick_fit(self) -> Fit:
        state = self._task, len(self._lessons)
        if self._task.has_trees or (self._checked and self._checked[:2] == state):
            return self._checked_fit().fit
        if self._fit is None or self._fit[:2] != state:
            self._fit = *state, quick_fit(self._task, self._labels)
        return self._fit[2]

    def _checked_fit(self) -> CheckedFit:
        state = self._task, len(self._lessons)
        if self._checked is None or self._checked[:2] != state:
            self._checked = *state, checked_fit(self._task, self._labels)
        return self._checked[2]

    def _scorer(self) -> Callable[[Integers], Floats]:
        scout = self._current_scout()
        if self._task.estimator is None or scout.knows.sum() < 2:
            return scout.scores
        return lambda rows: self._quick_fit().scores(self._task.rows(rows))

    def _similarity(self) -> Similarity:
        self._similar = self._similar or Similarity(self._task)
        return self._similar

    # The books.

    def _on_change(self, row: int, answer: int) -> None:
        label = max(answer, MISSING)
        if label != self._labels[row]:
            self._append_undoably(self._lessons, (row, label))
        for marks in self._labels, self._skipped:
            self._undo_log.append((marks.put, row, marks[row]))
        self._labels[row], self._skipped[row] = label, answer == SKIPPED

    def _is_settled(self, row: int) -> bool:
        return bool(self._labels[row] != MISSING or self._skipped[row])

    @property
    def _n_rows(self) -> int:
        return self._task.n_rows

    def _stop_reason(self) -> StopReason | None:
        if len(self._history) + np.count_nonzero(self._skipped) == self._n_rows:
            return "pool_exhausted"
        return super()._stop_reason()

    def _settings(self) -> dict[str, Any]:
        task = self._task
        settings = {"n_rows": task.n_rows, "widths": task.widths, "classes": self._classes}
        if task.estimator is not None:
            settings["estimator"] = task.estimator
        return settings | {"strategy": self._strategy, "seed": task.seed}

    def _derive(self) -> None:
        """Set up what is not saved."""
        self._labels = np.full(self._n_rows, MISSING, np.int64)
        for row, label in self._lessons:
            self._labels[row] = label
        self._scout = self._finder = self._trees = self._similar = self._fit = self._checked = None

    def _restore(self) -> None:
        super()._restore()
        self._derive()


def _as_strategy(strategy: Any, task: Task) -> Strategy:
    names = get_args(StrategyName)
    if not (callable(strategy) or (isinstance(strategy, str) and strategy in names)):
        raise ValueError(
            f"strategy must be a function or one of {', '.join(map(repr, names))}, got {strategy!r}"
        )
    if strategy == "disagreement" and len(task.views) < 2:
        raise ValueError("the strategy 'disagreement' needs two views or more, got one")
    return cast(Strategy, strategy)
