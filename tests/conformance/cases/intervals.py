from functools import partial

from cotrain import IntervalCoTraining, Reduction, learners, problems
from tests.conformance.case import Case

CASES = [
    Case(
        "intervals",
        partial(
            Reduction,
            learners.Intervals(),
            learners.Intervals("hull"),
            epsilon=0.05,
            independence=1,
            check_promise=False,
        ),
        partial(problems.Intervals(k=2).sample, 6000, seed=1),
    ),
    Case(
        "interval-co-training",
        partial(IntervalCoTraining, 1, 0.5, epsilon=0.2, independence=1, check_promise=False),
        partial(problems.Intervals(positive_rate=0.5).sample, 12_000, seed=5),
    ),
]
