"""The algorithms. Each is exported by `cotrain` too."""

from cotrain.algorithms._budgeted import BudgetedCoTraining
from cotrain.algorithms._contention import ContentionSampling
from cotrain.algorithms._forster.model import ForsterCoTraining
from cotrain.algorithms._halving import CoHalving
from cotrain.algorithms._intervals import IntervalCoTraining
from cotrain.algorithms._reduction import Reduction

__all__ = [
    "BudgetedCoTraining",
    "CoHalving",
    "ContentionSampling",
    "ForsterCoTraining",
    "IntervalCoTraining",
    "Reduction",
]
