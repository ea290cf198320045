"""Reading a column of labels. A cell that is not one plain value never becomes a class."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from cotrain.tables._cells import Cells, text_of
from cotrain.tables._errors import TableError, listing
from cotrain.tables._names import name_key
from cotrain.tables._sheet import Sheet

_ZEROS_AFTER_POINT = re.compile(r"\.0*$|(?<=\.\d)(\d*?)0+$")
_NESTED = re.compile(r"\{.*\}|c?[\[(]\s*[\[({'\"].*[\])]|\[[\d.]+( +[\d.]+)+ *\]", re.DOTALL)
_FOR_NONE = re.compile(r"[-\u2212](1|9+|100)")
_NEGATIVE = re.compile(r"[-\u2212][\d.,]+")
# These join labels and do little else. The others are common within one label, too.
_PLAIN_JOINS = "#|;"
_JOINS = (*_PLAIN_JOINS, ",", "\u3001", "/", "+", "&", " and ", " ")


def read_labels(sheet: Sheet, name: str, classes: Sequence[str] = ()) -> Cells:
    """Return each label as its name, and empty where there is none.

    Annotation tools export a list of labels for each row, and databases write 1 as 1.000. If the
    `classes` are known, the caller deals with any label that is none of them, except -1.
    """
    cells, cite, note = sheet.cells[name], partial(sheet.cite, name), sheet.table.note
    texts, codes = cells.distinct()
    first_rows = np.unique(codes, return_index=True)[1].tolist()
    known = set(map(name_key, classes))
    labels = []
    for text, row in zip(texts, first_rows, strict=True):
        listed = [text.strip()] if name_key(text) in known else _listed(text.strip())
        if len(listed) > 1:
            raise TableError(f"{cite(row)}, which is {len(listed)} labels; a row takes one")
        is_number = cells.is_number[row] and "e" not in text
        label = _ZEROS_AFTER_POINT.sub(r"\1", text) if is_number else "".join(listed)
        if known and _FOR_NONE.fullmatch(key := name_key(label)) and key not in known:
            note(
                f"{cite(row)}, which is none of the classes; every {key} there is read as no label"
            )
            label = ""
        labels.append(label)
    keys = dict(zip(map(name_key, labels), first_rows, strict=True))
    keys.pop("", None)
    for key, row in () if known else keys.items():
        if doubt := _doubt(key, keys):
            raise TableError(f"{cite(row)}, which {doubt}")
    return Cells.of(labels).take(codes)


def _listed(text: str) -> list[str]:
    """Return the items of a list as JSON or Python prints it, or else the text alone."""
    if text.startswith("[") and text.endswith("]"):
        for spelling in (text, text.replace("'", '"'), text.replace("None", "null")):
            with suppress(ValueError, RecursionError):
                return [text_of(item) for item in json.loads(spelling)]
    return [text]


def _doubt(key: str, keys: Collection[str]) -> str | None:
    """Return why a label may be no class, and the remedy, given all the labels of its column."""
    if _NESTED.fullmatch(key):
        return "is a record or a list, not a label; put each row's class in a column of its own"
    if _FOR_NONE.fullmatch(key):
        others = sorted(set(keys) - {key})
        if others in ([key[1:]], [f"+{key[1:]}"]) or any(map(_NEGATIVE.fullmatch, others)):
            return None
        return (
            f"may be a class or stand for no label; name the classes ({listing(others)}) with "
            f"--classes, and {key} among them only if it is one"
        )
    for join in _JOINS:
        parts = [part for part in map(str.strip, key.strip("[]()").split(join)) if part]
        n_labels = sum(part in keys for part in parts)
        if len(parts) > 1 and n_labels >= (1 if join in _PLAIN_JOINS else len(parts)):
            return (
                f"looks like {len(parts)} labels, and a row takes one; "
                "if it is one class, name all the classes with --classes"
            )
    return None
