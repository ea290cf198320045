"""Hold label and row counts to those of another release: ``same_counts.py ITS_PYTHON [N_SEEDS]``.

That release draws every row. This one runs as it does by default, on other seeds. Each line gives
both means and the p-values of Kolmogorov-Smirnov tests. It fails if any is too small for chance.
"""

import json
import subprocess
import sys
from functools import partial

import numpy as np

import cotrain
from cotrain import Reduction, covers, learners, problems, simulate

TABLE = np.random.default_rng(0).random((500, 200)) < 0.5
SPHERE, LINE = problems.Halfspaces(8, 0.05, 0.5, positive_rate=0.3), problems.Intervals(4, 0.5)
NOISY = partial(Reduction, learners.BayesianHalfspace(0.1), noise=0.1, max_labels=2000)
#: What makes the model, the problem, epsilon, and the chance that a label is flipped.
JOBS = {
    "perceptron": (partial(Reduction, learners.Perceptron()), SPHERE, 0.01, 0),
    "margin perceptron": (partial(Reduction, learners.MarginPerceptron()), SPHERE, 0.01, 0),
    "centre": (partial(Reduction, learners.AnalyticCenter()), problems.Halfspaces(8), 0.01, 0),
    "implied labels": (partial(Reduction, learners.AnalyticCenter(True)), SPHERE, 0.01, 0),
    "Bayesian, with noise": (NOISY, SPHERE, 0.03, 0.1),
    "self-taught": (cotrain.SelfTaughtCoTraining, problems.Halfspaces(8), 0.01, 0),
    "intervals": (partial(Reduction, learners.Intervals()), LINE, 0.001, 0),
    "the paper's intervals": (partial(cotrain.IntervalCoTraining, 4, 0.3), LINE, 0.05, 0),
    "halving": (
        partial(cotrain.CoHalving, covers.Finite(TABLE)),
        problems.Finite(TABLE[0]),
        0.01,
        0,
    ),
}


def counts(seeds):
    def run(make, problem, epsilon, noise, seed):
        model = make(epsilon=epsilon, independence=problem.independence)
        result = simulate(model, problem, seed, label_noise=noise)
        return result.n_labels, result.n_draws, result.n_free_steps

    return {name: [run(*job, seed) for seed in seeds] for name, job in JOBS.items()}


def compare(python, n_seeds):
    from scipy.stats import ks_2samp

    theirs = json.loads(subprocess.check_output([python, __file__, "--counts", str(n_seeds)]))
    print("| Job | Labels before | Now | Median rows before | Now | p: labels, rows, free steps |")
    print("|---" * 6 + "|")
    least = 1.0
    for name, ours in counts(range(n_seeds, 2 * n_seeds)).items():
        both = np.array([theirs[name], ours])
        p_values = ks_2samp(*both, method="asymp").pvalue
        labels = (f"{mean:.1f}" for mean in both[:, :, 0].mean(axis=1))
        rows = (f"{median:,.0f}" for median in np.median(both[:, :, 1], axis=1))
        print("|", " | ".join([name, *labels, *rows, ", ".join(f"{p:.2f}" for p in p_values)]), "|")
        least = min(least, *p_values)
    return least > 0.01 / (3 * len(JOBS))


if __name__ == "__main__":
    python, n_seeds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 300
    if python == "--counts":
        json.dump(counts(range(n_seeds)), sys.stdout)
    else:
        sys.exit(not compare(python, n_seeds))
