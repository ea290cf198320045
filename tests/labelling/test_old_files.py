"""What each release left in the middle of its work opens whole, and goes on."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import cotrain as library
from tests.labelling.commands import column, cotrain, knowing, read, write

REVIEW = "review", "t.csv", "--model", "m.cotrain", "--out", "done.csv"
LABEL = "label", "t.csv", "--model", "m.cotrain"


def restore(kind, release="0.2.0"):
    shutil.copytree(Path(__file__).with_name(f"version-{release}") / kind, ".", dirs_exist_ok=True)
    return column(read("t.csv"), "truth")


def answers_in(path):
    lines = map(json.loads, Path(path).read_text().splitlines())
    return {line["row"]: line["label"] for line in lines if line.get("event") == "answer"}


@pytest.mark.parametrize("kind", ["text", "numeric", "mixed"])
def test_a_paused_review_goes_on_with_its_drafts_and_checks_the_labels_that_it_trusted(kind):
    truth = restore(kind)
    before, given = read("done.csv"), answers_in("done.csv.answers")
    assert library.load("done.csv.review").review.result.n_labels == 5
    report = cotrain(*REVIEW).json
    assert (report["n_labels"], report["epsilon"], report["attempt"]) == (5, 0.2, 1)
    assert column(read("done.csv"), "final_label") == column(before, "final_label")
    assert given.items() <= answers_in("m.cotrain.answers").items()
    report = cotrain(*REVIEW, person=knowing(truth)).json
    assert (report["done"], report["n_known"]) == (True, 0)
    assert 0 < report["n_earlier"] < 15


def test_a_paused_review_of_a_column_goes_on():
    truth, command = restore("mixed"), ("review", "t.csv", "--draft-column", "guess")
    command += "--columns", "note,age,plan,day", "--out", "drafts.csv"
    report = cotrain(*command).json
    assert (report["n_labels"], report["n_skipped"]) == (5, 1)
    assert cotrain(*command, person=knowing(truth)).json["done"]


@pytest.mark.parametrize("name", ["final_label", "guess"])
def test_an_old_output_that_was_corrected_by_hand_is_not_replaced(name):
    restore("text")
    first, *others = read("done.csv")
    write("done.csv", [first | {name: "mine"}, *others])
    assert "--overwrite" in cotrain(*REVIEW).screen
    assert cotrain(*REVIEW, "--overwrite").json["n_labels"] == 5


def test_an_old_review_that_lost_its_draw_restarts_with_its_answers():
    restore("text")
    Path("done.csv.review").unlink()
    assert cotrain(*REVIEW, "--restart", "--overwrite").json["n_labels"] == 5


@pytest.mark.parametrize("kind", ["text", "numeric", "mixed"])
def test_answers_batches_and_exports_go_on(kind):
    truth = restore(kind)
    exported = {row["row"]: row["answer"] for row in read("export.csv")}
    report = cotrain(*LABEL, "--known-labels", "old", "--export", "now.csv").json
    assert (report["n_labels"], report["n_skipped"], report["n_out"]) == (14, 1, 3)
    assert {row["row"]: row["answer"] for row in read("now.csv")} == exported
    write("out.csv", [q | {"answer": truth[int(q["row"]) - 2]} for q in read("out.csv")])
    imports = "--import", "out.csv", "--import", "back.csv"
    assert cotrain(*LABEL, *imports).json["n_imported"] == 3


def test_an_old_model_predicts_as_it_did_and_is_left_as_it_is():
    restore("mixed")
    before = Path("m.cotrain").read_bytes()
    assert cotrain("predict", "m.cotrain", "t.csv", "--out", "now.csv").json["notes"] == []
    assert read("now.csv") == read("predicted.csv")
    assert Path("m.cotrain").read_bytes() == before


@pytest.mark.parametrize("has_record", [True, False])
def test_an_old_model_marks_no_near_copy_as_answered(has_record):
    restore("mixed")
    row = next(row for row in read("predicted.csv") if row["source"] == "answer")
    row = {name: row[name] for name in ("note", "age", "plan", "day")}
    write("new.csv", [row, row | {"age": row["age"] + "0"}, row | {"note": row["note"].upper()}])
    if not has_record:
        Path("m.cotrain.answers").rename("elsewhere")
        model = library.load("m.cotrain")
        replace(model, origin="column").save("m.cotrain")
    report = cotrain("predict", "m.cotrain", "new.csv", "--out", "now.csv").json
    assert column(read("now.csv"), "source") == ["answer" if has_record else "model"] + 2 * [
        "model"
    ]
    assert bool(report["notes"]) != has_record


def test_old_answers_outlive_a_spreadsheet_that_respells_their_dates():
    restore("mixed")
    write("t.csv", [row | {"day": f"3/{row['day'][-2:]}/2024"} for row in read("t.csv")])
    assert cotrain(*LABEL, "--rematch").json["n_labels"] == 14


def test_an_old_model_that_has_no_record_is_reviewed_and_can_be_made_again():
    restore("mixed")
    options = "--model", "column.cotrain", "--label-column", "truth"
    report = cotrain("review", "t.csv", *options, "--epsilon", 0.2, "--out", "new.csv").json
    assert (report["done"], "does not change" in report["notes"][0]) == (True, True)
    assert report["n_earlier"] > 0
    assert (
        cotrain("label", "t.csv", *options, "--columns", "note,age,plan,day", "--budget", 5).status
        == 0
    )


def test_the_files_of_version_3_go_on():
    truth = restore("text", "0.3.0")
    assert cotrain("predict", "m.cotrain", "t.csv", "--out", "p.csv").json["n_answered"] == 11
    command = (
        "review",
        "t.csv",
        "--draft-column",
        "guess",
        "--columns",
        "note",
        "--out",
        "drafts.csv",
    )
    assert cotrain(*command).json["n_labels"] == 5
    assert cotrain(*command, person=knowing(truth)).json["done"]


def restore_workbook():
    """Release 0.2.0 showed the region of three rows in four as empty, since it is merged."""
    shutil.copytree(Path(__file__).with_name("version-0.2.0") / "merged", ".", dirs_exist_ok=True)
    assert "" in column(read("back.csv"), "region")
    return column(read("done.csv"), "truth")


def test_answers_and_batches_of_rows_under_a_merged_cell_go_on():
    truth, label = restore_workbook(), ("label", "t.xlsx", "--model", "m.cotrain")
    assert cotrain("predict", "m.cotrain", "t.xlsx", "--out", "p.csv").json["n_answered"] == 12
    report = cotrain(*label, "--export", "now.csv").json
    assert (report["n_labels"], report["n_out"]) == (12, 4)
    assert sorted(column(read("now.csv"), "row")) == sorted(column(read("back.csv"), "row"))
    assert all(column(read("now.csv"), "region"))
    write("out.csv", [q | {"answer": truth[int(q["row"]) - 2]} for q in read("out.csv")])
    assert cotrain(*label, "--import", "out.csv").json["n_labels"] == 16
    assert cotrain("predict", "m.cotrain", "t.xlsx", "--out", "p.csv").json["n_answered"] == 16


def test_a_paused_review_of_rows_under_a_merged_cell_goes_on():
    restore_workbook()
    review = "review", "t.xlsx", *REVIEW[2:]
    report = cotrain(*review).json
    assert (report["n_labels"], report["attempt"]) == (3, 1)
    assert cotrain(*review).json["n_labels"] == 3
    assert cotrain("label", "t.xlsx", "--model", "m.cotrain").json["n_labels"] >= 12
