"""``cotrain split``: the splitting index of a built-in class or of a user's table."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cotrain.cli._output import JsonFlag, print_json, progress_bar


def _option(help: str, metavar: str | None = None, **options: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, **options)


def split(
    source: Annotated[
        str,
        typer.Argument(
            metavar="CLASS",
            help="thresholds, intervals, words, monotone, two-sided, or the path of a CSV file.",
        ),
    ] = "thresholds",
    epsilon: Annotated[
        str | None, _option("Only longer edges count.  [default: 1/8]", "FRACTION")
    ] = None,
    tau: Annotated[
        str | None, _option("The mass of points that must split.  [default: epsilon/2]", "FRACTION")
    ] = None,
    size: Annotated[
        int | None, _option("Points, words or variables of a built-in class.  [default: 8 or 4]")
    ] = None,
    positive: Annotated[
        int | None, _option("two-sided: the positive variables.  [default: half]")
    ] = None,
    empty: Annotated[bool, _option("two-sided: keep the empty point.")] = True,
    three_valued: Annotated[bool, _option("two-sided: say -1 of a mixed point.")] = True,
    encoding: Annotated[str, _option("The file's encoding.", show_default="utf-8")] = "utf-8-sig",
    signs: Annotated[
        bool | None,
        _option("Whether the file's -1 is a label, and not 'incompatible'.", show_default=False),
    ] = None,
    target: Annotated[
        str | None, _option("The row that labels the points, by name or number.", "ROW")
    ] = None,
    independence: Annotated[
        str | None, _option("Take pairs of rows, over two views this independent.", "FRACTION")
    ] = None,
    compatible: Annotated[
        bool, typer.Option("--compatible", help="First drop the rows that have unlabeled error.")
    ] = False,
    method: Annotated[str, _option("auto, enumeration, milp or search.")] = "auto",
    time_limit: Annotated[float, _option("For the search and the MILP.", "SECONDS")] = 10,
    edges: Annotated[
        str | None, _option("Measure just these edges: rows like 0-2,1-4, or theorem1.")
    ] = None,
    sample: Annotated[
        int | None, _option("Estimate the curve from this many draws, with a 95% band.", min=1)
    ] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Also count the labels that each learner buys.")
    ] = False,
    runs: Annotated[int, _option("How often --learn runs each.", min=1, max=10_000)] = 10,
    seed: Annotated[int, _option("Seeds the search and the draws.", min=0)] = 0,
    plot: Annotated[Path | None, _option("Draw the curve to a PNG, SVG or PDF file.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Bound the splitting index of a finite class.

    It prints the bounds, the edge set that attains the upper one, that set's rho-tau curve, and the
    most labels that the lower one allows.
    A file has a line for each hypothesis and a cell for each point: 1, 0, or -1 for incompatible.
    It may have a header, names in its first column, and a line that starts with 'weight'.

    Example: cotrain split monotone --size 4 --epsilon 1/8 --tau 3/16
    """
    from cotrain import splitting
    from cotrain.cli._split.classes import choose
    from cotrain.cli._split.report import SplitReport
    from cotrain.experiments._figures import check_figure, figure_file

    if plot:
        check_figure(plot)
    chosen = choose(source, size, positive, empty, three_valued, encoding, signs)
    chosen = chosen.aimed_at(target).paired(independence).filtered(compatible)
    table = chosen.table
    pairs, length, mass = chosen.terms(edges, epsilon, tau)
    report = SplitReport(chosen.name, table, length, mass)

    with progress_bar() as bar:
        bar.add_task("Splitting", total=None)
        if pairs is None:
            report.bounds = splitting.splitting_index(
                table,
                length,
                mass,
                method=method,  # type: ignore[arg-type]  # it checks the name
                time_limit=time_limit,
                seed=seed,
            )
            pairs = report.bounds.witness
        if len(pairs):
            drawn = None if sample is None else table.sample(sample, seed=seed)
            report.curve = splitting.split_curve(table, pairs, epsilon=length, sample=drawn)
        if learn:
            report.run_learners(chosen.targets(), runs, seed)

    if as_json:
        print_json(report.figures())
    else:
        report.show()
    if plot and report.curve:
        with figure_file(plot) as (axes,):
            report.draw(report.curve, axes)
    elif plot:
        print("cotrain: a vacuous case has no curve, so nothing was plotted", file=sys.stderr)
