import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from cotrain import (
    BudgetedCoTraining,
    PoolCoTraining,
    Reduction,
    audit,
    learners,
    problems,
    simulate,
)
from cotrain._evaluation.abstention import find_threshold


@pytest.fixture(scope="module")
def model():
    """Each view says "yes" where its one number is positive, and view 1 has the last word."""
    model = BudgetedCoTraining(0, ["no", "yes"], max_unlabeled=0)
    model.teach([-3.0, 3.0] * 10, [-3.0, 3.0] * 10, ["no", "yes"] * 10)
    return model


def rows(n_rows, independence, seed=0, error=0.2):
    """Each view errs at this rate. But for a share ``independence``, view 2 errs with view 1."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], n_rows)
    wrong1, wrong2 = rng.random((2, n_rows)) < error
    wrong2 = np.where(rng.random(n_rows) < independence, wrong2, wrong1)
    y = np.where(signs > 0, "yes", "no")
    return 3.0 * signs * (1 - 2 * wrong1), 1.0 * signs * (1 - 2 * wrong2), y


@pytest.mark.parametrize(("error", "confidence"), [(0.2, 0.95), (0.2, 0.5), (0, 0.99), (1, 0.95)])
def test_the_interval_is_the_exact_binomial_one(model, error, confidence):
    X1, X2, y = rows(150, 1, error=error)
    right1, right2 = ((X > 0) == (y == "yes") for X in (X1, X2))
    report = audit(model, X1, X2, y, confidence=confidence)
    assert (report.accuracy, report.view_accuracies) == (
        right1.mean(),
        (right1.mean(), right2.mean()),
    )
    n_right, tail = right1.sum(), (1 - confidence) / 2
    lower = stats.beta.ppf(tail, n_right, 151 - n_right) if n_right else 0
    upper = stats.beta.isf(tail, n_right + 1, 150 - n_right) if n_right < 150 else 1
    assert (report.lower, report.upper) == pytest.approx((lower, upper))
    assert report.independence_refuted is None


@pytest.mark.parametrize("independence", [1, 0.5, 0.1])
def test_a_promise_that_holds_with_nothing_to_spare_is_seldom_refuted(model, independence):
    reports = [
        audit(model, *rows(400, independence, seed), independence=independence, confidence=0.8)
        for seed in range(25)
    ]
    assert sum(report.independence_refuted for report in reports) <= 5


@pytest.mark.parametrize(("truth", "promise"), [(0, 0.2), (0.5, 1)])
def test_errors_that_coincide_refute_the_promise(model, truth, promise):
    report = audit(model, *rows(1000, truth), independence=promise)
    assert truth <= report.independence_upper < promise
    assert "is refuted" in str(report)


def test_a_pass_says_that_it_proves_nothing(model):
    copies_without_errors = rows(500, independence=0, error=0)
    report = audit(model, *copies_without_errors, independence=1)
    assert report.independence_refuted is False
    assert "proves nothing" in str(report)


def test_a_certified_model_is_held_to_its_own_promise():
    problem = problems.Halfspaces(dim=8, margin=0.1)
    model = Reduction(learners.Perceptron(), epsilon=0.01, independence=0.7)
    simulate(model, problem)
    before = model.result
    report = audit(model, *problem.sample(500, seed=5))
    assert (report.independence, model.result) == (0.7, before)
    assert report.upper > 0.99


@pytest.mark.parametrize("wrap", [list, pd.Series, pd.DataFrame])
def test_rows_without_a_label_are_left_out(model, wrap):
    X1, X2, y = rows(100, 1)
    assert audit(model, X1, X2, wrap([*y[:60], *[None] * 40])) == audit(
        model, X1[:60], X2[:60], y[:60]
    )


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["yes", "Yes"], {}, "unknown label 'Yes'"),
        (["yes"], {}, "each of 2 rows"),
        ([None, np.nan], {}, "no labels"),
        (["yes", "no"], {"confidence": 95}, "confidence must lie"),
        (["yes", "no"], {"independence": 0}, "independence must lie"),
        (["yes", "no"], {"epsilon": 2}, "epsilon must lie"),
    ],
)
def test_bad_input_is_named(model, y, options, message):
    with pytest.raises(ValueError, match=message):
        audit(model, [1.0, 2.0], [1.0, 2.0], y, **options)


def test_each_class_has_the_precision_and_recall_of_scikit_learn(model):
    X1, X2, y = rows(300, 1)
    report, predicted = audit(model, X1, X2, y), model.predict(X1, X2)
    precision, recall, _, support = metrics.precision_recall_fscore_support(y, predicted)
    assert np.array_equal(report.confusion, metrics.confusion_matrix(y, predicted))
    assert [score.precision.value for score in report.by_class] == pytest.approx(precision)
    assert [score.recall.value for score in report.by_class] == pytest.approx(recall)
    no = report.by_class[0].recall
    interval = stats.binomtest(report.confusion[0][0], support[0]).proportion_ci()
    assert (no.lower, no.upper) == pytest.approx(tuple(interval))
    assert f"yes ({report.confusion[0][1]})" in report.table().splitlines()[1]


def test_a_class_that_is_never_predicted_has_no_precision(model):
    report = audit(model, [1.0, 2.0], [1.0, 2.0], ["yes", "no"])
    precision = report.by_class[0].precision
    assert (precision.value, precision.lower, precision.upper) == (None, 0, 1)


def test_one_view_is_audited_alone(model):
    X1, X2, y = rows(200, 1)
    both = audit(model, X1, X2, y)
    alone = audit(model, X1, y), audit(model, None, X2, y)
    assert tuple(report.accuracy for report in alone) == both.view_accuracies
    with pytest.raises(ValueError, match="both of its views"):
        audit(model, X1, y, independence=1)


@pytest.mark.parametrize("scale", [1, 0.01])
def test_the_rows_that_are_kept_err_at_most_epsilon_however_the_model_is_calibrated(scale):
    # A row of rank u errs with chance (1 - u) / 5, so the rows from t up err at (1 - t) / 10.
    rng, thresholds = np.random.default_rng(0), []
    for _ in range(300):
        ranks = rng.random(3000)
        right = rng.random(3000) > (1 - ranks) / 5
        threshold = find_threshold(scale * ranks, right, 0.05, 0.1).threshold
        thresholds.append(1 if threshold is None else threshold / scale)
    assert np.mean(np.array(thresholds) < 0.5) <= 0.1
    assert np.median(thresholds) < 0.8


def test_no_threshold_is_found_where_every_confidence_errs_too_often():
    rng = np.random.default_rng(0)
    found = [find_threshold(rng.random(500), rng.random(500) > 0.051, 0.05) for _ in range(500)]
    assert sum(each.threshold is not None for each in found) <= 25


def test_the_threshold_is_on_the_largest_probability(model):
    X1, X2, y = rows(2000, 1)
    report = audit(model, X1, X2, y, epsilon=0.1)
    kept = model.predict_proba(X1, X2).max(axis=1) >= report.abstention.threshold
    assert np.array_equal(kept, X1 * X2 > 0)  # where the views agree, 1 row in 17 is wrong
    assert report.abstention.coverage == kept.mean()
    assert "if future rows are drawn as these were" in str(report)
    assert "no confidence" in str(audit(model, X1, X2, y, epsilon=0.01))


def test_a_pool_model_is_audited_on_its_list_of_views():
    *views, y = (part.reshape(-1, 1) for part in rows(200, 1))
    pool = PoolCoTraining(views, ["no", "yes"])
    pool.learn(y[:, 0], budget=20)
    *new, truth = (part.reshape(-1, 1) for part in rows(100, 1, seed=1))
    report = audit(pool, new, truth, epsilon=0.5)
    assert report.accuracy == np.mean(pool.predict(new) == truth[:, 0])
    assert report == audit(pool, *new, truth, epsilon=0.5)
