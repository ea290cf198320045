"""Littlestone's Winnow, for disjunctions of few among many features."""

from collections.abc import Sequence

import numpy as np

from cotrain._data.formula import Formula, literal_text
from cotrain._data.rows import Rows
from cotrain._data.types import Signs
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.learners._boolean import BooleanLearner
from cotrain.storage import stored

_DROPPED = -1


@stored("Winnow", annotated=True)
class Winnow(BooleanLearner):
    """Learn an OR of r literals out of n features, in at most ``2 r (log2(n) + 1) + 2`` mistakes.

    Each feature and each negated feature has a weight, at first 1, and a row is positive if its
    true literals weigh more than n. A missed positive doubles their weights, and a missed negative
    drops them.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.Winnow()
    >>> learner.update([1, 0, 0], 1)
    >>> learner.update([0, 0, 0], -1)
    >>> print(learner)
    2*[x0] + [x1] + [x2] > 3
    >>> learner.update([1, 0, 0], 1)
    >>> print(learner)
    x0
    """

    __module__ = "cotrain.learners"

    _exponents: Signs  # for each literal, log2 of its weight, or _DROPPED

    def __init__(self) -> None:
        self._exponents = np.empty(0, np.int8)

    def _reset(self, n_features: int) -> None:
        self._exponents = np.zeros(2 * n_features, np.int8)

    def _correct(self, row: Rows, label: int) -> None:
        live = self._formula.terms
        culprits = live[_dispatch.build.boolean.fire(row, live), 0]
        if not len(culprits):
            raise NotRealizableError("no disjunction fits the labelled rows")
        self._exponents = self._exponents.copy()
        self._exponents[culprits] = self._exponents[culprits] + 1 if label > 0 else _DROPPED

    def _compile(self, n_features: int) -> Formula:
        exponents = self._exponents
        live = np.flatnonzero(exponents > _DROPPED)
        return Formula(live.astype(np.int32)[:, np.newaxis], exponents[live], n_features)

    def _text(self, names: Sequence[str]) -> str:
        threshold, parts, addends = len(names), [], []
        heaviest = [0] * threshold  # of each feature's two literals, only one holds at a time
        terms, exponents, _ = self._formula
        for literal, exponent in zip(terms[:, 0].tolist(), exponents.tolist(), strict=True):
            text, weight = literal_text(literal, names), 2**exponent
            if weight > threshold:
                parts.append(text)
            else:
                addends.append(f"{weight}*[{text}]" if exponent else f"[{text}]")
                heaviest[literal >> 1] = max(heaviest[literal >> 1], weight)
        if sum(heaviest) > threshold:
            parts.append(f"{' + '.join(addends)} > {threshold}")
        return " or ".join(parts) or "false"
