import numpy as np
import pytest
from scipy import sparse

from cotrain import CoHalving, covers, learners, problems


def taught(cover, X, y):
    """Teach all the labels at once, so that the committee is drawn from them all."""
    learner = learners.Halving(cover).with_width(X.shape[1]).with_labels(X, y.tolist())
    return learner, learner._space._members


@pytest.mark.parametrize("scale", [1e-300, 1, 1.7e308])
@pytest.mark.parametrize("dim", [1, 2, 9])
def test_every_box_fits_every_label(dim, scale):
    X, _, y = problems.Rectangles(dim).sample(200)
    X = (2 * X - 1) * scale
    _, boxes = taught(covers.Rectangles(), X, y)
    inside = (np.hstack([X, -X])[:, np.newaxis] <= boxes).all(axis=2)
    assert ((y > 0) == inside.T).all()
    assert len(np.unique(boxes, axis=0)) == 15


def test_a_side_is_uniform_between_the_labels_that_bound_it():
    _, boxes = taught(covers.Rectangles(255), np.array([[0.0], [1], [3]]), np.array([-1, 1, -1]))
    quartiles = np.quantile(boxes * [1, -1], [0.25, 0.5, 0.75], axis=0).T
    np.testing.assert_allclose(quartiles, [[1.5, 2, 2.5], [0.25, 0.5, 0.75]], rtol=0.1, atol=0.05)


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("dim", [2, 10, 100])
def test_every_halfspace_fits_every_label(dim, offset):
    X, _, y = problems.Halfspaces(dim).sample(80)
    _, members = taught(covers.Halfspaces(fit_intercept=bool(offset)), X + offset, y)
    scores = (X + offset) @ members[:, :-1].T + members[:, -1]
    assert (scores.T * y > 0).all()
    assert len(np.unique(members, axis=0)) == 15
    assert members[:, -1].any() == bool(offset)


@pytest.mark.parametrize("offset", [2, 1e9])
def test_a_halfspace_that_misses_the_origin_is_certified(offset):
    X1, X2, y = problems.Halfspaces(dim=2).sample(50_000)
    model = CoHalving(covers.Halfspaces(fit_intercept=True), epsilon=0.01, independence=1)
    assert model.learn(X1 + offset, X2 - 1, y).stop_reason == "certified"
    assert (model.predict(X1 + offset) != y).mean() <= 0.01


def test_the_seed_fixes_the_committees():
    data = problems.Rectangles().sample(2000)
    first, again, other = (
        CoHalving(covers.Rectangles(), epsilon=0.01, independence=1, seed=seed).learn(*data)
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_many_sparse_rows_get_the_votes_of_dense_ones():
    X, _, y = problems.Rectangles().sample(40_001)
    learner, _ = taught(covers.Rectangles(), X[:50], y[:50])
    assert (learner.predict(sparse.csr_array(X)) == learner.predict(X)).all()


def test_a_large_committee_polls_few_enough_rows_at_a_time_for_ctrl_c(monkeypatch):
    X, _, y = problems.Rectangles().sample(40_001)
    learner, _ = taught(covers.Rectangles(255), X[:50], y[:50])
    poll, lengths = learner._space._poll, []
    monkeypatch.setattr(learner._space, "_poll", lambda X: lengths.append(len(X)) or poll(X))
    assert (learner.predict(X) == poll(X)).all()
    assert max(lengths) <= 2**14


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="size must be from 1 to 255"):
        covers.Rectangles(256)
    with pytest.raises(ValueError, match=r"at most 100 features.*AnalyticCenter"):
        learners.Halving(covers.Halfspaces()).predict(np.ones((1, 101)))
