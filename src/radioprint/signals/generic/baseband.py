"""Bringing an unbroken burst to 0 Hz, through a filter and at a rate that suit its own band."""

from dataclasses import dataclass

import numpy as np

from radioprint.dsp import power_of, resample
from radioprint.dsp.energy import frames_of, quantile
from radioprint.signals.generic.locating import Located
from radioprint.signals.generic.numerics import moving_mean

_MOST_SAMPLES = 1 << 17


@dataclass(frozen=True)
class Baseband:
    """A burst from turn-on to turn-off, near 0 Hz and at about unit power."""

    iq: np.ndarray
    rate_hz: float
    centre_hz: float
    """What was moved to 0 Hz: the middle of the occupied band."""
    bandwidth: float
    """In cycles a sample."""
    noise: float
    """The power that passed the filter."""
    density: float
    """The same as if it filled the source's whole band."""
    clipped: bool


def tune_in(burst: Located, start: int, stop: int) -> Baseband:
    """Filter samples `start` to `stop` of a burst."""
    iq, rate_hz = burst.iq[start : min(stop, start + _MOST_SAMPLES)], burst.rate_hz
    centre, bandwidth, density = _occupied_band(iq, burst.noise)
    # Where the rate allows, it stays that of the source: symbols are timed between samples.
    step = 2 ** max(int(np.log2(0.15 / bandwidth)), 0)
    flat = min(0.9 * bandwidth, 0.45)
    edge_hz = (flat * rate_hz, min(1.3 * flat, 0.5) * rate_hz) if flat < 0.35 else None
    iq = resample(iq, rate_hz, rate_hz / step, centre_hz=centre * rate_hz, edge_hz=edge_hz)
    noise = density * (2.3 * flat if edge_hz else 1)
    return Baseband(
        iq, rate_hz / step, centre * rate_hz, bandwidth * step, noise, density, burst.clipped
    )


def without_neighbours(cut: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """Press what lies well outside a band, given in cycles a sample, down to the noise."""
    spectrum = np.fft.fft(cut)
    distance = np.abs((np.fft.fftfreq(len(cut)) - sum(band) / 2 + 0.5) % 1 - 0.5)
    outside = distance > 0.75 * abs(band[1] - band[0]) + 2 / len(cut)
    power = moving_mean(power_of(spectrum).astype(float), 9)
    ceiling = 2 * quantile(power, 0.25)
    loud = outside & (power > ceiling)
    if (power[loud] - ceiling).sum() < 0.1 * power[~outside].sum() or outside.all():
        return cut
    spectrum[loud] *= np.sqrt(ceiling / 2 / power[loud])
    return np.fft.ifft(spectrum)


def _occupied_band(iq: np.ndarray, noise: float | None) -> tuple[float, float, float]:
    """The middle and the width of the band, in cycles a sample, and the noise's density."""
    size = 2 ** min(max(len(iq).bit_length() - 5, 4), 11)
    rows = frames_of(iq, size)
    rows = rows[:: 1 + len(rows) // 32] * np.sin(np.linspace(0, np.pi, size, dtype=np.float32))
    bands = power_of(np.fft.fft(rows)).sum(axis=0) * (2 / rows.size)
    if noise is None:
        power = power_of(iq[:4096])
        by_envelope = power.mean() - max(power.mean() ** 2 - power.var(), 0) ** 0.5
        noise = min(1.4 * quantile(bands, 0.08), float(by_envelope))
    # With its top cut flat, neither the payload nor a fade pulls the band to one side.
    top = float(bands.max())
    excess = np.minimum(
        np.maximum(bands - min(max(2.5 * noise, 0.01 * top), 0.5 * top), 0), top / 20
    )
    filled = np.append(0, np.cumsum(np.fft.fftshift(excess), dtype=float))
    low, high = np.interp([0.03 * filled[-1], 0.97 * filled[-1]], filled, np.arange(size + 1))
    return ((low + high - 1) / 2) / size - 0.5, max(high - low, 2) / 0.94 / size, max(noise, 1e-6)
