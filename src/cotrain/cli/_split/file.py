"""Read a table of hypotheses from delimited text, with no optional dependency.

A line is a hypothesis and a cell its output at a point. Titles and a header may stand above, names
in a column, and the points' weights on a line that starts with "weight". Only what cannot
be a mistyped hypothesis is passed over: anything else is refused with its place.
"""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cotrain._data.types import Array
from cotrain.splitting import HypothesisTable
from cotrain.splitting._table import check_size, may_be_signs
from cotrain.tables import _limits as limits
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._names import name_key, tidy
from cotrain.tables._text import reading_text

_SEPARATORS = ",;\t "
_LINES_SAMPLED = 30
_NAME_HEADINGS = {"", "hypothesis", "hypotheses", "name", "id", "index", "row", "unnamed: 0"}
_WEIGHT_HEADINGS = {"weight", "weights", "probability"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|\d+/\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NO_OUTPUT = 2


class _Line(NamedTuple):
    number: int
    cells: list[str]

    def at(self, columns: list[int]) -> list[str]:
        return [self.cells[column] for column in columns if column < len(self.cells)]

    def others(self, columns: list[int]) -> list[int]:
        return [column for column in range(len(self.cells)) if column not in columns]

    def place(self, column: int) -> str:
        return f"line {self.number}, column {column + 1} holds {quoted(self.cells[column])}"

    def gives_weights(self, name_columns: list[int]) -> bool:
        return not _WEIGHT_HEADINGS.isdisjoint(map(name_key, self.at(name_columns or [0])))

    def name_columns(self) -> list[int]:
        """Find the columns that this header gives to names. Only the first may be blank."""
        keys = enumerate(map(name_key, self.cells))
        found = (column for column, key in keys if key in _NAME_HEADINGS and (key or not column))
        return list(islice(found, 3))


def read_table(path: Path, encoding: str, *, signs: bool | None = None) -> HypothesisTable:
    """Read the table at `path`. `signs` says whether -1 is the negative label."""
    limits.BYTES.check(path.stat().st_size, str(path))
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz"):
        raise TableError(f"{path} is not a table of plain text; save it as CSV")
    with reading_text(path, encoding) as file:
        head = list(islice(file, _LINES_SAMPLED))
        separator = max(_SEPARATORS, key=lambda mark: _count_outputs(head, mark))
        try:
            outputs, names, weights = _read_lines(_split(chain(head, file), separator), separator)
            if signs is None and may_be_signs(outputs):
                raise ValueError(
                    "it has -1 and no 0; add --signs if -1 is the negative label, "
                    "or --no-signs if it means 'incompatible'"
                )
            return HypothesisTable(outputs, weights, names=names, signs=signs)
        except UnicodeError:
            raise
        except ValueError as error:
            raise TableError(f"{path}: {error}") from None


def _split(text: Iterable[str], separator: str) -> Iterator[_Line]:
    """Yield the lines that show something, without their empty cells at the end."""
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield _Line(reader.line_num, cells)
    except csv.Error:
        raise ValueError(
            f"a cell that reaches line {reader.line_num} is too long; "
            "look for an open quotation mark, and part cells with commas, semicolons or tabs"
        ) from None


def _read_lines(
    lines: Iterator[_Line], separator: str
) -> tuple[Array, list[str], list[float] | None]:
    head = list(islice(lines, _LINES_SAMPLED))
    headings = _headings(head)
    body = head[len(headings) :]
    name_columns = headings[-1].name_columns() if headings else []
    # Without a heading that says so, one bad cell in the first column must not turn it into names.
    if not name_columns and all(_output(line.cells[0]) == _NO_OUTPUT for line in body):
        name_columns = [0]

    outputs, names, weights, width = bytearray(), list[str](), None, 0
    for line in chain(body, lines):
        if line.gives_weights(name_columns):
            if weights is not None:
                raise ValueError(f"line {line.number} gives weights a second time; keep one line")
            weights = [_weight(line, at, separator) for at in line.others(name_columns or [0])]
            continue
        row = _outputs(line, line.others(name_columns))
        if not row:
            raise ValueError(f"line {line.number} has a name and no outputs; fill or delete it")
        width = width if names else len(row)
        if len(row) != width:
            raise ValueError(
                f"line {line.number} has {len(row)} outputs where those above have {width}; "
                "give each hypothesis one for each point"
            )
        check_size(len(names) + 1, width)
        names.append(tidy(" ".join(line.at(name_columns[-1:]))) or str(len(names)))
        outputs += row
    if not outputs:
        raise ValueError("found no hypothesis; expected a line of 1, 0 and -1 for each")
    return np.frombuffer(outputs, np.int8).reshape(-1, width), names, weights


def _headings(head: list[_Line]) -> list[_Line]:
    """Return the titles and the header. Under a header, a line with no number is a bad row."""
    found = list(takewhile(_is_heading, head))
    width = len(head[len(found)].cells) if len(found) < len(head) else 0
    for count, line in enumerate(found[:-1], 1):
        # pandas may put the heading of the names on a line of its own.
        if len(line.cells) == width > 1 and not found[count].name_columns():
            return found[:count]
    return found


def _is_heading(line: _Line) -> bool:
    """Tell a title or a header, which may number the points, from a hypothesis."""
    if line.gives_weights([]):
        return False
    if name_columns := line.name_columns():
        # A hypothesis may have no name, but pandas numbers two points as "0,1".
        rest = line.at(line.others(name_columns))
        return not rest or _NO_OUTPUT in map(_output, rest) or rest == ["0", "1"]
    numbers = [_number(cell) for cell in line.cells]
    counts_up = any(numbers == list(range(first, first + len(numbers))) for first in (0, 1))
    return all(number is None for number in numbers) or (counts_up and len(numbers) > 2)


def _outputs(line: _Line, columns: list[int]) -> bytes:
    row = bytes(map(_output, map(line.cells.__getitem__, columns)))
    if _NO_OUTPUT in row:
        raise ValueError(
            f"{line.place(columns[row.index(_NO_OUTPUT)])} where 1, 0 or -1 is expected; besides "
            "those, a file may have one column headed 'name' and one line that starts with 'weight'"
        )
    return row


def _weight(line: _Line, column: int, separator: str) -> float:
    cell, place = line.cells[column].strip(), line.place(column)
    if _GROUPED.fullmatch(cell) and ("," in cell or separator == ";"):
        raise ValueError(f"{place}, which may mean thousands; drop the mark or add a last 0")
    weight = _number(cell.removesuffix("%"))
    if weight is None or not 0 <= weight < 1e300:
        raise ValueError(f"{place} where a weight such as 3, 0.25 or 1/4 is expected")
    return float(weight / 100 if cell.endswith("%") else weight)


def _count_outputs(lines: list[str], separator: str) -> int:
    cells = chain.from_iterable(line.split(separator, 100)[:100] for line in lines)
    return sum(_output(cell.strip('" \r\n')) != _NO_OUTPUT for cell in cells)


@lru_cache(maxsize=1024)
def _output(cell: str) -> int:
    """Return the output that a cell spells, as a byte."""
    number = _number(cell)
    return int(number) % 256 if number in (1, 0, -1) else _NO_OUTPUT


def _number(cell: str) -> Fraction | None:
    text = unicodedata.normalize("NFKC", cell).strip().lower()
    text = text.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if text in ("false", "true"):
        return Fraction(text == "true")
    try:
        return Fraction(text) if _NUMBER.fullmatch(text) else None
    except (ValueError, ZeroDivisionError):
        return None
