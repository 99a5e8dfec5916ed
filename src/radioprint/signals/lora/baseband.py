"""Bursts at any rate and anywhere in the band, brought to 0 Hz and one sample a chip."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import mix_down, phasor, rate_ratio
from radioprint.signals.lora.channels import Channels
from radioprint.signals.lora.chirp import Chirp, centred, fade

# The channel filter, in bandwidths from the centre. A gentle slope keeps the chirps from ringing.
_FLAT_TO, _CLOSED_FROM = 0.55, 0.8
_FILTER_NOISE_BANDWIDTH = 2 * (_FLAT_TO + 3 / 8 * (_CLOSED_FROM - _FLAT_TO))


@dataclass(frozen=True)
class Baseband:
    """One burst a row, without the receiver's DC."""

    recorded: np.ndarray
    """(rows, phases, chips). A second phase, half a chip later, exists if the source had it."""
    centre_hz: np.ndarray
    """The frequency in each row of the source that now lies at 0 Hz."""
    scale: np.ndarray
    """What each row was divided by, so that no level overflows."""
    noise_bandwidth: float
    """In units of the signal's bandwidth."""

    @classmethod
    def of(
        cls,
        cuts: np.ndarray,
        rate_hz: float,
        bandwidth_hz: float,
        channels: Channels,
        holding_hz: float | None = None,
    ) -> Self:
        """Take the strongest channel of each cut, or the one that `holding_hz` lies in."""
        cuts, scale = _levelled(cuts)
        if rate_ratio(rate_hz, bandwidth_hz) == 1:
            centre_hz = np.full(len(cuts), channels.filling(bandwidth_hz))
            return cls(mix_down(cuts, centre_hz[0], rate_hz)[:, None], centre_hz, scale, 1.0)
        recorded, centre_hz = _filtered(cuts, rate_hz, bandwidth_hz, holding_hz)
        return cls(recorded, centre_hz, scale, min(_FILTER_NOISE_BANDWIDTH, rate_hz / bandwidth_hz))

    def __len__(self) -> int:
        return len(self.recorded)

    def __getitem__(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self):
            return self
        return type(self)(
            self.recorded[rows], self.centre_hz[rows], self.scale[rows], self.noise_bandwidth
        )

    @property
    def length(self) -> int:
        """The chips in a row."""
        return self.recorded.shape[2]

    @property
    def oversampled(self) -> bool:
        """Whether the samples between the chips are recorded ones."""
        return self.recorded.shape[1] == 2

    def facing(self, chirp: Chirp) -> Self:
        """The same bursts, mirrored if need be so that `chirp` sweeps upward."""
        if not chirp.inverted:
            return self
        return replace(self, recorded=self.recorded.conj(), centre_hz=-self.centre_hz)

    def interpolated(self, middle: float = 0.0) -> Self:
        """The same bursts with both phases: good enough to demodulate, but not to measure.

        `middle` is where the signal's band is taken to lie, in bandwidths.
        """
        if self.oversampled:
            return self
        size = fast_length(self.length)
        frequency = centred(np.fft.fftfreq(size) - middle, 1) + middle
        later = np.fft.ifft(np.fft.fft(self.recorded, size) * phasor(frequency / 2))
        both = np.concatenate([self.recorded, later[..., : self.length]], axis=1)
        return replace(self, recorded=both)

    def nearest(self, times: np.ndarray) -> np.ndarray:
        """The moments closest to `times` at which there is a sample."""
        phases = self.recorded.shape[1]
        return np.rint(times * phases) / phases

    def windows(self, starts: np.ndarray, chips: int) -> np.ndarray:
        """`chips` samples from each of (rows, n) `starts` on; zeros off the ends."""
        rows, phases, length = self.recorded.shape
        whole, phase = np.divmod(np.rint(starts * phases).astype(int), phases)
        whole = whole.clip(-chips, length)
        before, after = max(-whole.min(), 0), max(whole.max() + chips - length, 0)
        padded = self.recorded
        if before or after:
            padded = np.zeros((rows, phases, before + length + after), np.complex64)
            padded[..., before : before + length] = self.recorded
        every = sliding_window_view(padded, chips, axis=2)
        return every[np.arange(rows)[:, None], phase, whole + before]

    def symbols(self, start: np.ndarray, count: int, chips: int) -> np.ndarray:
        """`count` windows, back to back, from one `start` a row."""
        return self.windows(start[:, None] + chips * np.arange(count), chips)


def fast_length(least: int) -> int:
    """A length of at least `least` that has only small prime factors."""
    unit = 1 << max(least.bit_length() - 4, 0)
    return unit * next(m for m in (1, 2, 4, 6, 8, 9, 10, 12, 15, 16) if m * unit >= least)


def _levelled(cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cuts with a peak of 1 and no DC, and their former peaks. Padding of zeros stays zero."""
    magnitude = np.abs(cuts)
    scale = np.maximum(magnitude.max(axis=1), np.float32(1e-30))
    levelled = cuts * (1 / scale)[:, None]
    heard = magnitude > 0
    mean = levelled.sum(axis=1) / np.maximum(np.count_nonzero(heard, axis=1), 1)
    levelled -= mean.astype(np.complex64)[:, None] * heard
    return levelled, scale.astype(float)


def _filtered(
    cuts: np.ndarray, rate_hz: float, bandwidth_hz: float, holding_hz: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """One channel of each cut at two samples a chip, as (rows, 2, chips), and where it lay."""
    ratio = rate_ratio(rate_hz, bandwidth_hz)
    periods = fast_length(ceil(cuts.shape[1] / ratio.denominator))
    size, chips = periods * ratio.denominator, periods * ratio.numerator
    spectrum = np.fft.fft(cuts, size, norm="forward")
    holding = None if holding_hz is None else holding_hz / rate_hz * size
    centre = _strongest_band(spectrum, chips, holding)

    reach = min(int(_CLOSED_FROM * chips), (size - 1) // 2)
    bins = np.arange(-reach, reach + 1)
    response = fade(bins / chips, _FLAT_TO, _CLOSED_FROM)
    channel = np.zeros((len(cuts), 2 * chips), np.complex64)
    for row, middle in enumerate(centre):
        kept = spectrum[row].take(middle + bins, mode="wrap") * response
        channel[row, -reach:], channel[row, : reach + 1] = kept[:reach], kept[reach:]
    halves = np.fft.ifft(channel, norm="forward").reshape(len(cuts), chips, 2)
    recorded = halves[:, : ceil(cuts.shape[1] * ratio)].transpose(0, 2, 1)
    return np.ascontiguousarray(recorded), centre * rate_hz / size


def _strongest_band(spectrum: np.ndarray, width: int, holding: float | None) -> np.ndarray:
    """The signed middle bin of the `width` neighbouring bins that hold most, in each row."""
    size = spectrum.shape[1]
    magnitude = np.abs(spectrum)  # not power, which would let one strong spur decide
    total = np.concatenate([magnitude, magnitude[:, :width]], axis=1).cumsum(axis=1)
    held = total[:, width:] - total[:, :size]
    middle = centred(np.arange(size) + (width + 1) // 2, size)
    if holding is not None:
        held *= np.abs(centred(middle - holding, size)) <= _FLAT_TO * width
    return middle[held.argmax(axis=1)].astype(int)
