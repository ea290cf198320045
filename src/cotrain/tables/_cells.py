"""Cells as a file holds them, and columns of them as text."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cotrain._data.types import Booleans, Integers
from cotrain.tables._errors import TableError

Cell: TypeAlias = Any
"""None, text, or a value that the format has a type for: a number, a date, a list, ..."""

_NUMBER_TYPES = (int, float, Decimal)
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_BYTES_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_LISTS = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
_UNPACKED_AT_ONCE = 4096
# The parts of a mixed column. Decimals and JSON are held as their text.
_PARTS = dict.fromkeys((str, Decimal, dict), pa.large_string()) | {float: pa.float64()}
_PARTS |= {datetime: pa.timestamp("us"), date: pa.date32(), time: pa.time64("us")}
_PARTS |= {timedelta: pa.duration("us")}
_N_SPELT = 3
_CODES = {kind: code for code, kind in enumerate(_PARTS)} | {type(None): 0}
# Whatever JSON can spell is held so, since Arrow has no integer or list that holds them all.
_CODES |= dict.fromkeys((bool, int, list), _CODES[dict])
_PARSERS: dict[int, Any] = {_CODES[Decimal]: Decimal, _CODES[dict]: json.loads}


def text_of(cell: Cell) -> str:
    """Return a cell as a CSV file would hold it."""
    match cell:
        case str():
            return cell
        case None:
            return ""
        case bool():
            return "true" if cell else "false"
        case float():
            # NaN is how pandas leaves a cell empty.
            return "" if cell != cell else repr(float(cell)).removesuffix(".0")
        case Decimal():
            return format(cell, "f")
        case datetime() if cell.time() == time.min and cell.tzinfo is None:
            return cell.date().isoformat()
        case bytes():
            return cell.hex()
        case list() | dict():
            return json.dumps(cell, ensure_ascii=False, default=text_of)
    return str(cell)


def is_empty(cell: Cell) -> bool:
    """Return whether a cell shows nothing."""
    return not text_of(cell).strip()


def texts_array(texts: Sequence[str | None]) -> pa.Array:
    """Return `texts` as an Arrow array."""
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError:  # Text that was cut in the middle of an emoji has no UTF-8 form.
        return pa.array([t and t.encode(errors="replace") for t in texts], pa.large_string())


def mixed_array(cells: Sequence[Cell]) -> pa.Array:
    """Return a column in which each cell has a type of its own, as in a workbook or in JSON."""
    parts: list[list[Cell]] = [[] for _ in _PARTS]
    codes, offsets = [], []
    for cell in cells:
        code = 0 if getattr(cell, "tzinfo", None) else _CODES.get(type(cell), 0)
        codes.append(code)
        offsets.append(len(parts[code]))
        parts[code].append(text_of(cell) if code < _N_SPELT and cell is not None else cell)
    children = list(map(texts_array, parts[:_N_SPELT]))
    children += map(pa.array, parts[_N_SPELT:], [*_PARTS.values()][_N_SPELT:])
    return pa.UnionArray.from_dense(pa.array(codes, "int8"), pa.array(offsets, "int32"), children)


def mixed_table(names: Sequence[str], rows: Sequence[Sequence[Cell]]) -> pa.Table:
    """Return a table of mixed columns. Each row has a cell for every name."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.Table.from_arrays(list(map(mixed_array, columns)), list(names))


def python_cells(array: pa.Array | pa.ChunkedArray) -> list[Cell]:
    """Return the cells of an Arrow array as Python values that lose nothing."""
    if isinstance(array, pa.ChunkedArray):
        return [cell for part in array.chunks for cell in python_cells(part)]
    if pa.types.is_union(array.type):
        array = array.take(np.arange(len(array)))  # A slice still has the whole of each part.
        parts = [array.field(code).to_pylist() for code in range(array.type.num_fields)]
        for code, parse in _PARSERS.items():
            parts[code] = list(map(parse, parts[code]))
        places = zip(array.type_codes.to_pylist(), array.offsets.to_pylist(), strict=True)
        return [parts[code][offset] for code, offset in places]
    array = _decoded(array)
    # A cast that would lose something fails, and the cells then stay as they are.
    with suppress(pa.ArrowInvalid):
        if array.type in _BYTES_TYPES:  # Some writers store text as plain bytes.
            array = array.cast(pa.large_string())
        elif array.type == pa.float32():  # By way of its digits, or 0.1 would be 0.10000000149.
            array = array.cast(pa.string()).cast(pa.float64())
        elif pa.types.is_timestamp(array.type):
            array = array.cast(pa.timestamp("us", array.type.tz))
        elif pa.types.is_time64(array.type) or pa.types.is_duration(array.type):
            array = array.cast(_PARTS[time if pa.types.is_time64(array.type) else timedelta])
    # Python's own times stop at microseconds, so finer ones go as text.
    if array.type == pa.duration("ns"):
        return [None if n is None else f"{n} ns" for n in array.cast(pa.int64()).to_pylist()]
    if getattr(array.type, "unit", None) == "ns":
        array = array.cast(pa.string())
    try:
        return list(array.to_pylist())
    except (OverflowError, ValueError):
        raise TableError(
            f"a column of type {array.type} has a value outside the years 1 to 9999, or one that "
            "Python has no type for; mend it, or leave the column out"
        ) from None


def is_numeric(kind: pa.DataType) -> bool:
    """Return whether an Arrow type is that of integers or of floats."""
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_list_of_numbers(kind: pa.DataType) -> bool:
    """Return whether an Arrow type is that of lists of integers or of floats."""
    return any(is_list(kind) for is_list in _LISTS) and is_numeric(kind.value_type)


def without_views(array: pa.Array) -> pa.Array:
    """Return text or bytes in a plain layout, since few of Arrow's functions take the views."""
    if array.type == pa.string_view():
        return array.cast(pa.large_string())
    return array.cast(pa.large_binary()) if array.type == pa.binary_view() else array


def _decoded(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return _decoded(array.dictionary).take(array.indices)
    # Few of Arrow's functions take half floats.
    return array.cast(pa.float32()) if array.type == pa.float16() else without_views(array)


def parts_of(array: pa.Array) -> Iterator[pa.Array]:
    """Yield slices that are small enough to be held as Python objects."""
    return (array.slice(at, _UNPACKED_AT_ONCE) for at in range(0, len(array), _UNPACKED_AT_ONCE))


@dataclass(eq=False)
class Cells:
    """A column's cells, packed: a Python object for each would take several times the memory.

    Attributes
    ----------
    array
        The cells in the type that the file gives the whole column, or else as text.
    is_number
        Marks those that the file stores as numbers. Their text has a decimal point, whatever the
        cells that were typed as text have.
    """

    array: pa.Array
    is_number: Booleans

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Self:
        """Pack the cells of one column."""
        is_number = np.array([type(cell) in _NUMBER_TYPES for cell in cells], dtype=bool)
        return cls(texts_array([text_of(cell) for cell in cells]), is_number)

    @classmethod
    def of_arrow(cls, column: pa.Array | pa.ChunkedArray) -> Self:
        """Take a column of a table. Its text is worked out only if it is needed."""
        chunks = getattr(column, "chunks", [column])
        if len(chunks) != 1:
            parts = list(map(cls.of_arrow, chunks)) or [cls.of([])]
            # In one piece, since Arrow compiles a pattern afresh for each.
            array = pa.concat_arrays([part.array for part in parts])
            return cls(array, np.concatenate([part.is_number for part in parts]))
        array = _decoded(chunks[0])
        if pa.types.is_nested(array.type) and not is_list_of_numbers(array.type):
            return cls.of(python_cells(array))
        if array.type in _TEXT_TYPES:
            array = array.cast(pa.large_string())
        elif pa.types.is_floating(array.type):
            array = pc.if_else(pc.is_nan(array), None, array)
        is_number = is_numeric(array.type) or pa.types.is_decimal(array.type)
        return cls(array, np.full(len(array), is_number))

    @cached_property
    def text(self) -> pa.Array:
        """The cells as a CSV file would hold them."""
        if self.array.type == pa.large_string() or is_numeric(self.array.type):
            return self.array.cast(pa.large_string()).fill_null("")
        cells = (cell for part in parts_of(self.array) for cell in python_cells(part))
        return pa.array(map(text_of, cells), pa.large_string())

    def take(self, rows: Integers) -> Self:
        """Return the cells of `rows`, in that order."""
        return type(self)(self.array.take(rows), self.is_number[rows])

    def distinct(self) -> tuple[list[str], Integers]:
        """Return the different texts, and for each cell the position of its text among them."""
        coded = self.text.dictionary_encode()
        return coded.dictionary.to_pylist(), np.asarray(coded.indices, dtype=np.int64)

    def is_filled(self) -> Booleans:
        """Mark the cells that show something."""
        if self.array.type == pa.large_string() or self.array.type in _BYTES_TYPES:
            return ~np.asarray(pc.or_(pc.utf8_is_space(self.text), pc.equal(self.text, "")))
        return np.asarray(self.array.is_valid(), dtype=bool)

    def __iter__(self) -> Iterator[str]:
        return (text for part in parts_of(self.text) for text in part.to_pylist())

    def __len__(self) -> int:
        return len(self.is_number)

    def __getitem__(self, row: int) -> str:
        return str(self.take(np.array([row])).text[0].as_py())
