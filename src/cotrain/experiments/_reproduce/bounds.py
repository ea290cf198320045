"""The co-training paper's Lemma 2.3 and Table 1, and what its theorems say of the dimension."""

from fractions import Fraction

import numpy as np

from cotrain import splitting
from cotrain.experiments._plots import finished, line_style, plot_labels
from cotrain.experiments._reproduce.lab import (
    CLAIMED,
    FLAT,
    Finding,
    Lab,
    Section,
    growth,
    plot_bound,
    power,
    where,
)

#: A problem of Table 1, the size of its target, what the table says, and that as a power of n.
_TABLE_1 = (
    ("disjunctions", 3, "n", 1),
    ("conjunctions", 3, "n", 1),
    ("decision-lists", 6, "n L", 1),
    ("dnf", 2, "n^k", 2),
    ("cnf", 3, "n^k", 2),
)


def lemma_2_3(lab: Lab) -> Section:
    promises = [Fraction(tenths, 10) for tenths in (1, 2, 4, 6, 8, 10)]
    worst = [_worst_constant(independence) for independence in promises]
    with lab.figure("lemma-2-3") as (ax,):
        x = [float(independence) for independence in promises]
        ax.plot(x, [4] * len(x), label="Lemma 2.3", **CLAIMED)
        ax.plot(x, [1 + v / 2 for v in x], color="black", label="1 + lambda / 2, used here")
        ax.plot(x, list(map(float, worst)), ls="", **line_style(1, "the worst of all pairs"))
        ax.set_ylim(0, 4.3)
        finished(ax, "Independence (lambda)", "lambda x distance / disagreement")
    measured = f"a constant from {worst[0]} at lambda {promises[0]} to {worst[-1]} at 1"
    tight = all(found == 1 + value / 2 for found, value in zip(worst, promises, strict=True))
    findings = [
        Finding(
            "Lemma 2.3: views that agree are near one of four labelings",
            measured,
            "at most 4",
            max(worst) <= 4,
        ),
        Finding(
            "Tightened: its constant is 1 + lambda/2", measured, "equality at each lambda", tight
        ),
    ]
    setup = (
        "Exact, over all 256 pairs of classifiers of four points. View 2 is drawn afresh with "
        "probability lambda, and is otherwise a copy. Distance is to the nearest of the target, "
        "its negation and the two constants."
    )
    return Section("Agreement bounds the error", setup, findings)


def _worst_constant(independence: Fraction) -> Fraction:
    view, target = splitting.word_sets(4), 0b0011
    pairs = splitting.two_views(view, target, independence=independence)
    labels = pairs.outputs[target * (view.n_hypotheses + 1)]
    four = [labels, 1 - labels, np.zeros_like(labels), np.ones_like(labels)]
    return independence / pairs.faithfulness(four)


def table_1(lab: Lab) -> Section:
    dims, findings = [6, 14] if lab.quick else [8, 16, 32, 64, 128], []
    with lab.figure("table-1", 3, n_rows=2) as axes:
        for (problem, size, formula, exponent), ax in zip(_TABLE_1, axes, strict=False):
            records = lab.sweep(problem, None, dim=dims, size=size)
            bound = power(formula, exponent)
            plot_bound(records, ax, "dim", bound)
            claim = f"Table 1, {problem}: labels grow at most as {formula}"
            findings.append(growth(claim, records, "dim", bound))
        axes[-1].remove()
    setup = (
        "Random targets on n features (dim), with L = 6 and k = 2, at epsilon 0.001. The table's "
        "times are not measured. The black lines start at the first measurement, since the table "
        "gives no constants."
    )
    return Section("Boolean classes", setup, findings)


def labels_against_dimension(lab: Lab) -> Section:
    wide, narrow = (
        ([64, 1024], [2, 8, 32]) if lab.quick else ([64, 256, 1024, 4096], [2, 4, 8, 16, 32])
    )
    apart = lab.sweep("halfspaces", "perceptron", dim=wide, margin=0.2, epsilon=0.01)
    sides = [1, 4] if lab.quick else [1, 2, 4, 8, 16]
    boxes = lab.sweep("rectangles", "committee", dim=sides, epsilon=0.03)
    hard = lab.sweep("hard-halfspaces", "forster", dim=narrow, epsilon=0.1)
    learners = ["analytic-center", "margin-based", "spectral"]
    bare = lab.sweep("halfspaces", learners, dim=narrow + [64] * (not lab.quick), epsilon=0.01)
    linear, square = power("d", 1), power("d^2", 2)
    with lab.figure("dimension", 2, n_rows=2) as axes:
        for records, ax, bound in zip(
            (apart, boxes, hard), axes, (FLAT, linear, square), strict=False
        ):
            plot_bound(records, ax, "dim", bound)
        plot_labels(bare, axes[-1], against="dim", fit=True)
    center = where(bare, learner="analytic-center")
    findings = [
        growth("Corollary 3.3: with a margin, labels do not depend on d", apart, "dim", FLAT),
        growth("Theorem 4.1: labels grow at most as the VC dimension", boxes, "dim", linear),
        growth("Theorem 4.3: Forster's labels grow at most as d^2", hard, "dim", square),
        growth("With no margin, the analytic centre's grow about as d", center, "dim", linear),
    ]
    setup = (
        "The perceptron's dimensions start above 1 / margin^2, since below that its labels are "
        "still rising towards their bound. Boxes in d dimensions have VC dimension 2 d, and a "
        "sampled committee stands in for their cover. The last claim is not the paper's."
    )
    return Section("Labels against dimension", setup, findings)
