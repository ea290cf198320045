"""Excel workbooks (xlsx). A sheet is read whole, and written with each cell's value and format."""

import math
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from types import NoneType
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.styles.numbers import FORMAT_GENERAL, FORMAT_TEXT, is_date_format, is_timedelta_format
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.utils.datetime import from_excel
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.datavalidation import DataValidation

from cotrain.tables import _limits as limits
from cotrain.tables._cells import Cell, is_empty, mixed_table, text_of
from cotrain.tables._errors import TableError, listing, quoted
from cotrain.tables._formats.header import HEAD_ROWS, Header, find_header, note_doubts, numbered
from cotrain.tables._names import find_name
from cotrain.tables._table import Table

_MOST_ROWS = 1_048_576
_MOST_CHARACTERS = 32_767
_MOST_EXACT_DIGITS = 15
_FIRST_YEAR = 1900
_CELLS_AT_ONCE = 100_000
_LEADING_ZEROS_FORMAT = re.compile("00+")
_CODE = re.compile("[0-9]{1,15}")
# A workbook spells a character that XML cannot hold as _x001B_, and so must escape that spelling.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff]|FFF[EF])_")
# When it streams a sheet, openpyxl drops the merges, and gives either formulas or their values.
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"</(?:\w+:)?f>")
_NEVER_COMPUTED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^<]*</f>(<v ?/>|<v></v>)?</c>')

_is_date_format = lru_cache(is_date_format)


class _Style(NamedTuple):
    """The sheet's name, its merges below its `n_above` rows, and whether the workbook has more."""

    title: str
    merges: list[CellRange]
    n_above: int
    is_partial: bool


def read(path: Path, blank: Table, wanted: set[str]) -> Iterator[Table]:
    """Yield the rows of one sheet. A formula is its last value, and a merge is filled in."""
    with _reading(path, blank.title) as workbook:
        sheet, header = _find_sheet(workbook, blank, wanted)
        rows, formats = _load(sheet, blank.title)
        with sheet._get_source() as source:
            xml = source.read()
        merges = [CellRange(cells.decode()) for cells in _MERGE.findall(xml)]
        is_partial = len(workbook.sheetnames) > 1 or bool(_FORMULA.search(xml))
    if _NEVER_COMPUTED.search(xml):
        blank.note(
            f"{blank.title} has formulas that were never computed, which are read as empty; "
            "open it in a spreadsheet program, and save it"
        )
    del xml
    width = max(map(len, rows))
    merges = [each for each in merges if each.min_row <= len(rows) and each.min_col <= width]
    limits.CELLS.check(len(rows) * width, blank.title)
    limits.CELLS.check(sum(m.size["rows"] * m.size["columns"] for m in merges), blank.title)
    for row in chain(rows, formats):
        row += [None] * (width - len(row))
    n_above, names = 0, numbered(width)
    if blank.options.header:
        n_above, names = _read_header(rows, header.position + 1, merges)
    note_doubts(blank, header._replace(position=max(0, n_above - 1)), names)
    merges = [merge for merge in merges if merge.min_row > n_above]
    captions: list[int] = []
    for merge in sorted(merges, key=lambda merge: merge.min_row):
        if _is_caption(merge, rows, names):
            captions += range(merge.min_row, merge.max_row + 1)
            remark = "is merged across the table; it and any other such caption are left out"
            blank.note(f"{blank.place(merge.min_row)} {remark}", topic="caption")
        else:
            _spread(merge, rows, formats)
    blank.style = _Style(sheet.title, merges, n_above, is_partial)
    step, kind = max(HEAD_ROWS, _CELLS_AT_ONCE // width), pa.list_(pa.string())
    yield blank.holding(mixed_table(names, []), [], pa.array([], kind))
    for start in range(n_above, len(rows), step):
        some = slice(start, start + step)
        data = mixed_table(names, rows[some])
        numbers = np.arange(len(data)) + start + 1
        chunk = blank.holding(data, numbers, pa.array(formats[some], kind))
        chunk.is_data &= ~np.isin(numbers, captions)
        yield chunk


@contextmanager
def _reading(path: Path, title: str) -> Iterator[Any]:
    with path.open("rb") as source, warnings.catch_warnings():
        # openpyxl warns of each style and extension that it skips. None of them is data.
        warnings.simplefilter("ignore", UserWarning)
        try:
            members = zipfile.ZipFile(source).infolist()
            limits.BYTES.check(sum(member.file_size for member in members), title)
            with closing(openpyxl.load_workbook(source, read_only=True, data_only=True)) as book:
                # Or openpyxl would turn a number that is too large for a date into "#VALUE!".
                book._date_formats = set()
                yield book
        except TableError:
            raise
        except Exception as error:  # On a damaged file, openpyxl raises errors of any type.
            raise TableError(
                f"{title} is damaged, has a password or is not a workbook "
                f"({quoted(str(error))}); save it again as xlsx or CSV"
            ) from None


def _find_sheet(workbook: Any, table: Table, wanted: set[str]) -> tuple[Any, Header]:
    if not (sheets := workbook.worksheets):
        raise TableError(
            f"{table.title} has no sheet that can be read, as happens with Strict Open XML; "
            "save it as an ordinary Excel Workbook (xlsx)"
        )
    if (title := table.options.sheet) is None:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        titles = [sheet.title for sheet in sheets]
        sheets = [sheets[find_name(title, titles, noun="sheet", owner=table.title)]]
    found = []
    for sheet in sheets:
        # Many programs state a wrong size, to which openpyxl would cut the sheet.
        sheet.reset_dimensions()
        if header := find_header(list(islice(sheet.values, HEAD_ROWS)), wanted):
            found.append((sheet, header))
    if not found:
        raise TableError(f"{table.title} is empty; expected a header and rows below it")
    most = max(header.n_matches for _, header in found)
    best = [(sheet, header) for sheet, header in found if header.n_matches == most]
    if not most:  # A sheet of notes has one column.
        best = [(sheet, header) for sheet, header in best if header.n_filled > 1] or best
    if len(best) > 1 and (most or not wanted):
        flag = table.flag("--sheet", best[0][0].title)
        raise TableError(
            f"{table.title} has {'these columns' if most else 'a table'} on more than one sheet "
            f"({listing([sheet.title for sheet, _ in best])}); choose one, as in {flag}"
        )
    return best[0]


def _load(sheet: Any, title: str) -> tuple[list[list[Cell]], list[list[str | None]]]:
    """Return the values of each row up to its last, and their number formats."""
    rows, formats, n_cells = [], [], 0
    for number, cells in enumerate(sheet.iter_rows(min_row=1), start=1):
        n_cells += len(cells)
        limits.ROWS.check(number, title)
        limits.CELLS.check(n_cells, title)
        pairs = [_read_cell(cell, sheet.parent.epoch) for cell in cells]
        while pairs and pairs[-1][0] is None:
            pairs.pop()
        rows.append([value for value, _ in pairs])
        formats.append([number_format for _, number_format in pairs])
    return rows, formats


def _read_cell(cell: Any, epoch: datetime) -> tuple[Cell, str | None]:
    """Return a value and its format. A number shown with leading zeros is read as that code."""
    value, shown_as = cell.value, cell.number_format
    if isinstance(value, str) and "_x" in value:
        value = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    elif type(value) in (int, float) and _is_date_format(shown_as):
        try:
            value = from_excel(value, epoch, timedelta=is_timedelta_format(shown_as))
        except (OverflowError, ValueError):
            shown_as = None
    elif type(value) is int and _LEADING_ZEROS_FORMAT.fullmatch(shown_as):
        value = str(value).zfill(len(shown_as))
    return value, None if shown_as == FORMAT_GENERAL else shown_as


def _read_header(
    rows: list[list[Cell]], number: int, merges: list[CellRange]
) -> tuple[int, list[str]]:
    """Return the last row of a header that has the row `number`, and each column's name."""
    width = len(rows[0])
    own = [merge for merge in merges if merge.min_row <= number <= merge.max_row]
    above = [m for m in merges if m.max_row == number - 1 and m.min_col > 1]  # It is no title.
    first = min([number, *(merge.min_row for merge in own + above)])
    last = min(max([number, *(merge.max_row for merge in own)]), len(rows))
    if own and last == number < len(rows):  # A name may stand over names.
        covered = {at for merge in own for at in range(merge.min_col - 1, merge.max_col)}
        kinds = [str if at in covered else NoneType for at in range(width)]
        last += list(map(type, rows[last])) == kinds
    columns = zip(*rows[first - 1 : last], strict=True)
    names = [next(filter(None, map(text_of, reversed(cells))), "") for cells in columns]
    for merge in own:
        for at in range(merge.min_col, min(merge.max_col, width)):
            if not names[at] and not all(is_empty(row[at]) for row in rows[last:]):
                names[at] = f"{names[merge.min_col - 1]}_{at + 2 - merge.min_col}"
    return last, names


def _is_caption(merge: CellRange, rows: list[list[Cell]], names: list[str]) -> bool:
    """Tell whether a merged cell is alone in its rows, and covers most of the named columns."""
    if (n_covered := sum(map(bool, names[merge.min_col - 1 : merge.max_col]))) < 2:
        return False
    cells = chain.from_iterable(rows[merge.min_row - 1 : merge.max_row])
    return 2 * n_covered > sum(map(bool, names)) and sum(not is_empty(c) for c in cells) == 1


def _spread(merge: CellRange, rows: list[list[Cell]], formats: list[list[str | None]]) -> None:
    """Put a merged cell's value in all that it covers."""
    top, left, width = merge.min_row - 1, merge.min_col - 1, len(rows[0])
    for grid in rows, formats:
        grid += [[None] * width for _ in range(len(grid), min(merge.max_row, _MOST_ROWS))]
        for row in grid[top : merge.max_row]:
            row[left : merge.max_col] = [grid[top][left]] * (min(merge.max_col, width) - left)


def write(file: BinaryIO, chunks: Iterator[Table], format: str) -> None:
    """Write one sheet, in which text is always text. A copy keeps number formats and merges."""
    first = next(chunks)
    style = first.style if first.format == format else _Style("Sheet1", [], 1, False)
    if style.is_partial:
        first.note(f"the copy has only the sheet {quoted(style.title)}, with values for formulas")
    workbook, names = openpyxl.Workbook(write_only=True), first.data.column_names
    with closing(workbook.create_sheet(style.title)) as sheet:
        for merge in map(copy, style.merges):
            merge.shift(row_shift=1 - style.n_above)
            sheet.merged_cells.ranges.add(merge)
        for name, options in first.choices.items():
            _add_list(workbook, sheet, get_column_letter(names.index(name) + 1), options)
        rows = chain([(names, [])], chain.from_iterable(map(_with_formats, chain([first], chunks))))
        for number, (cells, formats) in enumerate(rows, start=1):
            if number > _MOST_ROWS or len(cells) > limits.COLUMNS.most:
                raise TableError(
                    f"a workbook holds at most {_MOST_ROWS:,} rows of {limits.COLUMNS.most:,} "
                    "cells; write CSV or Parquet instead"
                )
            pairs = zip_longest(cells, formats)
            sheet.append([_sheet_cell(sheet, number, *pair) for pair in pairs])
    with TemporaryFile() as saved:  # Saving seeks, which a compressed file cannot.
        workbook.save(saved)
        saved.seek(0)
        copyfileobj(saved, file)


def _with_formats(table: Table) -> Iterator[tuple[Sequence[Cell], Sequence[str | None]]]:
    # As text, or a spreadsheet would make a number of the choice 007, and a date of 1-2.
    formats: Any = repeat([FORMAT_TEXT if name in table.choices else None for name in table.names])
    if table.format == "xlsx" and table.originals is not None:
        formats = (each.as_py() for each in table.originals)
    return zip((row.cells for row in table.rows()), formats, strict=False)


def _add_list(workbook: Any, sheet: Any, column: str, options: Sequence[str]) -> None:
    # On a sheet of their own, since a list within the rule may have no comma, and 255 characters.
    with closing(workbook.create_sheet(f"Choices for {column}")) as hidden:
        hidden.sheet_state = "hidden"
        for number, option in enumerate(options, start=1):
            hidden.append([_sheet_cell(hidden, number, option, None)])
    cells = f"{quote_sheetname(hidden.title)}!$A$1:$A${len(options)}"
    rule = DataValidation(type="list", formula1=cells, allow_blank=True)
    rule.add(f"{column}2:{column}{_MOST_ROWS}")
    sheet.data_validations.append(rule)
    sheet.freeze_panes = "A2"


def _sheet_cell(sheet: Any, row_number: int, cell: Cell, number_format: str | None) -> Any:
    if _LEADING_ZEROS_FORMAT.fullmatch(number_format or "") and _CODE.fullmatch(text_of(cell)):
        cell = int(text_of(cell))  # It was read as the code that it shows.
    if isinstance(cell, float) and math.isfinite(cell):
        # openpyxl would round it to 16 digits, one fewer than some numbers need.
        written = WriteOnlyCell(sheet, repr(float(cell)))
        written.data_type = "n"
    elif cell is None or _is_held_exactly(cell):
        written = WriteOnlyCell(sheet, cell)
    else:
        written = _text_cell(sheet, row_number, text_of(cell))
    if number_format:
        written.number_format = number_format
    return written


def _text_cell(sheet: Any, row_number: int, text: str) -> Any:
    # A workbook counts an emoji as two characters, and an escape as one.
    if (length := len(text.encode("utf-16-le")) // 2) > _MOST_CHARACTERS:
        raise TableError(
            f"row {row_number} has a cell of {length:,} characters, and a workbook holds "
            f"at most {_MOST_CHARACTERS:,}; write CSV or Parquet instead"
        )
    text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    # openpyxl counts every letter of an escape, and silently cuts plain text at the limit.
    written = WriteOnlyCell(sheet, CellRichText(text) if text[_MOST_CHARACTERS:] else text or None)
    if text:
        # Left to itself, openpyxl takes "=..." for a formula and "#N/A" for an error.
        written.data_type = "s"
    return written


def _is_held_exactly(cell: Cell) -> bool:
    """Return whether a workbook has a type for a number or a time that loses nothing of it."""
    if isinstance(cell, int):
        return bool(abs(cell) < 10**_MOST_EXACT_DIGITS)
    if isinstance(cell, Decimal):
        return cell.is_finite() and Decimal(f"{float(cell):.{_MOST_EXACT_DIGITS}g}") == cell
    if isinstance(cell, date) and cell.year < _FIRST_YEAR:
        return False
    microseconds = getattr(cell, "microsecond", 0) or getattr(cell, "microseconds", 0)
    is_whole = microseconds % 1000 == 0 and getattr(cell, "tzinfo", None) is None
    return isinstance(cell, date | time | timedelta) and is_whole
