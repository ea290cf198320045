"""Each format, as people save it, reads as the clean file and is written back unharmed."""

import csv
import json
import re
import zipfile
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotrain.tables import _limits as limits
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions, open_table, write_table
from cotrain.tables._sheet import Sheet
from tests.tables.test_real_files import write_extended

EXTENSIONS = [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"]
WANTED = ["title", "body"]
CLEAN = {"title": ["NA", "café"], "body": ["007", "a, b"]}


def read(path, **options):
    sheet = Sheet(open_table(path, WANTED, ReadOptions(**options)), WANTED)
    return {name: list(cells) for name, cells in sheet.cells.items()}


def extend(source, target, additions):
    table = open_table(source, WANTED, ReadOptions())
    write_extended(target, table, ["new"], [[cell] for cell in additions])
    return table


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def saved_workbook(path, **sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        'title,body\nNA,007\ncafé,"a, b"',
        '\ufeff"title","body"\r\n"NA","007"\r\n"café","a, b"\r\n',
        'title,body\rNA,007\rcafé,"a, b"\r',
        "title;body\nNA;007\ncafé;a, b\n",
        "title;body\n-;[kg]\nNA;007\ncafé;a, b\n",
        "title;body\n€;-\nNA;007\ncafé;a, b\n",
        "sep=;\ntitle;body\nNA;007\ncafé;a, b\n",
        "title\tbody\nNA\t007\ncafé\ta, b\n",
        'title, body\nNA, 007\ncafé, "a, b"\n',
        'Title\nExported, today, by us\n\n TITLE ,Body\nNA,007\ncafé,"a, b"\n',
        'title,body\n\nNA,007\n,\n  \ncafé,"a, b"\n,\n,\n\n',
        'body,x,title,\n007,1,NA,\n"a, b",2,café,\n',
        ',title,body\n0,NA,007\n1,title,body\n2,café,"a, b"\n',
        'title,body\nNA,007\ntitle,body\ncafé,"a, b"\nTotal,12\n',
    ],
)
def test_csv_as_people_save_it_reads_as_the_clean_file(tmp_path, text):
    assert read(saved(tmp_path / "t.csv", text)) == CLEAN


def test_tsv_from_a_script_keeps_its_quotation_marks(tmp_path):
    text = 'title\tbody\n"Hi" he said\t5" disk\n'
    source = saved(tmp_path / "t.tsv", text)
    assert read(source) == {"title": ['"Hi" he said'], "body": ['5" disk']}
    extend(source, tmp_path / "out.tsv", ["x"])
    assert (tmp_path / "out.tsv").read_text() == 'title\tbody\tnew\n"Hi" he said\t5" disk\tx\n'


def test_naming_utf_8_does_not_make_text_of_a_byte_order_mark(tmp_path):
    path = saved(tmp_path / "t.jsonl", '\ufeff{"title": "a", "body": "b"}')
    assert read(path, encoding="UTF8") == {"title": ["a"], "body": ["b"]}


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman"])
def test_another_encoding_is_never_guessed(tmp_path, encoding):
    path = tmp_path / "t.csv"
    path.write_text('title,body\nNA,007\ncafé,"a, b"\n', encoding=encoding)
    with pytest.raises(TableError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding) == CLEAN


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "ti\0tle,body\na,b\n", "--encoding .*=utf-16-le"),
        ("t.csv", "title,body\na,b\nc,d,e\n", "line 3 .* has 3 cells"),
        ("t.csv", 'title,body\na,"b\nc,d\n', "line 2 .* quotation mark"),
        ("t.csv", "titel,body\na,b\n", "no column 'title'; did you mean 'titel'"),
        ("t.csv", "title,body,body\na,b,c\n", "did you mean 'body_2', 'body_1'"),
        ("t.jsonl", '{"title": 1, "body": 2}\n{"title": \n', "line 2 .* not JSON"),
        ("t.jsonl", "[1, 2]\n", "not a JSON object"),
        ("t.parquet", "title,body\n", "not Parquet"),
        ("t.xlsx", "title,body\n", "not a workbook"),
        ("t.doc", "title,body\n", "expected one of .csv"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(TableError, match=message):
        read(saved(tmp_path / name, text))


@pytest.mark.parametrize("extension", EXTENSIONS)
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text('ab ,;"\t\r\n\x1bé_', max_size=8).map("x{}".format), min_size=1, max_size=4)
)
def test_any_text_survives_writing_extending_and_reading(tmp_path_factory, extension, texts):
    source = tmp_path_factory.mktemp("tables") / f"t{extension}"
    write_table(source, WANTED, [[text, text] for text in texts])
    extend(source, source.with_stem("out"), texts)
    assert read(source.with_stem("out")) == {"title": texts, "body": texts}


def test_a_csv_copy_keeps_its_style_and_its_empty_rows(tmp_path):
    source = saved(tmp_path / "t.csv", '\ufefftitle;body\r\n007; 1,50\r\n;\r\n"a\nb";-x\r\n')
    extend(source, tmp_path / "out.csv", ["p", None, "q"])
    expected = '\ufefftitle;body;new\r\n007; 1,50;p\r\n;;\r\n"a\nb";-x;q\r\n'
    assert (tmp_path / "out.csv").read_bytes() == expected.encode()


def test_a_stray_space_in_the_header_takes_none_from_the_cells(tmp_path):
    extend(saved(tmp_path / "t.csv", "title, body\n a,b\nc,  d\n"), tmp_path / "out.csv", "xy")
    assert (tmp_path / "out.csv").read_text() == "title, body,new\n a,b,x\nc,  d,y\n"


def test_a_text_file_with_commas_is_copied_to_tsv_with_tabs(tmp_path):
    extend(saved(tmp_path / "t.txt", "title,body\na,b\n"), tmp_path / "out.tsv", "x")
    assert (tmp_path / "out.tsv").read_text() == "title\tbody\tnew\na\tb\tx\n"


def test_quotation_marks_in_a_script_s_tsv_hide_no_formula(tmp_path):
    extend(saved(tmp_path / "t.tsv", 'title\tbody\n"a" b\t"=1+1"\n'), tmp_path / "out.tsv", "x")
    assert read(tmp_path / "out.tsv")["body"] == ['\'"=1+1"']


def test_a_lone_carriage_return_stays_within_its_cell(tmp_path):
    extend(saved(tmp_path / "t.csv", 'title,body\n"a\rb",c\n'), tmp_path / "out.csv", ["x"])
    assert read(tmp_path / "out.csv") == {"title": ["a\rb"], "body": ["c"]}


def test_a_blank_line_in_a_single_column_is_an_empty_cell(tmp_path):
    table = open_table(saved(tmp_path / "t.csv", "title\na\n\nb\n\n"), WANTED, ReadOptions())
    assert [list(row.cells) for row in table.rows()] == [["a"], [""], ["b"]]


def test_json_lines_are_copied_to_the_letter(tmp_path):
    source = saved(tmp_path / "t.jsonl", '{"title":1.50,"body":{"a":[1]}}\n{"Title":"x"}\n')
    assert read(source) == {"title": ["1.5", "x"], "body": ['{"a": [1]}', ""]}
    extend(source, tmp_path / "out.jsonl", ["p", None])
    assert (tmp_path / "out.jsonl").read_text().splitlines() == [
        '{"title":1.50,"body":{"a":[1]}, "new": "p"}',
        '{"Title":"x", "new": null}',
    ]


def test_parquet_keeps_its_types(tmp_path):
    original = pa.table({"title": pa.array([1, None], pa.int8()), "body": [["a"], ["b"]]})
    pq.write_table(original, tmp_path / "t.parquet")
    extend(tmp_path / "t.parquet", tmp_path / "out.parquet", [0.5, None])
    assert pq.read_table(tmp_path / "out.parquet") == original.append_column("new", [[0.5, None]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([datetime(2024, 1, 31), 5], ["2024-01-31", "5"]),
        ([1.5, True], ["1.5", "true"]),
        ([[{}], [{"a": 1}]], ["[{}]", '[{"a": 1}]']),
        ([1, 2.5, None], [1, 2.5, None]),
        ([["a"], []], [["a"], []]),
    ],
)
def test_a_new_parquet_column_has_a_type_only_if_it_changes_no_cell(tmp_path, cells, expected):
    write_table(tmp_path / "t.parquet", ["x"], [[cell] for cell in cells])
    assert pq.read_table(tmp_path / "t.parquet")["x"].to_pylist() == expected


@pytest.mark.parametrize(
    ("column", "in_json", "in_workbook"),
    [
        (pa.array([b"oil"]), "oil", "oil"),
        (pa.array([b"\xff"]), "ff", "ff"),
        (pa.array([0.1], pa.float32()), 0.1, 0.1),
        (pa.array([0.1 + 0.2]), 0.1 + 0.2, 0.1 + 0.2),
        (pa.array([float("inf")]), "inf", "inf"),
        (pa.array([[float("nan")]]), [None], "[NaN]"),
        (pa.array([datetime(2024, 1, 3)], pa.timestamp("ns")), "2024-01-03", datetime(2024, 1, 3)),
        (pa.array([datetime(1850, 1, 2)]), "1850-01-02", "1850-01-02"),
    ],
)
def test_a_parquet_cell_keeps_its_value_in_other_formats(tmp_path, column, in_json, in_workbook):
    pq.write_table(pa.table({"title": column}), tmp_path / "t.parquet")
    for name in "out.jsonl", "out.xlsx":
        extend(tmp_path / "t.parquet", tmp_path / name, "x")
    assert json.loads((tmp_path / "out.jsonl").read_text())["title"] == in_json
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == in_workbook


def test_a_date_past_the_calendar_s_end_is_refused(tmp_path):
    pq.write_table(pa.table({"title": pa.array([2**31 - 1], pa.date32())}), tmp_path / "t.parquet")
    with pytest.raises(TableError, match="outside the years 1 to 9999"):
        extend(tmp_path / "t.parquet", tmp_path / "out.csv", "x")


def test_a_workbook_is_searched_for_the_sheet_with_the_columns(tmp_path):
    rows = [["Survey"], [], ["Title", "Body"], [3, datetime(2024, 1, 31)]]
    path = saved_workbook(tmp_path / "t.xlsx", Notes=[["Read me"]], Data=rows)
    assert read(path) == {"title": ["3"], "body": ["2024-01-31"]}
    saved_workbook(path, Old=[WANTED, ["a", "b"]], New=[WANTED, ["c", "d"]])
    with pytest.raises(TableError, match="--sheet"):
        read(path)
    assert read(path, sheet="new") == {"title": ["c"], "body": ["d"]}


def test_a_formula_is_its_value_and_one_never_computed_is_pointed_out(tmp_path):
    fresh = saved_workbook(tmp_path / "fresh.xlsx", Data=[WANTED, ["a", "=1+1"]])
    assert "never computed" in open_table(fresh, WANTED, ReadOptions()).notes[0]
    with zipfile.ZipFile(fresh) as source, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as computed:
        for name in source.namelist():
            computed.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", source.read(name)))
    assert read(tmp_path / "t.xlsx") == {"title": ["a"], "body": ["2"]}


FORMULAS = ["=1+1", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "@SUM(1)", "\t=A1"]


def test_no_cell_of_a_csv_copy_runs_as_a_formula(tmp_path):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([WANTED, *([text, "-1.5"] for text in FORMULAS)])
    table = extend(tmp_path / "t.csv", tmp_path / "out.csv", FORMULAS)
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [["'" + text, "-1.5", "'" + text] for text in FORMULAS]
    assert re.search("10 cells .* formulas; xlsx, Parquet and JSON need none", table.notes[0])


def test_long_runs_of_spaces_and_signs_are_written_as_text(tmp_path):
    texts = ["+1" + " " * 300_000 + "x", "-" + "|" * 300_000]
    write_table(tmp_path / "t.csv", WANTED, [texts])
    extend(tmp_path / "t.csv", tmp_path / "out.csv", ["x"])
    assert read(tmp_path / "out.csv") == {"title": ["'" + texts[0]], "body": [texts[1]]}


def test_text_stays_text_in_a_workbook(tmp_path):
    lines = [json.dumps({"title": text, "body": "#N/A"}) for text in FORMULAS]
    extend(saved(tmp_path / "t.jsonl", "\n".join(lines)), tmp_path / "out.xlsx", FORMULAS)
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert read(tmp_path / "out.xlsx")["title"] == FORMULAS


def test_a_file_of_too_many_bytes_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(limits.BYTES.most + 1)
    with pytest.raises(TableError, match="past the limit of 1,073,741,824 bytes"):
        read(tmp_path / "t.csv")


def test_a_file_of_too_many_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", limits.Limit(100, "rows"))
    with pytest.raises(TableError, match="past the limit of 100 rows"):
        read(saved(tmp_path / "t.csv", "title,body\n" + "a,b\n" * 101))
