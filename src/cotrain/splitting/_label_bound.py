"""The labels that a splitting index implies: Dasgupta's theorem, for a finite class.

`SplittingLearner` takes the edges longer than 1/2, then 1/4, and so on down to epsilon. Each such
set has at most C(n, 2) edges. A point that rho-splits it leaves a share of at most 1 - rho, so
ln C(n, 2) / rho labels, rounded down, and one more leave none. Such points have a mass of tau, so
ln(labels / delta) / tau candidates hold one for every question, with probability 1 - delta.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from cotrain._data.checks import as_real
from cotrain.splitting._exact import Number, as_proportion
from cotrain.splitting._index import splitting_index
from cotrain.splitting._table import HypothesisTable, check_table


@dataclass(frozen=True)
class LabelBound:
    """What `SplittingLearner` needs, with probability ``1 - delta``, if a row gives the labels.

    Attributes
    ----------
    n_labels : int or None
        It certifies epsilon with at most this many. None if `rho` is 0, which implies no bound.
    n_candidates : int or None
        The points that it must draw for each question.
    rho : Fraction
        The lower bound on the index that these rest on.
    delta : float

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> label_bound(thresholds(64), epsilon="1/16", tau="1/32")
    LabelBound(n_labels=64, n_candidates=229, rho=Fraction(1, 2), delta=0.05)
    """

    __module__ = "cotrain.splitting"

    n_labels: int | None
    n_candidates: int | None
    rho: Fraction
    delta: float


def label_bound(
    table: HypothesisTable,
    epsilon: Number,
    tau: Number | None = None,
    *,
    rho: Number | None = None,
    delta: float = 0.05,
) -> LabelBound:
    """Return the most labels that the splitting index lets `SplittingLearner` buy.

    For n hypotheses that is ``ceil(log2(1 / epsilon)) * (floor(ln C(n, 2) / rho) + 1)``.

    Parameters
    ----------
    table : HypothesisTable
    epsilon : fraction in [0, 1)
        The error to certify.
    tau : fraction in (0, 1], optional
        By default, half of epsilon. A smaller one takes more draws, and may allow a larger rho.
    rho : fraction in [0, 1], optional
        A lower bound on the index at this epsilon and tau. By default `splitting_index` finds one.
    delta : float in (0, 1)
        The chance allowed that the draws are unlucky.

    Examples
    --------
    >>> from cotrain.splitting import SplittingLearner, thresholds
    >>> table = thresholds(64)
    >>> bound = label_bound(table, epsilon="1/16")
    >>> learner = SplittingLearner(table, epsilon="1/16", n_candidates=bound.n_candidates)
    >>> learner.learn(table.outputs[20]).n_labels <= bound.n_labels
    True
    """
    check_table(table)
    length, delta = as_proportion("epsilon", epsilon, "[0, 1)"), as_real("delta", delta, "(0, 1)")
    # No edge is shorter than the lightest point, so below that the halving has nothing to do.
    length = length or min(filter(None, table.weights)) / 2
    mass = as_proportion("tau", length / 2 if tau is None else tau, "(0, 1]")
    # Every set of longer edges is also a set of edges longer than epsilon, so one index serves all.
    share = as_proportion(
        "rho", splitting_index(table, length, mass).lower if rho is None else rho, "[0, 1]"
    )
    if not share:
        return LabelBound(None, None, share, delta)
    n_lengths = (math.ceil(1 / length) - 1).bit_length()
    n_edges = math.comb(table.n_hypotheses, 2)
    n_labels = n_lengths * (math.floor(math.log(n_edges) / share) + 1) if n_edges else 0
    n_candidates = math.ceil(math.log(max(n_labels, 1) / delta) / mass)
    return LabelBound(n_labels, n_candidates, share, delta)
