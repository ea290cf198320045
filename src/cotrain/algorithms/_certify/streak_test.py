"""Choosing the test for a pair of learners, and refusing terms that it could never meet."""

from cotrain._data.checks import as_count, as_real
from cotrain.algorithms._certify.pair import LearnerPair
from cotrain.certificate._noisy import NoisyCertificate
from cotrain.certificate._streak import Certificate

MAX_CHECKS = 10**6


def noise_of(pair: LearnerPair) -> float:
    """Return the most flipped labels that either learner expects."""
    stated = (getattr(learner, "noise", None) or 0.0 for learner in pair.as_given())
    return max(as_real("the learner's noise", noise, "[0, 0.5)") for noise in stated)


def streak_test(
    pair: LearnerPair,
    epsilon: float,
    delta: float,
    independence: float,
    *,
    noise: float,
    n_checks: int,
) -> Certificate:
    """Return the first test of a pair, or raise ValueError."""
    if noise:
        _check_noise(noise, epsilon)
    for learner in pair.as_given():
        _check_learner(learner, epsilon, noise)
    terms = epsilon, delta, independence, as_count("n_checks", n_checks, 0, MAX_CHECKS)
    return NoisyCertificate(*terms, noise) if noise else Certificate(*terms)


def _check_noise(noise: float, epsilon: float) -> None:
    if epsilon >= (limit := (1 - 2 * noise) / (1 - noise)) * (1 - 1e-9):
        raise ValueError(
            f"at noise={noise}, no labels tell a pair from its negation unless epsilon is "
            f"below {limit:.3g}, got {epsilon}; lower epsilon"
        )


def _check_learner(learner: object, epsilon: float, noise: float) -> None:
    name = type(learner).__name__
    if noise and not getattr(learner, "noise", 0):
        raise ValueError(
            f"noise={noise} needs a learner that survives wrong labels, and this {name} "
            f"expects none: use learners.BayesianHalfspace(noise={noise}), or give your "
            "own learner an attribute noise above 0"
        )
    if epsilon < (least := getattr(learner, "min_epsilon", 0)):
        raise ValueError(
            f"epsilon must be at least {least} for {name}, whose precision is limited by "
            f"float64 rounding, got {epsilon}; raise epsilon, or use Reduction with "
            "another learner"
        )
