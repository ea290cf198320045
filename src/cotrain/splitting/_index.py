"""The splitting index of a class: the rho of its hardest edge set."""

import time
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from cotrain._data.checks import as_count, as_real
from cotrain.splitting import _enumeration, _programs
from cotrain.splitting._exact import Number, as_proportion
from cotrain.splitting._instance import Instance, Witness
from cotrain.splitting._lower_bounds import lower_bound
from cotrain.splitting._search import search
from cotrain.splitting._table import HypothesisTable, bitsets_of

_Method = Literal["auto", "enumeration", "milp", "search"]

_MAX_ENUMERATION_COST = 2**29


@dataclass(frozen=True)
class IndexBounds:
    """What is known of a splitting index: ``lower <= index <= upper``.

    The class is (rho, epsilon, tau)-splittable for every rho up to `lower`, and none above `upper`.

    Attributes
    ----------
    lower, upper : Fraction
    witness : tuple of pairs of rows
        An edge set whose rho at tau is exactly `upper`.
    method : str
        Where the lower bound comes from.

        - ``"enumeration"``: every edge set was tried.
        - ``"milp"``: HiGHS proved it, in floating point.
        - ``"chain"``: the rows line up as thresholds do, so the index is at least 1/2.
        - ``"theorem2"``: the class is `two_sided_disjunctions`, whose index is at least 1/4.
        - ``"search"``: the length of the shortest edge implies it, which can be weak.
        - ``"shortest_edge"``: one edge is shorter than tau, so the index is 0.
        - ``"vacuous"``: no edge is longer than epsilon. Every rho holds, so both bounds are 1.
    n_edges : int
        How many edges of the class are longer than epsilon.

    Examples
    --------
    >>> bounds = splitting_index(HypothesisTable([[0, 0], [0, 1]]), epsilon=0.5, tau=0.5)
    >>> bounds.method, bounds.witness
    ('vacuous', ())
    """

    __module__ = "cotrain.splitting"

    lower: Fraction
    upper: Fraction
    witness: tuple[tuple[int, int], ...]
    method: Literal[
        "enumeration", "milp", "chain", "theorem2", "search", "shortest_edge", "vacuous"
    ]
    n_edges: int

    @property
    def exact(self) -> bool:
        """Whether the bounds meet."""
        return self.lower == self.upper


def splitting_index(
    table: HypothesisTable,
    epsilon: Number,
    tau: Number,
    *,
    method: _Method = "auto",
    time_limit: float = 10.0,
    seed: int = 0,
) -> IndexBounds:
    """Bound the greatest rho for which a class is (rho, epsilon, tau)-splittable.

    That is the least, over all sets of edges longer than `epsilon`, of the fraction of the set
    that either label is sure to remove at a mass `tau` of points.

    Parameters
    ----------
    table : HypothesisTable
        At most 16,384 hypotheses.
    epsilon : fraction in [0, 1)
    tau : fraction in (0, 1]
    method : {"auto", "enumeration", "milp", "search"}, default "auto"
        Enumeration takes up to 20 long edges, and fewer on over 512 distinct points. The MILP
        takes up to 4,096, and 2**18 edges times points. "auto" uses the first that fits.
    time_limit : float, default 10
        Seconds for the search and the MILP, after the edges are listed. A run that it cuts short
        still gives true bounds, but they depend on the speed of the machine.
    seed : int, default 0
        Seeds the search.

    Examples
    --------
    >>> from cotrain.splitting import thresholds
    >>> bounds = splitting_index(thresholds(5), epsilon="1/5", tau="1/5")
    >>> bounds.lower, bounds.upper, bounds.method
    (Fraction(1, 2), Fraction(1, 2), 'enumeration')
    >>> bounds.witness
    ((0, 2), (2, 4))
    """
    bitsets = bitsets_of(table)
    length, mass = as_proportion("epsilon", epsilon, "[0, 1)"), as_proportion("tau", tau, "(0, 1]")
    seed = as_count("seed", seed, 0)
    if method not in get_args(_Method):
        raise ValueError(f"method must be one of {', '.join(get_args(_Method))}, got {method!r}")
    seconds = as_real("time_limit", time_limit, "(0, 1e6]")

    instance = Instance.of(bitsets, length, mass)
    if not instance.n_long:
        return IndexBounds(Fraction(1), Fraction(1), (), "vacuous", 0)
    if instance.lengths[0] < instance.needed:
        witness = _pairs(instance, instance.shortest_edge())
        return IndexBounds(Fraction(0), Fraction(0), witness, "shortest_edge", instance.n_long)

    chosen = _choose(instance, method)
    if chosen == "enumeration":
        best = _enumeration.enumerate_sets(instance)
        return IndexBounds(best.rho, best.rho, _pairs(instance, best), chosen, instance.n_long)

    deadline = time.monotonic() + seconds
    lower, proof = lower_bound(instance, table.outputs)
    best = search(instance, lower, deadline - (seconds / 2 if chosen == "milp" else 0), seed)
    proved = lower
    if chosen == "milp" and lower < best.rho:
        proved, best = _programs.tighten(instance, lower, best, deadline)
    witness = _pairs(instance, best)
    return IndexBounds(
        proved, best.rho, witness, "milp" if proved > lower else proof, instance.n_long
    )


def _choose(instance: Instance, method: _Method) -> Literal["enumeration", "milp", "search"]:
    n_edges, n_points = instance.n_long, len(instance.bitsets.weights)
    is_listed = n_edges == len(instance.edges)
    fits: dict[Literal["enumeration", "milp", "search"], bool] = {
        "enumeration": is_listed
        and n_edges <= _enumeration.MAX_EDGES
        and _enumeration.enumeration_cost(instance) <= _MAX_ENUMERATION_COST,
        "milp": is_listed
        and n_edges <= _programs.MAX_EDGES
        and n_edges * n_points <= _programs.MAX_EDGES_BY_POINTS,
        "search": True,
    }
    for name, fit in fits.items():
        if fit and method in (name, "auto"):
            return name
    raise ValueError(
        f"{n_edges:,} long edges on {n_points:,} points are too many for method {method!r}. "
        "Use 'auto', or a larger epsilon"
    )


def _pairs(instance: Instance, witness: Witness) -> tuple[tuple[int, int], ...]:
    return tuple(sorted((g, h) for g, h in instance.edges[witness.members].tolist()))
