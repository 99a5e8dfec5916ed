"""Flaws of radio hardware. iq is (bursts, samples); a flaw is one value, or one a burst."""

import numpy as np
from numpy.typing import ArrayLike


def per_burst(flaw: ArrayLike) -> np.ndarray:
    """Shape a flaw so that it broadcasts along the samples."""
    return np.asarray(flaw)[..., None]


def iq_imbalance(iq: np.ndarray, gain_db: ArrayLike, phase_deg: ArrayLike) -> np.ndarray:
    """I + j g exp(j phase) Q."""
    skew = 10 ** (per_burst(gain_db) / 20) * np.exp(1j * np.radians(per_burst(phase_deg)))
    return iq.real + 1j * skew * iq.imag


def amplifier(iq: np.ndarray, backoff_db: ArrayLike, am_pm_rad: ArrayLike) -> np.ndarray:
    """Rapp compression (p = 2) that saturates `backoff_db` over unit power, with AM/PM."""
    power = np.abs(iq) ** 2
    drive = power / 10 ** (per_burst(backoff_db) / 10)
    turn = per_burst(am_pm_rad) * 2 * power / (1 + power)
    return iq / (1 + drive**2) ** 0.25 * np.exp(1j * turn)


def phase_noise(
    iq: np.ndarray, linewidth_hz: ArrayLike, sample_rate_hz: float, rng: np.random.Generator
) -> np.ndarray:
    """A random walk of the carrier's phase."""
    step = np.sqrt(2 * np.pi * np.abs(per_burst(linewidth_hz)) / sample_rate_hz)
    return iq * np.exp(1j * np.cumsum(step * rng.standard_normal(iq.shape), axis=-1))


def white_noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Complex Gaussian noise of unit power."""
    pairs = rng.standard_normal((*shape, 2), dtype=np.float32) * np.float32(0.5**0.5)
    return pairs.view(np.complex64)[..., 0]
