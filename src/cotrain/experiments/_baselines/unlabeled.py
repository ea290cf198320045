"""The baselines that learn halfspaces from unlabeled rows, and need a label only for the sign.

    start        spectral: the top singular pair of the whitened views' cross-covariance
                 Blum and Mitchell: the weak predictor that one labelled row gives
    repeat       draw an eighth as many rows again
                 each view refits to the calls of the other, on rows where that one is much surer
                 if the oracle finds the negated target, buy a label and follow it

The singular vector alone has an error that falls as the root of the rows. After the same rounds as
classic co-training it falls as the rows, so the spectral method gets them too.

Each view is a logistic model, unless the user names a student to take its place after the start.
"""

from collections.abc import Iterator

import numpy as np

from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import as_dense
from cotrain._data.types import Floats
from cotrain.experiments._baselines.one_view import Student
from cotrain.experiments._baselines.run import Draws, Run

# Rows for each feature: in the first sample, in the smallest round, and kept by each view.
_N_FIRST, _N_PER_ROUND, _N_KEPT = 128, 64, 256
#: A view teaches where it is this many times as far from its boundary. A row whose views are
#: copies of each other, which could only confirm a shared mistake, is thereby left out.
_SURER = 2
#: A row with a logit above this adds nothing to the loss.
_MAX_LOGIT = 20
_N_NEWTON_STEPS = 8
MAX_FEATURES = 256


def spectral(run: Run) -> Iterator[Hypothesis]:
    """Find the direction that the views share, and buy one label for its sign."""
    yield _halfspace(np.zeros(run.widths[0]))
    pair = _Pair(run)
    left, _, right = np.linalg.svd(pair.first[0].T @ pair.first[1])
    pair.weights = [left[:, 0], right[0]]
    pair.orient()
    yield from pair.co_train()


def blum_mitchell(run: Run) -> Iterator[Hypothesis]:
    """Start from one label, and let each view label the rows that it is sure of for the other."""
    yield _halfspace(np.zeros(run.widths[0]))
    pair = _Pair(run)
    (row,) = run.draw(1)
    label = run.buy(row)[0]
    pair.weights = [label * view[0] / (np.linalg.norm(view) or 1) for view in pair.whitened(row)]
    yield from pair.co_train()


class _Pair:
    """A logistic model of each view, in coordinates that whiten the first rows."""

    weights: list[Floats]

    def __init__(self, run: Run) -> None:
        if (width := max(run.widths)) > MAX_FEATURES:
            raise ValueError(f"this baseline takes at most {MAX_FEATURES} features, got {width:,}")
        run.bound_draws()
        self._run, self._width = run, width
        batches = list(run.draw(_N_FIRST * width))
        views = [np.vstack([as_dense(batch.views[v]) for batch in batches]) for v in (0, 1)]
        self._maps = [_whitening(view.astype(np.float64)) for view in views]
        self.first = [view @ matrix for view, matrix in zip(views, self._maps, strict=True)]
        #: For each view, both views of the rows that it learns from.
        self._kept = [self.first, self.first]

    def whitened(self, batch: Draws) -> list[Floats]:
        return [as_dense(view) @ m for view, m in zip(batch.views, self._maps, strict=True)]

    def orient(self) -> None:
        """Buy the label of the surest of a few rows, and negate both views if they miss it."""
        batch = next(self._run.draw(_N_PER_ROUND))
        scores = sum(view @ w for view, w in zip(self.whitened(batch), self.weights, strict=True))
        at = int(np.abs(scores).argmax())
        if self._run.buy(batch[at : at + 1])[0] * np.take(scores, at) < 0:
            self.weights = [-weights for weights in self.weights]

    def co_train(self) -> Iterator[Hypothesis]:
        run = self._run
        if run.trial.parameters.get("student") is not None:
            yield from self._hand_over()
        while True:
            yield _halfspace(self._maps[0] @ self.weights[0])
            if run.error >= 1 - run.epsilon:
                self.orient()
                continue
            pieces = [[self._useful(student, self._kept[student])] for student in (0, 1)]
            for batch in run.draw(max(_N_PER_ROUND * self._width, run.n_draws // 8)):
                views = self.whitened(batch)
                for student in 0, 1:
                    pieces[student].append(self._useful(student, views))
            for student in 0, 1:
                self._refit(student, pieces[student])

    def _hand_over(self) -> Iterator[Hypothesis]:
        """Teach two students the calls of the start, and then each the calls of the other."""
        run = self._run
        students = Student(run, 0), Student(run, 1)
        for batch in run.draw(_N_PER_ROUND * self._width):
            scores = [view @ w for view, w in zip(self.whitened(batch), self.weights, strict=True)]
            for student, rows, own in zip(students, batch.views, scores, strict=True):
                student.teach(as_dense(rows), np.where(own > 0, np.int8(1), np.int8(-1)))
        sign = 1
        while True:
            yield students[0].hypothesis if sign > 0 else _negated(students[0].hypothesis)
            if run.error >= 1 - run.epsilon:
                (row,) = run.draw(1)
                sign = run.buy(row).item() * students[0].hypothesis.predict(row.views[0]).item()
                continue
            for batch in run.draw(max(_N_PER_ROUND * self._width, run.n_draws // 8)):
                for view, other in (0, 1), (1, 0):
                    rows, other_rows = as_dense(batch.views[view]), as_dense(batch.views[other])
                    surer = students[other].distances(other_rows) > _SURER * students[
                        view
                    ].distances(rows)
                    if surer.any():
                        calls = students[other].hypothesis.predict(other_rows[surer])
                        students[view].teach(rows[surer], calls)

    def _useful(self, student: int, views: list[Floats]) -> list[Floats]:
        """Keep the rows on which this view is unsure, and the other much surer."""
        logits = [np.abs(view @ w) for view, w in zip(views, self.weights, strict=True)]
        lengths = [np.linalg.norm(weights) for weights in self.weights]
        teacher = 1 - student
        surer = logits[teacher] * lengths[student] > _SURER * logits[student] * lengths[teacher]
        chosen = np.flatnonzero(surer & (logits[student] < _MAX_LOGIT))
        return [view[chosen] for view in views]

    def _refit(self, student: int, pieces: list[list[Floats]]) -> None:
        kept = [np.vstack(view)[-_N_KEPT * self._width :] for view in zip(*pieces, strict=True)]
        self._kept[student] = kept
        if len(kept[0]):
            # The other view calls the old rows afresh, so that its early mistakes do not last.
            calls = np.sign(kept[1 - student] @ self.weights[1 - student])
            self.weights[student] = _logistic(kept[student] * calls[:, None], self.weights[student])


def _logistic(points: Floats, weights: Floats) -> Floats:
    """Take damped Newton steps on the logistic loss. The penalty fades as the weights grow."""
    ridge = 1 / (1 + weights @ weights)

    def loss(weights: Floats) -> float:
        return float(np.logaddexp(0, -points @ weights).sum() + ridge * weights @ weights / 2)

    for _ in range(_N_NEWTON_STEPS):
        misses = 1 / (1 + np.exp(np.minimum(points @ weights, 700)))
        descent = misses @ points - ridge * weights
        hessian = (points.T * (misses * (1 - misses))) @ points + ridge * np.eye(len(weights))
        step, before = np.linalg.lstsq(hessian, descent, rcond=None)[0], loss(weights)
        while loss(weights + step) > before:
            step /= 2
        weights = weights + step
        if descent @ step < 0.1:
            break
    return weights


def _whitening(rows: Floats) -> Floats:
    """Return the map that gives the rows a second moment of 1 in every direction of their span."""
    _, spreads, axes = np.linalg.svd(rows, full_matrices=False)
    spanned = spreads > 1e-12 * spreads[0]
    matrix: Floats = axes[spanned].T * np.sqrt(len(rows)) / spreads[spanned]
    return matrix


def _negated(hypothesis: Hypothesis) -> Hypothesis:
    normal = None if hypothesis.normal is None else -hypothesis.normal
    return Hypothesis(lambda rows: -hypothesis.predict(rows), normal=normal)


def _halfspace(normal: Floats) -> Hypothesis:
    return Hypothesis(
        lambda rows: np.where(as_dense(rows) @ normal > 0, np.int8(1), np.int8(-1)), normal=normal
    )
