from functools import partial

from cotrain import Reduction, learners, problems
from tests.conformance.case import Case

CASES = [
    Case(
        name,
        partial(Reduction, *pair, epsilon=0.05, independence=1, check_promise=False),
        partial(problems.Boolean(kind, dim=9, size=2).sample, 2000, seed=1),
    )
    for name, kind, pair in [
        ("conjunction-and-2-cnf", "conjunction", [learners.Conjunction(), learners.KCNF(2)]),
        ("disjunction-and-winnow", "disjunction", [learners.Disjunction(), learners.Winnow()]),
        ("list-and-dnf", "decision-list", [learners.DecisionList(), learners.KTermDNF(2)]),
    ]
]
