"""How long whole commands take. It needs two idle cores, and about six minutes."""

import subprocess
import sys
import tempfile

import loky
import pytest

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
