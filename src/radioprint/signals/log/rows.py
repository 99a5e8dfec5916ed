"""The rows of a log as a table, and what the text in their cells means."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from radioprint.table import Table, object_column
from radioprint.text import device_name, utc_seconds
from radioprint.units import RADIO_HZ

REQUIRED = ("time", "claimed", "cfo_hz")
COUNTER_WRAP_US = 1 << 32

_BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_GROUPED = re.compile(r"[+-]?\d{1,3}([,. '\u2019])\d{3}(?:\1\d{3})*(?!\1)([.,]\d+)?")
_DATE = re.compile(r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4}),?[ t](\d\d?)(:.*?) ?(am|pm)?")
_UNIX_SECONDS = (1e8, 1e10)  # 1973 to 2286


@dataclass(frozen=True, eq=False)
class Rows(Table):
    """One packet a row. Numbers that the log does not give are NaN, and text is None."""

    index: np.ndarray
    """Counts the log's packets from 0."""
    time: np.ndarray
    claimed: np.ndarray
    cfo_hz: np.ndarray
    channel_hz: np.ndarray
    snr_db: np.ndarray
    level_db: np.ndarray
    sf: np.ndarray
    receiver: np.ndarray
    changing: np.ndarray
    skipped: np.ndarray
    counter_s: np.ndarray
    """The gateway's own count of time, which holds even where it knows no date."""

    def keys(self) -> list[tuple[object, ...]]:
        """What a row has in common with its repeats, and with no other packet."""
        count_us = np.rint(self.counter_s * 1e6) % COUNTER_WRAP_US
        stamp = np.where(np.isnan(count_us), self.time, count_us)
        columns = (stamp, self.claimed, self.cfo_hz, np.nan_to_num(self.channel_hz), self.receiver)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def time_order(self) -> np.ndarray:
        """Undated rows come first, since a gateway that has learned the date does not lose it."""
        return np.argsort(np.nan_to_num(self.time), kind="stable")


class BadCell(ValueError):
    """Says what a cell should have held."""


def text(cell: Any) -> str | None:
    """A name, in its one spelling."""
    if isinstance(cell, bool | list | dict):
        raise BadCell("is no name")
    name = "" if cell is None else device_name(cell)
    if "\ufffd" in name:
        raise BadCell("is not UTF-8; save the log as UTF-8")
    return name or None


def number(cell: Any) -> float:
    """A finite number with either decimal mark, or NaN for a blank."""
    if type(cell) in (int, float) and abs(cell) < 1e300:
        return float(cell)
    return _written_number("" if cell is None else str(cell))


def moment(cell: Any) -> float:
    """ISO 8601, a date whose order is not in doubt, or Unix time. No zone means UTC."""
    written = str(cell).strip()
    if written[4:5] == "-" or written[8:9] == "T":
        try:
            return _timestamp(written)
        except ValueError:
            pass
    try:
        return _other_time(re.sub(r"\s+", " ", written.lower()))
    except BadCell:
        raise
    except (ValueError, OverflowError):
        raise BadCell("is no time; write it like 2024-01-31T12:00:00Z") from None


def _offset_hz(cell: Any) -> float:
    if math.isnan(value := number(cell)):
        raise BadCell("is no number")
    return value


def _channel_hz(cell: Any) -> float:
    if (value := number(cell)) < RADIO_HZ[0] or value > RADIO_HZ[1]:
        raise BadCell("is no radio frequency in hertz; write it like 868100000")
    return value


def _spreading_factor(cell: Any) -> float:
    if (value := number(cell)) < 5 or value > 12:
        raise BadCell("is no spreading factor from 5 to 12")
    return value


COLUMNS: dict[str, Callable[[Any], Any]] = {
    "time": moment,
    "claimed": text,
    "cfo_hz": _offset_hz,
    "channel_hz": _channel_hz,
    "snr_db": number,
    "level_db": number,
    "sf": _spreading_factor,
    "receiver": text,
}
"""How to read each column that a log may have."""


def table_of(packets: Sequence[Sequence[Any]], first_index: int = 0) -> Rows:
    """Packets hold the values of `COLUMNS`, then `changing`, `skipped` and `counter_s`."""
    kinds = "dOdddddO?Od"
    columns = list(zip(*packets, strict=True)) or [()] * len(kinds)
    arrays = [
        object_column(column) if kind == "O" else np.array(column, kind)
        for column, kind in zip(columns, kinds, strict=True)
    ]
    return Rows(first_index + np.arange(len(packets)), *arrays)


@lru_cache(1 << 14)
def _written_number(written: str) -> float:
    digits = unicodedata.normalize("NFKC", written).strip().replace("\u2212", "-")
    if digits.lower() in _BLANKS:
        return math.nan
    if grouped := _GROUPED.fullmatch(digits):
        mark = grouped[1]
        if digits.count(mark) > 1 or grouped[2] or mark not in ".,":
            digits = digits.replace(mark, "")
        elif mark == "," and not digits.lstrip("+-").startswith("0"):
            raise BadCell("may have a decimal comma or a thousands mark; write numbers plainly")
    try:
        if math.isfinite(value := float(digits.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise BadCell("is no number")


def _timestamp(iso: str) -> float:
    if len(iso) <= len("2024-01-31"):
        raise BadCell("has no time of day; write it like 2024-01-31T12:00:00Z")
    return utc_seconds(iso)


def _other_time(written: str) -> float:
    date = _DATE.fullmatch(written.removesuffix("utc").removesuffix("gmt").strip())
    if not date:
        count = float(written.replace(",", "."))
        for seconds in (count / 1000**power for power in range(4)):
            if _UNIX_SECONDS[0] < seconds < _UNIX_SECONDS[1]:
                return seconds
        raise ValueError(written)
    year, mark, month, day, hour, rest, half = date.groups()
    if len(year) < 4:
        if mark != "." or len(day) < 4:  # only dates with dots are day first everywhere
            raise BadCell("may have its day or its month first; write it like 2024-01-31 12:00:00")
        year, day = day, year
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    clock = f"{hours:02}{rest}".upper().replace(" ", "")
    return utc_seconds(f"{year}-{month:0>2}-{day:0>2}T{clock}")
