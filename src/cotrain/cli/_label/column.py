"""``cotrain label`` with a column as the oracle."""

from collections import Counter
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

from cotrain._labelling import derive
from cotrain._labelling.classes import Classes, LabelColumn, known_labels
from cotrain._labelling.evaluation import ColumnRun
from cotrain._labelling.identity import fingerprint
from cotrain._labelling.jobs import prepare
from cotrain._labelling.outputs import check_target
from cotrain._labelling.record import AnswerRecord, open_record, record_path
from cotrain._labelling.request import Request
from cotrain.cli._label.report import Report, suggest_encoder
from cotrain.cli._table_options import Remarks, working
from cotrain.tables._errors import TableError
from cotrain.tables._names import name_key


def run(
    request: Request,
    model: Path,
    name: str,
    holdout: float | None,
    epsilon: float | None,
    *,
    overwrite: bool,
) -> Report:
    """Learn afresh from the labels in the column `name`, and save them and the model."""
    for path in model, record_path(model):
        check_target(path, "--model", [request.table, *filter(None, [request.examples])])
    with working(f"Reading {request.table}"):
        sheet = request.read()
    oracle = f"column {name_key(name)} of {fingerprint(sheet)}"
    # The id follows from the labels, so that the same run gives the same model file.
    id = sha256(oracle.encode(errors="replace")).hexdigest()[:32]
    with open_record(record_path(model), request.table, id) as record:
        _check_replaceable(model, record, oracle, overwrite=overwrite)
        with nullcontext() if request.encoder else working(f"Reading {request.table}"):
            column = LabelColumn(sheet, name, request.classes)
            classes = Classes(column.classes)
            sought = request.find and classes.named(request.find, "--find")
            known = (
                known_labels(sheet, request.known_labels, classes) if request.known_labels else {}
            )
            examples = classes.spell(request.read_examples())
            job = prepare(request, sheet, holdout, column.has_label, list(known))
        Remarks(sheet.table.notes).tell()
        with working("Learning"):
            column_run = ColumnRun(job, column, known, examples)
            learner = column_run.learn(sought)
            evaluation = holdout and column_run.evaluate(learner, epsilon)
            ledger = column_run.keep_in(record, learner, oracle)
            derive.write_model(model, derive.fitted(job, learner, ledger), record)
    suggest_encoder(job)
    report = Report()
    report.add_labels(
        job, classes.names, Counter(learner.answers.values()), len(column_run.known), len(examples)
    )
    if evaluation:
        report.add_evaluation(evaluation)
    report.add_model(model)
    return report


def _check_replaceable(model: Path, record: AnswerRecord, oracle: str, *, overwrite: bool) -> None:
    """A column can be read again, but a person's answers must never be set aside."""
    if record.batches or any(answer.via != "column" for answer in record.answers):
        raise TableError(f"{record.path} holds people's answers; choose another --model")
    if overwrite:
        return
    if record.answers and record.settings.get("oracle") != oracle:
        raise TableError(
            f"{record.path} holds other labels; choose another --model, "
            "or pass --overwrite to set them aside"
        )
    derive.check_model_target(model, record, oracle)
