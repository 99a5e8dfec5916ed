"""Small numerical tools for one burst at a time. Frequencies are in cycles a sample."""

import numpy as np

from radioprint.dsp import mix_down
from radioprint.signals.energy import power_of


def fast_length(at_least: int) -> int:
    """The next length at which an FFT is quick."""
    unit = 1 << max(at_least.bit_length() - 3, 0)
    return min(factor * unit for factor in (4, 5, 6, 8) if factor * unit >= at_least)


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


def shifted(iq: np.ndarray, frequency: float) -> np.ndarray:
    """Move `frequency` to zero."""
    return mix_down(iq, frequency, 1.0)


def line_spectrum(iq: np.ndarray) -> np.ndarray:
    """The periodogram, with bins fine enough for `peak_frequency` to interpolate."""
    return power_of(np.fft.fft(iq, fast_length(2 * len(iq))))


def peak_frequency(spectrum: np.ndarray, index: int) -> float:
    """The frequency, in [-0.5, 0.5), of the peak whose highest bin is `index`."""
    left, top, right = np.log(spectrum.take([index - 1, index, index + 1], mode="wrap") + 1e-30)
    bend = 2 * top - left - right
    between = np.clip((right - left) / (2 * bend), -0.5, 0.5) if bend > 0 else 0.0
    return float(((index + between) / len(spectrum) + 0.5) % 1 - 0.5)


def least_squares(
    terms: np.ndarray, target: np.ndarray, weight: np.ndarray | None = None
) -> np.ndarray:
    """The weights of the rows of `terms` that best give `target`; a useless row gets about 0."""
    weighted = terms.conj() if weight is None else terms.conj() * weight
    normal = weighted @ terms.T
    normal.flat[:: len(normal) + 1] += 1e-10 * normal.diagonal() + 1e-12
    return np.linalg.solve(normal, weighted @ target)


def quantile(values: np.ndarray, share: float) -> float:
    """The value below which `share` of them lie, without interpolation."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
