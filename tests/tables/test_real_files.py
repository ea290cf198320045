"""Files as people, programs and spreadsheets really save them: none is misread or refused."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cotrain._labelling.labels import read_labels
from cotrain.tables import TableViews
from cotrain.tables import _limits as limits
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions, mixed_table, open_table, write_chunks, write_table
from cotrain.tables._sheet import Sheet

NAMES = ["title", "body"]
ROWS = [["café", "a, b"], ["NA", "007"], ["x", "y"]]
CLEAN = {"title": ["café", "NA", "x"], "body": ["a, b", "007", "y"]}
EXTENSIONS = [".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx"]


def sheet_at(path, columns=None, **options):
    return Sheet(open_table(path, columns or [], ReadOptions(**options)), columns)


def read(path, columns=None, **options):
    return {name: list(cells) for name, cells in sheet_at(path, columns, **options).cells.items()}


def write_extended(path, table, names, additions):
    write_chunks(path, [table.extended(names, mixed_table(names, list(additions)).columns)])


def copied(source, target, added="x"):
    table = open_table(source, [], ReadOptions())
    write_extended(target, table, ["new"], ([added] for _ in table.rows()))
    return target


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_comes_through_standard_input(tmp_path, monkeypatch, extension):
    write_table(path := tmp_path / f"t{extension}", NAMES, ROWS)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    table = open_table(Path("-"), NAMES, ReadOptions())
    assert list(tmp_path.iterdir()) == [path]
    write_extended(tmp_path / "out.csv", table, ["new"], ["p", "q", "r"])
    assert read(tmp_path / "out.csv") == CLEAN | {"new": ["p", "q", "r"]}


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_table_is_read_and_written(tmp_path, saved, suffix, module):
    write_table(tmp_path / "t.csv", NAMES, ROWS)
    packed = module.compress((tmp_path / "t.csv").read_bytes())
    out = copied(saved(f"t.CSV.{suffix}", packed), tmp_path / f"out.jsonl.{suffix}")
    assert json.loads(module.decompress(out.read_bytes()).splitlines()[0])["title"] == "café"
    assert read(copied(out, tmp_path / f"out.xlsx.{suffix}"))["body"] == CLEAN["body"]
    with pytest.raises(TableError, match="damaged or cut short"):
        read(saved(f"cut.csv.{suffix}", packed[:-9]))


def test_the_limit_of_size_holds_for_what_is_unpacked(saved, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", limits.Limit(10_000, "bytes"))
    with pytest.raises(TableError, match="past the limit"):
        read(saved("t.csv.gz", gzip.compress(b"a,b\n" * 10_000)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("extension", [".txt", ".jsonl", ".json"])
def test_unicode_text_from_windows_needs_no_option(tmp_path, extension, encoding):
    write_table(path := tmp_path / f"t{extension}", NAMES, ROWS)
    path.write_text(path.read_text("utf-8-sig"), encoding, newline="\r\n")
    assert read(path) == read(path, encoding="cp1252") == CLEAN


def test_json_is_read_in_either_layout_under_either_name(saved, tmp_path):
    records = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
    array, lines = json.dumps(records, indent=2), "\n".join(map(json.dumps, records))
    assert read(saved("t.jsonl", array)) == read(saved("t.json", lines)) == CLEAN
    out = copied(saved("t.json", '[{"a": [1, 2.5]}, {"b": null}]'), tmp_path / "out.json")
    assert json.loads(out.read_text()) == [{"a": [1, 2.5], "new": "x"}, {"b": None, "new": "x"}]
    with pytest.raises(TableError, match=r"item 2 .* not a JSON object"):
        read(saved("t.json", '[{"a": 1}, 5]'))


@pytest.mark.parametrize(
    "text",
    [
        'title,body\ncafé,"a, b"\nNA,007\nx,y\n',
        "title;body\ncafé;a, b\nNA;007\nx;y\n",
        "sep=;\ntitle;body\ncafé;a, b\nNA;007\nx;y\n",
        "Sales, 2024\ntitle|body\ncafé|a, b\nNA|007\nx|y\n",
        'Report,\n,\ntitle,body\ncafé,"a, b"\nNA,007\nx,y\n',
        'Exported, today, by us\n\ntitle,body\ncafé,"a, b"\nNA,007\nx,y\n',
        ',title,body\n0,café,"a, b"\n1,NA,007\n2,x,y\n',
        'title,body,,,\ncafé,"a, b",,,\nNA,007,,,\nx,y,,,\n',
        'title,body\n\ncafé,"a, b"\nNA,007\nx,y\n',
    ],
)
def test_the_header_is_found_though_no_column_is_named(saved, text):
    assert read(saved("t.csv", text)) == CLEAN


@pytest.mark.parametrize(
    "text", ["text\nwell, yes\nno, no\nso, so; be it\n", ',text\n0,"well, yes"\n1,no\n2,so\n']
)
def test_a_single_column_of_text_is_whole(saved, text):
    assert read(saved("t.csv", text), ["text"])["text"][0] == "well, yes"


def test_a_list_of_texts_with_some_commas_is_one_column(saved):
    texts = ["well, yes", "no", "a, b, c", "so, so"]
    assert read(saved("t.txt", "\n".join(["text", *texts]))) == {"text": texts}


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".xlsx"])
def test_a_table_with_no_header_has_numbered_columns(tmp_path, extension):
    write_table(path := tmp_path / f"t{extension}", ROWS[1], [ROWS[0], ROWS[2]])
    assert read(path, ["2"], header=False) == {"2": ["007", "a, b", "y"]}
    assert "--no-header" in sheet_at(path).table.notes[0]
    with pytest.raises(TableError, match="--no-header"):
        read(path, ["title"])


def stray_quotes(separator, gap):
    rows = [[f"title {n}", f"body {n}"] for n in range(20)]
    rows[3][0], rows[3 + gap][0] = '"Best ever', 'screen 27"'
    return "".join(separator.join(row) + "\n" for row in [NAMES, *rows])


@pytest.mark.parametrize("gap", [1, 12])
def test_stray_quotation_marks_in_a_tsv_swallow_no_rows(saved, tmp_path, gap):
    out = copied(saved("t.tsv", stray_quotes("\t", gap)), tmp_path / "out.tsv")
    titles = read(out)["title"]
    assert (len(titles), titles[3], titles[3 + gap]) == (20, '"Best ever', 'screen 27"')


@pytest.mark.parametrize("gap", [3, 12])
def test_stray_quotation_marks_in_a_csv_are_pointed_out(saved, gap):
    assert "line 5" in sheet_at(saved("t.csv", stray_quotes(",", gap))).table.notes[0]


def test_a_spreadsheet_s_tsv_keeps_its_cells_of_several_lines(saved):
    sheet = sheet_at(saved("t.tsv", 'title\tbody\na\t"one\ntwo"\n"three\nfour"\tb\n'))
    assert (list(sheet.cells["body"]), sheet.table.notes) == (["one\ntwo", "b"], [])


@pytest.mark.parametrize(
    ("column", "text"),
    [
        *[(pa.array([90], pa.duration("s")).cast(pa.duration(u)), "0:01:30") for u in ("s", "ns")],
        (pa.array([1], pa.duration("ns")), "1 ns"),
        (pa.array([time(12, 30)], pa.time64("ns")), "12:30:00"),
        (pa.array([1], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
        (pa.array([datetime(2024, 1, 3, tzinfo=UTC)]), "2024-01-03 00:00:00+00:00"),
        (pa.array([date(2024, 1, 3)], pa.date64()), "2024-01-03"),
        *[(pa.array([b"oil"], kind), "oil") for kind in (pa.large_binary(), pa.binary_view())],
        (pa.array(["oil"], pa.string_view()), "oil"),
        (pa.array([b"oil"]).dictionary_encode(), "oil"),
        (pa.array([Decimal(0)], pa.decimal128(38, 10)), "0.0000000000"),
        (pa.array([Decimal("1.50")], pa.decimal256(40, 2)), "1.50"),
        (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
        (pa.array(np.array([0.5], "f2")), "0.5"),
        (pa.array([True]), "true"),
        (pa.array([{"a": [1]}]), '{"a": [1]}'),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), '[["k", 1]]'),
        (pa.array([bytes(16)], pa.uuid()), str(uuid.UUID(int=0))),
    ],
    ids=str,
)
def test_each_parquet_type_is_read_and_copied_as_its_value(tmp_path, column, text):
    pq.write_table(pa.table({"x": column}), path := tmp_path / "t.parquet")
    assert read(path) == {"x": [text]}
    assert read(copied(path, tmp_path / "out.csv"))["x"] == [text]
    assert pq.read_table(copied(path, tmp_path / "out.parquet"))["x"] == pq.read_table(path)["x"]


def test_parquet_categories_count_as_the_text_that_they_stand_for(tmp_path, monkeypatch):
    ids = pa.array([f"{n % 10_000:020d}" for n in range(20_000)]).dictionary_encode()
    pq.write_table(pa.table({"x": ids}), path := tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "BYTES", limits.Limit(500_000, "bytes"))
    assert pq.read_table(copied(path, tmp_path / "out.parquet"))["x"].type == ids.type
    pq.write_table(pa.table({"x": pa.array(["a" * 1000] * 1000).dictionary_encode()}), path)
    with pytest.raises(TableError, match="past the limit"):
        read(path)


def test_a_workbook_s_cells_are_copied_as_they_are(tmp_path):
    cells = [datetime(2024, 1, 31, 6), time(12, 30), timedelta(hours=30), True, 1e-20, 20240131]
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    book.active.append(list("abcdef"))
    book.active.append(cells)
    book.active["F2"].number_format = "yyyy-mm-dd"
    book.save(tmp_path / "t.xlsx")
    copy = openpyxl.load_workbook(copied(tmp_path / "t.xlsx", tmp_path / "out.xlsx"))
    assert list(copy.active.values)[1] == (*cells, "x")


def test_a_workbook_s_limit_counts_characters_as_excel_does(tmp_path):
    text = " a" * 16_000 + "\r\n" * 380
    write_table(tmp_path / "t.xlsx", ["x"], [[text]])
    assert read(tmp_path / "t.xlsx") == {"x": [text]}
    with pytest.raises(TableError, match="40,000 characters"):
        write_table(tmp_path / "t.xlsx", ["x"], [["👍" * 20_000]])


def test_a_decimal_is_a_number_in_a_workbook_only_if_no_digit_is_lost(tmp_path):
    long = "0.12345678901234567890"
    write_table(tmp_path / "t.xlsx", NAMES, [[Decimal("1.50"), Decimal(long)]])
    assert list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.values)[1] == (1.5, long)


def test_strict_open_xml_is_named(tmp_path):
    write_table(tmp_path / "t.xlsx", NAMES, ROWS)
    usual = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/(main|relationships)"
    with (
        zipfile.ZipFile(tmp_path / "t.xlsx") as old,
        zipfile.ZipFile(tmp_path / "s.xlsx", "w") as z,
    ):
        for name in old.namelist():
            z.writestr(name, re.sub(usual, rb"purl.oclc.org/ooxml/\1/\2", old.read(name)))
    with pytest.raises(TableError, match="Strict Open XML"):
        read(tmp_path / "s.xlsx")


def test_a_workbook_offers_choices_in_a_drop_down_list(tmp_path):
    classes = ["a, b", "=1+1", *(f"class number {n}" for n in range(100))]
    write_table(tmp_path / "t.xlsx", NAMES, [["x", None]], choices={"body": classes})
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    title, cells = rule.formula1.split("!")
    listed = [cell for (cell,) in book[title.strip("'")][cells.replace("$", "")]]
    assert [(cell.value, cell.data_type) for cell in listed] == [(name, "s") for name in classes]
    assert "B2" in rule.sqref
    assert not rule.showDropDown  # Despite its name, this hides the list.
    assert read(tmp_path / "t.xlsx") == {"title": ["x"], "body": [""]}


def test_a_csv_copy_guards_what_would_be_computed_and_leaves_prose(tmp_path):
    formulas = ["+1+1", "-A1+1", "+A1", "-(2*3)", "+1-555-0100", "- 2 ^ 8", "+Sheet1!A1", "-$B$2"]
    formulas += ['+"a b"&A1', "-'My sheet'!A1"]
    prose = [
        "-1.5",
        "+1e-5",
        "-5%",
        "-$12.00",
        "- an item",
        "@name hello",
        "+44 20 7946",
        "-",
        "--",
    ]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([NAMES, *([text, "b"] for text in formulas + prose)])
    titles = read(copied(tmp_path / "t.csv", tmp_path / "out.csv"))["title"]
    assert titles == ["'" + text for text in formulas] + prose


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_lists_of_labels_and_of_numbers_are_understood_in_every_format(tmp_path, extension):
    X = np.random.default_rng(0).normal(size=(4, 3))
    rows = zip(X.tolist(), [["sport"], [], None, ["money"]], strict=True)
    write_table(path := tmp_path / f"t{extension}", ["v", "label"], rows)
    sheet = Sheet(open_table(path, ["label"], ReadOptions()), None, ["label"])
    assert list(read_labels(sheet, "label")) == ["sport", "", "", "money"]
    assert_allclose(TableViews().fit_transform(sheet), TableViews().fit_transform({"v": X}), 1e-5)


def test_a_label_is_its_name_however_it_is_stored(tmp_path, sheet_of):
    cells = ["['a']", "[7]", "[x]", "NA", "1.50", " ", "[null]", "NaN", "null"]
    labels = read_labels(sheet_of(x=cells, y="1" * 9), "x")
    assert list(labels) == ["a", "7", "[x]", "NA", "1.50", "", "", "NaN", "null"]
    numbers = pa.array(map(Decimal, ["0", "10", "1.5", "2.05"]), pa.decimal128(38, 10))
    pq.write_table(pa.table({"x": numbers}), tmp_path / "t.parquet")
    assert list(read_labels(sheet_at(tmp_path / "t.parquet"), "x")) == ["0", "10", "1.5", "2.05"]
    with pytest.raises(TableError, match=r"line 3 .* 2 labels"):
        read_labels(sheet_of(x=['["a"]', '["a", "b"]']), "x")


@pytest.mark.parametrize(
    ("option", "telling", "doubtful"),
    [
        ({"decimal": ","}, ["0,5", "1.331", "9.500,5"], ["694", "7.209", "1.331"]),
        ({"date_order": "mdy"}, ["01/31/2024", "05/06/2024"], ["01/02/2024", "03/04/2024"]),
    ],
)
def test_how_a_column_was_read_is_remembered(saved, option, telling, doubtful):
    new = saved("new.tsv", "\n".join(["x", *doubtful]))
    stated = TableViews().fit(sheet_at(new, **option))
    shown = TableViews().fit(sheet_at(saved("old.tsv", "\n".join(["x", *telling]))))
    for features in stated, shown:
        expected = features.transform(sheet_at(new, **option))
        assert_array_equal(features.transform(sheet_at(new)), expected)


def test_the_conventions_of_a_table_are_known_after_fitting(saved):
    local = sheet_at(saved("b.csv", "x;day\n1.234,50;1/31/24\n-;2/1/24\n7,0;2/3/24\n"))
    features = TableViews().fit(local)
    assert features.conventions == {"x": ",", "day": "mdy"}
