"""Parquet. Rows are numbered from 1, as there is no header row."""

import pickle
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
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
                yield blank.holding(pa.table(batch), np.arange(len(batch)) + n_rows + 1)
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
    first = next(chunks).data
    tables: Iterator[pa.Table] = chain([first], (chunk.data for chunk in chunks))
    if any(map(pa.types.is_union, first.schema.types)):
        tables = _with_one_type_a_column(tables)
    first, names = next(tables), distinct_names(first.column_names)
    schema = first.rename_columns(names).schema.with_metadata(first.schema.metadata or {})
    with pq.ParquetWriter(file, schema) as writer:
        for data in chain([first], tables):
            writer.write_table(data.rename_columns(names))


def _with_one_type_a_column(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Set the chunks aside on disk, since the last may show that a column has no one type."""
    samples: defaultdict[int, dict[Hashable, Cell]] = defaultdict(dict)
    with TemporaryFile() as aside:
        for data in tables:
            for at in (at for at, kind in enumerate(data.schema.types) if pa.types.is_union(kind)):
                samples[at] |= {_shape(cell): cell for cell in python_cells(data[at])}
            pickle.dump(data, aside)
        end, kinds = aside.tell(), {at: _type_of([*s.values()]) for at, s in samples.items()}
        aside.seek(0)
        while aside.tell() < end:
            data = pickle.load(aside)
            for at, kind in kinds.items():
                cells = python_cells(data[at])
                if kind == pa.string():
                    cells = [None if cell is None else text_of(cell) for cell in cells]
                data = data.set_column(at, data.column_names[at], pa.array(cells, kind))
            yield data


def _shape(cell: Cell) -> Hashable:
    """Return all that bears on the type that a cell needs."""
    if isinstance(cell, list):
        return frozenset(map(_shape, cell))
    size = cell.bit_length() if isinstance(cell, int) else isinstance(cell, Decimal) and str(cell)
    return type(cell).__name__, size


def _type_of(cells: Sequence[Cell]) -> pa.DataType:
    # Left to itself, Arrow would take a 5 among dates for a date, and true among numbers for 1.
    values = (value for cell in cells for value in (cell if isinstance(cell, list) else [cell]))
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} or (len(types) == 1 and types.isdisjoint({dict, list})):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells).type
    return pa.string()
