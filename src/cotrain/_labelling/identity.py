"""Which row is which.

A row is its place in the table, witnessed by the `digests` of the cells that a person is shown,
exactly as they were read. Two looser likenesses each have one use, and neither shares an answer:
a row is found again `by_value` after a spreadsheet has respelt it, and `near_copies` guide which
rows are asked about.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cotrain._data.types import Booleans, Integers
from cotrain._labelling.record import NO_VALUE, Answer
from cotrain.tables._cells import Cells, is_list_of_numbers, texts_array
from cotrain.tables._encodings import Kind
from cotrain.tables._errors import TableError
from cotrain.tables._frames import frame_table
from cotrain.tables._names import name_key
from cotrain.tables._sheet import Sheet

#: Some rows, as the text of each column by its name.
Texts: TypeAlias = Mapping[str, pa.Array]

_ROWS_AT_ONCE = 20_000
_BETWEEN_CELLS = pa.scalar(b"\xff", pa.large_binary())  # no UTF-8 text holds this byte
_IDLE_ZEROS = r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$"
_LARGEST_EXACT = 1e15


def digests(texts: Texts) -> Integers:
    """Return a number for each row, the same only for rows whose cells are the same.

    Answers files and models hold these numbers, so the recipe must not change.
    """
    found = (
        hashlib.blake2b(row, digest_size=8).digest()
        for rows in _joined(texts)
        for row in rows.to_pylist()
    )
    return np.frombuffer(b"".join(found), "<i8").astype(np.int64)


def sketches(texts: Texts) -> Integers:
    """Return each row's length and sum of bytes, which quickly tell most unequal rows apart."""
    found = [np.zeros(0, np.int64)]
    for rows in _joined(texts):
        _, ends, content = rows.buffers()
        ends = np.frombuffer(ends, np.int64, len(rows) + 1)
        padded = np.append(np.frombuffer(content or b"", np.uint8, ends[-1]), np.uint8(0))
        sums, lengths = np.add.reduceat(padded, ends[:-1], dtype=np.uint32), np.diff(ends)
        found.append(np.where(lengths > 0, (lengths << 32) + sums, 0))
    return np.concatenate(found)


def texts_of(sheet: Sheet, columns: Sequence[str]) -> dict[str, pa.Array]:
    """Return those of `columns` that the sheet's table has, whether or not the sheet holds them."""
    positions = {name_key(name): position for position, name in enumerate(sheet.table.names)}
    texts = {}
    for name in columns:
        if name in sheet.cells:
            texts[name] = sheet.cells[name].text
        elif (position := positions.get(name_key(name))) is not None:
            texts[name] = sheet.table.cells(position).take(sheet.places).text
    return texts


def texts_of_answers(answers: Sequence[Answer], columns: Sequence[str]) -> dict[str, pa.Array]:
    """Return the cells that were shown for `answers`, each of which has all the `columns`."""
    return {name: texts_array([answer.cells[name] for answer in answers]) for name in columns}


def taken(texts: Texts, rows: Integers) -> dict[str, pa.Array]:
    """Return some of the rows."""
    return {name: text.take(rows) for name, text in texts.items()}


def by_value(
    sheet: Sheet,
    texts: Texts,
    kinds: Mapping[str, Kind],
    conventions: Mapping[str, str],
    rows: Integers | None = None,
) -> dict[str, pa.Array]:
    """Spell each number, date and truth value in a sheet's `texts`, or some `rows`, one way."""
    held = {name_key(name): name for name in sheet.cells}
    stated = {name_key(name): (kind, conventions.get(name)) for name, kind in kinds.items()}
    plain = dict(texts) if rows is None else taken(texts, rows)
    for name, text in plain.items():
        kind, convention = stated.get(key := name_key(name), ("text", None))
        if kind == "category":
            lower = pc.ascii_lower(text)
            plain[name] = pc.if_else(pc.is_in(lower, texts_array(["true", "false"])), lower, text)
        elif key in held and (kind == "number" or kind == "date"):
            with suppress(TableError):  # A column that is only shown need not be readable.
                values = sheet.read(held[key], kind, convention)[0]
                values = values if rows is None else values[rows]
                spelt = Cells.of_arrow(pa.array(values)).text
                plain[name] = pc.if_else(np.abs(values) < _LARGEST_EXACT, spelt, text)
    return plain


def near_copies(texts: Texts) -> Integers:
    """Return for each row the first that differs at most in case, spacing and idle zeros."""
    codes = np.zeros(len(next(iter(texts.values()))), np.int64)
    for column in texts.values():
        coded = _loosely(column).dictionary_encode()
        codes = first_equal(codes * len(coded.dictionary) + np.asarray(coded.indices))
    return codes


def first_equal(values: Integers) -> Integers:
    """Return for each value the position at which it first occurs."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse].astype(np.int64)


class Found(NamedTuple):
    """The row of each answer, or -1, and whether it was found only by value."""

    rows: Integers
    is_by_value: Booleans


class Rows:
    """The rows of a sheet as a person is shown them: by default its ids and the views' columns.

    `kinds` and `conventions` say how to read the columns by value, if not as their cells suggest.
    """

    def __init__(
        self,
        sheet: Sheet,
        shown: Sequence[str] | None = None,
        kinds: Mapping[str, Kind] | None = None,
        conventions: Mapping[str, str] | None = None,
    ) -> None:
        self.sheet = sheet
        self.texts = texts_of(sheet, [*sheet.ids, *sheet.in_views] if shown is None else shown)
        self.shown = list(self.texts)
        self._stated_kinds, self.conventions = dict(kinds or {}), dict(conventions or {})

    def __len__(self) -> int:
        return len(self.sheet)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each column that is shown, ids apart."""
        held = (name for name in self.shown if name in self.sheet.cells)
        return {name: self._stated_kinds.get(name) or self.sheet.kind(name) for name in held}

    @cached_property
    def digests(self) -> Integers:
        """The witness of each row."""
        return digests(self.texts) if self.texts else np.zeros(len(self), np.int64)

    @cached_property
    def firsts(self) -> Integers:
        """For each row, the first that is equal to it."""
        return first_equal(self.digests)

    @cached_property
    def loose_values(self) -> Integers:
        """The digest of each row by value."""
        plain = by_value(self.sheet, self.texts, self.kinds, self.conventions)
        is_same = all(plain[name].equals(text) for name, text in self.texts.items())
        return self.digests if is_same else digests(plain)

    @cached_property
    def values(self) -> Integers:
        """The same, but `NO_VALUE` where unequal rows share one, as 3.1 and 3.10 do."""
        return _unambiguous(self.loose_values, self.digests)

    @cached_property
    def copy_numbers(self) -> Integers:
        """For each row, how many rows above it are equal to it."""
        order = np.argsort(self.firsts, kind="stable")
        numbers = np.empty(len(self), np.int64)
        numbers[order] = np.arange(len(self)) - self.firsts[order].searchsorted(self.firsts[order])
        return numbers

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that is shown, which the file's format and other columns spare."""
        ids = {name: text for name, text in self.texts.items() if name not in self.sheet.in_views}
        return fingerprint(self.sheet) + (f"-{summary(digests(ids))}" if ids else "")

    def cells(self, rows: Sequence[int]) -> list[dict[str, str]]:
        """Return what a person is shown of each of `rows`."""
        texts = taken(self.texts, np.array(rows, np.int64))
        columns = {name: text.to_pylist() for name, text in texts.items()}
        return [{name: cells[at] for name, cells in columns.items()} for at in range(len(rows))]

    def number(self, row: int) -> int:
        """Return the number by which the table's owner would look for a row."""
        return int(self.sheet.row_numbers[row])

    def numbered(self, number: int) -> int | None:
        """Return the row that has this `number`."""
        (found,) = np.nonzero(self.sheet.row_numbers == number)
        return int(found[0]) if len(found) else None

    def are_equal(self, row: int, other: int, columns: Sequence[str]) -> bool:
        """Tell whether two rows are equal in those of `columns` that the table has."""
        return all(text[row] == text[other] for text in texts_of(self.sheet, columns).values())

    def find(self, answers: Sequence[Answer]) -> Found:
        """Return for each answer a row with the cells that were shown: its own, or else the first.

        Each is matched on the columns that it was given for: exactly, or else by value where that
        is one to one. If the table lacks some of those columns, the rest must single out one row.
        """
        rows, is_by_value = self._find_all(answers)
        if self.sheet.table.format == "xlsx" and any(answer.value is None for answer in answers):
            from cotrain._old_formats.merged_cells import unmerged

            if (sheet := unmerged(self.sheet)) is not self.sheet:
                then = Rows(sheet, self.shown, self.kinds, self.conventions)._find_all(answers).rows
                for at, (answer, row) in enumerate(zip(answers, then.tolist(), strict=True)):
                    is_better = row >= 0 and (rows[at] < 0 or self.number(row) == answer.row)
                    rows[at] = row if is_better and answer.value is None else rows[at]
        return Found(rows, is_by_value)

    def _find_all(self, answers: Sequence[Answer]) -> Found:
        by_columns = defaultdict(list)
        for position, answer in enumerate(answers):
            by_columns[tuple(answer.cells)].append(position)
        rows, is_by_value = np.full(len(answers), -1), np.zeros(len(answers), bool)
        for columns, positions in by_columns.items() if len(self) else ():
            is_usual = set(columns) == set(self.shown)
            own = self if is_usual else Rows(self.sheet, columns, self.kinds, self.conventions)
            some = [answers[position] for position in positions]
            rows[positions], is_by_value[positions] = own._find(some, columns)
        return Found(rows, is_by_value)

    def _find(self, answers: Sequence[Answer], columns: Sequence[str]) -> Found:
        wanted, is_by_value = np.zeros(len(answers), np.int64), np.zeros(len(answers), bool)
        if self.shown:
            wanted = digests(texts_of_answers(answers, self.shown))
        if len(self.shown) < len(columns):
            is_single = np.bincount(self.firsts)[self.firsts] == 1
            rows = self._match(answers, wanted, self.digests)
            return Found(np.where(is_single[rows] & bool(self.shown), rows, -1), is_by_value)
        rows = self._match(answers, wanted, self.digests)
        if not (len(lost := np.flatnonzero(rows < 0)) and self.shown):
            return Found(rows, is_by_value)
        others = [answers[position] for position in lost.tolist()]
        values = self._values_of(others, wanted[lost])
        rows[lost] = np.where(values == NO_VALUE, -1, self._match(others, values, self.values))
        is_by_value[lost] = rows[lost] >= 0
        return Found(rows, is_by_value)

    def _values_of(self, answers: Sequence[Answer], exact: Integers) -> Integers:
        """Return the value that each answer recorded. Where one has none, read its cells."""
        if all(answer.value is not None for answer in answers):
            return np.array([answer.value for answer in answers], np.int64)
        texts = texts_of_answers(answers, self.shown)
        sheet = Sheet(frame_table(pa.table(texts)), self.shown)
        read = _unambiguous(digests(by_value(sheet, texts, self.kinds, {})), exact)
        return np.array(
            [v if a.value is None else a.value for a, v in zip(answers, read, strict=True)]
        )

    def _match(self, answers: Sequence[Answer], wanted: Integers, held: Integers) -> Integers:
        order, last = np.argsort(held, kind="stable"), len(held) - 1
        copies = np.array([-1 if answer.copy is None else answer.copy for answer in answers])
        at = held.searchsorted(wanted, sorter=order) + copies.clip(min=0)
        own = self.sheet.row_numbers.searchsorted([answer.row for answer in answers]).clip(max=last)
        rows = np.where((copies < 0) & (held[own] == wanted), own, order[at.clip(max=last)])
        is_found = (held[rows] == wanted) & ((at <= last) | (copies < 0))
        return np.where(is_found, rows, -1)


def fingerprint(sheet: Sheet) -> str:
    """Return a digest of the views' cells, which the file's format and other columns spare."""
    digest = hashlib.sha256()
    for cells in (sheet.cells[name] for name in sorted(sheet.in_views, key=name_key)):
        kind = cells.array.type
        if is_list_of_numbers(kind) and pa.types.is_floating(kind.value_type):
            # Spelling them out would take far longer.
            digest.update(np.asarray(cells.array.flatten(), dtype="<f4").tobytes())
        else:
            for text in cells:
                digest.update(text.encode() + b"\xff")
    return digest.hexdigest()


def summary(numbers: Integers) -> str:
    """Return one digest of a table's digests, in their order."""
    return hashlib.sha256(numbers.astype("<i8").tobytes()).hexdigest()[:32]


def _joined(texts: Texts) -> Iterator[pa.Array]:
    columns = [texts[name].cast(pa.large_binary()) for name in sorted(texts, key=name_key)]
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        parts = (column.slice(start, _ROWS_AT_ONCE) for column in columns)
        yield pc.binary_join_element_wise(*parts, _BETWEEN_CELLS)


def _unambiguous(values: Integers, exact: Integers) -> Integers:
    """Return digests by value, with `NO_VALUE` for one that rows of unequal `exact` share."""
    is_shared = np.isin(values, values[exact != exact[first_equal(values)]])
    return np.where(is_shared, NO_VALUE, values)


def _loosely(texts: pa.Array) -> pa.Array:
    texts = pc.ascii_lower(pc.utf8_trim_whitespace(texts))
    is_odd = pc.invert(pc.ascii_is_printable(texts))
    texts = _where(is_odd, texts, lambda some: pc.utf8_lower(pc.utf8_normalize(some, "NFC")))
    is_spaced = pc.or_(is_odd, pc.match_substring_regex(texts, "  "))
    space = pa.scalar(" ", pa.large_string())
    texts = _where(
        is_spaced, texts, lambda some: pc.binary_join(pc.utf8_split_whitespace(some), space)
    )
    without_zeros = partial(pc.replace_substring_regex, pattern=_IDLE_ZEROS, replacement=r"\1\2")
    return _where(pc.ends_with(texts, "0"), texts, without_zeros)


def _where(mask: pa.Array, texts: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Let a slow step see only the cells that it could change."""
    return (
        pc.replace_with_mask(texts, mask, change(texts.filter(mask))) if mask.true_count else texts
    )
