"""``cotrain bench``: the speed of whole jobs and of the kernels on this machine."""

import math
import time
import timeit
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cotrain.cli._output import JsonFlag, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from cotrain import Result
    from cotrain.cli._bench.workloads import Workload

_KEYS = {"cotrain": "native_ns", "pure Python": "python_ns", "NumPy": "numpy_ns"}


def bench(
    quick: Annotated[
        bool, typer.Option("--quick", help="Smaller jobs, fewer rounds, and 32 MiB.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Time whole jobs against pure Python, and then the rows against NumPy too.

    A job is a simulation from a blank model to its certificate, with skip-ahead, on halfspaces of
    16 features at epsilon 1e-3 unless it says otherwise. A row is two views of 32 float64 features.
    All run on one core, and the best round of each counts. It needs 512 MiB of memory.

    Example: cotrain bench
    """
    from threadpoolctl import threadpool_limits

    from cotrain import kernels
    from cotrain.cli._bench import workloads
    from cotrain.cli._bench.jobs import whole_jobs

    n_large = workloads.N_ROWS_IN_MEMORY // (16 if quick else 1)
    with progress_bar() as bar, threadpool_limits(1):
        bar.add_task("timing", total=None)
        n_rounds, sizes = (2, (4, 1)) if quick else (7, (16, 16))
        jobs = [_time_job(name, job, n_rounds) for name, job in whole_jobs(*sizes).items()]
        per_row = (
            workloads.learning("learn, 4 MiB", workloads.N_ROWS_IN_CACHE),
            workloads.learning(f"learn, {n_large // 2048} MiB", n_large),
            workloads.simulating(),
        )
        times = {workload.name: _race(workload, n_rounds) for workload in per_row}

    if json:
        results = [
            {"work": work} | {_KEYS[who]: ns[who] for who in ns} for work, ns in times.items()
        ]
        print_json({"kernels": kernels.active(), "jobs": jobs, "results": results})
        return
    ours = f"cotrain ({kernels.active()})"
    print_table(
        ["ms per job", "labels", ours, "pure Python"],
        (
            [
                job["work"],
                f"{job['n_labels']:,}",
                f"{job['native_ms']:,.2f}",
                _beside(job["python_ms"], job["native_ms"]),
            ]
            for job in jobs
        ),
    )
    typer.echo()
    baselines = "pure Python", "NumPy"
    print_table(
        ["ns per row", ours, *baselines],
        (
            [
                work,
                f"{ns['cotrain']:,.1f}",
                *(_beside(ns[baseline], ns["cotrain"]) for baseline in baselines),
            ]
            for work, ns in times.items()
        ),
    )


def _time_job(name: str, job: Callable[[], "Result"], n_rounds: int) -> dict[str, Any]:
    """Return a job's labels and times. Pure Python is slow enough for one round to time it."""
    from cotrain.cli._bench.workloads import on_build

    return {
        "work": name,
        "n_labels": job().n_labels,
        "native_ms": 1000 * min(timeit.repeat(job, number=1, repeat=n_rounds)),
        "python_ms": 1000 * timeit.timeit(on_build("python", job), number=1),
    }


def _race(workload: "Workload", n_rounds: int) -> dict[str, float]:
    """Return each contender's best time for a row, in nanoseconds."""
    contenders = {"cotrain": (workload.ours, workload.n_rows), **workload.baselines}
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(n_rounds):
        for name, (job, n_rows) in contenders.items():
            start = time.perf_counter_ns()
            job()
            best[name] = min(best[name], (time.perf_counter_ns() - start) / n_rows)
    return best


def _beside(theirs: float, ours: float) -> str:
    return f"{theirs:,.1f} ({theirs / ours:,.1f}x)"
