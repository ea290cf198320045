"""A review that release 0.2 paused: its answers in OUT.answers, and the rest in OUT.review."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cotrain._data.text import unguarded
from cotrain._labelling.identity import Rows, near_copies, texts_of
from cotrain._labelling.record import Answer, AnswerRecord, Attempt, read_record, record_path
from cotrain._old_formats.merged_cells import unmerged
from cotrain.algorithms._finish import Review
from cotrain.algorithms._finish.rule import StoppingRule, Terms
from cotrain.storage import stored
from cotrain.storage._archive import write
from cotrain.tables._cells import text_of
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions, open_table


@stored("SavedReview", annotated=True)
@dataclass
class SavedReview:
    """A review that has taken the first `n_answers` of its file. `origin` is that file's id and the
    table's fingerprint. `rule` is the review's own, made to check the labels that it trusted.
    """

    review: Review
    seed: int
    origin: tuple[str, str]
    n_answers: int
    rule: StoppingRule

    def save(self, path: Path) -> None:
        write(self, path)


def adopt(out: Path, saved: SavedReview | None, record: AnswerRecord) -> int:
    """Enter the review behind `out` in `record`, and return its number there, or else 0."""
    name = record.relative(out)
    if numbers := [n for n, each in enumerate(record.attempts, start=1) if each.out == name]:
        return numbers[0]
    answers = _answers(out)
    if saved and saved.n_answers > len(answers):
        raise TableError(
            f"{record_path(out)} lacks answers that this review was made from; "
            "put that file back, or choose another --out"
        )
    if not (answers or saved):
        return 0
    terms = asdict(saved.rule.terms if saved else Terms()) | {"find": None}
    own = [replace(a, label=a.label and record.present_name(a.label)) for a in answers]
    record.add_attempt(Attempt(name, terms, len(record.attempts) + 1), own)
    return len(record.attempts)


def wrote(out: Path, saved: SavedReview, rows: Rows) -> bool:
    """Tell whether `out` holds just what this review would have written, which kept no digest."""
    sheet, answers = rows.sheet, _answers(out)
    near = near_copies(texts_of(sheet, list(answers[0].cells)) if answers else rows.texts)
    pairs = zip(rows.find(answers).rows.tolist(), answers, strict=True)
    latest = {int(near[row]): answer.label for row, answer in pairs if row >= 0}
    allowed: list[set[str]] = [{""}] * sheet.n_table_rows
    for row, label in enumerate(saved.review.labels.tolist()):
        allowed[sheet.places[row]] = {label or "", latest.get(int(near[row]), label) or ""}
    with suppress(TableError, ValueError):
        written = open_table(out, [], ReadOptions(header=sheet.table.options.header))
        if written.names[:-2] != sheet.table.names and sheet.table.options.header:
            return False
        copied = list(written.rows())[len(written) - sheet.n_table_rows :]
        return all(
            [unguarded(text_of(cell)) for cell in new.cells[:-2]]
            == [unguarded(text_of(cell)) for cell in old.cells]
            and unguarded(text_of(new.cells[-2])) in labels
            for old, new, labels in zip(unmerged(sheet).table.rows(), copied, allowed, strict=True)
        )
    return False


def _answers(out: Path) -> list[Answer]:
    if not (path := record_path(out)).is_file():
        return []
    return [a for a in read_record(path).answers if a.value is None and not a.review]
