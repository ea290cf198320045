"""The named problems on a finite domain: the Boolean classes of Table 1, and a random class."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cotrain import covers, learners, problems
from cotrain._data.checks import as_count
from cotrain.algorithms import CoHalving, ContentionSampling
from cotrain.experiments._baselines.version_spaces import ConsistentRows
from cotrain.experiments._scenario import Method, Option, Scenario, Trial, options_of, reduction
from cotrain.experiments._scenarios.halfspaces import bayesian_methods
from cotrain.problems._base import TARGET, seeds


class RandomClass(problems.Finite):
    """Members made of coin tosses, one of which is the target. Point n has the weight 1 / n^2."""

    def __init__(self, members: int, points: int, independence: float, seed: int) -> None:
        shape = as_count("members", members, 1, 2**16), as_count("points", points, 1, 2**12)
        generator = np.random.default_rng(seeds(seed, TARGET))
        table = generator.integers(2, size=shape, dtype=np.bool_)
        weights = np.arange(1.0, shape[1] + 1) ** -2
        super().__init__(table[generator.integers(len(table))], independence, weights=weights)
        self.table, self.cover = table, covers.Finite(table)


def _boolean(
    summary: str, kind: str, **choices: tuple[str, Callable[[Trial], learners.Learner]]
) -> Scenario:
    """Return the scenario of one kind of target. Each choice is a learner, after its summary."""
    _, default = next(iter(choices.values()))
    options = options_of(problems.Boolean, "dim", "size", "positive_rate")
    if kind in ("cnf", "dnf"):
        literals = options_of(problems.Boolean, k="Literals in each clause or term of the target.")
        options["literals"] = literals["k"]

    def problem(literals: int = 2, **others: Any) -> problems.Boolean:
        return problems.Boolean(kind, k=literals, **others)

    def contention(trial: Trial) -> ContentionSampling:
        terms = {name: trial[name] for name in ("batch_size", "max_labels", "max_draws", "seed")}
        return ContentionSampling(default(trial), n_rounds=trial["rounds"], **terms)

    methods = {name: reduction(*choice) for name, choice in choices.items()}
    methods["contention"] = Method(
        "Algorithm 7 on a pool of --max-draws rows, with no certificate",
        contention,
        options={
            "batch_size": Option(32, "Labels in each batch of Algorithm 7."),
            "rounds": Option(16, "Batches of Algorithm 7 after the first."),
        },
    )
    if kind not in ("cnf", "dnf"):  # the others are halfspaces
        methods |= bayesian_methods(fit_intercept=True)
    return Scenario(f"{summary}, on a skewed cube", problem, options, methods, student=default)


SCENARIOS = {
    "conjunctions": _boolean(
        "an AND of literals",
        "conjunction",
        elimination=(
            "drop the literals that a positive row refutes",
            lambda trial: learners.Conjunction(),
        ),
    ),
    "disjunctions": _boolean(
        "an OR of literals",
        "disjunction",
        elimination=(
            "drop the literals that a negative row refutes",
            lambda trial: learners.Disjunction(),
        ),
        winnow=("double the weights of literals, or drop them", lambda trial: learners.Winnow()),
    ),
    "cnf": _boolean(
        "an AND of short clauses",
        "cnf",
        elimination=(
            "drop the clauses that a positive row refutes",
            lambda trial: learners.KCNF(trial["literals"]),
        ),
    ),
    "dnf": _boolean(
        "an OR of few terms",
        "dnf",
        elimination=(
            "learn it as a CNF, by dropping clauses",
            lambda trial: learners.KTermDNF(trial["size"]),
        ),
    ),
    "decision-lists": _boolean(
        "a list of rules on one literal each",
        "decision-list",
        levels=("demote the rules that err", lambda trial: learners.DecisionList()),
    ),
    "finite": Scenario(
        summary="a member of a random finite class, on points of very unequal weight",
        problem=RandomClass,
        options={
            "members": Option(4096, "Hypotheses in the class."),
            "points": Option(256, "Points in each view."),
        },
        methods={
            "halving": Method(
                "Algorithm 3 on the listed class",
                lambda trial: CoHalving(trial.problem.cover, **trial.terms),
            ),
        },
        student=lambda trial: learners.Halving(trial.problem.cover),
        version_space=lambda trial, width: ConsistentRows(trial.problem.table),
    ),
}
