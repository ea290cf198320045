"""Unions of intervals: the scan through `learn`, skip-ahead, and each kernel on each build."""

from bisect import bisect_right
from copy import deepcopy
from functools import partial

import numpy as np
import pytest

from cotrain import Reduction, kernels, learners, problems, simulate
from cotrain.kernels import _dispatch
from cotrain.problems._base import stream_key

N_ROWS, N_PYTHON_ROWS = 2**20, 2**14
PROBLEM = problems.Intervals(16)


def model_at_the_target(problem):
    """A model whose views are exactly right, so that it scans without a question."""
    learner = learners.Intervals("hull")
    for start, end in problem.target:
        for x, y in [(start, 1), (np.nextafter(end, 0), 1), (end, -1)]:
            learner.update(x, y)
    model = Reduction(learner, epsilon=1e-12, independence=1, check_promise=False)
    model.learn([start, end], [start, end], [1, -1])
    return model


@pytest.mark.parametrize(
    ("k", "skew", "least"), [(16, 1, 40), (16, 1e6, 40), (128, 1, 40), (1000, 1, None)]
)
def test_learn(race, k, skew, least):
    problem = problems.Intervals(k, skew=skew)
    (X1, X2, y), model = problem.sample(N_ROWS), model_at_the_target(problem)
    edges = problem.target.ravel()
    bounds, xs1, xs2 = (part.ravel()[:N_PYTHON_ROWS].tolist() for part in (edges, X1, X2))

    def learn():
        assert model.learn(X1, X2, y).n_labels == 2

    def with_bisect():
        for x1, x2 in zip(xs1, xs2, strict=True):
            assert bisect_right(bounds, x1) & 1 == bisect_right(bounds, x2) & 1

    def with_numpy():
        assert not ((edges.searchsorted(X1, "right") ^ edges.searchsorted(X2, "right")) & 1).any()

    baselines = {"bisect in Python": (with_bisect, N_PYTHON_ROWS), "NumPy searchsorted": with_numpy}
    work = f"learn, {k} intervals{', skewed' if skew > 1 else ''}"
    race(work, learn, baselines, N_ROWS, {"bisect in Python": least} if least else {})


def test_skip_ahead(race):
    def run(epsilon, skip_ahead):
        model = Reduction(learners.Intervals(), epsilon=epsilon, independence=1)
        assert simulate(model, PROBLEM, skip_ahead=skip_ahead).stop_reason == "certified"

    baseline = "epsilon 1e-5, draw by draw"
    work = "simulate 16 intervals, epsilon 1e-9 with skip-ahead"
    race(work, partial(run, 1e-9, True), {baseline: partial(run, 1e-5, False)}, 1, {baseline: 1}, 3)


X1, X2, Y = PROBLEM.sample(N_PYTHON_ROWS)
EDGES = PROBLEM.target.ravel()
ORDER = X1[:1000, 0].argsort()
POINTS, LABELS = X1[ORDER, 0], Y[ORDER]
FILL = stream_key(0), 0, PROBLEM._ends, PROBLEM._shifts, PROBLEM._n_positive, 1.0
KERNELS = {
    "scan": ((X1, EDGES, X2, EDGES, 0), len(Y)),
    "predict": ((X1, EDGES), len(Y)),
    "Intervals": ((POINTS, LABELS, True, 1000, 1), 1),
    "fill": ((*FILL, *deepcopy((X1, X2, Y))), len(Y)),
}


@pytest.mark.parametrize("build", kernels.available()[1:])
@pytest.mark.parametrize("name", KERNELS)
def test_kernel(race, name, build):
    (arguments, n_items), calls = KERNELS[name], []
    for each in (build, "python"):
        with kernels.use(each):
            calls.append(partial(getattr(_dispatch.build.intervals, name), *arguments))
    baselines = {"pure Python": calls[1]}
    race(f"intervals.{name}, {build}", calls[0], baselines, n_items, {"pure Python": 5})
