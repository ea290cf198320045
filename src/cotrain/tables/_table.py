"""A table in memory, whatever it was read from, and what a user can say about reading one."""

import os
import shlex
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TextIO

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from cotrain._data.types import Booleans, Integers
from cotrain.tables._cells import Cell, Cells, python_cells
from cotrain.tables._dates import Order
from cotrain.tables._names import distinct_names
from cotrain.tables._numbers import DecimalMark, Evidence
from cotrain.tables._text import reading_text


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file that the file does not say itself.

    `files` has the encoding and sheet of a command's other inputs by their real paths, and under
    the empty path those that were given for no file in particular.
    """

    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: DecimalMark | None = None
    date_order: Order | None = None
    ignore_bad_cells: bool = False
    header: bool = True
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict, compare=False)
    is_main_table: bool = True

    def for_file(self, path: Path) -> Self:
        """Return the options of another input of the same command."""
        own = {**self.files.get("", {"encoding": self.encoding})}
        own |= self.files.get(os.path.realpath(path), {})
        encoding, sheet = own.get("encoding", "utf-8"), own.get("sheet")
        return replace(self, encoding=encoding, sheet=sheet, header=True, is_main_table=False)


class Row(NamedTuple):
    """A row below the header, and the number by which its owner would look for it."""

    number: int
    cells: Sequence[Cell]


@dataclass(eq=False)
class Table:
    """A table, or one chunk of its rows. The chunks of a file share their notes and evidence.

    Attributes
    ----------
    format
        The usual extension of its file, without the dot. A frame has none.
    data
        The cells, under the headings that the file has.
    is_data
        False for further or repeated headers, and for rows of units or totals.
    style, originals
        What a copy in the same format needs of the whole file, and of each row.
    n_added
        How many of the last columns are not from the file.
    choices
        For some columns, the values that a person may fill in.
    evidence
        How the whole file spells a column's numbers or dates, if this is only a chunk of it.
    """

    title: str
    options: ReadOptions = field(default_factory=ReadOptions)
    path: Path = Path()
    format: str = ""
    data: pa.Table = field(default_factory=lambda: pa.Table.from_arrays([], []))
    row_numbers: Integers = field(default_factory=lambda: np.arange(0))
    is_data: Booleans = field(default_factory=lambda: np.ones(0, dtype=bool))
    style: Any = None
    originals: pa.Array | pa.ChunkedArray | None = None
    n_added: int = 0
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    row_word: str = "row"
    keeps_empty_rows: bool = False
    may_use_decimal_commas: bool = False
    may_lack_header: bool = False
    evidence: Mapping[tuple[str, str], Evidence] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _tallies: dict[Hashable, tuple[int, int, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> list[str]:
        """The headings, of which those that are repeated are numbered: ``a_1``, ``a_2``."""
        headings = self.data.column_names
        pairs = zip(headings, distinct_names(headings), strict=True)
        return [name if heading.strip() else heading for heading, name in pairs]

    def holding(self, data: pa.Table, row_numbers: ArrayLike, originals: Any = None) -> Self:
        """Return these rows of the same file."""
        numbers, is_data = np.asarray(row_numbers, np.int64), np.ones(len(data), dtype=bool)
        return replace(self, data=data, row_numbers=numbers, is_data=is_data, originals=originals)

    def slice(self, start: int, stop: int) -> Self:
        """Return some consecutive rows."""
        rows = slice(start, min(stop, len(self)))
        originals = None if self.originals is None else self.originals[rows]
        part = self.holding(self.data[rows], self.row_numbers[rows], originals)
        return replace(part, is_data=self.is_data[rows])

    def extended(self, names: Sequence[str], columns: Sequence[pa.Array]) -> Self:
        """Return the table with more columns."""
        data = self.data
        for name, column in zip(names, columns, strict=True):
            data = data.append_column(name, column)
        return replace(self, data=data, n_added=self.n_added + len(names))

    def cells(self, position: int) -> Cells:
        """Return one column."""
        return Cells.of_arrow(self.data.column(position))

    def rows(self, first_column: int = 0) -> Iterator[Row]:
        """Yield the rows, each with a Python value for every column from the first."""
        numbers = iter(self.row_numbers.tolist())
        for batch in self.data.to_batches(max_chunksize=1024):
            for cells in zip(*map(python_cells, batch.columns[first_column:]), strict=True):
                yield Row(next(numbers), cells)

    def text(self, path: Path) -> AbstractContextManager[TextIO]:
        """Open the text of the table's file, whose bytes are at `path`."""
        return reading_text(
            path, self.options.encoding, self.title, self.flag("--encoding", "cp1252")
        )

    def place(self, row_number: int) -> str:
        """Return the words that lead a person to a row."""
        return f"{self.row_word} {row_number} of {self.title}"

    def flag(self, option: str, value: str) -> str:
        """Return the way to give this file, and no other, an encoding or a sheet."""
        is_plain = option == "--sheet" and self.options.is_main_table
        return f"{option} {shlex.quote(value if is_plain else f'{self.path}={value}')}"

    def cure(self, options: str) -> str:
        """Return the advice for a cell that cannot be read, given that for the command line."""
        in_python = "convert the column first, or give it another kind in kinds="
        return options if self.format else in_python

    def note(self, remark: str, topic: Hashable = None, n_cases: int = 1, among: int = 1) -> None:
        """Keep something that the user should hear, though it stops nothing.

        Only the first remark on a `topic` is kept, and only while it is true of most cases so far.
        """
        n_before, among_before, first = self._tallies.get(topic or remark, (0, 0, ""))
        remark = first or (remark if n_cases else "")
        n_cases, among = n_cases + n_before, among + among_before
        self._tallies[topic or remark] = n_cases, among, remark
        if remark in self.notes and 2 * n_cases <= among:
            self.notes.remove(remark)
        elif remark not in self.notes and 2 * n_cases > among:
            self.notes.append(remark)
