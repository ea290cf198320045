"""What the budgeted learner gets for its labels. Figures on real data are in the benchmarks."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from cotrain import BudgetedCoTraining, problems, simulate
from tests.algorithms.budgeted_data import accuracy, clusters, topics

TEXTS, NEW_TEXTS = topics(3000), topics(1000, seed=1)


def trained(X1, X2, y, budget, **options):
    model = BudgetedCoTraining(budget, np.unique(y), len(y), **options)
    model.learn(X1, X2, y)
    return model


def test_the_gain_on_sparse_text_comes_from_the_unlabeled_rows():
    assert accuracy(trained(*TEXTS, 30), *NEW_TEXTS) > 0.95
    assert accuracy(trained(*TEXTS, 30, max_unlabeled=0), *NEW_TEXTS) < 0.65


def test_each_view_predicts_alone():
    model, (X1, X2, y) = trained(*TEXTS, 30), NEW_TEXTS
    assert min(accuracy(model, X1, None, y), accuracy(model, None, X2, y)) > 0.85


def test_observed_rows_and_rows_taught_without_labels_count_as_unlabeled_ones():
    X1, X2, y = TEXTS
    observing, teaching = (BudgetedCoTraining(0, range(4)) for _ in range(2))
    observing.observe(X1, X2)
    observing.teach(X1[:40], X2[:40], y[:40])
    teaching.teach(X1, X2, [*y[:40], *[None] * 2960])
    assert min(accuracy(observing, *NEW_TEXTS), accuracy(teaching, *NEW_TEXTS)) > 0.95


def test_a_tenth_of_the_answers_may_be_wrong():
    X1, X2, y = TEXTS
    wrong = np.random.default_rng(0).random(len(y)) < 0.1
    assert accuracy(trained(X1, X2, (y + wrong) % 4, 100), *NEW_TEXTS) > 0.94


def test_its_questions_find_a_rare_class():
    stream, test = (clusters(4000, seed, 2, shares=[0.98, 0.02]) for seed in (0, 1))
    model = trained(*stream, 50)
    assert sum(record.label for record in model.result.history) >= 8  # chance would give 1
    assert accuracy(model, *test) > 0.995


def test_it_beats_random_labels_on_dense_data():
    X1, X2, y = clusters(2000, n_classes=6, spread=2.0)
    test = clusters(2000, seed=1, n_classes=6, spread=2.0)
    passive = LogisticRegression().fit(np.hstack([X1, X2])[:60], y[:60])
    to_beat = passive.score(np.hstack(test[:2]), test[2])
    runs = [accuracy(trained(X1, X2, y, 60, seed=seed), *test) for seed in range(4)]
    assert np.mean(runs) > to_beat + 0.05


@pytest.mark.parametrize("useless", [0, 1])
def test_a_view_of_pure_noise_is_outvoted(useless):
    *views, y = clusters(3000, n_classes=6, width=30, spread=1.5)
    views[useless] = np.random.default_rng(1).normal(size=(3000, 30))
    assert accuracy(trained(*views, y, 100), *views, y) > 0.9


def test_columns_far_from_zero_are_still_learnt():
    X1, X2, y = clusters(1000)
    assert accuracy(trained(X1 + 100, X2 + 100, y, 30), X1 + 100, X2 + 100, y) > 0.95


def test_narrow_views_keep_their_lengths():
    # Scaled to unit length, these two columns would keep only their signs: four cells, 70% right.
    X, y = load_iris(return_X_y=True)
    X1, X2 = scale(X)[:, 2:].T
    assert accuracy(trained(X1, X2, y, 60), X1, X2, y) > 0.9


@pytest.mark.parametrize(
    "blank", [np.zeros((300, 20)), np.ones((300, 3)), sparse.csr_array((300, 9))]
)
def test_a_view_that_never_varies_does_no_harm(blank):
    X1, _, y = clusters(300, spread=0.5)
    assert accuracy(trained(X1, blank, y, 30), X1, blank, y) > 0.98
    assert np.isfinite(trained(blank, blank, y, 30).predict_proba(blank, blank)).all()


def test_a_class_that_never_turns_up_is_never_predicted():
    X1, X2, y = clusters(1000)
    model = BudgetedCoTraining(30, range(5), 1000)
    model.learn(X1, X2, y)
    assert set(model.predict(X1, X2)) == {0, 1, 2}


def test_it_runs_in_a_simulation():
    model = BudgetedCoTraining(40, (-1, 1), stream_length=3000)
    result = simulate(model, problems.Halfspaces(dim=16, margin=0.1))
    assert result.stop_reason == "label_budget"
    assert result.error < 0.1
