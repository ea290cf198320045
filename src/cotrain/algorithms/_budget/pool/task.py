"""All that a pool learner is given apart from its answers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from cotrain._data.checks import as_count, as_flag
from cotrain._data.labels import MISSING, as_classes, class_indices
from cotrain._data.rows import Rows, gather, take
from cotrain._data.types import Booleans, Integers, Label, Matrix
from cotrain._data.views import WINDOW_VALUES, window_length
from cotrain.algorithms._budget.pool.estimator import checked_copy
from cotrain.algorithms._budget.pool.trees import MOST_CLASSES
from cotrain.algorithms._budget.pool.views import (
    Views,
    ViewScale,
    fill_gaps,
    is_zero,
    read_like,
    read_pool,
)
from cotrain.algorithms._budget.regression import check_size
from cotrain.storage import stored

MAX_CLASSES = 1000
#: A hint counts as a labelled row until its class has this many real ones.
HINT_LIFE = 3

Purpose: TypeAlias = Literal["scout", "similarity", "fit", "check", "known", "question", "find"]


@stored("PoolTask", annotated=True)
@dataclass(frozen=True, eq=False)
class Task:
    """The pool's rows, the classes, and the labelled rows from outside: hints and examples.

    The rows from outside are numbered after the pool's. A task never changes, so whatever is
    fitted from it depends on nothing but the labels that the fit is handed.
    """

    views: list[Rows]
    scales: list[ViewScale]
    classes: tuple[Label, ...]
    outside: list[Rows]
    outside_labels: Integers
    is_hint: Booleans
    estimator: Any
    blends: bool
    seed: int

    @classmethod
    def of(
        cls, views: Views, classes: Iterable[Label], estimator: Any, blend: bool, seed: int
    ) -> Self:
        """Check the caller's arguments."""
        names, seed = as_classes(classes), as_count("seed", seed)
        blend = as_flag("blend", blend)
        estimator = None if estimator is None else checked_copy(estimator)
        pool, columns = read_pool(views)
        _check_size([each.width for each in columns], len(names))
        rng, is_alone = np.random.default_rng(seed), len(pool) == 1
        scales = [
            ViewScale.measure(*each, is_alone, rng) for each in zip(columns, pool, strict=True)
        ]
        nothing = np.empty(0, np.int64)
        outside = [take(rows, nothing) for rows in pool]
        return cls(pool, scales, names, outside, nothing, np.empty(0, bool), estimator, blend, seed)

    @property
    def n_rows(self) -> int:
        return len(self.views[0])

    @property
    def widths(self) -> list[int]:
        return [scale.width for scale in self.scales]

    @property
    def is_table(self) -> bool:
        """Whether all that it has is one dense view of a table's columns."""
        return len(self.scales) == 1 and self.scales[0].is_tabular and not self.scales[0].is_sparse

    @property
    def has_trees(self) -> bool:
        """Whether trees take part in its fits."""
        has_columns = any(scale.suits_trees for scale in self.scales)
        is_built_in = self.estimator is None
        return self.blends and is_built_in and has_columns and len(self.classes) <= MOST_CLASSES

    @property
    def values_a_row(self) -> int:
        return max(1, WINDOW_VALUES // window_length(*self.views))

    @property
    def extent(self) -> tuple[int, int]:
        """How many classes and rows from outside it has. A later task only appends to both."""
        return len(self.classes), len(self.is_hint)

    def with_class(self, name: Label) -> Self:
        """Return the task with one more class."""
        if name in self.classes:
            raise ValueError(f"{name!r} is a class already")
        _check_size(self.widths, len(self.classes) + 1)
        return replace(self, classes=as_classes([*self.classes, name]))

    def with_hints(self, hints: Views, first_class: int = 0) -> Self:
        """Return the task with a hint for each class from this one on. Zeros are no hint."""
        given = read_like(hints, self.scales)
        views, labels = fill_gaps(given, self.scales), np.arange(first_class, len(self.classes))
        if len(views[0]) != len(labels):
            raise ValueError(
                f"hints must have one row for each class, {len(labels)} in all, got {len(views[0])}"
            )
        labels[np.all([is_zero(rows) for rows in given if rows is not None], axis=0)] = MISSING
        return self._extended(views, labels, are_hints=True)

    def with_examples(self, examples: Views, labels: Matrix) -> Self:
        """Return the task with more labelled rows. Those without a label are left out."""
        views = fill_gaps(read_like(examples, self.scales), self.scales)
        numbers = class_indices(self.classes, labels, len(views[0]))
        return self._extended(views, numbers, are_hints=False)

    def earlier(self, extent: tuple[int, int]) -> Self:
        """Return the task as it was when it had this `extent`. The pool's rows are shared."""
        kept = np.arange(extent[1])
        return replace(
            self,
            classes=self.classes[: extent[0]],
            outside=[take(rows, kept) for rows in self.outside],
            outside_labels=self.outside_labels[kept],
            is_hint=self.is_hint[kept],
        )

    def labelled(
        self, labels: Integers, without: Integers | None = None, *, hints: bool = True
    ) -> tuple[Integers, Integers]:
        """Given a class or `MISSING` for each row, list the rows to learn and their classes."""
        is_real = np.concatenate([labels != MISSING, ~self.is_hint])
        if without is not None:
            is_real[without] = False
        every = np.concatenate([labels, self.outside_labels], dtype=np.int64)
        is_scarce = np.bincount(every[is_real], minlength=len(self.classes)) < HINT_LIFE
        is_real[self.n_rows :] |= hints & self.is_hint & is_scarce[self.outside_labels]
        return np.flatnonzero(is_real).astype(np.int64), every[is_real]

    def rows(self, numbers: Integers) -> list[Rows]:
        """Copy rows of each view."""
        is_inside = numbers < self.n_rows
        if is_inside.all():
            return [take(rows, numbers) for rows in self.views]
        picks = [numbers[is_inside], numbers[~is_inside] - self.n_rows]
        order = np.argsort(~is_inside, kind="stable").argsort()
        return [
            take(gather(pieces, picks), order)
            for pieces in zip(self.views, self.outside, strict=True)
        ]

    def standardised(self, numbers: Integers) -> list[Rows]:
        """Do as `rows`, and scale the columns."""
        return list(map(ViewScale.standardise, self.scales, self.rows(numbers)))

    def random(self, purpose: Purpose, step: int = 0) -> np.random.Generator:
        """Return a generator that depends on the seed and these arguments alone."""
        return np.random.default_rng([self.seed, 1 + get_args(Purpose).index(purpose), step])

    def _extended(self, views: list[Rows], labels: Integers, are_hints: bool) -> Self:
        (kept,) = np.nonzero(labels != MISSING)
        picks = [np.arange(len(self.is_hint)), kept]
        return replace(
            self,
            outside=[gather(pieces, picks) for pieces in zip(self.outside, views, strict=True)],
            outside_labels=np.concatenate([self.outside_labels, labels[kept]], dtype=np.int64),
            is_hint=np.concatenate([self.is_hint, np.full(len(kept), are_hints)]),
        )

    def _restore(self) -> None:
        _check_size(self.widths, len(self.classes))


def _check_size(widths: list[int], n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(f"there may be at most {MAX_CLASSES:,} classes, got {n_classes:,}")
    check_size(widths, n_classes)
