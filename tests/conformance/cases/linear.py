from functools import partial

from cotrain import Reduction, learners, problems
from tests.conformance.case import Case

CASES = [
    Case(
        name,
        partial(Reduction, *pair, epsilon=0.05, independence=1, check_promise=False),
        partial(problems.Halfspaces(dim=9, margin=0.2).sample, 2000, seed=1),
    )
    for name, pair in {
        "perceptron": [learners.Perceptron()],
        "margin-perceptron": [learners.MarginPerceptron(reflect=True, fit_intercept=True)],
        "analytic-center": [learners.AnalyticCenter(), learners.AnalyticCenter(True)],
    }.items()
]
