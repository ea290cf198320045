"""The views of the table models that learnt from a stream. Their features must never change."""

from itertools import chain

import numpy as np
from scipy import sparse

from cotrain._data.rows import side_by_side
from cotrain._data.types import Matrix
from cotrain._old_formats.stream_columns import Numbers, StreamView, Words
from cotrain._old_formats.stream_words import words_of
from cotrain.tables._encodings import Categories
from cotrain.tables._fields import encode_categories, note_if_strange
from cotrain.tables._sheet import Sheet

_MOST_DEVIATIONS = 5.0


def encode_view(view: StreamView, sheet: Sheet) -> Matrix | None:
    """Return the features of each row, or None if `sheet` has none of the view's columns."""
    if not any(encoding.column in sheet.cells for encoding in view):
        return None
    return side_by_side([_encode_column(encoding, sheet) for encoding in view])


def _encode_column(encoding: Words | Categories | Numbers, sheet: Sheet) -> Matrix:
    if encoding.column not in sheet.cells:
        return sparse.csr_matrix((len(sheet), encoding.n_features)).astype(np.float32)
    if isinstance(encoding, Words):
        return _encode_words(encoding, sheet)
    if isinstance(encoding, Categories):
        return encode_categories(encoding, sheet)
    return _encode_numbers(encoding, sheet)


def _encode_words(encoding: Words, sheet: Sheet) -> Matrix:
    known = {word: position for position, word in enumerate(encoding.words)}
    found = [
        sorted({known[w] for w in words_of(t) if w in known}) for t in sheet.cells[encoding.column]
    ]
    indices = np.fromiter(chain.from_iterable(found), np.int64)
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    weights = encoding.weights[indices].astype(np.float32)
    weights /= np.sqrt(np.bincount(rows, weights * weights))[rows]
    return sparse.csr_matrix((weights, (rows, indices)), (len(found), len(known)))


def _encode_numbers(encoding: Numbers, sheet: Sheet) -> Matrix:
    with np.errstate(over="ignore"):
        scores = (sheet.values(encoding.column, encoding.kind) - encoding.mean) / encoding.deviation
    note_if_strange(sheet, encoding.column, np.abs(scores) > _MOST_DEVIATIONS)
    scores = np.nan_to_num(scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))
    return sparse.csr_matrix(scores[:, None], dtype=np.float32)
