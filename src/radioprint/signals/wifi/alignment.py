"""From a rough position to preambles that start on sample 0, with their carrier near 0 Hz."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.signals.tuner import mix_down
from radioprint.signals.wifi.channels import at_working_rate, busiest_offset_hz
from radioprint.signals.wifi.waveform import (
    PERIOD,
    PREAMBLE,
    RATE_HZ,
    SHORT_FIELD,
    SYMBOL,
    preamble,
)

_SLACK = 40
"""How far the rough position may be out, either way."""
_WINDOW = PREAMBLE + 2 * _SLACK
_RESAMPLER_EDGE = 2
"""Samples at each end of a cut that resampling spoils."""
_ECHO_DECAY = 4.0


@dataclass(frozen=True)
class Preambles:
    """Aligned preambles at 20 MS/s, one a row."""

    iq: np.ndarray
    """(bursts, PREAMBLE) at about unit power, less their DC, with the carrier at 0 Hz."""
    dc: np.ndarray
    """The DC that was taken out: the receiver's, and some of the transmitter's leakage."""
    centre: np.ndarray
    """(bursts, PREAMBLE): a unit tone at the receiver's own centre frequency."""
    held: np.ndarray
    """(bursts, 2): the first sample that the source holds, and one past the last."""
    start: np.ndarray
    """In the source, at its rate; negative if the preamble began before it."""
    channel_hz: np.ndarray
    """From the receiver's centre to the nominal channel."""
    cfo_hz: np.ndarray
    """From the nominal channel to the carrier, good to about 1 kHz."""
    power: np.ndarray
    """Before scaling."""

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


def align(
    source: np.ndarray,
    rows: np.ndarray,
    near: np.ndarray,
    sample_rate_hz: float,
    offsets_hz: np.ndarray,
) -> Preambles:
    """Align the preambles that start near samples `near` of rows `rows` of 2-D `source`."""
    step = sample_rate_hz / RATE_HZ
    first = near - round(_SLACK * step)
    windows = _cut(source, rows, first, round(_WINDOW * step))
    held = np.stack([-first, source.shape[1] - first], axis=1)
    dc, power = _level(windows, held, step)
    channel_hz = busiest_offset_hz(windows, offsets_hz, sample_rate_hz)
    windows = mix_down(windows, channel_hz, sample_rate_hz)
    windows = at_working_rate(windows, sample_rate_hz, _WINDOW)
    if step != 1:
        held = np.rint(held / step).astype(int) + np.array([_RESAMPLER_EDGE, -_RESAMPLER_EDGE])

    rough_hz = _rough_offset_hz(windows)
    delay = _first_path(windows * _tone(-rough_hz, _WINDOW))
    iq = sliding_window_view(windows, PREAMBLE, axis=1)[np.arange(len(rows)), delay]
    cfo_hz = _refined_offset_hz(iq, rough_hz)
    centre = _tone(-cfo_hz, PREAMBLE)
    iq *= centre
    if channel_hz.any():
        centre *= _tone(-channel_hz, PREAMBLE)
        centre *= np.exp(-2j * np.pi * channel_hz * delay / RATE_HZ)[:, None]
    start = first + np.rint(delay * step).astype(int)
    return Preambles(iq, dc, centre, held - delay[:, None], start, channel_hz, cfo_hz, power)


def _cut(source: np.ndarray, rows: np.ndarray, first: np.ndarray, length: int) -> np.ndarray:
    """A copy of `length` samples from `first` on, with zeros beyond the source's ends."""
    begin, end = first.min(), first.max() + length
    if begin >= 0 and end <= source.shape[1]:
        return sliding_window_view(source, length, axis=1)[rows, first]
    padded = np.zeros((len(source), end - begin), np.complex64)
    present = source[:, max(begin, 0) : end]
    padded[:, max(-begin, 0) :][:, : present.shape[1]] = present
    return sliding_window_view(padded, length, axis=1)[rows, first - begin]


def _level(windows: np.ndarray, held: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Take the DC out of `windows` and scale them to unit power, in place; return both."""
    begin, end = (round((_SLACK + periods * PERIOD) * step) for periods in (3, 9))
    steady = windows[:, begin:end]
    dc = steady.mean(axis=1)
    position = np.arange(windows.shape[1], dtype=np.int32)
    limits = held.astype(np.int32)
    windows -= dc[:, None] * ((position >= limits[:, :1]) & (position < limits[:, 1:]))
    power = np.vecdot(steady, steady).real / (end - begin)
    scale = np.divide(1, np.sqrt(power), out=np.zeros_like(power), where=power > 0)
    windows.view(np.float32)[:] *= scale[:, None]
    return dc * scale, power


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


def _first_path(windows: np.ndarray) -> np.ndarray:
    """The delay at which a path and its decaying echoes gather the most energy."""
    templates, echoes = _correlator()
    return np.argmax(np.abs(windows @ templates) ** 2 @ echoes, axis=1)


@cache
def _correlator() -> tuple[np.ndarray, np.ndarray]:
    delays = np.arange(2 * _SLACK)
    wave = preamble(np.arange(-2 * _SLACK, _WINDOW))
    templates = wave[np.arange(_WINDOW)[:, None] - delays + 2 * _SLACK].conj()
    lateness = delays[:, None] - delays
    echoes = np.exp(-np.abs(lateness) / _ECHO_DECAY) * (lateness >= 0)
    return templates.astype(np.complex64), echoes.astype(np.float32)
