"""A scripted person, for the tests of ``cotrain label``."""

import io
import re
from pathlib import Path

from cotrain.tables._formats import ReadOptions, open_table, write_table
from tests.tables.news import TOPICS, VIEWS, topic_of

CLASSES = list(TOPICS)
COMMAND = [
    "label",
    "t.csv",
    *VIEWS,
    "--classes",
    ",".join(CLASSES),
    "--model",
    "m",
    "--budget",
    "12",
]


class Person(io.TextIOBase):
    """Types a script. For each ``.`` it reads the screen, and presses the right key."""

    def __init__(self, script, screen):
        self.script, self.screen = iter(script), screen

    def readline(self):
        key = next(self.script, None)
        if key == "^":
            raise KeyboardInterrupt
        if key == ".":
            key = str(CLASSES.index(topic_of(self.screen.getvalue().rpartition("title:")[2])) + 1)
        return f"{key}\n" if key else ""


def fill_in(path, out=None, answer=None, order=None):
    """Answer a batch as a colleague would, and return its rows."""
    table = open_table(Path(path), ["answer"], ReadOptions())
    rows = [dict(zip(table.names, row.cells, strict=True)) for row in table.rows()]
    for position, row in enumerate(rows):
        row["answer"] = (answer or {}).get(position, topic_of(row["title"]))
    saved = order(rows) if order else rows
    write_table(Path(out or path), list(saved[0]), [list(row.values()) for row in saved])
    return rows


def another(label):
    return CLASSES[CLASSES.index(label) - 1]


def key_of(label):
    return str(CLASSES.index(label) + 1)


def lines_asked(outcome):
    return [int(number) for number in re.findall(r"\| line (\d+)", outcome.err)]
