"""Proposition 1 and Theorems 3 and 4 of Chen's "On the Splitting Index of Disjunctions"."""

import math
from fractions import Fraction
from itertools import product

import numpy as np

from cotrain import splitting
from cotrain.experiments._plots import finished, line_style
from cotrain.experiments._reproduce.lab import CLAIMED, Finding, Lab, Section


def proposition_1(lab: Lab) -> Section:
    rho, epsilon, tau = Fraction(1, 3), Fraction(1, 4), Fraction(2, 5)
    table = splitting.HypothesisTable([[0, 0, 0], [1, 0, 0]])
    index = splitting.splitting_index(table, epsilon, tau).upper
    # Draw two points. Ask about point 0 if it is one of them, and else let the first toss the coin.
    draws = list(product(range(3), repeat=2))
    success = min(
        Fraction(sum((target if 0 in drawn else drawn[0] - 1) == target for drawn in draws), 9)
        for target in (0, 1)
    )

    # The empty set and the singletons: no point splits more than one of the edges between them.
    sizes, needed, bought = [4, 8, 16, 32], [], []
    for size in sizes:
        star = splitting.HypothesisTable(np.eye(size + 1, size, -1, dtype=int))
        edges, length = [(0, row) for row in range(1, size + 1)], Fraction(1, 2 * size)
        needed.append(1 / splitting.split_curve(star, edges, epsilon=length).rho_at(length))
        learner = splitting.SplittingLearner(star, epsilon=length)
        bought.append(learner.learn(star.outputs[0]).n_labels)
    with lab.figure("proposition-1") as (ax,):
        ax.plot(sizes, bought, ls="", **line_style(0, "the splitting learner, on the empty target"))
        ax.plot(sizes, list(map(float, needed)), label="at least 1 / rho", **CLAIMED)
        finished(ax, "Points (the class is the empty set and the singletons)", "Labels bought")

    findings = [
        Finding(
            "Proposition 1: a class that does not split needs 1/tau draws or 1/rho labels",
            f"an index of {index}, below rho = {rho}; yet 2 draws (1/tau is {1 / tau}) and 1 label "
            f"succeed with probability {success} on each target",
            "a probability of at most 3/4",
            not (index < rho and success > Fraction(3, 4)),
        ),
        Finding(
            "Corrected: where no point splits more than rho, adverse answers cost 1/rho labels",
            f"{bought[-1]} labels at 1/rho = {needed[-1]}",
            "at least 1/rho at each size",
            all(count >= least for count, least in zip(bought, needed, strict=True)),
        ),
    ]
    setup = "The first is exact, for the hypotheses 000 and 100 on three equally likely points."
    return Section("A small index costs labels", setup, findings)


def theorem_3(lab: Lab) -> Section:
    table, n_runs = splitting.thresholds(64), 5 if lab.quick else 30
    targets = np.random.default_rng(0).integers(table.n_hypotheses, size=n_runs).tolist()
    allowed, most = [], []
    inverses = [2, 4, 8, 16, 32]
    for inverse in inverses:
        bound = splitting.label_bound(table, Fraction(1, inverse))
        allowed.append(bound.n_labels or 0)
        options = {"epsilon": Fraction(1, inverse), "n_candidates": bound.n_candidates}
        results = (
            splitting.SplittingLearner(table, seed=seed, **options).learn(table.outputs[target])  # type: ignore[arg-type]
            for seed, target in enumerate(targets)
        )
        most.append(max(r.n_labels if r.stop_reason == "certified" else math.inf for r in results))
    with lab.figure("theorem-3") as (ax,):
        ax.plot(inverses, allowed, label="Theorem 3, for a finite class", **CLAIMED)
        ax.plot(
            inverses, most, **line_style(0, f"the splitting learner: the most in {n_runs} runs")
        )
        ax.set_xscale("log")
        ax.set_xticks(inverses, map(str, inverses))
        ax.set_xticks([], minor=True)
        ax.set_title("Thresholds on 64 points")
        finished(ax, "1 / epsilon", "Labels bought")
    finding = Finding(
        "Theorem 3: a class that splits is learnt with few labels",
        f"at most {most[-1]} labels at epsilon 1/{inverses[-1]}, where rho is {bound.rho}",
        f"within the bound at each epsilon: {allowed[-1]} there",
        all(count <= bound for count, bound in zip(most, allowed, strict=True)),
    )
    setup = (
        "The theorem hides its constants. For a finite class H it gives ceil(log2(1/epsilon)) "
        "(floor(ln C(H, 2) / rho) + 1) labels. Rho is the computed index, at tau = epsilon / 2."
    )
    return Section("A large index saves labels", setup, [finding])


def theorem_4(lab: Lab) -> Section:
    generator, n_tables = np.random.default_rng(0), 20 if lab.quick else 200
    proved: list[Fraction] = []
    indices = []
    while len(proved) < n_tables:
        outputs = generator.choice([0, 1, -1], (6, 8), p=[0.25, 0.25, 0.5])
        outputs[0] = generator.integers(2, size=8)
        table, n_groups = (
            splitting.HypothesisTable(outputs, signs=False),
            int(generator.integers(1, 4)),
        )
        faithfulness = table.faithfulness(outputs[0])
        locality = table.locality(generator.integers(n_groups, size=6).tolist())
        if faithfulness and locality:
            claim = splitting.theorem4_bound(
                faithfulness=faithfulness,
                locality=locality,
                n_groups=n_groups,
                share=locality / 8,
                epsilon="1/2",
            )
            proved.append(claim.rho)
            indices.append(splitting.splitting_index(table, claim.epsilon, claim.tau).lower)
    with lab.figure("theorem-4") as (ax,):
        printed = [float(rho / 2) for rho in proved]
        ax.plot(printed, list(map(float, indices)), ls="", **line_style(0, "a random table"))
        edge = [0, max(printed)]
        ax.plot(edge, edge, label="at least this, by Theorem 4", **CLAIMED)
        ax.plot(edge, [0, 2 * edge[1]], color="black", label="twice it, by its argument")
        finished(ax, "The theorem's rho", "Splitting index")
    least = 2 * min(index / rho for index, rho in zip(indices, proved, strict=True))
    measured = f"the index is at least {float(least):.3g} times its rho, on {n_tables} tables"
    findings = [
        Finding("Theorem 4: a faithful and local class splits", measured, "1 time", least >= 1),
        Finding("Tightened: it does so at twice that rho", measured, "2 times", least >= 2),
    ]
    setup = (
        "Random tables of 6 hypotheses and 8 points, with exact faithfulness, locality and index."
    )
    return Section("Compatibility gives splitting", setup, findings)
