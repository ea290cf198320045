"""Showing a row to a person, and reading their answer."""

import signal
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.text import Text

from cotrain.cli._keyboard import Keyboard, Pipe, Terminal, matching
from cotrain.cli._output import console, printable
from cotrain.tables._errors import listing
from cotrain.tables._names import name_key

_MOST_CHARACTERS = 1200
_MOST_LINES = 12
_N_KEYS = 9
# These join the letters of Persian and the parts of an emoji, and can do no harm.
_JOINERS = str.maketrans("", "", "\u200c\u200d\u00ad")


class Action(Enum):
    """What a person can do other than name a class, by its key."""

    SKIP = "s"
    UNDO = "u"
    EDIT = "e"
    SEARCH = "/"
    QUIT = "q"
    MORE = "m"


class Prompt:
    """Asks on standard error, which leaves standard output to the results."""

    def __init__(self, classes: Sequence[str], keyboard: Keyboard) -> None:
        self._classes = list(classes)
        self._keyboard = keyboard
        self._console = console(stderr=True)
        self._numbered = _numbered(classes)
        self._by_name = {name_key(name): name for name in classes} | {c: c for c in classes}
        self._is_few = all(len(key) == 1 for key in self._numbered)

    def say(self, text: str) -> None:
        """Print a line."""
        self._console.print(printable(text))

    def read_line(self, question: str) -> str | None:
        """Return what is typed up to Enter, or None at the end of the input."""
        with self._keyboard.listening():
            typed = self._keyboard.read(question)
        return typed and typed.strip()

    def ask(
        self,
        heading: str,
        cells: Mapping[str, str],
        actions: Sequence[Action] = (Action.SKIP, Action.UNDO, Action.QUIT),
        *,
        status: str = "",
        likeliest: Sequence[str] = (),
        default: str | None = None,
    ) -> str | Action:
        """Show a row, and return its class or what else the person wants.

        Among many classes, the first of `likeliest` get the keys. Enter alone gives `default`.
        """
        shown = {name: _shortened(text) for name, text in cells.items()}
        keys = self._keys(likeliest)
        names = list(dict.fromkeys([*likeliest, *self._classes]))
        # Later entries win: a key comes before a class that is spelt just like it.
        choices: dict[str, str | Action] = {**self._by_name, **keys}
        choices |= {self._key_of(action): action for action in (*actions, Action.MORE)}
        top = Text.assemble("\n", (printable(heading), "reverse"))
        for line in status.splitlines():
            top.append(f"\n{printable(line)}", "dim")
        with self._keyboard.listening():
            more = [Action.MORE] if shown != cells else []
            self._show(top, shown, keys, [*actions, *more], default)
            while (typed := self._read(keys, names)) is not None:
                choice = choices.get(typed.strip()) or choices.get(name_key(typed))
                if choice is Action.MORE:
                    self._show(top, cells, keys, actions, default)
                elif choice := choice or self._complete(typed.strip(), names, default):
                    return choice
        return Action.QUIT

    def _key_of(self, action: Action) -> str:
        """Where a class can be typed by its name, an action of the same letter gives way to it."""
        takes_names = not (self._is_few and self._keyboard.has_keys)
        return ":" * (takes_names and action.value in self._by_name) + action.value

    def _keys(self, likeliest: Sequence[str]) -> dict[str, str]:
        # A program that writes to a pipe cannot see the suggestions, so its numbers never move.
        if self._is_few or not self._keyboard.has_keys:
            return self._numbered
        if any(name[0].isdigit() for name in self._classes):
            return {}
        return {str(key): name for key, name in enumerate(likeliest[:_N_KEYS], start=1)}

    def _read(self, keys: Mapping[str, str], names: Sequence[str]) -> str | None:
        if self._is_few:
            return self._keyboard.read_key()
        return self._keyboard.read("> ", keys=[*keys, self._key_of(Action.SEARCH)], names=names)

    def _complete(self, typed: str, names: Sequence[str], default: str | None) -> str | None:
        """Return the one class of which `typed` is a part, or say why there is none."""
        if not typed:
            return default
        found = [] if self._is_few or typed.isdigit() else matching(typed, names)
        if len(found) == 1:
            return found[0]
        self.say(f"That could be {listing(found)}" if found else "That is none of the choices")
        return None

    def _show(
        self,
        top: Text,
        cells: Mapping[str, str],
        keys: Mapping[str, str],
        actions: Sequence[Action],
        default: str | None,
    ) -> None:
        row = Text()
        for name, cell in cells.items():
            lines = (" ".join(line.translate(_JOINERS).split()) for line in cell.splitlines())
            # Indented, so that a cell's own lines cannot pass for the prompt's.
            row.append(f"{printable(name)}: ", "bold")
            row.append("\n    ".join(map(printable, lines)) + "\n")
        parts: list[RenderableType] = [top, row]
        if offers := _menu({**keys, **({"Enter": default} if default else {})}):
            line = Text("  ").join(offers)
            fits = line.cell_len <= self._console.width
            parts.append(line if fits else Columns(offers, padding=(0, 2), column_first=True))
        footer = Text("  ").join(_menu({self._key_of(a): a.name.lower() for a in actions}))
        if not self._keyboard.has_keys:
            footer.append("  (then Enter)")
        elif not self._is_few:
            parts.append(Text("Type part of a class's name, or a letter below, then Enter.", "dim"))
        self._console.print(Group(*parts, footer))


@contextmanager
def open_prompt(classes: Sequence[str]) -> Iterator[Prompt]:
    """Take single keys where there is a terminal, and otherwise lines."""
    with unwinding_on_sigterm():
        yield Prompt(classes, Terminal() if sys.stdin.isatty() else Pipe())


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Make SIGTERM an exit like any other, which leaves no raw terminal or hidden cursor."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield


def _menu(entries: Mapping[str, str]) -> list[Text]:
    return [
        Text.assemble((f"[{key}]", "bold cyan"), f" {printable(name)}", overflow="fold")
        for key, name in entries.items()
    ]


def _numbered(classes: Sequence[str]) -> dict[str, str]:
    keys = {str(number): name for number, name in enumerate(classes, start=1)}
    # With classes 0 and 1, it would be a trap if the key 1 meant the first of them.
    if keys.keys().isdisjoint(map(name_key, classes)):
        return keys
    own = {name: key for name in classes if (key := name_key(name)).isascii() and key.isdigit()}
    free = (key for key in keys if key not in own.values())
    return {own.get(name) or next(free): name for name in classes}


def _shortened(text: str) -> str:
    head = "".join(text[:_MOST_CHARACTERS].splitlines(keepends=True)[:_MOST_LINES])
    return text if head == text else head + " ..."
