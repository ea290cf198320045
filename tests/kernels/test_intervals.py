import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotrain import kernels, problems
from cotrain.kernels import _dispatch
from cotrain.problems._base import stream_key
from tests.kernels.strategies import assert_builds_agree, generators, off_alignment

HUGE = sys.float_info.max
AWKWARD = [-HUGE, -1e300, -1.0, -0.0, 0.0, 5e-324, 1e-323, 1.0, np.nextafter(1, 2), 1e300, HUGE]
finite = st.sampled_from(AWKWARD) | st.floats(-3, 3) | st.floats(-HUGE, HUGE)
edge_lists = st.lists(finite | st.sampled_from([-np.inf, np.inf]), max_size=40).map(np.sort)
labelled = st.lists(st.tuples(finite, st.sampled_from([-1, 1])), max_size=12).map(sorted)


def columns(pairs):
    return np.array([x for x, _ in pairs], float), np.array([y for _, y in pairs], np.int8)


def values_near(edges, generator, n_rows):
    """Values on the edges, next to them and between them, in any layout that a kernel takes."""
    with np.errstate(over="ignore"):
        pool = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), AWKWARD]
        pool = np.concatenate([*pool, generator.normal(size=50)])
        pool = pool.astype(generator.choice([np.float64, np.float32]))
    rows = off_alignment(generator.choice(pool[np.isfinite(pool)], (n_rows, 3)))
    return (rows[:, :1], rows[::-1, 1:2], rows[:, 2:].copy())[generator.integers(3)]


@given(edge_lists, generators, st.sampled_from([0, 1, 9, 2000]))
def test_a_value_is_positive_above_an_odd_number_of_edges(edges, generator, n_rows):
    rows = values_near(edges, generator, n_rows)
    signs = assert_builds_agree("intervals", lambda kernel: kernel.predict(rows, edges))
    n_below = (edges <= rows.astype(float)).sum(axis=1)
    assert signs.tolist() == (2 * (n_below % 2) - 1).tolist()


@given(edge_lists, generators, st.sampled_from([0, 1, 300]), st.sampled_from([0, 3, 1000]))
def test_the_scan_stops_at_the_disagreement_past_its_tolerance(edges, generator, n_rows, tolerance):
    rows1 = values_near(edges, generator, n_rows)
    rows2 = np.where(generator.random((n_rows, 1)) < 0.9, rows1, 0.5)
    counts = assert_builds_agree(
        "intervals", lambda kernel: kernel.scan(rows1, edges, rows2, edges[:-1], tolerance)
    )
    first = (edges <= rows1.astype(float)).sum(axis=1) % 2
    second = (edges[:-1] <= rows2.astype(float)).sum(axis=1) % 2
    kept = np.cumsum(first != second) <= tolerance
    assert counts == (kept.sum(), (first & second)[kept].sum(), (first != second)[kept].sum())


@pytest.mark.parametrize("signs", [[1], [-1], [-1, 0, 1]], ids=str)
def test_edges_of_many_magnitudes_give_the_same_classes(signs):
    edges = np.unique(np.outer(signs, np.geomspace(1e-30, 1e30, 40)))
    rows = values_near(edges, np.random.default_rng(1), 3000)
    found = assert_builds_agree("intervals", lambda kernel: kernel.predict(rows, edges))
    assert ((found > 0) == (edges <= rows.astype(float)).sum(axis=1) % 2).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("edges", [[], [0.0, 1.0], [-np.inf, np.inf], [-HUGE, HUGE]], ids=str)
def test_a_value_that_is_not_finite_stops_the_scan(value, edges):
    good, bad, edges = np.full((3, 1), 0.5), np.array([[0.5], [value], [0.5]]), np.array(edges)

    def call(kernel):
        pairs = (good, bad), (bad, good), (bad, bad)
        stops = [kernel.scan(one, edges, other, edges, 9)[0] for one, other in pairs]
        return stops, kernel.predict(bad, edges)[1]

    assert assert_builds_agree("intervals", call) == ([1, 1, 1], 0)


@given(labelled, labelled, st.booleans(), generators)
def test_points_in_any_order_give_the_edges_that_fit_them_all(old, new, midpoint, generator):
    old, (values, signs) = sorted(dict(old).items()), columns(new)
    order = generator.permutation(len(new))

    def learn(kernel):
        learner = kernel.Intervals(*columns(old), midpoint, 99, len(new))
        if _dispatch.build.rounds.teach(learner, values[order, None], signs[order].tolist()):
            at_once = kernel.Intervals(learner.points, learner.labels, midpoint, 99, 0)
            np.testing.assert_equal(learner.values + 0.0, at_once.values + 0.0)
            return learner.points, learner.labels, learner.values
        return None

    learned, pairs = assert_builds_agree("intervals", learn), sorted({*old, *new})
    assert (learned is None) == (len(dict(pairs)) < len(pairs))
    if learned:
        points, labels, edges = learned
        np.testing.assert_equal(
            (points + 0.0, labels), (columns(pairs)[0] + 0.0, columns(pairs)[1])
        )
        assert (edges[:-1] < edges[1:]).all()
        assert len(edges) == 2 * (np.diff(labels, prepend=-1) > 0).sum()
        assert (edges.searchsorted(points, "right") % 2 == (labels > 0)).all()


@pytest.mark.parametrize(("k", "n_values"), [(1, 4), (5, 1000), (3, None), (3000, None)])
def test_every_build_draws_the_same_rows(k, n_values):
    problem = problems.Intervals(k, independence=0.5, n_values=n_values)
    assert_builds_agree("intervals", lambda _: problem._draw(stream_key(3), 7, 200))


def test_arrays_that_do_not_fit_are_refused():
    with kernels.use("base"):
        kernel, rows, edges = _dispatch.build.intervals, np.zeros((3, 1)), np.zeros(2)
    with pytest.raises(ValueError, match="numbers of rows"):
        kernel.scan(rows, edges, rows[:2], edges, 0)
    with pytest.raises(TypeError, match="one dense column"):
        kernel.predict(np.zeros((3, 0)), edges)
    with pytest.raises(ValueError, match="wrong size"):
        kernel.Intervals(edges, np.ones(1, np.int8), True, 1, 1)
    with pytest.raises(ValueError, match="out of order"):
        kernel.Intervals(edges, np.ones(2, np.int8), True, 1, 1)
