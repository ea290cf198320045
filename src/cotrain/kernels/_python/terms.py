"""Cutting texts into tokens, and finding or counting their terms.

A term is a token or two in a row. Its code is the token's number, or for a pair
``(first + 1) * n_words + second``.
"""

import math
from collections import Counter
from itertools import pairwise

import numpy as np

from cotrain.kernels._types import Array, Integers

#: What a character does: nothing, end a token, go on with one, or be one by itself.
INVISIBLE, SPACE, LETTER, SIGN = range(4)
#: It is the first token of every text, so that a pair says which token follows it.
START = "\x02"


def cut(
    content: Array, bounds: Integers, alphabet: Array
) -> tuple[Array, Integers, Array, Integers]:
    """Cut the texts that lie between the `bounds` of some UTF-8 `content`.

    The `alphabet` has for each code point four times the one that it is read as, plus what it does.
    Return each token's number (int32) with the bounds of each text's tokens, and the distinct
    tokens, in the order in which they were met, as UTF-8 with their bounds.
    """
    words, numbers, ends = {START: 0}, [], [0]
    for start, stop in pairwise(bounds.tolist()):
        tokens = [""]
        for character in content[start:stop].tobytes().decode():
            point, role = divmod(int(alphabet[ord(character)]), 4)
            if role == LETTER:
                tokens[-1] += chr(point)
            elif role != INVISIBLE:
                tokens += [chr(point), ""] if role == SIGN else [""]
        numbers += [0, *(words.setdefault(token, len(words)) for token in tokens if token)]
        ends.append(len(numbers))
    spelt = [word.encode() for word in words]
    letters = np.frombuffer(b"".join(spelt), np.uint8)
    return np.array(numbers, np.int32), np.array(ends), letters, np.cumsum([0, *map(len, spelt)])


def count(
    numbers: Array, ends: Integers, n_words: int, least: int = 1
) -> tuple[Integers, Integers]:
    """Return the codes of the terms that `least` texts have, in order, and how many have each."""
    counts: Counter[int] = Counter()
    for start, stop in pairwise(ends.tolist()):
        counts.update(_codes(numbers[start:stop].tolist(), n_words))
    codes = sorted(code for code in counts if counts[code] >= least)
    return np.array(codes, np.int64), np.array([counts[code] for code in codes], np.int64)


def weigh(
    numbers: Array, ends: Integers, known: Array, n_words: int, codes: Integers, weights: Array
) -> tuple[Array, Array, Integers]:
    """Return as CSR, for each text, the float32 `weights` of the terms in it, at unit length.

    The terms' `codes` are in another numbering of `n_words` words. `known` (int32) has each
    token's number in that, or -1.
    """
    columns = {code: column for column, code in enumerate(codes.tolist())}
    data, indices, indptr = [], [], [0]
    for start, stop in pairwise(ends.tolist()):
        found = _codes(known[numbers[start:stop]].tolist(), n_words)
        row = sorted(columns[code] for code in found if code in columns)
        square = 0.0
        for column in row:
            square += float(weights[column] * weights[column])
        data += [float(weights[column]) / (math.sqrt(square) or 1) for column in row]
        indices += row
        indptr.append(len(indices))
    return np.array(data, np.float32), np.array(indices, np.int32), np.array(indptr, np.int64)


def _codes(words: list[int], n_words: int) -> set[int]:
    pairs = {(one + 1) * n_words + other for one, other in pairwise(words) if min(one, other) >= 0}
    return pairs | {word for word in words if word >= 0}
