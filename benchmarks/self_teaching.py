"""Print the tables of self-teaching: ``python -m benchmarks.self_teaching TABLE...``.

The status is 1 if a median of labels is above its limit, or if false certificates exceed delta
where the promise is kept. Counts leave out the check of the promise: see `benchmarks.promise`.
``labels`` takes about two minutes, and each other table up to ten.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.splitting_labels import print_header, print_row
from cotrain import Reduction, SelfTaughtCoTraining, learners, problems, simulate
from tests.algorithms.self_taught_data import (
    Gaussian,
    Nuisance,
    is_false,
    run_with_one_class_flipped,
)

DELTA, MAX_LABELS = 0.05, 20_000


@dataclass(frozen=True)
class Setting:
    name: str
    problem: Callable  # of the seed
    most_labels: float = np.inf
    epsilon: float = 0.01
    independence: float = 1  # as promised
    noise: float = 0
    fit_intercept: bool = False
    flips_one_class: bool = False
    n_seeds: int = 20  # for a median


def sphere(dim=16, independence=1, **options):
    return partial(problems.Halfspaces, dim, 0, independence, **options)


def gaussian(**options):
    return partial(Gaussian, 16, **options)


def behind_intercept(name, threshold, most_labels):
    # With uneven classes the labels have two modes, and a median of 20 runs jumps between them.
    options = {"fit_intercept": True, "n_seeds": 200 if threshold else 20}
    return Setting(name, gaussian(threshold=threshold), most_labels, **options)


WIDE = Setting("32 dimensions, epsilon 1e-3", sphere(32), 14, epsilon=1e-3)
LARGE = [
    WIDE,
    replace(WIDE, name="the same, independence 0.3", problem=sphere(32, 0.3), independence=0.3),
    replace(WIDE, name="the same, independence 1, 10% flipped", noise=0.1, most_labels=35),
    replace(WIDE, name="the same, independence 1, 20% flipped", noise=0.2, most_labels=75),
    Setting("128 dimensions", sphere(128), 50),
]
SMALL = [
    Setting("16 dimensions", sphere(), 1.3 * 12),
    Setting("independence 0.1", sphere(16, 0.1), 1.3 * 13, independence=0.1),
    Setting("views of 8 and 32 dimensions", partial(Gaussian, 8, dim2=32), 1.3 * 12),
    Setting("Gaussian, scales from 1 to 100", gaussian(spread=100), 1.3 * 12),
    Setting("8 Gaussian clusters", gaussian(n_clusters=8), 1.3 * 12),
    Setting("Gaussian, mean 3 from the origin", gaussian(offset=3), 1.3 * 21),
    Setting("a 5% class, no intercept", sphere(positive_rate=0.05), 1.3 * 18),
    behind_intercept("intercept, even classes", 0, 1.3 * 12),
    behind_intercept("intercept, a 16% class", 1, 1.3 * 42),
    behind_intercept("intercept, a 2.3% class", 2, 1.3 * 172),
    behind_intercept("intercept, a 0.13% class", 3, 1.3 * 644),
]
TRAPS = [
    Setting(
        "a nuisance feature, independence 0.3",
        partial(Nuisance, 16, independence=0.3),
        independence=0.3,
    ),
    Setting("only positive labels flip", sphere(), flips_one_class=True),
]


def self_taught(setting, **terms):
    return SelfTaughtCoTraining(fit_intercept=setting.fit_intercept, **terms)


def bayesian(setting, **terms):
    learner = learners.BayesianHalfspace(setting.noise, fit_intercept=setting.fit_intercept)
    return Reduction(learner, **terms)


def centre(setting, **terms):
    return Reduction(learners.AnalyticCenter(True, fit_intercept=setting.fit_intercept), **terms)


def run(make, setting, seed):
    terms = {name: getattr(setting, name) for name in ("epsilon", "independence", "noise")}
    model = make(setting, **terms, check_promise=False, delta=DELTA, max_labels=MAX_LABELS)
    problem = setting.problem(seed)
    if setting.flips_one_class:
        return run_with_one_class_flipped(model, problem, seed, setting.noise)
    can_skip = isinstance(problem, problems.Halfspaces)
    return simulate(model, problem, seed, skip_ahead=can_skip, label_noise=setting.noise)


def runs(make, setting, n_seeds):
    return Parallel(OPTIONS.jobs)(delayed(run)(make, setting, seed) for seed in range(n_seeds))


def median(results, field="n_labels"):
    return float(np.median([getattr(result, field) for result in results]))


def print_labels():
    """Yield each miss."""
    print_header("Case", "Labels", "Free steps", "Rows", "Centre: labels", "Centre: rows")
    for setting in LARGE + SMALL:
        n_seeds = OPTIONS.seeds or setting.n_seeds
        ours, baseline = runs(self_taught, setting, n_seeds), ["", ""]
        if not setting.noise:
            theirs = runs(centre, setting, 3 if setting is LARGE[-1] else OPTIONS.seeds or 20)
            baseline = f"{median(theirs):,g}", f"{median(theirs, 'n_draws'):.1e}"
        steps, rows = median(ours, "n_free_steps"), median(ours, "n_draws")
        print_row(setting.name, f"{median(ours):,g}", f"{steps:,.0f}", f"{rows:.1e}", *baseline)
        if median(ours) > setting.most_labels:
            yield f"{setting.name}: {median(ours)} labels, above {setting.most_labels:.1f}"


def print_noise():
    print_header("Labels flipped", "Self-taught", "`Reduction(BayesianHalfspace(noise))`")
    for noise in 0, 0.1, 0.2, 0.3:
        setting = replace(WIDE, noise=noise)
        both = [runs(make, setting, OPTIONS.seeds or 20) for make in (self_taught, bayesian)]
        print_row(f"{noise:.0%}", *(f"{median(results):,g}" for results in both))
        if sum(map(is_false, both[0] + both[1])) > DELTA * 2 * len(both[0]):
            yield f"too many false certificates at noise {noise}"


def print_kept():
    print_header("Case", "Noise", "Certified", "False", "Worst error / epsilon", "Labels")
    clean = [*LARGE[:2], *SMALL, TRAPS[0]]
    noisy = [replace(setting, noise=0.1) for setting in [WIDE, *SMALL[:-1], TRAPS[0]]]
    noisy += [replace(setting, noise=0.3) for setting in (SMALL[0], TRAPS[1])]
    for setting in clean + noisy:
        results = runs(self_taught, setting, OPTIONS.seeds or 200)
        errors = [r.error / r.epsilon for r in results if r.stop_reason == "certified"]
        n_false = sum(map(is_false, results))
        worst, labels = f"{max(errors):.2f}", f"{median(results):,g}"
        print_row(setting.name, setting.noise, len(errors), n_false, worst, labels)
        if n_false > DELTA * len(results):
            yield f"{setting.name}: {n_false} false certificates"


TABLES = {"labels": print_labels, "noise": print_noise, "kept": print_kept}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--seeds", type=int, help="in place of each table's own number")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    OPTIONS = parser.parse_args()
    misses = [miss for table in OPTIONS.tables for miss in TABLES[table]()]
    sys.exit("\n".join(misses) or 0)
