"""What is left of a burst once symbols, timing and carrier are taken out."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.dsp import phasor, power_of
from radioprint.signals.lora.faults import channel_shapes, fit_faults
from radioprint.signals.lora.lock import SYMBOLS, Sweeps, sweep_frequency, taper

PROFILE_POINTS = 32
_LINE_POINTS = 2 * SYMBOLS
"""Two bins of a whole burst's spectrum: the width of a DC block's ringing."""


@dataclass(frozen=True)
class Shape:
    """The flaws of each row, relative to its carrier's amplitude and phase."""

    image: np.ndarray
    leak: np.ndarray
    profile: np.ndarray
    """(rows, PROFILE_POINTS): the error along the sweep that no channel, image or leak explains."""
    noise: np.ndarray
    """The power of what does not repeat from sweep to sweep."""
    stray: np.ndarray
    """The power of a narrow line that the fit has no term for."""
    offset: np.ndarray
    """The carrier in bins, now that the receiver's faults cannot pull it."""


def measure_shape(sweeps: Sweeps, receiver_dc: np.ndarray) -> Shape:
    """Measure well-locked sweeps; `receiver_dc` is where the receiver's 0 Hz lies, in bins."""
    faults = fit_faults(sweeps, receiver_dc)
    error, used, chips = faults.error, sweeps.used, sweeps.lock.chips
    repeating = error.sum(axis=1) / np.maximum(used.sum(axis=1, dtype=np.float32), 1)
    noise = _typical_power(error - repeating[:, None], used)
    symbols = np.maximum(sweeps.present.sum(axis=1), 2)
    gains = sweeps.gains * (1 + error @ taper(chips) / (sweeps.weight + 1))
    return Shape(
        image=faults.image,
        leak=faults.leak,
        profile=repeating @ _smoother(chips),
        noise=noise * symbols / (symbols - 1),
        stray=_stray_power(sweeps, error),
        offset=sweeps.offset_from(gains),
    )


def _stray_power(sweeps: Sweeps, error: np.ndarray) -> np.ndarray:
    """How far the strongest narrow line stands out of each row's error.

    It may be an interferer, or a DC block that offset tuning or a later shift has moved off 0 Hz.
    """
    rows, _, chips = error.shape
    line = error * sweeps.undo.conj()
    line *= phasor(np.angle(sweeps.gains) / (2 * np.pi))[..., None]
    line *= taper(chips) / taper(chips).mean()
    spectrum = power_of(np.fft.fft(sweeps.in_time_order(line).reshape(rows, -1), norm="forward"))
    halves = spectrum.reshape(rows, -1, _LINE_POINTS // 2) @ np.ones(_LINE_POINTS // 2, np.float32)
    bands = halves + np.roll(halves, 1, axis=1)
    return (bands.max(axis=1) - 10 * bands.mean(axis=1)).clip(0)


def _typical_power(noise: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The power of Gaussian noise in mid-sweep, from its mean logarithm, which spikes spare."""
    middle = slice(noise.shape[2] // 4, -noise.shape[2] // 4)
    used = used[..., middle]
    logarithm = (np.log(power_of(noise[..., middle]) + np.float32(1e-12)) * used).sum(axis=(1, 2))
    return np.exp(logarithm / np.maximum(used.sum(axis=(1, 2)), 1) + np.euler_gamma)


@cache
def _smoother(chips: int) -> np.ndarray:
    """Averages a sweep of any length into the same overlapping, tapered stretches of the band.

    It first takes out the channel's shapes once more, under fixed weights: the fit's own weights
    have gaps where the symbols change, so the traces that it leaves would follow the message.
    """
    centres = np.linspace(-0.36, 0.36, PROFILE_POINTS)
    bumps = np.exp(-0.5 * ((sweep_frequency(chips)[:, None] - centres) / 0.016) ** 2)
    bumps *= taper(chips)[:, None] / bumps.sum(axis=0)
    shapes = channel_shapes(chips).real
    weighted = shapes * taper(chips)
    channel = np.linalg.solve(weighted @ shapes.T, weighted).T @ (shapes @ bumps)
    return (bumps - channel).astype(np.complex64)
