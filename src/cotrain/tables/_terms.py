"""Texts as binary tf-idf of their tokens, and of pairs of tokens.

A saved model's terms depend on how texts are cut, so that must not change.
"""

import re
import sys
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from cotrain._data.types import Array, Booleans, Integers, Matrix
from cotrain.kernels import _dispatch
from cotrain.kernels._python.terms import INVISIBLE, LETTER, SIGN, SPACE
from cotrain.tables._cells import parts_of, texts_array
from cotrain.tables._encodings import Terms

#: Thai, Lao, Burmese, Khmer, Japanese and Chinese, which have no spaces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Together they leave room for a model of 1,000 classes.
_MOST_TERMS = 80_000
_MOST_CONTENT_WORDS = 40_000
# A token is a run of letters, digits and accents, any other sign, or a character of a script that
# has no spaces.
_STANDS_ALONE = rf"[^\pL\pN\pM_]|[{UNSPACED}]"
_INVISIBLE = r"[\p{Cf}\x00-\x08\x0e-\x1b\x7f]"
_TYPESET = {"'": "[\u2018\u2019]", '"': "[\u201c-\u201e]", "-": r"\p{Pd}"}
_CONTENT = re.compile(rf"\w\S+|[{UNSPACED}] [{UNSPACED}]")


class Tokens(NamedTuple):
    """Some texts' tokens, as positions among the distinct `words`, and where each text's end."""

    numbers: Array
    ends: Integers
    words: pa.Array


def cut(texts: pa.Array) -> Tokens:
    """Cut `texts`, which are large strings and not null."""
    is_foreign = pc.invert(pc.string_is_ascii(texts))
    if is_foreign.true_count:
        # Decomposed, since only some releases of Arrow compose, and terms must not depend on that.
        foreign = pc.utf8_normalize(texts.filter(is_foreign), "NFKD")
        for points in map(_code_points, parts_of(foreign)):
            if len(new := np.unique(points[_alphabet()[points] == 0])):
                _alphabet()[new] = _entries(new)
        texts = pc.replace_with_mask(texts, is_foreign, foreign)
    _, offsets, content = (np.frombuffer(buffer or b"", np.uint8) for buffer in texts.buffers())
    starts = offsets.view(np.int64)[texts.offset :][: len(texts) + 1]
    numbers, ends, letters, bounds = _dispatch.build.terms.cut(content, starts, _alphabet())
    buffers = pa.py_buffer(bounds), pa.py_buffer(letters)
    return Tokens(numbers, ends, pa.LargeStringArray.from_buffers(len(bounds) - 1, *buffers))


@cache
def _alphabet() -> Array:
    """Return the kernel's entry for each character, which is 0 until the character is met."""
    alphabet = np.zeros(sys.maxunicode + 1, dtype=np.uint32)
    alphabet[:128] = _entries(np.arange(128))
    return alphabet


def _entries(points: Array) -> Array:
    characters = texts_array(list(map(chr, points.tolist())))
    for plain, typeset in _TYPESET.items():
        characters = pc.replace_substring_regex(characters, typeset, plain)
    lower = pc.utf8_lower(characters)
    is_of_role = {
        INVISIBLE: pc.match_substring_regex(characters, _INVISIBLE),
        SPACE: pc.utf8_is_space(lower),
        SIGN: pc.match_substring_regex(lower, _STANDS_ALONE),
    }
    roles = np.select(list(map(np.asarray, is_of_role.values())), list(is_of_role), LETTER)
    return np.asarray(4 * _code_points(lower) + roles)


def _code_points(texts: pa.Array) -> Array:
    return np.frombuffer("".join(texts.to_pylist()).encode("utf-32-le"), "<u4")


def fit_terms(tokens: Tokens, rows: Integers, columns: list[str], least: int) -> Terms | None:
    """Return the terms that are in `least` of the `rows` or more, if there are any."""
    texts = pa.LargeListArray.from_arrays(tokens.ends, tokens.numbers).take(rows)
    # Numbered afresh, so that no other row has a say in the order of the terms.
    coded = texts.flatten().dictionary_encode()
    numbers, words = np.asarray(coded.indices), tokens.words.take(coded.dictionary).to_pylist()
    ends = np.asarray(texts.offsets)
    codes, counts = _dispatch.build.terms.count(numbers, ends, len(words), least)
    # Code 0 is the mark that starts each text, which alone says nothing.
    kept = np.flatnonzero(codes)[np.argsort(-counts[codes > 0], kind="stable")[:_MOST_TERMS]]
    terms = [
        f"{words[first - 1]} {words[last]}" if first else words[last]
        for first, last in (divmod(code, len(words)) for code in codes[kept].tolist())
    ]
    weights = 1 + np.log((1 + len(rows)) / (1 + counts[kept]))
    return Terms(columns, terms, weights) if terms else None


def content_words(terms: Terms) -> Terms | None:
    """Return those of the `terms` that are words, and no English stop words, if there are any."""
    listed = files("cotrain.tables").joinpath("stop_words.txt").read_text("utf-8")
    stop_words = set(re.sub("#.*", "", listed).split())
    kept = [
        position
        for position, term in enumerate(terms.terms)
        if _CONTENT.fullmatch(term) and term not in stop_words
    ][:_MOST_CONTENT_WORDS]
    if not kept:
        return None
    return Terms(terms.columns, [terms.terms[position] for position in kept], terms.weights[kept])


def encode_terms(terms: Terms, tokens: Tokens) -> Matrix:
    """Return a row of unit length for each text, or of zeros if it has none of the terms."""
    words, codes = _vocabulary(terms)
    known = np.asarray(pc.index_in(tokens.words, words).fill_null(-1))
    weights = terms.weights.astype(np.float32)
    parts = _dispatch.build.terms.weigh(*tokens[:2], known, len(words), codes, weights)
    return sparse.csr_matrix(parts, (len(tokens.ends) - 1, len(codes)))


def has_known_word(terms: Terms, tokens: Tokens) -> Booleans:
    """Mark the texts that have a word among the `terms`. Punctuation does not count."""
    words, codes = _vocabulary(terms)
    is_term = pc.is_in(tokens.words, words.take(codes[codes < len(words)]))
    is_word = pc.and_(is_term, pc.match_substring_regex(tokens.words, r"^[\pL\pN]"))
    return np.logical_or.reduceat(np.asarray(is_word)[tokens.numbers], tokens.ends[:-1])


@lru_cache(maxsize=8)
def _vocabulary(terms: Terms) -> tuple[pa.Array, Integers]:
    """Return the words that the terms are made of, and each term's code."""
    parts = pc.split_pattern(texts_array(terms.terms), " ", max_splits=1)
    coded, bounds = parts.flatten().dictionary_encode(), np.asarray(parts.offsets)
    numbers = np.asarray(coded.indices, dtype=np.int64)
    first = np.where(np.diff(bounds) > 1, numbers[bounds[:-1]] + 1, 0)
    return coded.dictionary, first * len(coded.dictionary) + numbers[bounds[1:] - 1]
