"""``cotrain label`` with people as the oracle, at the prompt or through batches."""

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

from cotrain._labelling import outputs
from cotrain._labelling.answers import EXPORTED_COLUMNS, export_answers
from cotrain._labelling.batches import BATCH_ID, import_answers, write_batch
from cotrain._labelling.journal import journal_path, open_journal
from cotrain._labelling.request import Request
from cotrain._labelling.sitting import Sitting
from cotrain._labelling.start import open_sitting
from cotrain.cli._label.conversation import Conversation
from cotrain.cli._label.report import Report, describe, suggest_encoder, tell_notes
from cotrain.cli._prompt import open_prompt, unwinding_on_sigterm
from cotrain.cli._table_options import remark, working
from cotrain.tables._errors import TableError
from cotrain.tables._formats import format_of


@dataclass(frozen=True)
class Plan:
    """What is to be done with the answers in this sitting."""

    export: Path | None
    rematch: bool
    renames: Sequence[str]
    imports: Sequence[Path]
    questions: Path | None
    batch: int
    recheck: int | None


@unwinding_on_sigterm()
def run(request: Request, model: Path, plan: Plan) -> Report:
    """Take in what is given, ask at the prompt or write a batch, and save the model."""
    answers = journal_path(model)
    _check_outputs(plan, model, [request.table, *plan.imports, *filter(None, [request.examples])])
    is_at_prompt = not (plan.imports or plan.questions)
    if is_at_prompt and str(request.table) == "-":
        raise TableError("your answers come from standard input, so the table must be a file")
    if is_first := not answers.exists():
        outputs.check_model_target(model, origin=None)
    else:
        with open_journal(answers) as journal:
            request = request.resumed(journal, read_as_before=bool(plan.imports))

    report = Report()
    with ExitStack() as stack:
        # An encoder shows a bar of its own.
        with nullcontext() if request.encoder else working(f"Reading {request.table}"):
            opening = open_sitting(request, model, plan.renames, rematch=plan.rematch)
            sitting = stack.enter_context(opening)
        job, origin = sitting.job, outputs.origin_of(sitting.journal)
        if plan.imports:
            report.add_import(import_answers(plan.imports, sitting, request.options))
        tell_notes(job)
        if is_first:
            suggest_encoder(job)
        suspects = None if plan.recheck is None else sitting.suspects(plan.recheck)
        if suspects is not None:
            report.add_recheck([sitting.number(row) for row in suspects])
        if plan.questions:
            rows = _batch(sitting, plan.batch) if suspects is None else suspects
            if not rows:
                raise TableError("no row is left to ask about; each is answered or in a batch")
            write_batch(plan.questions, sitting, rows)
            report.add_batch(plan.questions, len(rows))
        elif is_at_prompt:
            _converse(sitting, suspects)
        can_learn = bool(sitting.n_labels or sitting.journal.examples)
        with working("Learning from your answers and the unlabelled rows"):
            sitting.keep_estimate(sitting.n_labels, sitting.learner.estimate_accuracy())
            if can_learn:
                outputs.check_model_target(model, origin)
                job.model(sitting.learner, origin).save(model)
        report.add_sitting(sitting)
        report.add_model(model if can_learn else None)
        if plan.export:
            report.add_export(plan.export, export_answers(plan.export, sitting.journal, job.sheet))
        if can_learn:
            report.add_next_steps(sitting, model)
    return report


def export_only(model: Path, export: Path) -> Report:
    """Export the answers as they were given, whatever has become of their table."""
    if not (answers := journal_path(model)).is_file():
        raise TableError(f"{answers} does not exist; give the --model that you labelled with")
    report = Report()
    with open_journal(answers) as journal:
        tables = [Path(journal.source.table)] if journal.source else []
        _check_export(export, [*tables, model, answers])
        report.add_export(export, export_answers(export, journal, None))
    return report


def _check_outputs(plan: Plan, model: Path, inputs: Sequence[Path]) -> None:
    outputs.check_target(model, "--model", inputs)
    inputs = [*inputs, model, journal_path(model)]
    if plan.export:
        _check_export(plan.export, [*inputs, *filter(None, [plan.questions])])
    if plan.questions:
        outputs.check_target(plan.questions, "--questions", inputs)
        format_of(plan.questions)
        if outputs.has_content(plan.questions):
            raise TableError(
                f"{plan.questions} exists, and may hold answers; give each batch a name of its own"
            )


def _check_export(export: Path, inputs: Sequence[Path]) -> None:
    outputs.check_target(export, "--export", inputs)
    outputs.check_table_target(export, "--export", EXPORTED_COLUMNS, unless_first=BATCH_ID)


def _batch(sitting: Sitting, size: int) -> list[int]:
    again = sorted(sitting.conflicts.keys() - sitting.out)[:size]
    with working("Choosing the questions"):
        return again + (sitting.choose(size - len(again)) if len(again) < size else [])


def _converse(sitting: Sitting, suspects: Sequence[int] | None) -> None:
    try:
        with open_prompt(sitting.classes.names) as prompt:
            prompt.say(" | ".join(f"{name}: {value}" for name, value in describe(sitting.job)))
            Conversation(sitting, prompt, suspects).run()
    except KeyboardInterrupt:
        answers = sitting.journal.path
        remark(f"your answers are in {answers}; the same command resumes, and q saves a model")
        raise
