"""How a sweep scales. It needs two idle cores, and takes about three minutes."""

import subprocess
import sys

import joblib
import pytest

#: About a minute for one job.
SWEEP = "sweep halfspaces --learner perceptron --epsilon 1e-4 --epsilon 1e-5 --seeds 60"


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_two_jobs_against_one(race, tmp_path):
    def run(jobs):
        """Time the whole command, with its workers' start and its writes to disk."""
        path = tmp_path / "runs.csv"
        path.unlink(missing_ok=True)
        command = [sys.executable, "-m", "cotrain", *SWEEP.split(), "--jobs", jobs, "--out", path]
        subprocess.run(command, check=True, capture_output=True)

    one = "one job"
    race(
        "a sweep, two jobs", lambda: run("2"), {one: lambda: run("1")}, targets={one: 1.7}, rounds=1
    )
