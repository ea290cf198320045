"""The final fit that the budgeted learners share."""

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from cotrain import kernels
from cotrain._data.rows import as_rows
from cotrain.algorithms._budget import products
from cotrain.algorithms._budget.centroids import ViewSample
from cotrain.algorithms._budget.co_em import co_em
from cotrain.algorithms._budget.regression import ExtraFeatures, Regression
from cotrain.algorithms._budget.rows import ScaledRows
from tests.algorithms.budgeted_data import clusters, topics


def fit(views, y, n_labels, n_classes=4, **options):
    labelled, rng = [rows[:n_labels] for rows in views], np.random.default_rng(0)
    return co_em(labelled, y[:n_labels], views, n_classes, rng, **options)


def scaled(X):
    return np.column_stack([normalize(X), np.full(len(X), 0.2)])


@pytest.mark.parametrize("n_views", [1, 2, 3])
def test_unlabeled_rows_help_with_any_number_of_views(n_views):
    A, B, y = topics(1500, n_words=300)
    views = [as_rows(X, "X") for X in [A, B, A + B][:n_views]]
    plain, full = (fit(views, y, 20, n_rounds=n_rounds) for n_rounds in (0, 8))
    first_alone = [views[0]] + [None] * (n_views - 1)
    for given in views, first_alone:
        before, after = ((each.scores(given).argmax(axis=1) == y).mean() for each in (plain, full))
        assert after > before + 0.2


def test_many_classes_are_learnt_though_some_have_no_label():
    *views, y = clusters(600, n_classes=40, width=24)
    predicted = fit(views, y, 80, n_classes=50).probabilities(views).argmax(axis=1)
    assert set(predicted) == set(y[:80])
    assert (predicted == y)[np.isin(y, y[:80])].mean() > 0.95


def test_with_no_rounds_it_is_a_logistic_regression():
    *views, y = clusters(200, spread=3)
    reference = LogisticRegression(C=15, fit_intercept=False).fit(X := scaled(views[1]), y)
    chances = fit(views, y, 200, 3, n_rounds=0).probabilities([None, views[1]])
    assert np.abs(chances - reference.predict_proba(X)).mean() < 0.03


def test_steps_by_blocks_on_extra_features_converge_to_the_regression_on_all_features():
    X, values, y = clusters(50, spread=3)
    extra = ExtraFeatures((values / 10).astype(np.float32), np.zeros((12, 3), np.float32))
    regression, order = Regression([12], 3), np.random.default_rng(0).integers(50, size=20_000)
    regression.step([ScaledRows(X, 0.0, 0.2)], y, order, extra)
    reference = LogisticRegression(C=15, fit_intercept=False, tol=1e-10, max_iter=1000)
    reference.fit(np.hstack([scaled(X), extra.values]), y)
    weights = np.vstack([regression.weights, extra.weights])
    np.testing.assert_allclose(weights, reference.coef_.T, atol=1e-3)


def test_unlearning_every_row_leaves_no_weight():
    A, B, y = clusters(9)
    views = [ScaledRows(A, 0.0, 0.2), ScaledRows(as_rows(sparse.csr_array(B), "X"), 4.0, 0.2)]
    regression = Regression([12, 12], 3)
    regression.step(views, y, np.arange(90) % 9)
    assert np.abs(regression.weights).max() > 0.1
    for row in range(9):
        regression.unlearn([view.part(slice(row, row + 1)) for view in views], row)
    np.testing.assert_allclose(regression.weights, 0, atol=1e-12)


def test_a_rows_centroid_features_leave_out_its_own_guess():
    X, scores, _ = clusters(40)
    guesses = special.softmax(scores[:, :3], axis=1)
    sample = ViewSample(ScaledRows(X[:5], 0.0, 0.2), ScaledRows(X[5:], 0.0, 0.2))
    values = sample.centroid_features(guesses.copy(), 3).values
    centred = normalize(X) - normalize(X).mean(axis=0)
    variance = centred.var(axis=0)
    similarity = centred / (variance + variance.sum() / 13) @ centred.T
    np.fill_diagonal(similarity, 0)
    expected = similarity @ (guesses - guesses.mean(axis=0))
    for ours, theirs in zip(values.T, expected.T, strict=True):
        assert np.corrcoef(ours, theirs)[0, 1] == pytest.approx(1, abs=1e-9)


def test_no_bit_depends_on_how_the_work_is_cut_into_calls(monkeypatch):
    *views, y = clusters(120)
    expected = fit(views, y, 12, n_rounds=2).scores(views)
    monkeypatch.setattr(products, "_MULTIPLICATIONS_A_CALL", 1200)
    with kernels.use("base"):
        assert (fit(views, y, 12, n_rounds=2).scores(views) == expected).all()
