"""The modulation of LE 1M: a bit a microsecond, through a Gaussian filter, turns the phase."""

import math
from functools import cache

import numpy as np

BIT_RATE_HZ = 1e6
POINTS = 2
"""The samples a bit at which packets are read and measured."""
RATE_HZ = POINTS * BIT_RATE_HZ
USUAL_INDEX = 0.5
_SIGMA_BITS = math.sqrt(math.log(2)) / (2 * math.pi * 0.5)  # for a bandwidth-time product of 0.5


def phase_cycles(bits: np.ndarray, time_bits: np.ndarray) -> np.ndarray:
    """The phase at a modulation index of 1, which is 0 well ahead of the first bit.

    bits: (packets, bits); time_bits: (n,), or (packets, n), from the start of the first bit.
    """
    slope = np.pad(bits - np.float32(0.5), ((0, 0), (2, 2)))
    reached = np.cumsum(slope, axis=1) - slope
    time_bits = np.atleast_2d(np.clip(time_bits, -1, bits.shape[1] + 0.999))
    bit = np.floor(time_bits).astype(np.intp)
    within = time_bits - bit
    before, now, after = (np.take_along_axis(slope, bit + shift, 1) for shift in (1, 2, 3))
    straight = np.take_along_axis(reached, bit + 2, 1) + now * within
    return straight + (now - before) * _rounding(within) + (after - now) * _rounding(1 - within)


def _rounding(distance_bits: np.ndarray) -> np.ndarray:
    """What the filter adds near a corner at which the slope rises by 1."""
    return np.interp(distance_bits, *_rounding_table()).astype(np.float32)


@cache
def _rounding_table() -> tuple[np.ndarray, np.ndarray]:
    distance = np.linspace(0, 1, 129)
    z = distance / _SIGMA_BITS
    tail = np.array([math.erfc(each / math.sqrt(2)) / 2 for each in z])
    return distance, _SIGMA_BITS * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - distance * tail
