"""A learner for each view, as one object, and the base of the models that keep such a pair."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, Self, cast

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, copy_row, stack
from cotrain._data.types import Array, Floats
from cotrain.learners._base import Learner, NotRealizableError, OnlineLearner
from cotrain.learners._linear import Linear
from cotrain.learners._outside import adopt
from cotrain.learners._steps import Steps
from cotrain.protocol import Model
from cotrain.storage import Field, stored


@stored("Example", rows="rows", signs="signs", label=Field("label", default=0))
class Example:
    """A copy of one row in both views, what each view predicted for it, and its label or 0."""

    rows: tuple[Rows, Rows]
    signs: tuple[int, int]
    label: int

    def __init__(self, rows: tuple[Rows, Rows], signs: tuple[int, int], label: int = 0) -> None:
        self.rows, self.signs, self.label = rows, signs, label

    def labelled(self, label: int) -> "Example":
        return Example(self.rows, self.signs, label)


@stored("LearnerPair", first="first", second="second")
class LearnerPair:
    """All that an algorithm does with its learners. A method that teaches returns the new pair."""

    first: Learner
    second: Learner

    def __init__(self, first: Learner, second: Learner) -> None:
        self.first, self.second = first, second

    @classmethod
    def adopt(cls, learner: OnlineLearner, learner2: OnlineLearner | None) -> Self:
        """Make a pair from copies of a user's learners."""
        return cls(adopt(learner), adopt(learner if learner2 is None else learner2))

    def __iter__(self) -> Iterator[Learner]:
        return iter((self.first, self.second))

    def __getitem__(self, index: int) -> Learner:
        return (self.first, self.second)[index]

    def unwrapped(self) -> tuple[Any, Any]:
        """Return the learners, not copied, as the user knows them."""
        return self.first._unwrap(), self.second._unwrap()

    # Before the first label.

    def started(self, width1: int, width2: int, seed: int) -> Self:
        """Make the blank hypotheses, or raise ValueError for a width that a learner cannot take."""
        return type(self)(
            self.first._started(width1, seed=(seed, 1)),
            self.second._started(width2, seed=(seed, 2)),
        )

    def wants_unlabeled(self) -> bool:
        """Say whether a learner needs unlabeled rows before it can be tested."""
        return bool(self.first._n_rows_wanted() or self.second._n_rows_wanted())

    def count_unlabeled(self, rows1: Rows, rows2: Rows) -> int:
        """Count the first rows that are wanted and usable, or raise `BadRowError` at the first."""
        n_rows = min(learner._n_rows_wanted() or len(rows1) for learner in self)
        n_rows = self.first._count_usable(rows1[:n_rows], view=1)
        return self.second._count_usable(rows2[:n_rows], view=2)

    def with_unlabeled(self, rows1: Rows, rows2: Rows) -> Self:
        """Hand those rows to the learners that want them."""
        first, second = (
            learner._with_unlabeled(rows) if learner._n_rows_wanted() else learner
            for learner, rows in zip(self, (rows1, rows2), strict=True)
        )
        return type(self)(first, second)

    # Looking at rows.

    def scan(self, rows1: Rows, rows2: Rows) -> tuple[int, int]:
        """Count the rows before the first disagreement or unusable row, and the positive ones."""
        return self.first._scan(rows1, self.second, rows2)

    def halfspaces(self) -> tuple[Floats, Floats] | None:
        """Return both learners' own weights, if `scan` is no more than the kernel on those."""
        if isinstance(self.first, Linear) and isinstance(self.second, Linear):
            return self.first._weights, self.second._weights
        return None

    def tally(self, rows1: Rows, rows2: Rows) -> tuple[int, int, int]:
        """Count the usable rows, the agreed positives and the disagreements. For `Steps` only."""
        first, second = cast(tuple[Steps, Steps], (self.first, self.second))
        return first._tally(rows1, second, rows2, len(rows1))

    def examine(self, rows1: Rows, rows2: Rows) -> Example:
        """Copy the first row and predict it, or raise `BadRowError`."""
        if len(rows1) > 1:
            rows1, rows2 = rows1[:1], rows2[:1]
        sign1 = self.first._predict(rows1).item() or self.first._checked_signs(rows1, 1).item()
        sign2 = self.second._predict(rows2).item() or self.second._checked_signs(rows2, 2).item()
        return Example((copy_row(rows1, 0), copy_row(rows2, 0)), (sign1, sign2))

    def implied_label(self, example: Example) -> int:
        """Return the example's label if the earlier ones force it, or else 0."""
        (row1, row2), (sign1, sign2) = example.rows, example.signs
        if self.first._implies(row1, sign1, self.second, row2):
            return sign1
        return sign2 if self.second._implies(row2, sign2, self.first, row1) else 0

    def classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        """Say which rows are positive. Where the views disagree, the surer decides, or view 1."""
        if rows1 is None:
            assert rows2 is not None
            return self.second._fitted_to(rows2)._checked_signs(rows2, 2) > 0
        first = self.first
        widths = first._n_features, self.second._n_features
        if rows2 is not None and widths == (rows1.shape[1], rows2.shape[1]):
            classes = first._classify_with(rows1, self.second, rows2)
            if classes is not None:
                return classes
        first = first._fitted_to(rows1)
        signs1 = first._checked_signs(rows1, 1)
        if rows2 is not None:
            second = self.second._fitted_to(rows2)
            if (split := signs1 != second._checked_signs(rows2, 2)).any():
                distances1, distances2 = first._distances(rows1), second._distances(rows2)
                if distances1 is not None and distances2 is not None:
                    return np.where(split, distances1 + distances2, signs1) > 0
        return signs1 > 0

    def count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        first, second = self.first._fitted_to(rows1), self.second._fitted_to(rows2)
        return first._count_disagreements(rows1, second, rows2)

    def hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        return self.first._hypothesis(), self.second._hypothesis()

    # Learning from labels.

    def has_use_for(self, example: Example) -> bool:
        """Say whether a learner could gain from this labelled example."""
        if self.first.learns_from_every_label or self.second.learns_from_every_label:
            return True
        return example.signs != (example.label, example.label)

    def taught(self, examples: Sequence[Example]) -> Self:
        """Teach examples that this pair predicted, or raise `NotRealizableError`."""
        # An update in place cannot be taken back, so it waits for one that might fail.
        if self.first._UPDATES_IN_PLACE:
            second = _taught(self.second, examples, 1)
            return type(self)(_taught(self.first, examples, 0), second)
        return type(self)(_taught(self.first, examples, 0), _taught(self.second, examples, 1))

    def fitted(self, examples: Sequence[Example], n_known: int, max_updates: int) -> Self:
        """Make copies that get all the examples right. They have met the first ``n_known``."""
        labels = [example.label for example in examples]
        first, second = (
            _fitted(learner, [each.rows[view] for each in examples], labels, n_known, max_updates)
            for view, learner in enumerate(deepcopy(self))
        )
        return type(self)(first, second)


def _taught(learner: Learner, examples: Sequence[Example], view: int) -> Learner:
    if learner.learns_from_every_label:
        if len(examples) == 1:  # as it nearly always is, so it is worth sparing the lists
            return learner._updated(examples[0].rows[view], (examples[0].label,))
        rows = stack([example.rows[view] for example in examples])
        return learner._updated(rows, [example.label for example in examples])
    has_moved = False
    for example in examples:
        row = example.rows[view]
        if example.label != (learner._predict(row).item() if has_moved else example.signs[view]):
            learner, has_moved = learner._updated(row, [example.label]), True
    return learner


def _fitted(
    learner: Learner, rows: list[Rows], labels: list[int], n_known: int, max_updates: int
) -> Learner:
    if learner.learns_from_every_label:
        return learner._updated(stack(rows[n_known:]), labels[n_known:])
    everything, signs, n_updates = stack(rows), np.array(labels), 0
    while wrong := np.flatnonzero(learner._predict(everything) != signs).tolist():
        for index in wrong:
            if learner._predict(rows[index]).item() != labels[index]:
                learner, n_updates = learner._updated(rows[index], [labels[index]]), n_updates + 1
            if n_updates == max_updates:
                return learner
    return learner


@stored(
    "PairModel",
    base=True,
    learners="_learners",
    seed="_seed",
    cause=Field("_cause", default=None),
)
class PairModel(Model):
    """A binary model whose hypothesis is that of a `LearnerPair`."""

    _learners: LearnerPair
    _seed: int
    _cause: str | None = None

    @property
    def learners(self) -> tuple[Any, Any]:
        """Copies of the two learners as they are now."""
        with self._lock:
            return deepcopy(self._learners.unwrapped())

    def _start(self, width1: int, width2: int) -> None:
        self._learners = self._learners.started(width1, width2, self._seed)

    def _give_unlabeled(self, rows1: Rows, rows2: Rows) -> int:
        """Hand rows to the learners that want some. They count towards no test."""
        n_rows = self._learners.count_unlabeled(rows1, rows2)
        try:
            self._learners = self._learners.with_unlabeled(rows1[:n_rows], rows2[:n_rows])
        except NotRealizableError as error:
            self._give_up(error)
        return n_rows

    def _give_up(self, error: NotRealizableError) -> None:
        self._verdict, self._cause = "not_realizable", str(error) or "a learner fits no labels"

    def _classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        return self._learners.classify(rows1, rows2)

    def _count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        return self._learners.count_disagreements(rows1, rows2)

    def _hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        return self._learners.hypotheses()

    def _settings(self) -> dict[str, Any]:
        first, second = self._learners.unwrapped()
        other = {} if repr(first) == repr(second) else {"learner2": second}
        return {"learner": first} | other | super()._settings()

    def _report(self) -> dict[str, Any]:
        report = super()._report()
        report["cause"] = self._cause
        return report
