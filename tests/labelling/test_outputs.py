"""No file is replaced unless its bytes are ours, and none is more readable than its table."""

import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from tests.labelling.commands import column, cotrain, customers, knowing, read, typing, write

ROWS = [row | {"guess": row["truth"]} for row in customers(30, random.Random(0))]
LABEL = "label", "t.csv", "--columns", "note", "--classes", "stay,leave", "--model", "m"
DRAFTS = "review", "t.csv", "--draft-column", "guess", "--columns", "note"
COMMANDS = {
    "predict": ("predict", "m", "t.csv", "--out"),
    "review": (*DRAFTS, "--out"),
    "review a model": ("review", "t.csv", "--model", "m", "--out"),
    "export": (*LABEL, "--export"),
    "export alone": ("label", "--model", "m", "--export"),
}


@pytest.fixture(autouse=True)
def _labelled(_own_folder):
    write("t.csv", ROWS)
    assert cotrain(*LABEL, person=knowing(column(ROWS, "truth"), 3)).status == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_that_was_corrected_by_hand_is_replaced_only_on_request(name):
    command = *COMMANDS[name], "out.csv"
    assert cotrain(*command).status == cotrain(*command).status == 0
    write("out.csv", corrected := [row | {"note": "seen by Ann"} for row in read("out.csv")])
    refused = cotrain(*command)
    assert (refused.status, "--overwrite" in refused.screen) == (2, True)
    assert read("out.csv") == corrected
    assert cotrain(*command, "--overwrite").status == 0
    assert read("out.csv") != corrected


def test_no_command_replaces_another_s_output_or_another_model_s_export():
    for name in "predict", "review", "export":
        assert cotrain(*COMMANDS[name], f"{name}.csv").status == 0
    for name, other in ("predict", "review"), ("review", "export"), ("export", "predict"):
        assert "not an earlier output" in cotrain(*COMMANDS[name], f"{other}.csv").screen
    assert cotrain(*LABEL, "--model", "bob", "--export", "export.csv").status == 2


def test_a_finished_table_that_was_moved_from_its_review_is_not_replaced():
    Path("ann").mkdir()
    assert cotrain(*DRAFTS, "--out", "ann/done.csv", person=lambda *_: "stay").json["done"]
    finished = Path("ann/done.csv").rename("done.csv").read_bytes()
    assert cotrain(*DRAFTS, "--out", "done.csv").status == 2
    assert Path("done.csv").read_bytes() == finished
    assert not Path("done.csv.answers").exists()


def test_an_output_that_is_corrected_during_the_session_survives_and_so_do_the_answers():
    def person(row, screen):
        Path("done.csv").write_text("mine")
        return "q" if "Saved" in screen.getvalue() else "stay"

    assert cotrain(*DRAFTS, "--out", "done.csv", person=person).status == 2
    assert Path("done.csv").read_text() == "mine"
    assert cotrain(*DRAFTS, "--out", "done.csv", "--overwrite").json["n_labels"] == 1


def test_a_whole_folder_can_be_moved_in_the_middle_of_its_work(monkeypatch, tmp_path_factory):
    for name in "predict", "review a model":
        cotrain(*COMMANDS[name], f"{name}.csv", person=typing("stay"))
    monkeypatch.chdir(shutil.move(Path.cwd(), tmp_path_factory.mktemp("moved")))
    assert cotrain(*COMMANDS["review a model"], "review a model.csv").json["n_labels"] == 1
    assert cotrain(*COMMANDS["predict"], "predict.csv").json["notes"] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize(("mode", "barred"), [(0o600, 0o077), (0o640, 0o007)])
def test_every_file_is_as_private_as_the_table_even_if_it_was_not_before(mode, barred):
    usual = os.umask(0o022)
    try:
        cotrain(*COMMANDS["predict"], "0.csv")
        Path("t.csv").chmod(mode)
        for number, command in enumerate(COMMANDS.values()):
            assert cotrain(*command, f"{number}.csv", person=typing("stay")).status == 0
        assert cotrain(*LABEL, "--questions", "q.xlsx").status == 0
        assert cotrain(*LABEL, "--model", "n", "--label-column", "truth", "--budget", 4).status == 0
        assert os.umask(0o022) == 0o022
    finally:
        os.umask(usual)
    modes = {path.name: path.stat().st_mode & 0o777 for path in Path().iterdir()}
    modes.pop(".0.csv.cotrain")  # a digest, which was not written again
    assert {name: mode for name, mode in modes.items() if mode & barred} == {}


def test_a_batch_is_recorded_before_its_file_appears(monkeypatch):
    move = Path.replace

    def move_and_die(scratch, target):
        move(scratch, target)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move_and_die)
        assert cotrain(*LABEL, "--questions", "q.csv", "--batch", 4).status == 130
    write("q.csv", [row | {"answer": "stay"} for row in read("q.csv")])
    assert cotrain(*LABEL, "--import", "q.csv").json["n_imported"] == 4


def test_a_record_that_lost_answers_is_refused_by_every_command():
    lines = Path("m.answers").read_text().splitlines(keepends=True)
    Path("m.answers").write_text("".join(lines[:-2]))
    before = Path("m").read_bytes()
    for name in "predict", "review a model", "export":
        assert "lacks answers that m was made from" in cotrain(*COMMANDS[name], "out.csv").screen
    assert Path("m").read_bytes() == before
    Path("m").unlink()
    assert cotrain(*COMMANDS["predict"], "out.csv").json["n_answered"] == 1


def test_a_column_never_sets_aside_a_person_s_answers():
    refused = cotrain(*LABEL, "--label-column", "truth", "--overwrite")
    assert "holds people's answers" in refused.screen


def test_a_model_holds_no_row_s_text():
    assert not any(row["note"].encode() in Path("m").read_bytes() for row in ROWS)


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes of files")
def test_an_export_is_as_private_as_its_table_has_become():
    Path("t.csv").chmod(0o600)
    assert cotrain(*COMMANDS["export alone"], "out.csv").status == 0
    assert not Path("out.csv").stat().st_mode & 0o077


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
@pytest.mark.parametrize("command", ["predict", "review a model", "export", "export alone"])
@pytest.mark.parametrize("target", ["t.csv", "m", "m.answers"])
def test_not_even_overwrite_follows_a_link_to_an_input(command, target):
    before = Path(target).read_bytes()
    Path("out.csv").symlink_to(target)
    assert "would overwrite" in cotrain(*COMMANDS[command], "out.csv", "--overwrite").screen
    assert Path(target).read_bytes() == before
