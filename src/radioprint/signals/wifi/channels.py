"""Which Wi-Fi channel a burst is on."""

from functools import lru_cache

import numpy as np

from radioprint.signals.front_end import Tuning
from radioprint.signals.wifi.waveform import HALF_BAND_HZ, RATE_HZ

_CHANNELS_HZ = 1e6 * np.r_[2412:2473:5, 2484, 4910:7120:5]
_CHANNEL_SPACING_HZ = 5e6
_HALF_GAP_HZ = 1.3e6
_HEAD_START = 1.005
"""Keeps noise from moving a burst off the gallery's channel when the band's edge has faded."""
_OPENING = 400
"""The samples of `RATE_HZ` that decide a window's channel."""


def nominal_channel_hz(frequency_hz: float | None) -> float | None:
    """The channel that a receiver tuned here is meant to hear; off the plan, its own frequency."""
    if frequency_hz is None:
        return None
    nearest_hz = float(_CHANNELS_HZ[np.argmin(np.abs(_CHANNELS_HZ - frequency_hz))])
    return nearest_hz if _fits(nearest_hz - frequency_hz, RATE_HZ) else frequency_hz


@lru_cache(maxsize=64)
def channel_offsets_hz(tuning: Tuning, home_hz: float | None) -> np.ndarray:
    """The channels that lie whole within a recording, counted from its centre; `home_hz` first."""
    if tuning.frequency_hz is None:
        return np.zeros(1)
    # Of candidates too close to tell apart, the gallery's own wins, then the channel plan.
    candidates_hz = np.r_[home_hz or [], _CHANNELS_HZ, tuning.frequency_hz] - tuning.frequency_hz
    offsets_hz: list[float] = []
    for offset_hz in candidates_hz[_fits(candidates_hz, tuning.sample_rate_hz)]:
        if all(abs(offset_hz - taken_hz) > _CHANNEL_SPACING_HZ / 3 for taken_hz in offsets_hz):
            offsets_hz.append(offset_hz)
    return np.array(offsets_hz)


def busiest_offset_hz(
    windows: np.ndarray, offsets_hz: np.ndarray, sample_rate_hz: float
) -> np.ndarray:
    """For each row, the channel that holds most of its power, and least at its edges."""
    if len(offsets_hz) == 1:
        return np.full(len(windows), offsets_hz[0])
    # Whatever follows a preamble may be another packet, on another channel.
    windows = windows[:, : round(_OPENING * sample_rate_hz / RATE_HZ)]
    power = np.abs(np.fft.fft(windows)) ** 2
    power[:, 0] = 0
    bins_hz = np.fft.fftfreq(windows.shape[1], 1 / sample_rate_hz)
    apart_hz = np.abs(bins_hz[:, None] - offsets_hz)
    # A wide packet fills every channel that it overlaps, but only its own have empty edges.
    weights = (apart_hz < HALF_BAND_HZ) - 2 * (np.abs(apart_hz - RATE_HZ / 2) < _HALF_GAP_HZ)
    band_power = power @ weights.astype(np.float32)
    band_power[:, 0] *= _HEAD_START
    return offsets_hz[np.argmax(band_power, axis=1)]


def _fits(offset_hz: np.ndarray | float, sample_rate_hz: float) -> np.ndarray:
    return np.abs(offset_hz) + HALF_BAND_HZ <= sample_rate_hz / 2
