"""A bound on the error of any two-view model, with any number of classes.

*Lemma.* If the views disagree on a share u, then some map f from true to predicted classes has
Pr(not both views say f(y)) <= e = (1 + independence) u / independence. In a true class, let p1 and
p2 be the views' distributions of answers, and f the likeliest under p1. The promise gives
u >= independence (1 - p1 . p2) >= independence (1 - max p1), so view 1 leaves f with probability at
most u / independence. Add u for view 2. With two classes the paper's Lemma 2.3 gives a little more.

A row's *side* is the class on which both views agree. Each step spends a third of delta.

    1. bound u from above, which gives e
    2. bound each side's share s from below. If every s > e, then f is onto, and so a permutation
    3. if f is not the identity, some side has its own label in at most e / s of its rows. So buy
       labels from each side until a sequential test rejects that. All must, so no union is needed
    4. try to refute the promise, as a certificate does
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cotrain._data.checks import as_count, as_flag, as_real
from cotrain._data.labels import as_classes, as_scalar, class_indices, is_missing
from cotrain._data.rows import BadRowError, Rows, count_finite, flaw
from cotrain._data.types import Integers, Label, Matrix
from cotrain._data.views import as_pair, check_indices
from cotrain._evaluation.intervals import binomial_interval
from cotrain.certificate._promise import DISPUTED, PromiseCheck, Reading
from cotrain.protocol._oracle import Oracle, as_oracle
from cotrain.protocol._results import Promise, Question

#: Step 3 gives up on a side whose labels fit a wrong class this many times better.
_HOPELESS = 1000
#: A pair within its bound may be wrong on some of the rows that step 4 aims at.
_USUAL_MISTAKES = 0.15


@dataclass(frozen=True)
class ErrorBound:
    """What `bound_error` found. Print it for a summary in words.

    Attributes
    ----------
    error_at_most : float
        A bound on Pr(either view is wrong). It is 1 if a step failed.
    cause : str or None
        Which step failed, and what to do.
    n_labels, n_rows : int
        The labels that were read, and the rows that were given.
    disagreement : float
        The share of those rows on which the views disagreed.
    independence, delta, noise : float
        The terms: if ``independence`` and ``noise`` hold, the bound is false with probability at
        most ``delta``.
    promise : {"checked", "trusted", "broken"} or None
        What became of the promise, as in `Result`. None if an earlier step failed.
    independence_at_most : float or None
        The largest independence that the rows allow, if that was measured.
    """

    error_at_most: float
    cause: str | None
    n_labels: int
    n_rows: int
    disagreement: float
    independence: float
    delta: float
    noise: float
    promise: Promise | None = None
    independence_at_most: float | None = None

    def __str__(self) -> str:
        if self.cause:
            return f"No bound: {self.cause}."
        return (
            f"Error at most {self.error_at_most:.3g}, with probability {1 - self.delta:.10g}, if "
            f"the views have independence {self.independence:g} (promise {self.promise}). It took "
            f"{self.n_rows:,} rows and {self.n_labels:,} labels."
        )


class _NoBoundError(Exception):
    """A step failed, for the reason given."""


def bound_error(
    model: Any,
    X1: Matrix,
    X2: Matrix,
    oracle: Oracle,
    *,
    independence: float,
    delta: float = 0.05,
    noise: float | None = None,
    max_labels: int | None = None,
    check_promise: bool = True,
) -> ErrorBound:
    """Bound the error of a two-view model from its disagreements, and a few labels for each class.

    It serves a run that a budget stopped, and a model of any number of classes that was trained
    elsewhere. The bound is about ``2 / independence`` times the rate of disagreement, and there is
    one only if every class is predicted more often than that.

    Parameters
    ----------
    model : object
        Anything with ``classes``, ``predict(X1, None)`` and ``predict(None, X2)``. Its classes must
        include every true one. It is not changed.
    X1, X2 : array-like or sparse matrix of shape (n_rows, n_features)
        Independent rows that the model has not learnt from.
    oracle : array-like of shape (n_rows,), or callable
        Their labels, of which only those asked for are read, or a function from a `Question` to
        its label. None or NaN counts against the model, since a caller might skip its mistakes.
    independence : float in (0, 1]
        Your promise, as for `Reduction`.
    delta : float in (0, 1)
        The chance allowed for a false bound.
    noise : float in [0, 0.5), optional
        A bound on the chance that a label is wrong. By default the model's own ``noise``, or 0.
    max_labels : int, optional
        Give up after this many labels.
    check_promise : bool
        Try to refute the promise, for about 10 more labels. It needs views of numbers.

    Returns
    -------
    ErrorBound
        With ``error_at_most``, ``n_labels`` and ``cause``. If a step fails, the bound is 1 and the
        cause says why.

    Examples
    --------
    >>> from cotrain import Reduction, bound_error, learners, problems, simulate
    >>> problem = problems.Halfspaces(dim=8)
    >>> model = Reduction(learners.AnalyticCenter(), epsilon=1e-6, independence=1, max_labels=60)
    >>> simulate(model, problem).stop_reason
    'label_budget'
    >>> bound = bound_error(model, *problem.sample(20_000, seed=1), independence=1)
    >>> bound.error_at_most < 0.1, bound.n_labels < 30
    (True, True)
    """
    if not (hasattr(model, "classes") and hasattr(model, "predict")):
        raise TypeError(
            "model needs classes, predict(X1, None) and predict(None, X2), "
            f"got {type(model).__name__}"
        )
    independence = as_real("independence", independence, "(0, 1]")
    delta = as_real("delta", delta, "(0, 1)")
    noise = as_real("noise", getattr(model, "noise", 0) if noise is None else noise, "[0, 0.5)")
    budget = math.inf if max_labels is None else as_count("max_labels", max_labels)
    views = _checked_views(X1, X2) if as_flag("check_promise", check_promise) else None
    classes = as_classes(model.classes)
    sides = _find_sides(model, classes, X1, X2)
    labels = _Labels(oracle, classes, sides, budget)

    n_rows, n_disputed = len(sides), int(np.count_nonzero(sides == DISPUTED))
    most_disputed = binomial_interval(n_disputed, n_rows, 1 - 2 * delta / 3)[1]
    error = distance_to_a_map(most_disputed, independence, len(classes))  # step 1
    terms = n_rows, n_disputed / n_rows, independence, delta, noise
    bound = ErrorBound(1.0, None, 0, *terms)
    usual = noise + _USUAL_MISTAKES * (1 - 2 * noise)
    check = PromiseCheck(error, independence, usual, most_rows=n_rows)
    try:
        shares = _least_shares(sides, classes, error, delta / 3)  # step 2
        if views:
            _check_rows(check, *views, sides)  # before any label is spent
        for side, share in enumerate(shares):
            _confirm_name(labels, side, error / share, noise, delta / 3)  # step 3
        if views:
            _check_labels(check, *views, labels)
        bound = replace(bound, error_at_most=error, promise="checked" if views else "trusted")
    except _NoBoundError as failure:
        bound = replace(bound, cause=str(failure), promise="broken" if check.cause else None)
    return replace(bound, n_labels=labels.n_read, independence_at_most=check.independence_at_most)


def distance_to_a_map(disagreement: float, independence: float, n_classes: int) -> float:
    """Return the lemma's e."""
    return (
        (1 + (independence / 2 if n_classes == 2 else independence)) * disagreement / independence
    )


def _checked_views(X1: Matrix, X2: Matrix) -> tuple[Rows, Rows]:
    views = as_pair(X1, X2)
    check_indices(*views)
    for view, rows in enumerate(views, 1):
        if (index := count_finite(rows)) < len(rows):
            raise BadRowError(index, view, flaw(rows[index : index + 1]))
    return views


def _find_sides(model: Any, classes: tuple[Label, ...], X1: Matrix, X2: Matrix) -> Integers:
    first, second = model.predict(X1, None), model.predict(None, X2)
    if len(first) != len(second) or not len(first):
        raise ValueError(
            f"X1 and X2 must have the same number of rows, at least one, got {len(first)} and "
            f"{len(second)}"
        )
    first, second = (class_indices(classes, each, len(each)) for each in (first, second))
    return np.where((first == second) & (first >= 0), first, DISPUTED)


class _Labels:
    """The oracle, asked about each row once at most."""

    def __init__(
        self, oracle: Oracle, classes: tuple[Label, ...], sides: Integers, budget: float
    ) -> None:
        self._ask, self._budget = as_oracle(oracle, len(sides)), budget
        self.classes, self.n_read = classes, 0
        #: Each row's side, until its label is read.
        self.unread = sides.copy()

    def confirms(self, index: int) -> bool:
        """Buy a row's label, and say whether it is the row's side."""
        if self.n_read >= self._budget:
            raise _NoBoundError(f"the budget of {self.n_read:,} labels ran out; raise max_labels")
        label = as_scalar(self._ask(Question(index, index)))
        side, self.unread[index] = self.unread[index], DISPUTED
        self.n_read += 1
        if is_missing(label):
            return False
        if label not in self.classes:
            raise _NoBoundError(
                f"row {index} has the label {label!r}, which is not one of the model's classes; "
                "they must include every true class"
            )
        return bool(label == self.classes[side])


def _least_shares(
    sides: Integers, classes: tuple[Label, ...], error: float, delta: float
) -> list[float]:
    counts = np.bincount(sides[sides >= 0], minlength=len(classes)).tolist()
    shares = [binomial_interval(n, len(sides), 1 - 2 * delta / len(classes))[0] for n in counts]
    if min(shares) <= error:
        side = shares.index(min(shares))
        raise _NoBoundError(
            f"both views predict {classes[side]!r} on only {counts[side]:,} of {len(sides):,} "
            f"rows. Their disagreements leave room for an error of {min(error, 1):.2g}, so they "
            "may have merged that class with another. Train the model further, or give more rows"
        )
    return shares


def _confirm_name(labels: _Labels, side: int, rate: float, noise: float, delta: float) -> None:
    """Reject that at most this share of a side has the side's label, by Ville's inequality."""
    if_wrong, if_right = rate + noise * (1 - rate), (1 - noise) * (1 - rate * (1 - rate) / 2)
    name, evidence, n_right = labels.classes[side], 0.0, 0
    if if_right <= if_wrong:
        raise _NoBoundError(
            f"at noise={noise}, no labels can confirm a class as rare as {name!r}. Train the model "
            "further, or give more rows"
        )
    for n_bought, index in enumerate(np.flatnonzero(labels.unread == side), 1):
        is_right = labels.confirms(int(index))
        n_right += is_right
        evidence += math.log(if_right / if_wrong if is_right else (1 - if_right) / (1 - if_wrong))
        if evidence >= -math.log(delta):
            return
        if evidence <= -math.log(_HOPELESS):
            raise _NoBoundError(
                f"only {n_right:,} of {n_bought:,} rows that both views call {name!r} have that "
                "label, so the model may have swapped its classes"
            )
    raise _NoBoundError(f"the rows ran out before their labels confirmed {name!r}; give more rows")


def _check_rows(check: PromiseCheck, rows1: Rows, rows2: Rows, sides: Integers) -> None:
    """Take the check's steps that need no label, as if the rows had come in a stream."""
    start = len(sides) - check.n_rows
    check.note_rows(rows1, rows2, 0, start, start)
    check.begin()
    check.compare_rows(rows1, rows2, min(start, len(sides) // 8), sides)
    if not check.cause:
        check.advance(rows1[start:], rows2[start:], Reading.of(sides[start:]))
    if check.cause:
        raise _NoBoundError(check.cause)


def _check_labels(check: PromiseCheck, rows1: Rows, rows2: Rows, labels: _Labels) -> None:
    """Buy the labels that the check aims at, going round the rows as often as it needs."""
    start = 0
    while check.is_running:
        if start == 0 and (labels.unread == DISPUTED).all():
            raise _NoBoundError("the rows ran out before the promise was checked; give more rows")
        window = slice(start, start + check.n_rows_wanted())
        n_rows, asks = check.advance(
            rows1[window], rows2[window], Reading.of(labels.unread[window])
        )
        if asks:
            check.survives(labels.confirms(start + n_rows - 1), max_failures=1)
        start = (start + n_rows) % len(rows1)
    if check.cause:
        raise _NoBoundError(check.cause)
