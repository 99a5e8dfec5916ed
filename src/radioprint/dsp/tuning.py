"""Moving a channel to 0 Hz and changing the sample rate."""

from fractions import Fraction

import numpy as np


def phasor(cycles: np.ndarray) -> np.ndarray:
    """exp(2 pi j cycles) as complex64, several times faster than `numpy.exp`."""
    angle = (cycles - np.rint(cycles)).astype(np.float32, copy=False) * np.float32(2 * np.pi)
    turned = np.empty(angle.shape, np.complex64)
    turned.real, turned.imag = np.cos(angle), np.sin(angle)
    return turned


def mix_down(iq: np.ndarray, offset_hz: float | np.ndarray, sample_rate_hz: float) -> np.ndarray:
    """Shift a carrier at +offset_hz to 0 Hz. iq: (..., n); offset_hz: one value, or one a row."""
    if not np.any(offset_hz):
        return iq
    cycles = np.asarray(offset_hz)[..., None] / sample_rate_hz * np.arange(iq.shape[-1])
    return iq * phasor(-cycles)


def rate_ratio(from_hz: float, to_hz: float) -> Fraction:
    """Output samples per input sample, as `resample` applies it."""
    return Fraction(to_hz / from_hz).limit_denominator(4096)


def resample(iq: np.ndarray, from_hz: float, to_hz: float) -> np.ndarray:
    """Change the rate along the last axis; sample 0 keeps its moment."""
    ratio = rate_ratio(from_hz, to_hz)
    if ratio == 1:
        return iq
    from scipy.signal import resample_poly  # slow to import, and seldom needed

    return resample_poly(iq, ratio.numerator, ratio.denominator, axis=-1).astype(np.complex64)
