import io
import sys

import pytest

from tests.cli.sessions import COMMAND, Person
from tests.tables.news import news, write_csv


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_csv(tmp_path / "t.csv", news(200))


@pytest.fixture
def sit(run, monkeypatch):
    """Run one session. Return its outcome, with the screen in place of standard error."""

    def sit(script, *options, command=COMMAND):
        screen = io.StringIO()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", Person(script, screen))
            patch.setattr(sys, "stderr", screen)
            outcome = run(*command, "--json", *options)
        return type(outcome)(outcome.status, outcome.out, screen.getvalue())

    return sit
