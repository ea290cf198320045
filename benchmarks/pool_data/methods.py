"""The contenders. Each buys labels of the pool, and predicts the test set at each budget."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from cotrain import BudgetedCoTraining, PoolCoTraining

_FIRST = 10  # rows before a model picks any


def cotrain(trial, budgets, **options):
    """Yield the probabilities, and the model's own estimate of its accuracy."""
    options = {"hints": trial.hints, "seed": trial.seed} | options
    model = PoolCoTraining(trial.pool, range(trial.n_classes), **options)
    for budget in budgets:
        model.learn(trial.answers, budget)
        yield model.predict_proba(trial.test), model.estimate_accuracy()


def stream(trial, budgets):
    """Take or leave each row of the pool in turn."""
    for budget in budgets:
        options = {"stream_length": len(trial.answers), "seed": trial.seed}
        model = BudgetedCoTraining(budget, range(trial.n_classes), **options)
        model.learn(*trial.pool, trial.answers)
        yield model.predict(*trial.test)


def baselines(X, test, answers, budgets, seed, cost):
    """Return each baseline's predictions by name. All but label spreading end in one regression."""
    budgets = [min(budget, len(answers)) for budget in budgets]
    shuffled = np.random.default_rng(seed).permutation(len(answers))
    points, test_points = _dense(X, test, seed)

    def fit(rows):
        return _regression(cost, answers[rows]).fit(X[rows], answers[rows])

    def smallest_gap(rows):
        """Refit whenever the labels have grown by a tenth."""
        rows = list(rows)
        while len(set(answers[rows])) < 2:
            rows.append(next(row for row in shuffled if row not in rows))
        while len(rows) < budgets[-1]:
            top = np.sort(fit(rows).predict_proba(X), axis=1)
            gaps = top[:, -1] - top[:, -2]
            gaps[rows] = np.inf
            rows += gaps.argsort()[: 1 + len(rows) // 10].tolist()
        return np.array(rows)

    def partly_known(rows):
        known = np.full(len(answers), -1)
        known[rows] = answers[rows]
        return known

    def plain(rows):
        return fit(rows).predict(test)

    def self_training(rows):
        model = SelfTrainingClassifier(_regression(cost, answers[rows]), max_iter=3)
        return model.fit(X, partly_known(rows)).predict(test)

    def spreading(rows):
        model = LabelSpreading("knn", n_neighbors=15, alpha=0.8)
        return model.fit(points, partly_known(rows)).predict(test_points)

    with warnings.catch_warnings(action="ignore"):
        typical = _typiclust(points, answers, budgets, seed)
        mixed = smallest_gap(typical[: max(_FIRST, min(len(set(answers)), budgets[0]))])
        plans = {
            "random rows": (shuffled, plain),
            "smallest gap": (smallest_gap(shuffled[:_FIRST]), plain),
            "TypiClust": (typical, plain),
            "TypiClust, then gap": (mixed, plain),
            "the same, self-training": (mixed, self_training),
            "the same, label spreading": (mixed, spreading),
        }
        return {
            name: [
                predict(rows[:n])
                if np.ptp(answers[rows[:n]])
                else np.full(test.shape[0], answers[rows[0]])
                for n in budgets
            ]
            for name, (rows, predict) in plans.items()
        }


def _regression(cost, labels):
    # For two classes scikit-learn fits one weight vector, not two, which halves its C.
    return LogisticRegression(C=cost * (2 if len(set(labels)) == 2 else 1), max_iter=200)


def _typiclust(points, answers, budgets, seed):
    """Ask scikit-activeml for a first few rows, and then for a batch up to each budget."""
    from skactiveml.pool import TypiClust

    strategy, known, rows = TypiClust(random_state=seed), np.full(len(answers), np.nan), []
    for budget in (_FIRST, *budgets):
        while len(rows) < budget:  # with no cluster left to cover, it may name a row twice
            try:
                batch = strategy.query(points, known, batch_size=budget - len(rows))
            except UnboundLocalError:  # how it fails when every cluster has a label already
                batch = np.flatnonzero(np.isnan(known))[: budget - len(rows)]
            known[batch] = answers[batch]
            rows += dict.fromkeys(batch.tolist())
    return np.array(rows)


def _dense(X, test, seed):
    """Give the methods that measure distances 128 dimensions in place of a sparse matrix."""
    if not sparse.issparse(X):
        return X, test
    svd = TruncatedSVD(min(128, X.shape[1] - 1), random_state=seed).fit(X)
    return normalize(svd.transform(X)), normalize(svd.transform(test))
