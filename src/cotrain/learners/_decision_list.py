"""Decision lists, learnt by keeping every possible rule and demoting those that err."""

from collections.abc import Sequence

import numpy as np

from cotrain._data.formula import Formula, decision_list_text
from cotrain._data.rows import Rows
from cotrain._data.types import Integers
from cotrain.kernels import _dispatch
from cotrain.learners._base import NotRealizableError
from cotrain.learners._boolean import BooleanLearner
from cotrain.storage import stored


@stored("DecisionList", annotated=True)
class DecisionList(BooleanLearner):
    """Learn a list of L rules "if literal then class", in at most ``(4 n + 2)(L + 1)`` mistakes.

    All 4 n + 2 rules on n features stand in levels, and the top level that has a rule for a row
    predicts. After a mistake, the rules of that level that were wrong move down one. The target's
    i-th rule never falls below level i, and L need not be known.

    Examples
    --------
    >>> from cotrain import learners
    >>> learner = learners.DecisionList()
    >>> for row, label in 3 * [([1, 0], -1), ([1, 1], -1), ([0, 1], 1), ([0, 0], -1)]:
    ...     learner.update(row, label)
    >>> print(learner)
    if x0 then false, else if x1 then true, else false
    """

    __module__ = "cotrain.learners"

    _levels: Integers  # [literal, class number], from 0 at the top. The last literal always holds.

    def __init__(self) -> None:
        self._levels = np.empty((0, 2), np.int64)

    def _reset(self, n_features: int) -> None:
        self._levels = np.zeros((2 * n_features + 1, 2), np.int64)

    def _correct(self, row: Rows, label: int) -> None:
        levels = self._levels.copy()
        literals = np.arange(len(levels), dtype=np.int32)[:, np.newaxis]
        fired = _dispatch.build.boolean.fire(row, literals)
        top, wrong_rules = levels[fired].min(), levels[:, int(label < 0)]
        wrong_rules += fired & (wrong_rules == top)
        # Every rule below an empty level has erred on a row that no rule above it covers, so no
        # rule can be the first for those rows.
        if top not in levels:
            raise NotRealizableError("no decision list fits the labelled rows")
        self._levels = levels

    def _compile(self, n_features: int) -> Formula:
        # Only the higher of a literal's two rules can decide. Ties go to the earlier one.
        literals = self._levels.min(axis=1).argsort(kind="stable")
        values = (2 * self._levels.argmin(axis=1) - 1).astype(np.int8)[literals]
        # The list ends at the first literal that must hold: the constant, or an earlier's opposite.
        places = literals.argsort()
        end = min(places[-1], places[:-1].reshape(-1, 2).max(axis=1).min())
        default = values[end]
        while end and values[end - 1] == default:
            end -= 1
        literals[end] = 2 * n_features
        return Formula(literals[: end + 1, np.newaxis].astype(np.int32), values[: end + 1])

    def _text(self, names: Sequence[str]) -> str:
        return decision_list_text(self._formula, names)
