"""Count the answers that finish each table. Example: python -m benchmarks.finishing DATA"""

import argparse
import copy
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.finishing import baselines
from benchmarks.real_data import datasets
from cotrain import PoolCoTraining, Review
from cotrain.algorithms._budget.pool.final_fit import Refit
from cotrain.algorithms._finish.queue import margins

EPSILONS, DELTA, N_FIRST = (0.01, 0.02, 0.05), 0.05, 100
#: A baseline samples this many rows over epsilon. It is shown at the best of them, in hindsight.
SAMPLES = 3, 5, 10, 20
BASELINES = {
    "PAC labelling": baselines.pac_labelling,
    "bound, least sure": baselines.bound_then_least_sure,
}


def remembering_fits():
    """One model's queue is the same in all its reviews, so each refit need be done only once."""
    fit, fits = Refit.log_probabilities, {}

    def log_probabilities(task, labels):
        if (key := labels.tobytes()) not in fits:
            fits[key] = list(fit(task, labels))
        return fits[key]

    return mock.patch.object(Refit, "log_probabilities", log_probabilities)


def measure(views, y, seed, n_draws):
    """Yield (epsilon, method, its sample, all answers, whether the promise broke) for one model."""
    model = PoolCoTraining(views, np.unique(y), seed=seed)
    model.learn(y, budget=N_FIRST)
    scores = np.log(np.maximum(model.predict_proba(), 1e-300))
    draft, known = model.predict(), list(model.answers)
    sureness = margins(scores, scores.argmax(axis=1))
    is_open = ~np.isin(np.arange(len(y)), known)
    wrong = (draft != y)[is_open][np.argsort(sureness[is_open], kind="stable")]
    for epsilon in EPSILONS:
        max_wrong = int(epsilon * len(y))
        yield epsilon, "oracle", 0, N_FIRST + baselines.oracle(wrong, max_wrong), False
        for draw in range(n_draws):
            # The same number of wrong rows is allowed among the open rows alone.
            share = (max_wrong + 0.5) / is_open.sum()
            fixed = Review(draft[is_open], sureness[is_open], share, DELTA, draw)
            learning = copy.deepcopy(model).review(epsilon, DELTA, draw)
            for name, review, truth in ("no refits", fixed, y[is_open]), ("Review", learning, y):
                n_labels = review.run(truth).n_labels
                yield epsilon, name, 0, N_FIRST + n_labels, sum(review.labels != truth) > max_wrong
            rng = np.random.default_rng([seed, draw])
            for name, baseline in BASELINES.items():
                for sample in SAMPLES:
                    n_labels = baseline(wrong, max_wrong, DELTA, round(sample / epsilon), rng)
                    yield epsilon, name, sample, N_FIRST + n_labels, False


def report(runs):
    cells = runs.pivot_table("answers", ["set", "epsilon"], ["method", "sample"], sort=False)
    means = np.exp(np.log(cells).mean())
    best = means.groupby("method").idxmin()[["Review", "no refits", *BASELINES, "oracle"]].tolist()
    table = cells[best].copy()
    table.loc[("geometric mean", ""), :] = means[best]
    table.columns = [f"{name} ({sample}/epsilon)" if sample else name for name, sample in best]
    ours = runs[runs["method"].isin(["Review", "no refits"])]
    print(table.round().astype(int).to_string())
    print(f"\nThe promise broke in {ours['broke'].sum()} of {len(ours)} reviews.")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.finishing", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="of two-view sets only (default: bundled sets)")
    add("--seeds", type=int, default=1, help="how many first models for each set")
    add("--draws", type=int, default=3, help="how many draws of checks for each model")
    options = parser.parse_args()
    sets = datasets.read_folder(options.folder) if options.folder else datasets.bundled()
    runs = []
    for name, (*views, y) in sets.items():
        views = [X if sparse.issparse(X) else datasets._standardise(X, X) for X in views]
        for seed in range(options.seeds):
            with threadpool_limits(1), remembering_fits():
                found = measure(views, y, seed, options.draws)
                runs += [(name, *run) for run in found]
    report(pd.DataFrame(runs, columns=["set", "epsilon", "method", "sample", "answers", "broke"]))


if __name__ == "__main__":
    main()
