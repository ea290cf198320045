"""The named columns of a table, in memory, and the numbers and dates in them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cotrain._data.types import Array, Floats, Integers
from cotrain.tables._dates import read_dates
from cotrain.tables._encodings import Kind
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._kinds import is_id, kind_of, sample_of
from cotrain.tables._names import find_name, name_key
from cotrain.tables._numbers import Readings, read_numbers
from cotrain.tables._table import Table
from cotrain.tables._terms import Tokens, cut
from cotrain.tables._vectors import read_vectors

_OPTIONS = {"number": "--decimal . or --decimal ,", "date": "--date-order dmy or --date-order mdy"}


class Sheet:
    """The columns that are worked on. In a file, its rows are those that hold data in a view.

    Empty rows, repeated headers and totals are left out here, so they can sway nothing after.
    If `in_views` is None, the views have all the named columns but ids and the `others`.
    The columns in `no_ids` are never taken for ids.

    Attributes
    ----------
    cells, ids
        The columns, under the names by which they were asked for, and the ids that were left out.
    places, row_numbers
        For each row, its position in `table`, and the number by which its owner would look for it.
    """

    def __init__(
        self,
        table: Table,
        in_views: Sequence[str] | None,
        others: Sequence[str] = (),
        no_ids: Iterable[str] = (),
    ) -> None:
        self.table = table
        taken = _find_columns(table, others).values() if in_views is None else ()
        rest = (n for at, n in enumerate(table.names) if name_key(n) and at not in taken)
        self.in_views = list(rest if in_views is None else in_views)
        self.positions = _find_columns(table, [*self.in_views, *others])
        self.cells = {name: table.cells(position) for name, position in self.positions.items()}
        self.ids: list[str] = []
        self._tokens: dict[tuple[str, ...], Tokens] = {}
        self._readings: dict[tuple[str, str], Readings] = {}
        if in_views is None:
            kept = set(map(name_key, no_ids))
            ids = [n for n in self.in_views if name_key(n) not in kept and is_id(n, self.cells[n])]
            self.ids = ids if len(ids) < len(self.in_views) else []
            self.in_views = [name for name in self.in_views if name not in self.ids]
            self.cells = {name: cells for name, cells in self.cells.items() if name not in self.ids}
        is_filled = np.full(len(table), table.keeps_empty_rows)
        for name in self.in_views:
            is_filled |= self.cells[name].is_filled()
        self.n_table_rows = len(is_filled)
        self.places = np.flatnonzero(is_filled & table.is_data)
        self.row_numbers = table.row_numbers[self.places]
        if len(self.places) < self.n_table_rows:
            self.cells = {name: cells.take(self.places) for name, cells in self.cells.items()}

    def __len__(self) -> int:
        return len(self.places)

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

    def joined(self, columns: Sequence[str]) -> pa.Array:
        """Return for each row its filled cells in `columns`, with full stops between them."""
        joined, full_stop = pa.nulls(len(self), pa.large_string()), pa.scalar(". ", "large_string")
        for cells in (self.cells[column] for column in columns if column in self.cells):
            text = pc.if_else(cells.is_filled(), cells.text, None)
            joined = pc.coalesce(pc.binary_join_element_wise(joined, text, full_stop), joined, text)
        return joined.fill_null("")

    def tokens(self, columns: Sequence[str]) -> Tokens:
        """Return the tokens of the `joined` text, which is cut only once."""
        if (key := tuple(columns)) not in self._tokens:
            self._tokens[key] = cut(self.joined(columns))
        return self._tokens[key]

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
            cells, whole = self.cells[name], self.table.evidence.get((name, kind))
            units = whole.units if whole else None
            found = read_numbers(cells, units) if kind == "number" else read_dates(cells)
            self._readings[name, kind] = found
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
