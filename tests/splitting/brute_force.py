"""The definitions, written out on lists and fractions with nothing from the library."""

from fractions import Fraction
from itertools import combinations


def row(variables):
    """The row number of a set of variables."""
    return sum(2**variable for variable in variables)


def variables(number):
    return {bit for bit in range(number.bit_length()) if number >> bit & 1}


def distance(g, h, weights):
    killing = sum(w for a, b, w in zip(g, h, weights, strict=True) if a != b or a == -1)
    return Fraction(killing) / sum(weights)


def long_edges(outputs, weights, epsilon):
    pairs = combinations(range(len(outputs)), 2)
    return [(g, h) for g, h in pairs if distance(outputs[g], outputs[h], weights) > epsilon]


def rhos(outputs, edges):
    """How well each point splits the edges."""
    result = []
    for column in zip(*outputs, strict=True):
        survivors = max(sum(column[g] == column[h] == y for g, h in edges) for y in (0, 1))
        result.append(Fraction(len(edges) - survivors, len(edges)))
    return result


def split_mass(values, weights, rho):
    return Fraction(sum(w for r, w in zip(values, weights, strict=True) if r >= rho)) / sum(weights)


def rho_at(outputs, weights, edges, tau):
    values = rhos(outputs, edges)
    return max(rho for rho in set(values) if split_mass(values, weights, rho) >= tau)


def index(outputs, weights, epsilon, tau):
    """The splitting index, or None if it is vacuous."""
    edges = long_edges(outputs, weights, epsilon)
    sets = (chosen for size in range(len(edges)) for chosen in combinations(edges, size + 1))
    return min((rho_at(outputs, weights, chosen, tau) for chosen in sets), default=None)
