"""What release 0.2.0 left in the middle of its work opens whole, and goes on."""

import io
import shutil
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).with_name("version-0.2.0")


@pytest.mark.parametrize("kind", ["text", "numeric", "mixed"])
def test_a_paused_review_resumes(run, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / kind, tmp_path / kind))
    monkeypatch.setattr(sys, "stdin", io.StringIO("q\n"))
    review = "review", "t.csv", "--model", "m.cotrain", "--out", "done.csv", "--json"
    assert run(*review).json["n_labels"] == 5
