"""The time of one question about a large pool, and the memory that it takes."""

import time
import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cotrain import PoolCoTraining

N_ANSWERS = 400


def embeddings(n_rows, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n_rows, 384), np.float32), rng.integers(n_classes, size=n_rows)
    X[np.arange(n_rows), y] += 3
    X /= 20
    return X, y


def questioner(X, y, n_classes, find=None):
    """Return a function that asks one question and answers it, and the labels at the start."""
    known = np.where(np.arange(len(y)) < N_ANSWERS, y, np.nan)
    model = PoolCoTraining([X], range(n_classes), labels=known)

    def question():
        row = model.ask(find=find)[0].id
        model.tell(row, y[row])

    return question, known


@pytest.mark.parametrize("n_classes", [2, 10, 77])
def test_a_question_among_100_000_rows(race, n_classes):
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    X, y = embeddings(100_000, n_classes)
    question, known = questioner(X, y, n_classes)
    classifier = SklearnClassifier(LogisticRegression(), classes=range(n_classes))
    strategy, name = UncertaintySampling("margin_sampling"), "scikit-activeml `UncertaintySampling`"
    baselines = {name: lambda: strategy.query(X, known, classifier)}
    work = f"a question, 100,000 rows, {n_classes} classes"
    assert race(work, question, baselines, targets={name: 10}, rounds=3)["cotrain"] < 0.02


def test_a_question_that_looks_for_one_class(race):
    X, y = embeddings(100_000, 77)
    question, _ = questioner(X, y, 77, find=1)
    question()
    baselines = {"scoring every row by BLAS": lambda: X @ X[0]}
    assert race("a question with `find`, 100,000 rows", question, baselines)["cotrain"] < 0.03


def test_a_million_rows(race):
    X, y = embeddings(1_000_000, 10)
    tracemalloc.start()
    question, _ = questioner(X, y, 10)
    question()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    seconds = []
    for _ in range(20):
        start = time.perf_counter()
        question()
        seconds.append(time.perf_counter() - start)
    weights = np.ones((384, 10), np.float32)
    race("a question, 1,000,000 rows", question, {"scoring every row by BLAS": lambda: X @ weights})
    print(
        f"\nslowest question: {max(seconds):.3f} s; added memory: {peak / X.nbytes:.1%} of the rows"
    )
    assert max(seconds) < 0.2
    assert peak < X.nbytes / 2
