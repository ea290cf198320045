"""What a caller tells the loop of rounds: where its rows come from, and what to do with them."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from cotrain.kernels._types import Array, Words

#: An array of labels, and an array of its type with the negative and the positive class. Or a
#: function from a row's index to -1 or +1, or to 0 if the label is neither.
Labels: TypeAlias = tuple[Array, Array] | Callable[[int], int]
#: A key, and the chance that a label is flipped.
Noise: TypeAlias = tuple[Words, float] | None

#: More rows, rounds or labels than one call can reach.
UNLIMITED = 2**62
#: The most labels that one call reads.
MAX_RECORDS = 2048


class Source(NamedTuple):
    """So many rows, from a place in the stream on: those of a chunk, or those of a law."""

    position: int
    n_rows: int
    max_labels: int = UNLIMITED
    rows1: Any = None
    rows2: Any = None
    labels: Labels | None = None
    #: The index among the labels of the first row's.
    first_label: int = 0
    #: A streak of this many rows of a chunk ends the call, since the caller scans faster in bulk.
    patience: int = 2048
    law: Any = None
    #: That of the law's random numbers.
    key: Words | None = None
    noise: Noise = None


class Plan(NamedTuple):
    """What a round is, and when to stop.

    ``"ask"``
        Wait for a disagreement, take its label, and teach both learners.
    ``"window"``
        The same, after a window of a streak's length that holds 4 L disagreements. Needs a law.
    ``"free"``
        Wait for a disagreement, and step both learners together, with no label.
    ``"sample"``
        Read the next row's label, and teach both learners. Needs a chunk.
    ``"open"``
        The same, until both classes have been seen.
    ``"confirm"``
        Read the next row's label, which both views must have right. Needs a chunk.
    """

    kind: Literal["ask", "window", "free", "sample", "open", "confirm"]
    max_rounds: int = UNLIMITED
    #: The test's number j, the rows that its streak lacks, ln(delta), and a surprise s. Each round
    #: begins the next test, whose streak is L / s rows, where L = ln(2 j (j + 1) / delta).
    streak: tuple[int, int, float, float] = (1, 0, 0.0, 1.0)
    #: The one class seen so far, or 0. A round of "confirm" must have it.
    only_label: int = 0
    #: No round begins after this long, so that Ctrl-C is heard.
    seconds: float = 0.05
