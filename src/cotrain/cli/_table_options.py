"""What ``label``, ``review`` and ``predict`` share: their options, and their remarks."""

import os
import shutil
import sys
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import typer

from cotrain._data.checks import as_count, require
from cotrain.cli._options import option
from cotrain.cli._output import printable, progress_bar

if TYPE_CHECKING:
    from cotrain.tables._table import ReadOptions

Encoding: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="[FILE=]NAME", help="The text's encoding, if not UTF-8: cp1252, ..."),
]
SheetName: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="[FILE=]NAME", help="The sheet, if several have the columns."),
]
Decimal: TypeAlias = Annotated[
    Literal[".", ","] | None, typer.Option(help="The decimal mark, if the numbers leave it open.")
]
DateOrder: TypeAlias = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option(help="Day or month first, if dates leave it open.")
]
IgnoreBadCells: TypeAlias = Annotated[
    bool, typer.Option("--ignore-bad-cells", help="Read a word among numbers or dates as empty.")
]
NoHeader: TypeAlias = Annotated[
    bool, typer.Option("--no-header", help="The first row is data. Columns are named 1, 2, ...")
]
Overwrite: TypeAlias = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that is not cotrain's own last output.")
]
By: TypeAlias = Annotated[str | None, option("NAME", "Who gives the answers, for the record.")]
Questions: TypeAlias = Annotated[
    Path | None, option("FILE", "Write the next questions as a table, for someone to fill in.")
]
Batch: TypeAlias = Annotated[int | None, option("N", "How many questions to write (default 50).")]
Imports: TypeAlias = Annotated[
    list[Path] | None, option("FILE", "Read such a table back. Can be repeated.", "--import")
]
Encoder: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A sentence model in ONNX form: a folder, or a name on the Hugging Face hub "
        "such as Xenova/all-MiniLM-L6-v2.",
    ),
]

_PATIENCE_SECONDS = 0.1
_USUAL_BATCH = 50


def require_tables(modules: Sequence[str] = ("prompt_toolkit",)) -> None:
    """Name the extra if Arrow, or one of the `modules`, is missing."""
    for module in ("pyarrow", "xopen", *modules):
        require(module, "tables")


def batch_size(batch: int | None) -> int:
    """Check ``--batch``."""
    return as_count("--batch", _USUAL_BATCH if batch is None else batch, 1)


def person_named(by: str | None) -> str:
    """Check ``--by``, and return an empty name for none."""
    name = " ".join((by or "").split())
    if by is not None and not (name and name.isprintable()):
        raise ValueError(f"--by takes a person's name, got {by!r}")
    return name


def read_options(
    table: Path,
    encodings: Sequence[str] | None,
    sheets: Sequence[str] | None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    ignore_bad_cells: bool = False,
    no_header: bool = False,
) -> "ReadOptions":
    """Return how to read a command's `table`. An encoding or sheet is ``NAME`` or ``FILE=NAME``."""
    from cotrain.tables._table import ReadOptions

    files: dict[str, dict[str, str]] = {"": {}}
    for setting, flags in ("encoding", encodings), ("sheet", sheets):
        for file, name in map(_file_and_name, flags or ()):
            files.setdefault(file, {})[setting] = name
    own = files[""] | files.get(os.path.realpath(table), {})
    if ".xlsx" in table.name.lower():  # A sheet that names no file is then the table's alone.
        files[""].pop("sheet", None)
    encoding, sheet = own.get("encoding", "utf-8"), own.get("sheet")
    return ReadOptions(encoding, sheet, decimal, date_order, ignore_bad_cells, not no_header, files)


def _file_and_name(flag: str) -> tuple[str, str]:
    for at in (at for at, sign in enumerate(flag) if sign == "="):
        if flag[:at] == "-" or os.path.exists(flag[:at]):
            return os.path.realpath(flag[:at]), flag[at + 1 :]
    return "", flag


def remark(text: str) -> None:
    """Tell the user something that stops nothing."""
    note = f"cotrain: note: {printable(text)}"
    if sys.stderr.isatty():  # In a log, a note stays on one line.
        width = shutil.get_terminal_size().columns
        note = textwrap.fill(
            note, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    print(note, file=sys.stderr)


class Remarks:
    """Tells each note of a growing list once."""

    def __init__(self, notes: Sequence[str]) -> None:
        self._notes, self._told = notes, set[str]()

    def tell(self) -> None:
        """Print those that are new."""
        for note in self._notes:
            if note not in self._told:
                self._told.add(note)
                remark(note)


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show a bar if the block takes long enough to be noticed."""
    bar = progress_bar()
    bar.add_task(printable(description), total=None)
    timer = threading.Timer(_PATIENCE_SECONDS, bar.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
