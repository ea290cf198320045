"""How long whole commands take. It needs two idle cores, and about six minutes."""

import subprocess
import sys
import tempfile

import loky
import pytest

from cotrain import Reduction, learners, problems, simulate
from cotrain.experiments import sweep

pytestmark = pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")

#: About a minute for one job.
SWEEP = (
    "sweep halfspaces --margin 0.05 --learner perceptron --no-skip-ahead "
    "--epsilon 1e-4 --epsilon 1e-5 --seeds 60 --out a.csv"
)


def cotrain(arguments):
    """Run a command from its start, in an empty folder so that it has nothing to resume."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "cotrain", *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


def test_a_sweep_of_tiny_runs_against_a_bare_loop(race):
    def loop():
        for seed in range(1000):
            model = Reduction(learners.Perceptron(), epsilon=0.1, independence=1, seed=seed)
            simulate(model, problems.Halfspaces(4, 0.2, seed=seed), seed)

    def recorded():
        with tempfile.TemporaryDirectory() as folder:
            grid = {"dim": 4, "margin": 0.2, "epsilon": 0.1, "seeds": 1000}
            sweep("halfspaces", "perceptron", **grid, out=f"{folder}/a.csv")

    race("1,000 tiny runs, to a file", recorded, {"a loop": loop}, 1000, {"a loop": 0.7}, rounds=3)


def test_two_jobs_against_one(race):
    baselines = {"one job": lambda: cotrain(f"{SWEEP} --jobs 1")}
    work = "a sweep, two jobs"
    race(work, lambda: cotrain(f"{SWEEP} --jobs 2"), baselines, targets={"one job": 1.7}, rounds=1)


@pytest.mark.parametrize(
    ("arguments", "max_seconds"),
    [("simulate", 2), ("reproduce --quick --jobs 2", 60), ("reproduce --jobs 2", 600)],
)
def test_a_command_ends_in_time(benchmark, arguments, max_seconds):
    benchmark.pedantic(cotrain, (arguments,))
    assert benchmark.stats.stats.max < max_seconds
