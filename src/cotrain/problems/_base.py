"""What a simulation asks of a problem."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count
from typing import Any, Protocol, TypeAlias

import numpy as np

from cotrain._data.checks import as_count, as_real
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import as_rows
from cotrain._data.types import Array, Signs, Words
from cotrain.kernels import _threads
from cotrain.problems._skips import CannotSkipError, Place, Skip

Sample: TypeAlias = tuple[Array, Array, Signs]

#: The most bytes that one call of `sample` may return.
MAX_SAMPLE_BYTES = 2**34
#: A block of the stream holds about this many values, so that it stays in the processor's cache.
BLOCK_VALUES = 2**15
#: A long run, and each of its threads, draws about this many at a time.
BATCH_VALUES = 2**18
#: More rows than a run can draw.
ENDLESS = 2**62

# One seed gives independent random numbers for each purpose.
TARGET, STREAM, ERROR, NOISE = 0, 1, 2, 4


def seeds(seed: int, purpose: int, *more: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(as_count("seed", seed), spawn_key=(purpose, *more))


def stream_key(seed: int, purpose: int = STREAM) -> Words:
    return seeds(seed, purpose).generate_state(3, np.uint64).astype(np.uint64, copy=False)


class Sampler(Protocol):
    """All that `simulate` needs of a problem, for type hints.

    It may also have ``error(first, second)``, which gets each view's `Hypothesis` and returns the
    exact Pr(either view is wrong), or None to have it estimated; and for ``skip_ahead``,
    ``disagreements(first, second)``, which returns `Disagreements`.
    """

    def sample(self, n: int, seed: int) -> tuple[Any, Any, Any]:
        """Return both views of ``n`` independent rows, and their labels, -1 or +1."""


Sampler.__module__ = "cotrain.problems"  # in the body, mypy takes it for a member


class Problem(ABC):
    """The base of the library's own problems: a stream made of blocks that stand alone."""

    def __init__(self, independence: float, n_features: int) -> None:
        self._independence = as_real("independence", independence, "[0, 1]")
        self._n_features = n_features
        self._block_length = max(1, BLOCK_VALUES // (2 * n_features))
        n_blocks = max(1, BATCH_VALUES // (2 * n_features * self._block_length))
        self._batch_length = n_blocks * self._block_length

    @property
    def independence(self) -> float:
        """The chance that view 2 is drawn independently of view 1, given the class."""
        return self._independence

    def sample(self, n: int, seed: int = 0) -> Sample:
        """Return ``X1, X2, y``: the first ``n`` rows that `simulate` draws with this seed."""
        n = as_count("n", n, 0, MAX_SAMPLE_BYTES // (16 * self._n_features))
        key, length = stream_key(seed), self._batch_length
        X1, X2, y = _like(self._draw(key, 0, 1), n)

        def fill(start: int) -> None:
            rows = slice(start, start + length)
            self._fill(key, start // self._block_length, (X1[rows], X2[rows], y[rows]))

        if n <= length:
            fill(0)
        else:
            list(_threads.map_ahead(fill, range(0, n, length)))
        return X1, X2, y

    @abstractmethod
    def _draw(self, key: Words, block: int, n_rows: int) -> Sample:
        """Return the first rows of a block. They do not depend on how many are asked for."""

    def _error(self, first: Hypothesis, second: Hypothesis) -> tuple[float, float] | None:
        """Return Pr(either view is wrong) and its standard error, or None to have it sampled."""
        return None

    def _skip(
        self, first: Hypothesis, second: Hypothesis, n_rows: int, place: Place
    ) -> Skip | None:
        """Draw a run of at most ``n_rows`` agreements exactly, or raise `CannotSkipError`.

        Returns None where it is faster to draw the next block of rows.
        """
        raise CannotSkipError(f"{type(self).__name__} has no exact law for its disagreements")

    def _law(self) -> Any:
        """Return the kernel's law from which every `_skip` draws, if there is one."""
        return None

    def _blocks(self, key: Words, n_rows: int, block: int = 0) -> Iterator[Sample]:
        """Yield the blocks that hold so many rows, from this one on."""
        for number, start in enumerate(range(0, n_rows, self._block_length), block):
            yield self._draw(key, number, min(self._block_length, n_rows - start))

    def _fill(self, key: Words, block: int, out: Sample) -> None:
        """Fill the arrays with the rows from the start of this block on."""
        for index, drawn in enumerate(self._blocks(key, len(out[2]), block)):
            for whole, part in zip(out, drawn, strict=True):
                whole[index * self._block_length :][: len(part)] = part

    def _chunks(self, key: Words, block: int) -> Iterator[Sample]:
        """Yield the stream from this block on. A chunk is valid until the next is asked for."""
        n_rows = self._batch_length  # many runs want only a few blocks
        for drawn in self._blocks(key, n_rows, block):
            yield drawn
        # Any other threads draw ahead. The arrays are reused, since fresh pages are slow.
        spare: list[Sample] = []

        def draw(first_block: int) -> Sample:
            try:
                out = spare.pop()
            except IndexError:
                out = _like(drawn, n_rows)
            self._fill(key, first_block, out)
            return out

        step = n_rows // self._block_length
        for batch in _threads.map_ahead(draw, count(block + step, step)):
            yield batch
            spare.append(batch)

    def _sampled_error(
        self, first: Hypothesis, second: Hypothesis, seed: int, n_rows: int
    ) -> tuple[float, float]:
        """Estimate the error on fresh rows, until it is known to 3% or they are used up."""
        n_wrong = n_seen = 0
        for X1, X2, y in self._blocks(stream_key(seed, ERROR), n_rows):
            wrong = (first.predict(as_rows(X1, "X1")) != y) | (
                second.predict(as_rows(X2, "X2")) == -y  # a view that only referees gives 0
            )
            n_wrong, n_seen = n_wrong + int(np.count_nonzero(wrong)), n_seen + len(y)
            if n_wrong >= 1000:
                break
        # Seeing no mistake is not knowing that there is none, hence the added half.
        smoothed = (n_wrong + 0.5) / (n_seen + 1)
        return n_wrong / n_seen, math.sqrt(smoothed * (1 - smoothed) / n_seen)


def _like(sample: Sample, n_rows: int) -> Sample:
    """Return room for so many rows of the same shapes and types."""
    X1, X2, y = (np.empty((n_rows, *part.shape[1:]), part.dtype) for part in sample)
    return X1, X2, y
