"""The wait for two formulas to disagree, on rows of the cube that are never written out.

Rows are drawn 512 at a time. A *slice* holds one bit for each of them, so one AND tests a literal
on all. A feature's slice is drawn only when a formula first reads it, and only for the rows that
are still undecided. The row that ends the wait then gets the rest of its features.
`cotrain.kernels._python.boolean` defines formulas, and the law of the rows.
"""

from typing import TypeAlias

import numpy as np

from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Array, Floats, Integers, Signs, Words

_Formula: TypeAlias = tuple[Array, Signs, int | None]

_BLOCK = 512
_ALL = (1 << _BLOCK) - 1
_TERMS_PER_LOOK = 8


def skip(
    key: Words,
    position: int,
    chances: Floats,
    relevant: Integers,
    below: Floats,
    positive_rate: float,
    independence: float,
    formula1: _Formula,
    formula2: _Formula,
    n_rows: int,
) -> tuple[int, int, tuple[Array, Array, int] | None]:
    """Draw at most ``n_rows`` rows as `boolean.fill_cube` would, up to the first disagreement.

    Count the rows before it and those of them that are called positive, and return its two views
    and its label, if it came.
    """
    stream, n_agreed, n_positive = Stream(key, position), 0, 0
    while n_agreed < n_rows:
        positive = toss(stream, positive_rate, _ALL)
        block = _Block(stream, chances, toss(stream, 1 - independence, _ALL))
        block.draw_relevant(relevant.tolist(), below, positive)
        says1, says2 = block.classify(0, formula1), block.classify(1, formula2)
        stops = says1 ^ says2 | 1 << _BLOCK
        length = min((stops & -stops).bit_length() - 1, n_rows - n_agreed)
        n_agreed += length
        n_positive += (says1 % 2**length).bit_count()
        if length < _BLOCK and n_agreed < n_rows:
            label = 2 * (positive >> length & 1) - 1
            return n_agreed, n_positive, (*block.write_out(length), label)
    return n_agreed, n_positive, None


def toss(stream: Stream, chance: float, rows: int) -> int:
    """Keep each row of a slice with this chance.

    Every row tosses a fair coin until it shows heads, and is kept if the chance has a 1 in that
    binary place. Half of the rows leave at each toss, so a dozen random slices decide them all.
    """
    if chance >= 1:
        return rows
    kept, digits = 0, int(chance * 2**64)
    while digits and rows:
        for _ in range(4):
            heads = rows & sum(word << 64 * k for k, word in enumerate(stream.words(8)))
            kept |= heads * (digits >> 63)
            rows, digits = rows ^ heads, (digits << 1) % 2**64
    return kept


class _Block:
    """Both views of 512 rows, as far as they have been drawn."""

    def __init__(self, stream: Stream, chances: Floats, copied: int) -> None:
        self._stream, self._chances, self._copied = stream, chances, copied
        self._columns = {len(chances): _ALL}, {len(chances): _ALL}
        self._missing: tuple[dict[int, int], dict[int, int]] = {}, {}  # the rows left undrawn

    def draw_relevant(self, relevant: list[int], below: Floats, positive: int) -> None:
        """Draw the features on which the class depends, given the class."""
        for view, fresh in enumerate([_ALL, _ALL ^ self._copied]):
            for j in relevant:
                self._columns[view][j] = self._columns[0][j] & self._copied if view else 0
            self._draw_cells(view, relevant, below[0], 1.0, fresh & ~positive)
            self._draw_cells(view, relevant, below[1], 1.0, fresh & positive)

    def classify(self, view: int, formula: _Formula) -> int:
        """Return the rows that a formula calls positive."""
        terms, values, threshold = formula
        positive, undecided = 0, _ALL
        if threshold is None:
            for t, term in enumerate(terms):
                if t % _TERMS_PER_LOOK == 0 and not undecided:
                    break
                fired = self._term_rows(view, term, undecided)
                undecided ^= fired
                positive |= fired if values[t] > 0 else 0
            return positive
        # Binary counters side by side, preset so that passing the threshold overflows them.
        digits = [_ALL * (~threshold >> place & 1) for place in range(threshold.bit_length())]
        for term, value in zip(terms, values.tolist(), strict=True):
            carry = self._term_rows(view, term, _ALL)
            for place in range(value, len(digits)):
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
            positive |= carry
        return positive

    def write_out(self, r: int) -> tuple[Array, Array]:
        """Return both views of one row."""

        def point(view: int) -> Array:
            columns, missing = self._columns[view], self._missing[view]
            known = {j for j in columns if not missing.get(j, 0) >> r & 1}
            bits = [
                columns[j] >> r & 1 if j in known else self._stream.uniform() < chance
                for j, chance in enumerate(self._chances.tolist())
            ]
            return np.array([bits], np.uint8)

        first = point(0)
        return first, first.copy() if self._copied >> r & 1 else point(1)

    def _draw_cells(
        self, view: int, features: list[int], below: Floats, above: float, rows: int
    ) -> None:
        """Share the rows among cells whose running totals are ``below``, and end at ``above``."""
        if features and rows:
            half = len(below) // 2
            middle = below.item(half)
            upper = toss(self._stream, (above - middle) / (above - below.item(0)), rows)
            self._columns[view][features[-1]] |= upper
            self._draw_cells(view, features[:-1], below[:half], middle, rows ^ upper)
            self._draw_cells(view, features[:-1], below[half:], above, upper)

    def _term_rows(self, view: int, term: Array, rows: int) -> int:
        fired = rows
        for literal in term.tolist():
            fired &= self._column(view, literal >> 1, rows) ^ _ALL * (literal & 1)
        return fired

    def _column(self, view: int, j: int, rows: int) -> int:
        """Return a feature's slice, which is right on these rows and on the copied ones."""
        if j not in self._columns[view]:
            rows |= self._copied
            copied, self._missing[view][j] = self._copied if view else 0, _ALL ^ rows
            shared = copied and copied & self._column(0, j, copied)
            fresh = toss(self._stream, self._chances.item(j), rows ^ copied)
            self._columns[view][j] = shared | fresh
        return self._columns[view][j]
