"""Matching the names of columns and classes as people type them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from cotrain.tables._errors import TableError, listing, quoted

_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\ufeff]")
_WHOLE_NUMBER_WITH_POINT = re.compile(r"(-?(?:0|[1-9]\d*))[.,]00?")


def tidy(text: str) -> str:
    """Return `text` without stray spaces or invisible characters, and with composed accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def name_key(text: str) -> str:
    """Return what two spellings of one name have in common.

    ``1.0`` is ``1``, because pandas writes whole numbers so in a column that has gaps.
    ``007`` is not ``7``.
    """
    key = tidy(unicodedata.normalize("NFKC", text)).casefold()
    whole = _WHOLE_NUMBER_WITH_POINT.fullmatch(key)
    return whole[1] if whole else key


def category_key(text: str) -> str:
    """Return the key of a category, in which a stray full stop at the end does not count."""
    key = name_key(text)
    return key.removesuffix(".") or key


def find_name(
    wanted: str, names: Sequence[str], *, noun: str, owner: str, keys: Sequence[str] = ()
) -> int:
    """Return the position of `wanted` among `names`, of which an exact spelling comes first.

    `noun` says what is named ("column") and `owner` what has it, for the error messages.
    A caller that looks for many names passes the `keys` of `names`, to save working them out.
    """
    key = name_key(wanted)
    keys = keys or [name_key(name) for name in names]
    alike = [position for position, other in enumerate(keys) if other == key]
    found = [position for position in alike if names[position] == wanted] or alike
    if len(found) == 1:
        return found[0]
    if found:
        numbers = ", ".join(str(position + 1) for position in found)
        raise TableError(
            f"{owner} has more than one {noun} called {quoted(wanted)} (numbers {numbers}); "
            "rename all but one"
        )
    near = near_matches(wanted, names)
    guess = f"did you mean {listing(near)}? It" if near else "it"
    raise TableError(
        f"{owner} has no {noun} {quoted(wanted)}; {guess} has {listing(list(filter(None, names)))}"
    )


def near_matches(wanted: str, names: Sequence[str]) -> list[str]:
    """Return the `names` of which `wanted` could be a misspelling, the closest first."""
    by_key = {name_key(name): name for name in names}
    return [by_key[key] for key in difflib.get_close_matches(name_key(wanted), by_key)]


def unused_name(name: str, names: Sequence[str]) -> str:
    """Return `name`, or else the first of ``name_2``, ``name_3``, ... that is not in `names`."""
    taken = {name_key(other) for other in names}
    candidate, number = name, 1
    while name_key(candidate) in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return `names` with those that are repeated numbered: ``a_1``, ``a_2``."""
    distinct, counts, numbers = list(names), Counter(names), Counter[str]()
    for position, name in enumerate(names):
        while counts[name] > 1 and distinct[position] in counts:
            numbers[name] += 1
            distinct[position] = f"{name}_{numbers[name]}"
    return distinct
