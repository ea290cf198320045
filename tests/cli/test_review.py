import csv
import re
import sys

import numpy as np
import pytest

from cotrain._labelling.review import ReviewSession

CLASSES = ["billing", "bug", "other"]
N_ROWS = 150
DRAFTS = ["--draft-column", "guess", "--confidence-column", "score", "--epsilon", 0.1]


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def table(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number in range(N_ROWS):
        label, score = int(rng.integers(3)), rng.beta(3, 0.6)
        words = [f"w{rng.choice([label, rng.integers(3)])}x{rng.integers(9)}" for _ in range(6)]
        rows.append(
            {
                "text": f"ticket {number} says {' '.join(words)}",
                "guess": CLASSES[(label + (rng.random() > score)) % 3],
                "score": round(score, 3),
                "truth": CLASSES[label],
            }
        )
    write(tmp_path / "tickets.csv", rows)
    return tmp_path / "tickets.csv"


class Person:
    """Types the `keys`, and then the truth about each row that is shown, up to `n_answers`."""

    def __init__(self, truth, keys, n_answers):
        self.truth, self.keys, self.n_answers = truth, list(keys), n_answers
        self.screen, self.asked = "", []

    def isatty(self):
        return False

    def write(self, text):
        self.screen += text

    def flush(self):
        pass

    def readline(self):
        self.asked.append(int(re.findall(r"ticket (\d+) says", self.screen[-2000:])[-1]))
        key = self.keys.pop(0) if self.keys else None
        if isinstance(key, BaseException):
            raise key
        if key is None and len(self.asked) > self.n_answers:
            self.asked.pop()
            return ""
        return f"{self.truth[self.asked[-1]] if key is None else key}\n"


@pytest.fixture
def sit(run, table, monkeypatch):
    """Run a session of a person, and return the outcome and the person."""
    truth = [row["truth"] for row in read(table)]

    def sit(*options, keys=(), n_answers=N_ROWS, out="done.csv", source=DRAFTS):
        person = Person(truth, keys, n_answers)
        shown = ["--columns", "text"] if source is DRAFTS else []
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", person)
            patch.setattr(sys, "stderr", person)
            arguments = [table, *source, *shown, "--out", table.with_name(out), *options]
            return run("review", *arguments), person

    return sit


@pytest.fixture
def model(run, table):
    path = table.with_name("m.cotrain")
    options = ["--columns", "text", "--label-column", "truth", "--budget", 20]
    assert run("label", table, *options, "--model", path).status == 0
    return path


def test_a_column_of_guesses_becomes_a_finished_file(run, table):
    out = table.with_name("done.csv")
    figures = run("review", table, *DRAFTS, "--label-column", "truth", "--out", out, "--json").json
    rows = read(out)
    answered = [row for row in rows if row["source"] == "answer"]
    assert (figures["done"], figures["n_rows"], figures["max_wrong"]) == (True, N_ROWS, 15)
    assert figures["n_labels"] == len(answered) < N_ROWS - 15
    assert figures["n_changed"] == sum(row["final_label"] != row["guess"] for row in rows)
    origins = {"answer": "truth", "draft": "guess"}
    assert all(row["final_label"] == row[origins[row["source"]]] for row in rows)
    assert sum(row["final_label"] != row["truth"] for row in rows) <= 15


def test_a_model_gives_the_drafts_and_its_answers_count(run, table, model):
    options = ["--label-column", "truth", "--epsilon", 0.1, "--out", table.with_name("done.csv")]
    figures = run("review", table, "--model", model, *options, "--json").json
    rows = read(table.with_name("done.csv"))
    assert sum(row["source"] == "answer" for row in rows) == figures["n_labels"]
    assert sum(row["final_label"] != row["truth"] for row in rows) <= figures["max_wrong"]


def test_the_last_lines_state_the_guarantee_and_the_draft_is_hidden_until_the_answer(sit):
    outcome, person = sit()
    last_lines = " ".join(outcome.out.split("\n\n")[-1].split())
    assert last_lines.startswith("With probability at least 95%, at most 15 of the 150 rows")
    assert "Expect about" in person.screen
    assert "where the draft was" in person.screen
    assert not re.search(r"guess:|score:|\[Enter\]|check", person.screen)


def test_enter_accepts_a_draft_that_is_shown(sit, table):
    _, person = sit("--show-draft", keys=["", "q"])
    row = read(table.with_name("done.csv"))[person.asked[0]]
    assert (row["final_label"], row["source"]) == (row["guess"], "answer")


@pytest.mark.parametrize(("stop", "status"), [("q", 0), (KeyboardInterrupt(), 130)])
def test_a_review_that_is_stopped_writes_its_table_and_claims_nothing(sit, table, stop, status):
    outcome, person = sit(keys=[None, "s", stop])
    rows = read(table.with_name("done.csv"))
    assert (outcome.status, "nothing is guaranteed" in outcome.out) == (status, True)
    assert "probability" not in outcome.out
    assert "1 row, 1 skipped" in outcome.out
    assert sum(row["source"] == "answer" for row in rows) == 1
    assert [rows[person.asked[1]][name] for name in ("final_label", "source")] == ["", "skipped"]


@pytest.mark.parametrize("uses_model", [False, True])
def test_sessions_that_are_killed_add_up_to_the_same_run(
    sit, table, request, monkeypatch, uses_model
):
    source = (
        ["--model", request.getfixturevalue("model"), "--epsilon", 0.1] if uses_model else DRAFTS
    )
    files = {path: path.read_bytes() for path in table.parent.iterdir()}
    _, whole = sit(out="whole.csv", source=source)
    for path, content in files.items():
        path.write_bytes(content)
    asked = sit(n_answers=7, source=source)[1].asked
    with monkeypatch.context() as patch:
        patch.setattr(ReviewSession, "save", lambda session: None)  # as after a kill
        asked += sit(n_answers=30, source=source)[1].asked
    with table.with_name(f"{'m.cotrain' if uses_model else 'done.csv'}.answers").open("a") as file:
        file.write('{"event": "answer", "ro')
    asked += sit(source=source)[1].asked
    assert asked == whole.asked
    assert read(table.with_name("done.csv")) == read(table.with_name("whole.csv"))


def test_an_answer_can_be_changed_at_once_or_after_the_end(sit, table):
    _, person = sit(keys=["s", "u"])
    first = person.asked[0]
    row = read(table.with_name("done.csv"))[first]
    assert (person.asked[2], row["final_label"]) == (first, row["truth"])
    sit("--edit", first + 2, keys=["s"])
    assert read(table.with_name("done.csv"))[first]["final_label"] == ""


def test_copies_of_a_row_are_asked_about_once_and_each_counts(sit, table):
    write(table, read(table)[:50] * 3)
    outcome, person = sit("--json")
    assert (outcome.json["n_rows"], outcome.json["done"]) == (150, True)
    assert outcome.json["n_labels"] == len(person.asked) == len(set(person.asked))


def test_a_changed_table_or_epsilon_is_refused_and_a_restart_keeps_the_answers(sit, table):
    asked = sit(n_answers=10)[1].asked
    outcome, person = sit("--epsilon", 0.2)
    assert outcome.status == 2
    assert re.search("began with --epsilon 0.1.*share the risk", person.screen)
    write(table, read(table)[::-1])
    assert "has changed" in sit()[1].screen
    outcome, person = sit("--restart")
    assert "With probability" in outcome.out
    assert not set(asked) & set(person.asked)


def test_drafts_that_are_empty_or_unknown_are_asked_about_first(sit, table):
    rows = read(table)
    rows[3]["guess"], rows[9]["guess"], rows[11]["guess"] = "", "I cannot say", " BUG"
    rows[12]["score"] = ""
    write(table, rows)
    _, person = sit("--classes", "bug,billing,other", n_answers=2)
    assert sorted(person.asked) == [3, 9]
    assert read(table.with_name("done.csv"))[11]["final_label"] == "bug"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either --model or --draft-column"),
        (["--draft-column", "gues"], "guess"),
        (["--draft-column", "guess", "--confidence-column", "text"], "not a number"),
        (["--draft-column", "guess", "--epsilon", 2], "--epsilon must lie"),
        (["--draft-column", "guess", "--classes", "a,b"], "none of"),
        (["--draft-column", "guess", "--restart"], "for a person"),
    ],
)
def test_a_mistake_gets_one_line(run, table, options, message):
    out = table.with_name("done.csv")
    outcome = run("review", table, *options, "--label-column", "truth", "--out", out)
    assert (outcome.status, outcome.err.count("\n"), out.exists()) == (2, 1, False)
    assert message in outcome.err
