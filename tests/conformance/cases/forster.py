from functools import partial

from cotrain import ForsterCoTraining, problems
from tests.conformance.case import Case

CASES = [
    Case(
        "forster",
        partial(ForsterCoTraining, epsilon=0.3, independence=1, check_promise=False, delta=0.5),
        partial(problems.HardHalfspaces("ill-conditioned", dim=3).sample, 8000, seed=2),
    )
]
