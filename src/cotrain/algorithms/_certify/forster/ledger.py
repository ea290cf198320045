"""The counts behind the certificate. They hold whatever the transforms and the perceptrons do.

Half of epsilon is for rows that no rule covers. The other half is a budget, from which each rule
gets an *allowance* e: the mass that it may get wrong in its *region*, the rows of which it is the
first confident rule. A round has four phases.

*Sample.* If uncovered rows come too slowly, their mass is below epsilon / 2, and the run is over.

*Streak.* Let E and R be the region's wrong and right masses, v the rate of violations among the
rows that the referee judges, and a = symmetry / (1 + symmetry). In some class the referee judges
its share of the rows or more, and there independence makes violations. Negating a row swaps the
classes and keeps right and wrong. So min(E, R) <= v / (a independence), and a long streak shows
that this is at most e.

*Measure.* A fresh sample of fixed size shows that the region's mass is at least some c >= 2 e. It
may also refute the promise of symmetry, which ends the run.

*Sign.* If R <= e, a fresh label from the region is right with probability at most e / c. So a few
right ones show that E <= e. The paper omits this, and can return the negated target.

The streak's bound trusts that a row and its negation have opposite labels. If they do not, errors
can hide in a class that the referee never judges. So a streak must also show that the share of rows
left unjudged is at most u = a (1 - 3 epsilon / 2) / 2; if it cannot, the referee *recruits* a rule.
Then, whatever the labels, half of the larger class is judged, so all but 2 a e of its rows in a
region lie on one side. Each side holds a share a or more of the region, and the regions of a
certified list hold 1 - epsilon / 2. So the smaller class has a mass of 2 u, and is half judged too.
Now, but for less than 2 a e <= e in all, each class of a region lies on one side. It is not the
same side, since the other holds a c >= 2 a e. So min(E, R) <= e again.

Sample number t misleads with probability at most delta / (4 t (t + 1)), and so does each of the
three phases of test number t. All of that sums to delta.
"""

import math
from typing import ClassVar, Literal, TypeAlias

from cotrain.protocol._results import Progress
from cotrain.storage import stored

Phase: TypeAlias = Literal["sample", "recruit", "streak", "measure", "sign"]

#: A measure refutes a true promise of symmetry with probability at most twice this.
_FALSE_ALARM = 1e-9


@stored("ForsterLedger", annotated=True)
class Ledger:
    """The current round and test. Neither view's rule may change without a `begin_test`."""

    noise: ClassVar[float] = 0.0

    epsilon: float
    delta: float
    exposure: float  # the least ratio of v to min(E, R)
    unjudged: float  # u
    budget: float
    round: int
    test: int
    phase: Phase
    n_done: int
    n_needed: int
    n_found: int  # rows that are uncovered in a sample, unjudged in a streak, or in a region
    n_positive: int  # of those in a region
    uncovered: float  # this and the next are estimates: they set lengths, and prove nothing
    coverage: float
    allowance: float

    def __init__(self, epsilon: float, delta: float, independence: float, symmetry: float) -> None:
        self.epsilon, self.delta = epsilon, delta
        least_class = symmetry / (1 + symmetry)
        self.exposure = independence * least_class
        self.unjudged = least_class * (1 - 1.5 * epsilon) / 2
        self.budget, self.round, self.test = epsilon / 2, 0, 0
        self.uncovered, self.coverage, self.allowance = 1.0, 1.0, 0.0
        self._enter("sample", 1)

    @property
    def n_lacking(self) -> int:
        return self.n_needed - self.n_done

    @property
    def n_unjudged_left(self) -> int:
        """How many more unjudged rows fail the streak. A share of u would all but surely do so."""
        expected = self.unjudged * self.n_needed
        return math.ceil(expected - math.sqrt(2 * expected * self._level(self.test))) - self.n_found

    @property
    def route(self) -> str | None:
        """Name the route to the certificate, once a sample has run out of draws."""
        is_rare = self.phase == "sample" and not self.n_lacking
        return "coverage" if is_rare else None

    @property
    def progress(self) -> Progress:
        return Progress(max(self.test, 1), self.phase, self.n_done, self.n_needed)

    def count(self, n_done: int, n_found: int = 0, n_positive: int = 0) -> None:
        self.n_done += n_done
        self.n_found += n_found
        self.n_positive += n_positive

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
        rate = min(self.exposure * self.allowance, self.unjudged / 8)
        self._enter("streak", math.ceil(self._level(self.test) / rate))

    def void(self) -> None:
        """Begin the test again, since a question was skipped."""
        self.begin_test(self.coverage)

    def begin_recruit(self, sample_size: int) -> None:
        self._enter("recruit", sample_size)

    def begin_measure(self) -> None:
        # So many rows are expected in the region that the bound is 3/4 of the estimate.
        n_expected = 32 * self._level(self.test)
        self._enter("measure", math.ceil(n_expected / (self.uncovered * self.coverage)))

    def refutes(self, symmetry: float) -> bool:
        """Say whether one side of the measured region is far lighter than the promise allows."""
        light, heavy = sorted((self.n_positive, self.n_found - self.n_positive))
        if light >= symmetry * heavy:
            return False
        expected = self.n_found / (1 + symmetry)  # on the heavy side, at most
        surprise = heavy * math.log(heavy / expected)  # the exponent of Chernoff's bound
        surprise += light * math.log(max(light, 1) / (symmetry * expected))
        return surprise > -math.log(_FALSE_ALARM)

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

    def refund(self) -> None:
        """Restore the budget, since every rule was dropped. Their tests stay counted."""
        self.budget = self.epsilon / 2

    def _level(self, number: int) -> float:
        return math.log(4 * number * (number + 1)) - math.log(self.delta)

    def _enter(self, phase: Phase, n_needed: int) -> None:
        self.phase, self.n_needed = phase, n_needed
        self.n_done = self.n_found = self.n_positive = 0
