"""Reading a column of numbers, however they are spelt.

A spelling is judged on the whole column: ``1,234`` alone is ambiguous, but not beside ``12,5``.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cotrain._data.types import Booleans, Floats, Integers
from cotrain.tables._cells import Cells, is_numeric

DecimalMark: TypeAlias = Literal[".", ","]

# What people, pandas, R, databases and spreadsheets put where a number is missing.
_MISSING = (
    r"(?i)^(|n/?a|n\.a\.|<na>|nan|nat|null|none|\\n|[\p{Pd}?.]+|[-+]?inf(inity)?|#[\pL/0]+[!?]?)$"
)
_PLAIN = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_DRESSED = (
    r"^(?P<sign>[-+(]?)(?P<currency>[A-Z]{0,2}\p{Sc}|[A-Z]{3} |) ?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<exponent>(?:[eE][-+]?\d+)?)"
    r" ?(?P<unit>(?:[%°\p{Sc}\pL][\pL/]{0,5}[23]?)?)(?P<closing_sign>[-)]?)$"
)
_TWO_MARKS = r"\d[.,' ]\d{3}[.,]\d"
_CLOCK = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
)
_DIGITS = {
    # The last form of the first is Indian grouping: 12,34,567.
    ".": r"^(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$",
    ",": r"^(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?$",
}
_MANY_CELLS = 20
_GROUPING = {".": "[,' ]", ",": "[.' ]"}


@dataclass(frozen=True)
class Evidence:
    """What a column shows of its convention. That of a file is the sum of that of its chunks.

    `has_doubly_marked` says that a cell is like ``1,200,000`` or ``1.234,5``, which is no slip.
    """

    n_misfits: dict[str, int]
    n_conflicts: int
    has_doubly_marked: bool

    def __add__(self, other: "Evidence") -> "Evidence":
        n_misfits = {key: n + other.n_misfits[key] for key, n in self.n_misfits.items()}
        is_marked = self.has_doubly_marked or other.has_doubly_marked
        return Evidence(n_misfits, self.n_conflicts + other.n_conflicts, is_marked)

    def convention(self) -> str | None:
        """Return the convention that more cells fit, if there is one."""
        lead = max(self.n_misfits.values()) - min(self.n_misfits.values())
        # One cell may be a slip, and must not settle how many others are read.
        may_be_slip = lead == 1 and not self.has_doubly_marked
        if lead == 0 or (may_be_slip and self.n_conflicts >= _MANY_CELLS):
            return None
        return min(self.n_misfits, key=self.n_misfits.__getitem__)


@dataclass(frozen=True)
class Readings:
    """A column read by each of two conventions: NaN where a cell does not fit.

    `is_missing` marks the cells that are empty or say that there is no value.
    """

    values: dict[str, Floats]
    is_missing: Booleans
    has_doubly_marked: bool = False

    def misfits(self, convention: str) -> Integers:
        """Return the rows that hold something that `convention` cannot read."""
        return np.flatnonzero(np.isnan(self.values[convention]) & ~self.is_missing)

    def conflicts(self) -> Integers:
        """Return the rows that both conventions can read, with different results."""
        one, other = self.values.values()
        return np.flatnonzero((one < other) | (one > other))

    def evidence(self) -> Evidence:
        """Return what these cells show of their convention."""
        n_misfits = {convention: len(self.misfits(convention)) for convention in self.values}
        return Evidence(n_misfits, len(self.conflicts()), self.has_doubly_marked)

    def share_read(self) -> float:
        """Return the share of the filled cells that either convention can read."""
        one, other = self.values.values()
        is_read = ~(np.isnan(one) & np.isnan(other))[~self.is_missing]
        return float(is_read.mean()) if len(is_read) else 0.0


def missing(cells: Cells) -> Booleans:
    """Mark the cells that are empty or say that there is no value."""
    return _matches(pc.utf8_trim_whitespace(cells.text), _MISSING)


def read_numbers(cells: Cells) -> Readings:
    """Read `cells` with a decimal point and with a decimal comma."""
    if is_numeric(cells.array.type):
        # A single-precision 0.1 goes by way of its digits, to be the 0.1 of any other format.
        array = cells.array.cast(pa.string()) if cells.array.type == pa.float32() else cells.array
        stored = np.array(array.cast(pa.float64(), safe=False), dtype=float)
        stored[np.isinf(stored)] = np.nan
        return Readings({".": stored, ",": stored}, np.isnan(stored))
    text = pc.utf8_trim_whitespace(cells.text)
    is_plain = _matches(text, _PLAIN)
    is_missing = ~is_plain if is_plain.all() else missing(cells)
    if (is_plain | is_missing).all():
        values = _read_plain(text, is_plain)
    elif _matches(text, _CLOCK)[~is_missing].mean() > 0.5:
        values = {mark: _read_clocks(text) for mark in (".", ",")}
    else:
        values = _read_dressed(text)
    values[","] = np.where(cells.is_number, values["."], values[","])
    for reading in values.values():
        reading[np.isinf(reading)] = np.nan
    return Readings(values, is_missing, bool(_matches(text.filter(~is_plain), _TWO_MARKS).any()))


def _read_plain(text: pa.Array, is_plain: Booleans) -> dict[str, Floats]:
    """Take the short way for a column that a program wrote."""
    has_no_point = ~_matches(text, r"\.")
    could_be_thousands = _matches(text, r"^-?[1-9]\d{0,2}\.\d{3}$")
    point = _floats(text, is_plain)
    comma = np.where(has_no_point, point, np.nan)
    comma[could_be_thousands] = np.round(point[could_be_thousands] * 1000)
    return {".": point, ",": comma}


def _read_clocks(text: pa.Array) -> Floats:
    """Read durations and times of day as seconds."""
    parts = pc.extract_regex(text, _CLOCK)
    seconds = np.where(_matches(text, _CLOCK), 0.0, np.nan)
    for name, length in (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
        digits = pc.struct_field(parts, name).fill_null("")
        seconds += length * np.nan_to_num(_floats(digits, _matches(digits, r"\d")))
    return seconds


def _read_dressed(text: pa.Array) -> dict[str, Floats]:
    """Read numbers that may have grouped digits, an accountant's sign, a currency or a unit."""
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[\u2212\u2013]", "-")
    parts = pc.extract_regex(pc.replace_substring(text, "\u2019", "'"), _DRESSED)

    def part(*names: str) -> pa.Array:
        fields = [pc.struct_field(parts, name).cast(pa.string()) for name in names]
        return pc.binary_join_element_wise(*fields, "").fill_null("")

    signs = part("sign", "inner_sign", "closing_sign")
    is_negative = _matches(signs, r"^(-|\(\))$")
    factor = np.where(is_negative, -1.0, 1.0)
    divisor = np.where(_matches(part("unit"), "^%$"), 100.0, 1.0)
    digits = part("digits")
    has_digits = _matches(digits, r"\d")
    fits = has_digits & (is_negative | _matches(signs, r"^\+?$"))
    fits &= _has_usual_unit(part("currency", "unit"), has_digits)

    values: dict[str, Floats] = {}
    for mark in (".", ","):
        bare = pc.replace_substring_regex(digits, _GROUPING[mark], "")
        number = pc.binary_join_element_wise(
            pc.replace_substring(bare, ",", "."), part("exponent"), ""
        )
        values[mark] = factor * _floats(number, fits & _matches(digits, _DIGITS[mark])) / divisor
    return values


def _has_usual_unit(units: pa.Array, has_digits: Booleans) -> Booleans:
    """Mark the cells with the column's commonest unit: ``12k`` beside ``12`` is not a twelve."""
    counts = pc.value_counts(units.filter(has_digits))
    if not len(counts):
        return has_digits
    usual = counts.field("values")[int(np.argmax(counts.field("counts")))]
    return np.asarray(pc.equal(units, usual), dtype=bool)


def _matches(text: pa.Array, pattern: str) -> Booleans:
    return np.asarray(pc.match_substring_regex(text, pattern), dtype=bool)


def _floats(text: pa.Array, fits: Booleans) -> Floats:
    values = np.full(len(fits), np.nan)
    values[fits] = text.filter(fits).cast(pa.float64()).to_numpy()
    return values
