"""The work that ``cotrain bench`` and the benchmarks time: two views of 32 float64 features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cotrain import Reduction, kernels, learners, problems, simulate
from cotrain._data.types import Floats

Job: TypeAlias = Callable[[], object]

PROBLEM = problems.Halfspaces(dim=32)
#: 4 MiB of rows, and 512 MiB.
N_ROWS_IN_CACHE, N_ROWS_IN_MEMORY = 2**13, 2**20
#: Pure Python is so slow that it does not feel the cache, and a few rows time it well.
N_ROWS_FOR_PYTHON = 2**12


@dataclass(frozen=True)
class Workload:
    """One piece of work, and each way of doing it with the number of rows that it takes."""

    name: str
    ours: Job
    n_rows: int
    baselines: dict[str, tuple[Job, int]]


def settled_model() -> Reduction:
    """Return a model in a long streak, which is where a run spends nearly all of its rows."""
    learner = learners.Perceptron()
    learner.update(PROBLEM.target, 1)
    # A timing feeds one chunk again and again, at which the check would stop the model.
    model = Reduction(learner, epsilon=1e-12, independence=1, check_promise=False)
    model.learn(*PROBLEM.sample(1000, seed=1))
    return model


def on_build(name: str, job: Job) -> Job:
    def run() -> object:
        with kernels.use(name):
            return job()

    return run


def learning(name: str, n_rows: int, dtype: str = "float64") -> Workload:
    """`learn` on rows that are already there."""
    model, (X1, X2, y) = settled_model(), PROBLEM.sample(n_rows)
    X1, X2 = X1.astype(dtype, copy=False), X2.astype(dtype, copy=False)
    w1, w2 = (learner.weights.astype(dtype) for learner in model.learners)
    few = slice(min(n_rows, N_ROWS_FOR_PYTHON))
    n_passes = max(1, 2**17 // n_rows)

    def repeated(job: Job) -> Job:
        return lambda: [job() for _ in range(n_passes)]

    baselines = {
        "pure Python": (
            on_build("python", lambda: model.learn(X1[few], X2[few], y[few])),
            few.stop,
        ),
        "NumPy": (repeated(lambda: np.sign(X1 @ w1) != np.sign(X2 @ w2)), n_rows * n_passes),
    }
    return Workload(name, repeated(lambda: model.learn(X1, X2, y)), n_rows * n_passes, baselines)


def simulating(n_rows: int = 2**17) -> Workload:
    """`simulate`, made to draw every row."""
    n_python_rows, learner = 2**10, settled_model().learners[0]

    def run(max_draws: int) -> object:
        model = Reduction(learner, epsilon=1e-12, independence=1, max_draws=max_draws)
        return simulate(model, PROBLEM, skip_ahead=False)

    baselines = {
        "pure Python": (on_build("python", lambda: run(n_python_rows)), n_python_rows),
        "NumPy": (lambda: _simulate_in_numpy(n_rows, learner.weights), n_rows),
    }
    return Workload("simulate", lambda: run(n_rows), n_rows, baselines)


def _simulate_in_numpy(n_rows: int, weights: Floats, block_length: int = 1024) -> int:
    """Draw the problem's rows with NumPy's fastest generator, and count the disagreements."""
    generator, target = np.random.Generator(np.random.SFC64(0)), PROBLEM.target
    X, n_disagreed = np.empty((2, block_length, len(target))), 0
    for _ in range(n_rows // block_length):
        y = np.where(generator.random(block_length) < 0.5, 1.0, -1.0)
        generator.standard_normal(out=X)
        X *= (y * np.sign(X @ target) / np.sqrt(np.einsum("vij,vij->vi", X, X)))[..., np.newaxis]
        positive = X @ weights > 0
        n_disagreed += int(np.count_nonzero(positive[0] != positive[1]))
    return n_disagreed
