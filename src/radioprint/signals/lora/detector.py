"""Noticing preambles anywhere in a wide recording.

Multiplied by an endless falling chirp, a window one symbol long turns LoRa on any channel into
two tones a bandwidth apart: the sweep before its wrap and after it. Only in a preamble do the
tones stay put from window to window.
"""

from dataclasses import dataclass
from math import ceil, log

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import phasor
from radioprint.signals.energy import power_of
from radioprint.signals.lora.baseband import fast_length
from radioprint.signals.lora.chirp import Chirp, centred

_LOOKS = 3
_THRESHOLD = 8.0
"""How far two tones together must stand over the noise. It passes 3 bins in 100 million."""
_NOISE_BINS = 64
_SAME_TONE_BINS = 3


@dataclass
class Sighting:
    """A tone that lasted. Positions count samples from the start of the source."""

    frequency_hz: float
    """Somewhere within the packet's channel."""
    power: float
    first: int
    stop: int


class Detector:
    """Watches one source for preambles of one chirp, looking at one symbol in every `stride`."""

    def __init__(self, chirp: Chirp, rate_hz: float, stride: int) -> None:
        self.chirp = chirp
        self.symbol = chirp.symbol_samples(rate_hz)
        self._step = stride * self.symbol
        self._size = _NOISE_BINS * fast_length(ceil(int(self.symbol) / _NOISE_BINS))
        self._bin_hz = rate_hz / self._size
        self._apart = round(chirp.bandwidth_hz / self._bin_hz)
        chips = (np.arange(int(self.symbol)) - self.symbol / 2) * chirp.bandwidth_hz / rate_hz
        self._reference = phasor(-chirp.sign * chips**2 / (2 * chirp.chips))
        self._looked = 0
        self._recent = np.zeros((_LOOKS - 1, self._size), np.float32)
        self.sightings: list[Sighting] = []

    def look(self, iq: np.ndarray, origin: int) -> None:
        """Look at the windows of `iq` that are new; ``iq[0]`` is sample `origin` of the source."""
        whole = int((origin + len(iq) - len(self._reference)) // self._step) + 1
        if whole <= self._looked:
            return
        starts = (np.arange(self._looked, whole) * self._step).astype(int)
        self._looked = whole
        tones = self._spectra(iq, starts - origin)
        pairs = np.concatenate([self._recent, self._paired(_over_noise(tones))])
        self._recent = pairs[1 - _LOOKS :]
        loud = pairs > _THRESHOLD
        lasting = np.logical_and.reduce([loud[look : look + len(starts)] for look in range(_LOOKS)])
        for window, lower in zip(*np.divmod(np.flatnonzero(lasting), self._size), strict=True):
            stronger = max(lower, (lower + self._apart) % self._size, key=tones[window].item)
            frequency_hz = centred(stronger, self._size) * self._bin_hz
            self._note(frequency_hz, tones[window, stronger], int(starts[window]))

    def holds_symbols(
        self, iq: np.ndarray, starts: np.ndarray, carrier_hz: float, signal_power: float
    ) -> np.ndarray:
        """Whether a symbol of a packet with this carrier and power begins at each of `starts`."""
        bins = round(carrier_hz / self._bin_hz) + np.arange(-self._apart, self._apart)
        channel = self._spectra(iq, starts).take(bins, axis=1, mode="wrap")
        pairs = channel[:, : self._apart] + channel[:, self._apart :]
        peak = pairs.max(axis=1)
        aliased = self._apart == self._size
        floor = (log(self.chirp.chips) + 5) * pairs.mean(axis=1) / (1.25 if aliased else 2)
        return (peak > floor) & (peak > 0.1 * signal_power * (self.symbol / self._size) ** 2)

    def _spectra(self, iq: np.ndarray, starts: np.ndarray) -> np.ndarray:
        windows = sliding_window_view(iq, len(self._reference))[starts]
        windows *= self._reference
        return power_of(np.fft.fft(windows, self._size, norm="forward"))

    def _paired(self, tones: np.ndarray) -> np.ndarray:
        if self._apart == self._size:  # at one sample a chip the two tones are one
            return tones * np.float32(1.4)
        return tones + np.roll(tones, -self._apart, axis=1)

    def _note(self, frequency_hz: float, strength: float, start: int) -> None:
        stop = start + len(self._reference)
        for sighting in self.sightings:
            apart_hz = abs(sighting.frequency_hz - frequency_hz)
            gap_hz = min(apart_hz, abs(apart_hz - self.chirp.bandwidth_hz))
            if (
                gap_hz <= _SAME_TONE_BINS * self._bin_hz
                and stop - sighting.stop < 4.5 * self.symbol
            ):
                if strength > sighting.power:
                    sighting.frequency_hz, sighting.power = frequency_hz, strength
                sighting.stop = stop
                return
        first = int(start - (_LOOKS - 1) * self._step)
        self.sightings.append(Sighting(frequency_hz, strength, first, stop))


def _over_noise(spectra: np.ndarray) -> np.ndarray:
    """Divide by the level nearby, so that filters, spurs and other signals raise no alarm."""
    blocks = spectra.reshape(len(spectra), -1, _NOISE_BINS)
    level = blocks @ np.full(_NOISE_BINS, 1 / _NOISE_BINS, np.float32)
    level = np.concatenate([level[:, -1:], level, level[:, :1]], axis=1)
    level = np.maximum(np.maximum(level[:, :-2], level[:, 2:]), level[:, 1:-1])
    return (blocks * (1 / (level[..., None] + np.float32(1e-36)))).reshape(spectra.shape)
