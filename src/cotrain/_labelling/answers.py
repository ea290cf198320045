"""Which of a journal's answers stand, which rows of a table they are about, and their export."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from cotrain._labelling.copies import digests, digests_of_rows
from cotrain._labelling.journal import Answer, Journal
from cotrain.tables._cells import Cell
from cotrain.tables._formats import write_table
from cotrain.tables._names import name_key, unused_name
from cotrain.tables._sheet import Sheet

EXPORTED_COLUMNS = ("row", "answer")


def standing(journal: Journal, history: Sequence[int]) -> list[Answer]:
    """Return what stands of the answers to one row, which are at the positions `history`.

    An answer at the prompt replaces all before it. One to a batch replaces those that came before
    the batch went out, unless it is a skip, which only says that its author did not know. Any other
    was given in ignorance of the rest, and stands beside them. So the result has one answer for
    each class that is claimed, and more than one is a conflict.
    """
    kept: list[int] = []
    for position in history:
        answer = journal.answers[position]
        if answer.batch and answer.label:
            kept = [p for p in kept if p >= journal.batches[answer.batch - 1].n_earlier]
        kept = [*kept, position] if answer.by else [position]
    answers = [journal.answers[position] for position in kept]
    return list({name_key(a.label): a for a in answers if a.label}.values()) or answers[-1:]


def find_rows(answers: Sequence[Answer], sheet: Sheet) -> list[int | None]:
    """Return for each answer a row with the cells that were shown: its own, or else the first.

    Each is matched on the columns that it was given for. If `sheet` lacks some of those, the
    rest must single out one row.
    """
    by_columns = defaultdict(list)
    for position, answer in enumerate(answers):
        by_columns[tuple(answer.cells)].append(position)
    rows: list[int | None] = [None] * len(answers)
    own_names = {name_key(name): name for name in sheet.cells}
    for shown, positions in by_columns.items():
        columns = [name for name in shown if name_key(name) in own_names]
        if not columns or not len(sheet):
            continue
        held = digests({name: sheet.cells[own_names[name_key(name)]] for name in columns}, columns)
        wanted = digests_of_rows([answers[p].cells for p in positions], columns)
        distinct, first, counts = np.unique(held, return_index=True, return_counts=True)
        at = distinct.searchsorted(wanted).clip(max=len(distinct) - 1)
        is_found = (distinct[at] == wanted) & ((counts[at] == 1) | (len(columns) == len(shown)))
        own = sheet.row_numbers.searchsorted([answers[p].row for p in positions])
        own = own.clip(max=len(sheet) - 1)
        found = np.where(held[own] == wanted, own, first[at])
        for index in np.flatnonzero(is_found):
            rows[positions[index]] = int(found[index])
    return rows


def export_answers(path: Path, journal: Journal, sheet: Sheet | None) -> int:
    """Write the answers as a table, and return how many there are.

    Skips and conflicts are left out. With a `sheet`, each answer comes with its whole row as it
    is now. Without, with the cells as shown.
    """
    histories: dict[Hashable, list[int]] = defaultdict(list)
    for position, answer in enumerate(journal.answers):
        histories[answer.row, *answer.cells.items()].append(position)
    claims = (standing(journal, history) for history in histories.values())
    answers = [first for first, *others in claims if first.label and not others]
    if sheet is None:
        names = list({name_key(name): name for a in answers for name in a.cells}.values())
        rows = [[answer.row, *_shown(answer, names), answer.label] for answer in answers]
    else:
        names = sheet.table.names
        rows = _whole_rows(answers, sheet)
    row_name, answer_name = (unused_name(name, names) for name in EXPORTED_COLUMNS)
    write_table(path, [row_name, *names, answer_name], rows)
    return len(rows)


def _shown(answer: Answer, names: Sequence[str]) -> list[Cell]:
    by_key = {name_key(name): text for name, text in answer.cells.items()}
    return [by_key.get(name_key(name)) for name in names]


def _whole_rows(answers: Sequence[Answer], sheet: Sheet) -> list[list[Cell]]:
    table = sheet.table
    numbers = [
        None if row is None else int(sheet.row_numbers[row]) for row in find_rows(answers, sheet)
    ]
    wanted = set(numbers)
    cells = {row.number: row.cells for row in table.rows() if row.number in wanted}
    return [
        [
            number,
            *(_shown(answer, table.names) if number is None else cells[number]),
            answer.label,
        ]
        for answer, number in zip(answers, numbers, strict=True)
    ]
