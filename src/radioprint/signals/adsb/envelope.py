"""The magnitude of the samples, and where in it a preamble may start.

Sample n of an envelope stands for the time from n to n + 1; `chip` is a chip's length in samples.
"""

import math

import numpy as np
from numba import njit

from radioprint.signals.adsb.mode_s import PREAMBLE_PULSES

_DC_STRETCHES = 128
_PULSE_OVER_GAP = 2.0
_WEAKEST_PULSE_OVER_GAP = 1.3


@njit(cache=True, nogil=True, fastmath=True)
def receiver_dc(iq: np.ndarray, stretch: int) -> complex:
    """The mean of the steadiest among some stretches of `stretch` samples, longer than a pulse."""
    step = max(stretch // 4, len(iq) // _DC_STRETCHES)
    count = max((len(iq) - stretch) // step + 1, 0)
    means, unrest = np.empty(count, np.complex128), np.empty(count)
    usual = 0.0
    for index in range(count):
        total, power = 0j, 0.0
        for sample in iq[index * step : index * step + stretch]:
            total += sample
            power += sample.real**2 + sample.imag**2
        mean = total / stretch
        means[index], unrest[index] = mean, power / stretch - mean.real**2 - mean.imag**2
        usual += unrest[index] / count
    total, quiet = 0j, 0
    for _ in range(3):  # each round leaves out the stretches that were above the average
        limit, usual, total, quiet = usual, 0.0, 0j, 0
        for index in range(count):
            if unrest[index] <= limit:
                usual, total, quiet = usual + unrest[index], total + means[index], quiet + 1
        usual /= max(quiet, 1)
    return total / max(quiet, 1)


@njit(cache=True, nogil=True, fastmath=True)
def fill_envelope(iq: np.ndarray, dc: complex, group: int, envelope: np.ndarray) -> None:
    """Write the magnitude of `iq` less `dc`, summed over every `group` samples."""
    centre = np.complex64(dc)
    magnitude = envelope if group == 1 else np.empty(len(iq), np.float32)
    for index in range(len(iq)):
        sample = iq[index] - centre
        magnitude[index] = np.sqrt(sample.real * sample.real + sample.imag * sample.imag)
    if group > 1:
        for member in range(group):
            for index in range(len(envelope)):
                envelope[index] += magnitude[index * group + member]


@njit(cache=True, nogil=True, fastmath=True)
def preamble_strength(envelope: np.ndarray, chip: float, count: int) -> np.ndarray:
    """For `count` starts, how far four pulses stand above the gaps between them; 0 if too little.

    Each pulse is read from the two samples around its middle, so it may fall between them.
    """
    first, second = _from(envelope, 0.5 * chip - 0.5), _from(envelope, 2.5 * chip - 0.5)
    third, fourth = _from(envelope, 7.5 * chip - 0.5), _from(envelope, 9.5 * chip - 0.5)
    early, late = _from(envelope, 5 * chip - 0.5), _from(envelope, 12 * chip)
    last = _from(envelope, 14 * chip)
    share = np.float32(min(max(chip, 1.3), 2.0))  # of a pulse's height in those two samples
    strength = np.empty(count, np.float32)
    for n in range(count):
        a, b = first[n] + first[n + 1], second[n] + second[n + 1]
        c, d = third[n] + third[n + 1], fourth[n] + fourth[n + 1]
        gaps = early[n] + early[n + 1] + late[n] + late[n + 1] + last[n] + last[n + 1]
        gap = gaps * share * np.float32(1 / 6)
        pulse = (a + b + c + d) * np.float32(0.25)
        weakest = min(min(a, b), min(c, d))
        stands_out = pulse > np.float32(_PULSE_OVER_GAP) * gap
        is_whole = weakest > max(np.float32(_WEAKEST_PULSE_OVER_GAP) * gap, np.float32(0.5) * pulse)
        strength[n] = pulse - gap if stands_out & is_whole else np.float32(0)
    return strength


@njit(cache=True, nogil=True)
def _from(envelope: np.ndarray, offset: float) -> np.ndarray:
    return envelope[int(offset + 1e-6) :]


@njit(cache=True, nogil=True, fastmath=True)
def align_preamble(envelope: np.ndarray, start: float, chip: float) -> tuple[float, float]:
    """Move `start` until it centres the preamble's pulses; give it and the pulses' height."""
    area = 0.0
    for _ in range(2):
        area, moment = 1e-30, 0.0
        for pulse in PREAMBLE_PULSES:
            middle = start + (pulse + 0.5) * chip
            for index in range(math.floor(middle - chip), math.ceil(middle + chip)):
                begin, end = max(index - middle, -chip), min(index + 1 - middle, chip)
                area += envelope[index] * (end - begin)
                moment += envelope[index] * (end - begin) * (end + begin) / 2
        start += moment / area
    return start, area / (len(PREAMBLE_PULSES) * chip)
