"""The 802.11 legacy preamble: ten short periods, a guard and two long symbols."""

import numpy as np

RATE_HZ = 20e6
"""The rate at which preambles are measured, and in which the lengths below are counted."""
PERIOD = 16
SYMBOL = 64
SHORT_FIELD = 160
PREAMBLE = 320
GUARD = 16
DATA_SYMBOL = GUARD + SYMBOL
LONGEST_PACKET = 109_680
"""5.484 ms: 4095 octets at 6 Mbit/s."""
EARLY = 3
"""A symbol's window ends this much before it does, lest early paths bring in the next one."""
SEAM = slice(SHORT_FIELD - 3, SHORT_FIELD + 8)
"""Where the fields meet. Chips blend them each in their own way, and further antennas run up to
four samples ahead, so these samples are left out of every fit."""

SUBCARRIERS = np.arange(-26, 27)
IS_DATA = ~np.isin(np.abs(SUBCARRIERS), (0, 7, 21))
"""All subcarriers but the empty centre and the four pilots."""
HALF_BAND_HZ = 26.5 * RATE_HZ / SYMBOL


def _signs(text: str) -> np.ndarray:
    return np.array([{"+": 1.0, "-": -1.0, "0": 0.0}[sign] for sign in text])


SHORT_TONES = _signs("00+000-000+000-000-000+0000000-000-000+000+000+000+00") * (1 + 1j) / 24**0.5
LONG_TONES = _signs("++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++") / 52**0.5


def subcarrier_waves(time: np.ndarray) -> np.ndarray:
    """Every subcarrier at `time`, in samples of `RATE_HZ`: complex (times, subcarriers)."""
    return np.exp(2j * np.pi / SYMBOL * np.outer(time, SUBCARRIERS))


def preamble(time: np.ndarray) -> np.ndarray:
    """The ideal preamble at unit power, zero outside it. `time` counts samples of `RATE_HZ`."""
    waves = subcarrier_waves(time)
    wave = np.where(time < SHORT_FIELD, waves @ SHORT_TONES, waves @ LONG_TONES)
    return wave * ((time >= 0) & (time < PREAMBLE))


def energy(iq: np.ndarray) -> np.ndarray:
    """The sum of squared magnitudes along the last axis."""
    return np.vecdot(iq, iq).real
