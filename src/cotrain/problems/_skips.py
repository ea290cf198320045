"""Skipping ahead: drawing how long the views go on agreeing, and then only the row that ends it."""

import threading
from typing import Any, TypeAlias

import numpy as np

from cotrain._data.types import Array, Words
from cotrain.kernels import _dispatch

#: A run of agreeing rows: its length, those of them that are predicted positive, and the row that
#: ends it, as two views of one row each and a label. With no such row, the run simply goes on.
Skip: TypeAlias = tuple[int, int, tuple[Any, Any, int] | None]


class CannotSkipError(ValueError):
    """A problem does not know how its rows fall under a pair of hypotheses."""


class _Philox(threading.local):
    """A generator that each thread moves about, since making one costs as much as 50 labels."""

    def __init__(self) -> None:
        self._generator = np.random.Generator(np.random.Philox(0))
        self._state: Any = self._generator.bit_generator.state

    def at(self, key: Words, position: int) -> np.random.Generator:
        counter = 0, *divmod(position, 2**64), int(key[2])
        self._state["state"] = {"counter": counter, "key": key[:2]}
        self._generator.bit_generator.state = self._state
        return self._generator


_philox = _Philox()


class Place:
    """Where a skip begins. Its random numbers depend on the seed and on that place alone."""

    def __init__(self, key: Words, position: int, n_agreed: int) -> None:
        self.key, self.position = key, position
        #: The rows on which the views have agreed so far.
        self.n_agreed = n_agreed
        self._generator: np.random.Generator | None = None

    @property
    def generator(self) -> np.random.Generator:
        """Valid until this thread's next skip."""
        if self._generator is None:
            self._generator = _philox.at(self.key, self.position)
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
        if not n_rows:
            return 0, 0, None
        n_agreed, n_positive, n_unseen, share, row = _dispatch.build.rounds.skip(
            law, values1, values2, self.key, self.position, n_rows
        )
        return n_agreed, n_positive + self.count_positive(n_unseen, share), row
