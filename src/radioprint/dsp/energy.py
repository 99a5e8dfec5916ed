"""Finding signal by its power alone, whatever the receiver's DC, spurs and gain do."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from radioprint.dsp.tuning import power_of

FRAME = 16
"""Samples whose power is summed together."""

_SEGMENTS_A_CHUNK = 8
_OVER_FLOOR = 3.5  # white noise passes this less than once in a million frames
_CLEAR = 1.3  # a pulse must somewhere pass the threshold by this factor

_MEAN = np.full(FRAME, 1 / FRAME, np.complex64)
_MEAN_POWER = np.full(2 * FRAME, 1 / FRAME, np.float32)


class Pulses(NamedTuple):
    """Unbroken stretches of signal, in samples."""

    start: np.ndarray
    stop: np.ndarray
    power: np.ndarray
    """Weighted by itself, so that a weak tail or neighbour does not count."""
    width: np.ndarray
    """How long it would last at that power."""


_NO_PULSES = Pulses(*np.empty((4, 0), np.intp))


def quantile(values: np.ndarray, share: float) -> float:
    """The value below which `share` of them lie; many times faster than `numpy.quantile`."""
    return float(np.sort(values)[int(share * len(values))])


def runs(active: np.ndarray, bridged: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The starts and stops of the runs of True, joined across gaps shorter than `bridged`."""
    padded = np.zeros(len(active) + 2, bool)
    padded[1:-1] = active
    (edges,) = (padded[1:] != padded[:-1]).nonzero()
    if bridged:
        kept = np.ones(len(edges), bool)
        kept[1:-1:2] = kept[2::2] = edges[2::2] - edges[1:-1:2] >= bridged
        edges = edges[kept]
    return edges[::2], edges[1::2]


def frames_of(iq: np.ndarray, size: int = FRAME) -> np.ndarray:
    """Whole rows of `size` samples."""
    return iq[: len(iq) // size * size].reshape(-1, size)


def frame_power(iq: np.ndarray) -> np.ndarray:
    """The mean power of each frame of complex64 samples."""
    return np.square(frames_of(np.ascontiguousarray(iq).view(np.float32), 2 * FRAME)) @ _MEAN_POWER


def receiver_dc(iq: np.ndarray, first_guess: complex | None = None) -> complex:
    """The mean of the quietest frames. Frames of exact zeros are padding, and do not count."""
    frames = frames_of(iq)
    frames = frames[:: 1 + len(frames) // 256]
    frames = frames[frames[:, 0] != frames[:, -1]]
    if not len(frames):
        return 0j
    means = frames @ _MEAN
    if first_guess is None:
        first_guess = complex(quantile(means.real, 0.5), quantile(means.imag, 0.5))
    power = frame_power((frames - first_guess).ravel())
    quiet = means[power <= 4 * power.min()]
    return complex(quiet.sum()) / len(quiet)


def step_up(power: np.ndarray, threshold: float) -> int:
    """The sample that best parts a stretch below `threshold` from one above it."""
    excess = (power - threshold).cumsum()
    lowest = int(excess.argmin())
    return lowest + 1 if excess[lowest] < 0 else 0


def is_signal(
    rows: np.ndarray, *, lenient: bool = False, tones: np.ndarray | bool = False
) -> np.ndarray:
    """Which rows (..., n) of steady power are modulated signal, and not noise, spurs or DC.

    Signal has an even envelope or an uneven spectrum. A receiver's filter shapes its noise too, so
    signal must leave a quarter of the band empty, or a tenth if `lenient`. Where `tones`, a clear
    tone counts too.
    """
    length = rows.shape[-1]
    rows = rows - rows.sum(axis=-1, keepdims=True) / length
    power = power_of(rows)
    power /= power.sum(axis=-1, keepdims=True) / length + np.float32(1e-35)
    swing = np.vecdot(power, power) / length  # 1 for a tone, and 2 for noise
    even = swing < min(1.6, 2 - 8 / length**0.5)
    spectrum = power_of(np.fft.fft(rows * _hann(length)))
    # A spur fills a few bins, and so leaves the middle bin of its band alone.
    width = min(16, length // 16)
    bins = np.sort(spectrum[..., : length // width * width].reshape(*even.shape, -1, width))
    bands = np.sort(bins[..., width // 2])
    broad = bands.sum(axis=-1) / bands.shape[-1]
    uneven = broad > 4 * bands[..., bands.shape[-1] // (12 if lenient else 4)]
    share = broad * length / (spectrum.sum(axis=-1) + np.float32(1e-35))  # 0.7 without lines
    found = even & (share > 0.45) | uneven & (share > 0.01) | tones & (swing < 1.3)
    return found & ~_is_coarse(rows) if found.any() else found


def find_pulses(
    iq: np.ndarray, chunk: int, *, gapless: bool = False, recent_floor: float = np.inf
) -> tuple[Pulses, float]:
    """Where DC-free `iq` holds signal, and its lowest floor, for a later call's `recent_floor`.

    Power that stays up for two chunks is the floor (a spur, or a step in gain) unless it is
    modulated. `chunk` counts samples, and is a multiple of 1,024. `gapless` is `lenient`.
    """
    single = frame_power(iq)
    power = (single[:-1] + single[1:]) * np.float32(0.5)
    if len(power) < 3:
        return _NO_PULSES, np.inf
    threshold, floor = _threshold(iq, power, chunk, gapless, recent_floor)
    # Weak interference must neither lengthen a strong pulse nor join it to the next.
    beside = np.zeros_like(power)
    beside[2:] = power[:-2]
    np.maximum(beside[:-2], power[2:], out=beside[:-2])
    on = power > np.maximum(threshold, beside / 30)
    start, stop = runs(on, bridged=2)
    if not len(start):
        return _NO_PULSES, floor
    clear = np.logical_or.reduceat(power > _CLEAR * threshold, start)
    values = (power * on).astype(float)
    total, squares = np.add.reduceat(values, start), np.add.reduceat(values * values, start)
    ends = np.where(stop == len(power), len(iq), FRAME * (stop + 1))
    columns = (FRAME * start, ends, squares / total, FRAME * (total**2 / squares - 0.6))
    return Pulses(*(each[clear] for each in columns)), floor


def _threshold(
    iq: np.ndarray, power: np.ndarray, chunk: int, gapless: bool, recent_floor: float
) -> tuple[np.ndarray, float]:
    """The power from which each frame counts as signal, and the lowest floor."""
    size = min(chunk // _SEGMENTS_A_CHUNK // FRAME, len(power))
    segments = np.sort(frames_of(np.concatenate([power, power[len(power) - size + 1 :]]), size))
    low, usual, high = segments[:, size // 16], segments[:, size // 4], segments[:, -1]
    # Coloured noise swings more, which shows in how far apart two of its low quantiles lie.
    swing = min(quantile(usual / (low + np.float32(1e-35)), 0.5), 1.35)
    floor = np.maximum(_opened(low), max(_step_power(iq), 1e-7 * float(high.max())))
    threshold = np.maximum(floor * max(_OVER_FLOOR, 1.3 * swing**6), _clutter(high, floor))
    lowest = float(floor.min())
    ceiling = _under_steady_signal(iq, usual, high, chunk, gapless, min(lowest, recent_floor))
    threshold = np.minimum(threshold, ceiling)
    return threshold.repeat(size)[: len(power)], lowest


def _opened(low: np.ndarray) -> np.ndarray:
    """A morphological opening: it follows a step at once, and passes under any shorter rise."""
    width = min(2 * _SEGMENTS_A_CHUNK + 1, len(low))
    # One segment more each way, since the one that holds a step shows its lower side.
    return _greatest(-_greatest(-low, width, 0), width + 2, width)


def _greatest(values: np.ndarray, width: int, zeros: int) -> np.ndarray:
    """The greatest of each `width` values in a row, after putting `zeros` at each end."""
    values = np.concatenate([np.zeros(zeros, np.float32), values, np.zeros(zeros, np.float32)])
    covered = 1
    while covered < width:
        step = min(covered, width - covered)
        values, covered = np.maximum(values[step:], values[:-step]), covered + step
    return values


def _step_power(iq: np.ndarray) -> float:
    """A floor for noise that only toggles a converter's last bit now and then."""
    some = iq.real[:: 1 + len(iq) // 512]
    steps = np.abs(some[1:] - some[:-1])
    steps = steps[steps > 0]
    return float(steps.min()) ** 2 / 6 if len(steps) else 0.0


def _clutter(high: np.ndarray, floor: np.ndarray) -> float:
    """The level of weak interference that never lets up, if something rises clear of it."""
    if len(high) < 4 * _SEGMENTS_A_CHUNK:
        return 0.0
    level = float(np.sort(frames_of(high, _SEGMENTS_A_CHUNK))[:, -2].min())
    return level if level < 40 * floor.min() and 2.5 * level < quantile(high, 0.95) else 0.0


def _under_steady_signal(
    iq: np.ndarray, usual: np.ndarray, high: np.ndarray, chunk: int, gapless: bool, floor: float
) -> np.ndarray | float:
    """A ceiling on each segment's threshold, well under signal that leaves no floor in sight."""
    probes = frames_of(iq, min(chunk, len(iq)))[:, : chunk // 8]
    least, most = (
        np.sort(frames_of(each, min(_SEGMENTS_A_CHUNK, len(each)))[: len(probes)])[:, rank]
        for each, rank in ((usual, 0), (high, -1))
    )
    steady = most < 5 * least
    # Neighbours of one level hold the same, so a look at every fourth tells of them all.
    alike = np.append(False, (least[1:] < 1.5 * least[:-1]) & (least[:-1] < 1.5 * least[1:]))
    asked = steady & ~(alike & np.roll(steady, 1) & (np.arange(len(steady)) % 4 > 0))
    # A tone that has only just risen from the floor is a transmission; one that stays is a spur.
    risen = least[asked] > 6 * floor
    if (
        not asked.any()
        or not (answers := is_signal(probes[asked], lenient=gapless, tones=risen)).any()
    ):
        return np.inf
    level = least * (steady & answers[asked.cumsum() - 1])
    level = _greatest(np.append(level, 0), 3, 1).repeat(_SEGMENTS_A_CHUNK)[: len(usual)]
    within = _greatest((usual > 0.4 * level) & (level > 0), 3, 1) * level
    return np.where(within > 0, level / 4, np.inf)


@lru_cache(16)
def _hann(length: int) -> np.ndarray:
    return np.hanning(length).astype(np.float32)


def _is_coarse(rows: np.ndarray) -> np.ndarray:
    """Whether the samples take so few values that they may be a converter's last bit toggling."""
    values = np.sort(rows.real[..., :256])
    return np.count_nonzero(values[..., 1:] != values[..., :-1], axis=-1) < 4
