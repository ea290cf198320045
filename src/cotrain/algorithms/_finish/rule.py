"""The stopping rule of a review, on row numbers and class numbers.

    freeze a draft for each row, and draw a private uniform U for each
    ask about the rows that have no draft
    for level l = 0, 1, 2, ...
        loop
            K' = the rows that may stay wrong, less the rows that were skipped
            ask the checks, the rows with U <= f(l, K')
            c = the checks that were skipped, or are wrong and which the queue has not passed
            if c <= l: stop
            if the queue finds too few errors to be worth its answers: break
            ask the queue's next row, unless it is answered already, and pass it
    at any time, stop if K' rows or fewer are open

With probability 1 - delta, at most K rows are wrong or skipped at the stop. The proof is in
docs/finishing.md. It needs the draft never to change, and the queue's order not to depend on U.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.types import Floats, Integers
from cotrain.algorithms._finish.queue import Queue, renumber
from cotrain.protocol._pool import SKIPPED
from cotrain.storage import Unsaved, stored

_BETS = (0.25, 0.5, 0.75)  # the values of z, beside 0
_FIRST_SHARE = 0.8
_QUEUED_PER_CHECK = 6


@stored("ReviewTerms", annotated=True)
@dataclass(frozen=True)
class Terms:
    """What a review is told before it draws its checks. A `recall` takes the place of `epsilon`."""

    epsilon: float = 0.02
    delta: float = 0.05
    seed: int = 0
    recall: float | None = None

    def max_wrong(self, n_rows: int, n_found: float) -> int:
        """Return K: how many rows may stay wrong, or how many of a class may be missed."""
        # In floating point 0.29 * 100 is just under 29.
        if self.recall is not None:
            return math.floor(round(n_found * (1 - self.recall) / self.recall, 6))
        return min(math.floor(round(self.epsilon * n_rows, 6)), n_rows - 1)

    def risk(self, attempt: int) -> float:
        """Return an attempt's share of delta. The shares of attempts 1, 2, ... add up to it."""
        if attempt == 1:
            return _FIRST_SHARE * self.delta
        return (1 - _FIRST_SHARE) * self.delta / (attempt * (attempt - 1))


@stored("ReviewRule", annotated=True)
class StoppingRule:
    """Which rows to ask about, and when the others may keep their drafts.

    `answers` holds a class number, `SKIPPED` or `MISSING` for each row. Any row may be answered at
    any time: an answer that was not asked for is used when the checks or the queue come to its row.
    A row that is not in the queue is known: its draft is taken for its answer, and never checked.
    """

    queue: Queue
    terms: Terms
    attempt: int
    risk: float
    level: int
    answers: Integers
    uniforms: Floats
    _first_answers: Integers
    max_wrong: Unsaved[int]
    n_open: Unsaved[int]
    n_skipped: Unsaved[int]
    n_found: Unsaved[int]
    _owed: Unsaved[dict[int, None]]  # open rows that come before any other
    _by_uniform: Unsaved[Integers]
    _sorted_uniforms: Unsaved[Floats]
    _n_checked: Unsaved[int]  # so many of `_by_uniform` are known to be answered
    _wrong: Unsaved[list[float]]  # the sorted uniforms of the rows that would count in c
    _is_counted: Unsaved[bool]  # false while Ctrl-C could leave the counts half updated

    def __init__(self, queue: Queue, terms: Terms, attempt: int = 1) -> None:
        self.queue, self.terms, self.level = queue, terms, 0
        self.attempt, self.risk = attempt, terms.risk(attempt)
        self.uniforms = _draw(queue, terms.seed, attempt)
        self.answers = np.where(np.isinf(self.uniforms), queue.draft, MISSING)
        self._first_answers = self.answers.copy()
        self._restore()

    @property
    def labels(self) -> Integers:
        """Each row's answer or skip, or else its draft."""
        return np.where(self.answers == MISSING, self.queue.draft, self.answers)

    @property
    def allowance(self) -> int:
        """K', since a skipped row counts as wrong. While it is negative there can be no stop."""
        return self.max_wrong - self.n_skipped

    @property
    def rate(self) -> float:
        """The share of rows that the present level checks."""
        return check_rate(self.level, max(self.allowance, 0), self.risk)

    def record(self, row: int, answer: int) -> None:
        """Take an answer or a correction, or with `MISSING` take one back. Call `settle` next."""
        self._count_if_needed()
        self._is_counted = False
        self._tally(row, -1)
        if self._first_answers[row] == MISSING:
            self._first_answers[row] = answer
        self.answers[row] = answer
        self._tally(row, 1)
        if answer != MISSING:
            self._owed.pop(row, None)
        else:
            self._n_checked = 0
            if self.queue.is_passed[row]:
                self._owed[row] = None
        self._is_counted = True

    def undoing(self, row: int) -> tuple[Any, ...]:
        """Return the entry of an `Undo` that takes back the next `record` of this row."""
        return self._put_back, row, self.answers[row], self._first_answers[row], row in self._owed

    def _put_back(self, row: int, answer: int, first_answer: int, is_owed: bool) -> None:
        self.answers[row], self._first_answers[row], self._is_counted = answer, first_answer, False
        if is_owed:
            self.demand(row)

    def demand(self, row: int) -> None:
        """Do not stop before this open row has been answered. A file does not keep that."""
        self._owed[row] = None

    def settle(self) -> bool:
        """Follow the rule as far as the answers allow, and tell whether it has stopped."""
        self._count_if_needed()
        if self._owed:
            return False
        while self.queue.position < self.queue.n_first:
            if not self._pass_next_row():
                return False
        while self.n_open > self.allowance:
            is_checked = self.allowance >= 0 and self._checks_are_answered()
            if is_checked and bisect_right(self._wrong, self.rate) <= self.level:
                break
            if is_checked and not self._queue_pays():
                self.level += 1
            elif not ((is_checked or self._queue_comes_first()) and self._pass_next_row()):
                return False
        return True

    def next_rows(
        self, n_rows: int, out: Collection[int] = (), firsts: Integers | None = None
    ) -> list[int]:
        """Return the first open rows that it wants, but never more than could be needed.

        They come by row number, which hides the checks among them. The rows in `out` are left out.
        With `firsts`, each row is replaced by its entry there, which stands for all its copies.
        """
        if self.settle():
            return []
        rows: set[int] = set()
        n_needed = self.n_open - len(out) - self.allowance
        for row, is_needed in self._wanted():
            if len(rows) >= n_rows or (len(rows) >= n_needed and not is_needed):
                break
            first = row if firsts is None else int(firsts[row])
            if self.answers[row] == MISSING and first not in out:
                rows.add(first)
        return sorted(rows)

    def renumber(self, numbers: Integers) -> None:
        """Give each class its entry in `numbers` for a number. Two that get the same are merged."""
        self.queue.renumber(numbers)
        renumber(self.answers, numbers)
        renumber(self._first_answers, numbers)
        self._count()

    def _wanted(self) -> Iterator[tuple[int, bool]]:
        """Yield the rows that this level needs, and then those that it is likeliest to go on with.

        With each comes whether no stop can do without it. Some are answered, and some come twice.
        """
        queue = self.queue
        yield from ((row, True) for row in self._owed)
        yield from ((int(row), True) for row in queue.order[queue.position : queue.n_first])
        n_checks = self._sorted_uniforms.searchsorted(self.rate, "right")
        ahead = queue.order[queue.position :]
        parts: list[Iterable[int]]
        if queue.position >= queue.n_first and self._queue_comes_first():
            parts = [ahead]
        elif queue.position < queue.n_first or self._queue_pays():
            later = self._by_uniform[max(n_checks, self._n_checked) :]
            parts = [self._by_uniform[self._n_checked : n_checks], self._mixed(ahead, later)]
        else:
            parts = [self._by_uniform[self._n_checked :]]
        yield from ((int(row), False) for part in parts for row in part)

    def _mixed(self, ahead: Integers, checks: Integers) -> Iterator[int]:
        """Yield the queue's open rows, with a later level's check after every few of them.

        Without those, each rise of the level would cost one more batch, full of needless rows.
        """
        later = (row for row in checks if self.answers[row] == MISSING)
        for count, row in enumerate((row for row in ahead if self.answers[row] == MISSING), 1):
            yield row
            if count % _QUEUED_PER_CHECK == 0:
                yield from islice(later, 1)

    def _queue_pays(self) -> bool:
        """Tell whether the queue, at the rate at which it finds errors, beats checking more rows.

        With W errors ahead, the rate of checks that ends a review is about f = f_0 (K / (K - W))^2.
        So a row of the queue, which costs 1 - f answers, saves error_rate * n_ahead * 2 f / (K - W)
        checks. The guarantee would hold for any other choice, here and in `_queue_comes_first`.
        """
        queue, rate, allowance = self.queue, self.rate, self.allowance
        slack = (allowance + 1) * math.sqrt(check_rate(0, allowance, self.risk) / rate)
        return 2 * queue.error_rate() * (len(queue) - queue.position) * rate >= (1 - rate) * slack

    def _queue_comes_first(self) -> bool:
        """Tell whether to go along the queue before the checks are answered.

        With a recall target r, each row that is found adds (1 - r) / r to K, and f is about
        inversely proportional to K + 1.
        """
        queue, rate, recall = self.queue, self.rate, self.terms.recall
        if self.allowance < 0 or recall is None:
            return self.allowance < 0
        gain = queue.error_rate() * (1 - recall) / recall
        return gain * (len(queue) - queue.position) * rate >= (1 - rate) * (self.allowance + 1)

    def _checks_are_answered(self) -> bool:
        rate = self.rate
        while self._n_checked < len(self.answers):
            if self._sorted_uniforms[self._n_checked] > rate:
                break
            if self.answers[self._by_uniform[self._n_checked]] == MISSING:
                return False
            self._n_checked += 1
        return True

    def _pass_next_row(self) -> bool:
        if self.queue.position == len(self.queue):
            return False
        self.queue.reorder_if_due()
        row = self.queue.next_row
        if self.answers[row] == MISSING:
            return False
        self._is_counted = False
        self._tally(row, -1)
        self.queue.advance(int(self._first_answers[row]))
        self._tally(row, 1)
        self._is_counted = True
        return True

    def _tally(self, row: int, sign: int) -> None:
        """Add a row to the running counts, or take it out."""
        answer, queue = self.answers.item(row), self.queue
        self.n_open += sign * (answer == MISSING)
        self.n_skipped += sign * (answer == SKIPPED)
        if answer == queue.sought:
            self.n_found += sign
            self.max_wrong = self.terms.max_wrong(len(self.answers), self.n_found)
        if answer == SKIPPED or (queue.is_wrong(row, answer) and not queue.is_passed[row]):
            if sign > 0:
                insort(self._wrong, self.uniforms.item(row))
            else:
                del self._wrong[bisect_left(self._wrong, self.uniforms.item(row))]

    def _count_if_needed(self) -> None:
        if not self._is_counted:
            self._count()

    def _count(self) -> None:
        answers, queue = self.answers, self.queue
        queue.count()
        self.n_open = int(np.count_nonzero(answers == MISSING))
        self.n_skipped = int(np.count_nonzero(answers == SKIPPED))
        self.n_found = 0 if queue.sought is None else int(np.count_nonzero(answers == queue.sought))
        self.max_wrong = self.terms.max_wrong(len(answers), self.n_found)
        counts = (answers == SKIPPED) | (queue.is_wrong(slice(None), answers) & ~queue.is_passed)
        self._wrong = sorted(self.uniforms[counts].tolist())
        self._owed |= dict.fromkeys(np.flatnonzero(queue.is_passed & (answers == MISSING)).tolist())
        self._n_checked, self._is_counted = 0, True

    def _restore(self) -> None:
        self._by_uniform = np.argsort(self.uniforms, kind="stable").astype(np.int64)
        self._sorted_uniforms, self._owed = self.uniforms[self._by_uniform], {}
        self._count()


def _draw(queue: Queue, seed: int, attempt: int) -> Floats:
    """Draw a uniform number for each row of a queue. Any other row gets infinity.

    The draw is keyed by the drafts and the queue's first order, as well as by the seed. A second
    review may owe either to the checks of the first. With the same draw, it would check just the
    rows that had been corrected, or moved to the front of its queue.
    """
    inputs = np.concatenate([queue.draft, queue.earlier, queue.order]).astype("<i8")
    key = int.from_bytes(blake2b(inputs.tobytes(), digest_size=16).digest(), "little")
    uniforms = np.full(len(queue.draft), np.inf)
    uniforms[queue.order] = np.random.default_rng([key, seed, attempt]).random(len(queue))
    return uniforms


def log_evidence(n_wrong: int, rate: float, max_wrong: int) -> float:
    """Return ln E(c, f), the evidence that at most K wrong drafts are left unchecked.

    E(c, f) is the mean over z in {0, 1/4, 1/2, 3/4} of z^c ((1 - f z) / (1 - f))^(K + 1).
    """
    terms = [n_wrong * math.log(z) + (max_wrong + 1) * math.log1p(-rate * z) for z in _BETS]
    if n_wrong == 0:
        terms.append(0.0)
    top = max(terms)
    mean = sum(math.exp(term - top) for term in terms) / (len(_BETS) + 1)
    return top + math.log(mean) - (max_wrong + 1) * math.log1p(-rate)


@lru_cache(maxsize=4096)
def check_rate(level: int, max_wrong: int, delta: float) -> float:
    """Return the least rate of checks at which ``level`` wrong ones still leave evidence 1 / delta.

    Bisection keeps the upper end, so that rounding is on the safe side.
    """
    low, high = 0.0, 1.0
    for _ in range(52):
        middle = (low + high) / 2
        if log_evidence(level, middle, max_wrong) >= -math.log(delta):
            high = middle
        else:
            low = middle
    return high
