import re

import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from cotrain.experiments._reproduce import reproduce
from cotrain.experiments._reproduce.lab import LOGARITHMIC, growth


def test_the_quick_run_measures_each_claim_and_writes_what_its_report_shows(
    run, tmp_path, monkeypatch
):
    # Each figure is made, but its layout and its pixels are left to the tests of the plots.
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda engine, figure: None)
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: path.touch())
    sections = run("reproduce", "--quick", "--jobs", 1, "--out", tmp_path / "new", "--json").json
    findings = [finding for section in sections for finding in section["findings"]]
    assert [
        finding["claim"].split(":")[0] for finding in findings if finding["holds"] is False
    ] == [
        "Theorem 4.2 as stated, blocks",
        "Theorem 1",
        "Its edge set is hard to split",
        "Observation 1",
        "Observation 2",
        "Proposition 1",
        "Corollary 1",
    ]
    (corrected,) = (finding for finding in findings if "blocks that they cut" in finding["claim"])
    assert corrected["measured"].startswith("locality 2/3,")
    report = (tmp_path / "new" / "report.md").read_text()
    assert all(finding["measured"] in report for finding in findings)
    figures = {path.name for path in (tmp_path / "new").glob("*.png")}
    assert set(re.findall(r"\]\((.+\.png)\)", report)) == figures

    records = pd.read_csv(tmp_path / "new" / "records.csv")
    assert f"the {len(records):,} simulated runs" in report
    passive = records.query("problem == 'halfspaces' and learner == 'passive' and epsilon == 0.001")
    assert f"{passive.n_labels.median():,.0f} at 0.001" in findings[0]["measured"]


@pytest.mark.parametrize(
    ("powers", "epsilons", "stop_reason", "verdict"),
    [
        ([0.1, 0.11, 0.12], [1e-1, 1e-4], "certified", "holds"),
        ([0.4, 0.41, 0.42], [1e-1, 1e-4], "certified", "does not hold"),
        ([0.0, 0.1, 0.4], [1e-1, 1e-4], "certified", "undecided"),
        ([0.1, 0.11, 0.12], [0.3, 0.03], "certified", "undecided"),
        ([0.1, 0.11, 0.12], [1e-1, 1e-4], "label_budget", "undecided"),
    ],
)
def test_a_verdict_rests_on_the_interval_and_the_range(powers, epsilons, stop_reason, verdict):
    shared = {"learner": "a", "stop_reason": stop_reason, "n_draws": 1, "error": 0}
    records = [
        {**shared, "epsilon": e, "seed": seed, "n_labels": 7 / e**power}
        for seed, power in enumerate(powers)
        for e in epsilons
    ]
    assert growth("a claim", records, "epsilon", LOGARITHMIC).verdict == verdict


def test_a_folder_that_holds_other_files_is_not_written_to(run, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    outcome = run("reproduce", "--out", tmp_path)
    assert outcome.status == 2
    assert "holds other files" in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_nor_is_one_whose_records_are_a_sweep_of_the_users(run, tmp_path):
    run("sweep", "thresholds", "--epsilon", 0.1, "--seeds", 1, "--out", tmp_path / "records.csv")
    (tmp_path / "report.md").write_text("mine")
    assert "holds other files" in run("reproduce", "--quick", "--jobs", 1, "--out", tmp_path).err
    assert (tmp_path / "report.md").read_text() == "mine"


def test_an_interrupted_reproduction_is_taken_up_again(tmp_path):
    counts = []

    def interrupt(n_done, n_runs):
        counts.append(n_done)
        if n_done:
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            reproduce(tmp_path, quick=True, jobs=1, progress=interrupt, notify=print)
    assert counts == [0, 1, 1]
