"""Columns in any units, brought to one scale on which a wild value does little harm.

A column's *spread* is the median distance from its median, among the values that differ from the
median. That is 1 for an indicator however rare, and a code such as -9999 does not move it,
however many cells hold the code.

    1. clip each value to within 10 spreads of its column's median. A long tail is no accident, so
       this stops short of all but the outer 1% of the column's distinct values. If all the other
       values end well inside that fence, it moves in to one spread beyond them
    2. subtract the mean
    3. divide by the standard deviation, or by half the spread if that is more

Classes that lie apart in a column raise its deviation, and step 3 would punish it for them. So a
continuous column's deviation counts as at most that of a normal column with the same range.

Rows that are mostly zeros are words or categories. They stay sparse and keep their weights, and
only a column that dwarfs the others, such as a price among indicators, is shrunk.

All of it goes by the values of a matrix, and not by how they are stored.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from cotrain._data.rows import Csr, Rows, as_dense, take
from cotrain._data.types import Array, Floats, Integers
from cotrain._data.views import window_length
from cotrain.storage import stored

_FENCE = 10.0  # in spreads, which makes it 6.7 deviations of a normal column
_OUTER_SHARE = 0.01
_CODE = 50.0  # a repeated value that makes a spread so many times wider is taken for a code
_LARGEST = 1e150  # its square is finite
_MOSTLY_EMPTY = 0.25
_DWARFING = 8.0
_FEWEST_ENTRIES, _MOST_SHRUNK = 4, 256
_MOST_ROWS = 8192


@stored("Scaling", annotated=True)
@dataclass(frozen=True)
class ColumnScaling:
    """A value becomes (clip(value, low, high) - centre) scale."""

    low: Floats
    high: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def measure(cls, rows: Rows) -> Self | None:
        """Measure a sample of finite rows. Return None if they are best left as they are."""
        return cls.shrinking(rows) if is_mostly_empty(rows) else cls.standardising(rows)

    @classmethod
    def standardising(cls, rows: Rows) -> Self:
        """Take all three steps."""
        given = as_dense(rows)
        values = np.array(given.T, np.float64, order="C").clip(-_LARGEST, _LARGEST)
        values.sort()
        median = values[:, (len(given) - 1) // 2].copy()
        distances = np.abs(values - median[:, np.newaxis])
        rounding = 4 * np.finfo(np.result_type(given, np.float32)).eps * np.abs(median)
        distances[distances <= np.maximum(rounding, 1e-100)[:, np.newaxis]] = 0
        spread = _spread(distances)
        inner_low, inner_high, n_distinct = _inner_range(values)
        low = np.minimum(median - _FENCE * spread, inner_low)
        high = np.maximum(median + _FENCE * spread, inner_high)
        low, high = _tightened(low, values, spread), -_tightened(-high, -values, spread)
        centre = values.clip(low[:, np.newaxis], high[:, np.newaxis], out=values).mean(axis=1)
        unit = values.std(axis=1)
        if (is_continuous := 2 * n_distinct > max(2, len(given))).any():
            normal_range = 2 * NormalDist().inv_cdf((len(given) - 3 / 8) / (len(given) + 1 / 4))
            np.minimum(unit, np.ptp(values, axis=1) / normal_range, out=unit, where=is_continuous)
        unit = np.maximum(unit, spread / 2)
        # A column that is constant here may not be so in other rows. Its unit can only be guessed.
        is_constant = spread == 0
        unit[is_constant] = 1 if is_constant.all() else np.median(unit[~is_constant])
        reach = 2 * unit * is_constant
        return cls(low - reach, high + reach, np.where(is_constant, median, centre), 1 / unit)

    @classmethod
    def shrinking(cls, rows: Rows) -> Self | None:
        """Bring each column that dwarfs the others to their size, if there is one."""
        matrix = _without_repeats(rows)
        used, places, counts = np.unique(matrix.indices, return_inverse=True, return_counts=True)
        if not len(used):
            return None
        means = np.bincount(places, np.abs(matrix.data) / counts[places])
        usual = np.median(means)
        (large,) = np.nonzero((means > _DWARFING * usual) & (counts >= _FEWEST_ENTRIES))
        large = used[large[np.argsort(-counts[large], kind="stable")[:_MOST_SHRUNK]]]
        sizes = _median_above_zero(np.abs(matrix[:, large].T.toarray()).astype(np.float64))
        if not (dwarfs := sizes > _DWARFING * usual).any():
            return None
        high, scale = np.full(rows.shape[1], np.inf), np.ones(rows.shape[1])
        high[large[dwarfs]], scale[large[dwarfs]] = _FENCE * sizes[dwarfs], usual / sizes[dwarfs]
        return cls(-high, high, np.zeros(len(scale)), scale)

    @property
    def has_one_unit(self) -> bool:
        """Whether the columns were of like size already. An embedding has a few dead ones."""
        ratios = self.scale / np.median(self.scale)
        alike = np.clip(np.sqrt(len(ratios) / 2.5), 2, 4)  # among few, one column soon dominates
        return bool((ratios > 1 / alike).all() and (ratios > alike).sum() <= len(ratios) / 64)

    def with_one_unit(self) -> Self:
        """Return a scaling that keeps the columns' sizes relative to each other."""
        return replace(self, scale=np.full(len(self.scale), np.median(self.scale)))

    def is_needed(self, rows: Rows, *, keeps_length: bool) -> bool:
        """Say whether these rows have mixed units, wild values, or a centre far from zero.

        If rows are not brought to unit length afterwards, their common unit must be near 1 too.
        """
        if not (self.centre.any() and self.has_one_unit):
            return True
        return bool(
            np.abs((as_dense(rows) - self.centre) * self.scale).max() > 3 * _FENCE
            or np.square(self.centre * self.scale).mean() > 1
            or (keeps_length and not 1 / 4 < np.median(self.scale) < 4)
        )

    def apply(self, rows: Rows, dtype: type | None = None) -> Rows:
        """Return a scaled copy, by default in float32 if the rows are. Centring makes it dense."""
        if isinstance(rows, Csr):
            matrix = _without_repeats(rows)
            if not self.centre.any():
                values = self._scaled(matrix.data, matrix.indices)
                return Csr(values, matrix.indices, matrix.indptr, rows.n_features)
            rows = matrix.toarray()
        scaled = np.empty(rows.shape, dtype or (np.float32 if rows.dtype == np.float32 else float))
        length = 1 + 2**15 // rows.shape[1]  # the work is in float64, and stays in the cache
        for start in range(0, len(rows), length):
            scaled[start : start + length] = self._scaled(rows[start : start + length], slice(None))
        return scaled

    def _scaled(self, values: Array, columns: Integers | slice) -> Floats:
        scaled: Floats = np.maximum(values, self.low[columns])
        np.minimum(scaled, self.high[columns], out=scaled)
        scaled -= self.centre[columns]
        scaled *= self.scale[columns]
        scaled[np.isinf(values)] = np.nan  # clipping must not hide it from the checks of rows
        return scaled


def sample_size(rows: Rows) -> int:
    """Say how many rows are enough to measure their columns."""
    return max(256, min(_MOST_ROWS, window_length(rows) // 4))


def evenly_spaced(rows: Rows, n: int) -> Rows:
    """Copy up to n rows from all over."""
    return take(rows, np.linspace(0, len(rows), min(n, len(rows)), endpoint=False, dtype=np.int64))


def is_mostly_empty(rows: Rows) -> bool:
    """Say whether less than a quarter of the values are other than zero."""
    values = _without_repeats(rows).data if isinstance(rows, Csr) else rows
    return bool(np.count_nonzero(values) < _MOSTLY_EMPTY * len(rows) * rows.shape[1])


def _without_repeats(rows: Rows) -> Any:
    """Return a copy with one entry for each value other than zero."""
    from scipy.sparse import csr_matrix

    matrix = rows.to_scipy().copy() if isinstance(rows, Csr) else csr_matrix(rows)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _inner_range(values: Floats) -> tuple[Floats, Floats, Integers]:
    """Give the range of each sorted row without its outer distinct values, and count them all."""
    ranks = (np.diff(values, prepend=values[:, :1]) > 0).cumsum(axis=1)
    last, rows = ranks[:, -1:], np.arange(len(values))
    n_outer = np.ceil(_OUTER_SHARE * last)
    low, high = ((ranks >= rank).argmax(axis=1) for rank in (n_outer, last - n_outer))
    return values[rows, low], values[rows, high], last[:, 0] + 1


def _spread(distances: Floats) -> Floats:
    """Give each row's median above zero, or that of its distinct values if a code has moved it."""
    spread = _median_above_zero(distances)
    of_distinct = _median_above_zero(distances * (np.diff(distances, prepend=0) > 0))
    return np.where(spread > _CODE * of_distinct, of_distinct, spread)


def _tightened(low: Floats, values: Floats, spread: Floats) -> Floats:
    """Where a lower fence stops a value, raise it to one spread below the least that it passes."""
    passes = values >= low[:, np.newaxis]
    least = values.min(axis=1, where=passes, initial=np.inf)
    return np.where(passes.all(axis=1), low, np.maximum(low, least - spread))


def _median_above_zero(values: Floats) -> Floats:
    """Give the lower median of the positive values in each row, or 0. The rows get sorted."""
    values.sort()
    medians: Floats = values[np.arange(len(values)), -1 - np.count_nonzero(values, axis=1) // 2]
    return medians
