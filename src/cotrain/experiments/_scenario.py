"""The parts of a scenario: a named problem, its options, and the ways of learning it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from cotrain._evaluation.simulation import DEFAULT_MAX_LABELS
from cotrain.algorithms._certify.contention import ContentionSampling
from cotrain.algorithms._certify.reduction import Reduction
from cotrain.experiments._baselines.version_spaces import ConsistentSet
from cotrain.learners._base import Learner, OnlineLearner
from cotrain.protocol import Model
from cotrain.protocol._results import Result

Value: TypeAlias = bool | int | float | str

_HELP = {
    "dim": "Features in each view.",
    "dim2": "Features in view 2.",
    "k": "The number of intervals.",
    "kind": "gaussian, ill-conditioned, tiny-margins or subspaces.",
    "margin": "The least distance of a row from the target's boundary.",
    "positive_rate": "The share of the positive class.",
    "size": "The target's literals, rules, clauses or terms.",
    "skew": "Above 1, the values crowd towards 0.",
}


@dataclass(frozen=True)
class Option:
    """A parameter, whose values have the type of its default unless another is given.

    The constructor that takes a value checks its range. Scenarios may share an option's name, and
    then share its type and its help as well.
    """

    default: Value | None
    help: str
    of_type: type | None = None

    @property
    def kind(self) -> type:
        return self.of_type or type(self.default)


@dataclass(frozen=True)
class Trial:
    """What a method is given: the problem, and every parameter of the run by name."""

    problem: Any
    parameters: Mapping[str, Any]
    #: The bound on the chance of a flipped label that the method is told.
    noise: float = 0.0

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]

    @property
    def terms(self) -> dict[str, Any]:
        """The keywords that every certified algorithm takes, and two more if they are set."""
        names = "epsilon", "independence", "delta", "max_labels", "max_draws", "seed"
        terms = {name: self.parameters[name] for name in names}
        if self.parameters.get("check_promise") is not None:
            terms["check_promise"] = self["check_promise"]
        if self.noise:
            terms["noise"] = self.noise
            if terms["max_labels"] is None and terms["max_draws"] is None:
                terms["max_labels"] = DEFAULT_MAX_LABELS
        return terms


@dataclass(frozen=True)
class Method:
    """A way of learning a problem. It has a ``model`` to simulate, or else a ``run`` of its own.

    A ``run`` returns a result with the true ``error``, and keeps to the budgets in the trial. Its
    second argument, if not None, is to be called with the result so far.
    """

    summary: str
    model: Callable[[Trial], Model | ContentionSampling] | None = None
    run: Callable[[Trial, Callable[[Result], object] | None], Result] | None = None
    #: Those that this method alone takes.
    options: Mapping[str, Option] = field(default_factory=dict)
    #: The user's learner, model or function, if it is not one of the library's.
    source: Any = None
    survives_noise: bool = False
    #: The parameters that it sets itself, as a model that is already made does.
    fixed: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Scenario:
    """A problem, and the methods that it offers. The first is the default."""

    summary: str
    #: Called with the options, ``independence`` and ``seed``, all as keywords.
    problem: Callable[..., Any]
    options: Mapping[str, Option]
    methods: Mapping[str, Method]
    #: The learner that does best when every row is labelled, for the baselines.
    student: Callable[[Trial], Learner]
    #: Whether the target is a halfspace, and one through the origin, as several baselines need.
    linear: bool = False
    through_origin: bool = False
    #: Called with the trial and a view's width, where the class allows disagreement-based learning.
    version_space: Callable[[Trial, int], ConsistentSet] | None = None
    #: Other defaults for the parameters that every run has, such as ``epsilon``.
    defaults: Mapping[str, Value] = field(default_factory=dict)
    #: What a user who chooses it must be told.
    caveat: str = ""
    #: Takes a run's parameters, and returns what the problem reads from outside them.
    inputs: Callable[[Mapping[str, Any]], Any] | None = None
    #: The user's problem or function, if it is not one of the library's.
    source: Any = None
    #: If the problem takes no independence, it may say which it has.
    takes_independence: bool = True
    independence: float | None = None


def options_of(problem: Callable[..., Any], *names: str, **helps: str) -> dict[str, Option]:
    """Make options of some of a problem's parameters, with the defaults that it gives them."""
    parameters, options = inspect.signature(problem).parameters, {}
    for name, help in ({name: _HELP[name] for name in names} | helps).items():
        default = parameters[name].default
        options[name] = Option(default, help, float if default is None else None)
    return options


def reduction(summary: str, learner: Callable[[Trial], OnlineLearner], **options: Option) -> Method:
    """Return the method that co-trains two copies of a learner with Algorithm 1."""
    return Method(summary, lambda trial: Reduction(learner(trial), **trial.terms), options=options)
