"""``--questions`` and ``--import``."""

import csv
from pathlib import Path

import openpyxl
import pytest

from tests.cli.sessions import CLASSES, COMMAND, another, fill_in, key_of, lines_asked
from tests.tables.news import news, read_csv, write_csv


@pytest.fixture
def send(sit):
    def send(name, size=6, **keywords):
        return sit("", "--questions", name, "--batch", size, **keywords)

    return send


def test_batches_and_the_prompt_do_not_overlap(sit, send, table):
    write_csv(table, news(20))
    send("a.csv"), send("b.csv")
    sent = [int(row["row"]) for name in ("a.csv", "b.csv") for row in read_csv(Path(name))]
    asked = lines_asked(sit("." * 9 + "q"))
    assert sorted(sent + asked[:8]) == list(range(2, 22))
    assert asked[8] in sent  # Nothing else is left.
    assert "no row is left" in send("c.csv").err


def test_a_workbook_offers_the_classes(send):
    send("a.xlsx")
    sheet = openpyxl.load_workbook("a.xlsx").worksheets[0]
    assert [cell.value for cell in sheet[1]] == ["question_id", "row", "title", "body", "answer"]
    assert [rule.type for rule in sheet.data_validations.dataValidation] == ["list"]


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
def test_a_sheet_may_be_sorted_filtered_and_saved_another_way(sit, send, extension):
    send("a.xlsx")
    fill_in("a.xlsx", "back" + extension, {1: "", 2: "Skip"}, order=lambda rows: rows[:0:-1])
    report = sit("", "--import", "back" + extension, "--export", "all.csv").json
    assert [report[key] for key in ("n_labels", "n_skipped", "n_out")] == [3, 1, 2]
    assert all(row["answer"] == row["label"] for row in read_csv(Path("all.csv")))


def test_a_colleague_s_encoding_is_not_the_table_s(sit, send, table):
    write_csv(table, [[n, title + " café", *rest] for n, title, *rest in news(30)])
    send("a.csv")
    rows = fill_in("a.csv")
    with open("back.csv", "w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    assert sit("", "--import", "back.csv", "--encoding", "cp1252").json["n_labels"] == 6
    assert sit("q").json["n_labels"] == 6


def test_a_conflict_is_listed_asked_again_and_stays_settled(sit, send):
    send("a.csv")
    first = fill_in("a.csv", "ann.csv")[0]
    right, wrong, line = first["answer"], another(first["answer"]), int(first["row"])
    fill_in("a.csv", "bob.csv", {0: wrong, 1: "skip"})
    both = "--import", "ann.csv", "--import", "bob.csv"
    report = sit("", *both).json
    assert report["conflicts"] == [{"row": line, "answers": {right: "ann.csv", wrong: "bob.csv"}}]
    assert report["n_labels"] == 5
    assert lines_asked(sit(key_of(right) + "q"))[0] == line
    before = sit("q").json["labels"], Path("m.answers").read_bytes()
    report = sit("", *both).json
    assert (report["n_imported"], report["conflicts"]) == (0, [])
    assert (report["labels"], Path("m.answers").read_bytes()) == before


def test_a_later_batch_settles_a_conflict_unless_it_has_one_too(sit, send):
    send("a.csv")
    first = fill_in("a.csv", "ann.csv")[0]
    fill_in("a.csv", "bob.csv", {0: another(first["answer"])})
    sit("", "--import", "ann.csv", "--import", "bob.csv")
    send("b.csv", 2), send("c.csv", 2)
    assert fill_in("b.csv", "cy.csv")[0]["row"] == first["row"]
    assert first["row"] not in [row["row"] for row in read_csv(Path("c.csv"))]
    assert sit("", "--import", "cy.csv").json["conflicts"] == []
    fill_in("b.csv", "di.csv", {0: another(first["answer"])})
    assert len(sit("", "--import", "di.csv").json["conflicts"]) == 1


def test_a_batch_outlives_a_renamed_class_and_a_reordered_table(sit, send, table):
    send("a.csv", 12)
    rows = fill_in("a.csv")
    write_csv(table, news(200)[::-1])
    report = sit("", "--import", "a.csv", "--rename", "NA=Weather", "--rematch").json
    assert report["labels"]["Weather"] == sum(row["answer"] == "NA" for row in rows) > 0


def test_another_person_s_export_is_matched_by_its_cells(sit):
    theirs = sit(".....q", "--model", "theirs", "--export", "theirs.csv").json["labels"]
    assert sit("", "--import", "theirs.csv").json["labels"] == theirs


def test_the_table_s_own_column_called_answer_is_not_taken_for_one(sit, send, table):
    write_csv(table, news(30), ["id", "title", "Answer", "label"])
    command = [word.replace("body", "Answer") for word in COMMAND]
    send("a.csv", command=command)
    fill_in("a.csv")
    assert sit("", "--import", "a.csv", command=command).json["n_labels"] == 6


def _ids_reversed(rows):
    return [
        row | {"question_id": other["question_id"]}
        for row, other in zip(rows, rows[::-1], strict=True)
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"answer": {5: "Sprot"}}, "line 7 of bad.csv has 'Sprot'"),
        ({"order": lambda rows: [rows[0] | {"question_id": "q1-1-000000"}]}, "is no question of"),
        ({"order": _ids_reversed}, "sort whole rows"),
        ({"order": lambda rows: [{"answer": "Sport", "x": ""}]}, "no column 'question_id'"),
    ],
)
def test_one_wrong_file_stops_the_whole_import(sit, send, damage, message):
    send("a.csv")
    fill_in("a.csv", "good.csv"), fill_in("a.csv", "bad.csv", **damage)
    before = Path("m.answers").read_bytes()
    assert message in sit("", "--import", "good.csv", "--import", "bad.csv").err
    assert Path("m.answers").read_bytes() == before


def test_a_batch_is_never_overwritten(sit, send):
    send("a.csv")
    rows = fill_in("a.csv")
    assert "may hold answers" in send("a.csv").err
    assert "not an earlier output" in sit("q", "--export", "a.csv").err
    assert read_csv(Path("a.csv")) == rows


def test_a_colleague_who_skips_a_recheck_leaves_the_answer_as_it_was(sit):
    before = sit("." * 12).json["labels"]
    sit("", "--recheck", 3, "--questions", "again.csv")
    fill_in("again.csv", answer=dict.fromkeys(range(3), "skip"))
    report = sit("", "--import", "again.csv").json
    assert (report["labels"], report["n_skipped"], report["n_out"]) == (before, 0, 0)


def test_a_colleague_who_skips_a_conflict_does_not_settle_it(sit, send):
    send("a.csv")
    rows = fill_in("a.csv")
    fill_in("a.csv", "b.csv", {0: another(rows[0]["answer"])})
    (conflict,) = sit("", "--import", "a.csv", "--import", "b.csv").json["conflicts"]
    send("c.csv", 1)
    fill_in("c.csv", answer={0: "skip"})
    assert sit("", "--import", "c.csv").json["conflicts"] == [conflict]


def test_an_export_comes_back_though_its_cells_were_guarded_against_formulas(sit, table):
    write_csv(table, [[n, f"@desk {title}", *rest] for n, title, *rest in news(30)])
    command = [word.replace(",".join(CLASSES), "+good,-bad") for word in COMMAND]
    theirs = sit("121q", "--model", "theirs", "--export", "theirs.csv", command=command).json
    assert read_csv(Path("theirs.csv"))[0]["title"].startswith("'@desk")
    ours = sit("", "--import", "theirs.csv", command=command).json
    assert ours["labels"] == theirs["labels"] == {"+good": 2, "-bad": 1}
