"""``cotrain label`` with people as the oracle, at the prompt or through batches."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from cotrain._labelling.batches import export_answers, import_answers, write_batch
from cotrain._labelling.derive import check_model_target, fitted, start_session, write_model
from cotrain._labelling.outputs import BatchOutput, Output, check_target
from cotrain._labelling.record import AnswerRecord, open_record, read_record, record_path
from cotrain._labelling.request import Request
from cotrain._labelling.session import LabelSession
from cotrain.cli._label.questions import LabelQuestions
from cotrain.cli._label.report import Report, describe, suggest_encoder
from cotrain.cli._prompt import open_prompt, unwinding_on_sigterm
from cotrain.cli._table_options import Remarks, remark, working
from cotrain.tables._errors import TableError


@dataclass(frozen=True)
class Plan:
    """What is to be done with the answers in this session."""

    export: Path | None
    rematch: bool
    renames: Sequence[str]
    imports: Sequence[Path]
    questions: Path | None
    batch: int
    recheck: int | None
    by: str
    overwrite: bool


@unwinding_on_sigterm()
def run(request: Request, model: Path, plan: Plan) -> Report:
    """Take in what is given, ask at the prompt or write a batch, and save the model."""
    inputs = [request.table, *plan.imports, *filter(None, [request.examples])]
    for path in model, record_path(model):
        check_target(path, "--model", inputs)
    if not (plan.imports or plan.questions) and str(request.table) == "-":
        raise TableError("your answers come from standard input, so the table must be a file")
    with open_record(record_path(model), request.table) as record:
        return _run(
            request.resumed(record, read_as_before=bool(plan.imports)), model, record, plan, inputs
        )


def export_only(model: Path, export: Path, *, overwrite: bool) -> Report:
    """Export the answers as they were given, whatever has become of their table."""
    if not (path := record_path(model)).is_file():
        raise TableError(f"{path} does not exist; give the --model that you labelled with")
    source = read_record(path).source
    tables = [path.parent / source.table] if source else []
    with open_record(path, tables[0] if tables else None) as record:
        output = Output(
            export, "--export", [path, model, *tables], overwrite=overwrite, record=record
        )
        n_answers, notes = export_answers(output, record, None)
    Remarks(notes).tell()
    report = Report()
    report.add_export(export, n_answers)
    return report


def _run(
    request: Request, model: Path, record: AnswerRecord, plan: Plan, inputs: Sequence[Path]
) -> Report:
    questions, export = _outputs(plan, [record.path, *inputs, model], record)
    if not plan.overwrite:
        check_model_target(model, record)
    report, is_first = Report(), record.source is None
    # An encoder shows a bar of its own.
    with nullcontext() if request.encoder else working(f"Reading {request.table}"):
        session = start_session(request, record, plan.renames, plan.by, rematch=plan.rematch)
    remarks = Remarks(session.rows.sheet.table.notes)
    if plan.imports:
        report.add_import(import_answers(plan.imports, session, request.options))
    remarks.tell()
    if is_first:
        suggest_encoder(session.job)
    suspects = None if plan.recheck is None else session.suspects(plan.recheck)
    if suspects is not None:
        report.add_recheck(list(map(session.rows.number, suspects)))
    if questions:
        with working("Choosing the questions"):
            rows = session.next_batch(plan.batch) if suspects is None else suspects
        if not rows:
            raise TableError("no row is left to ask about; each is answered or in a batch")
        write_batch(questions, session, rows)
        report.add_batch(questions.path, len(rows))
    elif not plan.imports:
        _converse(session, suspects)
    with working("Learning from your answers and the unlabelled rows"):
        session.keep_estimate(session.n_labels, session.learner.estimate_accuracy())
        if session.can_learn:
            if not plan.overwrite:
                check_model_target(model, record)
            write_model(model, fitted(session.job, session.learner, session.ledger), record)
    report.add_session(session)
    report.add_model(model if session.can_learn else None)
    if export:
        n_answers, notes = export_answers(export, record, session.ledger)
        session.rows.sheet.table.notes += notes
        report.add_export(export.path, n_answers)
    remarks.tell()
    if session.can_learn:
        report.add_next_steps(session, model)
    return report


def _outputs(
    plan: Plan, inputs: Sequence[Path], record: AnswerRecord
) -> tuple[Output | None, Output | None]:
    questions = export = None
    if plan.questions:
        questions = BatchOutput(plan.questions, "--questions", inputs, overwrite=plan.overwrite)
        inputs = [*inputs, plan.questions]
    if plan.export:
        export = Output(plan.export, "--export", inputs, overwrite=plan.overwrite, record=record)
    return questions, export


def _converse(session: LabelSession, suspects: Sequence[int] | None) -> None:
    try:
        with open_prompt(session.classes.names) as prompt:
            prompt.say(" | ".join(f"{name}: {value}" for name, value in describe(session.job)))
            LabelQuestions(session, prompt, suspects).run()
    except KeyboardInterrupt:
        remark(f"your answers are in {session.record.path}; the same command resumes")
        raise
