"""``cotrain predict``."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from cotrain._data.checks import as_real
from cotrain.cli import _table_options as shared
from cotrain.cli._options import option
from cotrain.cli._output import JsonFlag, print_facts, print_json


def predict(
    model: Annotated[Path, typer.Argument(help="A model from 'cotrain label'.")],
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, JSON Lines, Parquet or xlsx file.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The copy to write; its extension is its format.")
    ],
    min_confidence: Annotated[
        float, typer.Option(help="Leave a row blank if the model is less sure than this.")
    ] = 0.0,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column of probabilities for each class.")
    ] = False,
    allow_missing_columns: Annotated[
        bool,
        typer.Option("--allow-missing-columns", help="Go on if the table lacks a model's column."),
    ] = False,
    overwrite: shared.Overwrite = False,
    encoder: Annotated[
        str | None, option("NAME", "Where the model's encoder is now, if it has moved.")
    ] = None,
    encoding: shared.Encoding = None,
    sheet: shared.SheetName = None,
    decimal: shared.Decimal = None,
    date_order: shared.DateOrder = None,
    ignore_bad_cells: shared.IgnoreBadCells = False,
    no_header: shared.NoHeader = False,
    json: JsonFlag = False,
) -> None:
    """Copy a table, and add to each row a prediction, its confidence and its source.

    A row that was answered gets its answer. The table may be larger than memory.

    Example: cotrain predict news.cotrain more.csv --out labelled.csv
    """
    shared.require_tables(())
    from cotrain._labelling import prediction
    from cotrain._labelling.derive import current_model
    from cotrain._labelling.outputs import Output
    from cotrain._labelling.record import record_path

    min_confidence = as_real("--min-confidence", min_confidence, "[0, 1]")
    output = Output(out, "--out", [table, model, record_path(model)], overwrite=overwrite)
    options = shared.read_options(
        table, encoding, sheet, decimal, date_order, ignore_bad_cells, no_header
    )
    notes: list[str] = []
    table_model = current_model(model, table, encoder, notes.append)
    run = prediction.Prediction(table_model, min_confidence, probabilities, allow_missing_columns)
    bar = nullcontext() if table_model.encoder_name else shared.working(f"Predicting {table}")
    with bar, output.writing() as scratch:
        run.write(table, options, out, into=scratch)
    run.notes += notes
    for note in run.notes:
        shared.remark(note)
    n_answered, n_unsure = run.by_source["answer"], run.by_source["unsure"]
    if json:
        figures = {"n_rows": run.n_rows, "n_predicted": run.by_class.total()}
        counts = {"predictions": run.by_class, "n_answered": n_answered, "n_unsure": n_unsure}
        print_json({**figures, **counts, "out": str(out), "notes": run.notes})
    else:
        facts = [(name, f"{count:,}") for name, count in run.by_class.items()]
        written = f"{out}, {run.n_rows:,} rows"
        written += f"; {n_answered:,} have your answer" if n_answered else ""
        written += f"; {n_unsure:,} are left blank as unsure" if n_unsure else ""
        print_facts([*facts, ("Written", written)])
