"""Print the tables of labels in docs/splitting-index.md, and compare them with the reference.

Run ``python benchmarks/splitting_labels.py``. The status is 1 if a figure is more than three
standard errors from the reference.
"""

import sys
from fractions import Fraction

from cotrain.splitting import _measurements as measurements


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def describe(cost):
    return f"{cost.labels.mean:.1f} ± {cost.labels.stderr:.1f}"


def print_learners():
    """Return each figure's distance from the reference, in standard errors."""
    deviations = []
    print_header("Problem", "epsilon", *measurements.LEARNERS)
    for problem in measurements.LABEL_PROBLEMS:
        cells = []
        for learner in measurements.LEARNERS:
            cost = problem.cost(learner)
            cells.append(f"{describe(cost)} ({cost.labels_to_mean_error.mean:.1f})")
            found = cost.labels, cost.labels_to_mean_error
            for mean, expected in zip(found, problem.expected(learner), strict=True):
                name = f"{learner} on {problem.name}, {mean.mean:.1f} against {expected}"
                deviations.append((abs(mean.deviation(expected)), name))
        print_row(problem.name, problem.epsilon, *cells)
    return deviations


def print_disjunctions():
    costs = [
        (f"commonality graph, {n_positive} of 10", measurements.commonality_cost(n_positive, n))
        for n in (1100, 128)
        for n_positive in (5, 2)
    ]
    print_header("Learner and problem", "Labels", "Draws", "Runs within epsilon")
    for name, cost in [*costs, ("Gibbs-sampled, 4 of 64", measurements.disjunction_cost())]:
        accurate = f"{cost.n_accurate} of {cost.n_runs}"
        print_row(name, describe(cost), f"{cost.draws.mean:,.0f}", accurate)


def print_two_views():
    n_unlabeled = (0, 50, 500)
    print_header("Class of each view", "independence", *(f"{n} draws" for n in n_unlabeled))
    for problem in measurements.VIEW_PROBLEMS:
        for independence in (Fraction(0), Fraction(1, 10), Fraction(1)):
            costs = (measurements.two_view_cost(problem, independence, n) for n in n_unlabeled)
            print_row(problem, independence, *(f"{cost.labels.mean:.1f}" for cost in costs))


def main():
    deviations = print_learners()
    print_disjunctions()
    print_two_views()
    print(f"\nFarthest of {len(deviations)} figures from the reference, in standard errors:")
    for deviation, name in sorted(deviations, reverse=True)[:3]:
        print(f"{deviation:.1f}: {name}")
    return int(max(deviations)[0] > 3)


if __name__ == "__main__":
    sys.exit(main())
