from functools import partial

from cotrain import Reduction, SelfTaughtCoTraining, learners, problems
from tests.conformance.case import Case

NOISY = {"noise": 0.1, "max_labels": 500}

CASES = [
    Case(
        name,
        partial(make, epsilon=0.1, independence=1, check_promise=False),
        partial(problems.Halfspaces(dim=3).sample, 6000, seed=1),
        sparse=False,
    )
    for name, make in {
        "self-taught": partial(SelfTaughtCoTraining, n_checks=3, fit_intercept=True),
        "bayesian-noisy": partial(Reduction, learners.BayesianHalfspace(noise=0.1), **NOISY),
    }.items()
]
