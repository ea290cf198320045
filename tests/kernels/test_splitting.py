"""Every build of the splitting kernels gives Python's bits, and refuses unsafe arguments."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotrain import kernels
from cotrain.kernels import _dispatch
from tests.kernels.strategies import assert_builds_agree, off_alignment

NATIVE = kernels.available()[1:]
seeds, small = st.integers(0, 2**32), st.integers(0, 5)
quick = settings(max_examples=25)


def call(build, name, *arguments):
    with kernels.use(build):
        return getattr(_dispatch.build.splitting, name)(*arguments)


def assert_builds_match_twin(name, *arguments):
    assert_builds_agree("splitting", lambda module: getattr(module, name)(*arguments))


def words(rng, *shape):
    """Random read-only words that start off the vector alignment."""
    array = off_alignment(rng.integers(0, 2**64, shape, np.uint64))
    array.flags.writeable = False
    return array


@quick
@given(seeds, small, st.sampled_from([0, 1, 4, 127, 128]), st.integers(0, 19), small)
def test_agreements(seed, n_first, n_second, n_words, n_digits):
    rng = np.random.default_rng(seed)
    first, second = words(rng, n_first, 2, n_words), words(rng, n_second + 1, 2, n_words)
    planes = words(rng, n_digits, n_words)
    assert_builds_match_twin("agreement_matrix", first, second, planes)
    edges = rng.integers(0, n_second + 1, (n_first, 2))
    assert_builds_match_twin("edge_agreements", second, edges, planes)


@quick
@given(seeds, st.integers(0, 9), st.sampled_from([0, 1, 7, 255, 256]))
def test_survivors(seed, n_words, n_edges):
    rng = np.random.default_rng(seed)
    bits, edges = words(rng, 5, 2, n_words), rng.integers(0, 5, (n_edges, 2))
    assert_builds_match_twin("count_survivors", bits, edges)


@pytest.mark.parametrize("build", NATIVE)
def test_survivor_counts_do_not_overflow_their_bytes(build):
    bits, edges = np.full((1, 2, 3), 2**64 - 1, np.uint64), np.zeros((70_000, 2), np.int64)
    assert (call(build, "count_survivors", bits, edges) == 70_000).all()


@quick
@given(seeds, st.sampled_from([0, 1, 63, 64, 65, 600]), small)
def test_inner_pairs(seed, n_vertices, n_subsets):
    rng, n_words = np.random.default_rng(seed), -(-n_vertices // 64)
    adjacency, subsets = words(rng, n_vertices, n_words), words(rng, n_subsets, n_words)
    assert_builds_match_twin("count_inner_pairs", adjacency, subsets)


@quick
@given(seeds, st.integers(0, 192), small, st.integers(1, 40))
def test_toggles(seed, n_points, n_moves, n_edges):
    rng = np.random.default_rng(seed)
    bits, edges = words(rng, 4, 2, 3), rng.integers(0, 4, (n_moves, 2))
    steps, survivors = rng.choice([-1, 1], n_moves), rng.integers(0, n_edges + 1, (2, n_points))
    weights = rng.integers(0, 2**54, n_points)
    needed = int(weights.sum()) // 3
    assert_builds_match_twin(
        "score_toggles", bits, edges, steps, survivors, weights, n_edges, needed
    )


@quick
@given(seeds, st.integers(0, 20), st.integers(0, 70), small, small)
def test_gibbs_chains(seed, n_variables, n_positives, n_chains, n_sweeps):
    rng = np.random.default_rng(seed)
    covers = rng.integers(0, 3, (n_variables, n_positives), np.uint8)
    orders = rng.permuted(np.tile(np.arange(n_variables), (n_chains, 1)), axis=1)
    coins = (rng.random((n_chains, n_sweeps, n_variables)) < 0.2).astype(np.uint8)
    assert_builds_match_twin("sample_disjunctions", covers, orders, coins)


BITS, PLANES = np.zeros((2, 2, 1), np.uint64), np.ones((1, 1), np.uint64)
EDGE, STEP = np.array([[0, 1]]), np.array([1])
SURVIVORS, WEIGHTS = np.zeros((2, 3), np.int64), np.ones(3, np.int64)
COVERS, COINS = np.ones((2, 1), np.uint8), np.ones((1, 1, 2), np.uint8)


@pytest.mark.parametrize("build", NATIVE)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("agreement_matrix", (BITS, np.zeros((2, 2, 2), np.uint64), PLANES)),
        ("agreement_matrix", (BITS, BITS, np.ones((64, 1), np.uint64))),
        ("agreement_matrix", (BITS[::-1], BITS, PLANES)),
        ("edge_agreements", (BITS, EDGE + 1, PLANES)),
        ("edge_agreements", (BITS, EDGE.astype(np.int32), PLANES)),
        ("count_survivors", (BITS, EDGE - 1)),
        ("count_survivors", (np.zeros((2, 1, 1), np.uint64), EDGE)),
        ("count_inner_pairs", (np.zeros((65, 1), np.uint64), PLANES)),
        ("score_toggles", (BITS, EDGE, -5 * STEP, SURVIVORS, WEIGHTS, 1, 1)),
        ("score_toggles", (BITS, EDGE, STEP, SURVIVORS + 2, WEIGHTS, 1, 1)),
        ("score_toggles", (BITS, EDGE, STEP, SURVIVORS, np.ones(65, np.int64), 1, 1)),
        ("score_toggles", (BITS, EDGE, -STEP, SURVIVORS, WEIGHTS, 0, 1)),
        ("sample_disjunctions", (COVERS, EDGE + 1, COINS)),
        ("sample_disjunctions", (COVERS, EDGE, np.ones((1, 1, 1), np.uint8))),
    ],
)
def test_unsafe_arguments_are_refused(build, name, arguments):
    with pytest.raises((TypeError, ValueError), match="a kernel was given"):
        call(build, name, *arguments)
