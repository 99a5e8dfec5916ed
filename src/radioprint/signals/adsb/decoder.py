"""Finding Mode S frames and checking their parity, with no fingerprinting."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from radioprint.signals.adsb import mode_s
from radioprint.signals.adsb.demodulator import (
    accumulate,
    decide_bits,
    likeness,
    mean_level,
    weigh_bits,
)
from radioprint.signals.adsb.envelope import (
    align_preamble,
    fill_envelope,
    preamble_strength,
    receiver_dc,
)
from radioprint.signals.adsb.mode_s import LONG_BITS, LONG_CHIPS, PREAMBLE_CHIPS, SHORT_BITS
from radioprint.signals.adsb.parity import CLEAN, UNVERIFIED, check, new_roster, remember

FRAME = np.dtype(
    [
        ("start", np.float64),  # in samples, to the leading edge of the first pulse
        ("dc", np.complex128),  # the receiver's
        ("likeness", np.float64),
        ("address", np.int32),
        ("parity", np.uint8),
        ("count", np.uint8),  # of the bits that were there to read
        ("bits", np.uint8, LONG_BITS),
    ],
    align=True,
)

_ENVELOPE_RATE_HZ = 4e6
_MEMORY_S = 60
_PAD_CHIPS = 4
_LEAST_LIKENESS = 0.7
# Timing in chips and blur in pulse heights, the likeliest first.
_ATTEMPTS = np.array(
    [(0, 1), (0, 0), (-0.15, 1), (0.15, 1), (0, 1.6), (-0.3, 0.5), (0.3, 0.5)], float
)


class Decoder:
    """Decodes one source. It remembers who was heard, which most downlink formats need."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._group = max(int(sample_rate_hz / _ENVELOPE_RATE_HZ), 1)
        self._chip = sample_rate_hz / self._group / mode_s.CHIP_RATE_HZ
        self._roster = new_roster()
        self._searched = 0
        self._overhang = 0

    def find(self, iq: np.ndarray, first: int = 0, stop: int | None = None) -> np.ndarray:
        """The verified frames that start in ``iq[first:stop]``, as `FRAME` records.

        Successive calls continue the source; `iq` should reach a long frame beyond `stop`.
        """
        stop = len(iq) if stop is None else stop
        second = int(self._searched / self._sample_rate_hz)
        frames = self._scan(iq, first + self._overhang, stop, self._roster, second, False)
        self._searched += stop - first
        ends = frames["start"][-1:] + frame_chips(frames[-1:]) * self._chip * self._group
        self._overhang = max(int(ends.max(initial=first + self._overhang)) - stop - self._group, 0)
        return frames

    def best_in_rows(self, cuts: np.ndarray) -> np.ndarray:
        """One record a row: its clean frame, else its clearest, else one with no bits."""
        best, nobody = np.zeros(len(cuts), FRAME), new_roster()
        for row, cut in enumerate(cuts):
            nobody[:, 0] = 0
            frames = self._scan(cut, 0, len(cut), nobody, 0, True)
            if len(frames):
                best[row] = frames[np.argmax(frames["parity"] + frames["likeness"])]
        return best

    def _scan(
        self, iq: np.ndarray, first: int, stop: int, roster: np.ndarray, second: int, lenient: bool
    ) -> np.ndarray:
        iq = read_only(iq)
        group, chip = self._group, self._chip
        pad, heard = math.ceil(_PAD_CHIPS * chip), len(iq) // group
        envelope = np.zeros(
            heard + 2 * pad + math.ceil((LONG_CHIPS + _PAD_CHIPS) * chip), np.float32
        )
        dc = receiver_dc(iq, math.ceil(4 * chip * group))
        fill_envelope(iq, dc, group, envelope[pad : pad + heard])
        begin = first // group + pad if first else pad // 2
        frames = np.zeros(int(heard / (SHORT_BITS * chip)) + 1, FRAME)
        frames = frames[
            : _scan(
                envelope,
                chip,
                begin,
                stop // group + pad,
                pad + heard,
                roster,
                second,
                lenient,
                frames,
            )
        ]
        frames["start"] = (frames["start"] - pad) * group - 0.5
        frames["dc"] = dc
        return frames


def read_only(iq: np.ndarray) -> np.ndarray:
    """The one kind of array for which the loops are compiled, so that no input compiles anew."""
    view = np.ascontiguousarray(iq, np.complex64).view()
    view.flags.writeable = False
    return view


def frame_chips(frames: np.ndarray) -> np.ndarray:
    """The length of each frame in chips."""
    return PREAMBLE_CHIPS + 2 * frames["count"].astype(int)


@njit(cache=True, nogil=True)
def _scan(envelope, chip, first, stop, heard, roster, second, lenient, frames):
    strength = preamble_strength(envelope, chip, stop + 1)
    running = np.zeros(math.ceil((LONG_CHIPS + 4) * chip) + 2)
    leaning = np.empty(LONG_BITS)
    found, index = 0, first
    while index < stop and found < len(frames):
        if (
            strength[index] > 0
            and strength[index] >= strength[index + 1]
            and strength[index] > strength[index - 1]
        ):
            frame = frames[found]
            if _read(
                envelope, index, chip, heard, roster, second, lenient, running, leaning, frame
            ):
                found += 1
                if frame.parity == CLEAN:
                    remember(roster, frame.address, second)
                if frame.parity != UNVERIFIED:
                    index = int(frame.start + (PREAMBLE_CHIPS + 2 * frame.count - 2) * chip)
        index += 1
    return found


@njit(cache=True, nogil=True)
def _read(envelope, index, chip, heard, roster, second, lenient, running, leaning, frame):
    start, height = align_preamble(envelope, index + 0.5, chip)
    origin = max(int(start - chip), 0)
    envelope, start = envelope[origin:], start - origin
    short_chips = PREAMBLE_CHIPS + 2 * SHORT_BITS
    available = int(((heard - origin - start) / chip - PREAMBLE_CHIPS + 1) / 2)
    if available < SHORT_BITS or start < 0.5 * chip:
        return False
    middle = int(start + (short_chips + 1) * chip) + 1
    accumulate(envelope, running, 0, middle)
    gap = mean_level(running, start, chip, 11, 15)
    level = mean_level(running, start, chip, PREAMBLE_CHIPS, short_chips)
    if level < 1.3 * gap or level < 0.3 * height:
        return False
    accumulate(envelope, running, middle, len(running) - 1)
    blur = 2 * level * min(0.125 / chip**2, 0.125)
    for attempt in range(len(_ATTEMPTS)):
        moved = start + _ATTEMPTS[attempt, 0] * chip
        count = SHORT_BITS
        weigh_bits(running, moved, chip, leaning[:count])
        decide_bits(leaning[:count], blur * _ATTEMPTS[attempt, 1], frame.bits)
        if frame.bits[0]:
            count = min(LONG_BITS, available)
            weigh_bits(running, moved, chip, leaning[:count])
            decide_bits(leaning[:count], blur * _ATTEMPTS[attempt, 1], frame.bits)
        parity, address = check(frame.bits, count, roster, second - _MEMORY_S)
        if parity != UNVERIFIED:
            frame.likeness = likeness(envelope, moved, chip, frame.bits[:count])
            if frame.likeness >= _LEAST_LIKENESS:
                frame.start, frame.count = origin + moved, count
                frame.parity, frame.address = parity, address
                return True
    if not lenient:
        return False
    count = min(LONG_BITS, available)
    if (
        count < SHORT_BITS + 4
        or mean_level(running, start, chip, short_chips + 2, PREAMBLE_CHIPS + 2 * count)
        < (level + gap) / 2
    ):
        count = SHORT_BITS
    weigh_bits(running, start, chip, leaning[:count])
    decide_bits(leaning[:count], blur, frame.bits)
    frame.likeness = likeness(envelope, start, chip, frame.bits[:count])
    frame.start, frame.count, frame.parity, frame.address = origin + start, count, UNVERIFIED, 0
    return frame.likeness >= _LEAST_LIKENESS
