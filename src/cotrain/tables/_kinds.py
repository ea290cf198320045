"""Telling what a column holds."""

import re

import numpy as np

from cotrain.tables._cells import Cells
from cotrain.tables._dates import read_dates
from cotrain.tables._encodings import Kind
from cotrain.tables._names import name_key
from cotrain.tables._numbers import read_numbers
from cotrain.tables._terms import UNSPACED
from cotrain.tables._vectors import holds_vectors

_SAMPLE_SIZE = 1000
_FEW = 30
# A word has two characters or more. To `re`, the vowel signs of some scripts are none.
_SPACED = "[\\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff]"
_WORD = re.compile(f"[{UNSPACED}](?=[{UNSPACED}])|(?:(?![{UNSPACED}]){_SPACED}){{2,}}")
_CODE = re.compile(r"0\d+")
_LEAST_SHARE_OF_CODES = 0.02
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|index|__index_level_\d+__|unnamed: \d+)|.*[a-z]I[Dd]"
)
_SERIAL = re.compile(r"(?=.*\d)[\w:#-]+", re.ASCII)
_ROWS_TO_TELL_IDS = 20


def sample_of(cells: Cells) -> Cells:
    """Return some filled cells from all over a column: enough to tell what it holds."""
    rows = np.flatnonzero(cells.is_filled())
    if len(rows) > _SAMPLE_SIZE:
        # Not every n-th, which could fall in step with a table's own pattern.
        rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLE_SIZE, replace=False))
    return cells.take(rows)


def kind_of(sample: Cells) -> Kind:
    """Return the kind of a column, given some of its filled cells."""
    if holds_vectors(sample):
        return "vector"
    distinct = {name_key(text) for text in sample}
    has_few_values = len(distinct) <= min(_FEW, len(sample) / 4)
    # A stray word among numbers is a slip, but "5 or more" beside 1 to 4 is one more category.
    needed_share = 0.95 if has_few_values else 0.5
    if read_numbers(sample).share_read() > needed_share:
        # Likewise a stray leading zero is a slip, but more of them show postcodes or the like.
        n_codes = sum(1 for text in sample if _CODE.fullmatch(text.strip()))
        return "category" if n_codes > max(1, _LEAST_SHARE_OF_CODES * len(sample)) else "number"
    if read_dates(sample).share_read() > needed_share:
        return "date"
    mean_words = sum(len(_WORD.findall(text)) for text in distinct) / max(1, len(distinct))
    # Names of countries or towns are many, but short, and each comes again and again.
    most_words = 3 if has_few_values else 2 if len(distinct) <= len(sample) / 4 else 1.2
    return "category" if mean_words <= most_words else "text"


def is_id(name: str, cells: Cells) -> bool:
    """Return whether a column only tells the rows apart: by its name, or as serial numbers do."""
    sample = sample_of(cells)
    if holds_vectors(sample):
        return False
    texts = [text.strip() for text in sample]
    if not texts or len(set(texts)) < 0.95 * len(texts):
        return False
    if _ID_NAME.fullmatch(name.strip()):
        return True
    if len(texts) < _ROWS_TO_TELL_IDS:
        return False
    if all(text.isdecimal() and len(text) < 19 for text in texts):
        numbers = list(map(int, texts))
        return max(numbers) - min(numbers) < 2 * len(cells)
    is_serial = sum(1 for text in texts if _SERIAL.fullmatch(text)) > 0.95 * len(texts)
    return is_serial and kind_of(sample) not in ("number", "date")
