"""``cotrain predict``."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import cotrain
from cotrain.cli import main
from cotrain.tables._formats import ReadOptions, open_table, write_table
from tests.tables.news import HEADER, VIEWS, news, read_csv, write_csv

SAMPLES = Path(__file__).parents[1] / "tables" / "samples"
EXTENSIONS = [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"]
ROWS = news(30, seed=1)
GO_ON = "--allow-missing-columns"


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Return a folder with a table and its model, which are made once."""
    folder = tmp_path_factory.mktemp("labelled")
    table = write_csv(folder / "news.csv", news(120))
    options = "--label-column", "label", "--budget", "20", "--model", str(folder / "m")
    with pytest.raises(SystemExit, match="0"):
        main(["label", str(table), *VIEWS, *options])
    return folder


@pytest.fixture(autouse=True)
def _model(labelled, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(labelled, tmp_path, dirs_exist_ok=True))


@pytest.fixture
def predict(run):
    def predict(rows, header=HEADER, model="m", *more, out="out.csv", **style):
        table = write_csv(Path("in.csv"), rows, header, **style)
        return run("predict", model, table, "--out", out, *more)

    return predict


@pytest.mark.parametrize(
    ("source", "target"),
    [*zip(EXTENSIONS, EXTENSIONS, strict=True), *zip(EXTENSIONS, EXTENSIONS[::-1], strict=True)],
)
def test_rows_order_and_cells_are_kept_in_any_format(run, source, target):
    write_table(Path("in" + source), HEADER, ROWS)
    assert run("predict", "m", "in" + source, "--out", "out" + target).status == 0
    table = open_table(Path("out" + target), HEADER, ReadOptions())
    rows = [list(row.cells) for row in table.rows()]
    assert table.names == [*HEADER, "prediction", "confidence", "source"]
    assert [row[:5] for row in rows] == [[*row, row[3]] for row in ROWS]
    assert all(1 / 3 < float(row[5]) <= 1 for row in rows)


@pytest.mark.parametrize("kept", [1, 2])
def test_one_view_is_enough_for_someone_who_says_so(predict, kept):
    outcome = predict([[row[kept]] for row in ROWS], [HEADER[kept].upper()], "m", GO_ON)
    assert f"lacks '{HEADER[3 - kept]}'" in outcome.err
    assert [row["prediction"] for row in read_csv(Path("out.csv"))] == [row[3] for row in ROWS]


def test_a_table_that_lacks_a_column_of_the_model_is_refused(predict):
    outcome = predict(ROWS, ["id", "titel", "body", "label"])
    assert (outcome.status, Path("out.csv").exists()) == (2, False)
    assert re.search(f"lacks 'title'.* did you mean 'titel'.* {GO_ON}", outcome.err)
    model, record = cotrain.load("m"), {"body": ROWS[0][2]}
    with pytest.raises(ValueError, match=r"lacks 'title'.* allow_missing_columns=True"):
        model.predict_proba(record)
    with pytest.warns(UserWarning, match="rest on 'body' alone"):
        assert model.predict(record, allow_missing_columns=True) == [ROWS[0][3]]


def test_a_row_with_nothing_to_go_on_is_kept_without_a_prediction(predict):
    predict([ROWS[0], ["x", "", " ", ""], ROWS[-1]])
    assert [row["prediction"] for row in read_csv(Path("out.csv"))] == ["Money", "", "Sport"]


def test_an_answered_row_gets_its_answer_even_against_the_model(run, predict):
    rows = news(60)
    rows[0][3] = "Sport"
    options = "--label-column", "label", "--model", "all"
    run("label", write_csv(Path("t.csv"), rows), *VIEWS, *options)
    predict([ROWS[0], rows[0]], model="all")
    found = [(row["prediction"], row["source"]) for row in read_csv(Path("out.csv"))]
    assert found == [("Money", "model"), ("Sport", "answer")]


def test_a_row_of_unknown_words_is_marked_as_a_guess(predict):
    outcome = predict([ROWS[0], ["x", "Zwölf Boxkämpfer.", "jagen Viktor", ""]])
    assert "in 1 of the rows, first in line 3" in outcome.err
    assert [row["source"] for row in read_csv(Path("out.csv"))] == ["model", "guess"]


@pytest.mark.parametrize("least", [0, 0.8])
def test_python_predicts_what_the_command_writes(run, least):
    rows = [*news(120), ["x", "", "", ""], ["y", "today", "goal bank rain", ""], *ROWS]
    table = write_csv(Path("in.csv"), rows)
    report = run(
        "predict", "m", table, "--out", "out.csv", "--min-confidence", least, "--json"
    ).json
    written = read_csv(Path("out.csv"))
    assert (written[121]["source"], report["n_answered"]) == ("unsure" if least else "model", 20)
    model, frame = cotrain.load("m"), pd.read_csv(table)
    for given in frame, pa.table(frame):
        labels = model.predict(given, min_confidence=least)
        assert [label or "" for label in labels] == [row["prediction"] for row in written]
    confidences = [float(row["confidence"] or "nan") for row in written]
    chances = model.predict_proba(frame).max(axis=1)
    assert chances == pytest.approx(confidences, abs=6e-4, nan_ok=True)


def test_an_answered_row_is_known_again_after_its_numbers_were_parsed(run):
    rows = [[f"{n}.50", f"{n % 7}.0", "ab"[n > 9]] for n in range(20)]
    table = write_csv(Path("t.csv"), rows, ["x", "y", "label"])
    run("label", table, "--columns", "x,y", "--label-column", "label", "--model", "n")
    assert set(cotrain.load("n").predict_proba(pd.read_csv(table)).ravel()) == {0, 1}


def test_an_answered_row_is_known_again_after_a_spreadsheet_saved_it(run):
    rows = [[f"{1000 + n}.5", f"2024-01-{n + 10}", "ab"[n > 9]] for n in range(20)]
    table = write_csv(Path("t.csv"), rows, ["x", "day", "label"])
    run("label", table, "--columns", "x,day", "--label-column", "label", "--model", "n")
    saved = [[f"1.{n:03},5", f"{n + 10}/01/2024"] for n in range(20)]
    write_csv(table, saved, ["x", "day"], delimiter=";")
    assert run("predict", "n", table, "--out", "o.csv", "--json").json["n_answered"] == 20


def test_the_sample_of_a_pool_model_predicts_and_knows_its_answers():
    model, rows = cotrain.load(SAMPLES / "pool1.cotrain"), news(40)
    frame = pd.DataFrame(rows, columns=HEADER)
    assert list(model.predict(frame)) == [row[3] for row in rows]
    assert (model.predict_proba(frame).max(axis=1) == 1).sum() == 8


def test_a_copied_cell_comes_out_as_it_went_in(predict):
    cells = ["007", " 1.50 ", "1e5", "TRUE", "01/02/03", 'a "b"\r\nc', "NA", "9" * 20, "@you hi"]
    predict([[cell, *ROWS[0][1:]] for cell in cells])
    assert [row["id"] for row in read_csv(Path("out.csv"))] == cells


def test_the_model_remembers_that_its_table_had_no_header(run):
    first, *rows = [[n % 3, n % 4, "ab"[n % 3 > 0]] for n in range(30)]
    table = write_csv(Path("t.csv"), rows, first)
    run("label", table, "--no-header", "--columns", "1,2", "--label-column", "3", "--model", "n")
    assert run("predict", "n", table, "--out", "o.csv", "--json").json["n_answered"] == 12


@pytest.mark.parametrize("separator", [",", ";"])
def test_probabilities_are_a_column_for_each_class(predict, separator):
    predict([*ROWS, ["x", "", "", ""]], HEADER, "m", "--probabilities", delimiter=separator)
    model, written = cotrain.load("m"), read_csv(Path("out.csv"), delimiter=separator)
    found = [[float(row[f"probability_{c}"] or "nan") for c in model.classes] for row in written]
    assert_allclose(found, model.predict_proba(pd.read_csv("in.csv", sep=separator)), atol=1e-6)


def test_a_loaded_model_takes_one_record_or_a_list_of_them():
    model, records = cotrain.load("m"), [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    assert list(model.predict(records)) == [row[3] for row in ROWS]
    assert_allclose(model.predict_proba(records[-1]), model.predict_proba(records)[-1:])
    assert model.predict([]).shape == (0,)


def in_small_chunks(monkeypatch):
    for module in "delimited", "json":
        monkeypatch.setattr(f"cotrain.tables._formats.{module}._CHARACTERS_AT_ONCE", 1500)
    monkeypatch.setattr("cotrain.tables._formats.parquet._ROWS_AT_ONCE", (25, 25))
    monkeypatch.setattr("cotrain.tables._formats.workbook._CELLS_AT_ONCE", 1)


@pytest.mark.parametrize("extension", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_the_size_of_the_chunks_changes_nothing(run, monkeypatch, extension):
    rows = [*news(120), HEADER, *[["x", "=1+1", "Zwölf", ""]] * 40, ["Total", "1", "2", ""]]
    write_table(table := Path("in" + extension), HEADER, rows)
    arguments = "predict", "m", table, "--out", "out.csv", "--probabilities", "--json"
    whole = run(*arguments).json, Path("out.csv").read_bytes()
    in_small_chunks(monkeypatch)
    assert (run(*arguments).json, Path("out.csv").read_bytes()) == whole
    assert (whole[0]["n_rows"], whole[0]["n_answered"]) == (162, 20)


def test_the_last_chunk_settles_how_the_first_reads_its_dates(run, monkeypatch):
    rows = [
        [f"{day:02}/{month:02}/2024", "ab"[month > 6]] for day in (2, 20) for month in range(1, 13)
    ]
    table = write_csv(Path("t.csv"), rows, ["day", "label"])
    run("label", table, "--label-column", "label", "--model", "n")
    in_small_chunks(monkeypatch)
    write_csv(table, [["01/11/2024"]] * 300 + [["12/30/2024"], ["12/31/2024"]], ["day"])
    assert run("predict", "n", table, "--out", "o.csv", "--json").json["predictions"]["a"] == 300


def test_a_late_mistake_leaves_the_earlier_output(predict, monkeypatch):
    predict(ROWS)
    before = Path("out.csv").read_bytes()
    in_small_chunks(monkeypatch)
    assert "line 92" in predict([*ROWS * 3, [*ROWS[0], "extra"]]).err
    assert Path("out.csv").read_bytes() == before


def test_the_command_imports_neither_scikit_learn_nor_pandas():
    command = "-X", "importtime", "-m", "cotrain", "predict", "m", "news.csv", "--out", "out.csv"
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert not re.search(r" (sklearn|pandas)\.", done.stderr)
    assert " pyarrow." in done.stderr


def test_the_remedy_for_an_imported_file_works(run):
    options = "label", "news.csv", "--columns", "body", "--classes", "café,b", "--model", "n"
    run(*options, "--questions", "q.xlsx", "--batch", 2)
    book = openpyxl.load_workbook("q.xlsx")
    sheet = book.copy_worksheet(book.worksheets[0])
    sheet.cell(2, sheet.max_column, "café")
    book.save("q.xlsx")
    assert "--sheet q.xlsx=Sheet1" in run(*options, "--import", "q.xlsx").err
    found = run(*options, "--import", "q.xlsx", "--sheet", f"q.xlsx={sheet.title}", "--json")
    assert found.json["n_labels"] == 1
    Path("e.csv").write_text("body,label\nthé,café\nno,b\n", "cp1252")
    more = *options, "--examples", "e.csv", "--questions", "r.csv"
    assert "--encoding e.csv=cp1252" in run(*more).err
    assert run(*more, "--encoding", "e.csv=cp1252").status == 0


def test_a_header_alone_gives_a_header(predict):
    predict([])
    assert Path("out.csv").read_text() == "id,title,body,label,prediction,confidence,source\n"


def test_a_column_called_prediction_is_not_replaced(predict):
    predict(ROWS, ["prediction", *HEADER[1:]])
    first = read_csv(Path("out.csv"))[0]
    assert (first["prediction"], first["prediction_2"]) == ("0000", "Money")


def test_only_an_earlier_output_is_replaced(predict):
    assert predict(ROWS).status == predict(ROWS[:3]).status == 0
    assert len(read_csv(Path("out.csv"))) == 3
    before = Path("news.csv").read_bytes()
    assert "not an earlier output" in predict(ROWS, out="news.csv").err
    assert "would overwrite" in predict(ROWS, out="./in.csv").err
    assert "would overwrite" in predict(ROWS, out="m").err
    assert Path("news.csv").read_bytes() == before


def test_a_table_whose_columns_only_begin_like_an_output_s_is_not_replaced(predict):
    own = write_csv(Path("out.csv"), [[1, 2]], ["prediction_date", "confidence_level"])
    assert "not an earlier output" in predict(ROWS).err
    assert read_csv(own) == [{"prediction_date": "1", "confidence_level": "2"}]


def test_an_output_with_a_numbered_column_is_replaced(predict):
    header = ["Prediction", *HEADER[1:]]
    assert predict(ROWS, header).status == predict(ROWS, header).status == 0


def test_a_mistake_names_its_cause_and_leaves_no_file(predict):
    cotrain.BudgetedCoTraining(1, ["a", "b"]).save("arrays")
    assert "none of the model's columns" in predict(ROWS, list("abcd")).err
    assert "not a cotrain model" in predict(ROWS, model="news.csv").err
    assert "expected a model from cotrain label" in predict(ROWS, model="arrays").err
    assert "extension" in predict(ROWS, out="out.pdf").err
    assert sorted(os.listdir()) == ["arrays", "in.csv", "m", "m.answers", "news.csv"]


class TestTheSampleModelOfVersion1:
    """It learnt that parcels are light, cheap, early and by post, and that freight is not."""

    HEADER = ("note", "weight", "carrier", "sent")
    MODEL = SAMPLES / "version1.cotrain"

    def test_it_still_predicts_from_each_kind_of_column(self, predict):
        cases = [
            ("small letter", 1.5, "Post", "2020-01-05"),
            ("steel beams", 95.5, "Ship", "2024-06-01"),
        ]
        for position, name in enumerate(self.HEADER):
            predict([[case[position]] for case in cases], [name], self.MODEL, GO_ON)
            assert [row["prediction"] for row in read_csv(Path("out.csv"))] == ["parcel", "freight"]

    def test_the_confidence_takes_the_table_s_decimal_comma(self, predict):
        predict([["1,5", "Post"]], self.HEADER[1:3], self.MODEL, GO_ON, delimiter=";")
        assert read_csv(Path("out.csv"), delimiter=";")[0]["confidence"].startswith("0,")

    def test_a_column_in_other_units_is_pointed_out(self, predict):
        outcome = predict([[1500], [95500]], ["weight"], self.MODEL, GO_ON)
        assert "'weight' are unlike any that the model knows" in outcome.err


def test_an_audit_passes_over_the_rows_that_get_no_prediction():
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.loc[:4, ["title", "body"]] = None
    found = cotrain.audit(cotrain.load("m"), frame, frame["label"], epsilon=0.5)
    assert (found.n_rows, found.accuracy) == (len(ROWS) - 5, 1)


@pytest.mark.parametrize(
    ("usual", "late"), [("{}", "{}%"), ("{}", "0:{}"), ("${}", "{}"), ("0:{}", "{}")]
)
def test_a_chunk_in_another_unit_is_not_read_as_the_rest(run, monkeypatch, usual, late):
    table = write_csv(Path("t.csv"), [[n, "ab"[n > 30]] for n in range(60)], ["size", "label"])
    run("label", table, "--columns", "size", "--label-column", "label", "--model", "n")
    write_csv(table, [[usual.format(50)]] * 1200 + [[late.format(50)]] * 900, ["size"])
    arguments = "predict", "n", table, "--out", "o.csv", "--ignore-bad-cells"
    whole = set(run(*arguments).err.splitlines()), Path("o.csv").read_bytes()
    in_small_chunks(monkeypatch)
    assert (set(run(*arguments).err.splitlines()), Path("o.csv").read_bytes()) == whole
    assert re.search("line 1202 .* 899 more", run(*arguments[:5]).err)


def test_a_loaded_model_takes_a_row_of_a_frame_or_an_iterator_of_records():
    model, frame = cotrain.load("m"), pd.DataFrame(ROWS, columns=HEADER)
    assert list(model.predict(frame.iloc[2])) == [ROWS[2][3]]
    assert list(model.predict(iter(frame.to_dict("records")))) == [row[3] for row in ROWS]


def test_a_program_that_calls_main_can_still_give_arrow_its_frames():
    program = """
import contextlib, sys, cotrain.cli
sys.argv[1:] = "predict m news.csv --out out.csv".split()
with contextlib.suppress(SystemExit):
    cotrain.cli.main()
import pandas, pyarrow
assert pyarrow.array(pandas.Series([1.0, None])).null_count == 1
"""
    subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert Path("out.csv").exists()


def test_the_remedy_for_minus_one_works_in_examples(run):
    rows = [["very bad", -1], ["just so", 0], ["very good", 1]]
    examples = write_csv(Path("e.csv"), rows, ["body", "label"])
    command = "label", "news.csv", "--columns", "body", "--examples", examples, "--model", "n"
    assert "--classes" in run(*command, "--questions", "q.csv").err
    assert run(*command, "--questions", "q.csv", "--classes=-1,0,1").status == 0
