"""``cotrain label``: its options, and what they may not contradict."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from cotrain._data.checks import as_count, as_real
from cotrain.cli import _table_options as shared
from cotrain.cli._options import option, split_names
from cotrain.cli._output import JsonFlag

if TYPE_CHECKING:
    from cotrain.tables._encodings import Kind


def label(
    model: Annotated[Path, option("FILE", "The model to write.")],
    table: Annotated[
        Path | None, typer.Argument(help="A CSV, TSV, JSON Lines, Parquet or xlsx file.")
    ] = None,
    classes: Annotated[
        list[str] | None, option("X,Y", "The classes, in the order of the keys.")
    ] = None,
    columns: Annotated[
        list[str] | None, option("A,B", "The columns to show and learn from (default all).")
    ] = None,
    encoder: shared.Encoder = None,
    budget: Annotated[int, typer.Option(help="The number of labels to ask for.")] = 100,
    known_labels: Annotated[
        str | None, option("COLUMN", "A partly filled column of answers already given.")
    ] = None,
    examples: Annotated[
        Path | None, option("FILE", "A table of example texts, with a column 'label'.")
    ] = None,
    find: Annotated[str | None, option("CLASS", "Ask about its likeliest rows first.")] = None,
    by: shared.By = None,
    questions: shared.Questions = None,
    batch: shared.Batch = None,
    imports: shared.Imports = None,
    recheck: Annotated[
        int | None, option("N", "Ask again about the N most contradicted answers.")
    ] = None,
    rename: Annotated[
        list[str] | None, option("OLD=NEW", "Rename a class, or merge it into another.")
    ] = None,
    export: Annotated[
        Path | None, option("FILE", "Write your answers as a table. Works without TABLE.")
    ] = None,
    rematch: Annotated[
        bool, typer.Option("--rematch", help="Go on although the table has changed.")
    ] = False,
    overwrite: shared.Overwrite = False,
    label_column: Annotated[
        str | None, option("NAME", "Take the answers from this column.")
    ] = None,
    holdout: Annotated[
        float | None, option("SHARE", "The share of the label column to measure accuracy on.")
    ] = None,
    epsilon: Annotated[
        float | None, option("SHARE", "With --holdout, find a --min-confidence for this error.")
    ] = None,
    view1: Annotated[
        list[str] | None, option("A,B", "In place of --columns, those of the first view.")
    ] = None,
    view2: Annotated[list[str] | None, option("C,D", "And those of the second view.")] = None,
    seed: Annotated[int, typer.Option(help="Fixes every random choice.")] = 0,
    kind: Annotated[
        list[str] | None, option("COLUMN=KIND", "Read as text, number, date, category or vector.")
    ] = None,
    encoding: shared.Encoding = None,
    sheet: shared.SheetName = None,
    decimal: shared.Decimal = None,
    date_order: shared.DateOrder = None,
    ignore_bad_cells: shared.IgnoreBadCells = False,
    no_header: shared.NoHeader = False,
    json: JsonFlag = False,
) -> None:
    """Label a few rows of a table, and get a classifier for the rest.

    Each answer is saved at once in MODEL.answers. The same command resumes, and the classes and
    columns need not be repeated.

    Example: cotrain label tickets.csv --classes bug,billing,other --model tickets.cotrain
    """
    shared.require_tables()
    from cotrain._labelling.classes import checked_classes
    from cotrain._labelling.request import Request
    from cotrain.cli._label import column, person

    if table is None:
        if export is None or imports or questions or rename or recheck:
            raise ValueError("no table is given; name one, or pass --export for the answers so far")
        person.export_only(model, export, overwrite=overwrite).show(json)
        return
    request = Request(
        table,
        shared.read_options(
            table, encoding, sheet, decimal, date_order, ignore_bad_cells, no_header
        ),
        _groups(columns, view1, view2),
        dict(map(_kind, kind or [])),
        "" if encoder == "none" else encoder,
        checked_classes(split_names("--classes", classes), "--classes") if classes else (),
        as_count("--budget", budget, 1),
        as_count("--seed", seed),
        known_labels,
        examples,
        find,
        label_column,
    )
    if batch is not None and (questions is None or recheck is not None):
        raise ValueError("--batch is the size of --questions FILE, which --recheck N also sets")
    if epsilon is not None and holdout is None:
        raise ValueError("--epsilon needs rows to test on; set them aside with --holdout")
    if label_column is not None:
        own: dict[str, object] = {
            "--export": export,
            "--rematch": rematch,
            "--questions": questions,
        }
        own |= {"--import": imports, "--recheck": recheck, "--rename": rename, "--by": by}
        if misplaced := next((name for name, value in own.items() if value), None):
            raise ValueError(f"{misplaced} is for your own answers, not for --label-column")
        holdout = None if holdout is None else as_real("--holdout", holdout, "(0, 1)")
        epsilon = None if epsilon is None else as_real("--epsilon", epsilon, "(0, 1)")
        report = column.run(request, model, label_column, holdout, epsilon, overwrite=overwrite)
    elif holdout is not None:
        raise ValueError("--holdout needs labels to test on; name them with --label-column")
    else:
        size, name = shared.batch_size(batch), shared.person_named(by)
        recheck = None if recheck is None else as_count("--recheck", recheck, 1)
        plan = person.Plan(
            export, rematch, rename or [], imports or [], questions, size, recheck, name, overwrite
        )
        report = person.run(request, model, plan)
    report.show(json)


def _groups(
    columns: list[str] | None, view1: list[str] | None, view2: list[str] | None
) -> list[list[str]]:
    if view1 is None and view2 is None:
        return [] if columns is None else [split_names("--columns", columns)]
    if columns is not None:
        raise ValueError("give either --columns, or --view1 and --view2")
    return [split_names("--view1", view1), split_names("--view2", view2)]


def _kind(setting: str) -> tuple[str, "Kind"]:
    from cotrain.tables._encodings import Kind

    column, _, wanted = setting.rpartition("=")
    for kind in get_args(Kind):
        if column and kind == wanted.strip().lower():
            return column, kind
    raise ValueError(f"--kind takes COLUMN={', '.join(get_args(Kind))}; got {setting!r}")
