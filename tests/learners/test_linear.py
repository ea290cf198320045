import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

import cotrain
from cotrain import Reduction, covers, kernels, learners, problems, simulate
from cotrain.learners._cone import Cone, analytic_center
from tests.kernels.strategies import generators

ALL = [learners.Perceptron, learners.MarginPerceptron, learners.AnalyticCenter]


def count_mistakes(learner, X, y):
    n_mistakes = 0
    for row, label in zip(X, y, strict=True):
        n_mistakes += learner.predict([row])[0] != label
        learner.update(row, label)
    return n_mistakes


@given(st.integers(0, 1000), st.sampled_from([0.2, 0.5]))
def test_the_perceptron_keeps_novikoffs_bound(seed, margin):
    X, _, y = problems.Halfspaces(6, margin, seed=seed).sample(60, seed)
    assert 0 < count_mistakes(learners.Perceptron(), X, y) <= 1 / margin**2


@pytest.mark.parametrize("reflect", [False, True])
def test_the_margin_update_is_a_projection_or_a_reflection(reflect):
    learner, x = learners.MarginPerceptron(reflect=reflect), np.array([0.6, 0.8])
    learner.update([5.0, 0.0], 1)
    learner.update(7 * x, -1)
    np.testing.assert_allclose(learner.weights, [1, 0] - (1 + reflect) * 0.6 * x, atol=1e-9)
    assert learner.predict([x]) == -1


@pytest.mark.parametrize("kind", ALL)
def test_only_an_intercept_learns_a_threshold(kind):
    x = np.random.default_rng(0).choice([1.0, 2.0, 4.0, 5.0], 300)
    learner = kind(fit_intercept=True)
    count_mistakes(learner, x[:, None], np.where(x > 3, 1, -1))
    assert learner.predict([1, 2, 4, 5]).tolist() == [-1, -1, 1, 1]
    plain = kind()
    plain.update([2.0], 1)
    assert plain.intercept == 0 > learner.intercept


@pytest.mark.parametrize("kind", ALL)
def test_an_empty_row_scores_zero_and_teaches_nothing(kind):
    learner = kind()
    learner.update([0.0, 0.0], 1)
    learner.update([3.0, 4.0], 1)
    learner.update(sparse.csr_array((1, 2)), 1)
    assert learner.predict([[0, 0], [3, 4]]).tolist() == [-1, 1]
    assert learner.weights[0] == pytest.approx(0.75 * learner.weights[1])


@pytest.mark.parametrize("kind", ALL)
def test_repeated_sparse_columns_add_up(kind):
    repeated = sparse.csr_array(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    first, second = kind(), kind()
    first.update(repeated, 1)
    second.update([2.0, 5.0], 1)
    np.testing.assert_array_equal(first.weights, second.weights)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, np.nan], 1, "NaN"),
        ([1, 2], 0, r"-1 or \+1"),
        ([1], 1, "width"),
        (np.eye(2), 1, "one row"),
    ],
)
def test_a_bad_update_leaves_the_weights_intact(kind, x, y, message):
    learner = kind()
    learner.update([1.0, -1.0], 1)
    before = learner.weights
    with pytest.raises(ValueError, match=message):
        learner.update(x, y)
    np.testing.assert_array_equal(learner.weights, before)


def test_a_score_that_overflows_is_refused():
    learner = learners.Perceptron()
    learner.update([1e200], 1)
    with pytest.raises(ValueError, match=r"row 1 .* overflows"):
        learner.predict([1.0, 1e200])


@given(generators, st.sampled_from([(1, 3), (30, 4), (5, 80), (9, 300)]))
def test_the_centre_is_where_scipy_finds_the_minimum(generator, shape):
    constraints = generator.normal(size=shape)
    constraints[:, 0] = np.abs(constraints[:, 0]) + 0.1

    def barrier(w):
        scores = constraints @ w
        return w @ w / 2 - np.log(scores).sum() if scores.min() > 0 else 1e9

    def gradient(w):
        return w - (1 / (constraints @ w)) @ constraints

    center = analytic_center(constraints, generator.normal(size=shape[1]))
    assert barrier(center) - optimize.minimize(barrier, center, jac=gradient).fun < 0.01
    assert (constraints @ center).min() > 0


def test_the_centre_separates_a_very_thin_version_space():
    model = Reduction(learners.AnalyticCenter(), epsilon=1e-12, independence=1)
    result = simulate(model, problems.Halfspaces(4), skip_ahead=True)
    assert result.stop_reason == "certified"
    assert 0 < result.error < 1e-12


@pytest.mark.parametrize("seed", range(5))
def test_no_label_is_wrongly_implied_in_a_very_thin_version_space(seed):
    model = Reduction(learners.AnalyticCenter(True), epsilon=1e-12, independence=1)
    result = simulate(model, problems.Halfspaces(3, seed=seed), seed, skip_ahead=True)
    assert (result.stop_reason, result.n_labels < 30) == ("certified", True)


@pytest.mark.parametrize(
    ("learner", "dim"),
    [(learners.AnalyticCenter(), 8), (learners.Halving(covers.Halfspaces2D()), 2)],
)
def test_a_version_space_thinner_than_rounding_is_named_as_the_cause(learner, dim):
    problem, generator = problems.Halfspaces(dim), np.random.default_rng(0)

    def close_in():
        for height in np.geomspace(1, 1e-18, 1000):
            x, y = generator.normal(size=dim), generator.choice([-1, 1])
            learner.update(x + (y * height - x @ problem.target) * problem.target, y)

    with pytest.raises(learners.NotRealizableError, match="rounding"):
        close_in()


def test_a_wide_view_gives_the_run_of_the_narrow_one_that_it_embeds(tmp_path):
    X1, X2, y = problems.Halfspaces(5, 0.02).sample(4000)
    embedding = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 5)))[0].T
    narrow, wide = (
        Reduction(learners.AnalyticCenter(True), epsilon=0.02, independence=1, check_promise=False)
        for _ in range(2)
    )
    wide.learn(X1[:40] @ embedding, X2[:40], y[:40])
    wide.save(tmp_path / "model")
    result = cotrain.load(tmp_path / "model").learn(X1 @ embedding, X2, y, start=40)
    assert result == wide.learn(X1 @ embedding, X2, y, start=40) == narrow.learn(X1, X2, y)
    assert result.stop_reason == "certified"


def test_two_copies_of_a_centre_keep_their_own_labels():
    first = learners.AnalyticCenter()
    for x in [1.0, 0.1], [1.0, 0.2], [1.0, 0.3]:
        first.update(x, 1)
    second = first._clone()
    first.update([0.0, 1.0], 1)
    second.update([0.0, 1.0], -1)
    first.update([-1.0, 0.5], 1)
    assert first.predict([[0, 1], [-1, 0.5], [1, 0.1]]).tolist() == [1, 1, 1]


def test_ctrl_c_is_heard_inside_a_long_kernel_of_the_centre():
    rows = np.abs(np.random.default_rng(0).normal(size=(1500, 1000)))
    with kernels.use("base"):
        center = Cone(rows / 32, None, np.eye(1000), 0).around(np.zeros(1001))
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
    try:
        with pytest.raises(KeyboardInterrupt):
            center.move()
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert not center.state()[0].any(), "it found the centre first"


def test_the_centre_copes_with_badly_scaled_columns():
    X1, X2, y = problems.Halfspaces(5).sample(50_000)
    scale = np.logspace(0, -6, 5)
    model = Reduction(learners.AnalyticCenter(), epsilon=0.01, independence=1)
    assert model.learn(X1 * scale, X2 / scale * 1e100, y).stop_reason == "certified"


def test_labels_that_no_halfspace_fits_stop_the_centre():
    X1, X2, _ = problems.Halfspaces(3).sample(500)
    model = Reduction(learners.AnalyticCenter(), epsilon=0.01, independence=1)
    assert model.learn(X1, X2, np.sign(X1[:, 0] * X1[:, 1])).stop_reason == "not_realizable"


def test_implied_labels_save_labels_and_change_no_hypothesis():
    models = [
        Reduction(learners.AnalyticCenter(implied), epsilon=0.003, independence=1)
        for implied in (False, True)
    ]
    bought, implied = (simulate(model, problems.Halfspaces(6)) for model in models)
    assert implied.n_labels < 0.7 * bought.n_labels
    assert (implied.n_draws, implied.error) == (bought.n_draws, bought.error)


@pytest.mark.parametrize(
    ("learner", "width"), [(learners.AnalyticCenter(), 10_001), (learners.Perceptron(), 2**40)]
)
def test_a_view_past_the_limit_is_refused_before_it_is_allocated(learner, width):
    with pytest.raises(ValueError, match="at most"):
        learner.predict(sparse.csr_array((1, width)))


def test_empty_rows_in_one_view_do_not_make_free_labels_endless():
    X1, X2, y = problems.Halfspaces(3, 0.2).sample(20_000)
    X2[::20] = 0
    model = Reduction(learners.AnalyticCenter(True), epsilon=0.01, independence=1, max_labels=100)
    result = model.learn(X1, X2, y)
    assert (result.stop_reason, result.progress.test < 200) == ("label_budget", True)


def test_the_centre_with_an_intercept_separates_timestamps():
    x1, x2, y = problems.Thresholds(positive_rate=0.5).sample(20_000)
    model = Reduction(learners.AnalyticCenter(fit_intercept=True), epsilon=0.01, independence=1)
    assert model.learn(1.7e9 + 1000 * x1, x2, y).stop_reason == "certified"


@pytest.mark.parametrize("shape", [(200, 8), (1000, 16)])
def test_a_batch_of_many_mistakes_is_not_taken_for_inseparable(shape):
    X, _, y = problems.Halfspaces(shape[1], 0.02).sample(shape[0])
    walls = X * y[:, np.newaxis]
    center = analytic_center(walls, np.random.default_rng(0).normal(size=shape[1]))
    np.testing.assert_allclose(center, (1 / (walls @ center)) @ walls, atol=0.1 * shape[0] ** 0.5)
