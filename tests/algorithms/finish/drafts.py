"""Drafts for tests and benchmarks of reviews. The truth is 0 in every row, so 1 is an error."""

import numpy as np

from cotrain import Review


def typical(n_rows, seed=0):
    """Return drafts of which about 5% are wrong, and confidences that tell which."""
    rng = np.random.default_rng(seed)
    confidence = rng.beta(5, 0.3, n_rows)
    return (rng.random(n_rows) > confidence).astype(int), confidence


def one_too_many_on_the_surest_rows(n_rows, max_wrong):
    return (np.arange(n_rows) >= n_rows - max_wrong - 1).astype(int), np.linspace(0, 1, n_rows)


def spread_evenly(n_rows, max_wrong):
    draft = np.zeros(n_rows, int)
    draft[np.linspace(0, n_rows - 1, 2 * max_wrong + 2).astype(int)] = 1
    return draft, np.linspace(0, 1, n_rows)


def reversed_confidences(n_rows, max_wrong):
    _, confidence = typical(n_rows)
    odds = np.random.default_rng(1).random(n_rows) / (1.001 - confidence)
    return (odds <= np.sort(odds)[3 * max_wrong + 2]).astype(int), 1 - confidence


TRAPS = one_too_many_on_the_surest_rows, spread_evenly, reversed_confidences


def broken_share(draft, confidence, epsilon, delta, n_seeds, oracle=lambda question: 0):
    """Return the share of reviews that certify a table with too many wrong labels."""
    n_broken = 0
    for seed in range(n_seeds):
        review = Review(draft, confidence, epsilon, delta, seed)
        result = review.run(oracle)
        assert result.done
        n_broken += np.count_nonzero(review.labels == 1) > result.max_wrong
    return n_broken / n_seeds


def allowance(delta, n_seeds):
    """Delta, and three standard errors."""
    return delta + 3 * np.sqrt(delta * (1 - delta) / n_seeds)


def broken_share_of_restarts(n_rows, epsilon, delta, n_seeds):
    """The same for a person who restarts whenever a check shows a wrong draft."""
    n_broken = 0
    for seed in range(n_seeds):
        draft, confidence = spread_evenly(n_rows, int(epsilon * n_rows))
        review = Review(draft, confidence, epsilon, delta, seed)
        while question := review.scan():
            review.tell(question.id, 0)
            if draft[question.id] and not review.result.done:
                review.restart()
        n_broken += np.count_nonzero(review.labels == 1) > review.result.max_wrong
    return n_broken / n_seeds


def missed_share(n_rows, n_plain, n_hidden, recall, delta, n_seeds):
    """Return the share of reviews that claim a recall falsely, if some members come last."""
    truth = np.zeros(n_rows, int)
    truth[:n_plain] = truth[-n_hidden:] = 1
    n_broken, confidence = 0, np.linspace(0, 1, n_rows)
    for seed in range(n_seeds):
        review = Review([0] * n_rows, confidence, delta=delta, seed=seed, find=1, recall=recall)
        assert review.run(truth).done
        n_broken += np.count_nonzero(review.labels == 1) < recall * truth.sum()
    return n_broken / n_seeds
