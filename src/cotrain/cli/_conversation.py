"""The loop at the prompt, which ``cotrain label`` and ``cotrain review`` share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, NamedTuple, TypeVar

from cotrain._labelling.session import Session
from cotrain.cli._prompt import Action, Prompt
from cotrain.cli._table_options import working
from cotrain.tables._errors import quoted

_SessionT = TypeVar("_SessionT", bound=Session)

_ANSWERS_LISTED = 10
_LINE_LENGTH = 79


class Turn(NamedTuple):
    """What is shown with a row. Enter gives the `default`."""

    topic: str
    status: str = ""
    likeliest: Sequence[str] = ()
    default: str | None = None


class Conversation(ABC, Generic[_SessionT]):
    """Asks first about the rows that the person turned to, and then about the command's own."""

    actions: Sequence[Action] = Action.SKIP, Action.UNDO, Action.EDIT, Action.SEARCH, Action.QUIT

    def __init__(self, session: _SessionT, prompt: Prompt) -> None:
        self._session, self._prompt = session, prompt
        self._turned_to: list[int] = []
        self._words = ""
        self._matches: list[int] = []
        self._row_word = session.rows.sheet.table.row_word

    def run(self, first_rows: Sequence[int] = ()) -> None:
        """Ask until nothing is left to ask, or the person quits."""
        self._turned_to = list(reversed(first_rows))
        while True:
            with working("Learning from your answers"):
                row = self._turned_to[-1] if self._turned_to else self._next_row()
                if row is None:
                    return
                turn = self._turn(row)
            with self._while_reading():
                match choice := self._ask(row, turn):
                    case Action.QUIT:
                        return
                    case Action.UNDO:
                        self._undo()
                    case Action.EDIT:
                        self._edit()
                    case Action.SEARCH:
                        self._search()
                    case _:
                        self._turned_to = self._turned_to[:-1]
                        self._answer(row, choice if isinstance(choice, str) else None)

    @abstractmethod
    def _next_row(self) -> int | None:
        """Choose a row, or end the conversation."""

    @abstractmethod
    def _turn(self, row: int) -> Turn:
        """Say what is to be shown with a row."""

    @abstractmethod
    def _answer(self, row: int, label: str | None) -> None:
        """Take a row's class or skip, and say so."""

    def _while_reading(self) -> AbstractContextManager[None]:
        """Use the time in which the person reads a row."""
        return nullcontext()

    def _next_match(self) -> int | None:
        """Return an open row that has the words of the search."""
        while self._matches and not self._session.is_open(self._matches[-1]):
            self._matches.pop()
        return self._matches[-1] if self._matches else None

    def _edit_turn(self, row: int, likeliest: Sequence[str]) -> Turn:
        label = self._session.labels[row]
        return Turn("Edit", f"Your answer is {label or 'a skip'}", likeliest, label)

    def _ask(self, row: int, turn: Turn) -> str | Action:
        status = [turn.status]
        if self._matches:
            status += [f"{len(self._matches):,} left with {quoted(self._words)}; / ends the search"]
        return self._prompt.ask(
            f"{turn.topic} | {self._row_word} {self._session.rows.number(row)}",
            self._session.shown(row),
            self.actions,
            status="\n".join(filter(None, status)),
            likeliest=turn.likeliest,
            default=turn.default,
        )

    def _undo(self) -> None:
        if undone := self._session.undo():
            self._turned_to = [undone[0]]
            self._prompt.say(f"Took back: {undone[1] or 'skip'}")
        else:
            self._prompt.say("Nothing to undo")

    def _search(self) -> None:
        session, out = self._session, self._session.out
        self._words = self._prompt.read_line("Words to look for (none ends a search): ") or ""
        found = session.search(self._words) if self._words else []
        self._matches = [row for row in found if session.is_open(row) and row not in out]
        self._turned_to = []
        if self._words and not self._matches:
            self._prompt.say(f"No open row has {quoted(self._words)}")

    def _edit(self) -> None:
        session = self._session
        rows = list(session.labels)
        while True:
            self._list(rows)
            lead = f"Number of the {self._row_word} to edit, or words to look for: "
            if not (typed := self._prompt.read_line(lead)):
                return
            if typed.isdecimal() and (row := session.numbered(int(typed[:18]))) is not None:
                self._turned_to = [*(other for other in self._turned_to if other != row), row]
                return
            found = set(session.search(typed))
            rows = [row for row in session.labels if row in found]

    def _list(self, rows: Sequence[int]) -> None:
        session, latest = self._session, rows[-_ANSWERS_LISTED:]
        self._prompt.say(
            f"The last {len(latest)} of {len(rows):,} answers" if rows else "No answers"
        )
        for row in latest:
            text = " ".join(" | ".join(session.shown(row).values()).split())
            line = f"{session.rows.number(row):>7}  {session.labels[row] or 'skip'}: {text}"
            self._prompt.say(line[:_LINE_LENGTH])


def claims(sources: Mapping[str | None, str]) -> str:
    """Return who gave a row which class."""
    return ", ".join(f"{label} ({by})" for label, by in sources.items())
