"""Reading and writing files of tables. A format is a module with a `read` and a `write`.

``read(path, blank, wanted)`` yields the file's columns with no rows, and then its rows in chunks,
each made by ``blank.holding``. ``write(file, chunks, format)`` writes one chunk or more.
"""

import codecs
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import IO

import numpy as np
import pyarrow as pa

from cotrain._data.checks import require
from cotrain.storage._files import replacing
from cotrain.tables import _limits as limits
from cotrain.tables._cells import Cell, mixed_table
from cotrain.tables._errors import TableError, quoted
from cotrain.tables._formats.header import with_data_marked
from cotrain.tables._names import name_key
from cotrain.tables._table import ReadOptions, Table

__all__ = [
    "ReadOptions",
    "Table",
    "TableFile",
    "format_of",
    "open_table",
    "write_chunks",
    "write_extended",
    "write_table",
]

_MODULES = {
    "csv": "delimited",
    "tsv": "delimited",
    "txt": "delimited",
    "jsonl": "json",
    "ndjson": "json",
    "json": "json",
    "parquet": "parquet",
    "xlsx": "workbook",
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_PIPED = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b"{": "json", b"[{": "json"}
_BLOCK_SIZE = 2**20


def format_of(path: Path) -> str:
    """Return the format that the extension of `path` names: ``csv`` for ``a.CSV.gz``."""
    name = path.stem if path.suffix.lower() in _COMPRESSED else path.name
    if (extension := Path(name).suffix.lower()[1:]) not in _MODULES:
        known = ", ".join(f".{extension}" for extension in _MODULES)
        raise TableError(f"{path} does not have the extension of a table; expected one of {known}")
    return "jsonl" if extension == "ndjson" else extension


def _module(format: str) -> ModuleType:
    return require(f"{__name__}.{_MODULES[format]}", "tables")


class TableFile(ExitStack):
    """A table's file, which can be read many times within a ``with`` block.

    The path ``-`` is standard input. What is piped or compressed is copied to a scratch folder.
    `wanted` are the columns that the caller will ask for. They tell the header from a title
    above it, and the right separator or sheet from a wrong one.
    """

    def __init__(
        self, path: Path, wanted: Collection[str], options: ReadOptions, limit: limits.Limit
    ) -> None:
        super().__init__()
        is_input = path == Path("-")
        title, is_piped = "standard input" if is_input else str(path), is_input or path.is_fifo()
        if is_input and (sys.stdin is None or sys.stdin.isatty()):
            raise TableError("standard input is no table; pipe one in, or name a file")
        if not (is_piped or path.is_file()):
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise TableError(f"{path} {problem}; expected a table")
        self._blank = Table(title, options, path, "" if is_piped else format_of(path))
        self._wanted = set(map(name_key, wanted)) if options.header else set()
        self._plain = path
        if is_piped or path.suffix.lower() in _COMPRESSED:
            with ExitStack() as stack:
                self._plain = Path(stack.enter_context(TemporaryDirectory(prefix="cotrain-")), "t")
                self._copy(path, limit)
                self.push(stack.pop_all())
        limit.check(self._plain.stat().st_size, title)
        if is_piped:
            with self._plain.open("rb") as file:
                start = file.read(1024).lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16)
            start = start.translate(None, b"\0 \t\r\n")
            self._blank.format = next((f for b, f in _PIPED.items() if start.startswith(b)), "csv")

    def _copy(self, path: Path, limit: limits.Limit) -> None:
        with self._plain.open("wb") as copy:
            for block in self._blocks(path):
                copy.write(block)
                limit.check(copy.tell(), self._blank.title)

    def _blocks(self, path: Path) -> Iterator[bytes]:
        try:
            with (
                nullcontext(sys.stdin.buffer) if path == Path("-") else _open(path, path, "rb") as f
            ):
                yield from iter(lambda: f.read(_BLOCK_SIZE), b"")
        except Exception as error:  # Each kind of compression has errors of its own.
            raise TableError(
                f"{self._blank.title} is damaged or cut short ({quoted(str(error))}); save it again"
            ) from None

    @property
    def format(self) -> str:
        """The format that its name shows, or for a pipe its first bytes."""
        return self._blank.format

    def chunks(self) -> Iterator[Table]:
        """Yield the rows in chunks of a few megabytes. An empty table is one chunk."""
        blank = replace(self._blank)
        return with_data_marked(_module(blank.format).read(self._plain, blank, self._wanted))


def open_table(path: Path, wanted: Collection[str], options: ReadOptions) -> Table:
    """Read the whole table at `path`, whose header is the row that has the `wanted` names."""
    chunks, n_rows, n_bytes = [], 0, 0
    with TableFile(path, wanted, options, limits.BYTES) as file:
        for chunk in file.chunks():
            chunks.append(chunk)
            n_rows += len(chunk)
            limits.ROWS.check(n_rows, chunk.title)
            limits.CELLS.check(n_rows * chunk.data.num_columns, chunk.title)
            if chunk.format == "parquet":  # Its size on disk counts a repeated text only once.
                n_bytes += _module("parquet").unpacked_size(chunk.data)
                limits.BYTES.check(n_bytes, chunk.title)
    originals = [part for c in chunks if c.originals is not None for part in c.originals.chunks]
    return replace(
        chunks[0],
        data=pa.concat_tables(chunk.data for chunk in chunks),
        row_numbers=np.concatenate([chunk.row_numbers for chunk in chunks]),
        is_data=np.concatenate([chunk.is_data for chunk in chunks]),
        originals=pa.chunked_array(originals) if originals else None,
    )


def write_chunks(path: Path, chunks: Iterable[Table], into: Path | None = None) -> None:
    """Write one chunk or more in the format that `path` names. A failure leaves `path` as it was.

    A caller that replaces the file in its own way gives the scratch file to write `into`.
    """
    format = format_of(path)
    with nullcontext(into) if into else replacing(path) as scratch, _open(scratch, path, "wb") as f:
        _module(format).write(f, iter(chunks), format)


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


def write_extended(
    path: Path,
    table: Table,
    names: Sequence[str],
    additions: Iterable[Sequence[Cell]],
    into: Path | None = None,
) -> None:
    """Write `table` with more columns: their `names`, and their cells for each of its rows."""
    write_chunks(path, [table.extended(names, mixed_table(names, list(additions)).columns)], into)


@contextmanager
def _open(path: Path, named: Path, mode: str) -> Iterator[IO[bytes]]:
    """Open `path`, which is compressed if the `named` one's extension says so."""
    suffix = named.suffix.lower()
    with path.open(mode) as file:
        if suffix not in _COMPRESSED:
            yield file
            return
        with require("xopen", "tables").xopen(file, mode, threads=0, format=suffix[1:]) as packed:
            yield packed
