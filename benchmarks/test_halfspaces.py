"""Algorithm 1 on halfspaces: end to end, and kernel by kernel."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pytest
from scipy import sparse

from cotrain import Reduction, kernels, learners, problems, simulate
from cotrain._data.rows import as_rows
from cotrain.cli._bench import workloads
from cotrain.cli._bench.workloads import PROBLEM, settled_model
from cotrain.kernels import _dispatch


def run(race, workload, targets):
    race(workload.name, workload.ours, workload.baselines, workload.n_rows, targets, rounds=15)


def test_learn_from_memory(race):
    workload = workloads.learning("`learn`, 512 MiB", workloads.N_ROWS_IN_MEMORY)
    run(race, workload, {"pure Python": 120, "NumPy": 1.4})


def test_learn_in_cache(race):
    workload = workloads.learning("`learn`, 4 MiB", workloads.N_ROWS_IN_CACHE)
    run(race, workload, {"pure Python": 300, "NumPy": 1.4})


# Each call pays some microseconds for its checks, its rollback and its result, and NumPy does not.
@pytest.mark.parametrize(
    ("n_rows", "dtype", "target"),
    [
        (64, "float64", 0.4),
        (1024, "float64", 0.65),
        (1024, "float32", 0.6),
        (8192, "float32", 0.9),
    ],
)
def test_learn_in_small_chunks(race, n_rows, dtype, target):
    name = f"`learn`, chunks of {n_rows:,} {dtype} rows"
    run(race, workloads.learning(name, n_rows, dtype), {"NumPy": target})


@pytest.mark.parametrize("method", ["learn", "predict"])
def test_one_row_a_call(race, method):
    model, (X1, X2, y), w = settled_model(), PROBLEM.sample(2000), PROBLEM.target
    rows = [(X1[i : i + 1], X2[i : i + 1], y[i : i + 1]) for i in range(len(y))]

    def learn():
        for x1, x2, label in rows:
            model.learn(x1, x2, label)

    def predict():
        for x1, x2, _ in rows:
            model.predict(x1, x2)

    def products():
        for x1, x2, _ in rows:
            x1 @ w, x2 @ w

    ours, name = {"learn": learn, "predict": predict}[method], "NumPy's two products alone"
    targets = {name: {"learn": 0.21, "predict": 0.667}[method]}
    race(f"`{method}`, one row a call", ours, {name: products}, len(y), targets, rounds=25)


def test_a_label_from_a_function(race):
    X1, X2, y = problems.Halfspaces(dim=32).sample(4000, seed=1)

    def ours():
        model = Reduction(learners.Perceptron(), epsilon=1e-6, independence=1, check_promise=False)
        return model.learn(X1, X2, lambda question: y[question.index]).n_labels

    def loop():
        w1, w2, n_labels = y[0] * X1[0], y[0] * X2[0], 1
        for index, (x1, x2) in enumerate(zip(X1, X2, strict=True)):
            is_positive = x1 @ w1 > 0
            if is_positive != (x2 @ w2 > 0):
                label, n_labels = y[index], n_labels + 1
                if is_positive != (label > 0):
                    w1 += label * x1
                else:
                    w2 += label * x2
        return n_labels

    name = "a NumPy loop over the rows"
    race("a label from a function", ours, {name: (loop, loop())}, ours(), {name: 0.7}, rounds=15)


def test_simulate(race):
    run(race, workloads.simulating(), {"NumPy": 4})


@pytest.mark.parametrize("n_threads", [1, 2])
def test_learn_against_the_memory_limit(race, read_only, n_threads):
    model, (X1, X2, y) = settled_model(), PROBLEM.sample(workloads.N_ROWS_IN_MEMORY)
    parts = np.split(X1, n_threads), np.split(X2, n_threads)
    work, name = f"`learn`, 512 MiB, {n_threads} thread(s)", "read-only loop"
    with kernels.threads(n_threads), ThreadPoolExecutor(n_threads) as pool:
        baselines = {name: lambda: list(pool.map(read_only, *parts))}
        targets = {name: 0.85 if n_threads == 1 else 0.8}
        race(work, lambda: model.learn(X1, X2, y), baselines, len(y), targets, rounds=15)


@pytest.mark.parametrize("exponent", [14, 20])
def test_learn_on_sparse_rows(race, exponent):
    n_rows, n_features, generator = 100_000, 2**exponent, np.random.default_rng(0)
    indptr = 50 * np.arange(n_rows + 1, dtype=np.int32)
    y = generator.choice([-1, 1], n_rows)
    views, pair = [], [learners.Perceptron(), learners.Perceptron()]
    for learner in pair:
        columns = np.sort(generator.integers(n_features, size=(n_rows, 50), dtype=np.int32))
        values = generator.random((n_rows, 50)) * y[:, None]
        views.append(
            sparse.csr_array((values.ravel(), columns.ravel(), indptr), (n_rows, n_features))
        )
        learner.update(generator.random(n_features), 1)
    model = Reduction(*pair, epsilon=1e-12, independence=1, check_promise=False)
    (X1, X2), w1, w2 = views, pair[0].weights, pair[1].weights
    work = f"`learn`, CSR with 2^{exponent} features, 50 in a row"
    baselines = {"SciPy": lambda: (X1 @ w1, X2 @ w2)}
    race(work, lambda: model.learn(X1, X2, y), baselines, n_rows, {"SciPy": 1.0}, rounds=15)


def test_two_models_on_two_threads(race):
    jobs = [workloads.learning("", workloads.N_ROWS_IN_CACHE).ours for _ in range(2)]

    def work(job):
        for _ in range(30):
            job()

    with ThreadPoolExecutor(2) as pool:
        race(
            "two models on two threads, 4 MiB each",
            lambda: list(pool.map(work, jobs)),
            {"one after the other": lambda: list(map(work, jobs))},
            2 * 30 * 2**17,
            {"one after the other": 1.7},
            rounds=15,
        )


class OwnPerceptron(learners.Halfspace):
    def _partial_fit(self, X, y):
        self.weights = self.weights + y @ X


def test_a_halfspace_of_ones_own(race):
    def run(epsilon):
        def ten_runs():
            for seed in range(10):
                model = Reduction(OwnPerceptron(), epsilon=epsilon, independence=1)
                result = simulate(model, problems.Halfspaces(margin=0.05), seed, skip_ahead=True)
                assert result.stop_reason == "certified"

        return ten_runs

    work, name = "a three-line perceptron at epsilon 1e-8", "the same at 1e-3"
    race(work, run(1e-8), {name: run(1e-3)}, 10, {name: 0.334}, rounds=3)


def test_skipping_ahead(race):
    def run(skip_ahead):
        model = Reduction(learners.Perceptron(), epsilon=1e-5, independence=1)
        return lambda: simulate(
            copy(model), problems.Halfspaces(margin=0.05), skip_ahead=skip_ahead
        )

    race(
        "halfspaces at epsilon 1e-5, skip-ahead", run(True), {"draw by draw": run(False)}, rounds=3
    )


def test_import(race):
    def importing(module):
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    baselines = {"`import numpy`": importing("numpy")}
    ours = importing("cotrain; cotrain.Reduction")
    race(
        "`import cotrain`, with its algorithms",
        ours,
        baselines,
        targets={"`import numpy`": 0.667},
        rounds=15,
    )


def test_the_memory_of_simulate_does_not_grow_with_the_draws():
    def peak(max_draws):
        tracemalloc.start()
        model = Reduction(learners.Perceptron(), epsilon=1e-9, independence=1, max_draws=max_draws)
        simulate(model, problems.Halfspaces(margin=0.1), skip_ahead=False)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10**7) < 1.1 * peak(10**5)


def kernel_jobs():
    X1, X2, y = PROBLEM.sample(1024)
    weights, key = np.append(PROBLEM.target, 0), np.ones(3, np.uint64)
    singles = X1.astype(np.float32), X2.astype(np.float32)
    csr = [as_rows(sparse.csr_array(X), "X") for X in (X1, X2)]
    out = [np.empty_like(part) for part in (X1, X2, y)]

    def updates(rebound):
        def job(build):
            build.rounds.teach(build.linear.Perceptron(np.zeros(33), 0.0, rebound), X1, [1] * 1024)

        return job

    return {
        "scan": lambda build: build.linear.scan(X1, weights, X2, weights),
        "scan, float32": lambda build: build.linear.scan(singles[0], weights, singles[1], weights),
        "scan, CSR": lambda build: build.linear.scan(csr[0], weights, csr[1], weights),
        "count_disagreements": lambda build: build.linear.count_disagreements(
            X1, weights, X2, weights
        ),
        "scores": lambda build: build.linear.scores(X1, weights),
        "predict": lambda build: build.linear.predict(X1, weights),
        "Perceptron": updates(None),
        "Perceptron with a rebound": updates(1.0),
        "fill_uniform": lambda build: build.sampling.fill_uniform(key, 0, out[0]),
        "fill_gaussian": lambda build: build.sampling.fill_gaussian(key, 0, out[0]),
        "fill_halfspaces": lambda build: build.sampling.fill_halfspaces(
            key, 0, weights[:-1], 0.05, 0.5, 1.0, *out
        ),
    }


@pytest.mark.parametrize("name", kernel_jobs())
def test_a_kernel_on_each_build(race, name):
    job = kernel_jobs()[name]
    *others, best = (_dispatch.Build(build) for build in kernels.available())
    baselines = {build.name: lambda build=build: job(build) for build in others}
    race(f"kernel `{name}`, {best.name}", lambda: job(best), baselines, 1024)
