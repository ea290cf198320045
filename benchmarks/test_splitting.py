"""The splitting kernels against pure Python and NumPy, on 1,024 hypotheses by 1,024 points."""

import numpy as np
import pytest

from cotrain import kernels, splitting
from cotrain.kernels import _dispatch
from cotrain.splitting._bitsets import pack

TARGETS = {"pure Python": 100}


@pytest.fixture(scope="module")
def table():
    return splitting.monotone_disjunctions(10)


@pytest.fixture(scope="module")
def edges(table):
    return np.random.default_rng(0).integers(table.n_hypotheses, size=(2**14, 2))


@pytest.fixture
def race_kernel(race):
    def race_kernel(work, name, arguments, n_items, baselines=(), targets=TARGETS):
        native = getattr(_dispatch.build.splitting, name)
        with kernels.use("python"):
            reference = getattr(_dispatch.build.splitting, name)
        baselines = {"pure Python": lambda: reference(*arguments), **dict(baselines)}
        race(work, lambda: native(*arguments), baselines, n_items, targets, rounds=3)

    return race_kernel


def test_all_distances(race_kernel, table):
    bitsets = table._bitsets
    labels = np.hstack([table.outputs == 0, table.outputs == 1]).astype(np.float32)
    race_kernel(
        "distance, all pairs",
        "agreement_matrix",
        (bitsets.bits, bitsets.bits, bitsets.planes),
        table.n_hypotheses**2,
        {"NumPy matmul": lambda: labels @ labels.T},
    )


def test_lengths_of_edges(race_kernel, table, edges):
    arguments = table._bitsets.bits, edges, table._bitsets.planes
    race_kernel("distance, listed edges", "edge_agreements", arguments, len(edges))


def test_survivors_of_listed_edges(race_kernel, table, edges):
    def with_numpy():
        first, second = table.outputs[edges[:, 0]], table.outputs[edges[:, 1]]
        return [np.count_nonzero((first == y) & (second == y), axis=0) for y in (0, 1)]

    arguments = table._bitsets.bits, edges
    baselines = {"NumPy": with_numpy}
    race_kernel("survivors, per listed edge", "count_survivors", arguments, len(edges), baselines)


def test_survivors_of_all_long_edges(race_kernel, table):
    adjacency, ones = table._bitsets.distances() > 64, table.outputs.T == 1
    graph, sets = adjacency.astype(np.float32), ones.astype(np.float32)
    race_kernel(
        "survivors of all long edges, per point",
        "count_inner_pairs",
        (pack(adjacency), pack(ones)),
        table.n_points,
        {"NumPy matmul": lambda: (sets @ graph * sets).sum(axis=1)},
    )


def test_moves_of_the_search(race_kernel, table, edges):
    bitsets, moves = table._bitsets, edges[:250]
    survivors, steps = bitsets.survivors(edges[-100:]), np.ones(len(moves), np.int64)
    arguments = bitsets.bits, moves, steps, survivors, bitsets.weights, 100, 64
    race_kernel("search, per move", "score_toggles", arguments, len(moves))


def test_gibbs_sampler(race_kernel):
    """No table is involved, so the target does not apply: 1,024 variables and 64 positives."""
    rng = np.random.default_rng(0)
    covers = rng.integers(2, size=(1024, 64), dtype=np.uint8)
    orders = rng.permuted(np.tile(np.arange(1024), (64, 1)), axis=1)
    coins = (rng.random((64, 6, 1024)) < 4 / 1024).astype(np.uint8)
    race_kernel(
        "Gibbs sampler, per chain", "sample_disjunctions", (covers, orders, coins), 64, targets={}
    )
