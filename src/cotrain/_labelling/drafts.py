"""Where a review's drafts come from: a column of the table, or a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.types import Floats, Integers
from cotrain._labelling.classes import Classes, checked_classes
from cotrain._labelling.columns import as_at_labelling, columns_present, written_by_cotrain
from cotrain._labelling.examples import encode_examples
from cotrain._labelling.identity import Rows
from cotrain._labelling.labels import read_labels
from cotrain._labelling.ledger import Ledger
from cotrain._labelling.model import TableClassifier, TableModel
from cotrain._labelling.record import Answer
from cotrain.algorithms._budget.pool import final_fit
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._finish.queue import Drafts, Refit
from cotrain.tables import TableViews
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._formats import ReadOptions, open_table
from cotrain.tables._names import name_key, tidy
from cotrain.tables._sheet import Sheet


class DraftSource(ABC):
    """The `rows` to review, whose shown columns hold no draft, and the classes that it `names`."""

    rows: Rows
    names: list[str]

    @abstractmethod
    def labels(self, classes: Classes) -> Integers:
        """Return the class number that it states for each row, as against guesses, or `MISSING`."""

    @abstractmethod
    def drafts(
        self, classes: Classes, earlier: Integers, sought: int | None, refit: Refit | None
    ) -> Drafts:
        """Draft every row. `earlier` has the labels that the record gives."""

    def refit(self, ledger: Ledger, classes: Classes, seed: int) -> Refit | None:
        """Return what learns from the review's queue, if anything can."""
        return None


class ColumnDrafts(DraftSource):
    """Drafts that are in the table. One that is empty, or none of the classes, is asked about."""

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        draft: str,
        confidence: str | None,
        label: str | None,
        columns: Sequence[str],
        classes: Sequence[str],
    ) -> None:
        others = [name for name in (confidence, label) if name is not None]
        table = open_table(path, [*columns, draft, *others], options)
        # The draft counts as a view, so that it keeps a bare row in.
        sheet = Sheet(table, [*columns, draft] if columns else None, others, no_ids=[draft])
        if name_key(draft) not in map(name_key, sheet.in_views):
            sheet = Sheet(table, [*sheet.in_views, draft], others)  # which names the mistake
        self._draft = next(name for name in sheet.in_views if name_key(name) == name_key(draft))
        self._confidence = confidence
        hidden = [self._draft, *([] if columns else written_by_cotrain(sheet))]
        self.rows = Rows(sheet, [name for name in sheet.ids + sheet.in_views if name not in hidden])
        if not read_labels(sheet, self._draft, classes).is_filled().any():
            raise TableError(
                f"column {quoted(draft)} is empty; to label a table from nothing, use cotrain label"
            )
        sources = [self._draft] if label is None else [self._draft, label]
        self.names = list(classes) or self._find_classes(sources)

    def labels(self, classes: Classes) -> Integers:
        texts, codes = read_labels(self.rows.sheet, self._draft, classes.names).distinct()
        return np.array([classes.number(text) for text in texts], np.int64)[codes]

    def drafts(
        self, classes: Classes, earlier: Integers, sought: int | None, refit: Refit | None
    ) -> Drafts:
        sheet, labels = self.rows.sheet, self.labels(classes)
        if len(blank := np.flatnonzero(labels == MISSING)) == len(labels):
            raise TableError(classes.complaint(sheet.cells[self._draft][0], "the column of drafts"))
        if len(blank):
            sheet.table.note(
                f"{len(blank):,} of the drafts are empty or none of the classes, and are asked "
                f"about; first {sheet.cite(self._draft, int(blank[0]))}"
            )
        confidence = None if self._confidence is None else sheet.values(self._confidence, "number")
        return Drafts.rated(labels, confidence, earlier, sought)

    def _find_classes(self, columns: Sequence[str]) -> list[str]:
        """Return the classes that the columns name, each in its commonest spelling."""
        found: dict[str, str] = {}
        for column in columns:
            texts, codes = read_labels(self.rows.sheet, column).distinct()
            for code in np.argsort(-np.bincount(codes, minlength=len(texts)), kind="stable"):
                found.setdefault(name_key(texts[code]), tidy(texts[code]))
        found.pop("", None)
        try:
            return checked_classes([found[key] for key in sorted(found)], quoted(columns[0]))
        except TableError as error:
            raise TableError(f"column {error}. Name them with --classes") from None


class ModelDrafts(DraftSource):
    """Drafts from a model of ``cotrain label``, which goes on learning if this is its table.

    Without its record, `has_record` is false, and the model's own list of answers stands in.
    """

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        model: TableClassifier,
        label: str | None,
        classes: Sequence[str],
        *,
        has_record: bool,
    ) -> None:
        self._model, self._has_record, others = model, has_record, [] if label is None else [label]
        options = as_at_labelling(options, model.has_header)
        table = open_table(path, [*model.columns, *others], options)
        if not len(sheet := Sheet(table, columns_present(model.columns, table, None), others)):
            raise TableError(f"{table.title} has no rows with anything in the model's columns")
        conventions = model.features.conventions if isinstance(model, TableModel) else {}
        self.rows = Rows(sheet, model.known.columns or None, model.kinds, conventions)
        self.names = [*model.classes, *classes]

    def labels(self, classes: Classes) -> Integers:
        if self._has_record:
            return np.full(len(self.rows), MISSING)
        numbers = np.array([*map(classes.number, self._model.classes), MISSING])
        return np.asarray(numbers[self._model.known.find(self.rows.sheet)])

    def drafts(
        self, classes: Classes, earlier: Integers, sought: int | None, refit: Refit | None
    ) -> Drafts:
        earlier = np.where(earlier == MISSING, self.labels(classes), earlier)
        scores = self._scores(classes) if refit is None else refit.log_probabilities(earlier)
        return Drafts.scored(scores, earlier, sought)

    def refit(self, ledger: Ledger, classes: Classes, seed: int) -> Refit | None:
        model, sheet = self._model, self.rows.sheet
        if not isinstance(model, TableModel) or len(sheet.in_views) < len(model.columns):
            return None
        lost, n_here = ledger.lost(), sum(map(bool, ledger.labels.values()))
        # Without most of the rows that it learnt from, a new fit would know less than the model.
        if self._has_record:
            is_at_home = n_here >= len(lost) and bool(n_here or ledger.record.examples)
        else:
            is_at_home = int((self.labels(classes) >= 0).sum()) >= len(model.known) > 0
        examples = classes.spell([*ledger.record.examples, *(a for a in lost if a.review)])
        return (
            _Refit(model.features, sheet, tuple(classes.names), examples, seed)
            if is_at_home
            else None
        )

    def _scores(self, classes: Classes) -> Iterator[Floats]:
        numbers = list(map(classes.number, self._model.classes))
        for chunk in self._model.opinions(self.rows.sheet):
            chances = np.full((len(chunk), len(classes.names)), np.finfo(float).tiny)
            for own, number in enumerate(numbers):
                chances[:, number] += chunk[:, own]
            yield np.log(chances)


@dataclass
class _Refit:
    """Encodes the table only when a fit is due, so that a review resumes at once."""

    features: TableViews
    sheet: Sheet
    classes: tuple[str, ...]
    examples: Sequence[Answer]
    seed: int

    @property
    def extent(self) -> tuple[int, int]:
        return len(self.classes), len(self.examples)

    def log_probabilities(self, labels: Integers) -> Iterator[Floats]:
        return final_fit.Refit(self._task).log_probabilities(labels)

    @cached_property
    def _task(self) -> Task:
        views = self.features.transform(self.sheet)
        task = Task.of(views, self.classes, estimator=None, blend=True, seed=self.seed)
        if (hints := self.features.hints(self.classes)) is not None:
            task = task.with_hints(hints)
        if self.examples:
            labels = [example.label for example in self.examples]
            task = task.with_examples(encode_examples(self.examples, self.features), labels)
        return task
