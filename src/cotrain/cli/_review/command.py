"""``cotrain review``: its options, and what they may not contradict."""

from pathlib import Path
from typing import Annotated

import typer

from cotrain._data.checks import as_count, as_real
from cotrain.cli import _table_options as shared
from cotrain.cli._options import option, split_names
from cotrain.cli._output import JsonFlag


def review(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, JSON Lines, Parquet or xlsx file.")],
    out: Annotated[Path, option("FILE", "The finished copy; its extension is its format.")],
    model: Annotated[
        Path | None, option("FILE", "Take the drafts from this model of 'cotrain label'.")
    ] = None,
    draft_column: Annotated[str | None, option("NAME", "Or take them from this column.")] = None,
    confidence_column: Annotated[
        str | None, option("NAME", "How sure each draft is, on any scale. It saves answers.")
    ] = None,
    epsilon: Annotated[
        float | None, option("SHARE", "The share of rows that may stay wrong (default 0.02).")
    ] = None,
    delta: Annotated[
        float | None, option("CHANCE", "The chance that the guarantee fails (default 0.05).")
    ] = None,
    find: Annotated[
        str | None, option("CLASS", "In place of --epsilon, find a share of this class's rows.")
    ] = None,
    recall: Annotated[float | None, option("SHARE", "The share to find (default 0.95).")] = None,
    by: shared.By = None,
    questions: shared.Questions = None,
    batch: shared.Batch = None,
    imports: shared.Imports = None,
    classes: Annotated[
        list[str] | None, option("X,Y", "The classes, if the drafts do not name just those.")
    ] = None,
    columns: Annotated[
        list[str] | None, option("A,B", "With --draft-column, the columns to show (default all).")
    ] = None,
    show_draft: Annotated[
        bool, typer.Option("--show-draft", help="Show the draft first, and let Enter accept it.")
    ] = False,
    edit: Annotated[
        list[int] | None, option("ROW", "First ask about this row again. Can be repeated.")
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Draw new checks, and keep the answers so far.")
    ] = False,
    overwrite: shared.Overwrite = False,
    label_column: Annotated[
        str | None, option("NAME", "Take the answers from this column.")
    ] = None,
    seed: Annotated[int | None, option("N", "Fixes the draw of the checks.")] = None,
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
    """Finish a table of draft labels, with a guarantee on how many stay wrong.

    You answer some rows, and the others keep their drafts. Each answer is saved at once, in
    MODEL.answers or else OUT.answers, and the same command resumes.

    Example: cotrain review tickets.csv --model tickets.cotrain --epsilon 0.02 --out done.csv
    """
    shared.require_tables()
    from cotrain._labelling.classes import checked_classes
    from cotrain._labelling.derive import current_model
    from cotrain._labelling.drafts import ColumnDrafts, DraftSource, ModelDrafts
    from cotrain._labelling.outputs import BatchOutput, check_target
    from cotrain._labelling.record import record_path
    from cotrain._labelling.review import ReviewPlan
    from cotrain.cli._review import running

    if (model is None) == (draft_column is None):
        raise ValueError("say where the drafts come from, with either --model or --draft-column")
    if model is not None and (confidence_column or columns):
        raise ValueError("--confidence-column and --columns go with --draft-column, not --model")
    own: dict[str, object] = {
        "--show-draft": show_draft,
        "--edit": edit,
        "--restart": restart,
        "--by": by,
    }
    own |= {"--questions": questions, "--import": imports}
    if label_column is not None and (misplaced := [name for name in own if own[name]]):
        raise ValueError(f"{misplaced[0]} is for a person, not --label-column")
    if not (label_column or questions or imports) and str(table) == "-":
        raise ValueError("your answers come from standard input, so the table must be a file")
    if epsilon is not None and (find is not None or recall is not None):
        raise ValueError("give either --epsilon, or --find with --recall")
    if batch is not None and questions is None:
        raise ValueError("--batch is the size of --questions FILE")
    if edit and imports and not questions:
        raise ValueError("--edit asks at the prompt or with --questions, and --import does neither")
    terms = {
        "epsilon": None if epsilon is None else as_real("--epsilon", epsilon, "[0, 1)"),
        "delta": None if delta is None else as_real("--delta", delta, "[1e-12, 1)"),
        "seed": None if seed is None else as_count("--seed", seed),
        "recall": None if recall is None else as_real("--recall", recall, "(0, 1]"),
        "find": find,
    }
    given = {name: value for name, value in terms.items() if value is not None}
    names = checked_classes(split_names("--classes", classes), "--classes") if classes else []
    inputs = [table, *(imports or []), *([model, record_path(model)] if model else [])]
    check_target(out, "--out", [*inputs, *filter(None, [questions])])
    plan = ReviewPlan(out, inputs, given, label_column, shared.person_named(by), restart, overwrite)
    sent = BatchOutput(questions, "--questions", inputs, overwrite=overwrite) if questions else None
    options = shared.read_options(
        table, encoding, sheet, decimal, date_order, ignore_bad_cells, no_header
    )
    size = shared.batch_size(batch)
    asking = running.Asking(options, imports or [], sent, size, edit or [], show_draft, json)
    source: DraftSource
    if model is None:
        shown = split_names("--columns", columns) if columns else []
        with shared.working(f"Reading {table}"):
            source = ColumnDrafts(
                table, options, str(draft_column), confidence_column, label_column, shown, names
            )
    else:
        notes: list[str] = []
        drafter = current_model(model, table, encoder, notes.append)
        has_record = running.has_own_record(model, drafter, notes.append)
        with shared.working(f"Reading {table}"):
            source = ModelDrafts(
                table, options, drafter, label_column, names, has_record=has_record
            )
        source.rows.sheet.table.notes += notes
        model = model if has_record else None
    running.run(source, plan, asking, model, encoder)
