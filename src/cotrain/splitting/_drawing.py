"""What the learners of this package share: two classes, an epsilon, and draws from a pool.

`Question.index` is a position in that pool, and `Question.id` the number of the draw.
"""

from abc import abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.types import Integers, Label
from cotrain.protocol._pool import PoolLearner
from cotrain.protocol._results import Question
from cotrain.splitting._bitsets import Bitsets
from cotrain.splitting._exact import Number, as_proportion
from cotrain.storage import stored

#: A point worth asking about may be arbitrarily rare, so drawing always has a budget.
DEFAULT_MAX_DRAWS = 1_000_000
MAX_CANDIDATES = 2**14


@stored("BinaryPoolLearner", base=True, annotated=True)
class BinaryPoolLearner(PoolLearner):
    """A binary learner that asks one question at a time about a pool."""

    _epsilon: Fraction

    def __init__(
        self,
        epsilon: Fraction,
        classes: Iterable[Label],
        max_labels: int | None,
        max_draws: int | None = None,
    ) -> None:
        super().__init__(classes, max_labels, max_draws)
        if len(self._classes) != 2:
            raise ValueError(f"classes must name the outputs 0 and 1, got {self._classes}")
        self._epsilon = epsilon

    def _settings(self) -> dict[str, Any]:
        settings = {"epsilon": str(self._epsilon)} | super()._settings()
        if self._max_draws == DEFAULT_MAX_DRAWS:
            del settings["max_draws"]
        return settings

    def _query(self) -> Question | None:
        while self._stop_reason() is None:
            if question := self._step():
                return question
        return None

    @abstractmethod
    def _step(self) -> Question | None:
        """Take one step towards a question or a stop."""


@stored("DrawingLearner", base=True, annotated=True)
class DrawingLearner(BinaryPoolLearner):
    """A learner that draws its candidates from the pool, with replacement."""

    _seed: int
    _skipped: list[int]

    def __init__(
        self,
        epsilon: Number,
        classes: Iterable[Label],
        max_labels: int | None,
        max_draws: int | None,
        seed: int,
    ) -> None:
        exact = as_proportion("epsilon", epsilon, "[0, 1)")
        super().__init__(exact, classes, max_labels, max_draws)
        self._seed, self._skipped = as_count("seed", seed), []

    @abstractmethod
    def _contenders(self) -> Bitsets:
        """Return the hypotheses that the next question is to tell apart."""

    def _generator(self, *key: int) -> np.random.Generator:
        """Return random numbers that depend on `key` alone, so that there is no state to save."""
        return np.random.default_rng([len(key), *key, self._seed])

    def _draw(self, pool: Bitsets, n_draws: int) -> Integers:
        """Return the next draws that the budget allows. The caller counts those that it uses."""
        if self._max_draws is not None:
            n_draws = min(n_draws, self._max_draws - self._n_draws)
        return pool.draw(n_draws, self._generator(self._n_draws))

    def _question(self, points: Integers, gains: Integers) -> Question | None:
        """Ask about the first of the latest draws that gains most, unless none gains anything."""
        if self._skipped:
            is_open = ~np.isin(points, self._skipped)
            if gains.any() and not gains[is_open].any():
                # The labels that would split are not to be had, but another may still help.
                gains = self._contenders().contested()[points].astype(np.int64)
            gains = gains * is_open
        if gains[best := int(gains.argmax())] > 0:
            return Question(self._n_draws - len(points) + best, int(points[best]))
        if self._skipped:
            self._stop_if_exhausted()
        return None

    def _on_skip(self, id: int) -> None:
        self._append_undoably(self._skipped, self._pending[id].index)
        self._stop_if_exhausted()

    def _stop_if_exhausted(self) -> None:
        contested = self._contenders().contested()
        n_contested = np.count_nonzero(contested)
        if n_contested and np.count_nonzero(contested[self._skipped]) == n_contested:
            self._verdict = "pool_exhausted"
