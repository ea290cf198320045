"""The paper's edge set and bounds, corrected where they are false as printed."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.types import Integers
from cotrain.splitting._curve import SplitCurve, tally_curve
from cotrain.splitting._exact import Number, as_proportion


@dataclass(frozen=True)
class Splittability:
    """A claim that a mass `tau` of points `rho`-splits any set of edges longer than `epsilon`.

    Examples
    --------
    >>> theorem2_bound("1/4")
    Splittability(rho=Fraction(1, 4), epsilon=Fraction(1, 4), tau=Fraction(1, 8))
    """

    __module__ = "cotrain.splitting"

    rho: Fraction
    epsilon: Fraction
    tau: Fraction


def theorem1_claim(n_variables: int) -> Splittability:
    """Return the values at which Theorem 1 says that monotone disjunctions are not splittable.

    The theorem is false as stated. Its tau is anything above epsilon: here, one point more.

    Parameters
    ----------
    n_variables : int
        Even, from 4 to 1,024. At 2 the claim is empty.

    Examples
    --------
    >>> theorem1_claim(4)
    Splittability(rho=Fraction(1, 6), epsilon=Fraction(1, 8), tau=Fraction(3, 16))
    """
    half = _half(n_variables, 4, 1024)
    epsilon = Fraction(1, 2 ** (half + 1))
    rho = 2 * epsilon / ((1 - 2 * epsilon) * half)
    return Splittability(rho, epsilon, epsilon + Fraction(1, 4**half))


def theorem1_edges(n_variables: int) -> Integers:
    """Return the edge set of Theorem 1, as pairs of rows of `monotone_disjunctions`.

    The paper offers it as hard to split. It is not: see `theorem1_curve`.

    Parameters
    ----------
    n_variables : int
        Even, from 2 to 32.

    Examples
    --------
    >>> theorem1_edges(2).tolist()
    [[1, 3], [2, 3], [0, 3]]
    """
    half = _half(n_variables, 2, 32)
    free = np.arange(1, 2 ** (half + 1), dtype=np.int64)
    everything = 4**half - 1
    tail = everything - free[-1]
    edges = []
    for variable in range(half + 1):
        short = tail + 2**variable
        added = free[free & short == 0]
        edges.append(np.column_stack([np.full_like(added, short), short + added]))
    return np.concatenate([*edges, np.array([[tail, everything]], dtype=np.int64)])


def theorem1_curve(n_variables: int) -> SplitCurve:
    """Return the exact curve of `theorem1_edges` at the theorem's epsilon, in closed form.

    Parameters
    ----------
    n_variables : int
        Even, from 2 to 1,024.

    Examples
    --------
    >>> claim = theorem1_claim(10)
    >>> claim.rho, theorem1_curve(10).rho_at(claim.tau)
    (Fraction(1, 155), Fraction(102, 157))
    """
    half = _half(n_variables, 2, 1024)

    def long_edges(n_free: int) -> int:
        """Count a variable's edges among `n_free` others; adding just one gives a short edge."""
        return (1 << n_free) - 1 - n_free if n_free > 0 else 0

    n_free = half + 1
    n_edges = n_free * long_edges(half) + 1
    # Every edge survives the empty point and any point with a variable outside the free ones.
    points = [(0, 4**half - 2**n_free + 1)]
    for size in range(1, n_free + 1):
        survivors = max(size * long_edges(half), (n_free - size) * long_edges(half - size))
        points.append((n_edges - survivors, math.comb(n_free, size)))
    return tally_curve(points, n_edges)


def theorem2_bound(epsilon: Number) -> Splittability:
    """Return Theorem 2's guarantee for `two_sided_disjunctions` with three-valued outputs.

    Parameters
    ----------
    epsilon : fraction in (0, 1/2)

    Examples
    --------
    >>> theorem2_bound(0.1).tau
    Fraction(1, 20)
    """
    length = as_proportion("epsilon", epsilon, "(0, 1)")
    if 2 * length >= 1:
        raise ValueError(f"Theorem 2 needs an epsilon below 1/2, got {epsilon}")
    return Splittability(Fraction(1, 4), length, length / 2)


def theorem4_bound(
    *,
    faithfulness: Number,
    locality: Number,
    n_groups: int,
    share: Number,
    epsilon: Number,
    as_printed: bool = False,
) -> Splittability:
    """Return Theorem 4's guarantee for a faithful and local notion of compatibility.

    Parameters
    ----------
    faithfulness : fraction in (0, 1]
        The paper's alpha, measured to the target alone.
    locality, n_groups : fraction in (0, 1], int
        The paper's beta and k.
    share : fraction in (0, locality)
        The paper's p, which trades rho for tau.
    epsilon : fraction in (0, 1)
    as_printed : bool, default False
        Return the paper's rho, which is half of what its argument proves.

    Examples
    --------
    >>> theorem4_bound(faithfulness=0.5, locality=0.5, n_groups=3, share=0.25, epsilon=0.1)
    Splittability(rho=Fraction(1, 12), epsilon=Fraction(1, 10), tau=Fraction(1, 160))
    """
    alpha = as_proportion("faithfulness", faithfulness, "(0, 1]")
    beta = as_proportion("locality", locality, "(0, 1]")
    p = as_proportion("share", share, "(0, 1)")
    length = as_proportion("epsilon", epsilon, "(0, 1)")
    if p >= beta:
        raise ValueError(f"share must be below locality = {beta}, got {share}")
    rho = (beta - p) / as_count("n_groups", n_groups, 1)
    return Splittability(rho / 2 if as_printed else rho, length, alpha * p * length / 2)


def faithfulness_bound(independence: Number) -> Fraction:
    """Return the least faithfulness of two views with this `independence`.

    It is measured to the nearest of the target, its negation and the two constants.

    Examples
    --------
    >>> faithfulness_bound(0.5), faithfulness_bound(1)
    (Fraction(1, 3), Fraction(2, 3))
    """
    fresh = as_proportion("independence", independence, "[0, 1]")
    return Fraction(2, 3) if fresh == 1 else fresh / (1 + fresh)


def _half(n_variables: int, least: int, most: int) -> int:
    half, odd = divmod(as_count("n_variables", n_variables, least, most), 2)
    if odd:
        raise ValueError(f"Theorem 1 needs an even n_variables, got {n_variables}")
    return half
