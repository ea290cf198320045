import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold, check_cv, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cotrain.sklearn import ActiveCoTrainingClassifier as Classifier
from tests.algorithms.budgeted_data import clusters, topics

*VIEWS, Y = clusters(400, width=3, spread=0.4)
X = np.hstack(VIEWS)
FRAME = pd.DataFrame(X, columns=["a1", "a2", "a3", "b1", "b2", "b3"], index=range(900, 500, -1))


def outcome(classifier, X=X, y=Y):
    classifier.fit(X, y)
    return classifier.queried_indices_.tolist(), classifier.predict_proba(X).tolist()


EXPECTED = outcome(Classifier(budget=15))


@parametrize_with_checks([Classifier(budget=30)])
def test_it_keeps_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("views", "table"),
    [
        (([0, 1, 2], [-3, -2, -1]), X),
        ((slice(3), range(3, 6)), sparse.coo_array(X)),
        ((np.arange(6) < 3, np.arange(6) >= 3), X.tolist()),
        ((slice(0, 3), [4, 5, 6]), np.insert(X, 3, np.nan, axis=1)),
        ((["a1", "a2", "a3"], FRAME.columns[3:]), FRAME.assign(note="text").iloc[:, ::-1]),
        ((slice("a1", "a3"), slice("b1", None)), FRAME),
        ((make_column_selector("^a"), make_column_selector("^b")), FRAME),
        (None, FRAME),
    ],
)
def test_every_way_of_naming_the_columns_gives_the_same_model(views, table):
    assert outcome(Classifier(views, 15), table) == EXPECTED


@pytest.mark.parametrize(
    ("views", "table", "message"),
    [
        ([0, 1, 2], X, "must be a pair"),
        (([0], [6]), X, "view 2: index 6 is out of bounds"),
        (([], [1]), X, "view 1 a flat list of one column or more"),
        (([0.5], [1]), X, "does not fit the columns"),
        (("a1", "b1"), X, "not a DataFrame"),
        (("a1", "c1"), FRAME, "'c1', which X does not have"),
        (("a1", "b1"), FRAME.assign(a1="raw text"), "'raw text'.* a ColumnTransformer"),
        (None, FRAME.assign(a1="raw text").to_numpy(), "'raw text'.* a ColumnTransformer"),
        (ColumnTransformer([("a", "passthrough", [0])]), X, "exactly two parts"),
    ],
)
def test_views_that_do_not_fit_are_explained(views, table, message):
    with pytest.raises(ValueError, match=message):
        Classifier(views).fit(table, Y)


@pytest.mark.parametrize(("rest", "classes"), [(0, None), (None, None), ("poison", [2, 0, 1])])
def test_labels_that_were_not_asked_for_have_no_effect(rest, classes):
    queried, _ = EXPECTED
    y = np.full(len(Y), rest, object)
    y[queried] = Y[queried]
    assert len(set(queried)) == 15
    assert outcome(Classifier(budget=15, classes=classes), y=y) == EXPECTED


NAMES = np.array(["x", "y", "z"], object)[Y]
KNOWN = np.arange(400) % 20 == 0


@pytest.mark.parametrize(
    ("y", "missing_label"),
    [
        (np.where(KNOWN, Y, np.nan), None),
        (np.where(KNOWN, Y, -1), -1),
        (np.where(KNOWN, NAMES, None), None),
        (np.where(KNOWN, NAMES, np.nan).tolist(), None),
        (pd.Series(Y, dtype="Int64").where(KNOWN), None),
        (pd.Series(NAMES, dtype="string").where(KNOWN), None),
        (pd.Series(NAMES, dtype="category").where(KNOWN), None),
    ],
)
def test_missing_labels_are_skipped_in_fit_and_left_out_of_the_score(y, missing_label):
    classifier = Classifier(budget=20, missing_label=missing_label).fit(X, y)
    assert sorted(classifier.queried_indices_) == np.flatnonzero(KNOWN).tolist()
    assert len(classifier.classes_) == 3
    right = classifier.predict(X) == classifier.classes_[Y]
    expected = np.average(right, weights=KNOWN * np.arange(400))
    assert classifier.score(X, y, sample_weight=np.arange(400)) == pytest.approx(expected)
    assert expected > 0.9


def test_scarce_labels_never_take_it_past_the_budget():
    y = np.where(KNOWN, Y, np.nan)
    counts = [len(Classifier(None, 17, seed).fit(X, y).queried_indices_) for seed in range(6)]
    assert counts == [17] * 6


def test_a_y_of_nothing_but_missing_labels_is_explained():
    with pytest.raises(ValueError, match="every label in y is missing"):
        Classifier(classes=[0, 1]).fit(X, [None] * 400)


def test_a_mark_for_no_label_that_was_not_declared_is_explained():
    with pytest.raises(ValueError, match=r"mixes strings and numbers.*missing_label"):
        Classifier().fit(X, np.where(KNOWN, NAMES, -1))


def test_it_cannot_be_mistaken_for_a_splitter():
    with pytest.raises(ValueError, match=r"Expected `?cv"):
        check_cv(Classifier())


def test_dense_views_are_standardised_unless_that_is_turned_off():
    X, y = load_iris(return_X_y=True)
    classifier = Classifier(budget=40).fit(X, y)
    assert classifier.score(X, y) > 0.93
    np.testing.assert_allclose(np.hstack(classifier.split_views(X)).std(axis=0), 1)
    assert (np.hstack(classifier.set_params(standardize=False).fit(X, y).split_views(X)) == X).all()


def test_sparse_views_stay_as_they_are():
    *views, y = topics(200)
    X = sparse.hstack(views)
    assert (Classifier(budget=9).fit(X, y).split_views(X)[0] != views[0]).nnz == 0


def test_the_random_state_decides_the_questions_and_the_global_generator_is_untouched():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert outcome(Classifier(budget=15)) == EXPECTED
    assert outcome(Classifier(budget=15, random_state=1)) != EXPECTED
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_it_works_after_a_column_transformer_in_cross_validation():
    scaling = ColumnTransformer([("s", StandardScaler(), make_column_selector("."))])
    views = make_column_selector("__a"), make_column_selector("__b")
    pipeline = make_pipeline(scaling, Classifier(views, 20)).set_output(transform="pandas")
    y = np.where(np.arange(400) % 2, Y, np.nan)
    scores = cross_validate(pipeline, FRAME, y, cv=KFold(3), error_score="raise")["test_score"]
    assert scores.min() > 0.95


def test_a_column_transformer_makes_the_views_from_raw_text_and_can_be_searched():
    *views, y = topics(500, n_words=100)
    title, body = (
        [" ".join(f"w{j}" for j in row) for row in v.indices.reshape(500, -1)] for v in views
    )
    table = pd.DataFrame({"title": title, "body": body})
    words = ColumnTransformer([(name, TfidfVectorizer(), name) for name in table])
    grid = {"budget": [2, 30], "views__title__max_features": [70]}
    best = GridSearchCV(Classifier(words), grid, cv=2).fit(table, y).best_estimator_
    assert (best.budget, [len(columns) for columns in best.views_]) == (30, [70, 100])
    assert best.score(table, y) > 0.9
    assert not hasattr(words, "transformers_")
    for copy in pickle.loads(pickle.dumps(best)), clone(best).fit(table, y):
        assert (copy.predict_proba(table) == best.predict_proba(table)).all()
