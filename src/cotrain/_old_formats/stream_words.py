"""How the table models that learnt from a stream cut text into words. It must not change."""

import re
import unicodedata

_ASCII_WORD = re.compile(r"\w\w+")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so pairs of characters stand in.
_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = re.compile(f"[{_SCRIPTS}]+")
# To `re`, the vowel signs of Hebrew, Arabic and the Indic scripts are not part of a word.
_WORD_OR_EMOJI = re.compile(
    "[\\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff]{2,}"
    "|[\u2600-\u27bf\U0001f300-\U0001faff]"
)


def words_of(text: str) -> list[str]:
    """Return the words of two characters or more, in lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).casefold()
    runs = _UNSPACED.findall(text)
    pairs = [run[start : start + 2] for run in runs for start in range(max(1, len(run) - 1))]
    return _WORD_OR_EMOJI.findall(_UNSPACED.sub(" ", text)) + pairs
