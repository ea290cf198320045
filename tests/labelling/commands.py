"""The command line in this process, with a person who answers by the row that is shown."""

import csv
import io
import json
import re
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from cotrain.cli import main

WORDS = {name: [f"{name}{n}" for n in range(24)] for name in ("stay", "leave")}
OTHER = {"stay": "leave", "leave": "stay"}


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    screen: str

    @property
    def json(self):
        assert self.status == 0, self.screen[-500:]
        return self.report

    @property
    def report(self):
        return json.loads(self.out)


class _Keyboard(io.TextIOBase):
    def __init__(self, person, screen):
        self.person, self.screen = person, screen

    def readline(self):
        line = re.match(r"(?s).*\| (?:line|row) (\d+)", self.screen.getvalue())[1]
        return f"{self.person(int(line) - 2, self.screen)}\n"


def cotrain(*arguments, person=lambda row, screen: "q"):
    """Run a command. `person` gets the position of the row that is shown, and types a line."""
    out, screen = io.StringIO(), io.StringIO()
    keyboard = mock.patch.object(sys, "stdin", _Keyboard(person, screen))
    with keyboard, redirect_stdout(out), redirect_stderr(screen):
        try:
            main([*map(str, arguments), "--json"])
        except SystemExit as exit:
            return Outcome(exit.code, out.getvalue(), screen.getvalue())


def typing(*lines):
    """Return a person who types these lines, which spaces also part, and then quits."""
    keys = iter(" ".join(lines).split())
    return lambda row, screen: next(keys, "q")


def knowing(truth, n_answers=10**9):
    """Return a person who gives so many true answers, and then quits."""
    turns = iter(range(n_answers))
    return lambda row, screen: "q" if next(turns, None) is None else truth[row]


def customers(n_rows, rng):
    """Return rows with a `note` that tells their `truth`."""
    truths = [rng.choice(list(WORDS)) for _ in range(n_rows)]
    return [
        {"note": f"{' '.join(rng.sample(WORDS[truth], 3))} case{n}", "truth": truth}
        for n, truth in enumerate(truths)
    ]


def write(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return [row[name] for row in rows]
