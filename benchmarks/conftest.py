"""Races under pytest-benchmark, and the table of their ratios."""

import ctypes
import math
import subprocess
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

_LINES = []


def pytest_addoption(parser):
    parser.addoption("--data", help="a folder of real two-view data sets")
    parser.addoption("--release", help="the Python of an environment that has release 0.2.0")


@pytest.fixture(scope="session")
def read_only(tmp_path_factory):
    """The physical limit of a scan: a function that reads two arrays of one size, in C."""
    source, library = Path(__file__).with_name("read_only.c"), tmp_path_factory.mktemp("c") / "r.so"
    subprocess.run(
        ["cc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", library], check=True
    )
    function = ctypes.CDLL(library).read_only
    function.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t
    return lambda X1, X2: function(X1.ctypes.data, X2.ctypes.data, X1.size)


@pytest.fixture
def race(benchmark):
    """Time our function against baselines, turn by turn, on one core.

    ``race(work, ours, baselines, n_items=1, targets={}, rounds=7)``: a contender is a function of
    no arguments, or a pair of one and its own count of items. ``targets`` gives, by a baseline's
    name, the least ratio of its time per item to ours. A missed target fails the benchmark.
    Returns the best seconds per item of each baseline, and of ``"cotrain"``.
    """

    def race(work, ours, baselines, n_items=1, targets=None, rounds=7):
        best = dict.fromkeys(baselines, math.inf)

        def run_baselines():
            for name, baseline in baselines.items():
                function, count = baseline if isinstance(baseline, tuple) else (baseline, n_items)
                start = time.perf_counter()
                function()
                best[name] = min(best[name], (time.perf_counter() - start) / count)

        with threadpool_limits(1):
            benchmark.pedantic(
                ours, setup=run_baselines, rounds=rounds, warmup_rounds=int(rounds > 1)
            )
        ours_best = benchmark.stats.stats.min / n_items
        ratios = {name: seconds / ours_best for name, seconds in best.items()}
        benchmark.extra_info.update(ratios)
        targets = targets or {}
        for name, ratio in ratios.items():
            cells = work, _time(ours_best), name, _time(best[name]), f"{_round(ratio)}x"
            _LINES.append((*cells, f"{targets[name]:,}x" if name in targets else ""))
        missed = {name: ratios[name] for name, least in targets.items() if ratios[name] < least}
        assert not missed, f"{work} missed its targets {targets}"
        return best | {"cotrain": ours_best}

    return race


def pytest_terminal_summary(terminalreporter):
    if _LINES:
        terminalreporter.section("ratios, best time per item")
        header = "Work", "cotrain", "Against", "Its time", "Ratio", "Target"
        for cells in (header, ["---"] * len(header), *_LINES):
            terminalreporter.line(f"| {' | '.join(cells)} |")


def _time(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{_round(seconds / size)} {unit}"
    return f"{_round(seconds / 1e-9)} ns"


def _round(value):
    return f"{float(f'{value:.3g}'):,g}"
