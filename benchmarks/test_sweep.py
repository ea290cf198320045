"""How long whole commands take. It needs two idle cores, and about six minutes."""

import subprocess
import sys
import tempfile

import loky
import pytest

pytestmark = pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")

#: It prints the seconds of 1,000 tiny runs. Two go first, to do the imports.
TINY = """
import time
from cotrain.experiments import sweep
grid = dict(dim=4, margin=0.2, epsilon=0.1)
sweep("halfspaces", "perceptron", **grid, seeds=2)
start = time.perf_counter()
sweep("halfspaces", "perceptron", **grid, seeds=1000, out={out!r})
print(time.perf_counter() - start)
"""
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


@pytest.mark.parametrize("out", [None, "a.csv"])
def test_tiny_runs_against_the_last_release(request, benchmark, out):
    if not (release := request.config.getoption("--release")):
        pytest.skip("needs --release, the Python of an environment that has release 0.2.0")

    def seconds(python):
        with tempfile.TemporaryDirectory() as folder:
            return float(subprocess.check_output([python, "-c", TINY.format(out=out)], cwd=folder))

    times = benchmark.pedantic(
        lambda: [(seconds(release), seconds(sys.executable)) for _ in range(3)]
    )
    before, now = map(min, zip(*times, strict=True))
    print(f"\n1,000 tiny runs, out={out}: {before:.2f} s, then {now:.2f} s: {before / now:.1f}x")
    assert before / now >= 5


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
