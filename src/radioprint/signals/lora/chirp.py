"""The LoRa waveform.

Throughout the package, time counts chips (1 / bandwidth) and frequency counts bins
(bandwidth / chips in a symbol), so one bin of offset turns the carrier once a symbol.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.dsp import phasor

SPREADING_FACTORS = range(5, 13)
USUAL_FACTORS = range(7, 13)
BANDWIDTHS_HZ = (125e3, 250e3, 500e3)
SYNC_SYMBOLS = 2
DELIMITER_SYMBOLS = 2.25
"""The downchirps between the sync word and the data."""


@dataclass(frozen=True)
class Chirp:
    """One way of sending LoRa."""

    sf: int
    bandwidth_hz: float
    inverted: bool = False
    """Whether the packet is conjugated, as a LoRaWAN downlink is."""

    @property
    def chips(self) -> int:
        """The chips in a symbol."""
        return 1 << self.sf

    @property
    def bin_hz(self) -> float:
        """The spacing of the symbols in frequency, which is also the symbol rate."""
        return self.bandwidth_hz / self.chips

    @property
    def sign(self) -> int:
        """Whether the preamble sweeps up or down."""
        return -1 if self.inverted else 1

    def symbol_samples(self, sample_rate_hz: float) -> float:
        """The length of a symbol, which need not be whole."""
        return sample_rate_hz / self.bin_hz

    def relatives(self) -> list["Chirp"]:
        """This chirp, then all others of its bandwidth, the likeliest first."""
        nearest = sorted(
            SPREADING_FACTORS,
            key=lambda sf: (sf not in (*USUAL_FACTORS, self.sf), abs(sf - self.sf)),
        )
        directions = (self.inverted, not self.inverted)
        return [Chirp(sf, self.bandwidth_hz, inverted) for inverted in directions for sf in nearest]


def sweep_cycles(position: np.ndarray, chips: int) -> np.ndarray:
    """The phase of an upchirp, `position` chips after it left the lower edge of the band.

    Symbol s is the same sweep begun at position s, less the phase that it has there.
    """
    return position * (position - chips) / (2 * chips)


def ramp(cycles_per_step: np.ndarray, steps: int, first: np.ndarray | float = 0.0) -> np.ndarray:
    """A tone for each frequency and `first` phase, along a new axis of a multiple of 16 steps."""
    frequency = cycles_per_step[..., None]
    coarse = phasor(frequency * np.arange(0, steps, 16) + np.expand_dims(first, -1))
    fine = phasor(frequency * np.arange(16))
    return (coarse[..., None] * fine[..., None, :]).reshape(*cycles_per_step.shape, steps)


@cache
def upchirp(chips: int) -> np.ndarray:
    """Symbol 0 at one sample a chip."""
    return phasor(sweep_cycles(np.arange(chips), chips))


def dechirp(windows: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
    """Spectra in which each symbol is one peak. windows: (rows, symbols, chips).

    `offset` is a carrier offset for each row, which is taken out within each window.
    """
    chips = windows.shape[-1]
    reference = upchirp(chips).conj()
    if offset is not None:
        reference = reference * ramp(-offset / chips, chips)[:, None]
    return np.fft.fft(windows * reference, norm="forward")


def fade(values: np.ndarray, whole_to: float, nil_from: float) -> np.ndarray:
    """A window that is 1 near 0 and falls smoothly on either side."""
    slope = np.clip((np.abs(values) - whole_to) / (nil_from - whole_to), 0, 1)
    return np.cos(np.pi / 2 * slope, dtype=np.float32) ** 2


def centred(value: np.ndarray, period: float | np.ndarray) -> np.ndarray:
    """Wrap into [-period / 2, period / 2)."""
    return (value + period / 2) % period - period / 2


def pick(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """One entry of the last axis, which is cyclic, for each position of the others."""
    return np.take_along_axis(values, index[..., None] % values.shape[-1], -1)[..., 0]


def running_sum(values: np.ndarray, count: int) -> np.ndarray:
    """Sums of `count` neighbours along axis 1, which shrinks by ``count - 1``."""
    sums = values.shape[1] - count + 1
    return sum((values[:, step : step + sums] for step in range(1, count)), values[:, :sums])
