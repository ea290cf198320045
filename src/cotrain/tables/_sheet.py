"""The named columns of a table, in memory, and the numbers and dates in them."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import pyarrow as pa

from cotrain._data.types import Array, Floats, Integers
from cotrain.tables._cells import Cells
from cotrain.tables._dates import read_dates
from cotrain.tables._encodings import Kind
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._frames import frame_table
from cotrain.tables._kinds import is_id, kind_of, sample_of
from cotrain.tables._labels import read_labels
from cotrain.tables._names import find_name, name_key
from cotrain.tables._numbers import Readings, read_numbers
from cotrain.tables._table import Table
from cotrain.tables._terms import Tokens
from cotrain.tables._vectors import floats_within, read_vectors

_SourceT = TypeVar("_SourceT", bound=Table)

_OPTIONS = {"number": "--decimal . or --decimal ,", "date": "--date-order dmy or --date-order mdy"}


class Contents(Generic[_SourceT]):
    """The columns that are worked on. In a file, its rows are those that hold data in a view.

    Empty rows, repeated headers and totals are left out here, so they can sway nothing after.
    If `in_views` is None, the views have all the named columns but ids and the `others`.
    The columns in `no_ids` are never taken for ids.

    Attributes
    ----------
    cells
        The columns, under the names by which they were asked for.
    ids
        The columns that were left out for being ids.
    tokens
        The tokens of some columns' joined text, once they have been cut.
    places
        For each row, its position among all the rows of `table`.
    row_numbers
        For each row, the number by which its owner would look for it.
    """

    def __init__(
        self,
        table: _SourceT,
        in_views: Sequence[str] | None,
        others: Sequence[str] = (),
        no_ids: Iterable[str] = (),
    ) -> None:
        self.table = table
        self.in_views = _all_but(table, others) if in_views is None else list(in_views)
        self.positions = _find_columns(table, [*self.in_views, *others])
        self.cells = {name: table.cells(position) for name, position in self.positions.items()}
        self.ids: list[str] = []
        self.tokens: dict[tuple[str, ...], Tokens] = {}
        self._readings: dict[tuple[str, str], Readings] = {}
        if in_views is None:
            self._leave_out_ids(set(map(name_key, no_ids)))
        is_filled = np.full(len(table), table.keeps_empty_rows)
        for name in self.in_views:
            is_filled |= self.cells[name].is_filled()
        self.n_table_rows = len(is_filled)
        self.places = np.flatnonzero(is_filled & table.is_data)
        self.row_numbers = table.row_numbers[self.places]
        if len(self.places) < self.n_table_rows:
            self.cells = {name: cells.take(self.places) for name, cells in self.cells.items()}

    def _leave_out_ids(self, kept: set[str]) -> None:
        candidates = (name for name in self.in_views if name_key(name) not in kept)
        ids = [name for name in candidates if is_id(name, self.cells[name])]
        if len(ids) < len(self.in_views):
            self.ids = ids
            for name in ids:
                self.in_views.remove(name)
                del self.cells[name], self.positions[name]

    def __len__(self) -> int:
        return len(self.places)

    def shown(self, row: int) -> dict[str, str]:
        """Return a row's cells in the views."""
        return {name: self.cells[name][row] for name in self.in_views}

    def fingerprint(self) -> str:
        """Return a digest of the views' cells, which the file's format and other columns spare."""
        digest = hashlib.sha256()
        for name in sorted(self.in_views, key=name_key):
            if (numbers := floats_within(self.cells[name])) is not None:
                digest.update(numbers.tobytes())  # Spelling them out would take far longer.
                continue
            for text in self.cells[name]:
                digest.update(text.encode() + b"\xff")
        return digest.hexdigest()

    def cite(self, name: str, row: int) -> str:
        """Return the words that lead a person to a cell."""
        place = self.table.place(int(self.row_numbers[row]))
        return f"{place} has {quoted(self.cells[name][row])} in column {quoted(name)}"

    def kind(self, name: str) -> Kind:
        """Return what a column holds, as its cells show, unless a frame says categories."""
        kind = kind_of(sample_of(self.cells[name]))
        stored_as = self.table.data.field(self.positions[name]).type
        is_declared = pa.types.is_dictionary(stored_as) and not self.table.format
        return "category" if is_declared and kind != "text" else kind

    def labels(self, name: str, classes: Sequence[str] = ()) -> Cells:
        """Return a column of labels, each as its name, and empty where there is none."""
        return read_labels(self.cells[name], classes, partial(self.cite, name), self.table.note)

    def values(self, name: str, kind: Literal["number", "date"]) -> Floats:
        """Return a column as numbers, or dates as days, with NaN where there is none."""
        return self.read(name, kind)[0]

    def read(
        self, name: str, kind: Literal["number", "date"], usual: str | None = None
    ) -> tuple[Floats, str | None]:
        """Return the `values`, and their decimal mark or order of day and month if it is known.

        Where the column leaves that open, it is the `usual` one: that of the model's own table.
        """
        options, readings = self.table.options, self.readings(name, kind)
        evidence = self.table.evidence.get((name, kind)) or readings.evidence()
        stated = options.decimal if kind == "number" else options.date_order
        convention = stated or evidence.convention()
        if not convention and len(conflicts := readings.conflicts()):
            convention = self._from_context(name, kind, conflicts, usual)
        used = convention or next(iter(readings.values))
        self._report_misfits(name, readings.misfits(used), kind, evidence.n_misfits[used])
        return readings.values[used], convention

    def readings(self, name: str, kind: str) -> Readings:
        """Return a column of numbers or dates as each convention would read it."""
        if (name, kind) not in self._readings:
            read = read_numbers if kind == "number" else read_dates
            self._readings[name, kind] = read(self.cells[name])
        return self._readings[name, kind]

    def vectors(self, name: str, size: int | None = None) -> Array:
        """Return a column of lists of `size` numbers as a matrix, with NaN where there is none."""
        vectors, misfits = read_vectors(self.cells[name], size)
        self._report_misfits(name, misfits, f"list of {vectors.shape[1] or 'only'} numbers")
        return vectors

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that was stated, or that all the numbers in the views bear out, if any."""
        samples = (read_numbers(sample_of(self.cells[name])) for name in self.in_views)
        shown = [each for (_, kind), each in self.table.evidence.items() if kind == "number"]
        shown = shown or [sample.evidence() for sample in samples if sample.share_read() > 0.5]
        marks = {evidence.convention() for evidence in shown} - {None}
        return self.table.options.decimal or (marks.pop() if len(marks) == 1 else None)

    def _from_context(self, name: str, kind: str, conflicts: Integers, usual: str | None) -> str:
        if kind == "number" and self.decimal_mark:
            return self.decimal_mark
        if usual:
            return usual
        # Programs write 1.234 all the time, and mean a thousand by it only among semicolons.
        doubtful = self.cells[name].take(conflicts)
        has_comma = any("," in text for text in doubtful)
        if kind == "number" and not (has_comma or self.table.may_use_decimal_commas):
            return "."
        if kind == "date" and all("." in text.strip()[:3] for text in doubtful):
            cure = self.table.cure("pass --date-order mdy")
            self.table.note(
                f"the dates in column {quoted(name)} are read with the day first, as is usual "
                f"with dots; if the month is first, {cure}"
            )
            return "dmy"
        raise TableError(
            f"{self.cite(name, conflicts[0])}, which can be read in two ways; "
            + self.table.cure(f"say which with {_OPTIONS[kind]}")
        )

    def _report_misfits(self, name: str, rows: Integers, kind: str, n_in_file: int = 0) -> None:
        if not len(rows):
            return
        n_more = max(n_in_file, len(rows)) - 1
        more = f" (and {n_more:,} more such cells)" if n_more else ""
        problem = f"{self.cite(name, rows[0])}, which is not a {kind} like the others{more}"
        if not self.table.options.ignore_bad_cells:
            cure = "mend it, or pass --ignore-bad-cells to read it as empty"
            if name in self.in_views:  # The kind of any other column is not the user's to choose.
                cure += ", or label with another --kind for the column"
            raise TableError(f"{problem}; {self.table.cure(cure)}")
        self.table.note(f"{problem}; it is read as empty", topic=("misfits", name))


class Sheet(Contents[Table]):
    """The contents of a table on disk."""


def frame_contents(frame: Any, columns: Sequence[str] | None, no_ids: Iterable[str] = ()) -> Sheet:
    """Return the `columns`, or all but ids, of a pandas, Polars or Arrow frame."""
    return Sheet(frame_table(frame, columns), columns, no_ids=no_ids)


def _all_but(table: Table, others: Sequence[str]) -> list[str]:
    taken = set(_find_columns(table, others).values())
    named = enumerate(table.names)
    return [name for position, name in named if name_key(name) and position not in taken]


def _find_columns(table: Table, names: Iterable[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    keys = [name_key(name) for name in table.names]
    for name in names:
        try:
            position = find_name(name, table.names, noun="column", owner=table.title, keys=keys)
        except TableError as error:
            if table.may_lack_header:
                raise TableError(f"{error}; if that is no header, pass --no-header") from None
            raise
        if position in positions.values():
            raise TableError(
                f"column {quoted(name)} is named twice; "
                "a column belongs to one view, or is the label column"
            )
        positions[name] = position
    return positions
