"""The rows that the learner keeps: those with labels, and a bounded sample of the rest.

Each view stays as it came, dense or sparse and float32 or float64, except that the sample does not
keep the zeros of dense rows that are nearly empty. The layout changes no result.
"""

from collections.abc import Sequence
from typing import TypeAlias, cast

import numpy as np

from cotrain._data.rows import Csr, Rows, alike, compressed, gather, take
from cotrain._data.types import Array, Floats, Integers
from cotrain.algorithms._budget.regression import write_at
from cotrain.kernels import _dispatch
from cotrain.storage import stored

#: Some rows of the sample: their views, their random keys, and how many were offered before each.
_Piece: TypeAlias = tuple[list[Rows], Floats, Integers]


@stored("LabelledRows", rows="_content", n_forgotten="n_forgotten")
class LabelledRows:
    """Rows and their class numbers, oldest first, in arrays with room to grow."""

    n_forgotten: int
    _n_rows: int
    _views: list[Rows]
    _labels: Integers
    _positions: Integers

    def __init__(self) -> None:
        self._content = [], np.empty(0, np.int64), np.empty(0, np.int64)
        self.n_forgotten = 0

    def __len__(self) -> int:
        return self._n_rows

    @property
    def views(self) -> list[Rows]:
        return [rows[: self._n_rows] for rows in self._views]

    @property
    def labels(self) -> Integers:
        return self._labels[: self._n_rows]

    @property
    def oldest_position(self) -> int:
        """How many rows the sample had been offered when the oldest label came."""
        return int(self._positions[0])

    def extend(self, views: Sequence[Rows], labels: Integers, positions: Integers) -> None:
        """Add rows, which the caller must not change afterwards."""
        n = self._n_rows
        held = self._views or [rows[:0] for rows in views]
        self._views, self._labels, self._positions, self._n_rows = (
            [_append(buffer, n, rows) for buffer, rows in zip(held, views, strict=True)],
            write_at(self._labels, n, labels),
            write_at(self._positions, n, positions),
            n + len(labels),
        )

    def drop_oldest(self) -> None:
        self._views, self._labels = [rows[1:] for rows in self._views], self._labels[1:]
        self._positions = self._positions[1:]
        self._n_rows, self.n_forgotten = self._n_rows - 1, self.n_forgotten + 1

    @property
    def _content(self) -> tuple[list[Rows], Integers, Integers]:
        """What a file holds: the rows without their room to grow."""
        views = [rows.compact() if isinstance(rows, Csr) else rows for rows in self.views]
        return views, self.labels, self._positions[: self._n_rows]

    @_content.setter
    def _content(self, content: tuple[list[Rows], Integers, Integers]) -> None:
        self._views, self._labels, self._positions = content
        self._n_rows = len(self._labels)


@stored(
    "RowSample",
    capacity="capacity",
    key="_key",
    n_offered="n_offered",
    cutoff="_cutoff",
    pieces="_content",
)
class RowSample:
    """A uniform sample of the rows on offer: a reservoir of those with the lowest random keys.

    A key depends on the row's position alone, so the sample does not depend on the chunks.
    """

    capacity: int
    n_offered: int
    _key: int
    _cutoff: float  # no row with a higher key can still get in

    def __init__(self, capacity: int, key: int) -> None:
        self.capacity, self._key = capacity, key
        self.n_offered, self._cutoff, self._content = 0, float(capacity > 0), []

    def offer(self, views: Sequence[Rows], n_rows: int) -> None:
        """Consider the first ``n_rows`` rows."""
        keys = _dispatch.build.softmax.coins(self._key, self.n_offered, n_rows)
        (picks,) = (keys < self._cutoff).nonzero()
        if len(picks) > self.capacity:
            picks = picks[keys[picks] <= _highest_kept(keys[picks], self.capacity)]
        if len(picks):
            rows = [compressed(take(rows, picks)) for rows in views]
            self._pieces.append((rows, keys[picks], self.n_offered + picks))
            self._n_held += len(picks)
        self.n_offered += n_rows
        # Dropping rows copies the whole sample, so it waits until there are many to drop.
        if self._n_held > 1.25 * self.capacity:
            self._prune()

    def views(self, at_most: int | None = None) -> list[Rows] | None:
        """Return the sample, or a smaller one, in the order of the stream. None if it is empty."""
        if at_most is None or at_most >= self.capacity:
            self._prune()
        pieces = self._lowest(min(at_most or self.capacity, self.capacity))
        return pieces[0][0] if pieces else None

    def drop_before(self, position: int) -> None:
        """Drop the rows that were offered before this one, and let new rows take their places."""
        pieces = self._lowest(self.capacity)
        if pieces and pieces[0][2][0] < position:
            ((views, keys, positions),) = pieces
            kept = np.flatnonzero(positions >= position)
            rest = [take(rows, kept) for rows in views], keys[kept], positions[kept]
            self._content, self._cutoff = [rest] if len(kept) else [], 1.0

    def _prune(self) -> None:
        was_over = self._n_held > self.capacity
        self._content = self._lowest(self.capacity)
        if was_over and self._pieces:
            self._cutoff = float(self._pieces[0][1].max())

    def _lowest(self, n: int) -> list[_Piece]:
        """Gather the n rows of the lowest keys in one piece, if there are any."""
        if len(self._pieces) <= 1 and self._n_held <= n:
            return self._pieces
        views, keys, positions = zip(*self._pieces, strict=True)
        highest = _highest_kept(all_keys := np.concatenate(keys), n)
        picks, kept = [np.flatnonzero(own <= highest) for own in keys], all_keys <= highest
        rows = [gather(pieces, picks) for pieces in zip(*views, strict=True)]
        return [(rows, all_keys[kept], np.concatenate(positions)[kept])]

    @property
    def _content(self) -> list[_Piece]:
        """What a file holds: only the rows that are in the sample."""
        return self._lowest(self.capacity)

    @_content.setter
    def _content(self, pieces: list[_Piece]) -> None:
        self._pieces, self._n_held = pieces, sum(len(keys) for _, keys, _ in pieces)


def _highest_kept(keys: Floats, n: int) -> float:
    return float(np.partition(keys, n - 1)[n - 1]) if n < len(keys) else 1.0


def _append(buffer: Rows, n_held: int, rows: Rows) -> Rows:
    """Write rows after the first ``n_held`` of a buffer. Return it, or a longer one."""
    buffer, rows = alike([buffer, rows])
    if not isinstance(buffer, Csr):
        return write_at(buffer, n_held, cast(Array, rows))
    rows = cast(Csr, rows).compact()
    if n_held + len(rows) > len(buffer):
        buffer = buffer[:n_held].compact()  # frees the entries of forgotten rows
    n_stored = buffer.indptr.item(n_held)
    return Csr(
        write_at(buffer.data, n_stored, rows.data),
        write_at(buffer.indices, n_stored, rows.indices),
        write_at(buffer.indptr, n_held + 1, rows.indptr[1:] + n_stored),
        buffer.n_features,
    )
