"""What ``cotrain label`` prints: refusals in one line, and screens that fit 80 columns."""

import sys
from pathlib import Path

import pytest

from cotrain.cli._table_options import remark
from tests.cli.sessions import COMMAND
from tests.tables.news import news, write_csv


@pytest.fixture
def narrow(monkeypatch):
    """Return a function that makes the captured streams a terminal of 80 columns."""

    def narrow():
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setenv("TERM", "dumb")
        for stream in sys.stdout, sys.stderr:
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return narrow


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--model", ".", "is a folder"),
        ("--model", "loop", "leads back to itself"),
        ("--encoding", "\udcff", "is not known"),
        ("--classes", "tea,caf\udce9", "not valid text"),
    ],
)
def test_an_odd_argument_is_refused_in_one_line(sit, option, value, cause):
    Path("loop").symlink_to("loop")
    outcome = sit("q", option, value)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err
    assert not list(Path().glob("*.answers"))


def test_a_note_breaks_between_words_on_a_terminal_and_never_in_a_log(capsys, narrow):
    text = "the option --min-confidence " * 9
    remark(text)
    logged = capsys.readouterr().err
    narrow()
    remark(text)
    shown = capsys.readouterr().err
    assert (logged.count("\n"), logged.split()) == (1, shown.split())
    assert max(map(len, shown.splitlines())) <= 80


def test_the_scores_of_many_long_classes_fit_the_terminal(run, table, narrow):
    name = "balance_not_updated_after_cheque_or_cash_deposit_{}".format
    write_csv(table, [[*row[:3], name(n % 12)] for n, row in enumerate(news(120))])
    narrow()
    options = "--label-column", "label", "--holdout", 0.5, "--budget", 5, "--model", "m"
    shown = run("label", table, *options).out
    assert "commonest mistakes" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_the_command_for_a_review_can_be_pasted(run, table, narrow):
    narrow()
    model = "a-model-with-a-name-of-some-length.cotrain"
    shown = run(*COMMAND, "--model", model, "--known-labels", "label", "--budget", 1).out
    command = f"cotrain review t.csv --model {model} --epsilon 0.02 --out done.csv"
    assert command in shown.splitlines()
