"""Reading a column of dates as numbers: the days that a spreadsheet would store.

A cell is cut into its day and its time, and the standard library parses each.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa

from cotrain.tables._cells import Cells
from cotrain.tables._numbers import Readings, missing

Order: TypeAlias = Literal["dmy", "mdy"]

_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_DAY = timedelta(days=1)
_LONGEST = 60
# Spreadsheets take a year of two digits to lie between 1930 and 2029.
_LAST_SHORT_YEAR = 2029
_BY_ORDER = {"dmy": "%d %m", "mdy": "%m %d"}
_DAY_AND_TIME = re.compile(r"(.*?)(?:[, t]+(?:at )?(\d\d?:\d\d.*))?", re.DOTALL)
# A date that has lost its format is a spreadsheet's count of days, or Unix seconds or milliseconds.
_COUNTS = {r"\d{5}(\.\d+)?": 1, r"\d{9,10}": 86_400, r"-?\d{12,13}": 86_400_000}
_UNIX_DAY_ZERO = 25_569
# Some countries write the time with dots too, or put a word for "year" or "o'clock" after it.
_DOTTED_TIME = re.compile(r"(?<=\.\d{4}),? (?:klo |kl\. )?(\d\d?)\.(\d\d)(\.\d\d)?$")
_IDLE_WORD = re.compile(r"(?<=\d) ?(uhr|\u0433\.|r\.)")
_WORD = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]{3})[a-z]*")


def read_dates(cells: Cells) -> Readings:
    """Read `cells` with the day first and with the month first: NaN where a cell does not fit."""
    if pa.types.is_timestamp(cells.array.type) or pa.types.is_date(cells.array.type):
        moments = np.asarray(cells.array).astype("datetime64[us]")
        days = (moments - np.datetime64(_DAY_ZERO.date())) / np.timedelta64(_DAY)
        return Readings(dict.fromkeys(_BY_ORDER, days), np.isnan(days))
    texts, codes = cells.distinct()
    day_of = cache(_day)
    values = {
        order: np.array([_days(text.strip(), order, day_of) for text in texts], float)[codes]
        for order in _BY_ORDER
    }
    return Readings(values, missing(cells))


def _days(text: str, order: str, day_of: Callable[[str, str], date | None]) -> float:
    for pattern, in_a_day in _COUNTS.items() if text[1:5].isdigit() else ():
        if re.fullmatch(pattern, text):
            return float(text) / in_a_day + (in_a_day > 1) * _UNIX_DAY_ZERO
    moment = None
    with suppress(ValueError):
        if text[4:5] == text[7:8] == "-" or (len(text) == 8 and text.isdigit()):
            moment = datetime.fromisoformat(text)
    with suppress(ValueError):
        parts = not moment and len(text) <= _LONGEST and _DAY_AND_TIME.fullmatch(_plain(text))
        if parts and (day := day_of(parts[1], order)):
            moment = datetime.combine(day, _time(parts[2] or "0:00"))
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _DAY_ZERO) / _DAY if moment else np.nan


def _plain(text: str) -> str:
    text = _IDLE_WORD.sub("", text.lower())
    return _DOTTED_TIME.sub(lambda m: f" {m[1]}:{m[2]}{(m[3] or '').replace('.', ':')}", text)


def _day(text: str, order: str) -> date | None:
    numeric = _BY_ORDER[order]
    words = _WORD.sub(r"\1\2", re.sub(r"[-/., ]+", " ", text)).strip()
    # Every layout ends in a number, which spares short texts eight slow attempts.
    if words.count(" ") not in (2, 3) or not words[-1].isdigit():
        return None
    short = [f"{numeric} %y", "%d %b %y", "%b %d %y"]
    full = [f"{numeric} %Y", "%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d"]
    for layout in full + short:
        with suppress(ValueError):
            day = datetime.strptime(words, "%a " * (words.count(" ") - 2) + layout).date()
            is_last_century = layout in short and day.year > _LAST_SHORT_YEAR
            return day.replace(year=day.year - 100) if is_last_century else day
    return None


def _time(text: str) -> time:
    text = text.replace(" ", "").replace("\u202f", "")
    clock = re.sub(r"[ap]m|(utc|gmt)(?=[-+])", "", text).replace("utc", "Z").replace("gmt", "Z")
    read = time.fromisoformat(clock.upper() if clock[2] == ":" else "0" + clock.upper())
    if "am" in text or "pm" in text:
        return read.replace(hour=read.hour % 12 + 12 * ("pm" in text))
    return read
