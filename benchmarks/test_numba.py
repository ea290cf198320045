"""Whole simulations against the same jobs in Numba, whose compilation is not timed."""

from functools import partial

import pytest
from scipy import stats

from benchmarks import numba_peer
from cotrain import Reduction, learners, problems, simulate

N_SEEDS = 10
SPHERE, LINE = problems.Halfspaces(32, margin=0.05), problems.Intervals(16)
#: A learner, a problem, epsilon, and the peer as a function of epsilon and the seed.
JOBS = {
    "perceptron": (learners.Perceptron(), SPHERE, 1e-3, partial(numba_peer.perceptron, 32, 0.05)),
    "16 intervals": (learners.Intervals(), LINE, 1e-4, partial(numba_peer.intervals, LINE.target)),
}


def ours(name, epsilon, seed, skip_ahead=None):
    learner, problem, *_ = JOBS[name]
    model = Reduction(learner, epsilon=epsilon, independence=1)
    result = simulate(model, problem, seed, skip_ahead=skip_ahead)
    assert result.stop_reason == "certified"
    return result.n_labels, result.n_draws


@pytest.mark.parametrize("name", JOBS)
def test_the_peer_does_the_same_job(name):
    runs = partial(ours, name), JOBS[name][3]
    counts = ([run(1e-3, seed) for seed in range(200)] for run in runs)
    assert stats.ks_2samp(*counts, method="asymp").pvalue.min() > 1e-3


@pytest.mark.parametrize("skip_ahead", [None, False])
@pytest.mark.parametrize("name", JOBS)
def test_a_whole_job(race, name, skip_ahead):
    *_, epsilon, peer = JOBS[name]

    def each_seed(run):
        return lambda: [run(epsilon, seed) for seed in range(N_SEEDS)]

    work = f"{name}, {'drawing every row' if skip_ahead is False else 'by default'}"
    job = each_seed(partial(ours, name, skip_ahead=skip_ahead))
    race(work, job, {"Numba": each_seed(peer)}, N_SEEDS, {"Numba": 1}, rounds=3)
