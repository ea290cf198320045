"""Units, wild values and the layout of a matrix, in every learner that spends a budget."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from cotrain import BadRowError, BudgetedCoTraining, PoolCoTraining
from cotrain.algorithms._budget.columns import ColumnScaling
from cotrain.sklearn import ActiveCoTrainingClassifier
from tests.algorithms.budgeted_data import asked_ids, clusters, topics

*VIEWS, Y = clusters(600, width=10, spread=0.9)
X = np.hstack(VIEWS)
UNITS = 10.0 ** np.random.default_rng(0).integers(-9, 10, 20)


def halves(X):
    return X[:, : X.shape[1] // 2], X[:, X.shape[1] // 2 :]


def by_pool(X, y):
    model = PoolCoTraining(halves(X), np.unique(y), blend=False)
    model.learn(y, 30)
    return model.predict()


def by_stream(X, y):
    model = BudgetedCoTraining(30, np.unique(y), len(y))
    model.learn(*halves(X), y)
    return model.predict(*halves(X))


def by_estimator(X, y):
    return ActiveCoTrainingClassifier(budget=30).fit(X, y).predict(X)


def changed(places, value):
    copy = X.copy()
    copy[places] = value
    return copy


CASES = {
    "any units": X * UNITS + 100 * UNITS,
    "a price that says nothing": changed(np.s_[:, [0, 10]], np.linspace(0, 1e5, 600)[:, None]),
    "a wild row": changed(5, -9999),
    "a wild code in many rows": changed(np.s_[::7, [0, 10]], -9999),
    "a sparse container": sparse.csr_matrix(X * UNITS),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("predictions", [by_pool, by_stream, by_estimator])
def test_odd_columns_cost_little_accuracy(predictions, case):
    assert np.mean(predictions(CASES[case], Y) == Y) > 0.95


@pytest.mark.parametrize("predictions", [by_pool, by_stream, by_estimator])
def test_a_price_does_not_drown_sparse_words(predictions):
    first, second, y = topics(600, n_classes=2, n_words=100)
    price = np.random.default_rng(0).uniform(1e4, 1e5, (600, 1))
    joined = sparse.hstack([first, price, second, price], "csr")
    assert np.mean(predictions(joined, y) == y) > 0.9


@pytest.mark.parametrize("predictions", [by_pool, by_stream, by_estimator])
def test_repeated_sparse_entries_count_as_their_sum(predictions):
    once = sparse.csr_matrix(X * (np.random.default_rng(0).random(X.shape) < 0.15))
    parts = once.data.repeat(2) / 2, once.indices.repeat(2), 2 * once.indptr
    assert (predictions(sparse.csr_matrix(parts, once.shape), Y) == predictions(once, Y)).all()


def test_the_scaled_values_do_not_depend_on_the_units():
    plain, other = (ColumnScaling.measure(each).apply(each) for each in (X, CASES["any units"]))
    np.testing.assert_allclose(other, plain, atol=1e-9)


def test_a_long_tail_survives_and_a_rare_indicator_is_not_magnified():
    tail = np.sort(np.random.default_rng(0).lognormal(0, 3, 1000))
    table = np.column_stack([tail, np.arange(1000) < 3, np.full(1000, 0.1)])
    scaled = ColumnScaling.standardising(table).apply(table)
    assert (np.diff(scaled[:990, 0]) > 0).all()
    np.testing.assert_allclose(np.ptp(scaled[:, 1:], axis=0), [2, 0])


@pytest.mark.parametrize("code", [-9999, 9999])
@pytest.mark.parametrize("n_codes", [50, 400])
def test_a_common_code_does_not_flatten_the_other_values_of_its_column(code, n_codes):
    table = np.column_stack([np.linspace(0, 1, 1000), np.arange(1000) % 50 == 0])
    is_code = np.random.default_rng(0).permutation(1000) < n_codes
    table[is_code] = code
    scaled = ColumnScaling.standardising(table).apply(table)
    own = np.ptp(scaled[~is_code], axis=0)
    assert (own > 0.45 * np.ptp(scaled, axis=0)).all()
    assert (own < np.ptp(scaled, axis=0)).all()  # the code can still be told apart


def test_a_scaled_stream_depends_on_neither_chunks_nor_saving_and_hides_no_infinity():
    views = halves(CASES["any units"])
    whole, parts = (BudgetedCoTraining(30, range(3), 600, forget_after=20) for _ in range(2))
    whole.learn(*views, Y)
    for rows in np.array_split(np.arange(600), 7):
        parts = pickle.loads(pickle.dumps(parts))
        parts.learn(*(each[rows] for each in views), Y[rows])
    assert asked_ids(parts) == asked_ids(whole)
    assert (parts.predict_proba(*views) == whole.predict_proba(*views)).all()
    with pytest.raises(BadRowError, match=r"row 5 of view 1 .* infinity"):
        whole.predict(*halves(changed(np.s_[5, 0], np.inf)))
