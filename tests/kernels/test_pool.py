from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from cotrain import kernels
from cotrain._data.rows import Csr, as_dense, as_rows
from cotrain.algorithms._budget.pool import trees
from cotrain.kernels import _dispatch
from tests.kernels.strategies import assert_builds_agree, generators, layouts, lengths, widths


@given(generators, widths, lengths, st.sampled_from([0, 1, 2, 9]), st.data())
def test_products_are_those_of_the_scaled_rows(generator, width, n_picks, n_sums, data):
    X = generator.normal(size=(12, width)) * (generator.random((12, width)) < 0.6)
    X[0] = 0
    rows, picks = data.draw(layouts(X)), generator.integers(12, size=n_picks)
    weights, x = generator.normal(size=(width, n_sums)), as_dense(rows).astype(float)[picks]
    centre, scale = generator.normal(size=(2, width))
    slots = data.draw(st.sampled_from([None, generator.integers(-1, width + 1, width, np.int32)]))

    def call(kernel):
        totals = np.ones((n_picks, n_sums))
        if isinstance(rows, Csr):
            kernel.add_sparse(rows, picks, slots, weights, totals)
        else:
            kernel.add_dense(
                rows, picks, centre - 1, centre + 2, centre, scale, 0.5, weights.T.copy(), totals
            )
        return totals

    if not isinstance(rows, Csr):
        x, slack, used = (x - centre).clip(-1, 2) * scale, 0.5, weights
    else:
        padded = np.vstack([weights, np.zeros((1, n_sums))])
        slack, used = 1e-300, weights if slots is None else padded[slots]
    expected = 1 + x / np.sqrt((x * x).sum(axis=1, keepdims=True) + slack) @ used
    np.testing.assert_allclose(assert_builds_agree("pool", call), expected, atol=1e-12)


@given(generators, lengths, st.sampled_from([2, 3, 17]))
def test_a_gap_is_between_the_two_highest_scores(generator, n_rows, n_classes):
    scores = generator.integers(-3, 4, (n_rows, n_classes)) / 3
    ranked = np.sort(scores, axis=1)
    gaps = assert_builds_agree("pool", lambda kernel: kernel.gaps(scores))
    assert gaps.tolist() == (ranked[:, -1] - ranked[:, -2]).tolist()


@given(generators, st.integers(1, 9), widths, st.data())
def test_each_pick_covers_the_most_that_is_left(generator, n_candidates, n_rows, data):
    similarity = generator.integers(5, size=(n_candidates, n_rows)) / 4
    weights, covered = generator.integers(3, size=(2, n_rows)) / 4
    n_picks = data.draw(st.integers(0, n_candidates))

    def call(kernel):
        return kernel.cover(similarity, weights, covered.copy(), n_picks)

    picks = assert_builds_agree("pool", call).tolist()
    assert len(picks) == n_picks
    for n_done, pick in enumerate(picks):
        totals = np.maximum(similarity, np.max([covered, *similarity[picks[:n_done]]], 0)) @ weights
        totals[picks[:n_done]] = -1
        assert pick == totals.argmax()


@pytest.mark.parametrize("build", kernels.available()[1:])
def test_nothing_out_of_range_is_read(build):
    rows, picks, totals = as_rows(sparse.eye(3).tocsr(), "X"), np.arange(3), np.zeros((3, 2))
    weights, ones = np.ones((3, 2)), np.ones(3)
    broken = Csr(rows.data, rows.indices - 1, rows.indptr, 3)
    with kernels.use(build):
        pool = _dispatch.build.pool
        for call in (
            lambda: pool.add_sparse(rows, picks + 1, None, weights, totals),
            lambda: pool.add_sparse(broken, picks, None, weights, totals),
            lambda: pool.add_sparse(rows, picks, np.zeros(2, np.int32), weights, totals),
            lambda: pool.add_dense(np.eye(3), picks - 1, *[ones] * 4, 0, weights.T.copy(), totals),
            lambda: pool.add_dense(np.eye(3), picks, *[ones] * 4, 0, weights, totals),
            lambda: pool.cover(np.eye(3), ones, ones, 4),
        ):
            with pytest.raises(ValueError, match="a kernel was"):
                call()


def forest_and_points(n_rows):
    rng = np.random.default_rng(0)
    points = rng.integers(4, size=(n_rows + 60, 3)).astype(np.float32) / 3  # many rows repeat
    labels = rng.choice([0, 1, 3], len(points))
    return [trees.grow(points, labels, number, 0) for number in range(3)], points, labels


@pytest.mark.parametrize("n_rows", [0, 1, 9, 270])
def test_each_tree_adds_one_vote_in_every_build(n_rows):
    grown, points, _ = forest_and_points(n_rows)
    parts = astuple(trees.Forest.of([tree for tree, _ in grown]))

    def call(kernel):
        kernel.add_votes(points[:n_rows], *parts, votes := np.zeros((n_rows, 4)))
        return votes

    np.testing.assert_allclose(assert_builds_agree("pool", call).sum(axis=1), 3, rtol=1e-6)


def test_a_tree_gives_a_point_the_shares_of_its_equals_among_those_that_it_saw():
    grown, points, labels = forest_and_points(200)
    for tree, unseen in grown:
        seen = np.delete(np.arange(len(points)), unseen)
        are_equal = (points[seen, np.newaxis] == points[seen]).all(axis=2)
        expected = are_equal @ np.eye(4)[labels[seen]] / are_equal.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(trees.Forest.of([tree]).votes(points[seen], 4), expected, 1e-6)


@pytest.mark.parametrize("build", kernels.available()[1:])
@pytest.mark.parametrize("part", ["roots", "nodes", "starts", "labels"])
@pytest.mark.parametrize("index", [-1, 10**6])
def test_a_tree_that_points_out_of_range_is_refused(build, part, index):
    grown, points, _ = forest_and_points(0)
    forest = trees.Forest.of([grown[0][0]])
    getattr(forest, part).flat[-1] = index
    with kernels.use(build), pytest.raises(ValueError, match="out of range"):
        forest.votes(points, 4)
