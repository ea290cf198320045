"""`TableViews` gives the features that its page describes, from any kind of frame."""

import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import cotrain
from cotrain.tables import TableViews

WORDS = ["the", "pump", "Valve", "is", "not", "working", "no", "fault,", "it's", "a", "x_1", "?!"]


def sentences(n, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, 5)) + f" n{rng.integers(200)}" for _ in range(n)]


def mixed(n=120):
    rng = np.random.default_rng(1)
    return {
        "id": list(range(n)),
        "report": sentences(n),
        "city": [[None, "Oslo", "Rome"][k] for k in rng.integers(3, size=n)],
        "price": [None, *rng.normal(size=n - 1).tolist()],
        "day": [date(2024, 1 + k % 12, 1 + k % 28) for k in range(n)],
        "vector": [*rng.normal(size=(n - 1, 4)).tolist(), None],
    }


def dense(view):
    return view.toarray() if sparse.issparse(view) else view


def assert_same(views, others):
    for view, other in zip(views, others, strict=True):
        assert_allclose(dense(view), dense(other), atol=1e-6)


def test_words_are_the_tf_idf_of_tokens_and_their_pairs():
    texts, new = sentences(150), [*sentences(20, seed=5), "", "unheard of"]
    shared = {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2), "binary": True}
    terms = TfidfVectorizer(min_df=2, **shared).fit(f"^ {text}" for text in texts).vocabulary_
    reference = TfidfVectorizer(vocabulary=terms.keys() - {"^"}, **shared)
    reference.fit(f"^ {text}" for text in texts)
    words, _ = TableViews().fit({"text": texts}).transform({"text": new})
    expected = reference.transform(f"^ {text}" for text in new)
    assert words.shape == expected.shape
    assert_allclose(dense(words @ words.T), dense(expected @ expected.T), atol=1e-6)


def test_content_words_leave_out_stop_words_and_keep_negations():
    features = TableViews().fit({"text": ["the pump is not working", "no fault, never a leak"]})
    _, content = features.transform({"text": ["the is a ,", "not", "no", "never", "pump"]})
    assert content.getnnz(axis=1).tolist() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "texts", [["今天股市大跌", "球队赢得比赛"], ["हिन्दी भाषा अच्छी", "खेल का मैदान"]]
)
def test_both_views_of_text_work_in_other_scripts(texts):
    for view in TableViews().fit_transform({"text": texts}):
        assert_allclose(dense(view @ view.T), np.eye(2), atol=1e-6)


def test_a_text_is_the_same_however_it_is_typed():
    typed = [
        "the café isn't - fine",
        "THE  Cafe\u0301\u00a0isn\u2019t\0 \u2013 \ufb01\u00adne\u200b\n",
    ]
    features = TableViews().fit({"text": [typed[0], "some other text"]})
    for view in features.transform({"text": typed}):
        assert_same([view[0]], [view[1]])


def test_a_flag_is_one_feature():
    assert TableViews().fit_transform({"flag": [0, 1, 1, 0]})[0].tolist() == [[-1], [1], [1], [-1]]


def test_text_columns_are_joined_with_full_stops():
    apart = TableViews().fit_transform(
        {"a": ["one two", None, "up and away"], "b": ["we go", "so be", ""]}
    )
    assert_same(
        apart, TableViews().fit_transform({"a": ["one two. we go", "so be", "up and away"]})
    )


def test_a_number_is_ramps_between_its_quantiles_and_a_gap_is_the_median():
    features = TableViews().fit({"x": np.arange(9) ** 2})
    (view,) = features.transform({"x": [-5, 2.5, 70, None, 16]})
    ramps = (view - view[0]) / (view[2] - view[0])
    assert_allclose(ramps[1], [1, 0.5, 0, 0, 0, 0, 0, 0], atol=1e-6)
    assert_array_equal(view[3], view[4])


def test_a_number_that_is_mostly_zero_still_tells_its_other_values_apart():
    (view,) = TableViews().fit_transform({"gain": [0] * 95 + [10, 20, 30, 40, 5000]})
    assert len(np.unique(view, axis=0)) == 6


def test_the_largest_numbers_do_not_overflow():
    (view,) = TableViews().fit_transform({"x": [-1.7e308, 1.7e308, 0.0, np.inf]})
    assert np.isfinite(view).all()


def test_any_mix_of_columns_gives_centred_views_of_unit_size():
    features = TableViews()
    views = features.fit_transform(mixed())
    assert features.view_names == ["words", "content words", "fields", "vector"]
    assert list(features.kinds.values()) == ["text", "category", "number", "date", "vector"]
    assert features.ids == ["id"]
    assert {view.dtype for view in views} == {np.dtype("f4")}
    for view in views[2:]:
        assert_allclose(view.mean(axis=0), 0, atol=1e-6)
        assert np.mean(np.sum(view**2, axis=1)) == pytest.approx(1)
    assert_same(views, features.transform(mixed()))


def as_polars(columns):
    polars = pytest.importorskip("polars")
    return polars.DataFrame(columns).with_columns(polars.col("city").cast(polars.Categorical))


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).astype({"city": "category", "day": "datetime64[ns]"}),
        lambda columns: pd.DataFrame(columns).convert_dtypes().set_index("id", drop=False),
        lambda columns: pa.concat_tables([pa.table(columns)[:50], pa.table(columns)[50:]]),
        pa.record_batch,
        lambda columns: pa.table(columns).to_pylist(),
        as_polars,
    ],
)
def test_every_kind_of_frame_gives_the_same_views(convert):
    assert_same(TableViews().fit_transform(convert(mixed())), TableViews().fit_transform(mixed()))


def test_a_pandas_column_of_mixed_types_is_read_cell_by_cell():
    frame = pd.DataFrame({0: [1.5, "2.5", pd.NA, np.int64(4), "n/a"]})
    expected = TableViews().fit_transform({"x": [1.5, 2.5, None, 4, None]})
    assert_same(TableViews().fit_transform(frame), expected)


@pytest.mark.parametrize(
    "spell",
    [
        lambda X: X,
        list,
        lambda X: [str(row.tolist()) for row in X],
        lambda X: [np.array2string(row, max_line_width=30) for row in X],
        lambda X: pa.array(X.tolist(), pa.large_list(pa.float32())),
    ],
)
def test_vectors_are_their_numbers_however_they_are_held(spell):
    X = np.random.default_rng(0).normal(size=(30, 6)).round(5)
    centred = X - X.mean(axis=0)
    expected = centred / np.sqrt(np.mean(np.sum(centred**2, axis=1)))
    assert_same(TableViews().fit_transform({"v": spell(X)}), [expected])


def test_a_vector_of_another_length_is_refused():
    features = TableViews().fit({"v": [[1.0, 2.0], [3.0, 5.0]]})
    with pytest.raises(ValueError, match=r"row 1 of the frame .* not a list of 2 numbers"):
        features.transform({"v": [[1.0, 2.0], [1.0, 2.0, 3.0], []]})


@pytest.mark.parametrize(
    "cells",
    [
        [[0.5] * n for n in range(1, 6)],
        [str(np.arange(2000) / n) for n in range(2, 6)],
        [f"[np.float32(0.{n}), np.float32(0.5)]" for n in range(5)],
    ],
)
def test_vectors_that_cannot_be_read_are_not_taken_for_text(cells):
    with pytest.raises(ValueError, match="not a list of"):
        TableViews().fit({"v": cells})


def test_a_frame_s_categories_and_a_stated_kind_are_believed():
    frame = pd.DataFrame({"id": range(6), "shop": pd.Categorical([3, 7, 9] * 2)})
    frame["band"] = pd.cut(frame["id"], 2)
    features = TableViews(kinds={"ID": "number"}).fit(frame)
    assert features.kinds == {"id": "number", "shop": "category", "band": "category"}


def test_half_an_emoji_and_nested_cells_are_read():
    tags = pa.array([["a"], ["b"]], pa.large_list(pa.string_view()))
    features = TableViews().fit({"text": ["cut short \ud83d", "all is well"], "tags": tags})
    assert features.kinds == {"text": "text", "tags": "category"}


def test_very_many_categories_stay_sparse():
    (view,) = TableViews().fit_transform({"shop": [f"s{n % 600}" for n in range(1200)]})
    assert sparse.issparse(view)
    assert view.shape == (1200, 600)


def test_groups_give_a_view_each():
    frame = mixed()
    features = TableViews(groups=[["REPORT"], ["price", "city"]])
    first, second = features.fit_transform(frame)
    words_and_content_words = TableViews(columns=["report"]).fit_transform(frame)
    assert_same([first], [sparse.hstack(words_and_content_words)])
    assert_same([second], TableViews(columns=["price", "city"]).fit_transform(frame))


def test_nothing_is_fitted_to_the_rows_that_are_held_out():
    frame = pd.DataFrame(mixed()).drop(columns="id")
    expected = TableViews().fit(frame[:100]).transform(frame)
    assert_same(TableViews().fit_transform(frame, rows=range(100)), expected)


def test_a_hint_is_the_row_of_the_class_s_name():
    features = TableViews().fit(mixed())
    hints = features.hints(["pump_fault", "notWorking", "zebra"])
    frame = pd.DataFrame(mixed())[:2].assign(report=["pump fault", "not working"])
    assert_same([hint[:2] for hint in hints[:2]], features.transform(frame)[:2])
    assert not any(dense(hint)[2].any() for hint in hints)
    assert not any(hint.any() for hint in hints[2:])
    assert TableViews().fit({"x": [1, 2]}).hints(["a", "b"]) is None


def test_negations_decide_a_class():
    texts = [f"pump {k % 7} is {'not ' * (k % 2)}working" for k in range(120)]
    y = np.arange(120) % 2
    for view in TableViews().fit_transform({"text": texts}):
        assert LogisticRegression(C=100).fit(view[:60], y[:60]).score(view[60:], y[60:]) == 1


def test_rows_with_nothing_known_are_unfamiliar():
    features = TableViews(columns=["report", "city", "price"]).fit(mixed())
    frame = {
        "report": ["the pump", "pompe, cassée!", "zz", "zz", None],
        "city": ["Lima", "Lima", "oslo", "Rome", None],
        "price": [1e6, 1e6, None, 0.5, 0.0],
    }
    with pytest.warns(UserWarning, match="most"):
        features.transform({name: cells[1:2] for name, cells in frame.items()})
    assert features.unfamiliar(frame).tolist() == [False, True, False, False, False]


def test_a_column_that_tells_nothing_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="'same' is left out"):
        features = TableViews().fit({"x": [1, 5, 2], "same": ["a"] * 3})
    assert features.columns == ["x"]


@pytest.mark.parametrize(
    ("options", "frame", "message"),
    [
        ({}, ["a text"], "expected a pandas, Polars or Arrow frame"),
        ({}, {"a": [1, 2], "b": [1]}, "of one length"),
        ({}, {"a": []}, "no rows"),
        ({}, {"a": [1, 1]}, "constant"),
        ({"columns": ["txet"]}, {"text": ["a b"]}, "did you mean 'text'"),
        ({"columns": "text"}, {"text": ["a b"]}, "must be a list"),
        ({"kinds": {"a": "words"}}, {"a": [1]}, "a kind must be one of"),
        ({"groups": [["a"], ["a"]]}, {"a": [1, 2]}, "named twice"),
        ({}, {"a": ["1", "2", "3", "four"]}, "row 3 of the frame .* kinds="),
        ({}, {"a": ["01/02/2024", "02/03/2024"]}, "two ways; convert the column"),
        ({"encoder": 5}, {"a": [1]}, "encoder must be"),
    ],
)
def test_a_mistake_is_named(options, frame, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TableViews(**options).fit(frame)


def test_a_failed_fit_changes_nothing_and_no_rows_give_empty_views():
    features = TableViews()
    before = features.fit_transform(mixed())
    with pytest.raises(ValueError, match="constant"):
        features.fit({"a": [1, 1]})
    assert_same(features.transform(mixed()), before)
    empty = features.transform(pa.table(mixed())[:0])
    assert [view.shape for view in empty] == [(0, view.shape[1]) for view in before]


def test_the_views_are_the_same_after_saving_or_pickling(tmp_path):
    features = TableViews(kinds={"price": "number"})
    views = features.fit_transform(mixed())
    features.save(tmp_path / "views.cotrain")
    for copy in cotrain.load(tmp_path / "views.cotrain"), pickle.loads(pickle.dumps(features)):
        assert repr(copy) == repr(features)
        assert_same(copy.transform(mixed()), views)


def test_joined_views_are_a_step_of_a_pipeline_that_can_be_searched():
    frame, y = pd.DataFrame(mixed()), ["not" in text.split() for text in mixed()["report"]]
    pipeline = make_pipeline(TableViews(joined=True), LogisticRegression(C=100))
    search = GridSearchCV(pipeline, {"tableviews__columns": [["price"], ["report"]]}, cv=2)
    assert search.fit(frame, y).best_params_ == {"tableviews__columns": ["report"]}
    assert search.score(frame, y) == 1


@pytest.mark.parametrize("y", [None, [0, 1] * 60])
def test_a_list_of_views_says_why_it_is_no_step_of_a_pipeline(y):
    with pytest.raises(TypeError, match="joined=True"):
        make_pipeline(TableViews(), LogisticRegression()).fit(mixed(), y)


def test_a_clone_has_the_arguments_and_is_not_fitted():
    features = TableViews(groups=[["report"], ["price"]], kinds={"price": "number"}, seed=3)
    views, copy = features.fit_transform(mixed()), clone(features)
    assert (copy.get_params(), copy.view_names) == (features.get_params(), [])
    assert_same(copy.fit_transform(mixed()), views)


def test_a_file_opens_without_the_extra_and_the_work_names_it(tmp_path):
    TableViews().fit(mixed()).save(tmp_path / "views.cotrain")
    program = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["pyarrow", "sklearn", "openpyxl", "platformdirs"]))
        import cotrain.tables
        print(cotrain.load(sys.argv[1]).columns[0])
        cotrain.tables.TableViews()
    """
    command = [sys.executable, "-c", program, tmp_path / "views.cotrain"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout == "report\n"
    assert "comes with the 'tables' extra" in run.stderr
