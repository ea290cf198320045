"""Starting from labels that exist, finding rows, and mending answers."""

from pathlib import Path

import pytest

from cotrain.tables._formats import write_table
from tests.cli.sessions import COMMAND, another, key_of, lines_asked
from tests.tables.news import HEADER, VIEWS, news, read_csv, write_csv

KNOWN = "--known-labels", "label"


def partly_labelled(every=10):
    return [row if n % every == 0 else [*row[:3], ""] for n, row in enumerate(news(200))]


def test_known_labels_cost_no_budget_and_are_not_asked(sit, table):
    write_csv(table, partly_labelled())
    outcome = sit("u" + "." * 12, *KNOWN)
    assert (outcome.json["n_labels"], outcome.json["n_known"]) == (32, 20)
    assert all((line - 2) % 10 for line in lines_asked(outcome))
    assert sit("q").json["n_labels"] == 32


def test_known_labels_give_the_classes(sit, table):
    write_csv(table, partly_labelled())
    report = sit("q", *KNOWN, command=["label", "t.csv", "--model", "m"]).json
    assert (report["classes"], list(report["columns"])) == (["Money", "NA", "Sport"], HEADER[1:3])


@pytest.mark.parametrize("option", ["--known-labels", "--label-column", "--import", "--examples"])
def test_every_way_in_agrees_on_what_is_no_label(sit, option):
    cells = [None, "", " ", "\u200b", [], ["Sport"], "Money", "NA"]
    rows = [[*row[1:3], cell] for row, cell in zip(news(8), cells, strict=True)]
    column = "answer" if option == "--import" else "label"
    write_table(Path("t.jsonl"), ["title", "body", column], rows)
    value = column if "label" in option else "t.jsonl"
    report = sit("q", option, value, command=["label", "t.jsonl", *COMMAND[2:]]).json
    assert report["n_examples" if option == "--examples" else "n_labels"] == 3


def test_a_correction_beats_the_column_until_the_column_changes(sit, table):
    rows = partly_labelled()
    write_csv(table, rows)
    assert sit(["e", "2", key_of("Sport"), "q"], *KNOWN).json["conflicts"] == []
    assert sit("q", *KNOWN, "--export", "a.csv").json["conflicts"] == []
    assert read_csv(Path("a.csv"))[0]["answer"] == "Sport" != rows[0][3]
    rows[0][3] = "NA"
    write_csv(table, rows)
    assert [conflict["row"] for conflict in sit("q", *KNOWN).json["conflicts"]] == [2]


def test_copies_with_different_known_labels_are_a_conflict(sit, table):
    rows = partly_labelled()
    write_csv(table, [*rows, [*rows[0][:3], "Sport"]])
    assert lines_asked(sit("q", *KNOWN)) == [2]


def test_any_answer_can_be_found_by_a_word_edited_and_restored(sit, table):
    line = lines_asked(sit(".....q"))[1]
    row, before = read_csv(table)[line - 2], sit("q").json["labels"]
    edited = sit(["e", row["body"], str(line), key_of(another(row["label"])), "q"])
    assert "The last 1 of 1 answers" in edited.err
    assert edited.json["labels"][row["label"]] == before[row["label"]] - 1
    assert edited.json["n_labels"] == 5
    assert sit("uq").json["labels"] == before


def test_a_recheck_shows_the_wrong_answers_first_and_a_kept_one_only_once(sit, table):
    rows = partly_labelled(every=3)
    for n in 30, 150:
        rows[n][3] = another(rows[n][3])
    write_csv(table, rows)
    first = sit([".", " "], *KNOWN, "--recheck", 2)
    assert sorted(lines_asked(first)) == [32, 152]
    assert not {32, 152} & set(sit("q", "--recheck", 3).json["recheck"])
    assert sit("sss", "--recheck", 3).json["labels"] == first.json["labels"]


def test_classes_are_renamed_and_merged_and_the_same_command_resumes(sit):
    before = sit("." * 9 + "q").json["labels"]
    merged = {"Sport": before["Sport"], "a=b": before["Money"] + before["NA"]}
    options = "--rename", "money=a=b", "--rename", "NA=a=b"
    assert sit("q", *options).json["labels"] == merged
    assert sit("q", *options).json["labels"] == sit("q").json["labels"] == merged
    assert sit("q", "--rename", "a=b=c").json["classes"] == ["Sport", "c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rename", "Sprot=x"], "OLD is one of"),
        (["--rename", "Sport=NA", "--rename", "NA=Sport"], "on both sides"),
        (["--rename", "Sport=NA", "--rename", "Money=NA"], "has 1 class"),
        (["--find", "sprot"], "did you mean 'Sport'"),
        (["--batch", 5], "--questions"),
        (["--columns", "title"], "either --columns"),
        (["--known-labels", "id"], "none of 'Sport'"),
    ],
)
def test_a_mistake_changes_no_answer(sit, options, message):
    before = sit("...q").json["labels"]
    outcome = sit("q", *options)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert sit("q").json["labels"] == before


def test_one_example_finds_a_rare_class(sit, table):
    rows = [row for row in news(300) if row[3] != "NA"]
    rows[50:50] = [row for row in news(300) if row[3] == "NA"][:4]
    write_csv(table, rows)
    write_csv(Path("e.csv"), [["rain storm frost wind cloud flood", "na"]], ["text", "class"])
    assert sit("...q", "--examples", "e.csv", "--find", "NA").json["labels"]["NA"] == 3
    assert sit("q").json["n_examples"] == 1


def test_a_search_asks_the_rows_that_have_the_words(sit, table):
    rows = news(200)
    for n in 7, 70, 170:
        rows[n][2] += " Zebra (x"
    write_csv(table, rows)
    asked = lines_asked(sit(["/", "(x zebra", ".", ".", ".", "q"]))
    assert sorted(asked[1:4]) == [9, 72, 172]
    assert asked[4] not in asked[1:4]


def test_a_thousand_classes_are_taken_by_number_or_by_part_of_a_name(sit):
    classes = ",".join(f"kind_{n}_of_{1000 - n}x" for n in range(1000))
    command = ["label", "t.csv", *VIEWS, "--model", "m", "--classes", classes]
    outcome = sit(["1000", "kind_77", "_77_ 923", "q"], command=command)
    assert "That could be" in outcome.err
    answered = {name for name, count in outcome.json["labels"].items() if count}
    assert answered == {"kind_999_of_1x", "kind_77_of_923x"}


def test_the_estimate_comes_with_its_trend_and_basis_and_points_to_a_review(sit, run, table):
    rows = [[n % 2 + n / 1000, "ab"[n % 2] if n < 50 else ""] for n in range(150)]
    write_csv(table, rows, ["size", "label"])
    command = ["label", "t.csv", "--columns", "size", "--model", "m", *KNOWN, "--budget", 1]
    sit("q", command=command)
    rows[50:80] = [[size, "ab"[int(size)]] for size, _ in rows[50:80]]
    write_csv(table, rows, ["size", "label"])
    outcome = sit("s1", command=command)
    assert 0.5 < outcome.json["estimated_accuracy"] <= 1
    assert "at 50 labels); no guarantee" in outcome.err
    out = " ".join(run(*command).out.split())
    assert "no fair sample" in out
    assert "cotrain review t.csv --model m" in out
