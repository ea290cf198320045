"""Stream-based active co-training: few labels, and a proven bound on the error.

Names load on first use, so that importing the package costs little more than importing NumPy.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from cotrain import kernels
from cotrain._version import __version__

if TYPE_CHECKING:
    from cotrain import covers, learners, problems, splitting
    from cotrain._audit import Audit, audit
    from cotrain._load import load
    from cotrain._results import LabelRecord, Progress, Question, Result
    from cotrain._rows import BadRowError
    from cotrain._simulation import simulate
    from cotrain._statistics import Disagreement, estimate_disagreement
    from cotrain.algorithms._budgeted import BudgetedCoTraining
    from cotrain.algorithms._contention import ContentionSampling
    from cotrain.algorithms._forster.model import ForsterCoTraining
    from cotrain.algorithms._forster.transform import ForsterTransform, forster_transform
    from cotrain.algorithms._halving import CoHalving
    from cotrain.algorithms._intervals import IntervalCoTraining
    from cotrain.algorithms._reduction import Reduction
    from cotrain.protocol import Model

__all__ = [
    "Audit",
    "BadRowError",
    "BudgetedCoTraining",
    "CoHalving",
    "ContentionSampling",
    "Disagreement",
    "ForsterCoTraining",
    "ForsterTransform",
    "IntervalCoTraining",
    "LabelRecord",
    "Model",
    "Progress",
    "Question",
    "Reduction",
    "Result",
    "__version__",
    "audit",
    "covers",
    "estimate_disagreement",
    "forster_transform",
    "kernels",
    "learners",
    "load",
    "problems",
    "simulate",
    "splitting",
]

_SUBMODULES = ("covers", "experiments", "learners", "problems", "sklearn", "splitting")
_HOMES = {
    "Audit": "_audit",
    "BadRowError": "_rows",
    "BudgetedCoTraining": "algorithms",
    "CoHalving": "algorithms",
    "ContentionSampling": "algorithms",
    "Disagreement": "_statistics",
    "ForsterCoTraining": "algorithms",
    "ForsterTransform": "algorithms._forster.transform",
    "IntervalCoTraining": "algorithms",
    "LabelRecord": "_results",
    "Model": "protocol",
    "Progress": "_results",
    "Question": "_results",
    "Reduction": "algorithms",
    "Result": "_results",
    "audit": "_audit",
    "estimate_disagreement": "_statistics",
    "forster_transform": "algorithms._forster.transform",
    "load": "_load",
    "simulate": "_simulation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _import_module(f"cotrain.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'cotrain' has no attribute {name!r}")
        globals()[name] = getattr(_import_module(f"cotrain.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__all__)
