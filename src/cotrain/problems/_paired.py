"""Real rows, paired afresh within their class so that the independence of the views is known."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import (
    BadRowError,
    Csr,
    as_floats,
    count_finite,
    count_values,
    flaw,
    take,
)
from cotrain._data.types import Booleans, Floats, Integers, Label, Matrix, Signs, Words
from cotrain._data.views import as_pair, check_indices
from cotrain.problems._base import ENDLESS, MAX_SAMPLE_BYTES, Problem, Sample, stream_key
from cotrain.problems._cells import uniforms
from cotrain.problems._skips import Place, Skip

#: A skip predicts every row. Of a larger table, about this many show first whether that would pay.
_N_PROBED = 1024


class Paired(Problem):
    """A stream made of your own rows, whose views have a known independence.

    Each draw takes view 1 from a random row. With probability ``independence`` view 2 comes from
    another random row of the same class, and otherwise from the same row. The true error and
    skip-ahead are exact for every learner.

    **A certificate is about these rows alone**, paired in this way. It says nothing of new data,
    on which the error may be larger and the views less independent.

    Parameters
    ----------
    X1, X2 : array-like or sparse matrix of shape (n_rows, n_features)
        The views, which may differ in width. They are copied.
    y : array-like of shape (n_rows,)
        Two classes. The one that sorts last is the positive class, +1 in the stream.
    independence : float in [0, 1]
        A lower bound on the paper's lambda. At 0 the rows keep their own pairing.

    Examples
    --------
    >>> from cotrain import problems
    >>> problem = problems.Paired([1, 2, 3], [10, 20, 30], ["ham", "ham", "spam"])
    >>> X1, X2, y = problem.sample(100)
    >>> sorted(set(zip(X1[:, 0].tolist(), X2[:, 0].tolist(), y.tolist())))
    [(1.0, 10.0, -1), (1.0, 20.0, -1), (2.0, 10.0, -1), (2.0, 20.0, -1), (3.0, 30.0, 1)]
    """

    __module__ = "cotrain.problems"

    def __init__(self, X1: Matrix, X2: Matrix, y: Any, independence: float = 1.0) -> None:
        views = as_pair(X1, X2)
        check_indices(*views)
        self._classes, positive = _two_classes(y, len(views[0]))
        for view, rows in enumerate(views, 1):
            if not rows.shape[1]:
                raise ValueError(f"X{view} has no columns")
            if (n_usable := count_finite(rows)) < len(rows):
                raise BadRowError(n_usable, view, flaw(rows[n_usable : n_usable + 1]))
        super().__init__(independence, max(1, max(map(count_values, views)) // len(positive)))
        # The negative rows come first, so that each class is a range.
        order = positive.argsort(kind="stable")
        self._views = [as_floats(take(rows, order)) for rows in views]
        self._positive = positive[order]
        self._n_negative = int(np.count_nonzero(~positive))

    @property
    def classes(self) -> tuple[Label, Label]:
        """The labels of ``y`` that -1 and +1 stand for."""
        return self._classes

    def __repr__(self) -> str:
        widths = " and ".join(f"{rows.shape[1]:,}" for rows in self._views)
        rows = f"{len(self._positive):,} rows of {widths} features"
        return f"Paired(<{rows}>, independence={self._independence})"

    def sample(self, n: int, seed: int = 0) -> Sample:
        """Return ``X1, X2, y``: the first ``n`` rows that `simulate` draws with this seed."""
        most = MAX_SAMPLE_BYTES // (16 * self._n_features)
        key, length, n = stream_key(seed), self._block_length, as_count("n", n, 0, most)
        blocks = [
            self._choose(key, block, min(length, n - start))
            for block, start in enumerate(range(0, n or 1, length))
        ]
        first, second, y = self._rows(np.concatenate(blocks, axis=1))
        X1, X2 = (rows.to_scipy() if isinstance(rows, Csr) else rows for rows in (first, second))
        return X1, X2, y

    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        return self._rows(self._choose(key, block, n_rows))

    def _chunks(self, key: Words, block: int) -> Iterator[Sample]:
        return self._blocks(key, ENDLESS, block)  # sparse rows fit no array that threads could fill

    def _choose(self, key: Words, block: int, n_rows: int) -> Integers:
        """Return the row of the table that each view takes, for the first draws of a block."""
        places, coins, other_places = uniforms(key, block, n_rows, 3).T
        first = (places * len(self._positive)).astype(np.int64)
        starts = np.where(self._positive[first], self._n_negative, 0)
        sizes = np.where(self._positive[first], len(self._positive) - starts, self._n_negative)
        fresh = starts + (other_places * sizes).astype(np.int64)
        return np.array([first, np.where(coins < self._independence, fresh, first)])

    def _rows(self, chosen: Integers) -> tuple[Any, Any, Signs]:
        X1, X2 = map(take, self._views, chosen)
        return X1, X2, np.where(self._positive[chosen[0]], np.int8(1), np.int8(-1))

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float]:
        signs = np.where(self._positive, 1, -1)
        wrong1 = first.predict(self._views[0]) != signs
        wrong2 = second.predict(self._views[1]) == -signs  # a view that only referees gives 0
        return float(np.where(wrong1, 1, self._partner_chance(wrong2)).mean()), 0.0

    def _skip(
        self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place
    ) -> Skip | None:
        if len(self._positive) > 8 * _N_PROBED:
            X1, X2, _ = self._probe
            if (first.predict(X1) != second.predict(X2)).any():
                return None
        calls1, calls2 = first.predict(self._views[0]) > 0, second.predict(self._views[1]) > 0
        differs = np.where(calls1, self._partner_chance(~calls2), self._partner_chance(calls2))
        if (rate := float(differs.mean())) == 1:
            return None
        share = float(np.average(calls1, weights=1 - differs))
        n_agreed, n_positive = place.wait(rate, share, n_rows)
        if n_agreed == n_rows:
            return n_agreed, n_positive, None

        generator = place.generator
        row = partner = generator.choice(len(differs), p=differs / differs.sum())
        own = (1 - self._independence) * (calls1[row] != calls2[row])
        if generator.random() * differs[row] >= own:
            same_class = self._positive == self._positive[row]
            partner = generator.choice(np.flatnonzero(same_class & (calls2 != calls1[row])))
        X1, X2, y = self._rows(np.array([[row], [partner]]))
        return n_agreed, n_positive, (X1, X2, y.item())

    @cached_property
    def _probe(self) -> Sample:
        return self._draw(stream_key(0), 0, _N_PROBED)

    def _partner_chance(self, marked: Booleans) -> Floats:
        """Return, for each row in view 1, the chance that view 2 comes from a marked row."""
        negatives, positives = np.split(marked, [self._n_negative])
        fresh = np.where(self._positive, positives.mean(), negatives.mean())
        chances: Floats = self._independence * fresh + (1 - self._independence) * marked
        return chances


def _two_classes(y: Any, n_rows: int) -> tuple[tuple[Label, Label], Booleans]:
    """Return the classes in order, and which rows have the second."""
    if (labels := np.asarray(y)).shape != (n_rows,):
        raise ValueError(
            f"y must have a label for each of {n_rows:,} rows, got shape {labels.shape}"
        )
    try:
        classes = np.unique(labels).tolist()
    except TypeError:
        raise ValueError("y must hold labels of one type, with none missing") from None
    if len(classes) != 2 or classes[1] != classes[1]:  # NaN sorts last
        raise ValueError(f"y must hold two classes, with no label missing, got {classes[:5]}")
    return (classes[0], classes[1]), labels == classes[1]
