"""The named problems that a halfspace labels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from cotrain import covers, learners, problems
from cotrain._data.types import Array
from cotrain.algorithms import CoHalving, ForsterCoTraining, Reduction, SelfTaughtCoTraining
from cotrain.experiments._baselines.max_margin import MaxMargin
from cotrain.experiments._baselines.version_spaces import ConsistentHalfspaces
from cotrain.experiments._scenario import Method, Option, Scenario, Trial, options_of, reduction


def bayesian_methods(fit_intercept: bool = False) -> dict[str, Method]:
    """Return the methods that keep a belief over halfspaces, which alone survive flipped labels."""
    checks = {
        "n_checks": Option(0, "More fresh labels before a certificate. They need no promise.")
    }

    def bought(trial: Trial) -> Reduction:
        learner = learners.BayesianHalfspace(trial.noise, fit_intercept=fit_intercept)
        return Reduction(learner, n_checks=trial["n_checks"], **trial.terms)

    def self_taught(trial: Trial) -> SelfTaughtCoTraining:
        return SelfTaughtCoTraining(
            n_checks=trial["n_checks"], fit_intercept=fit_intercept, **trial.terms
        )

    return {
        "bayesian": Method(
            "a Gaussian belief over halfspaces, which survives flipped labels",
            bought,
            options=checks,
            survives_noise=True,
        ),
        "self-taught": Method(
            "that belief, learning from disagreements without buying their labels; it leans hard "
            "on the promise",
            self_taught,
            options=checks,
            survives_noise=True,
        ),
    }


def _methods(fit_intercept: bool = False) -> dict[str, Method]:
    def method(summary: str, learner: Any, **options: bool) -> Method:
        return reduction(summary, lambda trial: learner(fit_intercept=fit_intercept, **options))

    center, stepper = learners.AnalyticCenter, learners.MarginPerceptron
    return {
        "analytic-center": method("the centre of the halfspaces that fit the labels", center),
        "implied-labels": method(
            "the centre, without buying labels that earlier ones force", center, implied_labels=True
        ),
        "perceptron": method("the perceptron", learners.Perceptron),
        "margin-perceptron": method("the perceptron that steps just far enough", stepper),
        "reflection": method("the perceptron that mirrors its weights", stepper, reflect=True),
        **bayesian_methods(fit_intercept),
    }


def _student(trial: Trial, fit_intercept: bool = False) -> learners.Learner:
    if trial["true_noise"]:
        return learners.BayesianHalfspace(trial["true_noise"], fit_intercept=fit_intercept)
    return MaxMargin(fit_intercept=fit_intercept)


def _forster(trial: Trial) -> ForsterCoTraining:
    return ForsterCoTraining(trial.problem.symmetry, **trial.terms)


def _table(parameters: Mapping[str, Any]) -> tuple[Array, Array, Array]:
    """Return the X1, X2 and y that the option ``data`` names."""
    if (data := parameters["data"]) == "digits":
        return _digits()
    try:
        with np.load(Path(data)) as arrays:
            return arrays["X1"], arrays["X2"], arrays["y"]
    except (FileNotFoundError, EOFError, BadZipFile, ValueError, TypeError, KeyError) as error:
        raise ValueError(
            f"data must be digits, or a file made by numpy.savez(file, X1=..., X2=..., y=...); "
            f"got {data} ({error})"
        ) from None


@lru_cache(1)
def _digits() -> tuple[Array, Array, Array]:
    """Return the left and right halves of the 0s and 1s in scikit-learn's copy of UCI's digits."""
    from sklearn.datasets import load_digits

    digits = load_digits(n_class=2)
    left, right = (half.reshape(len(half), -1) for half in np.split(digits.images / 16, 2, axis=2))
    return left, right, digits.target


HALFSPACES = Scenario(
    summary="a halfspace through the origin, on the unit sphere",
    problem=problems.Halfspaces,
    options=options_of(problems.Halfspaces, "dim", "margin", "positive_rate"),
    methods=_methods(),
    student=_student,
    linear=True,
    through_origin=True,
    version_space=lambda trial, width: ConsistentHalfspaces(width),
)

SCENARIOS = {
    "halfspaces": HALFSPACES,
    "halfplanes": replace(
        HALFSPACES,
        summary="a halfspace through the origin, on the unit circle, with no margin",
        problem=partial(problems.Halfspaces, dim=2),
        options=options_of(problems.Halfspaces, "positive_rate"),
        methods={
            "halving": Method(
                "Algorithm 3 on a cover of halfplanes",
                lambda trial: CoHalving(covers.Halfspaces2D(), **trial.terms),
            ),
            "committee": Method(
                "Algorithm 3 with a sampled committee of 15 halfplanes",
                lambda trial: CoHalving(covers.Halfspaces(), **trial.terms),
            ),
            "analytic-center": HALFSPACES.methods["analytic-center"],
            **bayesian_methods(),
        },
    ),
    "hard-halfspaces": replace(
        HALFSPACES,
        summary="a halfspace with no margin, on data that may be ill-conditioned or degenerate",
        problem=problems.HardHalfspaces,
        options=options_of(problems.HardHalfspaces, "kind", "dim", "positive_rate"),
        methods={
            "forster": Method(
                "Algorithms 5 and 6: a decision list of Forster transforms", _forster
            ),
            **HALFSPACES.methods,
        },
        defaults={"epsilon": 0.01},
    ),
    "unequal-views": replace(
        HALFSPACES,
        summary="a halfspace in two views of different widths",
        problem=problems.UnequalViews,
        options=options_of(problems.UnequalViews, "dim", "dim2", "margin", "positive_rate")
        | options_of(problems.UnequalViews, dim="Features in view 1."),
    ),
    "shared-feature": replace(
        HALFSPACES,
        summary="a halfspace, and in both views a feature that nearly gives the label",
        problem=problems.SharedFeature,
        options=options_of(
            problems.SharedFeature, "dim", match="How often the shared feature gives the label."
        ),
        defaults={"epsilon": 0.01, "true_independence": 0.0},
    ),
    "paired": Scenario(
        summary="real rows, paired afresh within their class; a certificate is about those rows",
        problem=lambda data, independence, seed: problems.Paired(
            *_table({"data": data}), independence=independence
        ),
        options={
            "data": Option(
                "digits",
                "An .npz file with the arrays X1, X2 and y; or digits, the left and right halves "
                "of handwritten 0s and 1s.",
            )
        },
        methods=_methods(fit_intercept=True),
        student=partial(_student, fit_intercept=True),
        linear=True,
        version_space=lambda trial, width: ConsistentHalfspaces(width, intercept=True),
        inputs=_table,
        caveat="A certificate on paired rows is about those rows alone, and not about new data.",
    ),
}
