"""Reading and writing files of tables. A format is a module with a `read` and a `write`.

``read(path, blank, wanted)`` yields the file's columns with no rows, and then its rows in chunks,
each made by ``blank.holding``. ``write(file, chunks, format)`` writes one chunk or more.
"""

import sys
from codecs import BOM_UTF8, BOM_UTF16
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from xopen import xopen

from cotrain._data.checks import require
from cotrain.storage._files import replacing
from cotrain.tables import _limits as limits
from cotrain.tables._cells import Cell, mixed_table
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._formats.header import with_data_marked
from cotrain.tables._names import name_key
from cotrain.tables._table import ReadOptions as ReadOptions
from cotrain.tables._table import Table as Table

_MODULES = {"csv": "delimited", "tsv": "delimited", "txt": "delimited", "xlsx": "workbook"}
_MODULES |= {"jsonl": "json", "ndjson": "json", "json": "json", "parquet": "parquet"}
_COMPRESSIONS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
_PIPED = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b"{": "json", b"[{": "json"}


def format_of(path: Path) -> str:
    """Return the format that the extension of `path` names: ``csv`` for ``a.CSV.gz``."""
    name = path.stem if path.suffix.lower() in _COMPRESSIONS else path.name
    if (extension := Path(name).suffix.lower()[1:]) not in _MODULES:
        known = ", ".join(f".{extension}" for extension in _MODULES)
        raise TableError(f"{path} does not have the extension of a table; expected one of {known}")
    return "jsonl" if extension == "ndjson" else extension


def _module(format: str) -> ModuleType:
    return require(f"{__name__}.{_MODULES[format]}", "tables")


@contextmanager
def reading(
    path: Path, wanted: Collection[str], options: ReadOptions, limit: limits.Limit
) -> Iterator[Callable[[], Iterator[Table]]]:
    """Yield a function that reads a table anew, in one chunk or more of a few megabytes each.

    The path ``-`` is standard input. `wanted` are the columns that the caller will ask for. They
    tell the header from a title above it, and the right separator or sheet from a wrong one.
    """
    is_input = path == Path("-")
    title, is_piped = "standard input" if is_input else str(path), is_input or path.is_fifo()
    if is_input and (sys.stdin is None or sys.stdin.isatty()):
        raise TableError("standard input is no table; pipe one in, or name a file")
    if not (is_piped or path.is_file()):
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise TableError(f"{path} {problem}; expected a table")
    blank, plain = Table(title, options, path, "" if is_piped else format_of(path)), path
    keys = set(map(name_key, wanted)) if options.header else set()
    with ExitStack() as stack:
        if is_piped or path.suffix.lower() in _COMPRESSIONS:
            plain = Path(stack.enter_context(TemporaryDirectory(prefix="cotrain-")), "table")
            with plain.open("w+b") as copy:
                for block in _unpacked(sys.stdin.buffer if is_input else path, title):
                    copy.write(block)
                    limit.check(copy.tell(), title)
                copy.seek(0)
                start = copy.read(1024).translate(None, b"\0 \t\r\n" + BOM_UTF8 + BOM_UTF16)
            shown = next((each for mark, each in _PIPED.items() if start.startswith(mark)), "csv")
            blank.format = blank.format or shown
        limit.check(plain.stat().st_size, title)

        def read() -> Iterator[Table]:
            return with_data_marked(_module(blank.format).read(plain, replace(blank), keys))

        # A workbook is read whole anyway, and slowly.
        yield list(read()).__iter__ if blank.format == "xlsx" else read


def _unpacked(source: Path | BinaryIO, title: str) -> Iterator[bytes]:
    try:
        with xopen(source, "rb", threads=0) as file:
            yield from iter(lambda: file.read(2**20), b"")
    except Exception as error:  # Each kind of compression has errors of its own.
        reason = quoted(str(error))
        raise TableError(f"{title} is damaged or cut short ({reason}); save it again") from None


def open_table(path: Path, wanted: Collection[str], options: ReadOptions) -> Table:
    """Read the whole table at `path`, whose header is the row that has the `wanted` names."""
    chunks, n_rows, n_bytes = [], 0, 0
    with reading(path, wanted, options, limits.BYTES) as read:
        for chunk in read():
            chunks.append(chunk)
            n_rows += len(chunk)
            limits.ROWS.check(n_rows, chunk.title)
            limits.CELLS.check(n_rows * chunk.data.num_columns, chunk.title)
            if chunk.format == "parquet":  # Its size on disk counts a repeated text only once.
                n_bytes += _module("parquet").unpacked_size(chunk.data)
                limits.BYTES.check(n_bytes, chunk.title)
    whole = chunks[0].holding(
        pa.concat_tables(chunk.data for chunk in chunks),
        np.concatenate([chunk.row_numbers for chunk in chunks]),
        None if chunks[0].originals is None else pa.chunked_array([c.originals for c in chunks]),
    )
    return replace(whole, is_data=np.concatenate([chunk.is_data for chunk in chunks]))


def write_chunks(path: Path, chunks: Iterable[Table], into: Path | None = None) -> None:
    """Write one chunk or more in the format that `path` names. A failure leaves `path` as it was.

    A caller that replaces the file in its own way gives the scratch file to write `into`.
    """
    format, compression = format_of(path), _COMPRESSIONS.get(path.suffix.lower())
    with (
        nullcontext(into) if into else replacing(path) as scratch,
        xopen(scratch, "wb", threads=0, format=compression) as file,
    ):
        _module(format).write(file, iter(chunks), format)


def write_table(
    path: Path,
    names: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    choices: Mapping[str, Sequence[str]] | None = None,
    into: Path | None = None,
) -> list[str]:
    """Write a new table, and return the notes on it.

    In a workbook, each column that is named in `choices` gets a drop-down list of them.
    """
    data = mixed_table(names, list(rows))
    table = Table(str(path), choices=choices or {}).holding(data, np.arange(len(data)))
    write_chunks(path, [table], into)
    return table.notes
