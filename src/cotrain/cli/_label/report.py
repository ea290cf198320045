"""What ``cotrain label`` prints at the end, and the wording that the prompt shares with it."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cotrain._evaluation.audit import Audit
from cotrain._evaluation.scores import Rate
from cotrain._labelling.evaluation import Evaluation
from cotrain._labelling.jobs import Job
from cotrain._labelling.ledger import Agreement
from cotrain._labelling.session import LabelSession
from cotrain.cli._conversation import claims
from cotrain.cli._output import print_facts, print_json, print_table, printable
from cotrain.cli._table_options import remark
from cotrain.tables._encodings import Kind
from cotrain.tables._errors import listing

_MOST_CLASSES_LISTED = 9
_MOST_CONFLICTS_LISTED = 20
_MOST_MISTAKES_LISTED = _MOST_PAIRS_LISTED = 10
_BASIS = (
    "from the model's confidence in the other rows, calibrated on your answers; "
    "those are no fair sample, so it is no guarantee"
)


@dataclass
class Report:
    """The same results as figures for a program and as lines for a person."""

    figures: dict[str, Any] = field(default_factory=dict)
    lines: list[tuple[str, str]] = field(default_factory=list)
    evaluation: Evaluation | None = None
    review_command: str = ""

    def add_labels(
        self,
        job: Job,
        classes: Sequence[str],
        counts: Counter[str | None],
        n_known: int,
        n_examples: int,
    ) -> None:
        """Say how the table was read and what was answered. Skips are counted under None."""
        n_labels, budget = counts.total() - counts[None], job.request.budget
        self.figures |= {
            "n_rows": len(job.sheet),
            "columns": dict(job.features.kinds),
            **{f"view{n}": kinds for n, kinds in enumerate(_named_views(job), start=1)},
            "encoder": job.features.encoder_name,
            "classes": list(classes),
            "budget": budget,
            "n_labels": n_labels,
            "n_known": n_known,
            "n_examples": n_examples,
            "n_skipped": counts[None],
            "labels": {name: counts[name] for name in classes},
            "notes": job.sheet.table.notes,
        }
        spent = of_budget(n_labels - n_known, budget) + f" and {n_known:,} known" * (n_known > 0)
        per_class = ", ".join(f"{name} {counts[name]:,}" for name in classes if counts[name])
        self.lines[:0] = [*describe(job), ("Labels", f"{spent}: {per_class or 'none yet'}")]
        if n_examples:
            self.lines.append(("Examples", f"{n_examples:,}"))
        if n_labels and (unseen := [name for name in classes if not counts[name]]):
            which = listing(unseen) if len(unseen) <= 3 else f"{len(unseen)} classes"
            remark(f"there is no label yet for {which}; try --find CLASS")

    def add_session(self, session: LabelSession) -> None:
        """Say where the labelling stands."""
        self.add_labels(
            session.job,
            session.classes.names,
            session.counts,
            session.n_labels - session.n_asked,
            len(session.record.examples),
        )
        ledger = session.ledger
        rows, trend = sorted(ledger.conflicts), session.trend
        self.figures |= {
            "estimated_accuracy": trend[-1][1] if trend else None,
            "n_out": len(session.out),
            "n_matched_exactly": sum(row >= 0 for row in ledger.places) - ledger.n_by_value,
            "n_matched_by_value": ledger.n_by_value,
            "conflicts": [
                {"row": session.rows.number(row), "answers": session.claims(row)} for row in rows
            ],
        }
        if trend:
            self.lines.append(("Estimate", f"accuracy {estimate(trend)}, {_BASIS}"))
        if session.out:
            self.lines.append(("Waiting", f"{len(session.out):,} questions are out in batches"))
        if rows:
            self.lines.append(("Conflicts", f"{len(rows):,}, asked again before any other row"))
        row_word = session.job.sheet.table.row_word
        for row in rows[:_MOST_CONFLICTS_LISTED]:
            self.lines.append(
                ("", f"{row_word} {session.rows.number(row)}: {claims(session.claims(row))}")
            )
        if len(rows) > _MOST_CONFLICTS_LISTED:
            self.lines.append(("", "and more; --json lists them all"))
        self._add_agreement(ledger.agreement())

    def _add_agreement(self, pairs: Sequence[Agreement]) -> None:
        self.figures["agreement"] = [pair._asdict() for pair in pairs]
        most_rows_first = sorted(pairs, key=lambda pair: -pair.n_rows)
        for at, (first, second, n_rows, n_agreed) in enumerate(
            most_rows_first[:_MOST_PAIRS_LISTED]
        ):
            share = f"{n_agreed:,} of {n_rows:,} rows ({n_agreed / n_rows:.0%})"
            self.lines.append(("" if at else "Agreement", f"{first} and {second}: {share}"))
        if len(pairs) > _MOST_PAIRS_LISTED:
            self.lines.append(("", "and more; --json lists them all"))

    def add_import(self, n_new: int) -> None:
        """Say how many of the imported answers were new."""
        self.figures["n_imported"] = n_new
        self.lines.append(("Imported", f"{n_new:,} new answers"))

    def add_recheck(self, row_numbers: list[int]) -> None:
        """Say which rows were put up to be asked again."""
        self.figures["recheck"] = row_numbers
        if not row_numbers:
            remark("there is no answer to recheck")

    def add_batch(self, path: Path, n_questions: int) -> None:
        """Say where the questions are."""
        self.figures |= {"questions": str(path), "n_questions": n_questions}
        how = "fill in the column 'answer', and read it back with --import"
        self.lines.append(("Questions", f"{n_questions:,} in {path}; {how}"))

    def add_model(self, path: Path | None) -> None:
        """Say where the model is, or why there is none."""
        self.figures["model"] = path and str(path)
        self.lines.append(("Model", str(path or "none until there is an answer")))

    def add_export(self, path: Path, n_answers: int) -> None:
        """Say where the answers were exported to."""
        self.figures |= {"export": str(path), "n_exported": n_answers}
        self.lines.append(("Exported", f"{path}, {n_answers:,} answers"))

    def add_next_steps(self, session: LabelSession, model: Path) -> None:
        """Point to more labels and to a guarantee."""
        request = session.job.request
        if session.n_asked >= request.budget:
            self.lines.append(("To go on", "or to edit an answer, raise --budget"))
        command = ["cotrain", "review", str(request.table), "--model", str(model)]
        self.review_command = f"{shlex.join(command)} --epsilon 0.02 --out done.csv"

    def add_evaluation(self, evaluation: Evaluation) -> None:
        """Put the model's accuracy beside that of random labelling."""
        self.evaluation, audit = evaluation, evaluation.model
        score = Rate(round(audit.accuracy * audit.n_rows), audit.n_rows, audit.lower, audit.upper)
        self.figures |= {
            "n_held_out": audit.n_rows,
            **_figures(score),
            "random": _figures(evaluation.random),
            "random_supervised": _figures(evaluation.random_supervised),
            "precision": {each.label: each.precision.value for each in audit.by_class},
            "recall": {each.label: each.recall.value for each in audit.by_class},
            "confusion": audit.confusion,
        }
        self.lines += [
            ("Held out", f"{audit.n_rows:,} rows; intervals are 95%"),
            ("Accuracy", str(score)),
            ("Random labelling", f"{evaluation.random}, same learner"),
            ("", f"{evaluation.random_supervised}, plain logistic regression"),
        ]
        if audit.abstention:
            self.figures["abstention"] = asdict(audit.abstention)
            self.lines.append(("--min-confidence", str(audit.abstention)))

    def show(self, as_json: bool) -> None:
        """Print the report."""
        if as_json:
            print_json(self.figures)
            return
        print_facts(self.lines)
        if self.review_command:  # Outside the table, whose line breaks would spoil it for pasting.
            print(f"\nFor a guarantee, run:\n{printable(self.review_command)}")
        if self.evaluation:
            _print_by_class(self.evaluation.model)


def suggest_encoder(job: Job) -> None:
    """Say what an encoder would gain, if there is text and none was mentioned."""
    if job.request.encoder is None and "text" in job.features.kinds.values():
        remark(
            "on English text, --encoder Xenova/all-MiniLM-L6-v2 gives about 10 points more "
            "accuracy from the same answers (a 23 MB download; needs the 'embeddings' extra)"
        )


def describe(job: Job) -> list[tuple[str, str]]:
    """Return lines that let the user see whether the table was read as they meant it."""
    views = {f"View {n}": kinds for n, kinds in enumerate(_named_views(job), start=1)}
    lines = [("Rows", f"{len(job.sheet):,}")]
    for name, kinds in (views or {"Columns": job.features.kinds}).items():
        lines.append((name, ", ".join(f"{column} ({kind})" for column, kind in kinds.items())))
    if job.sheet.ids:
        lines.append(("Left out as ids", ", ".join(job.sheet.ids)))
    if job.features.encoder_name:
        lines.append(("Encoder", job.features.encoder_name))
    return lines


def of_budget(n_asked: int, budget: int) -> str:
    """Return a count of labels, with the budget unless batches or an earlier one went past it."""
    return f"{n_asked:,} of {budget:,}" if n_asked <= budget else f"{n_asked:,}"


def class_counts(classes: Sequence[str], counts: Counter[str | None]) -> str:
    """Return the count of each class, or of many classes how they are covered."""
    if len(classes) <= _MOST_CLASSES_LISTED:
        return ", ".join(f"{name} {counts[name]:,}" for name in classes)
    n_seen = sum(counts[name] > 0 for name in classes)
    commonest = max(classes, key=counts.__getitem__)
    return (
        f"{n_seen} of {len(classes)} classes seen, most often {commonest} ({counts[commonest]:,})"
    )


def estimate(trend: Sequence[tuple[int, float]]) -> str:
    """Return the latest estimate of accuracy beside the earliest that is kept."""
    (n_before, before), (_, now) = trend[0], trend[-1]
    return f"{now:.0%}" + (f" ({before:.0%} at {n_before:,} labels)" if len(trend) > 1 else "")


def _named_views(job: Job) -> list[dict[str, Kind]]:
    groups, kinds = job.request.groups, job.features.kinds
    return [{c: kinds[c] for c in group if c in kinds} for group in groups if len(groups) > 1]


def _figures(score: Rate) -> dict[str, float | None]:
    return {"accuracy": score.value, "lower": score.lower, "upper": score.upper}


def _print_by_class(audit: Audit) -> None:
    print()
    scores = ([each.label, each.precision, each.recall] for each in audit.by_class)
    print_table(["class", "precision", "recall"], scores)
    print()
    classes = [each.label for each in audit.by_class]
    rows = zip(classes, audit.confusion, strict=True)
    if len(classes) <= _MOST_CLASSES_LISTED:
        print_table(["true \\ predicted", *classes], ([name, *counts] for name, counts in rows))
        return
    mistakes = Counter(
        {
            (name, other): count
            for name, counts in rows
            for other, count in zip(classes, counts, strict=True)
            if count and other != name
        }
    )
    if commonest := mistakes.most_common(_MOST_MISTAKES_LISTED):
        header = ["commonest mistakes", "taken for", "rows"]
        print_table(header, ([*pair, f"{count:,}"] for pair, count in commonest))
