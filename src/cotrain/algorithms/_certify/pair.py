"""A learner for each view, as one object: all that an algorithm does with its learners."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import BadRowError, Rows, as_dense, copy_row, stack
from cotrain._data.types import Array, Floats, Integers
from cotrain._data.undo import Undo
from cotrain.certificate._promise import DISPUTED, UNUSABLE
from cotrain.learners._base import Learner, NotRealizableError, OnlineLearner
from cotrain.learners._forms import LinearForm, StepsForm
from cotrain.learners._halfspace import Halfspace
from cotrain.learners._outside import adopt
from cotrain.storage import Unsaved, stored


@stored("Example", annotated=True)
@dataclass(eq=False)
class Example:
    """A copy of one row in both views, what each view predicted for it, and its label or 0."""

    rows: tuple[Rows, Rows]
    signs: tuple[int, int]
    label: int = 0

    @property
    def mistakes(self) -> tuple[bool, bool]:
        """Whether each view was wrong."""
        return self.signs[0] != self.label, self.signs[1] != self.label

    @property
    def both_right(self) -> bool:
        return self.signs[0] == self.signs[1] == self.label

    def labelled(self, label: int) -> "Example":
        return Example(self.rows, self.signs, label)


@stored("LearnerPair", annotated=True)
@dataclass(eq=False)
class LearnerPair:
    """The learners of view 1 and view 2. A method that teaches returns the new pair."""

    first: Learner
    second: Learner
    _last_forms: Unsaved[tuple[object, tuple[LinearForm, LinearForm] | None] | None] = None

    @classmethod
    def adopt(cls, learner: OnlineLearner, learner2: OnlineLearner | None) -> Self:
        """Make a pair from copies of a user's learners."""
        return cls(adopt(learner), adopt(learner if learner2 is None else learner2))

    def __iter__(self) -> Iterator[Learner]:
        return iter((self.first, self.second))

    def as_given(self) -> tuple[Any, Any]:
        """Return the learners, not copied, as the user knows them."""
        return self.first.as_given(), self.second.as_given()

    def settings(self) -> dict[str, Any]:
        """Return the arguments of a model that would make this pair."""
        first, second = self.as_given()
        return {"learner": first} | ({} if repr(first) == repr(second) else {"learner2": second})

    # Before the first label.

    def started(self, width1: int, width2: int, seed: int) -> Self:
        """Make the blank hypotheses, or raise ValueError for a width that a learner cannot take."""
        first = self.first.with_width(width1, seed=(seed, 1))
        return type(self)(first, self.second.with_width(width2, seed=(seed, 2)))

    def wants_unlabeled(self) -> bool:
        """Say whether a learner needs unlabeled rows before it can be tested."""
        return bool(self.first.n_unlabeled_wanted() or self.second.n_unlabeled_wanted())

    def with_unlabeled(self, rows1: Rows, rows2: Rows) -> tuple[Self, int, Exception | None]:
        """Hand the first rows to the learners that want some, or raise `BadRowError` at the first.

        Also return how many were consumed, and the `NotRealizableError` that refused them, if any.
        """
        n_rows = min(learner.n_unlabeled_wanted() or len(rows1) for learner in self)
        n_rows = _count_usable(self.first, rows1[:n_rows], view=1)
        n_rows = _count_usable(self.second, rows2[:n_rows], view=2)
        try:
            first, second = (
                learner.with_unlabeled(rows[:n_rows]) if learner.n_unlabeled_wanted() else learner
                for learner, rows in zip(self, (rows1, rows2), strict=True)
            )
        except NotRealizableError as error:
            return self, n_rows, error
        return type(self)(first, second), n_rows, None

    # Looking at rows.

    def scan(self, rows1: Rows, rows2: Rows) -> tuple[int, int]:
        """Count the rows before the first disagreement or unusable row, and the positive ones."""
        form1, form2 = self.first.kernel_form(rows1), self.second.kernel_form(rows2)
        if form1 is not None and form2 is not None and type(form1) is type(form2):
            return form1.scan(rows1, form2, rows2)
        signs = self.first.predict_rows(rows1)
        stops = signs * self.second.predict_rows(rows2) != 1
        n_agreed = int(stops.argmax()) if stops.any() else len(stops)
        return n_agreed, int(np.count_nonzero(signs[:n_agreed] > 0))

    def tally(self, rows1: Rows, rows2: Rows) -> tuple[int, int, int]:
        """Count the usable rows, the agreed positives and the disagreements, on the line."""
        form1, form2 = self.first.kernel_form(rows1), self.second.kernel_form(rows2)
        assert isinstance(form1, StepsForm)
        assert isinstance(form2, StepsForm)
        return form1.tally(rows1, form2, rows2, tolerance=len(rows1))

    def examine(self, rows1: Rows, rows2: Rows, index: int = 0) -> Example:
        """Copy one row and predict it, or raise `BadRowError` as if it were the first."""
        if len(rows1) > 1:
            rows1, rows2 = rows1[index : index + 1], rows2[index : index + 1]
        signs = _sign(self.first, rows1, view=1), _sign(self.second, rows2, view=2)
        return Example((copy_row(rows1, 0), copy_row(rows2, 0)), signs)

    def implied_label(self, example: Example) -> int:
        """Return the example's label if the earlier ones force it, or else 0."""
        (row1, row2), (sign1, sign2) = example.rows, example.signs
        if self.first.implies_label(row1, sign1, self.second, row2):
            return sign1
        return sign2 if self.second.implies_label(row2, sign2, self.first, row1) else 0

    def classify(self, rows1: Rows | None, rows2: Rows | None) -> Array:
        """Say which rows are positive. Where the views disagree, the surer decides, or view 1."""
        if rows1 is None:
            assert rows2 is not None
            return self.second.with_width(rows2.shape[1]).predict_checked(rows2, 2) > 0
        if rows2 is None:
            return self.first.with_width(rows1.shape[1]).predict_checked(rows1, 1) > 0
        if forms := self._halfspaces(rows1, rows2):
            classes = forms[0].classify(rows1, forms[1], rows2)
            if classes is not None:
                return classes
        first = self.first.with_width(rows1.shape[1])
        second = self.second.with_width(rows2.shape[1])
        signs1 = first.predict_checked(rows1, 1)
        if (split := signs1 != second.predict_checked(rows2, 2)).any():
            distances1, distances2 = first.signed_distances(rows1), second.signed_distances(rows2)
            if distances1 is not None and distances2 is not None:
                return np.where(split, distances1 + distances2, signs1) > 0
        return signs1 > 0

    def count_disagreements(self, rows1: Rows, rows2: Rows) -> int:
        if forms := self._halfspaces(rows1, rows2):
            count = forms[0].count_disagreements(rows1, forms[1], rows2)
            if count is not None:
                return count
        first = self.first.with_width(rows1.shape[1])
        second = self.second.with_width(rows2.shape[1])
        differ = first.predict_checked(rows1, 1) != second.predict_checked(rows2, 2)
        return int(np.count_nonzero(differ))

    def hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        return self.first.as_hypothesis(), self.second.as_hypothesis()

    def sides(self, rows1: Rows, rows2: Rows) -> Integers:
        signs1, signs2 = self.first.predict_rows(rows1), self.second.predict_rows(rows2)
        return np.where(
            signs1 * signs2 == 0, UNUSABLE, np.where(signs1 == signs2, signs1 > 0, DISPUTED)
        )

    def sureness(self, rows1: Rows, rows2: Rows) -> list[Floats]:
        return [_sureness(self.first, rows1), _sureness(self.second, rows2)]

    def _halfspaces(self, rows1: Rows, rows2: Rows) -> tuple[LinearForm, LinearForm] | None:
        """Return both forms, if the kernels of halfspaces can take such rows."""
        # The answer is kept, since finding it takes longer than predicting a row does.
        kind = type(rows1), rows1.shape[1], type(rows2), rows2.shape[1]
        if self._last_forms is None or self._last_forms[0] != kind:
            first, second = self.first.with_width(kind[1]), self.second.with_width(kind[3])
            self._last_forms = kind, _linear_forms(first, rows1, second, rows2)
        return self._last_forms[1]

    # Learning from labels.

    @property
    def learns_from_every_label(self) -> bool:
        """Whether either learner does."""
        return self.first.learns_from_every_label or self.second.learns_from_every_label

    def has_use_for(self, example: Example) -> bool:
        """Say whether a learner could gain from this labelled example."""
        return self.learns_from_every_label or not example.both_right

    def taught(self, examples: Sequence[Example], undo: Undo) -> Self:
        """Teach both learners examples that they predicted, or raise `NotRealizableError`."""
        n_changes = len(undo)
        try:
            first = _taught(self.first, examples, 0, undo)
            return type(self)(first, _taught(self.second, examples, 1, undo))
        except NotRealizableError:
            undo.roll_back(n_changes)
            raise

    def fitted(self, examples: Sequence[Example], n_known: int, max_updates: int) -> Self:
        """Make copies that get all the examples right. They have met the first ``n_known``."""
        labels = [example.label for example in examples]
        first, second = (
            _fitted(learner, [each.rows[view] for each in examples], labels, n_known, max_updates)
            for view, learner in enumerate(deepcopy(self))
        )
        return type(self)(first, second)


def _sign(learner: Learner, row: Rows, view: int) -> int:
    if not (sign := learner.predict_rows(row).item()):
        raise BadRowError(0, view, learner.describe_flaw(row))
    return sign


def _sureness(learner: Learner, rows: Rows) -> Floats:
    form = learner.kernel_form(rows)
    if not isinstance(form, StepsForm):
        return np.abs(np.asarray(learner.score_rows(rows), np.float64))
    # On the line it is the distance to the nearest end of an interval.
    points, ends = as_dense(rows)[:, 0].astype(np.float64), np.r_[-np.inf, form.edges, np.inf]
    above = ends.searchsorted(points, "right")
    distances: Floats = np.minimum(points / 2 - ends[above - 1] / 2, ends[above] / 2 - points / 2)
    return distances


def _count_usable(learner: Learner, rows: Rows, view: int) -> int:
    """Count the rows before the first that cannot be used; raise if there are none."""
    try:
        return len(learner.predict_checked(rows, view))
    except BadRowError as error:
        if error.index == 0:
            raise
        return error.index


def _linear_forms(
    first: Learner, rows1: Rows, second: Learner, rows2: Rows
) -> tuple[LinearForm, LinearForm] | None:
    if isinstance(first, Halfspace) and isinstance(second, Halfspace):
        form1, form2 = first.kernel_form(rows1), second.kernel_form(rows2)
        if isinstance(form1, LinearForm) and isinstance(form2, LinearForm):
            return form1, form2
    return None


def _taught(learner: Learner, examples: Sequence[Example], view: int, undo: Undo) -> Learner:
    if learner.learns_from_every_label:
        rows = stack([example.rows[view] for example in examples])
        return learner.with_labels(rows, [example.label for example in examples], undo)
    has_moved = False
    for example in examples:
        row = example.rows[view]
        sign = learner.predict_rows(row).item() if has_moved else example.signs[view]
        if sign != example.label:
            learner, has_moved = learner.with_labels(row, [example.label], undo), True
    return learner


def _fitted(
    learner: Learner, rows: list[Rows], labels: list[int], n_known: int, max_updates: int
) -> Learner:
    if learner.learns_from_every_label:
        return learner.with_labels(stack(rows[n_known:]), labels[n_known:])
    everything, signs, n_updates = stack(rows), np.array(labels), 0
    while wrong := np.flatnonzero(learner.predict_rows(everything) != signs).tolist():
        for index in wrong:
            if learner.predict_rows(rows[index]).item() != labels[index]:
                learner = learner.with_labels(rows[index], [labels[index]], Undo())
                n_updates += 1
            if n_updates == max_updates:
                return learner
    return learner
