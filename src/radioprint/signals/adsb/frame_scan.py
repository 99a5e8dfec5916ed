"""Walking an envelope from preamble to preamble, and reading the frame behind each."""

import math

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.signals.adsb.carrier import cut_out, in_phase
from radioprint.signals.adsb.demodulator import likeness, mean_level, read_bits, running_sum
from radioprint.signals.adsb.envelope import (
    align_preamble,
    fill_envelope,
    next_peak,
    noise_floor,
    preamble_strength,
    receiver_dc,
)
from radioprint.signals.adsb.mode_s import (
    LONG_BITS,
    LONG_CHIPS,
    PREAMBLE_CHIPS,
    SHORT_BITS,
    SHORT_CHIPS,
)
from radioprint.signals.adsb.parity import CLEAN, NOBODY, UNVERIFIED, check, remember, stated_length

FRAME = np.dtype(
    [
        ("start", np.float64),  # in samples, to the leading edge of the first pulse
        ("dc", np.complex128),  # the receiver's
        ("likeness", np.float64),
        ("address", np.int32),  # the sender's, or NOBODY
        ("parity", np.uint8),
        ("count", np.uint8),  # of the bits that were there to read
        ("bits", np.uint8, LONG_BITS),
    ],
    align=True,
)

_SPARE_CHIPS = 6
_HEADING_BITS = 10
_BLUR = 0.16
"""At one sample a chip, in mean levels; it falls with the square of the rate."""
_LEAST_LIKENESS = 0.7
_RINGING_CHIP = 1.15
"""Below this many samples a chip, a sharp filter rings below 0, which magnitudes would hide."""
_NUDGES_CHIPS = (0.0, -0.12, 0.12, 0.25, -0.25)
"""How the timing is moved until the parity holds."""


@compiled
def scan(
    iq: np.ndarray,
    first: int,
    stop: int,
    group: int,
    chip: float,
    roster: np.ndarray,
    second: int,
    keep_unverified: bool,
) -> np.ndarray:
    """The frames that start in ``iq[first:stop]``. A chip is `chip` groups of `group` samples."""
    pad, heard = math.ceil(_SPARE_CHIPS * chip), len(iq) // group
    envelope = np.zeros(heard + 3 * pad + math.ceil(LONG_CHIPS * chip), np.float32)
    dc = receiver_dc(iq, chip * group)
    fill_envelope(iq, dc, group, envelope[pad : pad + heard])
    # A cut may begin inside its first pulse, so the search begins a little ahead of the samples.
    index, end = first // group + pad - (0 if first else 3), stop // group + pad
    # A cut may hold no silence from which to learn the floor.
    floor = 0.0 if keep_unverified else noise_floor(envelope[pad : pad + heard])
    strength = preamble_strength(envelope, chip, floor, end + 1)

    may_ring = chip < _RINGING_CHIP
    is_lenient = keep_unverified or may_ring
    frames, found = np.zeros(int(heard / (SHORT_BITS * chip)) + 2, FRAME), 0
    while found < len(frames) - 1:  # the last record is for a second reading
        index = next_peak(strength, index, end)
        if index == end:
            break
        start, height = align_preamble(envelope, index + 0.6, chip)
        origin, frame = max(int(start - chip), 0), frames[found]
        near = envelope[origin : origin + math.ceil((LONG_CHIPS + 4) * chip)]
        preamble = start - origin, height, _bits_before(pad + heard, start, chip)
        index += 1
        if not _read_frame(near, chip, preamble, roster, second, is_lenient, frame):
            continue
        if may_ring and frame.parity == UNVERIFIED:
            cut = cut_out(iq, origin - pad, len(near), dc)
            signed = in_phase(cut, start - origin, chip, PREAMBLE_CHIPS + 2 * frame.count)
            if _read_frame(signed, chip, preamble, roster, second, keep_unverified, frames[-1]):
                frames[found] = frames[-1]
        if frame.parity == UNVERIFIED and not keep_unverified:
            continue
        if frame.parity == CLEAN and frame.address != NOBODY:
            remember(roster, frame.address, second)
        if frame.parity != UNVERIFIED:
            index = int(start + (PREAMBLE_CHIPS + 2 * frame.count - 2) * chip)
        frame.start, frame.dc = (origin + frame.start - pad) * group - 0.5, dc
        found += 1
    return frames[:found]


@compiled
def _bits_before(end: int, start: float, chip: float) -> int:
    return min(max(int(((end - start) / chip - PREAMBLE_CHIPS + 1) / 2), 0), LONG_BITS)


@compiled
def _read_frame(
    envelope: np.ndarray,
    chip: float,
    preamble: tuple[float, float, int],
    roster: np.ndarray,
    second: int,
    keep_unverified: bool,
    frame: np.record,
) -> bool:
    """Fill `frame` from a preamble's start, height and bits available; False if there is none."""
    start, height, available = preamble
    if available < SHORT_BITS or start < 0.5 * chip:
        return False
    running = running_sum(envelope)
    gap = mean_level(running, start, chip, 11, 15)
    level = mean_level(running, start, chip, PREAMBLE_CHIPS, SHORT_CHIPS)
    if level < 1.3 * gap or level < 0.3 * height:
        return False
    blur = _BLUR * level / chip**2

    for nudge in _NUDGES_CHIPS:
        frame.start = start + nudge * chip
        read_bits(running, frame.start, chip, blur, frame.bits[:_HEADING_BITS])
        frame.count = stated_length(frame.bits)
        if 0 < frame.count <= available:
            bits = frame.bits[: frame.count]
            read_bits(running, frame.start, chip, blur, bits)
            frame.parity, frame.address = check(bits, roster, second)
            if frame.parity != UNVERIFIED and _looks_like_a_frame(envelope, chip, frame):
                return True
    if not keep_unverified:
        return False

    # Without the parity the format may be misread, so the envelope tells the length.
    stop = PREAMBLE_CHIPS + 2 * available
    is_long = stop > SHORT_CHIPS + 8 and (
        mean_level(running, start, chip, SHORT_CHIPS + 2, stop) > (level + gap) / 2
    )
    frame.start, frame.count = start, available if is_long else SHORT_BITS
    frame.parity, frame.address = UNVERIFIED, NOBODY
    read_bits(running, start, chip, blur, frame.bits[: frame.count])
    return _looks_like_a_frame(envelope, chip, frame)


@compiled
def _looks_like_a_frame(envelope: np.ndarray, chip: float, frame: np.record) -> bool:
    """Noise passes a parity check once in 2**24 attempts, but then fails this one."""
    frame.likeness = likeness(envelope, frame.start, chip, frame.bits[: frame.count])
    return frame.likeness >= _LEAST_LIKENESS
