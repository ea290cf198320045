"""Tables of the standard classes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cotrain._data.checks import as_count, as_flag
from cotrain.splitting._closed_forms import TwoSidedSupport
from cotrain.splitting._exact import Number, as_pairs, as_proportion, as_weights
from cotrain.splitting._table import MAX_ENTRIES, MAX_SIDE, HypothesisTable, check_size, check_table

_MAX_VARIABLES = MAX_SIDE.bit_length() - 1


def thresholds(n_points: int) -> HypothesisTable:
    """Return the thresholds on a line of equally likely points: row t says 1 from point t on.

    Examples
    --------
    >>> thresholds(2).outputs.tolist()
    [[1, 1], [0, 1], [0, 0]]
    """
    n_points = as_count("n_points", n_points, 1)
    check_size(n_points + 1, n_points)
    starts = np.arange(n_points + 1)
    return HypothesisTable(starts[:-1] >= starts[:, None], names=(f"x>={t}" for t in starts))


def intervals(n_points: int) -> HypothesisTable:
    """Return the intervals on a line of equally likely points, the empty one first.

    Examples
    --------
    >>> intervals(2).names
    ('empty', '[0,0]', '[0,1]', '[1,1]')
    """
    n_points = as_count("n_points", n_points, 1)
    check_size(n_points * (n_points + 1) // 2 + 1, n_points)
    points = np.arange(n_points)
    firsts, lasts = np.triu_indices(n_points)
    inside = (firsts[:, None] <= points) & (points <= lasts[:, None])
    names = ["empty", *(f"[{first},{last}]" for first, last in zip(firsts, lasts, strict=True))]
    return HypothesisTable(np.pad(inside, [(1, 0), (0, 0)]), names=names)


def word_sets(n_words: int) -> HypothesisTable:
    """Return every labeling of some equally likely words.

    The row of a set of words is ``sum(2**word for word in words)``.

    Examples
    --------
    >>> word_sets(2).outputs.tolist()
    [[0, 0], [1, 0], [0, 1], [1, 1]]
    """
    n_words = as_count("n_words", n_words, 1, _MAX_VARIABLES)
    sets = _subsets(n_words)
    return HypothesisTable(sets[:, None] & 1 << sets[:n_words] != 0, names=_set_names(n_words))


def monotone_disjunctions(n_variables: int) -> HypothesisTable:
    """Return the monotone disjunctions under the uniform distribution, for up to 13 variables.

    Hypotheses and points are both sets of variables, numbered ``sum(2**v for v in variables)``.
    A hypothesis says 1 of the points that it meets. `monotone_distance` has no limit of size.

    Examples
    --------
    >>> table = monotone_disjunctions(4)
    >>> table.names[0b0011], table.distance(0b0011, 0b1110)
    ('{0,1}', Fraction(1, 4))
    """
    n_variables = as_count("n_variables", n_variables, 1, (MAX_ENTRIES.bit_length() - 1) // 2)
    sets = _subsets(n_variables)
    return HypothesisTable(sets[:, None] & sets != 0, names=_set_names(n_variables))


def two_sided_disjunctions(
    n_variables: int, n_positive: int, *, include_empty: bool = True, three_valued: bool = True
) -> HypothesisTable:
    """Return the disjunctions over points that never mix positive and negative variables.

    The points are the subsets of the first `n_positive` variables and the subsets of the rest, all
    equally likely. A hypothesis says 0 of a point that it misses and 1 of one that it contains,
    and is incompatible with any other. Rows are numbered as in `monotone_disjunctions`, so the
    target is row ``2**n_positive - 1``. `TwoSidedSupport` has no limit of size.

    Parameters
    ----------
    n_variables, n_positive : int
        The paper's n and k, with 0 < k < n.
    include_empty : bool, default True
        Whether the empty point, labelled 0, is in the support. The paper's formulas assume so.
    three_valued : bool, default True
        If false, a hypothesis says 1 of every point that it meets, as an ordinary disjunction.

    Examples
    --------
    >>> table = two_sided_disjunctions(3, 1)
    >>> [table.names[row] for row in table.compatible()]
    ['{}', '{0}', '{1,2}', '{0,1,2}']
    """
    n_variables = as_count("n_variables", n_variables, 2, _MAX_VARIABLES)
    n_positive = as_count("n_positive", n_positive, 1, n_variables - 1)
    support = TwoSidedSupport(n_variables, n_positive, include_empty)
    check_size(2**n_variables, support.n_points)
    sets = _subsets(n_variables)
    positives = sets[0 if include_empty else 1 : 2**n_positive]
    points = np.concatenate([positives, sets[2**n_positive :: 2**n_positive]])
    shared = sets[:, None] & points
    outputs = (shared != 0).astype(np.int8)
    if as_flag("three_valued", three_valued):
        outputs[(shared != 0) & (shared != points)] = -1
    return HypothesisTable(outputs, names=_set_names(n_variables), signs=False)


def view_pairs(
    first: HypothesisTable,
    second: HypothesisTable,
    points: ArrayLike,
    weights: ArrayLike | Sequence[Number] | None = None,
) -> HypothesisTable:
    """Return the pairs of a hypothesis for each view, incompatible where the two disagree.

    Parameters
    ----------
    first, second : HypothesisTable
        The class of each view. The pair (g, h) is row ``g * second.n_hypotheses + h``.
    points : array-like of shape (n_points, 2)
        Each example's column in `first` and in `second`.
    weights : array-like of shape (n_points,), optional
        By default the examples are equally likely.

    Examples
    --------
    >>> pairs = view_pairs(thresholds(2), thresholds(2), [(0, 0), (1, 1)])
    >>> pairs.names[1], pairs.outputs[1].tolist()
    ('(x>=0, x>=1)', [-1, 1])
    """
    check_table(first, "first")
    check_table(second, "second")
    columns = as_pairs("points", points, (first.n_points, second.n_points))
    if not len(columns):
        raise ValueError("points is empty, and a table needs at least one point")
    check_size(first.n_hypotheses * second.n_hypotheses, len(columns))
    left, right = first.outputs[:, None, columns[:, 0]], second.outputs[:, columns[:, 1]]
    outputs = np.where(left == right, left, np.int8(-1)).reshape(-1, len(columns))
    names = (f"({g}, {h})" for g in first.names for h in second.names)
    return HypothesisTable(outputs, weights, names=names, signs=False)


def two_views(table: HypothesisTable, target: int, *, independence: Number) -> HypothesisTable:
    """Return the pairs of a class with itself, over two weakly dependent views.

    With probability `independence` (the co-training paper's lambda) the second view is drawn
    afresh from the points of the same label. Otherwise it is a copy of the first.

    Parameters
    ----------
    table : HypothesisTable
        The class and the distribution of one view.
    target : int
        The row that labels the points. Its pair is row ``target * (table.n_hypotheses + 1)``.
    independence : fraction in [0, 1]

    Examples
    --------
    Any independence leaves only the target, its negation and the two constants:

    >>> [len(two_views(word_sets(4), 3, independence=i).compatible()) for i in (0, 0.1, 1)]
    [16, 4, 4]
    """
    check_table(table)
    fresh = as_proportion("independence", independence, "[0, 1]")
    labels = table.outputs[as_count("the row number target", target, 0, table.n_hypotheses - 1)]
    if table.unlabeled_error(target):
        raise ValueError(f"the target, row {target}, must be compatible with every point")
    weights = table.weights
    classes = [[x for x, w in enumerate(weights) if w and labels[x] == label] for label in (0, 1)]
    check_size(table.n_hypotheses**2, sum(len(c) ** (2 if fresh else 1) for c in classes))
    joint = {}
    for members in classes:
        mass = sum(weights[x] for x in members)
        for x in members:
            for other in members if fresh else [x]:
                chance = fresh * weights[other] / mass + (1 - fresh) * (other == x)
                joint[x, other] = weights[x] * chance
    try:
        exact = as_weights(list(joint.values()), len(joint))
    except ValueError:
        raise ValueError(
            "the chances of the pairs of points are too fine to hold exactly in 62 bits. "
            "Round the table's weights and the independence to about four digits"
        ) from None
    return view_pairs(table, table, list(joint), exact)


def _subsets(n_items: int) -> NDArray[np.int32]:
    return np.arange(2**n_items, dtype=np.int32)


def _set_names(n_items: int) -> list[str]:
    lists = [""]
    for item in range(n_items):
        lists += [f"{earlier},{item}" for earlier in lists]
    return ["{" + items[1:] + "}" for items in lists]
