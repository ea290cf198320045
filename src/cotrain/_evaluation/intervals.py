"""Exact intervals for rates."""


def binomial_interval(count: int, n_trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """Return the two-sided Clopper-Pearson interval for a rate."""
    from scipy.stats import binomtest

    lower, upper = binomtest(count, n_trials).proportion_ci(confidence) if n_trials else (0, 1)
    return float(lower), float(upper)
