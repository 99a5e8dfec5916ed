"""What the names that SDR programs give their files say about rate, frequency and time."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from radioprint.units import parse_hertz


class NameFacts(NamedTuple):
    """Each is None where the name does not say it."""

    sample_rate_hz: float | None = None
    frequency_hz: float | None = None
    start_time: float | None = None


_NUMBER = r"\d{1,12}(?:\.\d{1,12})?"
_GQRX = re.compile(r"gqrx_(\d{8}_\d{6})_(\d{1,12})_(\d{1,12})_fc")
# URH writes 433.92 MHz as 433_92MHz, after a dash.
_URH_DECIMAL = re.compile(r"(-\d+)_(?=\d+[kmg]?(?:hz|sps)(?:[-.]|$))")
_URH = re.compile(r"-[\d_]+[kmg]?hz-[\d_]+[kmg]?sps")
_UTC_STAMP = re.compile(r"_(\d{8}_\d{6})z")
_QUANTITY = re.compile(rf"(?<![^\s_,=()\[-])({_NUMBER})([kmg]?(?:hz|sps)|[km])(?![a-z\d])")
_SDRPP_STAMP = re.compile(r"^baseband_\d+hz_(\d\d-\d\d-\d\d)_(\d\d)-(\d\d)-(\d{4})")
_DIGITS = re.compile(r"([0-9]+)")
_LOWEST_BARE_FREQUENCY_HZ = 100e6
_LOWEST_BARE_RATE_HZ = 100e3


def facts_in(name: str) -> NameFacts:
    """Read the names of gqrx, rtl_433, SDR++, SDR#, hackrf_transfer and URH, and ones like them."""
    name = name.lower()
    if match := _GQRX.search(name):
        return NameFacts(float(match[3]) or None, float(match[2]) or None, _utc(match[1]))
    if "sps" in name and _URH.search(name):
        name = _URH_DECIMAL.sub(r"\1.", name)
    rate_hz = frequency_hz = None
    quantities = [
        (number, unit) for number, unit in _QUANTITY.findall(name) if float(number) > 1e-3
    ]
    for number, unit in sorted(quantities, key=lambda quantity: quantity[1] in ("k", "m")):
        hertz = parse_hertz(number + unit, name) or 0.0
        # A bare 2M or 10m is as likely a rate or a distance as a frequency, so it says nothing.
        if unit.endswith("sps") or (unit == "k" and hertz >= _LOWEST_BARE_RATE_HZ):
            rate_hz = rate_hz or hertz
        elif unit.endswith("hz") or (unit == "m" and hertz >= _LOWEST_BARE_FREQUENCY_HZ):
            frequency_hz = frequency_hz or hertz
    stamp = _UTC_STAMP.search(name)
    return NameFacts(rate_hz, frequency_hz, _utc(stamp[1]) if stamp else None)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key: ``day2`` before ``day10``, and SDR++'s time-first names in time order."""
    text = name.lower()
    if match := _SDRPP_STAMP.match(text):
        text = match.expand(r"baseband_\4-\3-\2_\1")
    parts: list = _DIGITS.split(text)
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def _utc(stamp: str) -> float | None:
    try:
        return datetime.fromisoformat(stamp.replace("_", "T")).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
