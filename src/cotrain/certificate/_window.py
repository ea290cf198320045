"""The test of Algorithms 2 and 4: a window of rows, in which a few disagreements are tolerated.

It takes the place of the certificate's streak, with the same chance exp(-L) of passing a bad pair.

*Far from every type.* Such a pair expects 21 L disagreements or more in the window, and shows
fewer than 4 L with probability below exp(-7 L).

*Near a constant.* With M agreements on the other class and U disagreements so far,
(2 / (2 - independence))^M / 2^U is a supermartingale, so it reaches exp(L) with probability at
most exp(-L). The balance test asks that much of both classes.
"""

import math

from cotrain.certificate._streak import Certificate
from cotrain.protocol._results import Progress
from cotrain.storage import stored


@stored("Window", annotated=True)
class Window(Certificate):
    """A certificate whose streak is a window. After a failed one it waits for a disagreement."""

    n_disagreed: int
    waiting: bool

    @property
    def is_open(self) -> bool:
        """Whether disagreements are being counted, not asked about."""
        return self.phase == "streak" and not self.waiting

    @property
    def has_failed(self) -> bool:
        """Whether they make up independence * epsilon / 8 of the whole window."""
        return self.n_disagreed >= self._repeats(1 / 4)

    @property
    def progress(self) -> Progress:
        if self.waiting:
            return Progress(self.test, "wait", self.n_done, self.n_needed)
        if self.is_open:
            n_more = self.n_disagreed
            return Progress(self.test, "window", self.n_done + n_more, self.n_needed + n_more)
        return super().progress

    def restart(self, n_pairs: int = 1) -> None:
        self.n_disagreed, self.waiting = 0, False
        super().restart(n_pairs)

    def restart_as_first(self) -> None:
        """Begin test 1 again. No pair has been tested, so none has spent any of delta."""
        self.restart(1 - self.test)

    def count_rows(self, n_rows: int, n_positive: int, n_disagreed: int) -> None:
        """Count rows of the window, no more than it lacks."""
        self.n_disagreed += n_disagreed
        self.n_needed -= n_disagreed
        self.count_agreements(n_rows - n_disagreed, n_positive)

    def count_agreements(self, n_rows: int, n_positive: int) -> None:
        if not self.has_failed or self.n_done + n_rows < self.n_needed:
            super().count_agreements(n_rows, n_positive)
        elif self.waiting:
            # The paper waits for ever, which hangs if the stream has changed since the window.
            self.restart()
        else:
            self.waiting = True
            self._enter("streak", self.streak_length())

    def _streak_surprise(self) -> float:
        return self.independence * self.epsilon / 32

    def balance_count(self) -> int:
        surprise = -math.log1p(-self.independence / 2)
        return self._repeats(surprise) + math.ceil(self.n_disagreed * math.log(2) / surprise)
