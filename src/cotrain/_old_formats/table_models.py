"""The models that ``cotrain label`` made in releases 0.1 and 0.2. Opening one needs no extra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from cotrain._data.types import Booleans, Floats, Integers, Matrix
from cotrain._labelling.model import KnownRows, TableClassifier, TableModel
from cotrain._old_formats.stream_columns import StreamView
from cotrain.algorithms._budget.stream import BudgetedCoTraining
from cotrain.storage import stored
from cotrain.tables import TableViews
from cotrain.tables._encodings import Kind
from cotrain.tables._names import name_key, tidy

if TYPE_CHECKING:
    from cotrain.tables._sheet import Sheet

_IDLE_ZEROS = r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$"


@stored("FoldedRows", annotated=True)
@dataclass(frozen=True, eq=False)
class FoldedRows(KnownRows):
    """Release 0.2 knew a row by its values, whatever its letter case and spacing."""

    columns: list[str]
    features: TableViews | None
    digests: Integers
    labels: Integers

    is_exact = False

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, sheet: "Sheet", n_before: int = 0) -> Integers:
        if not (self.features and len(self) and set(self.columns) <= sheet.cells.keys()):
            return np.full(len(sheet), -1)
        from cotrain._old_formats.merged_cells import unmerged

        order = np.argsort(self.digests)
        wanted = _digests(unmerged(sheet), self.columns, self.features)
        at = order[self.digests.searchsorted(wanted, sorter=order).clip(max=len(order) - 1)]
        return np.where(self.digests[at] == wanted, self.labels[at], -1)


@dataclass(frozen=True, eq=False)
class _RecordedRows(KnownRows):
    """The answers in the record of an old model, whose cells were read without merging."""

    columns: list[str]
    rows: KnownRows

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, sheet: "Sheet", n_before: int = 0) -> Integers:
        from cotrain._old_formats.merged_cells import unmerged

        return self.rows.find(unmerged(sheet), n_before)


def with_exact_rows(model: TableClassifier, rows: KnownRows) -> TableClassifier:
    """Let a model know its answers by the `rows` of its record, unless it would lose some."""
    if isinstance(model, TableModel) and len(rows) >= len(model.known):
        return replace(model, known=_RecordedRows(rows.columns, rows))
    return model


def _digests(sheet: "Sheet", columns: Sequence[str], features: TableViews) -> Integers:
    import pyarrow as pa
    import pyarrow.compute as pc

    from cotrain.tables._cells import Cells

    texts = []
    for name in sorted(columns, key=name_key):
        cells, kind = sheet.cells[name], features.kinds.get(name)
        if kind == "number" or kind == "date":
            cells = Cells.of_arrow(
                pa.array(sheet.read(name, kind, features.conventions.get(name))[0])
            )
        texts.append(
            pc.replace_substring_regex(pc.utf8_trim_whitespace(cells.text), _IDLE_ZEROS, r"\1\2")
        )
    rows = pc.binary_join_element_wise(*texts, pa.scalar("\x01", pa.large_string())).to_pylist()
    found = (blake2b(tidy(row).casefold().encode(), digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(found), "<i8").astype(np.int64)


@stored("TableModel", view1="view1", view2="view2", classifier="classifier", origin="origin")
@dataclass(frozen=True, repr=False, eq=False)
class StreamTableModel(TableClassifier):
    """The first kind of table model, which is read but no longer made. It lists no answers."""

    view1: StreamView
    view2: StreamView
    classifier: BudgetedCoTraining
    origin: str

    has_header = True
    known = FoldedRows([], None, np.zeros(0, np.int64), np.zeros(0, np.int64))
    n_lessons = 0
    mark = None

    @property
    def kinds(self) -> dict[str, Kind]:
        return {encoding.column: encoding.kind for encoding in self.view1 + self.view2}

    @property
    def columns(self) -> list[str]:  # type: ignore[override]
        return [encoding.column for encoding in self.view1 + self.view2]

    def _encode(self, sheet: "Sheet") -> list[Matrix | None]:
        from cotrain._old_formats.stream_views import encode_view

        return [encode_view(self.view1, sheet), encode_view(self.view2, sheet)]

    def _probabilities(self, views: Sequence[Matrix | None]) -> Floats:
        return self.classifier.predict_proba(*views)

    def _unfamiliar(self, sheet: "Sheet", views: Sequence[Matrix | None]) -> Booleans:
        n_features: Integers = np.sum([X.getnnz(axis=1) for X in views if X is not None], axis=0)
        return np.logical_not(n_features)
