"""A model is derived from its record of answers: made from it, and refitted when it is behind."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cotrain._labelling.classes import Classes, find_classes, known_labels, settle_classes
from cotrain._labelling.examples import encode_examples
from cotrain._labelling.identity import (
    Rows,
    digests,
    fingerprint,
    sketches,
    taken,
    texts_of_answers,
)
from cotrain._labelling.jobs import Job, prepare
from cotrain._labelling.ledger import Ledger, column_offers, column_source, settled_answers
from cotrain._labelling.model import AnsweredRows, TableClassifier, TableModel
from cotrain._labelling.outputs import has_content
from cotrain._labelling.privacy import as_private_as
from cotrain._labelling.record import NO_VALUE, Answer, AnswerRecord, read_record, record_path
from cotrain._labelling.request import Request, groups_in
from cotrain._labelling.session import LabelSession
from cotrain.algorithms._budget.pool import PoolCoTraining
from cotrain.storage._archive import load
from cotrain.tables._errors import TableError
from cotrain.tables._names import name_key


def start_session(
    request: Request, record: AnswerRecord, renames: Sequence[str], by: str, *, rematch: bool
) -> LabelSession:
    """Check the table against the record, and take in the labels and examples that come with it."""
    sheet, examples = request.read(), request.read_examples()
    names = request.classes or find_classes(sheet, request.known_labels, examples)
    job = prepare(request, sheet)
    if examples:
        encode_examples(examples, job.features)  # What cannot be used must not be recorded.
    has_changed = _has_changed(record, job.rows)
    if has_changed and not rematch:
        raise TableError(
            f"{sheet.table.path} has changed since the answers in {record.path} were given, or is "
            "another table; pass --rematch to find their rows again by content, "
            "or choose another --model"
        )
    classes = settle_classes(record, names, renames)
    examples, column = classes.spell(examples), request.known_labels
    known = known_labels(sheet, column, classes) if column else {}
    request.keep_in(record, job.rows)
    if examples and examples != classes.spell(record.examples):
        record.set_examples(examples)
    session = LabelSession(job, record, classes, by)
    _report_matches(session.ledger, has_changed)
    if column:
        session.receive(column_offers(column, known), column_source(column))
    return session


def origin_of(record: AnswerRecord) -> str:
    """Return the mark of a model that learnt from `record`."""
    return f"answers {record.id}"


def check_model_target(path: Path, record: AnswerRecord, other_origin: str = "") -> None:
    """Refuse to replace anything but a model that knows nothing which `record` does not."""
    if not has_content(path):
        return
    model: object = None
    with suppress(ValueError):
        model = load(path)
    if not isinstance(model, TableClassifier) or model.origin not in (
        origin_of(record),
        other_origin,
    ):
        raise TableError(
            f"{path} exists, and was not made from these labels; choose another --model, "
            "or pass --overwrite to replace it"
        )
    if model.origin == origin_of(record):
        _check_not_shorter(record, model, path)


def fitted(job: Job, learner: PoolCoTraining, ledger: Ledger) -> TableModel:
    """Fit to the learner's answers and the unlabelled rows."""
    record = ledger.record
    return TableModel(
        job.features,
        learner.predictor(),
        list(job.sheet.in_views),
        job.request.options.header,
        origin_of(record),
        _known(ledger, {name_key(name): number for number, name in enumerate(learner.classes)}),
        record.n_lessons,
        record.mark,
    )


def write_model(path: Path, model: TableModel, record: AnswerRecord) -> None:
    """Save a model, as privately as its record."""
    with as_private_as(record.path, path):
        model.save(path)


def own_record(path: Path, model: TableClassifier) -> AnswerRecord | None:
    """Return the record that the model at `path` is derived from, if that is at hand."""
    if (record := _record_beside(path)) is None:
        return None
    if model.origin == origin_of(record):
        return record
    if model.origin.startswith("answers") and not has_content(record.path):
        _check_not_shorter(record, model, path)
    return None


def current_model(
    path: Path, table: Path, encoder: str | None, note: Callable[[str], None]
) -> TableClassifier:
    """Open a model of ``cotrain label``, and refit it first if it is behind its answers.

    A refit needs the table that was labelled, which may be `table`. `encoder` is where the model's
    encoder is now.
    """
    model = None
    if path.exists() or (record := _record_beside(path)) is None:
        model = _load_model(path, encoder)
        if (record := own_record(path, model)) is None:
            return model
        if not _is_behind(model, path, record):
            if model.known.is_exact:
                return model
            from cotrain._old_formats.table_models import with_exact_rows

            return with_exact_rows(model, _with_answers_of(record, model).known)
    if (session := _session_again(record, table, encoder)) is not None:
        refitted = fitted(session.job, session.learner, session.ledger)
        try:
            write_model(path, refitted, record)
        except OSError as error:
            note(f"{path} was refitted to its latest answers, but not saved ({error.strerror})")
        return refitted
    cure = "run cotrain label on the table, with --rematch if it has changed, and quit with q"
    if model is None:
        raise TableError(f"{path} has answers but was never saved; {cure}")
    note(f"{path} is older than its answers, and its table is not at hand for a refit; {cure}")
    return _with_answers_of(record, model)  # No row may get an answer that was corrected since.


def _with_answers_of(record: AnswerRecord, model: TableClassifier) -> TableClassifier:
    """Return the model with the record's answers in place of those that it lists."""
    if not isinstance(model, TableModel):
        return model
    answers = settled_answers(record, range(len(record.answers)))
    numbers = {name_key(record.present_name(name)): n for n, name in enumerate(model.classes)}
    return replace(model, known=_known_elsewhere(model.known.columns, answers, numbers))


def _record_beside(model: Path) -> AnswerRecord | None:
    path = record_path(model)
    return read_record(path) if path.is_file() and os.access(path, os.R_OK) else None


def _load_model(path: Path, encoder: str | None) -> TableClassifier:
    model: object = load(path)
    if not isinstance(model, TableClassifier):
        raise TableError(
            f"{path} is a {type(model).__name__}, which knows nothing of columns; "
            "expected a model from cotrain label"
        )
    if encoder is not None:
        if not (isinstance(model, TableModel) and model.encoder_name):
            raise TableError(f"{path} was made without an encoder; leave out --encoder")
        model.features.use_encoder(encoder)
    return model


def _check_not_shorter(record: AnswerRecord, model: TableClassifier, path: Path) -> None:
    if record.n_lessons < model.n_lessons:
        raise TableError(
            f"{record.path} lacks answers that {path} was made from; put the whole file back, "
            f"or delete {path} to go on with the answers that are left"
        )


def _is_behind(model: TableClassifier, path: Path, record: AnswerRecord) -> bool:
    _check_not_shorter(record, model, path)
    if model.mark is not None:
        return model.mark != record.mark
    from cotrain._old_formats.answers import was_cut_short

    n_answered = len(settled_answers(record, range(len(record.answers))))
    has_new_answers = any(answer.value is not None for answer in record.answers)
    return has_new_answers or was_cut_short(path, model.n_lessons, record.path, n_answered)


def _session_again(record: AnswerRecord, table: Path, encoder: str | None) -> LabelSession | None:
    """Set up the last session of ``cotrain label``, if its table is there and it can learn."""
    if record.source is None or not groups_in(record):
        return None
    for path in dict.fromkeys([record.path.parent / record.source.table, table]):
        request = Request(path, encoder=encoder).resumed(record, read_as_before=True)
        request = replace(request, seed=record.settings.get("seed", 0))
        try:
            sheet = request.read() if path.is_file() else None
        except TableError:
            continue
        if sheet is None or not _is_the_table(record, Rows(sheet, kinds=request.kinds)):
            continue
        classes = Classes(request.classes, record.present_name)
        session = LabelSession(prepare(request, sheet), record, classes)
        return session if session.can_learn else None
    return None


def _is_the_table(record: AnswerRecord, rows: Rows) -> bool:
    if record.source and record.source.fingerprint == rows.fingerprint:
        return True
    answers = [answer for answer in record.answers if not answer.review]
    return bool(answers) and bool((rows.find(answers).rows >= 0).all())


def _has_changed(record: AnswerRecord, rows: Rows) -> bool:
    before = [name for group in groups_in(record) for name in group]
    if not before or not record.source:
        return False
    if set(map(name_key, before + record.settings.get("ids", []))) == set(
        map(name_key, rows.shown)
    ):
        if record.source.fingerprint == rows.fingerprint:
            return False
        if record.answers and all(answer.value is not None for answer in record.answers):
            return True
        from cotrain._old_formats.merged_cells import as_read_then

        return record.source.fingerprint != fingerprint(as_read_then(rows.sheet))
    # Digests of different columns cannot be compared.
    return bool((rows.find([a for a in record.answers if not a.review]).rows < 0).any())


def _report_matches(ledger: Ledger, has_changed: bool) -> None:
    note = ledger.rows.sheet.table.note
    if has_changed:
        n_exact = sum(row >= 0 for row in ledger.places) - ledger.n_by_value
        note(f"{n_exact:,} answers were found again exactly, and {ledger.n_by_value:,} by value")
    if n_lost := sum(not answer.review for answer in ledger.lost()):
        note(
            f"the rows of {n_lost:,} of your answers were edited or removed; "
            "those answers are kept and exported, but not learnt from"
        )


def _known(ledger: Ledger, numbers: Mapping[str, int]) -> AnsweredRows:
    rows, labels = ledger.rows, np.full(len(ledger.rows), -1)
    by_name = {name: numbers[name_key(name)] for name in set(ledger.labels.values()) if name}
    labels[list(ledger.labels)] = [by_name.get(name or "", -1) for name in ledger.labels.values()]
    labels = labels[ledger.units]
    places = np.flatnonzero(labels >= 0)
    is_split = np.isin(rows.firsts[places], rows.firsts[labels != labels[rows.firsts]])
    others = _known_elsewhere(rows.shown, ledger.lost(), numbers)
    return AnsweredRows(
        rows.shown,
        rows.kinds,
        rows.conventions,
        np.append(labels[places], others.labels),
        np.append(rows.digests[places], others.digests),
        np.append(sketches(taken(rows.texts, places)), others.sketches),
        np.append(rows.values[places], others.values),
        np.append(places, others.places),
        np.append(~is_split, others.is_shared),
    )


def _known_elsewhere(
    columns: Sequence[str], answers: Sequence[Answer], numbers: Mapping[str, int]
) -> AnsweredRows:
    """Know some answers by their cells alone. One that equal rows do not share cannot be placed."""
    usable = [
        answer
        for answer in answers
        if answer.copy is None
        and answer.cells.keys() == set(columns)
        and name_key(answer.label or "") in numbers
    ]
    texts, n = texts_of_answers(usable, columns), len(usable)
    labels = np.array([numbers[name_key(answer.label or "")] for answer in usable], np.int64)
    nowhere = np.full(n, NO_VALUE), np.full(n, -1), np.ones(n, bool)
    return AnsweredRows(list(columns), {}, {}, labels, digests(texts), sketches(texts), *nowhere)
