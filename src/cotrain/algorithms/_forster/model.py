"""Algorithms 5 and 6: co-training of halfspaces that have no margin."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from cotrain._asker import Lesson
from cotrain._checks import as_real
from cotrain._hypothesis import Hypothesis
from cotrain._plain import stored
from cotrain._rows import Rows
from cotrain._types import Array, Floats, Label
from cotrain.algorithms._certified import MIN_RATE, Certified
from cotrain.algorithms._forster.ledger import Ledger
from cotrain.algorithms._forster.rules import DecisionList, Rule
from cotrain.algorithms._forster.steps import dense, refuse_bad_rows, usable
from cotrain.algorithms._forster.transform import MAX_FEATURES, forster_transform
from cotrain.learners._base import NotRealizableError

#: Independent rows all but never give one round with no rule. So many in a row end the run.
_MAX_IDLE_ROUNDS = 10


@stored("ForsterCoTraining")
class ForsterCoTraining(Certified):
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
        the alpha of Theorem 4.3. It is your promise, like ``independence``.
    epsilon, independence, delta, classes, max_labels, max_draws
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

    _symmetry: float
    _ledger: Ledger
    _rules: DecisionList  # those that have passed, then the one on test, if any
    _referee: DecisionList  # view 2's one rule, from the first sample on
    _sample: list[tuple[Floats, Floats]]  # this round's uncovered rows, in pieces
    _examples: tuple[Floats, Floats]  # the rows that were bought, each times its label
    _asked: tuple[Floats, Floats] | None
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
    ) -> None:
        self._symmetry = symmetry
        super().__init__(
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            seed=seed,
        )
        self._ledger = Ledger(self._epsilon, self._delta, self._independence, self._symmetry)
        self._rules = self._referee = DecisionList(())
        self._sample, self._asked, self._n_idle_rounds = [], None, 0
        self._examples = np.empty((0, 0)), np.empty((0, 0))

    @property
    def symmetry(self) -> float:
        """The promise about view 1 that the certificate rests on."""
        return self._symmetry

    @property
    def n_rules(self) -> int:
        """How many rules have passed their test."""
        with self._lock:
            return len(self._rules) - (self._ledger.phase != "sample")

    def _start(self, width1: int, width2: int) -> None:
        if (width := max(width1, width2)) > MAX_FEATURES:
            raise ValueError(
                f"ForsterCoTraining takes at most {MAX_FEATURES} features in a view, got "
                f"{width:,}; use Reduction with AnalyticCenter, or reduce the dimension"
            )
        self._examples = np.empty((0, width1)), np.empty((0, width2))
        self._begin_round()

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        X1, X2 = dense(rows1[: self._rules.step]), dense(rows2[: self._rules.step])
        match self._ledger.phase:
            case "sample":
                return self._draw_sample(X1, X2), False
            case "streak":
                return self._seek_violation(X1, X2)
            case "measure":
                return self._measure_region(X1, X2), False
            case "sign":
                return self._seek_region(X1, X2)

    # Algorithm 5: a round for each rule of the list.

    def _begin_round(self) -> None:
        self._sample = []
        self._ledger.begin_round(self._sample_size())

    def _draw_sample(self, X1: Array, X2: Array) -> int:
        """Steps 2 and 4: draw uncovered rows, or stop because they have become rare."""
        ledger, n_wanted = self._ledger, self._sample_size() - self._ledger.n_found
        X1, X2 = usable(X1[: ledger.n_lacking], X2[: ledger.n_lacking])
        found = self._rules.uncovered(X1)[:n_wanted]
        piece = X1[found].astype(np.float64), X2[found].astype(np.float64)
        if len(found) < n_wanted:
            self._sample += [piece] if len(found) else []
            ledger.count(len(X1), len(found))
            if not ledger.n_lacking:
                self._verdict = "certified"
            return len(X1)

        n_rows = int(found[-1]) + 1
        sample1, sample2 = map(np.concatenate, zip(*self._sample, piece, strict=True))
        try:
            # The paper transforms view 2 in each round too, which costs 1 / epsilon times the rows.
            referee = self._referee.last if self._referee else _blank_rule(sample2)
            rules = self._rules.then(_blank_rule(sample1))
            coverage = self._train(rules, referee, self._examples, sample1)
        except NotRealizableError:
            self._verdict = "not_realizable"
            return n_rows
        self._sample = [(sample1, sample2)]
        ledger.count(n_rows, n_wanted)
        ledger.begin_test(coverage)
        return n_rows

    def _sample_size(self) -> int:
        width1, width2 = (examples.shape[1] for examples in self._examples)
        return max(200, 50 * width1, 0 if self._referee else 50 * width2)

    # Algorithm 6: train the round's rule until it passes a test.

    def _train(
        self, rules: DecisionList, referee: Rule, examples: tuple[Floats, Floats], sample: Floats
    ) -> float:
        """Replay all labels in both views, and return the share of the sample that is covered."""
        # The paper starts each round with no labels, which costs five times as many.
        rule, referee = rules.last.taught(examples[0]), referee.taught(examples[1])
        alone = DecisionList((rule,))
        sample = sample[: alone.step]
        n_covered = len(alone.region(sample))
        self._rules, self._referee = rules.without_last().then(rule), DecisionList((referee,))
        return max(n_covered, 1) / len(sample)

    def _seek_violation(self, X1: Array, X2: Array) -> tuple[int, bool]:
        """Step 2: draw until both views are confident, of different signs."""
        ledger = self._ledger
        n_rows, n_judged = self._rules.scan(X1, self._referee, X2, ledger.n_lacking)
        if not n_rows:
            return self._ask(*usable(X1[:1], X2[:1]), index=0)
        ledger.count(n_judged)
        if not ledger.n_lacking:
            ledger.begin_measure()
        return n_rows, False

    def _measure_region(self, X1: Array, X2: Array) -> int:
        """Bound the mass of the rule's region from below, which says how many signs to check."""
        ledger = self._ledger
        X1, _ = usable(X1[: ledger.n_lacking], X2[: ledger.n_lacking])
        ledger.count(len(X1), len(self._rules.region(X1)))
        if not ledger.n_lacking and not ledger.begin_sign():
            # The sample was unlike the stream, so the rule is dropped.
            self._rules = self._rules.without_last()
            self._n_idle_rounds += 1
            self._begin_round()
            if self._n_idle_rounds >= _MAX_IDLE_ROUNDS:
                self._verdict = "not_realizable"
        return len(X1)

    def _seek_region(self, X1: Array, X2: Array) -> tuple[int, bool]:
        """Draw a row whose label checks the rule's sign: two negated views never disagree."""
        X1, X2 = usable(X1, X2)
        found = self._rules.region(X1)
        return self._ask(X1, X2, index=int(found[0])) if len(found) else (len(X1), False)

    def _ask(self, X1: Array, X2: Array, index: int) -> tuple[int, bool]:
        self._asked = X1[[index]].astype(np.float64), X2[[index]].astype(np.float64)
        return index + 1, True

    def _teach(self, id: int, answer: int) -> Lesson:
        assert self._asked is not None
        (x1, x2), label, ledger = self._asked, 2 * answer - 1, self._ledger
        wrong1 = self._rules.signs(x1).item() != label
        wrong2 = self._referee.signs(x2).item() != label
        lesson = Lesson("sign" if ledger.phase == "sign" else "disagreement", wrong1, wrong2)
        old1, old2 = self._examples
        examples = np.vstack([old1, label * x1]), np.vstack([old2, label * x2])
        if ledger.phase == "sign" and not wrong1:
            ledger.count(1)
            if not ledger.n_lacking:  # the rule stays in the list
                ledger.spend()
                self._n_idle_rounds = 0
                self._begin_round()
        else:
            try:
                sample, _ = self._sample[0]
                ledger.begin_test(self._train(self._rules, self._referee.last, examples, sample))
            except NotRealizableError:
                self._verdict = "not_realizable"
        self._examples, self._asked = examples, None
        return lesson

    def _forget(self, id: int) -> None:
        # A caller might skip just the rows that the rule gets wrong.
        self._ledger.begin_test(self._ledger.coverage)
        self._asked = None

    # The rest of the protocol.

    def _classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        refuse_bad_rows(rows1, rows2)
        if rows1 is None:
            assert rows2 is not None
            return self._referee.predict(rows2)
        return self._rules.predict(rows1)

    def _hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        # The paper's output is the list alone, so view 2 abstains from the error.
        abstaining = Hypothesis(lambda rows: np.zeros(len(rows), np.int8))
        return Hypothesis(partial(self._signs, 1)), abstaining

    def _report(self) -> dict[str, Any]:
        route = "coverage" if self._verdict == "certified" else None
        return super()._report() | {"route": route, "progress": self._ledger.progress}

    def _check_terms(self) -> None:
        super()._check_terms()
        self._symmetry = as_real("symmetry", self._symmetry, "(0, 1]")
        if (rate := self._epsilon * self._independence * self._symmetry) < MIN_RATE:
            raise ValueError(
                f"epsilon times independence times symmetry must be at least {MIN_RATE}, "
                f"got {rate:.3g}"
            )

    def _restore(self) -> None:
        super()._restore()
        widths = [examples.shape[-1] for examples in self._examples]
        pairs = [self._examples, *self._sample, *filter(None, [self._asked])]
        is_testing = self._ledger.phase != "sample"
        if not (
            all([rows.shape[1:] for rows in pair] == [(w,) for w in widths] for pair in pairs)
            and widths == ([view.width for view in self._columns] if self._columns else [0, 0])
            and self._rules.fits(widths[0])
            and self._referee.fits(widths[1])
            and len(self._pending) <= (is_testing and self._asked is not None)
            and (
                self._rules and len(self._referee) == len(self._sample) == 1
                if is_testing
                else self._ledger.n_found < self._sample_size()
            )
            and (self._ledger.n_lacking or self._verdict)
        ):
            raise ValueError("its rules, its rows and its counts do not fit each other")


def _blank_rule(sample: Floats) -> Rule:
    # No rule covers an empty row, so a mass of them would keep the rounds going for ever.
    if np.count_nonzero(sample.any(axis=1)) < len(sample) / 10:
        raise NotRealizableError("an empty row lies on every halfspace's boundary")
    return Rule(forster_transform(sample))
