import sys

import pandas as pd
import pytest

from cotrain.experiments import _workers, summarize, sweep

COMMAND = "sweep", "halfspaces", "--dim", 4, "--seeds", 3, "--epsilon", "1e-1", "--epsilon", "1e-2"


def test_repeated_options_make_the_grid_that_python_makes(run, tmp_path):
    axes = "--learner reflection --learner passive --skip-ahead --no-skip-ahead".split()  # noqa: SIM905
    rows = run(*COMMAND, *axes, "--out", tmp_path / "runs.csv", "--json").json
    grid = {"dim": 4, "epsilon": [0.1, 0.01], "skip_ahead": [True, False], "seeds": 3}
    records = sweep("halfspaces", ["reflection", "passive"], **grid)
    assert rows == summarize(records)
    assert set(pd.read_csv(tmp_path / "runs.csv").run) == {record["run"] for record in records}


def test_the_summary_sets_the_failure_rate_beside_delta(run):
    options = (
        "--margin",
        0,
        "--true-independence",
        0,
        "--no-check-promise",
        "--learner",
        "reflection",
        "--learner",
        "passive",
    )
    outcome, rows = run(*COMMAND, *options), run(*COMMAND, *options, "--json").json
    header, _, finer, *_ = map(str.split, outcome.out.splitlines())
    header.remove("otherwise")  # which is blank where every run was certified
    cells = dict(zip(header, finer, strict=True))
    assert rows[1]["failure_rate"] > 0.5
    assert (cells["failures"], cells["delta"]) == (f"{rows[1]['failure_rate']:.3g}", "0.05")
    assert cells["labels"] == f"({rows[1]['labels_median']:.0f})"
    assert "6 of 12 runs are baselines, judged on one view and stopped by an oracle" in outcome.out
    assert outcome.err == ""


def test_failed_runs_are_reported_and_set_the_status(run, monkeypatch):
    def fail(*_):
        raise MemoryError("no room\x1b[2J")

    monkeypatch.setattr(_workers, "outcome_of", fail)
    outcome = run(*COMMAND)
    assert outcome.status == 1
    assert (
        r"6 of 6 runs failed, the first at epsilon 0.1, seed 0: MemoryError: no room\x1b"
        in outcome.err
    )


def test_the_summary_gives_the_fitted_growth_of_each_learner(run):
    (row, _), text = run(*COMMAND, "--json").json, run(*COMMAND).out
    figures = (row[f"labels_exponent{end}"] for end in ("", "_low", "_high"))
    assert "(1/epsilon)^{:.2f} ({:.2f} to {:.2f})".format(*figures) in text


def test_the_plot_has_a_panel_of_draws_if_the_independence_varies(run, tmp_path):
    path = tmp_path / "costs.svg"
    run(*COMMAND, "--independence", 1, "--independence", 0.5, "--plot", path)
    assert "Labels bought" in path.read_text()
    assert "Rows drawn" in path.read_text()


@pytest.mark.parametrize(
    ("module", "option", "extra"),
    [
        ("matplotlib", ("--plot", "a.png"), "plot"),
        ("distributed", ("--scheduler", "unused"), "dask"),
    ],
)
def test_a_missing_extra_is_named_before_any_run(run, monkeypatch, tmp_path, module, option, extra):
    monkeypatch.setitem(sys.modules, module, None)
    outcome = run(*COMMAND, *option, "--out", tmp_path / "runs.csv")
    assert outcome.status == 2
    assert f"'{extra}' extra" in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_file_that_holds_something_else_is_not_touched(run, tmp_path):
    path = tmp_path / "thesis.csv"
    path.write_text("chapter,pages\n1,30\n")
    outcome = run(*COMMAND, "--out", path)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert path.read_text() == "chapter,pages\n1,30\n"


def test_the_summary_repeats_the_promise_and_counts_the_void_certificates(run):
    grid = "sweep", "thresholds", "--epsilon", 0.1, "--seeds", 2, "--independence", 0.5
    kept = run(*grid).out
    assert "promised independence: 0.5" in kept
    assert "void" not in kept
    assert "In 2 of 2 certified runs the problem is known to keep it" in kept
    broken = run(
        *grid, "--true-independence", 0.1, "--true-independence", 1, "--no-check-promise"
    ).out
    assert "2 of 4 certificates are void" in broken


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("halfspaces --noise 0.1", "stated bound on flipped labels: 0.1"),
        ("halfspaces --noise 0.1 --true-noise 0.11", "2 of 2 certificates are void"),
        (
            "halfspaces --true-noise 0.4",
            "not_realizable, and no certificate. The first one's cause",
        ),
        ("halfspaces --max-labels 2", "label_budget:2     (2)"),
        ("hard-halfspaces", "promised symmetry: 1"),
    ],
)
def test_the_summary_says_what_the_runs_rest_on_and_how_they_ended(run, arguments, expected):
    assert (
        expected
        in run("sweep", *arguments.split(), "--dim", 3, "--epsilon", 0.05, "--seeds", 2).out
    )
