"""Halving: the vote over a cover of 2^16 through `update`, and each kernel on each build."""

from copy import copy
from functools import partial

import numpy as np
import pytest

from cotrain import covers, kernels, learners
from cotrain.covers._finite import _pack
from cotrain.kernels import _dispatch

N_MEMBERS, N_POINTS, N_ROWS = 2**16, 256, 2**12
GENERATOR = np.random.default_rng(0)
TABLE = GENERATOR.integers(2, size=(N_MEMBERS, N_POINTS), dtype=bool)
TABLE[:, 0] = np.arange(N_MEMBERS) > 0  # a positive label here removes one member only
BITS, ALIVE = _pack(TABLE), _pack(TABLE[:, :1])[0]


def test_vote(race):
    """Pure Python asks the members one by one. Its big integers do far better than that."""
    learner, by_point = learners.Halving(covers.Finite(TABLE)), TABLE.T.copy()
    rows = [int.from_bytes(row.tobytes(), "little") for row in BITS]

    def update():
        copy(learner).update(0, 1)

    def reference():
        with kernels.use("python"):
            update()

    baselines = {
        "pure Python": reference,
        "Python's big integers": lambda: [(row & rows[0]).bit_count() for row in rows],
        "NumPy on Booleans": lambda: [np.count_nonzero(row & by_point[0]) for row in by_point],
    }
    if hasattr(np, "bitwise_count"):
        baselines["NumPy on bits"] = lambda: np.bitwise_count(BITS & ALIVE).sum(axis=1)
    race(
        "halving vote, cover of 2^16", update, baselines, N_POINTS, {"pure Python": 1000}, rounds=5
    )


POINTS = GENERATOR.integers(N_POINTS, size=(N_ROWS, 1)).astype(float)
SIGNS = GENERATOR.choice([-1, 1], N_POINTS).astype(np.int8)
X = GENERATOR.normal(size=(N_ROWS, 3))
KERNELS = {
    "Members": ((BITS[:16], ALIVE), 16),
    "look_up": ((POINTS, SIGNS), N_ROWS),
    "scan": ((POINTS, SIGNS, POINTS, SIGNS), N_ROWS),
    "poll_boxes": ((X, GENERATOR.normal(1, 0.01, (15, 6))), N_ROWS),
    "poll_halfspaces": ((X, GENERATOR.normal(1, 0.01, (15, 4))), N_ROWS),
}


@pytest.mark.parametrize("build", kernels.available()[1:])
@pytest.mark.parametrize("name", KERNELS)
def test_kernel(race, name, build):
    (arguments, n_items), calls = KERNELS[name], []
    for each in (build, "python"):
        with kernels.use(each):
            calls.append(partial(getattr(_dispatch.build.halving, name), *arguments))
    baselines = {"pure Python": calls[1]}
    race(f"halving.{name}, {build}", calls[0], baselines, n_items, {"pure Python": 5})
