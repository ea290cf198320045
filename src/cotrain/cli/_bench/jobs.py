"""Whole simulations, from blank to certified, for ``cotrain bench`` and the benchmarks."""

from collections.abc import Callable
from functools import partial

import cotrain
from cotrain import Reduction, learners, problems, simulate
from cotrain.protocol import Model


def whole_jobs(dim: int, n_intervals: int) -> dict[str, Callable[[], cotrain.Result]]:
    """Return each job by its name. All skip ahead, and halfspaces are certified to 1e-3."""
    plain, with_margin = problems.Halfspaces(dim), problems.Halfspaces(dim, margin=0.05)
    halfspace = partial(Reduction, epsilon=1e-3, independence=1)
    runs: dict[str, tuple[Callable[[], Model], problems.Sampler]] = {
        "perceptron, margin 0.05": (partial(halfspace, learners.Perceptron()), with_margin),
        "analytic centre": (partial(halfspace, learners.AnalyticCenter()), plain),
        "with implied labels": (partial(halfspace, learners.AnalyticCenter(True)), plain),
        "self-taught": (partial(cotrain.SelfTaughtCoTraining, epsilon=1e-3, independence=1), plain),
        f"{n_intervals} intervals, epsilon 1e-9": (
            partial(Reduction, learners.Intervals(), epsilon=1e-9, independence=1),
            problems.Intervals(n_intervals),
        ),
    }
    return {name: partial(_run, *run) for name, run in runs.items()}


def _run(make_model: Callable[[], Model], problem: problems.Sampler) -> cotrain.Result:
    return simulate(make_model(), problem)
