"""From a rough position to preambles that start on sample 0, with their carrier near 0 Hz."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import mix_down, power_of, resample
from radioprint.signals.wifi.channels import busiest_offset_hz
from radioprint.signals.wifi.receiver_flaws import are_clipped, strong_dc
from radioprint.signals.wifi.waveform import (
    DATA_SYMBOL,
    PERIOD,
    PREAMBLE,
    RATE_HZ,
    SEAM,
    SHORT_FIELD,
    SYMBOL,
    energy,
    preamble,
)

MOST_SYMBOLS = 6
"""Kept after the preamble. Each further one costs as much time and tells less."""

_SLACK = 40
"""How far the rough position may be out, either way."""
_WINDOW = PREAMBLE + 2 * _SLACK
_RESAMPLER_EDGE = 2
"""Samples at the end of a cut that resampling spoils."""
_FILTERED_OUT_HZ = 12e6
"""Further than this from the channel's centre, resampling removes the receiver's DC."""
_CLEAR_OF_TONES_HZ = 600e3
"""Further than this from the channel's centre, a mean catches the short field's tones too."""
_ECHO_DECAY = 4.0
_CLEARLY_BETTER = 1.1
_SPOILT_MISMATCH = np.array([1.3, *[0.75] * 6])
"""For each period. Silence makes 1; a slow ramp comes near that, but only in the first."""


@dataclass(frozen=True)
class Preambles:
    """Aligned preambles at 20 MS/s, one a row, each with the symbols that may follow it."""

    iq: np.ndarray
    """(bursts, samples) at about unit power, less their DC, with the carrier at 0 Hz."""
    dc: np.ndarray
    """The DC that was taken out: the receiver's, and some of the transmitter's leakage."""
    centre: np.ndarray
    """(bursts, samples): a unit tone at the receiver's own centre frequency."""
    seam: np.ndarray
    """(bursts, samples): the `SEAM`, which is zero in `iq` and `centre`."""
    first: np.ndarray
    stop: np.ndarray
    """The samples of `iq` that the source holds: the first, and one past the last."""
    origin: np.ndarray
    delay: np.ndarray
    """A preamble starts `delay` samples of 20 MS/s after sample `origin` of the source."""
    channel_hz: np.ndarray
    """From the receiver's centre to the nominal channel."""
    cfo_hz: np.ndarray
    """From the nominal channel to the carrier, good to about 1 kHz."""
    power: np.ndarray
    """Before scaling."""
    clipped: np.ndarray
    known_dc: complex
    """The receiver's, as measured between packets, and taken out ahead of `dc`."""


def align(
    source: np.ndarray,
    rows: np.ndarray,
    near: np.ndarray,
    sample_rate_hz: float,
    offsets_hz: np.ndarray,
    known_dc: complex = 0,
) -> Preambles:
    """Align the preambles that start near samples `near` of rows `rows` of 2-D `source`."""
    step = sample_rate_hz / RATE_HZ
    origin = near - round(_SLACK * step)
    length = _packet_within((source.shape[1] - origin.min()) / step) + 2 * _SLACK
    native = np.ascontiguousarray(_cut(source, rows, origin, math.ceil(length * step)))
    first, stop = _unpadded(native)
    clipped = are_clipped(native[:, : round(_WINDOW * step)])
    strong = _remove_dc(native, first, stop, known_dc)
    channel_hz = busiest_offset_hz(native, offsets_hz, sample_rate_hz)
    windows = resample(native, sample_rate_hz, RATE_HZ, centre_hz=channel_hz)[:, :length]
    first, stop = (np.rint(edge / step).astype(np.int32) for edge in (first, stop))
    stop = np.minimum(stop, length) - _RESAMPLER_EDGE * (step != 1)
    centre = _receiver_centre(channel_hz, first, stop, length)
    dc, power = _level(windows, centre, np.abs(channel_hz) < _CLEAR_OF_TONES_HZ, strong)

    rough_hz = _rough_offset_hz(windows)
    delay = _gathered(windows[:, :_WINDOW] * _tone(-rough_hz, _WINDOW)).argmax(axis=1)
    packet = _packet_within(np.max(stop - delay))
    iq, centre = (_cut(each, np.arange(len(rows)), delay, packet) for each in (windows, centre))
    cfo_hz = _refined_offset_hz(iq, rough_hz)
    turn_back = _tone(-cfo_hz, packet)
    seam = iq[:, SEAM] * turn_back[:, SEAM]
    turn_back[:, SEAM] = 0
    iq *= turn_back
    centre *= turn_back
    first, stop = np.maximum(first - delay, _spoilt_head(iq)), stop - delay
    return Preambles(
        iq,
        dc,
        centre,
        seam,
        first,
        stop,
        origin,
        delay,
        channel_hz,
        cfo_hz,
        power,
        clipped,
        known_dc,
    )


def are_mirrored(iq: np.ndarray) -> np.ndarray:
    """Whether aligned rows match the preamble better with I and Q swapped.

    Only the long field tells: the short one is its own mirror image, half a period later.
    """
    windows = np.pad(iq[:, :PREAMBLE], [(0, 0), (_SLACK, _SLACK)])
    plain, mirrored = (_gathered(each).max(axis=1) for each in (windows, windows.conj()))
    return mirrored > _CLEARLY_BETTER * plain


def _packet_within(samples: float) -> int:
    """The length of a preamble and of the symbols that all but fit into so many samples."""
    symbols = (samples - PREAMBLE + PERIOD) // DATA_SYMBOL
    return PREAMBLE + DATA_SYMBOL * int(np.clip(symbols, 0, MOST_SYMBOLS))


def _cut(source: np.ndarray, rows: np.ndarray, first: np.ndarray, length: int) -> np.ndarray:
    """A copy of `length` samples from `first` on, with zeros beyond the source's ends."""
    begin, end = first.min(), first.max() + length
    if begin >= 0 and end <= source.shape[1]:
        return sliding_window_view(source, length, axis=1)[rows, first]
    padded = np.zeros((len(source), end - begin), np.complex64)
    present = source[:, max(begin, 0) : end]
    padded[:, max(-begin, 0) :][:, : present.shape[1]] = present
    return sliding_window_view(padded, length, axis=1)[rows, first - begin]


def _unpadded(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's leading zeros end, and where its trailing zeros begin."""
    filled = windows.astype(bool)
    return filled.argmax(axis=1), filled.shape[1] - filled[:, ::-1].argmax(axis=1)


def _remove_dc(
    windows: np.ndarray, first: np.ndarray, stop: np.ndarray, known: complex
) -> np.ndarray:
    """Take out, in place, what is `known` and any strong DC beyond it; return the latter."""
    strong = strong_dc(windows, stop - first, known)
    (rows,) = np.nonzero(dc := strong + np.complex64(known))
    position = np.arange(windows.shape[1], dtype=np.int32)
    present = (position >= first[rows, None]) & (position < stop[rows, None])
    windows[rows] -= dc[rows, None] * present
    return strong


def _receiver_centre(
    channel_hz: np.ndarray, first: np.ndarray, stop: np.ndarray, length: int
) -> np.ndarray:
    """What a receiver's DC of 1 has become in each window."""
    position = np.arange(length, dtype=np.int32)
    centre = ((position >= first[:, None]) & (position < stop[:, None])).astype(np.complex64)
    if channel_hz.any():
        centre *= _tone(-channel_hz, length)
        centre[np.abs(channel_hz) > _FILTERED_OUT_HZ] = 0
    return centre


def _level(
    windows: np.ndarray, centre: np.ndarray, has_dc: np.ndarray, removed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take the DC out of `windows` and scale them to unit power, in place; return both."""
    steady = slice(_SLACK + 3 * PERIOD, _SLACK + 9 * PERIOD)
    count = steady.stop - steady.start
    dc = np.vecdot(centre[:, steady], windows[:, steady]) / count * has_dc
    windows -= dc[:, None] * centre
    power = energy(windows[:, steady]) / count
    scale = np.divide(1, np.sqrt(power), out=np.zeros_like(power), where=power > 0)
    windows.view(np.float32)[:] *= scale[:, None]
    return (dc + removed) * scale, power


def _spoilt_head(iq: np.ndarray) -> np.ndarray:
    """How many leading samples hold silence or another packet, in place of the short field."""
    periods = iq[:, : 9 * PERIOD].reshape(len(iq), 9, PERIOD)
    mismatch = energy(periods[:, :-1] - periods[:, -1:]) / PERIOD
    spoilt = mismatch[:, :-1] - mismatch[:, -1:] > _SPOILT_MISMATCH
    # The period after the last spoilt one may be spoilt in part.
    return np.max(spoilt * np.arange(2, 9), axis=1) * PERIOD


def _tone(frequency_hz: np.ndarray, length: int) -> np.ndarray:
    """One unit tone a row, as the outer product of a fast and a slow one."""
    ones = np.ones((len(frequency_hz), 1), np.complex64)
    fast = mix_down(np.tile(ones, PERIOD), -frequency_hz, RATE_HZ)
    slow = mix_down(np.tile(ones, length // PERIOD), -frequency_hz, RATE_HZ / PERIOD)
    return (slow[:, :, None] * fast[:, None, :]).reshape(len(ones), length)


def _repetition(iq: np.ndarray, begin: int, end: int, lag: int) -> np.ndarray:
    return np.vecdot(iq[:, begin : end - lag], iq[:, begin + lag : end])


def _rough_offset_hz(windows: np.ndarray) -> np.ndarray:
    turn = _repetition(windows, _SLACK + PERIOD, _SLACK + SHORT_FIELD, PERIOD)
    return np.angle(turn).astype(float) * RATE_HZ / (2 * np.pi * PERIOD)


def _refined_offset_hz(iq: np.ndarray, rough_hz: np.ndarray) -> np.ndarray:
    """Both fields repeat after one long symbol, which gives four times the lever."""
    turn = _repetition(iq, 2 * PERIOD, SHORT_FIELD, SYMBOL)
    turn += _repetition(iq, SHORT_FIELD + PERIOD // 2, PREAMBLE, SYMBOL)
    radians_per_hz = 2 * np.pi * SYMBOL / RATE_HZ
    return rough_hz + np.angle(turn * np.exp(-1j * radians_per_hz * rough_hz)) / radians_per_hz


def _gathered(windows: np.ndarray) -> np.ndarray:
    """For each delay, the energy that a path and its decaying echoes gather."""
    templates, echoes = _correlator()
    return power_of(windows @ templates) @ echoes


@cache
def _correlator() -> tuple[np.ndarray, np.ndarray]:
    delays = np.arange(2 * _SLACK)
    wave = preamble(np.arange(-2 * _SLACK, _WINDOW))
    templates = wave[np.arange(_WINDOW)[:, None] - delays + 2 * _SLACK].conj()
    lateness = delays[:, None] - delays
    echoes = np.exp(-np.abs(lateness) / _ECHO_DECAY) * (lateness >= 0)
    return templates.astype(np.complex64), echoes.astype(np.float32)
