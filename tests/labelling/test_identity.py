"""Which row is which."""

from hashlib import blake2b

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotrain._labelling.identity import Rows, digests, near_copies, sketches
from cotrain._labelling.record import Answer
from cotrain.tables._cells import texts_array
from cotrain.tables._frames import frame_table
from cotrain.tables._sheet import Sheet
from tests.labelling.commands import column, cotrain, read, write


def rows_of(**columns):
    return Rows(Sheet(frame_table(columns), list(columns)))


def answers_to(rows, picks):
    pairs = zip(picks, rows.cells(picks), strict=True)
    return [Answer(row, "x", cells, value=int(rows.values[row])) for row, cells in pairs]


@given(st.lists(st.tuples(st.text(max_size=4), st.text(max_size=4)), min_size=1))
def test_a_digest_and_a_sketch_are_of_the_cells_just_as_they_are(cells):
    texts = {"b": texts_array([b for _, b in cells]), "A": texts_array([a for a, _ in cells])}
    rows = [a.encode() + b"\xff" + b.encode() for a, b in cells]
    expected = b"".join(blake2b(row, digest_size=8).digest() for row in rows)
    assert digests(texts).astype("<i8").tobytes() == expected
    assert sketches(texts).tolist() == [(len(row) << 32) + sum(row) for row in rows]


@pytest.mark.parametrize(
    ("first", "second", "is_near"),
    [
        ("3.1", "3.10", True),
        ("-2", " -2.00", True),
        ("mW", "MW", True),
        ("É  a", "e\u0301\u00a0A\n", True),
        ("15", "150", False),
        ("v1.0", "v1", False),
        ("1234567890123456789", "1234567890123456788", False),
    ],
)
def test_near_copies_are_never_equal(first, second, is_near):
    rows = rows_of(cell=[first, second, first])
    assert rows.firsts.tolist() == [0, 1, 0]
    assert near_copies(rows.texts).tolist() == [0, 0 if is_near else 1, 0]


def test_answers_follow_their_cells_and_not_their_row_numbers():
    answers = answers_to(rows_of(Title=["a", "same", "gone", "same", "A"]), range(5))
    found = rows_of(title=["same", "same", "new", "a"]).find(answers)
    assert (found.rows.tolist(), found.is_by_value.any()) == ([3, 1, -1, 0, -1], False)


def test_a_respelt_row_is_found_by_value_only_where_that_is_one_to_one():
    sizes, days = ["1.50", "3.1", "3.10", "7.0"], ["2024-03-15"] * 3 + ["2024-03-16"]
    answers = answers_to(rows_of(size=sizes, day=days), [0, 2, 3])
    saved = rows_of(size=["7", "7.00", "3.1", "1.5"], day=["3/16/2024"] * 2 + ["3/15/2024"] * 2)
    found = saved.find(answers)
    assert (found.rows.tolist(), found.is_by_value.tolist()) == ([3, -1, -1], [True, False, False])


def test_without_one_of_its_columns_an_answer_needs_a_single_row():
    answers = answers_to(rows_of(a=["x", "y", "y"], b=["1", "2", "3"]), range(3))
    assert rows_of(a=["y", "x", "y"]).find(answers).rows.tolist() == [1, -1, -1]


SIZES = [{"size": f"{n}.10", "shop": "ab"[n % 2], "old": "xy"[n % 2]} for n in range(12)]
OTHERS = [{"size": f"{n}.5", "shop": "ab"[n % 2], "old": ""} for n in range(12)]
RESPELT = [row | {"size": row["size"][:-1]} for row in SIZES]


def label_the_sizes():
    write("t.csv", SIZES)
    assert cotrain("label", "t.csv", "--known-labels", "old", "--model", "m").status == 0


@pytest.mark.parametrize(
    ("rows", "answered"),
    [
        (RESPELT, range(12)),
        ([*SIZES[:11], RESPELT[11], SIZES[11]], [*range(11), 12]),
        ([RESPELT[0], *OTHERS], []),
    ],
    ids=["saved again", "inserted above its near copy", "another table"],
)
def test_a_near_copy_that_steps_into_a_rows_place_does_not_get_its_answer(rows, answered):
    label_the_sizes()
    write("new.csv", rows)
    assert cotrain("predict", "m", "new.csv", "--out", "p.csv").status == 0
    assert [n for n, row in enumerate(read("p.csv")) if row["source"] == "answer"] == [*answered]


def test_a_review_of_another_table_leaves_the_answers_of_near_copies_alone():
    label_the_sizes()
    write("new.csv", [RESPELT[0], *OTHERS])
    review = "review", "new.csv", "--model", "m", "--epsilon", 0, "--out", "done.csv"
    assert cotrain(*review, person=lambda row, screen: "y").json["done"]
    assert cotrain("predict", "m", "t.csv", "--out", "p.csv").json["n_answered"] == 12
    assert column(read("p.csv"), "prediction") == column(SIZES, "old")
    assert cotrain("label", "--model", "m", "--export", "all.csv").json["n_exported"] == 25


def test_a_table_that_was_cut_down_and_respelt_keeps_its_answers():
    label_the_sizes()
    write("t.csv", [*RESPELT[:2], *OTHERS])
    assert cotrain("label", "t.csv", "--model", "m", "--rematch").json["n_matched_by_value"] == 2
