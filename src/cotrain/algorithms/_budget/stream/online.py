"""What the stream learner knows. It sees rows and class numbers, and no stream."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cotrain._data.rows import BadRowError, Rows, refusal, take
from cotrain._data.types import Floats, Integers
from cotrain.algorithms._budget.classifier import LinearClassifier, view_groups
from cotrain.algorithms._budget.co_em import MANY_CLASSES, co_em
from cotrain.algorithms._budget.columns import ColumnScaling, evenly_spaced
from cotrain.algorithms._budget.regression import Regression, check_size
from cotrain.algorithms._budget.rows import RowScaling, ScaledRows
from cotrain.algorithms._budget.stream.memory import LabelledRows
from cotrain.storage import stored

_REPLAYS = 32
_FEW_REPLAYS = 8  # for a classifier of many classes, whose steps only tide it over to a refresh
_BATCH = 128
_CORRECTION_ROUNDS = 4
_MEASURED, _REFIT_EPOCHS = 512, 8


@stored("BudgetedLearner", annotated=True)
class BudgetedLearner:
    """Two models of the same labels, both brought up to date by each new one.

    The query model picks the questions and never learns from guesses: a model that did would be
    sure of its own mistakes, and never ask about them. The classifier predicts, and a refresh
    replaces it.
    """

    labelled: LabelledRows
    query_model: Regression
    classifier: LinearClassifier
    scalings: list[ColumnScaling | None]  # of each view's columns, for both models
    n_classes_seen: int  # counted up to two
    _seed: int
    _rng: np.random.Generator

    def __init__(self, widths: list[int], n_classes: int, seed: int) -> None:
        check_size(widths, n_classes)
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self.labelled, self.n_classes_seen = LabelledRows(), 0
        self.query_model, self.scalings = Regression(widths, n_classes), [None] * len(widths)
        blank = [Regression(widths[group], n_classes) for group in view_groups(len(widths))]
        self.classifier = LinearClassifier(RowScaling.for_widths(widths), blank)

    @property
    def n_labels(self) -> int:
        """The number of labels that it has been given, forgotten ones included."""
        return len(self.labelled) + self.labelled.n_forgotten

    def scaled(self, views: Sequence[Rows]) -> list[Rows]:
        """Scale the columns of each view that needs it."""
        return [self._scaled(view, rows) for view, rows in enumerate(views)]

    def scores(self, views: Sequence[Rows | None]) -> Floats:
        """Score each class from all views, or from the only one that is not None."""
        scaled = [None if rows is None else self._scaled(v, rows) for v, rows in enumerate(views)]
        try:
            return self.classifier.scores(scaled)
        except BadRowError as error:
            raise refusal(views, error.index) from None

    def add(
        self, views: Sequence[Rows], labels: Integers, positions: Integers, at_most: int | None
    ) -> None:
        """Learn each row in turn. Beyond ``at_most`` rows, each first drives out the oldest."""
        start = 0
        while start < len(labels):
            while at_most and len(self.labelled) >= at_most:
                self._forget_oldest()
            first = len(self.labelled)
            room = min(_BATCH, at_most - first) if at_most else _BATCH
            batch = slice(start, start := start + room)
            self.labelled.extend([rows[batch] for rows in views], labels[batch], positions[batch])
            new = np.arange(first, len(self.labelled))[:, np.newaxis]
            self._rehearse(new, new + 1, self._rng)
        if self.n_classes_seen < 2:
            self.n_classes_seen = len(np.unique(self.labelled.labels))

    def correct(self, number: int, label: int) -> None:
        """Unlearn the label with this number, unless it is forgotten, and learn another."""
        if (row := number - self.labelled.n_forgotten) >= 0:
            self._unlearn(row)
            self.labelled.labels[row] = label
            # Other rows have leant against the wrong label, and need steps to straighten up.
            rows = np.full((_CORRECTION_ROUNDS, 1), row)
            self._rehearse(rows, len(self.labelled), self._fresh_rng(number))
            self.n_classes_seen = len(np.unique(self.labelled.labels))

    def add_class(self) -> None:
        scaling = self.classifier.scaling
        check_size(scaling.widths, self.classifier.n_classes + 1)
        query_model, *wider = (each.with_another_class() for each, _ in self._regressions())
        self.query_model, self.classifier = query_model, LinearClassifier(scaling, wider)

    def refresh(self, unlabeled: Sequence[Rows] | None, n_rounds: int, *, rescale: bool) -> None:
        """Fit the classifier afresh. If the columns get a new scale, so is the query model."""
        if not len(labelled := self.labelled):
            return
        n_classes, rows = self.classifier.n_classes, self.classifier.scaling
        scalings, query_model = self.scalings, self.query_model
        if rescale:
            has_more = unlabeled is not None and len(unlabeled[0]) > len(labelled)
            scalings = self._measure(unlabeled if unlabeled and has_more else labelled.views)
        views, others = (
            each and [by.apply(X) if by else X for by, X in zip(scalings, each, strict=True)]
            for each in (labelled.views, unlabeled)
        )
        assert views is not None
        if rescale and any(scalings + self.scalings):
            query_model = Regression(rows.widths, n_classes)
            passes = np.tile(np.arange(len(labelled)), (_REFIT_EPOCHS, 1))
            order = self._fresh_rng().permuted(passes, axis=1).ravel()
            query_model.step(rows.apply(views), labelled.labels, order)
        model = co_em(views, labelled.labels, others, n_classes, self._fresh_rng(), n_rounds, rows)
        self.scalings, self.query_model, self.classifier = scalings, query_model, model

    def _measure(self, views: Sequence[Rows]) -> list[ColumnScaling | None]:
        """A view that is fit for use stays as it is, which saves a copy of every row."""
        scalings = []
        for rows, old, slack in zip(
            views, self.scalings, self.classifier.scaling.slacks, strict=True
        ):
            new = ColumnScaling.measure(some := evenly_spaced(rows, _MEASURED))
            is_used = new and (old or new.is_needed(some, keeps_length=slack > 0))
            scalings.append(new if is_used else None)
        return scalings

    def _rehearse(self, rows: Integers, n_known: Integers | int, rng: np.random.Generator) -> None:
        """For each of a column of rows: step on it, on random known rows, and on it again."""
        others = (rng.random((len(rows), _REPLAYS)) * n_known).astype(np.int64)
        views, labels = self.classifier.scaling.apply(self.labelled.views), self.labelled.labels
        for regression, group in self._regressions():
            if regression is not self.query_model and self.classifier.n_classes > MANY_CLASSES:
                others = others[:, :_FEW_REPLAYS]
            order = np.concatenate([rows, others, rows], axis=1).ravel()
            if any(self.scalings[group]):
                regression.step_on_copies(partial(self._copies, group), labels, order)
            else:
                regression.step(views[group], labels, order)

    def _unlearn(self, row: int) -> None:
        for regression, group in self._regressions():
            regression.unlearn(self._copies(group, np.array([row])), row)

    def _forget_oldest(self) -> None:
        self._unlearn(0)
        for regression, _ in self._regressions():
            regression.duals = regression.duals[1:]
        self.labelled.drop_oldest()

    def _regressions(self) -> list[tuple[Regression, slice]]:
        """Pair each regression with the views that it reads."""
        groups = view_groups(len(self.scalings))
        return [
            (self.query_model, groups[-1]),
            *zip(self.classifier.regressions, groups, strict=True),
        ]

    def _copies(self, group: slice, picks: Integers) -> list[ScaledRows]:
        return [
            self.classifier.scaling.apply_to(view, self._scaled(view, take(rows, picks)))
            for view, rows in list(enumerate(self.labelled.views))[group]
        ]

    def _scaled(self, view: int, rows: Rows) -> Rows:
        return scaling.apply(rows) if (scaling := self.scalings[view]) else rows

    def _fresh_rng(self, *more: int) -> np.random.Generator:
        # Not `_rng`, so that an extra refresh changes no later question.
        return np.random.default_rng([self._seed, self.n_labels, *more])
