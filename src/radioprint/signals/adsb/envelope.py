"""The magnitude of the samples, and where in it a preamble may start.

Sample n of an envelope stands for the time from n to n + 1; `chip` is a chip's length in samples.
"""

import math

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.mode_s import LONG_CHIPS, PREAMBLE_PULSES

BLURRING_CHIP = 1.1
"""Below this many samples a chip, pulses can blur into a level line."""

_DC_STRETCHES = 256
_MOSTLY_FRAME_CHIPS = 4 * LONG_CHIPS
_FLOOR_STRETCHES, _FLOOR_SAMPLES = 64, 32
_PULSE_OVER_GAP = np.float32(1.6)
_PULSE_OVER_FLOOR = np.float32(2.1)
_CLEAR_PULSE_OVER_GAP = np.float32(3.3)
_WEAKEST_PULSE = np.float32(0.5)


@compiled
def receiver_dc(iq: np.ndarray, chip: float) -> complex:
    """The mean of the calmest among some stretches of `iq`, each longer than a pulse."""
    stretch = math.ceil(4 * chip)
    step = max(stretch // 4, len(iq) // _DC_STRETCHES)
    count = max((len(iq) - stretch) // step + 1, 0)
    means, unrest, usual = np.empty(count, np.complex128), np.empty(count), 0j
    for index in range(count):
        total, power = 0j, 0.0
        for place in range(index * step, index * step + stretch):
            sample = np.complex128(iq[place])
            total, power = total + sample, power + sample.real**2 + sample.imag**2
        means[index] = mean = total * (1 / stretch)
        unrest[index] = abs(power / stretch - (mean.real**2 + mean.imag**2))
        if len(iq) > _MOSTLY_FRAME_CHIPS * chip:
            usual += mean * (1 / count)
    calmest = 1e300
    for index in range(count):
        if chip < BLURRING_CHIP:  # a level line of pulses is calm too, so an odd mean is suspect
            unrest[index] += 0.05 * abs(means[index] - usual) ** 2
        calmest = min(calmest, unrest[index])
    total, calm = 0j, 0
    for index in range(count):
        if unrest[index] <= 4 * calmest:
            total, calm = total + means[index], calm + 1
    return total * (1 / max(calm, 1))


@compiled
def fill_envelope(iq: np.ndarray, dc: complex, group: int, envelope: np.ndarray) -> None:
    """Add to zeros the magnitude of `iq` less `dc`, summed over every `group` samples."""
    centre = np.complex64(dc)
    magnitude = envelope if group == 1 else np.empty(len(iq), np.float32)
    for index in range(len(iq)):
        sample = iq[index] - centre
        magnitude[index] = math.sqrt(sample.real * sample.real + sample.imag * sample.imag)
    if group > 1:
        for member in range(group):
            for index in range(len(envelope)):
                envelope[index] += magnitude[index * group + member]


@compiled
def noise_floor(envelope: np.ndarray) -> float:
    """The lowest mean among some stretches of the envelope: about 0.8 of the noise's mean."""
    lowest, step = 1e300, max(len(envelope) // _FLOOR_STRETCHES, _FLOOR_SAMPLES)
    for first in range(0, len(envelope) - _FLOOR_SAMPLES, step):
        total = 0.0
        for index in range(first, first + _FLOOR_SAMPLES):
            total += envelope[index]
        lowest = min(lowest, total / _FLOOR_SAMPLES)
    return lowest


@compiled
def preamble_strength(envelope: np.ndarray, chip: float, floor: float, count: int) -> np.ndarray:
    """For `count` starts, how far four pulses stand above the gaps between them; 0 if too little.

    Each is read from the two samples around its middle, so it may fall between them. The loop
    has no branches, so that it runs on many samples at once.
    """
    first, second = envelope[int(0.5 * chip) :], envelope[int(2.5 * chip) :]
    third, fourth = envelope[int(7.5 * chip) :], envelope[int(9.5 * chip) :]
    early, late = envelope[int(5 * chip) :], envelope[int(12 * chip) :]
    last = envelope[int(14 * chip) :]
    audible = np.float32(2 * floor * _PULSE_OVER_FLOOR)
    strength = np.empty(count, np.float32)
    for n in range(count):
        a, b = first[n] + first[n + 1], second[n] + second[n + 1]
        c, d = third[n] + third[n + 1], fourth[n] + fourth[n + 1]
        gaps = early[n] + early[n + 1] + late[n] + late[n + 1] + last[n] + last[n + 1]
        pulse, gap = (a + b + c + d) * np.float32(1 / 4), gaps * np.float32(1 / 3)
        # Where frames leave no silence the floor is too high, and a clear preamble must do.
        least = max(_PULSE_OVER_GAP * gap, min(audible, _CLEAR_PULSE_OVER_GAP * gap))
        is_whole = min(min(a, b), min(c, d)) > _WEAKEST_PULSE * pulse
        strength[n] = pulse - gap if (pulse > least) & is_whole else np.float32(0)
    return strength


@compiled
def next_peak(strength: np.ndarray, first: int, stop: int) -> int:
    """The first local maximum of `strength` from `first` on, or else `stop`."""
    for index in range(first, stop):
        value = strength[np.uint64(index)]  # an unsigned index spares the check for a negative one
        if value > 0 and strength[index - 1] < value >= strength[index + 1]:
            return index
    return stop


@compiled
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
