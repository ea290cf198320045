"""Text with a comma, semicolon, tab or bar between the cells.

Arrow parses each block of lines in which every line is one whole row. It cannot number lines, pad a
short row or refuse a stray quotation mark, so any other block goes to Python's `csv`.
"""

import codecs
import csv
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from cotrain._data.text import guarded
from cotrain.tables import _limits as limits
from cotrain.tables._cells import Cells, is_empty, python_cells, text_of, texts_array
from cotrain.tables._errors import TableError
from cotrain.tables._formats.header import HEAD_ROWS, Header, find_header, note_doubts, numbered
from cotrain.tables._table import Table

_SEPARATORS = ",;\t|"
_USUAL_SEPARATOR = {"csv": ",", "tsv": "\t", "txt": "\t"}
_CHARACTERS_AT_ONCE = 2**21
_CELLS_AT_ONCE = 2**18
# In a narrow table, a cell of two or three lines may have a row's separators by chance.
_MANY_CELLS = 6
_MAY_BE_FORMULA = r'^[\s\pZ\x0b\x1c-\x1f\x85"]*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}]'


@dataclass(frozen=True)
class _Style:
    separator: str
    has_quoting: bool = True
    space_after_separator: bool = False
    line_end: str = "\r\n"
    is_marked: bool = False


class _BrokenQuoting(TableError):
    """A quoted cell that does not end where it should."""


class _Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


def read(path: Path, blank: Table, wanted: set[str]) -> Iterator[Table]:
    """Yield the rows as text. A blank line is a row only in a table of a single column."""
    csv.field_size_limit(limits.BYTES.most)
    blank.row_word = "line"
    blank.style, header, head = _find_style(path, blank, wanted)
    blank.may_use_decimal_commas = blank.style.separator == ";"
    _, n_lines, names = head[header.position]
    if not blank.options.header:
        n_lines, names = 0, numbered(max(len(record.cells) for record in head))
    if any("\0" in name for name in names):
        raise TableError(
            f"the header of {blank.title} holds null characters; "
            f"name its encoding, as in {blank.flag('--encoding', 'utf-16-le')}"
        )
    limits.COLUMNS.check(len(names), blank.title)
    note_doubts(blank, header, names)
    with blank.text(path) as file:
        list(_records(islice(file, n_lines), blank, blank.style))
        yield _of_full_width([], names, blank)
        while lines := file.readlines(_CHARACTERS_AT_ONCE):
            if (data := _whole_rows(lines, names, blank.style)) is not None:
                yield blank.holding(data, np.arange(len(lines)) + n_lines + 1)
                n_lines += len(lines)
                continue
            records = []
            for record in _records(chain(lines, file), blank, blank.style, n_lines):
                records.append(record)
                if record.last_line >= n_lines + len(lines):
                    break
            n_lines = record.last_line
            yield _of_full_width(records, names, blank)


def _find_style(path: Path, table: Table, wanted: set[str]) -> tuple[_Style, Header, list[_Record]]:
    """Return the style under which the first lines look most like a table, and their records."""
    with table.text(path) as file:
        # Whole lines only, or a wrong separator could open a quote that takes in the file.
        lines = list(islice(file, 4 * HEAD_ROWS))
        is_marked = codecs.lookup(file.encoding).name != "utf-8"

    def head(style: _Style) -> list[_Record]:
        return list(islice(_records(lines, table, style, strict=False), HEAD_ROWS))

    readings = []
    for separator in dict.fromkeys(_USUAL_SEPARATOR[table.format] + _SEPARATORS):
        rows = [record.cells for record in head(_Style(separator, space_after_separator=True))]
        if header := find_header(rows, wanted):
            readings.append((_merit(header, rows), header, separator))
    if not readings:
        raise TableError(f"{table.title} is empty; expected a header and rows below it")
    _, header, separator = max(readings, key=lambda reading: reading[0])
    is_padded = _is_padded([record.cells for record in head(_Style(separator))[header.position :]])
    line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
    style = _Style(separator, True, is_padded, line_end, is_marked)
    if separator == "\t" and not _has_valid_quoting(path, table, style):
        style = replace(style, has_quoting=False)
    return style, header, head(style)


def _merit(header: Header, rows: Sequence[Sequence[str]]) -> tuple[float, ...]:
    """Rank a separator: by the names that it finds, and then by how evenly it parts the rows."""
    widths = [len(cells) for cells in rows[header.position :] if cells]
    evenness = widths.count(widths[0]) / len(widths)
    if header.n_matches:
        return header.n_matches, header.n_filled, evenness
    is_table = widths[0] > 1 and evenness >= 0.9
    return 0, is_table, -header.position, widths[0], evenness


def _is_padded(rows: Sequence[Sequence[str]]) -> bool:
    """Tell a space after every separator from stray ones, which belong to their cells."""
    second_cells = [cells[1] for cells in rows if len(cells) > 1 and cells[1]]
    has_padded_quote = any(name.startswith(' "') for name in rows[0][1:])
    return has_padded_quote or {cell[0] for cell in second_cells} == {" "}


def _has_valid_quoting(path: Path, table: Table, style: _Style) -> bool:
    # TSV comes in two kinds: spreadsheets quote cells, while in the kind that databases and
    # scripts write, a quotation mark is a character like any other.
    with table.text(path) as file:
        try:
            records = _records(file, table, style)
            return not any(len(each.cells) > 1 and _rows_within(each, "\t") for each in records)
        except _BrokenQuoting:
            return False


def _whole_rows(lines: list[str], names: list[str], style: _Style) -> pa.Table | None:
    """Return a row for each line, or None if they are not all whole rows."""
    text, edge = "".join(["\n", *lines]), f"[^{style.separator}\r\n]"
    well_quoted = rf'(?:[^"\0]++|(?<={edge})"|"(?:[^"\0]++|"")*+"(?!{edge}))*+'
    if style.space_after_separator or not re.fullmatch(well_quoted, text):
        return None
    numbers, content = numbered(len(names)), text.encode()
    shape = arrow_csv.ReadOptions(column_names=numbers, block_size=len(content), use_threads=False)
    syntax = arrow_csv.ParseOptions(delimiter=style.separator, quote_char=style.has_quoting and '"')
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.large_string()))
    try:
        data = arrow_csv.read_csv(pa.BufferReader(content), shape, syntax, as_text)
    except pa.ArrowInvalid:
        return None
    return data.rename_columns(names) if len(data) == len(lines) else None


def _records(
    lines: Iterable[str], table: Table, style: _Style, n_above: int = 0, *, strict: bool = True
) -> Iterator[_Record]:
    reader = csv.reader(
        lines,
        delimiter=style.separator,
        quoting=csv.QUOTE_MINIMAL if style.has_quoting else csv.QUOTE_NONE,
        skipinitialspace=style.space_after_separator,
        strict=strict,
    )
    line = n_above + 1
    try:
        for cells in reader:
            yield _Record(line, n_above + reader.line_num, cells)
            line = n_above + reader.line_num + 1
    except csv.Error:
        raise _BrokenQuoting(
            f"{table.place(line)} has a quotation mark that does not close at the end of its "
            'cell; close it, and write one within a cell as ""'
        ) from None


def _of_full_width(records: Iterable[_Record], names: list[str], blank: Table) -> Table:
    width, separator, rows = len(names), blank.style.separator, {}
    for record in records:
        line, last_line, cells = record
        if (last_line - line) * len(cells) >= _MANY_CELLS and _rows_within(record, separator):
            blank.note(
                f"{blank.place(line)} opens a quoted cell that takes in the lines below, though "
                'they look like rows; if they are, write a quotation mark within a cell as ""',
                topic="stray quote",
            )
        if not all(map(is_empty, cells[width:])):
            raise TableError(
                f"{blank.place(line)} has {len(cells)} cells but the header has {width}; "
                f"put quotation marks around a cell that holds {separator!r}"
            )
        if len(cells) < width > 1:
            if all(map(is_empty, cells)):
                continue
            blank.note(
                f"{blank.place(line)} has only {len(cells)} of the header's {width} cells; "
                "there and in any other short row, the rest are read as empty",
                topic="short row",
            )
        rows[line] = cells + [""] * (width - len(cells))
        limits.CELLS.check(len(rows) * width, blank.title)
    columns = [texts_array([cells[at] for cells in rows.values()]) for at in range(width)]
    return blank.holding(pa.Table.from_arrays(columns, names), list(rows))


def _rows_within(record: _Record, separator: str) -> bool:
    """Return whether a record takes several lines, of which each has the separators of a row."""
    if record.line == record.last_line:
        return False
    lines = list(filter(None, re.split("[\r\n]", separator.join(record.cells))))
    n_like_rows = sum(line.count(separator) == len(record.cells) - 1 for line in lines)
    return len(lines) > 1 and n_like_rows >= 0.9 * len(lines)


def write(file: BinaryIO, chunks: Iterator[Table], format: str) -> None:
    """Write UTF-8 in which no text opens as a formula. A copy keeps the style of its original."""
    first = next(chunks)
    is_copy = first.format == format
    style = first.style if is_copy else _Style(_USUAL_SEPARATOR[format])
    names = first.data.column_names
    n_copied = is_copy * (len(names) - first.n_added)
    header = pa.Table.from_arrays([texts_array([name]) for name in names], names)
    # Without a mark Excel garbles accents, and with one some programs misread the first name.
    is_marked = style.is_marked or not "".join(chain(*first.choices.values())).isascii()
    n_guarded = 0
    with TemporaryFile() as body:
        for data in chain([header, first.data], (chunk.data for chunk in chunks)):
            for batch in filter(len, data.to_batches(_CELLS_AT_ONCE // len(names) + 1)):
                # All the columns end to end, since Arrow compiles a pattern afresh for each call.
                cells = pa.concat_arrays(list(map(_as_text, batch.columns)))
                is_marked |= pc.string_is_ascii(cells).false_count > 0
                cells, n_more = _guarded(cells, style, n_copied * len(batch))
                n_guarded += n_more
                body.write(_lines(cells, len(batch), style))
        file.write(codecs.BOM_UTF8 * is_marked)
        body.seek(0)
        shutil.copyfileobj(body, file)
    if n_guarded:
        first.note(
            f"a ' was put in front of {n_guarded:,} {'cell' if n_guarded == 1 else 'cells'} that a "
            "spreadsheet would take for formulas; xlsx, Parquet and JSON need none"
        )


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):  # Arrow would write 12345678901.0 with an exponent.
        return texts_array(list(map(text_of, python_cells(column))))
    return Cells.of_arrow(column).text


def _guarded(cells: pa.Array, style: _Style, n_copied: int) -> tuple[pa.Array, int]:
    """Return `cells` so that none opens as a formula, and how many of them that changed."""

    def guard(text: str, position: int) -> str:
        # A spreadsheet takes off quotation marks that this table's own style leaves on.
        seen = text if style.has_quoting else text.lstrip('"')
        return text if guarded(seen, is_copied=position < n_copied) == seen else "'" + text

    may_be = pc.match_substring_regex(cells, _MAY_BE_FORMULA)
    may_be = pc.and_not(may_be, pc.match_substring_regex(cells, r"^[-+][\d.,]+$"))
    old = cells.filter(may_be).to_pylist()
    new = list(map(guard, old, np.flatnonzero(may_be).tolist()))
    n_changed = sum(map(str.__ne__, old, new))
    return pc.replace_with_mask(cells, may_be, texts_array(new)) if n_changed else cells, n_changed


def _lines(cells: pa.Array, n_rows: int, style: _Style) -> pa.Buffer:
    """Join the cells. Arrow's own writer would put quotation marks around every text."""
    nothing, quote, separator, end = texts_array(["", '"', style.separator, style.line_end])
    join = pc.binary_join_element_wise
    special = f'["\r\n{style.separator}]' + "|^$" * (len(cells) == n_rows)
    if style.has_quoting and (needs := pc.match_substring_regex(cells, special)).true_count:
        escaped = pc.replace_substring(cells, '"', '""')
        cells = pc.if_else(needs, join(quote, escaped, quote, nothing), cells)
    columns = (cells.slice(start, n_rows) for start in range(0, len(cells), n_rows))
    rows = join(join(*columns, separator), nothing, end)
    return rows.buffers()[2][: pc.sum(pc.binary_length(rows)).as_py()]
