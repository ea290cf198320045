"""Algorithms 5 and 6: co-training of halfspaces that have no margin.

Each step is a phase, and a method below. `ledger` says how long each lasts, and why that is enough.

    repeat:
        sample   rows of view 1 that no rule covers; if they are rare, go to the check
                 transform them, and train a new rule on the labels so far
        streak   draw until the rule and the referee, view 2, are confident of different signs
                 on such a violation: buy the label, train both, and begin the streak again
        recruit  if the referee abstains too often: give it one more rule, and begin again
        measure  the region of which the rule is the first to be confident
        sign     buy a few labels there; on a mistake train both, and begin again
        append the rule to the list
    check        try to refute the promise; at a mistake drop the rules, or else return the list
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from cotrain._data.checks import as_real
from cotrain._data.rows import Rows, dense, finite_prefix
from cotrain._data.types import Array, Floats, Label
from cotrain.algorithms._certify.certified import MIN_RATE, CertifiedModel
from cotrain.algorithms._certify.forster.ledger import Ledger
from cotrain.algorithms._certify.forster.rules import Rule, RuleList, RulePair
from cotrain.algorithms._certify.forster.transform import MAX_FEATURES, forster_transform
from cotrain.learners._base import NotRealizableError
from cotrain.protocol._active_learner import AnswerReport
from cotrain.storage import stored

_Pair: TypeAlias = tuple[Floats, Floats]

#: Independent rows all but never give one round with no rule. So many in a row end the run.
_MAX_IDLE_ROUNDS = 10


@stored("ForsterCoTraining", annotated=True)
class ForsterCoTraining(CertifiedModel):
    """Learn a halfspace through the origin from few labels, with no margin (Algorithms 5 and 6).

    Each round spreads the rows of view 1 that are not yet covered by a Forster transform. A good
    share of them is then far from any halfspace, so a perceptron soon gets those right, with view 2
    as its referee. The rounds make a decision list. With probability ``1 - delta``, a certified
    list is wrong on at most ``epsilon`` of the rows.

    The list reads view 1 alone. ``predict(None, X2)`` is the referee's guess, and has no guarantee.
    Each view may have up to 512 features.

    Parameters
    ----------
    symmetry : float in (0, 1]
        In view 1, the density at any row is at least this fraction of the density at its negation:
        the alpha of Theorem 4.3. It is your promise, like ``independence``. Features that are never
        negative break it. A run that sees it plainly broken ends with ``"not_realizable"``.
    epsilon, independence, delta, classes, max_labels, max_draws, check_promise
        As in `Reduction`.
    seed : int
        Has no effect: the algorithm draws no random numbers.

    Examples
    --------
    >>> from cotrain import ForsterCoTraining, problems, simulate
    >>> model = ForsterCoTraining(epsilon=0.05, independence=1)
    >>> result = simulate(model, problems.HardHalfspaces("tiny-margins", dim=5))
    >>> result.stop_reason, result.n_labels < 60, result.error < 0.05
    ('certified', True, True)
    """

    __module__ = "cotrain"

    _symmetry: float
    _pair: RulePair
    _certificate: Ledger
    _pieces: list[Floats]  # the sample that is being drawn, of either view
    _sample: Floats  # the one behind the rule on test
    _examples: _Pair  # the rows that were bought, each times its label
    _asked: _Pair | None
    _n_idle_rounds: int

    def __init__(
        self,
        symmetry: float = 1.0,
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
        super().__init__(
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            check_promise=check_promise,
            seed=seed,
        )
        self._symmetry = as_real("symmetry", symmetry, "(0, 1]")
        if (rate := self._epsilon * self._independence * self._symmetry) < MIN_RATE:
            raise ValueError(
                f"epsilon times independence times symmetry must be at least {MIN_RATE}, "
                f"got {rate:.3g}"
            )
        self._certificate = Ledger(self._epsilon, self._delta, self._independence, self._symmetry)
        self._pair = RulePair(RuleList(()), RuleList(()))
        self._pieces, self._asked, self._n_idle_rounds = [], None, 0
        self._sample = np.empty((0, 0))
        self._examples = self._sample, self._sample

    @property
    def symmetry(self) -> float:
        """The promise about view 1 that the certificate rests on."""
        return self._symmetry

    @property
    def n_rules(self) -> int:
        """How many rules have passed their test."""
        with self._lock:
            return len(self._pair.rules) - (self._certificate.phase != "sample")

    def _start(self, width1: int, width2: int) -> None:
        if (width := max(width1, width2)) > MAX_FEATURES:
            raise ValueError(
                f"ForsterCoTraining takes at most {MAX_FEATURES} features in a view, got "
                f"{width:,}; use Reduction with AnalyticCenter, or reduce the dimension"
            )
        self._examples = np.empty((0, width1)), np.empty((0, width2))
        self._begin_round()

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        step = min(self._pair.rules.step, self._pair.referee.step)
        X1, X2 = dense(rows1[:step]), dense(rows2[:step])
        if self._check.is_running:
            n_rows, asks = self._advance_check(X1, X2)
            return self._ask(X1, X2, index=n_rows - 1) if asks else (n_rows, False)
        match self._certificate.phase:
            case "sample":
                return self._draw_sample(X1, X2), False
            case "recruit":
                return self._recruit(X1, X2), False
            case "streak":
                return self._seek_violation(X1, X2)
            case "measure":
                return self._measure_region(X1, X2), False
            case "sign":
                return self._seek_region(X1, X2)

    # Algorithm 5: a round for each rule of the list.

    def _begin_round(self) -> None:
        self._pieces, self._sample = [], self._examples[0][:0]
        self._certificate.begin_round(_sample_size(self._examples[0]))

    def _draw_sample(self, X1: Array, X2: Array) -> int:
        """Steps 2 and 4: transform a sample of uncovered rows, or stop because they are rare."""
        ledger, n_wanted = self._certificate, _sample_size(X1) - self._certificate.n_found
        X1, _ = finite_prefix(X1[: ledger.n_lacking], X2[: ledger.n_lacking])
        n_rows, piece = self._pair.rules.take_uncovered(X1, n_wanted)
        if len(piece) < n_wanted:
            self._keep(piece)
            ledger.count(n_rows, len(piece))
            if not ledger.n_lacking:
                self._test_passed()
            return n_rows
        with self._unless_refuted():
            sample = np.concatenate([*self._pieces, piece])
            rules = self._pair.rules.then(_blank_rule(sample))
            coverage = self._train(rules, self._pair.referee, self._examples, sample)
            ledger.count(n_rows, n_wanted)
            ledger.begin_test(coverage)
            if not self._pair.referee:
                ledger.begin_recruit(_sample_size(X2))
        return n_rows

    def _recruit(self, X1: Array, X2: Array) -> int:
        """Step 2 for view 2: transform a sample of the rows that the referee does not judge."""
        # The paper does this in each round, given view 1, which costs 1 / epsilon times the rows.
        ledger = self._certificate
        n_rows, piece = self._pair.referee.take_uncovered(
            finite_prefix(X1, X2)[1], ledger.n_lacking
        )
        if len(piece) < ledger.n_lacking:
            self._keep(piece)
            ledger.count(len(piece))
            return n_rows
        with self._unless_refuted():
            referee = self._pair.referee.then(_blank_rule(np.concatenate([*self._pieces, piece])))
            ledger.begin_test(self._train(self._pair.rules, referee, self._examples, self._sample))
        return n_rows

    def _keep(self, piece: Floats) -> None:
        if len(piece):
            self._pieces = [*self._pieces, piece]

    # Algorithm 6: train the round's rule until it passes a test.

    def _train(self, rules: RuleList, referee: RuleList, examples: _Pair, sample: Floats) -> float:
        """Replay all labels in both views, and return the share of the sample that is covered."""
        # The paper starts each round with no labels, and so buys several times as many.
        rule = rules.last.taught(examples[0])
        referee = RuleList(tuple(judge.taught(examples[1]) for judge in referee.rules))
        coverage = RuleList((rule,)).coverage(sample)
        self._pair = RulePair(rules.without_last().then(rule), referee)
        self._pieces, self._sample = [], sample
        return coverage

    def _seek_violation(self, X1: Array, X2: Array) -> tuple[int, bool]:
        """Step 2: draw until both views are confident, of different signs."""
        ledger = self._certificate
        most = min(ledger.n_lacking, ledger.n_unjudged_left)
        n_rows, n_judged = self._pair.rules.scan(X1[:most], self._pair.referee, X2[:most])
        if not n_rows:
            return self._ask(*finite_prefix(X1[:1], X2[:1]), index=0)
        ledger.count(n_judged, n_rows - n_judged)
        if not ledger.n_unjudged_left:
            # The paper's referee may judge one class alone, and miss errors in the other.
            ledger.begin_recruit(_sample_size(X2))
        elif not ledger.n_lacking:
            ledger.begin_measure()
        return n_rows, False

    def _measure_region(self, X1: Array, X2: Array) -> int:
        """Bound the mass of the rule's region from below, which says how many signs to check."""
        ledger = self._certificate
        X1, _ = finite_prefix(X1[: ledger.n_lacking], X2[: ledger.n_lacking])
        signs = self._pair.rules.region_signs(X1)
        ledger.count(len(X1), int(np.count_nonzero(signs)), int(np.count_nonzero(signs > 0)))
        if ledger.n_lacking:
            return len(X1)
        if ledger.refutes(self._symmetry):
            # Rows that are never negative, say. A rule that calls all of them alike would pass.
            self._give_up("view 1 plainly breaks the promise of symmetry")
        elif not ledger.begin_sign():
            # The sample was unlike the stream, so the rule is dropped.
            self._pair = RulePair(self._pair.rules.without_last(), self._pair.referee)
            self._n_idle_rounds += 1
            self._begin_round()
            if self._n_idle_rounds >= _MAX_IDLE_ROUNDS:
                self._give_up(
                    "rule after rule covered almost no later rows, as if the stream drifts"
                )
        return len(X1)

    def _seek_region(self, X1: Array, X2: Array) -> tuple[int, bool]:
        """Draw a row whose label checks the rule's sign: two negated views never disagree."""
        X1, X2 = finite_prefix(X1, X2)
        found = np.flatnonzero(self._pair.rules.region_signs(X1))
        return self._ask(X1, X2, index=int(found[0])) if len(found) else (len(X1), False)

    def _ask(self, X1: Array, X2: Array, index: int) -> tuple[int, bool]:
        self._asked = X1[[index]].astype(np.float64), X2[[index]].astype(np.float64)
        return index + 1, True

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        assert self._asked is not None
        (x1, x2), label, ledger = self._asked, 2 * answer - 1, self._certificate
        wrong1 = self._pair.rules.signs(x1).item() != label
        wrong2 = self._pair.referee.signs(x2).item() != label
        reason = "sign" if ledger.phase == "sign" else "disagreement"
        old1, old2 = self._examples
        examples = np.vstack([old1, label * x1]), np.vstack([old2, label * x2])
        if self._check.is_running:
            reason = "promise"
            if not self._survives_check(not wrong1) and not self._verdict:
                self._drop_rules()
        elif ledger.phase == "sign" and not wrong1:
            ledger.count(1)
            if not ledger.n_lacking:  # the rule stays in the list
                ledger.spend()
                self._n_idle_rounds = 0
                self._begin_round()
        else:
            with self._unless_refuted():
                ledger.begin_test(
                    self._train(self._pair.rules, self._pair.referee, examples, self._sample)
                )
        self._examples, self._asked = examples, None
        return AnswerReport(reason, wrong1, wrong2)

    def _drop_rules(self) -> None:
        """Begin the list again, since a rule that has passed cannot be taught. Labels are kept."""
        self._pair = RulePair(RuleList(()), self._pair.referee)
        self._certificate.refund()
        self._begin_round()

    # The rest of the protocol.

    def _on_skip(self, id: int) -> None:
        if self._check.is_running:  # no rule is on test, so the last sample is what is drawn again
            self._check.cancel()
            self._begin_round()
        else:
            super()._on_skip(id)

    @contextmanager
    def _unless_refuted(self) -> Iterator[None]:
        try:
            yield
        except NotRealizableError as error:
            self._give_up(error)

    def _report(self) -> dict[str, Any]:
        return super()._report() | {"symmetry": self._symmetry}

    def _settings(self) -> dict[str, Any]:
        return {"symmetry": self._symmetry} | super()._settings()


def _sample_size(rows: Array) -> int:
    return max(200, 50 * int(rows.shape[1]))


def _blank_rule(sample: Floats) -> Rule:
    # No rule covers an empty row, so a mass of them would keep the rounds going for ever.
    if np.count_nonzero(sample.any(axis=1)) < len(sample) / 10:
        raise NotRealizableError("an empty row lies on every halfspace's boundary")
    return Rule(forster_transform(sample))
