"""A small forest that helps to choose questions about a table, and is never grown all at once.

Every few labels bring a tree, which learns from the labels so far, and the forest is the latest
trees. So a label pays for one tree at most, and the forest depends only on the labels' order.
"""

import numpy as np

from cotrain._data.types import Array, Floats, Integers
from cotrain.algorithms._budget.pool import trees
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.views import sample

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 20, 1024, 1024


class RecentTrees:
    """It takes the labelled rows oldest first, and remembers only what it could work out again."""

    def __init__(self, task: Task, n_classes: int, n_trees: int, labels_a_tree: int) -> None:
        self.task, self._n_classes = task, n_classes
        self._n_trees, self._stride = n_trees, labels_a_tree
        self._trees: dict[bytes, trees.Tree] = {}

    def can_vote(self, n_labels: int) -> bool:
        """Say whether there are enough labels, of a table on which a tree grows quickly."""
        task = self.task
        is_narrow = task.is_table and task.widths[0] <= _MOST_COLUMNS
        return task.has_trees and is_narrow and bool(self._sizes(n_labels))

    def votes(self, rows: Integers, labels: Integers, picks: Integers) -> Floats:
        """Give each class's share of the votes on the picked rows."""
        grown = {}
        for n in self._sizes(len(rows)):
            key = rows[:n].tobytes() + labels[:n].tobytes()
            grown[key] = self._trees.get(key) or self._grow(rows[:n], labels[:n])
        self._trees = grown
        return trees.Forest.of(list(grown.values())).votes(self._points(picks), self._n_classes)

    def _sizes(self, n_labels: int) -> range:
        return range(_FEWEST_ROWS, n_labels + 1, self._stride)[-self._n_trees :]

    def _grow(self, rows: Integers, labels: Integers) -> trees.Tree:
        rng, most = self.task.random("find", len(rows)), _MOST_ROWS // self._n_classes
        classes = (np.flatnonzero(labels == label) for label in range(self._n_classes))
        kept = np.concatenate([sample(places, most, rng) for places in classes])
        number = len(rows) // self._stride
        return trees.grow(self._points(rows[kept]), labels[kept], number, self.task.seed)[0]

    def _points(self, rows: Integers) -> Array:
        return np.ascontiguousarray(self.task.standardised(rows)[0], np.float32)
