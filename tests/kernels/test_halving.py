import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotrain import kernels
from cotrain.covers._finite import _pack
from cotrain.kernels import _dispatch
from tests.kernels.strategies import assert_builds_agree, generators, lengths, off_alignment, widths

class_sizes = st.sampled_from([1, 2, 63, 64, 65, 700])
float_types = st.sampled_from([np.float64, np.float32])


@given(generators, class_sizes, st.sampled_from([0.003, 0.5, 1]))
def test_the_vote_is_the_strict_majority_of_the_living(generator, n_members, share):
    table, lives = generator.random((n_members, 9)) < 0.5, generator.random(n_members) < share
    bits, alive = off_alignment(_pack(table)), _pack(lives[:, np.newaxis])[0]
    signs = assert_builds_agree("halving", lambda kernel: kernel.Members(bits, alive).values)
    assert (signs > 0).tolist() == (2 * table[lives].sum(axis=0) > lives.sum()).tolist()


def test_one_member_tips_the_vote_of_a_large_class():
    table = np.arange(150_001)[:, np.newaxis] < [0, 75_000, 75_001, 150_001]
    bits = _pack(table)
    signs = assert_builds_agree("halving", lambda kernel: kernel.Members(bits, bits[-1]).values)
    assert signs.tolist() == [-1, -1, 1, 1]


@given(generators, class_sizes, st.integers(0, 3))
def test_narrowing_keeps_the_members_that_fit(generator, n_members, n_labels):
    table, lives = generator.random((n_members, 9)) < 0.5, generator.random(n_members) < 0.8
    points, labels = generator.integers(9, size=n_labels), generator.choice([-1, 1], n_labels)

    def narrow(kernel):
        members = kernel.Members(_pack(table), _pack(lives[:, np.newaxis])[0])
        rows = points[:, np.newaxis].astype(float)
        return _dispatch.build.rounds.teach(members, rows, labels.tolist()), members.alive

    has_learned, alive = assert_builds_agree("halving", narrow)
    fits = lives & (table[:, points] == (labels > 0)).all(axis=1)
    assert has_learned == (fits.any() or not n_labels)
    words = alive.tolist()
    assert [m for m in range(64 * len(words)) if words[m // 64] >> m % 64 & 1] == [
        *np.flatnonzero(fits)
    ]


@pytest.mark.parametrize("value", [np.nan, np.inf, -1, 0.5, 3, 1e300])
def test_a_row_that_is_no_point_stops_the_scan(value):
    signs, rows = np.array([1, -1, 1], np.int8), np.array([[2], [-0.0], [1], [value], [0]])

    def call(kernel):
        return kernel.look_up(rows, signs).tolist(), kernel.scan(rows, signs, rows, signs)

    assert assert_builds_agree("halving", call) == ([1, 1, -1, 0, 1], (3, 2))


@given(generators, lengths, float_types)
def test_the_scan_stops_at_the_first_disagreement(generator, n_rows, dtype):
    signs1 = generator.choice([-1, 1], 30).astype(np.int8)
    signs2, points = np.append(signs1[:-1], -signs1[-1:]), generator.integers(30, size=(n_rows, 1))
    rows = off_alignment(points.astype(dtype))
    counts = assert_builds_agree("halving", lambda kernel: kernel.scan(rows, signs1, rows, signs2))
    n_agreed = [*points.ravel(), 29].index(29)
    assert counts == (n_agreed, (signs1[points[:n_agreed]] > 0).sum())


@given(generators, lengths, widths, st.sampled_from([1, 2, 15]), float_types)
def test_a_committee_gives_the_vote_of_all_its_members(generator, n_rows, width, size, dtype):
    rows = off_alignment(generator.integers(-2, 3, (n_rows, width + 1)).astype(dtype))[:, 1:]
    weights = generator.integers(-2, 3, (size, width + 1)).astype(float)
    boxes = np.where(generator.random((size, 2 * width)) < 1 / width, 1.0, 2.0)
    scores = rows @ weights[:, :-1].T + weights[:, -1]
    inside = (np.hstack([rows, -rows])[:, np.newaxis] <= boxes).all(axis=2)
    votes = [np.where(2 * says.sum(axis=1) > size, 1, -1) for says in (scores > 0, inside)]
    rows[3:4, -1], rows[5:6, 0] = np.nan, -np.inf
    for vote in votes:
        vote[3:6:2] = 0
    polls = assert_builds_agree(
        "halving",
        lambda kernel: [kernel.poll_halfspaces(rows, weights), kernel.poll_boxes(rows, boxes)],
    )
    np.testing.assert_equal(polls, votes)


def test_arrays_that_do_not_fit_are_refused():
    bits = np.zeros((2, 1), np.uint64)
    with kernels.use("base"):
        kernel = _dispatch.build.halving
    with pytest.raises(ValueError, match="can score"):
        _dispatch.build.rounds.teach(kernel.Members(bits, bits[0]), np.array([[2.0]]), [1])
    with pytest.raises(ValueError, match="wrong size"):
        kernel.Members(bits, bits.ravel())
    with pytest.raises(ValueError, match="wrong size"):
        kernel.poll_boxes(np.zeros((1, 2)), np.zeros((1, 3)))
