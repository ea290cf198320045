"""A setting is one point of a grid. With a seed, it is one run."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cotrain._data.checks import as_count, as_flag, as_real
from cotrain._evaluation.simulation import simulate
from cotrain.algorithms._certify.contention import ContentionSampling
from cotrain.experiments._fingerprints import fingerprint
from cotrain.experiments._names import Named
from cotrain.experiments._records import run_name
from cotrain.experiments._scenario import Method, Option, Scenario, Trial, Value
from cotrain.protocol import Model
from cotrain.protocol._results import Result

MAX_RUNS = 1_000_000
_RANGES = {
    "epsilon": "(0, 0.5)",
    "delta": "(0, 1)",
    "independence": "(0, 1]",
    "true_independence": "[0, 1]",
}

#: The parameters of every run, in the order of their columns.
COMMON = {
    "epsilon": Option(1e-3, "The error to certify."),
    "delta": Option(0.05, "The chance allowed for a false certificate."),
    "independence": Option(1.0, "The independence of the views that the algorithm is promised."),
    "true_independence": Option(
        None, "The problem's own independence, if the promise is to differ from it.", float
    ),
    "noise": Option(0.0, "Flip each label that is bought with this chance, and tell the learner."),
    "true_noise": Option(
        None, "The chance of a flip, if what the learner is told is to differ from it.", float
    ),
    "max_labels": Option(
        None, "Stop after this many labels; 100,000 if there is no other budget.", int
    ),
    "max_draws": Option(None, "Stop after this many rows.", int),
    "skip_ahead": Option(
        None,
        "Draw the length of each run of agreeing rows, not the rows. [default: where it is exact]",
        bool,
    ),
    "check_promise": Option(
        None,
        "Test the promise before a certificate. [default: unless the problem is known to keep it]",
        bool,
    ),
}


@dataclass(frozen=True)
class Setting:
    """A problem, a way of learning it, and the value of each parameter that applies to them."""

    scenario: Scenario
    method: Method
    parameters: dict[str, Value | None]
    #: Writes an option's name as its user would.
    spell: Callable[[str], str] = str

    @cached_property
    def sources(self) -> tuple[Any, ...]:
        """The user's code and data that take part."""
        objects = (value.value for value in self.parameters.values() if isinstance(value, Named))
        inputs = self.scenario.inputs and self.scenario.inputs(self.parameters)
        found = self.scenario.source, inputs, self.method.source, *objects
        return tuple(source for source in found if source is not None)

    @property
    def is_own(self) -> bool:
        """Whether a user's code takes part."""
        return len(self.sources) > (self.scenario.inputs is not None)

    @property
    def noise(self) -> float:
        """The bound that the method is told. A user's function may have taken the name."""
        taken = "noise" in self.scenario.options or "noise" in self.method.options
        return 0.0 if taken else float(self.parameters.get("noise") or 0)

    def run_name(self, seed: int, code_digest: str | None) -> str:
        parameters = {**self.parameters, "seed": seed, "code_digest": code_digest}
        # No flips are the same as no word of them.
        if not self.noise and "noise" not in {*self.scenario.options, *self.method.options}:
            parameters["noise"] = None
        if not parameters["true_noise"]:
            parameters["true_noise"] = None
        return run_name(parameters)

    def trial(self, seed: int) -> Trial:
        parameters = {
            name: deepcopy(value.value) if isinstance(value, Named) else value
            for name, value in {**self.parameters, "seed": seed}.items()
        }
        options = {name: parameters[name] for name in self.scenario.options}
        independence = parameters["true_independence"]
        problem = self.scenario.problem(**options, independence=independence, seed=seed)
        return Trial(problem, parameters, self.noise)

    def run(
        self,
        seed: int,
        *,
        track_error: bool = False,
        progress: Callable[[Result], object] | None = None,
        model: Model | ContentionSampling | None = None,
    ) -> Result:
        """Run it with this seed for the target, the stream and the model, or on a given model."""
        if self._fault is not None:
            raise ValueError(self._fault)
        trial = self.trial(seed)
        if self.method.run is not None:
            return self.method.run(trial, progress)
        assert self.method.model is not None
        return simulate(
            self.method.model(trial) if model is None else model,
            trial.problem,
            seed,
            skip_ahead=trial["skip_ahead"],
            label_noise=trial["true_noise"],
            track_error=track_error,
            progress=progress,
        )

    def check(self) -> None:
        """Raise now what would stop every run at its start, short of running a user's code."""
        self._check_terms()
        if not self.is_own:
            # A baseline may draw 1 / epsilon rows before it wants a label.
            budgets = {"max_labels": 0} | ({} if self.method.model else {"max_draws": 0})
            replace(self, parameters=self.parameters | budgets).run(0)

    @cached_property
    def _fault(self) -> str | None:
        try:
            self._check_terms()
        except ValueError as error:
            return str(error)
        return None

    def _check_terms(self) -> None:
        """Check what a baseline or a user's model may never pass to a constructor."""
        values, spell = self.parameters, self.spell
        for name, interval in _RANGES.items():
            if values[name] is not None:
                as_real(name, values[name], interval)
        as_real("noise", self.noise, "[0, 0.5)")
        as_real("true_noise", values["true_noise"], "[0, 0.5)")
        if self.noise and not _may_be_told_of_noise(self.method):
            able = [name for name, method in self.scenario.methods.items() if method.survives_noise]
            raise ValueError(
                f"{values['learner']} cannot survive flipped labels; choose {' or '.join(able)}, "
                f"or watch it fail with {spell('true_noise')} in place of {spell('noise')}"
            )


def grid(
    problem: str,
    scenario: Scenario,
    methods: Mapping[str, Method],
    axes: Mapping[str, Any],
    spell: Callable[[str], str] = str,
) -> list[Setting]:
    """List every combination of the axes' values, for each method over the axes that it takes."""
    # A user's function may have a parameter called noise. The name then means nothing else.
    taken = "noise" in scenario.options or any("noise" in m.options for m in methods.values())
    offered = {name: _options_of(scenario, method, taken) for name, method in methods.items()}
    known = [*dict.fromkeys(name for options in offered.values() for name in options)]
    if unknown := [name for name in axes if name not in known]:
        raise ValueError(
            f"{spell(unknown[0])} does not apply to {problem} with {' or '.join(methods)}; "
            f"the options are {', '.join(map(spell, known))}"
        )
    given = {name: as_list(name, values) for name, values in axes.items()}
    settings: list[Setting] = []
    for learner, options in offered.items():
        method = methods[learner]
        columns = [
            _distinct(name, option, given.get(name, [scenario.defaults.get(name, option.default)]))
            for name, option in options.items()
        ]
        check_size(len(settings) + math.prod(map(len, columns)))
        for values in itertools.product(*columns):
            parameters: dict[str, Any] = {"problem": problem, "learner": learner}
            parameters.update(zip(options, values, strict=True), **method.fixed)
            parameters.setdefault("true_independence", scenario.independence)
            if scenario.takes_independence and parameters["true_independence"] is None:
                parameters["true_independence"] = parameters["independence"]
            settings.append(Setting(scenario, method, parameters, spell))
            _settle_noise(settings[-1])
    return settings


def _options_of(scenario: Scenario, method: Method, noise_is_taken: bool) -> dict[str, Option]:
    """Return all the options that apply to this method on this problem."""
    left_out = {
        "skip_ahead": method.model is None,
        "check_promise": method.model is None,
        "true_independence": not scenario.takes_independence,
        "noise": noise_is_taken,
    } | dict.fromkeys(method.fixed, True)
    common = {name: option for name, option in COMMON.items() if not left_out.get(name)}
    # A learner that names one of the problem's options gets the problem's value.
    return {**scenario.options, **method.options, **scenario.options, **common}


def _settle_noise(setting: Setting) -> None:
    """Flip as many labels as the learner is told of, unless another rate is given."""
    parameters = setting.parameters
    if parameters["true_noise"] is None:
        parameters["true_noise"] = setting.noise
    is_hopeless = not any(method.survives_noise for method in setting.scenario.methods.values())
    if setting.noise and is_hopeless and not _may_be_told_of_noise(setting.method):
        parameters["noise"] = 0.0  # there is no better learner; reports call its certificate void


def _may_be_told_of_noise(method: Method) -> bool:
    return method.survives_noise or method.model is None  # a baseline certifies nothing


def check_size(n_runs: int) -> None:
    if n_runs > MAX_RUNS:
        raise ValueError(f"a sweep may have at most {MAX_RUNS:,} runs, got {n_runs:,}; split it")


def as_list(name: str, values: Any) -> list[Any]:
    """Return the values of an axis, which may be given as just one."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    if not (listed := list(itertools.islice(values, MAX_RUNS + 1))):
        raise ValueError(f"{name} has no values, which leaves nothing to run")
    return listed


def _distinct(name: str, option: Option, values: list[Any]) -> list[Any]:
    typed = [_as_value(name, option, value) for value in values]
    # Two objects may share a name.
    return list({(v, isinstance(v, Named) and fingerprint(v.value)): v for v in typed}.values())


def _as_value(name: str, option: Option, value: Any) -> Value | None:
    """Return the value in its option's type, so that 1 and 1.0 name the same run."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None and option.default is None:
        return None
    if option.kind is bool:
        return as_flag(name, value)
    if option.kind is int:
        return as_count(name, value)
    if option.kind is float or isinstance(value, float):
        return as_real(name, value, "(-inf, inf)")
    if isinstance(value, str if option.kind is str else str | int):
        return value
    if option.kind is str:
        raise TypeError(f"{name} must be text, got {value!r}")
    return Named.of(value)
