"""Tables of numbers and categories, against scikit-learn's classifiers with margin sampling."""

import warnings

import numpy as np
import pandas as pd
from sklearn import datasets as bundled
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

BUDGETS = 100, 300, 1000
POOL_SHARE, MOST_ROWS = 0.6, 6000
_FIRST = 20


def other_tables():
    """Return by name scikit-learn's digits, and three made-up tables whose columns interact."""
    rng = np.random.default_rng(7)
    X, value = bundled.make_friedman1(4000, noise=1, random_state=7)
    square = rng.uniform(-1, 1, (4000, 8))
    tables = {
        "digits": bundled.load_digits(return_X_y=True),
        "friedman": (X, np.digitize(value, np.quantile(value, [0.5, 0.85]))),
        "clusters": bundled.make_classification(
            4000, 16, n_informative=6, n_clusters_per_class=3, weights=[0.75], random_state=7
        ),
        "parity": (square, (square[:, 0] * square[:, 1] > 0) ^ (rng.random(4000) < 0.05)),
    }
    return {
        name: pd.DataFrame(X).add_prefix("x").assign(label=y) for name, (X, y) in tables.items()
    }


def baselines(X, test, answers, budgets, seed):
    """Return each baseline's predictions at each budget, by name."""
    classifiers = {
        "logistic regression": LogisticRegression(max_iter=300),
        "random forest": RandomForestClassifier(random_state=seed),
        "gradient boosting": HistGradientBoostingClassifier(random_state=seed),
    }
    with warnings.catch_warnings(action="ignore"):
        return {
            name: list(_margin_sampling(classifier, X, test, answers, budgets, seed))
            for name, classifier in classifiers.items()
        }


def _margin_sampling(classifier, X, test, answers, budgets, seed):
    """Refit whenever the labels have grown by a quarter."""
    order = np.random.default_rng(seed).permutation(len(answers))
    rows = order[: max(_FIRST, 1 + np.argmax(answers[order] != answers[order[0]]))].tolist()
    classifier.fit(X[rows], answers[rows])
    for budget in budgets:
        while n := min(min(budget, len(answers)) - len(rows), len(rows) // 4):
            ranked = np.sort(classifier.predict_proba(X[order]))
            gaps = np.where(np.isin(order, rows), np.inf, ranked[:, -1] - ranked[:, -2])
            rows += order[gaps.argsort(kind="stable")[:n]].tolist()
            classifier.fit(X[rows], answers[rows])
        yield classifier.predict(test)
