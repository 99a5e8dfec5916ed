"""Which Wi-Fi channel a burst is on, and bringing it to 0 Hz at 20 MS/s."""

from functools import lru_cache

import numpy as np

from radioprint.dsp import mix_down
from radioprint.signals.front_end import Tuning
from radioprint.signals.wifi.waveform import HALF_BAND_HZ, RATE_HZ

_CHANNELS_HZ = 1e6 * np.r_[2412:2473:5, 2484, 4910:7120:5]
_CHANNEL_SPACING_HZ = 5e6
_HEAD_START = 1.005
"""Keeps noise from moving a burst off the gallery's channel when the band's edge has faded."""
_OPENING = 400
"""The samples of `RATE_HZ` that decide a window's channel."""
_KERNEL_REACH = 8
"""Half the length of the resampling filter, in samples of `RATE_HZ`."""
_KAISER_BETA = 4.5
_TILE = 48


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


def to_channel(
    windows: np.ndarray, offsets_hz: np.ndarray, sample_rate_hz: float, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's busiest channel as `length` samples at 20 MS/s, and that channel's offset."""
    channel_hz = _busiest_offset_hz(windows, offsets_hz, sample_rate_hz)
    windows = mix_down(windows, channel_hz, sample_rate_hz)
    if sample_rate_hz == RATE_HZ:
        return windows, channel_hz
    parts = np.stack([windows.real, windows.imag])
    resampled = np.empty((len(windows), length), np.complex64)
    for source, target, kernel in _resampling_tiles(sample_rate_hz, windows.shape[1], length):
        resampled.real[:, target], resampled.imag[:, target] = parts[..., source] @ kernel
    return resampled, channel_hz


def _busiest_offset_hz(
    windows: np.ndarray, offsets_hz: np.ndarray, sample_rate_hz: float
) -> np.ndarray:
    if len(offsets_hz) == 1:
        return np.full(len(windows), offsets_hz[0])
    # Whatever follows a preamble may be another packet, on another channel.
    windows = windows[:, : round(_OPENING * sample_rate_hz / RATE_HZ)]
    power = np.abs(np.fft.fft(windows)) ** 2
    power[:, 0] = 0
    bins_hz = np.fft.fftfreq(windows.shape[1], 1 / sample_rate_hz)
    in_band = np.abs(bins_hz[:, None] - offsets_hz) < HALF_BAND_HZ
    band_power = power @ in_band.astype(np.float32)
    band_power[:, 0] *= _HEAD_START
    return offsets_hz[np.argmax(band_power, axis=1)]


def _fits(offset_hz: np.ndarray | float, sample_rate_hz: float) -> np.ndarray:
    return np.abs(offset_hz) + HALF_BAND_HZ <= sample_rate_hz / 2


@lru_cache(maxsize=8)
def _resampling_tiles(
    sample_rate_hz: float, length_in: int, length_out: int
) -> list[tuple[slice, slice, np.ndarray]]:
    """A windowed sinc for any ratio, as small matrices: on short rows they beat a filter."""
    step = sample_rate_hz / RATE_HZ
    tiles = []
    for first in range(0, length_out, _TILE):
        target = slice(first, min(first + _TILE, length_out))
        source = slice(
            max(round((target.start - _KERNEL_REACH) * step), 0),
            min(round((target.stop + _KERNEL_REACH) * step), length_in),
        )
        distance = np.r_[source][:, None] / step - np.r_[target]
        room = np.maximum(1 - (distance / _KERNEL_REACH) ** 2, 0)
        kaiser = np.i0(_KAISER_BETA * np.sqrt(room)) / np.i0(_KAISER_BETA) * (room > 0)
        tiles.append((source, target, (np.sinc(distance) * kaiser / step).astype(np.float32)))
    return tiles
