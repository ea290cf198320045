"""The rounds of a phase: find a row, read its label, teach both learners, and again.

A round is taken whole or not at all. The loop stops before anything unusual, and leaves it to the
caller's own steps: the end of a streak, a row that cannot be used, a missing or unknown label, a
sparse row whose columns are out of order, a learner that the law does not describe. The random
numbers of a wait depend on its place in the stream alone, so a run is the same wherever calls end.
"""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cotrain.kernels._plans import MAX_RECORDS, UNLIMITED, Plan, Source
from cotrain.kernels._python.dot import row_dots
from cotrain.kernels._python.law import Law
from cotrain.kernels._python.learner import Learner, Row
from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Array, Floats, Integers, Words

_ONE = np.ones(1)

_Drawn: TypeAlias = tuple[Floats, Floats, int]


def run(
    first: Learner, second: Learner, source: Source, plan: Plan
) -> tuple[int, int, Integers, int, int, bool]:
    """Play rounds, which change the learners in place, until one cannot be played.

    Returns
    -------
    n_rounds, n_rows : int
        The rounds, and the rows up to the end of the last.
    records : ndarray of shape (n_labels, 4)
        For each label that was read: the row's place in the source, the label, and what each view
        had predicted.
    n_agreed, n_positive : int
        The rows of a chunk on which the views agreed after the last round, and the positive ones.
    is_declined : bool
        Whether a learner declined the next round. Both are then of no use: play ``n_rounds``
        rounds again on fresh ones.
    """
    state, deadline = _Run((first, second), source, plan), time.monotonic() + plan.seconds
    max_labels = min(source.max_labels, MAX_RECORDS)
    while state.n_rounds < plan.max_rounds and len(state.records) < max_labels:
        if not ((found := state.find_row()) and state.play_round(found)):
            break
        state.n_rows, state.n_rounds = found.place + 1, state.n_rounds + 1
        state.n_agreed = state.n_positive = 0
        if time.monotonic() > deadline or (plan.kind == "open" and state.has_both_classes()):
            break
    records = np.array(state.records, np.int64).reshape(-1, 4)
    streak = state.n_agreed, state.n_positive
    return state.n_rounds, state.n_rows, records, *streak, state.is_declined


def teach(learner: Learner, rows: Any, labels: Sequence[int]) -> bool:
    """Teach labelled rows in order. Say whether the learner took them all."""
    for i, label in enumerate(labels):
        if not next(_signs(learner, row := rows[i : i + 1])):
            raise ValueError("a learner takes only rows that it can score")
        if not learner.learn(row, label):
            return False
    return True


def skip(
    law: Law, values1: Array, values2: Array, key: Words, position: int, n_rows: int
) -> tuple[int, int, int, float, _Drawn | None]:
    """Draw the wait that `run` would, for hypotheses with these values: see `law.Wait`."""
    law.aim(values1, values2)
    return _wait_at(law, key, position, n_rows)


class _Found(NamedTuple):
    """The row of a round."""

    place: int
    views: tuple[Row, Row]
    signs: tuple[int, int]
    label: int = 0  # from a law; otherwise it is yet to be read


class _Run:
    def __init__(self, learners: tuple[Learner, Learner], source: Source, plan: Plan) -> None:
        self.learners, self.source, self.plan = learners, source, plan
        self.n_rows = self.n_rounds = self.n_agreed = self.n_positive = 0
        self.records: list[tuple[int, int, int, int]] = []
        self.is_declined = False

    def find_row(self) -> _Found | None:
        source, place = self.source, self.n_rows
        if self.plan.kind in ("sample", "open", "confirm"):
            found = self._examine(place, *self._views(place)) if place < source.n_rows else None
            return found if found and all(found.signs) else None
        _, n_lacking, _, surprise = self.plan.streak
        if self.n_rounds:
            n_lacking = self._repeats(surprise)
        if source.law is None:
            return self._scan(min(n_lacking, source.n_rows - place, source.patience))
        if not all(map(source.law.describes, self.learners)):
            return None
        source.law.aim(*(learner.values for learner in self.learners))
        if self.plan.kind == "window":
            if (end := place + n_lacking) > source.n_rows:
                return None
            for _ in range(self._repeats(0.25)):
                if not (found := self._skip_from(place, end - place)):
                    return None
                place = found.place + 1
            place = end
        return self._skip_from(place, min(n_lacking, source.n_rows - place))

    def play_round(self, found: _Found) -> bool:
        (first, second), (row1, row2), kind = self.learners, found.views, self.plan.kind
        if kind != "confirm" and not (_is_in_order(row1) and _is_in_order(row2)):
            return False
        if kind == "free":
            self.is_declined = not first.step_together(row1, second, row2)
            return not self.is_declined
        implied = self._implied_label(found) if kind in ("ask", "window") else 0
        if not (label := implied or self._read_label(found)):
            return False
        if kind == "confirm":
            if found.signs != (label, label) or label == -self.plan.only_label:
                return False
        elif not (first.learn(row1, label) and second.learn(row2, label)):
            self.is_declined = True
            return False
        if not implied:
            self.records.append((found.place, label, *found.signs))
        return True

    def has_both_classes(self) -> bool:
        return self.records[-1][1] == -(self.plan.only_label or self.records[0][1])

    def _views(self, place: int, n_rows: int = 1) -> tuple[Row, Row]:
        rows = slice(place, place + n_rows)
        return self.source.rows1[rows], self.source.rows2[rows]

    def _examine(self, place: int, row1: Row, row2: Row, label: int = 0) -> _Found:
        sign1, sign2 = map(next, map(_signs, self.learners, (row1, row2)))
        return _Found(place, (row1, row2), (sign1, sign2), label)

    def _scan(self, n_rows: int) -> _Found | None:
        signs = map(_signs, self.learners, self._views(self.n_rows, n_rows))
        for place, (sign1, sign2) in enumerate(zip(*signs, strict=True), self.n_rows):
            if sign1 * sign2 != 1:
                return _Found(place, self._views(place), (sign1, sign2)) if sign1 * sign2 else None
            self.n_agreed += 1
            self.n_positive += sign1 > 0
        return None

    def _skip_from(self, place: int, n_rows: int) -> _Found | None:
        source = self.source
        assert source.key is not None
        n_agreed, *_, row = _wait_at(source.law, source.key, source.position + place, n_rows)
        found = None if row is None else self._examine(place + n_agreed, *row)
        return found if found and found.signs[0] * found.signs[1] == -1 else None

    def _repeats(self, surprise: float) -> int:
        first_test, _, log_delta, _ = self.plan.streak
        test = first_test + self.n_rounds
        return min(math.ceil((math.log(2 * test * (test + 1)) - log_delta) / surprise), UNLIMITED)

    def _read_label(self, found: _Found) -> int:
        labels, noise, label = self.source.labels, self.source.noise, found.label
        index = self.source.first_label + found.place
        if isinstance(labels, tuple):
            cell, codes = labels[0][index : index + 1].tobytes(), labels[1]
            label = (cell == codes[1:].tobytes()) - (cell == codes[:1].tobytes())
        elif labels is not None:
            label = labels(index)
        if noise is not None:
            stream = Stream(noise[0], self.source.position + found.place, is_short=True)
            return -label if stream.uniform() < noise[1] else label
        return label

    def _implied_label(self, found: _Found) -> int:
        for view, sign in enumerate(found.signs):
            learner, other = self.learners[view], self.learners[1 - view]
            row, other_row = found.views[view], found.views[1 - view]
            if type(other) is type(learner) and learner.implies(row, sign, other, other_row):
                return sign
        return 0


def _wait_at(
    law: Law, key: Words, position: int, n_rows: int
) -> tuple[int, int, int, float, _Drawn | None]:
    wait = law.wait(Stream(key, position, is_short=True), n_rows)
    row = wait.row and (np.array([wait.row[0]]), np.array([wait.row[1]]), wait.row[2])
    return wait.n_agreed, wait.n_positive, wait.n_unseen, wait.positive_share, row


def _signs(learner: Learner, rows: Row) -> Iterator[int]:
    """Yield -1 or +1 for each row, or 0 for one that cannot be used."""
    if learner.shape == "halfspace":
        intercept = learner.values.item(-1)
        for product in row_dots(rows, learner.values):
            yield (1 if product + intercept > 0 else -1) * math.isfinite(product + intercept)
        return
    values = learner.values.tolist()
    for x in rows[:, 0].flat if isinstance(rows, np.ndarray) else row_dots(rows, _ONE):
        if not math.isfinite(x := float(x)):
            yield 0
        elif learner.shape == "edges":
            yield 2 * (bisect_right(values, x) & 1) - 1
        else:
            yield values[int(x)] if 0 <= x < len(values) and x.is_integer() else 0


def _is_in_order(row: Row) -> bool:
    if isinstance(row, np.ndarray):
        return True
    columns = row.indices[row.indptr[0] : row.indptr[1]].tolist()
    return bool(columns == sorted(set(columns)))
