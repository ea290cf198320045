from functools import partial

import numpy as np

from cotrain import CoHalving, covers, problems
from tests.conformance.case import Case

# Point 0 is negative in every member, since the suite gives an all-zero row that label.
TABLE = (np.arange(40) * np.arange(1, 71)[:, np.newaxis]) % 71 > 35

CASES = [
    Case(
        name,
        partial(CoHalving, *pair, epsilon=0.1, independence=1, check_promise=False),
        partial(problem.sample, 3000, seed=1),
    )
    for name, pair, problem in [
        ("halving-line", [covers.Thresholds(), covers.Intervals()], problems.Thresholds()),
        (
            "halving-plane",
            [covers.Halfspaces2D(), covers.Halfspaces(size=5)],
            problems.Halfspaces(dim=2),
        ),
        ("halving-table", [covers.Finite(TABLE)], problems.Finite(TABLE[9])),
        ("halving-boxes", [covers.Rectangles(size=3)], problems.Rectangles()),
    ]
]
