"""What ``label`` and ``predict`` share: the options for reading a table, and their remarks."""

import shutil
import sys
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal, TypeAlias

import typer

from cotrain._data.checks import require
from cotrain.cli._output import printable, progress_bar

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
Encoder: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A sentence model in ONNX form: a folder, or a name on the Hugging Face hub "
        "such as Xenova/all-MiniLM-L6-v2.",
    ),
]

_PATIENCE_SECONDS = 0.1


def require_tables(modules: Sequence[str] = ("prompt_toolkit",)) -> None:
    """Name the extra if Arrow, or one of the `modules`, is missing."""
    for module in ("pyarrow", *modules):
        require(module, "tables")


def remark(text: str) -> None:
    """Tell the user something that stops nothing."""
    note = f"cotrain: note: {printable(text)}"
    if sys.stderr.isatty():  # In a log, a note stays on one line.
        width = shutil.get_terminal_size().columns
        note = textwrap.fill(
            note, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    print(note, file=sys.stderr)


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
