"""Run every method on every set, budget and seed."""

import numpy as np
import pandas as pd

from benchmarks.real_data.datasets import make_trial
from benchmarks.real_data.methods import METHODS

BUDGETS = (25, 100, 400)
SEEDS = range(20)


def measure(sets, methods, budgets=BUDGETS, seeds=SEEDS, **conditions):
    """Return a table with a row per run: its set, seed, budget, method and accuracy in %."""
    runs = []
    for name, data in sets.items():
        for seed in seeds:
            trial = make_trial(data, seed, **conditions)
            for budget in budgets:
                for method in methods:
                    accuracy = 100 * np.mean(METHODS[method](trial, budget) == trial.truth)
                    runs.append((name, seed, budget, method, accuracy))
    return pd.DataFrame(runs, columns=["set", "seed", "budget", "method", "accuracy"])


def as_markdown(runs):
    """Give each set's mean and, in brackets, its accuracy at each budget."""
    methods = runs["method"].unique()
    lines = [["Set", *methods], ["---"] * (len(methods) + 1)]
    for name, rows in [*runs.groupby("set", sort=False), ("**mean**", runs)]:
        curves = rows.pivot_table("accuracy", "budget", "method")
        lines.append([name, *(_cell(curves[method]) for method in methods)])
    errors = runs.pivot_table("accuracy", "seed", "method").sem()
    lines.append(["its standard error", *(f"{errors[method]:.2f}" for method in methods)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot_curves(runs, path):
    """Draw accuracy against the budget, a panel per set."""
    from matplotlib.figure import Figure

    groups, budgets = runs.groupby("set", sort=False), runs["budget"].unique()
    n_rows = -(-len(groups) // 4)
    figure = Figure(figsize=(14, 3 * n_rows + 0.5), layout="constrained")
    for place, (name, rows) in enumerate(groups, 1):
        axes = figure.add_subplot(n_rows, 4, place, xlabel="budget", ylabel="test accuracy, %")
        for method, own in rows.groupby("method", sort=False):
            curve = own.groupby("budget")["accuracy"].agg(["mean", "sem"])
            axes.errorbar(curve.index, curve["mean"], curve["sem"], marker=".", label=method)
        axes.set_title(name, parse_math=False)
        axes.set_xscale("log")
        axes.set_xticks(budgets, map(str, budgets))
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(path)


def _cell(curve):
    points = " / ".join(f"{accuracy:.1f}" for accuracy in curve)
    return f"{curve.mean():.1f} ({points})" if len(curve) > 1 else points
