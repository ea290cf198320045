"""Skipping ahead: drawing how long the views go on agreeing, and then only the row that ends it."""

from typing import Any, TypeAlias

import numpy as np

from cotrain._data.types import Array, Words
from cotrain.kernels import _dispatch

#: A run of agreeing rows: its length, those of them that are predicted positive, and the row that
#: ends it, as two views of one row each and a label. With no such row, the run simply goes on.
Skip: TypeAlias = tuple[int, int, tuple[Any, Any, int] | None]


class CannotSkipError(ValueError):
    """A problem does not know how its rows fall under a pair of hypotheses."""


class Place:
    """Where a skip begins. Its random numbers depend on the seed and on that place alone."""

    def __init__(self, seeds: np.random.SeedSequence, key: Words) -> None:
        self.key, self._bits = key, np.random.Philox(seeds)
        self._generator, self._state = np.random.Generator(self._bits), self._bits.state
        self.move_to(0, 0)

    def move_to(self, position: int, n_agreed: int) -> None:
        """Go to a place in the stream, before which the views have agreed on so many rows."""
        self.position, self.n_agreed, self._is_ready = position, n_agreed, False

    @property
    def generator(self) -> np.random.Generator:
        if not self._is_ready:
            self._state["state"]["counter"][2:] = divmod(self.position, 2**64)
            self._bits.state, self._is_ready = self._state, True
        return self._generator

    def wait(self, rate: float, positive_share: float, n_rows: int) -> tuple[int, int]:
        """Draw the rows before an event of this chance, at most so many, and the positive ones."""
        from cotrain.kernels._python.law import count_failures

        n_agreed = count_failures(rate, self.generator.random(), n_rows)
        return n_agreed, self.count_positive(n_agreed, positive_share)

    def count_positive(self, n_rows: int, positive_share: float) -> int:
        return int(self.generator.binomial(n_rows, positive_share)) if n_rows else 0

    def skip(self, law: Any, values1: Array, values2: Array, n_rows: int) -> Skip:
        """Draw from a kernel's law, as the loop of rounds would at this place."""
        n_agreed, n_positive, n_unseen, share, row = _dispatch.build.rounds.skip(
            law, values1, values2, self.key, self.position, n_rows
        )
        return n_agreed, n_positive + self.count_positive(n_unseen, share), row
