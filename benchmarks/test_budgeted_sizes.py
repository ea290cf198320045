"""The budgeted learner on embeddings, on many classes and on hashed columns."""

import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from scipy import sparse, special

from cotrain import BudgetedCoTraining, kernels

N_ROWS, N_KEPT = 20_000, 10_000


def embeddings(n_classes, width=384, n_rows=N_ROWS, spread=3):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    views = [rng.standard_normal((n_rows, width), np.float32) for _ in range(2)]
    for view in views:
        view += rng.standard_normal((n_classes, width), np.float32)[y] / spread
    return *views, y


def learn(X1, X2, y, budget=100):
    model = BudgetedCoTraining(budget, np.unique(y), len(y))
    model.learn(X1, X2, y)
    return model


def read(*views):
    return [np.bitwise_or.reduce(X.view("u8"), None) for X in views]


def file_size(model, folder):
    model.save(folder / "model")
    return (folder / "model").stat().st_size


def test_learn_on_embeddings(race):
    data = embeddings(2)
    baselines = {"reading the rows once": lambda: read(*data[:2])}
    race("Budgeted `learn`, 20,000 embeddings", lambda: learn(*data), baselines, rounds=3)


def test_learn_against_its_python_reference(race):
    data = embeddings(2, 64, 100)

    def in_python():
        with kernels.use("python"):
            learn(*data, 6)

    baselines, targets = {"pure Python": in_python}, {"pure Python": 20}
    race(
        "Budgeted `learn`, 100 rows of 64", lambda: learn(*data, 6), baselines, 1, targets, rounds=1
    )


@pytest.mark.parametrize(("n_classes", "target"), [(2, 1), (4, 1), (10, 0.9), (50, 0)])
def test_predict_on_embeddings(race, n_classes, target):
    X1, X2, y = embeddings(n_classes)
    model = learn(X1[:500], X2[:500], y[:500])
    W1, W2 = np.random.default_rng(0).standard_normal((2, 384, n_classes), np.float32) / 20
    baselines = {
        "NumPy in float32": lambda: special.softmax(X1 @ W1 + X2 @ W2, axis=1),
        "reading the rows once": lambda: read(X1, X2),
    }
    race(
        f"Budgeted `predict_proba`, {n_classes} classes",
        lambda: model.predict_proba(X1, X2),
        baselines,
        N_ROWS,
        {"NumPy in float32": target} if target else {},
    )


def test_memory_and_file_of_embeddings(tmp_path):
    data, n_bytes_kept = embeddings(2), N_KEPT * 2 * 384 * 4
    tracemalloc.start()
    model = learn(*data)
    peak = tracemalloc.get_traced_memory()[1] / n_bytes_kept
    tracemalloc.stop()
    saved = file_size(model, tmp_path) / n_bytes_kept
    print(f"\nover the bytes of the rows kept: peak memory {peak:.2f}, file {saved:.2f}")
    assert peak <= 3
    assert saved <= 1.2


def test_4096_columns_under_a_cap_of_5_gb():
    program = f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, (5 * 10**9, 5 * 10**9))
from {__name__} import embeddings, learn
X1, X2, y = embeddings(2, 4096)
assert (learn(X1, X2, y).predict(X1, X2) == y).mean() > 0.99
print("\\n4,096 columns:", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10, "MiB in all")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_file_of_hashed_columns_grows_with_those_in_use(tmp_path):
    rng, sizes = np.random.default_rng(0), []
    y, words = rng.integers(4, size=2000), rng.integers(5000, size=(2, 2000 * 20))
    for width in 5000, 2**20:
        parts = [(np.ones(w.size), w * (width // 5000), 20 * np.arange(2001)) for w in words]
        model = learn(*(sparse.csr_array(each, (2000, width)) for each in parts), y)
        sizes.append(file_size(model, tmp_path) / 1e6)
    print(f"\n5,000 columns in use, of 5,000 and of 2^20: {np.round(sizes, 2)} MB")
    assert sizes[1] < 1.01 * sizes[0]


@pytest.mark.parametrize("n_classes", [10, 100, 500])
def test_many_classes_take_their_time_but_hear_ctrl_c(n_classes):
    data, heard = embeddings(n_classes, 32, spread=1), [time.process_time()]
    previous = signal.signal(signal.SIGVTALRM, lambda *_: heard.append(time.process_time()))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        model = learn(*data, 1000)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    waits = np.diff([*heard, time.process_time()])
    print(f"\n{n_classes} classes: {waits.sum():.2f} s; a signal waits up to {waits.max():.2f} s")
    assert waits.max() < 1
    assert (model.predict(*data[:2]) == data[2]).mean() > 0.99
