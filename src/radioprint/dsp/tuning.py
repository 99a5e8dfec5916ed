"""Moving a channel to 0 Hz and changing the sample rate."""

from fractions import Fraction
from math import ceil

import numpy as np


def phasor(cycles: np.ndarray) -> np.ndarray:
    """exp(2 pi j cycles) as complex64, several times faster than `numpy.exp`."""
    angle = (cycles - np.rint(cycles)).astype(np.float32, copy=False) * np.float32(2 * np.pi)
    turned = np.empty(angle.shape, np.complex64)
    turned.real, turned.imag = np.cos(angle), np.sin(angle)
    return turned


def power_of(iq: np.ndarray) -> np.ndarray:
    """The squared magnitude, without the root that `numpy.abs` takes."""
    return iq.real**2 + iq.imag**2


def mix_down(iq: np.ndarray, offset_hz: float | np.ndarray, sample_rate_hz: float) -> np.ndarray:
    """Shift a carrier at +offset_hz to 0 Hz. iq: (..., n); offset_hz: one value, or one a row."""
    if not np.any(offset_hz):
        return iq
    cycles = np.asarray(offset_hz)[..., None] / sample_rate_hz * np.arange(iq.shape[-1])
    return iq * phasor(-cycles)


def rate_ratio(from_hz: float, to_hz: float) -> Fraction:
    """Output samples per input sample, as `resample` applies it."""
    return Fraction(to_hz / from_hz).limit_denominator(4096)


def fast_length(at_least: int) -> int:
    """The next length with only small prime factors, at which an FFT is quick."""
    # SciPy's `next_fast_len` would add its import to every cold start.
    unit = 1 << max(int(at_least).bit_length() - 4, 0)
    return unit * next(m for m in (1, 2, 4, 6, 8, 9, 10, 12, 15, 16) if m * unit >= at_least)


def resample(
    iq: np.ndarray,
    from_hz: float,
    to_hz: float,
    *,
    centre_hz: float | np.ndarray = 0.0,
    edge_hz: tuple[float, float] | None = None,
) -> np.ndarray:
    """Move `centre_hz` (one value, or one a row) to 0 Hz, filter, and change the rate.

    iq: (..., n); the result is complex64, and sample 0 keeps its moment and its phase. The filter
    is flat up to ``edge_hz[0]`` from the centre and closed from ``edge_hz[1]``; by default it
    fades from 0.42 to 0.58 of the lower rate.
    """
    ratio, length = rate_ratio(from_hz, to_hz), iq.shape[-1]
    if ratio == 1 and edge_hz is None:
        return mix_down(iq, centre_hz, from_hz)
    flat_hz, closed_hz = edge_hz or (0.42 * min(from_hz, to_hz), 0.58 * min(from_hz, to_hz))
    ringing = 3 * from_hz / (closed_hz - flat_hz)  # zeros that keep the two ends apart
    periods = fast_length(ceil((length + ringing) / ratio.denominator))
    size, new_size = periods * ratio.denominator, periods * ratio.numerator
    bin_hz = from_hz / size
    reach = min(int(closed_hz / bin_hz), new_size - 1)
    apart = np.arange(-reach, reach + 1)
    closing = np.clip((np.abs(apart) * bin_hz - flat_hz) / (closed_hz - flat_hz), 0, 1)
    centre = np.rint(np.asarray(centre_hz) / bin_hz).astype(np.intp)
    bins = (centre[..., None] + apart) % size
    spectrum = np.fft.fft(iq.astype(np.complex64, copy=False), size, norm="forward")
    band = np.take_along_axis(spectrum, bins, -1) if centre.ndim else spectrum[..., bins]
    band *= np.cos(np.pi / 2 * closing).astype(np.float32) ** 2
    folded = np.zeros((*iq.shape[:-1], new_size), np.complex64)
    folded[..., : reach + 1] = band[..., reach:]
    folded[..., new_size - reach :] += band[..., :reach]
    moved = np.fft.ifft(folded, norm="forward")[..., : ceil(length * ratio)]
    return mix_down(moved, centre_hz - centre * bin_hz, from_hz * ratio)
