import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotrain import kernels
from cotrain._data.rows import Csr
from cotrain.kernels import _dispatch
from tests.kernels.strategies import assert_builds_agree, generators, layouts, lengths, widths

NATIVE = kernels.available()[1:]


@st.composite
def views(draw, n_rows):
    """Rows in any layout, with weights, and perhaps one value that is not finite."""
    generator, width = draw(generators), draw(widths)
    X = generator.normal(size=(n_rows, width)) * (generator.random((n_rows, width)) < 0.7)
    if n_rows and draw(st.integers(0, 3)) == 0:
        X.flat[generator.integers(X.size)] = draw(st.sampled_from([np.nan, np.inf, -np.inf]))
    weights = generator.normal(size=width + 1)
    weights[-1] = draw(st.sampled_from([0.0, 0.5, 2 * width**0.5, -2 * width**0.5]))
    return draw(layouts(X)), weights


@given(st.data(), lengths)
def test_every_build_scores_scans_and_counts_as_the_reference_does(data, n_rows):
    first, second = data.draw(views(n_rows)), data.draw(views(n_rows))
    assert_builds_agree(
        "linear",
        lambda linear: (
            linear.scores(*first),
            linear.predict(*first),
            linear.scan(*first, *second),
            linear.scan(*first, *first),
            linear.count_disagreements(*first, *second),
            linear.classify(*first, *second),
        ),
    )


@given(st.data(), generators, widths, st.sampled_from([-1, 1]), st.sampled_from([0.0, 1.0]))
def test_every_build_updates_as_the_reference_does(data, generator, width, label, bias):
    row = data.draw(layouts(generator.normal(size=(1, width))))
    start = generator.normal(size=width + 1)

    def update(linear):
        steppers = [linear.Perceptron(start.copy(), bias, rebound) for rebound in (None, 0.0, 1.0)]
        for stepper in steppers:
            _dispatch.build.rounds.teach(stepper, row, [label])
        return [(stepper.values, stepper.n_updates) for stepper in steppers]

    assert_builds_agree("linear", update)


@pytest.mark.parametrize("width", [1, 8, 32, 37])
@pytest.mark.parametrize("stop", [0, 1, 3, 4, 5, 63, 64, 99, 100])
def test_the_scan_stops_where_numpy_finds_the_first_disagreement(width, stop):
    generator = np.random.default_rng(stop)
    X1, weights = generator.normal(size=(100, width)), np.append(generator.normal(size=width), 0)
    X2 = X1.copy()
    X2[stop::7] *= -1
    found = assert_builds_agree("linear", lambda linear: linear.scan(X1, weights, X2, weights))
    assert found == (stop, np.count_nonzero(X1[:stop] @ weights[:-1] > 0))


@given(generators, widths, st.sampled_from([np.float32, np.float64]))
def test_the_scan_gets_the_last_bit_of_each_score_right(generator, width, dtype):
    X = generator.normal(size=(9, width)).astype(dtype)
    weights = np.append(generator.normal(size=width), 0)
    scores = _dispatch.Build("python").linear.scores(X, weights)
    for cut in *scores, *np.nextafter(scores, -np.inf):
        weights[-1] = -cut
        found = assert_builds_agree("linear", lambda linear: linear.scan(X, weights, X, weights))
        assert found == (9, np.count_nonzero(scores > cut))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_is_found_under_a_zero_weight(value):
    X = np.ones((9, 12))
    X[6, 3] = value
    zeros = np.zeros(13)
    assert assert_builds_agree("linear", lambda linear: linear.scan(X, zeros, X, zeros)) == (6, 0)


@pytest.mark.parametrize(
    ("indices", "indptr"),
    [
        ([0, 1, 5], [0, 1, 3]),
        ([0, -1, 1], [0, 1, 3]),
        ([0, 1, 2], [0, 1, 9]),
        ([0, 1, 2], [0, 1, 0]),
    ],
)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_sparse_row_that_points_outside_is_not_followed(indices, indptr, dtype):
    rows, ones = Csr(np.ones(3), np.array(indices, dtype), np.array(indptr, dtype), 5), np.ones(6)
    found = assert_builds_agree(
        "linear", lambda linear: (linear.predict(rows, ones), linear.scan(rows, ones, rows, ones))
    )
    np.testing.assert_equal(found, ([1, 0], (1, 1)))


@pytest.mark.parametrize("build", NATIVE)
@pytest.mark.parametrize(
    ("rows", "weights"),
    [
        (np.ones((2, 3)), np.ones(3)),
        (np.ones((2, 3), int), np.ones(4)),
        (np.ones((3, 2)).T, np.ones(4)),
        (np.ones(3), np.ones(4)),
        (np.ones((2, 3)), None),
        (np.ones((2, 3)), np.ones(4, np.float32)),
    ],
)
def test_a_wrapper_refuses_what_its_loop_cannot_read(build, rows, weights):
    with kernels.use(build), pytest.raises((TypeError, ValueError)):
        _dispatch.build.linear.scores(rows, weights)


@given(generators, widths, st.sampled_from([1e-30, 1e-12, 1, 1e12, 1e30]), st.integers(-25, 25))
def test_estimates_in_float32_never_change_a_sign(generator, width, size, exponent):
    X = (size * generator.normal(size=(64, width))).astype(np.float32)
    weights = np.append(generator.normal(size=width) * 10.0**exponent, 0)
    scores = _dispatch.Build("python").linear.scores(X, weights)
    for cut in *scores[::9], *np.nextafter(scores[::9], -np.inf):
        weights[-1] = -cut
        for name in NATIVE:
            found = _dispatch.Build(name).linear.scan(X, weights, X, weights)
            assert found == (64, np.count_nonzero(scores > cut))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 13, 63])
def test_estimates_in_float32_stop_at_a_value_that_is_not_finite(row, value):
    X, weights = np.ones((64, 11), np.float32), np.append(np.ones(10), [0, 0])
    X[row, 10] = value
    found = assert_builds_agree("linear", lambda linear: linear.scan(X, weights, X, weights))
    assert found == (row, row)
