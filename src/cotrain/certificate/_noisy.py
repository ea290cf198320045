"""The stopping rule where each label is flipped, independently, with probability at most `noise`.

The streak uses no label, so it stands as it is. The rest changes.

*Sign.* A pair within epsilon of the negated target matches a label in both views with probability
at most p = noise + epsilon (1 - noise). The evidence W starts at 0, gains ln((1 - noise) / p) on a
match, and ln(noise / (1 - p)) otherwise. For such a pair exp(W) is a supermartingale, so by Ville's
inequality W reaches L with probability at most exp(-L). The test gives up at W = -3.

*No probe.* Even the target mismatches some labels. So an unbalanced streak gets more rows to show
its rare class, and if it stays unbalanced, a sample of labels trains the learners.
"""

import math
from functools import cache

from cotrain.certificate._streak import FIRST_SAMPLE, Certificate, Phase
from cotrain.storage import stored

_LEAST_EVIDENCE = -3.0
#: The chance that the target itself fails the checks, through flipped labels alone.
_FALSE_ALARM = 0.05


@stored("NoisyCertificate", annotated=True)
class NoisyCertificate(Certificate):
    """A certificate that tolerates flipped labels. It needs p < 1 - noise."""

    _noise: float
    n_wrong: int  # labels of this phase that a view did not match

    def __init__(
        self, epsilon: float, delta: float, independence: float, n_checks: int, noise: float
    ) -> None:
        self._noise = noise
        super().__init__(epsilon, delta, independence, n_checks)

    @property
    def noise(self) -> float:
        return self._noise

    def survives(self, label: int, both_right: bool) -> bool:
        if self.phase == "sign" and not both_right:
            gain, loss = self._stakes()
            evidence = (self.n_done - self.n_wrong) * gain - (self.n_wrong + 1) * loss
            return evidence > _LEAST_EVIDENCE
        if self.phase == "check" and not both_right:
            return self.n_wrong < _most_flips(self.n_checks, self._noise)
        return super().survives(label, both_right)

    def count_label(self, label: int, both_right: bool) -> bool:
        self.n_wrong += not both_right
        if self.phase == "sign":
            self.n_needed = self.sign_length(self.n_wrong)
        return super().count_label(label, both_right)

    def sign_length(self, n_wrong: int = 0) -> int:
        """Return the number of labels at which W reaches L, if so many of them are mismatches."""
        gain, loss = self._stakes()
        return n_wrong + self._repeats(gain, handicap=n_wrong * loss)

    def _stakes(self) -> tuple[float, float]:
        """Return what W gains on a match, and what it loses otherwise."""
        lucky = self._noise + self.epsilon * (1 - self._noise)
        return math.log((1 - self._noise) / lucky), math.log1p(-lucky) - math.log(self._noise)

    def _on_one_class(self) -> None:
        self.begin_sample(FIRST_SAMPLE)

    def _on_unbalanced(self, n_rows: int, n_positive: int) -> None:
        # The bound on a constant pair holds whenever the streak ends. Looking at the balance only
        # now and then lets the rows between be scanned, or skipped, in bulk.
        length = self.streak_length()
        longest = min(length << min(self.n_collapses + 1, 62), 2**62)
        if n_rows < longest:
            self.n_done, self.n_positive = n_rows, n_positive
            self.n_needed = min(longest, n_rows + math.ceil(n_rows / 16))
        else:
            self.begin_sample(self.count_collapse())

    def _enter(self, phase: Phase, n_needed: int) -> None:
        super()._enter(phase, n_needed)
        self.n_wrong = 0


@cache
def _most_flips(n_labels: int, noise: float) -> int:
    """Return the number of flips among so many labels that is exceeded only by a false alarm."""
    from scipy.stats import binom

    return int(binom.isf(_FALSE_ALARM, n_labels, noise))
