"""The claims of "Fast Co-Training under Weak Dependence via Stream-Based Active Learning"."""

import math
from collections.abc import Sequence

from cotrain.experiments._plots import plot_draws, plot_labels
from cotrain.experiments._records import Record
from cotrain.experiments._reproduce.lab import (
    FLAT,
    LOGARITHMIC,
    Bound,
    Finding,
    Lab,
    Section,
    by_check,
    fails,
    growth,
    median,
    plot_misses,
    power,
    where,
)


def labels_against_epsilon(lab: Lab) -> Section:
    learners = ["analytic-center", "implied-labels", "passive", "uncertainty", "spectral"]
    dim, epsilons = (8, [1e-1, 1e-2, 1e-3]) if lab.quick else (16, [1e-1, 1e-2, 1e-3, 1e-4])
    options = {"epsilon": epsilons, "max_labels": 10**6}
    bare = lab.sweep("halfspaces", learners, dim=dim, **options)
    bare += lab.sweep("halfspaces", learners[:2], dim=dim, **options | {"epsilon": [1e-6, 1e-8]})
    fine = [1e-3, 1e-12] if lab.quick else [1e-3, 1e-6, 1e-9, 1e-12]
    wide = lab.sweep("halfspaces", ["perceptron", "analytic-center"], margin=0.05, epsilon=fine)
    intervals = lab.sweep("intervals", ["midpoint", "hull", "paper"], k=2, epsilon=fine)
    options["epsilon"] = [*epsilons, epsilons[-1] / 10]
    thresholds = lab.sweep("thresholds", ["halving", "passive", "cal"], **options)
    with lab.figure("labels") as (ax,):
        plot_labels(bare, ax)
    with lab.figure("labels-by-class", 3) as axes:
        for records, ax in zip((wide, intervals, thresholds), axes, strict=True):
            plot_labels(records, ax)

    def grows(claim: str, records: Sequence[Record], learner: str, bound: Bound) -> Finding:
        return growth(claim, where(records, learner=learner), "epsilon", bound)

    linear = Bound("1/epsilon, over a logarithm", lambda x: x / math.log(x))
    root = Bound("the root of 1/epsilon", math.sqrt)
    finest = {
        name: median(where(bare, learner=name, epsilon=epsilons[-1]), "n_labels")
        for name in learners
    }
    findings = [
        growth(
            "Passive learning is linear",
            where(bare, learner="passive"),
            "epsilon",
            linear,
            at_least=True,
        ),
        grows("Corollary 3.3: with a margin, the perceptron is flat", wide, "perceptron", FLAT),
        grows("Theorem 4.1: Co-Halving is logarithmic", thresholds, "halving", LOGARITHMIC),
        grows("Theorem 4.2: Algorithm 2 is logarithmic", intervals, "paper", LOGARITHMIC),
        grows("With no margin, so is the analytic centre", bare, "analytic-center", LOGARITHMIC),
        grows("With implied labels it is flat", bare, "implied-labels", FLAT),
        grows("Uncertainty sampling is far from linear too", bare, "uncertainty", root),
        Finding(
            "The spectral baseline buys fewer labels than any of them",
            "; ".join(f"{name}: {cost:,.0f}" for name, cost in finest.items()),
            f"the fewest at epsilon {epsilons[-1]:g}",
            min(finest, key=finest.__getitem__) == "spectral",
        ),
    ]
    setup = (
        "The baselines are judged on one view and stopped by an oracle that knows the true error, "
        "which no user has. Co-training stops itself, and its labels include the certificate's. "
        "The first claim and the last four are not the paper's."
    )
    return Section("Labels against epsilon", setup, findings)


def what_the_cost_depends_on(lab: Lab) -> Section:
    def perceptron(margin: object = 0.05, **axes: object) -> list[Record]:
        return lab.sweep("halfspaces", "perceptron", epsilon=1e-5, margin=margin, **axes)

    step = 2 if lab.quick else 1
    dependent = perceptron(independence=[1, 1e-1, 1e-2, 1e-3, 1e-4][::step])
    rare = perceptron(positive_rate=[0.5, 0.1, 0.02, 0.004, 0.0008][::step])
    thin = perceptron(margin=[0.4, 0.1, 0.025] if lab.quick else [0.4 / 2**n for n in range(7)])
    counts = [1, 4, 16] if lab.quick else [1, 2, 4, 8, 16, 32, 64]
    many = lab.sweep("intervals", ["midpoint", "hull", "paper"], k=counts, epsilon=0.01)
    with lab.figure("independence", 2) as (left, right):
        plot_draws(dependent, left)
        plot_labels(dependent, right, against="independence")
    with lab.figure("balance-margin-k", 3) as (left, middle, right):
        plot_labels(rare, left, against="positive_rate")
        plot_labels(thin, middle, against="margin")
        plot_labels(many, right, against="k")

    findings = [
        growth(
            "Theorem 3.2: draws grow as 1/lambda",
            dependent,
            "independence",
            power("1/lambda", 1),
            cost="draws",
        ),
        growth("Theorem 3.2: labels do not depend on lambda", dependent, "independence", FLAT),
        growth(
            "Theorem 3.2: labels grow at most as 1/alpha",
            rare,
            "positive_rate",
            power("1/alpha", 1),
        ),
        growth(
            "Corollary 3.3: labels grow at most as 1/margin^2",
            thin,
            "margin",
            power("1/margin^2", 2),
        ),
        growth(
            "Theorem 4.2: labels grow at most as k^2",
            where(many, learner="paper"),
            "k",
            power("k^2", 2),
        ),
    ]
    setup = "One parameter varies at a time. Lambda is the independence, alpha the positive rate."
    return Section("What the cost depends on", setup, findings)


def forster(lab: Lab) -> Section:
    learners = ["forster", "perceptron", "reflection", "analytic-center"]
    budget = 700 if lab.quick else 5000
    dim, epsilons = (3, [0.3, 0.02, 1e-3]) if lab.quick else (4, [0.3, 0.1, 0.01, 1e-3, 1e-4])
    kinds = ["ill-conditioned", "subspaces"]
    records = lab.sweep(
        "hard-halfspaces", learners, kind=kinds, dim=dim, epsilon=epsilons, max_labels=budget
    )
    with lab.figure("forster", len(kinds)) as axes:
        for kind, ax in zip(kinds, axes, strict=True):
            plot_labels(where(records, kind=kind), ax)

    findings = []
    for kind in kinds:
        ours = where(records, kind=kind, learner="forster")
        claim = f"Theorem 4.3, {kind}: Forster co-training"
        findings.append(growth(f"{claim} is logarithmic", ours, "epsilon", LOGARITHMIC))
        finest = where(records, kind=kind, epsilon=epsilons[-1])
        costs = {name: where(finest, learner=name) for name in learners}
        measured = "; ".join(
            f"{name}: {median(runs, 'n_labels'):,.0f} labels, {median(runs, 'n_draws'):.2g} draws, "
            f"error {median(runs, 'error'):.2g}"
            for name, runs in costs.items()
        )
        saves = 10 * median(costs["forster"], "n_labels") <= median(costs["perceptron"], "n_labels")
        findings.append(
            Finding(f"{claim} beats the perceptron", measured, "10 times fewer labels", saves)
        )
    setup = (
        f"Halfspaces with no margin, and a budget of {budget:,} labels. The analytic centre has no "
        "theorem; compare its draws."
    )
    return Section("Forster against the plain perceptron", setup, findings)


def contention_sampling(lab: Lab) -> Section:
    rates, n_runs = ([0.01, 3e-4], 10) if lab.quick else ([0.1, 0.01, 3e-3, 8e-4, 3e-4], 100)
    learners = {"Algorithm 7": "contention", "Algorithm 1": "midpoint"}
    records = lab.sweep("rare-class", learners, positive_rate=rates, seeds=n_runs)
    with lab.figure("contention", 2) as (left, right):
        plot_misses(records, left, "positive_rate")
        plot_labels(records, right, against="positive_rate")
    seventh, first = (where(records, learner=name, positive_rate=rates[-1]) for name in learners)
    findings = [
        fails("Appendix D: Algorithm 7 fails on a rare class", seventh, expected=True),
        fails("Algorithm 1 does not", first, expected=False),
    ]
    setup = (
        "One interval. Algorithm 7 has the batch sizes of its theorem, and stops when the views "
        f"agree on its pool. The claims are tested at a positive rate of {rates[-1]:g}."
    )
    return Section("Contention sampling", setup, findings)


def false_promises(lab: Lab) -> Section:
    truths = [1, 0.001] if lab.quick else [1, 0.1, 0.01, 0.003, 0.001]
    options = {"dim": 10, "epsilon": 0.01, "seeds": 10 if lab.quick else 100}
    axes = {"true_independence": truths, "check_promise": [False, True]}
    records = lab.sweep("halfspaces", "reflection", **options, **axes)
    with lab.figure("false-promise") as (ax,):
        plot_misses(by_check(records), ax, "true_independence", certified=True)
        ax.set_title("The algorithm is promised an independence of 1", fontsize="medium")
    honest = [
        record
        for record in lab.records.values()
        if record["stop_reason"] == "certified"
        and record["true_independence"] >= record["independence"]
        and record["true_noise"] <= record["noise"]
    ]
    trusted, checked = (
        where(records, true_independence=truths[-1], check_promise=flag) for flag in (False, True)
    )
    findings = [
        fails("Certificates are true where the promise is, in all these runs", honest, False),
        fails(
            f"Unchecked, they are false at an independence of {truths[-1]:g}",
            trusted,
            True,
            certified=True,
        ),
        fails("The check of the promise withholds them", checked, False, certified=True),
    ]
    setup = "The paper takes the promised independence on trust. The check of it is the library's."
    return Section("When the promise is false", setup, findings)
