import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cotrain import kernels
from cotrain.kernels import _dispatch
from cotrain.kernels._python.terms import INVISIBLE, LETTER, SIGN, SPACE
from tests.kernels.strategies import assert_builds_agree, generators

ROLES = {"a": LETTER, "é": LETTER, "ह": LETTER, "𐐨": LETTER, " ": SPACE, "!": SIGN, "中": SIGN}
ALPHABET = np.zeros(0x110000, np.uint32)
for character, role in (ROLES | {"\u200b": INVISIBLE}).items():
    ALPHABET[ord(character)] = 4 * ord(character) + role
ALPHABET[ord("A")] = ALPHABET[ord("a")]


def packed(texts):
    spelt = [text.encode() for text in texts]
    return np.frombuffer(b"".join(spelt), np.uint8), np.cumsum([0, *map(len, spelt)])


def test_texts_are_cut_by_the_role_of_each_character():
    texts = packed(["Aé a\u200bé!", "", "中中ह𐐨"])
    numbers, ends, letters, bounds = assert_builds_agree("terms", lambda k: k.cut(*texts, ALPHABET))
    words = [part.tobytes().decode() for part in np.split(letters, bounds[1:-1])]
    assert words == ["\x02", "aé", "!", "中", "ह𐐨"]
    assert (numbers.tolist(), ends.tolist()) == ([0, 1, 1, 2, 0, 0, 3, 3, 4], [0, 4, 5, 9])


@given(st.lists(st.text([*ROLES, "A", "\u200b"], max_size=12), max_size=6), generators)
def test_the_builds_agree(texts, generator):
    numbers, ends, _, bounds = assert_builds_agree(
        "terms", lambda k: k.cut(*packed(texts), ALPHABET)
    )
    n_words = len(bounds) - 1
    codes, _ = assert_builds_agree("terms", lambda k: k.count(numbers, ends, n_words))
    assert_builds_agree("terms", lambda k: k.count(numbers, ends, n_words, 2))
    codes = generator.permutation(codes)[: len(codes) * 2 // 3]
    known = np.where(generator.random(n_words) < 0.8, np.arange(n_words), -1).astype(np.int32)
    weights = generator.random(len(codes), np.float32)
    assert_builds_agree("terms", lambda k: k.weigh(numbers, ends, known, n_words, codes, weights))


def test_the_builds_agree_once_their_tables_have_grown():
    letters = np.random.default_rng(0).choice([*"aéह𐐨 "], (40, 1000))
    texts = packed(map("".join, letters))

    def call(kernel):
        numbers, ends, _, bounds = kernel.cut(*texts, ALPHABET)
        known = np.arange(len(bounds) - 1, dtype=np.int32)
        codes, counts = kernel.count(numbers, ends, len(known))
        assert len(known) > 2048 and len(codes) > 4096  # noqa: PT018
        return kernel.weigh(numbers, ends, known, len(known), codes, counts.astype(np.float32))

    assert_builds_agree("terms", call)


def test_arrays_that_do_not_fit_are_refused_and_broken_text_is_not_overrun():
    with kernels.use("base"):
        kernel, numbers = _dispatch.build.terms, np.array([0, 3], np.int32)
    for bounds in [0, 9], [2, 1], [-1, 1]:
        with pytest.raises(ValueError, match="bounds"):
            kernel.cut(np.zeros(4, np.uint8), np.array(bounds), ALPHABET)
    with pytest.raises(ValueError, match="not there"):
        kernel.count(numbers, np.array([0, 2]), 3)
    broken = np.array([0xFF, 0xBF, 0xBF, 0xBF, 0xF0], np.uint8)
    assert kernel.cut(broken, np.array([0, 5]), ALPHABET)[0].tolist() == [0]
