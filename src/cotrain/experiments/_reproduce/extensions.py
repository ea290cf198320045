"""What neither paper has: learning from disagreements without labels, and flipped labels."""

from cotrain.experiments._plots import plot_labels
from cotrain.experiments._reproduce.lab import (
    Finding,
    Lab,
    Section,
    by_check,
    fails,
    median,
    plot_misses,
    where,
)
from cotrain.experiments._summary import succeeded


def self_teaching(lab: Lab) -> Section:
    dims, n_runs = ([4, 8, 16], 10) if lab.quick else ([8, 16, 32, 64], 100)
    learners = ["self-taught", "implied-labels", "margin-based", "spectral"]
    kept = lab.sweep("halfspaces", learners, dim=dims, epsilon=0.01)
    broken = lab.sweep(
        "shared-feature",
        "self-taught",
        match=[0.95] if lab.quick else [0.9, 0.95, 0.98],
        check_promise=[False, True],
        seeds=n_runs,
    )
    with lab.figure("self-teaching", 2) as (left, right):
        plot_labels(kept, left, against="dim")
        plot_misses(by_check(broken), right, "match", certified=True)
        right.set_title("A shared feature breaks the promise", fontsize="medium")

    costs = {name: median(where(kept, learner=name, dim=dims[-1]), "n_labels") for name in learners}
    measured = f"at dim {dims[-1]}, " + "; ".join(f"{n}: {c:,.0f}" for n, c in costs.items())
    trusted, checked = (where(broken, match=0.95, check_promise=flag) for flag in (False, True))
    findings = [
        Finding(
            "Self-teaching saves labels",
            measured,
            "3 times fewer than implied labels",
            3 * costs["self-taught"] <= costs["implied-labels"],
        ),
        Finding(
            "The spectral method needs fewer still, but cannot tell when to stop",
            measured,
            "fewer than self-teaching",
            costs["spectral"] < costs["self-taught"],
        ),
        fails("Unchecked, a shared feature fools it", trusted, expected=True, certified=True),
        fails("With the check of the promise it does not", checked, expected=False, certified=True),
    ]
    setup = (
        "Not in either paper. On the left the promised independence is true. On the right both "
        "views have a feature whose sign is the label in a share `match` of the rows, so that it "
        "is false. The claims are tested at a share of 0.95."
    )
    return Section("Self-teaching", setup, findings)


def noise(lab: Lab) -> Section:
    rates, budget = [0, 0.1, 0.2, 0.3], 1000 if lab.quick else 10_000
    options = {"dim": 4 if lab.quick else 16, "epsilon": 0.01, "max_labels": budget}
    learners = ["self-taught", "bayesian", "margin-based", "spectral"]
    stated = lab.sweep("halfspaces", learners, noise=rates, **options)
    if not lab.quick:  # enough runs for the interval of their failures to lie below delta
        stated += lab.sweep("halfspaces", learners[:2], noise=rates, seeds=range(10, 20), **options)
    unstated = lab.sweep(
        "halfspaces", ["self-taught", "analytic-center"], true_noise=rates, **options
    )
    with lab.figure("noise", 2) as (left, right):
        plot_labels(stated, left, against="noise").set_title("The noise is stated")
        plot_labels(unstated, right, against="true_noise").set_title("The learner is not told")

    noisy = [run for run in stated if run["noise"] and run["learner"] in learners[:2]]
    untold = where(unstated, true_noise=rates[-1])
    findings = [
        fails("With the noise stated, runs end within epsilon", noisy, expected=False),
        Finding(
            "They are certified within the budget",
            f"{len(where(noisy, stop_reason='certified'))} of {len(noisy)} runs",
            "90% of them",
            len(where(noisy, stop_reason="certified")) >= 0.9 * len(noisy),
        ),
        Finding(
            f"Noise must be stated: at {rates[-1]:g}, a learner that is not told fails",
            f"{sum(map(succeeded, untold))} of {len(untold)} runs succeed",
            "fewer than half",
            2 * sum(map(succeeded, untold)) < len(untold),
        ),
    ]
    setup = (
        f"Not in either paper. Halfspaces of {options['dim']} dimensions with no margin, epsilon "
        f"0.01, and a budget of {budget:,} labels. Each label is flipped independently."
    )
    return Section("Flipped labels", setup, findings)
