"""Durations, sizes and moments as people type them."""

import re
import time
from datetime import UTC, datetime

from radioprint.errors import InputError

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}
_BYTES = {f"{k}{b}": 1000**n for n, k in enumerate(["", "k", "m", "g"]) for b in ("", "b")}
_QUANTITY = re.compile(r"(\d{1,15}(?:\.\d*)?)\s*([a-z]*)")
_LEAST_BYTES = 100_000


def parse_duration(value: float | str, option: str) -> float:
    """Seconds, from a number of them or from text such as ``12h``."""
    if seconds := _scaled(value, _SECONDS | {"": 1}):
        return seconds
    raise InputError(f"{option} {value!r} is not a duration; write it like 90s, 12h or 30d")


def parse_size(value: int | str, option: str) -> int:
    """Bytes, from a number of them or from text such as ``100M``."""
    if (size := _scaled(value, _BYTES)) >= _LEAST_BYTES:
        return int(size)
    raise InputError(f"{option} {value!r} is not a size of 100k or more; write it like 500M or 2G")


def parse_moment(value: datetime | str, option: str) -> float:
    """UTC seconds, from a date, which is in UTC unless it says otherwise, or a duration ago."""
    if ago_s := _scaled(str(value), _SECONDS):
        return time.time() - ago_s
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise InputError(
            f"{option} {value!r} is not a time; write it like 2026-01-05, 2026-01-05T12:00 or 24h"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _scaled(value: float | str, units: dict[str, int]) -> float:
    match = _QUANTITY.fullmatch(str(value).strip().lower())
    return float(match[1]) * units.get(match[2], 0) if match else 0.0
