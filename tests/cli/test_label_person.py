"""``cotrain label`` with a person as the oracle."""

import io
import json
import os
import re
import signal
import sys

import pytest

from tests.tables.news import TOPICS, VIEWS, news, read_csv, topic_of, write_csv

CLASSES = list(TOPICS)
COMMAND = [
    "label",
    "t.csv",
    *VIEWS,
    "--classes",
    ",".join(CLASSES),
    "--model",
    "m",
    "--budget",
    "12",
]


class Person(io.TextIOBase):
    """Types a script. For each ``.`` it reads the screen, and presses the right key."""

    def __init__(self, script, screen):
        self.script, self.screen = iter(script), screen

    def readline(self):
        key = next(self.script, None)
        if key == "^":
            raise KeyboardInterrupt
        if key == ".":
            key = str(CLASSES.index(topic_of(self.screen.getvalue().rpartition("title:")[2])) + 1)
        return f"{key}\n" if key else ""


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_csv(tmp_path / "t.csv", news(200))


@pytest.fixture
def sit(run, monkeypatch):
    """Run one sitting. Return its outcome, with the screen in place of standard error."""

    def sit(script, *options, command=COMMAND):
        screen = io.StringIO()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", Person(script, screen))
            patch.setattr(sys, "stderr", screen)
            outcome = run(*command, "--json", *options)
        return type(outcome)(outcome.status, outcome.out, screen.getvalue())

    return sit


def lines_asked(outcome):
    return [int(number) for number in re.findall(r"labelled \| line (\d+)", outcome.err)]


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


def test_predict_says_when_the_model_lacks_the_latest_answers(sit, run):
    def notes():
        return run("predict", "m", "t.csv", "--out", "out.csv", "--json").json["notes"]

    sit("...q")
    os.utime("m", (0, 0))  # File times are too coarse to order two sittings this brief.
    sit("..^")
    assert "older than its answers" in notes()[0]
    sit("q")
    assert notes() == []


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


def test_a_table_shorter_than_the_budget_ends_the_sitting(sit, table):
    write_csv(table, news(5))
    assert sit("." * 12).json["n_labels"] == 5


def test_quitting_at_once_saves_no_model_and_binds_to_nothing(sit, tmp_path):
    assert sit("q").json["model"] is None
    assert not (tmp_path / "m").exists()
    assert sit(".q", "--view2", "label").json["n_labels"] == 1


def test_the_budget_seed_and_classes_can_change_between_sittings(sit):
    asked = lines_asked(sit("." * 12))
    more = sit("." * 8, "--budget", 20, "--seed", 5, "--classes", "Other")
    assert (more.json["n_labels"], more.json["labels"]["Other"]) == (20, 0)
    assert not set(asked) & set(lines_asked(more))
    assert sit("", "--budget", 5).json["n_labels"] == 20


def test_answers_are_not_carried_to_other_columns_or_classes(sit):
    sit("1q")
    assert "about the columns 'title', 'body'" in sit("q", "--view2", "label").err
    renamed = [word.replace("Sport", "Games") for word in COMMAND]
    assert "use 'Sport'" in sit("q", command=renamed).err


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


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_on_a_terminal_no_answer_is_lost_to_sigkill_and_no_cell_is_obeyed(table, tmp_path):
    import pexpect

    hostile = " \x1b]0;owned\x07 \x9b31m [blink]x[/blink] [/] :smile: \u202e"
    write_csv(table, [[n, title, body + hostile, ""] for n, title, body, _ in news(200)])

    def start():
        arguments = ["-m", "cotrain", *COMMAND]
        return pexpect.spawn(
            sys.executable, arguments, encoding="utf-8", timeout=120, dimensions=(40, 200)
        )

    def question(child, n_answers):
        child.expect(rf"{n_answers} of 12 labelled \| line (\d+)(.*?) quit")
        assert "[blink]x[/blink] [/] :smile:" in child.after
        assert not {"\x07", "\x9b", "\u202e"} & set(child.after)
        return int(child.match[1]), topic_of(child.match[2])

    def answer(child, numbers):
        for n_answers in numbers:
            given.append(question(child, n_answers))
            child.send(str(CLASSES.index(given[-1][1]) + 1))

    given = []
    with start() as child:
        child.sendline("1")  # too early to be about any row
        answer(child, range(9))
        open_question = question(child, 9)
        child.send("\x1b[3~")  # Delete, whose code has a digit in it
        child.expect("none of the choices")
        child.kill(signal.SIGKILL)
        child.wait()
    assert child.signalstatus == signal.SIGKILL

    with start() as child:
        answer(child, range(9, 12))
        child.expect(pexpect.EOF)
    assert (child.exitstatus, given[9]) == (0, open_question)
    records = map(json.loads, (tmp_path / "m.answers").read_text().splitlines())
    assert [(record["row"], record["label"]) for record in records if "label" in record] == given
    assert (tmp_path / "m").exists()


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
