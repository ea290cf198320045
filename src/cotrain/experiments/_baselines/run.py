"""The stream, the budgets and the oracle that every baseline runs under."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from cotrain import problems
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, as_rows
from cotrain._data.types import Signs
from cotrain._evaluation.simulation import DEFAULT_MAX_LABELS
from cotrain.experiments._scenario import Scenario, Trial
from cotrain.learners._base import Learner, NotRealizableError
from cotrain.learners._outside import adopt
from cotrain.problems._base import ERROR, stream_key
from cotrain.problems._noise import LabelNoise
from cotrain.problems._user import as_problem
from cotrain.problems._wedges import Wedge
from cotrain.protocol._results import Result, StopReason

#: A sampled error is measured on enough rows to expect this many mistakes at epsilon, up to a
#: limit. Past that the oracle may stop a baseline too soon, which is in its favour.
_N_MISTAKES = 200
_MAX_TEST_ROWS = 20_000_000
_NO_LIMIT = 2**63

Baseline: TypeAlias = Callable[["Run"], Iterator[Hypothesis]]


@dataclass(frozen=True)
class Draws:
    """Consecutive rows of the stream. Only `Run.buy` may read their labels."""

    views: tuple[Rows, Rows]
    hidden: Signs
    #: The first row's place in the stream.
    start: int

    def __len__(self) -> int:
        return len(self.hidden)

    def __getitem__(self, rows: slice) -> "Draws":
        views = self.views[0][rows], self.views[1][rows]
        return Draws(views, self.hidden[rows], self.start + (rows.start or 0))


class _StoppedError(Exception):
    """A run can go no further. Its argument is the stop reason."""


def until_stopped(
    baseline: Baseline,
    scenario: Scenario,
    trial: Trial,
    progress: Callable[[Result], object] | None = None,
    max_seconds: float = math.inf,
) -> Result:
    """Run a baseline to its end. Running out of processor time ends it as a label budget would."""
    run = Run(scenario, trial, progress)
    if max_seconds < math.inf:
        run.deadline = time.thread_time() + max_seconds
    try:
        for hypothesis in baseline(run):
            run.judge(hypothesis)
    except NotRealizableError:
        return run.result("not_realizable")
    except _StoppedError as stop:
        return run.result(*stop.args)
    raise AssertionError("a baseline goes on until it is stopped")


class Run:
    """The stream that `simulate` draws with this seed, and an account of what a baseline takes."""

    def __init__(
        self, scenario: Scenario, trial: Trial, progress: Callable[[Result], object] | None
    ) -> None:
        self.scenario, self.trial, self._progress = scenario, trial, progress
        self.epsilon: float = trial["epsilon"]
        self.n_labels = self.n_draws = 0
        self.error, self.deadline, self._stderr = 1.0, math.inf, 0.0
        max_labels, max_draws = trial["max_labels"], trial["max_draws"]
        if max_labels is None and max_draws is None:
            max_labels = DEFAULT_MAX_LABELS
        self._max_labels: int = _NO_LIMIT if max_labels is None else max_labels
        self._max_draws: int = _NO_LIMIT if max_draws is None else max_draws

        self._problem = as_problem(trial.problem)
        self._noise = LabelNoise(trial["true_noise"], trial["seed"])
        self._blocks = self._problem._blocks(stream_key(trial["seed"]), _NO_LIMIT)
        self._block = self._next_block()
        self.widths = self._block.views[0].shape[1], self._block.views[1].shape[1]

    @property
    def n_labels_left(self) -> int:
        return self._max_labels - self.n_labels

    def student(self) -> Learner:
        """Return the learner that a baseline teaches: the user's, or the problem's best."""
        chosen = self.trial.parameters.get("student")
        return self.scenario.student(self.trial) if chosen is None else adopt(chosen)

    def bound_draws(self) -> None:
        """Give a default budget of rows to a baseline that can go on without buying a label."""
        if self._max_draws == _NO_LIMIT:
            # Passive learning needs about width / epsilon, and dependent views waste most rows.
            n_rows = 30 * self.widths[0] / (self.epsilon * self.trial["independence"])
            self._max_draws = max(10**6, math.ceil(n_rows))

    def draw(self, n_rows: int) -> Iterator[Draws]:
        """Yield the next rows of the stream, as far as the budget allows."""
        if self.n_draws >= self._max_draws:
            raise _StoppedError("draw_budget")
        end = min(self.n_draws + n_rows, self._max_draws)
        while self.n_draws < end:
            if not len(self._block):
                self._check_time()
                self._block = self._next_block()
            batch = self._block[: end - self.n_draws]
            self._block, self.n_draws = self._block[len(batch) :], self.n_draws + len(batch)
            yield batch

    def leave(self, n_rows: int) -> None:
        """Put back the last rows of the latest batch, which the baseline had no need to look at."""
        self.n_draws -= n_rows
        self._block = self._whole[len(self._whole) - len(self._block) - n_rows :]

    def buy(self, batch: Draws) -> Signs:
        """Pay for the labels of these rows. Each is flipped at the rate of the noise."""
        if len(batch) > self.n_labels_left:
            raise _StoppedError("label_budget")
        self.n_labels += len(batch)
        if not self.trial["true_noise"]:
            return batch.hidden
        rows = enumerate(batch.hidden.tolist(), batch.start)
        return np.array([self._noise.apply(label, row) for row, label in rows], np.int8)

    def judge(self, hypothesis: Hypothesis) -> None:
        """Be the oracle: measure the true error, and end the run if it is small enough."""
        exact = _exact_error(self._problem, hypothesis)
        self.error, self._stderr = self._sample_error(hypothesis) if exact is None else (exact, 0.0)
        self._check_time()  # or the error may not have been measured in full
        if self.error <= self.epsilon:
            raise _StoppedError("oracle")

    def result(self, reason: StopReason | None = None) -> Result:
        measured = {"error": self.error, "error_stderr": self._stderr}
        return Result(reason is not None, reason, self.n_labels, self.n_draws, (), **measured)  # type: ignore[arg-type]

    def _check_time(self) -> None:
        if time.thread_time() > self.deadline:
            raise _StoppedError("label_budget")

    def _next_block(self) -> Draws:
        if self._progress is not None:
            self._progress(self.result())
        X1, X2, y = next(self._blocks)
        self._whole = Draws((as_rows(X1, "X1"), as_rows(X2, "X2")), y, self.n_draws)
        return self._whole

    def _sample_error(self, hypothesis: Hypothesis) -> tuple[float, float]:
        n_wrong = n_seen = 0
        n_rows = min(math.ceil(_N_MISTAKES / self.epsilon), _MAX_TEST_ROWS)
        for X1, _, y in self._problem._blocks(stream_key(self.trial["seed"], ERROR), n_rows):
            n_wrong += int(np.count_nonzero(hypothesis.predict(as_rows(X1, "X1")) != y))
            n_seen += len(y)
            plainly_above = n_wrong - 4 * math.sqrt(n_wrong) > self.epsilon * n_seen
            if plainly_above or time.thread_time() > self.deadline:
                break
        return n_wrong / n_seen, math.sqrt(n_wrong + 0.5) / n_seen


def _exact_error(problem: Any, hypothesis: Hypothesis) -> float | None:
    """Return view 1's error where it has a formula: that of a pair whose view 2 is never wrong."""
    match problem:
        case problems.Halfspaces() if hypothesis.normal is not None and hypothesis.normal.any():
            return Wedge(problem._sphere, hypothesis.normal).mass
        case problems.UnequalViews():
            second = replace(hypothesis, normal=problem.targets[1])
        case problems.Intervals() | problems.Thresholds() | problems.Blocks():
            second = replace(hypothesis, edges=np.ravel(problem.target))
        case problems.Boolean():
            second = Hypothesis(problem._target.predict, formula=problem._target)
        case problems.Finite():
            second = Hypothesis(lambda _: problem.target)
        case problems.Paired():
            second = Hypothesis(lambda rows: np.zeros(len(rows), np.int8))
        case _:
            return None
    error = problem._error(hypothesis, second)
    return None if error is None else error[0]
