"""The builds of the laws agree. `tests/problems` holds them to the rows themselves."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotrain import problems
from cotrain.kernels import _dispatch
from cotrain.problems._base import stream_key
from tests.kernels.strategies import assert_builds_agree, generators

independences = st.sampled_from([0.0, 0.4, 1.0])
lengths = st.sampled_from([1, 50, 2**62])
edge_lists = st.lists(st.floats(-1, 2) | st.sampled_from([-np.inf, 0.5, np.inf]), max_size=9)


def skips_agree(law, values1, values2, n_rows, position=2**70):
    """Return the wait that every build draws from ``law()``."""
    arguments = values1, values2, stream_key(0), position, n_rows
    return assert_builds_agree("rounds", lambda kernel: kernel.skip(law(), *arguments))


@given(generators, st.integers(1, 30), independences, lengths)
def test_points(generator, n_points, independence, n_rows):
    masses = generator.random(n_points) ** 9 * (np.arange(n_points) % 4 < 3)
    masses, kinds = masses / masses.sum(), generator.integers(8, size=n_points, dtype=np.uint8)
    assert_builds_agree("cells", lambda kernel: kernel.error(masses, kinds, independence))
    signs = [np.where(kinds & bit, 1, -1).astype(np.int8) for bit in (2, 1)]
    terms = masses, kinds >= 4, independence
    skips_agree(lambda: _dispatch.build.cells.Points(*terms), *signs, n_rows, n_points)


@given(generators, edge_lists, edge_lists, st.sampled_from([10, 2**52]), independences, lengths)
def test_a_line(generator, edges1, edges2, n_values, independence, n_rows):
    bounds = np.array([0, *np.sort(generator.integers(n_values, size=4)), n_values])
    terms, edges = (bounds, generator.choice([1.0, 1e6]), independence), [edges1, edges2]
    edges = [np.sort(each) for each in edges]
    error = assert_builds_agree("cells", lambda kernel: kernel.Line(*terms).error(*edges))
    assert 0 <= error <= 1 + 1e-12
    skips_agree(lambda: _dispatch.build.cells.Line(*terms), *edges, n_rows)


@settings(max_examples=40)
@given(
    st.integers(0, 1000),
    st.sampled_from([2, 3, 9, 33]),
    st.sampled_from([0.0, 0.05, 0.6]),
    st.sampled_from([0.0, 1e-12, 0.2, 5.0]),
    independences,
    lengths,
)
def test_wedges(seed, dim, margin, tilt, independence, n_rows):
    problem, key = problems.Halfspaces(dim, margin, independence, seed), stream_key(seed)
    normals = problem.target + tilt * np.random.default_rng(seed).normal(size=(2, dim))
    normals *= (-1) ** seed
    *_, row = skips_agree(problem._law, *normals, n_rows if tilt < 1 else min(n_rows, 50), seed)
    if row:
        x1, x2, y = row
        assert (x1[0] @ normals[0]) * (x2[0] @ normals[1]) < 1e-15
        assert min(y * x1[0] @ problem.target, y * x2[0] @ problem.target) > margin - 1e-15

    def fill(kernel):
        kernel.fill(
            key, problem.target, margin, -normals[0] * (-1) ** seed, points := np.empty((3, dim))
        )
        return points

    np.testing.assert_allclose(np.linalg.norm(assert_builds_agree("wedges", fill), axis=1), 1)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_normal_with_no_direction_has_every_row_drawn(value):
    problem, normal, key = problems.Halfspaces(2), np.full(2, float(value)), stream_key(0)
    target = problem.target
    _, _, n_unseen, _, _ = skips_agree(problem._law, normal, normal, 10)
    assert n_unseen == 0
    with pytest.raises(ValueError, match="finite normal"):
        _dispatch.build.wedges.fill(key, target, 0, normal, np.empty((1, 2)))
