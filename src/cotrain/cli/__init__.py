"""The command line. A command is a function in a file of its own, with heavy imports inside it."""

import errno
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from cotrain._data.text import printable
from cotrain._version import __version__

__all__ = ["main"]

#: Command NAME is the function NAME of the module _NAME. The help lists them in this order.
_COMMANDS = ("simulate", "bench", "sweep", "reproduce", "split", "label", "review", "predict")

# Typer exports only this one of its usage errors.
_UsageError = typer.BadParameter.__base__


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. A mistake of the user's gets one line, and the status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if hasattr(sys.stdout, "reconfigure"):  # a user's text may not fit the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _app(arguments[0])(arguments, prog_name="cotrain", standalone_mode=False)
        _flush()
    except BrokenPipeError:
        status = 1  # as Typer gives when a print finds the reader gone
    except _UsageError as error:  # type: ignore[misc]
        command = error.ctx.command_path if error.ctx else "cotrain"
        status = _complain(f"{error.format_message()} (see '{command} --help')")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        status = _complain(f"{cause}; free some space and run it again" if is_full else cause)
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        status = _complain(f"out of memory{detail}; try fewer rows or columns, or a larger machine")
    except (ValueError, TypeError, ImportError) as error:
        if not _is_a_refusal(error):
            raise
        status = _complain(str(error))
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    sys.exit(status if isinstance(status, int) else 0)


def _app(first_argument: str = "") -> typer.Typer:
    """Build the application, with only the command that is about to run if one is named."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_cotrain)
    if first_argument == "--version":
        return app
    for name in (first_argument,) if first_argument in _COMMANDS else _COMMANDS:
        app.command(name)(getattr(import_module(f"cotrain.cli._{name}"), name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"cotrain {__version__}")
        raise typer.Exit


def _cotrain(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Stream-based active co-training.

    Example: cotrain simulate
    """


def _is_a_refusal(error: BaseException) -> bool:
    """Say whether a ``raise`` of ours made this error, as all that name a user's mistake are.

    One from an operation that failed, or from inside another library, is a bug and keeps its
    traceback.
    """
    origin = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(origin.filename).is_relative_to(Path(__file__).parents[1])
    return is_ours and (origin.line or "").startswith("raise ")


def _complain(message: str) -> int:
    print(f"cotrain: error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return 2


def _flush() -> None:
    """Write out the results now. Left until the exit, a failure would be reported as a crash."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
