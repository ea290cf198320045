"""The inner loops of a pool: scores, the votes of trees, gaps, and a varied batch.

The rows are finite, since a pool is checked once, as it is handed over.
"""

import math

import numpy as np

from cotrain.kernels._python.dot import dot
from cotrain.kernels._types import Array, Floats, Integers, SparseRows


def add_dense(
    source: Array,
    picks: Integers,
    low: Floats,
    high: Floats,
    centre: Floats,
    scale: Floats,
    slack: float,
    weights: Floats,
    totals: Floats,
) -> None:
    """Add to ``totals[t, c]`` the product of row ``picks[t]`` and row c of the weights.

    The row is first standardised, as x = (clip(row, low, high) - centre) scale, and divided by
    sqrt(|x|^2 + slack).
    """
    directions = weights.tolist()
    for t, i in enumerate(picks.tolist()):
        x = ((source[i].clip(low, high) - centre) * scale).tolist()
        factor = _unit_factor(dot(x, x) + slack)
        totals[t] += [factor * dot(x, direction) for direction in directions]


def add_sparse(
    source: SparseRows, picks: Integers, slots: Array | None, weights: Floats, totals: Floats
) -> None:
    """Add to ``totals[t]`` the product of row ``picks[t]``, at unit length, and the weights.

    A column's weights are in row ``slots[column]``, or with no slots in row ``column``. If there is
    no such row, the column counts only towards the length.
    """
    for t, i in enumerate(picks.tolist()):
        entries, square = slice(source.indptr[i], source.indptr[i + 1]), 0.0
        columns, values = source.indices[entries], source.data[entries].tolist()
        for value in values:
            square += value * value
        for slot, value in zip(columns if slots is None else slots[columns], values, strict=True):
            if 0 <= slot < len(weights):
                totals[t] += _unit_factor(square) * value * weights[slot]


def add_votes(
    points: Array,
    roots: Array,
    nodes: Array,
    thresholds: Array,
    starts: Array,
    labels: Array,
    shares: Array,
    votes: Floats,
) -> None:
    """Add to ``votes[i]`` the shares of the classes in the leaf of each tree that point i reaches.

    A node is a feature and two children. A point goes to the second if that feature is above the
    node's threshold. Children come after their parent, and a leaf is its own child. The labels and
    shares of node k lie from ``starts[k]`` to ``starts[k + 1]``. All but `votes` have 32 bits.
    """
    for point, own in zip(points, votes, strict=True):
        for at in roots.tolist():
            while at != (child := nodes[at, 1 + int(point[nodes[at, 0]] > thresholds[at])]):
                at = child
            for k in range(starts[at], starts[at + 1]):
                own[labels[k]] += float(shares[k])


def gaps(scores: Floats) -> Floats:
    """Give each row's highest score less its second highest."""
    ranked = (sorted(row) for row in scores.tolist())
    return np.array([row[-1] - row[-2] for row in ranked], np.float64)


def cover(similarity: Floats, weights: Floats, covered: Floats, n_picks: int) -> Integers:
    """Pick distinct candidates, each the one that adds most to the weighted sum of ``covered``.

    ``similarity`` has a row for each candidate and a column for each weight. A pick raises
    ``covered`` to its own row wherever that is higher. Of equal candidates the first wins.
    """
    left, picks = list(range(len(similarity))), []
    for _ in range(n_picks):
        rises = np.maximum(similarity[left] - covered, 0.0).tolist()
        gains = [dot(rise, weights.tolist()) for rise in rises]
        picks.append(left.pop(gains.index(max(gains))))
        np.maximum(covered, similarity[picks[-1]], out=covered)
    return np.array(picks, np.int64)


def _unit_factor(square: float) -> float:
    return 1 / math.sqrt(square) if square > 0 else 0.0
