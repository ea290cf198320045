"""Turn what a user names or hands over into a scenario and its methods."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from cotrain.algorithms._certify.reduction import Reduction
from cotrain.experiments._baselines.methods import baselines
from cotrain.experiments._names import name_of
from cotrain.experiments._records import OUTCOMES
from cotrain.experiments._scenario import Method, Option, Scenario, Trial
from cotrain.experiments._scenarios import CATALOGUE
from cotrain.experiments._setting import COMMON, Setting, as_list, grid
from cotrain.learners._bayesian import BayesianHalfspace
from cotrain.learners._outside import adopt
from cotrain.problems._user import as_problem
from cotrain.protocol import Model

_TAKEN = frozenset({"problem", "learner", "seed", "run", "code_digest", *COMMON, *OUTCOMES})


def settings_for(
    problem: Any,
    learner: Any,
    axes: Mapping[str, Any],
    spell: Callable[[str], str] = str,
    defaults: Mapping[str, Any] | None = None,
) -> list[Setting]:
    """List the settings of a grid. ``spell`` writes an option's name as its user would."""
    name, source = the_problem(problem)
    scenario = _scenario(source)
    known = {} if scenario.independence is None else {"independence": scenario.independence}
    scenario = replace(scenario, defaults={**scenario.defaults, **known, **(defaults or {})})

    offered = methods_of(scenario, "student" in axes)
    methods: dict[str, Method] = {}
    if learner is None:
        noisy = "noise" not in scenario.options and any(as_list("noise", axes.get("noise", 0)))
        able = [key for key, method in scenario.methods.items() if noisy and method.survives_noise]
        learner = [*able, *offered][0]
    for label, choice in _named("learner", learner):
        if isinstance(choice, str) and choice not in offered:
            raise ValueError(f"{name} has no learner {choice!r}; choose from {', '.join(offered)}")
        if label in methods and not (isinstance(choice, str) and methods[label] is offered[choice]):
            raise ValueError(f"two learners are called {label!r}; name them in a dict")
        methods[label] = offered[choice] if isinstance(choice, str) else _own_method(choice)
    is_told = "independence" in axes or all("independence" in m.fixed for m in methods.values())
    if not (scenario.takes_independence or known or is_told):
        raise ValueError(f"give independence: {name} does not say what it can promise")
    return grid(name, scenario, methods, axes, spell)


def the_problem(problem: Any) -> tuple[str, Any]:
    """Return the name that a problem's records carry, and the problem."""
    first, *more = _named("problem", problem)
    if more:
        raise ValueError("a sweep has one problem; several sweeps may share a file")
    return first


def methods_of(scenario: Scenario, takes_student: bool = False) -> dict[str, Method]:
    return {**scenario.methods, **baselines(scenario, takes_student)}


def _named(what: str, choices: Any) -> Iterator[tuple[str, Any]]:
    """Yield each choice with the name that its records will carry."""
    if isinstance(choices, list | tuple | Mapping) and not choices:
        raise ValueError(f"{what} has no values, which leaves nothing to run")
    if isinstance(choices, Mapping):
        yield from ((str(name), choice) for name, choice in choices.items())
    elif isinstance(choices, list | tuple):
        for choice in choices:
            yield from _named(what, choice)
    else:
        yield choices if isinstance(choices, str) else name_of(choices), choices


def _scenario(problem: Any) -> Scenario:
    if isinstance(problem, str):
        if problem not in CATALOGUE:
            raise ValueError(f"there is no problem {problem!r}; choose from {', '.join(CATALOGUE)}")
        return CATALOGUE[problem]
    plain = replace(CATALOGUE["halfspaces"], source=problem)
    if _is_factory(problem, "sample"):
        return replace(
            plain,
            problem=partial(_call, problem, ()),
            options=_options(problem),
            takes_independence="independence" in inspect.signature(problem).parameters,
        )
    as_problem(problem)  # raises if it is no problem at all
    return replace(
        plain,
        # Each run gets a copy, so that none can leave a trace for the next.
        problem=lambda **_: deepcopy(problem),
        options={},
        takes_independence=False,
        independence=getattr(problem, "independence", None),
    )


def _own_method(learner: Any) -> Method:
    own = partial(Method, "", source=learner, survives_noise=True)  # or else its model will say so
    if isinstance(learner, Model):
        made = learner.result
        if made.n_draws or made.n_labels:
            raise ValueError(f"each run needs a new model, but {name_of(learner)} has been run")
        terms = {name: getattr(made, name) for name in ("epsilon", "delta", "independence")}
        fixed = {name: value for name, value in terms.items() if value is not None}
        fixed |= {"noise": made.noise or 0.0, "max_labels": None, "max_draws": None}
        fixed["check_promise"] = getattr(learner, "check_promise", None)
        return own(lambda trial: deepcopy(learner), fixed=fixed)
    if _is_factory(learner, "update"):
        return own(partial(_model, learner), options=_options(learner))
    adopt(learner)  # raises if it is no learner at all
    return own(lambda trial: Reduction(learner, **trial.terms))


def _model(factory: Callable[..., Any], trial: Trial) -> Model:
    made = _call(factory, tuple(trial.terms), **{**trial.parameters, **trial.terms})
    # Its author is sure to have meant flipped labels, and must not get clean ones in silence.
    told = made.result.noise if isinstance(made, Model) else isinstance(made, BayesianHalfspace)
    if told and trial.parameters.get("noise") and not (trial.noise or trial["true_noise"]):
        raise ValueError(
            "a parameter of your own called noise flips no labels; "
            "take **terms in its place, which holds noise when there is any"
        )
    return made if isinstance(made, Model) else Reduction(made, **trial.terms)


def _is_factory(thing: Any, method: str) -> bool:
    return isinstance(thing, type) or (callable(thing) and not hasattr(thing, method))


def _options(factory: Callable[..., Any]) -> dict[str, Option]:
    """Make an option of each parameter. A default that a record cannot hold is left blank."""
    # The library's classes mean the same by noise as a sweep does.
    is_ours = str(getattr(factory, "__module__", "")).partition(".")[0] == "cotrain"
    taken = _TAKEN if is_ours else _TAKEN - {"noise"}
    options = {}
    for name, parameter in inspect.signature(factory).parameters.items():
        if name in _TAKEN - {"seed", *COMMON}:
            raise ValueError(f"a parameter may not be called {name}, as a column of the records is")
        if name not in taken and parameter.kind not in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        ):
            plain = isinstance(parameter.default, int | float | str)
            options[name] = Option(parameter.default if plain else None, "", object)
    return options


def _call(factory: Callable[..., Any], extras: tuple[str, ...], /, **parameters: Any) -> Any:
    """Pass a user's function the parameters that it names, and ``extras`` if it takes ``**``."""
    wanted = inspect.signature(factory).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())
    return factory(
        **{
            name: value
            for name, value in parameters.items()
            if (name in wanted or (takes_any and name in extras))
            and (value is not None or (name in COMMON and name != "noise"))
        }
    )
