"""Opens the estimator's pickles of release 0.1, which name private modules and attributes.

Each old module is a stand-in whose classes are records, so the parts of such a pickle go through
the same migrations as those of a model file.
"""

import sys
from types import ModuleType
from typing import Any

from cotrain.algorithms._budget.stream.model import BudgetedCoTraining
from cotrain.storage import Record
from cotrain.storage._schema import from_records

_STORED_NAMES = {
    "_results": {"LabelRecord": "LabelRecord", "Question": "Question"},
    "_views": {"Columns": "Columns"},
    "algorithms._budgeted.learner": {"Learner": "BudgetedLearner"},
    "algorithms._budgeted.memory": {"LabelledRows": "LabelledRows", "RowSample": "RowSample"},
    "algorithms._budgeted.pacing": {"Pacer": "Pacer"},
    "algorithms._budgeted.regression": {"Regression": "SoftmaxRegression"},
}
_NEVER_STORED = {"_frozen_history", "_last_question_at", "_interrupted_at", "_unanswered"}


def _as_fields(state: dict[str, Any]) -> dict[str, Any]:
    return {key.lstrip("_"): state[key] for key in state.keys() - _NEVER_STORED}


class _OldObject(Record):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.name, self.fields, self.revisions = type(self).__name__, _as_fields(state), {}


class _OldModel(BudgetedCoTraining):
    """It turns into today's model at once, since a pickle may hold it outside the estimator too."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        model = from_records(Record("BudgetedCoTraining", _as_fields(state)), version=1)
        super().__setstate__(model.__getstate__())
        self.__class__ = type(model)


class _OldScaling(Record):
    def __new__(cls, mean: Any, deviation: Any) -> Any:
        return Record("Scaling", {"mean": mean, "deviation": deviation})


def _old_csr(*parts: Any) -> Record:
    return Record("Csr", dict(zip(("data", "indices", "indptr", "n_features"), parts, strict=True)))


def install() -> None:
    """Make the old modules importable."""
    modules: dict[str, dict[str, Any]] = {
        "_rows": {"Csr": _old_csr},
        "algorithms._budgeted.model": {"BudgetedCoTraining": _OldModel},
        "sklearn._scaling": {"Scaling": _OldScaling},
    }
    for module, names in _STORED_NAMES.items():
        modules[module] = {old: type(name, (_OldObject,), {}) for old, name in names.items()}
    for module, members in modules.items():
        stand_in = sys.modules[f"cotrain.{module}"] = ModuleType(f"cotrain.{module}")
        vars(stand_in).update(members)
