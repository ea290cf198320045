"""The stopping rule. It sees only counts, so it holds whatever the learners do.

Test number j may pass a pair whose error is above epsilon with probability at most 2 exp(-L),
where L = ln(2 j (j + 1) / delta). Over all tests that sums to delta. A test has two routes.

*Streak.* The views agree on so many rows in a row that, given the promised independence, the pair
is within epsilon of the target, of its negation, or of a constant. Seeing each class predicted
often enough rules out the constants, and a few labels, the *sign* phase, rule out the negation.
The caller may ask for more labels after those, the *check* phase.

*Probe.* Failing the balance, and until both classes have been seen, labels are bought until so
many in a row were right that the error is below epsilon with no promise at all.

Between two tests an algorithm may buy a *sample*: fresh labels that only train the learners.
"""

import math
from typing import Literal, TypeAlias

from cotrain.protocol._results import Progress, assemble
from cotrain.storage import stored

Phase: TypeAlias = Literal["streak", "sign", "check", "probe", "sample"]

#: The labels in the first sample. Each collapse buys twice as many as the one before.
FIRST_SAMPLE = 8


@stored("Certificate", annotated=True)
class Certificate:
    """The current test. The pair of hypotheses must not change without a `restart`."""

    epsilon: float
    delta: float
    independence: float
    n_checks: int
    test: int
    phase: Phase
    n_done: int
    n_needed: int
    n_positive: int
    n_collapses: int
    classes_seen: list[bool]

    def __init__(
        self, epsilon: float, delta: float, independence: float, n_checks: int = 0
    ) -> None:
        self.epsilon, self.delta, self.independence = epsilon, delta, independence
        self.n_checks, self.n_collapses, self.classes_seen = n_checks, 0, [False, False]
        self.test = 0
        self.restart()

    @property
    def noise(self) -> float:
        """The most often that a label may be flipped."""
        return 0.0

    @property
    def route(self) -> str | None:
        """Name the route by which the test passed, if it has."""
        if self.n_done < self.n_needed:
            return None
        return "probe" if self.phase == "probe" else "streak"

    @property
    def progress(self) -> Progress:
        return assemble(
            Progress,
            {
                "test": self.test,
                "phase": self.phase,
                "n_done": self.n_done,
                "n_needed": self.n_needed,
            },
        )

    @property
    def n_agreements_lacking(self) -> int:
        """How many more rows the streak needs. It is 0 in the phases that buy labels."""
        return self.n_needed - self.n_done if self.phase == "streak" else 0

    # The course of a test.

    def restart(self, n_pairs: int = 1) -> None:
        """Begin the next test: the pair has changed so many times."""
        self.test += n_pairs
        if all(self.classes_seen):
            self._enter("streak", self.streak_length())
        else:
            self._on_one_class()

    def void(self) -> None:
        """Begin the next test, since a question was skipped. A sample is no test, and goes on."""
        if self.phase != "sample":
            self.restart()

    def count_agreements(self, n_rows: int, n_positive: int) -> None:
        """Extend the streak, by no more rows than it lacks."""
        n_done, n_positive = self.n_done + n_rows, self.n_positive + n_positive
        if n_done < self.n_needed:
            self.n_done, self.n_positive = n_done, n_positive
        elif min(n_positive, n_done - n_positive) >= self.balance_count():
            self._enter("sign", self.sign_length())
        else:
            self._on_unbalanced(n_done, n_positive)

    def survives(self, label: int, both_right: bool) -> bool:
        """Say whether the test, or the sample, goes on after this label, -1 or +1."""
        if self.phase == "sample":
            return self.n_done + 1 < self.n_needed or not self.classes_seen[label < 0]
        return both_right and (self.classes_seen[label > 0] or not any(self.classes_seen))

    def count_label(self, label: int, both_right: bool) -> bool:
        """Count a label that the test `survives`, and say whether the test has now passed."""
        if self.phase == "streak":  # a caller's rule bought it, and its row is one more agreement
            self.count_agreements(1, label > 0)
            return False
        self._note_class(label)
        is_last = self.n_done + 1 >= self.n_needed
        if is_last and self.phase == "sign" and self.n_checks:
            self._enter("check", self.n_checks)
            return False
        self.n_done += 1
        if is_last and self.phase == "sample":  # which goes on until it has both classes
            self.n_needed += 1
            return False
        return is_last

    def labels_to_confirm(self) -> tuple[int, int]:
        """Return how many right labels would end the phase, and the class that they need, or 0."""
        if self.phase not in ("sign", "check", "probe") or not any(self.classes_seen):
            return 0, 0
        return self.n_needed - self.n_done, self.classes_seen[1] - self.classes_seen[0]

    def count_confirmed(self, n_labels: int) -> bool:
        """Do as `count_label` for so many of those, one or more."""
        self.n_done += n_labels - 1
        return self.count_label(1 if self.classes_seen[1] else -1, both_right=True)

    def fail(self, label: int) -> None:
        """End the test at this label, and begin the next."""
        self._note_class(label)
        self.restart()

    def begin_sample(self, n_labels: int) -> None:
        """Put off the test until so many fresh labels, at least one, have been bought."""
        self._enter("sample", n_labels)

    def count_collapse(self) -> int:
        """Note that the pair agrees on something useless. Return how many labels to buy for it."""
        self.n_collapses += 1
        return FIRST_SAMPLE << min(self.n_collapses - 1, 30)

    def _on_one_class(self) -> None:
        # Two blank learners agree on every row, so waiting for a disagreement would be vain.
        self._enter("probe", self.probe_length())

    def _on_unbalanced(self, n_rows: int, n_positive: int) -> None:
        self._enter("probe", self.probe_length())

    # The length of each phase.

    def streak_length(self) -> int:
        return self._repeats(self._streak_surprise())

    def streak_terms(self) -> tuple[int, int, float, float]:
        """Describe this streak and those of later tests to a kernel: see `Plan.streak`."""
        return self.test, self.n_agreements_lacking, math.log(self.delta), self._streak_surprise()

    def _streak_surprise(self) -> float:
        # A pair is within (1 + independence / 2) / independence times its rate of disagreement
        # of one of the four: the tight form of the paper's Lemma 2.3.
        return self.independence * self.epsilon / (1 + self.independence / 2)

    def balance_count(self) -> int:
        # A pair near a constant agrees on the other class, before it disagrees, with probability
        # at most (2 - independence) / (2 + independence).
        return self._repeats(2 * math.atanh(self.independence / 2))

    def sign_length(self) -> int:
        # A pair near the negated target is right with probability at most epsilon.
        return self._repeats(-math.log(self.epsilon))

    def probe_length(self) -> int:
        return self._repeats(self.epsilon) + self.n_checks

    def _repeats(self, surprise: float, handicap: float = 0.0) -> int:
        """Return how often an event of probability exp(-surprise) must recur to reach exp(-L)."""
        level = math.log(2 * self.test * (self.test + 1)) - math.log(self.delta)
        return math.ceil((level + handicap) / surprise)

    def _enter(self, phase: Phase, n_needed: int) -> None:
        self.phase, self.n_done, self.n_needed, self.n_positive = phase, 0, n_needed, 0

    def _note_class(self, label: int) -> None:
        negative, positive = self.classes_seen
        self.classes_seen = [negative or label < 0, positive or label > 0]
