"""A sampled cover never lists its members, so its vote is held to one that does."""

import itertools

import numpy as np
import pytest
from hypothesis import given

from cotrain import covers, learners
from tests.kernels.strategies import generators


def voter(cover, X, y, sample):
    learner = learners.Halving(cover)
    learner.update(X[0], y[0])
    learner = learner.with_unlabeled(sample)
    for x, label in zip(X[1:], y[1:], strict=True):
        learner.update(x, label)
    return learner


def assert_votes_as_listed(learner, members, X, y, probes):
    living = [member for member in members if (member(X) == (y > 0)).all()]
    assert learner._space.is_empty() == (not living)
    assert (learner.predict(X) == y).all()
    if living:
        votes = sum(member(probes).astype(int) for member in living)
        decided = (2 * votes != len(living)) | (probes.ndim == 1)
        assert ((learner.predict(probes) > 0) == (2 * votes > len(living)))[decided].all()


@given(generators)
@pytest.mark.parametrize("bounded", [False, True])
def test_the_vote_on_a_line_is_that_of_the_listed_cover(bounded, generator):
    sample, X = generator.integers(30, size=20), np.append(15, generator.integers(30, size=4))
    y = np.where((X >= 10) & ((20 if bounded else 99) > X), 1, -1)
    cuts = [*np.unique(sample), np.inf]
    members = [
        lambda x, start=start, end=end: (start <= x) & (x < end)
        for start, end in itertools.product(cuts, cuts if bounded else [np.inf])
    ]
    learner = voter(covers.Intervals() if bounded else covers.Thresholds(), X, y, sample[:, None])
    assert_votes_as_listed(learner, members, X, y, np.arange(-1, 31, 0.5))


@given(generators)
def test_the_vote_in_the_plane_is_that_of_the_listed_cover(generator):
    sample, X = generator.normal(size=(20, 2)), generator.normal(size=(5, 2))
    y = np.where(X @ generator.normal(size=2) > 0, 1, -1)
    angles = np.arctan2(sample[:, 1], sample[:, 0]) + np.array([[0], [np.pi]]) - 1e-9
    members = [lambda x, a=a: x @ [-np.sin(a), np.cos(a)] > 0 for a in angles.flat]
    learner = voter(covers.Halfspaces2D(), X, y, sample)
    assert_votes_as_listed(learner, members, X, y, np.vstack([sample, -sample]))


@pytest.mark.parametrize("scale", [1e-300, 1, 1e307])
def test_points_on_the_axes_are_learned_at_any_scale(scale):
    X = np.array([[1, 0], [0, 0], [0, 1], [-1, 0], [0, -1], [-1, 1], [1, -1]]) * scale
    for normal in itertools.product([-1, 1], [-2, 2]):
        y = np.where(X @ normal > 0, 1, -1)
        assert (voter(covers.Halfspaces2D(), X, y, X).predict(X) == y).all()


@pytest.mark.parametrize("cover", [covers.Halfspaces2D(), covers.Halfspaces()], ids=repr)
@pytest.mark.parametrize("x", [[0, 0], [-2, -6]], ids=["origin", "opposite"])
def test_a_positive_that_no_halfspace_allows_is_not_realizable(cover, x):
    learner = learners.Halving(cover)
    learner.update([1, 3], 1)
    with pytest.raises(learners.NotRealizableError):
        learner.update(x, 1)


def test_a_third_feature_is_refused_with_an_alternative():
    with pytest.raises(ValueError, match=r"got 3.*covers\.Halfspaces\(\)"):
        learners.Halving(covers.Halfspaces2D()).predict([[1, 2, 3]])
