"""Reading a column of numbers, however they are spelt.

A spelling is judged on the whole column: ``1,234`` alone is ambiguous, but not beside ``12,5``.
"""

from collections import Counter
from dataclasses import dataclass, field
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
    `units` counts the numbers by their currency and unit, which is a colon for a time.
    """

    n_misfits: dict[str, int]
    n_conflicts: int
    has_doubly_marked: bool
    units: Counter[str]

    def __add__(self, other: "Evidence") -> "Evidence":
        n_misfits = {key: n + other.n_misfits[key] for key, n in self.n_misfits.items()}
        is_marked = self.has_doubly_marked or other.has_doubly_marked
        n_conflicts = self.n_conflicts + other.n_conflicts
        return Evidence(n_misfits, n_conflicts, is_marked, self.units + other.units)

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
    units: Counter[str] = field(default_factory=Counter)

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
        return Evidence(n_misfits, len(self.conflicts()), self.has_doubly_marked, self.units)

    def share_read(self) -> float:
        """Return the share of the filled cells that either convention can read."""
        one, other = self.values.values()
        is_read = ~(np.isnan(one) & np.isnan(other))[~self.is_missing]
        return float(is_read.mean()) if len(is_read) else 0.0


def missing(cells: Cells) -> Booleans:
    """Mark the cells that are empty or say that there is no value."""
    return _matches(pc.utf8_trim_whitespace(cells.text), _MISSING)


def read_numbers(cells: Cells, units: Counter[str] | None = None) -> Readings:
    """Read `cells` with a decimal point and a decimal comma. `units` are the whole column's."""
    if is_numeric(cells.array.type):
        # A single-precision 0.1 goes by way of its digits, to be the 0.1 of any other format.
        array = cells.array.cast(pa.string()) if cells.array.type == pa.float32() else cells.array
        stored = np.array(array.cast(pa.float64(), safe=False), dtype=float)
        stored[np.isinf(stored)] = np.nan
        return Readings({".": stored, ",": stored}, np.isnan(stored))
    text = pc.utf8_trim_whitespace(cells.text)
    is_plain = _matches(text, _PLAIN)
    is_missing = ~is_plain if is_plain.all() else missing(cells)
    unit = max(units, key=units.__getitem__) if units else None
    if (is_plain | is_missing).all() and not unit:
        values, units = _read_plain(text, is_plain), Counter({"": int(is_plain.sum())})
    else:
        values, units = _read_dressed(text, unit)
    values[","] = np.where(cells.is_number, values["."], values[","])
    for reading in values.values():
        reading[np.isinf(reading)] = np.nan
    is_marked = bool(_matches(text.filter(~is_plain), _TWO_MARKS).any())
    return Readings(values, is_missing, is_marked, units)


def _read_plain(text: pa.Array, is_plain: Booleans) -> dict[str, Floats]:
    """Take the short way for a column that a program wrote."""
    has_no_point = ~_matches(text, r"\.")
    could_be_thousands = _matches(text, r"^-?[1-9]\d{0,2}\.\d{3}$")
    point = _floats(text, is_plain)
    comma = np.where(has_no_point, point, np.nan)
    comma[could_be_thousands] = np.round(point[could_be_thousands] * 1000)
    return {".": point, ",": comma}


def _read_clocks(text: pa.Array, is_clock: Booleans) -> Floats:
    """Read durations and times of day as seconds."""
    parts = pc.extract_regex(text, _CLOCK)
    seconds = np.where(is_clock, 0.0, np.nan)
    for name, length in (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
        digits = pc.struct_field(parts, name).fill_null("")
        seconds += length * np.nan_to_num(_floats(digits, _matches(digits, r"\d")))
    return seconds


def _read_dressed(text: pa.Array, unit: str | None) -> tuple[dict[str, Floats], Counter[str]]:
    """Read numbers that may have grouped digits, an accountant's sign, a currency or a unit."""
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[\u2212\u2013]", "-")
    parts = pc.extract_regex(pc.replace_substring(text, "\u2019", "'"), _DRESSED)

    def part(*names: str) -> pa.Array:
        fields = [pc.struct_field(parts, name).cast(pa.string()) for name in names]
        return pc.binary_join_element_wise(*fields, "").fill_null("")

    # Only the commonest unit is read: "12k" beside "12" is not a twelve.
    digits, is_clock = part("digits"), _matches(text, _CLOCK)
    has_digits, units = _matches(digits, r"\d"), pc.if_else(is_clock, ":", part("currency", "unit"))
    counts = Counter(units.filter(has_digits | is_clock).to_pylist())
    unit = max(counts, key=counts.__getitem__, default="") if unit is None else unit
    if unit == ":":
        return {mark: _read_clocks(text, is_clock) for mark in (".", ",")}, counts
    signs = part("sign", "inner_sign", "closing_sign")
    is_negative = _matches(signs, r"^(-|\(\))$")
    factor = np.where(is_negative, -1.0, 1.0)
    divisor = np.where(_matches(part("unit"), "^%$"), 100.0, 1.0)
    fits = has_digits & (is_negative | _matches(signs, r"^\+?$"))
    fits &= np.asarray(pc.equal(units, unit), dtype=bool)
    values: dict[str, Floats] = {}
    for mark in (".", ","):
        bare = pc.replace_substring_regex(digits, _GROUPING[mark], "")
        number = pc.binary_join_element_wise(
            pc.replace_substring(bare, ",", "."), part("exponent"), ""
        )
        values[mark] = factor * _floats(number, fits & _matches(digits, _DIGITS[mark])) / divisor
    return values, counts


def _matches(text: pa.Array, pattern: str) -> Booleans:
    return np.asarray(pc.match_substring_regex(text, pattern), dtype=bool)


def _floats(text: pa.Array, fits: Booleans) -> Floats:
    values = np.full(len(fits), np.nan)
    values[fits] = text.filter(fits).cast(pa.float64()).to_numpy()
    return values
