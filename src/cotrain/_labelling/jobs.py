"""From a table to a learner on its distinct rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cotrain._data.types import Booleans, Integers, Matrix
from cotrain._labelling.examples import encode_examples
from cotrain._labelling.identity import Rows, near_copies, texts_of
from cotrain._labelling.record import Answer
from cotrain._labelling.request import Request
from cotrain.algorithms._budget.pool import PoolCoTraining
from cotrain.tables import TableViews
from cotrain.tables._errors import TableError
from cotrain.tables._sheet import Sheet


@dataclass(frozen=True)
class Job:
    """A sheet that is ready to be labelled. Nothing has been fitted to the `held_out` rows.

    The learner's pool has one row for all the near copies of a row, so it asks about them once.

    Attributes
    ----------
    views
        Those of each row of the sheet.
    firsts
        For each row of the sheet, the first of its near copies.
    pool
        For each row of the pool, its row in the sheet.
    places
        For each row of the sheet, its row in the pool, or -1 if it is held out.
    """

    request: Request
    rows: Rows
    features: TableViews
    views: list[Matrix]
    firsts: Integers
    pool: Integers
    places: Integers
    held_out: Integers

    @property
    def sheet(self) -> Sheet:
        """The columns that are learnt from."""
        return self.rows.sheet

    def views_of(self, rows: Integers) -> list[Matrix]:
        """Return the views of some rows of the sheet."""
        return [view[rows] for view in self.views]

    def learner(self, classes: Sequence[str], examples: Sequence[Answer]) -> PoolCoTraining:
        """Return a learner that has had no answer yet."""
        views = self.views if len(self.pool) == len(self.sheet) else self.views_of(self.pool)
        hints = self.features.hints(classes)
        learner = PoolCoTraining(views, classes, hints=hints, seed=self.request.seed)
        if examples:
            labels = [example.label for example in examples]
            learner.add_examples(encode_examples(examples, self.features), labels)
        return learner


def prepare(
    request: Request,
    sheet: Sheet,
    share: float | None = None,
    has_label: Booleans | None = None,
    known: Sequence[int] = (),
) -> Job:
    """Set aside a `share` of the labelled rows that are not `known`, and encode all the rows."""
    first = near_copies(texts_of(sheet, sheet.in_views))
    rows = np.flatnonzero(first == np.arange(len(first)))
    if n_copies := len(sheet) - len(rows):
        sheet.table.note(
            f"{n_copies:,} of the rows are duplicates, or nearly so, "
            "and only the first of each is asked about"
            + ("; all copies are on one side of --holdout, and count once" if share else "")
        )
    held_out = rows[:0]
    if has_label is not None and share is not None:
        held_out = _held_out(
            np.setdiff1d(first[has_label], first[list(known)]), share, request.seed
        )
        rows = np.setdiff1d(rows, held_out)
    places = np.full(len(sheet), -1)
    places[rows] = np.arange(len(rows))
    features = TableViews(
        request.encoder or None,
        groups=request.groups if len(request.groups) > 1 else None,
        kinds=request.kinds,
        seed=request.seed,
    )
    views = features.fit_transform(sheet, rows=np.flatnonzero(places[first] >= 0))
    shown = Rows(sheet, kinds=features.kinds, conventions=features.conventions)
    return Job(request, shown, features, views, first, rows, places[first], held_out)


def _held_out(labelled: Integers, share: float, seed: int) -> Integers:
    n_held_out = round(share * len(labelled))
    if not 0 < n_held_out < len(labelled):
        raise TableError(
            f"--holdout {share} of {len(labelled):,} distinct labelled rows leaves none to "
            f"{'learn from' if n_held_out else 'test on'}; choose a share nearer 0.5"
        )
    return np.random.default_rng(seed).permutation(labelled)[:n_held_out]
