"""Self-teaching in 32 dimensions at epsilon 1e-3: a free step, `learn`, and a whole simulation."""

import numpy as np
from scipy.special import ndtr

from cotrain import SelfTaughtCoTraining, kernels, problems, simulate
from cotrain.kernels import _dispatch
from cotrain.kernels._python.symmetric import pack

DIM, N_STEPS, N_SLOW_STEPS = 32, 1000, 50
PROBLEM = problems.Halfspaces(DIM)


def new_model():
    return SelfTaughtCoTraining(epsilon=1e-3, independence=1)


def in_python(function, *arguments):
    with kernels.use("python"):
        function(*arguments)


def test_free_step(race):
    X1, X2, _ = PROBLEM.sample(N_STEPS)
    prior, pending, scales = pack(np.eye(DIM)), np.zeros(DIM + 1), np.ones(DIM)

    def step(n=N_STEPS):
        first, second = (  # at a noise of 1/2 a label says nothing, so the step is a free one
            _dispatch.build.belief.Belief(np.append(X[0], 0), prior, pending, prior, scales, 0.5)
            for X in (X1, X2)
        )
        first.step_with(X1[:n], second, X2[:n], [1] * n)
        return first.state()[0][:DIM]

    def numpy_step():
        means, covariances = X1[0] * [[1], [0]] + X2[0] * [[0], [1]], np.stack([np.eye(DIM)] * 2)
        for rows in np.stack([X1, X2], axis=1):
            shifts = (covariances @ rows[:, :, None])[:, :, 0]
            spreads = np.sqrt((shifts * rows).sum(axis=1))
            z = np.clip((means * rows).sum(axis=1) / spreads, -8, 8)
            up, down = ndtr(z), ndtr(-z)
            gains = (up - down)[::-1] * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
            gains /= up.prod() + down.prod()
            means += (gains / spreads)[:, None] * shifts
            factors = gains * (gains + z) / spreads**2
            covariances -= factors[:, None, None] * shifts[:, :, None] * shifts[:, None, :]
        return means[0]

    np.testing.assert_allclose(step(), numpy_step(), atol=1e-5)
    baselines = {
        "pure Python": (lambda: in_python(step, N_SLOW_STEPS), N_SLOW_STEPS),
        "NumPy": numpy_step,
    }
    race("a free step, both views", step, baselines, N_STEPS, {"pure Python": 200, "NumPy": 20})


def test_learn(race):
    X1, X2, y = PROBLEM.sample(simulate(new_model(), PROBLEM).n_draws)
    target = np.append(PROBLEM.target, 0)

    def learn():
        assert new_model().learn(X1, X2, y).stop_reason == "certified"

    def scan():
        assert _dispatch.build.linear.scan(X1, target, X2, target)[0] == len(y)

    race("self-taught learn", learn, {"only scanning": scan}, len(y), {"only scanning": 0.5})


def test_whole_run(race):
    def run():
        assert simulate(new_model(), PROBLEM, skip_ahead=True).stop_reason == "certified"

    baselines = {"pure Python": lambda: in_python(run)}
    race("self-taught run, skip-ahead", run, baselines, targets={"pure Python": 20}, rounds=3)
