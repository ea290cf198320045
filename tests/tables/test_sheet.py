"""Numbers, dates and the kinds of column, however they are spelt."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cotrain._old_formats.stream_words import words_of
from cotrain.tables._cells import Cells
from cotrain.tables._errors import TableError
from cotrain.tables._formats import ReadOptions, open_table
from cotrain.tables._kinds import is_id, kind_of
from cotrain.tables._sheet import Sheet


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-12", "0.25"],
        ["1234,5", "-12", "0,25"],
        ["1,234.5", "(12)", ".25"],
        ["1.234,5", "12-", "0,25"],
        ["1\u00a0234,5", "\u221212", "0,25"],
        ["1'234.5", " -12.0 ", "2.5E-1"],
        ["$1,234.50", "-$12.00", "$0.25"],
        ["123450%", "-1200%", "25%"],
    ],
)
def test_a_number_is_the_same_in_every_spelling(sheet_of, cells):
    assert_allclose(sheet_of(x=cells).values("x", "number"), [1234.5, -12, 0.25])


def test_marks_for_a_missing_number_are_not_errors(sheet_of):
    values = sheet_of(x=["1", "n/a", "#DIV/0!", "NaN", "-", "inf"]).values("x", "number")
    assert_allclose(values, [1] + [np.nan] * 5)


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_a_number_with_two_readings_needs_an_option(sheet_of, cell):
    with pytest.raises(TableError, match=r"line 3 .* two ways.*--decimal"):
        sheet_of(x=["5", cell]).values("x", "number")
    assert sheet_of({"decimal": cell[1]}, x=["5", cell]).values("x", "number")[1] == 1.234


def test_another_column_settles_the_decimal_mark(sheet_of):
    assert sheet_of(x=["5", "1.234"], y=["0,5", "2"]).values("x", "number")[1] == 1234


@pytest.mark.parametrize("cell", ["about 3", "3k", "3,5"])
def test_a_cell_unlike_its_column_is_refused_or_noted(sheet_of, cell):
    cells = ["1.5", "2.5", cell]
    with pytest.raises(TableError, match=r"line 4 .* not a number.*--ignore-bad-cells"):
        sheet_of(x=cells).values("x", "number")
    sheet = sheet_of({"ignore_bad_cells": True}, x=cells)
    assert_allclose(sheet.values("x", "number"), [1.5, 2.5, np.nan])
    assert "line 4" in sheet.table.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01T12:00"],
        ["31/01/2024", "01/02/2024 12:00"],
        ["1/31/24", "2/1/24 12:00 PM"],
        ["31.01.2024", "01.02.2024 12:00:00"],
        ["31 Jan 2024", "February 1, 2024 12:00"],
        ["2024-01-31 00:00:00 UTC", "2024-02-01 13:00:00.000 UTC+01:00"],
        ["Wed, 31 Jan 2024 00:00:00 GMT", "Thu, 01 Feb 2024 07:00:00 -0500"],
        ["Wednesday, January 31st, 2024", "Feb 1, 2024 at 12:00\u202fPM"],
        ["45322", "45323.5"],
        ["20240131", "1706788800"],
        ["1706659200000", "1706788800000"],
        ["31-Jan-24 12:00 AM", "2024/2/1 12:00"],
    ],
)
def test_a_date_is_the_day_that_a_spreadsheet_stores(sheet_of, cells):
    assert_allclose(sheet_of(x=cells).values("x", "date"), [45322, 45323.5])


def test_a_short_year_is_a_spreadsheet_s_and_no_day_is_made_up(sheet_of):
    cells = ["31/12/29", "1/1/30", "30/02/2024", "May 2024"]
    values = sheet_of({"ignore_bad_cells": True}, x=cells).values("x", "date")
    assert_allclose(values, [47483, 10959, np.nan, np.nan])


def test_a_duration_is_its_seconds(sheet_of):
    cells = ["0:01:30.5", "2:05", "1 day, 0:00:01", "-1 days +23:59:00", ""]
    assert_allclose(sheet_of(x=cells).values("x", "number"), [90.5, 7500, 86401, -60])


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("number", [f"1.{n}" for n in range(100, 130)] + ["3,5"]),
        ("date", [f"{1 + n % 12}/1/{2000 + n}" for n in range(30)] + ["13/1/2024"]),
    ],
)
def test_one_cell_does_not_settle_how_many_are_read(sheet_of, kind, cells):
    with pytest.raises(TableError, match="two ways"):
        sheet_of(x=cells).values("x", kind)


def test_one_cell_with_two_marks_does_settle_it(sheet_of):
    values = sheet_of(x=[f"{n},000" for n in range(20, 50)] + ["1,200,000"]).values("x", "number")
    assert (values[0], values[-1]) == (20_000, 1_200_000)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("customerID", [5, 900, 17], True),
        ("Unnamed: 0", [0, 1, 2], True),
        ("no", range(1000, 1050), True),
        ("ref", [f"{n * 7919}-VHVEG" for n in range(50)], True),
        ("shop_id", [1, 2, 3] * 20, False),
        ("paid", [n * 37 for n in range(50)], False),
        ("weight", [n + 0.5 for n in range(50)], False),
        ("day", [f"2024-01-{n:02d}" for n in range(1, 30)], False),
        ("text", [f"room {n}" for n in range(50)], False),
    ],
)
def test_an_id_only_tells_the_rows_apart(name, cells, expected):
    assert is_id(name, Cells.of(list(cells))) == expected


def test_a_date_with_two_readings_needs_an_option(sheet_of):
    with pytest.raises(TableError, match="--date-order"):
        sheet_of(x=["01/02/2024"]).values("x", "date")
    assert sheet_of({"date_order": "mdy"}, x=["01/02/2024"]).values("x", "date") == [45293]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"{n},5" for n in range(50)] + ["oops"], "number"),
        (["1", "2", "3", "4 or more"] * 10, "category"),
        (["007", "010", "123"], "category"),
        (["03255", *map(str, range(500, 520))], "number"),
        ([f"{n * 997:05d}" for n in range(100)], "category"),
        (["1.2.3", "1.2.4", "2.0.1"], "category"),
        (["0:01:30", "12:05"], "number"),
        (["[0.5, 1e-3]", "[-1, 2]"], "vector"),
        (["[10, 20]", "[10, 20, 30]"], "text"),
        (["yes", "no", "NA"], "category"),
        (["United-States"] * 900 + [f"{'Upper ' * (n % 2)}Land{n}" for n in range(40)], "category"),
        (["Grade A", "Grade B"] * 10, "category"),
        (["2024-01-31", "2024-02-01"], "date"),
        (["shares fall again", "late goal wins"], "text"),
        (["今天股市大跌", "球队赢得比赛"], "text"),
    ],
)
def test_the_kind_of_a_column_follows_from_its_cells(cells, kind):
    assert kind_of(Cells.of(cells)) == kind


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A Dog's life, 2024", ["dog", "life", "2024"]),
        ("Cafe\u0301\u00a0STRASSE Straße", ["café", "strasse", "strasse"]),
        ("股市大跌 ok", ["ok", "股市", "市大", "大跌"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("nice👍", ["nice", "👍"]),
    ],
)
def test_the_oldest_models_find_words_in_any_script(text, words):
    assert words_of(text) == words


def test_another_kind_is_suggested_only_for_a_column_that_is_learnt_from(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("size,confidence\n1,0.5\nbig,high\n")
    sheet = Sheet(open_table(path, ["size"], ReadOptions()), ["size"], ["confidence"])
    with pytest.raises(ValueError, match="--kind"):
        sheet.values("size", "number")
    with pytest.raises(ValueError, match=r"to read it as empty$"):
        sheet.values("confidence", "number")
