"""Bursts at any rate and anywhere in the band, brought to 0 Hz and one or two samples a chip."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp import fast_length, mix_down, phasor, rate_ratio, resample
from radioprint.signals.lora.chirp import Chirp, centred

# The channel filter, in bandwidths from the centre. A gentle slope keeps the chirps from ringing.
_FLAT_TO, _CLOSED_FROM = 0.55, 0.8
_FILTER_NOISE_BANDWIDTH = 2 * (_FLAT_TO + 3 / 8 * (_CLOSED_FROM - _FLAT_TO))
RINGING_CHIPS = 12
"""The filter spoils this much at either end of a cut."""
_BINS_A_CHANNEL = 32


@dataclass(frozen=True)
class Band:
    """One receiver's samples, as the source of LoRa of one bandwidth."""

    rate_hz: float
    bandwidth_hz: float
    filling_hz: float = 0.0
    """Where the channel lies if the recording is no wider than one."""

    @property
    def oversampled(self) -> bool:
        """Whether there is more than one sample a chip."""
        return rate_ratio(self.rate_hz, self.bandwidth_hz) != 1

    @property
    def samples_a_chip(self) -> float:
        """As a `Baseband` counts chips, which at an awkward rate is some ppm off the bandwidth."""
        return float(2 / rate_ratio(self.rate_hz, 2 * self.bandwidth_hz)) if self.oversampled else 1

    @property
    def chip_rate_hz(self) -> float:
        """The bandwidth, likewise."""
        return self.rate_hz / self.samples_a_chip

    @property
    def clock_ppm(self) -> float:
        """How fast those chips come."""
        return 1e6 * (self.chip_rate_hz / self.bandwidth_hz - 1)

    def strongest(self, cuts: np.ndarray, holding_hz: np.ndarray | None = None) -> "Baseband":
        """The strongest channel of each cut, or the one that its `holding_hz` lies in."""
        cuts = _without_dc(cuts)
        if not self.oversampled:
            return self._tuned(cuts, np.full(len(cuts), self.filling_hz))
        return self._tuned(cuts, self._strongest_hz(cuts, holding_hz))

    def around(self, cuts: np.ndarray, centre_hz: np.ndarray) -> "Baseband":
        """A known channel of each cut."""
        return self._tuned(_without_dc(cuts), centre_hz)

    def _tuned(self, cuts: np.ndarray, centre_hz: np.ndarray) -> "Baseband":
        if self.oversampled:
            closed_hz = min(_CLOSED_FROM * self.bandwidth_hz, self.rate_hz / 2)
            edge_hz = (min(_FLAT_TO * self.bandwidth_hz, 0.95 * closed_hz), closed_hz)
            halves = resample(
                cuts,
                float(self.rate_hz),
                2 * self.bandwidth_hz,
                centre_hz=centre_hz,
                edge_hz=edge_hz,
            )
            recorded = halves[:, : halves.shape[1] // 2 * 2].reshape(len(cuts), -1, 2)
        else:
            recorded = mix_down(cuts, centre_hz, self.rate_hz)[..., None]
        scale = np.maximum(np.abs(recorded).max(axis=(1, 2)), np.float32(1e-30))
        noise_bandwidth = min(_FILTER_NOISE_BANDWIDTH, self.samples_a_chip)
        levelled = recorded * (1 / scale)[:, None, None]
        return Baseband(levelled, centre_hz, scale.astype(float), noise_bandwidth)

    def _strongest_hz(self, cuts: np.ndarray, holding_hz: np.ndarray | None) -> np.ndarray:
        size = fast_length(ceil(_BINS_A_CHANNEL * self.samples_a_chip))
        width = round(size / self.samples_a_chip)
        frames = cuts[:, : cuts.shape[1] // size * size].reshape(len(cuts), -1, size)
        spectra = np.abs(np.fft.fft(frames, norm="forward"))
        magnitude = np.sqrt(np.einsum("rfb,rfb->rb", spectra, spectra))  # lest a spur decide
        bin_hz = self.rate_hz / size
        bins_hz, allowed = centred(np.arange(size), size) * bin_hz, np.ones(size, bool)
        middle_hz = centred(bins_hz + (width + 1) / 2 * bin_hz, self.rate_hz)
        if holding_hz is not None:
            near, allowed = (
                np.abs(centred(hertz - holding_hz[:, None], self.rate_hz))
                <= reach * self.bandwidth_hz
                for hertz, reach in [(bins_hz, 0.15), (middle_hz, _FLAT_TO)]
            )
            # A louder packet on the next channel must not draw the band towards itself.
            magnitude = np.minimum(magnitude, (magnitude * near).max(axis=1, keepdims=True))
        total = np.hstack([magnitude, magnitude[:, :width]]).cumsum(axis=1)
        held = (total[:, width:] - total[:, :size]) * allowed
        return middle_hz[held.argmax(axis=1)]


@dataclass(frozen=True)
class Baseband:
    """One burst a row, without the receiver's DC."""

    recorded: np.ndarray
    """(rows, chips, phases). A second phase, half a chip later, exists if the source had it."""
    centre_hz: np.ndarray
    """The frequency in each row of the source that now lies at 0 Hz."""
    scale: np.ndarray
    """What each row was divided by, so that no level overflows."""
    noise_bandwidth: float
    """In units of the signal's bandwidth."""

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
        return self.recorded.shape[1]

    @property
    def phases(self) -> int:
        """The samples in a chip."""
        return self.recorded.shape[2]

    @property
    def oversampled(self) -> bool:
        """Whether the samples between the chips are recorded ones."""
        return self.phases == 2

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
        size, whole = fast_length(self.length), self.recorded[..., 0]
        frequency = centred(np.fft.fftfreq(size) - middle, 1) + middle
        later = np.fft.ifft(np.fft.fft(whole, size) * phasor(frequency / 2))
        return replace(self, recorded=np.dstack([whole, later[:, : self.length]]))

    def nearest(self, times: np.ndarray) -> np.ndarray:
        """The moments closest to `times` at which there is a sample."""
        return np.rint(times * self.phases) / self.phases

    def windows(self, starts: np.ndarray, chips: int, every_phase: bool = False) -> np.ndarray:
        """`chips` samples from each of (rows, n) `starts` on; zeros off the ends."""
        samples, width = self.recorded.reshape(len(self), -1), chips * self.phases
        firsts = np.rint(starts * self.phases).astype(int).clip(-width, samples.shape[1])
        before, after = max(-firsts.min(), 0), max(firsts.max() + width - samples.shape[1], 0)
        if before or after:
            samples = np.pad(samples, [(0, 0), (before, after)])
        every = sliding_window_view(samples, width, axis=1)
        step = 1 if every_phase else self.phases
        return every[..., ::step][np.arange(len(self))[:, None], firsts + before]

    def symbols(self, start: np.ndarray, count: int, chips: int) -> np.ndarray:
        """`count` windows, back to back, from one `start` a row."""
        return self.windows(start[:, None] + chips * np.arange(count), chips)


def _without_dc(cuts: np.ndarray) -> np.ndarray:
    """Padding of zeros, at either end, stays zero."""
    level = cuts - cuts.mean(axis=1, keepdims=True)
    for row in np.flatnonzero((cuts[:, 0] == 0) | (cuts[:, -1] == 0)):
        heard = cuts[row] != 0
        span = slice(heard.argmax(), len(heard) - heard[::-1].argmax())
        level[row] = 0
        level[row, span] = cuts[row, span] - cuts[row, span].mean()
    return level
