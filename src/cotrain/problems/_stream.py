"""One seed's stream of a problem: all that a simulation knows of it."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cotrain._data.checks import as_count
from cotrain._data.hypothesis import Hypothesis
from cotrain._data.rows import Rows, stack
from cotrain._data.types import Label, Signs, Words
from cotrain._data.views import as_pair
from cotrain.problems._base import Sampler, stream_key
from cotrain.problems._noise import LabelNoise
from cotrain.problems._skips import Place, Skip
from cotrain.problems._user import UserProblem, as_problem

Chunk: TypeAlias = tuple[Rows, Rows, Signs]

#: Each view of a short block holds about this many values.
_FEW_VALUES = 512


class ProblemStream:
    """Rows by their place in the stream, the oracle's answers, and the truth about a pair."""

    def __init__(
        self, problem: Sampler, classes: Sequence[Label], seed: int, label_noise: float
    ) -> None:
        self._problem, self._seed = as_problem(problem, classes), as_count("seed", seed)
        self.noise = LabelNoise(label_noise, seed)
        self.block_length = self._problem._block_length
        self._start = self._stop = -1  # the places in the stream that the current chunk spans
        self._short_block, self._short_length = -1, 0
        if type(self._problem) is not UserProblem:  # which draws whole blocks anyway
            length = max(4, _FEW_VALUES // self._problem._n_features)
            self._short_length = min(length, self.block_length)

    def chunk_at(self, position: int) -> tuple[Chunk, int]:
        """Return a chunk that holds the row at this place, and that row's index in it."""
        if not self._start <= position < self._stop:
            block, index = divmod(position, self.block_length)
            if position - index != self._stop:
                self._chunks = self._problem._chunks(self._key, block % 2**64)
            X1, X2, y = next(self._chunks)
            self._chunk = (*as_pair(X1, X2), y)
            self._start, self._stop = position - index, position - index + len(y)
        return self._chunk, position - self._start

    def block_at(self, position: int) -> tuple[Chunk, int]:
        """Do as `chunk_at`, but end with that row's block, however many threads draw ahead."""
        (rows1, rows2, labels), index = self.chunk_at(position)
        stop = index - index % self.block_length + self.block_length
        return (rows1[:stop], rows2[:stop], labels[:stop]), index

    def short_block_at(self, position: int) -> tuple[Chunk, int]:
        """Do the same on another stream, whose blocks are short, for a run that skips."""
        if not (length := self._short_length):
            return self.chunk_at(position)
        block, index = divmod(position, length)
        if block != self._short_block:
            X1, X2, y = self._problem._draw(self._skip_keys[1], block % 2**63, length)
            self._short_chunk, self._short_block = (*as_pair(X1, X2), y), block
        return self._short_chunk, index

    def skip(
        self, first: Hypothesis, second: Hypothesis, n_rows: int, position: int, n_agreed: int
    ) -> Skip | None:
        """Draw a run of agreements from this place on, after so many: see `Problem._skip`."""
        return self._problem._skip(
            first, second, n_rows, Place(self._skip_keys[0], position, n_agreed)
        )

    def law(self) -> tuple[object, Words]:
        """Return the kernel's law for those skips, or None, and the key of its random numbers."""
        return self._problem._law(), self._skip_keys[0]

    def first_rows(self, n_rows: int) -> Chunk:
        """Return the start of the stream in one piece."""
        blocks = self._problem._blocks(self._key, n_rows)
        X1, X2, y = zip(*((*as_pair(X1, X2), y) for X1, X2, y in blocks), strict=True)
        return stack(X1), stack(X2), np.concatenate(y)

    def error(self, first: Hypothesis, second: Hypothesis, n_rows: int) -> tuple[float, float]:
        """Return Pr(either view is wrong) and its standard error: exact, or from so many rows."""
        exact = self._problem._error(first, second)
        return exact or self._problem._sampled_error(first, second, self._seed, n_rows)

    # A tiny run would spend much of its time on seeds that it does not use.

    @cached_property
    def _key(self) -> Words:
        return stream_key(self._seed)

    @cached_property
    def _skip_keys(self) -> tuple[Words, Words]:
        """One for the waits, and one for the short blocks. A `SeedSequence` takes much longer."""
        digest = hashlib.blake2b(f"skips {self._seed:x}".encode(), digest_size=48).digest()
        words = np.frombuffer(digest, "<u8").astype(np.uint64)
        return words[:3], words[3:]
