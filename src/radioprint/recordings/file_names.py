"""What the names that SDR programs give their files say about rate, frequency and time."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from radioprint.errors import InputError
from radioprint.units import parse_hertz


class NameFacts(NamedTuple):
    """Each is None where the name does not say it."""

    sample_rate_hz: float | None = None
    frequency_hz: float | None = None
    start_time: float | None = None


_GQRX = re.compile(r"gqrx_(\d{8}_\d{6})_(\d{1,12})_(\d{1,12})_fc")
_URH = re.compile(r"-\d{8}_\d{6}-([\d_]+[kmg]?hz)-([\d_]+[kmg]?sps)")  # 433_92MHz is 433.92 MHz
_SDR_WAV = re.compile(r"(?:sdrsharp|hackrf|baseband)_(?:(\d{8}_\d{6})z_)?(\d+k?hz)")
_QUANTITY = re.compile(r"(?<![^\s_,=(\[-])(\d+(?:\.\d+)?)([kmg]?(?:hz|sps)|[km])(?![a-z\d])")
_SDRPP_STAMP = re.compile(r"baseband_\d+hz_(\d\d-\d\d-\d\d)_(\d\d)-(\d\d)-(\d{4})")
_DIGITS = re.compile(r"([0-9]+)")
_HIGHEST_BANDWIDTH_HZ = 100e6
_LOWEST_BARE_RATE_HZ = 100e3


def facts_in(name: str) -> NameFacts:
    """Read the names of gqrx, rtl_433, SDR++, SDR#, hackrf_transfer and URH, and ones like them."""
    name = name.lower()
    if match := _GQRX.search(name):
        return NameFacts(float(match[3]) or None, float(match[2]) or None, _utc(match[1]))
    if "sps" in name and (match := _URH.search(name)):
        frequency_hz, rate_hz = (_hertz(part.replace("_", ".")) for part in match.groups())
        return NameFacts(rate_hz, frequency_hz)
    if match := _SDR_WAV.match(name):
        return NameFacts(None, _hertz(match[2]), _utc(match[1]) if match[1] else None)
    return _quantities_in(name)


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


def _quantities_in(name: str) -> NameFacts:
    """rtl_433's rule, less what is as likely a bandwidth, a rate, a distance or a count."""
    found = [(_hertz(number + unit) or 0.0, unit) for number, unit in _QUANTITY.findall(name)]
    if not found:
        return NameFacts()
    rates = [hertz for hertz, unit in found if unit.endswith("sps")]
    rates += [hertz for hertz, unit in found if unit == "k" and hertz >= _LOWEST_BARE_RATE_HZ]
    rate_hz = rates[0] if rates else None
    tunings = [hertz for hertz, unit in found if unit.endswith("hz") or unit == "m"]
    frequency_hz = max(tunings, default=0.0)
    is_plausible = frequency_hz > (rate_hz or _HIGHEST_BANDWIDTH_HZ)
    return NameFacts(rate_hz or None, frequency_hz if is_plausible else None)


def _hertz(quantity: str) -> float | None:
    try:
        return parse_hertz(quantity, "a quantity")
    except InputError:
        return None
