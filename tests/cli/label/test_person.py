"""``cotrain label`` with a person as the oracle."""

import shutil
from pathlib import Path

import pytest

from tests.cli.sessions import COMMAND, lines_asked
from tests.tables.news import VIEWS, news, read_csv, topic_of, write_csv


def test_answers_make_a_model_that_predicts(sit, run, tmp_path):
    assert sit("." * 12).json["n_labels"] == 12
    run("predict", "m", "t.csv", "--out", "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert sum(row["prediction"] == row["label"] for row in rows) > 190


def test_quitting_and_ctrl_c_do_not_change_the_questions(sit):
    unbroken = lines_asked(sit("..s" + "." * 10, "--model", "other"))
    first, second, third = sit("..sq"), sit("....^"), sit("." * 6)
    assert (first.json["n_labels"], second.status, third.json["n_labels"]) == (2, 130, 12)
    assert lines_asked(first)[:-1] + lines_asked(second)[:-1] + lines_asked(third) == unbroken


def test_predict_refits_a_model_that_lacks_the_latest_answers(sit, run, table):
    def predict(path):
        return run("predict", "m", path, "--out", "out.csv", "--json").json

    sit("..^")
    assert predict("t.csv")["n_answered"] == 2
    sit("..^")
    assert (predict("t.csv")["n_answered"], predict("t.csv")["notes"]) == (4, [])
    before = Path("m").read_bytes()
    sit("q")
    assert Path("m").read_bytes() == before


def test_without_its_table_a_model_that_is_behind_gives_no_stale_answer(sit, run, table):
    line = lines_asked(sit("1q"))[0]
    sit(["2", "e", str(line), "3", "^"])
    write_csv(Path("one.csv"), [news(200)[line - 2]])
    table.unlink()
    assert "older than its answers" in run("predict", "m", "one.csv", "--out", "out.csv").err
    (row,) = read_csv(Path("out.csv"))
    assert (row["prediction"], row["source"]) == ("NA", "answer")


def test_an_undone_mistake_leaves_no_trace(sit):
    right = sit("." * 12, "--model", "other", "--export", "right.csv")
    sit("u...11q")
    mended = sit("uu" + "." * 9, "--export", "mended.csv")
    assert lines_asked(mended)[2:] == lines_asked(right)[3:]
    assert mended.json["labels"] == right.json["labels"]


def test_skips_cost_no_budget_and_no_row_is_asked_twice(sit, table):
    write_csv(table, news(30))
    outcome = sit("....." + "s" * 15 + "." * 7)
    assert (outcome.json["n_labels"], outcome.json["n_skipped"]) == (12, 15)
    assert len(set(lines_asked(outcome))) == 27


def test_a_table_shorter_than_the_budget_ends_the_session(sit, table):
    write_csv(table, news(5))
    assert sit("." * 12).json["n_labels"] == 5


def test_quitting_at_once_saves_no_model_and_binds_to_nothing(sit, tmp_path):
    assert sit("q").json["model"] is None
    assert not (tmp_path / "m").exists()
    assert sit(".q", "--view2", "label").json["n_labels"] == 1


def test_the_budget_seed_and_classes_can_change_between_sessions(sit):
    asked = lines_asked(sit("." * 12))
    more = sit("." * 8, "--budget", 20, "--seed", 5, "--classes", "Other")
    assert (more.json["n_labels"], more.json["labels"]["Other"]) == (20, 0)
    assert not set(asked) & set(lines_asked(more))
    assert sit("", "--budget", 5).json["n_labels"] == 20


def test_a_class_that_has_answers_cannot_be_dropped(sit):
    sit("1q")
    renamed = [word.replace("Sport", "Games") for word in COMMAND]
    assert "use 'Sport'" in sit("q", command=renamed).err


def test_the_classes_and_columns_need_not_be_repeated(sit):
    first, second = sit("...q").json, sit("q", command=["label", "t.csv", "--model", "m"]).json
    assert {**second, "budget": 12} == first


def test_with_no_columns_all_but_the_ids_are_used_and_named(sit, table):
    write_csv(table, [row[:3] for row in news(200)], ["id", "title", "body"])
    command = [word for word in COMMAND if word not in VIEWS]
    first, second = sit(".q", command=command), sit("q", command=command)
    assert "Columns: title (text), body (text)" in first.err
    assert ("--encoder" in first.err, "--encoder" in second.err) == (True, False)


def test_the_columns_can_change_and_every_answer_stays(sit, tmp_path):
    command = [word for word in COMMAND if word not in VIEWS]
    before = sit("....q", "--columns", "title", command=command).json["labels"]
    assert sit("q", "--columns", "body", command=command).json["labels"] == before
    assert sit("..q").json["n_labels"] == 6
    assert sit("", "--export", "a.csv", command=["label", "--model", "m"]).json["n_exported"] == 6


def test_a_decimal_mark_is_not_forgotten_between_sessions(sit, table):
    rows = [[f"{n % 9 + 1}.{n + 100}", "ab"[n % 2]] for n in range(40)]
    write_csv(table, rows, ["price", "city"], delimiter=";")
    command = ["label", "t.csv", "--classes", "x,y", "--columns", "price,city", "--model", "m"]
    assert "two ways" in sit("q", command=command).err
    sit("12q", "--decimal", ",", command=command)
    assert sit("q", command=command).json["n_labels"] == 2


def test_near_copies_are_asked_once_and_only_equal_rows_share_the_answer(sit, run, table, tmp_path):
    rows = news(6)
    write_csv(table, rows + [[n, f" {title.upper()}", *rest] for n, title, *rest in rows] + rows)
    asked = lines_asked(sit("s11111"))
    assert sorted(asked) == [2, 3, 4, 5, 6, 7]
    run("predict", "m", "t.csv", "--out", "out.csv")
    for n, row in enumerate(read_csv(tmp_path / "out.csv")):
        assert (row["source"] == "answer") == (n % 6 + 2 != asked[0] and n // 6 != 1)


def test_the_answers_and_model_of_version_1_resume(sit, run, table, tmp_path):
    samples = Path(__file__).parents[2] / "tables" / "samples"
    for suffix in "", ".answers":
        shutil.copy(samples / f"sitting1.cotrain{suffix}", f"m{suffix}")
    write_csv(table, news(40))
    assert run("predict", "m", "t.csv", "--out", "out.csv").status == 0
    assert all(row["prediction"] == row["label"] for row in read_csv(tmp_path / "out.csv"))
    resumed = sit("u..q").json
    assert (resumed["n_labels"], resumed["n_skipped"]) == (9, 1)


def test_a_changed_table_is_reported_and_can_be_rematched(sit, table, tmp_path):
    edited = lines_asked(sit(".....q"))[0] - 2
    rows = news(200)
    rows[edited][1] += " typo"
    write_csv(table, news(20, seed=1) + rows[::-1])
    refused = sit("q")
    assert (refused.status, "has changed" in refused.err) == (2, True)

    rematched = sit("q", "--rematch", "--export", "answers.csv")
    assert (rematched.json["n_labels"], "1 of your answers" in rematched.err) == (4, True)
    lost, *found = read_csv(tmp_path / "answers.csv")
    assert (lost["row"], lost["answer"]) == ("", rows[edited][3])
    now = read_csv(table)
    assert [now[int(row["row"]) - 2]["label"] for row in found] == [row["answer"] for row in found]
    assert sit("q").status == 0


def test_saving_the_table_another_way_is_no_change(sit, table):
    sit("...q")
    write_csv(table, [[], *([*row[:3], ""] for row in news(200))], delimiter=";")
    assert sit("q").json["n_labels"] == 3


def test_answers_can_be_exported_without_their_table(sit, run, table, tmp_path):
    sit("..s.q")
    assert "would overwrite" in run("label", "--model", "m", "--export", "t.csv").err
    table.unlink()
    assert run("label", "--model", "m", "--export", "a.csv", "--json").json["n_exported"] == 3
    assert all(row["answer"] == topic_of(row["body"]) for row in read_csv(tmp_path / "a.csv"))


def test_a_model_is_not_replaced_once_its_answers_are_gone(sit, tmp_path):
    sit("...q")
    (tmp_path / "m.answers").unlink()
    assert "choose another --model" in sit("...q").err


def test_digits_as_classes_are_their_own_keys(sit):
    command = [word.replace("Sport,Money,NA", "0,1") for word in COMMAND]
    assert sit("1120q", command=command).json["labels"] == {"0": 1, "1": 2}


def test_a_long_cell_is_cut_until_more_is_asked_for(sit, table):
    write_csv(table, [[n, title, body * 99 + " END", ""] for n, title, body, _ in news(9)])
    assert "END" not in sit("q").err
    assert "END" in sit("mq").err


@pytest.mark.parametrize(
    ("classes", "typed", "meant"),
    [
        ("-1,1", "1", "1"),
        ("-1,1", "2", "-1"),
        ("0,1,unsure", "1", "1"),
        ("0.0,1.0", "1", "1.0"),
        ("S,M,L", "S", "S"),
    ],
)
def test_typing_a_class_s_name_never_gives_another_answer(sit, classes, typed, meant):
    command = ["label", "t.csv", *VIEWS, f"--classes={classes}", "--model", "m"]
    assert sit([typed], command=command).json["labels"][meant] == 1
