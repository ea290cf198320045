"""A problem's law, as the loop in `rounds` sees it: the reference of ``cext/law.pxd``."""

import math
from typing import ClassVar, Literal, NamedTuple

from cotrain.kernels._python.learner import Learner
from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Array


class Wait(NamedTuple):
    """A run of rows on which the views agree, and the disagreement that ends it."""

    n_agreed: int
    #: Those called positive, among the rows that were looked at.
    n_positive: int
    #: The other rows, and the chance that each of them is called positive.
    n_unseen: int
    positive_share: float
    #: Both views and the label. With none, the run simply goes on.
    row: tuple[list[float], list[float], int] | None = None


class Law:
    """How a problem's rows fall under a pair of hypotheses.

    Only `rounds` calls its methods. In a compiled build they are C functions.
    """

    #: That of the hypotheses which it takes: see `learner.Learner`.
    shape: ClassVar[Literal["halfspace", "edges", "table"]]
    #: The fewest values that they may have.
    n_values = 0

    def describes(self, learner: Learner) -> bool:
        return learner.shape == self.shape and len(learner.values) >= self.n_values

    def aim(self, first: Array, second: Array) -> None:
        """Prepare for the hypotheses with these values, which stay as they are until the next."""
        raise NotImplementedError

    def wait(self, stream: Stream, n_rows: int) -> Wait:
        """Draw a run of at most ``n_rows`` rows, the disagreement included."""
        raise NotImplementedError


def count_failures(rate: float, uniform: float, most: int) -> int:
    """Turn a number on [0, 1) into the failures before a success of this chance, up to ``most``."""
    if not rate > 0:
        return most
    wait = math.log(1.0 - uniform) / math.log1p(-rate) if rate < 1 else 0.0
    return int(wait) if 0 <= wait < float(most) else most
