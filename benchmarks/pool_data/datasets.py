"""Reading data sets, and cutting each into a pool and a test set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize

from benchmarks.real_data import datasets as two_views

POOL_SHARE = 0.7
MOST_ROWS = 3000
RARE_SHARE = 0.1


@dataclass(frozen=True)
class Trial:
    """One seed's pool, with the answers that its oracle would give, and its test set."""

    pool: list
    test: list
    answers: np.ndarray
    truth: np.ndarray
    hints: list | None
    seed: int
    baseline_features: dict  # by name, a matrix for the pool and one for the test set

    @property
    def n_classes(self):
        return int(max(self.answers.max(), self.truth.max())) + 1


def read_tables(folder, text, most_rows=MOST_ROWS):
    """Return by name the .csv files that hold only text beside their label, or the others."""
    frames = {file.stem: pd.read_csv(file) for file in sorted(folder.glob("*.csv"))}
    return {name: frame[:most_rows] for name, frame in frames.items() if is_text(frame) == text}


def thinned(frame, share=RARE_SHARE, seed=0):
    """Drop rows of the rarest class until it has this share."""
    is_rare = (frame["label"] == frame["label"].value_counts().index[-1]).to_numpy()
    n_kept = round(share / (1 - share) * (~is_rare).sum())
    return frame.drop(np.random.default_rng(seed).permutation(frame.index[is_rare])[n_kept:])


def table_trial(frame, seed, encoder=None, pool_share=POOL_SHARE):
    """Fit the features on the pool alone."""
    from cotrain.tables import TableViews

    classes, y = np.unique(frame["label"], return_inverse=True)
    pool, test = _split(len(y), seed, pool_share)
    features, columns = TableViews(encoder), frame.drop(columns="label")
    views = features.fit_transform(columns.iloc[pool]), features.transform(columns.iloc[test])
    if not is_text(frame):
        X = standardised(columns, pool)
        baselines = {"columns": [X[pool], X[test]]}
    elif encoder is None:
        baselines = {"tf-idf": [side_by_side(each) for each in views]}
    else:
        baselines = {"embeddings": [each[1] for each in views]}
        baselines["tf-idf and embeddings"] = [side_by_side(each) for each in views]
    return Trial(*views, y[pool], y[test], features.hints(classes.tolist()), seed, baselines)


def read_two_views(folder):
    """Return the .npz files, and the tables of exactly two columns of text."""
    return two_views.read_folder(folder)


def two_view_trial(data, seed):
    """Use the stream learner's own split, with its stream as the pool."""
    own = two_views.make_trial(data, seed)
    baselines = {"both views": [side_by_side(each) for each in (own.stream, own.test)]}
    return Trial(list(own.stream), list(own.test), own.answers, own.truth, None, seed, baselines)


def _split(n_rows, seed, pool_share):
    order = np.random.default_rng([seed, 83]).permutation(n_rows)
    return np.split(order, [int(pool_share * n_rows)])


def is_text(frame):
    columns = frame.drop(columns="label")
    return all(
        column.dtype.kind not in "fib" and column.nunique() > 100 for _, column in columns.items()
    )


def side_by_side(views):
    parts = [normalize(X) for X in views]
    if not any(map(sparse.issparse, parts)):
        return np.hstack(parts)
    return sparse.hstack(list(map(sparse.csr_matrix, parts)), "csr")


def standardised(columns, pool):
    """Standardise the numbers on the pool, and give each category a column."""
    parsed = columns.apply(pd.to_numeric, errors="coerce")
    numbers = parsed.loc[:, parsed.notna().mean() > 0.9]
    numbers = numbers.fillna(numbers.iloc[pool].median()).astype(float)
    numbers[:] = StandardScaler().fit(numbers.iloc[pool]).transform(numbers)
    return pd.get_dummies(columns.assign(**numbers)).to_numpy(float)
