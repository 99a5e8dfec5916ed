"""Rates and frequencies as people type them."""

import math
import re

from radioprint.errors import InputError

Hertz = float | str
"""A number of hertz, or text such as ``"250k"`` or ``"1090 MHz"``."""

RADIO_HZ = (100e3, 300e9)
"""A tuning below this range was meant in kilohertz or megahertz."""

_MULTIPLIERS = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
_QUANTITY = re.compile(r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*([kmg]?)(?:hz|sps|s/s)?")


def parse_hertz(value: Hertz | None, what: str) -> float | None:
    """Return `value` in hertz, passing None through; `what` names it in the error."""
    if value is None:
        return None
    match = _QUANTITY.fullmatch(str(value).strip().lower())
    hertz = round(float(match[1]) * _MULTIPLIERS[match[2]], 6) if match else 0.0
    if not 0 < hertz < math.inf:
        raise InputError(f"{what} {value!r} is not a positive number; write it like 250k or 2.4M")
    return hertz


def parse_frequency(value: Hertz | None, sample_rate_hz: float | None = None) -> float | None:
    """`parse_hertz` for where a receiver was tuned, which cannot lie below its sample rate."""
    hertz = parse_hertz(value, "the frequency")
    if hertz is None or max(RADIO_HZ[0], sample_rate_hz or 0) <= hertz <= RADIO_HZ[1]:
        return hertz
    is_radio = RADIO_HZ[0] <= hertz <= RADIO_HZ[1]
    cause = "lies below the sample rate" if is_radio else "is no radio frequency"
    raise InputError(
        f"the frequency {format_hertz(hertz)} {cause}; give --frequency with its unit, as in 868.1M"
    )


def format_hertz(hertz: float, unit: str = "Hz") -> str:
    """Write 2400000 as ``2.4 MHz``, or as ``2.4 MS/s`` with that unit."""
    for prefix, multiplier in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(hertz) >= multiplier:
            return f"{hertz / multiplier:.9g} {prefix}{unit}"
    return f"{hertz:.9g} {unit}"
