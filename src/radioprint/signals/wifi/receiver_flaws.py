"""Recognising a receiver's DC and clipping, ahead of any fit."""

import numpy as np

from radioprint.dsp import least_squares, power_of
from radioprint.dsp.clipping import is_clipped
from radioprint.dsp.compiled import read_only
from radioprint.signals.wifi.waveform import energy

_STRONG = 0.01
"""Of a row's power. A packet's own mean stays under this, wherever in the band DC falls."""
_OVERWHELMING = 0.9
_OPENING = 128
_PERIODS_SAMPLED = 2048
_FEWEST_QUIET = 200
_FEWEST_BURSTS = 6
_MOST_ALIGNMENT = 0.7
_RUN = 24
_BEYOND_CHANCE = 1.5
_CLEARLY = 9.0
_LARGEST_USUAL_LEAK = 0.05
"""With the noise of its measurement."""
_FEWEST_ON_RAILS = 5


def quiet_dc(iq: np.ndarray, period: int) -> tuple[complex, float]:
    """The DC and the noise's power between the packets of a stretch; 0 if it is too short."""
    periods = iq[: len(iq) // period * period].reshape(-1, period)
    periods = periods[:: len(periods) // _PERIODS_SAMPLED + 1]
    means = periods @ np.full(period, 1 / period, np.complex64)
    power = energy(periods - means[:, None]) / period
    floor = float(np.partition(power, len(power) // 10)[len(power) // 10])
    quiet = means[power <= 3 * floor]
    return (complex(quiet.mean(dtype=complex)) if len(quiet) >= _FEWEST_QUIET else 0j), floor


def shared_dc(dc: np.ndarray, power: np.ndarray, gain: np.ndarray) -> tuple[complex, float] | None:
    """The DC that consecutive bursts clearly show, and the variance of each one's about it.

    One burst near the receiver's centre cannot tell DC from its sender's leak. But the leak turns
    with each burst's `gain` at the centre, and so drops out of the mean of their `dc`.
    """
    weight = (1 / power) / np.sum(1 / power)
    if len(dc) < _FEWEST_BURSTS or abs(weight @ np.sign(gain)) > _MOST_ALIGNMENT:
        return None
    mean, error, uneven = _pooled(dc, weight, power)
    if max(abs(mean) ** 2, uneven) < _CLEARLY * error:
        return None
    # Where most bursts are of one sender, its leak is most of the scatter.
    leak = least_squares(np.stack([gain, np.ones_like(gain)]), dc, weight)[0]
    mean, error, uneven = _pooled(dc - leak * gain, weight, power)
    return mean, error + uneven


def _pooled(dc: np.ndarray, weight: np.ndarray, power: np.ndarray) -> tuple[complex, float, float]:
    """The mean, its variance, and the variance of the true DC among the bursts.

    They may come from several receivers, a file at a time, or have been scaled one by one.
    """
    mean = complex(weight @ dc)
    scatter = power_of(dc - mean) * len(dc) / (len(dc) - 1)
    runs = np.arange(0, max(len(dc) - _RUN, 0) + 1, _RUN)
    sums, weights, errors = (
        np.add.reduceat(each, runs) for each in (weight * (dc - mean), weight, weight**2 * scatter)
    )
    among_runs = np.sum((power_of(sums) - _BEYOND_CHANCE * errors) / weights)
    among_bursts = weight @ (scatter - _LARGEST_USUAL_LEAK**2 * power)
    return mean, float(errors.sum()), float(max(among_runs, among_bursts, 0))


def less_strong_dc(rows: np.ndarray) -> np.ndarray:
    """The rows as a detector needs them: rounding would hide a packet under a far stronger DC."""
    opening = rows[:, :_OPENING]
    mean = opening @ np.full(opening.shape[1], 1 / opening.shape[1], np.complex64)
    if np.all(power_of(mean) < _OVERWHELMING * energy(opening) / opening.shape[1]):
        return rows
    return rows - mean[:, None] * rows.astype(bool)


def strong_dc(rows: np.ndarray, filled: np.ndarray, known: complex = 0) -> np.ndarray:
    """Each row's mean over its `filled` samples, less what is `known`; 0 unless it is strong."""
    count = np.maximum(filled, 1).astype(np.float32)
    mean = rows @ np.ones(rows.shape[1], np.complex64) / count
    beyond = mean - np.complex64(known)
    return beyond * (power_of(beyond) > _STRONG * (energy(rows) / count - power_of(mean)))


def are_clipped(rows: np.ndarray) -> np.ndarray:
    """`is_clipped` for each row. It is compiled, so it is asked only where peaks tie."""
    values = rows.view(np.float32)
    high, low = values.max(axis=1, keepdims=True), values.min(axis=1, keepdims=True)
    clipped = ((values == high) | (values == low)).sum(axis=1, dtype=np.int32) >= _FEWEST_ON_RAILS
    clipped[clipped] = [is_clipped(read_only(row)) for row in rows[clipped]]
    return clipped
