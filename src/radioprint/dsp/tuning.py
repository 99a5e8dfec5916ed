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
    ringing = ceil(3 * from_hz / (closed_hz - flat_hz) / ratio.denominator)
    frames, hop, skip = _frames(iq, ratio.denominator, ringing)
    size = frames.shape[-1]
    new_size, bin_hz = int(size * ratio), from_hz / size
    reach = min(int(closed_hz / bin_hz), new_size - 1)
    apart = np.arange(-reach, reach + 1)
    closing = np.clip((np.abs(apart) * bin_hz - flat_hz) / (closed_hz - flat_hz), 0, 1)
    centre = np.broadcast_to(np.rint(np.asarray(centre_hz) / bin_hz).astype(np.intp), iq.shape[:-1])
    spectra = np.fft.fft(frames, norm="forward", out=frames)
    band = np.take_along_axis(spectra, (centre[..., None, None] + apart) % size, -1)
    band *= np.cos(np.pi / 2 * closing).astype(np.float32) ** 2
    folded: np.ndarray = np.zeros((*frames.shape[:-1], new_size), np.complex64)
    folded[..., : reach + 1] = band[..., reach:]
    folded[..., new_size - reach :] += band[..., :reach]
    first, kept = int(skip * ratio), min(int(hop * ratio), ceil(length * ratio))
    moved = np.fft.ifft(folded, norm="forward", out=folded)[..., first : first + kept]
    moved = mix_down(moved, (centre_hz - centre * bin_hz)[..., None], float(from_hz * ratio))
    if skip:  # each frame was mixed from its own start
        cycles = np.asarray(centre_hz)[..., None] / from_hz * hop * np.arange(frames.shape[-2])
        moved = moved * phasor(centre[..., None] * skip / size - cycles)[..., None]
    return moved.reshape(*iq.shape[:-1], moved.shape[-2] * kept)[..., : ceil(length * ratio)]


def _frames(iq: np.ndarray, unit: int, ringing: int) -> tuple[np.ndarray, int, int]:
    """Frames (..., count, size) for overlap-save, their step, and where each one's own part begins.

    Short transforms are several times quicker than one long one. `ringing` counts whole `unit`s.
    """
    length, size, skip = iq.shape[-1], fast_length(24 * ringing) * unit, ringing * unit
    if length < 2 * size:
        size = fast_length(ceil(length / unit) + ringing) * unit
        frames = np.zeros((*iq.shape[:-1], 1, size), np.complex64)
        frames[..., 0, :length] = iq
        return frames, size, 0
    hop = size - 2 * skip
    frames = np.zeros((*iq.shape[:-1], ceil(length / hop), size), np.complex64)
    for number, first in enumerate(range(-skip, length - skip, hop)):
        part = iq[..., max(first, 0) : first + size]
        frames[..., number, max(-first, 0) :][..., : part.shape[-1]] = part
    return frames, hop, skip
