"""Count the labels that find a class of 2%. Example: python -m benchmarks.pool_data.find DATA

Every method starts from one labelled row of the class and one other, which count as labels. It then
asks about the rows that it thinks likeliest, and refits whenever the labels have grown by a tenth.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks.pool_data import datasets
from cotrain import PoolCoTraining
from cotrain.tables import TableViews

RECALLS = 0.8, 0.95


def count_labels(choose, is_sought, first):
    """Give the labels up to each recall. `choose` takes the rows so far and how many to add."""
    rows = list(first)
    while is_sought[rows].sum() < max(RECALLS) * is_sought.sum():
        rows += choose(rows, 1 + len(rows) // 10)
    found = is_sought[rows].cumsum()
    return [1 + np.argmax(found >= recall * is_sought.sum()) for recall in RECALLS]


def ours(views, is_sought, seed):
    model = PoolCoTraining(views, [False, True], seed=seed)

    def choose(rows, n):
        for row in rows[model.result.n_labels :]:
            model.tell(row, is_sought[row])
        return [question.id for question in model.ask(n, find=True)]

    return choose


def baseline(classifier, X, is_sought):
    def choose(rows, n):
        classifier.fit(X[rows], is_sought[rows])
        is_svm = hasattr(classifier, "decision_function")
        scores = classifier.decision_function(X) if is_svm else classifier.predict_proba(X)[:, 1]
        scores[rows] = -np.inf
        return np.argsort(-scores, kind="stable")[: min(n, len(scores) - len(rows))].tolist()

    return choose


def trial(frame, seed):
    """Yield each method's name and its counts."""
    frame = datasets.thinned(frame, 0.02, seed)
    is_sought = (frame["label"] == frame["label"].value_counts().index[-1]).to_numpy()
    columns, rng = frame.drop(columns="label"), np.random.default_rng(seed)
    views, every_row = TableViews().fit_transform(columns), np.arange(len(frame))
    if datasets.is_text(frame):
        X = TfidfVectorizer(sublinear_tf=True).fit_transform(columns.agg(" ".join, axis=1))
    else:
        X = datasets.standardised(columns, every_row)
    svm = LinearSVC(class_weight="balanced", random_state=seed)
    forest = RandomForestClassifier(class_weight="balanced", random_state=seed)
    methods = {
        "cotrain": ours(views, is_sought, seed),
        "balanced SVM": baseline(svm, X, is_sought),
        "balanced SVM, on our features": baseline(svm, datasets.side_by_side(views), is_sought),
        "balanced forest": baseline(forest, X, is_sought),
    }
    first = [rng.choice(every_row[is_sought == kind]) for kind in (False, True)]
    for name, choose in methods.items():
        yield name, *count_labels(choose, is_sought, first)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of .csv files with a column 'label'")
    parser.add_argument("--sets", nargs="+", default=["sms", "adult"])
    parser.add_argument("--seeds", type=int, default=10, help="how many")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.sets:
        frame = pd.read_csv(options.data / f"{name}.csv")[: datasets.MOST_ROWS]
        runs = [each for seed in range(options.seeds) for each in trial(frame, seed)]
        table = pd.DataFrame(runs, columns=[name, *RECALLS]).groupby(name, sort=False)
        print(table.agg(["mean", "sem"]).round(1), flush=True)


if __name__ == "__main__":
    main()
