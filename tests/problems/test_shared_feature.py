import numpy as np
import pytest

from cotrain import problems


@pytest.mark.parametrize("independence", [0, 0.4, 1])
def test_the_shortcut_matches_the_label_and_the_other_view_as_often_as_stated(independence):
    X1, X2, y = problems.SharedFeature(5, 0.8, independence).sample(40_000, seed=1)
    right1, right2 = X1[:, -1] * y > 0, X2[:, -1] * y > 0
    assert [right1.mean(), right2.mean()] == pytest.approx([0.8, 0.8], abs=0.01)
    assert np.mean(right1 & ~right2) == pytest.approx(independence * 0.8 * 0.2, abs=0.01)


def test_a_halfspace_of_the_other_features_labels_both_views():
    X1, X2, y = problems.SharedFeature(5, seed=3).sample(1000, seed=1)
    target = problems.Halfspaces(4, seed=3).target
    assert (np.sign(X1[:, :-1] @ target) == y).all()
    assert (np.sign(X2[:, :-1] @ target) == y).all()


def test_a_short_sample_begins_a_long_one():
    short, long = (problems.SharedFeature().sample(n, seed=2) for n in (10, 3000))
    assert all((part == whole[:10]).all() for part, whole in zip(short, long, strict=True))
