"""Algorithms 2 and 4: co-training a union of k intervals.

    1. label an initial sample, and take the hulls of its runs of positives
    repeat:
        2. count the disagreements (the paper's COUNT_U) in a window of n rows (COUNT_T)
        3. if their share is independence * epsilon / 8 or more:
               buy the label of the next one, teach both views, and begin again
           otherwise check the pair with fresh labels, as Algorithm 1 does, and return it

Each view is a `learners.Intervals("hull")`, which keeps its labels and takes the hulls again after
each. That one rule builds the first hypothesis and gives all the paper's updates: a positive
extends an interval or begins one, and a negative splits one. A `Window` holds the counts of step 2.
"""

import math
from collections.abc import Iterable
from typing import Any

from cotrain._data.checks import as_count, as_real
from cotrain._data.rows import Rows
from cotrain._data.types import Label
from cotrain.algorithms._certify.reduction import Reduction
from cotrain.algorithms._certify.rounds import play
from cotrain.certificate._window import Window
from cotrain.kernels._plans import Plan, Source
from cotrain.learners._intervals import Intervals
from cotrain.protocol._active_learner import AnswerReport
from cotrain.protocol._results import Progress
from cotrain.storage import stored

MAX_INITIAL_LABELS = 100_000


@stored("IntervalCoTraining", annotated=True)
class IntervalCoTraining(Reduction):
    """Co-train unions of ``k`` intervals with the structure of the paper's Algorithms 2 and 4.

    It labels an initial sample and takes the hulls of its runs of positives. Then it counts
    disagreements over a window of rows, and if there are too many, asks about the next one.
    ``Reduction(learners.Intervals())`` gives the same guarantee with fewer labels and hundreds of
    times fewer rows: prefer it, unless you study the paper.

    Parameters
    ----------
    k : int
        The most intervals in either view. Labels that need more give ``"not_realizable"``.
    minority_rate : float in (0, 0.5]
        The paper's alpha, the share of the rarer class. The initial sample has
        ``8 * k / minority_rate`` labels, at most 100,000. The certificate does not rest on it.
    epsilon, independence, delta, classes, max_labels, max_draws, seed, check_promise
        As for `Reduction`.

    Examples
    --------
    >>> from cotrain import IntervalCoTraining, problems, simulate
    >>> model = IntervalCoTraining(2, 0.3, epsilon=0.01, independence=1)
    >>> result = simulate(model, problems.Intervals(k=2))
    >>> result.stop_reason, result.history[53].reason, result.error < 0.01
    ('certified', 'sample', True)
    """

    __module__ = "cotrain"

    _certificate: Window
    _n_initial: int

    def __init__(
        self,
        k: int,
        minority_rate: float,
        *,
        epsilon: float,
        independence: float,
        delta: float = 0.05,
        classes: Iterable[Label] = (-1, 1),
        max_labels: int | None = None,
        max_draws: int | None = None,
        seed: int = 0,
        check_promise: bool | None = None,
    ) -> None:
        k = as_count("k", k, 1, MAX_INITIAL_LABELS)
        n_initial = 8 * k / as_real("minority_rate", minority_rate, "(0, 0.5]")
        if n_initial > MAX_INITIAL_LABELS:
            raise ValueError(
                f"the initial sample of 8 k / minority_rate = {n_initial:,.0f} labels is above the "
                f"limit of {MAX_INITIAL_LABELS:,}; Reduction(learners.Intervals()) needs none"
            )
        super().__init__(
            Intervals("hull", max_intervals=k),
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            check_promise=check_promise,
            seed=seed,
        )
        self._certificate = Window(self._epsilon, self._delta, self._independence)
        self._n_initial = math.ceil(n_initial)

    @property
    def _is_sampling(self) -> bool:
        return len(self._history) < self._n_initial

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        # Step 1: label the initial sample.
        if self._is_sampling:
            self._asked = self._pair.examine(rows1, rows2)
            return 1, True

        # Step 2: count the disagreements in a window.
        if self._certificate.is_open:
            n_lacking = self._n_agreements_wanted()
            n_rows, n_positive, n_disagreed = self._pair.tally(rows1[:n_lacking], rows2[:n_lacking])
            if n_rows:
                self._certificate.count_rows(n_rows, n_positive, n_disagreed)
                return n_rows, False

        # Step 3 is Algorithm 1's. After a failed window it asks about the next disagreement. After
        # a passed one the paper returns, but a thin sample can leave both views constant, so labels
        # check the pair.
        return super()._advance(rows1, rows2)

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        if not self._is_sampling:
            return super()._on_answer(id, answer)
        assert self._asked is not None
        example = self._asked.labelled(2 * answer - 1)
        self._teach(example)  # step 1: each view takes its hulls again
        self._certificate.restart_as_first()
        return AnswerReport("sample", *example.mistakes)

    # The same steps in bulk, where the labels are at hand.

    def _play_rounds(self, source: Source) -> int | None:
        certificate = self._certificate
        if self._is_sampling:
            return self._play_sample(source)
        if not certificate.n_agreements_lacking:
            return super()._play_rounds(source)
        # A window of real rows is one long scan already.
        is_new = certificate.is_open and not (certificate.n_done or certificate.n_disagreed)
        return self._play_disagreements(source, "window") if is_new and source.law else None

    def _play_sample(self, source: Source) -> int:
        rounds = play(self._pair, source, Plan("sample", self._n_initial - len(self._history)))
        if rounds.n_rounds:
            for label in set(rounds.answers[:, 1].tolist()):
                self._certificate.fail(label)
            self._certificate.restart_as_first()
            self._pair = rounds.pair
            self._count_rounds(rounds.n_rows, rounds.answers, "sample")
        return rounds.n_rounds

    # The rest of the protocol.

    def ignores_rows(self) -> bool:
        return self._certificate.is_open and self._certificate.has_failed

    def _report(self) -> dict[str, Any]:
        report = super()._report()
        if self._is_sampling:
            test = self._certificate.test
            report["progress"] = Progress(test, "sample", len(self._history), self._n_initial)
        elif report["route"] == "streak":
            report["route"] = "window"
        return report

    def _n_agreements_wanted(self) -> int:
        return 0 if self._is_sampling else super()._n_agreements_wanted()
