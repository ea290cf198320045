"""JSON: an object on each line, one array of objects, or another shape that pandas writes.

Arrow's reader is of no use here, since it refuses a key whose values are of several types.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from cotrain.tables import _limits as limits
from cotrain.tables._cells import Cell, mixed_table, text_of, texts_array
from cotrain.tables._errors import TableError
from cotrain.tables._formats.header import numbered
from cotrain.tables._names import distinct_names, name_key, unused_name
from cotrain.tables._table import Table

_CHARACTERS_AT_ONCE = 2**21
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_EXPECTED = 'an object for each row, such as {"title": ...}, one a line or all in an array'
_encode = json.JSONEncoder(ensure_ascii=False, default=text_of).encode

#: A row's number, its text as the file has it, and its cells.
_Record = tuple[int, str, dict[str, Cell]]


def read(path: Path, blank: Table, wanted: set[str]) -> Iterator[Table]:
    """Yield the rows. The keys are the columns, and a key that a row lacks is an empty cell."""
    with blank.text(path) as file:
        rows = _rows_of_document(path, file, blank, wanted)
        blank.row_word = "line" if rows is None else "item"
        names, positions, n_rows = _find_columns(_records(file, rows, blank), blank)
        yield blank.holding(mixed_table(names, []), [], texts_array([]))
        remaining, size = _records(file, rows, blank), path.stat().st_size // n_rows + len(names)
        while some := list(islice(remaining, _CHARACTERS_AT_ONCE // size + 1)):
            numbers, texts, objects = zip(*some, strict=True)
            cells = [[None] * len(names) for _ in some]
            for row, record in zip(cells, objects, strict=True):
                for name, cell in record.items():
                    row[positions[name]] = cell
            yield blank.holding(mixed_table(names, cells), numbers, texts_array(texts))


def _parse(text: str, place: str) -> Any:
    try:
        value = json.loads(text, strict=False)
        if _ESCAPED_SURROGATE.search(text):
            # Text that was cut in the middle of an emoji has no UTF-8 form.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        reason = error if "\n" in text else getattr(error, "msg", error)
        raise TableError(f"{place} is not JSON ({reason}); expected {_EXPECTED}") from None
    return value


def _records(file: TextIO, rows: list[Any] | None, table: Table) -> Iterator[_Record]:
    """Yield the `rows` of a document, or else the lines of the file."""
    file.seek(0)
    for number, item in enumerate(map(str.strip, file) if rows is None else rows, start=1):
        if rows is None and not item:
            continue
        value = _parse(item, table.place(number)) if rows is None else item
        if not isinstance(value, dict):
            raise TableError(f"{table.place(number)} is not a JSON object; expected {_EXPECTED}")
        yield number, item if rows is None else _encode(_finite(value)), value


def _rows_of_document(path: Path, file: TextIO, table: Table, wanted: set[str]) -> list[Any] | None:
    """Return the rows of a file that is one JSON value, or None if it has a row on each line."""
    start = list(islice(filter(None, map(str.strip, file)), 2))
    if not start or (start[1:] and start[0][-1] in "]}" and start[1][0] not in ",]}"):
        return None
    if path.stat().st_size > limits.BYTES.most:
        raise TableError(f"{table.title} is one JSON value of over 1 GiB; save it as JSON Lines")
    file.seek(0)
    match value := _parse(file.read(), table.title):
        case {"schema": {"fields": list()}, "data": list(rows)}:
            return rows
        case {"columns": list(names), "data": list(rows), **rest} if rest.keys() <= {"index"}:
            return _named(rows, list(map(text_of, names)), table, rest.get("index"))
        case {"name": name, "index": list(index), "data": list(cells), **rest} if not rest:
            return _named([[cell] for cell in cells], [text_of(name) or "1"], table, index)
        case [list(first), *_]:
            if table.options.header:
                raise TableError(
                    f"{table.title} has lists where objects would name the columns; save it with "
                    "orient='records', or pass --no-header to call them 1, 2, ..."
                )
            return _named(value, numbered(len(first)), table)
        case list():
            return value
        case dict() if value and (table.format == "json" or len(start) > 1):
            if (within := _rows_within(value, table, wanted)) is not None:
                return within
    return [value] if len(start) > 1 else None


def _rows_within(value: dict[str, Any], table: Table, wanted: set[str]) -> list[Any] | None:
    """Return the rows of an object that holds columns or rows, or None if it is itself one row."""
    parts, has_names = list(value.values()), not wanted.isdisjoint(map(name_key, value))
    arrays = [p for p in parts if isinstance(p, list) and p and isinstance(p[0], dict)]
    if len(arrays) == 1 and not has_names:
        return arrays[0]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return _named(list(map(list, zip(*parts, strict=True))), list(value), table)
    if all(map(str.isdigit, value)) and not has_names and not isinstance(parts[0], dict):
        return _named([[part] for part in parts], ["1"], table, list(value))  # A lone column.
    if not all(isinstance(part, dict) for part in parts):
        return None
    inner = list({key: None for part in parts for key in part})
    limits.CELLS.check(len(inner) * len(parts), table.title)
    # Rows' labels are numbers or are the more numerous, unless the wanted names say otherwise.
    signs = [
        (not wanted.isdisjoint(map(name_key, keys)), not all(map(str.isdigit, keys)), -len(keys))
        for keys in (list(value), inner)
    ]
    if signs[0] < signs[1]:
        return _named([list(map(p.get, inner)) for p in parts], inner, table, list(value))
    return _named([[p.get(key) for p in parts] for key in inner], list(value), table, inner)


def _named(rows: list[Any], names: list[str], table: Table, index: Any = None) -> list[Any]:
    """Return lists of cells as objects. An `index` that says more than their order comes first."""
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or len(row) != len(names):
            raise TableError(f"row {number} of {table.title} is not a list of {len(names)} cells")
    keys = distinct_names(names)
    is_index = isinstance(index, list) and len(index) == len(rows)
    if is_index and list(map(str, index)) != list(map(str, range(len(rows)))):
        keys = [unused_name("index", keys), *keys]
        rows = [[label, *row] for label, row in zip(index, rows, strict=True)]
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _find_columns(rows: Iterable[_Record], table: Table) -> tuple[list[str], dict[str, int], int]:
    """Return the names, the position of each key's column, and the last row's number."""
    names: list[str] = []
    positions: dict[str, int] = {}
    by_key: dict[str, int] = {}
    for number, _, record in rows:  # noqa: B007
        for name in [name for name in record if name not in positions]:
            # "Title" here and "title" there are one column, unless a row has both.
            position = by_key.setdefault(name_key(name), len(names))
            if position == len(names) or names[position] in record:
                position = len(names)
                names.append(name)
                limits.COLUMNS.check(len(names), table.title)
            positions[name] = position
    if not names:
        raise TableError(f"{table.title} is empty; expected {_EXPECTED}")
    return names, positions, number


def write(file: BinaryIO, chunks: Iterator[Table], format: str) -> None:
    """Write an object for each row, one a line or all in an array."""
    objects = chain.from_iterable(map(_objects, chunks))
    if format == "jsonl":
        file.writelines(f"{text}\n".encode() for text in objects)
    else:
        file.write(b"[")
        pairs = zip(chain([""], repeat(",")), objects, strict=False)
        file.writelines(f"{comma}\n{text}".encode() for comma, text in pairs)
        file.write(b"\n]\n")


def _objects(table: Table) -> Iterator[str]:
    """Yield each row. One that came from JSON is its own text, with the new keys spliced in."""
    own = table.originals if table.format in ("json", "jsonl") else None
    start = 0 if own is None else len(table.names) - table.n_added
    keys = distinct_names(table.names)[start:]
    texts = repeat("{}") if own is None else (text.as_py() for text in own)
    for text, row in zip(texts, table.rows(start), strict=False):
        opening = text.removesuffix("}").rstrip()
        added = _encode(dict(zip(keys, map(_finite, row.cells), strict=True))).removeprefix("{")
        yield opening + ("" if opening == "{" else ", ") + added


def _finite(cell: Cell) -> Cell:
    """JSON has no infinity, which becomes text, and no NaN, which stands for an empty cell."""
    match cell:
        case float() if not math.isfinite(cell):
            return text_of(cell) or None
        case list() | tuple():
            return list(map(_finite, cell))
        case dict():
            return {key: _finite(value) for key, value in cell.items()}
    return cell
