"""``cotrain label`` and ``cotrain review`` on a real terminal."""

import signal
import sys
from pathlib import Path

import pytest

import cotrain
from tests.cli.sessions import CLASSES, COMMAND, another, fill_in, key_of
from tests.tables.news import VIEWS, news, read_csv, topic_of, write_csv

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

HOSTILE = " \x1b]0;owned\x07 \x9b31m [blink]x[/blink] [/] :smile: \u202e"


def start(*arguments):
    import pexpect

    arguments = ["-m", "cotrain", *map(str, arguments)]
    child = pexpect.spawn(
        sys.executable, arguments, encoding="utf-8", timeout=120, dimensions=(40, 80)
    )
    child.delaybeforesend = None
    return child


def question(child):
    """Wait for a row, and return its line and its true class, or None if the command has ended."""
    import pexpect

    if child.expect([r"\| line (\d+)\D.*?title: (.*?) quit", pexpect.EOF]):
        child.wait()
        return None
    assert not {"\x07", "\x9b", "\u202e"} & set(child.after)
    return int(child.match[1]), topic_of(child.match[2].replace("\x1b[0m", " "))


def test_from_known_labels_to_the_finished_file_no_answer_is_lost(sit, run, table):
    rows = [[n, title, body + HOSTILE, label] for n, title, body, label in news(120)]
    write_csv(table, [row if n % 20 == 0 else [*row[:3], ""] for n, row in enumerate(rows)])
    given = {n + 2: rows[n][3] for n in range(0, 120, 20)}
    command = [*COMMAND, "--known-labels", "label", "--budget", 24]
    names = {name: name for name in CLASSES}

    def check():
        run("label", "--model", "m", "--export", "kept.csv")
        kept = {int(row["row"]): row["answer"] for row in read_csv(Path("kept.csv"))}
        assert kept == {line: names[label] for line, label in given.items()}

    def answer(child, is_right=True):
        line, label = question(child)
        given[line] = label if is_right else another(label)
        child.send(key_of(given[line]))
        return line

    with start(*command) as child:
        child.sendline("1")  # too early to be about any row
        mistaken, *_ = [answer(child, is_right=n > 0) for n in range(10)]
        question(child)
        assert "[blink]x[/blink]" in child.after
        child.send("\x1b[3~")  # Delete, whose code has a digit in it
        child.expect("none of the choices")
        child.send("q")
        assert (question(child), child.exitstatus) == (None, 0)
    check()

    for name in "a.xlsx", "b.csv":
        sit("", "--questions", name, "--batch", 5, command=command)
        given |= {int(row["row"]): row["answer"] for row in fill_in(name)}
    disputed = fill_in("a.xlsx")[0]
    fill_in("a.xlsx", "c.csv", {0: another(disputed["answer"])}, order=lambda rows: rows[::-1])
    imports = "--import", "a.xlsx", "--import", "b.csv", "--import", "c.csv"
    assert len(sit("", *imports, command=command).json["conflicts"]) == 1
    assert len(given) == 26
    del given[int(disputed["row"])]
    check()

    command += ["--rename", "NA=Weather"]
    names["NA"] = "Weather"
    with start(*command) as child:
        assert answer(child) == int(disputed["row"])
        question(child)
        child.send("e")
        child.expect("to look for:")
        child.sendline(str(mistaken))
        assert answer(child) == mistaken
        answer(child)
        open_line, _ = question(child)
        child.kill(signal.SIGKILL)
        child.wait()
    check()

    with start(*command) as child:
        assert answer(child) == open_line
        answer(child), answer(child)
        assert (question(child), child.exitstatus) == (None, 0)
    assert len(given) == 30
    check()

    with start("review", "t.csv", "--model", "m", "--epsilon", 0.2, "--out", "done.csv") as child:
        given = {}  # Earlier answers are drafts to a review.
        while asked := question(child):
            assert asked[0] not in given
            given[asked[0]] = asked[1]
            child.send(key_of(asked[1]))
        assert child.exitstatus == 0
    done = dict(enumerate(read_csv(Path("done.csv")), start=2))
    answered = {line: row["final_label"] for line, row in done.items() if row["source"] == "answer"}
    assert answered == {line: names[label] for line, label in given.items()}
    # How many rows are checks is a matter of chance, but each of them must have been asked about.
    rule = cotrain.load("done.csv.review").rule
    checks = {row + 2 for row in range(120) if rule.uniforms[row] <= rule.rate}
    assert rule.rate > 1 - 0.05 ** (1 / 25)
    assert set() < checks <= answered.keys() < done.keys()
    assert [row["final_label"] for row in done.values()] == [names[row[3]] for row in rows]


def test_many_classes_take_a_key_or_a_few_letters_and_sigterm_restores_the_terminal(run):
    import termios

    classes = ",".join([*CLASSES, "lost_card", "card_arrival", *(f"other {c}" for c in "abcdefg")])
    with start("label", "t.csv", *VIEWS, "--classes", classes, "--model", "m") as child:
        for typed, said in ("arr\r", "card_arrival"), ("card lo\r", "lost_card"), ("s\r", None):
            question(child)
            child.send(typed)
            child.expect(f"Saved: {said}" if said else "Skipped")
        child.expect(r"\[2\]\S* (\w+( \w\b)?).* quit")
        second = child.match[1]
        child.send("2")
        child.expect(f"Saved: {second}")
        question(child)
        cooked = termios.ECHO | termios.ICANON
        assert not termios.tcgetattr(child.child_fd)[3] & cooked
        child.kill(signal.SIGTERM)
        assert (question(child), child.exitstatus) == (None, 128 + signal.SIGTERM)
        assert termios.tcgetattr(child.child_fd)[3] & cooked == cooked
    assert run("label", "--model", "m", "--export", "a.csv", "--json").json["n_exported"] == 3
