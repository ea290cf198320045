"""The ways of choosing questions. The default, "varied", is:

1. for the first 10 answers, and until two classes are known:
     among 256 random open rows, take the one that adds most to the sum, over the pool, of each
     row's similarity to the nearest row that has been asked about
2. afterwards score the open rows, and let g be a row's top score less its second:
     among the 200 of smallest g, take the one that adds most to the same sum over those 200, in
     which a row has the weight exp(-2 g / mean g)

A batch repeats the last step without new scores. In a large pool each question scores a fresh
random part of the open rows, so its time does not grow with the pool and no row is out of reach.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from cotrain._data.types import Floats, Integers, Matrix
from cotrain.algorithms._budget.pool.estimator import TooFewAnswersError
from cotrain.algorithms._budget.pool.finder import Finder
from cotrain.algorithms._budget.pool.scout import Scout
from cotrain.algorithms._budget.pool.similarity import Similarity
from cotrain.algorithms._budget.pool.views import sample, smallest
from cotrain.algorithms._budget.products import to_probabilities
from cotrain.kernels import _dispatch

StrategyName: TypeAlias = Literal["varied", "gap", "disagreement", "random"]
#: A function gets the probabilities of some open rows, and gives each row a priority.
Strategy: TypeAlias = StrategyName | Callable[[Floats], Matrix]

_OPENING = 10
_OPENING_CANDIDATES, _OPENING_POOL = 256, 1024
_SHORTLIST, _PICKS_A_SHORTLIST = 200, 50
_MOST_NEIGHBOURS = 2048  # of the rows that were asked about, only so many keep questions away
_FEWEST_SCORED, _MOST_SCORED, _MULTIPLICATIONS = 1024, 8192, 2**26


@dataclass
class Choice:
    """One call for questions."""

    n_wanted: int
    open_rows: Integers
    asked: Integers  # answered, skipped or pending
    n_answers: int
    scout: Scout
    score: Callable[[Integers], Floats]
    similarity: Callable[[], Similarity]
    rng: np.random.Generator

    def by(self, strategy: Strategy) -> Integers:
        """Choose the rows, best first."""
        if strategy == "random":
            return self.rng.choice(self.open_rows, self.n_wanted, replace=False)
        if self.scout.knows.sum() < 2 or (strategy == "varied" and self.n_answers < _OPENING):
            return self._typical_rows()
        if callable(strategy):
            return self._best(self._by_function(strategy))
        gaps = _dispatch.build.pool.gaps(self._scores(self._candidates))
        if strategy == "varied":
            return self._varied_rows(gaps)
        if strategy == "disagreement":
            gaps += (gaps.max() + 1) * self._views_agree()
        return self._best(-gaps)

    def members_of(self, label: int, finder: Finder, rows: Integers, labels: Integers) -> Integers:
        """Choose from the whole pool the likeliest rows of one class, given the labelled rows."""
        if not (is_member := labels == label).any():
            return self._unexplored_rows(label)
        picks = finder.candidates(rows, is_member, self.open_rows, self.n_wanted)
        scores = finder.scores(rows, is_member, picks)
        best = np.sort(smallest(-scores, max(_FEWEST_SCORED, 4 * self.n_wanted)))
        picks = picks[best]
        if finder.task.estimator is None or self.scout.knows.sum() < 2:
            scores = scores[best] + finder.votes(rows, is_member, picks)
        else:
            others = self._scores(picks)
            own, others[:, label] = others[:, label].copy(), -np.inf
            scores = own - np.logaddexp.reduce(others, axis=1)
        return picks[smallest(-scores, self.n_wanted)]

    def _scores(self, rows: Integers) -> Floats:
        try:
            return self.score(rows)
        except TooFewAnswersError as error:  # which only more questions can cure
            warnings.warn(f"the built-in model chooses for now. {error}", stacklevel=2)
            return self.scout.scores(rows)

    def _unexplored_rows(self, label: int) -> Integers:
        """Look for a first member. It may lie in a cluster of its own, or be unlike all answers."""
        n_unlike = (self.n_wanted + len(self.asked) % 2) // 2 if self.scout.knows.any() else 0
        if not n_unlike:
            return self._typical_rows()
        unlike = self._candidates[
            smallest(-self.scout.scores(self._candidates)[:, label], n_unlike)
        ]
        if n_unlike == self.n_wanted:
            return unlike
        left = np.setdiff1d(self.open_rows, unlike)
        rest = replace(self, n_wanted=self.n_wanted - n_unlike, open_rows=left)
        return np.append(unlike, rest._typical_rows())

    def _typical_rows(self) -> Integers:
        pool = sample(self.similarity().sample, _OPENING_POOL, self.rng)
        candidates = self.rng.permutation(
            sample(self.open_rows, _OPENING_CANDIDATES + self.n_wanted, self.rng)
        )
        return self._cover(candidates, _OPENING_CANDIDATES, lambda _: (pool, np.ones(len(pool))))

    def _varied_rows(self, gaps: Floats) -> Integers:
        rows, weights = self._candidates, np.exp(-2 * gaps / (gaps.mean() or 1))
        ranked = rows[smallest(gaps, _SHORTLIST + self.n_wanted)]
        return self._cover(ranked, _SHORTLIST, lambda own: (own, weights[rows.searchsorted(own)]))

    def _cover(
        self, queue: Integers, size: int, targets: Callable[[Integers], tuple[Integers, Floats]]
    ) -> Integers:
        """Pick from the front of a queue the rows that best cover some weighted target rows."""
        similarity, picks = self.similarity(), np.empty(0, np.int64)
        asked = sample(self.asked, _MOST_NEIGHBOURS, self.rng)
        while n_picks := min(self.n_wanted - len(picks), _PICKS_A_SHORTLIST):
            rows, weights = targets(queue[:size])
            covered = similarity.to_nearest(rows, np.append(asked, picks[-_MOST_NEIGHBOURS:]))
            alike = similarity.between(queue[:size], rows)
            best = _dispatch.build.pool.cover(alike, weights, covered, n_picks)
            picks, queue = np.append(picks, queue[best]), np.delete(queue, best)
        return picks

    def _by_function(self, function: Callable[[Floats], Matrix]) -> Floats:
        priorities = np.asarray(function(to_probabilities(self._scores(self._candidates))), float)
        if priorities.shape != self._candidates.shape or np.isnan(priorities).any():
            got = "NaN" if np.isnan(priorities).any() else f"shape {priorities.shape}"
            raise ValueError(
                f"strategy must return a number for each of the {len(self._candidates):,} rows "
                f"that it is given, got {got}"
            )
        return priorities

    def _views_agree(self) -> Floats:
        views = range(len(self.scout.task.views))
        votes = np.array([self.scout.scores(self._candidates, v).argmax(axis=1) for v in views])
        return np.asarray((votes == votes[0]).all(axis=0), float)

    def _best(self, priorities: Floats) -> Integers:
        return self._candidates[smallest(-priorities, self.n_wanted)]

    @cached_property
    def _candidates(self) -> Integers:
        return sample(self.open_rows, self._n_scored, self.rng)

    @property
    def _n_scored(self) -> int:
        task = self.scout.task
        affordable = _MULTIPLICATIONS // (task.values_a_row * len(task.classes))
        return max(min(affordable, _MOST_SCORED), _FEWEST_SCORED, 16 * self.n_wanted)
