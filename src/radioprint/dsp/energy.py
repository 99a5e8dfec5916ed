"""Finding signal by its power alone, whatever the receiver's DC, spurs and gain do."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radioprint.dsp.tuning import power_of

FRAME = 16
"""Samples whose power is summed together."""

_SEGMENTS_A_CHUNK = 8
_OVER_FLOOR = 3.5  # white noise passes this less than once in a million frames
_CLEAR = 1.3  # a pulse must somewhere pass the threshold by this factor


class Pulses(NamedTuple):
    """Unbroken stretches of signal, in samples."""

    start: np.ndarray
    stop: np.ndarray
    power: np.ndarray
    """Weighted by itself, so that a weak tail or neighbour does not count."""
    width: np.ndarray
    """How long it would last at that power."""


def quantile(values: np.ndarray, share: float) -> float:
    """The value below which `share` of them lie; many times faster than `numpy.quantile`."""
    return float(np.sort(values)[int(share * len(values))])


def runs(active: np.ndarray, bridged: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The starts and stops of the runs of True, joined across gaps shorter than `bridged`."""
    padded = np.zeros(len(active) + 2, bool)
    padded[1:-1] = active
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    kept = np.ones(len(edges), bool)
    kept[1:-1:2] = kept[2::2] = edges[2::2] - edges[1:-1:2] >= bridged
    edges = edges[kept]
    return edges[::2], edges[1::2]


def frames_of(iq: np.ndarray, size: int = FRAME) -> np.ndarray:
    """Whole rows of `size` samples."""
    return iq[: len(iq) // size * size].reshape(-1, size)


def frame_power(iq: np.ndarray) -> np.ndarray:
    """The mean power of each frame."""
    values = frames_of(np.ascontiguousarray(iq).view(np.float32), 2 * FRAME)
    return np.einsum("ij,ij->i", values, values) * np.float32(1 / FRAME)


def receiver_dc(iq: np.ndarray, first_guess: complex | None = None) -> complex:
    """The mean of the quietest frames. Frames of exact zeros are padding, and do not count."""
    frames = frames_of(iq)
    frames = frames[:: 1 + len(frames) // 256]
    frames = frames[frames[:, 0] != frames[:, -1]]
    if not len(frames):
        return 0j
    means = frames @ np.full(FRAME, 1 / FRAME, np.complex64)
    if first_guess is None:
        first_guess = complex(quantile(means.real, 0.5), quantile(means.imag, 0.5))
    power = frame_power((frames - first_guess).ravel())
    return complex(means[power <= 4 * power.min()].mean())


def step_up(power: np.ndarray, threshold: float) -> int:
    """The sample that best parts a stretch below `threshold` from one above it."""
    excess = np.cumsum(power - threshold)
    lowest = int(excess.argmin())
    return lowest + 1 if excess[lowest] < 0 else 0


def is_signal(rows: np.ndarray, *, lenient: bool = False) -> np.ndarray:
    """Which rows (..., n) of steady power are modulated signal, and not noise, spurs or DC.

    Signal has an even envelope or an uneven spectrum. A receiver's filter shapes its noise too, so
    signal must leave a quarter of the band empty, or a tenth if `lenient`.
    """
    length = rows.shape[-1]
    rows = rows - rows.mean(axis=-1, keepdims=True)
    power = power_of(rows)
    power /= power.mean(axis=-1, keepdims=True) + np.float32(1e-35)
    even = np.vecdot(power, power) < length * min(1.6, 2 - 8 / length**0.5)  # noise gives 2
    window = np.sin(np.arange(length, dtype=np.float32) * np.float32(np.pi / length)) ** 2
    spectrum = power_of(np.fft.fft(rows * window))
    # A spur fills a few bins, and so leaves the middle bin of its band alone.
    width = min(16, length // 16)
    bins = np.sort(spectrum[..., : length // width * width].reshape(*even.shape, -1, width))
    bands = np.sort(bins[..., width // 2])
    broad = bands.mean(axis=-1)
    uneven = broad > 4 * bands[..., bands.shape[-1] // (12 if lenient else 4)]
    share = broad / (spectrum.mean(axis=-1) + np.float32(1e-35))  # 0.7 without lines
    return (even & (share > 0.45) | uneven & (share > 0.01)) & ~_is_coarse(rows)


def find_pulses(iq: np.ndarray, chunk: int, *, gapless: bool = False) -> Pulses:
    """Where DC-free `iq` holds signal.

    Power that stays up for two chunks is the floor (a spur, or a step in gain) unless it is
    modulated. `chunk` counts samples, and is a multiple of 1,024. `gapless` is `lenient`.
    """
    single = frame_power(iq)
    power = (single[:-1] + single[1:]) * np.float32(0.5)
    if len(power) < 3:
        return Pulses(*np.empty((4, 0), np.intp))
    threshold = _threshold(iq, power, chunk, gapless)
    # Weak interference must neither lengthen a strong pulse nor join it to the next.
    beside = np.zeros_like(power)
    beside[2:] = power[:-2]
    np.maximum(beside[:-2], power[2:], out=beside[:-2])
    start, stop = runs(power > np.maximum(threshold, beside / 30), bridged=2)
    bounds = np.column_stack([start, stop]).ravel()
    clear = np.logical_or.reduceat(np.append(power > _CLEAR * threshold, False), bounds)[::2]
    values = np.append(power, 0.0)
    total, squares = (np.add.reduceat(each, bounds)[::2] for each in (values, values**2))
    ends = np.where(stop == len(power), len(iq), FRAME * (stop + 1))
    columns = (FRAME * start, ends, squares / total, FRAME * (total**2 / squares - 0.6))
    return Pulses(*(each[clear] for each in columns))


def _threshold(iq: np.ndarray, power: np.ndarray, chunk: int, gapless: bool) -> np.ndarray:
    """The power from which each frame counts as signal."""
    size = min(chunk // _SEGMENTS_A_CHUNK // FRAME, len(power))
    segments = np.sort(frames_of(np.append(power, power[len(power) - size + 1 :]), size))
    low, usual, high = segments[:, size // 16], segments[:, size // 4], segments[:, -1]
    # Coloured noise swings more, which shows in how far apart two of its low quantiles lie.
    swing = min(quantile(usual / (low + np.float32(1e-35)), 0.5), 1.35)
    floor = np.maximum(_opened(low), max(_step_power(iq), 1e-7 * float(high.max())))
    threshold = np.maximum(floor * max(_OVER_FLOOR, 1.3 * swing**6), _clutter(high, floor))
    threshold = np.minimum(threshold, _under_steady_signal(iq, usual, chunk, gapless))
    return np.repeat(threshold, size)[: len(power)]


def _opened(low: np.ndarray) -> np.ndarray:
    """A morphological opening: it follows a step at once, and passes under any shorter rise."""
    width = min(2 * _SEGMENTS_A_CHUNK + 1, len(low))
    least = sliding_window_view(low, width).min(axis=1)
    # One segment more each way, since the one that holds a step shows its lower side.
    return _greatest(np.concatenate([np.zeros(width), least, np.zeros(width)]), width + 2)


def _greatest(values: np.ndarray, width: int) -> np.ndarray:
    return sliding_window_view(values.astype(np.float32), width).max(axis=1)


def _step_power(iq: np.ndarray) -> float:
    """A floor for noise that only toggles a converter's last bit now and then."""
    steps = np.abs(np.diff(iq.real[:: 1 + len(iq) // 1024]))
    steps = steps[steps > 0]
    return float(steps.min()) ** 2 / 6 if len(steps) else 0.0


def _clutter(high: np.ndarray, floor: np.ndarray) -> float:
    """The level of weak interference that never lets up, if something rises clear of it."""
    if len(high) < 4 * _SEGMENTS_A_CHUNK:
        return 0.0
    level = float(np.sort(frames_of(high, _SEGMENTS_A_CHUNK))[:, -2].min())
    return level if level < 40 * floor.min() and 2.5 * level < quantile(high, 0.95) else 0.0


def _under_steady_signal(
    iq: np.ndarray, usual: np.ndarray, chunk: int, gapless: bool
) -> np.ndarray | float:
    """A ceiling on each segment's threshold, well under signal that leaves no floor in sight."""
    probes = frames_of(iq, min(chunk, len(iq)))[:, : chunk // 8]
    level = np.vecdot(probes, probes).real / probes.shape[1]
    least = frames_of(usual, min(_SEGMENTS_A_CHUNK, len(usual)))[: len(level)].min(axis=1)
    level[(least < 0.5 * level) | ~is_signal(probes, lenient=gapless)] = 0
    if not level.any():
        return np.inf
    level = np.repeat(_greatest(np.pad(level, (1, 2)), 3), _SEGMENTS_A_CHUNK)[: len(usual)]
    within = _greatest(np.pad((usual > 0.3 * level) & (level > 0), 1), 3)
    return np.where((within > 0) & (level > 0), level / 5, np.inf)


def _is_coarse(rows: np.ndarray) -> np.ndarray:
    """Whether the samples take so few values that they may be a converter's last bit toggling."""
    values = np.sort(rows.real[..., :256])
    return np.count_nonzero(values[..., 1:] != values[..., :-1], axis=-1) < 4
