"""What ``cotrain review`` trusts, and what it does with the answers that it is given."""

import os
import random
import tracemalloc
from pathlib import Path

import pytest

from cotrain.algorithms._finish.rule import StoppingRule
from tests.labelling import studies
from tests.labelling.commands import OTHER, column, cotrain, customers, knowing, read, typing, write

ROWS = [row | {"guess": row["truth"]} for row in customers(60, random.Random(0))]
TRUTH = column(ROWS, "truth")
LABEL = "label", "t.csv", "--columns", "note", "--classes", "stay,leave", "--model", "m"
REVIEW = "review", "t.csv", "--epsilon", 0.2, "--out", "done.csv"
OF_MODEL = *REVIEW, "--model", "m"
OF_COLUMN = *REVIEW, "--draft-column", "guess", "--columns", "note"


@pytest.fixture(autouse=True)
def _table(_own_folder):
    write("t.csv", ROWS)


@pytest.fixture
def model():
    cotrain(*LABEL, person=typing("e", "2", TRUTH[0], "e", "3", TRUTH[1], "stay", "leave"))


def finished(row):
    return [read("done.csv")[row][name] for name in ("final_label", "source")]


@pytest.mark.parametrize("study", studies.STUDIES)
def test_the_guarantee_is_true_of_the_file(study):
    assert studies.count_broken(study, 3) <= 1


@pytest.mark.usefixtures("model")
def test_a_review_s_answers_train_the_model_and_are_exported():
    before = Path("m").read_bytes()
    report = cotrain(*OF_MODEL, "--by", "ann", person=knowing(TRUTH)).json
    assert report["done"]
    assert Path("m").read_bytes() != before
    assert not Path("done.csv.answers").exists()
    n_answered = cotrain("predict", "m", "t.csv", "--out", "p.csv").json["n_answered"]
    assert n_answered == report["n_labels"] + report["n_earlier"]
    cotrain(*LABEL, "--export", "e.csv")
    assert column(read("e.csv"), "by").count("ann") == report["n_labels"]


@pytest.mark.usefixtures("model")
def test_the_answers_to_another_table_are_learnt_too():
    others = customers(20, random.Random(1))
    write("more.csv", others)
    command = "review", "more.csv", "--model", "m", "--out", "done.csv"
    assert cotrain(*command, person=knowing(column(others, "truth"), 5)).json["notes"] == []
    assert cotrain("predict", "m", "more.csv", "--out", "p.csv").json["n_answered"] == 5
    assert cotrain(*LABEL).json["notes"] == []
    assert cotrain(*command).json["n_labels"] == 5


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("was_reviewed", [False, True])
def test_a_label_that_is_changed_elsewhere_is_written_and_must_be_confirmed(was_reviewed):
    assert cotrain(*OF_MODEL, *["--edit", 2] * was_reviewed, person=knowing(TRUTH)).json["done"]
    cotrain(*LABEL, person=typing("e", "2", OTHER[TRUTH[0]]))
    report = cotrain(*OF_MODEL).json
    assert (report["done"], "changed outside" in report["notes"][0]) == (False, True)
    assert finished(0) == [OTHER[TRUTH[0]], "draft"]
    assert cotrain(*OF_MODEL, person=knowing(TRUTH)).json["done"]
    assert finished(0) == [TRUTH[0], "answer"]


def test_mending_a_draft_in_the_table_needs_no_restart():
    cotrain(*OF_COLUMN, person=knowing(TRUTH, 3))
    row = column(read("done.csv"), "source").index("draft")
    write(
        "t.csv", [r | {"guess": OTHER[r["guess"]]} if n == row else r for n, r in enumerate(ROWS)]
    )
    report = cotrain(*OF_COLUMN, person=knowing(TRUTH)).json
    assert (report["done"], report["attempt"], finished(row)) == (True, 1, [TRUTH[row], "answer"])


@pytest.mark.usefixtures("model")
def test_attempts_are_counted_whatever_the_output_is_called_until_one_finishes():
    def attempt(*options, n_answers=1):
        return cotrain(*OF_MODEL, *options, person=knowing(TRUTH, n_answers)).json["attempt"]

    assert [attempt(n_answers=0), attempt("--restart"), attempt()] == [1, 1, 1]
    assert [attempt("--restart"), attempt("--out", "other.csv", n_answers=60)] == [2, 3]
    report = cotrain(*OF_MODEL, "--out", "other.csv", "--restart").json
    assert (report["attempt"], report["n_labels"], report["done"]) == (1, 0, False)


@pytest.mark.parametrize("damage", [lambda path: os.truncate(path, 500), Path.unlink])
def test_a_damaged_review_restarts_with_its_answers_and_terms(damage):
    cotrain(*OF_COLUMN, person=knowing(TRUTH, 2))
    damage(Path("done.csv.review"))
    command = "review", "t.csv", "--draft-column", "guess", "--columns", "note", "--out", "done.csv"
    assert "--restart" in cotrain(*command).screen
    report = cotrain(*command, "--restart").json
    assert (report["n_labels"], report["epsilon"], report["attempt"]) == (2, 0.2, 2)


def test_empty_cells_of_the_oracle_leave_the_drafts_and_stop_the_guarantee_until_filled():
    write("t.csv", [row | {"truth": "" if n % 5 else row["truth"]} for n, row in enumerate(ROWS)])
    report = cotrain(*OF_COLUMN, "--label-column", "truth").json
    assert (report["done"], report["n_skipped"], report["guarantee"]) == (False, 13, None)
    assert column(read("done.csv"), "final_label") == TRUTH
    write("t.csv", ROWS)
    report = cotrain(*OF_COLUMN, "--label-column", "truth").json
    assert (report["done"], report["n_skipped"], report["attempt"]) == (True, 0, 1)


def test_another_column_as_the_oracle_is_another_review():
    write("t.csv", [row | {"other": OTHER[row["truth"]]} for row in ROWS])
    assert cotrain(*OF_COLUMN, "--label-column", "truth").json["done"]
    assert cotrain(*OF_COLUMN, "--label-column", "other").json["n_changed"] >= 48


def test_other_drafts_get_another_review_from_a_column():
    write("t.csv", [row | {"guess": OTHER[row["truth"]]} for row in ROWS])
    assert cotrain(*OF_COLUMN, "--label-column", "truth").json["n_labels"] >= 48
    write("t.csv", ROWS)
    assert cotrain(*OF_COLUMN, "--label-column", "truth").json["n_changed"] == 0


def test_too_many_skips_are_asked_about_again():
    assert not cotrain(*OF_COLUMN, person=lambda *_: "s").json["done"]
    report = cotrain(*OF_COLUMN, person=knowing(TRUTH)).json
    assert report["done"]
    assert column(read("done.csv"), "final_label").count("") == report["n_skipped"] <= 12


@pytest.mark.usefixtures("model")
def test_a_skip_does_not_cost_the_row_its_earlier_label():
    cotrain(*OF_MODEL, "--edit", 2, person=typing("s"))
    assert finished(0) == ["", "skipped"]
    assert cotrain(*LABEL).json["n_labels"] == 4


def test_a_review_is_finished_in_batches_whose_blanks_and_conflicts_come_back():
    def fill_in(path, answer):
        write(
            path, [q | {"answer": answer(n, TRUTH[int(q["row"]) - 2])} for n, q in enumerate(first)]
        )

    cotrain(*OF_COLUMN, "--questions", "0.csv", "--batch", 5)
    first = read("0.csv")
    assert list(first[0]) == ["question_id", "row", "note", "answer"]
    fill_in("ann.csv", lambda n, truth: truth if n else "")
    fill_in("bob.csv", lambda n, truth: OTHER[truth] if n == 1 else "")
    imports, asked = ["--import", "ann.csv", "--import", "bob.csv"], []
    for number in range(1, 20):
        report = cotrain(
            *OF_COLUMN, *imports, "--questions", name := f"{number}.csv", "--batch", 9
        ).json
        if report["done"]:
            break
        asked += column(read(name), "row")
        write(name, [q | {"answer": TRUTH[int(q["row"]) - 2]} for q in read(name)])
        imports = ["--import", name]
    assert (report["done"], report["questions"]) == (True, None)
    assert set(asked) & set(column(first, "row")) == set(column(first[:2], "row"))
    assert column(read("done.csv"), "final_label") == TRUTH


@pytest.mark.usefixtures("model")
def test_an_imported_file_that_the_review_did_not_send_is_not_trusted():
    write("ann.csv", [{"note": row["note"], "answer": OTHER[row["truth"]]} for row in ROWS[9:]])
    report = cotrain(*OF_MODEL, "--import", "ann.csv").json
    assert (report["n_imported"], report["n_labels"], report["done"]) == (51, 0, False)
    assert cotrain(*OF_MODEL, person=knowing(TRUTH)).json["done"]
    assert sum(map(str.__ne__, column(read("done.csv"), "final_label"), TRUTH)) <= 12


def test_a_recall_target_is_remembered_and_each_class_gets_its_line(run):
    command = "review", "t.csv", "--draft-column", "guess", "--columns", "note", "--out", "done.csv"
    first = cotrain(*command, "--find", "LEAVE", "--recall", 0.8, person=knowing(TRUTH, 2))
    assert "At least 80% of the rows of leave must be found. Expect about" in first.screen
    assert "began with --recall 0.8" in cotrain(*command, "--recall", 0.9).screen
    report = cotrain(*command, person=knowing(TRUTH)).json
    assert (report["done"], report["n_found"]) == (True, TRUTH.count("leave"))
    assert report["by_class"][0]["recall_at_least"] >= 0.8
    shown = run(*OF_COLUMN, "--classes", "stay,leave,pause", "--label-column", "truth").out
    assert "pause: nothing is guaranteed" in shown


def test_work_grows_with_the_copies_and_not_with_their_square(monkeypatch):
    write("t.csv", [*ROWS, *[ROWS[0]] * 2000])
    recounts, count = [], StoppingRule._count
    monkeypatch.setattr(StoppingRule, "_count", lambda rule: recounts.append(count(rule)))
    report = cotrain(*OF_COLUMN, "--edit", 2, person=knowing(TRUTH + TRUTH[:1] * 2000)).json
    assert (report["done"], report["n_labels"], len(recounts)) == (True, 1, 1)
    assert Path("done.csv.answers").stat().st_size < 2000


def test_memory_does_not_grow_with_rows_times_classes():
    rng = random.Random(0)
    write("t.csv", [{"a": rng.random(), "b": rng.random()} for _ in range(12_000)])
    classes = ",".join(f"k{n}" for n in range(1000))
    cotrain("label", "t.csv", "--classes", classes, "--model", "m", person=typing("k0", "k1"))
    tracemalloc.start()
    try:
        assert cotrain(*OF_MODEL).status == 0
        assert tracemalloc.get_traced_memory()[1] < 12_000 * 1000 * 8
    finally:
        tracemalloc.stop()
