"""Whole jobs: against the pure-Python build, and on two threads."""

import numpy as np
import pytest

from cotrain import Reduction, kernels, learners, problems
from cotrain.cli._bench.jobs import whole_jobs
from cotrain.cli._bench.workloads import on_build, simulating

JOBS = whole_jobs(dim=32, n_intervals=16)
N_RUNS = 5


@pytest.mark.parametrize("name", JOBS)
def test_whole_job(race, name):
    job, results = JOBS[name], []

    def ours():
        results.append(job())

    def several():
        for _ in range(N_RUNS):
            ours()

    # Pure Python takes seconds for some, and one round times those well enough.
    rounds = 3 if name.startswith("perceptron") or "intervals" in name else 1
    baselines = {"pure Python": (on_build("python", ours), 1)}
    race(f"simulate, {name}", several, baselines, N_RUNS, {"pure Python": 100}, rounds)
    assert results[0].stop_reason == "certified"
    assert all(result == results[0] for result in results), "the builds ran different jobs"


def test_learn_that_asks_about_one_row_in_ten(race):
    """The perceptron never settles, since some of the labels are flipped."""
    X1, X2, y = problems.Halfspaces(32).sample(100_000)
    y[np.random.default_rng(0).random(len(y)) < 0.1] *= -1

    def learn():
        model = Reduction(learners.Perceptron(), epsilon=1e-3, independence=1)
        result = model.learn(X1, X2, y)
        assert result.n_draws == len(y)
        assert 0.07 < result.n_labels / len(y) < 0.15

    baselines = {"pure Python": on_build("python", learn)}
    work, target = "`learn`, asking about one row in ten", {"pure Python": 20}
    race(work, learn, baselines, len(y), target, rounds=2)


def test_drawing_on_two_threads(race):
    work = simulating(n_rows=2**20)

    def on_two_threads():
        with kernels.threads(2):
            work.ours()

    baselines, targets = {"one thread": work.ours}, {"one thread": 1.7}
    race("simulate draw by draw, two threads", on_two_threads, baselines, work.n_rows, targets)
