"""Elimination: list every clause that the target might have, and strike out those it cannot."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.formula import Formula, any_of, normal_form_text
from cotrain._data.rows import Rows
from cotrain._data.types import Array, Booleans
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.learners._boolean import BooleanLearner
from cotrain.storage import stored

MAX_CLAUSES = 2**22


@stored("Elimination", base=True, annotated=True)
class Elimination(BooleanLearner):
    """Predicts one class wherever a live term fires. A row of the other class kills its terms.

    A CNF is negative where one of its clauses fails, so a clause is kept as the term that negates
    it. The target's own terms never die, so the hypothesis errs on one side only.
    """

    #: The class that a term stands for.
    _SIGN: ClassVar[int] = -1
    _CLASS_NAME: ClassVar[str]

    _alive: Booleans  # for each of `all_terms`

    def __init__(self) -> None:
        self._alive = np.empty(0, np.bool_)

    @property
    def _term_length(self) -> int:
        return 1

    def _reset(self, n_features: int) -> None:
        self._alive = np.ones(len(all_terms(n_features, self._term_length)[0]), np.bool_)

    def _correct(self, row: Rows, label: int) -> None:
        if label == self._SIGN:
            name = self._CLASS_NAME.format(k=self._term_length)
            raise NotRealizableError(f"no {name} fits the labelled rows")
        terms, _ = all_terms(row.shape[1], self._term_length)
        live, self._alive = self._alive.nonzero()[0], self._alive.copy()
        self._alive[live[_dispatch.build.boolean.fire(row, terms.take(live, axis=0))]] = False

    def _compile(self, n_features: int) -> Formula:
        terms, parents = all_terms(n_features, self._term_length)
        # A term adds nothing to a live one that is part of it, and the empty term is part of all.
        if self._alive[0]:
            return any_of(terms[:1], self._SIGN, n_features)
        needed = self._alive.nonzero()[0]
        for column in parents.T:  # a column at a time is faster, and Ctrl-C is heard between them
            needed = needed[~self._alive.take(column[needed])]
        return any_of(terms.take(needed, axis=0), self._SIGN, n_features)

    def _text(self, names: Sequence[str]) -> str:
        return normal_form_text(self._formula, names)


@stored("Conjunction")
class Conjunction(Elimination):
    """Learn an AND of features and negated features, in at most n + 1 mistakes on n features.

    It begins with every literal, and drops those that are false on a positive row.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.Conjunction()
    >>> learner.update([1, 0, 1], 1)
    >>> learner.update([1, 0, 0], 1)
    >>> print(learner)
    x0 and not x1
    """

    __module__ = "cotrain.learners"

    _CLASS_NAME = "conjunction"


@stored("Disjunction")
class Disjunction(Elimination):
    """Learn an OR of features and negated features, in at most n + 1 mistakes on n features.

    It begins with every literal, and drops those that are true on a negative row. `Winnow` makes
    fewer mistakes where few of many features matter.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.Disjunction()
    >>> learner.update([0, 1, 1], -1)
    >>> learner.update([0, 1, 0], -1)
    >>> learner.formula(["fever", "vaccinated", "tall"])
    'fever or not vaccinated'
    """

    __module__ = "cotrain.learners"

    _SIGN = 1
    _CLASS_NAME = "disjunction"


@stored("KCNF", annotated=True)
class KCNF(Elimination):
    """Learn an AND of clauses, each an OR of at most ``k`` literals.

    It begins with every such clause, and drops those that are false on a positive row. On n
    features there are ``sum(2**i * comb(n, i) for i in range(k + 1))``. That bounds its mistakes,
    and may be at most 4,194,304: 1,448 features for ``k=2``, 147 for ``k=3``.

    Parameters
    ----------
    k : int
        The most literals in a clause.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.KCNF(2)
    >>> learner.update([0, 1, 1], 1)
    >>> learner.update([1, 0, 1], 1)
    >>> print(learner)
    x2 and (not x0 or not x1) and (x0 or x1)
    """

    __module__ = "cotrain.learners"

    _CLASS_NAME = "{k}-CNF"

    _k: int

    def __init__(self, k: int) -> None:
        super().__init__()
        self._k = as_count("k", k, 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(k={self._k})"

    @property
    def _term_length(self) -> int:
        return self._k


@stored("KTermDNF")
class KTermDNF(KCNF):
    """Learn an OR of at most ``k`` terms, each an AND of any number of literals.

    Multiplied out, such a formula is a k-CNF, and it is learnt as one, with the bound and the
    limit of `KCNF`. **The hypothesis is a CNF**: finding a DNF of ``k`` terms that fits is NP-hard.

    Parameters
    ----------
    k : int
        The most terms.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.KTermDNF(2)
    >>> for row in [1, 1, 0], [0, 0, 1], [0, 1, 1], [1, 0, 1]:  # (x0 and x1) or x2
    ...     learner.update(row, 1)
    >>> print(learner)
    (x0 or x2) and (x1 or x2)
    """

    __module__ = "cotrain.learners"

    _CLASS_NAME = "DNF of {k} terms"


@lru_cache(maxsize=4)
def all_terms(n_features: int, k: int) -> tuple[Array, Array]:
    """List the terms of at most k literals, by length and then in dictionary order.

    Also returns, for each, the places in the list of the terms that lack one of its literals,
    padded with 0, the place of the empty term. The order is part of the file format.
    """
    k, true = min(k, n_features), 2 * n_features
    ends = [1]
    for length in range(1, k + 1):
        ends.append(ends[-1] + 2**length * math.comb(n_features, length))
        if ends[-1] > MAX_CLAUSES:
            raise ValueError(
                f"{n_features:,} features have more than {MAX_CLAUSES:,} clauses of up to {k} "
                f"literals; use fewer features, or a k of at most {length - 1}"
            )
    terms, parents = np.full((ends[-1], k), true, np.int32), np.zeros((ends[-1], k), np.int32)
    # Term t followed by a literal is number `offsets[t] + literal`.
    offsets = np.zeros(ends[-2], np.int64)
    shorter = np.arange(1)
    for last in range(k):
        lowest = (terms[shorter, last - 1] | 1) + 1 if last else np.zeros(1, np.int32)
        counts = true - lowest
        offsets[shorter] = ends[last] + np.cumsum(counts) - counts - lowest
        prefixes, longer = np.repeat(shorter, counts), np.arange(ends[last], ends[last + 1])
        literals, rows = longer - offsets.take(prefixes), slice(ends[last], ends[last + 1])
        terms[rows, last], parents[rows, last] = literals, prefixes
        for column in range(last):
            terms[rows, column] = terms[shorter, column].repeat(counts)
            parents[rows, column] = offsets[parents[shorter, column]].repeat(counts) + literals
        shorter = longer
    return terms, parents
