"""Parquet. Rows are numbered from 1, as there is no header row."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cotrain.tables._cells import Cell, python_cells, text_of, without_views
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._names import distinct_names
from cotrain.tables._table import Table

_BYTES_AT_ONCE = 2**22
_ROWS_AT_ONCE = 64, 8192
_ROWS_OF_CATEGORIES_AT_ONCE = 65_536
# It stands for whole numbers that a column of floats could not hold.
_LONG = pa.uint64()


def read(path: Path, blank: Table, wanted: set[str]) -> Iterator[Table]:
    """Yield the rows, in the file's own types."""
    with path.open("rb") as source:
        try:
            file = _open(source, "ns" if _fits_nanoseconds(_open(source, "us")) else "us")
            yield blank.holding(pa.Table.from_batches([], file.schema_arrow), [])
            size = _BYTES_AT_ONCE * file.metadata.num_rows // path.stat().st_size
            size = int(np.clip(size, *_ROWS_AT_ONCE))
            # Each batch of a column of categories comes with a copy of all its values.
            if any(map(pa.types.is_dictionary, file.schema_arrow.types)):
                size = max(size, min(file.metadata.num_rows // 16, _ROWS_OF_CATEGORIES_AT_ONCE))
            n_rows = 0
            for batch in file.iter_batches(size, use_threads=False):
                batch.validate(full=True)
                yield blank.holding(
                    pa.Table.from_batches([batch]), np.arange(len(batch)) + n_rows + 1
                )
                n_rows += len(batch)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise TableError(
                f"{blank.title} is damaged or is not Parquet ({quoted(str(error))}); "
                "save it again, or give it the extension of its format"
            ) from None


def _open(source: BinaryIO, unit: str) -> pq.ParquetFile:
    # With a buffer, a group of rows is not read all at once.
    return pq.ParquetFile(
        source, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit=unit
    )


def _fits_nanoseconds(file: pq.ParquetFile) -> bool:
    """Spark's old timestamps have nanoseconds, but Arrow can count those only from 1677 to 2262."""
    old = [column.path for column in file.schema if column.physical_type == "INT96"]
    if not set(old) <= set(file.schema_arrow.names):  # They are within lists or records.
        return False
    try:
        for batch in file.iter_batches(columns=old) if old else ():
            for column in batch.columns:
                column.cast(pa.timestamp("ns"))
    except pa.ArrowInvalid:
        return False
    return True


def unpacked_size(data: pa.Table) -> int:
    """Return the bytes that the cells take once each category is spelt out."""
    size = 0
    for array in chain.from_iterable(column.chunks for column in data.columns):
        if pa.types.is_dictionary(array.type):  # Parquet keeps only text and bytes so.
            size += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
        else:
            size += without_views(array).nbytes  # PyArrow sizes views only from release 24.
    return size


def write(file: BinaryIO, chunks: Iterator[Table], format: str) -> None:
    """Write the table with its types and metadata. A column that has no one type becomes text."""
    tables: Iterator[pa.Table] = (chunk.data for chunk in chunks)
    first = next(tables)
    tables = chain([first], tables)
    if any(map(pa.types.is_union, first.schema.types)):
        tables = _with_one_type_a_column(tables)
    first = next(tables)
    names = distinct_names(first.column_names)
    schema = first.rename_columns(names).schema.with_metadata(first.schema.metadata or {})
    with pq.ParquetWriter(file, schema) as writer:
        for data in chain([first], tables):
            writer.write_table(data.rename_columns(names))


def _with_one_type_a_column(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Set the chunks aside on disk, since the last may show that a column has no one type."""
    kinds: dict[int, set[pa.DataType]] = {}
    n_chunks = 0
    with TemporaryFile() as aside:
        for data in tables:
            for position, column in enumerate(data.columns):
                if pa.types.is_union(column.type):
                    found = kinds.setdefault(position, {pa.null()})
                    found.update(_type_of(python_cells(part)) for part in column.chunks)
            pickle.dump(data, aside)
            n_chunks += 1
        aside.seek(0)
        for _ in range(n_chunks):
            data = pickle.load(aside)
            for position, found in kinds.items():
                kind = _common_type(found)
                parts = [_typed(python_cells(part), kind) for part in data[position].chunks]
                name = data.column_names[position]
                data = data.set_column(position, name, pa.chunked_array(parts, kind))
            yield data


def _type_of(cells: Sequence[Cell]) -> pa.DataType:
    # Left to itself, Arrow would take a 5 among dates for a date, and true among numbers for 1.
    values = [value for cell in cells for value in (cell if isinstance(cell, list) else [cell])]
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} or (len(types) == 1 and types.isdisjoint({dict, list})):
        with suppress(pa.ArrowException, OverflowError):
            kind = pa.array(cells).type
            is_long = kind == pa.int64() and any(abs(value or 0) > 2**53 for value in values)
            return _LONG if is_long else kind
    return pa.string()


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    if _LONG in kinds:
        return pa.int64() if kinds <= {_LONG, pa.int64(), pa.null()} else pa.string()
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"x": kind}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.string()


def _typed(cells: Sequence[Cell], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        cells = [None if cell is None else text_of(cell) for cell in cells]
    return pa.array(cells, kind)
