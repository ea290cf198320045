"""Run an algorithm on a problem, with the problem as its oracle."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from numbers import Real

from cotrain._data.checks import as_flag, overrides
from cotrain._evaluation.runs import PoolRun, SkippingRun, StreamRun
from cotrain.algorithms._certify.certified import CertifiedModel
from cotrain.algorithms._certify.contention import ContentionSampling
from cotrain.problems._base import Problem, Sampler
from cotrain.problems._skips import CannotSkipError
from cotrain.problems._stream import ProblemStream
from cotrain.protocol import Model
from cotrain.protocol._results import Result, assemble

#: The label budget of a run that has none, so that data which no hypothesis fits ends too.
DEFAULT_MAX_LABELS = 100_000

_SECONDS_PER_REPORT = 0.1


def simulate(
    model: Model | ContentionSampling,
    problem: Sampler,
    seed: int = 0,
    *,
    skip_ahead: bool | None = None,
    label_noise: float = 0.0,
    track_error: bool = False,
    progress: Callable[[Result], object] | None = None,
) -> Result:
    """Stream a problem's rows through a model until it stops, in constant memory.

    A model that has run before goes on from its place in the stream. One with no budget at all
    stops after 100,000 labels, with ``"label_budget"``. `ContentionSampling` gets the stream's
    first rows as its pool, and holds them all in memory.

    Parameters
    ----------
    model : Model
        It is trained in place.
    problem : problem
        One from `cotrain.problems`, or any object with ``sample(n, seed) -> X1, X2, y``:
        see `problems.Sampler`. If its attribute ``independence`` is at least the promised one, the
        model does not check its promise, unless ``check_promise=True``.
    seed : int
        Fixes the stream.
    skip_ahead : bool, optional
        Draw the length of each run of agreeing rows instead of the rows. The result has the same
        distribution, and the time no longer grows with 1 / epsilon. By default it skips wherever
        that is exact. True raises ValueError where it is not. With False the model sees the rows
        that the problem's ``sample`` gives for this seed.
    label_noise : float in [0, 0.5)
        The chance that a label which is bought is flipped. The error is against the clean target.
    track_error : bool
        Record the true error after each label in ``result.history``, and the whole learning curve
        in ``result.curve``. The run is the same, but slower.
    progress : callable, optional
        Called with the current `Result` about ten times a second.

    Returns
    -------
    Result
        With ``error``, the true Pr(either view is wrong). Where it has no closed form it is
        estimated on fresh rows, and ``error_stderr`` is above 0.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems, simulate
    >>> problem = problems.Halfspaces(dim=32, margin=0.05, independence=0.3)
    >>> model = Reduction(learners.Perceptron(), epsilon=1e-3, independence=0.3)
    >>> result = simulate(model, problem, seed=1)
    >>> result.stop_reason, result.n_labels < 300, result.error < 1e-3
    ('certified', True, True)
    """
    if not isinstance(model, Model):
        raise TypeError(f"model must be one of cotrain's algorithms, got {type(model).__name__}")
    if len(model.classes) != 2:
        raise ValueError(f"a simulation has two classes, but the model has {len(model.classes)}")
    stream = ProblemStream(problem, model.classes, seed, label_noise)
    if skip_ahead is not None:
        skip_ahead = as_flag("skip_ahead", skip_ahead)
    with model.simulating(DEFAULT_MAX_LABELS), _knowing(model, problem):
        try:
            run = _begin(model, stream, skip_ahead, as_flag("track_error", track_error))
            report_at = time.monotonic() + _SECONDS_PER_REPORT
            while model.why_stopped() is None:
                run.step()
                if progress is not None and time.monotonic() >= report_at:
                    progress(model.result)
                    report_at = time.monotonic() + _SECONDS_PER_REPORT
        except CannotSkipError as cause:
            raise ValueError(f"skip_ahead cannot be exact here, so leave it out: {cause}") from None
        error, stderr = run.true_error()
        found = {"error": error, "error_stderr": stderr, "curve": tuple(run.curve or ())}
        return assemble(Result, vars(model.result) | found)  # `replace` would list the history


def _begin(
    model: Model, stream: ProblemStream, skip_ahead: bool | None, track_error: bool
) -> StreamRun:
    if skip_ahead or (skip_ahead is None and not overrides(model, "_advance")):
        try:
            return SkippingRun(model, stream, track_error, insists=bool(skip_ahead))
        except CannotSkipError:
            if skip_ahead:
                raise
    kind = PoolRun if isinstance(model, ContentionSampling) else StreamRun
    return kind(model, stream, track_error)


def _knowing(model: Model, problem: Sampler) -> AbstractContextManager[None]:
    """Tell a certified model which of its terms the problem is known to keep."""
    if not isinstance(model, CertifiedModel):
        return nullcontext()
    if isinstance(problem, Problem) and overrides(problem, "sample"):
        return nullcontext()  # what it inherits may not be true of its own rows
    stated = getattr(problem, "independence", None)
    # The rows of a run that skips ahead are mostly disagreements, and would seem to drift.
    draws = isinstance(problem, Problem) or hasattr(problem, "disagreements")
    return model.knowing(float(stated) if isinstance(stated, Real) else None, draws=draws)
