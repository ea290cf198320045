"""What a model file of ``cotrain label`` holds. Opening one needs no extra."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cotrain._data.checks import as_real, require
from cotrain._data.types import Array, Booleans, Floats, Integers, Matrix
from cotrain.algorithms._budget.pool import PoolCoTraining, PoolPredictor
from cotrain.algorithms._budget.stream import BudgetedCoTraining
from cotrain.storage import stored
from cotrain.storage._archive import write
from cotrain.storage._files import FilePath
from cotrain.tables import TableViews
from cotrain.tables._encodings import Kind, StreamView

if TYPE_CHECKING:
    from cotrain.tables._sheet import Contents

_CELLS_PER_CHUNK = 1_000_000


@dataclass(frozen=True)
class Predictions:
    """For each row of a sheet: the number of its class, how sure that is, and what it rests on."""

    best: Integers
    confidence: Floats
    is_answered: Booleans
    is_unfamiliar: Booleans


class TableClassifier(ABC):
    """A classifier of a table's rows, as ``cotrain.load`` returns it.

    `origin` identifies where the labels came from, so that only their own model is replaced.
    """

    classifier: Any
    origin: str
    columns: list[str]
    has_header: bool

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of the columns of `predict_proba`."""
        return tuple(self.classifier.classes)

    @property
    @abstractmethod
    def kinds(self) -> dict[str, Kind]:
        """The kind of each column that the model learnt from."""

    @property
    def encoder_name(self) -> str | None:
        """The sentence model that predictions need, if any."""
        return None

    def predict(
        self, frame: Any, *, min_confidence: float = 0.0, allow_missing_columns: bool = False
    ) -> Array:
        """Return each row's class, as ``cotrain predict`` writes it.

        Parameters
        ----------
        frame : pandas, Polars or Arrow frame, dict of columns, record, or list of records
            A record is a dict with a cell for each column, and gives an array of one class.
        min_confidence : float in [0, 1]
            A row that the model is less sure of gets None, as an empty row does.
        allow_missing_columns : bool
            Whether to predict from the rest if `frame` lacks some of the model's columns.
        """
        min_confidence = as_real("min_confidence", min_confidence, "[0, 1]")
        with self._read(frame, allow_missing_columns) as sheet:
            found = self.classify(sheet)
        is_sure = found.confidence >= min_confidence
        labels = np.full(sheet.n_table_rows, None, dtype=object)
        labels[sheet.places[is_sure]] = np.array(self.classes, dtype=object)[found.best[is_sure]]
        return labels

    def predict_proba(self, frame: Any, *, allow_missing_columns: bool = False) -> Floats:
        """Return each row's probability of each class: 1 for an answer, NaN for an empty row."""
        with self._read(frame, allow_missing_columns) as sheet:
            chances = np.full((sheet.n_table_rows, len(self.classes)), np.nan)
            chances[sheet.places] = self.probabilities(sheet)
        return chances

    def probabilities(self, sheet: "Contents[Any]") -> Floats:
        """Return `predict_proba` for the rows of a sheet."""
        if not len(sheet):
            return np.zeros((0, len(self.classes)))
        chances = self._probabilities(self._encode(sheet))
        answers = self._answers(sheet)
        chances[answers >= 0] = answers[answers >= 0, None] == np.arange(len(self.classes))
        return chances

    def classify(self, sheet: "Contents[Any]") -> Predictions:
        """Return each row's answer if it has one, and otherwise its likeliest class."""
        best, confidence = np.zeros(len(sheet), dtype=np.int64), np.zeros(len(sheet))
        if not len(sheet):
            return Predictions(best, confidence, best > 0, best > 0)
        views = self._encode(sheet)
        step = max(1, _CELLS_PER_CHUNK // max(100, len(self.classes)))
        for rows in (slice(start, start + step) for start in range(0, len(sheet), step)):
            chances = self._probabilities([X if X is None else X[rows] for X in views])
            best[rows], confidence[rows] = chances.argmax(axis=1), chances.max(axis=1)
        answers = self._answers(sheet)
        is_answered = answers >= 0
        best[is_answered], confidence[is_answered] = answers[is_answered], 1.0
        is_unfamiliar = self._unfamiliar(sheet, views) & ~is_answered
        return Predictions(best, confidence, is_answered, is_unfamiliar)

    def known_answers(self, sheet: "Contents[Any]") -> dict[int, str]:
        """Return the class of each row that was answered, or is a copy of one that was."""
        classes, answers = self.classes, self._answers(sheet).tolist()
        return {row: classes[number] for row, number in enumerate(answers) if number >= 0}

    def learner(self, sheet: "Contents[Any]", seed: int) -> PoolCoTraining | None:
        """Return a learner on all the rows that knows the answers, if the model can make one."""
        return None

    def save(self, path: FilePath) -> None:
        """Write the model to one file, atomically."""
        write(self, path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(columns={self.columns}, classes={list(self.classes)})"

    def _read(
        self, frame: Any, allow_missing_columns: bool
    ) -> AbstractContextManager["Contents[Any]"]:
        require("pyarrow", "tables")
        from cotrain._labelling.prediction import read_frame

        return read_frame(self, frame, allow_missing_columns)

    @abstractmethod
    def _encode(self, sheet: "Contents[Any]") -> list[Matrix | None]:
        """Return the views, with None for one whose columns `sheet` lacks."""

    @abstractmethod
    def _probabilities(self, views: Sequence[Matrix | None]) -> Floats:
        """Return the classifier's own opinion."""

    @abstractmethod
    def _unfamiliar(self, sheet: "Contents[Any]", views: Sequence[Matrix | None]) -> Booleans:
        """Mark the rows in which the model knows nothing."""

    def _answers(self, sheet: "Contents[Any]") -> Integers:
        """Return the number of each row's answer, or -1."""
        return np.full(len(sheet), -1)


@stored(
    "PoolTableModel",
    features="features",
    classifier="classifier",
    columns="columns",
    answered="answered",
    answers="answers",
    has_header="has_header",
    origin="origin",
)
@dataclass(frozen=True, repr=False, eq=False)
class TableModel(TableClassifier):
    """It knows the `answered` rows again by the digests of their cells in `columns`."""

    features: TableViews
    classifier: PoolPredictor
    columns: list[str]
    answered: Integers
    answers: Integers
    has_header: bool
    origin: str

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.features.kinds

    @property
    def encoder_name(self) -> str | None:
        return self.features.encoder_name

    def learner(self, sheet: "Contents[Any]", seed: int) -> PoolCoTraining | None:
        views, classes = self._encode(sheet), self.classes
        answers = self.known_answers(sheet)
        # Without the rows that it learnt from, a new learner would know less than the classifier.
        if any(view is None for view in views) or len(answers) < len(self.answers):
            return None
        learner = PoolCoTraining(views, classes, hints=self.features.hints(classes), seed=seed)
        for row, label in answers.items():
            learner.tell(row, label)
        return learner

    def _encode(self, sheet: "Contents[Any]") -> list[Matrix | None]:
        return self.features.transform(sheet)

    def _probabilities(self, views: Sequence[Matrix | None]) -> Floats:
        return self.classifier.predict_proba(views)

    def _unfamiliar(self, sheet: "Contents[Any]", views: Sequence[Matrix | None]) -> Booleans:
        return self.features.unfamiliar(sheet)

    def _answers(self, sheet: "Contents[Any]") -> Integers:
        from cotrain._labelling.copies import digests_by_value

        if not len(self.answered) or not set(self.columns) <= sheet.cells.keys():
            return super()._answers(sheet)
        order = np.argsort(self.answered)
        wanted = digests_by_value(sheet, self.features, self.columns)
        at = order[self.answered.searchsorted(wanted, sorter=order).clip(max=len(order) - 1)]
        return np.where(self.answered[at] == wanted, self.answers[at], -1)

    def _restore(self) -> None:
        is_class = (self.answers >= 0) & (self.answers < len(self.classes))
        if self.answers.ndim != 1 or self.answered.shape != is_class.shape or not is_class.all():
            raise ValueError("its answers and their rows do not match")
        if not self.columns or not all(isinstance(name, str) for name in self.classes):
            raise ValueError("its columns or its classes have no names")


@stored("TableModel", view1="view1", view2="view2", classifier="classifier", origin="origin")
@dataclass(frozen=True, repr=False, eq=False)
class StreamTableModel(TableClassifier):
    """The first kind of table model, which is read but no longer made. It lists no answers."""

    view1: StreamView
    view2: StreamView
    classifier: BudgetedCoTraining
    origin: str

    has_header = True

    @property
    def kinds(self) -> dict[str, Kind]:
        return {encoding.column: encoding.kind for encoding in self.view1 + self.view2}

    @property
    def columns(self) -> list[str]:  # type: ignore[override]
        return [encoding.column for encoding in self.view1 + self.view2]

    def _encode(self, sheet: "Contents[Any]") -> list[Matrix | None]:
        from cotrain.tables._stream_views import encode_view

        return [encode_view(self.view1, sheet), encode_view(self.view2, sheet)]

    def _probabilities(self, views: Sequence[Matrix | None]) -> Floats:
        return self.classifier.predict_proba(*views)

    def _unfamiliar(self, sheet: "Contents[Any]", views: Sequence[Matrix | None]) -> Booleans:
        n_features: Integers = np.sum([X.getnnz(axis=1) for X in views if X is not None], axis=0)
        return np.logical_not(n_features)
