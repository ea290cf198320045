"""Which columns a model learns from, and which of its columns a table has."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from cotrain._labelling.labels import read_labels
from cotrain.tables._errors import TableError, listing
from cotrain.tables._formats import ReadOptions, Table
from cotrain.tables._frames import frame_table
from cotrain.tables._names import name_key, near_matches
from cotrain.tables._sheet import Sheet

_SOURCES = {"answer", "model", "guess", "unsure", "draft", "skipped"}
_OF_PREDICT_AND_REVIEW = re.compile(r"(prediction|confidence|final_label)(_\d+)?|probability_.+")
_OF_BATCH_AND_EXPORT = re.compile(r"(question_id|row|by|answer)(_\d+)?")
_PLAIN_VALUE = re.compile(r"[-+]?[\d.]+|yes|no|y|n|true|false|t|f")
_FEW_COLUMNS = 2
_ROWS_TO_RULE_OUT = 200
_MOST_SPELLINGS = 5


def written_by_cotrain(sheet: Sheet) -> list[str]:
    """Return the views' columns that an earlier command added. One name alone proves nothing."""
    keys = {name_key(name): name for name in sheet.in_views}
    every = set(map(name_key, sheet.table.names))
    sources = [
        name
        for key, name in keys.items()
        if re.fullmatch(r"source(_\d+)?", key) and _values_among(sheet, name, _SOURCES)
    ]
    patterns = []
    if sources or {"prediction", "confidence"} <= every:
        patterns.append(_OF_PREDICT_AND_REVIEW)
    if {"row", "answer"} <= every and name_key(sheet.table.names[0]) in ("row", "question_id"):
        patterns.append(_OF_BATCH_AND_EXPORT)
    return sources + [name for key, name in keys.items() if any(p.fullmatch(key) for p in patterns)]


def without_labels(sheet: Sheet, label_columns: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Return the views' columns, less cotrain's own and those whose values are just the classes.

    Where classes are as plain as 0 and 1, or yes and no, several such columns are indicators.
    """
    spellings = classes or [
        t for name in label_columns for t in read_labels(sheet, name).distinct()[0]
    ]
    keys, own = set(map(name_key, spellings)) - {""}, written_by_cotrain(sheet)
    values = {name: _values_among(sheet, name, keys) for name in sheet.in_views if name not in own}
    alike = [name for name, found in values.items() if found]
    if all(map(_PLAIN_VALUE.fullmatch, keys)):
        alike = [name for name in alike if values[name] == keys]
        if len(alike) > _FEW_COLUMNS:
            sheet.table.note(
                f"{listing(alike)} hold the same values as the classes, and are learnt from; "
                "if one holds labels, leave it out with --columns"
            )
            alike = []
    kept = [name for name in sheet.in_views if name not in own + alike]
    if own + alike:
        problem = f"{listing(own + alike)} hold the classes, or cotrain's own output"
        if not kept:
            raise TableError(f"all of {problem}; to learn from them, name them in --columns")
        sheet.table.note(f"{problem}, and are left out; to learn from them, use --columns")
    return kept


def as_at_labelling(options: ReadOptions, has_header: bool) -> ReadOptions:
    """Without this, a row of data that holds a 1 and a 2 would pass for the header."""
    return replace(options, header=options.header and has_header)


@contextmanager
def read_frame(
    frame: Any, columns: Sequence[str], shown: Sequence[str], allow_missing_columns: bool
) -> Iterator[Sheet]:
    """Yield a model's `columns` of a frame or of records, and then warn of what came up."""
    # As in a file, an empty row gets no prediction.
    table = replace(frame_table(frame, [*columns, *shown]), keeps_empty_rows=False)
    refusal = None if allow_missing_columns else "allow_missing_columns=True"
    yield Sheet(table, columns_present(columns, table, refusal) if len(table) else [])
    for note in table.notes:
        warnings.warn(note, stacklevel=4)


def columns_present(columns: Sequence[str], table: Table, refusal: str | None) -> list[str]:
    """Return a model's `columns` that `table` has. With a `refusal`, it must have all."""
    keys = set(map(name_key, table.names))
    present = [name for name in columns if name_key(name) in keys]
    absent = [name for name in columns if name_key(name) not in keys]
    if not present:
        raise TableError(
            f"{table.title} has none of the model's columns, {listing(columns)}; "
            f"it has {listing(table.names)}"
        )
    if absent:
        used = set(map(name_key, present))
        near = near_matches(absent[0], [name for name in table.names if name_key(name) not in used])
        lack = f"{table.title} lacks {listing(absent)}, which the model learnt from"
        guess = f"; did you mean {listing(near)}? Then rename it" if near else ""
        if refusal:
            raise TableError(f"{lack}{guess}; to predict from the rest alone, pass {refusal}")
        table.note(f"{lack}, so the predictions rest on {listing(present)} alone{guess}")
    return present


def _values_among(sheet: Sheet, name: str, keys: set[str]) -> set[str]:
    """Return the keys of a column's cells if all are among `keys`, and otherwise none."""
    cells, found = sheet.cells[name], set[str]()
    start = cells.take(cells.is_filled().nonzero()[0][:_ROWS_TO_RULE_OUT])
    for some in start, cells:
        distinct = pc.unique(some.text)
        if len(distinct) > _MOST_SPELLINGS * (len(keys) + 1):
            return set()
        if not (found := set(map(name_key, distinct.to_pylist())) - {""}) <= keys:
            return set()
    return found
