"""The file of records: resuming it, and leaving alone what is not ours."""

import csv
import errno
import os
import shutil
from codecs import BOM_UTF8
from pathlib import Path

import pandas as pd
import pytest

from cotrain import learners
from cotrain.experiments import summarize, sweep
from cotrain.experiments._records import RecordsFile
from tests.experiments.samples import release_0_2_0

pytestmark = pytest.mark.filterwarnings("ignore:.*begun by an earlier release")

SAMPLE = Path(__file__).parent / "samples" / "version1.csv"
GRID = {"dim": 4, "margin": 0.2, "epsilon": [0.1, 1 / 30], "seeds": 2}


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(SAMPLE, tmp_path / "runs.csv"))


def resume(path, **changes):
    """Return the records of the sample's sweep, and how many runs it had to do."""
    calls = []
    arguments = {"learner": ["perceptron", "passive"], **GRID, **changes}
    records = sweep("halfspaces", **arguments, out=path, progress=lambda *n: calls.append(n))
    return records, len(calls) - 1


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_as_a_spreadsheet(path, delimiter=","):
    """Round the numbers, sort the rows, add notes at both sides, and save with Excel's habits."""

    def shown(text):
        try:
            return f"{float(text):.5G}"
        except ValueError:
            return text.upper() if text in ("True", "False") else text or ""

    rows = [
        {"#": "1", **{name: shown(text or "") for name, text in row.items()}, "note": "é,\n✓"}
        for row in reversed(rows_of(path))
    ]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows([*rows, {}, {"note": "mean", "n_labels": "12.5"}])


def test_a_file_of_the_first_version_is_resumed_without_a_run(path):
    records, n_runs = resume(path)
    assert n_runs == 0
    assert path.read_bytes() == SAMPLE.read_bytes()
    assert {r["run"]: str(r["n_draws"]) for r in records} == {
        row["run"]: row["n_draws"] for row in rows_of(path)
    }


def test_a_file_of_the_second_version_is_resumed_without_a_run(tmp_path):
    path = Path(shutil.copy(SAMPLE.with_name("version2.csv"), tmp_path))
    (taught,), n_runs = resume(path, learner="self-taught", epsilon=0.1, noise=0.1, seeds=1)
    (stuck,), n_more = resume(
        path, learner="analytic-center", epsilon=0.01, true_noise=0.3, seeds=1
    )
    assert (n_runs, n_more) == (0, 0)
    assert path.read_bytes() == SAMPLE.with_name("version2.csv").read_bytes()
    first, second = rows_of(path)
    assert taught["n_free_steps"] == int(first["n_free_steps"])
    assert stuck["stop_cause"] == second["stop_cause"] != ""


def test_a_file_of_version_3_resumes_with_its_check_of_the_promise(tmp_path):
    sample = SAMPLE.with_name("version3.csv")
    path = Path(shutil.copy(sample, tmp_path))
    (checked, _), n_runs = resume(path, epsilon=0.1, seeds=1, check_promise=True)
    assert (n_runs, checked["promise"]) == (0, "checked")
    assert checked["n_labels"] == int(rows_of(sample)[0]["n_labels"])
    assert path.read_bytes() == sample.read_bytes()


def test_records_come_back_from_the_file_as_they_went_in(tmp_path):
    first, _ = resume(tmp_path / "new.csv")
    assert resume(tmp_path / "new.csv") == (first, 0)


def test_a_wider_grid_runs_only_what_is_new(path):
    assert resume(path, seeds=3)[1] == 4
    old, new = rows_of(SAMPLE), rows_of(path)
    assert [{name: row[name] for name in old[0]} for row in new[:-4]] == old
    assert [row["n_runs"] for row in summarize(pd.read_csv(path))] == [3] * 4
    before = path.read_bytes()
    assert resume(path, seeds=4)[1] == 4
    assert path.read_bytes().startswith(before)


def test_each_record_is_on_disk_when_its_run_ends(tmp_path):
    path, counts = tmp_path / "new.csv", []
    sweep(
        "halfspaces",
        **GRID,
        out=path,
        progress=lambda n, _: n and counts.append(len(rows_of(path))),
    )
    assert counts == [1, 2, 3, 4]


def test_a_last_line_cut_anywhere_is_run_again(path):
    whole = SAMPLE.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    for end in range(len(whole) - 2, start, -9):
        path.write_bytes(whole[:end])
        assert sum(row["n_runs"] for row in summarize(pd.read_csv(path))) == 7
        assert resume(path)[1] == 1
        assert [row["run"] for row in rows_of(path)] == [row["run"] for row in rows_of(SAMPLE)]


def test_a_whole_last_line_without_its_end_is_kept(path):
    path.write_bytes(SAMPLE.read_bytes()[:-1])
    assert resume(path, seeds=3)[1] == 4
    assert len(rows_of(path)) == 12


def test_a_spreadsheet_may_save_the_file_even_after_a_kill(path):
    path.write_bytes(SAMPLE.read_bytes()[:-30])
    save_as_a_spreadsheet(path)
    before = rows_of(path)
    records, n_runs = resume(path)
    assert n_runs == 1
    assert {record["epsilon"] for record in records} == {0.1, 1 / 30}
    assert [{name: row[name] for name in before[0]} for row in rows_of(path)[:-1]] == before
    assert rows_of(path)[-1]["problem"] == "halfspaces"
    assert resume(path) == (records, 0)


def test_a_learner_with_new_options_adds_columns_and_keeps_every_cell(path):
    save_as_a_spreadsheet(path)
    before = rows_of(path)
    assert resume(path, learner=learners.MarginPerceptron, reflect=True)[1] == 4
    after = rows_of(path)
    assert [{name: row[name] for name in before[0]} for row in after[:-4]] == before
    assert [row["reflect"] for row in after] == [""] * len(before) + ["True"] * 4
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")


def test_failed_runs_stay_until_they_are_retried_or_mended(tmp_path, monkeypatch):
    def flaky():
        return getattr(learners, os.environ["LEARNER"])()

    path = tmp_path / "new.csv"
    monkeypatch.setenv("LEARNER", "Absent")
    for n_runs in 4, 0:
        with pytest.warns(UserWarning, match="4 of 4 runs failed"):
            assert resume(path, learner={"mine": flaky})[1] == n_runs
    with pytest.warns(UserWarning, match="4 of 4 runs failed"):
        resume(path, learner={"other": lambda: 1 / 0})
    monkeypatch.setenv("LEARNER", "Perceptron")
    assert resume(path, learner={"mine": flaky}, retry=True)[1] == 4
    assert resume(path, learner={"other": lambda: learners.Perceptron()})[1] == 4
    assert [row["stop_reason"] for row in rows_of(path)] == ["certified"] * 8


def test_the_sweeps_of_release_0_2_0_resume_with_its_defaults(tmp_path):
    old = SAMPLE.with_name("release-0.2.0.csv")
    path, n_done = Path(shutil.copy(old, tmp_path)), []
    with pytest.warns(UserWarning, match="release") as notes:
        records = release_0_2_0.sweeps(out=path, progress=lambda *n: n_done.append(n))
    assert all(done == total for done, total in n_done)
    said = " ".join(str(note.message) for note in notes)
    assert "margin 0.05" in said
    assert "could not tell whether it has changed" in said
    assert sorted(r["seconds"] for r in records) == sorted(pd.read_csv(old).seconds)
    assert {r["run"] for r in records} == {row["run"] for row in rows_of(path)}

    with pytest.warns(UserWarning, match="earlier release|mine on halfspaces has changed") as notes:
        sweep("halfspaces", {"mine": learners.Perceptron()}, dim=4, epsilon=0.1, seeds=2, out=path)
    assert len(notes) == 2


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-A1+1", "@SUM(1)", "\t=1+1\n", "\uff1d1+1"])
def test_a_name_does_not_become_a_formula(tmp_path, name):
    path = tmp_path / "new.csv"
    resume(path, learner={name: "perceptron"}, seeds=1)
    assert {row["learner"] for row in rows_of(path)} == {"'" + name.strip()}
    assert resume(path, learner={name: "perceptron"}, seeds=1)[1] == 0


def test_an_option_stays_text_or_a_number_as_it_was(tmp_path):
    def mine(tag):
        return learners.Perceptron()

    resume(tmp_path / "a.csv", learner=mine, tag=["-A1", -1.5, "\0\x1b"], epsilon=0.1, seeds=1)
    assert [row["tag"] for row in rows_of(tmp_path / "a.csv")] == ["'-A1", "-1.5", r"\x00\x1b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,age\nAda,36\n", "something other than a sweep's records"),
        (b"one line of notes", "something other than"),
        (b'"' + b"x" * 200_000, "something other than"),
        (b"\n", "something other than"),
        (b"PK\x03\x04\xff\x00\n", "not UTF-8"),
        (SAMPLE.read_text().encode("utf-16"), "not UTF-8 text; save it as CSV UTF-8"),
        (SAMPLE.read_bytes().replace(b",", b";"), "not separated by commas"),
        (SAMPLE.read_bytes().replace(b"n_draws", b"draws"), "lacks the column n_draws"),
        (SAMPLE.read_bytes().replace(b"certified,", b"certified,x"), "line 2 .its n_labels"),
        (SAMPLE.read_bytes().replace(b"certified", b""), "line 2 .its stop_reason is blank"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_resumed_is_left_as_it_is(path, content, message):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        resume(path, seeds=3)
    assert path.read_bytes() == content


def test_a_path_that_cannot_be_written_is_refused_before_any_run(tmp_path):
    with pytest.raises(IsADirectoryError):
        resume(tmp_path)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        resume(tmp_path / "missing" / "runs.csv")


def test_without_locks_a_sweep_goes_on_but_not_into_a_file_that_was_replaced(path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def intrude(n_done, n_runs):
        if n_done == 7:
            resume(path, learner=learners.MarginPerceptron, seeds=1)

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    assert resume(path, seeds=3)[1] == 4
    with pytest.raises(ValueError, match="was replaced during the sweep"):
        sweep("halfspaces", "perceptron", **{**GRID, "seeds": 4}, out=path, progress=intrude)
    assert resume(path, learner="perceptron", seeds=4)[1] == 1


def test_a_second_sweep_cannot_write_to_a_file_in_use(path):
    refusals = []

    def intrude(n_done, n_runs):
        if n_done == 5:
            with pytest.raises(ValueError, match="another sweep is writing") as refusal:
                resume(path, learner=learners.MarginPerceptron)
            refusals.append(refusal)

    sweep("halfspaces", "perceptron", **{**GRID, "seeds": 3}, out=path, progress=intrude)
    assert (len(refusals), len(rows_of(path))) == (1, 10)


def test_the_first_accent_brings_a_byte_order_mark_and_the_records_still_resume(path):
    before, template = rows_of(path), rows_of(path)[0]
    names = [f"r{n:016}" for n in range(3)]
    with RecordsFile(path).appending([], []) as records:
        for name, learner in zip(names, ["plain", "naïve", "über"], strict=True):
            records.add(template | {"run": name, "learner": learner})
            assert path.read_bytes().count(BOM_UTF8) == (learner != "plain")
        with pytest.raises(ValueError, match="another sweep"), RecordsFile(path).appending([], []):
            pass
    assert rows_of(path)[: len(before)] == before
    assert [row["learner"] for row in rows_of(path)[-3:]] == ["plain", "naïve", "über"]
    path.write_bytes(path.read_bytes().removeprefix(BOM_UTF8))
    with RecordsFile(path).appending([], []) as records:
        assert set(names) <= records.outcomes.keys()
    assert path.read_bytes().startswith(BOM_UTF8)
    assert resume(path)[1] == 0
