"""The Boolean kernels against their Python references and NumPy, on a 3-CNF; then whole runs."""

import numpy as np
import pytest
from scipy import sparse

from cotrain import Reduction, kernels, learners, problems, simulate
from cotrain._data.formula import Formula
from cotrain._data.rows import as_rows
from cotrain.kernels import _dispatch
from cotrain.learners._elimination import all_terms
from cotrain.problems._base import stream_key

DIM, N_ROWS, N_PYTHON_ROWS = 64, 2**13, 2**9
PROBLEM = problems.Boolean("cnf", DIM, size=16, k=3)
FORMS = {
    "uint8": np.asarray,
    "float64": lambda X: X.astype(np.float64),
    "CSR": lambda X: as_rows(sparse.csr_array(X, dtype=np.float64), "X"),
}


@pytest.fixture(params=kernels.available()[1:])
def race_python(request, race):
    """Race `call(module, n_items)` on one build against the reference, on fewer items."""
    with kernels.use(request.param):
        native = _dispatch.build.boolean
    with kernels.use("python"):
        reference = _dispatch.build.boolean

    def race_python(work, call, n_items, least, **baselines):
        baselines["pure Python"] = lambda: call(reference, N_PYTHON_ROWS), N_PYTHON_ROWS
        work, targets = f"{work}, {request.param}", {"pure Python": least}
        race(work, lambda: call(native, n_items), baselines, n_items, targets)

    return race_python


@pytest.fixture(scope="module")
def views():
    return PROBLEM.sample(N_ROWS)[:2]


def cnf_in_numpy(X):
    terms = PROBLEM._target.terms[:-1]
    return ~(X[:, terms >> 1] != (terms & 1).astype(X.dtype)).all(axis=2).any(axis=1)


@pytest.mark.parametrize("form", FORMS)
def test_scan(race_python, views, form):
    rows1, rows2 = map(FORMS[form], views)

    def scan(module, n):
        assert module.scan(rows1[:n], PROBLEM._target, rows2[:n], PROBLEM._target)[0] == n

    def with_numpy():
        assert (cnf_in_numpy(rows1) == cnf_in_numpy(rows2)).all()

    baselines = {} if form == "CSR" else {"NumPy": with_numpy}
    race_python(f"Boolean scan, {form}", scan, N_ROWS, 20 if form == "CSR" else 50, **baselines)


def test_predict(race_python, views):
    def predict(module, n):
        module.predict(views[0][:n], PROBLEM._target)

    race_python("Boolean predict", predict, N_ROWS, 200, NumPy=lambda: cnf_in_numpy(views[0]))


def test_weighted_vote(race_python, views):
    exponents = np.random.default_rng(0).integers(3, size=DIM, dtype=np.int8)
    vote = Formula(np.arange(0, 2 * DIM, 2, dtype=np.int32)[:, np.newaxis], exponents, DIM)
    weights = (2**exponents).astype(np.float32)

    def predict(module, n):
        module.predict(views[0][:n], vote)

    race_python("Winnow predict", predict, N_ROWS, 200, NumPy=lambda: views[0] @ weights > DIM)


def test_fire(race_python, views):
    terms, row = all_terms(DIM, 2)[0], views[0][:1]
    truths = np.append(np.column_stack([row[0] == 1, row[0] == 0]), True)
    race_python(
        "elimination, per clause",
        lambda module, n: module.fire(row, terms[:n]),
        len(terms),
        20,
        NumPy=lambda: truths[terms].all(axis=1),
    )


def test_sampler(race_python):
    key, law = stream_key(0), (PROBLEM._chances, PROBLEM._relevant, PROBLEM._below, 0.5, 1.0)
    sample = *np.empty((2, N_ROWS, DIM), np.uint8), np.empty(N_ROWS, np.int8)

    def fill(module, n):
        module.fill_cube(key, 0, *law, *(part[:n] for part in sample))

    race_python("Boolean sampler", fill, N_ROWS, 50)


def test_skip_ahead(race):
    def run(epsilon, skip_ahead):
        model = Reduction(learners.KCNF(2), epsilon=epsilon, independence=1)
        result = simulate(model, problems.Boolean("cnf"), skip_ahead=skip_ahead)
        assert result.stop_reason == "certified"

    baseline = "epsilon 1e-5, draw by draw"
    work, baselines = "2-CNF at epsilon 1e-9, skip-ahead", {baseline: lambda: run(1e-5, False)}
    race(work, lambda: run(1e-9, True), baselines, targets={baseline: 1})
