"""What spreadsheets, survey tools, annotation tools, pandas and Spark export is read rightly."""

import codecs
import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotrain._labelling.labels import read_labels
from cotrain.cli._table_options import read_options
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions, delimited, open_table, write_table
from tests.tables.test_real_files import copied, read, sheet_at


@pytest.fixture
def merged(tmp_path):
    def save(rows, *ranges):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in ranges:
            book.active.merge_cells(cells)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def test_a_merged_cell_is_in_all_that_it_covers_and_stays_merged_in_a_copy(merged, tmp_path):
    rows = [
        ["Sales"],
        ["region", "a", "b"],
        ["north", 1],
        [None, 2, 3],
        ["south", 4, 5],
        [None, 6, 7],
    ]
    path = merged(rows, "A1:C1", "A3:A4", "B3:C3", "A5:A6")
    expected = {
        "region": ["north", "north", "south", "south"],
        "a": list("1246"),
        "b": list("1357"),
    }
    assert read(path) == expected
    for name in "out.csv", "out.xlsx":
        assert read(copied(path, tmp_path / name)) == expected | {"new": ["x"] * 4}
    merges = openpyxl.load_workbook(tmp_path / "out.xlsx").active.merged_cells
    assert sorted(map(str, merges.ranges)) == ["A2:A3", "A4:A5", "B2:C2"]


def test_a_caption_across_the_table_is_no_row(merged):
    path = merged([["a", "b"], ["North"], ["p", "q"], ["South"], ["r", "s"]], "A2:B2", "A4:B4")
    assert read(path) == {"a": ["p", "r"], "b": ["q", "s"]}


@pytest.mark.parametrize("columns", [None, ["who"], ["who", "maths", "art"], ["maths", "art"]])
@pytest.mark.parametrize("ranges", [["A1:A2", "B1:C1"], ["B1:C1"]])
def test_a_header_of_two_merged_rows_is_one_header(merged, columns, ranges):
    path = merged([["who", "Marks"], [None, "maths", "art"], ["ann", 1, 2], ["bo", 3, 4]], *ranges)
    table = open_table(path, columns or [], ReadOptions())
    assert (table.names, table.row_numbers.tolist()) == (["who", "maths", "art"], [3, 4])


def test_a_name_that_is_merged_over_columns_of_numbers_names_them_all(merged):
    path = merged([["who", "mark", None, "note"], ["ann", 1, 2, "x"]], "B1:C1", "D1:E1")
    assert read(path) == {"who": ["ann"], "mark": ["1"], "mark_2": ["2"], "note": ["x"]}


def test_a_code_that_a_workbook_shows_with_zeros_is_copied_as_the_number_it_is(merged, tmp_path):
    book = openpyxl.load_workbook(path := merged([["zip"], [501]]))
    book.active["A2"].number_format = "00000"
    book.save(path)
    cell = openpyxl.load_workbook(copied(path, tmp_path / "out.xlsx")).active["A2"]
    assert (read(path), cell.value, cell.number_format) == ({"zip": ["00501"]}, 501, "00000")


SURVEY = ["ResponseId", "Age", "Q1"]
REPLIES = [[f"R_{n}x", str(20 + n), f"reply number {n}"] for n in range(8)]
WORDING = ["Response ID", "How old are you?", "What should we change?"]


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "headers",
    [
        [WORDING, [json.dumps({"ImportId": name}) for name in SURVEY]],
        [WORDING],
        [["", "Response", "Open-Ended Response"]],
        [["", "$", ""]],
        [["", "years", ""]],
    ],
)
def test_further_header_rows_are_left_out_with_a_note(tmp_path, extension, headers):
    write_table(path := tmp_path / f"t{extension}", SURVEY, headers + REPLIES)
    sheet = sheet_at(path, SURVEY)
    assert list(sheet.cells["Q1"]) == [reply[2] for reply in REPLIES]
    assert "further header" in sheet.table.notes[0]
    assert len(sheet.table) == len(headers + REPLIES)


@pytest.mark.parametrize(
    "first", [["R", "n/a", "Why me?"], ["R", "unknown", "a reply"], ["Response ID", "30", "Why?"]]
)
def test_an_odd_first_row_is_still_data(tmp_path, first):
    write_table(path := tmp_path / "t.csv", SURVEY, [first, *REPLIES])
    assert len(sheet_at(path, SURVEY)) == 1 + len(REPLIES)


@pytest.mark.parametrize("extension", [".csv", ".xlsx"])
def test_repeated_names_are_numbered_and_a_copy_keeps_them(tmp_path, extension):
    write_table(path := tmp_path / f"t{extension}", ["a", "a_1", "a"], [["p", "q", "r"]])
    assert read(path) == {"a_2": ["p"], "a_1": ["q"], "a_3": ["r"]}
    assert read(path, ["a_3"]) == {"a_3": ["r"]}
    assert copied(path, tmp_path / "out.csv").read_text().startswith("a,a_1,a,new")


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        *[(f"a{join}b", "looks like 2 labels") for join in ("#", "|", "; ", ", ", "/", " and ")],
        ("a#new", "looks like 2 labels"),
        ("[a, b]", "looks like 2 labels"),
        ('[{"id": 1, "result": [{"value": "a"}]}]', "record or a list"),
        ("{'choices': ['a']}", "record or a list"),
        ("('a', 'b')", "record or a list"),
        ('[["a"]]', "record or a list"),
        ("-1", "may be a class or stand for no label"),
    ],
)
def test_a_label_that_is_not_one_plain_value_becomes_no_class(sheet_of, odd, message):
    with pytest.raises(TableError, match=f"line 4 .*{message}"):
        read_labels(sheet_of(x=["a", "b", odd]), "x")


@pytest.mark.parametrize(
    "labels",
    [
        ["Sci/Tech", "Sport"],
        ["C", "C#", "C++"],
        ["Yes", "Yes, often"],
        ["-1", "1"],
        ["-2", "-1", "0"],
    ],
)
def test_labels_that_only_look_odd_are_classes(sheet_of, labels):
    assert list(read_labels(sheet_of(x=labels), "x")) == labels


def test_the_named_classes_settle_a_doubtful_label(sheet_of):
    sheet = sheet_of(x=["0", "1", "-1.0", "0#1"])
    assert list(read_labels(sheet, "x", ["0", "1", "0#1"])) == ["0", "1", "", "0#1"]
    assert "no label" in sheet.table.notes[0]
    assert read_labels(sheet, "x", ["-1", "0", "1"])[2] == "-1.0"


@pytest.mark.parametrize("columns", [None, ["title", "n"]])
@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_each_shape_of_json_that_pandas_writes_is_its_rows(tmp_path, orient, indent, columns):
    frame = pd.DataFrame({"title": ["a b", None, "c"], "n": [5, 7, 5]})
    frame.to_json(path := tmp_path / "t.json", orient=orient, indent=indent)
    assert read(path, columns) == {"title": ["a b", "", "c"], "n": ["5", "7", "5"]}


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_a_frame_s_own_index_is_kept_in_a_copy(tmp_path, orient):
    pd.DataFrame({"x": [1, 2]}, ["p", "q"]).to_json(path := tmp_path / "t.json", orient=orient)
    rows = json.loads(copied(path, tmp_path / "out.json").read_text())
    assert rows == [{"index": "p", "x": 1, "new": "x"}, {"index": "q", "x": 2, "new": "x"}]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.json", '{"a": [1, 2]}', ["1", "2"]),
        ("t.jsonl", '{"a": [1, 2]}', ["[1, 2]"]),
        ("t.json", '{"a": 1}', ["1"]),
        ("t.json", '{\n"a": 1\n}', ["1"]),
        ("t.json", '{"count": 2, "items": [{"a": 1}, {"a": 2}]}', ["1", "2"]),
        ("t.json", '[{"a": 1}\n,{"a": 2}]', ["1", "2"]),
    ],
)
def test_other_shapes_of_json(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert read(tmp_path / name, ["a"]) == {"a": expected}


def test_json_with_no_names_needs_an_option(tmp_path):
    pd.DataFrame({"x": [1, 2]}).to_json(path := tmp_path / "t.json", orient="values")
    with pytest.raises(TableError, match="--no-header"):
        read(path)
    assert read(path, header=False) == {"1": ["1", "2"]}


@pytest.mark.parametrize(
    "column",
    [
        pa.array([datetime(9999, 12, 31), datetime(1, 1, 1, 6)]),
        pa.array([[datetime(9999, 12, 31)]]),
        pa.array([1], pa.timestamp("ns")),
    ],
)
def test_spark_s_timestamps_keep_their_years_and_their_nanoseconds(tmp_path, column):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"x": column}), path := tmp_path / "t.parquet", **options)
    assert pq.read_table(copied(path, tmp_path / "out.parquet"))["x"].chunks == [column]


def test_dates_with_dots_are_read_in_the_order_that_is_stated_or_shown(sheet_of):
    assert sheet_of({"date_order": "mdy"}, x=["01.02.2024"]).values("x", "date") == [45293]
    assert sheet_of(x=["01.02.2024", "01.31.2024"]).values("x", "date")[0] == 45293
    sheet = sheet_of(x=["01.02.2024"])
    assert sheet.values("x", "date") == [45323]
    assert "--date-order mdy" in sheet.table.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "added", "is_marked"),
    [
        ("t.jsonl", '{"a": "é"}', "x", True),
        ("t.csv", "a\ne\n", "é", True),
        ("t.csv", "\ufeffa\ne\n", "x", True),
        ("t.csv", "a\né\n", "x", True),
        ("t.csv", "a\ne\n", "x", False),
        ("t.jsonl", '{"a": "e"}', "x", False),
    ],
)
def test_csv_is_marked_as_utf_8_where_a_spreadsheet_needs_it(
    tmp_path, name, text, added, is_marked
):
    (tmp_path / name).write_text(text, "utf-8")
    out = copied(tmp_path / name, tmp_path / "out.csv", added)
    assert out.read_bytes().startswith(codecs.BOM_UTF8) == is_marked


@pytest.mark.parametrize(("cell", "choices"), [("é", None), ("e", {"a": ["é"]})])
def test_a_new_table_is_marked_if_it_has_accents_or_awaits_them(tmp_path, cell, choices):
    write_table(tmp_path / "t.tsv", ["a"], [[cell]], choices)
    assert (tmp_path / "t.tsv").read_bytes().startswith(codecs.BOM_UTF8)


def test_each_file_can_have_its_own_sheet_and_encoding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, batch, other = paths = [Path(name) for name in ("t.xlsx", "a=b.csv", "c.xlsx")]
    for path in paths:
        path.touch()
    encodings, sheets = ["cp1252", "./a=b.csv=mac-roman"], ["x=y", "c.xlsx=Ann"]
    options = read_options(table, encodings, sheets)
    found = [(o.encoding, o.sheet) for o in (options, *map(options.for_file, (batch, other)))]
    assert found == [("cp1252", "x=y"), ("mac-roman", None), ("cp1252", "Ann")]
    assert read_options(batch, None, ["Bo"]).for_file(other).sheet == "Bo"


def outcome(path):
    try:
        table = open_table(path, ["a", "b"], ReadOptions())
    except TableError as error:
        return str(error)
    return [(row.number, row.cells) for row in table.rows()]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["x,y\n", '"p,""",q\r\n', *'x,"\r\n \0\ufeff'])), st.integers(1, 30)
)
def test_csv_is_the_same_from_either_parser_in_blocks_of_any_size(tmp_path_factory, parts, size):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_bytes("".join(["a,b\n", *parts]).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_CHARACTERS_AT_ONCE", size)
        found = outcome(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_whole_rows", lambda *_: None)
        expected = outcome(path)
    if "does not close" in expected:  # in a smaller block, an earlier fault may be named first
        assert isinstance(found, str)
    else:
        assert found == expected


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (1, "x", ["1", "x"]),
        (1, 2.5, [1, 2.5]),
        (None, [1], [None, [1]]),
        (2**60, 0.5, [str(2**60), "0.5"]),
    ],
)
def test_the_last_chunk_has_a_say_in_a_parquet_column_s_type(
    tmp_path, monkeypatch, first, last, expected
):
    monkeypatch.setattr("cotrain.tables._formats.json._CHARACTERS_AT_ONCE", 1)
    write_table(path := tmp_path / "t.jsonl", ["x"], [[first], [last]])
    assert pq.read_table(copied(path, tmp_path / "out.parquet"))["x"].to_pylist() == expected


def test_text_that_is_merged_across_nameless_columns_is_no_caption(merged):
    rows = [["text", None, None, "label"], ["one"], ["two", None, None, "x"], ["three"]]
    path = merged(rows, "A1:C1", "A2:C2", "A3:C3", "A4:C4")
    assert read(path)["text"] == ["one", "two", "three"]


def test_a_caption_of_two_rows_is_left_out_with_a_note(merged):
    path = merged([["a", "b"], ["p", "q"], ["Source: the census"], [], ["r", "s"]], "A3:B4")
    assert read(path) == {"a": ["p", "r"], "b": ["q", "s"]}
    assert "row 3" in open_table(path, [], ReadOptions()).notes[0]


@pytest.mark.parametrize(("first", "last"), [("refused", "5"), ("rather not", "rather not")])
def test_a_word_for_no_answer_does_not_make_a_header_of_the_first_row(tmp_path, first, last):
    rows = [f"a,{first},{first}", *["b,1,2"] * 20, f"c,{last},{last}"]
    (tmp_path / "t.csv").write_text("\n".join(["who,age,pay", *rows]))
    assert read(tmp_path / "t.csv")["age"][0] == first


@pytest.mark.parametrize(("orient", "name"), [("index", "1"), ("split", "text")])
def test_a_lone_column_of_pandas_is_a_column(tmp_path, orient, name):
    pd.Series(["a b", "c d"], name="text").to_json(tmp_path / "t.json", orient=orient)
    assert read(tmp_path / "t.json") == {name: ["a b", "c d"]}


@pytest.mark.parametrize(
    "tail", [" 18.00", " 18.00.00", " klo 18.00", ", 18:00 Uhr", " \u0433., 18:00", " r. 18:00"]
)
def test_a_date_with_dots_may_have_its_country_s_time(sheet_of, tail):
    assert sheet_of(day=["31.01.2024" + tail]).values("day", "date").tolist() == [45322.75]


@pytest.mark.parametrize("odd", ["-99", "-100", "\u22121", "[0 1]", 'c("0", "1")', "0\u30011"])
def test_other_tools_marks_for_none_or_several_never_become_classes(sheet_of, odd):
    with pytest.raises(TableError, match="line 4"):
        read_labels(sheet_of(label=["0", "1", odd]), "label")


def test_a_mark_for_none_is_no_label_once_the_classes_are_named(sheet_of):
    sheet = sheet_of(label=["0", "-100", "[None]"])
    assert list(read_labels(sheet, "label", ["0", "1"])) == ["0", "", ""]
