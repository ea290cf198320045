"""A review across sessions.

Its state is derived. OUT.review holds what was frozen when it began, the drafts and the draw, and
how far its queue has got. Its answers are in the record, and each session sets the rule against
them anew, so it goes on as the same run wherever the last was killed.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cotrain._data.labels import MISSING
from cotrain._data.types import Integers
from cotrain._labelling.classes import Classes, LabelColumn, checked_classes, distinct
from cotrain._labelling.drafts import DraftSource
from cotrain._labelling.identity import Rows, fingerprint, near_copies, summary
from cotrain._labelling.ledger import Ledger, column_source
from cotrain._labelling.outputs import Output, check_target, has_content
from cotrain._labelling.privacy import as_private_as
from cotrain._labelling.record import AnswerRecord, Attempt, record_path
from cotrain._labelling.session import Session
from cotrain.algorithms._finish.forecast import remaining_answers
from cotrain.algorithms._finish.queue import Queue
from cotrain.algorithms._finish.result import ReviewResult, figures
from cotrain.algorithms._finish.rule import StoppingRule, Terms
from cotrain.protocol._pool import SKIPPED
from cotrain.storage import _archive as storage
from cotrain.storage import stored
from cotrain.tables._cells import texts_array
from cotrain.tables._errors import TableError, listing
from cotrain.tables._formats import write_chunks
from cotrain.tables._names import name_key, unused_name

_ADDED_COLUMNS = ("final_label", "source")
_SOURCES = ("answer", "skipped", "draft")
_USUAL_RECALL = 0.95


@stored("PausedReview", annotated=True)
@dataclass
class PausedReview:
    """Attempt `number` of the record `origin`, which had `n_lessons` when this was saved.

    `witness` has digests of its table, as it was read and by value.
    """

    rule: StoppingRule
    classes: list[str]
    origin: str
    number: int
    n_lessons: int
    witness: list[str]

    def save(self, path: Path) -> None:
        storage.write(self, path)


@dataclass(frozen=True)
class ReviewPlan:
    """What the command line says of a review. `terms` has those that were named, `find` included.

    `column` is the oracle, or None for people. `inputs` are the other files, the table first.
    """

    out: Path
    inputs: Sequence[Path]
    terms: Mapping[str, Any]
    column: str | None = None
    by: str = ""
    restart: bool = False
    overwrite: bool = False

    @property
    def path(self) -> Path:
        """Where the review is kept."""
        return self.out.with_name(self.out.name + ".review")


def open_review(source: DraftSource, record: AnswerRecord, plan: ReviewPlan) -> "ReviewSession":
    """Go on with the review behind the plan's output, or begin an attempt."""
    check_target(plan.path, "--out", plan.inputs)
    saved, is_old_output = _load(source.rows, record, plan)
    overwrite = plan.overwrite or is_old_output
    output = Output(plan.out, "--out", plan.inputs, overwrite=overwrite, record=record)
    name = record.relative(plan.out)
    number = max((n for n, a in enumerate(record.attempts, start=1) if a.out == name), default=0)
    if saved and saved.origin == record.id and saved.number <= len(record.attempts):
        number = saved.number
    last = record.attempts[number - 1] if number else None
    terms = _terms(plan, last)
    obstacle = _obstacle(saved, last, terms, source.rows, record, plan)
    has_begun = last is not None and _has_begun(record, last)
    can_resume = has_begun and not (obstacle or plan.restart)
    if saved and can_resume and not (plan.column and _has_other_drafts(source, saved)):
        return _resume(source, record, plan, output, saved)
    if (
        (has_begun or (saved and saved.n_lessons))
        and obstacle
        and not (plan.restart or plan.column)
    ):
        raise TableError(
            f"{obstacle}, or pass --restart to draw new checks. That keeps your answers, "
            "but needs more checks, since all attempts share the risk"
        )
    goes_on = last is not None and not (last.is_done or plan.column)
    series = last.series if last and goes_on else len(record.attempts) + 1
    return _begin(source, record, plan, output, Attempt(name, terms, series))


class ReviewSession(Session):
    """Keeps a review's rule in step with a record. It trusts only the answers given in the review.

    A label from anywhere else is a draft. If one comes after the draw and changes a row, the
    review asks about that row before it stops.
    """

    def __init__(
        self,
        ledger: Ledger,
        classes: Classes,
        stated: Integers,
        state: PausedReview,
        plan: ReviewPlan,
        output: Output,
    ) -> None:
        super().__init__(ledger, classes, plan.by, state.number)
        self.rule, self.output, self._state, self._plan = state.rule, output, state, plan
        self._stated = stated
        self.labels: dict[int, str | None] = {}
        self._newer: dict[int, int] = {}  # the labels from elsewhere that the review must confirm
        self._by_unit = np.argsort(ledger.units, kind="stable")
        self._unit_starts = ledger.units[self._by_unit].searchsorted(np.arange(len(stated) + 1))
        is_mended = (stated != MISSING) & (stated != self.rule.queue.draft)
        others = np.unique(ledger.units[is_mended | (self.rule.answers != MISSING)]).tolist()
        answered = dict.fromkeys(ledger.answered)
        self._follow([*(row for row in others if row not in answered), *answered])

    @property
    def n_labels(self) -> int:
        """How many rows have been given a class in this review, their copies aside."""
        return sum(map(bool, self.labels.values()))

    @property
    def n_disputed(self) -> int:
        """How many rows have been changed elsewhere, and wait to be confirmed."""
        return len(self._newer)

    @property
    def n_expected(self) -> int:
        """A forecast of the answers that are still needed. Equal rows take one."""
        is_open = self.rule.answers == MISSING
        n_units = len(np.unique(self.ledger.units[is_open]))
        return min(remaining_answers(self.rule), max(n_units, len(self.skips_to_retry())))

    @property
    def result(self) -> ReviewResult:
        """The state of the review now."""
        return ReviewResult(
            n_labels=self.n_labels, n_draws=0, history=(), **figures(self.rule, self.classes.names)
        )

    def draft(self, row: int) -> str | None:
        """Return the label that a row has until it is answered."""
        number = self._newer.get(row, self.rule.queue.draft[row])
        return None if number == MISSING else self.classes.names[number]

    def next_row(self) -> int | None:
        """Return the row to ask about at the prompt, which does not wait for a batch."""
        return next(iter(self.rule.next_rows(1, firsts=self.ledger.units)), None)

    def next_batch(self, n_rows: int) -> list[int]:
        out = self.out
        again = [row for row in self.skips_to_retry() if row not in out][:n_rows]
        return sorted(again + self.rule.next_rows(n_rows - len(again), out, self.ledger.units))

    def skips_to_retry(self) -> list[int]:
        """Return the skipped rows, if there are too many for the review to end."""
        is_stuck = self.rule.allowance < 0
        return [row for row, label in self.labels.items() if label is None] if is_stuck else []

    @property
    def out(self) -> set[int]:
        """The rows in batches of which nothing has come back. A blank is asked about again."""
        back = {answer.batch for answer in self.record.answers}
        return {row for row in super().out if self._batch_of[row] not in back}

    def consult(self, name: str) -> None:
        """Read from a column the labels that are asked for, each for its own row alone."""
        rule, column = self.rule, LabelColumn(self.rows.sheet, name, self.classes.names)
        read: dict[int, str | None] = {}

        def ask(row: int) -> None:
            label = column[row] if column.has_label[row] else None
            if (answer := self._number(label)) != rule.answers[row]:
                read[row] = label
                rule.record(row, answer)

        for row in np.flatnonzero(rule.answers != MISSING).tolist():
            ask(row)  # The cell may have been mended.
        while (rule.allowance >= 0 or rule.terms.recall) and (rows := rule.next_rows(1)):
            ask(rows[0])
        self.ledger.add_apart(read, column_source(name), self.review)
        self.labels |= read
        self._newer = {row: label for row, label in self._newer.items() if row not in read}

    def finish(self) -> Integers:
        """Keep the review's state, write the table with each row's label, and return those."""
        rule, sheet = self.rule, self.rows.sheet
        self.record.set_done(self.review, rule.settle())
        self.save()
        labels = rule.labels
        labels[list(self._newer)] = list(self._newer.values())
        sources = np.select([rule.answers >= 0, rule.answers == SKIPPED], [0, 1], 2)
        for row in (row for row, label in self.labels.items() if label is None):
            if self.record.answers[self.ledger.claims(row, self.series)[-1]].via == "column":
                labels[row], sources[row] = rule.queue.draft[row], 2
        entries = np.full(sheet.n_table_rows, -1)
        entries[sheet.places] = np.arange(len(sheet))
        columns = (
            texts_array(names)
            .take(pa.array(codes, mask=codes < 0))
            .take(pa.array(entries, mask=entries < 0))
            for names, codes in ((self.classes.names, labels), (_SOURCES, sources))
        )
        names = [unused_name(name, sheet.table.names) for name in _ADDED_COLUMNS]
        if names != list(_ADDED_COLUMNS):
            sheet.table.note(f"the table's own columns are kept; the new ones are {listing(names)}")
        with self.output.writing() as scratch:
            write_chunks(self.output.path, [sheet.table.extended(names, list(columns))], scratch)
        return labels

    def save(self) -> None:
        """Write what was frozen, and spare the next session the refits of this one."""
        self._state.n_lessons = self.record.n_lessons
        with as_private_as(self.record.path, self._plan.path):
            self._state.save(self._plan.path)

    def _number(self, label: str | None) -> int:
        return SKIPPED if label is None else self.classes.number(label)

    def _follow(self, rows: Sequence[int]) -> None:
        ledger, rule = self.ledger, self.rule
        for unit in rows:
            own = ledger.claims(unit, self.series)
            claimed, elsewhere = list(ledger.classes_of(own)), ledger.labels.get(unit)
            is_overruled = bool(own and elsewhere) and [elsewhere] != claimed
            is_overruled = is_overruled and ledger.claims(unit)[-1] > own[-1]
            self.labels.pop(unit, None)
            if len(claimed) == 1 and not is_overruled:
                self.labels[unit] = claimed[0]
            answer = self._number(self.labels[unit]) if unit in self.labels else MISSING
            is_news = False
            for row in self._by_unit[
                self._unit_starts[unit] : self._unit_starts[unit + 1]
            ].tolist():
                self._newer.pop(row, None)
                if rule.answers[row] != answer:
                    rule.record(row, answer)
                    is_news = answer != MISSING
                newer = self.classes.number(elsewhere) if elsewhere else int(self._stated[row])
                if answer == MISSING and (own or newer not in (MISSING, rule.queue.draft[row])):
                    self._newer[row] = rule.queue.draft[row] if newer == MISSING else newer
                    rule.demand(row)
            if is_news:
                rule.settle()


def _load(rows: Rows, record: AnswerRecord, plan: ReviewPlan) -> tuple[PausedReview | None, bool]:
    """Return the saved review if it can be read, and whether an old release wrote the output."""
    saved: Any = None
    name, is_damaged = record.relative(plan.out), False
    if has_content(plan.path):
        try:
            saved = storage.load(plan.path)
        except ValueError:
            is_damaged = True
    if isinstance(saved, PausedReview):
        return saved, False
    is_known = any(attempt.out == name for attempt in record.attempts)
    if saved is not None or (not is_known and has_content(record_path(plan.out))):
        from cotrain._old_formats import merged_cells, reviews

        if isinstance(saved, reviews.SavedReview):
            number, classes = reviews.adopt(plan.out, saved, record), list(saved.review.classes)
            is_same = saved.origin[1] == fingerprint(merged_cells.unmerged(rows.sheet))
            witness = _witness(rows) if is_same else []
            state = PausedReview(saved.rule, classes, record.id, number, 0, witness)
            return state, is_same and reviews.wrote(plan.out, saved, rows)
        is_known = saved is None and bool(reviews.adopt(plan.out, None, record))
    if (saved is not None or (is_damaged and not is_known)) and not plan.overwrite:
        raise TableError(
            f"{plan.path} is not a saved review; move it, choose another --out, or pass --overwrite"
        )
    return None, False


def _terms(plan: ReviewPlan, last: Attempt | None) -> dict[str, Any]:
    """A person need not repeat the terms. A column's review goes by its own command alone."""
    terms = asdict(Terms()) | {"find": None}
    if last and not plan.column:
        terms |= {name: value for name, value in last.terms.items() if name in terms}
    if "epsilon" in plan.terms:
        terms |= {"find": None, "recall": None}
    terms |= plan.terms
    if terms["find"] is None and terms["recall"] is not None:
        raise TableError("--recall is the share of a class to find; name the class with --find")
    return terms | {"recall": terms["find"] and (terms["recall"] or _USUAL_RECALL)}


def _has_begun(record: AnswerRecord, attempt: Attempt) -> bool:
    """Tell whether anything would be lost by drawing again."""
    asked = (record.series(batch.review) for batch in record.batches)
    own = (each for each in record.attempts if each.series == attempt.series)
    return attempt.is_done or attempt.series in asked or any(each.has_answers for each in own)


def _obstacle(
    saved: PausedReview | None,
    last: Attempt | None,
    terms: Mapping[str, Any],
    rows: Rows,
    record: AnswerRecord,
    plan: ReviewPlan,
) -> str | None:
    """Say why the saved review cannot go on, with the way back to it."""
    if saved is None:
        return f"{plan.path}, with the checks of this review, is missing or damaged; put it back"
    if last is None or saved.origin != record.id or saved.n_lessons > record.n_lessons:
        return f"{record.path} lacks answers that {plan.path} was made from; put that file back"
    if (
        summary(rows.digests) not in saved.witness
        and summary(rows.loose_values) not in saved.witness
    ):
        return (
            f"{rows.sheet.table.path} has changed since this review began, or other columns are "
            "named; go back to how it was"
        )
    for name, value in terms.items():
        before = last.terms.get(name)
        if _spelt(before, record) != _spelt(value, record):
            how = f"without --{name}" if before is None else f"with --{name} {before}"
            return f"this review began {how}; keep that"
    own = (a for a in record.answers if record.series(a.review) == last.series)
    if plan.column and any(answer.by != column_source(plan.column) for answer in own):
        return "this review has answers from elsewhere; leave out --label-column"
    return None


def _has_other_drafts(source: DraftSource, saved: PausedReview) -> bool:
    """A column answers anew at no cost, so its review is always of the drafts as they are."""
    stated, queue = source.labels(Classes(saved.classes)), saved.rule.queue
    return bool(((stated != MISSING) & (stated != queue.draft) & (queue.earlier == MISSING)).any())


def _spelt(term: Any, record: AnswerRecord) -> Any:
    return name_key(record.present_name(term)) if isinstance(term, str) else term


def _witness(rows: Rows) -> list[str]:
    return [summary(rows.digests), summary(rows.loose_values)]


def _classes(names: Iterable[str], record: AnswerRecord) -> Classes:
    """Return these classes under their present names, and any other that the record has."""
    used = [answer.label for answer in record.answers + record.examples if answer.label]
    own = record.settings.get("classes", [])
    classes = checked_classes(
        distinct([*map(record.present_name, names), *own, *used]), "--classes"
    )
    if own:
        record.remember(classes=distinct([*own, *classes]))
    return Classes(classes, record.present_name)


def _resume(
    source: DraftSource, record: AnswerRecord, plan: ReviewPlan, output: Output, saved: PausedReview
) -> ReviewSession:
    classes = _classes([*saved.classes, *source.names], record)
    numbers = np.array(list(map(classes.number, saved.classes)))
    if added := [name for n, name in enumerate(classes.names) if n not in numbers]:
        source.rows.sheet.table.note(
            f"this review began without the class {listing(added)}; "
            "edit any earlier answer that should have been that"
        )
    saved.rule.renumber(numbers)
    ledger, queue = Ledger(source.rows, record, classes.speller(record)), saved.rule.queue
    if queue.extent is not None:
        queue.refit = source.refit(ledger, classes, saved.rule.terms.seed)
    state = replace(saved, classes=classes.names, witness=_witness(source.rows))
    return ReviewSession(ledger, classes, source.labels(classes), state, plan, output)


def _begin(
    source: DraftSource, record: AnswerRecord, plan: ReviewPlan, output: Output, attempt: Attempt
) -> ReviewSession:
    rows, classes, given = source.rows, _classes(source.names, record), dict(attempt.terms)
    find = given.pop("find")
    terms, sought = Terms(**given), find and classes.number(classes.named(find, "--find"))
    ledger, earlier = Ledger(rows, record, classes.speller(record)), np.full(len(rows), MISSING)
    labelled = {row: classes.number(label) for row, label in ledger.labels.items() if label}
    earlier[list(labelled)] = list(labelled.values())
    refit = source.refit(ledger, classes, terms.seed)
    drafts = source.drafts(classes, earlier[ledger.units], sought, refit)
    features = {name: text for name, text in rows.texts.items() if name in rows.sheet.cells}
    queue = Queue(drafts, refit=refit, near_copies=near_copies(features) if features else None)
    n_spent = 0
    for earlier_attempt in record.attempts:
        n_spent = 0 if earlier_attempt.is_done else n_spent + earlier_attempt.has_answers
    record.add_attempt(attempt)
    rule, number = StoppingRule(queue, terms, n_spent + 1), len(record.attempts)
    state = PausedReview(rule, classes.names, record.id, number, 0, _witness(rows))
    session = ReviewSession(ledger, classes, source.labels(classes), state, plan, output)
    if not plan.column:
        session.save()
    return session
