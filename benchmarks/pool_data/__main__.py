"""Compare accuracy on real data. Example: python -m benchmarks.pool_data --data DATA text tables"""

import argparse
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from benchmarks.pool_data import datasets, methods, tables

SUITES = "text", "no-encoder", "tables", "rare", "other-tables", "two-views"
MEASURES = "accuracy", "macro-F1", "calibration error", "estimate less accuracy"
#: scikit-learn's C for the baselines, on rows of unit length.
COST = 30.0


def trials(suite, folder, encoder):
    """Return, by the name of each set, a function from a seed to its trial."""
    if suite == "two-views":
        sets = datasets.read_two_views(folder)
        return {name: partial(datasets.two_view_trial, data) for name, data in sets.items()}
    if suite in ("text", "no-encoder"):
        frames = datasets.read_tables(folder, text=True)
        options = {"encoder": encoder if suite == "text" else None}
    else:
        frames = datasets.read_tables(folder, text=False, most_rows=tables.MOST_ROWS)
        frames = tables.other_tables() if suite == "other-tables" else frames
        options = {"pool_share": tables.POOL_SHARE}
    if suite == "rare":
        frames = {name: datasets.thinned(frame) for name, frame in frames.items()}
    return {name: partial(datasets.table_trial, f, **options) for name, f in frames.items()}


def run(suite, trial, memory):
    """Yield each method's name, a budget, its place among the budgets, and the `MEASURES`."""
    budgets = (100, 400, 1000) if trial.n_classes > 25 else (25, 100, 400)
    is_table = "columns" in trial.baseline_features
    budgets = tables.BUDGETS if is_table else budgets
    variants, predictions = {"**cotrain**": {}}, {}
    if memory and is_table:
        X, test = trial.baseline_features["columns"]
        predictions = memory.cache(tables.baselines)(X, test, trial.answers, budgets, trial.seed)
    elif memory:
        variants["cotrain, random rows"] = {"strategy": "random"}
        if trial.hints is not None:
            variants["cotrain, no hints"] = {"hints": None}
        if suite == "two-views":
            predictions["cotrain, as a stream"] = methods.stream(trial, budgets)
        for features, (X, test) in trial.baseline_features.items():
            baselines = memory.cache(methods.baselines)
            found = baselines(X, test, trial.answers, budgets, trial.seed, COST)
            predictions |= {f"{features}: {name}": each for name, each in found.items()}
    for method, options in variants.items():
        for step, (chances, estimate) in enumerate(methods.cotrain(trial, budgets, **options)):
            accuracy, f1 = scores(trial.truth, chances.argmax(axis=1))
            miss = np.nan if estimate is None else 100 * estimate - accuracy
            error = calibration_error(trial.truth, chances)
            yield method, budgets[step], step, accuracy, f1, error, miss
    for method, at_budgets in predictions.items():
        for step, predicted in enumerate(at_budgets):
            yield method, budgets[step], step, *scores(trial.truth, predicted), np.nan, np.nan


def scores(truth, predicted):
    return 100 * np.mean(predicted == truth), 100 * f1_score(truth, predicted, average="macro")


def calibration_error(truth, chances):
    """Average the gap between confidence and accuracy over ten bins of confidence, in points."""
    confidence = chances.max(axis=1)
    excess = confidence - (chances.argmax(axis=1) == truth)
    bins = np.minimum((10 * confidence).astype(int), 9)
    return 100 * np.abs(np.bincount(bins, excess)).sum() / len(truth)


def as_markdown(runs, measure):
    """Give the mean on each set, on all, and at the smallest, middle and largest budget."""
    table = runs.pivot_table(measure, "method", "set", sort=False)
    table["mean"] = table.mean(axis=1)
    table["+-"] = runs.pivot_table(measure, "method", "seed").sem(axis=1)
    table[["few", "more", "most"]] = runs.pivot_table(measure, "method", "step")
    lines = [[measure, *table.columns], ["---"] * (table.shape[1] + 1)]
    lines += [[method, *(f"{value:.1f}" for value in row)] for method, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pool_data", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="+", choices=SUITES)
    add("--data", type=Path, required=True, help="a folder of .csv and .npz files")
    add("--encoder", default="Xenova/all-MiniLM-L6-v2")
    add("--seeds", type=int, default=5, help="how many")
    add("--first-seed", type=int, default=0)
    add("--alone", action="store_true", help="run no baseline")
    add("--cache", type=Path, help="a folder in which to keep the other libraries' results")
    options = parser.parse_args()
    memory = None if options.alone else joblib.Memory(options.cache, verbose=0)
    for suite in options.suites:
        with threadpool_limits(1):
            rows = [
                (name, seed, *figures)
                for name, make in trials(suite, options.data, options.encoder).items()
                for seed in range(options.first_seed, options.first_seed + options.seeds)
                for figures in run(suite, make(seed), memory)
            ]
        if not rows:
            parser.error(f"{options.data} holds no set for the suite {suite}")
        runs = pd.DataFrame(rows, columns=["set", "seed", "method", "labels", "step", *MEASURES])
        print(f"\n{suite}")
        for measure in MEASURES[:2]:
            print(f"\n{as_markdown(runs, measure)}")
        own = runs[runs["method"] == "**cotrain**"]
        own = own.assign(**{"error of the estimate": own[MEASURES[3]].abs()})
        for measure in *MEASURES[2:], "error of the estimate":
            table = own.pivot_table(measure, "labels", "set").round(1)
            print(f"\n{measure}\n{table}", flush=True)


if __name__ == "__main__":
    main()
