import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cotrain import kernels
from cotrain._data.rows import Csr
from cotrain.kernels import _dispatch
from cotrain.kernels._python.belief import normal
from cotrain.kernels._python.symmetric import count_entries, diagonal_places, pack, padded, unpack
from tests.kernels.strategies import assert_builds_agree, generators


def new_arrays(generator, width, intercept=False):
    size = width + intercept
    root = generator.normal(size=(size, size))
    prior = root @ root.T / size + np.eye(size)
    prior = pack((prior + prior.T) / 2)
    weights = np.append(generator.normal(size=size), [0.0] * (not intercept))
    return weights, prior.copy(), np.zeros(padded(size) + 1), prior, np.ones(size)


def opened(arrays, noise=0.0):
    return _dispatch.build.belief.Belief(*arrays, noise)


def covariance_of(belief):
    _, tiles, (*v, sign) = belief.state()
    return unpack(tiles) + sign * np.outer(v, v)


@st.composite
def views(draw):
    """Thirty rows, one of them odd, and a belief that may be very sure."""
    generator, width = draw(generators), draw(st.sampled_from([1, 3, 8, 9, 17]))
    rows = generator.normal(size=(30, width)).astype(draw(st.sampled_from("fd")))
    with np.errstate(over="ignore"):
        rows[generator.integers(30)] *= draw(st.sampled_from([0, 1e-160, 1e160, np.nan]))
    arrays = new_arrays(generator, width, draw(st.booleans()))
    arrays[1][:] *= draw(st.sampled_from([1, 1e-2, 1e-16]))
    return rows, arrays


@settings(max_examples=25)
@given(views(), views(), st.sampled_from([0.0, 0.2]))
def test_every_build_steps_as_the_reference_does(first, second, noise):
    labels = np.where(np.arange(30) % 3, -1, 1).tolist()

    def run(_):
        one, two = opened(first[1], noise), opened(second[1], noise)
        one.step_with(first[0], two, second[0], labels)
        one.step_on(first[0], labels)
        assert np.isfinite(one.state()[0]).all()
        assert (covariance_of(one) == covariance_of(one).T).all()
        return *one.state(), *two.state()

    assert_builds_agree("belief", run)


@given(views(), st.integers(0, 30))
def test_steps_write_to_no_array_outside_and_may_pause_anywhere(view, pause):
    (rows, arrays), labels = view, [1, -1, 1] * 10
    before, unbroken = [array.copy() for array in arrays], opened(arrays)
    unbroken.step_on(rows[:pause], labels[:pause])
    saved = unbroken.state()
    unbroken.step_on(rows[pause:], labels[pause:])
    resumed, at_once = opened((*saved, *arrays[3:])), opened(arrays)
    resumed.step_on(rows[pause:], labels[pause:])
    at_once.step_on(rows, labels)
    np.testing.assert_equal(resumed.state(), at_once.state())
    np.testing.assert_equal(unbroken.state(), at_once.state())
    np.testing.assert_equal(list(arrays), before)


@settings(max_examples=25)
@given(generators, st.integers(1, 20), st.booleans())
def test_every_build_inverts_the_second_moments(generator, width, intercept):
    rows = generator.normal(size=(70, width)) * 10.0 ** generator.integers(-4, 4, width)
    size = width + intercept
    extended = np.column_stack([rows, np.ones(70)])[:, :size]

    def run(kernel):
        moments = kernel.add_moments(rows[:3], np.zeros(count_entries(size)), intercept)
        moments = kernel.add_moments(rows[3:], moments, intercept)
        return moments, kernel.invert(moments, size)

    tiles = assert_builds_agree("belief", run)
    moments, inverse = (unpack(matrix)[:size, :size] for matrix in tiles)
    np.testing.assert_allclose(moments, extended.T @ extended)
    np.testing.assert_equal(tiles[0][diagonal_places(size)], moments.diagonal())
    scales = np.sqrt(np.outer(moments.diagonal(), moments.diagonal()))
    np.testing.assert_allclose(inverse * scales, np.linalg.inv(moments / scales), atol=1e-9)
    assert (inverse == inverse.T).all()


def test_the_normal_distribution_is_right_far_into_both_tails():
    z = np.linspace(-8, 8, 321)
    expected = np.column_stack([stats.norm.pdf(z), stats.norm.cdf(z), stats.norm.sf(z)])
    np.testing.assert_allclose([normal(each) for each in z.tolist()], expected, rtol=1e-10)


@pytest.mark.parametrize("chance", [0.5, 0.8, 0.0])
def test_a_step_gives_the_moments_of_weights_that_agree_on_the_label(chance):
    generator = np.random.default_rng(0)
    views = [new_arrays(generator, 2), new_arrays(generator, 2)]
    rows = generator.normal(size=(2, 1, 2))
    draws = [generator.multivariate_normal(m[:2], unpack(S)[:2, :2], 400_000) for m, S, *_ in views]
    positive1, positive2 = (draws[k] @ rows[k, 0] > 0 for k in (0, 1))
    likelihood = (positive1 == positive2) * np.where(positive1, chance, 1 - chance)
    beliefs = [opened(arrays, noise=chance) for arrays in views]
    beliefs[0].step_with(rows[0], beliefs[1], rows[1], [-1])
    for belief, weights in zip(beliefs, draws, strict=True):
        mean, covariance = belief.state()[0][:2], covariance_of(belief)[:2, :2]
        np.testing.assert_allclose(mean, np.average(weights, 0, likelihood), atol=0.03)
        np.testing.assert_allclose(covariance, np.cov(weights.T, aweights=likelihood), atol=0.05)


def test_a_covariance_that_rounding_has_ruined_goes_back_to_the_prior():
    weights, covariance, *rest = new_arrays(np.random.default_rng(2), 3)
    ruined, blank = opened((weights, -covariance, *rest)), opened((0 * weights, covariance, *rest))
    for belief in ruined, blank:
        belief.step_on(np.ones((1, 3)), [1])
    np.testing.assert_equal(ruined.state(), blank.state())


@pytest.mark.parametrize("build", kernels.available()[1:])
def test_arrays_that_do_not_fit_are_refused(build):
    arrays, rows = new_arrays(np.random.default_rng(3), 3), np.ones((2, 3))
    sparse = Csr(np.ones(0), np.zeros(0, int), np.zeros(3, int), 3)
    with kernels.use(build):
        kernel, belief = _dispatch.build.belief, opened(arrays)
        for call in (
            lambda: belief.step_on(rows, [1, 1, 1]),
            lambda: belief.step_on(sparse, [1, 1]),
            lambda: belief.step_on(np.ones((2, 4)), [1, 1]),
            lambda: belief.step_with(rows, belief, rows[:1], [1, 1]),
            lambda: kernel.add_moments(rows, np.ones(5), False),
            lambda: kernel.invert(np.ones(64), 9),
            *(lambda k=k: opened((*arrays[:k], np.ones(7), *arrays[k + 1 :])) for k in range(5)),
        ):
            with pytest.raises((TypeError, ValueError)):
                call()
