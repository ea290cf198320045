"""The commonality-graph learner of two-sided disjunctions: the paper's Example 1.

    join the variables that occur together in an example
    ask about one example of each component
    return the variables of the components that are positive

A component whose example is skipped offers its next one.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cotrain._data.checks import as_real
from cotrain._data.types import Integers, Label, Matrix, Signs
from cotrain.protocol._active_learner import AnswerReport
from cotrain.protocol._results import Question
from cotrain.splitting._drawing import BinaryPoolLearner
from cotrain.splitting._exact import Number, as_proportion
from cotrain.splitting._examples import Limits, as_examples
from cotrain.storage import stored

_LIMITS = Limits(n_examples=2**24, n_variables=2**24, n_entries=2**48)


@stored("CommonalityLearner", annotated=True)
class CommonalityLearner(BinaryPoolLearner):
    """Join the variables that share an example, and buy one label for each component.

    It rests on a promise that it cannot check: no example mixes the variables of the target with
    others. Given that, and ``(n_variables * ln 2 + ln(1 / delta)) / epsilon`` examples drawn
    independently, it stops as ``"certified"``: the error is at most `epsilon`, with probability
    ``1 - delta``. With fewer, or if a whole component is skipped, it stops as ``"pool_exhausted"``.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_examples, n_variables)
        The pool: above 0 where an example has a variable, and 0 elsewhere. For two views, put
        their columns side by side. At most 2**24 examples or variables.
    epsilon : fraction in (0, 1)
        The error to certify.
    delta : float in (0, 1), default 0.05
        The chance allowed for a false certificate.
    classes : pair, default (0, 1)
        The names of the negative and the positive class.
    max_labels : int, optional
        The components with the most examples are asked about first.

    Examples
    --------
    >>> X = [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]]
    >>> learner = CommonalityLearner(X, epsilon=0.1)
    >>> result = learner.learn([1, 1, 0])
    >>> result.n_labels, result.stop_reason, learner.hypothesis
    (2, 'pool_exhausted', (0, 1, 2))
    """

    __module__ = "cotrain.splitting"

    _delta: float
    _components: Integers  # of each variable; the more examples, the lower the number
    _signs: Signs  # of each component that has examples; 0 until it is labelled
    _queue: Integers  # the nonempty examples, component by component
    _ends: Integers  # where each component ends in the queue
    _position: int  # in the queue

    def __init__(
        self,
        X: Matrix,
        *,
        epsilon: Number,
        delta: float = 0.05,
        classes: Iterable[Label] = (0, 1),
        max_labels: int | None = None,
    ) -> None:
        super().__init__(as_proportion("epsilon", epsilon, "(0, 1)"), classes, max_labels)
        self._delta = as_real("delta", delta, "(0, 1)")
        examples = as_examples(X, _LIMITS)
        nonempty = np.flatnonzero(np.diff(examples.indptr)).astype(np.int64)
        self._components, of_examples = _find_components(examples[nonempty])
        self._queue = nonempty[np.argsort(of_examples, kind="stable")]
        self._ends = np.bincount(of_examples).cumsum(dtype=np.int64)
        self._signs = np.zeros(len(self._ends), dtype=np.int8)
        self._n_draws = examples.shape[0]
        self._move_to(0)

    @property
    def components(self) -> Integers:
        """The component of each variable, numbered from the one with the most examples."""
        return self._components.copy()

    @property
    def hypothesis(self) -> tuple[int, ...]:
        """The variables of the components that were labelled positive. Unseen ones are negative."""
        with self._lock:
            is_positive = np.isin(self._components, np.flatnonzero(self._signs > 0))
            return tuple(np.flatnonzero(is_positive).tolist())

    def _step(self) -> Question:
        example = int(self._queue[self._position])
        return Question(example, example)

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        component = self._ends.searchsorted(self._position, "right")
        self._undo_log.append((self._signs.put, component, 0))
        self._signs[component] = 1 if answer else -1
        self._move_to(int(self._ends[component]))
        return AnswerReport("component")

    def _on_skip(self, id: int) -> None:
        self._move_to(self._position + 1)

    def _move_to(self, position: int) -> None:
        self._position = position
        if position == len(self._queue):
            # The output fits the whole pool, so Occam's bound over 2**n disjunctions applies.
            needed = len(self._components) * math.log(2) - math.log(self._delta)
            is_certain = self._signs.all() and self._n_draws * self._epsilon >= needed
            self._verdict = "certified" if is_certain else "pool_exhausted"

    @property
    def _n_rows(self) -> int:
        return self._n_draws

    def _report(self) -> dict[str, Any]:
        route = "components" if self._verdict == "certified" else None
        return {"epsilon": float(self._epsilon), "delta": self._delta, "route": route}


def _find_components(examples: Any) -> tuple[Integers, Integers]:
    """Return the component of each variable and of each example, the fullest numbered first."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    # Joining each variable to the first of its example connects as much as joining every pair.
    n_variables = examples.shape[1]
    firsts = examples.indices[examples.indptr[:-1]]
    edges = np.repeat(firsts, np.diff(examples.indptr)), examples.indices
    graph = csr_matrix((examples.data, edges), shape=(n_variables, n_variables))
    n_components, components = connected_components(graph, directed=False)
    sizes = np.bincount(components[firsts], minlength=n_components)
    ranks = np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int64)
    return ranks[components], ranks[components[firsts]]
