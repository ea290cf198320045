"""Reading a column in which each cell is a list of numbers, such as an embedding."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cotrain._data.types import Array, Integers
from cotrain.tables._cells import Cells, is_list_of_numbers
from cotrain.tables._numbers import missing

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# As JSON, Python and NumPy print a list, and as PostgreSQL prints an array.
_BRACKETS = "[](){} \t\r\n"
_LIST = rf"^\s*[\[({{]\s*{_NUMBER}((\s*,\s*|\s+){_NUMBER})*\s*[\])}}]\s*$"
_STARTS_WITH_FLOAT = r"^\s*\[\s*(np\.float\d+\()?-?\d*\.\d[^A-Za-z]*(\z|[eEn])"


def _lists(cells: Cells) -> pa.Array:
    """Return each cell as a list of numbers, or as null if it is none."""
    if is_list_of_numbers(cells.array.type):
        return cells.array
    text = pc.if_else(pc.match_substring_regex(cells.text, _LIST), cells.text, None)
    spaced = pc.replace_substring(pc.utf8_trim(text, _BRACKETS), ",", " ")
    return pc.ascii_split_whitespace(spaced).cast(pa.large_list(pa.float32()))


def _lengths(lists: pa.Array) -> Integers:
    return np.asarray(pc.list_value_length(lists).fill_null(0), dtype=np.int64)


def holds_vectors(sample: Cells) -> bool:
    """Tell vectors, which are all of one length, from lists of codes or tags."""
    lengths = _lengths(_lists(sample))
    counts = np.bincount(lengths[lengths > 1], minlength=1)
    if counts.max() > 0.8 * len(sample):
        return True
    # Lists of floats that are ragged, or printed with "...", must be refused, not read as text.
    n_floats = pc.sum(pc.match_substring_regex(sample.text, _STARTS_WITH_FLOAT)).as_py() or 0
    return bool(n_floats > 0.8 * len(sample))


def read_vectors(cells: Cells, size: int | None) -> tuple[Array, Integers]:
    """Return a row for each cell, NaN where there is no number, and the rows that hold no vector.

    A vector has `size` numbers or, if that is not known yet, as many as most cells have.
    """
    lists = _lists(cells)
    lengths = _lengths(lists)
    size = size or int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    fits = (lengths == size) & (lengths > 0)
    numbers = (lists if fits.all() else lists.filter(fits)).flatten().cast(pa.float32(), safe=False)
    vectors = np.full((len(cells), size), np.nan, dtype=np.float32)
    vectors[fits] = np.asarray(numbers).reshape(np.count_nonzero(fits), size)
    vectors[np.isinf(vectors)] = np.nan
    others = np.flatnonzero(~fits)
    rest = cells.take(others)
    return vectors, others[~(missing(rest) | np.asarray(pc.equal(rest.text, "[]")))]
