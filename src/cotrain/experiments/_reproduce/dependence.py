"""Theorem 4.2 where the views are not independent."""

import math

from cotrain.experiments._reproduce.lab import Bound, Lab, Section, growth, plot_bound

_EPSILON = 1e-3


def theorem_4_2(lab: Lab) -> Section:
    promises = [1e-2, 1e-4] if lab.quick else [1e-1, 1e-2, 1e-3, 1e-4, 1e-5]
    options = {"epsilon": _EPSILON, "independence": promises}
    copies = lab.sweep("intervals", {"Algorithm 2": "paper"}, positive_rate=0.5, **options)
    blocks = lab.sweep("blocks", {"Algorithm 2": "paper"}, **options)
    stated = Bound("log^2(1/(lambda epsilon))", lambda x: math.log(x / _EPSILON) ** 2)
    proved = Bound("log(1/(lambda epsilon)) / lambda", lambda x: x * math.log(x / _EPSILON))
    with lab.figure("theorem-4-2", 2) as axes:
        for records, ax in zip((copies, blocks), axes, strict=True):
            plot_bound(records, ax, "independence", stated)

    claim = "labels are logarithmic in 1/lambda"
    findings = [
        growth(f"Theorem 4.2, copies: {claim}", copies, "independence", stated),
        growth(f"Theorem 4.2 as stated, blocks: {claim}", blocks, "independence", stated),
        growth(
            "The bound of its introduction and its proof, blocks: a further factor of 1/lambda",
            blocks,
            "independence",
            proved,
        ),
    ]
    setup = (
        "The paper gives two bounds. Its introduction and the proof in Appendix B have a factor of "
        "1 / lambda, which the statement of Theorem 4.2 leaves out. Both are put to Algorithm 2 "
        "itself, with its initial sample, its hulls and its window, on one interval at epsilon "
        f"{_EPSILON:g}. The library adds a few labels that check the last pair. With probability "
        "1 - lambda, view 2 is a copy of view 1, or else it is redrawn within a narrow block round "
        "view 1 (`problems.Blocks`). Both keep the promise. The theorem's logarithm is squared "
        "here, to allow for what its tilde hides. It says that some algorithm meets the bound, so "
        "growth beyond it is evidence against Algorithm 2 alone, and no proof."
    )
    return Section("Intervals with dependent views", setup, findings)
