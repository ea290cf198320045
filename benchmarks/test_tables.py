"""``cotrain label`` and ``cotrain predict``, run as a user runs them."""

import csv
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

COTRAIN = [sys.executable, "-m", "cotrain"]
CLASSES = ["A", "B", "C", "D"]
VIEWS = ["--view1", "title", "--view2", "description"]

#: A process inherits its parent's peak memory, so a small one stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def text_table(path, n_rows):
    """Titles of 8 words and bodies of 32, from a long-tailed vocabulary that shifts by class."""
    rng = np.random.default_rng(0)

    def row(label):
        ranks = rng.zipf(1.2, 40) % 1_000_000
        words = [f"w{rank}x{label if rank % 3 == 0 else ''}" for rank in ranks.tolist()]
        return " ".join(words[:8]), " ".join(words[8:]), CLASSES[label]

    return write_csv(
        path, ["title", "description", "label"], map(row, rng.integers(4, size=n_rows))
    )


def numeric_table(path, n_rows):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, 10))
    rows = (
        [*rng.normal(centres[label]).round(4).tolist(), CLASSES[label]]
        for label in rng.integers(4, size=n_rows)
    )
    return write_csv(path, [*"abcdefghij", "label"], rows)


def measure(*arguments, python=sys.executable):
    """Return a command's CPU seconds and its peak memory in bytes."""
    command = [sys.executable, "-c", METER, python, *COTRAIN[1:], *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024)


def both_commands(table, folder, python=sys.executable):
    folder.mkdir()
    model, out = folder / "model", folder / "out.csv"
    return {
        "label": measure(
            "label", table, "--label-column", "label", "--model", model, python=python
        ),
        "predict": measure("predict", model, table, "--out", out, python=python),
    }


def test_100_000_texts_against_the_last_release(benchmark, request, tmp_path):
    if not (release := request.config.getoption("--release")):
        pytest.skip("needs --release, the Python of an environment that has release 0.2.0")
    table = text_table(tmp_path / "table.csv", 100_000)
    before = both_commands(table, tmp_path / "before", release)
    now = benchmark.pedantic(both_commands, [table, tmp_path / "now"], rounds=1)
    ratios = {command: before[command][0] / now[command][0] for command in now}
    for command, ratio in ratios.items():
        runs = (f"{s:.1f} s, {peak / 1e6:.0f} MB" for s, peak in (before[command], now[command]))
        print(f"\n{command}: {', then '.join(runs)}: {ratio:.1f}x", end="")
    assert ratios["label"] >= 1.7
    assert ratios["predict"] >= 3


@pytest.mark.parametrize(
    ("make", "extension"), [(text_table, "csv"), (text_table, "parquet"), (numeric_table, "csv")]
)
def test_predict_takes_no_more_memory_for_more_rows(benchmark, tmp_path, make, extension):
    small, large = (make(tmp_path / f"{n}.csv", n) for n in (100_000, 1_000_000))
    measure("label", small, "--label-column", "label", "--model", tmp_path / "model")

    def predict(table):
        if extension == "parquet":
            pq.write_table(pyarrow.csv.read_csv(table), table := table.with_suffix(".parquet"))
        return measure("predict", tmp_path / "model", table, "--out", f"{table}.out.{extension}")

    first, second = predict(small), benchmark.pedantic(predict, [large], rounds=1)
    print("\n" + ", then ".join(f"{s:.1f} s, {p / 1e6:.0f} MB" for s, p in (first, second)), end="")
    assert second[0] < 12 * first[0]
    assert second[1] < 1.5 * first[1]


def test_the_next_question_comes_at_once_on_100_000_rows(benchmark, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    table = text_table(tmp_path / "table.csv", 100_000)
    with table.open(newline="") as file:
        labels = [row[-1] for row in csv.reader(file)]
    options = "--classes", ",".join(CLASSES), "--model", str(tmp_path / "model")
    arguments = [*COTRAIN[1:], "label", str(table), *VIEWS, *options]
    waits = []

    def session():
        with pexpect.spawn(sys.executable, arguments, timeout=120) as child:
            child.delaybeforesend = None
            child.expect(r"\| line (\d+)\D.*quit")
            for turn in range(99):
                key = str(CLASSES.index(labels[int(child.match[1]) - 1]) + 1)
                start = time.perf_counter()
                child.send("u" if turn == 90 else key)
                child.expect(r"\| line (\d+)\D.*quit")
                waits.append(time.perf_counter() - start)

    benchmark.pedantic(session, rounds=1)
    print(
        f"\nmedian {statistics.median(waits):.3f} s, after an undo {max(waits[90:92]):.3f} s,",
        end=" ",
    )
    print(f"longest other {max(waits[:90] + waits[92:]):.3f} s")
    assert max(waits) < 0.2


@pytest.mark.parametrize("order", ["as published", "sorted by class"])
def test_100_labels_of_ag_news(benchmark, request, tmp_path, order):
    if not (folder := request.config.getoption("--data")):
        pytest.skip("needs --data, a folder with agnews.csv")
    with Path(folder, "agnews.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    if order == "sorted by class":
        rows.sort(key=lambda row: row[header.index("label")])
    table = write_csv(tmp_path / "news.csv", header, rows)
    options = "--label-column", "label", "--holdout", "0.3", "--model", tmp_path / "model", "--json"

    def five_seeds():
        command = [*COTRAIN, "label", table, *VIEWS, *options, "--seed"]
        return [json.loads(subprocess.check_output([*command, str(seed)])) for seed in range(5)]

    reports = benchmark.pedantic(five_seeds, rounds=1)
    accuracy = statistics.mean(report["accuracy"] for report in reports)
    print(f"\n{order}: {accuracy:.1%}", end="")
    for baseline in "random", "random_supervised":
        print(
            f", {baseline} {statistics.mean(r[baseline]['accuracy'] for r in reports):.1%}", end=""
        )
    assert accuracy >= 0.82
