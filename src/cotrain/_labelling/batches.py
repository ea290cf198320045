"""Tables for people with no terminal: questions to fill in, an export, and both read back."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np

from cotrain._data.text import unguarded
from cotrain._labelling.identity import near_copies, texts_of
from cotrain._labelling.labels import read_labels
from cotrain._labelling.ledger import UNNAMED, Ledger, Offer, settled_answers
from cotrain._labelling.outputs import Output
from cotrain._labelling.record import Answer, AnswerRecord
from cotrain._labelling.session import Session
from cotrain.tables._cells import Cell, texts_array
from cotrain.tables._errors import TableError, listing, quoted
from cotrain.tables._formats import ReadOptions, Table, open_table, write_table
from cotrain.tables._names import name_key, unused_name
from cotrain.tables._sheet import Sheet

_ID, _ROW, _ANSWER = _OWN_COLUMNS = ("question_id", "row", "answer")
_SKIP = "skip"
_QUESTION_ID = re.compile(r"q\d+-\d+-[0-9a-f]{6}")
# A workbook's cell holds little more, and nobody reads that far to name a class.
_MOST_CHARACTERS = 30_000
_MOST_PROBLEMS_LISTED = 200


def write_batch(output: Output, session: Session, rows: Sequence[int]) -> None:
    """Write `rows` with an empty column for the answers, and record that they are out."""
    number = len(session.record.batches) + 1
    questions = session.ledger.about(rows, [Answer(0, None, {})] * len(rows))
    lines = [
        [
            _question_id(number, position, question),
            question.row,
            *(text[:_MOST_CHARACTERS] for text in question.cells.values()),
            None,
        ]
        for position, question in enumerate(questions, start=1)
    ]
    names = [_ID, _ROW, *map(_heading, session.rows.shown), _ANSWER]
    choices = session.classes.names + ([] if session.classes.get(_SKIP) else [_SKIP])
    with output.writing() as scratch:
        notes = write_table(output.path, names, lines, {_ANSWER: choices}, into=scratch)
        session.send(rows, questions)  # before the file appears, or it could never be imported
    session.rows.sheet.table.notes += notes


def export_answers(
    output: Output, record: AnswerRecord, ledger: Ledger | None
) -> tuple[int, list[str]]:
    """Write the answers and who gave them as a table, and return their count and any notes.

    Skips and conflicts are left out. With a `ledger`, each answer comes with its whole row as it
    is now. Without, with the cells as shown.
    """
    if ledger is None:
        answers = settled_answers(record, range(len(record.answers)))
        names = list({name_key(name): name for a in answers for name in a.cells}.values())
        lines = [[a.row, *_shown(a, names), a.by, a.label] for a in answers]
    else:
        names = ledger.rows.sheet.table.names
        lines = [[None, *_shown(a, names), a.by, a.label] for a in ledger.lost()]
        lines += _whole_rows(ledger)
    row, by, answer = (unused_name(name, names) for name in (_ROW, "by", _ANSWER))
    with output.writing() as scratch:
        notes = write_table(output.path, [row, *names, by, answer], lines, into=scratch)
    return len(lines), notes


def import_answers(paths: Sequence[Path], session: Session, options: ReadOptions) -> int:
    """Take the new answers of all the files and count them, or take none if one is wrong."""
    problems: list[str] = []
    folders = dict(session.record.settings.get("folders", {}))
    offers: list[Offer] = []
    for path in paths:
        table = open_table(path, [_ID, _ANSWER], options.for_file(path))
        by = session.by or _source(path, session.record, folders)
        try:
            offers += _Reader(table, session, problems).offers(by)
        except TableError as error:
            problems.append(str(error))
        session.rows.sheet.table.notes += table.notes
    if len(problems) == 1:
        raise TableError(problems[0])
    if problems:
        n_more = len(problems) - _MOST_PROBLEMS_LISTED
        listed = enumerate(problems[:_MOST_PROBLEMS_LISTED], start=1)
        raise TableError(
            f"nothing was imported, for {len(problems):,} reasons: "
            + " ".join(f"({number}) {problem}" for number, problem in listed)
            + (f" and {n_more:,} more" if n_more > 0 else "")
        )
    if folders:
        session.record.remember(folders=folders)
    return session.receive(offers)


class _Reader:
    """Reads one file. A bad cell joins the `problems`, so that all are reported at once."""

    def __init__(self, table: Table, session: Session, problems: list[str]) -> None:
        self._table, self._session, self._problems = table, session, problems
        self._keys = set(map(name_key, table.names))

    def offers(self, by: str) -> Iterator[Offer]:
        """Yield what the file says of each row that the table still has."""
        table, classes = self._table, self._session.classes
        sheet, column, about = self._as_batch() if self._is_batch() else self._as_export()
        labels = read_labels(sheet, column, classes.names)
        answered = [(line, text) for line, text in enumerate(labels) if name_key(text)]
        for line, text in answered:
            (row, batch), label = about[line], classes.get(text) or classes.get(unguarded(text))
            if label is None and name_key(text) != _SKIP:
                place = table.place(int(sheet.row_numbers[line]))
                self._problems.append(classes.complaint(text, place))
            elif row is not None:
                yield Offer(row, label, by, batch)
        if not answered:
            table.note(f"{table.title} has no answers in its column {quoted(column)}")
        if n_lost := sum(about[line][0] is None for line, _ in answered):
            table.note(
                f"{n_lost:,} answers in {table.title} are left out, "
                "since the table has no such rows now"
            )

    def _is_batch(self) -> bool:
        """An export has a column of that name too, if its table does."""
        if _ID not in self._keys:
            return False
        if _ID not in map(name_key, self._session.rows.sheet.table.names):
            return True
        ids = Sheet(self._table, [_ID]).cells[_ID]
        return any(_QUESTION_ID.fullmatch(name_key(text)) for text in ids)

    def _as_batch(self) -> tuple[Sheet, str, list[tuple[int | None, int]]]:
        record, sheet = self._session.record, Sheet(self._table, [_ID, _ANSWER])
        sent = {
            _question_id(number, position, question): (question, number)
            for number, batch in enumerate(record.batches, start=1)
            for position, question in enumerate(batch.questions, start=1)
        }
        asked = {n: sent[k] for n, k in enumerate(map(name_key, sheet.cells[_ID])) if k in sent}
        strangers = [line for line in range(len(sheet)) if line not in asked]
        for line in strangers if asked else strangers[:1]:
            self._problems.append(
                f"{sheet.cite(_ID, line)}, which is no question of {record.path}; "
                "restore that cell, or give the --model that the batch was written for"
            )
        questions = [question for question, _ in asked.values()]
        self._check_order(sheet, list(asked), questions)
        rows = dict(zip(asked, self._session.find(questions), strict=True))
        about = [(rows[n], asked[n][1]) if n in asked else (None, 0) for n in range(len(sheet))]
        return sheet, _ANSWER, about

    def _check_order(self, sheet: Sheet, lines: list[int], questions: list[Answer]) -> None:
        """Find a column in which questions stand beside each other's cells."""
        sent = [
            {_ROW: str(q.row), **{_heading(name): text for name, text in q.cells.items()}}
            for q in questions
        ]
        headings = list({heading: None for cells in sent for heading in cells})
        for heading, column in texts_of(sheet, headings).items():
            back = [unguarded(text) for text in column.take(np.array(lines, int)).to_pylist()]
            own = [unguarded(cells.get(heading, "")[:_MOST_CHARACTERS]) for cells in sent]
            expected, found = near_copies({heading: texts_array(own + back)}).reshape(2, -1)
            # One such cell could be a correction, but sorting moves at least two.
            moved = np.flatnonzero((found != expected) & (found < len(own)) & np.array(back, bool))
            if len(moved) > 1:
                self._problems.append(
                    f"{sheet.cite(_ID, lines[moved[0]])} beside the {quoted(heading)} of another "
                    "question, as if only some columns were sorted; undo that, and sort whole rows"
                )
                return

    def _as_export(self) -> tuple[Sheet, str, list[tuple[int | None, int]]]:
        rows, title = self._session.rows, self._table.title
        needed = [name for name in rows.shown if name in rows.sheet.cells]
        if not self._keys >= set(map(name_key, needed)):
            raise TableError(
                f"{title} has no column {quoted(_ID)}, nor all of {listing(needed)}; "
                "--import takes a file from --questions or --export"
            )
        column = self._column_of_answers()
        sheet = Sheet(self._table, needed, [column])
        texts = {name: text.to_pylist() for name, text in texts_of(sheet, rows.shown).items()}
        written = [{name: texts[name][line] for name in texts} for line in range(len(sheet))]
        bare = [{name: unguarded(text) for name, text in cells.items()} for cells in written]
        # Without the ids, the other cells must single out one row.
        gaps = dict.fromkeys([f"\0{name}" for name in rows.shown if name not in texts], "")
        first, second = (
            self._session.find([Answer(0, None, cells | gaps) for cells in some])
            for some in (written, bare)
        )
        found = [other if row is None else row for row, other in zip(first, second, strict=True)]
        self._check_spelling(sheet, found)
        return sheet, column, [(row, 0) for row in found]

    def _check_spelling(self, sheet: Sheet, found: Sequence[int | None]) -> None:
        """Find a line that a spreadsheet has turned into another row, as 3.10 becomes 3.1."""
        rows = self._session.rows
        numbers = texts_of(sheet, [unused_name(_ROW, rows.sheet.table.names)]).values()
        places = {str(number): row for row, number in enumerate(rows.sheet.row_numbers.tolist())}
        for line, number in enumerate(text for column in numbers for text in column.to_pylist()):
            row, named = found[line], places.get(name_key(number))
            if row is None or named is None or rows.firsts[row] == rows.firsts[named]:
                continue
            if rows.loose_values[row] == rows.loose_values[named]:
                self._problems.append(
                    f"{self._table.place(int(sheet.row_numbers[line]))} is numbered {number}, but "
                    f"is spelt as {rows.sheet.table.place(rows.number(row))}; mend one of the two"
                )

    def _column_of_answers(self) -> str:
        """Return the name that an export gives it: numbered, if the table has such a column."""
        rows = self._session.rows
        names = (unused_name(_ANSWER, each) for each in (rows.sheet.table.names, rows.shown))
        candidates = list(names)
        column = next((name for name in candidates if name in self._keys), candidates[-1])
        later = unused_name(_ANSWER, [*rows.sheet.table.names, column])
        if later in self._keys:
            raise TableError(
                f"{self._table.title} has both {quoted(column)} and {quoted(later)}; "
                f"keep only the one with the answers, and call it {quoted(column)}"
            )
        return column


def _source(path: Path, record: AnswerRecord, folders: dict[str, str]) -> str:
    """Return a file's name, or its path if a file of that name came from another folder."""
    folder = record.relative(path.parent)
    return path.name if folders.setdefault(path.name, folder) == folder else f"{folder}/{path.name}"


def _heading(name: str) -> str:
    """Return a batch's name for a column of the table, whose name may be one of the batch's own."""
    return f"{name} (table)" if name_key(name) in _OWN_COLUMNS else name


def _question_id(batch: int, position: int, question: Answer) -> str:
    """Return what no spreadsheet takes for a number or a date, and no other table would have."""
    check = sha256(ascii([question.row, *question.cells.values()]).encode()).hexdigest()
    return f"q{batch}-{position}-{check[:6]}"


def _shown(answer: Answer, names: Sequence[str]) -> list[Cell]:
    by_key = {name_key(name): text for name, text in answer.cells.items()}
    return [by_key.get(name_key(name)) for name in names]


def _whole_rows(ledger: Ledger) -> Iterator[list[Cell]]:
    units = sorted(filter(ledger.labels.get, ledger.labels), key=ledger.first_position)
    rows = {ledger.rows.number(row): row for row in units}
    cells = {n: cells for n, cells in ledger.rows.sheet.table.rows() if n in rows}
    for number, row in rows.items():
        ((label, by),) = ledger.classes_of(ledger.claims(row)).items()
        yield [number, *cells[number], "" if by == UNNAMED else by, label]
