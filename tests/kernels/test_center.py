import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from cotrain import kernels
from cotrain.kernels._python import cones
from cotrain.learners._cone import Cone
from tests.kernels.strategies import assert_builds_agree, generators, layouts

shapes = st.sampled_from([(1, 1), (1, 3), (5, 9), (19, 2), (37, 11), (40, 17)])


def separable(generator, shape, thinness=1.0):
    """Unit rows that the first axis scores above 0."""
    rows = generator.normal(size=shape)
    rows[:, 0] = np.abs(rows[:, 0]) * thinness
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def blank(width, intercept=False):
    origin = np.zeros(width) if intercept else None
    return Cone.whole(width + intercept).around(np.zeros(width + 1), origin)


@given(generators, shapes, st.booleans(), st.sampled_from([1e-300, 1, 1e307]))
def test_walls_point_along_the_label_on_any_scale(generator, shape, shifted, scale):
    points, labels = generator.normal(size=shape), generator.choice([-1, 1], shape[0]).tolist()
    points[-1] = 0

    def run(_):
        center = blank(shape[1], shifted)
        center.cut(scale * points, labels)
        return center.state()[2][0]

    walls = assert_builds_agree("center", run)
    if shifted:
        points = np.column_stack(
            [(points - points[0]) * min(scale, 1), np.full(shape[0], 1 / max(scale, 1))]
        )
    kept = points.any(axis=1)
    points = points[kept] / np.abs(points[kept]).max(axis=1, keepdims=True)
    expected = points * (np.array(labels)[kept] / np.linalg.norm(points, axis=1))[:, None]
    np.testing.assert_allclose(walls, expected, atol=1e-12)


@settings(max_examples=25)
@given(st.data(), shapes | st.just((10, 259)), st.booleans(), st.sampled_from([1.0, 1e-9]))
def test_every_build_finds_the_same_centre_inside_the_cone(data, shape, intercept, thinness):
    X = separable(data.draw(generators), shape, thinness)
    labels = np.resize([1, -1], len(X))
    rows = data.draw(layouts(X * labels[:, None]))

    def run(_):
        center = blank(shape[1], intercept)
        for part in slice(0, len(X) // 2), slice(len(X) // 2, len(X)):
            if center.cut(rows[part], labels[part].tolist()):
                assert center.move() == 0
        return center.state()

    weights = assert_builds_agree("center", run)[0]
    assert (X @ weights[:-1] + labels * weights[-1] > 0).all()


@pytest.mark.parametrize("scale", [1, 1e8], ids=["formed", "a wall at a time"])
def test_both_ways_to_a_factor_give_the_hessian(scale):
    generator = np.random.default_rng(0)
    walls, inverses = separable(generator, (37, 11)), scale * generator.random(37)
    factor = np.array(cones.factorize(walls.tolist(), inverses.tolist(), 11))
    expected = np.linalg.qr(np.vstack([walls * inverses[:, None], np.eye(11)]), mode="r")
    np.testing.assert_allclose(factor, expected * np.sign(expected.diagonal())[:, None], rtol=1e-8)


@pytest.mark.parametrize("width", [5, 300])
def test_learners_that_start_alike_keep_their_own_walls(width):
    rows, first = separable(np.random.default_rng(0), (9, width)), blank(width)
    first.cut(rows[:3], [1] * 3)
    weights, _, shared = first.state()
    before = Cone(*shared).walls.copy(), shared[2].copy()
    second, third = (Cone(*shared).around(weights) for _ in range(2))
    for k in 0, 3:
        for offset, center in enumerate([second, first, third], 3):
            center.cut(rows[k + offset][None], [1])
            center.move()
    for offset, center in enumerate([second, first, third], 3):
        walls = Cone(*center.state()[2]).walls
        np.testing.assert_allclose(walls, rows[[0, 1, 2, offset, offset + 3]], atol=1e-14)
    np.testing.assert_equal((Cone(*shared).walls, shared[2]), before)


@settings(max_examples=25)
@given(generators, shapes, st.booleans(), st.sampled_from([1.0, 1e-11]))
def test_a_row_is_implied_where_scipy_finds_it_in_the_cone(generator, shape, centred, thinness):
    rows = separable(generator, (shape[0] + 3, shape[1]))
    rows[-1] = rows[:-3].T @ generator.random(shape[0])
    # Squeezing one axis changes no answer, and SciPy is asked about the round cone.
    thin = rows * np.append(thinness, np.ones(shape[1] - 1))
    thin /= np.linalg.norm(thin, axis=1, keepdims=True)
    center = Cone.of(thin[:-3]).around(np.zeros(shape[1] + 1))
    if centred or thinness < 1:
        center.move()
    weights, _, cone = center.state()

    def forces(row):
        center = Cone(*cone).around(weights)
        return center.forces(row, 1, center, row)

    for row, goal in zip(thin[-3:], rows[-3:], strict=True):
        found = assert_builds_agree("center", lambda _, row=row: forces(row[None]))
        assert found == (optimize.nnls(rows[:-3].T, goal)[1] < 1e-9)


@settings(max_examples=25)
@given(generators, shapes)
def test_the_nearest_sum_of_rows_is_the_one_that_scipy_finds(generator, shape):
    rows, goal = separable(generator, shape), generator.normal(size=shape[1])
    shares = assert_builds_agree("center", lambda kernel: kernel.fit_shares(rows, goal))
    assert shares.min() >= 0
    np.testing.assert_allclose(shares @ rows, optimize.nnls(rows.T, goal)[0] @ rows, atol=1e-9)


def test_arrays_that_do_not_fit_are_refused():
    eye, weights = np.eye(3), np.zeros(4)
    for call in (
        lambda: Cone(eye, None, eye, 0).around(np.zeros(3)),
        lambda: Cone(eye, None, eye, 0).around(weights, origin=np.zeros(3)),
        lambda: Cone(eye, None, np.eye(2), 0).around(weights),
        lambda: Cone(eye, None, eye, 4).around(weights),
        lambda: Cone(eye, np.eye(2), eye, 0).around(weights),
        lambda: Cone(np.empty((2**59, 0)), eye[:0], np.eye(0), 0).around(weights),
        lambda: blank(3).cut(eye, [1]),
        lambda: blank(2).cut(eye, [1, 1, 1]),
        lambda: blank(3).forces(eye[:1], 1, blank(2), eye[:1]),
    ):
        with pytest.raises(ValueError, match="wrong size"), kernels.use("base"):
            call()
