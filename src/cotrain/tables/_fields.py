"""From columns of categories, numbers, dates and vectors to features."""

from collections import Counter
from functools import cache
from itertools import pairwise
from typing import Any, Literal, cast

import numpy as np
from scipy import sparse

from cotrain._data.rows import side_by_side
from cotrain._data.types import Array, Booleans, Integers, Matrix
from cotrain.tables._encodings import Categories, FieldEncoding, Fields, Kind, Ramps, Vectors
from cotrain.tables._errors import quoted
from cotrain.tables._names import category_key
from cotrain.tables._sheet import Sheet

_MOST_CATEGORIES = 10_000
_MOST_DENSE_CATEGORIES = 512
_QUANTILES = np.linspace(0, 1, 9)
_FEWEST_KNOTS = 5
# In a smaller table, even a word or category that matters may well occur only once.
_ROWS_TO_EXPECT_REPEATS = 100


def least_count(n_rows: int) -> int:
    """Return in how many of `n_rows` a term or a category must be to count."""
    return 2 if n_rows >= _ROWS_TO_EXPECT_REPEATS else 1


def fit_field(sheet: Sheet, column: str, kind: Kind, rows: Integers) -> FieldEncoding | None:
    """Fit to some `rows` of a column, or return None if it tells no rows apart."""
    if kind == "number" or kind == "date":
        return _fit_ramps(sheet, column, kind, rows)
    if kind == "vector":
        vectors = np.ma.masked_invalid(sheet.vectors(column)[rows])
        if not vectors.size or not vectors.ptp(axis=0).filled(0).any():
            return None
        return Vectors(column, vectors.mean(axis=0, dtype=float).filled(0))
    counts = Counter(map(cache(category_key), sheet.cells[column].take(rows)))
    common = counts.most_common(_MOST_CATEGORIES)
    keys = sorted(key for key, count in common if key and count >= least_count(len(rows)))
    return Categories(column, keys) if keys and len(counts) > 1 else None


def _fit_ramps(
    sheet: Sheet, column: str, kind: Literal["number", "date"], rows: Integers
) -> Ramps | None:
    values, convention = sheet.read(column, kind)
    # Halved, so that no difference of two of them overflows.
    halves = values[rows][~np.isnan(values[rows])] / 2
    if not len(halves) or halves.min() == halves.max():
        return None
    # Each knot is one of the values, or a flag would be several features, all alike.
    knots = np.unique(np.quantile(halves, _QUANTILES, method="nearest"))
    if len(knots) < _FEWEST_KNOTS:
        knots = np.unique(np.quantile(np.unique(halves), _QUANTILES, method="nearest"))
    return Ramps(column, kind, 2 * knots, float(2 * np.median(halves)), cast(Any, convention))


def fit_fields(sheet: Sheet, encodings: list[FieldEncoding], rows: Integers) -> Fields:
    """Find how to centre the features of `encodings`, and bring `rows` to a mean square of 1."""
    means, variance = [], 0.0
    for encoding in encodings:
        features = _encode(encoding, sheet, rows).astype(float)
        means.append(np.asarray(features.mean(axis=0)).ravel())
        is_flags = sparse.issparse(features)
        variance += float(means[-1] @ (1 - means[-1]) if is_flags else features.var(axis=0).sum())
    n_categories = sum(each.n_features for each in encodings if isinstance(each, Categories))
    mean = np.concatenate(means) if n_categories <= _MOST_DENSE_CATEGORIES else None
    return Fields(encodings, mean, variance**0.5 or 1.0)


def encode_fields(fields: Fields, sheet: Sheet) -> Matrix:
    """Return the features of each row. A column that `sheet` lacks is read as empty."""
    parts = (_encode(encoding, sheet, slice(None)) for encoding in fields.encodings)
    if fields.mean is None:
        features = side_by_side([sparse.csr_matrix(part) for part in parts])
    elif isinstance(fields.encodings[-1], Vectors) and len(fields.encodings) == 1:
        features = next(parts)  # In place, since vectors may take much of the memory.
        features -= fields.mean
    else:
        features = np.empty((len(sheet), fields.n_features), dtype=np.float32)
        start = 0
        for part in parts:
            stop = start + part.shape[1]
            dense = part.toarray() if isinstance(part, sparse.csr_matrix) else part
            np.subtract(dense, fields.mean[start:stop], out=features[:, start:stop])
            start = stop
    features /= np.float32(fields.length)
    return features


def _encode(encoding: FieldEncoding, sheet: Sheet, rows: Integers | slice) -> Matrix:
    if isinstance(encoding, Categories):
        return encode_categories(encoding, sheet)[rows]
    if isinstance(encoding, Ramps):
        return _encode_ramps(encoding, sheet, rows)
    if encoding.column not in sheet.cells:
        return np.tile(encoding.mean.astype(np.float32), (len(sheet), 1))[rows]
    vectors = sheet.vectors(encoding.column, encoding.n_features)[rows]
    np.copyto(vectors, encoding.mean, where=np.isnan(vectors), casting="same_kind")
    return vectors


def encode_categories(encoding: Categories, sheet: Sheet) -> Matrix:
    """Return a 1 in each row at its category, if it has one that is known."""
    positions = np.full(len(sheet), -1)
    if encoding.column in sheet.cells:
        texts, codes = sheet.cells[encoding.column].distinct()
        known = {key: position for position, key in enumerate(encoding.keys)}
        positions = np.array([known.get(category_key(text), -1) for text in texts], int)[codes]
        note_if_strange(sheet, encoding.column, positions < 0)
    rows = np.flatnonzero(positions >= 0)
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csr_matrix((ones, (rows, positions[rows])), (len(sheet), encoding.n_features))


def _encode_ramps(encoding: Ramps, sheet: Sheet, rows: Integers | slice) -> Array:
    knots = encoding.knots / 2
    halves = np.full(len(sheet), np.nan)
    if encoding.column in sheet.cells:
        halves = sheet.read(encoding.column, encoding.kind, encoding.convention)[0] / 2
        note_if_strange(sheet, encoding.column, _is_far(encoding, halves))
    halves = np.nan_to_num(halves[rows], nan=encoding.median / 2)
    ramps = np.empty((len(halves), len(knots) - 1), dtype=np.float32)
    for ramp, (low, high) in zip(ramps.T, pairwise(knots), strict=True):
        ramp[:] = (halves.clip(low, high) - low) / (high - low)
    return ramps


def _is_far(encoding: Ramps, halves: Array) -> Booleans:
    """Mark the values that lie further outside the fitted range than that is wide."""
    low, high = encoding.knots[[0, -1]] / 2
    return np.asarray(np.abs(halves - halves.clip(low, high)) > high - low)


def is_familiar(encoding: FieldEncoding, sheet: Sheet) -> Booleans:
    """Mark the cells that hold a known category, a number near the known ones, or a vector."""
    if isinstance(encoding, Categories):
        return np.asarray(encode_categories(encoding, sheet).getnnz(axis=1) > 0)
    if isinstance(encoding, Vectors):
        return sheet.cells[encoding.column].is_filled()
    halves = sheet.read(encoding.column, encoding.kind, encoding.convention)[0] / 2
    return ~np.isnan(halves) & ~_is_far(encoding, halves)


def note_if_strange(sheet: Sheet, column: str, is_strange: Booleans) -> None:
    """Point out a column that seems to be in other units or codes than the model knows."""
    is_filled = sheet.cells[column].is_filled()
    rows = np.flatnonzero(is_strange & is_filled)
    remark = f"most cells of column {quoted(column)} are unlike any that the model knows"
    example = f": {sheet.cite(column, rows[0])}" if len(rows) else ""
    sheet.table.note(remark + example, remark, len(rows), among=int(is_filled.sum()))
