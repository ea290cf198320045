"""The exponent p in cost ~ x^p, with a confidence interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Exponent(NamedTuple):
    """A fitted exponent and its 95% interval, which is None unless each x has two seeds."""

    value: float
    low: float | None = None
    high: float | None = None


def fit_exponent(x: Sequence[float], costs: Sequence[float], seeds: Sequence[int]) -> Exponent:
    """Fit a line through the mean log cost at each of two or more log x. A cost of 0 counts as 1.

    Runs with one seed share a target and a stream, so they are not independent. The jackknife
    therefore leaves out a seed at a time. Where every seed ran at every x, that gives Student's
    interval for the mean of the seeds' own slopes.
    """
    points, columns = np.unique(np.log(x), return_inverse=True)
    _, rows = np.unique(seeds, return_inverse=True)
    sums, counts = np.zeros((2, rows.max() + 1, len(points)))
    np.add.at(sums, (rows, columns), np.log(np.maximum(costs, 1)))
    np.add.at(counts, (rows, columns), 1)
    weights = (points - points.mean()) / np.square(points - points.mean()).sum()
    slope = float(sums.sum(axis=0) / counts.sum(axis=0) @ weights)
    if (n_fewest := np.count_nonzero(counts, axis=0).min()) < 2:
        return Exponent(slope)
    from scipy.special import stdtrit

    without = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts) @ weights
    reach = float(stdtrit(n_fewest - 1, 0.975)) * math.sqrt((len(without) - 1) * without.var())
    return Exponent(slope, slope - reach, slope + reach)
