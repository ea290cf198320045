"""A domain cut into cells: a pair's exact error, and the wait for its next disagreement.

The masses sum to 1. The kind of a cell, or of a row, has three bits: 4 for the positive class, 2 if
view 1 calls it positive, 1 if view 2 does. View 2 is an independent draw from view 1's class with
probability ``independence``, and otherwise a copy. A chance is never found as a difference, so
small ones keep their digits.
"""

from cotrain.kernels._python.law import Law, Wait, count_failures
from cotrain.kernels._python.streams import Stream
from cotrain.kernels._types import Array, Booleans, Floats, Integers, Signs

_CLASS, _FIRST, _SECOND = 4, 2, 1
_DISAGREEMENTS = _SECOND, _FIRST, _CLASS | _SECOND, _CLASS | _FIRST


def error(masses: Floats, kinds: Array, independence: float) -> float:
    """Return Pr(either view is wrong)."""
    cells = _Cells(independence)
    cells.weigh(masses.tolist(), kinds.tolist())
    return cells.total_chance(range(1, 7))


class _Cells(Law):
    def __init__(self, independence: float) -> None:
        self._independence = independence

    def weigh(self, masses: list[float], kinds: list[int]) -> None:
        """Find the chance of each kind of row."""
        self._cells = list(zip(masses, kinds, strict=True))
        self._totals = totals = [0.0] * 8
        for mass, kind in self._cells:
            totals[kind] += mass
        self._firsts = [totals[kind & ~_SECOND] + totals[kind | _SECOND] for kind in range(8)]
        self._seconds = [totals[kind & ~_FIRST] + totals[kind | _FIRST] for kind in range(8)]
        self._copied = [(1.0 - self._independence) * total for total in totals]
        self._chances = []
        for kind in range(8):
            mass = self._firsts[kind & _CLASS] + self._firsts[kind & _CLASS | _FIRST]
            fresh = mass and self._independence * self._firsts[kind] * (self._seconds[kind] / mass)
            self._chances.append(self._copied[kind] + fresh)

    def total_chance(self, kinds: range | tuple[int, ...]) -> float:
        total = 0.0
        for kind in kinds:
            total += self._chances[kind]
        return total

    def wait(self, stream: Stream, n_rows: int) -> Wait:
        rate, negative = self.total_chance(_DISAGREEMENTS), self.total_chance((0, _CLASS))
        positive = self.total_chance((_FIRST | _SECOND, _CLASS | _FIRST | _SECOND))
        n_agreed = count_failures(rate, stream.uniform(), n_rows)
        row = self._draw_row(stream, rate) if n_agreed < n_rows else None
        return Wait(n_agreed, 0, n_agreed, positive and positive / (positive + negative), row)

    def _draw_row(self, stream: Stream, rate: float) -> tuple[list[float], list[float], int]:
        kind, place = 0, stream.uniform() * rate
        for each in _DISAGREEMENTS:
            if self._chances[each] > 0 and place >= 0:
                kind, place = each, place - self._chances[each]
        if stream.uniform() * self._chances[kind] < self._copied[kind]:
            cell = self._draw_cell(kind, 7, stream.uniform() * self._totals[kind])
            x1 = x2 = self._draw_value(cell, stream)
        else:
            cell1 = self._draw_cell(kind, _CLASS | _FIRST, stream.uniform() * self._firsts[kind])
            cell2 = self._draw_cell(kind, _CLASS | _SECOND, stream.uniform() * self._seconds[kind])
            x1, x2 = self._draw_value(cell1, stream), self._draw_value(cell2, stream)
        return [x1], [x2], 1 if kind & _CLASS else -1

    def _draw_cell(self, kind: int, bits: int, place: float) -> int:
        """Among the cells that share these bits with the kind, find this place in their mass."""
        last = 0
        for cell, (mass, other) in enumerate(self._cells):
            if (other ^ kind) & bits == 0 and mass > 0:
                last, place = cell, place - mass
                if place < 0:
                    break
        return last

    def _draw_value(self, cell: int, stream: Stream) -> float:
        return float(cell)


class Points(_Cells):
    """The law of listed points, with these masses and classes. A view is a point's number."""

    shape = "table"

    def __init__(self, masses: Floats, positive: Booleans, independence: float) -> None:
        super().__init__(independence)
        self._masses, self._positive = masses.tolist(), positive.tolist()
        self.n_values = len(masses)

    def aim(self, first: Signs, second: Signs) -> None:
        says = zip(self._positive, first.tolist(), second.tolist(), strict=False)
        kinds = [_CLASS * y + _FIRST * (one > 0) + _SECOND * (two > 0) for y, one, two in says]
        self.weigh(self._masses, kinds)


class Line(_Cells):
    """The law of a line, which is cut wherever the class or a prediction flips.

    It has ``bounds[-1]`` equally likely places, and its class flips at each bound after the first,
    which is 0. The place with quantile q has the value ``q / (q + skew * (1 - q))``.
    """

    shape = "edges"

    def __init__(self, bounds: Integers, skew: float, independence: float) -> None:
        super().__init__(independence)
        self._flips = [(place, _CLASS) for place in bounds[1:].tolist()]
        self._n_values, self._skew = bounds.item(-1), skew

    def error(self, edges1: Floats, edges2: Floats) -> float:
        """Return Pr(either view is wrong)."""
        self.aim(edges1, edges2)
        return self.total_chance(range(1, 7))

    def aim(self, first: Floats, second: Floats) -> None:
        flips, skew = self._flips.copy(), self._skew
        for bit, edges in (_FIRST, first), (_SECOND, second):
            place = 0
            for edge in edges.tolist():
                edge = min(edge, 1.0) if edge > 0 else 0.0
                quantile = edge if skew == 1 else skew * edge / (1.0 - edge + skew * edge)
                # An edge may sit exactly on a value, so the nearest one is tested, not trusted.
                nearest = round(quantile * self._n_values)
                place = max(place, nearest + (self._value_at(nearest) < edge))
                flips.append((place, bit))
        masses, kinds, self._places, size = [], [0], [0], 1.0 / self._n_values
        for place, bit in sorted(flips):
            masses.append((place - self._places[-1]) * size)
            kinds.append(kinds[-1] ^ bit)
            self._places.append(place)
        self.weigh(masses, kinds[:-1])

    def _draw_value(self, cell: int, stream: Stream) -> float:
        start, stop = self._places[cell : cell + 2]
        return self._value_at(start + int(stream.uniform() * (stop - start)))

    def _value_at(self, place: int) -> float:
        quantile: float = place / self._n_values
        return quantile if self._skew == 1 else quantile / (quantile + self._skew * (1 - quantile))
