"""Finding a table's header, and the other rows that hold no data."""

import re
from collections.abc import Iterator, Sequence
from statistics import multimode
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from cotrain.tables import _limits as limits
from cotrain.tables._cells import Cell, Cells, is_empty, text_of
from cotrain.tables._errors import listing
from cotrain.tables._names import name_key
from cotrain.tables._numbers import missing
from cotrain.tables._table import Table

HEAD_ROWS = 50

# A number other than a year, a date, or a long sentence.
_LIKE_DATA = re.compile(r"(?!(19|20)\d\d$)[-+]?\d[-\d.,/: ]*|(\S+\s+){8}.*[^?:*)\]]", re.DOTALL)
_MOST_FURTHER_HEADERS = 3
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?|totale:?|合计|合計|итого:?")
_UNIT = re.compile(r"[-%$€£¥]|\(\D{1,12}\)|\[\D{1,12}\]")
# What Qualtrics and SurveyMonkey write below the names.
_OF_SURVEYS = re.compile(r'\{"importid":.*|open-ended response')
_NO_UNIT = re.compile(r"\W*\d|(unknown|missing|refused|declined|pending|tb[acd]|not? .+)$")
_FIGURE = re.compile(r"\W{0,3}\d[\W\dtze]*")


class Header(NamedTuple):
    """The likeliest header: how many of the wanted names it has, and how many in all."""

    n_matches: int
    n_filled: int
    position: int


def find_header(rows: Sequence[Sequence[Cell]], wanted: set[str]) -> Header | None:
    """Return the first row that has the most of the `wanted` keys, or None if all are empty.

    One match may be a title, and then the widest such row wins. With none, the shape decides.
    """
    candidates = []
    widest = 0
    for position, cells in enumerate(rows):
        keys = [name_key(text_of(cell)) for cell in cells if not is_empty(cell)]
        n_matches = len(wanted.intersection(keys))
        # A title is narrower than its table. Below a row as wide, a stray match is a data cell.
        if n_matches and (len(keys) > widest or n_matches == len(wanted) or n_matches > 1):
            candidates.append(Header(n_matches, len(keys), position))
        widest = max(widest, len(keys))
    if candidates:
        return max(candidates, key=lambda h: (h.n_matches, h.n_filled if h.n_matches < 2 else 0))
    return _first_row_of_the_table(rows) if widest else None


def _first_row_of_the_table(rows: Sequence[Sequence[Cell]]) -> Header:
    """Pass over the titles, which are narrow, or are set off from the table by an empty row."""
    filled = [[column for column, cell in enumerate(row) if not is_empty(cell)] for row in rows]
    positions = [position for position, columns in enumerate(filled) if columns]
    margin = min(filled[position][0] for position in positions)
    widths = {position: filled[position][-1] + 1 - margin for position in positions}
    usual = max(multimode(widths.values()))
    has_two_columns = max(multimode(len(rows[position]) for position in positions)) - margin > 1
    # A header that is one name short is still the header, and its rows are then refused.
    least = max(usual - 1, 1 + has_two_columns)
    for position in positions:
        is_wide = widths[position] >= least and len(filled[position]) >= usual / 2
        is_set_off = filled[position + 1 : position + 2] == [[]] and position < positions[-1]
        is_of_another_width = widths[position] != usual and len(rows[position]) != len(rows[-1])
        if is_wide and not (is_set_off and is_of_another_width):
            return Header(0, len(filled[position]), position)
    return Header(0, len(filled[positions[0]]), positions[0])


def numbered(n_columns: int) -> list[str]:
    """Return the names of the columns of a table that has no header."""
    return [str(number) for number in range(1, n_columns + 1)]


def note_doubts(table: Table, header: Header, names: Sequence[str]) -> None:
    """Say what was taken for the header, if no name bore it out and it might be another row."""
    if header.n_matches or not table.options.header:
        return
    if header.position:
        table.note(f"the header of {table.title} is taken to be {listing(names)}")
    if table.options.is_main_table and any(
        _LIKE_DATA.fullmatch(name.strip()) and name not in (str(position), str(position + 1))
        for position, name in enumerate(names)
    ):
        table.may_lack_header = True
        table.note(f"the header of {table.title} looks like data; if it is, pass --no-header")


def with_data_marked(chunks: Iterator[Table]) -> Iterator[Table]:
    """Mark the rows that are not data, and drop the empty ones that spreadsheets leave below."""
    first = next(chunks)
    held = [first]  # The last chunk that has a filled row, and the empty ones after it.
    limits.COLUMNS.check(first.data.num_columns, first.title)
    pairs = zip(first.names, first.data.column_names, strict=True)
    if renamed := [name for name, heading in pairs if name != heading]:
        first.note(f"columns of {first.title} that share a name are called {listing(renamed)}")
    for number, chunk in enumerate(chunks):
        if number == 0:
            _mark_further_headers(chunk)
        _mark_repeated_headers(chunk)
        if _n_up_to_last_filled(chunk):
            yield from filter(len, held)
            held.clear()
        held.append(chunk)
    last = held[0].slice(0, _n_up_to_last_filled(held[0]))
    if len(last) and _holds_totals(*_keys(last, len(last) - 1, len(last))):
        last.is_data[-1] = False
        last.note(f"{last.place(last.row_numbers[-1])} looks like a row of totals, and is left out")
    yield last


def _keys(table: Table, start: int, stop: int) -> list[list[str]]:
    # The start of a cell tells enough, and some cells are whole books.
    rows = table.slice(start, stop).rows()
    return [[name_key(text_of(cell).strip()[:200]) for cell in row.cells] for row in rows]


def _n_up_to_last_filled(table: Table) -> int:
    is_typed = table.format in ("json", "jsonl", "parquet")  # There, even an empty row is meant.
    if is_typed or not len(table) or any(*_keys(table, len(table) - 1, len(table))):
        return len(table)
    is_filled = np.any([table.cells(at).is_filled() for at in range(len(table.names))], axis=0)
    return int(np.flatnonzero(is_filled).max(initial=-1)) + 1


def _mark_repeated_headers(table: Table) -> None:
    # Under a column without a name, such as pandas' index, there may be anything.
    named = [(at, name) for at, name in enumerate(table.data.column_names) if name.strip()]
    if not (named and table.options.header) or table.format == "parquet":
        return
    is_header = np.ones(len(table), dtype=bool)
    for position, name in named:
        if is_header.any():
            is_header &= np.asarray(pc.equal(table.cells(position).text, name))
    table.is_data &= ~is_header


def _mark_further_headers(table: Table) -> None:
    rows, names = _keys(table, 0, HEAD_ROWS), table.data.column_names
    for position in reversed(range(min(_MOST_FURTHER_HEADERS, len(rows)))):
        if _is_heading(rows[position], names, rows[position + 1 :], is_first=position == 0):
            # Those above it are headers too, unless one has a figure.
            if any(_FIGURE.fullmatch(key) for row in rows[:position] for key in row):
                continue
            table.is_data[: position + 1] = False
            more = f", like the {position} above it" if position else ""
            place = table.place(table.row_numbers[position])
            table.note(f"{place} looks like units or a further header, and is left out{more}")
            return


def _is_heading(
    row: Sequence[str], names: Sequence[str], below: Sequence[Sequence[str]], *, is_first: bool
) -> bool:
    """Tell a row of units, types or questions' wording by two signs, since one may be chance."""
    filled = [key for key in row if key]
    if any(map(_OF_SURVEYS.fullmatch, filled)):
        return True
    if is_first and len(filled) > 1 and all(map(_UNIT.fullmatch, filled)):
        return True
    n_above_figures = n_other_signs = 0
    for position, (key, name) in enumerate(zip(row, names, strict=True)):
        if not key or not (others := [other[position] for other in below if other[position]]):
            continue
        is_unique = key not in others  # A word that comes again, such as "refused", is an answer.
        if sum(map(bool, map(_FIGURE.fullmatch, others))) > 0.9 * len(others):
            if _FIGURE.fullmatch(key):
                return False
            n_above_figures += is_unique and not (
                _NO_UNIT.match(key) or missing(Cells.of([key]))[0]
            )
        if is_unique:
            n_other_signs += re.sub(r"[\W_]", "", key) == re.sub(r"[\W_]", "", name_key(name))
            n_other_signs += key.endswith("?") and not any("?" in other for other in others)
    is_lone_unit = is_first and n_above_figures == len(filled) == 1 < len(names)
    return is_lone_unit or n_above_figures + n_other_signs >= 2


def _holds_totals(row: Sequence[str]) -> bool:
    filled = [key for key in row if key]
    words = [key for key in filled if not any(map(str.isdigit, key))]
    return len(filled) > 1 and words == filled[:1] and bool(_TOTAL.fullmatch(filled[0]))
