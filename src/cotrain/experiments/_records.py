"""The file of a sweep's records: CSV, a line for each run, added as each run ends.

A run is known by a digest of its parameters, in the last column. It outlives the rounding that a
spreadsheet gives to numbers, and a line that ends with it was written to its end.
"""

import csv
import hashlib
import io
import json
import os
import re
import time
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from cotrain._data.text import guarded, printable
from cotrain.protocol._results import Result
from cotrain.storage._files import lock, replacing

Record: TypeAlias = dict[str, Any]


def _count(text: str) -> int:
    return int(text) if text.isdigit() else round(float(text))  # a spreadsheet writes 1.5E+12


#: What a run adds to its parameters, and how each is read back.
OUTCOMES: dict[str, Any] = {
    "stop_reason": str,
    "stop_cause": str,
    "n_labels": _count,
    "n_draws": _count,
    "n_free_steps": _count,
    "error": float,
    "error_stderr": float,
    "promise": str,
    "independence_at_most": float,
    "promised_symmetry": float,
    "seconds": float,
    "kernels": str,
    "version": str,
    "exception": str,
}

#: The columns that are named otherwise than in a `Result`, to leave those names to users' options.
_FIELDS = {"stop_cause": "cause", "promised_symmetry": "symmetry"}
#: A file that lacks any other column gains it, blank, when a run is added.
_NEEDED = (
    *("problem", "learner", "seed", "stop_reason", "n_labels", "n_draws", "error", "error_stderr"),
    *("seconds", "kernels", "version", "exception", "run"),
)
#: The stops of a run that has no result.
UNFINISHED = "failed", "time_limit"
#: Each record outlives its process at once. A crash of the machine may cost this many seconds'.
_SECONDS_PER_SYNC = 1.0


def outcome_of(result: Result) -> Record:
    return {name: getattr(result, _FIELDS.get(name, name), None) for name in OUTCOMES}


def run_name(parameters: Mapping[str, Any]) -> str:
    """Name a run for good. The first letter keeps a spreadsheet from reading it as a number."""
    given = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in parameters.items()
        if value is not None
    }
    return "r" + hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()[:16]


def is_run_name(cell: object) -> bool:
    return isinstance(cell, str) and re.fullmatch("r[0-9a-f]{16}", cell) is not None


class RecordsFile:
    """The records at a path, which need not exist yet. Making one only reads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._header: list[str] = []
        self._rows: list[list[str]] = []
        #: What came of each run in the file, by its name.
        self.outcomes: dict[str, Record] = {}
        if path.exists() and not path.is_file():
            raise IsADirectoryError(f"cannot write {path}: it is a folder or a device, not a file")
        self._content = path.read_bytes() if path.exists() else b""
        #: Whether it has changes that `appending` is yet to write.
        self.is_edited = False
        if self._content:
            self._parse()

    def column(self, name: str) -> list[str]:
        """Return a cell of each line, which is blank if the file has no such column."""
        at = self._header.index(name) if name in self._header else None
        return ["" if at is None else row[at] for row in self._rows]

    def rename(self, new: Mapping[str, tuple[str, str]]) -> None:
        """Give some runs a new name and a digest of their code. `appending` writes that down."""
        self._add_columns(["code_digest"])
        name_at, digest_at = self._header.index("run"), self._header.index("code_digest")
        for row in self._rows:
            if row[name_at] in new:
                row[name_at], row[digest_at] = new[row[name_at]]
        self.is_edited = True
        self.outcomes |= {name: self.outcomes.pop(old) for old, (name, _) in new.items()}

    @contextmanager
    def appending(self, columns: Sequence[str], redone: Iterable[str]) -> Iterator["RecordsFile"]:
        """Get ready to add records with these columns, in place of any for the ``redone`` runs."""
        self._add_columns(columns)
        stale = self.outcomes.keys() & redone
        is_legible = self._content.isascii() or self._content.startswith(BOM_UTF8)
        if self.is_edited or stale or not (is_legible and self._content.endswith((b"\n", b"\r"))):
            if self._path.exists():
                self._open().close()
            self._rewrite(stale)
        self._begin()
        try:
            yield self
        finally:
            if not self._file.closed:
                with self._file:
                    os.fsync(self._file.fileno())

    def _begin(self) -> None:
        self._file = self._open()
        self._identity, self._synced_at = os.fstat(self._file.fileno()), time.monotonic()

    def add(self, record: Record) -> None:
        """Put a record on disk."""
        # Where the file system has no locks, another sweep may have put a new file in its place.
        if not os.path.samestat(self._identity, self._path.stat()):
            raise ValueError(f"{self._path} was replaced during the sweep; run the sweep again")
        cells = [_text(v) if isinstance(v, str) else v for v in map(record.get, self._header)]
        if not (line := _lines([cells])).isascii() and not self._content.startswith(BOM_UTF8):
            with self._file:
                self._file.seek(0)
                content = self._file.read()
            self._replace(BOM_UTF8 + content)
            self._begin()
        self._file.write(line)
        self._file.flush()
        if time.monotonic() > self._synced_at + _SECONDS_PER_SYNC:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()

    def _open(self) -> BinaryIO:
        file = self._path.open("a+b")
        if lock(file) and file.seek(0) == 0 and file.read() == self._content:
            return file
        file.close()
        raise ValueError(f"another sweep is writing to {self._path}; wait for it to end")

    def _add_columns(self, names: Sequence[str]) -> None:
        # New parameters go before the seed, and new outcomes before the name that ends a line.
        for name in (name for name in names if name not in self._header):
            before = "run" if name in OUTCOMES else "seed"
            at = self._header.index(before) if self._content else len(self._header)
            self._header.insert(at, name)
            for row in self._rows:
                row.insert(at, "")
            self.is_edited = True

    def _rewrite(self, stale: set[str]) -> None:
        header = self._header
        rows = [row for row in self._rows if row[header.index("run")] not in stale]
        lines = _lines([header, *rows])
        # Without the mark Excel garbles accents, and with it some programs misread the first name.
        is_marked = self._content.startswith(BOM_UTF8) or not lines.isascii()
        self._replace(BOM_UTF8 * is_marked + lines)

    def _replace(self, content: bytes) -> None:
        self._content = content
        with replacing(self._path) as scratch:
            scratch.write_bytes(content)

    def _parse(self) -> None:
        end = max(self._content.rfind(b"\n"), self._content.rfind(b"\r")) + 1 or None
        try:
            text = self._content[:end].decode("utf-8-sig")
        except UnicodeError:
            raise self._refusal("is not UTF-8 text", "save it as CSV UTF-8") from None
        reader = csv.reader(io.StringIO(text, newline=""), strict=True)
        try:
            self._read_header(next(reader, []))
            for row in reader:
                self._read_row(row)
        except (csv.Error, _BadRowError) as error:
            if not self._header:
                raise self._refusal("holds something other than a sweep's records") from None
            raise self._refusal(
                f"is damaged on line {reader.line_num} ({error})", "mend or delete that line"
            ) from None
        if end is not None:
            # A last line with no end is whole if it names its run. If not, a kill cut it short.
            with suppress(csv.Error, _BadRowError, UnicodeError):
                row = next(csv.reader([self._content[end:].decode()], strict=True))
                if any(map(is_run_name, row)):
                    self._read_row(row)

    def _read_header(self, header: list[str]) -> None:
        missing = [name for name in _NEEDED if name not in header]
        if len(header) == 1 and "stop_reason" in header[0] and "n_labels" in header[0]:
            raise self._refusal("is not separated by commas", "save it with commas")
        if 2 * len(missing) > len(_NEEDED):
            raise self._refusal("holds something other than a sweep's records")
        if missing:
            raise self._refusal(f"lacks the column {missing[0]} of a sweep", "put it back")
        self._header = header

    def _read_row(self, row: list[str]) -> None:
        """Keep a row. One that names no run is its owner's note, and is only kept."""
        row = row + [""] * (len(self._header) - len(row))
        cells = dict(zip(self._header, row, strict=False))
        if is_run_name(cells["run"]):
            self.outcomes.setdefault(cells["run"], _outcome(cells))
        self._rows.append(row)

    def _refusal(self, fault: str, cure: str = "") -> ValueError:
        cure = f"{cure}, or choose" if cure else "choose"
        return ValueError(f"{self._path} {fault}; {cure} another file")


class _BadRowError(Exception):
    """A line that is not a whole record."""


def _outcome(cells: Mapping[str, str]) -> Record:
    is_unfinished = cells["exception"] or cells["stop_reason"] in UNFINISHED
    needed = () if is_unfinished else ("stop_reason", "n_labels", "n_draws", "error")
    outcome = {}
    for name, read in OUTCOMES.items():
        if name in needed and not cells[name]:
            raise _BadRowError(f"its {name} is blank")
        try:
            outcome[name] = read(cells[name]) if cells.get(name) else None
        except (ValueError, OverflowError):
            raise _BadRowError(f"its {name} is not a plain number") from None
    return outcome


@lru_cache(maxsize=256)
def _text(value: str) -> str:
    """Keep a record on one line, and its text as text in a spreadsheet."""
    return guarded(printable(" ".join(value.split())))


def _lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
