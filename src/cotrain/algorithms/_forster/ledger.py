"""The counts behind the certificate. They hold whatever the transforms and the perceptrons do.

Half of epsilon is for rows that no rule covers. The other half is a budget, from which each rule
gets an *allowance* e: the mass that it may get wrong in its *region*, the rows of which it is the
first confident rule. A round has four phases.

*Sample.* If uncovered rows come too slowly, their mass is below epsilon / 2, and the run is over.

*Streak.* Let E and R be the region's wrong and right masses, and v the rate of violations among
the rows that the referee judges. In some class the referee judges its share of the rows or more,
and there independence makes violations. Negating a row swaps the classes and keeps right and wrong.
So min(E, R) <= (1 + 1 / symmetry) v / independence, and a long streak shows min(E, R) <= e.

*Measure.* A fresh sample of fixed size shows that the region's mass is at least some c >= 2 e.

*Sign.* If R <= e, a fresh label from the region is right with probability at most e / c. So a few
right ones show that E <= e. The paper omits this, and can return the negated target.

Sample number t misleads with probability at most delta / (4 t (t + 1)), and so does each of the
three phases of test number t. All of that sums to delta.
"""

import math
from typing import Literal, TypeAlias

from cotrain._plain import stored
from cotrain._results import Progress

Phase: TypeAlias = Literal["sample", "streak", "measure", "sign"]


@stored("ForsterLedger")
class Ledger:
    """The current round and test. Neither view's rule may change without a `begin_test`."""

    epsilon: float
    delta: float
    exposure: float  # the least ratio of v to min(E, R)
    budget: float
    round: int
    test: int
    phase: Phase
    n_done: int
    n_needed: int
    n_found: int  # uncovered rows in the sample, or rows of the region in the measure
    uncovered: float  # this and the next are estimates: they set lengths, and prove nothing
    coverage: float
    allowance: float

    def __init__(self, epsilon: float, delta: float, independence: float, symmetry: float) -> None:
        self.epsilon, self.delta = epsilon, delta
        self.exposure = independence / (1 + 1 / symmetry)
        self.budget, self.round, self.test = epsilon / 2, 0, 0
        self.uncovered, self.coverage, self.allowance = 1.0, 1.0, 0.0
        self._enter("sample", 1)

    @property
    def n_lacking(self) -> int:
        return self.n_needed - self.n_done

    @property
    def progress(self) -> Progress:
        return Progress(max(self.test, 1), self.phase, self.n_done, self.n_needed)

    def count(self, n_done: int, n_found: int = 0) -> None:
        self.n_done += n_done
        self.n_found += n_found

    def begin_round(self, sample_size: int) -> None:
        """Allow so many draws that a mass of epsilon / 2 would fill the sample."""
        self.round += 1
        level = self._level(self.round)
        expected = sample_size + math.sqrt(2 * sample_size * level) + level
        self._enter("sample", math.ceil(expected / (self.epsilon / 2)))

    def begin_test(self, coverage: float) -> None:
        """Begin to test a rule that is confident of this share of the round's sample."""
        if self.phase == "sample":
            self.uncovered = self.n_found / self.n_done
        self.test, self.coverage = self.test + 1, coverage
        # The paper splits the budget over the most rounds that there can be. This splits what is
        # left over those that seem to remain, and keeps clear of the bound that the measure needs.
        shrinkage = -math.log1p(-min(coverage, 0.5))
        n_rounds = 1 + math.ceil(math.log(max(2, 2 * self.uncovered / self.epsilon)) / shrinkage)
        self.allowance = min(self.budget / n_rounds, self.uncovered * coverage / 8)
        self._enter("streak", math.ceil(self._level(self.test) / (self.exposure * self.allowance)))

    def begin_measure(self) -> None:
        # So many rows are expected in the region that the bound is 3/4 of the estimate.
        n_expected = 32 * self._level(self.test)
        self._enter("measure", math.ceil(n_expected / (self.uncovered * self.coverage)))

    def begin_sign(self) -> bool:
        """Begin to buy labels from the region, or say that it is too light for them to tell."""
        level = self._level(self.test)
        least_mass = (self.n_found - math.sqrt(2 * self.n_found * level)) / self.n_done
        if least_mass < 2 * self.allowance:
            return False
        self._enter("sign", math.ceil(level / math.log(least_mass / self.allowance)))
        return True

    def spend(self) -> None:
        """Charge the budget for a rule that has passed."""
        self.budget -= self.allowance

    def _level(self, number: int) -> float:
        return math.log(4 * number * (number + 1)) - math.log(self.delta)

    def _enter(self, phase: Phase, n_needed: int) -> None:
        self.phase, self.n_done, self.n_needed, self.n_found = phase, 0, n_needed, 0

    def _restore(self) -> None:
        shares = self.epsilon, self.delta, self.exposure, self.budget, self.uncovered, self.coverage
        if not (
            all(0 < share <= 1 for share in shares)
            and 0 <= self.n_found <= self.n_done <= self.n_needed
            and min(self.round, self.test) >= 0
            and (self.phase == "sample" or (self.test > 0 and 0 < self.allowance < self.budget))
        ):
            raise ValueError("its certificate's counts are impossible")
