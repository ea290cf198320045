"""Algorithm 1: the reduction from active co-training to online learning.

`cotrain.certificate` says how long each step lasts, and why that is enough.

    repeat:
        1. draw rows while the views agree
        2. at a disagreement: buy its label, teach both learners, and begin again
        3. after a long streak, buy fresh labels: a few if both classes were predicted, else many
           at a mistake: teach both learners, and begin again
           if there is none: return the pair
"""

from collections.abc import Iterable
from typing import Any, cast

from cotrain._data.rows import Rows
from cotrain._data.types import Label
from cotrain.algorithms._certify.pair import Example, LearnerPair
from cotrain.algorithms._certify.query_rule import QueryRule, count_unwanted
from cotrain.algorithms._certify.streak_model import StreakModel
from cotrain.learners._base import NotRealizableError, OnlineLearner
from cotrain.protocol import AnswerReport
from cotrain.storage import Field, stored


@stored(
    "Reduction",
    deferred="_deferred",
    query_rule=Field("_query_rule", default=None),
)
class Reduction(StreakModel):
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
        least this fraction as often as if the views were independent. It is your promise; the
        algorithm cannot check it.
    delta : float in (0, 1)
        The chance allowed for a false certificate.
    noise : float in [0, 0.5)
        Your bound on the chance that a label is flipped, each independently of the others. Above
        0 it needs a budget, and a learner that survives wrong labels: one whose own ``noise`` is
        above 0, such as ``learners.BayesianHalfspace(noise)``.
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

    # Labelled rows that the test survived. They wait for its end, since a learner that saw them
    # might move.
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
        noise: float = 0.0,
        n_checks: int = 0,
        query_rule: QueryRule | None = None,
        classes: Iterable[Label] = (-1, 1),
        max_labels: int | None = None,
        max_draws: int | None = None,
        seed: int = 0,
    ) -> None:
        if not (query_rule is None or callable(query_rule)):
            raise TypeError(f"query_rule must be a function or None, got {query_rule!r}")
        super().__init__(
            LearnerPair.adopt(learner, learner2),
            epsilon=epsilon,
            independence=independence,
            delta=delta,
            noise=noise,
            n_checks=n_checks,
            classes=classes,
            max_labels=max_labels,
            max_draws=max_draws,
            seed=seed,
        )
        self._deferred, self._query_rule = [], query_rule

    @property
    def query_rule(self) -> QueryRule | None:
        """The rule for when to ask, if it is not the paper's."""
        return cast("QueryRule | None", self._query_rule)

    def _advance(self, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        if n_wanted := self._n_agreements_wanted():
            if self._query_rule is not None:
                return self._follow_rule(self._query_rule, rows1[:n_wanted], rows2[:n_wanted])
            # Step 1.
            if n_agreed := self._count_streak(rows1, rows2, n_wanted):
                return n_agreed, False
            # Step 2.
            return 1, self._ask_unless_implied(self._learners.examine(rows1, rows2))
        if self._learners.wants_unlabeled():
            return self._give_unlabeled(rows1, rows2), False
        # Step 3.
        self._asked = self._learners.examine(rows1, rows2)
        return 1, True

    def _on_answer(self, id: int, answer: int) -> AnswerReport:
        assert self._asked is not None
        certificate, label = self._certificate, 2 * answer - 1
        example, (sign1, sign2) = self._asked.labelled(label), self._asked.signs
        reason: str = certificate.phase
        if reason == "streak":
            reason = "rule" if sign1 == sign2 else "disagreement"
        report = AnswerReport(reason, sign1 != label, sign2 != label)
        if certificate.survives(label, both_right := sign1 == sign2 == label):
            is_useful = self._learners.has_use_for(example)
            if certificate.count_label(label, both_right):
                self._verdict, self._deferred = "certified", []
            elif is_useful:
                # Not `append`: Ctrl-C lands at a call, and a label told again would count twice.
                self._deferred += [example]
        else:
            self._teach(example)
        return report

    def _teach(self, example: Example) -> None:
        """Teach both learners, or neither, and begin the test of the new pair."""
        try:
            learners = self._learners.taught([*self._deferred, example])
        except NotRealizableError as error:
            self._give_up(error)
        else:
            self._certificate.fail(example.label)
            self._learners, self._deferred = learners, []

    # Not in the paper.

    def _ask_unless_implied(self, example: Example) -> bool:
        """Ask about a disagreement, or take its label free if the earlier ones force it."""
        if label := self._learners.implied_label(example):
            self._teach(example.labelled(label))
        else:
            self._asked = example
        return not label

    def _has_query_rule(self) -> bool:
        return self._query_rule is not None

    def _follow_rule(self, rule: QueryRule, rows1: Rows, rows2: Rows) -> tuple[int, bool]:
        """Take steps 1 and 2 with a user's rule. It picks the labels; the test sees every row."""
        n_agreed, _ = self._learners.scan(rows1, rows2)
        if not n_agreed:
            example = self._learners.examine(rows1, rows2)
            if not count_unwanted(rule, self.learners, rows1[:1], rows2[:1]):
                return 1, self._ask_unless_implied(example)
            self._certificate.restart()
            return 1, False
        n_rows = count_unwanted(rule, self.learners, rows1[:n_agreed], rows2[:n_agreed])
        if asks := n_rows < n_agreed:
            self._asked = self._learners.examine(rows1[n_rows:], rows2[n_rows:])
        if n_rows:
            self._count_streak(rows1, rows2, n_rows)
        return n_rows + asks, asks

    def _settings(self) -> dict[str, Any]:
        rule = self._query_rule
        return super()._settings() | ({} if rule is None else {"query_rule": rule})

    def _restore(self) -> None:
        super()._restore()
        if not (self._query_rule is None or callable(self._query_rule)):
            raise ValueError("its query rule is no function")
        self._check_examples(self._deferred, labels=(-1, 1))
