"""Self-taught co-training, which is not in the paper.

Both views of a row share its label, so a disagreement is evidence even when nobody labels it: one
view is wrong, and probably the less sure. Labels only break the symmetry at the start, check the
sign at the end, and rescue a run that has gone astray. Every label is held. To *restart* is to
reset both beliefs, and step on each held label in order.

    1. start     buy labels until both classes are seen and 8 are held; restart
    repeat:
    2. teach     draw rows, and at each disagreement take a free step
    3. stall     if disagreements grow no rarer: restart, and buy as many of them as labels are held
    4. constant  after a long streak of one class: probe, and collapse at a mistake
    5. sign      after a balanced streak: collapse if the held labels find the split unrelated
                 buy a few labels; if they fail, negate the pair the first time, collapse the second
                 try to refute the promise; collapse at a mistake, and if it stands return the pair
    6. collapse  buy a sample of fresh labels, each time twice as large; go on as after a stall
    7. from the third collapse on, step each view on its own, and buy every disagreement
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

from cotrain._data.rows import Rows
from cotrain._data.types import Label
from cotrain.algorithms._certify.belief_pair import BeliefPair
from cotrain.algorithms._certify.certified import CertifiedModel
from cotrain.algorithms._certify.pair import Example
from cotrain.algorithms._certify.rounds import Rounds, confirm, examples_of, play
from cotrain.algorithms._certify.streak_test import streak_test
from cotrain.certificate._streak import FIRST_SAMPLE, Certificate
from cotrain.kernels._plans import Plan, Source
from cotrain.learners._bayesian import BayesianHalfspace
from cotrain.protocol import AnswerReport
from cotrain.storage import stored

#: An epoch is this many free steps for each feature of the wider view.
_STEPS_PER_FEATURE = 32
#: An epoch that takes less than this many times the rows of the one before is a stall.
_LEAST_GROWTH = 1.2
_MAX_COLLAPSES = 3


@stored("SelfTaughtCoTraining", annotated=True)
class SelfTaughtCoTraining(CertifiedModel):
    """Certify a halfspace from a dozen labels, by learning from disagreements without buying them.

    The certificate is that of `Reduction`, but it leans much harder on your promise of
    independence: it finds any split on which the views agree, and a dozen labels cannot tell that
    from the target. So leave ``check_promise`` on unless you are sure.

    Views must be dense, with at most 1,024 features. It asks nothing of the first 4,096 rows.

    Parameters
    ----------
    epsilon : float in [1e-7, 0.5)
        The error to certify.
    noise : float in [0, 0.5)
        Your bound on the chance that a label is flipped, each independently of the others. Above
        0 it needs ``max_labels`` or ``max_draws``.
    n_checks : int
        Fresh labels that must bear the pair out before it is certified, on top of the test. They
        need no promise: a pair with error e passes them with probability ``(1 - e)**n_checks``.
        Under noise they tolerate the flips that ``noise`` explains, so far more are needed.
    fit_intercept : bool
        Learn a constant term too. Without it, both halfspaces pass through the origin.
    independence, delta, classes, max_labels, max_draws, check_promise
        As for `Reduction`.
    seed : int
        Has no effect: the algorithm draws no random numbers.

    Examples
    --------
    >>> from cotrain import SelfTaughtCoTraining, problems, simulate
    >>> model = SelfTaughtCoTraining(epsilon=1e-3, independence=1)
    >>> result = simulate(model, problems.Halfspaces(dim=32))
    >>> result.stop_reason, result.n_labels < 15, result.n_free_steps > 1000, result.error < 1e-3
    ('certified', True, True, True)
    """

    __module__ = "cotrain"

    _pair: BeliefPair
    _certificate: Certificate
    _asked: Example | None  # the row of the open question
    _held: list[Example]
    _n_free_steps: int
    _n_to_buy: int  # disagreements, before the free steps go on
    _was_negated: bool  # since the last restart
    _epoch_steps: int  # that this epoch lacks
    _epoch_start: int  # the rows drawn before it
    _last_epoch_rows: int  # 0 if it is the first

    def __init__(
        self,
        *,
        epsilon: float,
        independence: float,
        delta: float = 0.05,
        noise: float = 0.0,
        n_checks: int = 0,
        fit_intercept: bool = False,
        classes: Iterable[Label] = (-1, 1),
        max_labels: int | None = None,
        max_draws: int | None = None,
        seed: int = 0,
        check_promise: bool | None = None,
    ) -> None:
        super().__init__(
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            check_promise=check_promise,
            noise=noise,
            seed=seed,
        )
        self._pair = BeliefPair.adopt(BayesianHalfspace(noise, fit_intercept=fit_intercept), None)
        self._certificate = streak_test(
            self._pair,
            self._epsilon,
            self._delta,
            self._independence,
            noise=self._check.noise,
            n_checks=n_checks,
        )
        self._asked, self._held = None, []
        self._n_free_steps, self._n_to_buy, self._was_negated = 0, 0, False
        self._epoch_steps = self._epoch_start = self._last_epoch_rows = 0

    @property
    def learners(self) -> tuple[Any, Any]:
        """Copies of the two learners as they are now."""
        with self._lock:
            return deepcopy(self._pair.as_given())

    # The loop: `Model` calls `_advance` with the next rows, and `_on_answer` with each label.

    def _start(self, width1: int, width2: int) -> None:
        self._pair = self._pair.started(width1, width2, self._seed)

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        if self._pair.wants_unlabeled():  # for the priors; these rows count towards no test
            self._pair, n_rows, _ = self._pair.with_unlabeled(rows1, rows2)
            return n_rows, False

        if n_lacking := self._certificate.n_agreements_lacking:
            # Step 2: draw rows, and at a disagreement take a free step.
            n_agreed, n_positive = self._pair.scan(rows1[:n_lacking], rows2[:n_lacking])
            if n_agreed:
                self._extend_streak(n_agreed, n_positive)
                return n_agreed, False
            is_free = self._is_self_teaching and not self._n_to_buy
            if is_free and (n_rows := self._teach_freely(rows1, rows2)):
                return n_rows, False

        # Every other step buys a label: of this row, or of one that the check picks.
        n_rows, asks = self._advance_check(rows1, rows2) if self._check.is_running else (1, True)
        if asks:
            self._asked = self._pair.examine(rows1[n_rows - 1 :], rows2[n_rows - 1 :])
        return n_rows, asks

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        assert self._asked is not None
        certificate, example = self._certificate, self._asked.labelled(2 * answer - 1)
        reason: str = "disagreement" if certificate.phase == "streak" else certificate.phase
        self._append_undoably(self._held, example)
        if self._check.is_running:
            reason = "promise"
            if not self._survives_check(example.both_right):
                self._on_failure(example, "probe" if certificate.phase == "probe" else reason)
        elif not certificate.survives(example.label, example.both_right):
            self._on_failure(example, certificate.phase)
        elif certificate.count_label(example.label, example.both_right):
            self._test_passed()
        return AnswerReport(reason, *example.mistakes)

    def _on_failure(self, example: Example, phase: str) -> None:
        """Go on from a label that ends a test or a sample."""
        certificate = self._certificate
        n_bought = certificate.n_done + 1
        is_starting = not all(certificate.classes_seen)
        certificate.fail(example.label)
        match phase:
            case "probe" if is_starting and all(certificate.classes_seen):  # step 1: both are seen
                self._buy_sample(FIRST_SAMPLE - len(self._held))
            case "probe" if is_starting:  # step 1: a class is still missing
                self._step([example])
            case "sample":  # the end of step 1 or 6
                self._end_sample()
            case "streak":  # a disagreement that step 3, 6 or 7 bought
                self._step([example])
                self._n_to_buy = max(0, self._n_to_buy - 1)
                self._begin_epoch(self._n_draws)
            case "probe" if self._is_self_teaching:  # step 4
                self._collapse(n_bought)
            case "sign" if not self._was_negated:  # step 5, the first time
                self._pair, self._was_negated = self._pair.negated(), True
                self._begin_epoch(self._n_draws)
            case "probe":  # step 7
                self._step([example])
            case "check" | "promise" if not self._is_self_teaching:  # step 7
                self._restart(n_to_buy=0)
            case _:  # step 5: the sign again, or a check
                self._collapse()

    # The steps, in order.

    def _buy_sample(self, n_labels: int) -> None:
        """Step 1, which step 6 repeats."""
        if n_labels > 0:
            self._certificate.begin_sample(n_labels)
        else:
            self._end_sample()

    def _end_sample(self) -> None:
        self._restart(n_to_buy=len(self._held) if self._certificate.n_collapses else 0)

    def _teach_freely(self, rows1: Rows, rows2: Rows) -> int:
        """Step 2, from a disagreement on. Return the rows consumed: 0 at an unusable one."""
        source = Source(self._position, len(rows1), rows1=rows1, rows2=rows2)
        rounds = self._take_free_steps(source)
        return rounds.n_rows + rounds.n_agreed

    def _take_free_steps(self, source: Source) -> Rounds[BeliefPair]:
        """Step at each disagreement, until the epoch or a streak ends. The caller counts rows."""
        plan = Plan("free", self._epoch_steps, self._certificate.streak_terms())
        rounds = play(self._pair, source, plan)
        if rounds.n_rounds:
            self._pair = rounds.pair
            self._n_free_steps += rounds.n_rounds
            self._epoch_steps -= rounds.n_rounds
            self._certificate.restart(rounds.n_rounds)
            if not self._epoch_steps:
                self._end_epoch(self._n_draws + rounds.n_rows)
        if rounds.n_agreed:
            self._extend_streak(rounds.n_agreed, rounds.n_positive)
        return rounds

    def _begin_epoch(self, n_draws: int, last_epoch_rows: int = 0) -> None:
        assert self._columns is not None
        self._epoch_steps = _STEPS_PER_FEATURE * max(view.width for view in self._columns)
        self._epoch_start, self._last_epoch_rows = n_draws, last_epoch_rows

    def _end_epoch(self, n_draws: int) -> None:
        """Step 3: restart if disagreements have grown no rarer."""
        n_epoch_rows = n_draws - self._epoch_start
        if n_epoch_rows < _LEAST_GROWTH * self._last_epoch_rows:
            self._restart(n_to_buy=len(self._held))
            self._certificate.restart()
        else:
            self._begin_epoch(n_draws, n_epoch_rows)

    def _extend_streak(self, n_rows: int, n_positive: int) -> None:
        """Count agreements. At the streak's end, the certificate turns to step 4 or step 5."""
        certificate = self._certificate
        certificate.count_agreements(n_rows, n_positive)
        # The views may share a feature, and agree on that.
        is_due = certificate.phase == "sign" and self._is_self_teaching and not certificate.noise
        if is_due and 0.1 < self._pair.share_right(self._held) < 0.9:
            self._collapse()

    def _collapse(self, n_bought: int = 0) -> None:
        """Step 6. Fresh labels that were just bought are part of the sample."""
        self._buy_sample(self._certificate.count_collapse() - n_bought)

    @property
    def _is_self_teaching(self) -> bool:
        """Whether step 7 has yet to begin."""
        return self._certificate.n_collapses < _MAX_COLLAPSES

    def _restart(self, n_to_buy: int) -> None:
        self._pair = self._pair.reset()
        self._step(self._held)
        self._n_to_buy, self._was_negated = n_to_buy, False
        self._begin_epoch(self._n_draws)

    def _step(self, examples: Sequence[Example]) -> None:
        if self._is_self_teaching:
            self._pair = self._pair.taught_together(examples)
        else:
            self._pair = self._pair.taught(examples, self._undo_log)

    # The same steps in bulk, in a simulation or where the labels are at hand.

    def _play_rounds(self, source: Source) -> int | None:
        if self._pair.wants_unlabeled():
            return None
        if source.law and self._is_self_teaching and not self._n_to_buy:
            rounds = self._take_free_steps(source)
            self._count_rounds(rounds.n_rows, rounds.answers, "free")
            return rounds.n_rounds
        rounds = confirm(self._pair, source, self._certificate, ends=self._knows_draws)
        self._count_rounds(rounds.n_rows, rounds.answers, self._certificate.phase)
        self._append_undoably(self._held, *examples_of(rounds, source))
        if rounds.n_rounds and self._certificate.count_confirmed(rounds.n_rounds):
            self._test_passed()
        return rounds.n_rounds

    # The rest of the protocol.

    def why_not_skippable(self) -> str | None:
        return None

    def _n_agreements_wanted(self) -> int:
        return 0 if self._pair.wants_unlabeled() else self._certificate.n_agreements_lacking

    def _report(self) -> dict[str, Any]:
        return super()._report() | {"n_free_steps": self._n_free_steps}

    def _settings(self) -> dict[str, Any]:
        n_checks, intercept = self._certificate.n_checks, self._pair.first.fit_intercept
        options = {"noise": self.noise, "n_checks": n_checks, "fit_intercept": intercept}
        return super()._settings() | {name: value for name, value in options.items() if value}
