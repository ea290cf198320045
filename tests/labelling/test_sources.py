"""Whose answer stands, which row it belongs to, and which columns are learnt from."""

import random
from pathlib import Path

import pytest

from tests.labelling.commands import OTHER, column, cotrain, customers, read, typing, write

START = "label", "t.csv", "--classes", "stay,leave", "--model", "m"
LABEL = *START, "--columns", "note"


@pytest.fixture
def rows():
    write("t.csv", rows := customers(30, random.Random(0)))
    return rows


def predicted():
    assert cotrain("predict", "m", "t.csv", "--out", "p.csv", "--ignore-bad-cells").status == 0
    return [row["prediction"] if row["source"] == "answer" else None for row in read("p.csv")]


def batch(*options, size=4):
    assert cotrain(*options, "--questions", "q.csv", "--batch", size).status == 0
    return read("q.csv")


def test_a_column_s_present_labels_stand(rows):
    def export(labels):
        write("t.csv", [row | {"old": labels.get(n, "")} for n, row in enumerate(rows)])
        assert cotrain(*LABEL, "--known-labels", "old", "--export", "e.csv").json["conflicts"] == []
        return {int(row["row"]) - 2: row["answer"] for row in read("e.csv")}

    for labels in (
        {0: "stay", 1: "stay", 2: "stay"},
        {0: "leave", 2: "stay"},
        {0: "stay", 1: "stay"},
    ):
        assert export(labels) == labels


def test_a_file_s_newer_answer_replaces_its_older_but_not_a_namesake_s(rows):
    questions = batch(*LABEL)
    Path("bob").mkdir()
    for path, label, n_conflicts in (
        ("q.csv", "stay", 0),
        ("q.csv", "leave", 0),
        ("bob/q.csv", "stay", 4),
    ):
        write(path, [question | {"answer": label} for question in questions])
        report = cotrain(*LABEL, "--import", path).json
        assert (report["n_imported"], len(report["conflicts"])) == (4, n_conflicts)
    assert report["conflicts"][0]["answers"] == {"leave": "q.csv", "stay": "bob/q.csv"}


def test_people_are_named_in_the_export_and_compared(rows):
    cotrain(*LABEL, "--by", "ann", person=typing("e 2 stay e 3 stay e 4 stay e 4 leave"))
    report = cotrain(*LABEL, "--by", "bob", person=typing("e 2 stay e 3 leave")).json
    assert report["conflicts"] == [{"row": 3, "answers": {"stay": "ann", "leave": "bob"}}]
    assert report["agreement"] == [{"first": "ann", "second": "bob", "n_rows": 2, "n_agreed": 1}]
    assert "Nothing to undo" in cotrain(*LABEL, "--by", "cy", person=typing("u")).screen
    cotrain(*LABEL, "--by", "cy", person=typing("leave"))
    for command in LABEL, ("label", "--model", "m"):
        cotrain(*command, "--export", "e.csv")
        exported = [(row["row"], row["by"], row["answer"]) for row in read("e.csv")]
        assert exported == [("2", "ann, bob", "stay"), ("3", "cy", "leave"), ("4", "ann", "leave")]


def test_rows_that_fewer_columns_make_equal_are_a_conflict_until_it_is_settled(rows):
    write("t.csv", [row | {"plan": "abc"[n // 2 % 3]} for n, row in enumerate(rows)])
    cotrain(*START, "--columns", "note,plan", person=typing("e 2 stay e 3 leave"))
    assert len(cotrain(*START, "--columns", "plan").json["conflicts"]) == 1
    assert cotrain(*START, person=typing("stay")).json["conflicts"] == []


@pytest.mark.parametrize(
    "pair",
    [("1234567890123456789", "1234567890123456788"), ("refused", "pending"), ("3.1", "3.10")],
)
def test_rows_that_are_one_to_the_model_keep_their_own_answers(pair):
    cells, known = [*pair, pair[0], *range(40)], ["stay", "leave", *[""] * 41]
    write(
        "t.csv",
        [{"x": x, "y": "ab"[x in range(9)], "old": y} for x, y in zip(cells, known, strict=True)],
    )
    assert cotrain(*START, "--known-labels", "old", "--ignore-bad-cells").json["conflicts"] == []
    assert predicted() == ["stay", "leave", "stay", *[None] * 40]


def test_ids_are_shown_and_keep_rows_apart_unless_the_columns_leave_them_out(rows):
    write("t.csv", [{"id": n, "note": rows[n % 15]["note"]} for n in range(30)])
    assert "id: 0" in cotrain(*START, person=typing("e", "2", "stay")).screen
    assert cotrain(*START).json["n_labels"] == 1
    assert predicted().count("stay") == 1
    cotrain(*LABEL)
    assert predicted().count("stay") == 2


def test_a_column_as_the_oracle_shares_no_answer(rows):
    write("t.csv", [*rows, *(row | {"truth": OTHER[row["truth"]]} for row in rows)])
    cotrain(*LABEL, "--label-column", "truth")
    assert predicted() == [*column(rows, "truth"), *[None] * 30]


def test_a_respelt_table_keeps_its_answers_and_both_counts_are_reported(rows):
    table = [{"note": row["note"], "day": f"2024-03-{13 + n % 15}"} for n, row in enumerate(rows)]
    write("t.csv", table)
    cotrain(*START, person=typing("e 2 stay e 3 leave e 4 stay"))
    write("t.csv", [table[0], *(row | {"day": f"3/{row['day'][-2:]}/2024"} for row in table[1:])])
    assert predicted()[:4] == ["stay", "leave", "stay", None]
    outcome = cotrain(*START, "--rematch", person=typing("e", "3", "stay"))
    assert "1 answers were found again exactly, and 2 by value" in outcome.screen
    cotrain("label", "--model", "m", "--export", "e.csv")
    assert column(read("e.csv"), "answer") == ["stay"] * 3


@pytest.mark.parametrize("own", ["question_id", "answer", "row", "by"])
def test_an_export_comes_back_whatever_its_table_s_columns_are_called(rows, own):
    write("t.csv", [{own: f"Q{n % 4}", "note": row["note"]} for n, row in enumerate(rows)])
    given = cotrain(*START, "--export", "e.csv", person=typing("stay", "leave", "stay")).json
    cotrain("label", "--model", "m", "--export", "f.csv")
    for name in "e.csv", "f.csv":
        assert (
            cotrain(*START, "--model", name[0], "--import", name).json["labels"] == given["labels"]
        )


def test_an_import_takes_the_column_that_the_export_named(rows):
    cotrain(*LABEL, "--export", "e.csv", person=typing("stay", "stay"))
    write("e.csv", [row | {"answer": "leave", "answer_old": "stay"} for row in read("e.csv")])
    assert cotrain(*LABEL, "--model", "bob", "--import", "e.csv").json["labels"]["leave"] == 2


def test_an_export_in_which_one_row_was_respelt_as_another_is_refused():
    write("t.csv", [{"x": x} for x in ("3.1", "3.10", "4", "5")])
    write("e.csv", [{"row": 3, "x": "3.1", "answer": "stay"}])
    assert "is numbered 3, but is spelt as line 2" in cotrain(*START, "--import", "e.csv").screen


@pytest.mark.parametrize("left_behind", [["question_id"], ["question_id", "row"], ["note"]])
def test_a_batch_of_which_only_some_columns_were_sorted_is_refused(rows, left_behind):
    write("t.csv", [row | {"note": "@user " + row["note"]} for row in rows])
    questions = [question | {"answer": "stay"} for question in batch(*LABEL)]
    pairs = zip(questions, questions[::-1], strict=True)
    write("q.csv", [moved | {name: own[name] for name in left_behind} for own, moved in pairs])
    assert "sort whole rows" in cotrain(*LABEL, "--import", "q.csv").screen


def test_an_import_reports_all_its_bad_cells_at_once(rows):
    questions = batch(*LABEL)
    write(
        "a.csv",
        [q | {"answer": a} for q, a in zip(questions, ["sty", "stay", "x", ""], strict=True)],
    )
    write("b.csv", [questions[0] | {"answer": "y"}, questions[1] | {"question_id": "q9"}])
    screen = cotrain(*LABEL, "--import", "a.csv", "--import", "b.csv").screen
    assert screen.count("\n") == 1
    for place in "2 of a", "4 of a", "2 of b", "3 of b":
        assert f"line {place}.csv has" in screen


def test_more_labels_than_the_budget_are_not_counted_against_it(rows, run):
    write("q.csv", [question | {"answer": "stay"} for question in batch(*LABEL)])
    assert " 4: stay 4" in run(*LABEL, "--import", "q.csv", "--budget", 2).out


def test_from_a_pipe_a_class_s_name_is_never_taken_for_a_key(rows):
    outcome = cotrain(
        "label",
        "t.csv",
        "--model",
        "m",
        "--classes",
        "s,m,q",
        person=typing("s", "m", "q", ":s", ":q"),
    )
    assert (outcome.json["labels"], outcome.json["n_skipped"]) == ({"s": 1, "m": 1, "q": 1}, 1)
    assert "[:s] skip  [u] undo" in outcome.screen


@pytest.mark.parametrize(
    ("more", "kept"),
    [
        (lambda y, n: {"prediction": y, "confidence": n / 99, "source": "model"}, []),
        (lambda y, n: {"final_label": y, "source": "draft", "probability_stay": n / 99}, []),
        (lambda y, n: {"guess": y.upper() if n % 2 else ""}, []),
        (lambda y, n: {"source": "ab"[n % 2], "confidence": n / 99}, ["source", "confidence"]),
    ],
)
def test_columns_that_hold_labels_are_learnt_from_only_if_they_are_named(rows, more, kept):
    table = [row | more(row["truth"], n) for n, row in enumerate(rows)]
    write("t.csv", table)
    command = "label", "t.csv", "--label-column", "truth", "--budget", 3, "--model"
    assert list(cotrain(*command, "m").json["columns"]) == ["note", *kept]
    assert (
        len(cotrain(*command, "n", "--columns", f"note,{list(table[0])[2]}").json["columns"]) == 2
    )


def test_several_columns_of_zeros_and_ones_are_indicators_and_not_labels():
    write("t.csv", [{name: n >> bit & 1 for bit, name in enumerate("abcy")} for n in range(16)])
    report = cotrain("label", "t.csv", "--label-column", "y", "--budget", 3, "--model", "m").json
    assert list(report["columns"]) == ["a", "b", "c"]
