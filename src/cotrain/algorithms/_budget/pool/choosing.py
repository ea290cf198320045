"""The ways of choosing questions. The default, "varied", is:

1. for the first 10 answers, and until two classes are known:
     among 256 random open rows, take the one that adds most to the sum, over the pool, of each
     row's similarity to the nearest row that has been asked about
2. afterwards score the open rows, and let g be a row's top score less its second:
     among the 200 of smallest g, take the one that adds most to the same sum over those 200, in
     which a row has the weight exp(-2 g / mean g)
3. on a table, once it has 100 answers, every other question takes its scores from a few trees.
   Where columns interact, the regression is sure of many rows that it gets wrong

A batch repeats the pick without new scores. In a large pool each question scores a fresh random
part of the open rows, so its time does not grow with the pool and no row is out of reach.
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
from cotrain.algorithms._budget.pool.recent_trees import RecentTrees
from cotrain.algorithms._budget.pool.scout import Scout
from cotrain.algorithms._budget.pool.similarity import Similarity
from cotrain.algorithms._budget.pool.task import Task
from cotrain.algorithms._budget.pool.trees import as_scores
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
_N_TREES, _FEWEST_ANSWERS_FOR_TREES, _MOST_CLASSES_FOR_TREES, _VALUES_FOR_TREES = 24, 100, 10, 2**19


def question_trees(task: Task) -> RecentTrees:
    """Return the forest of step 3, which grows a tree for each question that it chooses."""
    return RecentTrees(task, len(task.classes), _N_TREES, labels_a_tree=2)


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
    trees: RecentTrees
    labelled: Callable[[], tuple[Integers, Integers]]  # the rows, oldest first, and their classes
    rng: np.random.Generator

    def by(self, strategy: Strategy) -> Integers:
        """Choose the rows, best first."""
        if strategy == "random":
            return self.rng.choice(self.open_rows, self.n_wanted, replace=False)
        if self.scout.knows.sum() < 2 or (strategy == "varied" and self.n_answers < _OPENING):
            return self._typical_rows()
        if callable(strategy):
            return self._best(self._by_function(strategy))
        if strategy == "varied":
            if self._has_trees:
                return self._by_turns(Choice._rows_of_trees, Choice._varied_rows)
            return self._varied_rows()
        gaps = _dispatch.build.pool.gaps(self._scores(self._candidates))
        if strategy == "disagreement":
            gaps += (gaps.max() + 1) * self._views_agree()
        return self._best(-gaps)

    def members_of(self, label: int, finder: Finder) -> Integers:
        """Choose from the whole pool the likeliest rows of one class."""
        rows, labels = self.labelled()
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
        if not self.scout.knows.any():
            return self._typical_rows()
        return self._by_turns(lambda half: half._unlike_rows(label), Choice._typical_rows)

    def _by_turns(
        self, odd: Callable[["Choice"], Integers], even: Callable[["Choice"], Integers]
    ) -> Integers:
        """Choose half of the rows in each of two ways. Single questions alternate."""
        n_odd = (self.n_wanted + len(self.asked) % 2) // 2
        if n_odd in (0, self.n_wanted):
            return odd(self) if n_odd else even(self)
        first = odd(replace(self, n_wanted=n_odd))
        left, asked = self.open_rows[~np.isin(self.open_rows, first)], np.append(self.asked, first)
        rest = replace(self, n_wanted=self.n_wanted - n_odd, open_rows=left, asked=asked)
        return np.append(first, even(rest))

    def _unlike_rows(self, label: int) -> Integers:
        return self._best(self.scout.scores(self._candidates)[:, label])

    def _typical_rows(self) -> Integers:
        pool = sample(self.similarity().sample, _OPENING_POOL, self.rng)
        candidates = self.rng.permutation(
            sample(self.open_rows, _OPENING_CANDIDATES + self.n_wanted, self.rng)
        )
        return self._cover(candidates, _OPENING_CANDIDATES, lambda _: (pool, np.ones(len(pool))))

    def _varied_rows(self) -> Integers:
        return self._unsure_rows(self._candidates, self._scores(self._candidates))

    def _rows_of_trees(self) -> Integers:
        affordable = max(_VALUES_FOR_TREES // self.scout.task.values_a_row, 16 * self.n_wanted)
        rows = sample(self._candidates, affordable, self.rng)
        return self._unsure_rows(rows, as_scores(self.trees.votes(*self.labelled(), rows)))

    def _unsure_rows(self, rows: Integers, scores: Floats) -> Integers:
        gaps = _dispatch.build.pool.gaps(scores)
        weights = np.exp(-2 * gaps / (gaps.mean() or 1))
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

    @property
    def _has_trees(self) -> bool:
        has_enough = self.n_answers >= _FEWEST_ANSWERS_FOR_TREES
        has_few_classes = len(self.scout.task.classes) <= _MOST_CLASSES_FOR_TREES
        return has_enough and has_few_classes and self.trees.can_vote(self.n_answers)

    @cached_property
    def _candidates(self) -> Integers:
        return sample(self.open_rows, self._n_scored, self.rng)

    @property
    def _n_scored(self) -> int:
        task = self.scout.task
        affordable = _MULTIPLICATIONS // (task.values_a_row * len(task.classes))
        return max(min(affordable, _MOST_SCORED), _FEWEST_SCORED, 16 * self.n_wanted)
