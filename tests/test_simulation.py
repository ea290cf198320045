import os
import signal
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import cotrain
from cotrain import Reduction, learners, problems, simulate
from cotrain._evaluation import simulation as _simulation

PROBLEM = problems.Halfspaces(dim=6, margin=0.1)


def reduction(learner=None, **options):
    options = {"epsilon": 0.01, "independence": 1, "check_promise": False} | options
    return Reduction(learner or learners.Perceptron(), **options)


class Gaussians:
    """A user's problem, with a share of its labels flipped."""

    def __init__(self, classes=(-1, 1), noise=0.0):
        self.classes, self.noise = np.array(classes), noise

    def sample(self, n, seed):
        generator = np.random.default_rng(seed)
        positive = generator.random(n) < 0.5
        X1, X2 = generator.normal(size=(2, n, 3))
        for X in (X1, X2):
            X[:, 0] = (np.abs(X[:, 0]) + 0.3) * np.where(positive, 1, -1)
        return X1, X2, self.classes[(positive ^ (generator.random(n) < self.noise)).astype(int)]


class Constant:
    def __init__(self, label):
        self.label = label

    def predict(self, X):
        return np.full(len(X), self.label)

    def update(self, x, y):
        pass


def test_a_simulation_is_learn_on_the_problems_sample():
    result = simulate(reduction(), PROBLEM, seed=4, skip_ahead=False)
    learnt = reduction(check_promise=False).learn(*PROBLEM.sample(result.n_draws + 5, seed=4))
    assert replace(result, error=None, error_stderr=None, promise="trusted") == learnt
    assert result.error_stderr == 0


@pytest.mark.parametrize("problem", [problems.Halfspaces(50, 0.2), problems.HardHalfspaces(dim=50)])
def test_threads_draw_the_same_rows_and_give_the_same_run(problem):
    def run():
        model = reduction(epsilon=1e-6, max_draws=20_000, max_labels=300)
        return problem.sample(17_001), simulate(model, problem, skip_ahead=False)

    alone = run()
    with cotrain.kernels.threads(3):
        np.testing.assert_equal(run(), alone)


def test_an_interrupted_simulation_goes_on_from_its_place_after_a_load(tmp_path):
    model = reduction()
    model.learn(*PROBLEM.sample(777, seed=4))
    model.save(tmp_path / "model")
    resumed = simulate(cotrain.load(tmp_path / "model"), PROBLEM, seed=4, skip_ahead=False)
    assert resumed == simulate(reduction(), PROBLEM, seed=4, skip_ahead=False)


def test_a_users_problem_may_use_signs_or_the_models_classes():
    classes = ("ham", "spam")
    by_sign = simulate(reduction(classes=classes), Gaussians())
    assert by_sign == simulate(reduction(classes=classes), Gaussians(classes))
    assert by_sign.stop_reason == "certified"
    assert by_sign.error < 0.01 > by_sign.error_stderr > 0
    with pytest.raises(ValueError, match="unknown label 'ham'"):
        simulate(reduction(), Gaussians(classes))


def test_a_sampled_error_is_within_its_standard_error_of_the_truth():
    result = simulate(reduction(max_labels=0), Gaussians())
    assert abs(result.error - 0.5) < 4 * result.error_stderr < 0.04


def test_noisy_labels_end_at_the_default_budget(monkeypatch):
    monkeypatch.setattr(_simulation, "DEFAULT_MAX_LABELS", 300)
    model = reduction(epsilon=1e-6)
    result = simulate(model, Gaussians(noise=0.3))
    assert (result.stop_reason, result.n_labels) == ("label_budget", 300)
    assert model.result.done


@pytest.mark.parametrize("problem", [PROBLEM, problems.Thresholds(), problems.Boolean(dim=5)])
def test_label_noise_flips_its_share_of_the_labels_and_leaves_the_rows_alone(problem):
    model = Reduction(Constant(1), Constant(-1), epsilon=0.1, independence=1, max_labels=1000)
    result = simulate(model, problem, seed=3, skip_ahead=False, label_noise=0.2)
    y = problem.sample(result.n_draws, seed=3)[2]
    n_flipped = sum(record.label != y[record.id] for record in result.history)
    assert stats.binomtest(int(n_flipped), result.n_labels, 0.2).pvalue > 1e-3
    assert result.n_labels == 1000


def test_the_error_under_label_noise_is_against_the_clean_target():
    learner = learners.Perceptron()
    learner.update(PROBLEM.target, 1)
    assert simulate(reduction(learner, max_labels=0), PROBLEM, label_noise=0.4).error == 0
    with pytest.raises(ValueError, match="label_noise must lie in"):
        simulate(reduction(), PROBLEM, label_noise=0.5)


def test_tracking_gives_a_learning_curve_and_the_same_run():
    tracked, plain = (
        simulate(reduction(), PROBLEM, track_error=True),
        simulate(reduction(), PROBLEM),
    )
    errors = [record.error for record in tracked.history]
    assert errors[0] > 0.1 > errors[-1] == plain.error
    assert tuple(replace(record, error=None) for record in tracked.history) == plain.history


@pytest.mark.parametrize("skip_ahead", [None, False])
def test_the_curve_shows_free_steps_as_they_grow(skip_ahead):
    model = cotrain.SelfTaughtCoTraining(epsilon=0.01, independence=1)
    result = simulate(model, problems.Halfspaces(8), skip_ahead=skip_ahead, track_error=True)
    n_labels, n_free_steps, n_draws, errors = np.array(result.curve).T
    assert set(n_labels) == set(range(1, result.n_labels + 1))
    assert (np.diff(n_free_steps) <= 2 + 0.25 * n_free_steps[:-1]).all()
    assert (n_free_steps[-1], n_draws[-1]) == (result.n_free_steps, result.n_draws)
    assert errors[-1] == result.error < errors[n_free_steps > 0][0] / 10


@pytest.mark.parametrize(
    ("learner", "problem"),
    [(learners.Perceptron(fit_intercept=True), PROBLEM), (learners.Perceptron(), Gaussians())],
)
def test_by_default_rows_are_drawn_where_skipping_is_not_exact(learner, problem):
    model, drawn = reduction(learner), simulate(reduction(learner), problem, skip_ahead=False)
    with pytest.raises(ValueError, match="skip_ahead cannot be exact here"):
        simulate(model, problem, skip_ahead=True)
    assert model.learners[0].known_width() is None
    assert simulate(model, problem) == drawn


def test_by_default_rows_are_drawn_for_a_pair_that_the_problem_refuses_later():
    class Refusing(Gaussians):
        def disagreements(self, first, second):
            if first.normal.any():
                raise ValueError("too hard")
            return problems.Disagreements(0, 0, print)

    assert simulate(reduction(), Refusing()).stop_reason == "certified"
    with pytest.raises(ValueError, match="leave it out: too hard"):
        simulate(reduction(), Refusing(), skip_ahead=True)


def test_memory_does_not_grow_with_the_draws():
    peaks = []
    for max_draws in (50_000, 50_000, 1_000_000):
        tracemalloc.start()
        result = simulate(reduction(epsilon=1e-9, max_draws=max_draws), PROBLEM, skip_ahead=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert result.n_draws == max_draws
    assert peaks[2] < 1.1 * peaks[1]


def test_ctrl_c_stops_a_long_run_and_leaves_the_model_usable():
    model, reports = reduction(epsilon=1e-9), []
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        simulate(model, PROBLEM, skip_ahead=False, progress=reports.append)
    signal.signal(signal.SIGINT, previous)
    assert all(0 < report.n_draws <= model.result.n_draws for report in reports)
    assert simulate(model, PROBLEM, skip_ahead=True).stop_reason == "certified"


@pytest.mark.parametrize(
    ("learner", "problem"),
    [
        (
            learners.MarginPerceptron(reflect=True),
            problems.Halfspaces(3, 0, 0.5, positive_rate=0.2),
        ),
        (learners.Perceptron(), problems.Halfspaces(3, 0.25)),
    ],
)
def test_a_ks_test_cannot_tell_skipping_from_drawing(learner, problem):
    runs = [
        [
            simulate(reduction(learner, independence=0.5), problem, seed, skip_ahead=skip)
            for seed in range(400 * skip, 400 * skip + 400)
        ]
        for skip in (False, True)
    ]
    for figure in ("n_labels", "n_draws", "error"):
        drawn, skipped = ([getattr(result, figure) for result in results] for results in runs)
        assert stats.ks_2samp(drawn, skipped, method="asymp").pvalue > 0.005, figure


def test_skipping_counts_past_32_bits_and_keeps_to_a_draw_budget():
    assert simulate(reduction(epsilon=1e-12), PROBLEM, skip_ahead=True).n_draws > 10**13
    capped = simulate(reduction(epsilon=1e-12, max_draws=10**11), PROBLEM, skip_ahead=True)
    assert (capped.stop_reason, capped.n_draws) == ("draw_budget", 10**11)


@pytest.mark.parametrize(
    ("learner", "problem"),
    [(learners.Perceptron(fit_intercept=True), PROBLEM), (learners.Perceptron(), Gaussians())],
)
def test_a_combination_that_cannot_skip_exactly_says_so_and_changes_nothing(learner, problem):
    model = reduction(learner)
    with pytest.raises(ValueError, match="skip_ahead cannot be exact here"):
        simulate(model, problem, skip_ahead=True)
    assert model.result.n_draws == 0


class Shared:
    """A user's problem with an exact law: both views are one number, positive from 0.5."""

    def sample(self, n, seed):
        x = np.random.default_rng(seed).random(n)
        return x, x, np.where(x >= 0.5, "yes", "no")

    def error(self, first, second):
        return np.ptp([0.5, first.learner.cut, second.learner.cut])

    def disagreements(self, first, second):
        low, high = sorted([first.learner.cut, second.learner.cut])

        def draw(generator):
            x = generator.uniform(low, 2 * high - low)
            return (x, [x], "yes" if x >= 0.5 else "no") if x < high else None

        share = (1 - high) / (1 - high + low) if high - low < 1 else 0
        return problems.Disagreements(min(2 * (high - low), 1), share, draw)


class Creeping(learners.Learner):
    """A threshold that moves only as far as it must."""

    def __init__(self, cut):
        self.cut = cut

    def _decision_function(self, X):
        return X[:, 0] >= self.cut

    def _partial_fit(self, X, y):
        self.cut = X.item() if y[0] > 0 else np.nextafter(X.item(), 1)


def creeping(epsilon):
    pair = Creeping(0.0), Creeping(1.0)
    return Reduction(
        *pair, epsilon=epsilon, independence=1, classes=("no", "yes"), check_promise=False
    )


def test_a_users_problem_may_supply_its_error_and_skip_ahead():
    model = creeping(1e-12)
    result = simulate(model, Shared(), skip_ahead=True)
    assert (result.stop_reason, result.error_stderr) == ("certified", 0)
    assert 0 < result.error == np.ptp([0.5, *(each.cut for each in model.learners)]) < 1e-12


def test_a_users_skip_ahead_has_the_law_of_the_rows():
    drawn, skipped = (
        [simulate(creeping(0.002), Shared(), seed, skip_ahead=skip) for seed in seeds]
        for skip, seeds in ((False, range(120)), (True, range(120, 240)))
    )
    for figure in ("n_labels", "n_draws", "error"):
        samples = ([getattr(result, figure) for result in runs] for runs in (drawn, skipped))
        assert stats.ks_2samp(*samples, method="asymp").pvalue > 0.005, figure


@pytest.mark.parametrize(
    ("name", "returned", "message"),
    [
        ("error", lambda: 1.5, r"Shared.error must lie in \[0, 1\]"),
        ("disagreements", lambda: 0.1, "must return a problems.Disagreements"),
        ("disagreements", lambda: problems.Disagreements(np.nan, 0.5, print), "rate must lie"),
        (
            "disagreements",
            lambda: problems.Disagreements(0.01, 0.5, lambda _: ([1, 2], [1], "no")),
            "one row of the widths",
        ),
    ],
)
def test_a_fault_in_a_users_law_is_named(name, returned, message):
    problem = Shared()
    setattr(problem, name, lambda first, second: returned())
    with pytest.raises((TypeError, ValueError), match=message):
        simulate(creeping(0.001), problem, skip_ahead=True)


def test_arguments_in_the_wrong_order_are_named():
    with pytest.raises(TypeError, match="model must be"):
        simulate(PROBLEM, reduction())
    with pytest.raises(TypeError, match="problem must be"):
        simulate(reduction(), problems.Halfspaces)


def test_a_sign_is_never_mistaken_for_a_class_of_the_same_name():
    with pytest.raises(ValueError, match="unknown label -1"):
        simulate(reduction(classes=(1, 2)), Gaussians())
    assert simulate(reduction(classes=(1, 2)), Gaussians((1, 2))).error < 0.01
