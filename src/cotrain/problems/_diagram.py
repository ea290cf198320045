"""The exact joint law of a few formulas on independent features, from a decision diagram.

Features are fixed one at a time. What is left of a formula is then its *state*, and the choices
that leave all the formulas in the same states merge into one node. So the work grows with how
entangled the formulas are, and not with the number of features that they read.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cotrain._data.formula import Formula
from cotrain._data.types import Array, Floats

_Node: TypeAlias = tuple[int, ...]

#: The states of a formula that is decided. All others are at least 0.
_NEGATIVE, _POSITIVE = -1, -2
#: A diagram with a wider layer rarely ends within any budget.
_MAX_WIDTH = 2**11


class TooEntangledError(Exception):
    """A diagram has outgrown its budget."""


class Diagram:
    """The law of the signs that some formulas give a point whose features have these chances.

    An *outcome* has a bit for each formula, 1 if it is positive, with the first formula's highest.
    Making one raises `TooEntangledError` if it has more than ``budget`` nodes or literals.

    Attributes
    ----------
    masses : ndarray
        The chance of each outcome.
    """

    def __init__(self, formulas: Sequence[Formula], chances: Floats, budget: int) -> None:
        if sum(formula.terms.size for formula in formulas) > budget:
            raise TooEntangledError
        literals = np.concatenate([formula.terms.ravel() for formula in formulas])
        # In order of first use, a decision list is decided from its top.
        self._features = [j for j in dict.fromkeys((literals >> 1).tolist()) if j < len(chances)]
        self._chances = chances
        self._readers = [
            (_ListReader if formula.threshold is None else _VoteReader)(formula, self._features)
            for formula in formulas
        ]
        self._layers = [{tuple(reader.start for reader in self._readers): 1.0}]
        for level in range(len(self._features)):
            layer: defaultdict[_Node, float] = defaultdict(float)
            for _, _, child, mass in self._edges(level):
                layer[child] += mass
            self._layers.append(layer)
            if (budget := budget - len(layer)) < 0 or len(layer) > _MAX_WIDTH:
                raise TooEntangledError
        self._leaves = {_outcome(leaf): leaf for leaf in self._layers[-1]}
        self.masses = np.zeros(2 ** len(formulas))
        self.masses[list(self._leaves)] = list(self._layers[-1].values())

    def draw(self, outcome: int, generator: np.random.Generator) -> Array:
        """Draw a point that has this outcome, by walking up from its leaf."""
        point = (generator.random(len(self._chances)) < self._chances).astype(np.uint8)
        node = self._leaves[outcome]
        for level in reversed(range(len(self._features))):
            ways = [edge for edge in self._edges(level) if edge[2] == node]
            totals = np.cumsum([mass for *_, mass in ways])
            chosen = totals.searchsorted((1 - generator.random()) * totals[-1])
            node, point[self._features[level]], _, _ = ways[chosen]
        return point

    def _edges(self, level: int) -> list[tuple[_Node, int, _Node, float]]:
        """List each node of a layer with each value of its feature, the child, and their chance."""
        chance, edges = self._chances.item(self._features[level]), []
        for node, mass in self._layers[level].items():
            for bit, share in enumerate([1 - chance, chance]):
                child = tuple(
                    state if state < 0 else reader.after(state, level, bit)
                    for reader, state in zip(self._readers, node, strict=True)
                )
                edges.append((node, bit, child, mass * share))
        return edges


class _ListReader:
    """The states of a decision list: a bit for each term that may still be the first to fire."""

    def __init__(self, formula: Formula, features: list[int]) -> None:
        levels = {feature: level for level, feature in enumerate(features)}
        self._killed = [[0, 0] for _ in features]  # by each value of each level's feature
        self._finished = [0] * (len(features) + 1)  # by so many levels: all its features are fixed
        self._positive = 0
        # Where no term fires the sign is -1, as if by a last term that is empty.
        terms: list[list[int]] = [*formula.terms.tolist(), []]
        values = [*formula.values.tolist(), -1]
        for t, (term, value) in enumerate(zip(terms, values, strict=True)):
            tests = [(levels[each >> 1], each & 1) for each in term if each >> 1 in levels]
            for level, failing_bit in tests:
                self._killed[level][failing_bit] |= 1 << t
            self._finished[max(tests)[0] + 1 if tests else 0] |= 1 << t
            self._positive |= (value > 0) << t
        self.start = self._settled(2 ** len(terms) - 1, 0)

    def after(self, state: int, level: int, bit: int) -> int:
        return self._settled(state & ~self._killed[level][bit], level + 1)

    def _settled(self, state: int, n_levels: int) -> int:
        if fired := state & self._finished[n_levels]:
            state &= fired ^ (fired - 1)  # no term after the first of them can matter
        positive = state & self._positive
        return _POSITIVE if positive == state else state if positive else _NEGATIVE


class _VoteReader:
    """The states of a weighted vote of single literals: how far it is below its threshold."""

    def __init__(self, formula: Formula, features: list[int]) -> None:
        assert formula.threshold is not None
        exponents = formula.values.tolist()
        weights = dict(zip(formula.terms[:, 0].tolist(), (2**e for e in exponents), strict=True))
        self._gains = [(weights.get(2 * j + 1, 0), weights.get(2 * j, 0)) for j in features]
        self._reach = [0]  # the most that it can gain after so many levels
        for gains in reversed(self._gains):
            self._reach.append(self._reach[-1] + max(gains))
        self._reach.reverse()
        self.start = self._settled(formula.threshold, 0)

    def after(self, state: int, level: int, bit: int) -> int:
        return self._settled(state - self._gains[level][bit], level + 1)

    def _settled(self, state: int, n_levels: int) -> int:
        return _POSITIVE if state < 0 else state if state < self._reach[n_levels] else _NEGATIVE


def _outcome(leaf: _Node) -> int:
    return sum((state == _POSITIVE) << place for place, state in enumerate(reversed(leaf)))
