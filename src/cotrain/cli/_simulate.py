"""cotrain simulate: one run on a synthetic problem."""

import os
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cotrain import kernels
from cotrain._data.checks import as_count, as_real
from cotrain.cli._output import JsonFlag, print_facts, print_json, progress_bar
from cotrain.cli._run_options import LEARNER, ORACLE, ProblemName, flag, given, run_options
from cotrain.experiments._baselines.methods import compare
from cotrain.experiments._choice import methods_of, settings_for
from cotrain.experiments._figures import check_figure, figure_file
from cotrain.experiments._plots import plot_learning_curve
from cotrain.experiments._scenarios import CATALOGUE
from cotrain.experiments._setting import COMMON, Setting
from cotrain.experiments._summary import plain
from cotrain.kernels._threads import MAX_THREADS
from cotrain.problems._noise import LabelNoise
from cotrain.protocol._results import Result

if TYPE_CHECKING:
    from cotrain._evaluation.bound import ErrorBound

_ENDINGS = {
    "promise_broken": "no certificate: the check refuted the promise",
    "label_budget": "no certificate: the budget of labels ran out (see --max-labels)",
    "draw_budget": "no certificate: the budget of rows ran out (see --max-draws)",
    "not_realizable": "no certificate: no hypothesis of this learner fits the labels",
    "pool_exhausted": "no certificate: nothing in the pool is left to ask about",
    "oracle": f"no certificate: {ORACLE}",
}
_PROMISES = {
    "known": "known: the problem keeps the promise, so no check was made",
    "checked": "checked: nothing was found against the promise, and the counts include the check",
    "trusted": "trusted: the promise was not checked",
}
#: A run that a budget stopped is measured on this many fresh rows, or values if that is fewer.
_BOUND_ROWS, _BOUND_VALUES = 100_000, 2**22
_BASELINE_NAMES = {
    "passive": "Passive cost",
    "margin-based": "Margin-based",
    "spectral": "Spectral",
    "cal": "CAL",
}


@run_options(repeatable=False)
def simulate(
    problem: ProblemName = "",
    learner: Annotated[str | None, LEARNER] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Fixes the target, the stream and the model.")
    ] = 0,
    passive_seconds: Annotated[
        float,
        typer.Option(metavar="X", help="Processor time for each baseline's cost; 0 for none."),
    ] = 1.0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the learning curve to this file.")
    ] = None,
    list_: Annotated[
        bool, typer.Option("--list", help="Show the problems, their options and their learners.")
    ] = False,
    json: JsonFlag = False,
    **parameters: Any,
) -> None:
    """Learn a synthetic problem, and compare the cost with its baselines'.

    With no PROBLEM it is halfspaces with a margin of 0.05.

    Example: cotrain simulate halfspaces --epsilon 1e-6
    """
    if list_:
        _print_catalogue(json)
        return
    defaults = {} if problem else {"margin": 0.05}
    (setting,) = settings_for(problem or "halfspaces", learner, given(parameters), flag, defaults)
    seed = as_count("--seed", seed)
    passive_seconds = as_real("--passive-seconds", passive_seconds, "[0, inf]")
    setting.check()
    if plot is not None:
        check_figure(plot)
        if setting.method.model is None:
            raise ValueError(f"{learner} keeps no history of its labels, so leave out --plot")

    with progress_bar() as bar, _all_cores():
        task = bar.add_task("Learning", total=None)

        def show(result: Result) -> None:
            test, text = result.progress, f"{result.n_labels:,} labels, {result.n_draws:,} rows"
            if test is not None:
                text = f"{text}; test {test.test:,}, {test.phase}"
                bar.update(task, completed=test.n_done, total=test.n_needed)
            bar.update(task, description=text)

        start = time.perf_counter()
        model = setting.method.model(setting.trial(seed)) if setting.method.model else None
        result = setting.run(seed, track_error=plot is not None, progress=show, model=model)
        seconds = time.perf_counter() - start
        has_bound = model is not None and result.stop_reason in ("label_budget", "draw_budget")
        bound = _bound(setting, seed, model) if has_bound else None
        bar.update(task, description="Running the baselines, to compare", completed=0)
        baselines = compare(setting, seed, passive_seconds) if passive_seconds else {}

    if json:
        print_json(_figures(setting, seed, result, seconds, baselines) | _promise(result, bound))
    else:
        print_facts(_facts(setting, result, seconds, baselines, bound))
    if plot is not None:
        with figure_file(plot) as (ax,):
            plot_learning_curve(result, ax, label=str(setting.parameters["learner"]))


def _all_cores() -> AbstractContextManager[object]:
    """Use every core that this process is allowed, unless the user has chosen a number."""
    from loky import cpu_count

    if os.environ.get("COTRAIN_THREADS"):
        return nullcontext()
    return kernels.threads(min(cpu_count(), MAX_THREADS))


def _bound(setting: Setting, seed: int, model: Any) -> "ErrorBound":
    """Bound the error of a run that has no certificate, on rows that it has not seen."""
    from cotrain._evaluation.bound import bound_error

    trial = setting.trial(seed)
    width = sum(view.shape[1] for view in trial.problem.sample(1, seed)[:2])
    X1, X2, y = trial.problem.sample(max(1, min(_BOUND_ROWS, _BOUND_VALUES // width)), seed + 2**64)
    flips, promised = LabelNoise(trial["true_noise"], seed + 2**64), trial["independence"]
    check = setting.parameters.get("check_promise")
    is_known = check is None and getattr(trial.problem, "independence", 0) >= promised
    bound = bound_error(
        model,
        X1,
        X2,
        lambda question: flips.apply(int(y[question.index]), question.id),
        independence=promised,
        delta=trial["delta"],
        check_promise=check is not False and not is_known,
    )
    return replace(bound, promise="known") if is_known and not bound.cause else bound


def _promise(result: Result, bound: "ErrorBound | None") -> dict[str, Any]:
    return {
        "promise": result.promise,
        "independence_at_most": result.independence_at_most,
        "bound": None if bound is None else asdict(bound),
    }


def _figures(
    setting: Setting, seed: int, result: Result, seconds: float, baselines: dict[str, Result]
) -> dict[str, Any]:
    names = "stop_reason", "cause", "route", "symmetry", "n_labels", "n_draws", "n_free_steps"
    costs = {
        name: {
            "n_labels": baseline.n_labels,
            "n_draws": baseline.n_draws,
            "error": baseline.error,
            "reached_epsilon": baseline.stop_reason == "oracle",
            "note": f"one view, {ORACLE}",
        }
        for name, baseline in baselines.items()
    }
    return {
        **setting.parameters,
        "seed": seed,
        **{name: getattr(result, name) for name in (*names, "error", "error_stderr")},
        "caveat": setting.scenario.caveat or None,
        "seconds": seconds,
        "kernels": kernels.active(),
        "passive": costs.pop("passive", None),
        "rivals": costs,
    }


def _facts(
    setting: Setting,
    result: Result,
    seconds: float,
    baselines: dict[str, Result],
    bound: "ErrorBound | None",
) -> list[tuple[str, str]]:
    """List the lines of the report. One that does not apply has no text, and is left out."""
    values: dict[str, Any] = setting.parameters

    def with_options(name: str, options: Any) -> str:
        return ", ".join(
            [
                name,
                *(
                    f"{option} {plain(values[option])}"
                    for option in options
                    if values[option] is not None
                ),
            ]
        )

    error = f"{result.error:.3g}"
    if result.error_stderr:
        error += f" (standard error {result.error_stderr:.1g})"
    if result.error is not None and result.error > values["epsilon"]:
        error += f", above epsilon {values['epsilon']:g}"
    flips = values["true_noise"]
    facts = [
        ("Problem", with_options(values["problem"], setting.scenario.options)),
        ("Noise", f"each label is flipped with probability {flips:g}" if flips else ""),
        ("Learner", with_options(values["learner"], setting.method.options)),
        *_verdict(values, result),
        ("Cause", result.cause or ""),
        ("Bound", str(bound or "")),
        ("Caution", setting.scenario.caveat),
        ("Labels bought", f"{result.n_labels:,}"),
        ("Free steps", f"{result.n_free_steps:,}" if result.n_free_steps else ""),
        ("Rows drawn", f"{result.n_draws:,}"),
        ("True error", error),
        ("Kernels", f"{kernels.active()}, {seconds:.3g} s"),
        *((_BASELINE_NAMES[name], _cost(baseline)) for name, baseline in baselines.items()),
        ("", f"(each judged on one view, and {ORACLE})" if baselines else ""),
    ]
    return [(name, text) for name, text in facts if text]


def _verdict(values: dict[str, Any], result: Result) -> list[tuple[str, str]]:
    if result.stop_reason != "certified":
        return [("Result", _ENDINGS.get(str(result.stop_reason), str(result.stop_reason)))]
    claim = f"error at most {result.epsilon:g}, with probability {1 - values['delta']:.10g}"
    void = ", so the certificate is void"

    promised, true = values["independence"], values["true_independence"]
    views = f"that the views have independence at least {promised:g}"
    if true != promised:
        views += f"; they have {true:g}" + void * (true < promised)
    stated, flips = result.noise or 0, values["true_noise"]
    labels = f"that a label is flipped with probability at most {stated:g}"
    if not stated:
        labels = "that no label is wrong"
    if flips != stated:
        labels += f"; the chance of a flip is {flips:g}" + void * (flips > stated)
    symmetry = f"that view 1 has symmetry at least {result.symmetry:g}" if result.symmetry else ""
    promise = [("Promise", views), ("", labels), ("", symmetry)]
    return [("Result", f"certified: {claim}"), *promise, ("Check", _PROMISES[str(result.promise)])]


def _cost(baseline: Result) -> str:
    count, error = (
        f"{baseline.n_labels:,} label{'s' * (baseline.n_labels != 1)}",
        f"{baseline.error:.3g}",
    )
    if baseline.stop_reason == "oracle":
        return count + f", from {baseline.n_draws:,} rows" * (baseline.n_draws > baseline.n_labels)
    if baseline.stop_reason == "not_realizable":
        return f"unknown: after {count}, no hypothesis of its learner fitted them"
    if baseline.stop_reason == "draw_budget":
        return f"failed: its error was {error} after {baseline.n_draws:,} rows"
    if baseline.n_draws > 2 * baseline.n_labels:  # it may have needed only more rows
        return f"unknown: its error was {error} after {count}, when --passive-seconds ran out"
    return f"more than {count}: its error was {error} when --passive-seconds ran out"


def _print_catalogue(json: bool) -> None:
    listing: dict[str, Any] = {
        name: {
            "summary": scenario.summary,
            "options": {key: option.default for key, option in scenario.options.items()}
            | {key: value for key, value in scenario.defaults.items() if key in COMMON},
            "learners": {
                learner: {
                    "summary": method.summary,
                    "options": {key: option.default for key, option in method.options.items()},
                }
                for learner, method in methods_of(scenario).items()
            },
        }
        for name, scenario in CATALOGUE.items()
    }
    if json:
        print_json(listing)
        return

    def described(entry: dict[str, Any]) -> str:
        options = " ".join(
            f"{flag(key)} {plain(value)}"
            for key, value in entry["options"].items()
            if value is not None
        )
        return f"{entry['summary']} [{options}]" if options else str(entry["summary"])

    facts = []
    for name, entry in listing.items():
        learners = [(f"  {key}", described(value)) for key, value in entry["learners"].items()]
        facts += [(name, described(entry)), *learners, ("", "")]
    print_facts([*facts, ("", "Each problem's first learner is its default.")])
