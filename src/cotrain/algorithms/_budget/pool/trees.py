"""A forest for the columns of a table, which finds the interactions that a linear model cannot.

scikit-learn grows the trees. They are kept as plain arrays, and a kernel walks them, so that a
saved model runs no code and predicts without scikit-learn.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cotrain._data.rows import Csr, Rows, as_dense, take_columns
from cotrain._data.types import Array, Floats, Integers
from cotrain.algorithms._budget.rows import commonest_columns
from cotrain.kernels import _dispatch
from cotrain.storage import stored

#: A tree's time grows with the classes, and beyond these it has too few rows of each.
MOST_CLASSES = 100

_MOST_COLUMNS = 1024, 256  # of a dense view, and of a sparse one, which must be made dense
_SHARE_OF_ROWS, _MOST_ROWS = 0.8, 4096
_SHARE_OF_COLUMNS = 0.3
_DOUBT = 0.04
_ROWS_A_CALL = 8192


class Tree(NamedTuple):
    """Nodes and leaves in the form that the kernel `add_votes` describes."""

    nodes: Array
    thresholds: Array
    starts: Array
    labels: Array
    shares: Array


@stored("PoolForest", annotated=True)
@dataclass(frozen=True)
class Forest:
    """Trees laid end to end."""

    roots: Array
    nodes: Array
    thresholds: Array
    starts: Array
    labels: Array
    shares: Array

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Self:
        roots = np.cumsum([0, *(len(tree.nodes) for tree in trees[:-1])], dtype=np.int32)
        nodes, thresholds, _, labels, shares = map(np.concatenate, zip(*trees, strict=True))
        nodes[:, 1:] += roots.repeat([len(tree.nodes) for tree in trees])[:, np.newaxis]
        counts = np.concatenate([[0], *(np.diff(tree.starts) for tree in trees)])
        return cls(roots, nodes, thresholds, counts.cumsum(dtype=np.int32), labels, shares)

    def votes(self, points: Array, n_classes: int) -> Floats:
        """Return the mean over the trees of each class's share of the point's leaf."""
        votes = np.zeros((len(points), n_classes))
        parts = self.roots, self.nodes, self.thresholds, self.starts, self.labels, self.shares
        for start in range(0, len(points), _ROWS_A_CALL):
            span = slice(start, start + _ROWS_A_CALL)
            _dispatch.build.pool.add_votes(points[span], *parts, votes[span])
        return votes / len(self.roots)


def grow(points: Array, labels: Integers, number: int, seed: int) -> tuple[Tree, Integers]:
    """Grow one tree on a random part of the points. Also list the points that it did not see.

    Trees of even number take the best split among a few columns, as in a random forest. The others
    are extremely randomised trees, which try one random split in each of more columns.
    """
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng([seed, number])
    n_seen = min(max(1, int(_SHARE_OF_ROWS * len(labels))), _MOST_ROWS)
    seen, unseen = np.split(rng.permutation(len(labels)), [n_seen])
    few = int(np.sqrt(width := points.shape[1]))
    more = max(few, min(int(_SHARE_OF_COLUMNS * width), 4 * few))
    splitter, n_tried = ("random", more) if number % 2 else ("best", few)
    grown = DecisionTreeClassifier(
        splitter=splitter, max_features=n_tried, random_state=rng.integers(2**31)
    )
    # It would warn that many classes among few rows look like a regression.
    with config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
        tree = grown.fit(points[seen], labels[seen], check_input=False).tree_

    is_leaf, own = tree.children_left < 0, np.arange(tree.node_count)
    nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right])
    nodes[is_leaf] = own[is_leaf, np.newaxis] * [0, 1, 1]
    # Rounded down, a threshold sends every float32 the way that it did before.
    thresholds = tree.threshold.astype(np.float32)
    np.nextafter(thresholds, -np.inf, out=thresholds, where=thresholds > tree.threshold)
    leaves, places = np.nonzero(tree.value[:, 0] * is_leaf[:, np.newaxis])
    return Tree(
        nodes.astype(np.int32),
        thresholds,
        leaves.searchsorted(np.arange(tree.node_count + 1)).astype(np.int32),
        grown.classes_[places].astype(np.int32),
        tree.value[leaves, 0, places].astype(np.float32),
    ), unseen


def as_scores(votes: Floats) -> Floats:
    """Turn votes into log probabilities. A class with no vote is unlikely, but not impossible."""
    return np.asarray(np.log(votes / votes.sum(axis=1, keepdims=True) + _DOUBT / votes.shape[1]))


def useful_columns(views: Sequence[Rows], is_wanted: Sequence[bool]) -> list[Integers]:
    """List the columns of each view that trees may split on."""
    return [
        commonest_columns([rows], _MOST_COLUMNS[isinstance(rows, Csr)])
        if wanted
        else np.empty(0, np.int64)
        for rows, wanted in zip(views, is_wanted, strict=True)
    ]


def as_points(views: Sequence[Rows], columns: Sequence[Integers]) -> Array:
    """Put these columns of each view side by side, as trees take them."""
    parts = [
        as_dense(rows if len(own) == rows.shape[1] else take_columns(rows, own))
        for rows, own in zip(views, columns, strict=True)
        if len(own)
    ]
    return np.ascontiguousarray(np.concatenate(parts, axis=1, dtype=np.float32))
