"""The final fit, by soft co-EM: how the unlabeled rows improve a model.

    1. weigh the views: one that loses to another in cross-validation counts for less
    2. in each round:
         a. fit each view to the labels, with its centroid features, and score all rows
         b. for each view, guess all classes, mostly from the other views' scores
         c. turn those guesses into the view's new centroid features, one for each class
    3. fit each view alone, and all together, with the last features
    4. fold the features into the columns, so that every model is linear in the rows

Guesses only propose features. The real labels decide their weights.
"""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from cotrain._data.rows import Rows, take
from cotrain._data.types import Booleans, Floats, Integers
from cotrain.algorithms._budget import products
from cotrain.algorithms._budget.centroids import LENGTH, CentroidFeatures, ViewSample
from cotrain.algorithms._budget.classifier import LinearClassifier, view_groups
from cotrain.algorithms._budget.regression import ExtraFeatures, Regression, check_size
from cotrain.algorithms._budget.rows import RowScaling, ScaledRows, drop_empty_columns, spans

FULL_ROUNDS = 8
#: Beyond so many classes the fit takes half the rounds and half the epochs. Its time grows with
#: the square of the classes, and with that many the other half gained no accuracy.
MANY_CLASSES = 32

_SHARPNESS = 2.5  # scores are multiplied by this before they become guesses
_OWN_SHARE = 0.2  # a view's share in the guesses that it learns from
_TRUST = 1.4  # the score that a deviation of a centroid feature earns before any label is seen
_EXTRA_BIAS = 0.4  # a second constant feature, for the regression on all views
_FOLDS = 4
_QUICK_EPOCHS, _FULL_EPOCHS = 4, 12


def co_em(
    labelled: Sequence[Rows],
    labels: Integers,
    unlabeled: Sequence[Rows] | None,
    n_classes: int,
    rng: np.random.Generator,
    n_rounds: int = FULL_ROUNDS,
    scaling: RowScaling | None = None,
    *,
    each_view: bool = True,
) -> LinearClassifier:
    """Fit a classifier to one view or more, of finite rows. Dense ones are read where they lie.

    With no unlabeled rows, no rounds or labels of one class, it is a plain logistic regression.
    Without ``each_view`` it can only predict from all views together.
    """
    scaling = scaling or RowScaling.for_widths([rows.shape[1] for rows in labelled])
    check_size(scaling.widths, n_classes)
    fitter = _LabelFitter(labels, n_classes, rng)
    views = scaling.apply(labelled)
    view_weights, features = [1.0] * len(views), list[CentroidFeatures]()
    if unlabeled is not None and n_rounds and len(fitter.seen) > 1:
        view_weights = _weigh_views(views, fitter)
        samples = list(map(ViewSample, views, scaling.apply(unlabeled)))
        for _ in range(min(n_rounds, FULL_ROUNDS // 2) if n_classes > MANY_CLASSES else n_rounds):
            features = _one_round(samples, features, view_weights, fitter)

    alone = view_groups(len(views))[:-1] if each_view else []
    fits = [_fit_and_fold(views[one], features[one], [1.0], 0.0, fitter) for one in alone]
    shares = [weight / math.hypot(*view_weights) for weight in view_weights]
    fits.append(_fit_and_fold(views, features, shares, _EXTRA_BIAS, fitter))
    return LinearClassifier(scaling, fits)


class _LabelFitter:
    """Fits regressions to the labels."""

    def __init__(self, labels: Integers, n_classes: int, rng: np.random.Generator) -> None:
        self.labels, self.n_classes, self.rng = labels, n_classes, rng
        self.seen = np.unique(labels)  # only these classes get centroid features

    def fit(
        self,
        views: Sequence[ScaledRows],
        n_epochs: int,
        extra: ExtraFeatures | None = None,
        rows: Integers | None = None,
    ) -> Regression:
        """Pass a few times over these labelled rows, or all."""
        if self.n_classes > MANY_CLASSES:
            n_epochs //= 2
        passes = np.tile(np.arange(len(self.labels)) if rows is None else rows, (n_epochs, 1))
        fit = Regression([view.rows.shape[1] for view in views], self.n_classes)
        fit.step(views, self.labels, self.rng.permuted(passes, axis=1).ravel(), extra)
        return fit

    def trusting(self, values: Floats) -> ExtraFeatures:
        """Start each centroid feature off in favour of its own class. The penalty pulls there."""
        weights = np.zeros((values.shape[1], self.n_classes), np.float32)
        if len(weights) >= len(self.seen) > 1:
            trust = _TRUST * math.sqrt(self.n_classes) / LENGTH
            weights[np.arange(len(self.seen)), self.seen] = trust
        return ExtraFeatures(values[: len(self.labels)].astype(np.float32), weights)

    def is_right(self, view: ScaledRows) -> Booleans:
        """Mark the labels that the view predicts from the other labels."""
        (view,), _ = drop_empty_columns([view])
        folds = self.rng.permutation(len(self.labels)) % _FOLDS
        predicted = np.empty_like(self.labels)
        for fold in range(_FOLDS):
            fit = self.fit([view], _QUICK_EPOCHS, rows=np.flatnonzero(folds != fold))
            held_out = np.flatnonzero(folds == fold)
            scores = np.zeros((len(held_out), self.n_classes))
            products.add_scores(view._replace(rows=take(view.rows, held_out)), fit.weights, scores)
            predicted[held_out] = scores.argmax(axis=1)
        return cast(Booleans, predicted == self.labels)


def _weigh_views(views: Sequence[ScaledRows], fitter: _LabelFitter) -> list[float]:
    """Lower the weight of a view that loses to another more often than chance would explain."""
    if len(views) == 1:
        return [1.0]

    def against(own: Booleans, other: Booleans) -> float:
        wins, losses = int((own > other).sum()), int((other > own).sum())
        return min(1.0, (wins + math.sqrt(wins + losses + 1)) / (losses + 1)) ** 2

    right = list(map(fitter.is_right, views))
    return [min(against(own, other) for other in right) for own in right]


def _one_round(
    samples: Sequence[ViewSample],
    features: Sequence[CentroidFeatures],
    view_weights: Sequence[float],
    fitter: _LabelFitter,
) -> list[CentroidFeatures]:
    """Return each view's new features. The values of the old ones are overwritten."""
    n_views, labels, seen = len(samples), fitter.labels, fitter.seen
    extras = [fitter.trusting(features[v].values) if features else None for v in range(n_views)]
    fits = [
        fitter.fit(sample.pieces[:1], _QUICK_EPOCHS, extra)
        for sample, extra in zip(samples, extras, strict=True)
    ]

    # Row v of `shares` mixes the scores of all views into the guesses that view v learns from.
    shares = np.where(np.eye(n_views), _OWN_SHARE, (1 - _OWN_SHARE) / max(1, n_views - 1))
    shares *= view_weights
    shares *= _SHARPNESS / shares.sum(axis=1, keepdims=True)
    # Block by block, the guesses take the place of the old features' values.
    unlabeled = [sample.pieces[1] for sample in samples]
    shape = len(labels) + len(unlabeled[0].rows), len(seen)
    guesses = [each.values for each in features] or [np.empty(shape) for _ in samples]
    for span in products.blocks(len(unlabeled[0].rows), fitter.n_classes):
        blocks = [own[len(labels) :][span] for own in guesses]
        scores = np.zeros((n_views, len(blocks[0]), fitter.n_classes))
        for view, extra in enumerate(extras):
            if extra:
                scores[view] = products.product(blocks[view].astype(np.float32), extra.weights)
            products.add_scores(unlabeled[view].part(span), fits[view].weights, scores[view])
        for block, own_shares in zip(blocks, shares.tolist(), strict=True):
            chances = products.to_probabilities(_mix(list(scores), own_shares))
            chances.take(seen, axis=1, out=block, mode="clip")
    for own in guesses:
        own[: len(labels)] = labels[:, np.newaxis] == seen

    return [
        sample.centroid_features(own, fitter.n_classes)
        for sample, own in zip(samples, guesses, strict=True)
    ]


def _fit_and_fold(
    views: Sequence[ScaledRows],
    features: Sequence[CentroidFeatures],
    shares: Sequence[float],
    constant: float,
    fitter: _LabelFitter,
) -> Regression:
    """Fit on the columns, a mix of the views' centroid features, and one more constant."""
    n_labels = len(fitter.labels)
    values = np.full((n_labels, 1), constant)
    if features:
        values = np.hstack([_mix([each.values[:n_labels] for each in features], shares), values])
    fit = fitter.fit(views, _FULL_EPOCHS, extra := fitter.trusting(values))
    own_weights = [fit.weights[span] for span in spans([view.rows.shape[1] for view in views])]
    for each, share, own in zip(features, shares, own_weights, strict=False):
        weights = share * extra.weights[:-1]
        for span in products.blocks(len(each.columns), fitter.n_classes):
            directions = each.directions[span].astype(np.float32)
            own[each.columns[span]] += products.product(directions, weights)
    fit.weights[-1] += constant / views[-1].bias * extra.weights[-1]
    return fit


def _mix(matrices: Sequence[Floats], shares: Sequence[float]) -> Floats:
    total = shares[0] * matrices[0]
    for matrix, share in zip(matrices[1:], shares[1:], strict=True):
        total += share * matrix
    return total
