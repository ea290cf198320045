"""Running a review with a column or with people as its oracle, and reporting how it ended."""

import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cotrain._labelling.batches import import_answers, write_batch
from cotrain._labelling.derive import current_model, own_record
from cotrain._labelling.drafts import DraftSource
from cotrain._labelling.model import TableClassifier
from cotrain._labelling.outputs import BatchOutput
from cotrain._labelling.record import open_record, record_path
from cotrain._labelling.review import ReviewPlan, ReviewSession, open_review
from cotrain.cli._output import print_facts, print_json
from cotrain.cli._prompt import open_prompt, unwinding_on_sigterm
from cotrain.cli._review.questions import ReviewQuestions
from cotrain.cli._table_options import Remarks, working
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions

_FIGURES = ("done", "n_rows", "n_labels", "n_known", "n_earlier", "n_skipped", "max_wrong")
_TERMS = ("epsilon", "delta", "attempt", "find", "recall", "n_found", "guarantee", "cause")


@dataclass(frozen=True)
class Asking:
    """How people are asked in this session."""

    options: ReadOptions
    imports: Sequence[Path]
    questions: BatchOutput | None
    batch: int
    edits: Sequence[int]
    show_draft: bool
    as_json: bool


def has_own_record(path: Path, model: TableClassifier, note: Callable[[str], None]) -> bool:
    """Tell whether a review's answers can go to the model's record."""
    if own_record(path, model) and os.access(record_path(path), os.W_OK):
        return True
    note(f"{record_path(path)} is missing or read-only, so this review does not change {path}")
    return False


@unwinding_on_sigterm()
def run(
    source: DraftSource, plan: ReviewPlan, asking: Asking, model: Path | None, encoder: str | None
) -> None:
    """Take one session's answers, and write the table. They also train the `model`, if any."""
    table, figures = source.rows.sheet.table, dict[str, Any]()
    remarks, edits = Remarks(table.notes), list(map(source.rows.numbered, asking.edits))
    if not (plan.column or source.rows.shown):
        raise TableError(f"{table.path} has no column to show you but the drafts")
    if None in edits:
        number = asking.edits[edits.index(None)]
        raise TableError(f"--edit takes a row's number as the prompt shows it, got {number}")
    with open_record(record_path(model or plan.out), table.path) as record:
        session = open_review(source, record, plan)
        if asking.imports:
            figures["n_imported"] = import_answers(asking.imports, session, asking.options)
        if session.n_disputed and not plan.column:
            table.note(
                f"{session.n_disputed:,} of the rows have a label that was changed outside this "
                "review, or answers that differ; the review asks about them before it can end"
            )
        remarks.tell()
        try:
            figures |= _ask(session, plan, asking)
        except KeyboardInterrupt:
            if not plan.column:
                _report(session, _write(session), figures, remarks, asking.as_json)
            raise
        n_changed = _write(session)
    if model:
        with working("Learning from your answers and the unlabelled rows"):
            current_model(model, table.path, encoder, table.note)
    _report(session, n_changed, figures, remarks, asking.as_json)


def _ask(session: ReviewSession, plan: ReviewPlan, asking: Asking) -> dict[str, Any]:
    edits = [row for row in map(session.numbered, asking.edits) if row is not None]
    if plan.column:
        with working("Reviewing"):
            session.consult(plan.column)
    elif asking.questions:
        if rows := sorted({*edits, *session.next_batch(asking.batch)}):
            write_batch(asking.questions, session, rows)
        return {"questions": str(asking.questions.path) if rows else None, "n_questions": len(rows)}
    elif not asking.imports:
        with open_prompt(session.classes.names) as prompt:
            questions = ReviewQuestions(session, prompt, show_draft=asking.show_draft)
            questions.introduce()
            questions.run(edits)
    return {}


def _write(session: ReviewSession) -> int:
    """Write the table, and count the drafts that were changed."""
    with working(f"Writing {session.output.path}"):
        labels = session.finish()
    return int(np.count_nonzero((labels >= 0) & (labels != session.rule.queue.draft)))


def _report(
    session: ReviewSession, n_changed: int, more: dict[str, Any], remarks: Remarks, as_json: bool
) -> None:
    remarks.tell()
    result, rule, out = session.result, session.rule, session.output.path
    n_copies = result.n_rows - rule.n_open - result.n_skipped - result.n_labels
    n_out, n_expected = len(session.out), session.n_expected
    if as_json:
        figures = {name: getattr(result, name) for name in (*_FIGURES, *_TERMS)}
        figures |= {"n_drafts": rule.n_open, "n_changed": n_changed, "n_expected": n_expected}
        figures |= {"by_class": [share._asdict() for share in result.by_class], "n_out": n_out}
        print_json(figures | more | {"out": str(out), "notes": session.rows.sheet.table.notes})
        return
    others = {"copies": n_copies, "skipped": result.n_skipped}
    answered = [f"{result.n_labels:,} row{'s' * (result.n_labels != 1)}"]
    answered += [f"{n:,} {name}" for name, n in others.items() if n]
    earlier = f" ({result.n_earlier:,} labelled before this review)" if result.n_earlier else ""
    facts = [
        ("Answered", ", ".join(answered)),
        ("Drafts", f"{n_changed:,} changed, {rule.n_open:,} kept unseen{earlier}"),
    ]
    if "n_imported" in more:
        facts.append(("Imported", f"{more['n_imported']:,} new answers"))
    if more.get("questions"):
        how = "fill in the column 'answer', and read it back with --import"
        facts.append(("Questions", f"{more['n_questions']:,} in {more['questions']}; {how}"))
    if not result.done:
        facts += [("Waiting", f"{n_out:,} questions are out in batches")] if n_out else []
        facts.append(("To go", f"about {n_expected:,} answers"))
    facts += [("" if at else "Classes", line) for at, line in enumerate(result.class_lines)]
    print_facts([*facts, ("Written", out)])
    unfinished = "The review is not finished, so nothing is guaranteed."
    verdict = result.guarantee or f"{unfinished} {result.cause or ''} The same command resumes."
    print(f"\n{textwrap.fill(' '.join(verdict.split()), 79)}")
