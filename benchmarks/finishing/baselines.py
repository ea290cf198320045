"""Other ways to the same guarantee. Each is given which drafts are wrong, the least sure first.

Both use the exact bound for sampling without replacement, which is tighter than a binomial one, and
neither asks about a row twice or goes on once few enough rows are open.
"""

import numpy as np
from scipy.stats import hypergeom


def pac_labelling(wrong, max_wrong, delta, n_sampled, rng):
    """Answer a random sample, and then every row below the confidence that it can vouch for.

    This is probably approximately correct labelling (Candès, Ilyas and Zrnic).
    """
    sampled, errors = _sample(wrong, n_sampled, rng)
    counts = np.arange(len(errors) + 1)
    chances = hypergeom.cdf(counts, len(wrong), min(max_wrong + 1, len(wrong)), sampled.sum())
    n_allowed = np.count_nonzero(chances <= delta) - 1
    if n_allowed < 0:
        return _cost(sampled, len(wrong), max_wrong)
    return _cost(sampled, errors[-n_allowed - 1] + 1 if n_allowed < len(errors) else 0, max_wrong)


def bound_then_least_sure(wrong, max_wrong, delta, n_sampled, rng):
    """Bound the errors from a random sample, and answer the least sure until enough are found."""
    sampled, errors = _sample(wrong, n_sampled, rng)
    totals = np.arange(len(wrong) + 1)
    most = np.count_nonzero(hypergeom.cdf(len(errors), len(wrong), totals, sampled.sum()) > delta)
    found = len(errors) + np.append(0, np.cumsum(wrong & ~sampled))
    return _cost(sampled, np.searchsorted(found, most - 1 - max_wrong), max_wrong)


def oracle(wrong, max_wrong):
    """Stop as soon as few enough errors are left. No one can know when, so it proves nothing."""
    errors = np.flatnonzero(wrong)
    return errors[-max_wrong - 1] + 1 if len(errors) > max_wrong else 0


def _sample(wrong, n_sampled, rng):
    sampled = rng.permutation(len(wrong)) < n_sampled
    return sampled, np.flatnonzero(sampled & wrong)


def _cost(sampled, n_least_sure, max_wrong):
    n_answers = n_least_sure + np.count_nonzero(sampled[n_least_sure:])
    return max(0, min(n_answers, len(sampled) - max_wrong))
