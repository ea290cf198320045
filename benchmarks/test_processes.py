"""Whole runs, a sweep and the start of the command line, beside release 0.2.0: see --release."""

import os
import subprocess
import sys

import pytest

WIDE_RUNS = """
import time
from cotrain import Reduction, learners, problems, simulate
def run(epsilon, seed):
    problem = problems.Boolean({kind!r}, dim=128, size={size}, seed=seed)
    model = Reduction(learners.{learner}, epsilon=epsilon, independence=1)
    assert simulate(model, problem, seed).stop_reason == "certified"
run(0.1, 0)
start = time.process_time()
for seed in range(3):
    run(1e-4, seed)
print((time.process_time() - start) / 3)
"""


@pytest.fixture
def compare(benchmark, request):
    """Take turns at `seconds(python)` with the release, and return the ratio of the best times."""
    if not (release := request.config.getoption("--release")):
        pytest.skip("needs --release, the Python of an environment that has release 0.2.0")

    def compare(work, seconds, rounds):
        times = []
        benchmark.pedantic(
            lambda: times.append((seconds(release), seconds(sys.executable))), rounds=rounds
        )
        before, now = map(min, zip(*times, strict=True))
        print(f"\n{work}: {before:.3g} s, then {now:.3g} s: {before / now:.1f}x", end="")
        return before / now

    return compare


@pytest.mark.parametrize(
    ("kind", "size", "learner"),
    [
        ("conjunction", 3, "Conjunction()"),
        ("disjunction", 3, "Disjunction()"),
        ("disjunction", 3, "Winnow()"),
        ("decision-list", 3, "DecisionList()"),
        ("cnf", 3, "KCNF(2)"),
        ("dnf", 2, "KTermDNF(2)"),
    ],
)
def test_a_wide_boolean_run(compare, kind, size, learner):
    code = WIDE_RUNS.format(kind=kind, size=size, learner=learner)

    def seconds(python):
        return float(subprocess.check_output([python, "-c", code]))

    assert compare(f"{learner}, 128 features", seconds, rounds=1) >= 10


TIMED = """
import time
from tempfile import TemporaryDirectory
from cotrain import ForsterCoTraining, IntervalCoTraining, experiments, problems, simulate
experiments.sweep('halfspaces', 'perceptron', dim=4, margin=0.2, epsilon=0.1, seeds=1)
folder = TemporaryDirectory()
start = time.process_time()
{}
print(time.process_time() - start)
"""
SWEEP = "experiments.sweep('halfspaces', 'perceptron', dim=4, margin=0.2, seeds=1000, {})"
#: The code, and the least gain.
JOBS = {
    "the paper's intervals, k = 128": (
        "simulate(IntervalCoTraining(128, 0.3, epsilon=1e-3, independence=1), "
        "problems.Intervals(128), skip_ahead=True)",
        10,
    ),
    "Forster, 8 dimensions": (
        "for seed in range(2): simulate(ForsterCoTraining(epsilon=1e-3, independence=1), "
        "problems.HardHalfspaces(dim=8), seed)",
        2,
    ),
    "1,000 tiny runs, epsilon 0.1": (SWEEP.format("epsilon=0.1"), 5),
    "The same to a file": (SWEEP.format("epsilon=0.1, out=folder.name + '/a.csv'"), 5),
    "1,000 tiny runs, epsilon 0.001": (SWEEP.format("epsilon=0.001"), 5),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job(compare, name):
    code, least = JOBS[name]

    def seconds(python):
        return float(subprocess.check_output([python, "-c", TIMED.format(code)]))

    assert compare(name, seconds, rounds=2) >= least


def test_cotrain_simulate(compare):
    def seconds(python):
        before = os.times()
        subprocess.check_output([python, "-m", "cotrain", "simulate"])
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])  # the children's processor time

    assert compare("cotrain simulate", seconds, rounds=5) >= 2
