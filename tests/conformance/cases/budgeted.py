from functools import partial

from cotrain import BudgetedCoTraining, problems
from tests.conformance.case import Case

# The sample is smaller than the stream, so that rows are dropped from it on the way.
CASES = [
    Case(
        name,
        partial(BudgetedCoTraining, 12, max_unlabeled=100, **pace),
        partial(problems.Halfspaces(dim=9, margin=0.2).sample, 600, seed=1),
        certified=False,
    )
    for name, pace in {"budgeted": {"stream_length": 600}, "budgeted-rate": {"rate": 0.03}}.items()
]
