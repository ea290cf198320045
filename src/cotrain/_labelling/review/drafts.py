"""A table and its drafts, from a column or from a model, and the finished copy of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cotrain._data.types import Integers
from cotrain._labelling.classes import Classes, checked_classes
from cotrain._labelling.copies import digests, first_equal
from cotrain._labelling.model import TableClassifier
from cotrain._labelling.prediction import read_for
from cotrain.algorithms._finish import Review
from cotrain.tables._cells import Cell
from cotrain.tables._errors import TableError, listing, quoted
from cotrain.tables._formats import ReadOptions, open_table, write_extended
from cotrain.tables._names import name_key, tidy, unused_name
from cotrain.tables._sheet import Sheet

ADDED_COLUMNS = ("final_label", "source")


@dataclass(frozen=True)
class ReviewTerms:
    """What a review must be told before it draws its checks, and cannot change afterwards."""

    epsilon: float = 0.02
    delta: float = 0.05
    seed: int = 0


class DraftedTable(ABC):
    """The rows to review. `shown` names the columns that a person sees, which hold no draft."""

    sheet: Sheet
    shown: list[str]
    classes: Classes

    @abstractmethod
    def review(self, terms: ReviewTerms, *, copies_agree: bool) -> Review:
        """Begin a review. A person gives rows that look alike one answer, but a column need not."""

    @cached_property
    def first_copies(self) -> Integers:
        """For each row, the first that looks the same to a person."""
        return first_equal(digests(self.sheet.cells, self.shown))

    def cells(self, row: int) -> dict[str, str]:
        """Return what a person is shown of a row."""
        return {name: self.sheet.cells[name][row] for name in self.shown}

    def write(self, review: Review, out: Path) -> None:
        """Copy the table, and add each row's final label and where that came from."""
        sheet, labels, answered = self.sheet, review.labels.tolist(), review.answered.tolist()
        entries = np.full(sheet.n_table_rows, -1)
        entries[sheet.places] = np.arange(len(sheet))

        def additions() -> Iterator[tuple[Cell, Cell]]:
            for row in entries.tolist():
                yield (None, None) if row < 0 else (labels[row], _SOURCES[answered[row]])

        names = [unused_name(name, sheet.table.names) for name in ADDED_COLUMNS]
        if names != list(ADDED_COLUMNS):
            sheet.table.note(f"the table's own columns are kept; the new ones are {listing(names)}")
        write_extended(out, sheet.table, names, additions())


_SOURCES = {True: "answer", False: "draft"}


class ColumnDrafts(DraftedTable):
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
        # The draft counts as a view, so that it is in the fingerprint and keeps a bare row in.
        self.sheet = Sheet(table, [*columns, draft] if columns else None, others)
        self.shown = [name for name in self.sheet.in_views if name_key(name) != name_key(draft)]
        if len(self.shown) == len(self.sheet.in_views):
            self.sheet = Sheet(table, [*self.shown, draft], others)
        self._draft = next(name for name in self.sheet.in_views if name not in self.shown)
        self._confidence = confidence
        if not self.sheet.labels(self._draft, classes).is_filled().any():
            raise TableError(
                f"column {quoted(draft)} is empty; to label a table from nothing, use cotrain label"
            )
        sources = [self._draft] if label is None else [self._draft, label]
        self.classes = Classes(classes or self._find_classes(sources))

    def review(self, terms: ReviewTerms, *, copies_agree: bool) -> Review:
        texts, codes = self.sheet.labels(self._draft, self.classes.names).distinct()
        draft = np.array([self.classes.get(text) for text in texts], dtype=object)[codes]
        if len(blank := np.flatnonzero(np.equal(draft, np.array(None)))):
            self.sheet.table.note(
                f"{len(blank):,} of the drafts are empty or none of the classes, and are asked "
                f"about; first {self.sheet.cite(self._draft, int(blank[0]))}"
            )
        name = self._confidence
        confidence = None if name is None else self.sheet.values(name, "number")
        return Review(
            draft, confidence, terms.epsilon, terms.delta, terms.seed, classes=self.classes.names
        )

    def _find_classes(self, columns: Sequence[str]) -> list[str]:
        """Return the classes that the columns name, each in its commonest spelling."""
        found: dict[str, str] = {}
        for column in columns:
            texts, codes = self.sheet.labels(column).distinct()
            for code in np.argsort(-np.bincount(codes, minlength=len(texts)), kind="stable"):
                found.setdefault(name_key(texts[code]), tidy(texts[code]))
        found.pop("", None)
        try:
            return checked_classes([found[key] for key in sorted(found)], quoted(columns[0]))
        except TableError as error:
            raise TableError(f"column {error}. Name them with --classes") from None


class ModelDrafts(DraftedTable):
    """Drafts from a model of ``cotrain label``, which goes on learning if it has its rows."""

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        model: TableClassifier,
        label: str | None,
        classes: Sequence[str],
    ) -> None:
        self._model = model
        self.sheet = read_for(self._model, path, options, [] if label is None else [label])
        if not len(self.sheet):
            raise TableError(
                f"{self.sheet.table.title} has no rows with anything in the model's columns"
            )
        self.shown, own = self.sheet.in_views, Classes(self._model.classes)
        self._added = [name for name in classes if own.get(name) is None]
        self.classes = Classes([*own.names, *self._added])

    def review(self, terms: ReviewTerms, *, copies_agree: bool) -> Review:
        known = self._model.known_answers(self.sheet)
        copies = [] if copies_agree else [row for row in known if self.first_copies[row] != row]
        if (learner := self._model.learner(self.sheet, terms.seed)) is not None:
            for row in copies:
                learner.withdraw(row)
            review = learner.review(terms.epsilon, terms.delta, terms.seed)
            for name in self._added:
                learner.add_class(name)
            return review
        found = self._model.classify(self.sheet)
        draft, classes = np.array(self._model.classes, dtype=object)[found.best], self.classes.names
        return Review(
            draft, found.confidence, terms.epsilon, terms.delta, terms.seed, classes=classes
        )
