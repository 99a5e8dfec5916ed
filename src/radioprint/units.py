"""Rates and frequencies as people type them."""

import math
import re

from radioprint.errors import InputError

Hertz = float | str
"""A number of hertz, or text such as ``"250k"`` or ``"1090 MHz"``."""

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


def format_hertz(hertz: float, unit: str = "Hz") -> str:
    """Write 2400000 as ``2.4 MHz``, or as ``2.4 MS/s`` with that unit."""
    for prefix, multiplier in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(hertz) >= multiplier:
            return f"{hertz / multiplier:.9g} {prefix}{unit}"
    return f"{hertz:.9g} {unit}"
