"""From the envelope behind a preamble to bits. Times and `chip` are in envelope samples."""

import math

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.mode_s import PREAMBLE_CHIPS, PREAMBLE_PULSES


@compiled
def running_sum(envelope: np.ndarray) -> np.ndarray:
    """The area under the envelope up to each whole time."""
    running, total = np.empty(len(envelope) + 1), 0.0
    running[0] = total
    for index in range(len(envelope)):
        total += envelope[index]
        running[index + 1] = total
    return running


@compiled
def _area_until(running: np.ndarray, time: float) -> float:
    whole = np.uint32(time)
    return running[whole] + (running[whole + np.uint32(1)] - running[whole]) * (time - whole)


@compiled
def mean_level(running: np.ndarray, start: float, chip: float, first: int, stop: int) -> float:
    """The mean of the envelope from chip `first` to chip `stop` of a frame."""
    area = _area_until(running, start + stop * chip) - _area_until(running, start + first * chip)
    return area / ((stop - first) * chip)


@compiled
def read_bits(
    running: np.ndarray, start: float, chip: float, blur: float, bits: np.ndarray
) -> None:
    """Write the likeliest bits, where equal neighbours take `blur` from each other's contrast.

    Near one sample a chip, a run of equal bits can blur into a level line, and only its ends tell
    what it holds. This is the Viterbi algorithm for two states, kept as their difference.
    """
    time, limit = start + PREAMBLE_CHIPS * chip, blur * chip
    begin = _area_until(running, time)
    carried = limit  # the silent chip ahead of the data is like the end of a 1
    for bit in range(len(bits)):
        middle = _area_until(running, time + (2 * bit + 1) * chip)
        end = _area_until(running, time + (2 * bit + 2) * chip)
        lead = (middle - begin) - (end - middle) + carried
        bits[bit] = (lead > limit) + (lead > -limit)  # a sure 0, like the next bit, or a sure 1
        begin, carried = end, min(max(lead, -limit), limit)
    following = 0  # the silent chip behind the data is like the start of a 0
    for bit in range(len(bits) - 1, -1, -1):
        bits[bit] = following = (bits[bit] + following) >> 1


@compiled
def pulse_chip(bits: np.ndarray, pulse: int) -> int:
    """The chip that is on for a frame's pulse: four of the preamble, then one a bit."""
    bit = pulse - len(PREAMBLE_PULSES)
    return PREAMBLE_PULSES[pulse] if bit < 0 else PREAMBLE_CHIPS + 2 * bit + 1 - bits[bit]


@compiled
def likeness(envelope: np.ndarray, start: float, chip: float, bits: np.ndarray) -> float:
    """The correlation of the envelope with the frame that `bits` spell."""
    first, stop = int(start), int(start + (PREAMBLE_CHIPS + 2 * len(bits)) * chip) + 2
    ideal = np.zeros(stop, np.float32)
    for pulse in range(len(PREAMBLE_PULSES) + len(bits)):
        begin = start + pulse_chip(bits, pulse) * chip
        for index in range(int(begin), int(begin + chip) + 1):
            ideal[index] += min(index + 1, begin + chip) - max(index, begin)
    x = y = xx = xy = yy = 0.0
    for index in range(first, stop):
        heard, sent = np.float64(envelope[index]), np.float64(ideal[index])
        x, y = x + heard, y + sent
        xx, xy, yy = xx + heard * heard, xy + heard * sent, yy + sent * sent
    count = stop - first
    spread = (count * xx - x * x) * (count * yy - y * y)
    return (count * xy - x * y) / math.sqrt(spread) if spread > 0 else 0.0
