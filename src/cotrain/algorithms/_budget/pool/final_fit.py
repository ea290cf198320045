"""The model that predicts, fitted afresh from the labels.

1. fit a linear model                                                   (linear.py)
2. fit it again without each fifth of the labels, and score that fifth
3. on a table's columns, grow trees, each without a fifth of the labels (trees.py)
4. weigh the two by those held-out scores, which also calibrates them   (calibration.py)
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cotrain._data.rows import Rows
from cotrain._data.types import Floats, Integers, Label
from cotrain._data.views import window_length
from cotrain.algorithms._budget.classifier import LinearClassifier
from cotrain.algorithms._budget.pool import trees
from cotrain.algorithms._budget.pool.calibration import Prior, weigh
from cotrain.algorithms._budget.pool.estimator import FittedEstimator
from cotrain.algorithms._budget.pool.linear import LinearFitter, narrowed
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.views import ViewScale, fill_gaps
from cotrain.storage import stored

_SCORES_AT_ONCE = 2**20
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000
_N_TREES, _FEWEST_FOR_TREES = 120, 20
_LEAST_SCORE = -10.0  # an estimator that rules a class out may still be wrong

# Co-EM is about twice too sure of itself, and a plain regression about right. Where trees take
# part, each model gives way to the other. Trees with less than a little weight are dropped.
_CO_EM, _PLAIN = Prior(0.5, 0.3, 0.02), Prior(1.0, 0.4, 0.02)
_BESIDE_TREES, _TREES, _LITTLE = Prior(0.5, 0.5, 0.02), Prior(0.7, 0.85, 0.0), 0.05


@stored("PoolTrees", annotated=True)
@dataclass(frozen=True)
class Trees:
    """A forest, and the columns that it reads in each view."""

    forest: trees.Forest
    columns: list[Integers]
    class_weights: Floats

    def scores(self, views: Sequence[Rows]) -> Floats:
        votes = self.forest.votes(trees.as_points(views, self.columns), len(self.class_weights))
        return trees.as_scores(votes * self.class_weights)


@stored("PoolFit", annotated=True)
@dataclass(frozen=True)
class Fit:
    """A fitted model, and how it takes each view."""

    scales: list[ViewScale]
    model: LinearClassifier | FittedEstimator
    kept: list[Integers | None] | None = None  # the columns that a linear model reads, if not all
    sharpness: float = 1.0  # the weight of `model`
    trees: Trees | None = None
    tree_weight: float = 0.0

    def scores(self, views: Sequence[Rows | None]) -> Floats:
        """Score checked rows for each class: log probabilities, but for a constant in each row."""
        n_rows = next(len(rows) for rows in views if rows is not None)
        scores, start = np.empty((n_rows, self.model.n_classes)), 0
        for chunk in self.scores_in_chunks(views):
            scores[start : start + len(chunk)] = chunk
            start += len(chunk)
        return scores

    def scores_in_chunks(self, views: Sequence[Rows | None]) -> Iterator[Floats]:
        """Do as `scores`, in little memory however many the rows and the classes are."""
        filled, is_given = fill_gaps(views, self.scales), [rows is not None for rows in views]
        length = min(window_length(*filled), _SCORES_AT_ONCE // self.model.n_classes)
        for start in range(0, len(filled[0]), length):
            yield self._scores([rows[start : start + length] for rows in filled], is_given)

    def _scores(self, views: list[Rows], is_given: list[bool]) -> Floats:
        if isinstance(self.model, FittedEstimator):
            return self.model.scores(views)
        views = list(map(ViewScale.standardise, self.scales, views))
        own: list[Rows | None] = [*narrowed(views, self.kept)]
        if sum(is_given) == 1:  # each view alone has a regression of its own
            own = [rows if given else None for rows, given in zip(own, is_given, strict=True)]
        scores = self.model.scores(own)
        if self.trees is None:
            return self.sharpness * scores
        needed = zip(is_given, self.trees.columns, strict=True)
        if any(len(columns) and not given for given, columns in needed):
            return max(self.sharpness, _CO_EM.mean) * scores
        return self.sharpness * scores + self.tree_weight * self.trees.scores(views)


class CheckedFit(NamedTuple):
    """A fit, and the scores of some labelled rows under fits that did not see them."""

    fit: Fit
    rows: Integers
    labels: Integers
    scores: Floats
    sharpness: float  # that calibrates the model, which for an estimator is not in the fit


@dataclass(frozen=True)
class Refit:
    """What a review needs of a task."""

    task: Task

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.task.classes

    @property
    def extent(self) -> tuple[int, int]:
        return self.task.extent

    def log_probabilities(self, labels: Integers) -> Iterator[Floats]:
        """Fit to a class or `MISSING` for each row of the pool, and score its rows in chunks."""
        for scores in quick_fit(self.task, labels).scores_in_chunks(self.task.views):
            yield scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


def quick_fit(task: Task, labels: Integers) -> Fit:
    """Return a fit that predicts as `checked_fit` does, but may not be calibrated."""
    rows, answers = _labelled(task, labels)
    if task.estimator is not None and np.ptp(answers):
        n_classes = len(task.classes)
        fitted = FittedEstimator(task.estimator, task.rows(rows), answers, n_classes, task.seed)
        return Fit(task.scales, fitted)
    if _has_trees(task, labels):
        return checked_fit(task, labels).fit
    fitter = LinearFitter(task, labels)
    return Fit(task.scales, fitter.fit()[0], fitter.kept)


def checked_fit(task: Task, labels: Integers, n_checked: int = _ENOUGH_HELD_OUT) -> CheckedFit:
    """Fit to a class or `MISSING` for each row of the pool, and to the hints and examples.

    With many labels, it leaves out only enough fifths to score ``n_checked`` of them.
    """
    _labelled(task, labels)
    rows, answers = task.labelled(labels, hints=False)
    fitter = LinearFitter(task, labels)
    folds = _folds(task, len(rows), n_checked)
    checked = np.concatenate([np.empty(0, np.int64), *folds])
    held_out = (_held_out_scores(task, labels, fitter, rows[fold]) for fold in folds)
    scores, truth = np.vstack([np.empty((0, len(task.classes))), *held_out]), answers[checked]

    if task.estimator is not None and np.ptp(_labelled(task, labels)[1]):
        (sharpness,) = weigh([scores], truth, [_PLAIN])
        fit = quick_fit(task, labels)
        return CheckedFit(fit, rows[checked], truth, sharpness * scores, sharpness)
    model, class_weights = fitter.fit()
    if _has_trees(task, labels):
        forest, tree_scores = _grow_forest(task, rows, answers, class_weights)
        sharpness, weight = weigh([scores, tree_scores[checked]], truth, [_BESIDE_TREES, _TREES])
        if weight >= _LITTLE:
            fit = Fit(task.scales, model, fitter.kept, sharpness, forest, weight)
            scores = sharpness * scores + weight * tree_scores[checked]
            return CheckedFit(fit, rows[checked], truth, scores, sharpness)
    (sharpness,) = weigh([scores], truth, [_PLAIN if task.is_table else _CO_EM])
    fit = Fit(task.scales, model, fitter.kept, sharpness)
    return CheckedFit(fit, rows[checked], truth, sharpness * scores, sharpness)


def unseen_scores(task: Task, labels: Integers, checked: CheckedFit) -> Floats:
    """Score a sample of the open rows as if they were new. Co-EM is surer of rows that it saw."""
    fit, fitter = checked.fit, LinearFitter(task, labels)
    rows = fitter.few_open_rows[::_FOLDS]
    if isinstance(fit.model, FittedEstimator):
        return np.asarray(checked.sharpness * fit.scores(task.rows(rows)).clip(min=_LEAST_SCORE))
    return replace(fit, model=fitter.fit_without(rows)).scores(task.rows(rows))


def _labelled(task: Task, labels: Integers) -> tuple[Integers, Integers]:
    rows, answers = task.labelled(labels)
    if not len(rows):
        raise RuntimeError("there is nothing to predict from yet: tell the model a label first")
    return rows, answers


def _has_trees(task: Task, labels: Integers) -> bool:
    _, answers = task.labelled(labels, hints=False)
    return task.has_trees and len(answers) >= _FEWEST_FOR_TREES and bool(np.ptp(answers))


def _folds(task: Task, n_labels: int, n_checked: int) -> list[Integers]:
    if n_labels < 2:
        return []
    order = task.random("check").permutation(n_labels)
    n_folds = min(_FOLDS, n_labels, math.ceil(n_checked * _FOLDS / n_labels))
    return [np.sort(order[fold::_FOLDS]) for fold in range(n_folds)]


def _held_out_scores(task: Task, labels: Integers, fitter: LinearFitter, rows: Integers) -> Floats:
    others, answers = task.labelled(labels, without=rows)
    if task.estimator is None or not np.ptp(answers):
        return Fit(task.scales, fitter.fit_without(rows), fitter.kept).scores(task.rows(rows))
    n_classes = len(task.classes)
    fitted = FittedEstimator(task.estimator, task.rows(others), answers, n_classes, task.seed)
    return Fit(task.scales, fitted).scores(task.rows(rows)).clip(min=_LEAST_SCORE)


def _grow_forest(
    task: Task, rows: Integers, labels: Integers, class_weights: Floats
) -> tuple[Trees, Floats]:
    """Return the trees, and each row's scores under those that did not see it."""
    views, n_classes = task.standardised(rows), len(task.classes)
    columns = trees.useful_columns(views, [scale.suits_trees for scale in task.scales])
    points, grown = trees.as_points(views, columns), []
    votes = np.full((len(rows), n_classes), 1e-9)
    for number in range(_N_TREES):
        tree, unseen = trees.grow(points, labels, number, task.seed)
        votes[unseen] += trees.Forest.of([tree]).votes(points[unseen], n_classes)
        grown.append(tree)
    forest = Trees(trees.Forest.of(grown), columns, class_weights)
    return forest, trees.as_scores(votes * class_weights)
