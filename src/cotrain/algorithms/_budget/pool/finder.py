"""Ranking the open rows by how likely they are to be of one class, which may be very rare.

    1. take the rows known to be of the class, and as many that are not: the other labelled rows
       and a few random open ones. Repeat those of the smaller side
    2. fit a logistic regression to the two sides, and score every open row
    3. on a table, let a few trees add their votes to the best rows

The model that picks other questions would not do. Among so many rows of other classes it learns
mostly what those have in common, and little from the few members.
"""

import numpy as np

from cotrain._data.types import Array, Booleans, Floats, Integers
from cotrain.algorithms._budget.pool import trees
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.views import sample
from cotrain.algorithms._budget.regression import Regression
from cotrain.algorithms._budget.rows import ScaledRows, spans

_PRESUMED_OTHERS = 32
_MOST_A_SIDE, _EPOCHS = 512, 4
_COST_A_MEMBER, _BIAS = 1.5, 0.5
_N_TREES, _TREE_WEIGHT, _DOUBT = 16, 0.4, 0.05
_FEWEST_FOR_TREES, _WIDEST_FOR_TREES = 20, 1024


class Finder:
    """It remembers only trees that it could grow again, so it is never saved."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._trees: dict[bytes, trees.Tree] = {}

    def scores(
        self, rows: Integers, is_member: Booleans, open_rows: Integers, rng: np.random.Generator
    ) -> Floats:
        """Score the open rows from the labelled ones, in standard deviations."""
        task, members = self.task, rows[is_member]
        others = np.append(rows[~is_member], sample(open_rows, _PRESUMED_OTHERS, rng))
        size = min(_MOST_A_SIDE, max(len(members), len(others)))
        picks = np.concatenate([np.resize(rng.permutation(s), size) for s in (others, members)])
        regression = Regression(task.widths, 2)
        regression.cost = _COST_A_MEMBER * min(len(members), size) / size / len(task.views)
        views = zip(task.standardised(picks), task.scales, strict=True)
        regression.step(
            [ScaledRows(view, scale.slack, _BIAS) for view, scale in views],
            np.arange(2, dtype=np.int64).repeat(size),
            rng.permuted(np.tile(np.arange(2 * size), (_EPOCHS, 1)), axis=1).ravel(),
        )
        totals = np.zeros((len(open_rows), 1))
        for view, scale, span in zip(task.views, task.scales, spans(task.widths), strict=True):
            scale.add_products(view, open_rows, regression.weights[span][:-1, 1:].copy(), totals)
        return totals[:, 0] / (totals.std() or 1)

    def votes(self, rows: Integers, is_member: Booleans, picks: Integers) -> Floats:
        """Say what trees add to the scores of these open rows. The labelled ones are oldest first.

        Tree n learns from the first n labels, and the latest few trees vote. So a new answer
        costs one new tree, and a question stays fast.
        """
        task, grown = self.task, {}
        if task.has_trees and task.is_table and task.widths[0] <= _WIDEST_FOR_TREES:
            for n in range(max(_FEWEST_FOR_TREES, len(rows) - _N_TREES + 1), len(rows) + 1):
                key = rows[:n].tobytes() + is_member[:n].tobytes()
                grown[key] = self._trees.get(key) or self._grow(rows[:n], is_member[:n])
        self._trees = grown
        if not grown:
            return np.zeros(len(picks))
        votes = trees.Forest.of(list(grown.values())).votes(self._points(picks), 2)
        return np.asarray(_TREE_WEIGHT * np.log(votes[:, 1] + _DOUBT))

    def _grow(self, rows: Integers, is_member: Booleans) -> trees.Tree:
        rng = self.task.random("find", len(rows))
        sides = [sample(rows[is_member == side], _MOST_A_SIDE, rng) for side in (False, True)]
        labels = np.arange(2, dtype=np.int64).repeat([len(side) for side in sides])
        return trees.grow(self._points(np.concatenate(sides)), labels, len(rows), self.task.seed)[0]

    def _points(self, rows: Integers) -> Array:
        return np.ascontiguousarray(self.task.standardised(rows)[0], np.float32)
