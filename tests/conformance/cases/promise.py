"""The check of the promise. It takes 5,000 rows, so the other certified cases go without it."""

from functools import partial

from cotrain import Reduction, learners, problems
from tests.conformance.case import Case

CASES = [
    Case(
        "checked",
        partial(Reduction, learners.Perceptron(), epsilon=0.05, independence=1),
        partial(problems.Halfspaces(dim=3, margin=0.2).sample, 5500, seed=1),
    )
]
