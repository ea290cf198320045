"""Ranking the open rows by how likely they are to be of one class, which may be very rare.

    1. take the rows known to be of the class, and as many that are not: the other labelled rows
       and a few random open ones. Repeat those of the smaller side
    2. fit a logistic regression to the two sides, and score the open rows
    3. on a table, let a few trees add their votes to the best rows

The model that picks other questions would not do. Among so many rows of other classes it learns
mostly what those have in common, and little from the few members.

To keep a question fast, each new label pays for one new tree, and in a large pool for a search of
one part of it. The trees and the best rows that the latest few labels gave are used again.
"""

import numpy as np

from cotrain._data.types import Booleans, Floats, Integers
from cotrain.algorithms._budget.pool.recent_trees import RecentTrees
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.views import smallest
from cotrain.algorithms._budget.regression import Regression
from cotrain.algorithms._budget.rows import ScaledRows, spans

_PRESUMED_OTHERS, _MEASURED = 32, 256
_VALUES_A_PART, _MOST_PARTS, _BEST_A_PART = 2**22, 16, 512
_MOST_A_SIDE, _EPOCHS = 512, 3
_COST_A_MEMBER, _BIAS = 1.5, 0.5
_N_TREES, _TREE_WEIGHT, _DOUBT = 16, 0.4, 0.05


class Finder:
    """It takes the labelled rows oldest first, and remembers only what it could work out again."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._n_parts = min(_MOST_PARTS, 1 + task.n_rows * task.values_a_row // _VALUES_A_PART)
        self._trees = RecentTrees(task, 2, _N_TREES, labels_a_tree=1)
        self._best: dict[tuple[int, bytes], Integers] = {}

    def candidates(
        self, rows: Integers, is_member: Booleans, open_rows: Integers, n_wanted: int
    ) -> Integers:
        """List at least so many of the open rows, among which the best are likely to be."""
        if self._n_parts == 1 or n_wanted > _BEST_A_PART:
            return open_rows
        best = {}
        for step in range(len(rows) - self._n_parts + 1, len(rows) + 1):
            n, part = max(step, 1 + int(is_member.argmax())), step % self._n_parts
            key = part, rows[:n].tobytes() + is_member[:n].tobytes()
            is_known = key in self._best
            best[key] = self._best[key] if is_known else self._search(part, rows[:n], is_member[:n])
        self._best = best
        found = open_rows[np.isin(open_rows, np.concatenate(list(best.values())), kind="table")]
        return found if len(found) >= n_wanted else open_rows

    def scores(self, rows: Integers, is_member: Booleans, picks: Integers) -> Floats:
        """Score the picked rows by the regression, in standard deviations over the pool."""
        task, rng = self.task, self.task.random("find", len(rows))
        drawn = rng.choice(task.n_rows, min(task.n_rows, _MEASURED), replace=False)
        presumed = drawn[~np.isin(drawn, rows)][:_PRESUMED_OTHERS]
        members, others = rows[is_member], np.append(rows[~is_member], presumed)
        if not len(others):
            return np.zeros(len(picks))
        size = min(_MOST_A_SIDE, max(len(members), len(others)))
        sides = np.concatenate([np.resize(rng.permutation(s), size) for s in (others, members)])
        regression = Regression(task.widths, 2)
        regression.cost = _COST_A_MEMBER * min(len(members), size) / size / len(task.views)
        views = zip(task.standardised(sides), task.scales, strict=True)
        regression.step(
            [ScaledRows(view, scale.slack, _BIAS) for view, scale in views],
            np.arange(2, dtype=np.int64).repeat(size),
            rng.permuted(np.tile(np.arange(2 * size), (_EPOCHS, 1)), axis=1).ravel(),
        )
        scored = np.concatenate([picks, drawn], dtype=np.int64)
        totals = np.zeros((len(scored), 1))
        for view, scale, span in zip(task.views, task.scales, spans(task.widths), strict=True):
            scale.add_products(view, scored, regression.weights[span][:-1, 1:].copy(), totals)
        return totals[: len(picks), 0] / (totals[len(picks) :].std() or 1)

    def votes(self, rows: Integers, is_member: Booleans, picks: Integers) -> Floats:
        """Say what the trees add to those scores."""
        if not self._trees.can_vote(len(rows)):
            return np.zeros(len(picks))
        votes = self._trees.votes(rows, is_member.astype(np.int64), picks)
        return np.asarray(_TREE_WEIGHT * np.log(votes[:, 1] + _DOUBT))

    def _search(self, part: int, rows: Integers, is_member: Booleans) -> Integers:
        own = np.array_split(np.arange(self.task.n_rows), self._n_parts)[part]
        own = own[~np.isin(own, rows)]
        return own[smallest(-self.scores(rows, is_member, own), _BEST_A_PART)]
