"""The algorithms. Each is exported by `cotrain` too."""

from cotrain.algorithms._budgeted import BudgetedCoTraining
from cotrain.algorithms._reduction import Reduction

__all__ = [
    "BudgetedCoTraining",
    "Reduction",
]
