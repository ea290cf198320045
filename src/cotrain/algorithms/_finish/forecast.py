"""A guess at how many more answers a review will want. The guarantee does not rest on it."""

from bisect import bisect_left

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.types import Booleans, Floats
from cotrain.algorithms._finish.rule import StoppingRule, check_rate
from cotrain.protocol._pool import SKIPPED

_N_STRETCHES = 16
_PRIOR_ERRORS = 2.0  # the queue's own risks weigh as much as seeing this many errors
_LIKELY = 0.02  # smaller chances, summed over a large table, would swamp a rare class
_SHARPENING = 1.5  # the power to which refits are expected to raise the odds of a rare class


def remaining_answers(rule: StoppingRule) -> int:
    """Find the cheapest level to stop at, with each open row as wrong as it is expected to be."""
    if rule.settle():
        return 0
    queue = rule.queue
    order, position, answers = queue.order, max(queue.position, queue.n_first), rule.answers
    is_open, is_wrong = answers[order] == MISSING, queue.is_wrong(order, answers[order])
    chances, drafted = np.ones(len(order)), slice(queue.n_first, None)
    risks = queue.risks[order][drafted]
    if queue.sought is not None and queue.extent is not None:
        risks = risks**_SHARPENING / (risks**_SHARPENING + (1 - risks) ** _SHARPENING)
    chances[drafted] = _chances(risks, is_open[drafted], is_wrong[drafted])
    n_found = rule.n_found + chances[is_open & (chances > _LIKELY)].sum()
    allowance = rule.terms.max_wrong(len(answers), n_found) - rule.n_skipped
    if allowance < 0:
        return max(rule.n_open, 1)

    rate = check_rate(rule.level, allowance, rule.risk)
    is_check = rule.uniforms[order] <= rate
    n_skipped = np.count_nonzero(is_check & (answers[order] == SKIPPED))
    errors = np.where(is_open, chances, is_wrong)
    wrong_checks, wrong_others = _tails(errors * is_check) + n_skipped, _tails(errors * ~is_check)
    open_others = _tails(1.0 * (is_open & ~is_check))

    def queue_end(level: int, share: float) -> int:
        def stops(end: int) -> bool:
            return bool(wrong_checks[end] + share * wrong_others[end] <= level + 0.5)

        return bisect_left(range(len(order)), True, position, key=stops)

    level, end, n_spared = rule.level, len(order) + 1, allowance
    while end > position and (later := check_rate(level, allowance, rule.risk)) < 1:
        share = (later - rate) / (1 - rate)  # of the rows that are no checks yet
        end = queue_end(level, share)
        n_spared = max(n_spared, round((1 - share) * open_others[end]))
        level += 1 + (level - rule.level) // 10
    return max(rule.n_open - n_spared, int(is_open[: queue.n_first].sum()), 1)


def _chances(risks: Floats, is_open: Booleans, is_wrong: Booleans) -> Floats:
    """Scale the risks to the errors seen: first along the whole queue, then in each stretch."""
    stretch = (_N_STRETCHES * np.sqrt(np.arange(len(risks)) / max(1, len(risks)))).astype(np.int64)
    risks = np.clip(risks, 1e-3, 0.9)
    seen = np.bincount(stretch, is_wrong, _N_STRETCHES)
    expected = np.bincount(stretch, risks * ~is_open, _N_STRETCHES)
    overall = (seen.sum() + _PRIOR_ERRORS) / (expected.sum() + _PRIOR_ERRORS)
    local = (seen + _PRIOR_ERRORS) / (overall * expected + _PRIOR_ERRORS)
    chances: Floats = np.minimum(overall * local[stretch] * risks, 1)
    return chances


def _tails(values: Floats) -> Floats:
    """Sum the values from each position to the end, the position past the last included."""
    return np.append(values[::-1].cumsum()[::-1], 0.0)
