"""From the envelope behind a preamble to bits. Times and `chip` are in envelope samples."""

import math

import numpy as np
from numba import njit

from radioprint.signals.adsb.mode_s import LONG_BITS, PREAMBLE_CHIPS, PREAMBLE_PULSES


@njit(cache=True, nogil=True)
def accumulate(envelope: np.ndarray, running: np.ndarray, first: int, stop: int) -> None:
    """Extend the running sum of `envelope`, which is known up to `running[first]`, to `stop`."""
    total = running[first]
    for index in range(first, stop):
        total += envelope[index]
        running[index + 1] = total


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def area_until(running: np.ndarray, time: float) -> float:
    """The running sum at a fractional time."""
    index = np.uint32(time)
    return running[index] + (running[index + np.uint32(1)] - running[index]) * (time - index)


@njit(cache=True, nogil=True, fastmath=True)
def mean_level(running: np.ndarray, start: float, chip: float, first: float, stop: float) -> float:
    """The mean of the envelope from chip `first` to chip `stop` of a frame."""
    area = area_until(running, start + stop * chip) - area_until(running, start + first * chip)
    return area / ((stop - first) * chip)


@njit(cache=True, nogil=True, fastmath=True)
def weigh_bits(running: np.ndarray, start: float, chip: float, leaning: np.ndarray) -> None:
    """Write how far the first half of each bit stands above its second."""
    time = start + PREAMBLE_CHIPS * chip
    begin = area_until(running, time)
    for bit in range(len(leaning)):
        middle = area_until(running, time + (2 * bit + 1) * chip)
        end = area_until(running, time + (2 * bit + 2) * chip)
        leaning[bit] = (2 * middle - begin - end) / chip
        begin = end


@njit(cache=True, nogil=True, fastmath=True)
def decide_bits(leaning: np.ndarray, blur: float, bits: np.ndarray) -> None:
    """Write the likeliest bits, where each takes `blur` from the leaning of an equal neighbour.

    Near one sample a chip, a run of equal bits can blur into a level line, and only its ends tell
    what it holds. This is the Viterbi algorithm for two states, kept as their difference.
    """
    carried = blur  # the silent chip ahead of the data is like the end of a 1
    for bit in range(len(leaning)):
        lead = leaning[bit] + carried
        bits[bit] = (lead > blur) + (lead > -blur)  # a sure 0, as the next bit, or a sure 1
        carried = min(max(lead, -blur), blur)
    following = 0  # and the one behind the data is like the start of a 0
    for bit in range(len(leaning) - 1, -1, -1):
        following = (bits[bit] + following) >> 1
        bits[bit] = following


@njit(cache=True, nogil=True, fastmath=True)
def likeness(envelope: np.ndarray, start: float, chip: float, bits: np.ndarray) -> float:
    """The correlation of the envelope with the frame that `bits` spell."""
    stop = min(math.ceil(start + (PREAMBLE_CHIPS + 2 * len(bits)) * chip), len(envelope))
    ideal = np.zeros(math.ceil(start + (PREAMBLE_CHIPS + 2 * LONG_BITS + 2) * chip), np.float32)
    for pulse in range(-len(PREAMBLE_PULSES), len(bits)):
        place = (
            PREAMBLE_PULSES[pulse + 4]
            if pulse < 0
            else PREAMBLE_CHIPS + 2 * pulse + 1 - bits[pulse]
        )
        begin = start + place * chip
        for index in range(int(begin), int(begin + chip) + 1):
            ideal[index] += min(index + 1, begin + chip) - max(index, begin)
    heard, ideal = envelope[int(start) : stop], ideal[int(start) : stop]
    x = y = xx = xy = yy = 0.0
    for index in range(len(heard)):
        a, b = np.float64(heard[index]), np.float64(ideal[index])
        x, y, xx, xy, yy = x + a, y + b, xx + a * a, xy + a * b, yy + b * b
    count = len(heard)
    spread = (count * xx - x * x) * (count * yy - y * y)
    return (count * xy - x * y) / math.sqrt(spread) if spread > 0 else 0.0
