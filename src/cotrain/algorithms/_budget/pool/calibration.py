"""How far to trust each of a few models, by their scores on rows that they did not see.

The blend's scores are the sum of each model's scores times its weight, so one weight is the inverse
of a temperature. The weights are the likeliest for the rows' labels, under a normal prior that
decides while the labels are few.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cotrain._data.types import Floats, Integers
from cotrain.algorithms._budget.products import to_probabilities

_MOST_STEPS, _TOLERANCE = 50, 1e-4


class Prior(NamedTuple):
    """What a model's weight is expected to be, and the least that it may be."""

    mean: float
    deviation: float
    least: float


def weigh(scores: Sequence[Floats], labels: Integers, priors: Sequence[Prior]) -> list[float]:
    """Find the weights by Newton's method, and halve each step until it gains."""
    models = np.array(scores)
    means, deviations, least = np.array(priors, float).T
    given = models[:, np.arange(len(labels)), labels]

    def loss_and_chances(weights: Floats) -> tuple[float, Floats]:
        chances = to_probabilities(np.einsum("m,mik->ik", weights, models))
        surprise = -np.log(chances[np.arange(len(labels)), labels].clip(min=1e-300)).sum()
        return surprise + np.square((weights - means) / deviations).sum() / 2, chances

    weights = means
    loss, chances = loss_and_chances(weights)
    for _ in range(_MOST_STEPS):
        expected = np.einsum("mik,ik->mi", models, chances)
        slope = (expected - given).sum(axis=1) + (weights - means) / deviations**2
        centred = models - expected[..., np.newaxis]
        curvature = np.einsum("mik,nik,ik->mn", centred, centred, chances) + np.diag(deviations**-2)
        is_free, step = (weights > least) | (slope < 0), np.zeros(len(weights))
        step[is_free] = np.linalg.solve(curvature[is_free][:, is_free], slope[is_free])
        while np.abs(step).max() > _TOLERANCE:
            tried = np.maximum(weights - step, least)
            if (found := loss_and_chances(tried))[0] < loss:
                weights, (loss, chances) = tried, found
                break
            step /= 2
        else:
            break
    # Rounded, so that the last bits of a processor's logarithm do not reach the model.
    return [round(weight, 3) for weight in weights.tolist()]
