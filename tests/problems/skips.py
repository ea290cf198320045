"""Many skips of one pair, to hold to the rows themselves."""

import numpy as np
from scipy import stats

from cotrain.problems._stream import ProblemStream


def draw_skips(problem, first, second, n_rows, n_skips):
    stream = ProblemStream(problem, (-1, 1), seed=0, label_noise=0)
    return [stream.skip(first, second, n_rows, place, 2**62) for place in range(n_skips)]


def assert_skips_match(skips, positive1, positive2):
    """Compare how often the views disagree, and agree on each class. Return the drawn rows."""
    rows = [row for _, _, row in skips if row]
    n_agreed, n_positive = np.sum([skip[:2] for skip in skips], axis=0)
    drawn = len(rows), n_positive, n_agreed - n_positive
    seen = np.sum([positive1 != positive2, positive1 & positive2, ~positive1 & ~positive2], axis=1)
    counts = np.array([drawn, seen])
    assert stats.chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > 1e-3
    return map(np.vstack, zip(*rows, strict=True))
