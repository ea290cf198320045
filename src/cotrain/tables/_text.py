"""Reading the text of the formats that are text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from cotrain.tables._errors import TableError, quoted


@contextmanager
def reading_text(
    path: Path, encoding: str, title: str | None = None, flag: str = "--encoding cp1252"
) -> Iterator[TextIO]:
    """Open a text file with its line ends as they are. Messages name its `title` and its `flag`.

    A file that declares its encoding, as Excel's do with a byte-order mark, overrules `encoding`.
    """
    with path.open("rb") as raw:
        declared = json.detect_encoding(raw.read(4))
    encoding = encoding if declared == "utf-8" else declared
    try:
        file = path.open(encoding=encoding, newline="")
    except (LookupError, UnicodeError):
        cure = "check the file's name in it" if "=" in encoding else "a usual one is cp1252"
        raise TableError(f"--encoding {quoted(encoding)} is not known; {cure}") from None
    with file:
        try:
            yield file
        except UnicodeError:
            raise TableError(
                f"{title or path} is not {encoding} text; name its encoding, as in {flag} "
                "(which Excel saves in Western Europe and the Americas)"
            ) from None
