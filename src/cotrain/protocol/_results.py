"""What a model hands back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from cotrain._data.types import Label
from cotrain.storage import stored

StopReason: TypeAlias = Literal[
    "certified",
    "promise_broken",
    "label_budget",
    "draw_budget",
    "not_realizable",
    "converged",
    "pool_exhausted",
    "oracle",
]
Promise: TypeAlias = Literal["known", "checked", "trusted", "broken"]


@stored("Question", id="id", index="index")
@dataclass(frozen=True)
class Question:
    """A row whose label the model wants.

    Attributes
    ----------
    id : int
        The row's position in the whole stream. Pass it to ``tell`` or ``skip``.
    index : int
        Its position in the chunk that it came in.
    """

    __module__ = "cotrain"

    id: int
    index: int


@stored(
    "LabelRecord",
    id="id",
    label="label",
    n_labels="n_labels",
    n_draws="n_draws",
    reason="reason",
    view1_wrong="view1_wrong",
    view2_wrong="view2_wrong",
    error="error",
)
@dataclass(frozen=True)
class LabelRecord:
    """One label that was bought.

    Attributes
    ----------
    id : int
        The question's id.
    label : object
        The answer.
    n_labels, n_draws : int
        The model's counts just after the answer.
    reason : str
        Why it was asked, such as ``"disagreement"``.
    view1_wrong, view2_wrong : bool or None
        Whether each view had predicted another class.
    error : float or None
        The true error just after the answer, from ``simulate(..., track_error=True)``.
    """

    __module__ = "cotrain"

    id: int
    label: Label
    n_labels: int
    n_draws: int
    reason: str
    view1_wrong: bool | None = None
    view2_wrong: bool | None = None
    error: float | None = None


@dataclass(frozen=True)
class Progress:
    """How far the current test of a certificate has got.

    Attributes
    ----------
    test : int
        The test's number, from 1. A mistake or a skip begins the next.
    phase : str
        What is being counted: agreeing rows in ``"streak"``, right labels in ``"sign"`` and
        ``"probe"``, and the steps of the check in ``"promise"``. Some algorithms have more phases.
    n_done, n_needed : int
        The count so far, and the count that ends the phase.
    """

    __module__ = "cotrain"

    test: int
    phase: str
    n_done: int
    n_needed: int


class CurvePoint(NamedTuple):
    """The counts of a simulated run at one moment, and its true error then."""

    n_labels: int
    n_free_steps: int
    n_draws: int
    error: float


@dataclass(frozen=True)
class Result:
    """The state of a run at one moment.

    Attributes
    ----------
    done : bool
        Whether the model has stopped.
    stop_reason : str or None
        "certified", "promise_broken", "label_budget", "draw_budget" or "not_realizable". Only the
        first is a guarantee. Learners on a pool also have "converged" and "pool_exhausted", and a
        baseline that is told its true error has "oracle".
    n_labels : int
        Answers given.
    n_draws : int
        Rows consumed.
    history : tuple of LabelRecord
        A record per answer.
    epsilon, delta, independence : float or None
        A certificate's terms: if ``independence`` holds, the chance of certifying a pair whose
        error is above ``epsilon`` is at most ``delta``.
    route : str or None
        Which test gave the certificate.
    progress : Progress or None
        How far the current test has got.
    error, error_stderr : float or None
        From `simulate` only: the true Pr(either view is wrong), and its standard error, which is
        0 where the figure is exact. For `ForsterCoTraining` it is the error of view 1.
    curve : tuple of (n_labels, n_free_steps, n_draws, error)
        From ``simulate(..., track_error=True)`` only: a point after each label, and whenever the
        free steps have grown by a tenth.
    noise : float or None
        A further term of a certificate: the promised bound on the chance that a label is flipped.
    symmetry : float or None
        The further promise that a certificate of `ForsterCoTraining` rests on.
    n_free_steps : int
        Updates that `SelfTaughtCoTraining` made on disagreements without buying their labels.
    cause : str or None
        Why the run ended ``"promise_broken"`` or ``"not_realizable"``, and what to do. Beside a
        certificate it is None, unless the rows were all or nearly all of one class.
    promise : {"known", "checked", "trusted", "broken"} or None
        What became of the certificate's promise: a simulation knew it to be kept, the check found
        nothing against it, no check was made, or the check refuted it. None until one of those.
    independence_at_most : float or None
        The largest independence that the check's unlabeled rows allow, once it has read them. It
        is an upper bound only: the true independence may be far lower.
    """

    __module__ = "cotrain"

    done: bool
    stop_reason: StopReason | None
    n_labels: int
    n_draws: int
    history: tuple[LabelRecord, ...] = field(repr=False)
    epsilon: float | None = None
    delta: float | None = None
    independence: float | None = None
    route: str | None = None
    progress: Progress | None = None
    error: float | None = None
    error_stderr: float | None = None
    noise: float | None = None
    symmetry: float | None = None
    n_free_steps: int = 0
    cause: str | None = None
    promise: Promise | None = None
    independence_at_most: float | None = None
    curve: tuple[CurvePoint, ...] = field(default=(), repr=False)

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"history": self.history}
        state.pop("_records", None)
        return state


def _history(result: Result) -> tuple[LabelRecord, ...]:
    return tuple(vars(result)["_records"][: result.n_labels])


# A model lends a result its list of records, which only grows, and the tuple is made when it is
# first read. Otherwise feeding a model row by row would take time quadratic in the labels.
Result.history = cached_property(_history)  # type: ignore[assignment]
vars(Result)["history"].__set_name__(Result, "history")


_Frozen = TypeVar("_Frozen", bound=Result | Progress | Question | LabelRecord)
_new = object.__new__
_set_fields: dict[type, Any] = {
    cls: vars(cls)["__dict__"].__set__ for cls in (Result, Progress, Question, LabelRecord)
}


def assemble(cls: type[_Frozen], fields: dict[str, Any]) -> _Frozen:
    """Do ``cls(**fields)`` in a fifth of the time. Fields that are left out have their defaults."""
    instance = _new(cls)
    _set_fields[cls](instance, fields)
    return instance
