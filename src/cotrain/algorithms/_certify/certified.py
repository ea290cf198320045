"""The base of the algorithms that test a pair of hypotheses, and end with a certificate.

A pair that passes its test is not certified yet. First `certificate._promise` tries to refute the
promise that the test rests on, and this class carries rows and labels between it and the algorithm.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from cotrain._data.checks import as_count, as_flag, as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows
from cotrain._data.types import Array, Floats, Integers, Label
from cotrain.certificate._promise import UNUSABLE, PromiseCheck, Reading
from cotrain.protocol import Model
from cotrain.protocol._results import Progress, Promise
from cotrain.storage import Unsaved, stored

#: The least product of epsilon and independence. Below it, counts of rows outgrow 64 bits.
MIN_RATE = 1e-15

_ONE_CLASS = (
    "{}. That is right if the other class is very rare. But a file that is sorted by class begins "
    "in the same way, and then the certificate is void: shuffle the rows, and start again"
)


class Pair(Protocol):
    """A hypothesis for each view. It does not change: learning makes a new pair."""

    def classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        """Say which rows are positive, or raise `BadRowError`."""

    def count_disagreements(self, rows1: Rows, rows2: Rows) -> int: ...

    def hypotheses(self) -> tuple[Hypothesis, Hypothesis]: ...

    def sides(self, rows1: Rows, rows2: Rows) -> Integers:
        """Return each row's class number, or `DISPUTED`. The first unusable row has `UNUSABLE`."""

    def sureness(self, rows1: Rows, rows2: Rows) -> list[Floats]:
        """Say how sure each view is of each usable row, or return no lists if it cannot."""


class Test(Protocol):
    """The counts that lead to a certificate. It changes only by rebinding its attributes."""

    @property
    def noise(self) -> float: ...

    @property
    def route(self) -> str | None: ...

    @property
    def progress(self) -> Progress: ...

    def void(self) -> None:
        """Begin the test again, since a question was skipped."""


@stored("Certified", base=True, annotated=True)
class CertifiedModel(Model):
    """A binary model: the terms of a certificate, a pair, and the test that the pair is under.

    A subclass sets `_pair` and `_certificate`, writes its algorithm in `_advance` and `_on_answer`,
    and ends with `_test_passed` or `_give_up`. While `_check.is_running` it hands its rows to
    `_advance_check` and its answers to `_survives_check`.
    """

    _epsilon: float
    _independence: float
    _delta: float
    _seed: int
    _pair: Pair
    _certificate: Test
    _cause: str | None
    _check_promise: bool | None
    _check: PromiseCheck
    _promise: Promise | None
    # What a simulation knows, for as long as it lasts.
    _knows_independence: Unsaved[bool] = False
    _knows_draws: Unsaved[bool] = False

    def __init__(
        self,
        *,
        epsilon: float,
        independence: float,
        delta: float,
        classes: Iterable[Label],
        max_labels: int | None,
        max_draws: int | None,
        seed: int,
        check_promise: bool | None,
        noise: float = 0.0,
    ) -> None:
        super().__init__(classes, max_labels, max_draws)
        self._epsilon = as_real("epsilon", epsilon, "(0, 0.5)")
        self._independence = as_real("independence", independence, "(0, 1]")
        self._delta = as_real("delta", delta, "(0, 1)")
        self._seed, self._cause = as_count("seed", seed), None
        if self._epsilon * self._independence < MIN_RATE:
            raise ValueError(
                f"epsilon times independence must be at least {MIN_RATE}, "
                f"got {self._epsilon * self._independence:.3g}"
            )
        if len(self._classes) != 2:
            raise ValueError(
                f"classes must be two values, the negative one first, got {self._classes}; "
                "BudgetedCoTraining takes more"
            )
        if check_promise is not None:
            check_promise = as_flag("check_promise", check_promise)
        self._check_promise, self._promise = check_promise, None
        noise = as_real("noise", noise, "[0, 0.5)")
        self._check = PromiseCheck(self._epsilon, self._independence, noise)
        self._set_budgets(max_labels, max_draws)

    @property
    def epsilon(self) -> float:
        """The error to certify."""
        return self._epsilon

    @property
    def independence(self) -> float:
        """The promise that the certificate rests on."""
        return self._independence

    @property
    def delta(self) -> float:
        """The chance allowed for a false certificate."""
        return self._delta

    @property
    def noise(self) -> float:
        """The bound on flipped labels that the certificate rests on."""
        return self._certificate.noise

    @property
    def check_promise(self) -> bool | None:
        """Whether the promise is checked. None means unless a simulation knows it to be kept."""
        return self._check_promise

    def extend(self, max_labels: int | None = None, max_draws: int | None = None) -> None:
        """Raise the budgets, so that a run which one of them stopped can go on.

        Both are totals from the start of the run, and None leaves one as it is. To remove a budget,
        assign None to ``model.max_labels`` or ``model.max_draws``. Go on with the rows that follow
        those consumed: in the same chunk, from ``start=model.result.n_draws``.

        Examples
        --------
        >>> from cotrain import Reduction, learners, problems, simulate
        >>> model = Reduction(learners.Perceptron(), epsilon=0.01, independence=1, max_labels=5)
        >>> problem = problems.Halfspaces(dim=8, margin=0.1)
        >>> simulate(model, problem).stop_reason
        'label_budget'
        >>> model.extend(max_labels=1000)
        >>> simulate(model, problem).stop_reason
        'certified'
        """
        with self._lock:
            labels = _raised("max_labels", self._max_labels, max_labels)
            draws = _raised("max_draws", self._max_draws, max_draws)
            if self._verdict in ("promise_broken", "not_realizable"):
                raise ValueError(f"no budget stopped this run, so it cannot go on: {self._cause}")
            budgets = (
                ("max_labels", labels, len(self._history)),
                ("max_draws", draws, self._n_draws),
            )
            for name, budget, n_spent in budgets:
                if self._verdict is None and budget is not None and budget <= n_spent:
                    raise ValueError(f"{name} is used up, so raise it above {n_spent:,}")
            self._set_budgets(labels, draws)

    def _set_budgets(self, max_labels: int | None, max_draws: int | None) -> None:
        if max_labels is not None:
            max_labels = as_count("max_labels", max_labels, len(self._history) + len(self._pending))
        if max_draws is not None:
            max_draws = as_count("max_draws", max_draws, self._n_draws)
        if self._check.noise and max_labels is None and max_draws is None:
            raise ValueError(
                f"with noise={self._check.noise} a run needs a budget, since on a very rare class "
                "it might never end: set max_labels or max_draws"
            )
        self._max_labels, self._max_draws = max_labels, max_draws

    # How a run ends: the pair passes its test, and then the check of the promise.

    def _test_passed(self) -> None:
        if self._check_promise is False:
            self._verdict, self._promise = "certified", "trusted"
        elif self._knows_independence:
            self._verdict, self._promise = "certified", "known"
        else:
            doubts_views = self._certificate.route != "probe"  # whose labels need no promise
            self._check.begin(doubts_draws=not self._knows_draws, doubts_views=doubts_views)
            self._heed_check()

    def _on_chunk(self, rows1: Rows, rows2: Rows, start: int) -> None:
        if self._check.step == "draws":
            self._all_or_nothing(self._compare_rows, rows1, rows2, start)
        if not start and self._check.has_seen(rows1, rows2) and self._stop_reason() is None:
            self._all_or_nothing(self._refuse_repeat)

    def _on_rows(self, rows1: Rows, rows2: Rows, start: int, stop: int) -> None:
        if self._check_promise is not False and not self._knows_draws and not self._verdict:
            self._check.note_rows(rows1, rows2, start, stop, self._n_draws)
            if self._check.step == "draws":
                self._compare_rows(rows1, rows2, stop)

    def _refuse_repeat(self) -> None:
        self._check.refuse_repeat()
        self._heed_check()

    def _compare_rows(self, rows1: Rows, rows2: Rows, start: int) -> None:
        # Rows that the caller passed over are no part of the stream.
        first = max(0, start - self._position)
        self._check.compare_rows(rows1[first:], rows2[first:], start - first, self._pair.sides)
        self._last_question_at = self._n_draws - self._check.n_rows  # so they come in one window
        self._heed_check()

    def _advance_check(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        """Do as `_advance`, for the check."""
        n_rows = self._check.n_rows_wanted()
        sides = self._pair.sides(rows1[:n_rows], rows2[:n_rows])
        if sides[0] == UNUSABLE:
            self._pair.classify(rows1[:1], rows2[:1])  # which raises, and says why
        if len(unusable := np.flatnonzero(sides == UNUSABLE)):
            sides = sides[: unusable[0]]
        rows1, rows2 = rows1[: len(sides)], rows2[: len(sides)]
        sureness = self._pair.sureness(rows1, rows2) if self._check.step == "views" else []
        outcome = self._check.advance(rows1, rows2, Reading.of(sides, *sureness))
        self._heed_check()
        return outcome

    def _survives_check(self, is_right: bool) -> bool:
        """Count a label that the check asked for. If the pair fails, teach it and begin again."""
        survives = self._check.survives(is_right)
        self._heed_check()
        return survives

    def _heed_check(self) -> None:
        if self._check.step == "passed":
            self._verdict, self._promise = "certified", "checked"
            if self._certificate.route == "probe" and not self._knows_draws:
                self._cause = _ONE_CLASS.format(self._describe_imbalance())
        elif self._check.step == "broken":
            self._verdict, self._promise = "promise_broken", "broken"
            self._cause = self._check.cause

    def _describe_imbalance(self) -> str:
        first, *others = {record.label for record in self._history}
        if others:
            return "the last test saw hardly any rows of one class"
        return f"the test saw only one class, {first!r}"

    def _give_up(self, cause: object) -> None:
        if self._verdict is None:  # the label that broke the promise may also fit no hypothesis
            self._verdict, self._cause = "not_realizable", str(cause) or "a learner fits no labels"

    # For a simulation that knows the law of its rows. It counts agreeing rows here in bulk, and
    # feeds the row that ends them as any other. That row may change the pair without a question.

    @contextmanager
    def knowing(self, independence: float | None, *, draws: bool) -> Iterator[None]:
        """Take as known the independence of the stream, and whether its rows are true draws.

        :meta private:
        """
        is_kept = independence is not None and independence >= self._independence
        try:
            self._knows_independence = is_kept and self._check_promise is None
            self._knows_draws = draws or self._knows_independence
            yield
        finally:
            self._knows_independence = self._knows_draws = False

    def why_not_skippable(self) -> str | None:
        """Say why the model must see every row, if it must.

        :meta private:
        """
        return f"{type(self).__name__} looks at every row"

    def n_rows_skippable(self) -> int:
        """Return how many agreeing rows may be counted unseen now. At 0, feed real rows.

        :meta private:
        """
        n_rows = self._n_agreements_wanted()
        return n_rows if self._max_draws is None else min(n_rows, self._max_draws - self._n_draws)

    def n_rows_agreed(self) -> int:
        """Return how many it has counted so far.

        :meta private:
        """
        return self._certificate.progress.n_done

    def ignores_rows(self) -> bool:
        """Say whether those rows may be counted whatever they hold.

        :meta private:
        """
        return False

    def count_skipped(self, n_rows: int, n_positive: int) -> None:
        """Count so many agreeing rows, no more than are skippable, and those predicted positive.

        :meta private:
        """
        self._all_or_nothing(self._count_agreed, n_rows, n_positive)

    def _count_agreed(self, n_rows: int, n_positive: int) -> None:
        if n_rows:
            self._extend_streak(n_rows, n_positive)
            self._n_draws += n_rows

    def _n_agreements_wanted(self) -> int:
        """Return how many rows on which the views agree the test could count now."""
        return 0

    def _extend_streak(self, n_rows: int, n_positive: int) -> None:
        """Count no more of them than that, whether they were scanned or skipped."""

    # What `Model` asks for.

    def view_hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        return self._pair.hypotheses()

    def _classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        return self._pair.classify(rows1, rows2)

    def _count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        return self._pair.count_disagreements(rows1, rows2)

    def _may_have_rounds(self) -> bool:
        progress = self._certificate.progress  # most probes end within a few labels
        return progress.phase in ("streak", "window", "sign", "check") or progress.n_done >= 4

    def _on_skip(self, id: int) -> None:
        self._certificate.void()  # a caller might skip just the rows that the pair gets wrong
        self._check.cancel()

    def _changing_parts(self) -> tuple[object, ...]:
        return self, self._certificate, self._check

    def _settings(self) -> dict[str, Any]:
        terms = {"epsilon": self._epsilon, "independence": self._independence, "delta": self._delta}
        check = {} if self._check_promise is None else {"check_promise": self._check_promise}
        return terms | check | super()._settings()

    def _report(self) -> dict[str, Any]:
        certificate, check = self._certificate, self._check
        progress = certificate.progress
        if check.is_running:
            progress = Progress(progress.test, "promise", *check.counts)
        return {
            "epsilon": self._epsilon,
            "delta": self._delta,
            "independence": self._independence,
            "noise": certificate.noise,
            "route": certificate.route if self._verdict == "certified" else None,
            "progress": progress,
            "cause": self._cause,
            "promise": self._promise,
            "independence_at_most": check.independence_at_most,
        }


def _raised(name: str, budget: int | None, new_budget: int | None) -> int | None:
    return budget if new_budget is None else as_count(name, new_budget, budget or 0)
