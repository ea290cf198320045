"""The baselines that each problem offers."""

from dataclasses import replace
from functools import partial

from cotrain.experiments._baselines import cal, one_view, unlabeled
from cotrain.experiments._baselines.run import Baseline, until_stopped
from cotrain.experiments._scenario import Method, Option, Scenario
from cotrain.experiments._setting import Setting
from cotrain.protocol._results import Result


def baselines(scenario: Scenario, takes_student: bool) -> dict[str, Method]:
    """Return the methods that a scenario offers besides its own."""
    student = {"student": Option(None, "", object)} if takes_student else {}
    return {
        name: Method(
            f"a baseline that an oracle stops: {summary}",
            run=partial(until_stopped, baseline, scenario),
            options=student,
        )
        for name, (summary, baseline) in _offered(scenario).items()
    }


def compare(setting: Setting, seed: int, max_seconds: float) -> dict[str, Result]:
    """Run passive learning and the most frugal baselines on a run's stream, each for a while."""
    scenario, parameters = setting.scenario, setting.parameters
    names = ["passive", *(["margin-based", "spectral"] if scenario.linear else ["cal"])]
    unfit = {
        "cal": parameters["true_noise"],
        "spectral": max(int(parameters.get(d) or 0) for d in ("dim", "dim2"))
        > unlabeled.MAX_FEATURES,
        parameters["learner"]: True,
    }
    unbounded = replace(setting, parameters={**parameters, "max_labels": 2**62, "max_draws": None})
    return {
        name: until_stopped(baseline, scenario, unbounded.trial(seed), max_seconds=max_seconds)
        for name, (_, baseline) in _offered(scenario).items()
        if name in names and not unfit.get(name)
    }


def _offered(scenario: Scenario) -> dict[str, tuple[str, Baseline]]:
    offered: dict[str, tuple[str, Baseline]] = {"passive": ("label every row", one_view.passive)}
    if scenario.linear:
        offered |= {
            "uncertainty": ("label the rows nearest to the boundary", one_view.uncertainty),
            "margin-based": ("label the rows in a narrowing band", one_view.margin_based),
        }
    if scenario.through_origin:
        offered |= {
            "spectral": ("start from the views' top canonical direction", unlabeled.spectral),
            "blum-mitchell": ("each view labels rows for the other", unlabeled.blum_mitchell),
        }
    if scenario.version_space is not None:
        offered["cal"] = "label a row unless the labels so far force its class", cal.cal
    return offered
