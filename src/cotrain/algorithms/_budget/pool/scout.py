"""The running model that picks the questions: a logistic regression that follows each answer.

It never learns from guesses. A model that did would be sure of its own mistakes, and never ask
about them.
"""

from collections.abc import Sequence

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.types import Booleans, Floats, Integers
from cotrain.algorithms._budget.pool.task import HINT_LIFE, Task
from cotrain.algorithms._budget.regression import Regression, write_at
from cotrain.algorithms._budget.rows import ScaledRows, spans

_COST, _TABLE_COST = 10.0, 20.0
_BIAS, _TABLE_BIAS = 0.2, 0.5
#: Steps on earlier rows after each lesson: many while one row matters, and few once it does not.
_REPLAYS, _LATE_REPLAYS, _LATE = 64, 8, 2048
_STEPS_A_BATCH = 4096


class Scout:
    """A function of a task and a list of lessons, however they are cut into calls of `follow`.

    So it is never saved, and nothing needs to be computed when an answer is given.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.n_lessons, self._rng = task, 0, task.random("scout")
        is_table = task.is_table
        self._regression = Regression(task.widths, len(task.classes))
        self._regression.cost = _TABLE_COST if is_table else _COST
        self._bias, self._spans = _TABLE_BIAS if is_table else _BIAS, spans(task.widths)
        # The rows that it holds, in no order, and the place of each.
        self._rows, self._labels = np.empty(0, np.int64), np.empty(0, np.int64)
        self._places: dict[int, int] = {}
        self._visits: list[int] = []  # the places of the steps that are still to be taken
        self._counts = np.zeros(len(task.classes), np.int64)  # without hints
        self._hints: dict[int, int] = {}

        outside = list(enumerate(task.outside_labels.tolist(), task.n_rows))
        for row, label in outside:
            if task.is_hint[row - task.n_rows]:
                self._hints[label] = row
                self._add(row, label)
        for row, label in outside:
            if not task.is_hint[row - task.n_rows]:
                self._learn(row, label)
        self._take_steps()

    @property
    def knows(self) -> Booleans:
        """Marks the classes of which it holds a row."""
        known: Booleans = self._counts > 0
        known[list(self._hints)] = True
        return known

    def follow(self, lessons: Sequence[tuple[int, int]]) -> None:
        """Learn the new ones among all lessons so far: a row, and its class or `MISSING`."""
        for row, label in lessons[self.n_lessons :]:
            self._learn(row, label)
        self._take_steps()
        self.n_lessons = len(lessons)

    def scores(self, picks: Integers, only_view: int | None = None) -> Floats:
        """Score rows of the pool for each class."""
        views = range(len(self._spans)) if only_view is None else [only_view]
        totals = np.zeros((len(picks), len(self.task.classes)))
        for view in views:
            own = self._regression.weights[self._spans[view]]
            self.task.scales[view].add_products(self.task.views[view], picks, own[:-1], totals)
            totals += self._bias * own[-1]
        return totals

    def _learn(self, row: int, label: int) -> None:
        if row in self._places:
            self._count(self._remove(row), -1)
        if label != MISSING:
            self._count(label, 1)
            self._add(row, label)

    def _count(self, label: int, change: int) -> None:
        self._counts[label] += change
        if (hint := self._hints.get(label)) is not None:
            if hint in self._places and self._counts[label] >= HINT_LIFE:
                self._remove(hint)
            elif hint not in self._places and self._counts[label] < HINT_LIFE:
                self._add(hint, label)

    def _add(self, row: int, label: int) -> None:
        place = self._places[row] = len(self._places)
        self._rows = write_at(self._rows, place, np.array([row]))
        self._labels = write_at(self._labels, place, np.array([label]))
        self._visits += [place, *self._replays(), place]
        if len(self._visits) > _STEPS_A_BATCH:
            self._take_steps()

    def _remove(self, row: int) -> int:
        """Take out what a row put in, let the others settle, and return its class."""
        self._take_steps()
        place = self._places.pop(row)
        label, last = self._labels.item(place), len(self._places)
        self._regression.unlearn(self._scaled(np.array([place])), place)
        if place != last:
            self._places[self._rows.item(last)] = place
            for array in self._rows, self._labels, self._regression.duals:
                array[place] = array[last]
            self._regression.duals[last] = 0
        self._visits = self._replays()
        return int(label)

    def _replays(self) -> list[int]:
        n_held = len(self._places)
        n_steps = min(4 * n_held, _REPLAYS if n_held < _LATE else _LATE_REPLAYS)
        places: list[int] = (self._rng.random(n_steps) * n_held).astype(np.int64).tolist()
        return places

    def _take_steps(self) -> None:
        """Copy only the rows that are visited, so that memory does not grow with the answers."""
        if self._visits:
            visits, self._visits = np.array(self._visits), []
            self._regression.step_on_copies(self._scaled, self._labels[: len(self._places)], visits)

    def _scaled(self, places: Integers) -> list[ScaledRows]:
        rows = self._rows[places]
        return [
            ScaledRows(view, scale.slack, self._bias)
            for scale, view in zip(self.task.scales, self.task.standardised(rows), strict=True)
        ]
