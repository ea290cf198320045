"""The sweeps that release 0.2.0 recorded in release-0.2.0.csv. Run again, they must resume."""

from cotrain import learners, problems
from cotrain.experiments import sweep


def mine():
    return learners.MarginPerceptron()


def sweeps(**shared):
    shared |= {"epsilon": 0.1, "seeds": 2}
    return [
        *sweep("halfspaces", ["perceptron", "passive"], dim=4, **shared),
        *sweep("halfspaces", "analytic-center", dim=4, skip_ahead=True, **shared),
        *sweep("halfspaces", mine, dim=4, **shared),
        *sweep(problems.Halfspaces(3, 0.2), learners.Perceptron(), **shared),
        *sweep("hard-halfspaces", "reflection", dim=3, max_labels=20, **shared),
        *sweep("thresholds", **shared),
        *sweep("intervals", **shared),
        *sweep("rectangles", **shared),
        *sweep("conjunctions", **shared),
        *sweep("decision-lists", **shared),
        *sweep("dnf", **shared),
        *sweep("cnf", **shared),
    ]
