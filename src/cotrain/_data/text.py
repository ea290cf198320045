"""Keeping users' text as text: on a terminal, and in CSV, which cannot mark a cell as text."""

import re
from unicodedata import normalize

_NO_NUMBER = r"(?![-+][\d.,]++([eE][-+]?\d+)?\s*+%?\s*+$)"
_OPENS = re.compile(rf"\s*+(=|{_NO_NUMBER}[-+@]\W*\w)")
_ACTS = re.compile(
    rf"""\s*+(
        =(?!=)
        | [-+@=] ( .*\w\( | [^|]*+\|.*! )                # a function call, or a DDE link
        | [-+] [-+\s(]*+ ( "[^"]*+"\s*+& | '[^']*+'! )   # joined strings, or another sheet
        | {_NO_NUMBER} [-+] (?!.*\w\s++\w) (             # no two words in a row, and ...
            [-+\s(]*+ \$?[A-Za-z]{{1,3}}\$?\d            # ... a cell's address
            | .*[\w)%] \s*+ [-+*/^&=<>!]++ \s*+ [\w($"]  # ... or an operator
        )
    )""",
    re.DOTALL | re.VERBOSE,
)


def printable(text: object) -> str:
    """Spell out the characters that a terminal would obey, and that XML does not allow."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in whole)


def guarded(text: str, *, is_copied: bool = False) -> str:
    """Put a ``'`` before text that a spreadsheet would try to compute. A signed number is safe.

    A cell that `is_copied` from CSV to CSV gets one only if the attempt would succeed, which
    spares prose such as ``@name hello`` and ``- an item``.
    """
    plain = normalize("NFKC", text)
    return "'" + text if (_ACTS if is_copied else _OPENS).match(plain) else text


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text
