"""Results go to standard output; progress goes to standard error, and only on a terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from cotrain._data.text import printable as printable

if TYPE_CHECKING:  # Rich loads on first use, so a command that needs none starts sooner
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table

JsonFlag: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


def console(stderr: bool = False) -> "Console":
    """Return a console on which brackets and colons are text, not markup."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_json(figures: Any) -> None:
    print(json.dumps(figures, indent=2, allow_nan=False))


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    """Print a column of names beside a column of values."""
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts:
        table.add_row(printable(name), printable(value))
    _print_trimmed(table)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column names each row, and whose others hold figures."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(printable(name), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _print_trimmed(table)


def progress_bar() -> "Progress":
    """Return a bar for a ``with`` block. It vanishes at the end."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    output = console(stderr=True)
    output.quiet = not sys.stderr.isatty()  # older Rich ends even a disabled bar with a blank line
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=output,
        transient=True,
        disable=output.quiet,
    )


def _print_trimmed(table: "Table") -> None:
    output = console()
    with output.capture() as captured:
        output.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())
