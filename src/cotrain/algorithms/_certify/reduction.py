"""Algorithm 1: the reduction from active co-training to online learning.

    repeat:
        1. draw rows while the views agree, until the streak has the paper's n rows
        2. at a disagreement: buy its label, teach both learners, and begin again
        3. after a full streak, buy fresh labels: a few if both classes were predicted, else many
           at a mistake: teach both learners, and begin again
        4. try to refute the promise of independence; a mistake there counts as in step 3
           if it stands: return the pair

The paper's pseudocode returns at once if both classes were predicted. The few labels are from its
proof, and rule out the negated target. Step 4 is not in the paper, which trusts the promise.

`Model` runs the loop: it calls `_advance` with the next rows, and `_on_answer` with each label. The
counts are in a `Certificate`: its `streak_length` is the paper's n, and its `count_agreements`
tests at the end of a streak whether both classes were predicted often enough.
"""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, Literal, cast

from cotrain._data.rows import BadRowError, Rows
from cotrain._data.types import Label
from cotrain.algorithms._certify.certified import CertifiedModel
from cotrain.algorithms._certify.pair import Example, LearnerPair
from cotrain.algorithms._certify.query_rule import QueryRule, count_unwanted
from cotrain.algorithms._certify.rounds import confirm, examples_of, play
from cotrain.algorithms._certify.streak_test import noise_of, streak_test
from cotrain.certificate._streak import Certificate
from cotrain.kernels._plans import Plan, Source
from cotrain.learners._base import NotRealizableError, OnlineLearner
from cotrain.protocol import AnswerReport
from cotrain.storage import stored


@stored("Reduction", annotated=True)
class Reduction(CertifiedModel):
    """Co-train two online learners, and stop when their error is certified (Algorithm 1).

    A label is bought where the views disagree, so each one exposes a mistake, and learners with a
    mistake bound need few. A long run of agreements and a few more labels give the certificate:
    with probability ``1 - delta``, Pr(either view is wrong) is at most ``epsilon``.

    Parameters
    ----------
    learner : learner
        One from `cotrain.learners`, or any object with ``predict(X)`` and ``update(x, y)`` on
        -1 and +1. It is copied, and may be trained already.
    learner2 : learner, optional
        The learner of view 2. By default another copy of ``learner``.
    epsilon : float in (0, 0.5)
        The error to certify.
    independence : float in (0, 1]
        The paper's lambda: given the class, any two events, one in each view, occur together at
        least this fraction as often as if the views were independent. It is your promise: the
        algorithm tries to refute it, but cannot prove it.
    delta : float in (0, 1)
        The chance allowed for a false certificate.
    noise : float in [0, 0.5), optional
        Your bound on the chance that a label is flipped, each independently of the others. By
        default it is the learner's own ``noise``, or 0. Above 0 it needs a budget, and a learner
        that survives wrong labels, such as ``learners.BayesianHalfspace(noise)``.
    n_checks : int
        Fresh labels that must bear the pair out before it is certified, on top of the test. They
        need no promise: a pair with error e passes them with probability ``(1 - e)**n_checks``.
    query_rule : callable, optional
        ``query_rule(learners, X1, X2)`` says, with True or False for each row, which labels to buy
        in place of those where the views disagree. The certificate holds as long as its answer for
        a row does not depend on later rows. It rules out ``save`` and ``skip_ahead``.
    classes : pair
        The names of the negative and the positive class.
    max_labels, max_draws : int, optional
        Stop without a certificate after this many answers, or rows.
    seed : int
        For learners that draw random numbers.
    check_promise : bool, optional
        Before certifying, look for evidence that the views depend on each other or that the rows
        are sorted or repeated, and stop with ``"promise_broken"`` if there is any. It takes
        5,000 to 8,000 rows and 5 to 11 labels, more under noise. By default it does so unless
        `simulate` knows that its problem keeps the promise.

    Examples
    --------
    >>> from cotrain import Reduction, learners, problems
    >>> X1, X2, y = problems.Halfspaces(dim=8, margin=0.1).sample(100_000, seed=0)
    >>> model = Reduction(learners.Perceptron(), epsilon=0.001, independence=1)
    >>> result = model.learn(X1, X2, y)
    >>> result.stop_reason, result.n_labels < 100
    ('certified', True)
    """

    __module__ = "cotrain"

    _pair: LearnerPair
    _certificate: Certificate
    _asked: Example | None  # the row of the open question
    # Labelled rows that the test survived. The paper deletes them, but some learners gain from
    # them. They wait for the test's end, since a learner that saw them might move.
    _deferred: list[Example]
    _query_rule: Any

    def __init__(
        self,
        learner: OnlineLearner,
        learner2: OnlineLearner | None = None,
        *,
        epsilon: float,
        independence: float,
        delta: float = 0.05,
        noise: float | None = None,
        n_checks: int = 0,
        query_rule: QueryRule | None = None,
        classes: Iterable[Label] = (-1, 1),
        max_labels: int | None = None,
        max_draws: int | None = None,
        seed: int = 0,
        check_promise: bool | None = None,
    ) -> None:
        if not (query_rule is None or callable(query_rule)):
            raise TypeError(f"query_rule must be a function or None, got {query_rule!r}")
        pair = LearnerPair.adopt(learner, learner2)
        super().__init__(
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            check_promise=check_promise,
            noise=noise_of(pair) if noise is None else noise,
            seed=seed,
        )
        self._pair = pair
        self._certificate = streak_test(
            self._pair,
            self._epsilon,
            self._delta,
            self._independence,
            noise=self._check.noise,
            n_checks=n_checks,
        )
        self._asked, self._deferred, self._query_rule = None, [], query_rule

    @property
    def learners(self) -> tuple[Any, Any]:
        """Copies of the two learners as they are now."""
        with self._lock:
            return deepcopy(self._pair.as_given())

    @property
    def query_rule(self) -> QueryRule | None:
        """The rule for when to ask, if it is not the paper's."""
        return cast("QueryRule | None", self._query_rule)

    # The algorithm.

    def _start(self, width1: int, width2: int) -> None:
        self._pair = self._pair.started(width1, width2, self._seed)

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        """Consume some rows. Return how many, and whether to buy the label of the last."""
        if self._pair.wants_unlabeled():
            return self._warm_up(rows1, rows2), False

        if n_lacking := self._certificate.n_agreements_lacking:
            if n_lacking < len(rows1):
                rows1, rows2 = rows1[:n_lacking], rows2[:n_lacking]
            if self._query_rule is not None:
                return self._follow_rule(self._query_rule, rows1, rows2)

            # Step 1: draw rows while the views agree.
            n_agreed, n_positive = self._pair.scan(rows1, rows2)
            if n_agreed:
                self._extend_streak(n_agreed, n_positive)
            if n_agreed == len(rows1):
                return n_agreed, False

            # Step 2: buy the label of a disagreement.
            try:
                example = self._pair.examine(rows1, rows2, n_agreed)
            except BadRowError:
                if n_agreed:  # these stay consumed, and the next call refuses the row
                    return n_agreed, False
                raise
            return n_agreed + 1, self._ask_unless_implied(example)

        # Step 3: buy the label of a fresh row. The certificate has counted the classes that the
        # streak predicted, and so knows how many it needs.
        if not self._check.is_running:
            self._asked = self._pair.examine(rows1, rows2)
            return 1, True

        # Step 4: the check of the promise reads rows, and may pick one to ask about.
        n_rows, asks = self._advance_check(rows1, rows2)
        if asks:
            self._asked = self._pair.examine(rows1, rows2, n_rows - 1)
        return n_rows, asks

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        assert self._asked is not None
        certificate, example = self._certificate, self._asked.labelled(2 * answer - 1)
        report = AnswerReport(self._why_asked(example), *example.mistakes)
        if self._check.is_running:  # step 4
            survives = self._survives_check(example.both_right)
        else:  # step 2, where one view is always wrong, or step 3
            survives = certificate.survives(example.label, example.both_right)
            if survives and certificate.count_label(example.label, example.both_right):
                self._test_passed()  # step 3 found no mistake, so go on to step 4
        if not survives:
            self._teach(example)  # a mistake, in step 2, 3 or 4
        elif self._verdict:  # the run ends, and `predict` is the pair that it returns
            self._deferred = []
        elif self._pair.has_use_for(example):
            self._append_undoably(self._deferred, example)
        return report

    def _teach(self, example: Example) -> None:
        """Teach both learners, and begin again with the test of the new pair."""
        try:
            self._pair = self._pair.taught([*self._deferred, example], self._undo_log)
        except NotRealizableError as error:
            self._give_up(error)
        else:
            self._deferred = []
            self._certificate.fail(example.label)

    # The same steps in bulk, where the labels are at hand.

    def _play_rounds(self, source: Source) -> int | None:
        if self._query_rule is not None or self._pair.wants_unlabeled():
            return 0
        if self._certificate.n_agreements_lacking:
            return self._play_disagreements(source, "ask")
        if self._opens_on_mistakes():
            return self._play_opening(source)
        # Step 3. The check of the draws must have seen the last row before the test ends.
        rounds = confirm(self._pair, source, self._certificate, ends=self._knows_draws)
        self._count_rounds(rounds.n_rows, rounds.answers, self._certificate.phase)
        if rounds.n_rounds and self._certificate.count_confirmed(rounds.n_rounds):
            self._test_passed()
        if self._verdict:
            self._deferred = []
        elif self._pair.learns_from_every_label:
            self._append_undoably(self._deferred, *examples_of(rounds, source))
        return rounds.n_rounds

    def _may_have_rounds(self) -> bool:
        return self._opens_on_mistakes() or super()._may_have_rounds()

    def _opens_on_mistakes(self) -> bool:
        """Say whether a class is yet to be seen, by learners that a right label does not move."""
        certificate = self._certificate
        is_opening = certificate.phase == "probe" and not all(certificate.classes_seen)
        return is_opening and not (self._pair.learns_from_every_label or self._check.is_running)

    def _play_opening(self, source: Source) -> int:
        """Step 3, until both classes are seen. The last label of a test is left to `_on_answer`."""
        certificate = self._certificate
        negative, positive = certificate.classes_seen
        n_labels = certificate.n_needed - certificate.n_done - 1
        rounds = play(self._pair, source, Plan("open", n_labels, only_label=positive - negative))
        for _, label, sign1, sign2 in rounds.answers.tolist():
            if certificate.survives(label, both_right := sign1 == sign2 == label):
                certificate.count_label(label, both_right)
            else:
                certificate.fail(label)
        self._pair = rounds.pair
        self._count_rounds(rounds.n_rows, rounds.answers, "probe")
        return rounds.n_rounds

    def _play_disagreements(self, source: Source, kind: Literal["ask", "window"]) -> int | None:
        """Steps 1 and 2, over and over."""
        if self._deferred:
            return None
        rounds = play(self._pair, source, Plan(kind, streak=self._certificate.streak_terms()))
        if rounds.n_rounds:
            self._pair = rounds.pair
            self._certificate.restart(rounds.n_rounds)
            self._count_rounds(rounds.n_rows, rounds.answers, "disagreement")
        self._count_agreed(rounds.n_agreed, rounds.n_positive)
        return rounds.n_rounds

    # Not in the paper.

    def _warm_up(self, rows1: Rows, rows2: Rows) -> int:
        """Hand unlabeled rows to the learners that want some. They count towards no test."""
        self._pair, n_rows, refusal = self._pair.with_unlabeled(rows1, rows2)
        if refusal:
            self._give_up(refusal)
        return n_rows

    def _ask_unless_implied(self, example: Example) -> bool:
        """Ask about a disagreement, or take its label free if the earlier ones force it."""
        if label := self._pair.implied_label(example):
            self._teach(example.labelled(label))
        else:
            self._asked = example
        return not label

    def _follow_rule(self, rule: QueryRule, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        """Take steps 1 and 2 with a user's rule. It picks the labels; the test sees every row."""
        n_agreed, _ = self._pair.scan(rows1, rows2)
        if not n_agreed:
            example = self._pair.examine(rows1, rows2)
            if not count_unwanted(rule, self.learners, rows1[:1], rows2[:1]):
                return 1, self._ask_unless_implied(example)
            self._certificate.restart()
            return 1, False
        n_rows = count_unwanted(rule, self.learners, rows1[:n_agreed], rows2[:n_agreed])
        if n_rows:
            self._extend_streak(*self._pair.scan(rows1[:n_rows], rows2[:n_rows]))
        if asks := n_rows < n_agreed:
            self._asked = self._pair.examine(rows1, rows2, n_rows)
        return n_rows + asks, asks

    # The rest of the protocol.

    def why_not_skippable(self) -> str | None:
        return None if self._query_rule is None else "a query_rule looks at every row"

    def _n_agreements_wanted(self) -> int:
        return 0 if self._pair.wants_unlabeled() else self._certificate.n_agreements_lacking

    def _extend_streak(self, n_rows: int, n_positive: int) -> None:
        self._certificate.count_agreements(n_rows, n_positive)

    def _why_asked(self, example: Example) -> str:
        if self._check.is_running:
            return "promise"
        if self._certificate.phase != "streak":
            return self._certificate.phase
        return "rule" if example.signs[0] == example.signs[1] else "disagreement"

    def _settings(self) -> dict[str, Any]:
        n_checks, rule = self._certificate.n_checks, self._query_rule
        options = {"noise": self.noise, "n_checks": n_checks, "query_rule": rule}
        given = {name: value for name, value in options.items() if value}
        return self._pair.settings() | super()._settings() | given
