"""cotrain sweep: a grid of simulations."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from cotrain._data.checks import require
from cotrain.cli._output import JsonFlag, print_json, print_table, printable, progress_bar
from cotrain.cli._run_options import LEARNER, ORACLE, ProblemName, flag, given, run_options
from cotrain.experiments._figures import check_figure, figure_file
from cotrain.experiments._plots import plot_draws, plot_labels
from cotrain.experiments._records import UNFINISHED, Record
from cotrain.experiments._summary import (
    describe_exponent,
    likeliest_axis,
    lines,
    plain,
    summarize,
    varying,
)
from cotrain.experiments._sweep import Sweep, describe_faults

Jobs: TypeAlias = Annotated[
    int, typer.Option(metavar="N", help="Processes to run in; -1 is one for each core.")
]
_COLUMNS = (
    *("certified", "otherwise", "labels", "10%-90%", "free steps"),
    *("draws", "error", "misses", "failures", "delta"),
)
_PROMISES = {
    "known": "the problem is known to keep it, so no check was made",
    "checked": "it passed the check, whose labels are counted",
    "trusted": "it was not checked",
}
_MAX_PANELS = 3


@run_options(repeatable=True)
def sweep(
    problem: ProblemName,
    learner: Annotated[list[str] | None, LEARNER] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each setting.")] = 10,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the records in this CSV file, and resume it."),
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Do the unfinished runs in that file again.")
    ] = False,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Cut each run short after this long.")
    ] = None,
    jobs: Jobs = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the costs to a PNG, PDF or SVG file.")
    ] = None,
    json: JsonFlag = False,
    **parameters: Any,
) -> None:
    """Run a grid of simulations. Repeat --learner, or any option of a run, to make an axis.

    After a kill, the same command does only what its --out file lacks.

    Example: cotrain sweep halfspaces --epsilon 1e-2 --epsilon 1e-3 --seeds 20 --jobs 2
    --out runs.csv
    """
    planned = Sweep(problem, learner or None, given(parameters), seeds, out, note, flag)
    if plot is not None:
        check_figure(plot)
        if out is not None and plot.resolve() == out.resolve():
            raise ValueError("--plot and --out must be two files")
    with _connected(scheduler) as client, counting_runs() as progress:
        records = planned.run(jobs, client, retry, time_limit, progress)
    rows = summarize(records)
    if json:
        print_json(rows)
    else:
        _print_summary(rows, records)
        if caveat := planned.settings[0].scenario.caveat:
            print(caveat)
    for fault in describe_faults(records):
        note(fault)
    if plot is not None and any(row["labels_median"] is not None for row in rows):
        _draw(plot, rows, records)
    if any(record["exception"] for record in records):
        raise typer.Exit(1)


def note(message: str) -> None:
    """Tell the user something that is no part of the results."""
    print(f"cotrain: {message}", file=sys.stderr)


@contextmanager
def counting_runs() -> Iterator[Callable[[int, int], None]]:
    """Show a bar, and yield the function that moves it."""
    with progress_bar() as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda n_done, n_runs: bar.update(
            task, description=f"{n_done:,} of {n_runs:,} runs", completed=n_done, total=n_runs
        )


@contextmanager
def _connected(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except ValueError as error:
        raise ValueError(f"--scheduler must be an address, as tcp://HOST:PORT: {error}") from None
    with client:
        yield client


def _print_summary(rows: Sequence[Record], records: Sequence[Record]) -> None:
    axes = varying(rows) or ["learner"]
    figures = [_cells(row) for row in rows]
    columns = [name for name in _COLUMNS if any(name in cells for cells in figures)]
    print_table(
        [*axes, *columns],
        (
            [
                *("" if row[name] is None else plain(row[name]) for name in axes),
                *(cells.get(name, "") for name in columns),
            ]
            for row, cells in zip(rows, figures, strict=True)
        ),
    )
    _print_exponents(rows)
    print("\nLabels, draws and error are medians. Misses are the share of runs that ended with an")
    print("error above epsilon, and failures the share that were certified all the same.")
    if any(row["success_rate"] < 1 for row in rows):
        print("In the median of labels, a run that missed or was cut short counts as infinite.")
    if any(cells.get("labels", "").startswith("(") for cells in figures):
        print("Where that median is infinite, the brackets give the labels actually spent.")
    _print_promises([record for record in records if record["stop_reason"] == "certified"])
    _print_endings(records)


def _print_exponents(rows: Sequence[Record]) -> None:
    if (against := likeliest_axis(rows)) is None:
        return
    fitted = {
        name: row
        for name, line in lines([(row, []) for row in rows], against).items()
        for row, _ in line
        if row["exponent_of"]
    }
    if fitted:
        print()
        print_table(
            ["fitted growth (95% interval)", "labels", "draws"],
            (
                [name, describe_exponent(row), describe_exponent(row, "draws")]
                for name, row in fitted.items()
            ),
        )


def _print_promises(certified: Sequence[Record]) -> None:
    def values(name: str) -> str:
        return " or ".join(dict.fromkeys(plain(run[name]) for run in certified if run[name]))

    if not certified:
        return
    print(f"A certificate rests on the promised independence: {values('independence')}.")
    for promise, n_runs in Counter(run["promise"] or "trusted" for run in certified).items():
        print(f"In {n_runs:,} of {len(certified):,} certified runs {_PROMISES[promise]}.")
    if any(run["noise"] for run in certified):
        stated = " or ".join(dict.fromkeys(plain(run["noise"]) for run in certified))
        print(f"A certificate also rests on the stated bound on flipped labels: {stated}.")
    else:
        print("A certificate also rests on every label being right.")
    if symmetry := values("promised_symmetry"):
        print(f"Forster's certificate rests on the promised symmetry: {symmetry}.")
    if n_void := sum(
        run["true_independence"] < run["independence"] or run["true_noise"] > run["noise"]
        for run in certified
    ):
        print(f"{n_void:,} of {len(certified):,} certificates are void: a promise was not kept.")


def _print_endings(records: Sequence[Record]) -> None:
    endings = Counter(record["stop_reason"] for record in records)
    for reason, n_runs in endings.items():
        count = f"{n_runs:,} of {len(records):,} runs"
        first = next(record for record in records if record["stop_reason"] == reason)
        if reason == "oracle":
            print(f"{count} are baselines, judged on one view and {ORACLE}.")
        elif reason not in ("certified", *UNFINISHED):
            cause = f" The first one's cause: {first['stop_cause']}" if first["stop_cause"] else ""
            print(printable(f"{count} stopped with {reason}, and no certificate.{cause}"))


def _cells(row: Record) -> dict[str, str]:
    reasons = dict(row["stop_reasons"])
    n_certified = reasons.pop("certified", 0)
    cells = {"certified": f"{n_certified}/{row['n_runs']}"}
    if reasons:
        cells["otherwise"] = ",".join(f"{reason}:{count}" for reason, count in reasons.items())
    if row["labels_median"] is None:
        return cells
    needed = row["labels_to_succeed"]
    cells |= {
        "labels": f"({row['labels_median']:,.0f})" if needed is None else f"{needed:,.0f}",
        "10%-90%": f"{row['labels_q10']:,.0f}-{row['labels_q90']:,.0f}",
        "draws": f"{row['draws_median']:.2g}",
        "error": f"{row['error_median']:.2g}",
        "misses": f"{row['miss_rate']:.3g}",
    }
    if row["free_steps_median"]:
        cells["free steps"] = f"{row['free_steps_median']:,.0f}"
    if n_certified:
        cells |= {"failures": f"{row['failure_rate']:.3g}", "delta": plain(row["delta"])}
    return cells


def _draw(path: Path, rows: Sequence[Record], records: Sequence[Record]) -> None:
    """Draw the labels against the likeliest axis, and the draws if the independence varies."""
    against = likeliest_axis(rows) or "epsilon"
    promises = [*dict.fromkeys(row["independence"] for row in rows)]
    if against == "epsilon" and 1 < len(promises) <= _MAX_PANELS:
        with figure_file(path, len(promises), n_rows=2, one_legend=True) as axes:
            for above, below, promise in zip(axes, axes[len(promises) :], promises, strict=False):
                runs = [record for record in records if record["independence"] == promise]
                plot_labels(runs, above)
                plot_draws(runs, below, against=against).set_title("")
        return
    with figure_file(path, 1 + (len(promises) > 1)) as (first, *others):
        plot_labels(records, first, against=against)
        for ax in others:
            plot_draws(records, ax)
