"""What a model file of ``cotrain label`` holds. Opening one needs no extra."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cotrain._data.checks import as_real, require
from cotrain._data.types import Array, Booleans, Floats, Integers, Matrix
from cotrain.algorithms._budget.pool import PoolPredictor
from cotrain.storage import stored
from cotrain.storage._archive import write
from cotrain.storage._files import FilePath
from cotrain.tables import TableViews
from cotrain.tables._encodings import Kind

if TYPE_CHECKING:
    from cotrain.tables._sheet import Sheet

_CELLS_PER_CHUNK = 1_000_000


@dataclass(frozen=True)
class Predictions:
    """For each row of a sheet: the number of its class, how sure that is, and what it rests on."""

    best: Integers
    confidence: Floats
    is_answered: Booleans
    is_unfamiliar: Booleans


class KnownRows(ABC):
    """The rows that were answered, as far as a model can tell them again. It holds no text.

    Unless it `is_exact`, it finds near copies of those rows too, so what it finds is only a guess.
    """

    columns: list[str]
    is_exact: ClassVar[bool] = True

    @abstractmethod
    def __len__(self) -> int:
        """Count them."""

    @abstractmethod
    def find(self, sheet: "Sheet", n_before: int = 0) -> Integers:
        """Return the number of each row's answer, or -1."""


@stored("AnsweredRows", annotated=True)
@dataclass(frozen=True, eq=False)
class AnsweredRows(KnownRows):
    """An answer goes to its own place, and if it is shared to any equal row.

    The row in its place may be respelt, if most answered rows are still in theirs and no other row
    has the same value. Otherwise 3.1 could step into the place of 3.10.

    Attributes
    ----------
    columns, kinds, conventions
        The columns that were shown, and how to read them by value.
    labels, digests, sketches, values
        Those of each answered row. Its value is 0 if it cannot be told by value.
    places
        Its position among its table's rows, or -1 if it is of another table.
    is_shared
        Whether equal rows share its answer.
    """

    columns: list[str]
    kinds: dict[str, Kind]
    conventions: dict[str, str]
    labels: Integers
    digests: Integers
    sketches: Integers
    values: Integers
    places: Integers
    is_shared: Booleans

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, sheet: "Sheet", n_before: int = 0) -> Integers:
        from cotrain._labelling.identity import Rows, by_value, digests, sketches, taken, texts_of

        found, texts = np.full(len(sheet), -1), texts_of(sheet, self.columns if len(self) else [])
        if len(texts) < len(self.columns):
            return found
        if len(shared := np.flatnonzero(self.is_shared)):
            shared = shared[np.argsort(self.digests[shared])]
            rows = np.flatnonzero(np.isin(sketches(texts), self.sketches))
            wanted = digests(taken(texts, rows))
            at = shared[self.digests[shared].searchsorted(wanted).clip(max=len(shared) - 1)]
            found[rows] = np.where(self.digests[at] == wanted, self.labels[at], -1)
        own = np.flatnonzero((self.places >= n_before) & (self.places < n_before + len(sheet)))
        rows = self.places[own] - n_before
        is_same = digests(taken(texts, rows)) == self.digests[own]
        if len(unsure := np.flatnonzero(~is_same & (found[rows] < 0))):
            plain = by_value(sheet, texts, self.kinds, self.conventions, rows[unsure])
            respelt = unsure[digests(plain) == self.values[own[unsure]]]
            if len(respelt) and 2 * (is_same.sum() + len(respelt)) > len(own):
                values = Rows(sheet, self.columns, self.kinds, self.conventions).values
                is_same[respelt] = values[rows[respelt]] == self.values[own[respelt]]
        found[rows[is_same]] = self.labels[own[is_same]]
        return found


class TableClassifier(ABC):
    """A classifier of a table's rows, as ``cotrain.load`` returns it.

    `origin` names the record of answers that it is derived from. `n_lessons` and `mark` were that
    record's when it was made. A model of an earlier release has no mark.
    """

    classifier: Any
    origin: str
    columns: list[str]
    has_header: bool
    known: KnownRows
    n_lessons: int
    mark: int | None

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

    def probabilities(self, sheet: "Sheet", n_before: int = 0) -> Floats:
        """Return `predict_proba` for a sheet, which `n_before` rows of its file come before."""
        if not len(sheet):
            return np.zeros((0, len(self.classes)))
        chances = self._probabilities(self._encode(sheet))
        answers = self.known.find(sheet, n_before)
        chances[answers >= 0] = answers[answers >= 0, None] == np.arange(len(self.classes))
        return chances

    def classify(self, sheet: "Sheet", n_before: int = 0) -> Predictions:
        """Return each row's answer if it has one, and otherwise its likeliest class."""
        if not len(sheet):
            nothing = np.zeros(0, np.int64)
            return Predictions(nothing, np.zeros(0), nothing > 0, nothing > 0)
        views = self._encode(sheet)
        chunks = [(c.argmax(axis=1), c.max(axis=1)) for c in self._in_chunks(views, len(sheet))]
        best, confidence = map(np.concatenate, zip(*chunks, strict=True))
        answers = self.known.find(sheet, n_before)
        is_known = answers >= 0
        best[is_known], confidence[is_known] = answers[is_known], 1.0
        is_unfamiliar = self._unfamiliar(sheet, views) & ~is_known
        return Predictions(best, confidence, is_known & self.known.is_exact, is_unfamiliar)

    def opinions(self, sheet: "Sheet") -> Iterator[Floats]:
        """Yield the classifier's probabilities, whatever was answered, in chunks of rows."""
        return self._in_chunks(self._encode(sheet), len(sheet))

    def save(self, path: FilePath) -> None:
        """Write the model to one file, atomically."""
        write(self, path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(columns={self.columns}, classes={list(self.classes)})"

    def _in_chunks(self, views: Sequence[Matrix | None], n_rows: int) -> Iterator[Floats]:
        step = max(1, _CELLS_PER_CHUNK // max(100, len(self.classes)))
        for rows in (slice(start, start + step) for start in range(0, n_rows, step)):
            yield self._probabilities([X if X is None else X[rows] for X in views])

    def _read(self, frame: Any, allow_missing_columns: bool) -> AbstractContextManager["Sheet"]:
        require("pyarrow", "tables")
        from cotrain._labelling.columns import read_frame

        return read_frame(frame, self.columns, self.known.columns, allow_missing_columns)

    @abstractmethod
    def _encode(self, sheet: "Sheet") -> list[Matrix | None]:
        """Return the views, with None for one whose columns `sheet` lacks."""

    @abstractmethod
    def _probabilities(self, views: Sequence[Matrix | None]) -> Floats:
        """Return the classifier's own opinion."""

    @abstractmethod
    def _unfamiliar(self, sheet: "Sheet", views: Sequence[Matrix | None]) -> Booleans:
        """Mark the rows in which the model knows nothing."""


@stored("PoolTableModel", annotated=True)
@dataclass(frozen=True, repr=False, eq=False)
class TableModel(TableClassifier):
    """A pool learner's model, with the features of a table."""

    features: TableViews
    classifier: PoolPredictor
    columns: list[str]
    has_header: bool
    origin: str
    known: KnownRows
    n_lessons: int
    mark: int | None

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.features.kinds

    @property
    def encoder_name(self) -> str | None:
        return self.features.encoder_name

    def _encode(self, sheet: "Sheet") -> list[Matrix | None]:
        return list(self.features.transform(sheet))

    def _probabilities(self, views: Sequence[Matrix | None]) -> Floats:
        return self.classifier.predict_proba(views)

    def _unfamiliar(self, sheet: "Sheet", views: Sequence[Matrix | None]) -> Booleans:
        return self.features.unfamiliar(sheet)
