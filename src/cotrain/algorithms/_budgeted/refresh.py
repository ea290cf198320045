"""Soft co-EM: how the unlabeled rows improve the model.

Each view guesses the classes of all rows, and the other view turns those guesses into one feature
per class. Guesses only propose features; the real labels decide their weights. Nothing here calls
BLAS, whose sums differ from one processor to the next.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from cotrain._rows import Csr, stack
from cotrain._types import Floats, Integers
from cotrain.algorithms._budgeted.features import BIAS
from cotrain.algorithms._budgeted.regression import Regression
from cotrain.kernels import _dispatch

_SHARPNESS = 2.5  # scores are multiplied by this before they become guesses
_OWN_SAY = 0.2  # a view's share in the guesses that it learns from
_LENGTH = 0.7  # the typical length of a row's proposed features
_TRUST = 1.4  # the score that a deviation of a proposed feature earns before any label is seen
_SKEW_SHIFT = 0.15
_EXTRA_BIAS = 0.4  # a second constant feature, for the regression on both views


class Proposal(NamedTuple):
    """Linear features of a view, one per class."""

    directions: Floats  # a row per column of the view
    values: Floats  # a row per labelled row


class _View:
    """One view of all rows, the labelled ones first. Its last column is the constant feature."""

    def __init__(self, matrix: Any, n_labelled: int) -> None:
        self.matrix, self.transposed, self.labelled = matrix, matrix.T, matrix[:n_labelled]
        n_rows, width = matrix.shape
        mean = np.bincount(matrix.indices, matrix.data, width) / n_rows
        variance = np.bincount(matrix.indices, matrix.data**2, width) / n_rows - mean**2
        # Shrunk towards the mean variance, or a word seen once would count for everything.
        self.precision = 1 / (variance + variance.mean() + 1e-12)

    def propose(self, guesses: Floats, seen: Floats) -> Proposal:
        """Point a feature at the centroid of each class that has been seen."""
        n_rows, n_classes = guesses.shape
        centroids = self.transposed @ (guesses - guesses.mean(axis=0)) / n_rows
        directions = self.precision[:, np.newaxis] * centroids
        values = self.matrix @ directions
        mean, deviation = values.mean(axis=0), values.std(axis=0)
        scale = seen * (deviation > 1e-8) / np.maximum(deviation, 1e-8)
        values = (values - mean) * scale
        # A rare class shows as a long tail, and its boundary lies some way out along that tail.
        skew = (values * values * values).mean(axis=0)
        shift = seen * np.clip(_SKEW_SHIFT * (skew - skew.mean()), -1, 1)
        directions *= scale
        directions[-1] -= (mean * scale + shift) / BIAS
        size = _LENGTH / math.sqrt(n_classes)
        return Proposal(size * directions, size * (values[: self.labelled.shape[0]] - shift))


def refresh(
    labelled: Csr,
    labels: Integers,
    unlabeled: list[Csr],
    shape: tuple[int, int, int],
    n_rounds: int,
    rng: np.random.Generator,
) -> list[Regression]:
    """Fit new regressions for view 1, for view 2 and for both.

    ``shape`` holds the number of columns of each view, constant included, and of classes.
    """
    width1, width2, n_classes = shape
    matrix, used = _drop_empty_columns(cast(Csr, stack([labelled, *unlabeled])))
    split = int(used.searchsorted(width1))
    views = [_View(part, len(labels)) for part in (matrix[:, :split], matrix[:, split:])]
    truth = np.eye(n_classes)[labels]
    seen = truth.max(axis=0)

    proposals = [Proposal(np.zeros((v.matrix.shape[1], 0)), truth[:, :0]) for v in views]
    for round in range(n_rounds + 1):
        fits = [
            _fit(view.labelled, labels, n_classes, proposal, rng)
            for view, proposal in zip(views, proposals, strict=True)
        ]
        if round == n_rounds:
            break
        scores = [view.matrix @ fit.weights for view, fit in zip(views, fits, strict=True)]
        for own, view in enumerate(views):
            guesses = _SHARPNESS * (_OWN_SAY * scores[own] + (1 - _OWN_SAY) * scores[1 - own])
            _dispatch.build.softmax.to_probabilities(guesses)
            guesses[: len(labels)] = truth
            proposals[own] = view.propose(guesses, seen)
    joint = _fit(matrix[: len(labels)], labels, n_classes, _merge(*proposals), rng)

    return [
        _widen(fits[0], used[:split], 0, width1),
        _widen(fits[1], used[split:], width1, width2),
        _widen(joint, used, 0, width1 + width2),
    ]


def _fit(
    rows: Any, labels: Integers, n_classes: int, proposal: Proposal, rng: np.random.Generator
) -> Regression:
    """Fit on the columns and the proposed features, then fold the features into the columns."""
    from scipy import sparse

    width, n_proposed = proposal.directions.shape
    extended = sparse.hstack([rows, sparse.csr_matrix(proposal.values)], format="csr")
    start = np.zeros((width + n_proposed, n_classes))
    if n_proposed >= n_classes:
        np.fill_diagonal(start[width:], _TRUST * math.sqrt(n_classes) / _LENGTH)
    fit = Regression(start)
    fit.fit(Csr(extended.data, extended.indices, extended.indptr, len(start)), labels, rng)
    folded = sparse.csr_matrix(proposal.directions) @ fit.weights[width:]
    fit.weights = fit.weights[:width] + folded
    return fit


def _merge(first: Proposal, second: Proposal) -> Proposal:
    """Add up the features of two views, and append a constant one."""
    directions = np.vstack([first.directions, second.directions]) / math.sqrt(2)
    values = (first.values + second.values) / math.sqrt(2)
    constant = np.zeros(len(directions))
    constant[-1] = _EXTRA_BIAS / BIAS
    return Proposal(
        np.column_stack([directions, constant]),
        np.column_stack([values, np.full(len(values), _EXTRA_BIAS)]),
    )


def _drop_empty_columns(rows: Csr) -> tuple[Any, Integers]:
    """Hashed features have millions of columns, of which a sample uses few."""
    rows = rows.compact()
    occupied = np.zeros(rows.n_features, bool)
    occupied[rows.indices] = True
    (used,) = occupied.nonzero()
    places = np.empty(rows.n_features, np.int32)
    places[used] = np.arange(len(used))
    return Csr(rows.data, places[rows.indices], rows.indptr, len(used)).to_scipy(), used


def _widen(fit: Regression, columns: Integers, first_column: int, width: int) -> Regression:
    weights = np.zeros((width, fit.weights.shape[1]))
    weights[columns - first_column] = fit.weights
    fit.weights, fit.first_column = weights, first_column
    return fit
