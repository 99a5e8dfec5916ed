"""Small numerical tools for one burst at a time. Frequencies are in cycles a sample."""

import numpy as np

from radioprint.dsp import fast_length, power_of


def moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    """The centred mean over an odd number of about `width` values; the ends are held."""
    half = min(width // 2, (len(values) - 1) // 2)
    if half < 1:
        return values
    total = np.zeros(len(values) + 1, np.result_type(values, np.float64))
    np.cumsum(values, dtype=total.dtype, out=total[1:])
    means = (total[2 * half + 1 :] - total[: -2 * half - 1]) / (2 * half + 1)
    return np.concatenate([np.full(half, means[0]), means, np.full(half, means[-1])])


def sample_at(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Interpolate linearly between samples; the ends are held."""
    times = np.minimum(np.maximum(times, 0), len(values) - 1)
    whole = np.minimum(times.astype(np.intp), len(values) - 2)
    return values[whole] + (times - whole) * (values[whole + 1] - values[whole])


def unwrapped_phase(iq: np.ndarray) -> np.ndarray:
    """The phase, from 0 at the first sample and without jumps."""
    phase = np.zeros(len(iq))
    np.cumsum(np.angle(iq[1:] * iq[:-1].conj()), dtype=float, out=phase[1:])
    return phase


def line_spectrum(iq: np.ndarray) -> np.ndarray:
    """The periodogram, with bins fine enough for `peak_frequency` to interpolate."""
    return power_of(np.fft.fft(iq, fast_length(2 * len(iq))))


def peak_frequency(spectrum: np.ndarray, index: int) -> float:
    """The frequency, in [-0.5, 0.5), of the peak whose highest bin is `index`."""
    left, top, right = np.log(spectrum.take([index - 1, index, index + 1], mode="wrap") + 1e-30)
    bend = 2 * top - left - right
    between = min(max((right - left) / (2 * bend), -0.5), 0.5) if bend > 0 else 0.0
    return float(((index + between) / len(spectrum) + 0.5) % 1 - 0.5)
