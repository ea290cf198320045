import numpy as np
from hypothesis import given

from tests.kernels.strategies import assert_builds_agree, generators, lengths, widths


@given(generators, lengths, widths)
def test_rows_are_shifted_scaled_and_clipped(generator, n_rows, width):
    X, (centre, factor) = generator.normal(size=(n_rows, width)), generator.normal(size=(2, width))
    found = assert_builds_agree("promise", lambda kernel: kernel.standardise(X, centre, factor, 1))
    np.testing.assert_allclose(found, np.clip((X - centre) * factor, -1, 1), rtol=1e-6)


def test_wild_values_end_at_the_limit():
    X = np.array([[1e300, -np.inf, np.nan]])
    found = assert_builds_agree(
        "promise", lambda kernel: kernel.standardise(X, np.zeros(3), np.ones(3), 3)
    )
    assert found.tolist() == [[3, -3, 3]]
