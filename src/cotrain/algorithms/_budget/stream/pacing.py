"""How fast to spend the budget."""

import math
from typing import NamedTuple

from cotrain._data.checks import as_count, as_real
from cotrain.storage import stored

DEFAULT_RATE = 0.1
_LABELS_A_LAP = 3
_LONGEST_STREAM = 2**62


class Pace(NamedTuple):
    """Ask for ``n_questions`` of the next ``n_rows`` rows; plan again after ``valid_for``."""

    n_questions: float
    n_rows: float
    valid_for: int


@stored("Pacer", annotated=True)
class Pacer:
    """Spreads questions over a stream of known length, or at a rate over an endless one."""

    stream_length: int | None
    rate: float | None
    n_asked: int
    n_skipped: int
    _origin: tuple[int, int]  # the row at which the schedule starts, and the questions before it

    def __init__(self, stream_length: int | None, rate: float | None) -> None:
        if stream_length is not None and rate is not None:
            raise ValueError(
                "give stream_length or rate, not both: the first spreads the budget over a stream "
                "of known length, and the second serves an endless one"
            )
        self.stream_length = self.rate = None
        if stream_length is not None:
            self.stream_length = as_count("stream_length", stream_length, 0, _LONGEST_STREAM)
        else:
            self.rate = DEFAULT_RATE if rate is None else as_real("rate", rate, "(0, 1]")
        self.n_asked = self.n_skipped = 0
        self._origin = 0, 0

    def restarted(self, position: int, stream_length: int | None) -> "Pacer":
        """Return a pacer that spreads what is left from here on, and makes up for nothing."""
        if stream_length is None:
            stream_length = self.stream_length
        elif self.stream_length is None:
            raise ValueError("this model asks at a rate, so it has no stream_length to raise")
        else:
            as_count("stream_length", stream_length, self.stream_length, _LONGEST_STREAM)
        pacer = Pacer(stream_length, self.rate)
        pacer.n_asked, pacer.n_skipped = self.n_asked, self.n_skipped
        pacer._origin = position, self.n_asked - (0 if self.rate else self.n_skipped)
        return pacer

    def rows_left(self, position: int) -> int:
        return (_LONGEST_STREAM if self.stream_length is None else self.stream_length) - position

    def plan(self, budget: int, position: int) -> Pace:
        """Aim to be on schedule one or two laps from now, which makes up for any drift."""
        length = self.stream_length or _LONGEST_STREAM
        first, n_before = self._origin
        rate = self.rate or max(1, budget - n_before) / (length - first)
        lap = math.ceil(min(_LABELS_A_LAP / rate, _LONGEST_STREAM))
        lap_end = min((position // lap + 1) * lap, length)
        goal = min(lap_end + lap, length)
        if self.rate:
            n_questions = n_before + rate * (goal - first) - self.n_asked
        else:
            # Where many questions go unanswered, it takes more of them to spend the budget.
            n_held = self.n_asked - self.n_skipped
            n_due = n_before + (budget - n_before) * (goal - first) / (length - first)
            n_questions = (n_due - n_held) * (self.n_asked + 1) / (n_held + 1)
        return Pace(n_questions, goal - position, lap_end - position)
