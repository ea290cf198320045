"""What the answers say about each other, by cross-validation."""

import numpy as np

from cotrain._data.labels import MISSING
from cotrain._data.rows import Csr
from cotrain._data.types import Floats, Integers
from cotrain.algorithms._budget.pool.final_fit import CheckedFit, unseen_scores
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.products import to_probabilities

_MOST_LEFT_OUT = 3000  # the time is cubic in it
_RIDGE, _CONSTANT, _LATER_VIEWS = 0.3, 0.1, 0.3


def suspects(task: Task, checked: CheckedFit) -> Integers:
    """Rank the answered rows, from the one whose answer the others contradict most."""
    (own,) = np.nonzero(checked.rows < task.n_rows)
    rows, labels, scores = checked.rows[own], checked.labels[own], checked.scores[own]
    if not task.is_table and 1 < len(rows) <= _MOST_LEFT_OUT:
        # Co-EM errs with confidence where classes are no clusters, and a plain fit does not.
        plain = _left_out(task, rows, labels)
        scores = (scores / (scores.std() or 1) + 2 * plain / (plain.std() or 1)) / 3
    given = to_probabilities(scores)[np.arange(len(rows)), labels]
    return rows[np.argsort(given, kind="stable")]


def estimate_accuracy(task: Task, labels: Integers, checked: CheckedFit) -> float:
    """Average over the pool the chance that a row would be right if the model had never seen it.

    The questions are the hardest rows, and the open ones are the easy rest, so neither alone is
    like new rows. An answered row counts as right or wrong, and an open one by its confidence.
    """
    is_own = checked.rows < task.n_rows
    is_right = (checked.scores.argmax(axis=1) == checked.labels)[is_own]
    confidence = to_probabilities(unseen_scores(task, labels, checked)).max(axis=1)
    n_answers = np.count_nonzero(labels != MISSING)
    parts = [(is_right, n_answers), (confidence, task.n_rows - n_answers)]
    means, sizes = zip(*((each.mean(), size) for each, size in parts if len(each)), strict=True)
    return float(np.average(means, weights=sizes))


def _left_out(task: Task, rows: Integers, answers: Integers) -> Floats:
    """Score each row by kernel ridge regression on all the others, which has a closed form."""
    kernel = _RIDGE * np.eye(len(rows)) + _CONSTANT
    for number, (scale, view) in enumerate(zip(task.scales, task.standardised(rows), strict=True)):
        if isinstance(view, Csr):
            matrix = view.to_scipy().astype(np.float64)
            products = (matrix @ matrix.T).toarray()
        else:
            products = view @ view.T
        lengths = np.sqrt(products.diagonal() + scale.slack).clip(min=1e-12)
        kernel += (_LATER_VIEWS if number else 1) * products / np.outer(lengths, lengths)
    inverse, targets = np.linalg.inv(kernel), np.eye(len(task.classes))[answers]
    scores: Floats = targets - inverse @ targets / inverse.diagonal()[:, None]
    return scores
