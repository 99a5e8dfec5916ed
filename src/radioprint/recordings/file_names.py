"""What the names that SDR programs give their files say about rate, frequency and time."""

import re
from typing import NamedTuple

from radioprint.errors import InputError
from radioprint.text import utc_seconds
from radioprint.units import parse_hertz


class NameFacts(NamedTuple):
    """Each is None where the name does not say it."""

    sample_rate_hz: float | None = None
    frequency_hz: float | None = None
    start_time: float | None = None


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _MONTH, _DAY = r"(?P<Y>(?:19|20)\d\d)", r"(?P<m>0\d|1[012])", r"(?P<d>[0-3]\d)"
_CLOCK = r"(?P<H>[012]\d)(?P<t>[-_.:h]?)(?P<M>[0-5]\d)(?:(?P=t)|m)(?P<S>[0-5]\d)"
_FRACTION = r"(?P<f>\.\d+(?=[-_. +zs]|$))?s?"
_ZONE = r"(?P<z>z|(?:\+\d\d:?|-\d\d:)[034][05](?![a-z\d]))?"
_STAMPS = [
    re.compile(rf"(?<!\d){stamp}(?!\d)")
    for stamp in (
        rf"{_YEAR}(?P<s>[-_.]?){_MONTH}(?P=s){_DAY}(?:[-_ t.]|__|--)?{_CLOCK}{_FRACTION}{_ZONE}",
        rf"{_CLOCK}_{_DAY}-{_MONTH}-{_YEAR}",  # SDR++
        rf"{_DAY}-(?P<m>{'|'.join(_MONTHS)})-{_YEAR}[ _]{_CLOCK}{_FRACTION}",  # SDR Console
    )
]
_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d{1,12})_(\d{1,12})_fc")
_OSMOCOM = re.compile(r"-f(\d+(?:\.\d+)?(?:e\+?\d+)?)-s(\d+(?:\.\d+)?(?:e\+?\d+)?)(?:-t|\.|$)")
_URH = re.compile(r"(?:^|-)(\d+(?:_\d+)?[kmg]?hz)-(\d+(?:_\d+)?[kmg]?sps)")
_SDR_WAV = re.compile(r"(?:sdrsharp|hackrf|baseband)_(?:\d{8}_\d{6}z_)?(\d+k?hz)")
_QUANTITY = re.compile(
    r"(?:(?<![\d.])(?P<head>\d+)(?P<mark>[-_,p ])|(?<![^\s_,=(\[-]))"
    r"(?P<tail>\d{1,3}(?P<group>[_,.])\d{3}(?:(?P=group)\d{3})+(?=hz|sps)|\d+(?:\.\d+)?)"
    r"(?P<unit>[kmg]?(?:hz|sps)|[km])(?![a-z\d])"
)
_WORD_AHEAD = re.compile(r"[a-z]*$")
_QUANTITY_WORDS = ("", "f", "fc", "freq", "s", "fs", "sr", "rate")
_DIGITS = re.compile(r"([0-9]+)")
_HIGHEST_BANDWIDTH_HZ = 100e6
_LOWEST_BARE_RATE_HZ = 100e3
_LOWEST_TUNING_HZ = 24e6  # an RTL-SDR's


def facts_in(name: str) -> NameFacts:
    """Read the names that SDR programs write, and ones like them. A time with no zone is UTC."""
    name = name.lower()
    stamp = _stamp_in(name)
    time = _utc_seconds(stamp.groupdict()) if stamp else None
    if match := _GQRX.search(name) or _OSMOCOM.search(name):
        return NameFacts(_hertz(match[2]), _hertz(match[1]), time)
    if "sps" in name and (match := _URH.search(name)):
        frequency_hz, rate_hz = (_hertz(part.replace("_", ".")) for part in match.groups())
        return NameFacts(rate_hz, frequency_hz, time)
    if match := _SDR_WAV.match(name):
        return NameFacts(None, _hertz(match[1]), time)
    return NameFacts(*_tuning_in(name.replace(stamp[0], " ") if stamp else name), time)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key: ``day2`` before ``day10``, and SDR++'s time-first names in time order."""
    text = name.lower()
    if text.startswith("baseband_") and (stamp := _STAMPS[1].search(text)):
        text = stamp.expand(r"baseband_\g<Y>-\g<m>-\g<d>_\g<H>-\g<M>-\g<S>")
    parts: list = _DIGITS.split(text)
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def _stamp_in(name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(name) for pattern in _STAMPS)), None)


def _utc_seconds(parts: dict[str, str]) -> float | None:
    if parts["m"] in _MONTHS:
        parts["m"] = f"{_MONTHS.index(parts['m']) + 1:02}"
    ending = (parts.get("f") or "") + (parts.get("z") or "").upper()
    try:
        return utc_seconds("{Y}-{m}-{d}T{H}:{M}:{S}".format_map(parts) + ending)
    except ValueError:
        return None


def _tuning_in(name: str) -> tuple[float | None, float | None]:
    """rtl_433's rule, less what is as likely a bandwidth, a rate, a distance or a count."""
    found = [(_quantity(match) or 0.0, match["unit"]) for match in _QUANTITY.finditer(name)]
    rates = [hertz for hertz, unit in found if unit.endswith("sps")]
    rates += [hertz for hertz, unit in found if unit == "k" and hertz >= _LOWEST_BARE_RATE_HZ]
    rate_hz = rates[0] if rates else None
    tunings = [hertz for hertz, unit in found if unit.endswith("hz") or unit == "m"]
    frequency_hz = max(tunings, default=0.0)
    is_plausible = frequency_hz > (rate_hz or _HIGHEST_BANDWIDTH_HZ)
    return rate_hz or None, frequency_hz if is_plausible else None


def _quantity(match: re.Match[str]) -> float | None:
    """Digits ahead of a number may be its whole part, as in ``433_92MHz``, or only a count.

    Where both readings are likely, neither is taken.
    """
    head, mark, tail, group, unit = match.groups()
    alone = _hertz(tail.replace(group or " ", "") + unit)
    if not head or not tail.isdecimal() or len(head) > 4 or re.match(r"0\d", head):
        return alone
    whole = _hertz(f"{head}.{tail}{unit}")
    if tail.startswith("0") or mark == "p":
        return whole
    is_rate = unit.endswith("sps") or unit == "k"
    least_alone, least_whole = (
        (_LOWEST_BARE_RATE_HZ, 1e6) if is_rate else (_HIGHEST_BANDWIDTH_HZ, _LOWEST_TUNING_HZ)
    )
    alone_fits = (alone or 0) >= least_alone and not unit.startswith("g")
    whole_fits = (whole or 0) >= least_whole
    word = _WORD_AHEAD.findall(match.string[: match.start()])[0]
    if mark in "- " or word not in _QUANTITY_WORDS:  # such as sf7_1Msps
        return whole if whole_fits and not alone_fits else alone
    return None if alone_fits == whole_fits else alone if alone_fits else whole


def _hertz(quantity: str) -> float | None:
    try:
        return parse_hertz(quantity, "a quantity")
    except InputError:
        return None
