"""Other libraries on the same stream. They have one view, so they get all 64 columns.

Every contender starts blank, so cotrain's time includes the labels that it buys.
"""

import numpy as np
import pytest
import vowpalwabbit
from river import active, linear_model
from sklearn.linear_model import Perceptron

from cotrain import Reduction, learners, problems

N_ROWS = 2**20


@pytest.fixture(scope="module")
def stream():
    return problems.Halfspaces(dim=32, margin=0.05).sample(N_ROWS)


@pytest.fixture
def against(race, stream, read_only):
    def learn():
        model = Reduction(learners.Perceptron(), epsilon=1e-9, independence=1)
        assert model.learn(*stream).n_draws == N_ROWS

    def against(name, job, n_rows, target=None):
        """Race a peer. With no target, ask for 75% of the lead that only reading the rows has."""
        baselines = {name: (job, n_rows), "read-only loop": lambda: read_only(*stream[:2])}
        targets = {name: target} if target else {"read-only loop": 0.75}
        race("`learn` from blank, 512 MiB", learn, baselines, N_ROWS, targets)

    return against


def joined(stream, n_rows):
    X1, X2, y = (part[:n_rows] for part in stream)
    return np.hstack([X1, X2]), y


def test_scikit_learn(against, stream):
    X, y = joined(stream, N_ROWS)

    def fit():
        Perceptron(shuffle=False).partial_fit(X, y, classes=[-1, 1])

    against("scikit-learn `Perceptron.partial_fit`", fit, N_ROWS)


def test_vowpal_wabbit(against, stream, tmp_path):
    X, y = joined(stream, 50_000)
    with open(tmp_path / "rows.vw", "w") as text:
        for row, label in zip(X.tolist(), y, strict=True):
            print(label, "|", *(f"{j}:{value:.6g}" for j, value in enumerate(row)), file=text)

    def fit():
        # The first run, which is not timed, writes the cache. Without --simulation it would listen
        # on a port.
        files = ["--data", str(tmp_path / "rows.vw"), "--cache_file", str(tmp_path / "cache")]
        workspace = vowpalwabbit.Workspace(arg_list=["--active", "--simulation", "--quiet", *files])
        assert workspace.get_weighted_examples() == len(y)
        workspace.finish()

    fit()
    against("Vowpal Wabbit `--active --simulation`", fit, len(y))


def test_river(against, stream):
    X, y = joined(stream, 10_000)
    rows = [
        (dict(enumerate(row)), label > 0) for row, label in zip(X.tolist(), y.tolist(), strict=True)
    ]

    def fit():
        model = active.EntropySampler(linear_model.LogisticRegression(), seed=0)
        for x, label in rows:
            _, ask = model.predict_one(x)
            if ask:
                model.learn_one(x, label)

    against("river `EntropySampler`", fit, len(y), 300)
