"""Questions as a table for someone with no terminal, and their answers read back."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from cotrain._data.text import unguarded
from cotrain._labelling.copies import digests
from cotrain._labelling.journal import Answer
from cotrain._labelling.sitting import Sitting
from cotrain.tables._errors import TableError, listing, quoted
from cotrain.tables._formats import ReadOptions, open_table, write_table
from cotrain.tables._names import name_key
from cotrain.tables._sheet import Sheet

BATCH_ID, _ROW, _ANSWER = _OWN_COLUMNS = ("question_id", "row", "answer")
_SKIP = "skip"
# A workbook's cell holds little more, and nobody reads that far to name a class.
_MOST_CHARACTERS = 30_000


def write_batch(path: Path, sitting: Sitting, rows: Sequence[int]) -> None:
    """Write `rows` with an empty column for the answers, and record that they are out."""
    number = len(sitting.journal.batches) + 1
    lines = [
        [
            _question_id(number, position, sitting.question(row)),
            sitting.number(row),
            *(text[:_MOST_CHARACTERS] for text in sitting.shown(row).values()),
            None,
        ]
        for position, row in enumerate(rows, start=1)
    ]
    choices = sitting.classes.names + ([] if sitting.classes.get(_SKIP) else [_SKIP])
    notes = write_table(
        path, [BATCH_ID, _ROW, *_headings(sitting), _ANSWER], lines, choices={_ANSWER: choices}
    )
    sitting.job.sheet.table.notes += notes
    try:
        sitting.send(rows)
    except TableError:
        path.unlink()  # Its answers could never be imported.
        raise


def import_answers(paths: Sequence[Path], sitting: Sitting, options: ReadOptions) -> int:
    """Take the new answers of all the files and count them, or take none if one is wrong."""
    return sitting.receive([offer for path in paths for offer in _read(path, sitting, options)])


def _headings(sitting: Sitting) -> dict[str, str]:
    """Map the batch's name for each column to the table's, which may be one of the batch's own."""
    return {
        f"{name} (table)" if name_key(name) in _OWN_COLUMNS else name: name
        for name in sitting.job.sheet.in_views
    }


def _question_id(batch: int, position: int, question: Answer) -> str:
    """Return what no spreadsheet takes for a number or a date, and no other table would have."""
    check = sha256(ascii([question.row, *question.cells.values()]).encode()).hexdigest()
    return f"q{batch}-{position}-{check[:6]}"


def _read(
    path: Path, sitting: Sitting, options: ReadOptions
) -> Iterator[tuple[int, str | None, str, int]]:
    table = open_table(path, [BATCH_ID, _ANSWER], options.for_file(path))
    keys, headings = set(map(name_key, table.names)), _headings(sitting)
    columns, classes = sitting.job.sheet.in_views, sitting.classes.names
    if BATCH_ID in keys:
        has_cells = keys >= set(map(name_key, headings))
        sheet = Sheet(table, [BATCH_ID, _ANSWER], list(headings) if has_cells else [])
        labels, about = sheet.labels(_ANSWER, classes), _rows_by_id(sheet, sitting)
        if has_cells:
            _check_order(sheet, sitting, [row for row, _ in about])
    elif keys >= set(map(name_key, columns)):
        # An export numbers its column if the table has one of that name.
        name = table.names[-1] if name_key(table.names[-1]).startswith("answer_") else _ANSWER
        sheet = Sheet(table, columns, [name])
        labels, about = (
            sheet.labels(name, classes),
            [(row, 0) for row in _rows_by_cells(sheet, sitting)],
        )
    else:
        raise TableError(
            f"{path} has no column {quoted(BATCH_ID)}, nor all of {listing(columns)}; "
            "--import takes a file from --questions or --export"
        )
    answered = [(line, text) for line, text in enumerate(labels) if name_key(text)]
    for line, text in answered:
        row, batch = about[line]
        is_skip = name_key(text) == _SKIP and not sitting.classes.get(text)
        place = table.place(int(sheet.row_numbers[line]))
        name = sitting.classes.get(text) or unguarded(text)
        label = None if is_skip else sitting.classes.named(name, place)
        if row is not None:
            yield row, label, path.name, batch
    note = sitting.job.sheet.table.note
    if not answered:
        note(f"{path} has no answers in its column {quoted(_ANSWER)}")
    if n_lost := sum(about[line][0] is None for line, _ in answered):
        note(f"{n_lost:,} answers in {path} are left out, since the table has no such rows now")


def _rows_by_cells(sheet: Sheet, sitting: Sitting) -> list[int | None]:
    """Return for each line of an export its row, also where a ``'`` was put before a cell."""
    written = [sheet.shown(line) for line in range(len(sheet))]
    bare = [{name: unguarded(text) for name, text in cells.items()} for cells in written]
    rows = sitting.find([Answer(0, None, cells) for cells in written + bare])
    pairs = zip(rows[: len(sheet)], rows[len(sheet) :], strict=True)
    return [other if row is None else row for row, other in pairs]


def _rows_by_id(sheet: Sheet, sitting: Sitting) -> list[tuple[int | None, int]]:
    """Return for each line the row that it asks about, and the number of its batch."""
    sent = {
        _question_id(number, position, question): (question, number)
        for number, batch in enumerate(sitting.journal.batches, start=1)
        for position, question in enumerate(batch.questions, start=1)
    }
    asked = []
    for line, text in enumerate(sheet.cells[BATCH_ID]):
        if name_key(text) not in sent:
            raise TableError(
                f"{sheet.cite(BATCH_ID, line)}, which is no question of {sitting.journal.path}; "
                "restore that cell, or give the --model that the batch was written for"
            )
        asked.append(sent[name_key(text)])
    rows = sitting.find([question for question, _ in asked])
    return [(row, number) for row, (_, number) in zip(rows, asked, strict=True)]


def _check_order(sheet: Sheet, sitting: Sitting, rows: Sequence[int | None]) -> None:
    """Refuse a sheet in which a question's id stands beside another question's cells."""
    job = sitting.job
    cells = {name: sheet.cells[heading] for heading, name in _headings(sitting).items()}
    own = [None if row is None else int(job.digests[job.rows[row]]) for row in rows]
    of_any = set(own)
    for line, digest in enumerate(digests(cells, list(cells)).tolist()):
        if own[line] not in (None, digest) and digest in of_any:
            raise TableError(
                f"{sheet.cite(BATCH_ID, line)} beside the cells of another question, as if only "
                "some columns were sorted; undo that, and sort whole rows"
            )
