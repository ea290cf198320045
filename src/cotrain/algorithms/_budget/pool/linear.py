"""The linear part of the model that predicts.

    text, embeddings, several views:   soft co-EM, which learns from the unlabeled rows too
    one view of a table's columns:     a logistic regression that leans towards the rare classes
    such a view beside others:         a blend of the two, by how much that view tells

Co-EM takes classes to be clusters. Those of a table seldom are, and there it loses accuracy.
"""

import math
from itertools import compress

import numpy as np
from numpy.random import Generator

from cotrain._data.labels import MISSING
from cotrain._data.rows import Rows, take, take_columns
from cotrain._data.types import Floats, Integers
from cotrain.algorithms._budget.classifier import LinearClassifier
from cotrain.algorithms._budget.co_em import co_em
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.views import sample
from cotrain.algorithms._budget.regression import Regression
from cotrain.algorithms._budget.rows import RowScaling, commonest_columns, spans

_FEW_UNLABELED = 2048
#: Columns times classes. A fit holds about eight such arrays at once.
_MOST_WEIGHTS = 2**24
_MOST_UNLABELED, _MOST_GUESSES, _MOST_VALUES = 16384, 2**20, 2**23
_COST_A_CLASS, _MOST_COST, _BIAS, _EPOCHS = 4.5, 30.0, 1.2, 30
_CO_EM_SHARPNESS = 2.0  # its scores are about so many times those of a plain regression
_PLAIN_SHARE = 0.7
_FOLDS, _MOST_COMPARED = 4, 512
#: The share of a class's log frequency that is taken off its score, and the number of labels at
#: which half of that is. With fewer, the rows at the boundary are mostly not of the rare class.
_RARITY, _RARITY_LABELS = 0.22, 50


class LinearFitter:
    """Fits to a class or `MISSING` for each row of the pool, and to the hints and examples."""

    def __init__(self, task: Task, labels: Integers) -> None:
        self._task, self._labels, self._rng = task, labels, task.random("fit")
        n_classes = len(task.classes)
        size = min(_MOST_UNLABELED, _MOST_GUESSES // n_classes, _MOST_VALUES // task.values_a_row)
        others = sample(np.flatnonzero(labels == MISSING), max(_FEW_UNLABELED, size), self._rng)
        unlabeled = task.standardised(others)
        #: The columns that it reads in each view, if there are too many for so many classes.
        self.kept = self._columns_to_keep(unlabeled)
        self._unlabeled = narrowed(unlabeled, self.kept)
        self._few = task.random("check").permutation(len(others))[:_FEW_UNLABELED]
        #: The open rows from which `fit_without` learns, in random order.
        self.few_open_rows = others[self._few]

    def fit(self) -> tuple[LinearClassifier, Floats]:
        """Return the model, and the factor by which it has raised the chance of each class."""
        model, class_weights = self._fit(None, self._unlabeled, self._rng)
        for regression in model.regressions:
            regression.duals = np.empty((0, model.n_classes))  # only a fit that goes on needs them
        return model, class_weights

    def fit_without(self, rows: Integers) -> LinearClassifier:
        """Fit quickly without these rows, labelled or open. It predicts only from all views."""
        others = np.sort(self._few[~np.isin(self.few_open_rows, rows)])
        views = [take(each, others) for each in self._unlabeled]
        return self._fit(rows, views, self._task.random("check", int(rows[:1].sum())))[0]

    def _fit(
        self, without: Integers | None, unlabeled: list[Rows], rng: Generator
    ) -> tuple[LinearClassifier, Floats]:
        task, n_classes = self._task, len(self._task.classes)
        rows, labels = task.labelled(self._labels, without)
        views = narrowed(task.standardised(rows), self.kept)
        if task.is_table:
            model = _regression(views, [task.scales[0].slack], labels, n_classes, rng)
            return model, _favour_rare_classes(model, labels, unlabeled)
        others, each_view = unlabeled if len(unlabeled[0]) else None, without is None
        model = co_em(views, labels, others, n_classes, rng, each_view=each_view)
        if any(is_tabular := [scale.is_tabular for scale in task.scales]):
            _mix_in_regression(model, is_tabular, views, labels, rng)
        elif task.blends and all(scale.is_sparse for scale in task.scales):
            # On words, co-EM is as sure of its wrong guesses as of its right ones. A fit that
            # knows only the labels tells some of them apart, the more so among many classes.
            plain = co_em(views, labels, None, n_classes, rng, each_view=each_view)
            for regression, other in zip(model.regressions, plain.regressions, strict=True):
                regression.weights += _PLAIN_SHARE * math.log(n_classes) * other.weights
        return model, np.ones(n_classes)

    def _columns_to_keep(self, unlabeled: list[Rows]) -> list[Integers | None] | None:
        task = self._task
        if sum(task.widths) * len(task.classes) <= _MOST_WEIGHTS:
            return None
        labelled = task.standardised(task.labelled(self._labels)[0])
        most = _MOST_WEIGHTS // len(task.classes) // len(task.widths)
        return [
            commonest_columns(pieces, most) if scale.width > most else None
            for scale, *pieces in zip(task.scales, labelled, unlabeled, strict=True)
        ]


def narrowed(views: list[Rows], kept: list[Integers | None] | None) -> list[Rows]:
    """Keep these columns of each view. None stands for all."""
    return [
        rows if columns is None else take_columns(rows, columns)
        for rows, columns in zip(views, kept or [None] * len(views), strict=True)
    ]


def _regression(
    views: list[Rows], slacks: list[float], labels: Integers, n_classes: int, rng: Generator
) -> LinearClassifier:
    """Fit to all views together, and to none alone."""
    scaling = RowScaling([rows.shape[1] for rows in views], slacks, _BIAS)
    regression = Regression(scaling.widths, n_classes)
    regression.cost = min(_COST_A_CLASS * (n_classes - 1), _MOST_COST)
    passes = rng.permuted(np.tile(np.arange(len(labels)), (_EPOCHS, 1)), axis=1)
    regression.step(scaling.apply(views), labels, passes.ravel())
    return LinearClassifier(scaling, [regression])


def _tabular_share(
    is_tabular: list[bool], views: list[Rows], labels: Integers, n_classes: int, rng: Generator
) -> float:
    """Rise from 0 to 1 as the tabular views beat the others in cross-validation."""
    if all(is_tabular) or len(labels) < _FOLDS:
        return 0.5
    folds = rng.permutation(min(len(labels), _MOST_COMPARED)) % _FOLDS
    picks, leads = sample(np.arange(len(labels)), len(folds), rng), np.zeros(len(labels))
    for kind, sign in (True, 1), (False, -1):
        own = [rows for rows, each in zip(views, is_tabular, strict=True) if each == kind]
        for fold in range(_FOLDS):
            kept, held_out = picks[folds != fold], picks[folds == fold]
            known, unknown = ([take(rows, some) for rows in own] for some in (kept, held_out))
            model = _regression(known, [0.0] * len(own), labels[kept], n_classes, rng)
            leads[held_out] += sign * (model.scores(unknown).argmax(axis=1) == labels[held_out])
    lead = leads.sum() / math.sqrt(np.count_nonzero(leads) + 1)  # in standard deviations
    # A tie goes mostly to co-EM, which gets more out of a text than these plain fits show.
    return 1 / (1 + math.exp(1 - 2 * lead))


def _mix_in_regression(
    model: LinearClassifier,
    is_tabular: list[bool],
    views: list[Rows],
    labels: Integers,
    rng: Generator,
) -> None:
    """Blend into the model for all views a plain regression on the tabular ones."""
    share = _tabular_share(is_tabular, views, labels, model.n_classes, rng)
    own, slacks = (
        list(compress(views, is_tabular)),
        list(compress(model.scaling.slacks, is_tabular)),
    )
    plain, joint = _regression(own, slacks, labels, model.n_classes, rng), model.regressions[-1]
    joint.weights *= 1 - share
    places = compress(spans(model.scaling.widths), is_tabular)
    for place, span in zip(places, spans(plain.scaling.widths), strict=True):
        weights = plain.regressions[0].weights[span]
        weights[-1] *= _BIAS / model.scaling.bias
        joint.weights[place] += share * _CO_EM_SHARPNESS * weights


def _favour_rare_classes(
    model: LinearClassifier, labels: Integers, unlabeled: list[Rows]
) -> Floats:
    """Move each boundary a little way towards the commoner class. Return the classes' factors.

    Near a boundary either class is as likely, so this costs almost no accuracy, while a rare class
    gains much of its recall there. The frequencies are the model's own estimate over the pool,
    since the chosen rows are no fair sample.
    """
    counts = model.probabilities(unlabeled).sum(axis=0)
    counts += np.bincount(labels, minlength=model.n_classes)
    share = _RARITY * len(labels) / (len(labels) + _RARITY_LABELS)
    model.regressions[-1].weights[-1] -= share * np.log(counts + 1) / _BIAS
    return np.asarray((counts + 1) ** -share)
